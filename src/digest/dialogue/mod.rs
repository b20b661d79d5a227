//! The dialogue in time order: which lines are kept when not all fit, and how long each may be.

mod lines;
mod reading;

use std::collections::BTreeSet;

use self::lines::{Line, Role, lines};
use super::passage::Passage;
use super::record::Record;
use super::section::Topic;
use crate::session::journal::Voice;

/// The latest requests say what to do now, and the opening ones what it is all for.
const LATEST_REQUESTS: usize = 3;
const OPENING_REQUESTS: usize = 5;
/// How these latest turns ended is worth more than old requests.
const LATEST_REPLIES: usize = 10;
/// A shorter message, such as "yes" or "go on", means nothing by itself.
const TELLING_BYTES: usize = 20;
/// A request of up to this many bytes is kept whole or not at all: 400 Chinese letters, or a long paragraph.
const WHOLE_BYTES: usize = 1200;
/// The least that a cut leaves, in tokens: of a request, of a reply that a short answer refers to, of another recent
/// reply, and of an old one.
const LEAST_REQUEST: u64 = 100;
const LEAST_ANSWERED: u64 = 170;
const LEAST_REPLY: u64 = 90;
const LEAST_OLD_REPLY: u64 = 55;
/// A summary or a report may claim this percentage of the room, up to so many tokens, before lesser lines.
const RETELLING_SHARE: u64 = 10;
const LEAST_RETELLING: std::ops::RangeInclusive<u64> = 100..=1000;
/// With room to spare a line may grow to this many tokens, times its weight.
const MOST_TOKENS: u64 = 400;
/// Past this many bytes read back, only small messages are still read.
const READ_BYTES: u64 = 400_000;
const SMALL_BYTES: u64 = 2000;
/// Stands for lines that are left out, so that no answer seems to belong to another question.
const GAP: &str = "[…]\n";

/// How strong a line's claim on the room is, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    /// It may take the whole room.
    Essential,
    Needed,
    Welcome,
}

struct Candidate {
    /// Its index among the lines.
    index: usize,
    claim: Claim,
    passage: Passage,
    /// The passage uncut, and its cost.
    whole: (String, u64),
    least: u64,
    /// How fast it grows with spare room.
    weight: u64,
    /// It is shown only with the line of this index.
    needs: Option<usize>,
}

pub(super) struct Dialogue {
    /// In order of claim.
    candidates: Vec<Candidate>,
    /// For each line, how many lines before it leave a gap when they are left out. Remarks do not.
    turns_before: Vec<usize>,
    heading: u64,
    gap: u64,
}

impl Dialogue {
    pub fn new(record: &Record) -> Self {
        let lines = lines(record);
        let scale = record.scale;
        let mut turns_before = vec![0];
        let mut turns = 0;
        for line in &lines {
            turns += usize::from(!matches!(line.role, Role::Remark));
            turns_before.push(turns);
        }
        let (mut candidates, mut known) = (Vec::new(), BTreeSet::new());
        let (mut sum, mut read) = (0, 0);
        for (claim, index) in claims(&lines) {
            let Some(line) = lines.get(index).filter(|_| known.insert(index)) else {
                continue;
            };
            if sum > scale.room && claim != Claim::Essential {
                break;
            }
            let bytes = record.bytes(line.seq);
            if read > READ_BYTES && bytes > SMALL_BYTES && claim != Claim::Essential {
                continue;
            }
            read += bytes.min(READ_BYTES / 4);
            let candidate = Candidate::new(&lines, index, line, claim, record);
            sum += candidate.cost(0);
            candidates.push(candidate);
        }
        Self {
            candidates,
            turns_before,
            heading: Topic::Dialogue.cost(turns, scale, record.language),
            gap: scale.cost(GAP),
        }
    }

    /// What the lines of this claim or a stronger one cost at their shortest.
    pub fn least(&self, claim: Claim) -> u64 {
        let chosen: Vec<_> = self
            .candidates
            .iter()
            .filter(|it| it.claim <= claim)
            .collect();
        self.cost(&chosen, 0)
    }

    /// The most room that it can use.
    pub fn most(&self) -> u64 {
        self.cost(&self.candidates.iter().collect::<Vec<_>>(), MOST_TOKENS)
    }

