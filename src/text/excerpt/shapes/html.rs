//! A web page: its text, without scripts, styles and markup. Menus come last.

use std::convert::Infallible;
use std::ops::Range;
use std::sync::LazyLock;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};
use regex::bytes::Regex;

use super::passages::{self, Passage, Role};
use super::{Paste, xml};
use crate::text::excerpt::item::{Reading, squeezed, widened};
use crate::text::excerpt::pieces::slice;
use crate::text::excerpt::sample::{self, MARGIN_BYTES, READ_BYTES};
use crate::text::pattern;

const HIDDEN: &str = "script style noscript template svg iframe select";
const BESIDE: &str = "nav footer aside menu dialog";
/// The elements that do not part one block of text from the next.
const INLINE: &str = "a abbr b bdi big button cite code del em font i img ins kbd label mark q s samp small span \
    strong sub sup td th time tt u var wbr";
/// The marks of a link to a heading.
const ANCHORS: [char; 2] = ['¶', '§'];
/// More markup than this between two blocks is named as a gap. Less counts as part of the second.
const MARKUP_BYTES: usize = 2000;
/// A page with less text than this lives in its scripts, and is better shown as it is.
const LEAST_TEXT_BYTES: usize = 100;

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)<!doctype html|<(?:html|head|body|div|section|article|main|table|ul|p|h1|meta|script|span|li|tr)(?:>| +[\w-]+=)",
        )
    });
    let text = paste.text;
    let first = START.find(slice(text, 0..MARGIN_BYTES))?;
    let is_document = matches!(
        &*slice(first.as_bytes(), 0..5).to_ascii_lowercase(),
        b"<!doc" | b"<html"
    );
    let before = slice(text, 0..first.start());
    // A feed holds such elements too, and a program may print a whole page.
    let body = xml::tagged(
        paste,
        first.start(),
        is_document && !before.ends_with(b"\""),
    )?;
    if !is_document && memchr::memmem::find(before, b"<?xml").is_some() {
        return None;
    }
    let stretches = sample::stretches(text, body.clone(), paste.most_bytes().max(READ_BYTES / 2));
    let found: Vec<Passage> = stretches
        .into_iter()
        .flat_map(|range| blocks(text, range))
        .collect();
    if found.iter().map(|block| block.text.len()).sum::<usize>() < LEAST_TEXT_BYTES {
        return None;
    }
    let mut reading = Reading::of(body);
    reading.hides_markup = true;
    reading
        .notes
        .push("the text of an HTML page, without tags, scripts and styles".into());
    passages::add(&found, paste.room, &mut reading);
    Some(reading)
}

fn blocks(text: &[u8], range: Range<usize>) -> Vec<Passage> {
    let mut page = Page {
        text,
        covered: range.start,
        ..Page::default()
    };
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, span: Span<usize>| {
        let place = range.start + span.start..range.end.min(range.start + span.end);
        match event {
            CallbackEvent::OpenStartTag { name } => page.open(name),
            CallbackEvent::AttributeValue { value: b"main" } => page.open_main(),
            CallbackEvent::CloseStartTag { self_closing: true } => page.close_empty(),
            CallbackEvent::EndTag { name } => page.close(name, place.end),
            CallbackEvent::String { value } => page.words(value, place),
            _ => {}
        }
        None::<Infallible>
    });
    emitter.naively_switch_states(true);
    let Ok(()) = Tokenizer::new_with_emitter(slice(text, range.clone()), emitter).finish();
    page.end_block();
    // What comes before the main part is a banner or a menu, but for the title.
    let before_main = page.blocks.iter_mut().take(page.main.unwrap_or(0));
    before_main
        .skip(1)
        .for_each(|block| block.role = Role::Aside);
    page.blocks
}

fn is_among(names: &str, name: &[u8]) -> bool {
    names
        .as_bytes()
        .split(|byte| *byte == b' ')
        .any(|it| it == name)
}

