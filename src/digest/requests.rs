//! The user's own words: which of them are kept when not all fit, and how long ones are shortened.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Language;
use super::call::Deed;
use super::outcome::Outcome;
use super::quoting::{GAP, block, ends, line};
use super::section::{Entry, Scale, Section};
use super::timeline::{Timeline, words};
use super::wording::Topic;
use crate::model::{Kind, Message, Seq};
use crate::session::Id;
use crate::text::{ExcerptOptions, excerpt, pattern, redact};

/// A request of up to this many characters is kept whole or not at all.
const SHORT_CHARS: usize = 500;
/// What a long request may cost at least and at most. The first and the latest get [`FAVOUR`] times that most.
const LONG_COST: (u64, u64) = (100, 800);
const FAVOUR: u64 = 4;
/// A percentage of the room.
const FIRST_SHARE: u64 = 60;
/// A longer text is a paste, never shown whole.
const PASTE_BYTES: usize = 16_000;
/// How many bytes are searched for failures: of the newest paste, and of all older ones together.
const SEARCHED_BYTES: (usize, usize) = (16_000_000, 500_000);

/// Words with which people lay down rules.
static RULE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(?i:never|always|must|do not|don'?t|avoid|only|remember|from now on|make sure|rule|prefer|instead of)\b|",
        "(?u:don’t|不要|不得|不能|不许|不准|禁止|必须|务必|一律|始终|永远|记住|以后|只能|只用|别[用改动删再])",
    ))
});

/// In order of claim on the room.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Latest(Reverse<Seq>),
    Opening(Seq),
    /// By its distance from either end of the list of rules.
    Rule(usize),
    Other(Reverse<Seq>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Length {
    Short,
    Long,
    Paste,
    /// A paste of which only the ends were kept.
    Ends,
}

struct Request {
    seq: Seq,
    label: String,
    text: String,
    /// When it was first said, if it was repeated.
    first: Seq,
    length: Length,
}

struct Candidate {
    request: Request,
    claim: Claim,
    /// The entry uncut, and its cost, unless it is a paste.
    whole: Option<(String, u64)>,
    favour: u64,
}

pub(super) struct Requests {
    /// In order of claim.
    candidates: Vec<Candidate>,
    total: usize,
    heading: u64,
    scale: Scale,
}

impl Requests {
    pub fn new(timeline: &Timeline, scale: Scale, language: Language) -> Self {
        let requests = gather(timeline, language);
        let total = requests.len();
        let mut ranked: Vec<_> = claims(&requests).into_iter().zip(requests).collect();
        ranked.sort_by_key(|(claim, _)| *claim);
        let (oldest, newest) = (
            ranked.iter().map(|it| it.1.first).min(),
            ranked.iter().map(|it| it.1.seq).max(),
        );
        let (mut candidates, mut sum) = (Vec::new(), 0);
        for (claim, request) in ranked {
            let whole = request
                .is_typed()
                .then(|| block(&request.label, &redact(&request.text)));
            let whole = whole
                .map(|text| (scale.cost(&text), text))
                .map(|(cost, text)| (text, cost));
            let favour = if Some(request.first) == oldest || Some(request.seq) == newest {
                FAVOUR
            } else {
                1
            };
            let candidate = Candidate {
                request,
                claim,
                whole,
                favour,
            };
            sum += candidate.cost(0);
            candidates.push(candidate);
            if sum > scale.room + 2000 {
                break;
            }
        }
        Self {
            candidates,
            total,
            heading: Topic::Requests.cost(total, scale, language),
            scale,
        }
    }

    /// What they take of `room` before any other section: enough for all at their shortest, up to
    /// [`FIRST_SHARE`], and past that for the latest and the opening ones.
    pub fn first_claim(&self, room: u64) -> u64 {
        let essential = self
            .candidates
            .iter()
            .take_while(|it| matches!(it.claim, Claim::Latest(_) | Claim::Opening(_)));
        let all = self.cost(self.candidates.iter(), 0);
        all.min(room * FIRST_SHARE / 100)
            .max(self.cost(essential, 0))
            .min(room)
    }

    /// The most room that they can use.
    pub fn most(&self) -> u64 {
        self.cost(self.candidates.iter(), LONG_COST.1)
    }

    fn cost<'a>(&self, chosen: impl Iterator<Item = &'a Candidate>, allowance: u64) -> u64 {
        chosen
            .map(|it| it.cost(allowance))
            .reduce(|a, b| a + b)
            .map_or(0, |sum| sum + self.heading)
    }

    /// As many requests as fit at their shortest. Long ones then share what is left.
    pub fn section(&self, room: u64) -> Section {
        let mut left = room.saturating_sub(self.heading);
        let fits = |candidate: &&Candidate| {
            left.checked_sub(candidate.cost(0))
                .map(|rest| left = rest)
                .is_some()
        };
        let chosen: Vec<_> = self.candidates.iter().filter(fits).collect();
        let mut allowances = (0..=LONG_COST.1).rev().step_by(10);
        let allowance = allowances
            .find(|it| self.cost(chosen.iter().copied(), *it) <= room)
            .unwrap_or(0);
        let mut entries: Vec<_> = chosen
            .iter()
            .map(|it| it.entry(it.cost(allowance), self.scale))
            .collect();
        if entries.is_empty() {
            entries.extend(
                self.candidates
                    .first()
                    .map(|latest| latest.entry(left, self.scale)),
            );
        }
        Section {
            topic: Topic::Requests,
            entries,
            total: self.total,
        }
    }
}

