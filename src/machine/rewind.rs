//! Rewind: select the exploration, get its report written, select it again, commit, and use up the mark.

use serde::Serialize;

use super::marks::Open;
use super::{Command, Job, Machine, Reply};
use crate::budget::Route;
use crate::digest::Language;
use crate::model::{Kind, Seq};
use crate::plan::Refusal;
use crate::session::{Log, Node};

/// What a rewind folded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Rewound {
    /// The mark, which is now used.
    pub mark_id: u64,
    /// How many nodes were folded.
    pub folded_nodes: usize,
    /// The first of them.
    pub start: Seq,
    /// The last of them.
    pub end: Seq,
    /// Their characters.
    pub folded_chars: usize,
    /// The report's characters.
    pub report_chars: usize,
}

/// Why a rewind folded nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum RewindError {
    /// No mark has been set.
    #[error("NO_CHECKPOINT: there is no checkpoint to rewind to; set one before you explore")]
    NoCheckpoint,
    /// The mark is used, or nothing has happened since.
    #[error(
        "EMPTY_REGION: nothing is left to fold since the last checkpoint; set a new one before you explore again"
    )]
    EmptyRegion,
    /// Another fold is running.
    #[error(
        "FOLD_IN_PROGRESS: another fold is running, so nothing was folded; rewind again when it has ended"
    )]
    FoldInProgress,
    /// The exploration changed while its report was written, or the host did not take the events.
    #[error(
        "CHANGED: the history since the checkpoint changed, so nothing was folded; rewind again"
    )]
    Changed,
    /// No report is smaller than the exploration.
    #[error(
        "SHRINK: the exploration is too small for a report to be smaller, so nothing was folded; carry on without rewinding"
    )]
    Shrink,
    /// The caller stopped waiting.
    #[error("CANCELLED: the rewind was cancelled, so nothing was folded; rewind again")]
    Cancelled,
}

impl From<RewindError> for Command {
    fn from(code: RewindError) -> Self {
        Self::RewindFailed {
            code,
            message: code.to_string(),
        }
    }
}

pub(super) enum Rewinding {
    Reporting {
        mark: u64,
        seqs: Vec<Seq>,
        retries: u64,
    },
    Committing {
        mark: u64,
        report_id: String,
    },
}

impl Machine {
    pub(super) fn rewind(&mut self, log: &dyn Log) -> Command {
        if self.is_busy() {
            return RewindError::FoldInProgress.into();
        }
        self.ask_for_report(0, log)
            .unwrap_or_else(|error| self.give_up(error))
    }

    pub(super) fn resume_rewind(
        &mut self,
        rewinding: Rewinding,
        reply: Reply,
        log: &dyn Log,
    ) -> Command {
        let next = match (rewinding, reply) {
            (Rewinding::Committing { mark, report_id }, _) => self.rewound(mark, &report_id, log),
            (Rewinding::Reporting { .. }, Reply::Cancelled) => Err(RewindError::Cancelled),
            (
                Rewinding::Reporting {
                    mark,
                    seqs,
                    retries,
                },
                reply,
            ) => match reply {
                Reply::Report(text) if !text.trim().is_empty() => {
                    self.commit_report(mark, &seqs, Some(text.trim()), log)
                }
                Reply::Report(_)
                    if retries < self.config.options.rewind.max_summarization_retries =>
                {
                    self.ask_for_report(retries + 1, log)
                }
                _ => self.commit_report(mark, &seqs, None, log),
            },
        };
        next.unwrap_or_else(|error| self.give_up(error))
    }

    fn give_up(&mut self, error: RewindError) -> Command {
        if error == RewindError::Shrink {
            self.marks.given_up = self.mark_to_rewind().map(|open| open.mark.id);
        }
        error.into()
    }