#[derive(Default)]
struct Page<'a> {
    text: &'a [u8],
    blocks: Vec<Passage>,
    /// Where the last block ends.
    covered: usize,
    /// The text of the present block, its place, and how many of its bytes are links.
    words: String,
    place: Range<usize>,
    linked: usize,
    /// The hidden element that is open.
    hidden: Option<Vec<u8>>,
    opened_last: Vec<u8>,
    /// The index of the first block of the main part, if the page names one.
    main: Option<usize>,
    beside: usize,
    heading: Option<usize>,
    in_link: bool,
    in_pre: bool,
}

impl Page<'_> {
    fn open(&mut self, name: &[u8]) {
        name.clone_into(&mut self.opened_last);
        if self.hidden.is_some() {
            return;
        }
        if is_among(HIDDEN, name) {
            self.hidden = Some(name.to_vec());
            return;
        }
        if !is_among(INLINE, name) {
            self.end_block();
        }
        self.beside += usize::from(is_among(BESIDE, name));
        match name {
            b"a" => self.in_link = true,
            b"main" => self.open_main(),
            b"pre" => self.in_pre = true,
            b"title" => self.heading = Some(1),
            b"td" | b"th" if !self.words.is_empty() => self.words += " | ",
            [b'h', level @ b'1'..=b'6'] => self.heading = Some(usize::from(level - b'0')),
            b"p" => self.heading = None,
            _ => {}
        }
    }

    /// At `<main>`, or an element with that role, id or class.
    fn open_main(&mut self) {
        if self.hidden.is_none() && self.beside == 0 {
            self.main.get_or_insert(self.blocks.len());
        }
    }

    /// An element such as `<svg/>` has no end tag to wait for.
    fn close_empty(&mut self) {
        self.hidden
            .take_if(|hidden| *hidden == self.opened_last && hidden == b"svg");
    }

    fn close(&mut self, name: &[u8], end: usize) {
        if self.hidden.is_some() {
            self.hidden.take_if(|hidden| hidden == name);
            return;
        }
        self.place.end = self.place.end.max(end);
        if !is_among(INLINE, name) {
            self.end_block();
        }
        self.beside = self
            .beside
            .saturating_sub(usize::from(is_among(BESIDE, name)));
        match name {
            b"a" => self.in_link = false,
            b"pre" => self.in_pre = false,
            b"title" | [b'h', b'1'..=b'6'] => self.heading = None,
            _ => {}
        }
    }

    fn words(&mut self, words: &[u8], place: Range<usize>) {
        if self.hidden.is_some() || self.words.is_empty() && words.trim_ascii().is_empty() {
            return;
        }
        if self.words.is_empty() {
            self.place.start = place.start;
        }
        self.place.end = place.end;
        self.linked += if self.in_link { words.len() } else { 0 };
        self.words += &String::from_utf8_lossy(words);
    }

    fn end_block(&mut self) {
        let (words, linked) = (
            std::mem::take(&mut self.words),
            std::mem::take(&mut self.linked),
        );
        if !words.contains(char::is_alphanumeric) {
            return;
        }
        let role = match self.heading {
            _ if self.beside > 0 => Role::Aside,
            Some(level) => Role::Heading(level),
            None if self.in_pre || linked * 3 > words.len() * 2 => Role::Aside,
            None => Role::Text,
        };
        let text = match self.heading {
            Some(level) => {
                let title = squeezed(&words);
                format!("{} {}", "#".repeat(level), title.trim_matches(ANCHORS))
            }
            None if self.in_pre => words.trim_end().to_owned(),
            None => squeezed(&words),
        };
        let words_start = self.place.start.max(self.covered);
        let is_near = words_start - self.covered <= MARKUP_BYTES;
        let start = if is_near { self.covered } else { words_start };
        let end = widened(self.text, start..self.place.end.max(words_start)).end;
        self.covered = end;
        self.blocks.push(Passage {
            range: start..end,
            words_start,
            text,
            role,
        });
    }
}
