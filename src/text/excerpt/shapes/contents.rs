//! The list of a file's parts, for when their heads do not fit in their places.

use std::collections::{BTreeMap, BTreeSet};

use super::parts::{Part, Weight};
use crate::text::estimate;
use crate::text::excerpt::item::listing;

/// The names by group, for about `tokens` tokens. Urgent groups take what they need, and the others share the rest.
pub(super) fn contents(parts: &[Part], mut tokens: u64) -> String {
    /// A group's line costs at least about this.
    const LEAST_TOKENS: u64 = 20;
    let mut sorted: Vec<&Part> = parts.iter().filter(|part| part.is_listed()).collect();
    sorted.sort_by_key(|part| part.depth);
    let mut groups: BTreeMap<(Weight, &str), Vec<&Part>> = BTreeMap::new();
    for part in sorted {
        groups
            .entry((part.weight, &part.group))
            .or_default()
            .push(part);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|((weight, _), parts)| (*weight, parts.len()));
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut rest = groups.as_slice();
    while let [((weight, group), parts), others @ ..] = rest
        && tokens >= LEAST_TOKENS
    {
        let peers = rest.partition_point(|((other, _), _)| other == weight) as u64;
        let reserved = (LEAST_TOKENS * (rest.len() as u64 - peers)).min(tokens / 2);
        let share = ((tokens - reserved) / peers).max(LEAST_TOKENS);
        let mut seen = BTreeSet::new();
        let names = parts.iter().map(|part| &part.name);
        let names: Vec<String> = names.filter(|it| seen.insert(*it)).cloned().collect();
        let separator = if names.iter().any(|it| it.contains(' ')) {
            ", "
        } else {
            " "
        };
        let label = format!("{group} ×{}: ", parts.len());
        let line = listing(
            &names,
            separator,
            share.saturating_sub(estimate(&label) + 5),
        );
        let line = label + &line;
        tokens = tokens.saturating_sub(estimate(&line) + 1);
        lines.push((parts.first().map_or(0, |it| it.head.range.start), line));
        rest = others;
    }
    lines.sort();
    let left_out: usize = rest.iter().map(|(_, parts)| parts.len()).sum();
    let more = (left_out > 0).then(|| format!("and {left_out} more"));
    let lines: Vec<String> = lines
        .into_iter()
        .map(|(_, line)| line)
        .chain(more)
        .collect();
    lines.join("\n")
}
