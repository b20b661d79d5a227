//! The items of an account, in the order in which they happened. No text is read here.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::arguments::Field;
use crate::digest::command::Command;
use crate::digest::passage::Passage;
use crate::digest::record::Record;
use crate::model::{Kind, Meaning, Seq};
use crate::session::Node;
use crate::session::journal::{Deed, Ending, Speech, Step, Voice};

/// A message of up to this many bytes may mean nothing without what it answers. Chinese needs more for as much.
const SHORT_BYTES: (usize, usize) = (80, 200);
/// So many of the newest requests of one form count as the user's own words.
const LATEST_OF_A_FORM: usize = 3;

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    /// The user's words, or an order that takes their place.
    Request(&'a Speech),
    /// How a turn ended.
    Reply,
    /// A call that speaks to the user: it asks, or it ends the work.
    Question(&'a Step),
    /// What the assistant said in the middle of a turn.
    Remark(&'a Speech),
    Call(&'a Step),
    /// A summary, or the report of a rewind.
    Retelling(&'a Node),
    /// What the subagent with this id reported.
    Report(&'a str),
    /// An instruction, or something that the engine does not understand, for which there was no room.
    Stray,
}

/// What a call is to the agent that must go on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Weight {
    LookUp,
    /// The state tells of it.
    Check,
    /// The same.
    Edit,
    /// It may have changed something, and only its own line tells.
    Deed,
}

pub(super) struct Item<'a> {
    pub seq: Seq,
    pub role: Role<'a>,
    /// The model still sees it. It is quoted so that the order is plain.
    pub is_in_view: bool,
    /// How many requests came before it.
    pub turn: usize,
    /// How often it has been said by now.
    pub times: usize,
    /// The item that says it for the last time, if that is another.
    pub repeated_in: Option<usize>,
    /// Several later requests have its form, as the status that a program sends in the user's role has.
    pub is_routine: bool,
    /// Known once somebody has asked, since a command must be parsed for it.
    pub weight: OnceCell<Weight>,
    pub passage: OnceCell<Box<Passage>>,
    pub fields: OnceCell<Vec<Field>>,
}

impl<'a> Item<'a> {
    fn new(seq: Seq, role: Role<'a>, is_in_view: bool) -> Self {
        Self {
            seq,
            role,
            is_in_view,
            turn: 0,
            times: 1,
            is_routine: false,
            repeated_in: None,
            weight: OnceCell::new(),
            passage: OnceCell::new(),
            fields: OnceCell::new(),
        }
    }

    pub fn request(&self) -> Option<&'a Speech> {
        match self.role {
            Role::Request(speech) => Some(speech),
            _ => None,
        }
    }

    pub fn is_own_request(&self) -> bool {
        self.request().is_some() && !self.is_routine
    }

    pub fn step(&self) -> Option<&'a Step> {
        match self.role {
            Role::Call(step) => Some(step),
            _ => None,
        }
    }

    pub fn is_reply(&self) -> bool {
        matches!(self.role, Role::Reply | Role::Question(_))
    }

    pub fn is_short_answer(&self) -> bool {
        self.request().is_some_and(|speech| match speech.voice {
            Voice::Answer(_) => true,
            Voice::User | Voice::Feedback if speech.is_chinese == Some(true) => {
                speech.bytes <= SHORT_BYTES.1
            }
            Voice::User | Voice::Feedback => speech.bytes <= SHORT_BYTES.0,
            _ => false,
        })
    }

    pub fn weight(&self, record: &Record) -> Option<Weight> {
        let step = self.step()?;
        let weigh = || match (
            &step.deed,
            Command::of(step, record.history.session.cwd.as_deref()),
        ) {
            (_, Some(command)) if command.only_looks => Weight::LookUp,
            (_, Some(command)) if command.only_checks => Weight::Check,
            (Deed::Read(_) | Deed::Search(_) | Deed::LookUp | Deed::Poll(_) | Deed::Ask, _) => {
                Weight::LookUp
            }
            (Deed::Change, _) => Weight::Edit,
            _ => Weight::Deed,
        };
        Some(*self.weight.get_or_init(weigh))
    }

    pub fn place(&self) -> Seq {
        match self.role {
            Role::Retelling(node) => node.origin.1,
            _ => self.seq,
        }
    }
}

pub(super) fn items<'a>(record: &Record<'a>) -> Vec<Item<'a>> {
    let mut items = speeches(record);
    items.extend(calls(record));
    items.extend(retellings(record));
    let reports = record.journal.notices.iter();
    let reports = reports.filter(|(seq, it)| it.meaning == Meaning::Report && record.holds(*seq));
    items.extend(reports.map(|(seq, it)| Item::new(*seq, Role::Report(&it.about), false)));
    let strays = record
        .journal
        .strays
        .iter()
        .filter(|seq| record.holds(**seq));
    items.extend(strays.map(|seq| Item::new(*seq, Role::Stray, false)));
    items.sort_by_key(Item::place);
    let mut turn = 0;
    for item in &mut items {
        item.turn = turn;
        turn += usize::from(item.request().is_some());
    }
    mark_repeats(&mut items);
    items
}