impl Request {
    fn is_typed(&self) -> bool {
        matches!(self.length, Length::Short | Length::Long)
    }

    /// The entry, cut to cost at most `room`.
    fn shortened(&self, room: u64, scale: Scale) -> String {
        let Self { label, text, .. } = self;
        let clean = if self.is_typed() {
            Cow::Owned(redact(text))
        } else {
            Cow::Borrowed(text)
        };
        let rules = if self.is_typed() {
            rules_in(&clean)
        } else {
            Vec::new()
        };
        // An excerpt's notes need room, and only a log has failures to find.
        if room >= 400
            && self.length != Length::Ends
            && rules.is_empty()
            && text.lines().nth(40).is_some()
        {
            let log = redact(text);
            scale.shrink(room, room * 7 / 8, |tokens| {
                block(label, &excerpt(&log, &ExcerptOptions::new(tokens)))
            })
        } else {
            scale.shrink(room, room * 5, |bytes| {
                block(label, &ends_and_rules(&clean, &rules, bytes as usize))
            })
        }
    }
}

impl Candidate {
    fn cost(&self, allowance: u64) -> u64 {
        let cut = (allowance * self.favour).max(LONG_COST.0);
        self.whole.as_ref().map_or(cut, |(_, cost)| {
            if self.request.length == Length::Short {
                *cost
            } else {
                cut.min(*cost)
            }
        })
    }

    fn entry(&self, room: u64, scale: Scale) -> Entry {
        let whole = self
            .whole
            .as_ref()
            .filter(|(_, cost)| *cost <= room)
            .map(|(whole, _)| whole.clone());
        Entry {
            place: self.request.seq.0,
            text: whole.unwrap_or_else(|| self.request.shortened(room, scale)),
        }
    }
}

/// The sentences that state a rule.
fn rules_in(text: &str) -> Vec<&str> {
    let sentences = text
        .split_inclusive(['\n', '。'])
        .flat_map(|line| line.split_inclusive(". "));
    sentences
        .map(str::trim)
        .filter(|it| it.len() <= 300 && RULE.is_match(it.as_bytes()))
        .collect()
}

/// A text's ends, and between them, in up to half of the bytes, the rules that they miss.
fn ends_and_rules(text: &str, rules: &[&str], bytes: usize) -> String {
    let mut middle = String::from(GAP);
    let least = ends(text, bytes / 2);
    for rule in rules.iter().filter(|rule| !least.contains(**rule)) {
        if middle.len() + rule.len() <= bytes / 2 && !middle.contains(rule) {
            middle.extend([rule, GAP]);
        }
    }
    if middle == GAP {
        ends(text, bytes)
    } else {
        least.replacen(GAP, &middle, 1)
    }
}

