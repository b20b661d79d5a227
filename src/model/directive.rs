//! What the user has said that folds must respect.

/// A directive is an event off the surface, so it costs no tokens and follows the log into restarts and forks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Directive {
    /// No fold may take the message with this id. Unlike a seq, an id survives a host's migrations.
    Keep(String),
    Unkeep(String),
    /// Every later digest holds this text.
    Note(String),
    /// Takes back a note, by its number among all the notes of the session, from 1.
    Unnote(usize),
}

impl Directive {
    /// The directive as one text, for a dialect to store.
    pub fn spelled(&self) -> String {
        match self {
            Self::Keep(id) => format!("keep {id}"),
            Self::Unkeep(id) => format!("unkeep {id}"),
            Self::Note(text) => format!("note {text}"),
            Self::Unnote(number) => format!("unnote {number}"),
        }
    }

    /// Reads what [`spelled`](Self::spelled) wrote. A later release may know more verbs.
    pub fn read(text: &str) -> Option<Self> {
        match text.trim_start().split_once(' ')? {
            ("keep", id) => Some(Self::Keep(id.into())),
            ("unkeep", id) => Some(Self::Unkeep(id.into())),
            ("note", text) => Some(Self::Note(text.into())),
            ("unnote", number) => number.parse().ok().map(Self::Unnote),
            _ => None,
        }
    }
}
