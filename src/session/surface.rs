//! The nodes that the model sees, in order, and the shadowed ones behind them.

use super::{Id, Node, Size};
use crate::model::{Adapter, Error, Kind, Seq};

/// A linked list through every node that the log ever had, so that a replacement costs only its span.
#[derive(Default)]
pub(crate) struct Surface {
    /// In seq order.
    slots: Vec<Slot>,
    first: Option<usize>,
    last: Option<usize>,
    len: usize,
    size: Size,
    /// The model that the visible nodes are sized for, and the adapter on the way to it.
    model: Id,
    adapter: Adapter,
}

struct Slot {
    node: Node,
    visible: bool,
    previous: Option<usize>,
    next: Option<usize>,
}

impl Surface {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn size(&self) -> Size {
        self.size
    }

    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// Sizes the visible nodes, and those to come, as `adapter` sends them to `model`.
    pub fn aim(&mut self, model: Id, adapter: Adapter) {
        if (model, adapter) == (self.model, self.adapter) {
            return;
        }
        (self.model, self.adapter, self.size) = (model, adapter, Size::ZERO);
        let mut at = self.first;
        while let Some(slot) = at.and_then(|index| self.slots.get_mut(index)) {
            slot.node.aim(model, &adapter);
            (self.size, at) = (self.size + slot.node.size, slot.next);
        }
    }

    /// The visible nodes, in surface order.
    pub fn iter(&self) -> impl Iterator<Item = &Node> {
        self.walk(self.first).map(|(_, slot)| &slot.node)
    }

