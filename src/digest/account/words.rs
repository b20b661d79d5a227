//! What was said: an item's label and text, and what a cut of it must keep.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Account;
use super::items::{Item, Role};
use crate::digest::frame;
use crate::digest::passage::{Passage, Stress};
use crate::digest::quoting::line;
use crate::digest::record::Record;
use crate::model::{Block, Kind, Seq};
use crate::session::journal::{
    Arguments, Deed, Speech, TYPED_BYTES, Voice, feedback, states_a_rule, tasks, typed,
};

/// A request of up to this many bytes is kept whole or not at all: 400 Chinese letters, or a long paragraph.
const WHOLE_BYTES: usize = 1200;
/// What an item costs in brief, in tokens: a longer request, a paste, a reply that a short answer refers to, another
/// reply, a remark, and a summary or report.
const REQUEST_TOKENS: u64 = 100;
const PASTE_TOKENS: u64 = 240;
const ANSWERED_TOKENS: u64 = 170;
const REPLY_TOKENS: u64 = 90;
const REMARK_TOKENS: u64 = 70;
const RETELLING_TOKENS: u64 = 150;
/// In a small room no item takes more than this percentage in brief, unless that is less than a reply's.
const BRIEF_SHARE: u64 = 15;
/// A paste is read back up to this size by the fold that takes it. Later folds read it while they can afford to.
const SEARCHED_BYTES: u64 = 16_000_000;
/// A text of so many lines, and without a rule, is taken for a paste.
const PASTE_LINES: usize = 40;
/// A longer sentence is not a rule but a paragraph.
const RULE_BYTES: usize = 300;
/// How much of an option tells which it is.
const OPTION_BYTES: usize = 110;
const ID_BYTES: usize = 80;

impl<'a> Account<'a> {
    pub(super) fn passage<'i>(&self, index: usize, item: &'i Item<'a>) -> &'i Passage {
        let is_answered = || item.is_reply() && self.answer(index).is_some();
        item.passage
            .get_or_init(|| Box::new(passage(item, is_answered(), self.record)))
    }

    /// What stands above the names in words that are not shown.
    pub fn stub(&self, index: usize) -> String {
        let stub = |item: &Item| {
            let who = if item.request().is_some() {
                ("User", "用户")
            } else {
                ("Assistant", "助手")
            };
            format!(
                "[{}] {}: […]\n",
                item.seq,
                self.record.language.pick(who.0, who.1)
            )
        };
        self.items.get(index).map(stub).unwrap_or_default()
    }

    pub(super) fn briefly(&self, index: usize, item: &Item<'a>) -> String {
        let (passage, scale) = (self.passage(index, item), self.record.scale);
        let tokens = match item.role {
            Role::Request(speech) if speech.bytes <= WHOLE_BYTES => WHOLE_BYTES as u64,
            Role::Request(_) if passage.is_paste() && !item.is_in_view => PASTE_TOKENS,
            Role::Request(_) => REQUEST_TOKENS,
            Role::Reply | Role::Question(_) if self.answer(index).is_some() => ANSWERED_TOKENS,
            Role::Reply | Role::Question(_) => REPLY_TOKENS,
            Role::Remark(_) | Role::Call(_) | Role::Stray => REMARK_TOKENS,
            Role::Retelling(_) | Role::Report(_) => RETELLING_TOKENS,
        };
        passage.within(
            tokens.min(scale.percent(BRIEF_SHARE).max(REPLY_TOKENS)),
            scale,
        )
    }
}

