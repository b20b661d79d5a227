//! Reading back from a log what ctxfold wrote, and which of it belongs together.
//!
//! A *change* is one replacement with its price and bracket, one offload, or one message cut on its way in.
//! A *plan* is the changes that one rescue, fold or rewind wrote.

use std::collections::BTreeSet;

use crate::dialect::dsh::entry::Entry;
use crate::dialect::dsh::facts::Fact;
use crate::dialect::dsh::profile::PRUNE_MARK;
use crate::dialect::dsh::repair::draft::Draft;
use crate::dialect::dsh::repair::remedy::RETOLD;
use crate::dialect::undo::UndoneKind;
use crate::model::{Body, Error, Kind, Message, Op, Seq, carried, own_kind};
use crate::session::{Node, Session};

const EXCERPT_FRAME: &str = "<ctxfold-excerpt";
/// The failure that the host answers by offloading images itself.
const HOST_OFFLOAD_CODE: &str = "IMAGE_OFFLOAD_REQUIRED";
const POINTER_START: &str = "[ctxfold";

pub(super) struct Plan {
    pub kind: UndoneKind,
    pub seq: Seq,
    pub first_line: usize,
    /// The lines that it appended.
    pub lines: Vec<usize>,
    /// The line of each message that it cut on the way in, and that of the inbox event which holds it whole.
    pub incoming: Vec<(usize, usize)>,
    pub restored: usize,
    pub images: usize,
    /// The first event of another writer that changes one of `nodes`.
    pub built_on_by: Option<Seq>,
    /// The replacements that it wrote.
    pub written: Vec<Seq>,
    /// The nodes that it wrote or took images from.
    nodes: BTreeSet<Seq>,
    /// The time in its ids.
    stamp: Option<String>,
}

/// What the id of a replacement says about its plan.
struct OwnId<'a> {
    stamp: &'a str,
    /// Its place among the plan's changes. Version 0.1 did not write it.
    nth: Option<&'a str>,
}

impl<'a> OwnId<'a> {
    /// Reads `ctxfold-KIND-TIME-SEQ-NTH`. The time in a report's id is that of its mark.
    fn of(message: &'a Message) -> Option<Self> {
        matches!(message.kind, Kind::Digest | Kind::Excerpt).then_some(())?;
        let mut parts = message.id.as_deref()?.split('-').skip(2);
        Some(Self {
            stamp: parts.next()?,
            nth: parts.nth(1),
        })
    }
}

/// Every plan in a sound log, and then what other writers have summarised or pruned, each oldest first.
/// `session` has taken all of the log.
pub(super) fn find(draft: &Draft, session: &Session) -> Result<(Vec<Plan>, Vec<Plan>), Error> {
    let mut finder = Finder::default();
    for (index, line) in draft.lines.iter().enumerate().skip(1) {
        let entry = Entry::parse(&line.bytes)?;
        finder.take(index, &entry, session.surface.node(entry.seq), draft);
    }
    Ok((finder.plans, finder.others))
}

#[derive(Default)]
struct Finder {
    plans: Vec<Plan>,
    others: Vec<Plan>,
    /// The line of a price or a start that waits for its replacement.
    pending: BTreeSet<usize>,
    /// Whose compaction is open.
    bracket: Option<Owner>,
    /// The newest plan's checkpoint has been written, and the end of its bracket has not.
    awaits_end: bool,
    /// No request has been made since the newest plan, and its turn has not ended.
    is_before_request: bool,
    host_offloads: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Ctxfold,
    /// With the line of its start.
    Other(usize),
}

