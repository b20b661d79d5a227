//! Ranked search of a session's text, folded or not, in one pass over it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::terms::{Match, NEAR, TermSet, Terms};
use super::{Recall, Recalled, Role, Text};
use crate::model::{Block, Kind, Message, RECALL_TOOL, Seq};
use crate::session::{History, Node};
use crate::text::numbers::counted;

/// Enough to choose from, at a few hundred tokens.
const HITS: usize = 8;
/// More hits than this are no longer an answer.
const MOST_HITS: usize = 100;
/// Arguments up to this many bytes say what was asked, as a command does. Longer ones are content of their own.
const LONGEST_COMMAND: usize = 600;
/// How much of a command stands before the snippet of its result.
const COMMAND_CHARS: usize = 160;

/// An event that holds words of the query.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Hit {
    /// The event.
    pub seq: Seq,
    /// Who speaks in it.
    pub kind: Kind,
    /// The line of the best match, from 1.
    pub line: usize,
    /// The text around that match, on one line. A result that was found by its call starts with that call.
    pub snippet: String,
    /// False if the model still sees the event whole.
    pub folded: bool,
}

/// An event that may be searched.
#[derive(Clone, Copy)]
struct Place {
    seq: Seq,
    kind: Kind,
    folded: bool,
}

impl Place {
    fn role(self, history: History) -> Option<Role> {
        let journal = &history.session.journal;
        match self.kind {
            Kind::Assistant => Some(Role::Assistant),
            _ if journal
                .speech(self.seq)
                .is_some_and(|it| it.voice.is_users()) =>
            {
                Some(Role::User)
            }
            Kind::Result => Some(Role::Tool),
            Kind::User if journal.outputs.contains(&self.seq) => Some(Role::Tool),
            Kind::User => Some(Role::User),
            _ => None,
        }
    }
}

struct Found {
    place: Place,
    matched: Match,
    /// The call by which a result was found.
    call: Option<String>,
}

/// What a call means for the result that answers it.
enum Asked {
    /// Its call holds the query, and its result only repeats what the log holds elsewhere.
    Recall,
    /// Its reply, its text, and the terms in it.
    Command(Seq, String, Match),
}

pub(super) fn search(history: History, query: &str, request: &Recall) -> Result<Recalled, String> {
    let terms = Terms::of(query).ok_or("The query is too long. Search for a few words.")?;
    let places = match request.seq {
        Some(seq) => vec![one_place(history, seq)?],
        None => places(history),
    };
    let mut found = find(history, &terms, &places);
    let has_role = |place: &Place| {
        request
            .role
            .is_none_or(|it| place.role(history) == Some(it))
    };
    found.retain(|it| has_role(&it.place) && it.matched.anywhere & terms.quoted == terms.quoted);
    rank(&mut found, &terms, places.len());
    let best = choose(&found, request.hits.unwrap_or(HITS).clamp(1, MOST_HITS));
    let hits: Vec<Hit> = best.filter_map(|found| hit(history, found)).collect();
    let message = match (places.iter().filter(|it| has_role(it)).count(), found.len()) {
        (0, _) => "The session has no message to search.".into(),
        (all, 0) if terms.quoted != 0 => {
            format!("None of {all} messages holds what is quoted. Try it without the quotes.")
        }
        (all, 0) => format!("None of {all} messages holds these words. Try fewer or other words."),
        (all, 1) => format!(
            "1 of {} matches. Read it by its seq.",
            counted(all as u64, "message")
        ),
        (all, some) if hits.len() == 1 => {
            format!("{some} of {all} messages match; the best follows. Read it by its seq.")
        }
        (all, some) => format!(
            "{some} of {all} messages match; the best {} follow. Read one by its seq.",
            hits.len()
        ),
    };
    Ok(Recalled {
        ok: true,
        message,
        hits,
        page: None,
    })
}

fn one_place(history: History, seq: Seq) -> Result<Place, String> {
    Text::of(history, seq)?;
    let surface = &history.session.surface;
    let kind = surface.node(seq).map_or(Kind::User, |node| node.kind);
    Ok(Place {
        seq,
        kind,
        folded: !surface.is_visible(seq),
    })
}

/// Every original. Digests and excerpts only repeat those, and the standing prompt is no history.
fn places(history: History) -> Vec<Place> {
    let surface = &history.session.surface;
    let place = |node: &Node| {
        let folded = node.whole_in.is_some() || !surface.is_visible(node.seq);
        let is_prompt = !folded && matches!(node.kind, Kind::System | Kind::Developer);
        let seq = node.whole_in.unwrap_or(node.seq);
        (super::is_original(node) && !is_prompt).then_some(Place {
            seq,
            kind: node.kind,
            folded,
        })
    };
    // In code mode, what a script's calls gave is in the log and was never on the surface.
    let calls = history.session.journal.steps.iter().map(|step| step.called);
    let inner = calls
        .filter(|seq| surface.node(*seq).is_none())
        .map(|seq| Place {
            seq,
            kind: Kind::Result,
            folded: true,
        });
    surface.all().filter_map(place).chain(inner).collect()
}

