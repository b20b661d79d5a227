//! Sharing the room among the sections.

use std::collections::BTreeMap;

use super::account::Account;
use super::files::{self, Root};
use super::names::Names;
use super::quoting::line;
use super::requests::Requests;
use super::section::{Scale, Section};
use super::timeline::Timeline;
use super::wording::Topic;
use super::{Brief, Language, Occasion, errors};

/// After the requests' first claim: who may grow next, and to what percentage of the room. Every claim is
/// cut to what is left and what it can use.
const CLAIMS: &[(Topic, u64)] = &[
    (Topic::Objective, 30),
    (Topic::Report, 100),
    (Topic::Changed, 15),
    (Topic::Names, 15),
    (Topic::Requests, 35),
    (Topic::OpenErrors, 6),
    (Topic::Todos, 6),
    (Topic::Declined, 5),
    (Topic::Conclusions, 8),
    (Topic::Read, 4),
    (Topic::Unchanged, 3),
    (Topic::Summaries, 20),
    (Topic::Plan, 9),
    (Topic::Actions, 5),
    (Topic::Changed, 35),
    (Topic::Names, 33),
    (Topic::OpenErrors, 12),
    (Topic::Conclusions, 16),
    (Topic::Actions, 12),
    (Topic::ResolvedErrors, 4),
    (Topic::Read, 8),
    (Topic::Requests, 100),
    (Topic::Changed, 100),
    (Topic::OpenErrors, 100),
    (Topic::Todos, 100),
    (Topic::Declined, 100),
    (Topic::Conclusions, 100),
    (Topic::Summaries, 100),
    (Topic::Plan, 100),
    (Topic::Read, 100),
    (Topic::Unchanged, 100),
    (Topic::Actions, 100),
    (Topic::ResolvedErrors, 100),
];

/// All that could be shown.
pub(super) struct Draft {
    requests: Requests,
    sections: Vec<Section>,
    names: Names,
    legend: String,
    scale: Scale,
    language: Language,
}

impl Draft {
    pub fn new(timeline: &Timeline, brief: &Brief, scale: Scale) -> Self {
        let language = brief.language;
        let (objective, report) = match brief.occasion {
            Occasion::Rewind { objective, report } => {
                (objective, report.filter(|it| !it.trim().is_empty()))
            }
            Occasion::Rescue { .. } => (None, None),
        };
        let requests = Requests::new(timeline, scale, language);
        let objective = objective
            .map(|it| line(it, scale.percent(50).min(1000) as usize))
            .filter(|it| !it.is_empty());
        let objective = Section::listing(Topic::Objective, objective.map(|it| format!("> {it}\n")));
        let taken = requests.first_claim(scale.room) + objective.fit(scale.room, scale, language).1;
        let room = scale
            .percent(90)
            .saturating_sub(taken + Topic::Report.cost(0, scale, language));
        let report = report.map(|it| scale.quotation("", it, room).trim_start().to_owned());
        let root = if report.is_some() || scale.room < 1000 {
            Root::default()
        } else {
            Root::of(timeline)
        };
        let told = report.as_deref().unwrap_or_default();

        let mut sections = vec![objective];
        sections.extend(files::sections(timeline, &root, told));
        sections.extend(errors::sections(timeline, &root, told, language));
        let names = if report.is_some() {
            sections.push(Section::listing(Topic::Report, report));
            Names::none()
        } else {
            let account = Account {
                timeline,
                root: &root,
                scale,
                language,
            };
            sections.extend([
                account.declined(),
                account.plan(),
                account.summaries(),
                account.todos(),
                account.actions(),
                account.conclusions(),
            ]);
            Names::rank(timeline)
        };
        Self {
            requests,
            sections,
            names,
            legend: root.legend(language),
            scale,
            language,
        }
    }

    /// The digest's body, at a cost of at most `room`.
    pub fn lay_out(&self, room: u64) -> String {
        let Self {
            scale, language, ..
        } = *self;
        let Some(room) = room.checked_sub(scale.cost(&self.legend)) else {
            return String::new();
        };
        let first = self.requests.first_claim(room);
        let names = scale.cost(&self.names.write(room / 3, "", scale, language));
        let mut grants = BTreeMap::from([(Topic::Requests, first)]);
        let mut left = room - first;
        for &(topic, share) in CLAIMS {
            let granted = grants.entry(topic).or_default();
            let offer = (room * share / 100).clamp(*granted, *granted + left);
            let used = match topic {
                Topic::Requests => offer.min(self.requests.most()),
                Topic::Names => offer.min(names),
                _ => self
                    .sections
                    .iter()
                    .find(|it| it.topic == topic)
                    .map_or(0, |it| it.fit(offer, scale, language).1),
            };
            (left, *granted) = (left + *granted - used, used);
        }

        let granted = |topic| grants.get(&topic).copied().unwrap_or(0);
        let requests = self.requests.section(granted(Topic::Requests));
        let mut sections: Vec<_> = self.sections.iter().chain([&requests]).collect();
        sections.sort_by_key(|section| section.topic);
        let written = sections
            .iter()
            .map(|it| it.write(it.fit(granted(it.topic), scale, language).0, language));
        let body = self.legend.clone() + &written.collect::<String>();
        let names = self
            .names
            .write(granted(Topic::Names), &body, scale, language);
        body + &names
    }
}
