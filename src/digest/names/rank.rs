//! Ranking the names in the newest folded messages.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::scan::{Fixed, Usage, add_secrets, each_name, without_noise};
use super::{Name, Names, Source};
use crate::digest::quoting::plain;
use crate::digest::record::{Record, file_of, subject};
use crate::model::{Block, Kind, Message, Seq};
use crate::session::journal::{Deed, Ending, Step, typed, written};

/// How many bytes are read back: of the newest folded messages, and of those in view. This is most of a fold's cost.
const FOLDED_BYTES: u64 = 400_000;
const KEPT_BYTES: u64 = 100_000;
/// What a message counts for at least, since each costs a crossing from the host.
const LEAST_BYTES: u64 = 800;
/// How much of one text is searched, so that a single long file does not drown the rest.
const TEXT_BYTES: usize = 40_000;
/// More than any digest has room for.
const MOST_NAMES: usize = 2000;
/// How many of the places where a name was seen are remembered.
const MOST_SOURCES: usize = 4;
/// A mention this many messages back counts half.
const HALF_AGE: f64 = 20.0;
/// A name that the user or the agent used counts so many times more than one that a tool printed.
const USED_WEIGHT: f64 = 3.0;
/// What a text counts that shares no name with what is in view. One that shares all counts 1 more.
const LEAST_BEARING: f64 = 0.2;
/// A name that a text defines counts so many times more than one that it only uses, which may be the language's own.
const DEFINED_WEIGHT: f64 = 3.0;
/// What a name costs beside its own bytes. A long name takes more room, but a short one is easier to guess.
const NAME_OVERHEAD: usize = 30;

struct Mention<'m> {
    text: Cow<'m, str>,
    source: Source,
    weight: f64,
    /// It lists the variables of an environment, any of which may be a secret.
    is_environment: bool,
}

impl Names {
    /// Each message adds to the names in it, by how recent it is, who used them, and what else it names.
    pub fn new(record: &Record) -> Self {
        let kept = record
            .kept
            .iter()
            .rev()
            .filter(|node| node.kind != Kind::System);
        let kept = read(record, kept.map(|node| node.seq), KEPT_BYTES);
        let folded = read(record, folded_seqs(record), FOLDED_BYTES);
        let mentions = mentions(&folded, record);

        let mut in_view = HashSet::<_, Fixed>::default();
        for text in kept
            .iter()
            .flat_map(|(_, it)| &it.blocks)
            .filter_map(text_of)
        {
            each_name(text, |name, _| _ = in_view.insert(name));
        }
        let (mut secrets, mut values) = (HashSet::default(), HashSet::<_, Fixed>::default());
        let mut scores = HashMap::<&str, (f64, Vec<Source>), Fixed>::default();
        for mention in &mentions {
            add_secrets(&mention.text, &mut secrets);
            let mut names = Vec::new();
            each_name(&mention.text, |name, usage| match usage {
                Usage::Value if mention.is_environment => _ = secrets.insert(name),
                Usage::Value => _ = values.insert(name),
                _ => names.push((name, usage)),
            });
            let mut names = weighed(names);
            let all = names.len() as f64;
            names.retain(|(name, _)| !in_view.contains(name));
            // A text that shares names with what is in view is about the work in hand.
            let bearing = LEAST_BEARING + (all - names.len() as f64) / (all + 2.0);
            for (name, weight) in names {
                let (score, sources) = scores.entry(name).or_default();
                *score += mention.weight * weight * bearing / (name.len() + NAME_OVERHEAD) as f64;
                if sources.len() < MOST_SOURCES && !sources.contains(&mention.source) {
                    sources.push(mention.source);
                }
            }
        }
        let mut ranked: Vec<_> = scores
            .into_iter()
            .filter(|(it, _)| !secrets.contains(it) && !values.contains(it))
            .collect();
        ranked
            .sort_unstable_by(|(a, (of_a, _)), (b, (of_b, _))| of_b.total_cmp(of_a).then(a.cmp(b)));
        let name = |(text, (_, sources)): (&str, _)| Name {
            text: text.to_owned(),
            sources,
        };
        Self {
            ranked: ranked.into_iter().take(MOST_NAMES).map(name).collect(),
            secrets: secrets.into_iter().map(str::to_owned).collect(),
        }
    }
}

