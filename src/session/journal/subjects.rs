//! Which of the user's requests share a subject, so that none is shown without the later ones that may have changed it.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, DefaultHasher};

use super::ending::{head, tail};
use super::speech::Speech;
use crate::model::Seq;
use crate::session::node::Id;

/// A word that more requests use is the session's vocabulary, and no subject of one.
const RARE_USES: usize = 16;
/// So many letters tell a word in any inflection.
const WORD_LETTERS: usize = 5;
const SHORTEST_WORD: usize = 3;
/// The starts of words that name no subject, in sorted order.
const FILLERS: &[&str] = &[
    "about", "after", "again", "all", "also", "alway", "and", "any", "are", "avoid", "befor",
    "but", "can", "could", "does", "don", "each", "every", "for", "from", "has", "have", "how",
    "inste", "into", "its", "just", "let", "like", "make", "must", "need", "never", "not", "now",
    "one", "only", "our", "pleas", "prefe", "remem", "shoul", "some", "sure", "than", "that",
    "the", "them", "then", "there", "these", "they", "this", "use", "want", "was", "what", "when",
    "which", "why", "will", "with", "would", "you", "your",
];

#[derive(Debug, Default)]
struct Uses {
    /// One more than [`RARE_USES`] at most.
    first: Vec<Seq>,
    /// The requests that state a rule or change course.
    steering: Vec<Seq>,
}

#[derive(Debug, Default)]
pub(crate) struct Subjects {
    uses: HashMap<Id, Uses, BuildHasherDefault<DefaultHasher>>,
    /// The requests that take something back, which they need not name.
    retractions: Vec<Seq>,
}

impl Subjects {
    /// People type before and after what they paste, so the ends are enough.
    pub(super) fn note(&mut self, speech: &Speech, text: &str) {
        let seq = speech.seq;
        self.retractions.extend(speech.retracts.then_some(seq));
        let start = head(text);
        let end = tail(text.get(start.len()..).unwrap_or_default());
        for word in words(start).chain(words(end)) {
            let Uses { first, steering } = self.uses.entry(word).or_default();
            if first.len() <= RARE_USES && first.last() != Some(&seq) {
                first.push(seq);
            }
            if speech.steers() && steering.last() != Some(&seq) {
                steering.push(seq);
            }
        }
    }

    /// The requests after `seq` that may have changed what `text` asks for, the newest first.
    pub fn later(&self, text: &str, seq: Seq) -> Vec<Seq> {
        let mut words: Vec<_> = words(text).collect();
        words.sort_unstable();
        words.dedup();
        let uses = words.iter().filter_map(|word| self.uses.get(word));
        let lists = uses.map(|it| {
            if it.first.len() <= RARE_USES {
                &it.first
            } else {
                &it.steering
            }
        });
        let all = lists.chain([&self.retractions]).flatten().copied();
        let mut later: Vec<_> = all.filter(|it| *it > seq).collect();
        later.sort_unstable_by(|a, b| b.cmp(a));
        later.dedup();
        later
    }
}

/// Chinese has no spaces, so each pair of its letters counts as a word.
fn words(text: &str) -> impl Iterator<Item = Id> {
    let is_chinese = |letter: char| ('一'..='鿿').contains(&letter);
    let spaced = text.split(move |it: char| !it.is_alphanumeric() || is_chinese(it));
    let spaced = spaced
        .filter(|word| word.len() >= SHORTEST_WORD)
        .filter_map(|word| {
            let start: String = word
                .chars()
                .take(WORD_LETTERS)
                .flat_map(char::to_lowercase)
                .collect();
            FILLERS
                .binary_search(&&*start)
                .is_err()
                .then(|| Id::of(&start))
        });
    let text = if text.is_ascii() { "" } else { text };
    let pairs = text.char_indices().zip(text.char_indices().skip(1));
    let pairs =
        pairs.filter(move |((_, first), (_, second))| is_chinese(*first) && is_chinese(*second));
    spaced.chain(
        pairs
            .filter_map(|((from, _), (to, last))| text.get(from..to + last.len_utf8()).map(Id::of)),
    )
}
