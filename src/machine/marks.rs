//! Checkpoints. A mark is no session event: it lives in a store that the shell keeps beside the log.

use serde::{Deserialize, Serialize};

use super::{Command, Job, Machine};
use crate::model::{Seq, report_id};
use crate::session::Log;

const VERSION: u64 = 1;
/// Only the newest mark can be rewound to. A few more are kept for whoever reads the store.
const KEPT: usize = 16;
const LONGEST_OBJECTIVE: usize = 2000;

/// Where an exploration began.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Mark {
    /// Rises from 1.
    pub id: u64,
    /// How many events the log had.
    pub log_length: u64,
    /// What the exploration is for.
    pub objective: Option<String>,
    /// The time of the newest event then, in milliseconds since 1970.
    pub marked_at: u64,
    /// The same for its rewind, once there has been one.
    pub folded_at: Option<u64>,
    /// The id of the last message before the exploration. Unlike a seq, it survives the host's migrations.
    pub after_message: Option<String>,
}

impl Mark {
    pub(super) fn report_id(&self) -> String {
        report_id(self.id, self.marked_at)
    }
}

/// Why a mark store cannot be taken. The session goes on without its marks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MarksError {
    /// The text is no mark store. The next mark replaces it.
    #[error("the mark store is corrupt ({0}); set a new checkpoint to replace it")]
    Corrupt(String),
    /// A later release wrote it, so it is never overwritten.
    #[error(
        "the mark store has version {0}, which is newer than {VERSION}; update ctxfold to use and save marks"
    )]
    Newer(u64),
}

#[derive(Serialize, Deserialize)]
struct Store<M> {
    version: u64,
    marks: M,
}

#[derive(Default)]
pub(super) struct Marks {
    marks: Vec<Mark>,
    is_read_only: bool,
    warned_in_turn: Option<u64>,
    /// A mark whose exploration proved too small to fold, so that the guard leaves it alone.
    pub given_up: Option<u64>,
    /// The newest reply that set a mark, and the first id that it gave.
    set_by: Option<(Seq, u64)>,
}

