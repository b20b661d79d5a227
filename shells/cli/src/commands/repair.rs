//! `check` and `repair`. The engine judges the rows; how they lie in the file is judged here.

use std::path::Path;

use ctxfold::repair::{self, Effect, Finding, Unmendable};
use ctxfold::{Header, State, Status};
use serde_json::{Value, json};

use super::{command_line, merged, saved_or_how};
use crate::Report;
use crate::args::Save;
use crate::error::{Error, Result};
use crate::store::{Change, Destination, Keep, LogFile, Saved, locate};
use crate::terminal::{BAD, GOOD, WARN, paint, safe};

struct FileFault {
    code: &'static str,
    message: &'static str,
    /// The host mends a torn tail by itself.
    is_refused: bool,
}

fn file_faults(file: &LogFile) -> impl Iterator<Item = FileFault> {
    let layout = file.layout;
    [
        (
            layout.is_misframed,
            "frame-layout",
            "the zstd frames are not the header alone and then whole lines, as after recompressing",
            true,
        ),
        (
            layout.is_resaved,
            "resaved",
            "the file has been saved again, with a byte-order mark, as UTF-16 or with blank lines",
            true,
        ),
        (
            layout.is_torn,
            "torn-tail",
            "the file ends in the middle of a write; its whole rows are kept",
            false,
        ),
    ]
    .into_iter()
    .filter_map(|(holds, code, message, is_refused)| {
        holds.then_some(FileFault {
            code,
            message,
            is_refused,
        })
    })
}

/// A session is also damaged when the host would refuse its frames.
pub fn add_file_damage(status: &mut Status, file: &LogFile) {
    let is_in_a_home = file
        .path
        .ancestors()
        .nth(3)
        .is_some_and(|folder| folder.ends_with("sessions"));
    if let Some(fault) = file_faults(file).find(|fault| fault.is_refused && is_in_a_home) {
        (status.state, status.damage) = (State::Damaged, Some(fault.message.into()));
    }
}

/// Findings as lines and as JSON, those about the file first.
struct Findings {
    text: String,
    json: Vec<Value>,
    unmendable: usize,
}

impl Findings {
    fn new(file: &LogFile, in_rows: &[Finding]) -> Self {
        let line = |place: String, message: &str, mendable: bool| {
            let verdict = if mendable {
                paint(WARN, "can be mended")
            } else {
                paint(BAD, "cannot be mended")
            };
            format!("{place}: {} [{verdict}]\n", safe(message))
        };
        let of_file = file_faults(file).map(|FileFault { code, message, is_refused }| {
            let effect = is_refused.then_some(Effect::RefusesLog);
            (line("file".into(), message, true), json!({ "row": null, "line": null, "seq": null, "code": code, "message": message, "effect": effect, "mendable": true }))
        });
        let of_rows = in_rows.iter().map(|finding| {
            let number = file.line(finding.row).unwrap_or(1);
            let place = finding.seq.map_or_else(
                || format!("line {number}"),
                |seq| format!("seq {seq} (line {number})"),
            );
            (
                line(place, &finding.message, finding.mendable),
                merged(finding, json!({ "line": number })),
            )
        });
        let (text, json) = of_file.chain(of_rows).unzip();
        Self {
            text,
            json,
            unmendable: in_rows.iter().filter(|finding| !finding.mendable).count(),
        }
    }

    fn report(self, ok: bool, reason: &str, message: &str, closing: &str, saved: &Saved) -> Report {
        let gap = if self.text.is_empty() { "" } else { "\n" };
        let text = format!(
            "{}{gap}{}\n{closing}",
            self.text,
            paint(if ok { GOOD } else { BAD }, message)
        );
        Report {
            text,
            json: merged(
                json!({ "ok": ok, "reason": reason, "message": message, "findings": self.json }),
                saved,
            ),
            ok,
        }
    }

    fn refusal(self) -> Report {
        let message = format!(
            "{} of {} cannot be mended, so the log is left alone. Restore a backup.",
            self.unmendable,
            faults(self.json.len())
        );
        self.report(false, "damaged", &message, "", &Saved::default())
    }
}

fn faults(count: usize) -> String {
    format!("{count} fault{}", if count == 1 { "" } else { "s" })
}

fn read(path: &Path) -> Result<(LogFile, Header)> {
    let mut header = None;
    let file = LogFile::read(
        path,
        Keep::All,
        |_| (),
        |row, ()| {
            if header.is_none() {
                header = Some(Header::parse(row)?);
            }
            Ok(true)
        },
    )?;
    Ok((file, header.ok_or_else(|| LogFile::empty(path))?))
}

pub fn check(log: &Path) -> Result<Report> {
    let (file, _) = read(&locate(log)?)?;
    let in_rows = repair::check(&file.rows().collect::<Vec<_>>())
        .map_err(|error| Error::at_line(&file.path, 1, error))?;
    let findings = Findings::new(&file, &in_rows);
    Ok(match findings.json.len() {
        0 => findings.report(true, "sound", "No faults found.", "", &Saved::default()),
        _ if findings.unmendable > 0 => findings.refusal(),
        count => {
            let how = format!("  {}\n", command_line("repair", " --in-place"));
            findings.report(
                false,
                "damaged",
                &format!("{} found. Repair can mend the log.", faults(count)),
                &how,
                &Saved::default(),
            )
        }
    })
}

pub fn repair(log: &Path, save: &Save) -> Result<Report> {
    let path = locate(log)?;
    let destination = Destination::claim(&path, save)?;
    let (file, header) = read(&path)?;
    let mended = match repair::mend(&file.rows().collect::<Vec<_>>()) {
        Ok(mended) => mended,
        Err(Unmendable::Faults(in_rows)) => return Ok(Findings::new(&file, &in_rows).refusal()),
        Err(error) => return Err(Error::unreadable(&path, error)),
    };
    let findings = Findings::new(&file, &mended.findings);
    if findings.json.is_empty() {
        let saved = destination.save(&file, header.format, &Change::Append(&[]))?;
        return Ok(findings.report(
            true,
            "sound",
            "No faults found, so there is nothing to mend.",
            "",
            &saved,
        ));
    }
    let rows: Vec<&[u8]> = mended.rows.iter().map(|row| &**row).collect();
    let saved = destination.save(&file, header.format, &Change::Rewrite(&rows))?;
    let done = if saved.saved_to.is_some() {
        "mended"
    } else {
        "can be mended"
    };
    let message = format!(
        "{} {done}. No conversation text is lost.",
        faults(findings.json.len())
    );
    Ok(findings.report(
        true,
        "mended",
        &message,
        &saved_or_how(&saved, "repair", header.format),
        &saved,
    ))
}
