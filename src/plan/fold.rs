//! T3: the oldest history gives way to a digest. The first and the current request and the tail stay.

use super::{Edit, Plan, Planner, Refusal};
use crate::digest::{self, Brief, Language, Occasion};
use crate::model::{Kind, Seq};
use crate::session::{Meter, Node, Span};

/// What a pointer costs at most. A span is worth one only if it is several times larger.
const POINTER_TOKENS: u64 = 50;

/// The text for the last of several spans, and a pointer to it for each earlier one.
pub(super) struct Account<'a> {
    pub span: Span<'a>,
    pub text: String,
    pub pointers: Vec<(Span<'a>, String)>,
}

impl<'a> Planner<'a> {
    /// Folds from `start` to `end`, going around what is protected.
    pub fn fold_between(&self, start: Seq, end: Seq) -> Result<Plan, Refusal> {
        let find = |seq| self.units.find(seq).ok_or(Refusal::NotOnSurface(seq));
        let (first, last) = (find(start)?, find(end)?);
        let ends = self
            .units
            .nodes(first)
            .first()
            .zip(self.units.nodes(last).last());
        match ends.map(|(first, last)| (first.seq, last.seq)) {
            _ if first > last => return Err(Refusal::Reversed),
            Some(balanced) if balanced != (start, end) => {
                return Err(Refusal::SplitsPair {
                    start: balanced.0,
                    end: balanced.1,
                });
            }
            _ => {}
        }
        let rest = self
            .cost(self.size())
            .saturating_sub(self.cost_of(first..last + 1));
        let room = self
            .target()
            .saturating_sub(rest)
            .max(self.digest_claim(self.goal.fit.tokens.saturating_sub(rest)));
        match self.fold(self.units.spans(first..last + 1, |_| false), room) {
            edits if edits.is_empty() => Err(Refusal::NothingToFold),
            edits => self.prove(&edits, self.goal.fit),
        }
    }

