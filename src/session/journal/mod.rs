//! Small facts about each message, noted once as it is appended: who spoke, what each call did, and how it ended.
//!
//! With them a fold knows the whole history, and reads back only the few texts that it shows. They follow from the
//! events alone, so the same log gives the same journal after a restart.

mod deed;
mod effect;
mod ending;
mod packets;
mod shell;
mod speech;
mod subjects;
pub(crate) mod tasks;
pub(crate) mod written;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use self::deed::{Arguments, Deed, SUBJECT_BYTES};
pub(crate) use self::effect::{Effect, Place, is_absolute, is_scratch, is_within};
pub(crate) use self::ending::{Ending, is_status_line, states_a_failure, states_success};
use self::packets::Packets;
pub(crate) use self::shell::{Link, Stage};
pub(crate) use self::speech::{Speech, TYPED_BYTES, Voice, feedback, states_a_rule, typed};
use self::subjects::Subjects;
use super::node::Id;
use crate::model::{
    Block, Body, Event, Kind, Meaning, Message, Notice, Objective, Op, Profile, RECALL_TOOL, Seq,
    Stay, Tool,
};
use crate::text::redact_part;

/// A larger message is not read back for a digest: its ends are kept instead. Hosts cut tool output below this.
pub(crate) const LONGEST_READ: usize = 128 << 10;
/// How much of each of those ends is kept.
const END_BYTES: usize = 2000;

/// A call and its result.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub tool: String,
    pub deed: Deed,
    /// What it does to files, if it goes through.
    pub effects: Vec<Effect>,
    pub called: Seq,
    /// Its place among the calls of its message.
    pub nth: usize,
    /// The result's seq, or the call's if there is none.
    pub answered: Seq,
    pub ending: Ending,
}

/// A command or a subagent that went on in the background.
#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub id: String,
    /// The event that told of its end.
    pub end: Option<(Seq, Ending)>,
    /// The newest event with its output or its report.
    pub output: Option<Seq>,
}

#[derive(Debug, Default)]
pub(crate) struct Journal {
    pub speeches: Vec<Speech>,
    pub subjects: Subjects,
    pub steps: Vec<Step>,
    /// The user-role messages that are the results of [`written`] calls.
    pub outputs: BTreeSet<Seq>,
    /// By the index of the step that started each.
    pub jobs: BTreeMap<usize, Job>,
    /// Standing instructions, and subagents' reports.
    pub notices: Vec<(Seq, Notice)>,
    /// The instructions and the unknown items that stay while they fit.
    pub strays: Vec<Seq>,
    /// The summaries and the reports of rewinds, whose own words are worth keeping.
    pub retellings: Vec<Seq>,
    /// The newest change of the goal.
    pub goal: Option<(Seq, Option<Objective>)>,
    /// Where the host last opened the session, which no job outlives.
    pub reopened: Option<Seq>,
    /// The redacted ends of each message past [`LONGEST_READ`].
    pub ends: BTreeMap<Seq, (String, String)>,
    /// The newest excerpt of a single message, by that message.
    pub excerpts: BTreeMap<Seq, Seq>,
    /// Whether the newest request lists [`RECALL_TOOL`].
    pub offers_recall: bool,
    pub packets: Packets,
    /// The working folder, as [`Place`] spells it.
    folder: String,
    /// The newest reply and its text, until it is known whether that holds a [`written`] call.
    reply: Option<(Seq, String)>,
    /// The steps that wait for a result, by their call's id.
    waiting: BTreeMap<Id, usize>,
    /// The step that started each job, by the job's id.
    starts: BTreeMap<String, usize>,
}

impl Journal {
    /// Whether a message that comes next holds standing instructions: rules, or a skill.
    pub(super) fn is_standing(&self, message: &Message) -> bool {
        let answered = || {
            let index = self.waiting.get(&Id::of(message.answers.as_ref()?))?;
            self.steps.get(*index)
        };
        let loads_a_skill = |step: &Step| matches!(step.deed, Deed::Skill(_)) && !message.failed;
        is_standing_notice(message)
            || answered().is_some_and(loads_a_skill)
            || message.kind == Kind::User && speech::skill(&message.words()).is_some()
    }

    pub fn speech(&self, seq: Seq) -> Option<&Speech> {
        let found = self.speeches.binary_search_by_key(&seq, |it| it.seq);
        self.speeches.get(found.ok()?)
    }