/// `is_answered`: the user's next message is short, and refers to this one.
fn passage(entry: &Item, is_answered: bool, record: &Record) -> Passage {
    let language = record.language;
    let label = |seq: Seq, who: &str| {
        let mut label = format!("[{seq}] {who}");
        let speech = record.journal.speech(entry.seq);
        if let Some(name) = speech.and_then(|it| it.speaker.as_ref()) {
            label += &format!(" {}", line(name, ID_BYTES));
        }
        if entry.times > 1 {
            let times = entry.times;
            label += &language.pick(
                format!(", the last of {times} times"),
                format!("，共说过 {times} 次"),
            );
        }
        if entry.is_in_view {
            label += language.pick(" (still in view)", "（原文仍在上下文中）");
        }
        label + language.pick(":", "：")
    };
    let assistant = |who, text: &str| Passage::new(label(entry.seq, who), text);
    let reply = |text: &str| {
        let passage = assistant(language.pick("Assistant", "助手"), text);
        if is_answered {
            passage.stressing(Stress::End).keeping(options)
        } else {
            passage
        }
    };
    match entry.role {
        Role::Request(speech) => {
            let (seq, who, text) = request(speech, record);
            let is_long = text.len() > WHOLE_BYTES && text.lines().nth(PASTE_LINES).is_some();
            if text.len() > TYPED_BYTES || is_long && !speech.states_a_rule {
                Passage::paste(label(seq, &who), &text, current_request(seq, record))
            } else {
                Passage::new(label(seq, &who), &text).keeping(rules)
            }
        }
        Role::Reply => reply(without_thought(&record.words(entry.seq))),
        Role::Remark(_) | Role::Call(_) => assistant(
            language.pick("Assistant", "助手"),
            without_thought(&remark(entry.seq, record)),
        ),
        Role::Stray => {
            let message = record.message(entry.seq);
            let mut blocks = message.iter().flat_map(|it| &it.blocks);
            let (who, text) = match blocks.find(|it| matches!(it, Block::Other { .. })) {
                Some(block) => (
                    language.pick("An item of unknown kind", "未知类型的内容"),
                    block.text().into_owned(),
                ),
                None => (
                    language.pick("An instruction, no longer in view", "已不在上下文中的指令"),
                    record.words(entry.seq),
                ),
            };
            Passage::new(label(entry.seq, who), &text).keeping(rules)
        }
        Role::Report(id) => {
            let words = record.words(entry.seq);
            let told = tasks::ended(&words).find(|task| task.id == id);
            let report = told.and_then(|task| task.report).unwrap_or(&words);
            let id = line(id, ID_BYTES);
            let who = language.pick(
                format!("Subagent {id} reported"),
                format!("子代理 {id} 报告"),
            );
            Passage::new(label(entry.seq, &who), report)
        }
        Role::Question(step) if step.deed == Deed::Finish => {
            let arguments = record.arguments(step).unwrap_or_default();
            reply(
                &Arguments::new(&arguments)
                    .text(&["result", "response"])
                    .unwrap_or_default(),
            )
        }
        Role::Question(step) => {
            let arguments = record.arguments(step).unwrap_or_default();
            assistant(
                language.pick("Assistant, asking", "助手提问"),
                &questions(&arguments),
            )
            .keeping(options)
        }
        Role::Retelling(node) => {
            let (first, last) = node.origin;
            let text = record.words(node.seq);
            let who = match node.kind {
                Kind::Report => language.pick(
                    format!("Report of an exploration that ended at {last}"),
                    format!("一段探索的报告（至 {last}）"),
                ),
                // A fork has the digest without what it stands for, and seqs of its own.
                _ if node.shadowed.is_empty()
                    && node.terms().stands_for.is_none()
                    && text.starts_with(frame::OPEN) =>
                {
                    frame::label_of_anothers(&text, language)
                }
                _ if node.shadowed.is_empty() => {
                    language.pick("An earlier record", "此前的记录").into()
                }
                _ => language.pick(
                    format!("A summary of {first} to {last}"),
                    format!("{first} 至 {last} 的摘要"),
                ),
            };
            let text = frame::own_words(&text, node.shadowed.is_empty());
            Passage::new(label(node.seq, &who), &text).keeping(rules)
        }
    }
}

