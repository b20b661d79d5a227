//! Whether a script prints its results in the order of its calls. Nothing else tells whose each one is.

use std::collections::BTreeMap;

/// With any of these, results come in another order.
const SHUFFLES: [&str; 10] = [
    "then",
    "race",
    "any",
    "reverse",
    "toReversed",
    "sort",
    "toSorted",
    "pop",
    "unshift",
    "at",
];

/// `tokens` are the script's words and signs, without its plain constants and the arguments of its calls.
pub(super) fn is_kept(mut tokens: &[&str]) -> bool {
    // Each name of a result has a rank, and none may be used after a later one.
    let (mut ranks, mut named, mut reached) = (BTreeMap::new(), 0, 0);
    let mut last_index = 0_u64;
    while let [token, rest @ ..] = tokens {
        tokens = rest;
        match (*token, rest) {
            (".", [method, ..]) if SHUFFLES.contains(method) => return false,
            ("let", [_, "=", "0", ..]) => {}
            ("const" | "let" | "var", _) => {
                let end = rest.iter().position(|it| matches!(*it, "=" | "of"));
                let (names, value) = rest.split_at(end.unwrap_or(rest.len()));
                tokens = match value {
                    ["of", after @ ..]
                    | ["=", "await", after @ ..]
                    | ["=", "(", "await", after @ ..] => after,
                    // It may hold a part of any result.
                    _ => return false,
                };
                for name in names.iter().filter(|it| it.starts_with(is_in_a_word)) {
                    ranks.insert(*name, named);
                    named += 1;
                }
            }
            // A result without a name is used at once.
            ("await", _) => reached = named,
            ("[", [number, "]", ..]) => match number.parse() {
                Ok(index) if index < last_index => return false,
                index => last_index = index.unwrap_or(last_index),
            },
            (name, _) => match ranks.get(name) {
                Some(rank) if *rank < reached => return false,
                rank => reached = rank.copied().unwrap_or(reached),
            },
        }
    }
    true
}

pub(super) fn is_in_a_word(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '$')
}