    /// Notes an event that the session has taken.
    pub(super) fn note(&mut self, event: &Event, profile: &Profile, project: Option<&str>) {
        let seq = event.seq;
        match &event.body {
            Body::Node { message, op, .. } => {
                self.keep_ends(seq, message);
                let is_stray = message.terms.stay != Stay::No && !is_standing_notice(message);
                if *op == Op::Append && is_stray {
                    self.strays.push(seq);
                }
                match (message.kind, *op) {
                    (Kind::Summary | Kind::Report, _) => self.retellings.push(seq),
                    (Kind::Excerpt, Op::Replace { start, end }) if start == end => {
                        self.note_excerpt(start, seq)
                    }
                    (_, Op::Replace { .. }) => {}
                    (Kind::Assistant, _) => self.note_reply(seq, message, profile, project),
                    (Kind::Result, _) => {
                        let call = message.answers.as_deref().map(Id::of);
                        if let Some(step) = call.and_then(|call| self.waiting.remove(&call)) {
                            self.note_answer(step, seq, message, project);
                        }
                    }
                    (Kind::User, _) => self.note_user(seq, message, profile, project),
                    _ => {}
                }
                if *op == Op::Append {
                    self.note_notice(seq, message);
                }
            }
            Body::Inner(message) => {
                self.keep_ends(seq, message);
                let step = self.steps.len();
                self.note_calls(seq, message, profile, project);
                self.note_result(step, seq, &message.words(), message.failed, project);
            }
            Body::Goal(goal) => self.goal = Some((seq, goal.clone())),
            Body::Folder(folder) => self.folder = self.place(project).enter(folder),
            Body::Reopened => self.reopened = Some(seq),
            Body::Request { fixed, .. } => {
                self.offers_recall = fixed.iter().any(|text| text.contains(RECALL_TOOL))
            }
            _ => {}
        }
    }

    fn place<'a>(&'a self, project: Option<&'a str>) -> Place<'a> {
        let folder = &self.folder;
        Place { project, folder }
    }

    fn keep_ends(&mut self, seq: Seq, message: &Message) {
        let length = |block: &Block| match block {
            Block::Text(text) | Block::Reasoning(text) => text.len(),
            Block::Call { arguments, .. } => arguments.len(),
            Block::Image(image) => image.json.len(),
            Block::Other { json } => json.len(),
        };
        if message.blocks.iter().map(length).sum::<usize>() > LONGEST_READ {
            let text = message.words();
            let head_end = END_BYTES.min(text.len());
            let tail_start = text.len().saturating_sub(END_BYTES).max(head_end);
            let head = redact_part(&text, 0..head_end);
            let tail = redact_part(&text, tail_start..text.len());
            self.ends.insert(seq, (head, tail));
        }
    }

    /// An excerpt may itself be cut again.
    fn note_excerpt(&mut self, replaced: Seq, excerpt: Seq) {
        let earlier = self.excerpts.iter().find(|(_, it)| **it == replaced);
        let original = earlier.map_or(replaced, |(original, _)| *original);
        self.excerpts.insert(original, excerpt);
    }

    fn note_reply(
        &mut self,
        seq: Seq,
        message: &Message,
        profile: &Profile,
        project: Option<&str>,
    ) {
        let first = self.steps.len();
        let steps = self.note_calls(seq, message, profile, project);
        self.waiting.extend(message.calls().map(Id::of).zip(steps));
        let (words, has_calls) = (message.words(), self.steps.len() > first);
        self.reply = (!has_calls && words.len() <= LONGEST_READ).then(|| (seq, words.to_string()));
        let voice = if has_calls {
            Voice::Remark
        } else {
            Voice::Reply
        };
        if !words.trim().is_empty() {
            let speech = Speech::new(seq, voice, words.trim());
            self.push(speech.by(message.speaker.as_deref()), &words);
        }
    }

    /// Gives the first step of each call.
    fn note_calls(
        &mut self,
        seq: Seq,
        message: &Message,
        profile: &Profile,
        project: Option<&str>,
    ) -> Vec<usize> {
        let (first, mut firsts) = (self.steps.len(), Vec::new());
        for block in &message.blocks {
            let Block::Call {
                name, arguments, ..
            } = block
            else {
                continue;
            };
            let (index, nth) = (self.steps.len(), self.steps.len() - first);
            firsts.push(index);
            let Some(opened) = profile.opened(name, arguments) else {
                self.note_call(seq, nth, (name, arguments, None), profile, project);
                continue;
            };
            for (nth, call) in (nth..).zip(&opened.calls) {
                self.note_call(
                    seq,
                    nth,
                    (&call.name, &call.arguments, call.tool),
                    profile,
                    project,
                );
            }
            self.packets.wait(index, nth, opened.packet);
        }
        firsts
    }

