//! An exploration gives way to its report. The dialogue with the user stays as it is.

use super::fold::Account;
use super::{Edit, LEAST_SAVING_PARTS, Plan, Planner, Refusal};
use crate::digest::Occasion;
use crate::model::{Kind, Replaced, Seq};
use crate::session::{Node, Size, Span};

/// Room for the files, errors and work in hand that a model's report left out.
const SUPPLEMENT_TOKENS: u64 = 1500;
/// The most that stands for an exploration without a model's report: about three times such a report.
const LONGEST_DIGEST_TOKENS: u64 = 3000;
/// The frame, the notice and the objective around a report.
const FRAME_TOKENS: u64 = 200;
/// A report above this share of its exploration saves too little to be worth the loss.
const MOST_WITH_REPORT: f64 = 0.75;
/// A digest says less than a report does, so it must save more.
const MOST_WITHOUT_REPORT: f64 = 0.5;

/// The surface from a mark up to the newest reply.
pub(crate) struct Exploration<'a> {
    spans: Vec<Span<'a>>,
    /// Everything in it, the user's messages too.
    pub nodes: Vec<&'a Node>,
}

impl Exploration<'_> {
    pub fn seqs(&self) -> Vec<Seq> {
        self.nodes.iter().map(|node| node.seq).collect()
    }

    pub fn size(&self) -> Size {
        self.nodes.iter().map(|node| node.size).sum()
    }
}

impl<'a> Planner<'a> {
    /// What came after the event `mark`. A replacement counts by what it stands for, never by its own seq.
    pub fn exploration(&self, mark: Option<Seq>) -> Option<Exploration<'a>> {
        let (units, session) = (&self.units, self.session());
        let origin = |unit: usize| units.nodes(unit).first().map(|node| node.origin.0);
        let start = (0..units.len()).find(|unit| origin(*unit) > mark)?;
        // In a turn, the newest reply is the one that asks, and the model has not seen what follows it.
        let asking = (start..units.len()).find(|unit| origin(*unit) >= session.last_reply);
        let end = asking
            .filter(|_| session.turn.is_some())
            .unwrap_or(units.len());

        let is_digest = |unit: usize| {
            units
                .nodes(unit)
                .iter()
                .any(|node| node.kind == Kind::Digest)
        };
        // A pointer before the mark makes a digest after it the only account of that history.
        let keeps_digests = (0..start).any(is_digest);
        let stays = |unit: usize| {
            units.nodes(unit).iter().any(|node| outlasts_a_rewind(node))
                || keeps_digests && is_digest(unit)
        };
        let spans = units.spans(start..end, stays);
        let nodes = (start..end)
            .filter_map(|unit| units.span(unit))
            .flat_map(|span| span.nodes().to_vec())
            .collect();
        (!spans.is_empty()).then_some(Exploration { spans, nodes })
    }

    /// Replaces an exploration with the model's `report`, or with its digest where that is no use.
    pub fn rewind(
        &self,
        exploration: &Exploration<'a>,
        id: &str,
        objective: Option<&str>,
        report: Option<&str>,
    ) -> Result<Plan, Refusal> {
        let tokens: u64 = exploration
            .spans
            .iter()
            .map(|span| span.size().tokens)
            .sum();
        let share = |share: f64| (tokens as f64 * share) as u64;
        let attempt = |report, room| {
            self.report(
                exploration,
                id,
                room,
                Occasion::Rewind { objective, report },
            )
        };
        if let Some(report) = report {
            let (length, most) = (self.tokens(report), share(MOST_WITH_REPORT));
            if length + FRAME_TOKENS < most
                && let Ok(plan) = attempt(Some(report), most.min(length + SUPPLEMENT_TOKENS))
            {
                return Ok(plan);
            }
        }
        attempt(None, share(MOST_WITHOUT_REPORT).min(LONGEST_DIGEST_TOKENS))
    }

    fn report(
        &self,
        exploration: &Exploration<'a>,
        id: &str,
        room: u64,
        occasion: Occasion,
    ) -> Result<Plan, Refusal> {
        let language = self
            .options
            .rewind
            .report_language
            .unwrap_or(self.options.report_language);
        let account = self.account(exploration.spans.clone(), room, language, occasion);
        let Account {
            span,
            text,
            pointers,
        } = account.ok_or(Refusal::NothingToFold)?;
        let mut edits = vec![Edit::Replace(
            span,
            text.into(),
            Replaced::Report(id.to_owned()),
        )];
        for (span, pointer) in pointers {
            edits.push(Edit::Replace(span, pointer.into(), Replaced::Pointer));
        }
        let explored: Size = exploration.spans.iter().map(Span::size).sum();
        let least_saving = Size {
            tokens: explored.tokens / LEAST_SAVING_PARTS,
            ..Size::ZERO
        };
        self.prove(&edits, self.size() - least_saving)
    }
}

/// The user wrote it, or has read it: a reply without calls is an answer, and the next message may refer to it.
/// Standing instructions are no history, so they stay too.
fn outlasts_a_rewind(node: &Node) -> bool {
    node.from_user
        || node.is_standing
        || node.kind == Kind::Assistant && node.is_sent && node.calls.is_empty()
}
