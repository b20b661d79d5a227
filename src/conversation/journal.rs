//! What has happened to a conversation, in order. An entry's index is its seq.
//!
//! The journal holds none of the caller's messages, only their prints, so it is small enough to save. A fold that
//! the limit forces is only *laid*: it is the journal's end, and is lifted before more messages come. So a message's
//! seq is its place in the history, unless the caller has had something written before it.

use std::borrow::Cow;
use std::ops::RangeBounds;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::dialect::api::{Print, Replacement, Request, Shown, What};
use crate::model::{Block, Body, Directive, Kind, Seq};
use crate::session::{Log, Typed};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Entry {
    /// The caller's next part arrived.
    Heard(Print),
    /// The same, for a reply.
    Replied(Print),
    /// The same, for a reply whose thinking was signed over other messages than now stand before it.
    Unsigned(Print),
    /// The same, for the pending result of a recall, and the answer as a JSON string.
    Filled(Print, Box<RawValue>),
    /// ctxfold replaced a span for good. The entries of one plan share the seq of the first.
    Wrote {
        plan: Seq,
        /// The first reply that was made under it, if it was laid at first.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        signed: Option<Seq>,
        replacement: Replacement,
    },
    /// Part of the fold that was planned for the request that ends before `since`.
    Laid {
        since: Seq,
        /// The first reply that was made under it. That is later than `since` where the limit became known later.
        signed: Seq,
        replacement: Replacement,
    },
    /// In a state of version 1, the answer to a recall. It has a seq of its own.
    Recalled(Replacement),
    /// The caller kept a message or wrote a note.
    Directed(String),
    /// What stood here was edited away or undone, or folded before the history came. Later entries keep their seqs, which digests cite.
    Gap,
}

impl Entry {
    fn print(&self) -> Option<Print> {
        match self {
            Self::Heard(print)
            | Self::Replied(print)
            | Self::Unsigned(print)
            | Self::Filled(print, _) => Some(*print),
            _ => None,
        }
    }

    pub fn replacement(&self) -> Option<&Replacement> {
        match self {
            Self::Wrote { replacement, .. }
            | Self::Laid { replacement, .. }
            | Self::Recalled(replacement) => Some(replacement),
            _ => None,
        }
    }

    /// The end of the request that a laid fold was planned for.
    pub fn since(&self) -> Option<Seq> {
        match self {
            Self::Laid { since, .. } => Some(*since),
            _ => None,
        }
    }

    /// Replies from this seq on were made with it in place, if it was laid at first.
    pub fn signed(&self) -> Option<Seq> {
        match self {
            Self::Wrote { signed, .. } => *signed,
            Self::Laid { signed, .. } => Some(*signed),
            _ => None,
        }
    }

    fn is_laid(&self) -> bool {
        matches!(self, Self::Laid { .. })
    }

