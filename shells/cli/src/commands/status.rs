//! `status`.

use std::cmp::Reverse;
use std::path::Path;

use ctxfold::{Kind, NodeSize, State, Status};
use serde_json::json;

use super::hints::{command_line, window_hint, window_wanted};
use crate::args::Measure;
use crate::error::Result;
use crate::home::locate;
use crate::report::{Report, merged};
use crate::session::{self, File};
use crate::store::{Keep, is_held};
use crate::terminal::{
    BOLD, DIM, bar, clip, headings, paint, quoted, safe, state_word, table, thousands,
};

const BAR_COLUMNS: usize = 40;
const LINE_COLUMNS: usize = 100;
const LARGEST_NAMED: usize = 3;

pub fn status(log: &Path, measure: &Measure) -> Result<Report> {
    let path = locate(log)?;
    let config = measure.settings.config();
    let mut session = session::open(&path, &config, measure.window, Keep::Chosen)?;
    // A plan for a guessed limit would not be carried out.
    let has_a_limit = window_wanted(&session.describe(false).window, &session.file()).is_none();
    let status = session.status(has_a_limit)?;
    let (nodes, file, is_open) = (session.nodes(), session.file(), is_held(&path));
    let mut verdict = safe(&status.summary.join("\n")) + "\n";
    verdict += window_hint(&status.window);
    let wanted = window_wanted(&status.window, &file).filter(|_| status.state != State::Fine);
    verdict.extend(wanted.map(|why| why + "\n"));
    verdict.extend(next_step(&status, log, &file));
    let parts = [
        Some(heading(&status, &path, &file)),
        Some(gauge(&status, is_open)),
        largest(nodes.clone()).map(|largest| fills(&status) + &largest),
        Some(verdict),
    ];
    let text = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
    let path = path.to_string_lossy();
    let file = json!({ "path": path, "format": file.format, "open": is_open, "nodes": nodes });
    Ok(Report::done(text, merged(json!(status), file)))
}

fn heading(status: &Status, path: &Path, file: &File) -> String {
    let id = Some(status.session_id.as_str()).filter(|_| !file.is_request);
    let path = path.to_string_lossy();
    let title = status.title.as_deref().or(id).unwrap_or(&path);
    let facts = [id, Some(&file.name), status.window.model.as_deref()];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    format!(
        "{}\n{}\n",
        paint(BOLD, clip(title, LINE_COLUMNS)),
        paint(DIM, clip(&facts, LINE_COLUMNS))
    )
}

fn gauge(status: &Status, is_open: bool) -> String {
    let (word, style) = state_word(status.state);
    format!(
        "{} {:.0}%  {}{}\n",
        bar(status.occupancy, BAR_COLUMNS, style),
        status.occupancy * 100.0,
        paint(style, word),
        if is_open { ", open in a host" } else { "" },
    )
}

fn name(kind: Kind) -> &'static str {
    match kind {
        Kind::System => "system prompt",
        Kind::User => "user messages",
        Kind::Assistant => "replies",
        Kind::Result => "tool results",
        Kind::Summary => "summaries",
        Kind::Digest => "digests",
        Kind::Report => "rewind reports",
        Kind::Excerpt => "excerpts",
        Kind::Context => "host context",
        _ => "notices",
    }
}

fn fills(status: &Status) -> String {
    let mut fills = Vec::new();
    for fill in &status.fills {
        fills.push((fill.tokens, name(fill.kind), thousands(fill.nodes as u64)));
    }
    let fixed = status.derived_tokens.saturating_sub(status.measured_tokens);
    if fixed > 0 {
        fills.push((fixed, "tool schemas and other overhead", String::new()));
    }
    fills.sort_by_key(|(tokens, ..)| Reverse(*tokens));
    let rows = fills.into_iter().map(|(tokens, name, count)| {
        let share = tokens as f64 / status.derived_tokens.max(1) as f64;
        let share = format!("{:.0}%", share * 100.0);
        vec![format!("  {name}"), thousands(tokens), share, count]
    });
    let header = headings(&["What fills it", "tokens", "share", "messages"]);
    table([header].into_iter().chain(rows), &[1, 2, 3])
}

/// `None` if there is no message.
fn largest(mut nodes: Vec<NodeSize>) -> Option<String> {
    nodes.sort_by_key(|node| Reverse(node.tokens));
    let named = nodes.iter().take(LARGEST_NAMED).map(|node| {
        let tokens = thousands(node.tokens);
        format!("seq {} ({}, {tokens})", node.seq, node.kind)
    });
    let list = named.reduce(|list, next| list + ", " + &next)?;
    Some(format!("Largest: {list}\n"))
}

fn next_step(status: &Status, log: &Path, file: &File) -> Option<String> {
    let command = match status.state {
        State::Damaged if !file.is_request => {
            let log = quoted(&log.to_string_lossy());
            paint(BOLD, format!("ctxfold repair {log}"))
        }
        State::Stuck if window_wanted(&status.window, file).is_some() => {
            command_line("rescue", " --window N")
        }
        _ if status.preview_tokens.is_none() => return None,
        _ => command_line("rescue", ""),
    };
    Some(format!("\nNext: {command}\n"))
}