    /// Notes the result of the call whose first step this is.
    fn note_answer(&mut self, first: usize, seq: Seq, result: &Message, project: Option<&str>) {
        let Some(outcomes) = self.packets.answer(first, seq, result) else {
            return self.note_result(first, seq, &result.words(), result.failed, project);
        };
        for (index, outcome) in (first..).zip(outcomes) {
            if let Some(outcome) = outcome {
                self.note_result(index, seq, &outcome.output, outcome.failed, project);
            }
        }
    }

    fn note_call(
        &mut self,
        seq: Seq,
        nth: usize,
        (name, arguments, tool): (&str, &str, Option<Tool>),
        profile: &Profile,
        project: Option<&str>,
    ) {
        let (deed, effects) = Deed::of(
            name,
            tool.or_else(|| profile.tool(name)),
            arguments,
            self.place(project),
        );
        self.steps.push(Step {
            tool: deed::clip(name.into(), SUBJECT_BYTES),
            deed,
            effects,
            called: seq,
            nth,
            answered: seq,
            ending: Ending::Unknown,
        });
    }

    fn note_result(
        &mut self,
        index: usize,
        seq: Seq,
        output: &str,
        failed: bool,
        project: Option<&str>,
    ) {
        let Some(step) = self.steps.get_mut(index) else {
            return;
        };
        step.answered = seq;
        step.ending = Ending::of(&step.deed, failed, output);
        match (&mut step.deed, step.ending) {
            (_, Ending::Declined) => self.say(seq, Voice::Refusal(index), output),
            (_, Ending::Background) => {
                let id = ending::started_job(output).unwrap_or_default().to_owned();
                self.starts.insert(id.clone(), index);
                let (end, output) = (None, None);
                self.jobs.insert(index, Job { id, end, output });
            }
            (Deed::Run { command, folder }, Ending::Done) => {
                // `rm a; ls` ends well though `rm` did not.
                let complaints = ["No such file", "cannot ", "fatal: ", "denied"];
                let complains = || {
                    complaints
                        .iter()
                        .any(|it| ending::head(output).contains(it))
                };
                if !step.effects.is_empty() && complains() {
                    step.effects.clear();
                }
                // A command that only changes the folder makes sense only in a shell that lasts.
                if command.starts_with("cd ")
                    && let [stage] = shell::stages(command).as_slice()
                    && let Some(destination) = stage.destination()
                {
                    self.folder = Place { project, folder }.enter(destination);
                }
            }
            (Deed::Ask, Ending::Done) => self.say(
                seq,
                Voice::Answer(index),
                feedback(output).unwrap_or(output),
            ),
            (Deed::Finish, _) => {
                self.say(seq, Voice::Feedback, feedback(output).unwrap_or_default())
            }
            (Deed::AddTodo { id, .. }, Ending::Done) => {
                *id = ending::id_after(output, "#").unwrap_or_default().to_owned()
            }
            (Deed::Skill(name), Ending::Done) => {
                let (meaning, about) = (Meaning::Skill, name.clone());
                self.notices.push((seq, Notice { meaning, about }));
            }
            (Deed::Poll(id), Ending::Done) => {
                let id = id.clone();
                self.note_job(&id, seq, Ending::of_job(output), true);
            }
            (Deed::Send { to, .. }, Ending::Done) => {
                if let Some(job) = self.starts.get(to).and_then(|at| self.jobs.get_mut(at)) {
                    job.end = None;
                }
                // A command that was typed to may end with that.
                if let Some(ending) = Ending::of_job(output) {
                    let id = to.clone();
                    self.note_job(&id, seq, Some(ending), true);
                }
            }
            (Deed::Stop(id), Ending::Done) => {
                let id = id.clone();
                self.note_job(&id, seq, Some(Ending::Cancelled), false);
            }
            _ => {}
        }
    }

    fn note_job(&mut self, id: &str, seq: Seq, ending: Option<Ending>, has_output: bool) {
        let Some(job) = self.starts.get(id).and_then(|at| self.jobs.get_mut(at)) else {
            return;
        };
        job.end = job.end.or(ending.map(|ending| (seq, ending)));
        if has_output {
            job.output = Some(seq);
        }
    }

    fn note_tasks(&mut self, seq: Seq, text: &str) {
        for task in tasks::ended(text) {
            self.note_job(task.id, seq, task.ending, task.report.is_some());
            if task.report.is_some() {
                let (meaning, about) = (Meaning::Report, task.id.into());
                self.notices.push((seq, Notice { meaning, about }));
            }
        }
    }

