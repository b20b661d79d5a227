//! XML: the count of each element, the rare elements, and runs of the others from throughout, each with its text.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;
use regex::bytes::Regex;

use super::Paste;
use crate::text::excerpt::item::{
    Item, Reading, clipped, fading, listing, squeezed, turns, widened,
};
use crate::text::excerpt::pieces::slice;
use crate::text::excerpt::sample::{self, Line, MARGIN_BYTES, READ_BYTES};
use crate::text::pattern;

/// Deeper elements are shown as if they were at this depth.
const MOST_DEPTH: usize = 16;
/// An element is rare if the most frequent one is this many times as frequent.
const RARE: usize = 50;

/// A start tag, with the text and the end tags up to the next.
struct Element<'a> {
    range: Range<usize>,
    /// Its name and attributes.
    tag: &'a [u8],
    /// From its start tag to the end of the last text before the next.
    content: Range<usize>,
    parent: Option<usize>,
    depth: usize,
}

/// The part from `start` to the last tag, if most of the paste is markup.
pub(super) fn tagged(paste: &Paste, start: usize, is_declared: bool) -> Option<Range<usize>> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*</?[A-Za-z]|</[\w:.-]+>|/>"));
    let text = paste.text;
    let has_tag = |line: &Line| TAG.is_match(line.head());
    let margin = text.len().saturating_sub(MARGIN_BYTES).max(start);
    let last = TAG.find_iter(slice(text, margin..text.len())).last();
    let end = last.map_or(text.len(), |tag| margin + tag.end());
    // Scripts, styles and long texts have no tags, and a question may have more lines than a minified text.
    let is_announced = is_declared
        && !slice(text, 0..start).contains(&b'{')
        && sample::lines(text, 0..start).count() < 30;
    let is_giant = |line: &Line| {
        line.bytes.len() > text.len() / 2
            && line.start <= start
            && start < line.start + 300
            && !slice(line.bytes, 0..start - line.start).contains(&b'"')
    };
    let is_markup = paste.sample.share(has_tag) > 0.5
        || paste.sample.count(|line| is_giant(line) && has_tag(line)) > 0;
    let is_json = paste
        .sample
        .share(|line| matches!(line.bytes.trim_ascii_start().first(), Some(b'{' | b'"')))
        > 0.5;
    ((is_announced || is_markup && !is_json) && end - start > text.len() / 2)
        .then(|| widened(text, start..end))
}

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    static START: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"<\?xml|<[A-Za-z][\w:.-]*(?:>\s*<|\s+[\w:.-]+=)"));
    let text = paste.text;
    let first = START.find(slice(text, 0..MARGIN_BYTES))?;
    let body = tagged(paste, first.start(), first.as_bytes() == b"<?xml")?;
    let stretches = sample::stretches(text, body.clone(), READ_BYTES / 2);
    let sampled = if stretches.len() > 1 {
        " in a sample"
    } else {
        ""
    };
    let mut elements = Vec::new();
    stretches
        .into_iter()
        .for_each(|range| parse(text, range, &mut elements));
    let mut by_name: BTreeMap<&[u8], Vec<usize>> = BTreeMap::new();
    for (index, element) in elements.iter().enumerate() {
        by_name.entry(element.name()).or_default().push(index);
    }
    // A page that lives in its scripts has no text to show.
    if by_name.contains_key(&b"script"[..]) && by_name.contains_key(&b"html"[..]) {
        return None;
    }
    let mut kinds: Vec<(&[u8], Vec<usize>)> = by_name.into_iter().collect();
    kinds.sort_by_key(|(_, all)| Reverse(all.len()));
    let counts = kinds
        .iter()
        .map(|(name, all)| format!("{} ×{}", clipped(name, 60), all.len()));
    let counts = listing(&counts.collect::<Vec<_>>(), ", ", paste.room / 8);
    let mut reading = Reading::of(body);
    reading.notes.push(format!(
        "XML, shown without end tags; its elements{sampled}: {counts}"
    ));

    let worths = worths(&elements, &kinds, paste.most_items())?;
    let line_bytes = usize::try_from(paste.room / 6)
        .unwrap_or(usize::MAX)
        .max(200);
    let mut items: Vec<Option<usize>> = Vec::with_capacity(elements.len());
    for (element, worth) in elements.iter().zip(worths) {
        let parent = element.parent.and_then(|parent| *items.get(parent)?);
        let item = || element.item(text, line_bytes, worth).needing(parent);
        items.push((worth > 0.0).then(|| reading.add(item())));
    }
    Some(reading)
}

