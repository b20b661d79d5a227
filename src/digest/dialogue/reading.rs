//! A line's label and text, and what a cut of it must keep.

use serde::Deserialize;

use super::lines::{Line, Role};
use crate::digest::failure::causes;
use crate::digest::frame;
use crate::digest::passage::{Passage, Stress};
use crate::digest::quoting::{line, plain};
use crate::digest::record::Record;
use crate::model::{Kind, Seq};
use crate::session::journal::{Arguments, Speech, TYPED_BYTES, Voice, states_a_rule, typed};

/// A paste that was never excerpted is searched for failures up to this size, and only by the fold that takes it.
const SEARCHED_BYTES: u64 = 16_000_000;
/// A text of so many lines, and without a rule, is taken for a log.
const LOG_LINES: usize = 40;
const FAILURE_LINES: usize = 8;
/// A longer sentence is not a rule but a paragraph.
const RULE_BYTES: usize = 300;
/// How much of an option tells which it is.
const OPTION_BYTES: usize = 110;
const ID_BYTES: usize = 80;

/// `is_answered`: the user's next message is short, and refers to this one.
pub(super) fn passage(entry: &Line, is_answered: bool, record: &Record) -> Passage {
    let language = record.language;
    let label = |seq: Seq, who: &str| {
        let mut label = format!("[{seq}] {who}");
        if entry.times > 1 && !entry.is_short_answer() {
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
    match entry.role {
        Role::Request(speech) => {
            let (seq, who, text) = request(speech, record);
            Passage::new(label(seq, &who), &text).keeping(|clean| telling(clean, &text))
        }
        Role::Reply => {
            let passage = assistant(language.pick("Assistant", "助手"), &record.words(entry.seq));
            if is_answered {
                passage.stressing(Stress::End).keeping(options)
            } else {
                passage
            }
        }
        Role::Remark => assistant(
            language.pick("Assistant, while working", "助手（工作途中）"),
            &record.words(entry.seq),
        ),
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
            let who = match node.kind {
                Kind::Report => language.pick(
                    format!("Report of an exploration that ended at {last}"),
                    format!("一段探索的报告（至 {last}）"),
                ),
                _ if node.shadowed.is_empty() => {
                    language.pick("An earlier record", "此前的记录").into()
                }
                _ => language.pick(
                    format!("A summary of {first} to {last}"),
                    format!("{first} 至 {last} 的摘要"),
                ),
            };
            let text = record.words(node.seq);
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
        Voice::Answer(_) | Voice::LateAnswer => match answers(&record.words(seq)) {
            Some(text) => (language.pick("User, answering", "用户回答").into(), text),
            None => (
                language
                    .pick("No answer came in time", "未及时得到回答")
                    .into(),
                String::new(),
            ),
        },
        Voice::Refusal(step) => {
            let call = record
                .journal
                .steps
                .get(*step)
                .map(|it| record.describe(it));
            let call = call.unwrap_or_default();
            let output = record.words(seq);
            let leads = ["the user said:", "feedback:"];
            let reason = leads.iter().find_map(|lead| output.split_once(lead));
            let reason = reason.map_or("", |(_, reason)| reason);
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
        Voice::User | Voice::Reply | Voice::Remark { .. } => {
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

/// Of a paste that an excerpt has replaced, only the excerpt is read.
fn users_words(seq: Seq, record: &Record) -> String {
    let history = record.history;
    let is_large = record.bytes(seq) > TYPED_BYTES as u64;
    let excerpt = record.journal.excerpts.get(&seq).filter(|_| is_large);
    let message = excerpt
        .and_then(|it| record.message(*it))
        .or_else(|| record.message(seq));
    let is_searched =
        history.session.surface.is_visible(seq) && record.bytes(seq) <= SEARCHED_BYTES;
    let message = message.or_else(|| {
        is_searched
            .then(|| history.messages(seq).pop())?
            .map(Into::into)
    });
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

/// The rules of a long request, or the failures in a pasted log.
fn telling(clean: &str, whole: &str) -> Vec<String> {
    let rules = if whole.len() <= TYPED_BYTES {
        rules(clean)
    } else {
        Vec::new()
    };
    if rules.is_empty() && whole.lines().nth(LOG_LINES).is_some() {
        causes(&plain(whole), FAILURE_LINES)
    } else {
        rules
    }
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
        None => arguments
            .text(&["question"])
            .unwrap_or_else(|| json.to_owned()),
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
    let result = Arguments::new(output);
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
