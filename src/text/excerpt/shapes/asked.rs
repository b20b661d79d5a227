//! The parts that a question names.

use std::collections::BTreeMap;

use super::parts::Part;
use crate::text::excerpt::item::fading;
use crate::text::excerpt::question;

/// A weaker match is chance.
const LEAST_SHARE: f32 = 0.2;

/// How much of the question each part answers to, from 0 to 1.
///
/// A word counts for more the fewer parts have it, and for most if it is a whole name: `serde` before `serde_json`.
pub(super) fn shares(question: &str, parts: &[Part]) -> Vec<f32> {
    let question = question::ends(question).to_lowercase();
    let words = terms(&question).flat_map(|term| std::iter::once(term).chain(pieces(term)));
    let mut named: BTreeMap<&str, Vec<(usize, f32)>> =
        words.map(|word| (singular(word), Vec::new())).collect();
    let mut shares = vec![0.0_f32; parts.len()];
    if named.is_empty() {
        return shares;
    }
    for (index, part) in parts.iter().enumerate() {
        let name = format!("{} {}", part.group, part.name).to_lowercase();
        let spelled = |term| {
            let count = pieces(term).count() as f32;
            let pieces = pieces(term).filter(|piece| !question::is_idle(piece));
            let whole = if question::is_idle(term) { 0.5 } else { 1.0 };
            std::iter::once((term, whole)).chain(pieces.map(move |it| (it, 0.3 + 0.4 / count)))
        };
        for (word, fit) in terms(&name).flat_map(spelled) {
            let holders = named.get_mut(singular(word));
            if let Some(holders) =
                holders.filter(|it| it.last().is_none_or(|(last, _)| *last != index))
            {
                holders.push((index, fit));
            }
        }
    }
    for holders in named.values() {
        let wholes = holders.iter().filter(|(_, fit)| *fit >= 1.0).count();
        for (index, fit) in holders {
            let alike = if *fit >= 1.0 { wholes } else { holders.len() };
            let rarity = 1.0 - (alike as f32).ln() / (parts.len() as f32 + 1.0).ln();
            shares
                .get_mut(*index)
                .into_iter()
                .for_each(|it| *it += fit * rarity);
        }
    }
    // Many weak matches must not crowd out the best.
    let mut ranked: Vec<&mut f32> = shares.iter_mut().collect();
    ranked.sort_by(|one, other| other.total_cmp(one));
    let best = ranked.first().map_or(1.0, |best| best.max(1.0));
    for (rank, share) in ranked.into_iter().enumerate() {
        let faded = fading(*share / best, rank, 10);
        *share = if faded >= LEAST_SHARE { faded } else { 0.0 };
    }
    shares
}

/// Words and names, with the marks that join a name: `@babel/core`, `aws_instance.web`.
fn terms(text: &str) -> impl Iterator<Item = &str> {
    let is_spelled = |it: char| it.is_alphanumeric() && !question::is_unspaced(it);
    let terms = text.split(move |it| !is_spelled(it) && !"._-/@".contains(it));
    let terms = terms.map(|term| term.trim_end_matches(['.', '-']));
    terms.filter(|term| term.len() >= 2)
}

/// The words of a joined name.
fn pieces(term: &str) -> impl Iterator<Item = &str> {
    let pieces = term.split(|it: char| !it.is_alphanumeric());
    pieces.filter(move |piece| {
        piece.len() < term.len() && piece.len() >= 2 && piece.contains(char::is_alphabetic)
    })
}

fn singular(word: &str) -> &str {
    word.strip_suffix('s')
        .filter(|it| it.len() >= 3)
        .unwrap_or(word)
}
