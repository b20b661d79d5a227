//! `status`.

use std::cmp::Reverse;
use std::path::Path;

use ctxfold::{Kind, NodeSize, Source, State, Status};
use serde_json::json;

use super::hints::command_line;
use crate::args::Measure;
use crate::error::Result;
use crate::home::locate;
use crate::report::{Report, merged};
use crate::session::Session;
use crate::store::{Keep, is_held};
use crate::terminal::{
    BOLD, DIM, bar, clip, headings, paint, quoted, safe, state_word, table, thousands,
};

pub fn status(log: &Path, measure: &Measure) -> Result<Report> {
    let path = locate(log)?;
    let mut session = Session::read(
        &path,
        &measure.settings.config(),
        measure.window,
        Keep::Chosen,
    )?;
    let status = session.status(true)?;
    let nodes: Vec<NodeSize> = session.machine.nodes().collect();
    let is_open = is_held(&path);
    let text = [
        heading(&status, &session, is_open),
        fills(&status, nodes.clone()),
        failure(&status),
        advice(&status, log),
    ]
    .concat();
    let file = json!({ "path": path.to_string_lossy(), "format": session.header.format, "open": is_open, "nodes": nodes });
    Ok(Report::done(text, merged(&status, file)))
}

fn heading(status: &Status, session: &Session, is_open: bool) -> String {
    let (window, (word, style)) = (&status.window, state_word(status.state));
    let title = paint(
        BOLD,
        clip(status.title.as_deref().unwrap_or(&status.session_id), 70),
    );
    let model = window.model.as_deref().unwrap_or("no model yet");
    let facts = clip(
        &format!(
            "{}, format {}, {model}",
            status.session_id,
            session.header.format.version()
        ),
        100,
    );
    let source = match window.source {
        Source::Given => "as given",
        Source::ObservedOverride => "as the server stated",
        Source::Refused => "a size that the server refused; the limit is lower",
        Source::Config => "assumed; give --window",
        _ => "as declared",
    };
    let reserve = Some(window.reserve_tokens)
        .filter(|reserve| *reserve > 0)
        .map(|reserve| format!(" and {} reserved for output,", thousands(reserve)));
    format!(
        "{title}\n{}\n\n{} {:.0}%  {}{}\n{} tokens{} of {} ({source})\n",
        paint(DIM, facts),
        bar(status.occupancy, 40, style),
        status.occupancy * 100.0,
        paint(style, word),
        if is_open { ", open in a host" } else { "" },
        thousands(status.derived_tokens),
        reserve.unwrap_or_default(),
        thousands(window.window_tokens),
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

fn fills(status: &Status, mut nodes: Vec<NodeSize>) -> String {
    let fixed = status.derived_tokens.saturating_sub(status.measured_tokens);
    let mut fills: Vec<_> = status
        .fills
        .iter()
        .map(|fill| (fill.tokens, name(fill.kind), thousands(fill.nodes as u64)))
        .collect();
    fills.extend((fixed > 0).then(|| (fixed, "tool schemas and other overhead", String::new())));
    fills.sort_by_key(|(tokens, ..)| Reverse(*tokens));
    let share = |tokens: u64| {
        format!(
            "{:.0}%",
            tokens as f64 * 100.0 / status.derived_tokens.max(1) as f64
        )
    };
    let header = headings(&["What fills it", "tokens", "share", "messages"]);
    let rows = fills.into_iter().map(|(tokens, name, count)| {
        vec![format!("  {name}"), thousands(tokens), share(tokens), count]
    });
    nodes.sort_by_key(|node| Reverse(node.tokens));
    let largest: Vec<String> = nodes
        .iter()
        .take(3)
        .map(|node| {
            format!(
                "seq {} ({}, {})",
                node.seq,
                node.kind,
                thousands(node.tokens)
            )
        })
        .collect();
    if largest.is_empty() {
        return String::new();
    }
    format!(
        "\n{}Largest: {}\n",
        table([header].into_iter().chain(rows), &[1, 2, 3]),
        largest.join(", ")
    )
}

fn failure(status: &Status) -> String {
    let Some(failure) = &status.detected else {
        return String::new();
    };
    let cause = if failure.overflow {
        "an overflow"
    } else {
        "not an overflow"
    };
    format!(
        "\n{} ({cause})\n  {}\n",
        paint(BOLD, "Last failure"),
        clip(&failure.message, 300)
    )
}

fn advice(status: &Status, log: &Path) -> String {
    if let Some(damage) = status
        .damage
        .as_ref()
        .filter(|_| status.state == State::Damaged)
    {
        return format!(
            "\nDamage: {}\n  {}\n",
            safe(damage),
            paint(
                BOLD,
                format!("ctxfold repair {}", quoted(&log.to_string_lossy()))
            )
        );
    }
    let Some(after) = status.preview_tokens else {
        return format!(
            "\n{}\n",
            safe(
                status
                    .obstacle
                    .as_deref()
                    .unwrap_or("It fits, so a rescue would change nothing.")
            )
        );
    };
    let fold = status.preview.as_ref().map(|fold| {
        format!(
            "fold {} messages (seq {} to {}) into a digest",
            fold.shadowed_nodes, fold.start, fold.end
        )
    });
    let cut = status.preview_oversized.as_ref().map(|cut| {
        format!(
            "cut seq {} from {} to {} tokens",
            cut.start_seq,
            thousands(cut.tokens),
            thousands(cut.kept_tokens)
        )
    });
    let deeds = [fold, cut]
        .into_iter()
        .flatten()
        .reduce(|fold, cut| format!("{fold} and {cut}"));
    let deeds = deeds.unwrap_or_else(|| "drop the oldest images".into());
    format!(
        "\nA rescue would {deeds}, leaving {} tokens:\n  {}\n",
        thousands(after),
        command_line("rescue", "")
    )
}
