//! `recall`.

use std::path::Path;

use ctxfold::{Command, Config, Input, Recall, Seq};
use serde_json::json;

use crate::error::{Error, Result};
use crate::home::locate;
use crate::report::Report;
use crate::session::{Session, unexpected};
use crate::store::Keep;
use crate::terminal::safe;

pub fn recall(
    log: &Path,
    query: &[String],
    seq: Option<u64>,
    lines: Option<(usize, Option<usize>)>,
    hits: Option<usize>,
) -> Result<Report> {
    let mut request = Recall::search(query.join(" "));
    (request.seq, request.hits) = (seq.map(Seq), hits);
    (request.start_line, request.end_line) = (
        lines.map(|(first, _)| first),
        lines.and_then(|(_, last)| last),
    );
    // A pipe has no window to spare.
    request.page_bytes = Some(usize::MAX);
    let recalled = match Session::read(&locate(log)?, &Config::default(), None, Keep::All)?
        .run(Input::Recall(request))
    {
        Command::Recalled { recalled } if recalled.ok => recalled,
        Command::Recalled { recalled } => {
            return Err(Error::could_not("not-found", recalled.message));
        }
        other => return Err(unexpected(&other)),
    };
    let text = safe(
        &recalled
            .page
            .as_ref()
            .map_or_else(|| recalled.to_string(), |page| page.text.clone()),
    );
    let end = if text.ends_with('\n') { "" } else { "\n" };
    Ok(Report {
        text: text + end,
        json: json!(recalled),
        ok: true,
    })
}