fn find(history: History, terms: &Terms, places: &[Place]) -> Vec<Found> {
    let mut found = BTreeMap::new();
    let mut waiting = BTreeMap::new();
    for &place in places {
        let messages = history.messages(place.seq);
        let Some(first) = messages.first() else {
            continue;
        };
        let mut entry = Found {
            place,
            matched: terms.scan(&Text::joined(&messages)),
            call: None,
        };
        if note_calls(first, place.seq, terms, &mut waiting) {
            continue;
        }
        match first.answers.as_ref().and_then(|id| waiting.remove(id)) {
            Some(Asked::Recall) => continue,
            Some(Asked::Command(reply, call, matched)) => {
                // Whoever searches for a command wants its output, so the result stands for the call.
                if found
                    .get(&reply)
                    .is_some_and(|it: &Found| it.matched.anywhere == matched.anywhere)
                {
                    found.remove(&reply);
                }
                entry.matched.anywhere |= matched.anywhere;
                entry.matched.whole |= matched.whole;
                if matched.together.count_ones() > entry.matched.together.count_ones() {
                    entry.matched.together = matched.together;
                }
                entry.call = Some(call);
            }
            None => {}
        }
        if entry.matched.anywhere != 0 {
            found.insert(place.seq, entry);
        }
    }
    found.into_values().collect()
}

/// Notes the calls of a reply for their results, and says whether it does nothing but recall.
fn note_calls(
    message: &Message,
    seq: Seq,
    terms: &Terms,
    waiting: &mut BTreeMap<String, Asked>,
) -> bool {
    let mut recalls = 0;
    for block in &message.blocks {
        let Block::Call {
            id,
            name,
            arguments,
        } = block
        else {
            continue;
        };
        waiting.remove(id);
        if name == RECALL_TOOL {
            waiting.insert(id.clone(), Asked::Recall);
            recalls += 1;
        } else if arguments.len() <= LONGEST_COMMAND {
            let call = block.text().into_owned();
            let matched = terms.scan(&call);
            if matched.anywhere != 0 {
                waiting.insert(id.clone(), Asked::Command(seq, call, matched));
            }
        }
    }
    recalls > 0 && recalls == message.calls().count()
}

/// A rare term says more than a common one. It counts again where it is a word of its own, and again where it stands
/// with the others. The newer wins a tie.
fn rank(found: &mut [Found], terms: &Terms, searched: usize) {
    let holds = |set: TermSet, term: usize| set >> term & 1 == 1;
    let weight = |term: usize| {
        let holders = found
            .iter()
            .filter(|it| holds(it.matched.anywhere, term))
            .count();
        1 + (searched / holders.max(1)).max(1).ilog2()
    };
    let weights: Vec<(usize, u32)> = (0..terms.count).map(|term| (term, weight(term))).collect();
    let weigh = |set: TermSet| -> u32 {
        let held = weights.iter().filter(|(term, _)| holds(set, *term));
        held.map(|(_, weight)| weight).sum()
    };
    found.sort_by_cached_key(|it| {
        Reverse((
            weigh(it.matched.anywhere) + weigh(it.matched.whole) + weigh(it.matched.together),
            it.place.seq,
        ))
    });
}

/// The best `most`. What the model still sees must not crowd out what it cannot see, which gets half the places.
fn choose(ranked: &[Found], most: usize) -> impl Iterator<Item = &Found> {
    let folded = ranked.iter().filter(|it| it.place.folded).count();
    let mut in_view_left = most - folded.min(most / 2);
    let has_place = move |it: &&Found| {
        let has_place = it.place.folded || in_view_left > 0;
        in_view_left = in_view_left.saturating_sub(usize::from(!it.place.folded));
        has_place
    };
    ranked.iter().filter(has_place).take(most)
}

fn hit(history: History, found: &Found) -> Option<Hit> {
    let Place { seq, kind, folded } = found.place;
    let text = Text::of(history, seq).ok()?.text;
    let (before, after) = text.split_at_checked(found.matched.at)?;
    let (head, tail) = (before.rsplit('\n').next()?, after.split('\n').next()?);
    let from = head.ceil_char_boundary(head.len().saturating_sub(NEAR / 2));
    let to = tail.floor_char_boundary(NEAR * 3 / 2);
    let dots = |is_cut: bool| if is_cut { "…" } else { "" };
    let call = found.call.as_ref().map_or_else(String::new, |call| {
        call.chars()
            .take(COMMAND_CHARS)
            .chain(" → ".chars())
            .collect()
    });
    let snippet = [
        &call,
        dots(from > 0),
        head.get(from..)?,
        tail.get(..to)?,
        dots(to < tail.len()),
    ]
    .concat();
    Some(Hit {
        seq,
        kind,
        line: memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
        snippet: snippet.replace(char::is_control, " ").trim().to_owned(),
        folded,
    })
}
