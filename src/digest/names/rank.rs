//! Which names the agent is likely to need again and could not guess, and where each was seen.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::scan::{Fixed, Usage, add_secrets, each_name};
use crate::digest::quoting::plain;
use crate::digest::record::{Record, file_of};
use crate::model::{Block, Kind, Message, Seq};
use crate::session::journal::{Deed, Ending, Step, typed};

/// How many bytes are read back: of the newest folded messages, and of those in view. This is most of a fold's cost.
const FOLDED_BYTES: u64 = 300_000;
const KEPT_BYTES: u64 = 100_000;
/// What a message counts for at least, since each costs a crossing from the host.
const LEAST_BYTES: u64 = 800;
/// How much of one text is searched, so that a single long file does not drown the rest.
const TEXT_BYTES: usize = 40_000;
/// More than any digest has room for.
const MOST_NAMES: usize = 800;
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

/// Where names were seen.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// A call or its result. All the calls on one file are one source.
    Step(&'a Step),
    Words(Seq, Kind),
}

impl<'a> Source<'a> {
    /// The file, if the newest call on it read it.
    pub fn file_read(self) -> Option<&'a str> {
        match self {
            Self::Step(Step {
                deed: Deed::Read(path),
                ending: Ending::Done,
                ..
            }) => Some(path),
            _ => None,
        }
    }
}

pub(super) struct Name {
    pub text: String,
    /// Indexes of sources, the newest first.
    pub sources: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Ranking<'a> {
    pub sources: Vec<Source<'a>>,
    /// The likeliest first.
    pub names: Vec<Name>,
}

struct Mention<'m> {
    text: Cow<'m, str>,
    source: usize,
    weight: f64,
}

impl<'a> Ranking<'a> {
    /// Each message adds to the names in it, by how recent it is, who used them, and what else it names.
    pub fn new(record: &Record<'a>) -> Self {
        let mut ranking = Self::default();
        if record.report.is_some() {
            // The report has the names that matter, so only the files read are added.
            ranking.mentions(&[], record);
            return ranking;
        }
        let kept = record
            .kept
            .iter()
            .rev()
            .filter(|node| node.kind != Kind::System);
        let kept = read(record, kept.map(|node| node.seq), KEPT_BYTES);
        let folded = read(record, folded_seqs(record), FOLDED_BYTES);
        let mentions = ranking.mentions(&folded, record);

        let mut in_view = HashSet::<_, Fixed>::default();
        for text in kept
            .iter()
            .flat_map(|(_, it)| &it.blocks)
            .filter_map(text_of)
        {
            each_name(text, |name, _| _ = in_view.insert(name));
        }
        let mut secrets = HashSet::default();
        let mut scores = HashMap::<&str, (f64, Vec<usize>), Fixed>::default();
        for mention in &mentions {
            add_secrets(&mention.text, &mut secrets);
            let mut names = Vec::new();
            each_name(&mention.text, |name, usage| match usage {
                Usage::Value => _ = secrets.insert(name),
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
            .filter(|(it, _)| !secrets.contains(it))
            .collect();
        ranked
            .sort_unstable_by(|(a, (of_a, _)), (b, (of_b, _))| of_b.total_cmp(of_a).then(a.cmp(b)));
        let name = |(text, (_, sources)): (&str, _)| Name {
            text: text.to_owned(),
            sources,
        };
        ranking.names = ranked.into_iter().take(MOST_NAMES).map(name).collect();
        ranking
    }

    /// The texts of these messages, which are newest first. Their sources are added to the ranking's.
    fn mentions<'m>(
        &mut self,
        messages: &'m [(Seq, Rc<Message>)],
        record: &Record<'a>,
    ) -> Vec<Mention<'m>> {
        let (mut calls, mut results, mut files) =
            (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        for (_, step) in record
            .recent_steps()
            .filter(|(_, it)| record.holds(it.called))
        {
            if matches!(step.deed, Deed::Own | Deed::Todos) {
                continue;
            }
            let file = file_of(step).filter(|_| step.ending == Ending::Done);
            let next = self.sources.len();
            let source = file.map_or(next, |file| *files.entry(file).or_insert(next));
            self.sources
                .extend((source == next).then_some(Source::Step(step)));
            calls.insert((step.called, step.nth), source);
            // What a host says of a call that did not run names nothing of the work.
            let has_output = match step.ending {
                Ending::Done => true,
                Ending::Failed(_) => matches!(step.deed, Deed::Run { .. } | Deed::Script(_)),
                _ => false,
            };
            results.extend(has_output.then_some((step.answered, source)));
        }
        let mut mentions = Vec::new();
        for (age, (seq, message)) in messages.iter().enumerate() {
            let words = self.sources.len();
            self.sources.push(Source::Words(*seq, message.kind));
            let mut nth = 0..;
            for block in &message.blocks {
                let (source, weight) = match (block, message.kind) {
                    (Block::Call { .. }, _) => (
                        nth.next().and_then(|nth| calls.get(&(*seq, nth))),
                        USED_WEIGHT,
                    ),
                    (_, Kind::Result) if record.is_rewind => continue,
                    (_, Kind::Result) => (results.get(seq), 1.0),
                    (Block::Text(_), Kind::User | Kind::Assistant) => (Some(&words), USED_WEIGHT),
                    (_, Kind::Assistant) => (Some(&words), 1.0),
                    _ => continue,
                };
                if let Some((&source, text)) = source.zip(text_of(block)) {
                    let weight = weight / (1.0 + age as f64 / HALF_AGE);
                    let text = match message.kind {
                        Kind::User => plain(&typed(text)).into_owned().into(),
                        _ => plain(text),
                    };
                    mentions.push(Mention {
                        text,
                        source,
                        weight,
                    });
                }
            }
        }
        mentions
    }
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
