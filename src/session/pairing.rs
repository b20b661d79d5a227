//! Where the surface can be cut without parting a tool call from its result.
//!
//! Pairs are matched by call id, so an orphan that is already there blocks no cut.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Id, Node, Size, Steering};
use crate::model::{Kind, Seq, Stay, Tie};

/// What a unit that stays costs beside itself: the pointer in place of the history before it, or that history.
const PARTING: Size = Size {
    tokens: 100,
    bytes: 500,
    units: 400,
    unsure: 0,
};

/// The surface as balanced units: one message, or a reply with all that belongs with it.
pub(crate) struct Units<'a> {
    nodes: Vec<&'a Node>,
    units: Vec<Unit>,
    has_running_calls: bool,
    has_orphan: bool,
}

struct Unit {
    nodes: Range<usize>,
    hold: Hold,
    /// The end of the nodes that are valid only behind this unit.
    reach: usize,
}

/// How firmly a unit stays. All but the last give way where there is no room, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hold {
    Free,
    /// It is said again later.
    Repeated,
    WhileItFits,
    /// It holds tools or a summary beside ordinary results, or has opened something that goes on.
    Needed,
    Protected,
}

/// A run of whole units that holds nothing protected. It is the only thing that a plan can replace.
#[derive(Clone, Debug)]
pub(crate) struct Span<'a>(Vec<&'a Node>);

/// Makes units, a node at a time.
#[derive(Default)]
struct Pairing {
    units: Vec<Unit>,
    /// The calls without a result, each with its reply's position and its own place in that.
    waiting: BTreeSet<(Id, usize, usize)>,
    /// From what opened each tie to the last node that needs it.
    open: BTreeMap<Id, Range<usize>>,
    has_orphan: bool,
}

impl Pairing {
    /// `is_seen` says that a reply has followed.
    fn add(&mut self, position: usize, node: &Node, hold: Hold, is_seen: bool) {
        let nodes = position..position + 1;
        self.units.push(Unit {
            reach: nodes.end,
            nodes,
            hold,
        });
        let ties = &node.terms().ties;
        for (nth, &call) in node.calls.iter().enumerate() {
            if node.kind == Kind::Assistant {
                self.waiting.insert((call, position, nth));
                continue;
            }
            // Some providers reuse ids, so a result answers the newest waiting call with its id.
            let asked = self
                .waiting
                .range((call, 0, 0)..(call, position, 0))
                .next_back()
                .copied();
            if let Some(asked) = asked {
                self.waiting.remove(&asked);
                self.open.remove(&call);
                join_from(&mut self.units, asked.1);
            } else if !self.open.contains_key(&call) {
                self.has_orphan = true;
            } else if is_seen && !ties.contains(&Tie::Opens(call)) {
                self.tie(Tie::Closes(call), position);
            } else {
                // A sequel may come many turns later. As one unit with them, it could be folded unseen.
                self.tie(Tie::Needs(call), position);
            }
        }
        ties.iter().for_each(|tie| self.tie(*tie, position));
    }

    fn tie(&mut self, tie: Tie<Id>, position: usize) {
        match tie {
            Tie::Opens(id) => drop(self.open.entry(id).or_insert(position..position + 1)),
            Tie::Needs(id) => drop(self.open.entry(id).and_modify(|it| it.end = position + 1)),
            Tie::Closes(id) => {
                if let Some(opened) = self.open.remove(&id) {
                    join_from(&mut self.units, opened.start);
                }
            }
            Tie::Follows => join_from(&mut self.units, position.saturating_sub(1)),
        }
    }
}

impl<'a> Units<'a> {
    /// `running` is the reply whose calls may still be answered.
    pub(super) fn new(nodes: Vec<&'a Node>, running: Option<Seq>, steering: &Steering) -> Self {
        let newest = |kind| {
            nodes
                .iter()
                .rposition(|node| node.kind == kind && node.is_sent)
        };
        let is_prompt = |(position, node): &(usize, &&Node)| match node.kind {
            Kind::System if *position == 0 => true,
            Kind::System | Kind::Developer => node.terms().stay != Stay::No,
            _ => false,
        };
        let prompt = nodes.iter().enumerate().take_while(is_prompt).count();
        // The host sends its newest context snapshot again at once, so folding it gains nothing.
        let protected = [newest(Kind::System), newest(Kind::Context)];
        let (mut pairing, last_reply) = (Pairing::default(), newest(Kind::Assistant));
        for (position, node) in nodes.iter().enumerate() {
            let is_protected =
                position < prompt || protected.contains(&Some(position)) || steering.keeps(node);
            let hold = if is_protected {
                Hold::Protected
            } else {
                Hold::Free
            };
            pairing.add(position, node, hold, Some(position) < last_reply);
        }
        let Pairing {
            mut units,
            waiting,
            open,
            has_orphan,
        } = pairing;
        let is_running = |position: &usize| {
            nodes
                .get(*position)
                .is_some_and(|node| Some(node.seq) == running)
        };
        let (running, orphans): (Vec<_>, Vec<_>) = waiting
            .into_iter()
            .filter(|(call, ..)| !open.contains_key(call))
            .map(|(_, position, _)| position)
            .partition(is_running);
        if let Some(&asked) = running.first() {
            join_from(&mut units, asked);
            units
                .last_mut()
                .into_iter()
                .for_each(|unit| unit.hold = Hold::Protected);
        }
        for tie in open.into_values() {
            let opener = units.partition_point(|unit| unit.nodes.end <= tie.start);
            if let Some(unit) = units.get_mut(opener) {
                (unit.hold, unit.reach) = (unit.hold.max(Hold::Needed), unit.reach.max(tie.end));
            }
        }
        let mut said = BTreeSet::new();
        for unit in units.iter_mut().rev() {
            let own = hold_of(nodes.get(unit.nodes.clone()).unwrap_or_default(), &mut said);
            unit.hold = unit.hold.max(own);
        }
        Self {
            nodes,
            units,
            has_running_calls: !running.is_empty(),
            has_orphan: has_orphan || !orphans.is_empty(),
        }
    }