    fn cost(&self, chosen: &[&Candidate], allowance: u64) -> u64 {
        let indexes: BTreeSet<_> = chosen.iter().map(|it| it.index).collect();
        let gaps = indexes
            .iter()
            .filter(|it| !indexes.contains(&it.wrapping_sub(1)))
            .count();
        let lines: u64 = chosen.iter().map(|it| it.cost(allowance)).sum();
        if chosen.is_empty() {
            0
        } else {
            self.heading + lines + (gaps as u64 + 1) * self.gap
        }
    }

    /// As many lines as fit at their shortest. Long ones then share what is left.
    pub fn write(&self, room: u64, record: &Record) -> String {
        let (mut chosen, mut indexes) = (Vec::new(), BTreeSet::new());
        let mut left = room.saturating_sub(self.heading + self.gap);
        for candidate in &self.candidates {
            let index = candidate.index;
            // A line by itself opens a gap, and one between two others closes one.
            let neighbours = [index.wrapping_sub(1), index + 1].map(|it| indexes.contains(&it));
            let saved = neighbours.iter().filter(|it| **it).count() as u64 * self.gap;
            let has_its_question = candidate.needs.is_none_or(|it| indexes.contains(&it));
            let rest = (left + saved).checked_sub(candidate.cost(0) + self.gap);
            if let Some(rest) = rest.filter(|_| has_its_question) {
                left = rest;
                indexes.insert(index);
                chosen.push(candidate);
            }
        }
        let growth = |allowance: u64| {
            chosen
                .iter()
                .map(|it| it.cost(allowance) - it.cost(0))
                .sum::<u64>()
        };
        let allowances: Vec<u64> = (1..=MOST_TOKENS).collect();
        let allowance = allowances.partition_point(|it| growth(*it) <= left) as u64;
        let mut shown: Vec<_> = chosen
            .iter()
            .map(|it| (it.index, it.write(it.cost(allowance), record)))
            .collect();
        if shown.is_empty() {
            // The latest request, however short it must become.
            let latest = self
                .candidates
                .first()
                .map(|it| (it.index, it.write(left, record)));
            shown.extend(latest.filter(|(_, text)| record.scale.cost(text) + self.gap <= left));
        }
        shown.sort();
        self.joined(&shown, record)
    }

    fn joined(&self, shown: &[(usize, String)], record: &Record) -> String {
        let turns = |from: usize, to: usize| {
            let before = |index: usize| self.turns_before.get(index).copied().unwrap_or_default();
            before(to) - before(from)
        };
        let (mut text, mut next, mut left_out) = (String::new(), 0, 0);
        let end = (self.turns_before.len() - 1, String::new());
        for (index, line) in shown.iter().chain([&end]) {
            let skipped = turns(next, *index);
            text.extend([if skipped > 0 { GAP } else { "" }, line]);
            (next, left_out) = (index + 1, left_out + skipped);
        }
        if shown.is_empty() {
            return String::new();
        }
        Topic::Dialogue.heading(left_out, record.language) + &text
    }
}

impl Candidate {
    fn new(lines: &[Line], index: usize, line: &Line, claim: Claim, record: &Record) -> Self {
        let is_answered = lines.get(index + 1).is_some_and(Line::is_short_answer);
        let passage = reading::passage(line, is_answered, record);
        let whole = passage.whole();
        let cost = record.scale.cost(&whole);
        let (least, weight) = match line.role {
            Role::Request(speech)
                if speech.bytes <= WHOLE_BYTES
                    && cost <= record.scale.percent(10).max(LEAST_REQUEST * 2) =>
            {
                (cost, 0)
            }
            Role::Request(_) if line.is_in_view => (LEAST_REQUEST, 0),
            Role::Request(_) if claim == Claim::Essential => (LEAST_REQUEST, 8),
            Role::Request(_) => (LEAST_REQUEST, 2),
            Role::Retelling(_) => {
                let share = record.scale.percent(RETELLING_SHARE);
                (
                    share.clamp(*LEAST_RETELLING.start(), *LEAST_RETELLING.end()),
                    8,
                )
            }
            Role::Question(_) => (LEAST_ANSWERED, 1),
            Role::Reply if is_answered => (LEAST_ANSWERED, 2),
            Role::Reply if claim == Claim::Welcome => (LEAST_OLD_REPLY, 1),
            Role::Reply => (LEAST_REPLY, 2),
            Role::Remark => (LEAST_REPLY, 1),
        };
        let is_tiny = line
            .request()
            .is_some_and(|it| it.voice == Voice::User && it.bytes < TELLING_BYTES);
        Self {
            index,
            claim,
            passage,
            whole: (whole, cost),
            least,
            weight,
            needs: referent(lines, index).filter(|_| is_tiny && claim != Claim::Essential),
        }
    }

