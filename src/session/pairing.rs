//! Where the surface can be cut without parting a tool call from its result.
//!
//! Pairs are matched by call id, so an orphan that is already there blocks no cut.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{Node, Size, Steering};
use crate::model::{Kind, Seq};

/// The surface as balanced units: one message, or a reply with the results of all its calls.
pub(crate) struct Units<'a> {
    nodes: Vec<&'a Node>,
    units: Vec<Unit>,
    has_running_calls: bool,
    has_orphan: bool,
}

struct Unit {
    nodes: Range<usize>,
    protected: bool,
}

/// A run of whole units that holds nothing protected. It is the only thing that a plan can replace.
#[derive(Clone, Debug)]
pub(crate) struct Span<'a>(Vec<&'a Node>);

impl<'a> Units<'a> {
    /// `running` is the reply whose calls may still be answered.
    pub(super) fn new(nodes: Vec<&'a Node>, running: Option<Seq>, steering: &Steering) -> Self {
        let mut units: Vec<Unit> = Vec::new();
        // Some providers reuse ids, so a result answers the newest waiting call with its id.
        let (mut waiting, mut has_orphan) = (BTreeSet::new(), false);
        let newest = |kind| {
            nodes
                .iter()
                .rposition(|node| node.kind == kind && node.is_sent)
        };
        let head = nodes
            .first()
            .filter(|node| node.kind == Kind::System)
            .map(|_| 0);
        // The host sends its newest context snapshot again at once, so folding it gains nothing.
        let protected = [head, newest(Kind::System), newest(Kind::Context)];
        for (position, node) in nodes.iter().enumerate() {
            units.push(Unit {
                nodes: position..position + 1,
                protected: protected.contains(&Some(position)) || steering.keeps(node),
            });
            for (nth, &call) in node.calls.iter().enumerate() {
                if node.kind == Kind::Assistant {
                    waiting.insert((call, position, nth));
                } else if let Some(&asked) =
                    waiting.range((call, 0, 0)..(call, position, 0)).next_back()
                {
                    waiting.remove(&asked);
                    join_from(&mut units, asked.1);
                } else {
                    has_orphan = true;
                }
            }
        }
        let is_running = |position: &usize| {
            nodes
                .get(*position)
                .is_some_and(|node| Some(node.seq) == running)
        };
        let (running, orphans): (Vec<_>, Vec<_>) = waiting
            .into_iter()
            .map(|(_, position, _)| position)
            .partition(is_running);
        if let Some(&asked) = running.first() {
            join_from(&mut units, asked);
            units
                .last_mut()
                .into_iter()
                .for_each(|unit| unit.protected = true);
        }
        Self {
            nodes,
            units,
            has_running_calls: !running.is_empty(),
            has_orphan: has_orphan || !orphans.is_empty(),
        }
    }

    /// Whether the open step's reply still waits for a result.
    pub fn has_running_calls(&self) -> bool {
        self.has_running_calls
    }

    /// Whether a result has no call, or a call of an ended step no result.
    pub fn has_orphan(&self) -> bool {
        self.has_orphan
    }

    pub fn len(&self) -> usize {
        self.units.len()
    }

    /// The nodes of a unit; none, past the end.
    pub fn nodes(&self, unit: usize) -> &[&'a Node] {
        self.units
            .get(unit)
            .and_then(|unit| self.nodes.get(unit.nodes.clone()))
            .unwrap_or_default()
    }

    pub fn size(&self, unit: usize) -> Size {
        self.nodes(unit).iter().map(|node| node.size).sum()
    }

    /// The head, the newest system and context nodes, what the user keeps, and a reply that still waits for a result.
    pub fn is_protected(&self, unit: usize) -> bool {
        self.units.get(unit).is_some_and(|unit| unit.protected)
    }

    /// The unit that holds a visible node.
    pub fn find(&self, seq: Seq) -> Option<usize> {
        (0..self.len()).find(|unit| self.nodes(*unit).iter().any(|node| node.seq == seq))
    }

    /// The longest spans within `range` that go around protected units and those that `keep` names.
    pub fn spans(&self, range: Range<usize>, keep: impl Fn(usize) -> bool) -> Vec<Span<'a>> {
        let range: Vec<usize> = (range.start..range.end.min(self.len())).collect();
        let runs = range
            .split(|unit| self.is_protected(*unit) || keep(*unit))
            .filter(|run| !run.is_empty());
        runs.map(|run| {
            Span(
                run.iter()
                    .flat_map(|unit| self.nodes(*unit))
                    .copied()
                    .collect(),
            )
        })
        .collect()
    }

    /// One unit as a span, unless it is protected.
    pub fn span(&self, unit: usize) -> Option<Span<'a>> {
        self.spans(unit..unit + 1, |_| false).pop()
    }
}

/// Makes one unit of everything from the node at `position` on.
fn join_from(units: &mut Vec<Unit>, position: usize) {
    while let Some(later) = units.pop_if(|unit| unit.nodes.start > position) {
        if let Some(earlier) = units.last_mut() {
            earlier.nodes.end = later.nodes.end;
            earlier.protected |= later.protected;
        }
    }
}

impl<'a> Span<'a> {
    pub fn nodes(&self) -> &[&'a Node] {
        &self.0
    }

    pub fn size(&self) -> Size {
        self.0.iter().map(|node| node.size).sum()
    }

    pub fn seqs(&self) -> Vec<Seq> {
        self.0.iter().map(|node| node.seq).collect()
    }
}
