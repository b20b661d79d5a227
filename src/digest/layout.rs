//! Sharing the room among the sections.

use std::collections::BTreeMap;

use super::brief::Occasion;
use super::dialogue::{Claim, Dialogue};
use super::names::Names;
use super::passage::Passage;
use super::quoting::line;
use super::record::Record;
use super::section::{Entry, Section, Topic};
use super::{actions, checks, files, work};

/// Who may grow next, and to what percentage of the room. Every claim is cut to what is left and what it can use.
///
/// What nothing else could tell the agent comes first, and each such section gets a little before any gets much.
const CLAIMS: &[(Claimant, u64)] = {
    use {Claimant::*, Topic::*};
    &[
        (Of(Objective), 30),
        (Of(Notes), 25),
        (Lines(Claim::Essential), 100),
        (Of(Todos), 10),
        (Of(Jobs), 6),
        (Of(Instructions), 5),
        (Lines(Claim::Needed), 50),
        (Of(Report), 100),
        (Of(Checks), 8),
        (Of(Changed), 15),
        (Of(Plan), 6),
        (Of(Subagents), 6),
        (Of(Actions), 6),
        (Of(Notes), 100),
        (Of(Names), 22),
        (Lines(Claim::Needed), 65),
        (Of(Todos), 100),
        (Of(Jobs), 100),
        (Of(Changed), 30),
        (Of(Checks), 15),
        (Of(Plan), 16),
        (Lines(Claim::Welcome), 40),
        (Of(Actions), 10),
        (Of(Refused), 3),
        (Of(Subagents), 15),
        (Of(Names), 28),
        (Of(Instructions), 100),
        (Of(Changed), 100),
        (Of(Checks), 100),
        (Of(Plan), 100),
        (Of(Dialogue), 100),
        (Of(Subagents), 100),
        (Of(Actions), 100),
        (Of(Names), 33),
    ]
};

/// A model's report leaves this percentage of the room, or what they need if that is less, to the work in hand.
const BESIDE_A_REPORT: u64 = 40;
const OBJECTIVE_BYTES: u64 = 1000;

#[derive(Clone, Copy)]
enum Claimant {
    Of(Topic),
    /// The lines of the dialogue with at least this claim, at their shortest.
    Lines(Claim),
}

/// All that could be shown.
pub(super) struct Draft<'a> {
    record: &'a Record<'a>,
    dialogue: Dialogue,
    sections: Vec<Section>,
    names: Names<'a>,
}

impl<'a> Draft<'a> {
    pub fn new(record: &'a Record<'a>, occasion: Occasion) -> Self {
        let scale = record.scale;
        let dialogue = Dialogue::new(record);
        let mut sections = Vec::from(work::sections(record));
        if let Occasion::Rewind {
            objective: Some(objective),
            ..
        } = occasion
        {
            let text = line(objective, scale.percent(50).min(OBJECTIVE_BYTES) as usize);
            let entry = (!text.is_empty()).then(|| Entry::new(0, format!("> {text}\n")));
            sections.push(record.section(Topic::Objective, entry.into_iter().collect()));
        }
        if let Some(report) = record.report {
            let needed: u64 = sections.iter().map(|it| it.cost(scale.room)).sum();
            let beside =
                (needed + dialogue.least(Claim::Needed)).min(scale.percent(BESIDE_A_REPORT));
            let room = scale
                .percent(95)
                .saturating_sub(beside + Topic::Report.cost(0, scale, record.language));
            let passage = Passage::new(String::new(), report);
            let text = |room| passage.within(room, scale).trim_start().to_owned();
            // The short form is for a room that earlier claims have nearly used up.
            let entry = Entry::new(0, text(room / 4)).or_fuller(text(room));
            sections.push(record.section(Topic::Report, vec![entry]));
        }
        sections.extend(files::sections(record));
        sections.extend([checks::section(record), actions::section(record)]);
        Self {
            record,
            dialogue,
            sections,
            names: Names::new(record),
        }
    }

    /// The digest's body, at a cost of at most `room`.
    pub fn lay_out(&self, room: u64) -> String {
        let record = self.record;
        let legend = record.root.legend(record.language);
        let Some(room) = room.checked_sub(record.scale.cost(&legend)) else {
            return String::new();
        };
        let grants = self.share(room);
        let granted = |topic| grants.get(&topic).copied().unwrap_or(0);
        let mut texts = BTreeMap::from([(
            Topic::Dialogue,
            self.dialogue.write(granted(Topic::Dialogue), record),
        )]);
        for section in &self.sections {
            texts.insert(
                section.topic,
                section.write(granted(section.topic), record.language),
            );
        }
        let body = legend + &texts.into_values().collect::<String>();
        let names = self.names.write(granted(Topic::Names), &body, record);
        body + &names
    }

    fn share(&self, room: u64) -> BTreeMap<Topic, u64> {
        let mut grants = BTreeMap::new();
        let mut left = room;
        for &(claimant, share) in CLAIMS {
            let topic = match claimant {
                Claimant::Of(topic) => topic,
                Claimant::Lines(_) => Topic::Dialogue,
            };
            let granted: &mut u64 = grants.entry(topic).or_default();
            let offer = (room * share / 100).clamp(*granted, *granted + left);
            let wanted = match claimant {
                Claimant::Lines(claim) => self.dialogue.least(claim),
                Claimant::Of(Topic::Dialogue) => self.dialogue.most(),
                Claimant::Of(Topic::Names) => self.names.most(self.record),
                Claimant::Of(_) => {
                    let section = self.sections.iter().find(|it| it.topic == topic);
                    section.map_or(0, |it| it.cost(offer))
                }
            };
            let used = wanted.clamp(*granted, offer);
            left -= used - *granted;
            *granted = used;
        }
        grants
    }
}