/// The distinct requests and answers to questions, newest first.
fn gather(timeline: &Timeline, language: Language) -> Vec<Request> {
    let (mut requests, mut known) = (Vec::<Request>::new(), BTreeMap::new());
    let mut searchable = SEARCHED_BYTES.0;
    for node in timeline
        .originals
        .iter()
        .rev()
        .filter(|node| node.kind == Kind::User)
    {
        let Some((seq, message)) = timeline.history.whole_message(node) else {
            continue;
        };
        let mut text = typed(&message);
        let is_paste = text.len() > PASTE_BYTES;
        let is_searched = !is_paste || text.len() <= searchable;
        if !is_searched {
            text = ends(&text, PASTE_BYTES);
        } else if is_paste {
            searchable = (searchable - text.len()).min(SEARCHED_BYTES.1);
        }
        let place = *known.entry(Id::of(&text)).or_insert(requests.len());
        match requests.get_mut(place) {
            Some(repeated) => repeated.first = seq,
            None => {
                let length = match (is_paste, is_searched) {
                    (true, true) => Length::Paste,
                    (true, false) => Length::Ends,
                    _ if text.chars().nth(SHORT_CHARS).is_some() => Length::Long,
                    _ => Length::Short,
                };
                requests.push(Request {
                    seq,
                    label: format!("[{seq}]"),
                    text,
                    first: seq,
                    length,
                });
            }
        }
    }
    for step in timeline
        .folded_steps()
        .filter(|step| step.outcome == Outcome::Passed)
    {
        if let Deed::Ask(question) = &step.deed {
            let (seq, asked) = (step.answered, language.pick("in answer to:", "回答提问："));
            let label = format!("[{seq}] {asked} {}", line(question, 200));
            requests.push(Request {
                seq,
                label,
                text: ends(&step.output, 600),
                first: seq,
                length: Length::Short,
            });
        }
    }
    requests.retain(|request| !request.text.is_empty());
    requests.sort_by_cached_key(|request| Reverse(request.seq));
    requests
}

/// A message without what a harness put into it.
fn typed(message: &Message) -> String {
    static INJECTED: LazyLock<Regex> = LazyLock::new(|| {
        let tags =
            "system-reminder|local-command-[a-z]+|command-message|bash-(?:input|stdout|stderr)";
        pattern(&format!(
            r"(?ms)^[ \t]*(?:<(?:{tags})>.*?</(?:{tags})>)+|^\[Request interrupted by user[a-z ]*\]|\A(?:Base directory for this skill: |<task-notification>).*"
        ))
    });
    let text = words(message);
    let may_be_injected = text.contains("</") || text.starts_with(['[', 'B']);
    let text = if may_be_injected && text.len() <= SEARCHED_BYTES.1 {
        String::from_utf8_lossy(&INJECTED.replace_all(text.as_bytes(), b"")).into_owned()
    } else {
        text
    };
    let text = text.trim();
    let inside = |tag: &str| {
        Some(
            text.split_once(&format!("<{tag}>"))?
                .1
                .split_once(&format!("</{tag}>"))?
                .0
                .trim(),
        )
    };
    if text.starts_with("<command-name>") {
        // A slash command says something only through its arguments.
        let command = inside("command-name")
            .zip(inside("command-args").filter(|arguments| !arguments.is_empty()));
        return command
            .map(|(name, arguments)| format!("{name} {arguments}"))
            .unwrap_or_default();
    }
    let image = if message.images().next().is_some() {
        "\n[image]"
    } else {
        ""
    };
    [text, image].concat()
}

/// The claim of each request, given newest first.
fn claims(requests: &[Request]) -> Vec<Claim> {
    let mut firsts: Vec<_> = requests.iter().map(|request| request.first).collect();
    firsts.sort_unstable();
    let opening = firsts.get(4).or(firsts.last()).copied().unwrap_or_default();
    let is_rule = |it: &Request| it.is_typed() && RULE.is_match(it.text.as_bytes());
    let mut rules: Vec<_> = requests
        .iter()
        .filter(|it| is_rule(it))
        .map(|it| it.first)
        .collect();
    rules.sort_unstable();
    // "Yes" and "go on" do not count among the last three.
    let tells = |request: &&Request| request.length == Length::Short && request.text.len() >= 20;
    let latest: Vec<_> = requests
        .iter()
        .filter(tells)
        .take(3)
        .chain(requests.first())
        .map(|it| it.seq)
        .collect();
    let claim = |request: &Request| match rules.binary_search(&request.first) {
        _ if latest.contains(&request.seq) => Claim::Latest(Reverse(request.seq)),
        _ if request.first <= opening => Claim::Opening(request.first),
        Ok(at) => Claim::Rule(at.min(rules.len() - at)),
        Err(_) => Claim::Other(Reverse(request.seq)),
    };
    requests.iter().map(claim).collect()
}
