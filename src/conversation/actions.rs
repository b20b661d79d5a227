//! The machine's inputs, by name.

use super::Conversation;
use crate::budget::Route;
use crate::machine::{
    Command, Input, Mark, NodeSize, Outcome, RewindError, Rewound, Shown, Status, Steer, Steered,
    View,
};
use crate::model::Seq;
use crate::recall::{Recall, Recalled};

/// The answer in the one command that ends an input's exchange.
macro_rules! answer {
    ($command:expr, $ending:pat => $answer:expr) => {
        match $command {
            $ending => $answer,
            // `step` answers every command that has a ticket, whatever the conversation holds.
            other => unreachable!("the exchange ended in {other:?}"),
        }
    };
}

impl Conversation {
    /// The request's size against its limit, what fills it, and what a rescue would do.
    pub fn status(&mut self) -> Status {
        answer!(self.step(Input::Status { preview: true }), Command::Status { status } => *status)
    }

    /// What the model sees, with the seq of each message.
    pub fn show(&mut self, view: View) -> Shown {
        answer!(self.step(Input::Show(view)), Command::Shown { shown } => shown)
    }

    /// The size of each message that the model sees, in order.
    pub fn nodes(&self) -> impl Iterator<Item = NodeSize> {
        self.machine.nodes()
    }

    /// Searches the history, or reads a message of it, folded or not. The answer displays as text for a model.
    pub fn recall(&mut self, request: Recall) -> Recalled {
        answer!(self.step(Input::Recall(request)), Command::Recalled { recalled } => recalled)
    }

    /// Folds or cuts now, if the request is near its limit.
    pub fn rescue(&mut self) -> Outcome {
        answer!(self.step(Input::Rescue { force: false }), Command::Done { outcome } => *outcome)
    }

    /// Folds the messages from one seq to another, or else the oldest history, also if the request fits.
    pub fn fold(&mut self, span: Option<(Seq, Seq)>) -> Outcome {
        answer!(self.step(Input::Fold { span }), Command::Done { outcome } => *outcome)
    }

    /// No fold may take this message, now or later.
    pub fn keep(&mut self, seq: Seq) -> Steered {
        self.steer(Steer::Keep(seq))
    }

    /// Every later digest holds this text.
    pub fn note(&mut self, text: &str) -> Steered {
        self.steer(Steer::Note(text.into()))
    }

    /// Keeps a message or writes a note, takes that back, or lists both.
    pub fn steer(&mut self, steer: Steer) -> Steered {
        answer!(self.step(Input::Steer(steer)), Command::Steered { steered } => steered)
    }

    /// An exploration starts after the newest message. Checkpoints nest.
    pub fn checkpoint(&mut self, objective: Option<&str>) -> Option<Mark> {
        let objective = objective.map(String::from);
        answer!(self.step(Input::Mark { objective }), Command::Marks { latest, .. } => latest)
    }

    /// Folds the exploration from the newest open checkpoint up to the newest reply. `report` says what it
    /// found; without one, a digest does.
    pub fn rewind(&mut self, report: Option<&str>) -> Result<Rewound, RewindError> {
        let usual = self.setup.host(&self.request);
        let mut host = usual.clone();
        host.model = report.is_some();
        // The machine asks for a report only from a model with a name.
        host.route = self.request.model().is_none().then(|| Route {
            model: "caller".into(),
            ..self.route()
        });
        self.machine.set_host(host);
        let command = self.run(Input::Rewind, report);
        self.machine.set_host(usual);
        match command {
            Command::RewindFailed { code, .. } => Err(code),
            command => answer!(command, Command::Rewound { rewound } => Ok(rewound)),
        }
    }

    /// The shell's clock, in milliseconds since 1970. With it, a learned limit is tested again after a week.
    pub fn set_time(&mut self, now_ms: u64) {
        self.machine.budget().age(now_ms);
    }

    /// Takes back the newest fold, cut or rewind, and keeps the messages since. Says whether there was one.
    pub fn undo(&mut self) -> bool {
        self.land(false);
        let Some(journal) = self.journal.undone() else {
            return false;
        };
        self.reply.void();
        let rebuilt = self.rebuild(journal, self.request.clone());
        debug_assert!(rebuilt.is_ok());
        rebuilt.is_ok()
    }
}