impl Machine {
    /// Takes the text of the last [`Command::SaveMarks`].
    pub fn load_marks(&mut self, store: &str) -> Result<(), MarksError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let store = store.trim_start_matches('\u{FEFF}');
        let corrupt = |error: serde_json::Error| MarksError::Corrupt(error.to_string());
        let Versioned { version } = serde_json::from_str(store).map_err(corrupt)?;
        self.marks.is_read_only = version > VERSION;
        if self.marks.is_read_only {
            return Err(MarksError::Newer(version));
        }
        self.marks.marks = serde_json::from_str::<Store<_>>(store)
            .map_err(corrupt)?
            .marks;
        Ok(())
    }

    pub(super) fn mark(&mut self, objective: Option<String>, log: &dyn Log) -> Command {
        // Calls that share a message with the checkpoint are the start of the exploration.
        let reply = self
            .session
            .last_reply
            .and_then(|seq| self.session.surface.node(seq));
        let shared =
            reply.filter(|reply| reply.calls.len() > 1 && self.session.units().has_running_calls());
        let mut earlier = self
            .session
            .surface
            .all()
            .rev()
            .filter(|node| shared.is_none_or(|reply| node.seq < reply.seq));
        let history = self.history(log);
        let mark = Mark {
            id: self
                .marks
                .marks
                .last()
                .map_or(1, |latest| latest.id.saturating_add(1)),
            log_length: self.session.next_seq.0,
            objective: objective
                .map(|text| text.trim().chars().take(LONGEST_OBJECTIVE).collect())
                .filter(|text: &String| !text.is_empty()),
            marked_at: self.session.time,
            folded_at: None,
            after_message: earlier.find_map(|node| {
                node.shadowed
                    .is_empty()
                    .then(|| history.message(node)?.id)?
            }),
        };
        drop(earlier);
        let running = self
            .session
            .last_reply
            .filter(|_| self.session.units().has_running_calls());
        if running != self.marks.set_by.map(|(reply, _)| reply) {
            self.marks.set_by = running.map(|reply| (reply, mark.id));
        }
        self.marks.marks.push(mark);
        self.marks
            .marks
            .drain(..self.marks.marks.len().saturating_sub(KEPT));
        self.save_marks(self.marks_answer())
    }

    pub(super) fn complete_fold(&mut self, id: u64) -> Command {
        if self.use_mark(id) {
            self.save_marks(self.marks_answer())
        } else {
            self.marks_answer()
        }
    }

    pub(super) fn use_mark(&mut self, id: u64) -> bool {
        let unused = self
            .marks
            .marks
            .iter_mut()
            .find(|mark| mark.id == id && mark.folded_at.is_none());
        unused
            .map(|mark| mark.folded_at = Some(self.session.time.max(mark.marked_at)))
            .is_some()
    }

    pub(super) fn save_marks(&mut self, then: Command) -> Command {
        match serde_json::to_string(&Store {
            version: VERSION,
            marks: &self.marks.marks,
        }) {
            Ok(store) if !self.marks.is_read_only => Command::SaveMarks {
                ticket: self.wait(Job::Then(then)),
                store,
            },
            _ => then,
        }
    }

    pub(super) fn marks_answer(&self) -> Command {
        let latest = self.marks.marks.last().cloned();
        // A shell may ask about a session that it has not loaded. Then the store is all there is.
        let is_unloaded = self.session.next_seq == Seq(0);
        let active = self.active_mark().is_some()
            || is_unloaded && latest.as_ref().is_some_and(|mark| mark.folded_at.is_none());
        Command::Marks { latest, active }
    }

    /// The event that a mark follows. A mark whose message the log lacks is none.
    fn placed<'a>(&self, mark: &'a Mark) -> Option<(&'a Mark, Option<Seq>)> {
        match &mark.after_message {
            Some(id) => Some((mark, Some(self.session.surface.with_id(id)?.seq))),
            None => Some((mark, None)),
        }
    }

    /// The log has the last word: a crash may have come between a rewind and the saving of its mark.
    fn unused<'a>(&self, mark: &'a Mark) -> Option<(&'a Mark, Option<Seq>)> {
        let is_unused =
            mark.folded_at.is_none() && self.session.surface.with_id(&mark.report_id()).is_none();
        is_unused.then(|| self.placed(mark))?
    }

    pub(super) fn has_mark(&self) -> bool {
        self.marks
            .marks
            .last()
            .and_then(|mark| self.placed(mark))
            .is_some()
    }

    fn active_mark(&self) -> Option<(&Mark, Option<Seq>)> {
        self.unused(self.marks.marks.last()?)
    }

    /// A reply that calls both tools ends one exploration and starts the next, whichever call comes first.
    pub(super) fn mark_to_rewind(&self) -> Option<(&Mark, Option<Seq>)> {
        let is_running = |(reply, _): &(Seq, u64)| {
            Some(*reply) == self.session.last_reply && self.session.units().has_running_calls()
        };
        let earlier = self
            .marks
            .set_by
            .filter(is_running)
            .and_then(|(_, first)| self.marks.marks.iter().rfind(|mark| mark.id < first));
        earlier
            .and_then(|mark| self.unused(mark))
            .or_else(|| self.active_mark())
    }

    pub(super) fn guard_turn(&mut self) -> Command {
        let turn = self
            .session
            .turn
            .filter(|turn| self.marks.warned_in_turn != Some(*turn));
        let open = turn.and_then(|_| self.active_mark());
        let Some((mark, _)) = open.filter(|(mark, _)| Some(mark.id) != self.marks.given_up) else {
            return Command::Pass { outcome: None };
        };
        let (id, tool) = (mark.id, &self.config.options.rewind.tool_name);
        let text = format!(
            "Checkpoint {id} is still open. If the exploration is over, call `{tool}` now to fold it into a report, then give your answer. If it is not, end your turn as you meant to."
        );
        self.marks.warned_in_turn = turn;
        Command::Inject {
            message: self.dialect.notice(&self.session, &text),
        }
    }
}