    /// Hosts that mark no message as injected send notices in the user's name.
    fn note_user(&mut self, seq: Seq, message: &Message, profile: &Profile, project: Option<&str>) {
        let text = message.words();
        let reply = self.reply.take();
        if let Some(output) = written::output(&text) {
            self.outputs.insert(seq);
            if let Some((called, reply)) = reply
                && let Some(call) = written::call(&reply, &text)
            {
                if let Some(speech) = self.speeches.last_mut().filter(|it| it.seq == called) {
                    (speech.voice, speech.bytes) = (Voice::Remark, reply.len() - call.span.len());
                }
                let index = self.steps.len();
                self.note_call(
                    called,
                    0,
                    (&call.tool, &call.arguments, None),
                    profile,
                    project,
                );
                // The harness answers a command or an edit with a line of its own first. A file could pose as that.
                let deed = self.steps.last().map(|it| &it.deed);
                let is_led = matches!(deed, Some(Deed::Run { .. } | Deed::Change));
                self.note_result(
                    index,
                    seq,
                    output,
                    is_led && output.starts_with("The user denied"),
                    project,
                );
                if is_led
                    && ["The user provided", "The user approved"]
                        .iter()
                        .any(|it| output.starts_with(it))
                {
                    self.say(seq, Voice::Feedback, feedback(output).unwrap_or_default());
                }
            }
            return;
        }
        if let Some((called, _)) = reply.filter(|_| written::is_aiders(&text)) {
            self.note_aiders_edits(called, seq, &text, project);
        }
        let is_unmarked = message.notice.is_none();
        if is_unmarked && text.starts_with(tasks::OPEN) {
            self.note_tasks(seq, &text);
        } else if let Some(name) = speech::skill(&text).filter(|_| is_unmarked) {
            let (meaning, about) = (Meaning::Skill, name.into());
            self.notices.push((seq, Notice { meaning, about }));
        }
        let typed = typed(&text);
        if !typed.is_empty() || message.images().next().is_some() {
            let speech = Speech::new(seq, Voice::User, &typed);
            self.push(speech.by(message.speaker.as_deref()), &typed);
        }
    }

    fn note_aiders_edits(&mut self, called: Seq, answered: Seq, text: &str, project: Option<&str>) {
        let (paths, is_undone) = written::aiders_edits(text);
        for (nth, path) in paths.into_iter().enumerate() {
            let path = self.place(project).resolve(path);
            let mut effects = vec![Effect::Edited(path.clone())];
            effects.extend(is_undone.then_some(Effect::Reverted(path)));
            let (tool, deed, ending) = ("edit".into(), Deed::Change, Ending::Done);
            self.steps.push(Step {
                tool,
                deed,
                effects,
                called,
                nth,
                answered,
                ending,
            });
        }
    }

    fn note_notice(&mut self, seq: Seq, message: &Message) {
        let Some(notice) = &message.notice else {
            return;
        };
        let text = message.words();
        match notice.meaning {
            // What a subagent sends is its finding, and no order.
            Meaning::Mail if self.starts.contains_key(&notice.about) => {
                let (meaning, about) = (Meaning::Report, notice.about.clone());
                self.notices.push((seq, Notice { meaning, about }));
            }
            Meaning::Mail => self.say(seq, Voice::Agent(notice.about.clone()), &text),
            Meaning::Scheduled => self.say(seq, Voice::Schedule, &text),
            Meaning::LateAnswer => self.say(seq, Voice::LateAnswer, &text),
            Meaning::Interjection => {
                self.say(seq, Voice::User, &typed(&text));
                self.note_tasks(seq, &text);
            }
            Meaning::JobEnd if text.contains(tasks::OPEN) => self.note_tasks(seq, &text),
            Meaning::JobEnd => {
                let id = ending::id_after(&text, "job ").unwrap_or_default();
                self.note_job(id, seq, Ending::of_job(&text), false);
            }
            Meaning::Report => {
                self.note_job(&notice.about, seq, Some(Ending::Done), true);
                self.notices.push((seq, notice.clone()));
            }
            Meaning::Rules | Meaning::Skill | Meaning::Catalog => {
                self.notices.push((seq, notice.clone()))
            }
        }
    }

    fn say(&mut self, seq: Seq, voice: Voice, text: &str) {
        if !text.is_empty() {
            self.push(Speech::new(seq, voice, text), text);
        }
    }

    fn push(&mut self, speech: Speech, text: &str) {
        if speech.voice.is_request() {
            self.subjects.note(&speech, text);
        }
        self.speeches.push(speech);
    }
}

fn is_standing_notice(message: &Message) -> bool {
    let notice = message.notice.as_ref();
    notice.is_some_and(|notice| notice.meaning.is_standing())
}
