//! A table: its header, what its columns hold, the rows that stand out, and rows from throughout.

use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::figures::Figures;
use super::values::{Values, number};
use super::{Paste, counted, templates, thinned};
use crate::text::excerpt::item::{Item, Reading, clipped, fading, listing, squeezed, turns};
use crate::text::excerpt::pieces::slice;
use crate::text::excerpt::sample::{self, Line, READ_BYTES};

/// A space stands for columns that are lined up, as `ps` and `kubectl` print them.
const DELIMITERS: [u8; 5] = *b"\t;,| ";
/// The header is among this many first lines, and this many rows under it must agree with it.
const FIRST_LINES: usize = 30;
const MOST_COLUMNS: usize = 500;

struct Row {
    range: Range<usize>,
    cells: Vec<Vec<u8>>,
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    let text = paste.text;
    // Under the header of a table with semicolons, its decimal commas make one with commas.
    let headers = DELIMITERS
        .into_iter()
        .filter_map(|it| Some((it, header(paste, it)?)));
    let (delimiter, header) = headers.min_by_key(|(_, header)| header.range.start)?;
    let width = header.cells.len();
    let is_row = |line: &Line| is_row(line, delimiter, width);
    let body = header.range.start..sample::body(text, is_row).end.max(header.range.end);
    let mut parser = Parser::new(delimiter);
    let first = parser.rows(text, body.clone()).take(FIRST_LINES);
    let figures = Figures::of(first.flat_map(|row| row.cells), delimiter);
    let has_names = !header
        .cells
        .iter()
        .any(|cell| number(&figures.plain(cell)).is_some());
    let start = if has_names {
        header.range.end
    } else {
        body.start
    };

    let mut columns: Vec<Values> = header.cells.iter().map(|_| Values::default()).collect();
    let (mut ranges, mut ragged) = (Vec::new(), Vec::new());
    let stretches = sample::stretches(text, start..body.end, READ_BYTES);
    let is_sampled = stretches.len() > 1;
    let read = |range| parser.rows(text, range).collect::<Vec<_>>();
    for row in stretches.into_iter().flat_map(read) {
        if is_rule(slice(text, row.range.clone())) || row.filled() == 0 {
            continue;
        }
        if row.cells.len() == width || delimiter == b' ' {
            for (column, cell) in columns.iter_mut().zip(&row.cells) {
                column.add(&figures.plain(cell), row.range.start);
            }
        } else {
            ragged.push((row.range.clone(), row.cells.len()));
        }
        ranges.push(row.range);
    }

    let name = |(index, cell): (usize, &Vec<u8>)| match has_names && !cell.is_empty() {
        true => clipped(cell, 60),
        false => format!("column {}", index + 1),
    };
    let names: Vec<String> = header.cells.iter().enumerate().map(name).collect();
    // A delimiter at the end of each line, as in Markdown, makes a column with neither name nor values.
    let filled = || {
        let all = names.iter().zip(&columns).zip(&header.cells);
        let real = all.filter(|((_, column), name)| !name.is_empty() || !column.is_blank());
        real.map(|(column, _)| column)
    };
    let size = match is_sampled {
        true => {
            let lines = sample::lines(text, start..body.end).count();
            format!(
                "{lines} lines of rows; the figures are of the {} rows read",
                ranges.len()
            )
        }
        false => counted(ranges.len(), "row"),
    };
    let described: Vec<String> = filled()
        .map(|(name, it)| format!("{name}: {}", it.describe()))
        .collect();
    let mut reading = Reading::of(body.clone());
    reading.notes = vec![
        format!(
            "a table of {} and {size}",
            counted(described.len(), "column")
        ),
        listing(&described, "; ", paste.room / 4),
    ];

    // A row may take a third of the room, at about three bytes a token.
    let row_bytes = usize::try_from(paste.room).unwrap_or(usize::MAX);
    let item = |range: Range<usize>, worth: f32| {
        let row = clipped(slice(text, range.clone()).trim_ascii_end(), row_bytes);
        let is_padded = b"| ".contains(&delimiter);
        Item::rewritten(range, &if is_padded { squeezed(&row) } else { row }, worth)
    };
    reading.add(item(header.range, 50.0));
    for outlier in filled().flat_map(|(name, column)| column.outliers(name)) {
        if let Some(range) = ranges.get(ranges.partition_point(|row| row.start < outlier.at)) {
            reading.add(item(range.clone(), outlier.worth).remarking(Some(outlier.why)));
        }
    }
    let ragged_rows = counted(ragged.len(), "such row");
    for (turn, (range, cells)) in thinned(ragged, 8).into_iter().enumerate() {
        let why = format!(
            "{} instead of {width}; {ragged_rows}",
            counted(cells, "cell")
        );
        reading.add(item(range, fading(8.0, turn, 1)).remarking(Some(why)));
    }
    for range in ranges.iter().take(2).chain(ranges.last()) {
        reading.add(item(range.clone(), 9.0));
    }
    let samples = thinned(ranges, paste.most_items());
    for (turn, range) in turns(samples.len()).into_iter().zip(samples) {
        reading.add(item(range, fading(6.0, turn, 8)));
    }
    Some(reading)
}