fn speeches<'a>(record: &Record<'a>) -> Vec<Item<'a>> {
    let (first, last) = record.ends();
    let speeches = &record.journal.speeches;
    let (before, after) = speeches.split_at(speeches.partition_point(|it| it.seq <= last));
    let (_, within) = before.split_at(before.partition_point(|it| it.seq < first));

    let mut items = Vec::new();
    // What stays in view stands above the digest, so it would seem older than all that is folded.
    let mut must_quote = false;
    for speech in within {
        let is_in_view = !record.holds(speech.seq);
        let role = match &speech.voice {
            _ if is_in_view && !must_quote => continue,
            Voice::Remark => Role::Remark(speech),
            Voice::Reply => Role::Reply,
            _ => Role::Request(speech),
        };
        must_quote |= !record.is_rewind || matches!(role, Role::Request(_));
        items.push(Item::new(speech.seq, role, is_in_view));
    }
    // A short answer right after the digest would be far from its question.
    if let Some(next) = after.first().filter(|it| it.voice == Voice::User) {
        let item = Item::new(next.seq, Role::Request(next), true);
        let follows_a_reply = items
            .last()
            .is_some_and(|it| it.is_reply() && !it.is_in_view);
        items.extend((follows_a_reply && item.is_short_answer()).then_some(item));
    }
    items
}

/// What keeps the work in hand is told by the state, and a call that the user declined by the user's words.
fn calls<'a>(record: &Record<'a>) -> impl Iterator<Item = Item<'a>> {
    let folded = record.steps().filter(|(_, step)| record.holds(step.called));
    folded.filter_map(|(_, step)| {
        let role = match (&step.deed, step.ending) {
            (_, Ending::Declined) => return None,
            (Deed::Ask, Ending::Done) | (Deed::Finish, _) => Role::Question(step),
            (
                Deed::Plan
                | Deed::Goal(_)
                | Deed::Todos
                | Deed::AddTodo { .. }
                | Deed::UpdateTodo { .. },
                _,
            ) => return None,
            (Deed::Skill(_) | Deed::Note(_) | Deed::Own, _) => return None,
            _ => Role::Call(step),
        };
        Some(Item::new(step.called, role, false))
    })
}

/// The reports of rewinds, and the newest summary of a span, which was written from the older ones.
fn retellings<'a>(record: &Record<'a>) -> Vec<Item<'a>> {
    let surface = &record.history.session.surface;
    let seqs = record.journal.retellings.iter().rev();
    let nodes = seqs.filter_map(|seq| surface.node(*seq));
    let mut items = Vec::new();
    let mut is_summarised = false;
    for node in nodes.filter(|node| record.holds(node.origin.0)) {
        if node.kind == Kind::Report || !is_summarised || node.shadowed.is_empty() {
            items.push(Item::new(node.seq, Role::Retelling(node), false));
        }
        is_summarised |= node.kind == Kind::Summary && node.shadowed.len() > 1;
    }
    items.reverse();
    items
}

/// A short answer means something else each time, so it is no repeat.
fn mark_repeats(items: &mut [Item]) {
    let (mut newest, mut forms) = (BTreeMap::new(), BTreeMap::<_, usize>::new());
    for (index, item) in items.iter_mut().enumerate().rev() {
        if let Some(form) = item
            .request()
            .filter(|it| !it.retracts)
            .and_then(|it| it.form)
        {
            let later = forms.entry(form).or_default();
            item.is_routine = *later >= LATEST_OF_A_FORM;
            *later += 1;
        }
        if let Some(speech) = item
            .request()
            .filter(|it| it.voice == Voice::User && !item.is_short_answer())
        {
            let (last, times) = newest
                .entry((speech.print, &speech.speaker))
                .or_insert((index, 0));
            *times += 1;
            item.repeated_in = (*last != index).then_some(*last);
        }
    }
    for (index, times) in newest.into_values() {
        items
            .get_mut(index)
            .into_iter()
            .for_each(|item| item.times = times);
    }
}