    fn plan(&self) -> Option<Seq> {
        match self {
            Self::Wrote { plan, .. } => Some(*plan),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Entry>", into = "Vec<Entry>")]
pub(super) struct Journal {
    entries: Vec<Entry>,
    /// The seq and the print of each of the caller's parts.
    heard: Vec<(Seq, Print)>,
}

impl From<Vec<Entry>> for Journal {
    fn from(entries: Vec<Entry>) -> Self {
        let mut journal = Self::default();
        entries.into_iter().for_each(|entry| journal.push(entry));
        journal
    }
}

impl From<Journal> for Vec<Entry> {
    fn from(journal: Journal) -> Self {
        journal.entries
    }
}

impl Journal {
    pub fn push(&mut self, entry: Entry) {
        let seq = self.next_seq();
        self.heard.extend(entry.print().map(|print| (seq, print)));
        self.entries.push(entry);
    }

    pub fn next_seq(&self) -> Seq {
        Seq(self.entries.len() as u64)
    }

    pub fn entries(&self) -> impl Iterator<Item = (Seq, &Entry)> {
        (0..).map(Seq).zip(&self.entries)
    }

    pub fn entry(&self, seq: Seq) -> Option<&Entry> {
        self.entries.get(usize::try_from(seq.0).ok()?)
    }

    /// The entries of the fold that is laid.
    pub fn laid(&self) -> &[Entry] {
        let first = self.entries.iter().rposition(|it| !it.is_laid());
        let laid = self.entries.get(first.map_or(0, |at| at + 1)..);
        laid.unwrap_or_default()
    }

    /// The seq that the caller's next part gets.
    pub fn history_end(&self) -> Seq {
        Seq((self.entries.len() - self.laid().len()) as u64)
    }

    /// Takes that fold out.
    pub fn lift(&mut self) -> Vec<Entry> {
        let first = self.entries.len() - self.laid().len();
        self.entries.split_off(first)
    }

    /// No reply before `first` was made under that fold.
    pub fn sign_from(&mut self, first: Seq) {
        for entry in self.entries.iter_mut().rev() {
            let Entry::Laid { signed, .. } = entry else {
                break;
            };
            *signed = first.max(*signed);
        }
    }

    /// Makes that fold a lasting one. Says whether there was one.
    pub fn settle(&mut self) -> bool {
        let fold = self.lift();
        let plan = self.next_seq();
        for entry in &fold {
            self.entries
                .extend(entry.replacement().map(|replacement| Entry::Wrote {
                    plan,
                    signed: entry.signed(),
                    replacement: replacement.clone(),
                }));
        }
        !fold.is_empty()
    }

    /// Whether a fold is laid only at the end, over spans that are there, as in any journal not tampered with.
    pub fn is_sound(&self) -> bool {
        let laid = self.entries.iter().filter(|it| it.is_laid()).count();
        let end = Seq((self.entries.len() - laid) as u64);
        let is_below = |it: &Entry| {
            let spans = it.replacement().map(|it| it.start.max(it.end));
            spans < it.since() && it.since() <= Some(end)
        };
        laid == self.laid().len() && self.laid().iter().all(is_below) && self.surface().is_some()
    }

    /// The memory of its entries, without their texts.
    pub fn bytes(&self) -> usize {
        size_of_val(self.entries.as_slice())
    }

    /// How many of the caller's parts have arrived.
    pub fn parts(&self) -> usize {
        self.heard.len()
    }

    /// The index of the caller's part with this seq.
    fn part(&self, seq: Seq) -> Option<usize> {
        self.heard.binary_search_by_key(&seq, |(seq, _)| *seq).ok()
    }

    /// How many parts at the start of `request` are the ones that arrived before.
    pub fn agreement(&self, request: &Request) -> usize {
        let pairs = self.heard.iter().zip(&request.parts);
        pairs
            .take_while(|((_, print), part)| *print == part.print)
            .count()
    }

    pub fn replacements(&self) -> impl Iterator<Item = &Replacement> {
        self.entries.iter().filter_map(Entry::replacement)
    }

    /// The journal of a history whose parts from `agreed` on were edited or removed.
    ///
    /// A laid fold draws only on what came before its point. A lasting plan may draw on every message that had
    /// arrived, so it goes with them. But a caller that only rewords its last question, or ends each request with
    /// a passing reminder, should keep a digest and its cache. An excerpt is chosen for the question, and goes.
    pub fn edited(&self, agreed: usize) -> Self {
        let Some(&(edit, _)) = self.heard.get(agreed) else {
            return self.clone();
        };
        let (mut lost, mut has_lost_a_reply) = (Vec::new(), false);
        let mut first_void = None;
        for (seq, entry) in self.entries().filter(|(seq, _)| *seq >= edit) {
            lost.extend(entry.print().map(|_| seq));
            has_lost_a_reply |= matches!(entry, Entry::Replied(_) | Entry::Unsigned(_));
            let is_void = |replacement: &Replacement| {
                has_lost_a_reply
                    || matches!(replacement.what, What::Excerpt | What::Result { .. })
                    || lost.iter().any(|seq| replacement.draws_on(*seq))
            };
            if !entry.is_laid() && entry.replacement().is_some_and(is_void) {
                first_void = Some(entry.plan().unwrap_or(seq));
                break;
            }
        }
        let mut journal = self.rewritten(|seq, entry| {
            let is_lost = entry.print().is_some() && seq >= edit;
            let is_void = entry.replacement().is_some() && first_void.is_some_and(|it| seq >= it);
            if is_lost || is_void || entry.is_laid() {
                Entry::Gap
            } else {
                entry.clone()
            }
        });
        let stays = |entry: &&Entry| entry.since() <= Some(edit);
        journal
            .entries
            .extend(self.laid().iter().filter(stays).cloned());
        journal
    }

    /// The journal without its newest plan, if it has one.
    pub fn undone(&self) -> Option<Self> {
        let mut settled = self.clone();
        settled.settle();
        let last = settled.entries.iter().rfind(|it| it.plan().is_some())?;
        let (newest, since) = (last.plan(), last.signed().or(last.plan())?);
        let mut journal = settled.rewritten(|_, entry| match entry {
            Entry::Wrote { .. } if entry.plan() == newest => Entry::Gap,
            _ => entry.clone(),
        });
        journal.unsign(since..);
        Some(journal)
    }

    /// Takes the signatures of these replies as void.
    pub fn unsign(&mut self, seqs: impl RangeBounds<Seq>) {
        for (seq, entry) in (0..).map(Seq).zip(&mut self.entries) {
            if let Entry::Replied(print) = entry
                && seqs.contains(&seq)
            {
                *entry = Entry::Unsigned(*print);
            }
        }
    }

    fn rewritten(&self, rewrite: impl Fn(Seq, &Entry) -> Entry) -> Self {
        let mut entries: Vec<Entry> = self.entries().map(|(seq, it)| rewrite(seq, it)).collect();
        while entries.pop_if(|it| matches!(it, Entry::Gap)).is_some() {}
        entries.into()
    }

    /// The seqs that the model sees, in order. There are none if a replacement names no span of them.
    pub fn surface(&self) -> Option<Vec<Seq>> {
        let mut surface = Vec::with_capacity(self.heard.len());
        for (seq, entry) in self.entries() {
            surface.extend(entry.print().map(|_| seq));
            if let Some(Replacement { start, end, .. }) = entry.replacement() {
                let [start, end] = [start, end].map(|seq| surface.iter().rposition(|it| it == seq));
                let (start, end) = start.zip(end).filter(|(start, end)| start <= end)?;
                surface.splice(start..=end, [seq]);
            }
        }
        Some(surface)
    }

    /// The surface as it is rendered, or `None` where it is just the caller's parts.
    pub fn shown<'a>(&'a self, request: &'a Request, unsigns: bool) -> Option<Vec<Shown<'a>>> {
        let is_change = |entry: &Entry| {
            entry.replacement().is_some()
                || matches!(entry, Entry::Filled(..))
                || unsigns && matches!(entry, Entry::Unsigned(_))
        };
        if !self.entries.iter().any(is_change) {
            return None;
        }
        // A signature covers what stood before the reply when it was made.
        let mut newest_change = None;
        let show = |seq: Seq| {
            let entry = self.entry(seq)?;
            if let Some(replacement) = entry.replacement() {
                newest_change = newest_change.max(entry.signed().or(Some(seq)));
                let content = replacement.content.get();
                return Some(if replacement.is_result() {
                    Shown::Shortened(request.parts.get(self.original(seq)?)?, content)
                } else {
                    Shown::Own(content)
                });
            }
            let part = request.parts.get(self.part(seq)?)?;
            if let Entry::Filled(_, answer) = entry {
                return Some(Shown::Shortened(part, answer.get()));
            }
            let is_void = newest_change > Some(seq) || matches!(entry, Entry::Unsigned(_));
            let is_signed = || part.kind == Kind::Assistant && request.is_signed(part);
            Some(if unsigns && is_void && is_signed() {
                Shown::Unsigned(part)
            } else {
                Shown::Kept(part)
            })
        };
        let surface = self.surface().map(|seqs| seqs.into_iter().map(show));
        let shown: Option<Vec<Shown>> = surface.and_then(Iterator::collect);
        debug_assert!(shown.is_some(), "the journal does not match the request");
        shown.filter(|shown| !shown.iter().all(|it| matches!(it, Shown::Kept(_))))
    }

    /// Whether each new content for a result stands for one result of `request`, as in any journal not tampered with.
    pub fn shortens_only_results(&self, request: &Request) -> bool {
        let is_a_result = |seq| {
            let part = self.original(seq).and_then(|it| request.parts.get(it));
            part.is_some_and(|part| part.kind == Kind::Result)
        };
        self.entries()
            .all(|(seq, entry)| match entry.replacement() {
                Some(it) if it.is_result() => it.start == it.end && is_a_result(it.start),
                _ => !matches!(entry, Entry::Filled(..)) || is_a_result(seq),
            })
    }

    /// The part that a result stands for, however often it was shortened.
    fn original(&self, mut seq: Seq) -> Option<usize> {
        while let Some(replacement) = self.entry(seq)?.replacement() {
            seq = replacement.start;
        }
        self.part(seq)
    }
}

/// A journal and the request that holds its texts.
#[derive(Clone, Copy)]
pub(super) struct Events<'a> {
    pub journal: &'a Journal,
    pub request: &'a Request,
}

impl Events<'_> {
    pub fn body(&self, seq: Seq) -> Option<Body> {
        match self.journal.entry(seq)? {
            Entry::Heard(_) | Entry::Replied(_) | Entry::Unsigned(_) => {
                self.request.event(self.journal.part(seq)?, seq)
            }
            Entry::Filled(_, answer) => {
                let mut body = self.request.event(self.journal.part(seq)?, seq)?;
                if let Body::Node { message, .. } = &mut body {
                    message.blocks = vec![Block::Text(serde_json::from_str(answer.get()).ok()?)];
                }
                Some(body)
            }
            Entry::Wrote { replacement, .. }
            | Entry::Laid { replacement, .. }
            | Entry::Recalled(replacement) => replacement.event(seq, self.request),
            Entry::Directed(directive) => Directive::read(directive).map(Body::Directive),
            Entry::Gap => Some(Body::Other),
        }
    }
}

impl Log for Events<'_> {
    fn event(&self, _: Seq) -> Option<Cow<'_, [u8]>> {
        None
    }

    fn typed(&self, seq: Seq) -> Option<Typed> {
        self.body(seq).map(Typed)
    }
}
