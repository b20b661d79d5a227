//! How things stand: the work in hand, the files changed and the checks. A rewind's objective and report too.

mod checks;
mod files;
mod symbols;
mod work;

use std::rc::Rc;

use super::brief::Occasion;
use super::passage::Passage;
use super::quoting::line;
use super::ranking::{Kind, Queue};
use super::record::Record;
use super::sheet::{Part, Piece, Slot};
use super::topic::Topic;

const OBJECTIVE_BYTES: u64 = 1000;
/// A model's report leaves this percentage of the room to the work in hand, until that has had its turn.
const BESIDE_A_REPORT: u64 = 45;

/// Whole lines.
struct Entry {
    /// Entries are shown in rising order of this, and otherwise in the order of their rank.
    place: u64,
    text: String,
    /// What takes the place of `text` where room is left.
    fuller: Option<Fuller>,
}

enum Fuller {
    Text(String),
    /// As much of it as fits.
    Passage(Passage),
}

impl Entry {
    fn new(place: u64, text: String) -> Self {
        Self {
            place,
            text,
            fuller: None,
        }
    }

    fn or_fuller(self, text: String) -> Self {
        Self {
            fuller: Some(Fuller::Text(text)),
            ..self
        }
    }

    fn quoting(place: u64, passage: Passage, brief: u64, record: &Record) -> Self {
        let text = passage.within(brief, record.scale);
        Self {
            place,
            text,
            fuller: Some(Fuller::Passage(passage)),
        }
    }
}

struct Section {
    topic: Topic,
    /// The best first, each with its place among them.
    entries: Vec<(usize, Entry)>,
    /// How many there would be with no limit.
    total: usize,
}

impl Section {
    /// Takes entries in the order of their rank.
    fn new(topic: Topic, entries: Vec<Entry>, record: &Record) -> Self {
        Self::long(topic, entries.len(), entries, record)
    }

    /// The same, and makes no more of them than the room could hold.
    fn long(
        topic: Topic,
        total: usize,
        entries: impl IntoIterator<Item = Entry>,
        record: &Record,
    ) -> Self {
        let mut sum = 0;
        let may_fit = |entry: &Entry| {
            let before = sum;
            sum += record.scale.cost(&entry.text);
            before <= record.scale.room
        };
        let entries: Vec<_> = entries.into_iter().take_while(may_fit).collect();
        let mut order: Vec<_> = entries.iter().map(|it| it.place).zip(0_usize..).collect();
        order.sort_unstable();
        let placed = entries
            .into_iter()
            .zip(0..)
            .map(|(entry, rank)| (order.partition_point(|it| *it < (entry.place, rank)), entry));
        Self {
            topic,
            entries: placed.collect(),
            total,
        }
    }

    /// One queue for its entries in brief, and one for their fuller texts.
    fn queues<'a>(self, record: &'a Record) -> [Queue<'a>; 2] {
        let Self {
            topic,
            entries,
            total,
        } = self;
        let kinds = match topic {
            Topic::Objective => (Kind::Objective, Kind::Objective),
            Topic::Report => (Kind::Report, Kind::Plans),
            Topic::Notes => (Kind::Notes, Kind::Requests),
            Topic::Plan => (Kind::Work, Kind::Plans),
            Topic::Checks => (Kind::Checks, Kind::Details),
            Topic::Changed => (Kind::Files, Kind::Steps),
            Topic::Refused => (Kind::Steps, Kind::Details),
            Topic::Account | Topic::Todos | Topic::Instructions | Topic::Jobs => {
                (Kind::Work, Kind::Details)
            }
        };
        let slot = move |item| Slot {
            topic,
            item,
            part: Part::Line,
        };
        let offer = move |item, text| {
            Some(vec![Piece {
                total,
                ..Piece::new(slot(item), text)
            }])
        };
        let (ranks, entries) = (0..entries.len(), Rc::new(entries));
        let briefs = Rc::clone(&entries);
        let brief = Queue::new(kinds.0, ranks.clone(), move |rank, _| {
            let (item, entry) = briefs.get(rank)?;
            offer(*item, entry.text.clone())
        });
        let fuller = Queue::new(kinds.1, ranks, move |rank, sheet| {
            let (item, entry) = entries.get(rank)?;
            let shown = sheet.text(slot(*item))?;
            let text = match entry.fuller.as_ref()? {
                Fuller::Text(text) => text.clone(),
                Fuller::Passage(passage) => {
                    passage.in_full(sheet.room_for(slot(*item)), record.scale)
                }
            };
            offer(*item, text).filter(|it| it.iter().all(|it| it.text.len() > shown.len()))
        });
        [brief, fuller]
    }
}

pub(super) fn queues<'a>(record: &'a Record, occasion: Occasion) -> Vec<Queue<'a>> {
    let scale = record.scale;
    let mut sections = Vec::from(work::sections(record));
    if let Occasion::Rewind {
        objective: Some(objective),
        ..
    } = occasion
    {
        let text = line(objective, scale.percent(50).min(OBJECTIVE_BYTES) as usize);
        let entry = (!text.is_empty()).then(|| Entry::new(0, format!("> {text}\n")));
        sections.push(Section::new(
            Topic::Objective,
            entry.into_iter().collect(),
            record,
        ));
    }
    if let Some(report) = record.report {
        let passage = Passage::new(String::new(), report);
        let entry = Entry::quoting(0, passage, scale.percent(100 - BESIDE_A_REPORT), record);
        sections.push(Section::new(Topic::Report, vec![entry], record));
    }
    sections.extend(files::sections(record));
    sections.push(checks::section(record));
    sections
        .into_iter()
        .flat_map(|it| it.queues(record))
        .collect()
}