impl Finder {
    fn take(&mut self, line: usize, entry: &Entry, node: Option<&Node>, draft: &Draft) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.insert(line);
        match (&entry.body, &entry.fact, node) {
            (_, Fact::CompactionStart(bracket), _) if bracket.is_own() => {
                self.bracket = Some(Owner::Ctxfold);
                self.pending.insert(line);
            }
            (_, Fact::CompactionStart(_), _) => self.bracket = Some(Owner::Other(line)),
            (_, Fact::Price(_), _) if self.bracket == Some(Owner::Ctxfold) => {
                self.pending = pending;
            }
            (_, Fact::Price(_), _) => _ = self.pending.insert(line),
            (_, Fact::CompactionEnd { .. }, _) => {
                if let Some(plan) = self.plans.last_mut().filter(|_| self.awaits_end) {
                    plan.lines.push(line);
                }
                if let (Some(Owner::Other(start)), Some(other)) =
                    (self.bracket, self.others.last_mut())
                    && other.first_line > start
                {
                    other.lines.extend([start, line]);
                }
                (self.bracket, self.awaits_end) = (None, false);
            }
            (Body::Reopened, ..) => (self.bracket, self.awaits_end) = (None, false),
            (Body::Node { message, op, .. }, _, Some(node)) if *op != Op::Append => {
                self.replacement(&pending, message, node);
            }
            (Body::Node { message, .. }, _, Some(node)) => {
                self.is_before_request &= message.kind != Kind::Assistant;
                let inbox = node.whole_in.and_then(|inbox| draft.find(inbox));
                if let Some(inbox) = inbox.filter(|_| is_excerpt(message)) {
                    self.incoming(line, inbox, node.seq);
                }
            }
            (Body::Offload(targets), ..) => self.offload(line, entry.seq, targets),
            (Body::Failed(failure), ..) => {
                self.host_offloads = failure.code.as_deref() == Some(HOST_OFFLOAD_CODE);
                self.is_before_request = false;
            }
            (Body::TurnStart(_) | Body::TurnEnd { .. } | Body::StepEnd(_), ..) => {
                (self.is_before_request, self.host_offloads) = (false, false);
            }
            _ => {}
        }
    }

    /// `lines` are the replacement's own, and those that lead up to it.
    fn replacement(&mut self, lines: &BTreeSet<usize>, message: &Message, node: &Node) {
        let Some((kind, &line)) = own_change(message).zip(lines.first()) else {
            self.others.extend(Plan::of_another(lines, message, node));
            return self.note_other_writer(node.seq, node.shadowed.iter());
        };
        let id = OwnId::of(message);
        let continues = |plan: &Plan| {
            let is_same_time = match (&plan.stamp, &id) {
                (Some(stamp), Some(id)) => stamp == id.stamp,
                _ => true,
            };
            let is_first = match id.as_ref().and_then(|id| id.nth) {
                Some(nth) => nth == "0",
                // A plan without such numbers wrote its digest or report first.
                None => kind != UndoneKind::Cut && !message.text().starts_with(POINTER_START),
            };
            let changes_it = node.shadowed.iter().any(|seq| plan.nodes.contains(seq));
            plan.ends_before(line) && is_same_time && !is_first && !changes_it
        };
        let mut plan = self.resume(continues, kind, line, node.seq);
        plan.lines.extend(lines);
        plan.nodes.insert(node.seq);
        plan.written.push(node.seq);
        plan.restored += node.shadowed.len();
        plan.stamp = plan.stamp.or(id.map(|id| id.stamp.to_owned()));
        if kind == UndoneKind::Rewind {
            plan.kind = kind;
        }
        self.awaits_end = self.bracket == Some(Owner::Ctxfold);
        self.plans.push(plan);
    }

    /// An offload names no writer. The host makes its own after one kind of failure, or while it summarises.
    fn offload(&mut self, line: usize, seq: Seq, targets: &[(Seq, Vec<usize>)]) {
        let nodes = targets.iter().map(|(node, _)| node);
        if std::mem::take(&mut self.host_offloads) || matches!(self.bracket, Some(Owner::Other(_)))
        {
            // To lose other images of the same message is no conflict, but the message itself must stay.
            let has_written = |plan: &Plan| plan.restored > 0;
            if self.plans.last().is_some_and(has_written) {
                self.note_other_writer(seq, nodes);
            }
            return;
        }
        let continues = |plan: &Plan| {
            let changes_it = nodes.clone().any(|node| plan.nodes.contains(node));
            plan.ends_before(line) && plan.images == 0 && !changes_it
        };
        let mut plan = self.resume(continues, UndoneKind::Cut, line, seq);
        plan.lines.push(line);
        plan.nodes.extend(nodes);
        plan.images += targets
            .iter()
            .map(|(_, images)| images.len())
            .sum::<usize>();
        self.plans.push(plan);
    }

    /// A plan made before a step writes its rows first, and the host then logs the messages that it cut.
    fn incoming(&mut self, line: usize, inbox: usize, seq: Seq) {
        let is_before_request = self.is_before_request;
        let continues = |plan: &Plan| is_before_request && plan.kind != UndoneKind::Rewind;
        let mut plan = self.resume(continues, UndoneKind::Cut, line, seq);
        plan.incoming.push((line, inbox));
        plan.nodes.insert(seq);
        plan.restored += 1;
        self.plans.push(plan);
    }

    /// Takes out the newest plan if the change `continues` it, and else begins one.
    fn resume(
        &mut self,
        continues: impl Fn(&Plan) -> bool,
        kind: UndoneKind,
        line: usize,
        seq: Seq,
    ) -> Plan {
        self.is_before_request = true;
        let newest = self.plans.pop_if(|plan| continues(plan));
        newest.unwrap_or_else(|| Plan::new(kind, seq, line))
    }

    /// Only the newest plan can be undone, so only it is watched.
    fn note_other_writer<'a>(&mut self, by: Seq, mut changed: impl Iterator<Item = &'a Seq>) {
        if let Some(plan) = self.plans.last_mut()
            && changed.any(|seq| plan.nodes.contains(seq))
        {
            plan.built_on_by.get_or_insert(by);
        }
    }
}

