//! The symbols that an edit touches.

use std::collections::BTreeSet;

use crate::digest::names::{DEFINING, Usage, each_name, is_file};
use crate::digest::quoting::{clean, plain};
use crate::session::journal::Arguments;

/// How much of each text of an edit is searched, and how many of a call's replacements.
const EDIT_BYTES: usize = 8000;
const MOST_REPLACEMENTS: usize = 8;
/// A longer name is data.
const NAME_BYTES: std::ops::RangeInclusive<usize> = 2..=64;

/// The definitions in which a call changes a line, or else the names that it adds or takes out.
pub(super) fn touched(arguments: &str) -> Vec<String> {
    let arguments = Arguments::new(arguments);
    let replacements = match arguments.patch() {
        Some(patch) => vec![(side(&patch, '-', '+'), side(&patch, '+', '-'))],
        None => arguments.replacements(),
    };
    let mut symbols = Vec::new();
    for (old, new) in replacements.iter().take(MOST_REPLACEMENTS) {
        let (old, new) = (start(old), start(new));
        let sides = [(&new, &old), (&old, &new)];
        let mut found: Vec<_> = sides
            .iter()
            .flat_map(|(text, other)| changed_definitions(text, other))
            .collect();
        if found.is_empty() && !old.is_empty() {
            found.extend(
                sides
                    .iter()
                    .flat_map(|(text, other)| own_names(text, other)),
            );
        }
        symbols.extend(found.into_iter().map(str::to_owned));
    }
    symbols
}

/// What a patch shows of the text before it or after it, by the mark of that side's lines and the other's.
fn side(patch: &str, own: char, other: char) -> String {
    let lines = patch
        .split_inclusive('\n')
        .filter(|line| !line.starts_with(other));
    lines
        .map(|line| line.strip_prefix([own, ' ']).unwrap_or(line))
        .collect()
}

fn start(text: &str) -> String {
    let text = plain(text);
    clean(
        text.get(..text.floor_char_boundary(EDIT_BYTES))
            .unwrap_or_default(),
    )
}

/// The definitions of `text` that hold a line which `other` lacks. An edit also quotes its neighbours, unchanged.
fn changed_definitions<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let shared: BTreeSet<&str> = other.lines().collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut symbols, mut open) = (Vec::new(), None);
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        open = match defined(line) {
            Some(name) => Some((name, indent(line))),
            None => open.filter(|(_, depth)| indent(line) > *depth),
        };
        symbols.extend(
            open.take_if(|_| !shared.contains(line))
                .map(|(name, _)| name),
        );
    }
    symbols
}

/// The identifiers of `text` that `other` lacks.
fn own_names<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let mut names = Vec::new();
    each_name(text, |name, usage| {
        let is_identifier = usage != Usage::Value && !is_file(name) && !name.contains('-');
        names.extend((is_identifier && !other.contains(name)).then_some(name));
    });
    names
}

/// The name that a line of source code defines.
fn defined(line: &str) -> Option<&str> {
    const MODIFIERS: &[&str] = &[
        "pub",
        "pub(crate)",
        "pub(super)",
        "export",
        "default",
        "async",
        "public",
        "private",
        "static",
    ];
    let mut rest = line.trim_start();
    loop {
        let (word, after) = rest.split_once(' ')?;
        rest = after;
        if DEFINING.contains(&word) {
            break;
        }
        MODIFIERS.contains(&word).then_some(())?;
    }
    // A Go method's receiver.
    if rest.starts_with('(') {
        rest = rest.split_once(") ")?.1;
    }
    let name = rest
        .split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
        .next()?;
    // Prose has such words too, but no bracket or colon after them.
    let is_code = rest.contains(['(', '{', '=', ':', '<']);
    (is_code && NAME_BYTES.contains(&name.len())).then_some(name)
}
