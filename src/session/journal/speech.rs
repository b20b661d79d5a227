//! Who said something, and what can be told of it without keeping its text.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::ending::{head, tail};
use super::written;
use crate::model::Seq;
use crate::session::node::Id;
use crate::text::pattern;

/// A longer message of the user's is a paste: it is not searched for rules or for what a harness put into it.
pub(crate) const TYPED_BYTES: usize = 16_000;

/// One contribution to the dialogue.
#[derive(Clone, Debug)]
pub(crate) struct Speech {
    pub seq: Seq,
    pub voice: Voice,
    /// Who it is, where several people or assistants speak.
    pub speaker: Option<Box<str>>,
    pub bytes: usize,
    /// The same for a text that is said again.
    pub print: Id,
    /// The same for texts of several lines that were made from one template.
    pub form: Option<Id>,
    pub states_a_rule: bool,
    /// It says that something is to be otherwise.
    pub changes_course: bool,
    /// It takes back something that was said.
    pub retracts: bool,
    /// Unknown for a text of a few words, and for all but the user's.
    pub is_chinese: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Voice {
    User,
    /// The result of the step with this index, which asked the user.
    Answer(usize),
    /// The same, after the call had returned.
    LateAnswer,
    /// What the user said to a report or a call, inside its result.
    Feedback,
    /// The result of the step with this index, which the user declined.
    Refusal(usize),
    /// Another agent, by its id.
    Agent(String),
    Schedule,
    /// A reply without calls, which ended a turn.
    Reply,
    /// What the assistant said beside calls.
    Remark,
}

impl Voice {
    pub fn is_users(&self) -> bool {
        matches!(
            self,
            Self::User | Self::Answer(_) | Self::LateAnswer | Self::Feedback | Self::Refusal(_)
        )
    }

    /// The user's words, or an order that takes their place.
    pub fn is_request(&self) -> bool {
        !matches!(self, Self::Reply | Self::Remark)
    }
}

impl Speech {
    pub(super) fn new(seq: Seq, voice: Voice, text: &str) -> Self {
        let is_users = matches!(voice, Voice::User | Voice::Feedback);
        let is_typed = voice.is_request() && text.len() <= TYPED_BYTES;
        let [turning, retracting] = &*TURNS;
        let retracts = is_typed && retracting.is_match(text.as_bytes());
        let print = if is_typed {
            Id::of(text)
        } else if is_users {
            Id::of(&format!("{}{}{}", head(text), text.len(), tail(text)))
        } else {
            Id::default()
        };
        Self {
            seq,
            voice,
            speaker: None,
            bytes: text.len(),
            print,
            form: is_users.then(|| form(text)).flatten(),
            states_a_rule: is_typed && states_a_rule(text),
            changes_course: retracts || is_typed && turning.is_match(text.as_bytes()),
            retracts,
            is_chinese: is_users.then(|| is_chinese(text)).flatten(),
        }
    }

    pub(super) fn by(self, speaker: Option<&str>) -> Self {
        let speaker = speaker.map(|name| head(name).into());
        Self { speaker, ..self }
    }

    /// Whether it bears on more than its own turn.
    pub fn steers(&self) -> bool {
        self.states_a_rule || self.changes_course
    }
}

/// The first and the last line, without their numbers.
fn form(text: &str) -> Option<Id> {
    const FORM_LINES: usize = 5;
    head(text).lines().nth(FORM_LINES - 1)?;
    let ends = [head(text).lines().next()?, tail(text).lines().next_back()?];
    Some(Id::of(
        &ends.concat().replace(|it: char| it.is_ascii_digit(), ""),
    ))
}

/// The words with which people change course, and those with which they take back what they said.
static TURNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        r"\b(?i:actually|instead|rather|switch|stop|drop|cancel|undo|revert|ignore|forget|allowed|you (may|can)|is (fine|ok))\b|(?u:改成|改为|改用|换成|取消|还是|可以)",
        concat!(
            r"\b(?i:never ?mind|disregard|scrap|scratch that|no longer|any ?more|change of plans?|changed? my mind|second thoughts?|",
            r"after all|take (that|it) back|revoked?|(forget|ignore|drop|lift) (that|what|about|my|the (\w+ )?rules?))\b|",
            "(?u:算了|作废|不再|撤销|撤回|收回|改主意|忘[掉了]我?(刚才|之前))",
        ),
    ]
    .map(pattern)
});

/// What the user said inside a result, as Cline and its kin mark it.
pub(crate) fn feedback(output: &str) -> Option<&str> {
    ["feedback", "user_message", "answer"]
        .iter()
        .find_map(|tag| inside(output, tag))
}

