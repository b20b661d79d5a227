//! A file of TOML or INI. Its parts are sections.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::parts::{Outline, Part};
use super::{Paste, counted};
use crate::text::excerpt::item::{Item, Reading};
use crate::text::excerpt::sample::{self, Line};
use crate::text::pattern;

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(?:[\w."'/*-]+(?: \w+)* *=|[#;\]]|\s+\S|\[.*\]$)"#));
    let text = paste.text;
    let is_setting = |line: &Line| SETTING.is_match(line.head());
    let is_set = |line: &Line| line.indent() == 0 && line.head().contains(&b'=');
    if paste.sample.share(is_setting) < 0.9 || paste.sample.count(is_set) == 0 {
        return None;
    }
    let mut reading = Reading::of(sample::body(text, is_setting));
    let lines = sample::lines(text, reading.body.clone());
    let parts: Vec<Part> = lines.filter_map(|line| section(text, &line)).collect();
    let first = parts.first().filter(|_| parts.len() >= 3)?.head.range.start;
    reading
        .notes
        .push(format!("settings in {}", counted(parts.len(), "section")));
    if reading.body.start < first {
        reading.add(Item::line_at(text, reading.body.start, 3.0).growing(0.9, first));
    }
    reading.is_timeless = true;
    Outline {
        parts,
        telling: &[],
    }
    .add_to(&mut reading, paste);
    Some(reading)
}

fn section(text: &[u8], line: &Line) -> Option<Part> {
    let name = line
        .head()
        .trim_ascii_end()
        .strip_prefix(b"[")?
        .strip_suffix(b"]")?;
    let inner = name.strip_prefix(b"[").and_then(|it| it.strip_suffix(b"]"));
    Some(Part::at(
        text,
        line.start,
        "sections",
        inner.unwrap_or(name),
    ))
}
