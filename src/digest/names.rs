//! The identifiers, files and hashes that the agent is likely to need again and could not guess.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::bytes::{NoExpand, Regex};

use super::Language;
use super::quoting::ends;
use super::section::Scale;
use super::timeline::{Said, Timeline};
use super::wording::Topic;
use crate::model::{Block, Kind};
use crate::text::pattern;

/// How much text is searched: of one block, of all folded messages, and of all kept ones.
const BLOCK_BYTES: usize = 40_000;
const FOLDED_BYTES: usize = 500_000;
const KEPT_BYTES: usize = 200_000;
const MAX_NAMES: usize = 700;
/// A mention this many messages back counts half.
const HALF_AGE: f64 = 20.0;

/// The keys of a call's arguments, and escapes, whose letter would stick to the next name.
static JSON_NOISE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\\\\n|\\[\\nrt]|[{,] ?"[\w-]+":"#));
static TEXT_NOISE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\n|\x1b\[[\d;]*m"));

/// Names, the likeliest first.
pub(super) struct Names(Vec<String>);

impl Names {
    /// Each message adds to the names in it, by how recent it is and by who used them.
    pub fn rank(timeline: &Timeline) -> Self {
        let (kept, folded) = (
            texts(timeline, true, KEPT_BYTES),
            texts(timeline, false, FOLDED_BYTES),
        );
        let mut in_view = BTreeSet::new();
        kept.iter()
            .for_each(|text| each_name(&text.text, |name| _ = in_view.insert(name)));
        let mut scores = BTreeMap::<&str, f64>::new();
        for Text { text, age, weight } in &folded {
            let mut names = Vec::new();
            each_name(text, |name| names.push(name));
            names.sort_unstable();
            names.dedup();
            let all = names.len() as f64;
            names.retain(|name| !in_view.contains(name));
            // A text that shares names with what is in view is about the work in hand.
            let bearing = 0.2 + (all - names.len() as f64) / (all + 2.0);
            let score = weight * bearing / (1.0 + *age as f64 / HALF_AGE);
            names
                .into_iter()
                .for_each(|name| *scores.entry(name).or_default() += score);
        }
        // A long name must earn its room.
        let mut ranked: Vec<_> = scores
            .into_iter()
            .map(|(name, score)| (score / (name.len() + 10) as f64, name))
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        Self(
            ranked
                .into_iter()
                .take(MAX_NAMES)
                .map(|(_, name)| name.to_owned())
                .collect(),
        )
    }

    pub fn none() -> Self {
        Self(Vec::new())
    }

    /// The section, with as many names as fit and none that `shown` already has.
    pub fn write(&self, room: u64, shown: &str, scale: Scale, language: Language) -> String {
        let mut known = BTreeSet::new();
        each_name(shown.as_bytes(), |name| _ = known.insert(name));
        let fresh: Vec<_> = self
            .0
            .iter()
            .map(String::as_str)
            .filter(|name| !known.contains(name))
            .collect();
        let heading = Topic::Names.heading(0, language);
        let write = |count: usize| match fresh.get(..count) {
            Some([]) | None => String::new(),
            Some(names) => format!("{heading}> {}\n", names.join(" ")),
        };
        let counts: Vec<_> = (1..=fresh.len()).collect();
        write(counts.partition_point(|count| scale.cost(&write(*count)) <= room))
    }
}

struct Text {
    /// Redacted, since a credential looks just like a name.
    text: Vec<u8>,
    age: usize,
    weight: f64,
}

fn texts(timeline: &Timeline, is_kept: bool, mut bytes: usize) -> Vec<Text> {
    let mut texts = Vec::new();
    for (age, Said { node, message, .. }) in timeline
        .recent
        .iter()
        .filter(|said| said.is_kept == is_kept)
        .enumerate()
    {
        for block in &message.blocks {
            let (text, weight) = match (block, node.kind) {
                (_, Kind::Digest | Kind::Report | Kind::Context | Kind::Notice) if !is_kept => {
                    continue;
                }
                (_, Kind::Result) if timeline.is_rewind => continue,
                (Block::Call { arguments, .. }, _) => (arguments, 3.0),
                (Block::Text(text), Kind::User | Kind::Assistant) => (text, 3.0),
                (Block::Text(text) | Block::Reasoning(text), _) => (text, 1.0),
                (Block::Image(_) | Block::Other { .. }, _) => continue,
            };
            let Some(rest) = bytes.checked_sub(text.len().min(BLOCK_BYTES)) else {
                return texts;
            };
            let text = ends(text, BLOCK_BYTES);
            let noise = if matches!(block, Block::Call { .. }) {
                &JSON_NOISE
            } else {
                &TEXT_NOISE
            };
            let text = noise
                .replace_all(text.as_bytes(), NoExpand(b" "))
                .into_owned();
            texts.push(Text { text, age, weight });
            bytes = rest;
        }
    }
    texts
}

/// Finds `file.ext`, `snake_case`, `camelCase`, `kebab-case-1` and hashes.
fn each_name<'a>(text: &'a [u8], mut found: impl FnMut(&'a str)) {
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let runs = text
        .split(|byte| !is_part(byte))
        .filter(|run| (6..=100).contains(&run.len()));
    for run in runs
        .filter_map(|run| str::from_utf8(run).ok())
        .map(|run| run.trim_matches(['.', '-']))
    {
        let is_file = |(stem, extension): (&str, &str)| {
            stem.len() >= 3
                && (1..=4).contains(&extension.len())
                && extension.bytes().all(|it| it.is_ascii_lowercase())
        };
        if run.rsplit_once('.').is_some_and(is_file) {
            found(run);
        } else {
            run.split('.')
                .filter(|word| is_coined(word.as_bytes()))
                .for_each(&mut found);
        }
    }
}

fn is_coined(word: &[u8]) -> bool {
    let is_joint = |[a, b]: &[u8; 2]| {
        a.is_ascii_lowercase() && b.is_ascii_uppercase() || a.is_ascii_alphabetic() && *b == b'_'
    };
    let has = |class: fn(&u8) -> bool| word.iter().any(class);
    let is_hash = || {
        has(u8::is_ascii_digit)
            && has(u8::is_ascii_lowercase)
            && word.iter().all(|it| it.is_ascii_hexdigit() || *it == b'-')
    };
    let is_slug =
        || has(u8::is_ascii_lowercase) && word.iter().filter(|byte| **byte == b'-').count() >= 2;
    (6..=64).contains(&word.len()) && (word.array_windows().any(is_joint) || is_hash() || is_slug())
}
