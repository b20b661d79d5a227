//! What a node keeps of its message's [`Terms`](crate::model::Terms).

use super::{Id, Meter, Size};
use crate::model::{Kind, Message, Seq, Stay, Terms, Tie};

#[derive(Clone, Debug)]
pub(crate) struct NodeTerms {
    pub stay: Stay,
    /// What it says, if it stays. Of an instruction that is repeated, the newest will do.
    pub words: Id,
    pub ties: Vec<Tie<Id>>,
    /// The part of its size that is sent on whatever replaces it.
    pub carried: Size,
    pub is_cleared: bool,
    pub hidden_this_turn: u64,
    pub stands_for: Option<(Seq, Seq)>,
}

impl NodeTerms {
    pub const NONE: &Self = &Self {
        stay: Stay::No,
        words: Id::NONE,
        ties: Vec::new(),
        carried: Size::ZERO,
        is_cleared: false,
        hidden_this_turn: 0,
        stands_for: None,
    };

    /// Most messages have none.
    pub fn of(message: &Message, meter: &Meter) -> Option<Box<Self>> {
        let terms = Some(&message.terms).filter(|terms| **terms != Terms::default())?;
        Some(Box::new(Self {
            stay: terms.stay,
            words: match terms.stay {
                Stay::No => Id::NONE,
                _ => Id::of(&message.text()),
            },
            ties: terms
                .ties
                .iter()
                .map(|tie| tie.map(|id| Id::of(id)))
                .collect(),
            carried: terms
                .carried
                .iter()
                .map(|text| Meter::MESSAGE + meter.text(text))
                .sum(),
            is_cleared: terms.is_cleared,
            hidden_this_turn: terms.hidden_this_turn,
            stands_for: terms.stands_for,
        }))
    }

    /// The tokens that no longer count once a message of this kind follows.
    pub fn lapsing(&self, next: Kind) -> u64 {
        match next {
            _ if self.is_cleared => u64::MAX,
            Kind::User => self.hidden_this_turn,
            _ => 0,
        }
    }
}
