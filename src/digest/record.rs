//! The part of the history that a digest stands for, and the few texts that are read back from it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::brief::{Brief, Occasion};
use super::language::Language;
use super::quoting::{GAP, line};
use super::root::Root;
use super::scale::Scale;
use crate::model::{Block, Message, Seq};
use crate::session::journal::{Deed, Effect, Ending, Journal, Step, written};
use crate::session::{History, Node};

/// No call's line costs less, so the room sets how far back the state looks. It always looks at so many calls.
const LINE_TOKENS: u64 = 16;
const LEAST_RECENT_STEPS: usize = 200;
/// How many bytes may be read back for each token of room, and in any room. Past that, only small messages are.
const READ_BYTES_A_TOKEN: u64 = 48;
const LEAST_READ_BYTES: u64 = 600_000;
const SMALL_BYTES: u64 = 2000;
/// Below this room, the legend of a shared folder is not worth its line.
const ROOM_FOR_A_ROOT: u64 = 1000;
/// How much is shown of a tool's name, and of what a call was about.
const TOOL_BYTES: usize = 60;
pub(super) const SUBJECT_BYTES: usize = 160;

pub(super) struct Record<'a> {
    pub history: History<'a>,
    pub journal: &'a Journal,
    pub kept: &'a [&'a Node],
    pub language: Language,
    pub scale: Scale,
    pub root: Root,
    /// The folded nodes were an exploration, so what they read is to be forgotten.
    pub is_rewind: bool,
    /// A model's report, whose content need not be told again.
    pub report: Option<&'a str>,
    pub incoming: Option<&'a str>,
    scope: Scope,
    /// How many bytes may still be read back.
    unread: Cell<u64>,
    read: RefCell<BTreeMap<Seq, Option<Rc<Message>>>>,
}

/// The first and last event of each run of folded nodes, in order.
pub(super) struct Scope(Vec<(Seq, Seq)>);

impl Scope {
    pub fn new(brief: &Brief) -> Self {
        let mut runs: Vec<(Seq, Seq)> = Vec::new();
        let mut kept = brief.kept.iter().peekable();
        for node in brief.folded {
            let mut is_apart = false;
            while kept.next_if(|it| it.origin < node.origin).is_some() {
                is_apart = true;
            }
            match runs.last_mut() {
                Some((_, last)) if !is_apart => *last = node.origin.1,
                _ => runs.push(node.origin),
            }
        }
        Self(runs)
    }

    pub fn holds(&self, seq: Seq) -> bool {
        let next = self.0.partition_point(|(_, last)| *last < seq);
        self.0.get(next).is_some_and(|(first, _)| *first <= seq)
    }

    /// The first and the last event.
    pub fn ends(&self) -> (Seq, Seq) {
        let ends = self.0.first().zip(self.0.last());
        ends.map(|(first, last)| (first.0, last.1))
            .unwrap_or_default()
    }
}

impl<'a> Record<'a> {
    pub fn new(history: History<'a>, brief: &Brief<'a>, scope: Scope, scale: Scale) -> Self {
        let (is_rewind, report) = match brief.occasion {
            Occasion::Rewind { report, .. } => (true, report.filter(|it| !it.trim().is_empty())),
            Occasion::Rescue { .. } => (false, None),
        };
        let mut record = Self {
            history,
            journal: &history.session.journal,
            kept: brief.kept,
            language: brief.language,
            scale,
            root: Root::default(),
            is_rewind,
            report,
            incoming: brief.incoming,
            scope,
            unread: Cell::new((scale.room * READ_BYTES_A_TOKEN).max(LEAST_READ_BYTES)),
            read: RefCell::default(),
        };
        if report.is_none() && scale.room >= ROOM_FOR_A_ROOT {
            let steps = record.recent_steps().map(|(_, step)| step);
            record.root = Root::of(steps.filter_map(file_of).collect());
        }
        record
    }

    /// Whether an event is among those that the digest stands for.
    pub fn holds(&self, seq: Seq) -> bool {
        self.scope.holds(seq)
    }

    /// The first and the last of those events.
    pub fn ends(&self) -> (Seq, Seq) {
        self.scope.ends()
    }