    fn ask_for_report(&mut self, retries: u64, log: &dyn Log) -> Result<Command, RewindError> {
        self.has_mark()
            .then_some(())
            .ok_or(RewindError::NoCheckpoint)?;
        let Open { mark, after } = self.mark_to_rewind().ok_or(RewindError::EmptyRegion)?;
        let options = &self.config.options;
        let chosen = options
            .rewind
            .summarization_provider
            .clone()
            .zip(options.rewind.summarization_model.clone());
        let route = chosen.map_or_else(
            || self.route().clone(),
            |(provider, model)| Route { provider, model },
        );
        let goal = self.goal(&route);
        let exploration = self
            .planner(log, &[], &goal)
            .exploration(after)
            .ok_or(RewindError::EmptyRegion)?;
        let language = options
            .rewind
            .report_language
            .unwrap_or(options.report_language)
            .of(&self.session);
        let (instruction, max_tokens) = (
            instruction(language, mark.objective.as_deref()),
            options.rewind.max_tokens,
        );
        let system = self
            .session
            .surface
            .iter()
            .filter(|node| node.kind == Kind::System)
            .map(|node| node.size)
            .sum();
        let request = self.session.fixed
            + system
            + exploration.size()
            + self.session.meter.text(&instruction);
        let (mark, seqs) = (mark.id, exploration.seqs());
        if !self.host.model || route.model.is_empty() || !request.is_within(goal.fit) {
            return self.commit_report(mark, &seqs, None, log);
        }
        let ticket = self.wait(Job::Rewind(Rewinding::Reporting {
            mark,
            seqs: seqs.clone(),
            retries,
        }));
        Ok(Command::WriteReport {
            ticket,
            route,
            seqs,
            instruction,
            max_tokens,
        })
    }

    /// The session kept running while the report was written, so the exploration is selected again.
    fn commit_report(
        &mut self,
        id: u64,
        seqs: &[Seq],
        report: Option<&str>,
        log: &dyn Log,
    ) -> Result<Command, RewindError> {
        let Open { mark, after } = self
            .mark_to_rewind()
            .filter(|open| open.mark.id == id)
            .ok_or(RewindError::Changed)?;
        let planner = self.planner(log, &[], &self.goal(self.route()));
        let exploration = planner
            .exploration(after)
            .filter(|now| now.seqs() == seqs)
            .ok_or(RewindError::Changed)?;
        let report_id = mark.report_id();
        let commit = planner
            .rewind(&exploration, &report_id, mark.objective.as_deref(), report)
            .and_then(|plan| self.prepare(plan, &[], log))
            .map_err(|refusal| match refusal {
                Refusal::Unfinished => RewindError::FoldInProgress,
                Refusal::Unreadable => RewindError::Changed,
                _ => RewindError::Shrink,
            })?;
        let ticket = self.wait(Job::Rewind(Rewinding::Committing {
            mark: id,
            report_id,
        }));
        Ok(Command::Commit {
            ticket,
            transaction: commit.transaction,
        })
    }

    /// Only the appended events say what was folded.
    fn rewound(
        &mut self,
        mark_id: u64,
        report_id: &str,
        log: &dyn Log,
    ) -> Result<Command, RewindError> {
        let (surface, history) = (&self.session.surface, self.history(log));
        let report = surface.with_id(report_id).ok_or(RewindError::Changed)?;
        let pointers = surface
            .all()
            .rev()
            .take_while(|node| node.seq > report.seq)
            .filter(|node| node.kind == Kind::Digest);
        let shadowed = pointers
            .chain([report])
            .flat_map(|node| &node.shadowed)
            .filter_map(|seq| surface.node(*seq));
        let mut folded: Vec<&Node> = shadowed.collect();
        folded.sort_by_cached_key(|node| node.origin.0);
        let chars = |node: &Node| {
            history
                .message(node)
                .map_or(0, |message| message.text().chars().count())
        };
        let (first, last) = folded
            .first()
            .zip(folded.last())
            .ok_or(RewindError::Changed)?;
        let rewound = Rewound {
            mark_id,
            folded_nodes: folded.len(),
            start: first.seq,
            end: last.seq,
            folded_chars: folded.iter().copied().map(chars).sum(),
            report_chars: chars(report),
        };
        self.close_through(mark_id);
        Ok(self.save_marks(Command::Rewound { rewound }))
    }
}

fn instruction(language: Language, objective: Option<&str>) -> String {
    let (task, lead) = match language {
        Language::Auto | Language::En => (
            "The messages above are an exploration that will now be replaced by your report. Call no tool. Write only the report, briefly, keeping paths, names, figures and error texts exact, under these headings:\n\
             ## Findings\n## Files and artifacts\n## Decisions\n## Unresolved questions\n## Recommended next step",
            "The exploration's objective: ",
        ),
        Language::Zh => (
            "以上消息是一次探索，即将由你的报告取代。不要调用工具。只写报告，力求简短，路径、名称、数字和错误文本须保持原样，并使用以下标题：\n\
             ## 发现\n## 文件与产物\n## 决定\n## 未解决的问题\n## 建议的下一步",
            "本次探索的目标：",
        ),
    };
    objective.map_or_else(
        || task.to_owned(),
        |objective| format!("{task}\n\n{lead}{objective}"),
    )
}
