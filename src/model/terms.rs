//! What an API says of a message beyond its words: whether it stays, what it belongs with, and what it weighs.

use super::message::Seq;

/// The default is plain history, which weighs what it shows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Terms {
    pub stay: Stay,
    /// In the order of its blocks.
    pub ties: Vec<Tie>,
    /// A result whose content has a fixed form, so that no excerpt can stand in it.
    pub is_rigid: bool,
    /// The tokens that it costs beyond what it shows. They are a guess.
    pub hidden: u64,
    /// Hidden tokens that count only until the user speaks again.
    pub hidden_this_turn: u64,
    /// The bytes that travel with it and are no text.
    pub opaque_bytes: u64,
    /// The model sees it only until the next message of the user's role.
    pub is_cleared: bool,
    /// It stands for all history before it, which the model no longer sees.
    pub supersedes: bool,
    /// The texts in it that the dialect sends on whatever replaces it.
    pub carried: Vec<String>,
    /// ctxfold wrote it into an earlier request, in place of the messages from one seq to another.
    pub stands_for: Option<(Seq, Seq)>,
}

/// Whether a fold may take a message. A later one is the stronger claim.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stay {
    #[default]
    No,
    /// An instruction, or something that the engine does not understand.
    WhileItFits,
    /// The request would mean something else without it.
    Always,
}

/// How a message belongs with another, beyond a call with its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tie<Id = String> {
    /// It begins something that later messages go on with.
    Opens(Id),
    /// It is valid only behind the message that opens this.
    Needs(Id),
    /// It ends that. Neither end is valid without the other.
    Closes(Id),
    /// It belongs with the message straight before it.
    Follows,
}

impl<Id> Tie<Id> {
    pub fn map<New>(&self, new: impl FnOnce(&Id) -> New) -> Tie<New> {
        match self {
            Self::Opens(id) => Tie::Opens(new(id)),
            Self::Needs(id) => Tie::Needs(new(id)),
            Self::Closes(id) => Tie::Closes(new(id)),
            Self::Follows => Tie::Follows,
        }
    }
}

impl Terms {
    /// Takes on the terms of more blocks of the same message.
    pub fn extend(&mut self, more: &Self) {
        self.stay = self.stay.max(more.stay);
        self.ties.extend_from_slice(&more.ties);
        self.is_rigid |= more.is_rigid;
        self.hidden += more.hidden;
        self.hidden_this_turn += more.hidden_this_turn;
        self.opaque_bytes += more.opaque_bytes;
        self.is_cleared &= more.is_cleared;
        self.supersedes |= more.supersedes;
        self.carried.extend_from_slice(&more.carried);
    }
}
