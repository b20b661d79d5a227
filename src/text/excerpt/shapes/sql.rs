//! A dump or a script of SQL. Its parts are statements, and the rows of one table are one part.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::parts::{MOST_PARTS, Outline, Part, Weight};
use super::{Paste, counted};
use crate::text::excerpt::item::Reading;
use crate::text::excerpt::sample::{self, Line};
use crate::text::pattern;

/// The start of a statement: its verb, the kind of thing that it concerns, and that thing's name.
static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:/\*!\d+ )?(?i:(create|alter|drop|insert|replace|copy|update|delete|truncate|grant|comment|rollback)\b",
        // MySQL says who made a trigger, a view or a routine, partly in comments that only it reads.
        r"(?:\*/)?(?: +(?:/\*!\d+|definer ?= ?\S+|algorithm ?= ?\w+|sql security \w+))*",
        r"(?: +(?:or \w+|unique|temp|temporary|unlogged|materialized|virtual|(?:non)?clustered|ignore|into|from|on))*",
        r"(?: +(table|view|function|procedure|trigger|type|index|sequence|schema|database|extension)\b)?",
        r#"(?: +(?:if(?: not)? exists|only|concurrently)\b)*) *((?:"[^"]*"|`[^`]*`|\[[^\]]*\]|[\w.$\x80-\xFF])*)"#
    ))
});

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    static KEYS: LazyLock<[Regex; 1]> = LazyLock::new(|| {
        [pattern(
            r"(?i:\bforeign key *\(|\breferences \S+ *\()|\bREFERENCES \S",
        )]
    });
    let text = paste.text;
    let start = start(paste)?;
    let end = sample::body(text, |line| line.bytes.trim_ascii_end().ends_with(b";")).end;
    let mut reading = Reading::of(start..end);
    let mut parts: Vec<Part> = Vec::new();
    let (mut in_copy, mut rows_lead): (bool, &[u8]) = (false, b"");
    for line in sample::lines(text, start..end) {
        // The rows of `COPY` are bare text, and further rows of a table start as the first did.
        let is_row = in_copy || !rows_lead.is_empty() && line.bytes.starts_with(rows_lead);
        in_copy &= line.bytes != b"\\.";
        if let Some((part, lead)) = (!is_row).then(|| statement(text, &line)).flatten() {
            in_copy = line.bytes.ends_with(b"FROM stdin;");
            let is_of_rows = ["rows", "edited"].contains(&&*part.group);
            rows_lead = if is_of_rows { lead } else { b"" };
            parts.push(part);
            if parts.len() > MOST_PARTS {
                return None;
            }
        }
        // A dump's settings and comments follow each table, and are no part of it.
        if line.bytes.ends_with(b";")
            && let Some(table) = parts.last_mut().filter(|part| part.group == "table")
        {
            table.ends_at.get_or_insert(line.end);
        }
    }
    let tables = parts.iter().filter(|part| part.group == "table").count();
    reading
        .notes
        .push(format!("SQL that creates {}", counted(tables, "table")));
    // In a script that creates nothing, what it does to the tables is what it has.
    if !parts.iter().any(Part::is_listed) {
        parts
            .iter_mut()
            .for_each(|part| part.weight = Weight::Plain);
    }
    reading.is_nested = true;
    Outline {
        parts,
        telling: &*KEYS,
    }
    .add_to(&mut reading, paste);
    Some(reading)
}

/// Where the first statement starts, if the paste is SQL.
fn start(paste: &Paste) -> Option<usize> {
    /// A program that holds SQL has more lines of its own before it than a question has.
    const MOST_OTHER_LINES: usize = 8;
    static SQL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:[\s()$\\*]|--|/\*|#|[A-Z]{2,}\b|(?i:select|from|where|values|begin|end|as|go|set)\b)|[;,(]\s*$|\t",
        )
    });
    let is_sql = |line: &Line| {
        line.is_blank() || SQL.is_match(line.head()) || STATEMENT.is_match(line.head())
    };
    let opens = |line: &Line| {
        let is_sure = |part: Part| {
            part.is_listed()
                && !["changed", "edited", "dropped", "rollback"].contains(&&*part.group)
                || part.group == "rows"
        };
        statement(paste.text, line).is_some_and(|(part, _)| is_sure(part))
    };
    let first = sample::first_lines(paste.text).find(opens)?.start;
    let others = sample::lines(paste.text, 0..first).filter(|line| !is_sql(line));
    let is_program = |line: &Line| line.bytes.ends_with(b"\"\"\"") || line.bytes.ends_with(b"{");
    let is_such = others.count() <= MOST_OTHER_LINES
        && paste.sample.count(|line| !is_sql(line))
            <= MOST_OTHER_LINES.max(paste.sample.lines.len() / 10)
        && paste.sample.share(is_program) < 0.02
        && !paste.is_markdown();
    let is_statement = |line: &Line| {
        line.bytes.starts_with(b"--")
            || line.bytes.starts_with(b"/*")
            || line.bytes.ends_with(b";")
            || opens(line)
    };
    is_such.then(|| sample::body(paste.text, is_statement).start)
}

/// The part that a line opens, and the line up to the end of its name.
fn statement<'a>(text: &[u8], line: &Line<'a>) -> Option<(Part, &'a [u8])> {
    let is_comment = line.bytes.starts_with(b"/*!");
    line.bytes
        .first()
        .filter(|it| it.is_ascii_alphabetic() || is_comment)?;
    let found = STATEMENT.captures(line.head())?;
    let word = |nth| found.get(nth).map_or(&b""[..], |it| it.as_bytes());
    let lower = |nth| String::from_utf8_lossy(word(nth)).to_lowercase();
    let (verb, kind) = (lower(1), lower(2));
    let has =
        |words: &[u8]| memchr::memmem::find(&line.head().to_ascii_lowercase(), words).is_some();
    let (group, weight) = match (&*verb, &*kind) {
        ("create", "" | "index" | "sequence") => ("index", Weight::Dull),
        ("create", kind) => (kind, Weight::Plain),
        _ if is_comment => return None,
        ("insert" | "replace", _) if has(b" into ") => ("rows", Weight::Minor),
        ("insert" | "copy", _) if word(1).iter().all(u8::is_ascii_uppercase) => {
            ("rows", Weight::Minor)
        }
        // A dump clears the way for each table, and gives it an owner.
        ("drop", _) if has(b" if exists ") => ("dropped", Weight::Dull),
        ("drop", _) => ("dropped", Weight::Plain),
        ("alter", _) if has(b" references ") => ("changed", Weight::Plain),
        ("alter" | "grant" | "comment", _) => ("changed", Weight::Dull),
        ("update" | "delete", _) => ("edited", Weight::Plain),
        ("rollback", _) => ("rollback", Weight::Urgent),
        _ => ("changed", Weight::Plain),
    };
    let mut name = word(3).to_vec();
    name.retain(|byte| !b"\"`[]".contains(byte));
    let part = Part {
        weight,
        ..Part::at(text, line.start, group, &name)
    };
    Some((
        part,
        line.bytes
            .get(..=found.get_match().end())
            .unwrap_or_default(),
    ))
}
