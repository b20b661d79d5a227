//! A plan of Terraform or OpenTofu. Its parts are resources, and those that it destroys come first.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::parts::{Outline, Part, Weight};
use super::{Paste, counted};
use crate::text::excerpt::item::{Item, Reading};
use crate::text::excerpt::sample::{self, Line};
use crate::text::pattern;

/// A resource's address, and what happens to it.
static RESOURCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\s*# ([\w-]+\.\S.*?) (?:is tainted, so )?((?:will|must) be \w+(?: in-place)?|has (?:changed|been deleted|moved)|will no longer be managed)",
    )
});

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    static CHANGE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^ +[-+~] .* = |^ +# \(\d+ unchanged"));
    static TELLING: LazyLock<[Regex; 2]> =
        LazyLock::new(|| [r"# forces replacement|# \(because ", r"~ .* -> [^(]"].map(pattern));
    let text = paste.text;
    // Lines that refresh the state may be most of the output.
    if paste.sample.share(|line| CHANGE.is_match(line.head())) < 0.1 || paste.is_markdown() {
        return None;
    }
    let (mut parts, mut total, mut end) = (Vec::new(), None, 0);
    for line in sample::lines(text, 0..text.len()) {
        if let Some(part) = resource(text, &line) {
            parts.push(part);
            total = None;
        }
        if line.bytes.starts_with(b"Plan: ") {
            total = Some(line.start);
        } else if line.indent() > 0 && total.is_none() {
            end = line.end;
        }
    }
    let mut reading = Reading::of(parts.first()?.head.range.start..end);
    reading.notes.push(format!(
        "a Terraform plan of {}",
        counted(parts.len(), "resource")
    ));
    reading
        .items
        .extend(total.map(|at| Item::line_at(text, at, 50.0)));
    (reading.is_nested, reading.is_timeless) = (true, true);
    Outline {
        parts,
        telling: &*TELLING,
    }
    .add_to(&mut reading, paste);
    Some(reading)
}

fn resource(text: &[u8], line: &Line) -> Option<Part> {
    line.head().trim_ascii_start().strip_prefix(b"# ")?;
    let (_, [address, fate]) = RESOURCE.captures(line.head())?.extract();
    let fate = String::from_utf8_lossy(fate);
    let is_lost = ["replaced", "destroyed", "deleted"]
        .iter()
        .any(|it| fate.ends_with(it));
    Some(Part {
        weight: if is_lost {
            Weight::Urgent
        } else {
            Weight::Plain
        },
        ..Part::at(text, line.start, &fate, address)
    })
}
