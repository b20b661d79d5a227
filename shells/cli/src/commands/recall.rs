//! `recall`.

use ctxfold::{Config, Recall, Seq};
use serde_json::json;

use super::scan::{scan, sessions};
use crate::args::Wanted;
use crate::error::{Error, Result};
use crate::home::locate;
use crate::report::Report;
use crate::session;
use crate::store::Keep;
use crate::terminal::{BOLD, clip, counted, paint, quoted, safe, warn};

/// A search of the home is for finding the session, so a few hits of each are enough.
const HITS_IN_EACH: usize = 3;
const TITLE_COLUMNS: usize = 60;

pub fn recall(wanted: &Wanted) -> Result<Report> {
    if wanted.all {
        return search_the_home(wanted);
    }
    let mut request = Recall::search(wanted.query.join(" "));
    (request.role, request.hits) = (wanted.role, wanted.hits);
    if let Some((first, last)) = wanted.seq {
        request.seq = Some(Seq(first));
        request.end_seq = (last != Some(first)).then(|| Seq(last.unwrap_or(u64::MAX)));
    }
    if let Some((first, last)) = wanted.lines {
        (request.start_line, request.end_line) = (Some(first), last);
    }
    // A pipe has no window to spare.
    request.page_bytes = Some(usize::MAX);
    let mut session = session::open(&locate(&wanted.log)?, &Config::default(), None, Keep::All)?;
    let recalled = session.recall(request);
    if !recalled.ok {
        return Err(Error::could_not("not-found", recalled.message));
    }
    let text = match &recalled.page {
        Some(page) => safe(&page.text),
        None => safe(&recalled.to_string()),
    };
    let end = if text.ends_with('\n') { "" } else { "\n" };
    Ok(Report::done(text + end, json!(recalled)))
}

/// The newest session comes first.
fn search_the_home(wanted: &Wanted) -> Result<Report> {
    // With no log to name, the first word has taken its place.
    let query = format!("{} {}", wanted.log.display(), wanted.query.join(" "));
    let mut request = Recall::search(query.trim());
    request.role = wanted.role;
    request.hits = wanted.hits.or(Some(HITS_IN_EACH));
    let config = Config::default();
    let scanned = scan(sessions(None)?, |log| {
        let mut session = session::open(&log.path, &config, None, Keep::All)?;
        Ok((session.recall(request.clone()), session.status(false)?))
    });

    let (total, mut found, mut skipped) = (scanned.len(), Vec::new(), Vec::new());
    for (log, searched) in scanned {
        match searched {
            Ok((recalled, _)) if recalled.hits.is_empty() => {}
            Ok((recalled, status)) => found.push((log, recalled, status)),
            Err(error) => {
                warn(&format!("not searched: {}", error.message));
                skipped
                    .push(json!({ "path": log.path.to_string_lossy(), "message": error.message }));
            }
        }
    }
    found.sort_by_key(|(.., status)| std::cmp::Reverse(status.updated_at));

    let (mut text, mut sessions) = (String::new(), Vec::new());
    for (log, recalled, status) in &found {
        let (id, title) = (&log.id, status.title.as_deref());
        let heading = paint(BOLD, quoted(id));
        text += &format!("{heading}  {}\n", clip(title.unwrap_or("-"), TITLE_COLUMNS));
        for hit in &recalled.hits {
            let (seq, line, snippet) = (hit.seq, hit.line, safe(&hit.snippet));
            text += &format!("  seq {seq}, line {line} ({}): {snippet}\n", hit.kind);
        }
        text += "\n";
        let path = log.path.to_string_lossy();
        sessions.push(json!({ "id": id, "path": path, "title": title, "hits": recalled.hits }));
    }
    let searched = counted(total - skipped.len(), "session");
    let message = format!("Found in {} of {searched}.", found.len());
    let how = if found.is_empty() {
        ""
    } else {
        " To read a message: ctxfold recall ID --seq N"
    };
    let fields = json!({ "message": message, "sessions": sessions, "skipped": skipped });
    Ok(Report::done(format!("{text}{message}{how}\n"), fields))
}
