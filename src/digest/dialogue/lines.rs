//! The contributions to the dialogue, in the order in which they were made. No text is read here.

use std::collections::BTreeMap;

use crate::digest::record::Record;
use crate::model::{Kind, Seq};
use crate::session::Node;
use crate::session::journal::{Speech, Step, Voice};

/// A message of up to this many bytes may mean nothing without what it answers. Chinese needs more for as much.
const SHORT_BYTES: (usize, usize) = (80, 200);
/// A remark beside a call is a diagnosis if it is this long and an edit follows, and a finding if it is that long.
const DIAGNOSIS_BYTES: usize = 80;
const FINDING_BYTES: usize = 300;
/// How many of the newest such remarks are considered.
const MOST_REMARKS: usize = 8;

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    /// The user's words, or an order that takes their place.
    Request(&'a Speech),
    /// How a turn ended.
    Reply,
    /// A call that asks the user.
    Question(&'a Step),
    /// What the assistant said in the middle of a turn.
    Remark,
    /// A summary, or the report of a rewind.
    Retelling(&'a Node),
}

pub(super) struct Line<'a> {
    pub seq: Seq,
    pub role: Role<'a>,
    /// The model still sees it. It is quoted so that the order is plain.
    pub is_in_view: bool,
    /// How often it has been said by now.
    pub times: usize,
    /// The line that says it for the last time, if that is another.
    pub repeated_in: Option<usize>,
}

impl<'a> Line<'a> {
    fn new(seq: Seq, role: Role<'a>, is_in_view: bool) -> Self {
        Self {
            seq,
            role,
            is_in_view,
            times: 1,
            repeated_in: None,
        }
    }

    pub fn request(&self) -> Option<&'a Speech> {
        match self.role {
            Role::Request(speech) => Some(speech),
            _ => None,
        }
    }

    pub fn is_short_answer(&self) -> bool {
        self.request().is_some_and(|speech| match speech.voice {
            Voice::Answer(_) => true,
            Voice::User if speech.is_chinese == Some(true) => speech.bytes <= SHORT_BYTES.1,
            Voice::User => speech.bytes <= SHORT_BYTES.0,
            _ => false,
        })
    }

    fn place(&self) -> Seq {
        match self.role {
            Role::Retelling(node) => node.origin.1,
            _ => self.seq,
        }
    }
}

pub(super) fn lines<'a>(record: &Record<'a>) -> Vec<Line<'a>> {
    let (first, last) = record.ends();
    let speeches = &record.journal.speeches;
    let (before, after) = speeches.split_at(speeches.partition_point(|it| it.seq <= last));
    let (_, within) = before.split_at(before.partition_point(|it| it.seq < first));
    let remarks = telling_remarks(within, record);

    let mut lines: Vec<Line> = Vec::new();
    // What stays in view stands above the digest, so it would seem older than all that is folded.
    let mut must_quote = false;
    for speech in within {
        let is_in_view = !record.holds(speech.seq);
        let role = match &speech.voice {
            _ if is_in_view && !must_quote => continue,
            Voice::Remark { .. } if !remarks.contains(&speech.seq) => continue,
            Voice::Remark { .. } => Role::Remark,
            Voice::Reply => Role::Reply,
            Voice::Answer(step) => {
                let asked = record.journal.steps.get(*step);
                lines.extend(asked.map(|it| Line::new(it.called, Role::Question(it), is_in_view)));
                Role::Request(speech)
            }
            _ => Role::Request(speech),
        };
        must_quote |= !record.is_rewind || matches!(role, Role::Request(_));
        lines.push(Line::new(speech.seq, role, is_in_view));
    }
    // A short answer right after the digest would be far from its question.
    if let Some(next) = after.first().filter(|it| it.voice == Voice::User) {
        let line = Line::new(next.seq, Role::Request(next), true);
        let follows_a_reply = lines
            .last()
            .is_some_and(|it| matches!(it.role, Role::Reply) && !it.is_in_view);
        lines.extend((follows_a_reply && line.is_short_answer()).then_some(line));
    }
    let retellings = retellings(record);
    if !retellings.is_empty() {
        lines.extend(retellings);
        lines.sort_by_key(Line::place);
    }
    mark_repeats(&mut lines);
    lines
}

/// The last thing said, where it did not end a turn, and the newest diagnoses and findings.
fn telling_remarks(speeches: &[Speech], record: &Record) -> Vec<Seq> {
    if record.report.is_some() {
        return Vec::new();
    }
    let folded = speeches.iter().rev().filter(|it| record.holds(it.seq));
    let is_telling = |(age, speech): &(usize, &Speech)| match speech.voice {
        Voice::Remark { before_a_change } => {
            let least = if before_a_change {
                DIAGNOSIS_BYTES
            } else {
                FINDING_BYTES
            };
            *age == 0 || speech.bytes >= least
        }
        _ => false,
    };
    let telling = folded.enumerate().filter(is_telling).take(MOST_REMARKS);
    telling.map(|(_, speech)| speech.seq).collect()
}

/// The reports of rewinds, and the newest summary of a span, which was written from the older ones.
fn retellings<'a>(record: &Record<'a>) -> Vec<Line<'a>> {
    let surface = &record.history.session.surface;
    let nodes = record
        .journal
        .retellings
        .iter()
        .rev()
        .filter_map(|seq| surface.node(*seq));
    let mut lines = Vec::new();
    let mut is_summarised = false;
    for node in nodes.filter(|node| record.holds(node.origin.0)) {
        if node.kind == Kind::Report || !is_summarised || node.shadowed.is_empty() {
            lines.push(Line::new(node.seq, Role::Retelling(node), false));
        }
        is_summarised |= node.kind == Kind::Summary && node.shadowed.len() > 1;
    }
    lines.reverse();
    lines
}

fn mark_repeats(lines: &mut [Line]) {
    let mut newest = BTreeMap::new();
    for (index, line) in lines.iter_mut().enumerate().rev() {
        if let Some(speech) = line.request().filter(|it| it.voice == Voice::User) {
            let (last, times) = newest.entry(speech.print).or_insert((index, 0));
            *times += 1;
            line.repeated_in = (*last != index).then_some(*last);
        }
    }
    for (index, times) in newest.into_values() {
        lines
            .get_mut(index)
            .into_iter()
            .for_each(|line| line.times = times);
    }
}
