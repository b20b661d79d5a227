//! One text for several spans: it takes the place of the last, and a pointer that of each earlier one.

use crate::digest::{self, Brief, Language, Occasion};
use crate::model::Kind;
use crate::plan::Planner;
use crate::session::{Meter, Node, Span};

/// What a pointer costs at most.
const POINTER_TOKENS: u64 = 50;
/// A smaller span stays as it is, since a pointer would save too little.
const LEAST_SPAN_TOKENS: u64 = 3 * POINTER_TOKENS;

pub(in crate::plan) struct Account<'a> {
    pub span: Span<'a>,
    pub text: String,
    pub pointers: Vec<(Span<'a>, String)>,
}

impl<'a> Planner<'a> {
    /// Writes one account, of at most `room` tokens with its pointers, for all of `spans`.
    pub(in crate::plan) fn account(
        &self,
        spans: Vec<Span<'a>>,
        room: u64,
        language: Language,
        occasion: Occasion,
    ) -> Option<Account<'a>> {
        let (mut replaced, mut folded) = (Vec::new(), Vec::new());
        for span in spans {
            if self.cost(span.size()) > LEAST_SPAN_TOKENS {
                folded.extend(span.nodes());
                replaced.push(span);
            } else {
                // An earlier pointer stays where it is, but the new account must cover what it stands for.
                folded.extend(span.nodes().iter().filter(|node| node.kind == Kind::Digest));
            }
        }
        let span = replaced.pop()?;
        let language = language.of(self.session());
        let around = replaced.len() as u64 * POINTER_TOKENS + Meter::MESSAGE.tokens;
        let incoming = self
            .incoming
            .iter()
            .rfind(|it| it.message.kind == Kind::User);
        let incoming = incoming.map(|it| it.message.words());
        let brief = Brief {
            incoming: incoming.as_deref(),
            folded: &folded,
            kept: &self.all_but(&folded),
            tokens: room.saturating_sub(around),
            max_chars: self.options.max_digest_chars,
            language,
            occasion,
        };
        let text = (self.author.digest)(self.history, &brief);
        let pointer = |span: Span<'a>| {
            let (first, last) = (span.nodes().first()?, span.nodes().last()?);
            let text = digest::pointer(first.origin.0, last.origin.1, language);
            Some((span, text))
        };
        let pointers = replaced.into_iter().filter_map(pointer).collect();
        Some(Account {
            span,
            text,
            pointers,
        })
    }

    /// The surface without `nodes`, which are in its order.
    fn all_but(&self, nodes: &[&Node]) -> Vec<&'a Node> {
        let mut unmet = nodes.iter().peekable();
        let surface = self.session().surface.iter();
        surface
            .filter(|node| unmet.next_if(|it| it.seq == node.seq).is_none())
            .collect()
    }
}
