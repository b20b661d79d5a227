//! The flaws of one row so far, and what is to become of the row.

use super::schema::{Conformer, Verdict, Want};
use crate::dialect::dsh::edit::retire;
use crate::dialect::dsh::facts::Flaw;
use crate::dialect::dsh::header::Format;
use crate::dialect::dsh::json;
use crate::dialect::dsh::tree::Json;

/// What is wrong with a row by itself.
#[derive(Default)]
pub(crate) struct Examined {
    /// Each flaw, and whether `cure` cures it.
    pub flaws: Vec<(Flaw, bool)>,
    pub cure: Option<Cure>,
}

pub(crate) enum Cure {
    Rewrite(Vec<u8>),
    /// The format has no way to keep the event.
    Remove,
}

pub(super) struct Examiner {
    pub format: Format,
    /// What makes a new id unique: the row's time and seq.
    pub stamp: String,
    /// The host must not act on the event.
    pub retires: bool,
    flaws: Vec<(Flaw, bool)>,
}

impl Examiner {
    pub fn new(format: Format, stamp: String) -> Self {
        Self {
            format,
            stamp,
            retires: false,
            flaws: Vec::new(),
        }
    }

    pub fn cured(&mut self, flaw: Flaw) {
        self.note(flaw, true);
    }

    pub fn incurable(&mut self, flaw: Flaw) {
        self.note(flaw, false);
    }

    /// Cures a flaw by retiring the event.
    pub fn give_up(&mut self, flaw: Flaw) {
        self.cured(flaw);
        self.retires = true;
    }

    pub fn has_flaws(&self) -> bool {
        !self.flaws.is_empty()
    }

    /// A row of many like blocks has each flaw once.
    pub fn note(&mut self, flaw: Flaw, cured: bool) {
        const MOST: usize = 16;
        let flaw = (flaw, cured);
        if self.flaws.len() < MOST && !self.flaws.contains(&flaw) {
            self.flaws.push(flaw);
        }
    }

    /// A flaw that only migration from a closed format refuses. In an open one it does its harm later.
    pub fn field(&self, cause: String) -> Flaw {
        if self.format.is_open() {
            Flaw::Field(cause)
        } else {
            Flaw::Payload(cause)
        }
    }

    /// Mends a value where that can be done. Unless it was valid, also gives a sentence's end that names the cause.
    pub fn conform(&self, value: &mut Json, want: Want) -> (Verdict, String) {
        let mut conformer = Conformer::new(!self.format.is_open());
        let verdict = conformer.conform(value, want);
        let cause = match (verdict, conformer.culprit) {
            (Verdict::Valid, _) => String::new(),
            (_, Some(key)) => format!("has a missing, unknown or ill-formed {}", json::quote(&key)),
            (_, None) => "is ill-formed".into(),
        };
        (verdict, cause)
    }

    pub fn finish(self, row: &mut Json) -> Examined {
        let is_changed = self.flaws.iter().any(|(_, cured)| *cured);
        let cure = if self.retires && !self.format.can_retire() {
            Some(Cure::Remove)
        } else {
            if self.retires {
                retire(row);
            }
            is_changed.then(|| Cure::Rewrite(row.bytes()))
        };
        Examined {
            flaws: self.flaws,
            cure,
        }
    }

    /// Drops every key that `keys` does not list.
    pub fn close(&mut self, object: &mut Json, keys: &str, flaw: impl Fn(String) -> Flaw) {
        let is_listed = |name: &str| keys.split(' ').any(|key| key.trim_end_matches('?') == name);
        if let Some((name, _)) = object.entries().iter().find(|(name, _)| !is_listed(name)) {
            self.cured(flaw(format!("has the unknown key {}", json::quote(name))));
            object.retain(is_listed);
        }
    }
}
