//! Rows that price a span or end a compaction.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::row::Row;
use crate::dialect::dsh::facts::{Bracket, Fact, Price};
use crate::dialect::dsh::json::Hint;
use crate::model::{Body, Seq};

/// What any of them may hold. A field of the wrong shape is absent, which the load rules then refuse.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Data {
    compaction_id: Hint<String>,
    source_command_id: Hint<String>,
    turn: Hint<u64>,
    shadowed_range: Hint<Range>,
    shadowed_seqs: Hint<Vec<Seq>>,
    shadowed_token_count: Hint<u64>,
    error: Hint<IgnoredAny>,
    kind: Hint<String>,
    plugin: Hint<String>,
}

#[derive(Deserialize)]
struct Range {
    start: Seq,
    end: Seq,
}

impl Data {
    fn bracket(&mut self) -> Bracket {
        Bracket {
            compaction_id: self.compaction_id.0.take().unwrap_or_default(),
            turn: self.turn.0,
            source_command_id: self.source_command_id.0.take(),
        }
    }

    fn price(self, summary_of: Option<Bracket>) -> (Body, Fact) {
        let range = self.shadowed_range.0.map(|range| (range.start, range.end));
        let (seqs, tokens) = (
            self.shadowed_seqs.0.unwrap_or_default(),
            self.shadowed_token_count.0,
        );
        (
            Body::Other,
            Fact::Price(Box::new(Price {
                summary_of,
                range,
                seqs,
                tokens,
            })),
        )
    }
}

pub(super) fn summary(mut data: Data) -> (Body, Fact) {
    let bracket = data.bracket();
    data.price(Some(bracket))
}

pub(super) fn prune(data: Data) -> (Body, Fact) {
    data.price(None)
}

pub(super) fn end(mut data: Data) -> (Body, Fact) {
    let end = Fact::CompactionEnd {
        bracket: Box::new(data.bracket()),
        abandoned: data.error.0.is_some(),
    };
    (Body::Other, end)
}

/// The compaction that a user message names as its source.
pub(super) fn checkpoint(row: &str) -> Option<Bracket> {
    #[derive(Deserialize)]
    struct Sourced {
        source: Data,
    }
    let mut source = serde_json::from_str::<Row<Sourced>>(row).ok()?.data.source;
    let names = (source.kind.0.as_deref()?, source.plugin.0.as_deref());
    matches!(
        names,
        ("compact-checkpoint", _) | ("plugin", Some("compact"))
    )
    .then(|| source.bracket())
}
