//! `check` and `repair`.

use std::path::Path;

use ctxfold::hosts::{About, DSH};
use ctxfold::repair::{self, Effect, Finding, Unmendable};
use serde::Serialize;
use serde_json::json;

use super::batch::{Batch, Need};
use super::hints::{command_line, saved_or_how, stray_lines};
use crate::args::{Logs, Save};
use crate::error::{Error, Result};
use crate::home::{locate, misplaced, root_of_log, strays_in};
use crate::report::{Report, merged};
use crate::session;
use crate::store::{Change, Destination, FileFault, LogFile, Saved};
use crate::terminal::{BAD, GOOD, WARN, counted, paint, safe};

/// A finding in the rows, or one about the file, which has no place.
#[derive(Serialize)]
struct Found {
    row: Option<usize>,
    line: Option<usize>,
    seq: Option<ctxfold::Seq>,
    code: &'static str,
    message: String,
    effect: Option<Effect>,
    mendable: bool,
}

impl Found {
    fn of_file(fault: FileFault) -> Self {
        Self {
            row: None,
            line: None,
            seq: None,
            code: fault.code,
            message: fault.message.into(),
            effect: fault.is_refused.then_some(Effect::RefusesLog),
            mendable: true,
        }
    }

    fn of_row(finding: &Finding, file: &LogFile) -> Self {
        Self {
            row: Some(finding.row),
            line: Some(file.line(finding.row).unwrap_or(1)),
            seq: finding.seq,
            code: finding.code,
            message: finding.message.clone(),
            effect: Some(finding.effect),
            mendable: finding.mendable,
        }
    }

    fn line(&self) -> String {
        let place = match (self.line, self.seq) {
            (None, _) => "file".into(),
            (Some(line), None) => format!("line {line}"),
            (Some(line), Some(seq)) => format!("seq {seq} (line {line})"),
        };
        let verdict = if self.mendable {
            paint(WARN, "can be mended")
        } else {
            paint(BAD, "cannot be mended")
        };
        format!("{place}: {} [{verdict}]\n", safe(&self.message))
    }
}

/// Those about the file come first.
struct Findings(Vec<Found>);

impl Findings {
    fn new(file: &LogFile, in_rows: &[Finding]) -> Self {
        let of_rows = in_rows.iter().map(|finding| Found::of_row(finding, file));
        Self(file.faults().map(Found::of_file).chain(of_rows).collect())
    }

    fn of(file: &LogFile) -> Result<Self> {
        let in_rows = repair::check(&file.rows());
        let in_rows = in_rows.map_err(|error| Error::bad_row(&file.path, 1, &error))?;
        Ok(Self::new(file, &in_rows))
    }

    fn faults(&self) -> String {
        counted(self.0.len(), "fault")
    }

    fn unmendable(&self) -> usize {
        self.0.iter().filter(|found| !found.mendable).count()
    }

    fn report(&self, ok: bool, reason: &str, message: &str, saved: &Saved) -> Report {
        let lines: String = self.0.iter().map(Found::line).collect();
        let gap = if lines.is_empty() { "" } else { "\n" };
        let verdict = paint(if ok { GOOD } else { BAD }, message);
        let fields = json!({ "reason": reason, "message": message, "findings": self.0 });
        let text = format!("{lines}{gap}{verdict}\n");
        Report::new(ok, text, merged(fields, json!(saved)))
    }

    fn refusal(&self) -> Report {
        let message = format!(
            "{} of {} cannot be mended, so the log is left alone. Restore a backup.",
            self.unmendable(),
            self.faults()
        );
        self.report(false, "damaged", &message, &Saved::default())
    }
}

fn salvage(log: &Path, command: &str) -> Result<(LogFile, About)> {
    match session::log_source(log, command)? {
        (host, source) if host.name() == DSH.name() => LogFile::salvage(source),
        (host, _) => {
            let cause = format!(
                "this is a session of {}, and {command} takes only DSH's; status, show, recall, rescue, fold and undo take it",
                host.name()
            );
            Err(Error::unreadable(log, cause))
        }
    }
}

pub fn check(log: &Path) -> Result<Report> {
    let path = locate(log)?;
    let (file, header) = salvage(&path, "check")?;
    let findings = Findings::of(&file)?;
    let mut strays = root_of_log(&path).map_or(Vec::new(), |root| strays_in(&root));
    let unsaved = Saved::default();
    let mut report = if findings.unmendable() > 0 {
        findings.refusal()
    } else if !findings.0.is_empty() {
        let message = format!("{} found. Repair can mend the log.", findings.faults());
        let mut report = findings.report(false, "damaged", &message, &unsaved);
        report.text += &format!("  {}\n", command_line("repair", " --in-place"));
        report
    } else if !strays.is_empty() {
        let message = "The log has no faults, but DSH opens no session of this home.";
        findings.report(false, "stray-files", message, &unsaved)
    } else {
        findings.report(true, "sound", "No faults found.", &unsaved)
    };
    strays.extend(misplaced(&path, &header));
    report.text += &stray_lines(&strays);
    report.json = merged(report.json, json!({ "strays": strays }));
    Ok(report)
}

pub fn repair(logs: &Logs, save: &Save, wants_json: bool) -> Result<Report> {
    let batch = Batch {
        verb: ("repair", "mended"),
        save,
        wants_json,
        host: Some(DSH),
        need: &|log| {
            let is_sound = Findings::of(&salvage(log, "repair")?.0)?.0.is_empty();
            Ok(if is_sound { Need::Nothing } else { Need::Job })
        },
        job: &|log| mend(log, save),
    };
    batch.run(logs)
}

fn mend(log: &Path, save: &Save) -> Result<Report> {
    let destination = Destination::claim(log, save)?;
    let (file, header) = salvage(log, "repair")?;
    let mended = match repair::mend(&file.rows()) {
        Ok(mended) => mended,
        Err(Unmendable::Faults(in_rows)) => return Ok(Findings::new(&file, &in_rows).refusal()),
        Err(error) => return Err(Error::unreadable(log, error)),
    };
    let findings = Findings::new(&file, &mended.findings);
    if findings.0.is_empty() {
        let saved = destination.save(DSH, &file, &header, &Change::Append(&[]))?;
        let message = "No faults found, so there is nothing to mend.";
        return Ok(findings.report(true, "sound", message, &saved));
    }
    let rows: Vec<&[u8]> = mended.rows.iter().map(|row| &**row).collect();
    let saved = destination.save(DSH, &file, &header, &Change::Rewrite(&rows))?;
    let done = match saved.saved_to {
        Some(_) => "mended",
        None => "can be mended",
    };
    let loss = if file.layout.had_zeros {
        "Only rows that the zeros have hit are lost."
    } else {
        "No conversation text is lost."
    };
    let message = format!("{} {done}. {loss}", findings.faults());
    let mut report = findings.report(true, "mended", &message, &saved);
    report.text += &saved_or_how(
        &saved,
        "repair",
        header.may_be_open_unseen.then(|| DSH.name()),
    );
    Ok(report)
}
