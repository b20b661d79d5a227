//! Closing lines that several commands share: what was saved, and what to run next.

use ctxfold::{Limit, Source};

use crate::home::Stray;
use crate::session::File;
use crate::store::Saved;
use crate::terminal::{BAD, BOLD, paint, quoted, safe, thousands};

/// This run's own arguments, for another command on the same log.
pub fn command_line(name: &str, more: &str) -> String {
    let arguments = crate::ARGUMENTS.get().into_iter().flatten().skip(2);
    let words: Vec<_> = arguments
        .map(|argument| quoted(&argument.to_string_lossy()))
        .collect();
    paint(BOLD, format!("ctxfold {name} {}{more}", words.join(" ")))
}

/// Where a change went, or how to make it. Where no lock can tell that a host has the session open, the user must.
pub fn saved_or_how(saved: &Saved, name: &str, open_unseen_in: Option<&str>) -> String {
    match (&saved.saved_to, &saved.backup) {
        (Some(path), Some(backup)) => {
            safe(&format!("Saved {path}\nThe old file is kept as {backup}\n"))
        }
        (Some(path), None) => safe(&format!("Saved {path}\n")),
        (None, _) => how_to_apply(name, open_unseen_in),
    }
}

pub fn how_to_apply(name: &str, open_unseen_in: Option<&str>) -> String {
    let first = open_unseen_in.map_or(String::new(), |host| {
        format!(", close {host} first, then run")
    });
    let command = command_line(name, " --in-place");
    format!("This was a dry run. To apply it{first}:\n  {command}\n")
}

/// A line for a verdict that rests on a guess; otherwise empty.
pub fn window_hint(limit: &Limit) -> &'static str {
    match limit.source {
        Source::Config => "Give the model's window with --window, such as --window 32k.\n",
        _ => "",
    }
}

/// Why a rescue needs `--window`, if it does. A guess that is too high would leave the session stuck, and one
/// that is too low would fold more than it must.
pub fn window_wanted(limit: &Limit, file: &File) -> Option<String> {
    let why = file
        .why_no_limit
        .filter(|_| limit.source == Source::Refused)?;
    Some(format!(
        "The session states no limit: {why}. All that is known is that about {} tokens were too many. \
         {}",
        thousands(limit.window_tokens),
        window_below(limit.window_tokens)
    ))
}

/// What to do where all that is known is that `refused` tokens were too many.
pub fn window_below(refused: u64) -> String {
    // The engine's own first guess is three quarters too.
    let guess = (refused / 4 * 3 / 1000).max(1);
    format!(
        "Give the model's real window with --window, or else a figure well below the refused size, such as --window {guess}k."
    )
}

pub fn stray_lines(strays: &[Stray]) -> String {
    let lines = |Stray { path, message }: &Stray| {
        let label = paint(BAD, "Stray file:");
        format!("\n{label} {}\n  {}\n", safe(path), safe(message))
    };
    strays.iter().map(lines).collect()
}