/// The event to cite, who spoke, and what they said.
fn request(speech: &Speech, record: &Record) -> (Seq, String, String) {
    let (seq, language) = (speech.seq, record.language);
    let user = language.pick("User", "用户");
    let (who, text) = match &speech.voice {
        Voice::Answer(_) | Voice::LateAnswer => match answers(&record.output(seq)) {
            Some(text) => (language.pick("User, answering", "用户回答").into(), text),
            None => (
                language
                    .pick("No answer came in time", "未及时得到回答")
                    .into(),
                String::new(),
            ),
        },
        Voice::Feedback => (
            user.into(),
            feedback(&record.output(seq)).unwrap_or_default().into(),
        ),
        Voice::Refusal(step) => {
            let call = record
                .journal
                .steps
                .get(*step)
                .map(|it| super::call::declined(it, record));
            let call = call.unwrap_or_default();
            let output = record.output(seq);
            let leads = ["the user said:", "feedback:"];
            let reason = leads.iter().find_map(|lead| output.split_once(lead));
            let reason = feedback(&output)
                .or(reason.map(|(_, reason)| reason))
                .unwrap_or_default();
            let who = language.pick(
                format!("User, declining {call}"),
                format!("用户拒绝了 {call}"),
            );
            (who, typed(reason).into_owned())
        }
        Voice::Agent(id) => {
            let id = line(id, ID_BYTES);
            (
                language.pick(format!("Agent {id}"), format!("代理 {id}")),
                record.words(seq),
            )
        }
        Voice::Schedule => (
            language.pick("A schedule", "定时任务").into(),
            record.words(seq),
        ),
        Voice::User | Voice::Reply | Voice::Remark => {
            let node = record.history.session.surface.node(seq);
            let whole_in = node.and_then(|node| node.whole_in);
            return (
                whole_in.unwrap_or(seq),
                user.into(),
                users_words(seq, record),
            );
        }
    };
    (seq, who, text)
}

/// Some servers send a model's reasoning at the start of its text.
fn without_thought(text: &str) -> &str {
    let thought = text
        .split_once("</think>")
        .filter(|_| text.trim_start().starts_with("<think>"));
    thought.map_or(text, |(_, said)| said)
}

/// What the assistant said beside a call, which may stand in that very text.
fn remark(seq: Seq, record: &Record) -> String {
    let mut text = record.words(seq);
    let steps = &record.journal.steps;
    let step = steps.get(steps.partition_point(|it| it.called < seq));
    let call = step
        .filter(|it| it.called == seq)
        .and_then(|it| record.written(it));
    if let Some(call) = call.filter(|it| !it.span.is_empty()) {
        text.truncate(text.floor_char_boundary(call.span.start));
        let fence = text
            .trim_end()
            .rsplit_once("\n```")
            .filter(|(_, name)| !name.contains('\n'));
        text.truncate(fence.map_or(text.len(), |(own, _)| own.len()));
    }
    text
}

/// What the user wants to know now, unless that is the paste at `seq` itself.
fn current_request(seq: Seq, record: &Record) -> String {
    let mut speeches = record.journal.speeches.iter();
    let newest = speeches
        .rfind(|it| it.voice.is_users())
        .filter(|it| it.seq > seq && it.bytes <= TYPED_BYTES);
    let incoming = record
        .incoming
        .filter(|it| it.len() <= TYPED_BYTES)
        .map(str::to_owned);
    incoming
        .or_else(|| Some(request(newest?, record).2))
        .unwrap_or_default()
}

/// Of a paste that is too large to read back, its excerpt is read, or else its ends.
fn users_words(seq: Seq, record: &Record) -> String {
    let history = record.history;
    let is_taken_now =
        history.session.surface.is_visible(seq) && record.bytes(seq) <= SEARCHED_BYTES;
    let message = record
        .message(seq)
        .or_else(|| {
            (is_taken_now || record.spend(seq))
                .then(|| history.messages(seq).pop())?
                .map(Into::into)
        })
        .or_else(|| record.message(*record.journal.excerpts.get(&seq)?));
    let Some(message) = message else {
        return record.words(seq);
    };
    let words = message.words();
    let mut text = typed(frame::excerpted(&words)).into_owned();
    if message.images().next().is_some() {
        text += "\n[image]";
    }
    text
}

