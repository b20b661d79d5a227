//! An exploration gives way to its report. What the user said meanwhile stays as it is.

use super::fold::Account;
use super::{Edit, Plan, Planner, Refusal};
use crate::digest::Occasion;
use crate::model::{Kind, Replaced, Seq};
use crate::session::{Node, Size, Span};
use crate::text::estimate;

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
        let origin = |unit: usize| self.units.nodes(unit).first().map(|node| node.origin.0);
        let start = (0..self.units.len()).find(|unit| origin(*unit) > mark)?;
        let end = (start..self.units.len())
            .find(|unit| origin(*unit) >= self.session().last_reply)
            .unwrap_or(self.units.len());
        let holds =
            |unit: usize, is_it: fn(&&Node) -> bool| self.units.nodes(unit).iter().any(is_it);
        let is_digest = |unit: usize| holds(unit, |node| node.kind == Kind::Digest);
        // A pointer before the mark makes a digest after it the only account of that history.
        let keeps_digests = (0..start).any(is_digest);
        let stays =
            |unit: usize| holds(unit, |node| node.from_user) || keeps_digests && is_digest(unit);
        let spans = self.units.spans(start..end, stays);
        let nodes = (start..end)
            .filter_map(|unit| self.units.span(unit))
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
        /// Room for the files and errors that a report left out.
        const SUPPLEMENT: u64 = 1500;
        const LONGEST_DIGEST: u64 = 3000;
        let size: u64 = exploration
            .spans
            .iter()
            .map(|span| span.size().tokens)
            .sum();
        let language = self
            .options
            .rewind
            .report_language
            .unwrap_or(self.options.report_language);
        let attempt = |report: Option<&str>, room: u64| {
            let account = self.account(
                exploration.spans.clone(),
                room,
                language,
                Occasion::Rewind { objective, report },
            );
            let Account {
                span,
                text,
                pointers,
            } = account.ok_or(Refusal::NothingToFold)?;
            let pointers = pointers
                .into_iter()
                .map(|(span, text)| Edit::Replace(span, text.into(), Replaced::Pointer));
            let report = Edit::Replace(span, text.into(), Replaced::Report(id.to_owned()));
            self.prove(
                &[report].into_iter().chain(pointers).collect::<Vec<_>>(),
                self.size(),
            )
        };
        let with_report = report
            .filter(|report| estimate(report) + 200 < size / 4 * 3)
            .and_then(|report| {
                attempt(
                    Some(report),
                    (estimate(report) + SUPPLEMENT).min(size / 4 * 3),
                )
                .ok()
            });
        with_report.map_or_else(|| attempt(None, (size / 2).min(LONGEST_DIGEST)), Ok)
    }
}