fn parse<'a>(text: &'a [u8], range: Range<usize>, elements: &mut Vec<Element<'a>>) {
    let (mut at, mut open, first) = (range.start, Vec::new(), elements.len());
    // The reader stops at a fault, so a new one starts behind each. An open comment makes each read to the end.
    const MOST_FAULTS: usize = 16;
    for _ in 0..MOST_FAULTS {
        let (base, mut reader) = (at, Reader::from_reader(slice(text, at..range.end)));
        let config = reader.config_mut();
        (
            config.check_end_names,
            config.allow_unmatched_ends,
            config.allow_dangling_amp,
        ) = (false, true, true);
        while let Ok(event) = reader.read_event() {
            let start = at;
            at = range
                .end
                .min(base + usize::try_from(reader.buffer_position()).unwrap_or(0));
            let last = elements.get_mut(first..).and_then(<[_]>::last_mut);
            match (&event, last) {
                (Event::Eof, _) => return,
                (Event::Start(_) | Event::Empty(_), _) => {
                    let is_empty = matches!(event, Event::Empty(_));
                    elements.push(Element {
                        range: start..at,
                        tag: slice(text, start + 1..at - 1 - usize::from(is_empty)),
                        content: at..at,
                        parent: open.get(..MOST_DEPTH).unwrap_or(&open).last().copied(),
                        depth: open.len().min(MOST_DEPTH),
                    });
                    open.extend((!is_empty).then_some(elements.len() - 1));
                }
                (Event::End(_), last) => {
                    open.pop();
                    last.into_iter().for_each(|last| last.range.end = at);
                }
                (Event::Text(_) | Event::CData(_) | Event::GeneralRef(_), Some(last))
                    if !slice(text, start..at).trim_ascii().is_empty() =>
                {
                    last.content.end = start + slice(text, start..at).trim_ascii_end().len();
                    last.range.end = last.content.end;
                }
                _ => {}
            }
        }
        at += 1;
    }
}

/// Rare elements and the first of each name come first. Then come runs, so that whole records are seen.
fn worths(elements: &[Element], kinds: &[(&[u8], Vec<usize>)], most: usize) -> Option<Vec<f32>> {
    const RUN: usize = 6;
    let commonest = kinds.first()?.1.len();
    let runs = turns(elements.len().div_ceil(RUN));
    let in_run = |(index, turn): (usize, usize)| match turn < most.max(5000) {
        true => fading(3.0, turn, 10) * fading(1.0, index % RUN, 100),
        false => 0.0,
    };
    let each = runs
        .into_iter()
        .flat_map(|turn| [turn; RUN])
        .take(elements.len());
    let mut worths: Vec<f32> = each.enumerate().map(in_run).collect();
    for (name, all) in kinds {
        let is_failure = matches!(*name, b"failure" | b"error");
        for (turn, index) in turns(all.len()).into_iter().zip(all) {
            let worth = match turn {
                _ if is_failure && turn < most => fading(10.0, turn, 10),
                _ if all.len() * RARE <= commonest && turn < most => fading(4.0, turn, 2),
                0 => 4.0,
                _ => 0.0,
            };
            worths
                .get_mut(*index)
                .into_iter()
                .for_each(|it| *it = it.max(worth));
        }
    }
    // An element that is shown needs those that hold it.
    for (index, element) in elements.iter().enumerate().rev() {
        let is_offered = worths.get(index).is_some_and(|worth| *worth > 0.0);
        if let Some(worth) = element
            .parent
            .filter(|_| is_offered)
            .and_then(|it| worths.get_mut(it))
        {
            *worth = worth.max(f32::MIN_POSITIVE);
        }
    }
    Some(worths)
}

impl<'a> Element<'a> {
    fn name(&self) -> &'a [u8] {
        self.tag
            .split(u8::is_ascii_whitespace)
            .next()
            .unwrap_or(self.tag)
    }

    fn item(&self, text: &[u8], bytes: usize, worth: f32) -> Item {
        static MARKUP: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"<!\[CDATA\[|\]\]>|</?[A-Za-z][^<>]*>"));
        let is_code = matches!(self.name(), b"script" | b"style");
        let content = slice(text, self.content.clone());
        let is_cut = content.len() > bytes || is_code;
        let words = clipped(content, if is_code { 0 } else { bytes });
        let words = unescape(&words).unwrap_or(words.as_str().into());
        let words = MARKUP.replace_all(words.as_bytes(), &b" "[..]);
        let line = format!(
            "<{}>{}",
            clipped(self.tag, bytes),
            String::from_utf8_lossy(&words)
        );
        let end = if is_cut {
            self.content.start
        } else {
            self.range.end
        };
        let line = format!("{}{}", " ".repeat(self.depth), squeezed(&line));
        Item::rewritten(widened(text, self.range.start..end), &line, worth)
    }
}
