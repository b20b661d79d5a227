//! Questions. They change nothing and wait for nothing, so they are plain calls.

use super::{Machine, Shown, Status, View};
use crate::config::Config;
use crate::recall::{Recall, Recalled, recall};
use crate::session::Log;
use crate::tools::remedy::Reader;

impl Machine {
    /// The settings in force.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Who reads the verdicts.
    pub(super) fn reader(&self) -> Reader {
        Reader::new(self.host.live, self.dialect.has_log())
    }

    /// Describes the session. With its log, that includes what a rescue would do, which reads text.
    pub fn status(&mut self, log: Option<&dyn Log>) -> Status {
        log.into_iter().for_each(|log| self.rule_out_an_echo(log));
        self.aim_at_next_route();
        self.describe(log)
    }

    /// What the model sees, or the past folds.
    pub fn show(&mut self, view: View, log: &dyn Log) -> Shown {
        self.aim_at_next_route();
        self.shown(view, log)
    }

    /// Searches or reads the session's text, folded or not.
    pub fn recall(&self, request: &Recall, log: &dyn Log) -> Recalled {
        recall(self.history(log), request)
    }
}