fn rules(text: &str) -> Vec<String> {
    let lines = text.split_inclusive(['\n', '。']);
    let sentences = lines
        .flat_map(|line| line.split_inclusive(". "))
        .map(str::trim);
    let rules = sentences.filter(|it| it.len() <= RULE_BYTES && states_a_rule(it));
    rules.map(str::to_owned).collect()
}

/// The starts of the lines that offer a choice, such as `A) …`, `2. …` or `**Option 1**`.
fn options(text: &str) -> Vec<String> {
    let is_option = |line: &&str| {
        let line = line.trim_start_matches(['#', '*', '-', '(', ' ']);
        let is_numbered = matches!(
            line.as_bytes(),
            [b'A'..=b'F' | b'1'..=b'9', b')' | b'.' | b':', ..]
        );
        is_numbered
            || ["Option ", "方案", "选项"]
                .iter()
                .any(|word| line.starts_with(word))
    };
    let start = |line: &str| {
        line.get(..line.floor_char_boundary(OPTION_BYTES))
            .map(str::to_owned)
    };
    text.lines()
        .map(str::trim)
        .filter(is_option)
        .filter_map(start)
        .collect()
}

#[derive(Deserialize)]
struct Question {
    question: String,
    #[serde(default)]
    options: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    label: String,
    description: Option<String>,
}

fn questions(json: &str) -> String {
    let arguments = Arguments::new(json);
    match arguments.get::<Vec<Question>>("questions") {
        Some(questions) => spelled(&questions),
        None => match (
            arguments.text(&["question"]),
            arguments.text(&["options", "follow_up"]),
        ) {
            (Some(question), Some(options)) => format!("{question}\n{options}"),
            (question, _) => question.unwrap_or_else(|| json.to_owned()),
        },
    }
}

fn spelled(questions: &[Question]) -> String {
    let mut text = String::new();
    for Question { question, options } in questions {
        text += &format!("{question}\n");
        for (number, Choice { label, description }) in (1..).zip(options) {
            let description = description.as_ref().map(|it| format!(": {it}"));
            text += &format!("{number}. {label}{}\n", description.unwrap_or_default());
        }
    }
    text
}

/// What the user chose and wrote, or nothing while the question is still open.
fn answers(output: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Answer {
        #[serde(default)]
        id: String,
        #[serde(default)]
        selected: Vec<String>,
        custom: Option<String>,
    }
    #[derive(Deserialize)]
    struct Chosen {
        answers: Vec<String>,
    }
    let output = feedback(output).unwrap_or(output);
    let result = Arguments::new(output);
    if let Some(by_id) = result.get::<BTreeMap<String, Chosen>>("answers") {
        let spell = |(id, chosen): (String, Chosen)| {
            format!("{id} = {}\n", serde_json::json!(chosen.answers))
        };
        return (!by_id.is_empty()).then(|| by_id.into_iter().map(spell).collect());
    }
    if result.get("pending") == Some(true) {
        return None;
    }
    let Some(answers) = result.get::<Vec<Answer>>("answers") else {
        // The words that one harness puts around the answers are not the user's.
        let bare = output.trim_start_matches("User has answered your questions: ");
        let end = ". You can now continue with the user's answers in mind.";
        return Some(bare.trim_end_matches(end).to_owned());
    };
    // A late answer is far from its call, and brings its questions along.
    let mut text = spelled(&result.get::<Vec<Question>>("questions").unwrap_or_default());
    for answer in answers {
        let chosen: Vec<_> = answer.selected.into_iter().chain(answer.custom).collect();
        text += &format!("{} = {}\n", answer.id, serde_json::json!(chosen));
    }
    Some(text)
}
