//! The names that the agent is likely to need again and could not guess, and where each was seen.

mod rank;
mod scan;

pub(super) use self::scan::{DEFINING, Fixed, Usage, each_name, is_file};
use std::collections::HashSet;

use crate::model::Seq;

#[derive(Default)]
pub(super) struct Names {
    /// The likeliest first.
    pub ranked: Vec<Name>,
    /// What some text shows to be a secret. It may stand bare in another.
    secrets: HashSet<String, Fixed>,
}

pub(super) struct Name {
    pub text: String,
    /// The newest first.
    pub sources: Vec<Source>,
}

/// A message, or with `nth` one of its calls or that call's result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Source {
    pub seq: Seq,
    pub nth: Option<usize>,
}

impl Names {
    pub fn without_secrets(&self, text: String) -> String {
        let mut found = Vec::new();
        if !self.secrets.is_empty() {
            each_name(&text, |name, _| found.extend(self.secrets.get(name)));
        }
        found
            .into_iter()
            .fold(text, |text, secret| text.replace(secret, "[redacted]"))
    }
}
