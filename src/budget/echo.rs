//! A figure that the request itself contains is an echo, and not the server's word.

use super::server::{Server, nine_tenths};
use super::{Budget, Detection};
use crate::model::Change;
use crate::session::journal::LONGEST_READ;
use crate::session::{History, Node};
use crate::text::{Classification, Classifier, Failure};

/// A figure alone is in many an innocent text. With this many words before it and one after, it is a quotation.
const WORDS_BEFORE: usize = 2;
/// So many messages are the last turn or two. Reading all would cost every true overflow a pass over its session.
const RECENT_MESSAGES: usize = 16;

/// A refusal with figures. They may be the request's own words, which only the request's text can tell.
#[derive(Clone)]
pub(super) struct Quotation {
    failure: Failure,
    /// What was known before it.
    before: Server,
    is_echo: Option<bool>,
}

impl Budget {
    /// Notes a failure's figures, to be compared with the request. Whether they have been, and were its own words.
    pub(super) fn is_a_known_echo(&mut self, failure: &Failure, detection: &Detection) -> bool {
        let is_same = |it: &Quotation| it.failure.message == failure.message;
        if !self.quotation.as_deref().is_some_and(is_same) {
            let states_figures = detection.overflow && detection.reading.limit.is_some();
            self.quotation = states_figures.then(|| {
                Box::new(Quotation {
                    failure: failure.clone(),
                    before: self.server(),
                    is_echo: None,
                })
            });
        }
        self.quotation.as_ref().and_then(|it| it.is_echo) == Some(true)
    }

    /// Takes back what the newest failure taught, if it only quotes the request.
    pub fn rule_out_an_echo(&mut self, history: History, classifier: &Classifier) {
        let quotation = self.quotation.as_deref_mut();
        let unchecked = quotation.filter(|it| it.is_echo.is_none());
        let Some((quotation, detection)) = unchecked.zip(self.failure.as_ref()) else {
            return;
        };
        // A count that agrees with our own is about this very request, or one that was pasted just now.
        let expected = quotation.before.tokens.scaled(self.asked.tokens);
        let agrees = |count: u64| nine_tenths(count.max(expected)) <= count.min(expected);
        let mut nodes = newest_first(history);
        if detection.reading.requested.is_some_and(agrees) {
            nodes.truncate(RECENT_MESSAGES);
            nodes.retain(|node| node.size.bytes <= LONGEST_READ as u64);
        }
        let said = nodes.into_iter().map(|node| text_of(node, history));
        quotation.is_echo = is_quoted(&quotation.failure.message, &detection.reading, said);
        if quotation.is_echo == Some(true) {
            let (before, failure) = (quotation.before, quotation.failure.clone());
            self.restore(before);
            self.shown = None;
            self.fail(&failure, history.session, classifier);
        }
    }
}

/// Whether every figure that was read from a refusal's `text` stands, in the same words, in the request.
/// A trial's request also holds what its `changes` write. There is no answer while the log does not give the
/// request back.
pub(super) fn is_echo(
    text: &str,
    reading: &Classification,
    history: History,
    changes: &[Change],
) -> Option<bool> {
    let written = changes.iter().map(|it| Some(written(it).to_owned()));
    let nodes = newest_first(history).into_iter();
    let logged = nodes.map(|node| text_of(node, history));
    is_quoted(text, reading, written.chain(logged))
}

fn newest_first(history: History<'_>) -> Vec<&Node> {
    let mut nodes: Vec<_> = history.session.surface.iter().collect();
    nodes.reverse();
    nodes
}

fn text_of(node: &Node, history: History) -> Option<String> {
    Some(history.message(node)?.text().into_owned())
}

fn is_quoted(
    text: &str,
    reading: &Classification,
    request: impl Iterator<Item = Option<String>>,
) -> Option<bool> {
    let figures = reading.limit.into_iter().chain(reading.requested);
    let mut unquoted: Vec<Vec<&str>> = figures.map(|figure| phrases(text, figure)).collect();
    // A figure that was worked out, or spelled as `32k`, cannot be looked for.
    unquoted.retain(|phrases| !phrases.is_empty());
    if unquoted.is_empty() {
        return Some(false);
    }
    for said in request {
        let said = said?;
        unquoted.retain(|phrases| !phrases.iter().any(|phrase| said.contains(phrase)));
        if unquoted.is_empty() {
            return Some(true);
        }
    }
    Some(false)
}

fn written(change: &Change) -> &str {
    match change {
        Change::Fold { digest, .. } => digest,
        Change::Replace { content, .. } | Change::Shorten { content, .. } => &content.text,
        Change::Point { .. } | Change::DropImages { .. } => "",
    }
}

/// Each place where `text` spells `figure`, with the words around it.
fn phrases(text: &str, figure: u64) -> Vec<&str> {
    // A server quotes in JSON, where quotation marks and line breaks are not what they were in the request.
    let runs = text.split(['"', '\\']);
    runs.flat_map(|run| {
        let words: Vec<(usize, &str)> = run
            .split_inclusive(' ')
            .scan(0, |at, word| {
                Some((std::mem::replace(at, *at + word.len()), word))
            })
            .collect();
        let around = |nth: usize| {
            let (start, _) = words.get(nth.saturating_sub(WORDS_BEFORE))?;
            let (end, last) = words.get(nth + 1).or(words.last())?;
            let phrase = run.get(*start..end + last.len())?;
            let phrase = phrase.trim_matches(|c: char| !c.is_alphanumeric());
            phrase.contains(char::is_alphabetic).then_some(phrase)
        };
        let spells = |word: &str| {
            let digits: String = word.chars().filter(char::is_ascii_digit).collect();
            digits.parse() == Ok(figure)
        };
        let places = words.iter().enumerate().filter(|(_, (_, it))| spells(it));
        places
            .filter_map(|(nth, _)| around(nth))
            .collect::<Vec<_>>()
    })
    .collect()
}