    fn cost(&self, allowance: u64) -> u64 {
        (allowance * self.weight).max(self.least).min(self.whole.1)
    }

    fn write(&self, room: u64, record: &Record) -> String {
        match &self.whole {
            (whole, cost) if *cost <= room => whole.clone(),
            _ => self.passage.within(room, record.scale),
        }
    }
}

/// The line that a short answer refers to.
fn referent(lines: &[Line], index: usize) -> Option<usize> {
    let before = index.checked_sub(1)?;
    let asks = matches!(lines.get(before)?.role, Role::Reply | Role::Question(_));
    (asks && lines.get(index)?.is_short_answer()).then_some(before)
}

/// The indexes of the lines in the order of their claim. An index may come again.
fn claims<'a>(lines: &'a [Line]) -> impl Iterator<Item = (Claim, usize)> + 'a {
    let newest = move |is_it: fn(&Line) -> bool| {
        let found = lines
            .iter()
            .enumerate()
            .rev()
            .filter(move |(_, line)| is_it(line));
        found.map(|(index, _)| index)
    };
    // A text that is said again stands at its last place.
    let last_said = move |index: usize| {
        lines
            .get(index)
            .and_then(|it| it.repeated_in)
            .unwrap_or(index)
    };
    let with_answer = move |index: usize| {
        let answer = (referent(lines, index + 1) == Some(index)).then_some(index + 1);
        [index].into_iter().chain(answer)
    };
    let tells = |line: &Line| {
        !line.is_in_view && line.request().is_some_and(|it| it.bytes >= TELLING_BYTES)
    };
    let is_reply =
        |line: &Line| !line.is_in_view && matches!(line.role, Role::Reply | Role::Question(_));

    let essential = newest(|line| line.request().is_some())
        .take(1)
        .chain(newest(|line| line.is_in_view && line.request().is_some()))
        .chain(
            newest(|line| {
                line.repeated_in.is_none()
                    && line.request().is_some_and(|it| it.bytes >= TELLING_BYTES)
                    && !line.is_in_view
            })
            .take(LATEST_REQUESTS),
        )
        .chain(
            newest(|line| line.request().is_some())
                .rev()
                .filter(move |index| {
                    lines.get(*index).is_some_and(tells) || referent(lines, *index).is_none()
                })
                .take(OPENING_REQUESTS)
                .map(last_said),
        );

    // The oldest rules and the newest come first.
    let mut rules: Vec<_> = newest(|line| line.request().is_some_and(|it| it.states_a_rule))
        .enumerate()
        .collect();
    let count = rules.len();
    rules.sort_by_key(|(age, _)| (*age).min(count - 1 - age));
    let is_retelling = |line: &Line| matches!(line.role, Role::Retelling(_));
    let is_remark = |line: &Line| matches!(line.role, Role::Remark);
    let needed = newest(is_reply)
        .take(1)
        .flat_map(with_answer)
        .chain(newest(is_retelling).take(2))
        .chain(rules.into_iter().map(move |(_, index)| last_said(index)))
        .chain(newest(is_reply).take(LATEST_REPLIES).flat_map(with_answer))
        .chain(newest(is_remark).take(2))
        .chain(newest(tells).map(last_said));

    let answers = newest(|line| line.is_short_answer());
    let welcome = newest(is_retelling)
        .take(LATEST_REPLIES)
        .chain(answers.flat_map(move |index| referent(lines, index).into_iter().chain([index])))
        .chain(newest(is_remark))
        .chain(newest(is_reply))
        .chain(newest(is_retelling));

    let essential = essential.map(|index| (Claim::Essential, index));
    let needed = needed.map(|index| (Claim::Needed, index));
    essential
        .chain(needed)
        .chain(welcome.map(|index| (Claim::Welcome, index)))
}
