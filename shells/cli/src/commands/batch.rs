//! One job on several sessions. A failure does not stop the rest.

use std::io::Write;
use std::path::{Path, PathBuf};

use ctxfold::hosts::Program;
use serde::Serialize;
use serde_json::{Value, json};

use super::hints::how_to_apply;
use super::scan::{scan, sessions};
use crate::args::{Logs, Save};
use crate::error::{Error, Result};
use crate::home::{Found, locate};
use crate::report::{Report, merged};
use crate::terminal::{BAD, DIM, GOOD, WARN, counted, paint, safe};

pub struct Batch<'a> {
    /// The command, and what it has done to a session: `rescue`, `rescued`.
    pub verb: (&'static str, &'static str),
    pub save: &'a Save,
    pub wants_json: bool,
    /// The one host whose sessions `--all` means, if not every one.
    pub host: Option<&'static dyn Program>,
    /// For `--all`. It takes no lock, so a healthy session that is open in its host is no failure.
    pub need: &'a (dyn Fn(&Path) -> Result<Need> + Sync),
    /// Its report has a `reason` and a `message`. The reason is the verb's past form where it made a change.
    pub job: &'a dyn Fn(&Path) -> Result<Report>,
}

/// What `--all` does about a session.
pub enum Need {
    Job,
    /// The job would not help, and the user should know this.
    Mention(String),
    Nothing,
}

#[derive(Default, Serialize)]
struct Summary {
    sessions: usize,
    changed: usize,
    unchanged: usize,
    failed: usize,
}

/// A session's name or path, and its log unless that cannot be read.
type Target = (PathBuf, Result<PathBuf>);

impl Batch<'_> {
    pub fn run(&self, logs: &Logs) -> Result<Report> {
        match logs.named.as_slice() {
            [] => self.run_on_the_home(),
            [log] => (self.job)(&locate(log)?),
            _ if self.save.output.is_some() => Err(Error::usage(
                "--output takes one log; use --in-place for several",
            )),
            several => {
                let targets = several.iter().map(|name| (name.clone(), locate(name)));
                Ok(self.run_on(targets.collect(), several.len()))
            }
        }
    }

    fn run_on_the_home(&self) -> Result<Report> {
        let mut found = sessions(None)?;
        found.retain(|log| self.host.is_none_or(|host| host.name() == log.host.name()));
        let scanned = scan(found, |log| (self.need)(&log.path));
        let sessions = scanned.len();
        let (mut targets, mut mentions) = (Vec::new(), Vec::new());
        for (Found { path: log, id, .. }, need) in scanned {
            match need {
                Ok(Need::Job) => targets.push((log.clone(), Ok(log))),
                Ok(Need::Mention(message)) => {
                    let verdict = paint(WARN, "left alone");
                    self.say(&format!("{}: {verdict}\n  {}", safe(&id), safe(&message)));
                    let path = log.to_string_lossy();
                    mentions.push(json!({ "id": id, "path": path, "message": message }));
                }
                Ok(Need::Nothing) => {}
                Err(error) => targets.push((log, Err(error))),
            }
        }
        let mut report = self.run_on(targets, sessions);
        report.json = merged(report.json, json!({ "leftAlone": mentions }));
        Ok(report)
    }

    fn run_on(&self, targets: Vec<Target>, sessions: usize) -> Report {
        let (mut summary, mut entries) = (Summary::default(), Vec::new());
        let total = targets.len();
        for (name, located) in targets {
            let path = located.as_ref().unwrap_or(&name).clone();
            let (ok, json) = match located.and_then(|log| (self.job)(&log)) {
                Ok(report) => (report.ok, report.json),
                Err(error) => (false, error.json()),
            };
            let field = |name| json.get(name).and_then(Value::as_str).unwrap_or_default();
            let (count, verdict) = match ok {
                true if field("reason") == self.verb.1 => {
                    (&mut summary.changed, paint(GOOD, self.deed()))
                }
                true => (&mut summary.unchanged, paint(DIM, "unchanged")),
                false => (&mut summary.failed, paint(BAD, "failed")),
            };
            *count += 1;
            let id = Found::at(&path)
                .map(|log| log.id)
                .filter(|id| !id.is_empty());
            let id = id.unwrap_or_else(|| path.display().to_string());
            let (nth, message) = (entries.len() + 1, safe(field("message")));
            self.say(&format!(
                "[{nth}/{total}] {}: {verdict}\n  {message}",
                safe(&id)
            ));
            let place = json!({ "id": id, "path": path.to_string_lossy() });
            entries.push(merged(place, json));
        }
        summary.sessions = sessions;
        summary.unchanged += sessions - total;
        self.report(&summary, &entries)
    }

    fn deed(&self) -> String {
        let would = if self.save.in_place { "" } else { "would be " };
        format!("{would}{}", self.verb.1)
    }

    /// Printed at once, so that it is seen also if the user stops the batch.
    fn say(&self, progress: &str) {
        let _ = if self.wants_json {
            writeln!(anstream::stderr(), "{progress}")
        } else {
            writeln!(anstream::stdout(), "{progress}")
        };
    }

    fn report(&self, summary: &Summary, entries: &[Value]) -> Report {
        let message = format!(
            "{}: {} {}, {} unchanged, {} failed.",
            counted(summary.sessions, "session"),
            summary.changed,
            self.deed(),
            summary.unchanged,
            summary.failed
        );
        let closing = match summary.changed {
            0 => String::new(),
            _ if self.save.in_place => {
                "Each old log is kept beside the new one, as a backup.\n".into()
            }
            _ => how_to_apply(self.verb.0, None),
        };
        let gap = if entries.is_empty() { "" } else { "\n" };
        let ok = summary.failed == 0;
        let reason = if ok { "done" } else { "some-failed" };
        Report::new(
            ok,
            format!("{gap}{message}\n{closing}"),
            json!({ "reason": reason, "message": message, "summary": summary, "sessions": entries }),
        )
    }
}