    /// The steps from the first folded one on, with their indexes in the journal. Some are still in view.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = (usize, &'a Step)> + Clone + use<'a> {
        let (first, _) = self.ends();
        let steps = &self.journal.steps;
        let start = steps.partition_point(|step| step.called < first);
        steps.iter().enumerate().skip(start)
    }

    /// The newest steps, newest first: those after the fold, and as many before them as the room could list.
    pub fn recent_steps(&self) -> impl Iterator<Item = (usize, &'a Step)> + Clone + use<'a> {
        let (_, last) = self.ends();
        let end = self.journal.steps.partition_point(|it| it.called <= last);
        let most = ((self.scale.room / LINE_TOKENS) as usize).max(LEAST_RECENT_STEPS);
        let is_recent = move |(index, _): &(usize, &Step)| index + most >= end;
        self.steps().rev().take_while(is_recent)
    }

    /// Where the recent steps begin.
    pub fn horizon(&self) -> Seq {
        let oldest = self.recent_steps().last().map(|(index, _)| index);
        let before = oldest.and_then(|index| self.journal.steps.get(index.checked_sub(1)?));
        before.map_or_else(Seq::default, |step| step.called)
    }

    /// The newest step of a kind, unless the model still sees it.
    pub fn newest(&self, is_it: impl Fn(&Step) -> bool) -> Option<&'a Step> {
        let (_, step) = self.steps().rfind(|(_, step)| is_it(step))?;
        self.holds(step.called).then_some(step)
    }

    /// An event's message, unless it is too large to read back.
    pub fn message(&self, seq: Seq) -> Option<Rc<Message>> {
        if self.journal.ends.contains_key(&seq) {
            return None;
        }
        let read = || {
            self.unread
                .set(self.unread.get().saturating_sub(self.bytes(seq)));
            let (message, profile) = (
                self.history.messages(seq).pop()?,
                &self.history.session.profile,
            );
            Some(Rc::new(self.journal.packets.opened(seq, message, profile)))
        };
        self.read
            .borrow_mut()
            .entry(seq)
            .or_insert_with(read)
            .clone()
    }

    /// An event's words, or only their ends where it is too large to read back.
    pub fn words(&self, seq: Seq) -> String {
        match (self.message(seq), self.journal.ends.get(&seq)) {
            (Some(message), _) => message.words().into_owned(),
            (None, Some((head, tail))) if tail.is_empty() => head.clone(),
            (None, Some((head, tail))) => [head, GAP, tail].concat(),
            (None, None) => String::new(),
        }
    }

    /// What a tool gave, without the words that a harness puts around a result in the user's role.
    pub fn output(&self, seq: Seq) -> String {
        let words = self.words(seq);
        let own = self
            .journal
            .outputs
            .contains(&seq)
            .then(|| written::output(&words));
        own.flatten().map(str::to_owned).unwrap_or(words)
    }

    /// What one step gave. Those of a script share their result.
    pub fn result(&self, step: &Step) -> String {
        let part = self.journal.packets.part(step.answered, step.nth);
        let own =
            part.and_then(|nth| Some(self.message(step.answered)?.blocks.get(nth)?.text().into()));
        own.unwrap_or_else(|| self.output(step.answered))
    }

    /// The call that stands in the text of a step's reply, if it is one of those.
    pub fn written(&self, step: &Step) -> Option<written::Written> {
        self.journal
            .outputs
            .contains(&step.answered)
            .then_some(())?;
        written::call(&self.words(step.called), &self.words(step.answered))
    }

    /// Whether an event may be read back for something that the digest can do without.
    pub fn affords(&self, seq: Seq) -> bool {
        self.bytes(seq) <= self.unread.get().max(SMALL_BYTES)
            || self.read.borrow().contains_key(&seq)
            || self.journal.ends.contains_key(&seq)
    }

    /// Pays for reading back an event of any size, if that much is left.
    pub fn spend(&self, seq: Seq) -> bool {
        let rest = self.unread.get().checked_sub(self.bytes(seq));
        rest.inspect(|rest| self.unread.set(*rest)).is_some()
    }

    /// What reading an event back costs, in bytes. A script's call has no node, and counts as small.
    pub fn bytes(&self, seq: Seq) -> u64 {
        let node = self.history.session.surface.node(seq);
        node.map_or(0, |node| node.size.bytes)
    }

    /// The arguments of a step's call, as JSON.
    pub fn arguments(&self, step: &Step) -> Option<String> {
        let message = self.message(step.called)?;
        let mut calls = message.blocks.iter().filter_map(|block| match block {
            Block::Call { arguments, .. } => Some(arguments),
            _ => None,
        });
        let given = calls.nth(step.nth).cloned();
        given.or_else(|| Some(self.written(step)?.arguments))
    }

    /// Whether a model's report gives this very path, and not just a longer one that contains it.
    pub fn is_reported(&self, path: &str) -> bool {
        let Some(report) = self.report else {
            return false;
        };
        let continues =
            |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-' | '/');
        report.match_indices(path).any(|(at, _)| {
            let before = report.get(..at).unwrap_or_default();
            let after = report.get(at + path.len()..).unwrap_or_default();
            !before.ends_with(continues) && !after.trim_start_matches('.').starts_with(continues)
        })
    }

    /// A call in a few words, on one line.
    pub fn describe(&self, step: &Step) -> String {
        self.call(step, &self.root.line(subject(step), SUBJECT_BYTES))
    }

    /// The same, with a `subject` that is ready to show.
    pub fn call(&self, step: &Step, subject: &str) -> String {
        // One tool may both read and edit, so its name does not tell what it did.
        let verb = match (&step.deed, step.effects.first()) {
            (Deed::Run { folder, .. }, _) if folder.is_empty() => return format!("`{subject}`"),
            (Deed::Run { folder, .. }, _) => {
                let folder = self.root.line(folder, SUBJECT_BYTES);
                return self.language.pick(
                    format!("`{subject}` in {folder}"),
                    format!("`{subject}`（位于 {folder}）"),
                );
            }
            (Deed::Read(_), _) => "read".into(),
            (_, Some(Effect::Wrote(_))) => "write".into(),
            (_, Some(Effect::Edited(_))) => "edit".into(),
            _ => line(&step.tool, TOOL_BYTES),
        };
        format!("{verb} {subject}").trim_end().to_owned()
    }

    /// Lines of output, under a list item.
    pub fn quoted(&self, lines: &[String]) -> String {
        let quote = |text: &String| format!("  > {}\n", self.root.line(text, text.len()));
        lines.iter().map(quote).collect()
    }

    /// How a call ended, unless nothing says that it went wrong.
    pub fn label(&self, ending: Ending) -> Option<String> {
        let (english, chinese) = match ending {
            Ending::Done => return None,
            Ending::Failed(Some(code)) => {
                let failed = self.language.pick("failed with exit code", "失败，退出码");
                return Some(format!("{failed} {code}"));
            }
            Ending::Failed(None) => ("failed", "失败"),
            Ending::Declined => ("declined by the user", "被用户拒绝"),
            Ending::Cancelled => ("stopped before it ended", "未结束即被中止"),
            Ending::Background => ("went on in the background", "转入后台运行"),
            Ending::Unknown => ("no result", "无结果"),
        };
        Some(self.language.pick(english, chinese).into())
    }
}

/// The file that a file tool reads or changes.
pub(super) fn file_of(step: &Step) -> Option<&str> {
    match &step.deed {
        Deed::Read(path) => Some(path),
        Deed::Change => step.effects.first().map(|effect| effect.path()),
        _ => None,
    }
}

/// What a call was about, not yet redacted.
pub(super) fn subject(step: &Step) -> &str {
    match &step.deed {
        Deed::Search(text)
        | Deed::Run { command: text, .. }
        | Deed::Script(text)
        | Deed::Delegate(text)
        | Deed::Poll(text)
        | Deed::Stop(text)
        | Deed::Send { text, .. }
        | Deed::Goal(text)
        | Deed::Skill(text) => text,
        _ => file_of(step).unwrap_or_default(),
    }
}