/// Whether a text has one of the words with which people lay down rules.
pub(crate) fn states_a_rule(text: &str) -> bool {
    static RULE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"\b(?i:never|always|must|do not|don'?t|avoid|only|remember|from now on|make sure|rule|prefer|instead of)\b|",
            "(?u:don’t|不要|不得|不能|不许|不准|禁止|必须|务必|一律|始终|永远|记住|以后|只能|只用|别[用改动删再])",
        ))
    });
    RULE.is_match(text.as_bytes())
}

/// People type before and after what they paste, so the first and the last line decide.
fn is_chinese(text: &str) -> Option<bool> {
    /// Fewer words, such as "ok" or a command, say nothing of a language.
    const TELLING_WORDS: usize = 4;
    let count = |line: &str, first, last| {
        line.chars()
            .filter(|it| (first..=last).contains(it))
            .count()
    };
    let lines = [head(text).lines().next()?, tail(text).lines().next_back()?];
    let is_in_chinese = |line: &&str| {
        let is_japanese = count(line, 'ぁ', 'ヿ') > 0;
        !is_japanese && count(line, '一', '鿿') >= line.split_whitespace().count().max(2)
    };
    if lines.iter().any(is_in_chinese) {
        return Some(true);
    }
    let is_telling = !text.is_ascii() || head(text).split_whitespace().count() >= TELLING_WORDS;
    is_telling.then_some(false)
}

/// A user-role text without what a harness put into it.
pub(crate) fn typed(text: &str) -> Cow<'_, str> {
    const TAGS: &[&str] = &[
        "system-reminder",
        "local-command-caveat",
        "local-command-stdout",
        "local-command-stderr",
        "command-message",
        "bash-input",
        "bash-stdout",
        "bash-stderr",
        "task-notification",
        "environment_context",
        "environment_details",
    ];
    let text = text.trim();
    /// How the messages start in which a harness alone speaks.
    const NOTICES: &[&str] = &[
        SKILL_TEXT,
        "<task-notification>",
        "[ERROR] You did not use a tool",
        "Please always provide EXACTLY ONE action",
    ];
    if NOTICES.iter().any(|start| text.starts_with(start)) {
        return "".into();
    }
    if text.starts_with("[TASK RESUMPTION]") {
        return feedback(text).unwrap_or_default().into();
    }
    if let Some(task) = text
        .starts_with("<task>")
        .then(|| inside(text, "task"))
        .flatten()
        && text.ends_with("</environment_details>")
    {
        return task.into();
    }
    if written::is_aiders(text) {
        let own = text
            .split_inclusive('\n')
            .filter(|line| !written::is_aiders_line(line));
        return own.collect::<String>().trim().to_owned().into();
    }
    if let Some((name, (_, words))) = skill(text).zip(text.split_once("\n</skill>")) {
        return format!("/skill:{name} {}", words.trim())
            .trim_end()
            .to_owned()
            .into();
    }
    if text.len() > TYPED_BYTES * 8 || !text.contains("</") && !text.starts_with("[Request ") {
        return text.into();
    }
    if let Some(name) = inside(text, "command-name").filter(|_| text.starts_with("<command-")) {
        // A slash command says something only through its arguments.
        let arguments = inside(text, "command-args").filter(|it| !it.is_empty());
        return arguments.map_or("".into(), |it| format!("{name} {it}").into());
    }
    let (mut kept, mut rest) = (String::new(), text);
    while !rest.is_empty() {
        let start = rest.trim_start_matches([' ', '\t']);
        let after_element = |tag: &&str| {
            let content = start
                .strip_prefix('<')?
                .strip_prefix(tag)?
                .strip_prefix('>')?;
            Some(content.split_once(&format!("</{tag}>"))?.1)
        };
        rest = TAGS.iter().find_map(after_element).unwrap_or_else(|| {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            if !line.starts_with("[Request interrupted by user") {
                kept.extend([line, "\n"]);
            }
            after
        });
    }
    kept.trim().to_owned().into()
}

/// How one harness starts the text of a skill, which it sends as the user's message.
const SKILL_TEXT: &str = "Base directory for this skill: ";

/// The name of the skill whose text a user-role message starts with. pi puts the user's own words after it.
pub(super) fn skill(text: &str) -> Option<&str> {
    let start = head(text).lines().next()?;
    match start.strip_prefix(SKILL_TEXT) {
        Some(folder) => folder.trim().rsplit(['/', '\\']).next(),
        None => Some(start.strip_prefix("<skill name=\"")?.split_once('"')?.0),
    }
}

fn inside<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    Some(rest.split_once(&format!("</{tag}>"))?.0.trim())
}
