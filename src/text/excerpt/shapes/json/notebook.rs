//! A Jupyter notebook. Its parts are cells and their outputs: errors and code first, then headings, outputs and the rest.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::tokens::{Kind, Token, Tokens};
use crate::text::excerpt::item::{Item, Reading, clipped, widened};
use crate::text::excerpt::pieces::slice;
use crate::text::excerpt::sample::MARGIN_BYTES;
use crate::text::excerpt::shapes::parts::{Outline, Part, Weight};
use crate::text::excerpt::shapes::{Paste, counted};
use crate::text::pattern;

/// No more of one line is shown: it is a paragraph, or data.
const LINE_BYTES: usize = 400;
/// An output is read for this many lines.
const OUTPUT_LINES: usize = 50;

/// A field whose value is a text: one string, or an array of them.
struct Field<'a> {
    key: &'a [u8],
    start: usize,
    /// Each line, and what it is written as.
    lines: Vec<(Range<usize>, String)>,
}

pub(in super::super) fn read(paste: &Paste) -> Option<Reading> {
    static CELLS: LazyLock<Regex> = LazyLock::new(|| pattern(r#""cells":\s*\["#));
    let text = paste.text;
    let opening = CELLS.find(slice(text, 0..MARGIN_BYTES))?;
    let mut tokens = Tokens::new(text, opening.end()..text.len());
    let (mut parts, mut cells, mut code) = (Vec::new(), 0, 0);
    while tokens
        .next()
        .is_some_and(|token| token.kind == Kind::Object)
    {
        let fields = fields(text, &mut tokens, paste.most_items());
        let said = |key: &[u8]| Some(&*fields.iter().find(|it| it.key == key)?.lines.first()?.1);
        let kind = said(b"cell_type").map_or("cut off".into(), |it| clipped(it.as_bytes(), 20));
        let error = said(b"ename").map(|it| clipped(it.as_bytes(), 80));
        (cells, code) = (cells + 1, code + usize::from(kind == "code"));
        parts.extend(
            fields
                .into_iter()
                .filter_map(|it| it.into_part(text, cells, &kind, error.as_deref())),
        );
    }
    if code == 0 && !parts.iter().any(|part| part.group == "markdown") {
        return None;
    }
    let start = slice(text, 0..opening.start())
        .iter()
        .rposition(|byte| *byte == b'{')?;
    // Its own metadata follows the cells.
    tokens.pass_container();
    let mut reading = Reading::of(widened(text, start..tokens.at));
    reading.notes.push(format!(
        "a notebook of {}, {code} of them code",
        counted(cells, "cell")
    ));
    reading.hides_markup = true;
    Outline {
        parts,
        telling: &[],
    }
    .add_to(&mut reading, paste);
    Some(reading)
}

/// The texts of the cell that was just opened, at any depth.
fn fields<'a>(text: &'a [u8], tokens: &mut Tokens, most_lines: usize) -> Vec<Field<'a>> {
    let mut fields: Vec<Field> = Vec::new();
    let (mut depth, mut most) = (1_usize, 0);
    while depth > 0
        && let Some(Token { kind, range }) = tokens.next()
    {
        match kind {
            Kind::Object | Kind::Array => depth += 1,
            Kind::Close => (depth, most) = (depth - 1, 0),
            Kind::Key => {
                let key = slice(text, range.start + 1..range.end - 1);
                most = match (key, depth) {
                    (b"cell_type" | b"source", 1) => most_lines,
                    (b"text" | b"text/plain" | b"ename" | b"evalue", 3..) => OUTPUT_LINES,
                    _ => 0,
                };
                let (start, lines) = (range.start, Vec::new());
                fields.extend((most > 0).then_some(Field { key, start, lines }));
            }
            Kind::Scalar => {
                if let Some(field) = fields.last_mut().filter(|it| it.lines.len() < most) {
                    let room = most - field.lines.len();
                    field
                        .lines
                        .extend(lines(text, range, tokens.end_with_comma()).take(room));
                }
            }
        }
    }
    fields
}

/// The lines of one string. Together they cover it, up to `end`.
fn lines(
    text: &[u8],
    string: Range<usize>,
    end: usize,
) -> impl Iterator<Item = (Range<usize>, String)> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:[^\\]|\\[^n])*(?:\\n|$)"));
    let inside = string.start + 1..string.end - 1;
    let found = LINE
        .find_iter(slice(text, inside.clone()))
        .filter(|it| !it.is_empty());
    found.map(move |line| {
        let raw = String::from_utf8_lossy(line.as_bytes());
        let words: String =
            serde_json::from_str(&format!("\"{raw}\"")).unwrap_or_else(|_| raw.into());
        let from = if line.start() == 0 {
            string.start
        } else {
            inside.start + line.start()
        };
        let to = if line.end() == inside.len() {
            end
        } else {
            inside.start + line.end()
        };
        (from..to, clipped(words.trim_end().as_bytes(), LINE_BYTES))
    })
}

impl Field<'_> {
    /// A notebook holds a cell's outputs before its source, so each says which cell it is of.
    fn into_part(self, text: &[u8], cell: usize, kind: &str, error: Option<&str>) -> Option<Part> {
        let mut lines = self
            .lines
            .into_iter()
            .skip_while(|(_, words)| words.is_empty());
        let (first, words) = lines.next()?;
        let (group, weight, label) = match self.key {
            b"source" if kind == "code" => (kind, Weight::Urgent, format!("cell {cell}:\n")),
            b"source" if words.starts_with('#') => {
                (kind, Weight::Plain, format!("cell {cell}, {kind}: "))
            }
            b"source" => (kind, Weight::Dull, format!("cell {cell}, {kind}: ")),
            b"evalue" => (
                "errors",
                Weight::Urgent,
                format!("error of cell {cell}: {}: ", error?),
            ),
            b"text" | b"text/plain" => (
                "outputs",
                Weight::Minor,
                format!("output of cell {cell}:\n"),
            ),
            _ => return None,
        };
        let name = match self.key {
            b"evalue" => format!("{cell} {}", error?),
            _ => format!("{cell} {}", clipped(words.trim().as_bytes(), 40)),
        };
        let item = |range, words: &str| Item::rewritten(widened(text, range), words, 0.0);
        Some(Part {
            head: item(self.start..first.end, &(label + &words)),
            name,
            group: group.into(),
            weight,
            lines: Some(lines.map(|(range, words)| item(range, &words)).collect()),
            ..Part::default()
        })
    }
}