impl Plan {
    fn new(kind: UndoneKind, seq: Seq, first_line: usize) -> Self {
        Self {
            kind,
            seq,
            first_line,
            lines: Vec::new(),
            incoming: Vec::new(),
            restored: 0,
            images: 0,
            built_on_by: None,
            written: Vec::new(),
            nodes: BTreeSet::new(),
            stamp: None,
        }
    }

    /// Another writer's replacement, unless it renews the host's own context or is a repair.
    fn of_another(lines: &BTreeSet<usize>, message: &Message, node: &Node) -> Option<Self> {
        let is_history = !matches!(message.kind, Kind::System | Kind::Developer | Kind::Context);
        (is_history && !message.text().starts_with(RETOLD)).then_some(Self {
            lines: lines.iter().copied().collect(),
            restored: node.shadowed.len(),
            written: vec![node.seq],
            ..Self::new(UndoneKind::Summary, node.seq, *lines.first()?)
        })
    }

    /// Whether any of it is at `seq` or later.
    pub fn reaches(&self, seq: Seq) -> bool {
        self.seq >= seq || self.nodes.last().is_some_and(|last| *last >= seq)
    }

    fn ends_before(&self, line: usize) -> bool {
        self.incoming.is_empty() && self.lines.last().is_some_and(|last| last + 1 == line)
    }
}

/// What kind of plan a replacement would begin, if a plan of ctxfold's wrote it.
fn own_change(message: &Message) -> Option<UndoneKind> {
    // A shortened result keeps the id of its original.
    if message.kind == Kind::Result {
        // The host's pruner keeps the start of a result, and so the frame of an excerpt that it shortens further.
        let is_ours = is_excerpt(message) && !message.text().contains(PRUNE_MARK);
        return is_ours.then_some(UndoneKind::Cut);
    }
    match own_kind(message.id.as_deref()?)? {
        Kind::Report => Some(UndoneKind::Rewind),
        Kind::Digest => Some(UndoneKind::Fold),
        // To take back a repair would break the session again.
        _ if message.text().starts_with(RETOLD) => None,
        _ if carried::is_one(&message.words()) => None,
        _ => Some(UndoneKind::Cut),
    }
}

fn is_excerpt(message: &Message) -> bool {
    message.text().starts_with(EXCERPT_FRAME)
}
