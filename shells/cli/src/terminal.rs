//! Text for a terminal. Colours are written always, and `anstream` drops them where they are not wanted.

use std::io::Write;

use anstyle::{AnsiColor, Style};
use ctxfold::State;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

pub fn paint(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn warn(message: &str) {
    let _ = writeln!(
        anstream::stderr(),
        "{} {}",
        paint(WARN, "warning:"),
        safe(message)
    );
}

fn drives_terminal(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t')
        || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// A session's text, unable to move the cursor, set a colour or turn the line around.
pub fn safe(text: &str) -> String {
    text.replace("\r\n", "\n")
        .replace(drives_terminal, "\u{FFFD}")
}

/// JSON escapes only the low control codes by itself.
pub fn safe_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    json.chars().for_each(|c| {
        if drives_terminal(c) {
            safe += &format!("\\u{:04x}", u32::from(c))
        } else {
            safe.push(c)
        }
    });
    safe
}

/// One safe line of at most `width` columns.
pub fn clip(text: &str, width: usize) -> String {
    let line = safe(
        &text
            .split_whitespace()
            .take(width)
            .collect::<Vec<_>>()
            .join(" "),
    );
    if line.width() <= width {
        return line;
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used < width
    };
    line.chars().take_while(fits).chain(['…']).collect()
}

pub fn thousands(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// A word for a POSIX shell.
pub fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_alphanumeric() || "/._-=:,+@".contains(c));
    safe(&if is_plain {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    })
}

pub fn state_word(state: State) -> (&'static str, Style) {
    match state {
        State::Damaged => ("damaged", BAD),
        State::Stuck => ("stuck", BAD),
        State::NearLimit => ("near the limit", WARN),
        _ => ("fine", GOOD),
    }
}

/// A bar of `width` cells, filled to `share`.
pub fn bar(share: f64, width: usize, style: Style) -> String {
    let filled = ((share * width as f64).round() as usize).min(width);
    paint(style, "█".repeat(filled)) + &paint(DIM, "░".repeat(width - filled))
}

/// Lines up cells by their width on screen. `right` lists the columns of figures.
pub fn table(rows: &[Vec<String>], right: &[usize]) -> String {
    let width = |cell: &String| {
        anstream::adapter::strip_str(cell)
            .map(UnicodeWidthStr::width)
            .sum::<usize>()
    };
    let widest = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(width)
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .enumerate()
            .map(|(column, (cell, widest))| {
                let padding = " ".repeat(widest - width(cell));
                if right.contains(&column) {
                    padding + cell
                } else {
                    cell.clone() + &padding
                }
            });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