    /// Folds the units before `end` into `room`. `fresh` is how much of the tail already lies beyond them.
    pub(super) fn fold_before(&self, end: usize, room: u64, fresh: u64) -> Vec<Edit<'a>> {
        let cost = |unit: usize| self.cost_of(unit..unit + 1);
        let (retain, least) = (
            self.retain(),
            self.goal.unscaled(self.options.min_fold_tokens),
        );
        let mut spare = room.saturating_sub(self.digest_claim(room + fresh).min(room / 3 * 2));
        let mut pinned = Vec::new();
        let first_pin = self
            .first_request()
            .filter(|_| self.options.pin_first_user_message);
        for unit in [self.current_request(), first_pin]
            .into_iter()
            .flatten()
            .filter(|unit| *unit < end)
        {
            if !pinned.contains(&unit)
                && cost(unit) + retain.saturating_sub(fresh).min(spare / 2) <= spare
            {
                spare -= cost(unit);
                pinned.push(unit);
            }
        }
        let mut kept: u64 = pinned.iter().copied().map(cost).sum();
        let (history, mut tail, mut tail_start) = (self.cost_of(0..end), fresh, end);
        for unit in (0..end).rev().filter(|unit| !pinned.contains(unit)) {
            // An earlier digest is always folded again, so that one account stands for all the past.
            let is_digest = self
                .units
                .nodes(unit)
                .iter()
                .any(|node| node.kind == Kind::Digest);
            if tail >= retain
                || is_digest
                || cost(unit) > spare
                || history - kept - cost(unit) < least && !self.is_on_request()
            {
                break;
            }
            (spare, kept, tail, tail_start) = (
                spare - cost(unit),
                kept + cost(unit),
                tail + cost(unit),
                unit,
            );
        }
        if history - kept < least {
            return Vec::new();
        }
        self.fold(
            self.units
                .spans(0..tail_start, |unit| pinned.contains(&unit)),
            room.saturating_sub(kept),
        )
    }

    /// The share of `room` that a digest has a claim to before the tail.
    pub(super) fn digest_claim(&self, room: u64) -> u64 {
        (room / 3).min(self.longest_digest())
    }

    fn fold(&self, spans: Vec<Span<'a>>, room: u64) -> Vec<Edit<'a>> {
        let is_first =
            |node: &&Node| Some(node.origin.0) == self.first_request_seq() && node.from_user;
        let pin_dropped = spans.iter().flat_map(Span::nodes).any(is_first);
        let size: u64 = spans.iter().map(|span| self.cost(span.size())).sum();
        let room = room.min(self.longest_digest()).min(size / 2);
        let account = self.account(
            spans,
            room,
            self.options.report_language,
            Occasion::Rescue { pin_dropped },
        );
        let Some(Account {
            span,
            text,
            pointers,
        }) = account
        else {
            return Vec::new();
        };
        // The digest goes first, so that a write that stops halfway leaves no pointer to nothing.
        let pointers = pointers
            .into_iter()
            .map(|(span, text)| Edit::Pointer(span, text));
        [Edit::Digest {
            span,
            text,
            pin_dropped,
        }]
        .into_iter()
        .chain(pointers)
        .collect()
    }

    /// Writes one account, of at most `room` tokens with its pointers, for all of `spans`.
    pub(super) fn account(
        &self,
        spans: Vec<Span<'a>>,
        room: u64,
        language: Language,
        occasion: Occasion,
    ) -> Option<Account<'a>> {
        let language = language.of(self.session());
        let is_worth_it = |span: &Span| self.cost(span.size()) > 3 * POINTER_TOKENS;
        // An earlier pointer stays where it is, but the new account must cover what it stands for.
        let covered = spans.iter().flat_map(|span| {
            let is_folded = is_worth_it(span);
            span.nodes()
                .iter()
                .filter(move |node| is_folded || node.kind == Kind::Digest)
        });
        let folded: Vec<&Node> = covered.copied().collect();
        // Both are in surface order.
        let mut unmet = folded.iter().peekable();
        let is_kept = |node: &&Node| unmet.next_if(|folded| folded.seq == node.seq).is_none();
        let kept: Vec<&Node> = self.session().surface.iter().filter(is_kept).collect();
        let mut spans: Vec<Span> = spans.into_iter().filter(is_worth_it).collect();
        let span = spans.pop()?;
        let tokens =
            room.saturating_sub(spans.len() as u64 * POINTER_TOKENS + Meter::MESSAGE.tokens);
        let max_chars = self.options.max_digest_chars;
        let text = digest::digest(
            self.history,
            &Brief {
                folded: &folded,
                kept: &kept,
                tokens,
                max_chars,
                language,
                occasion,
            },
        );
        let pointer = |span: Span<'a>| {
            let text = digest::pointer(
                span.nodes().first()?.origin.0,
                span.nodes().last()?.origin.1,
                language,
            );
            Some((span, text))
        };
        Some(Account {
            span,
            text,
            pointers: spans.into_iter().filter_map(pointer).collect(),
        })
        .filter(|it| !it.text.is_empty())
    }

    /// The tail to keep verbatim.
    fn retain(&self) -> u64 {
        let (least, most) = (
            self.goal.unscaled(self.options.retain_min_tokens),
            self.goal.unscaled(self.options.retain_max_tokens),
        );
        // A session far below its window would otherwise be all tail.
        let whole = if self.is_on_request() {
            self.window().min(self.cost(self.size()))
        } else {
            self.window()
        };
        ((whole as f64 * self.options.retain_ratio) as u64)
            .max(least)
            .min(most)
    }

    fn longest_digest(&self) -> u64 {
        const FRAME_TOKENS: u64 = 300;
        let by_window = (self.window() / 2).clamp(4000, 24_000);
        self.options
            .max_digest_chars
            .map_or(by_window, |chars| chars as u64 / 3 + FRAME_TOKENS)
    }

    /// The window that the target is a share of.
    fn window(&self) -> u64 {
        (self.target() as f64 / self.options.target_ratio) as u64
    }

    /// The session fits, so somebody asked for this fold.
    fn is_on_request(&self) -> bool {
        self.size().is_within(self.goal.fit)
    }

    fn first_request_seq(&self) -> Option<Seq> {
        self.session()
            .surface
            .all()
            .find(|node| node.kind == Kind::User)
            .map(|node| node.seq)
    }

    fn first_request(&self) -> Option<usize> {
        let first = self.first_request_seq()?;
        (0..self.units.len()).find(
            |unit| matches!(self.units.nodes(*unit), [node] if node.from_user && node.origin.0 == first),
        )
    }

    /// The newest user message, unless a newer one is on its way in.
    fn current_request(&self) -> Option<usize> {
        let newest = (0..self.units.len())
            .rfind(|unit| matches!(self.units.nodes(*unit), [node] if node.from_user));
        newest.filter(|_| {
            !self
                .incoming
                .iter()
                .any(|incoming| incoming.message.kind == Kind::User)
        })
    }
}