/// The texts of these messages, which are newest first.
fn mentions<'m>(messages: &'m [(Seq, Rc<Message>)], record: &Record) -> Vec<Mention<'m>> {
    let oldest = messages.last().map(|(seq, _)| *seq);
    let steps = record
        .steps()
        .rev()
        .map(|(_, step)| step)
        .take_while(|it| Some(it.answered) >= oldest);
    // What a host says of a call that did not run names nothing of the work.
    let has_output = |step: &&Step| match step.ending {
        Ending::Done => true,
        Ending::Failed(_) => matches!(step.deed, Deed::Run { .. } | Deed::Script(_)),
        _ => false,
    };
    let results: BTreeMap<_, _> = steps
        .filter(has_output)
        .map(|it| (it.answered, it))
        .collect();
    let mut mentions = Vec::new();
    for (age, (seq, message)) in messages.iter().enumerate() {
        let is_result = message.kind == Kind::Result || record.journal.outputs.contains(seq);
        let step = results.get(seq).filter(|_| is_result && !record.is_rewind);
        let mut calls = 0..;
        for block in &message.blocks {
            let own = |nth| Source { seq: *seq, nth };
            let (source, weight) = match (block, step) {
                (Block::Call { .. }, _) => (own(calls.next()), USED_WEIGHT),
                (_, Some(step)) => (
                    Source {
                        seq: step.called,
                        nth: Some(step.nth),
                    },
                    1.0,
                ),
                _ if is_result => continue,
                (Block::Text(_), _) => (own(None), USED_WEIGHT),
                _ => (own(None), 1.0),
            };
            let Some(text) = text_of(block) else { continue };
            let text = match message.kind {
                Kind::User if is_result => plain(written::output(text).unwrap_or(text)),
                Kind::User => plain(&typed(text)).into_owned().into(),
                _ => plain(text),
            };
            mentions.push(Mention {
                text: without_noise(text, step.is_some_and(|it| file_of(it).is_none())),
                source,
                weight: weight / (1.0 + age as f64 / HALF_AGE),
                is_environment: step.is_some_and(|it| {
                    subject(it)
                        .split(|it: char| !it.is_alphabetic())
                        .any(|it| matches!(it, "env" | "printenv" | "envrc"))
                }),
            });
        }
    }
    mentions
}

/// Each name of one text once, with what it counts for there.
fn weighed(mut names: Vec<(&str, Usage)>) -> Vec<(&str, f64)> {
    names.sort_unstable();
    let weigh = |uses: &[(&str, Usage)]| {
        let is_defined = uses.iter().any(|(_, usage)| *usage == Usage::Definition);
        (uses.len() as f64).sqrt() * if is_defined { DEFINED_WEIGHT } else { 1.0 }
    };
    let groups = names.chunk_by(|(a, _), (b, _)| a == b);
    groups
        .filter_map(|uses| Some((uses.first()?.0, weigh(uses))))
        .collect()
}

/// The folded messages and the calls of scripts, newest first.
fn folded_seqs(record: &Record) -> impl Iterator<Item = Seq> {
    let (first, _) = record.ends();
    let nodes = record.history.session.surface.all().rev();
    let originals = nodes.take_while(|node| node.seq >= first).filter(|node| {
        let speaks = matches!(node.kind, Kind::User | Kind::Assistant | Kind::Result);
        speaks && node.shadowed.is_empty() && record.holds(node.seq)
    });
    let most = (FOLDED_BYTES / LEAST_BYTES) as usize;
    let mut seqs: Vec<Seq> = originals.take(most).map(|node| node.seq).collect();
    let steps = record.recent_steps().map(|(_, step)| step.called);
    seqs.extend(steps.filter(|seq| record.holds(*seq)));
    seqs.sort_unstable();
    seqs.dedup();
    seqs.into_iter().rev()
}

fn read(
    record: &Record,
    seqs: impl Iterator<Item = Seq>,
    mut bytes: u64,
) -> Vec<(Seq, Rc<Message>)> {
    let mut messages = Vec::new();
    for seq in seqs {
        if bytes == 0 {
            break;
        }
        if let Some(message) = record.message(seq) {
            bytes = bytes.saturating_sub(record.bytes(seq).max(LEAST_BYTES));
            messages.push((seq, message));
        }
    }
    messages
}

/// Cut at the end of a word, so that no piece of a name or a credential is left.
fn text_of(block: &Block) -> Option<&str> {
    let (Block::Text(text)
    | Block::Reasoning(text)
    | Block::Call {
        arguments: text, ..
    }) = block
    else {
        return None;
    };
    if text.len() <= TEXT_BYTES {
        return Some(text);
    }
    let start = text.get(..text.floor_char_boundary(TEXT_BYTES))?;
    start
        .rsplit_once(char::is_whitespace)
        .map(|(whole, _)| whole)
}
