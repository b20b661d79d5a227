//! Text for a terminal. Colours are written always, and `anstream` drops them where they are not wanted.

use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use ctxfold::State;
use tabled::builder::Builder;
use tabled::settings::object::Columns;
use tabled::settings::{Alignment, Padding, Style as Borders};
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

/// Shows a passing line in place of the last one, on a terminal only. An empty one clears it.
pub fn progress(line: &str) {
    if std::io::stderr().is_terminal() {
        let _ = write!(std::io::stderr(), "\r{line:<40}\r");
    }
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
    for c in json.chars() {
        if drives_terminal(c) {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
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

/// `1 fault`, `2 faults`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", thousands(count as u64))
}

/// A word for this system's shell.
pub fn quoted(word: &str) -> String {
    safe(&shell_escape::escape(word.into()))
}

pub fn state_word(state: State) -> (&'static str, Style) {
    match state {
        State::Damaged => ("damaged", BAD),
        State::Stuck => ("stuck", BAD),
        State::Failed => ("last turn failed", WARN),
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
pub fn table(rows: impl IntoIterator<Item = Vec<String>>, right: &[usize]) -> String {
    let mut table = Builder::from_iter(rows).build();
    table.with((Borders::empty(), Padding::new(0, 2, 0, 0)));
    for column in right {
        table.modify(Columns::one(*column), Alignment::right());
    }
    let text = table.to_string();
    let lines = text.lines().map(str::trim_end);
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// The first row of a table.
pub fn headings(titles: &[&str]) -> Vec<String> {
    titles.iter().map(|title| paint(BOLD, title)).collect()
}
