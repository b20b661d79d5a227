//! Checkpoints. A mark is no session event: it lives in a store that the shell keeps beside the log.
//!
//! Marks form a stack. Each names the mark that was innermost when it was set.

use serde::{Deserialize, Serialize};

use super::{Command, Job, Machine};
use crate::model::{Seq, report_id};
use crate::session::Log;

const VERSION: u64 = 1;
/// Besides the stack, this many of the newest marks are kept for whoever reads the store.
const KEPT: usize = 16;
/// No agent nests this deep on purpose, so the marks further out are forgotten ones.
const DEEPEST: usize = 64;
/// An objective heads a report, and is no place for the findings themselves.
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
    /// The mark of the exploration that this one is part of. Without it, every older mark is closed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub outer: Option<u64>,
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
    /// The newest turn that set a mark, and the first id that it gave.
    to_remind: Option<(u64, u64)>,
    warned_in_turn: Option<u64>,
    /// A mark whose exploration proved too small to fold, so that the guard and the next rewind pass it over.
    pub given_up: Option<u64>,
    /// The newest reply that set a mark, and the first id that it gave.
    set_by: Option<(Seq, u64)>,
}

/// A mark that can still be rewound to.
#[derive(Clone, Copy)]
pub(super) struct Open<'a> {
    pub mark: &'a Mark,
    /// The event that its exploration follows.
    pub after: Option<Seq>,
}

impl Marks {
    /// The newest mark, then each one around it, used or not.
    fn chain(&self) -> impl Iterator<Item = &Mark> {
        let outer = |inner: &&Mark| {
            let id = inner.outer.filter(|id| *id < inner.id)?;
            self.marks.iter().rfind(|mark| mark.id == id)
        };
        std::iter::successors(self.marks.last(), outer).take(DEEPEST)
    }

    fn push(&mut self, mark: Mark) {
        self.marks.push(mark);
        let newest = self.marks.iter().rev().take(KEPT);
        let kept: Vec<u64> = self.chain().chain(newest).map(|mark| mark.id).collect();
        self.marks.retain(|mark| kept.contains(&mark.id));
    }
}