    /// Lets go of what stays only while it fits, until that takes at most half of the `room` beside what is protected.
    /// The other half is for the digest and the newest messages. Of equal claims, the largest goes first.
    pub fn within(mut self, room: Size) -> Self {
        let held = |hold: fn(Hold) -> bool| {
            self.units
                .iter()
                .enumerate()
                .filter(move |(_, it)| hold(it.hold))
        };
        let protected: Size = held(|it| it == Hold::Protected)
            .map(|(unit, _)| self.size(unit))
            .sum();
        let claims = held(|it| it != Hold::Protected && it != Hold::Free);
        let mut claims: Vec<_> = claims
            .map(|(unit, it)| (it.hold, self.size(unit) + PARTING, unit))
            .collect();
        claims.sort_by_key(|(hold, size, unit)| Reverse((*hold, Reverse(size.tokens), *unit)));
        let mut taken = protected;
        for (_, size, unit) in claims {
            if (taken + size + size).is_within(room) {
                taken = taken + size + size;
            } else if let Some(unit) = self.units.get_mut(unit) {
                unit.hold = Hold::Free;
            }
        }
        // What needs a unit that may go, goes with it.
        self.units.dedup_by(|later, earlier| {
            let is_tied = earlier.hold == Hold::Free && later.nodes.start < earlier.reach;
            if is_tied {
                (earlier.nodes.end, earlier.reach) =
                    (later.nodes.end, earlier.reach.max(later.reach));
                earlier.hold = if later.hold == Hold::Protected {
                    later.hold
                } else {
                    Hold::Free
                };
            }
            is_tied
        });
        self
    }

    /// With only that protected which no plan may take, whatever its room.
    pub fn released(mut self) -> Self {
        let yielding = self
            .units
            .iter_mut()
            .filter(|unit| unit.hold != Hold::Protected);
        yielding.for_each(|unit| unit.hold = Hold::Free);
        self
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

    /// The head, the newest system and context nodes, what the user keeps, a reply that still waits for a result,
    /// and what stays on its own terms.
    pub fn is_protected(&self, unit: usize) -> bool {
        self.units
            .get(unit)
            .is_some_and(|unit| unit.hold != Hold::Free)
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

/// The claim of a unit's own nodes. `said` holds the words of later ones.
fn hold_of(nodes: &[&Node], said: &mut BTreeSet<Id>) -> Hold {
    let has_history = nodes
        .iter()
        .any(|it| it.kind == Kind::Result && it.terms().stay == Stay::No);
    let holds = nodes.iter().map(|node| match node.terms().stay {
        Stay::No => Hold::Free,
        Stay::WhileItFits if said.insert(node.terms().words) => Hold::WhileItFits,
        Stay::WhileItFits => Hold::Repeated,
        // A result can be of any size, and must remain open to a cut.
        Stay::Always if has_history || node.kind == Kind::Result => Hold::Needed,
        Stay::Always => Hold::Protected,
    });
    holds.max().unwrap_or(Hold::Free)
}

/// Makes one unit of everything from the node at `position` on.
fn join_from(units: &mut Vec<Unit>, position: usize) {
    while let Some(later) = units.pop_if(|unit| unit.nodes.start > position) {
        if let Some(earlier) = units.last_mut() {
            earlier.nodes.end = later.nodes.end;
            earlier.hold = earlier.hold.max(later.hold);
        }
    }
}

impl<'a> Span<'a> {
    pub fn nodes(&self) -> &[&'a Node] {
        &self.0
    }

    /// What its replacement takes out of the request.
    pub fn size(&self) -> Size {
        self.0
            .iter()
            .map(|node| node.size - node.terms().carried)
            .sum()
    }

    pub fn seqs(&self) -> Vec<Seq> {
        self.0.iter().map(|node| node.seq).collect()
    }
}