/// The first row of a table with this delimiter, if that is what the paste is.
fn header(paste: &Paste, delimiter: u8) -> Option<Row> {
    let (text, sample) = (paste.text, &paste.sample);
    // Cells with line ends in them make lines that are no rows.
    if sample.lines.len() < 5 || sample.share(|line| line.head().contains(&delimiter)) < 0.5 {
        return None;
    }
    let mut parser = Parser::new(delimiter);
    sample::first_lines(text)
        .take(FIRST_LINES)
        .find_map(|line| {
            let mut rows = parser.rows(text, line.start..text.len().min(line.start + (256 << 10)));
            let next = sample::lines(text, line.end..text.len()).next();
            let is_ruled = next.is_some_and(|next| is_rule(next.head()));
            let header = rows
                .next()
                .filter(|row| may_be_header(&line, row, delimiter, is_ruled))?;
            let width = header.cells.len();
            let agrees = |row: &Row| {
                row.cells.len() == width || delimiter == b' ' && row.cells.len() + 2 >= width
            };
            let under: Vec<Row> = rows.take(FIRST_LINES).collect();
            let agreeing = under.iter().filter(|row| agrees(row)).count();
            let has_tall_rows = under
                .iter()
                .any(|row| sample::lines(text, row.range.clone()).nth(1).is_some());
            let starts_here = under
                .first()
                .is_some_and(|row| agrees(row) || is_rule(slice(text, row.range.clone())));
            let goes_on =
                has_tall_rows || sample.share(|line| is_row(line, delimiter, width)) >= 0.8;
            (starts_here && agreeing >= 4 && agreeing * 10 >= under.len() * 8 && goes_on)
                .then_some(header)
        })
}

fn may_be_header(line: &Line, row: &Row, delimiter: u8, is_ruled: bool) -> bool {
    let has = |wanted: &[u8]| memchr::memmem::find(line.head(), wanted).is_some();
    let is_entry = templates::time(line.bytes).is_some()
        && (templates::level(line.bytes).is_some() || delimiter != b'\t' && has(b" "));
    let is_code = matches!(
        line.bytes.trim_ascii().first(),
        None | Some(b'{' | b'[' | b'<' | b'(')
    );
    let has_its_style = match delimiter {
        b' ' => {
            let is_capitals = line.head().is_ascii()
                && line.head().iter().any(u8::is_ascii_uppercase)
                && !line.head().iter().any(u8::is_ascii_lowercase);
            row.cells.len() >= 3 && is_lined_up(line) && (is_capitals || is_ruled)
        }
        // A sentence or a statement has a space after its comma, or ends in it.
        b',' | b';' => {
            let is_spaced = has(&[delimiter, b' ']);
            let is_open = line.bytes.trim_ascii_end().ends_with(&[delimiter]);
            match row.cells.len() {
                ..=2 => !is_spaced && !is_open,
                _ => !is_spaced || !is_open && row.cells.iter().all(|cell| is_label(cell)),
            }
        }
        _ => true,
    };
    // A spreadsheet pads a title to the width of its table.
    let is_title = row.filled() < 2;
    (2..=MOST_COLUMNS).contains(&row.cells.len())
        && has_its_style
        && !is_title
        && !is_entry
        && !is_code
        && !is_rule(line.bytes)
}

/// Whether a cell is a few plain words, as the name of a column is.
fn is_label(cell: &[u8]) -> bool {
    const MOST_WORDS: usize = 3;
    let is_plain =
        |byte: &u8| byte.is_ascii_alphabetic() || b" _-".contains(byte) || !byte.is_ascii();
    cell.iter().all(is_plain) && cell.split(|byte| *byte == b' ').count() <= MOST_WORDS
}

fn is_row(line: &Line, delimiter: u8, width: usize) -> bool {
    let delimiters = memchr::memchr_iter(delimiter, line.bytes)
        .take(width)
        .count();
    delimiters + 1 >= width && (delimiter != b' ' || is_lined_up(line))
}

fn is_lined_up(line: &Line) -> bool {
    memchr::memmem::find(line.head().trim_ascii(), b"  ").is_some()
}

/// Whether a line is drawn between rows.
fn is_rule(line: &[u8]) -> bool {
    line.contains(&b'-') && line.iter().all(|byte| b"-+|:= \r\n".contains(byte))
}

/// It takes far longer to build than to read a row with.
struct Parser {
    reader: Reader,
    delimiter: u8,
}

impl Parser {
    /// Only commas and semicolons come with quoting.
    fn new(delimiter: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder
            .delimiter(delimiter)
            .quoting(b",;".contains(&delimiter));
        let reader = builder.build();
        Self { reader, delimiter }
    }

    fn rows(&mut self, text: &[u8], range: Range<usize>) -> impl Iterator<Item = Row> {
        /// Cells are told apart by their start.
        const CELL_BYTES: usize = 128;
        let (reader, delimiter) = (&mut self.reader, self.delimiter);
        reader.reset();
        let mut at = range.start;
        std::iter::from_fn(move || {
            at += slice(text, at..range.end)
                .iter()
                .take_while(|it| b"\r\n".contains(it))
                .count();
            let (start, mut cells, mut cell) = (at, Vec::new(), Vec::new());
            let mut buffer = [0; CELL_BYTES];
            loop {
                let (result, read, written) =
                    reader.read_field(slice(text, at..range.end), &mut buffer);
                at += read;
                if cell.is_empty() {
                    cell = slice(&buffer, 0..written).trim_ascii().to_vec();
                }
                match result {
                    ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
                    ReadFieldResult::End => return None,
                    ReadFieldResult::Field { record_end } => {
                        if (delimiter != b' ' || !cell.is_empty()) && cells.len() <= MOST_COLUMNS {
                            cells.push(cell);
                        }
                        cell = Vec::new();
                        if record_end {
                            let is_crlf = text.get(at.saturating_sub(1)..=at) == Some(b"\r\n");
                            return Some(Row {
                                range: start..at + usize::from(is_crlf),
                                cells,
                            });
                        }
                    }
                }
            }
        })
    }
}