    /// Every node, visible or shadowed, in seq order.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Node> {
        self.slots.iter().map(|slot| &slot.node)
    }

    /// The node of an event, visible or shadowed.
    pub fn node(&self, seq: Seq) -> Option<&Node> {
        self.slots.get(self.index(seq)?).map(|slot| &slot.node)
    }

    pub fn is_visible(&self, seq: Seq) -> bool {
        self.visible_index(seq).is_some()
    }

    /// The first node with a message id. A shortened result repeats its original's.
    pub fn with_id(&self, id: &str) -> Option<&Node> {
        let id = Id::of(id);
        self.all().find(|node| node.id == id)
    }

    pub(super) fn append(&mut self, mut node: Node) {
        if node.terms().stands_for.is_some() {
            // Its originals are gone, and their seqs are those that no node has.
            let before = self.slots.last().map(|slot| slot.node.seq);
            node.origin.0 = before.map_or(Seq(0), |Seq(seq)| Seq(seq + 1));
        }
        if matches!(node.kind, Kind::User | Kind::Result | Kind::Notice) {
            // What came before the last message of its kind has lapsed already.
            let is_like = |earlier: &Node| earlier.kind == Kind::User || earlier.kind == node.kind;
            self.change_back_to(is_like, |earlier| {
                earlier.lighten(earlier.terms().lapsing(node.kind))
            });
        }
        self.link(node, self.last, None);
    }

    /// From now on, a summary stands for every node but the system prompt.
    pub(super) fn supersede(&mut self) {
        let head = self.slots.first().map(|slot| slot.node.seq);
        let is_prompt = |node: &Node| node.kind == Kind::System && Some(node.seq) == head;
        let is_done =
            |node: &Node| node.is_sent && node.size.tokens == 0 && !node.terms().is_cleared;
        self.change_back_to(|node| is_prompt(node) || is_done(node), Node::supersede);
    }

    /// Changes the size of the newest nodes, visible or not, back to the first that was appended and `is_end`.
    fn change_back_to(&mut self, is_end: impl Fn(&Node) -> bool, change: impl Fn(&mut Node)) {
        let slots = self.slots.iter_mut().rev();
        for slot in slots.take_while(|it| !(it.node.shadowed.is_empty() && is_end(&it.node))) {
            let before = slot.node.size;
            change(&mut slot.node);
            if slot.visible {
                self.size = self.size - before + slot.node.size;
            }
        }
    }

    pub(super) fn replace(&mut self, start: Seq, end: Seq, mut node: Node) -> Result<(), Error> {
        let span = self
            .span(start, end)
            .ok_or(Error::NoSuchSpan { start, end })?;
        let (mut previous, mut next, mut shadowed) = (None, None, Vec::with_capacity(span.len()));
        for &index in &span {
            let Some(slot) = self.slots.get_mut(index) else {
                continue;
            };
            if shadowed.is_empty() {
                (previous, node.origin.0) = (slot.previous, slot.node.origin.0);
                node.from_user |=
                    span.len() == 1 && node.kind == Kind::Excerpt && slot.node.from_user;
            }
            (next, node.origin.1, slot.visible) = (slot.next, slot.node.origin.1, false);
            shadowed.push(slot.node.seq);
            node.inherit(&slot.node);
            self.size = self.size - slot.node.size;
        }
        self.len -= shadowed.len();
        node.shadowed = shadowed.into();
        self.link(node, previous, next);
        Ok(())
    }

    /// Takes back the replacements from `first` on, which are the newest nodes.
    pub(super) fn retract(&mut self, first: Seq) {
        while let Some(gone) = self.slots.pop_if(|slot| slot.node.seq >= first) {
            (self.len, self.size) = (self.len - 1, self.size - gone.node.size);
            let span: Vec<usize> = (gone.node.shadowed.iter())
                .filter_map(|seq| self.index(*seq))
                .collect();
            // The span has kept its own links, so only its neighbours are mended.
            *self.link_after(gone.previous) = span.first().copied();
            *self.link_before(gone.next) = span.last().copied();
            for index in span {
                if let Some(slot) = self.slots.get_mut(index) {
                    slot.node.aim(self.model, &self.adapter);
                    (slot.visible, self.len, self.size) =
                        (true, self.len + 1, self.size + slot.node.size);
                }
            }
        }
    }

    /// One with no nodes, that sizes them in the same way.
    pub(super) fn emptied(&self) -> Self {
        Self {
            model: self.model,
            adapter: self.adapter,
            ..Self::default()
        }
    }

    fn link_after(&mut self, index: Option<usize>) -> &mut Option<usize> {
        let slot = index.and_then(|at| self.slots.get_mut(at));
        slot.map_or(&mut self.first, |slot| &mut slot.next)
    }

    fn link_before(&mut self, index: Option<usize>) -> &mut Option<usize> {
        let slot = index.and_then(|at| self.slots.get_mut(at));
        slot.map_or(&mut self.last, |slot| &mut slot.previous)
    }

    pub(super) fn offload(&mut self, seq: Seq, images: &[usize]) {
        let Some(slot) = self
            .visible_index(seq)
            .and_then(|index| self.slots.get_mut(index))
        else {
            return;
        };
        let saved = images
            .iter()
            .filter_map(|index| slot.node.images.get_mut(*index).map(std::mem::take))
            .sum();
        (slot.node.size, self.size) = (slot.node.size - saved, self.size - saved);
    }

    fn link(&mut self, mut node: Node, previous: Option<usize>, next: Option<usize>) {
        node.aim(self.model, &self.adapter);
        let index = Some(self.slots.len());
        *self.link_after(previous) = index;
        *self.link_before(next) = index;
        (self.len, self.size) = (self.len + 1, self.size + node.size);
        self.slots.push(Slot {
            node,
            visible: true,
            previous,
            next,
        });
    }

    /// The visible nodes from `start` to `end`, if that is a span of the surface.
    pub fn between(&self, start: Seq, end: Seq) -> Option<Vec<&Node>> {
        let nodes = self
            .span(start, end)?
            .into_iter()
            .filter_map(|index| self.slots.get(index));
        Some(nodes.map(|slot| &slot.node).collect())
    }

    fn span(&self, start: Seq, end: Seq) -> Option<Vec<usize>> {
        let (start, end) = (self.visible_index(start)?, self.visible_index(end)?);
        let origin = |index| self.slots.get(index).map(|slot: &Slot| slot.node.origin);
        let before_end = self
            .walk(Some(start))
            .map(|(index, _)| index)
            .take_while(|index| *index != end);
        (origin(start) <= origin(end)).then(|| before_end.chain([end]).collect())
    }

    fn walk(&self, from: Option<usize>) -> impl Iterator<Item = (usize, &Slot)> {
        let at =
            |index: Option<usize>| index.and_then(|index| Some((index, self.slots.get(index)?)));
        std::iter::successors(at(from), move |(_, slot)| at(slot.next))
    }

    fn index(&self, seq: Seq) -> Option<usize> {
        self.slots
            .binary_search_by_key(&seq, |slot| slot.node.seq)
            .ok()
    }

    fn visible_index(&self, seq: Seq) -> Option<usize> {
        self.index(seq)
            .filter(|index| self.slots.get(*index).is_some_and(|slot| slot.visible))
    }
}