impl Machine {
    /// The marks that can still be rewound to, the innermost last.
    pub fn open_marks(&self) -> Vec<Mark> {
        let mut marks: Vec<Mark> = self.stack().map(|open| open.mark.clone()).collect();
        marks.reverse();
        marks
    }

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
            outer: self.stack().next().map(|open| open.mark.id),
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
        if self.session.turn != self.marks.to_remind.map(|(turn, _)| turn) {
            self.marks.to_remind = self.session.turn.map(|turn| (turn, mark.id));
        }
        self.marks.push(mark);
        self.save_marks(self.marks_answer())
    }

    pub(super) fn complete_fold(&mut self, id: u64) -> Command {
        if self.use_mark(id) {
            self.save_marks(self.marks_answer())
        } else {
            self.marks_answer()
        }
    }

    pub(super) fn drop_mark(&mut self) -> Command {
        let Some(mark) = self.mark_to_close().map(|open| open.mark.clone()) else {
            return Command::MarkDropped {
                mark: None,
                message: "No checkpoint is open, so there is none to drop.".into(),
            };
        };
        self.use_mark(mark.id);
        let message = format!(
            "Checkpoint {} is dropped, and nothing was folded.{}",
            mark.id,
            self.still_open()
        );
        self.save_marks(Command::MarkDropped {
            mark: Some(mark),
            message,
        })
    }

    fn still_open(&self) -> String {
        let outer = self.stack().next();
        outer.map_or_else(String::new, |open| {
            format!(" Checkpoint {} is still open.", open.mark.id)
        })
    }

    /// Uses up a mark whose exploration is folded, and those inside it that were passed over.
    pub(super) fn close_through(&mut self, id: u64) {
        let closable = self.closable().map(|open| open.mark.id);
        let inner: Vec<u64> = closable.filter(|inner| *inner > id).collect();
        for id in inner.into_iter().chain([id]) {
            self.use_mark(id);
        }
    }

    fn use_mark(&mut self, id: u64) -> bool {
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
                ticket: self.wait(Job::Then(Box::new(then))),
                store,
            },
            _ => then,
        }
    }

    pub(super) fn marks_answer(&self) -> Command {
        let latest = self.marks.marks.last().cloned();
        // A shell may ask about a session that it has not loaded. Then the store is all there is.
        let is_unloaded = self.session.next_seq == Seq(0);
        let active = latest
            .as_ref()
            .is_some_and(|mark| self.unused(mark).is_some())
            || is_unloaded && latest.as_ref().is_some_and(|mark| mark.folded_at.is_none());
        Command::Marks { latest, active }
    }

    /// A mark whose message the log lacks is none.
    fn placed<'a>(&self, mark: &'a Mark) -> Option<Open<'a>> {
        let after = match &mark.after_message {
            Some(id) => Some(self.session.surface.with_id(id)?.seq),
            None => None,
        };
        Some(Open { mark, after })
    }

    /// The log has the last word: a crash may have come between a rewind and the saving of its mark.
    fn unused<'a>(&self, mark: &'a Mark) -> Option<Open<'a>> {
        let is_used =
            mark.folded_at.is_some() || self.session.surface.with_id(&mark.report_id()).is_some();
        if is_used { None } else { self.placed(mark) }
    }

    pub(super) fn has_mark(&self) -> bool {
        self.marks.chain().any(|mark| self.placed(mark).is_some())
    }

    /// The open marks, the innermost first.
    fn stack(&self) -> impl Iterator<Item = Open<'_>> {
        self.marks.chain().filter_map(|mark| self.unused(mark))
    }

    /// A reply that calls both tools ends one exploration and starts the next, whichever call comes first.
    /// So these are the open marks without those of the running reply.
    fn closable(&self) -> impl Iterator<Item = Open<'_>> {
        let is_running = |(reply, _): &(Seq, u64)| {
            Some(*reply) == self.session.last_reply && self.session.units().has_running_calls()
        };
        let first_new = self.marks.set_by.filter(is_running).map(|(_, first)| first);
        self.stack()
            .filter(move |open| first_new.is_none_or(|first| open.mark.id < first))
    }

    fn mark_to_close(&self) -> Option<Open<'_>> {
        self.closable().next().or_else(|| self.stack().next())
    }

    /// The agent has already ended an exploration that was too small to fold, so its next rewind means the outer one.
    pub(super) fn mark_to_rewind(&self) -> Option<Open<'_>> {
        let wanted = self
            .closable()
            .find(|open| Some(open.mark.id) != self.marks.given_up);
        wanted.or_else(|| self.mark_to_close())
    }

    /// A reminder costs a request, so it comes once, and only in the turn that set the mark.
    pub(super) fn guard_turn(&mut self) -> Command {
        let Some(id) = self.mark_to_remind_of() else {
            return Command::Pass { outcome: None };
        };
        let tool = &self.config.options.rewind.tool_name;
        let text = format!(
            "Checkpoint {id} is still open. If the exploration is over, call `{tool}` now to fold it into a report. The user has read your answer and it stays, so do not repeat it. If you need the exploration as it is, end your turn."
        );
        self.marks.warned_in_turn = self.session.turn;
        Command::Inject {
            message: self.dialect.notice(&self.session, &text),
        }
    }

    fn mark_to_remind_of(&self) -> Option<u64> {
        let (turn, first) = self.marks.to_remind?;
        if self.session.turn != Some(turn) || self.marks.warned_in_turn == Some(turn) {
            return None;
        }
        let mut open = self.stack().map(|open| open.mark.id);
        open.find(|id| *id >= first && Some(*id) != self.marks.given_up)
    }
}
