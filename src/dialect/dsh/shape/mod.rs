//! The shape that each format demands of a single row, and the least change that gives it that shape.

mod message;
mod payload;

use super::edit::{as_user_message, stored};
use super::tree::Json;
use super::{Flaw, Format, Run, json, vocabulary};
use crate::model::{Error, Seq};

/// What is wrong with a row by itself.
#[derive(Default)]
pub(crate) struct Examined {
    /// Each flaw, and whether `cure` cures it.
    pub flaws: Vec<(Flaw, bool)>,
    pub cure: Option<Cure>,
}

pub(crate) enum Cure {
    Rewrite(Vec<u8>),
    /// The format has no way to keep the event.
    Remove,
}

struct Examiner {
    format: Format,
    /// What makes a new id unique: the row's time and seq.
    stamp: String,
    flaws: Vec<(Flaw, bool)>,
}

/// The events that put a message on the surface.
pub(super) fn is_surface(kind: &str) -> bool {
    matches!(
        kind,
        "user/message"
            | "assistant/message"
            | "tool/result"
            | "system/message"
            | "developer/message"
            | "steering/message"
    )
}

pub(crate) fn examine(row: &[u8], format: Format) -> Result<Examined, Error> {
    json::check_limits(row)?;
    let mut event = Json::parse(row).map_err(|error| Error::Corrupt(json::describe(&error)))?;
    if !event.get("type").is_string() {
        return Err(Error::Corrupt("it has no type".into()));
    }
    let kind = event.get("type").text();
    let stamp = format!(
        "{:x}-{}",
        event.get("time").count().unwrap_or(0),
        event.get("seq").count().unwrap_or(0)
    );
    let mut examiner = Examiner {
        format,
        stamp,
        flaws: Vec::new(),
    };
    let (formats, keys) = vocabulary::lookup(&kind);
    let is_skipped = format.is_open() && event.get("ignorable").is_true();
    if !formats.hold(format) && !is_skipped {
        // To pass over an event that means to be a message would hide its text.
        let is_message = event.has("surfaceOp");
        examiner
            .flaws
            .push((Flaw::UnknownType(kind.clone()), !is_message));
        if !format.is_open() {
            return Ok(Examined {
                flaws: examiner.flaws,
                cure: (!is_message).then_some(Cure::Remove),
            });
        }
        event.set("ignorable", true);
    }
    if !kind.ends_with("-chunks") || !formats.hold(format) {
        examiner.envelope(&mut event);
    }
    if formats.hold(format) {
        examiner.surface(&mut event, &kind);
        let kind = event.get("type").text();
        event
            .get_mut("data")
            .into_iter()
            .for_each(|data| examiner.payload(data, &kind, keys));
    }
    Ok(examiner.finish(&event))
}

pub(crate) fn examine_header(row: &[u8], format: Format) -> Result<Examined, Error> {
    let mut header =
        Json::parse(row).map_err(|error| Error::NotASession(json::describe(&error)))?;
    let mut examiner = Examiner {
        format,
        stamp: String::new(),
        flaws: Vec::new(),
    };
    let seeding = if format.version() < 2 {
        "seedLength?"
    } else {
        "isSeeded"
    };
    let keys = format!(
        "type version id createdAt delegationDepth cwd? parentSession? origin? agentPreset? {seeding}"
    );
    examiner.close(&mut header, &keys, Flaw::Header);
    for key in ["createdAt", "delegationDepth"] {
        if header.get(key).count().is_none() {
            examiner.cured(Flaw::Header(format!("has no whole number as its {key}")));
            header.set(key, 0);
        }
    }
    let cwd = header.get("cwd").text();
    let is_absolute = matches!(
        cwd.as_bytes(),
        [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]
    );
    let valid = [
        ("cwd", is_absolute),
        ("parentSession", header.get("parentSession").is_string()),
        ("agentPreset", header.get("agentPreset").is_string()),
        ("origin", header.get("origin").text() == "subagent"),
        ("seedLength", header.get("seedLength").count().is_some()),
        ("isSeeded", header.get("isSeeded").read::<bool>().is_some()),
    ];
    for (key, _) in valid
        .iter()
        .filter(|(key, valid)| !valid && (header.has(key) || *key == seeding))
    {
        examiner.incurable(Flaw::Header(format!(
            "has no valid {key}, and it cannot be guessed"
        )));
    }
    Ok(examiner.finish(&header))
}

impl Examiner {
    fn cured(&mut self, flaw: Flaw) {
        self.note(flaw, true);
    }

    fn incurable(&mut self, flaw: Flaw) {
        self.note(flaw, false);
    }

    /// A row of many like blocks has each flaw once.
    fn note(&mut self, flaw: Flaw, cured: bool) {
        const MOST: usize = 16;
        let flaw = (flaw, cured);
        if self.flaws.len() < MOST && !self.flaws.contains(&flaw) {
            self.flaws.push(flaw);
        }
    }

    fn finish(self, row: &Json) -> Examined {
        let cure = self
            .flaws
            .iter()
            .any(|(_, cured)| *cured)
            .then(|| Cure::Rewrite(row.bytes()));
        Examined {
            flaws: self.flaws,
            cure,
        }
    }

    /// Drops every key that `keys` does not list.
    fn close(&mut self, object: &mut Json, keys: &str, flaw: impl Fn(String) -> Flaw) {
        let is_listed = |name: &str| keys.split(' ').any(|key| key.trim_end_matches('?') == name);
        if let Some((name, _)) = object.entries().iter().find(|(name, _)| !is_listed(name)) {
            self.cured(flaw(format!("has the unknown key {}", json::quote(name))));
            object.retain(is_listed);
        }
    }

    fn envelope(&mut self, event: &mut Json) {
        self.close(
            event,
            "type seq time data surfaceOp sourceEventSeqs ignorable",
            Flaw::Envelope,
        );
        if event.has("ignorable") && !event.get("ignorable").is_true() {
            self.cured(Flaw::Envelope("has an ignorable that is not true".into()));
            event.remove("ignorable");
        }
        let time = event
            .get("time")
            .read::<f64>()
            .filter(|time| time.abs() < 9e15);
        if time.is_none_or(|time| time.fract() != 0.0) {
            self.cured(Flaw::Envelope("has no whole number as its time".into()));
            event.set("time", time.unwrap_or(0.0) as u64);
        }
        if !event.has("data") {
            self.cured(Flaw::Envelope("has no data".into()));
            event.put("data", Json::object([]));
        }
    }

    fn surface(&mut self, event: &mut Json, kind: &str) {
        if !is_surface(kind) {
            if event.has("surfaceOp") || event.has("sourceEventSeqs") {
                self.cured(Flaw::Envelope(
                    "is no message, but has a surfaceOp or sourceEventSeqs".into(),
                ));
                event.retain(|key| !matches!(key, "surfaceOp" | "sourceEventSeqs"));
            }
            return;
        }
        if !event.has("surfaceOp") {
            self.cured(Flaw::Envelope("is a message without a surfaceOp".into()));
            event.set("surfaceOp", "append");
        }
        if let Some(op) = event.get_mut("surfaceOp").filter(|op| op.is_object()) {
            self.replace_op(op);
            if kind == "assistant/message" {
                self.cured(Flaw::Envelope(
                    "is a reply, and a reply cannot replace anything".into(),
                ));
                as_user_message(event, self.format);
            }
        }
        if event.has("sourceEventSeqs") {
            self.sources(event);
        }
    }

    fn replace_op(&mut self, op: &mut Json) {
        let [start, end] = self.format.span_keys();
        if op.get("op").text() == "replace"
            && op.has(start)
            && op.has(end)
            && op.entries().len() == 3
        {
            return;
        }
        let either = |keys: [&str; 2]| {
            keys.iter()
                .find_map(|key| op.get(key).count())
                .map(Json::of)
        };
        if let Some((first, last)) = either(["startSeq", "start"]).zip(either(["endSeq", "end"])) {
            self.cured(Flaw::Envelope(format!(
                "has a surfaceOp that is not exactly op, {start} and {end}"
            )));
            *op = Json::object([("op", Json::of("replace")), (start, first), (end, last)]);
        }
    }

    fn sources(&mut self, event: &mut Json) {
        let is_reply = event.get("type").text() == "assistant/message";
        if is_reply && self.format.version() >= 2 {
            self.cured(Flaw::Envelope("is a reply with sourceEventSeqs".into()));
            return event.remove("sourceEventSeqs");
        }
        let (seq, sources) = (
            Seq(event.get("seq").count().unwrap_or(0)),
            event.get("sourceEventSeqs"),
        );
        let runs = sources.read::<Vec<Run>>().unwrap_or_default();
        let mut sorted = runs.clone();
        // Only a list without pairs may be in any order.
        if sources.raw().matches('[').count() == 1 {
            sorted.sort_unstable();
        }
        let is_valid = sorted.iter().all(|run| run.0 <= run.1 && run.1 < seq)
            && sorted.is_sorted_by(|earlier, later| earlier.1 < later.0)
            && (!runs.is_empty() || is_reply && sources.raw() == "[]");
        if !is_valid {
            self.cured(Flaw::Envelope(
                "has sourceEventSeqs that are not distinct earlier seqs".into(),
            ));
            let earlier = runs.into_iter().filter(|run| run.0 < seq);
            match Run::merged(
                earlier
                    .map(|run| Run(run.0, run.1.min(Seq(seq.0 - 1))))
                    .collect(),
            ) {
                runs if runs.is_empty() => event.remove("sourceEventSeqs"),
                runs => event.put("sourceEventSeqs", stored(&runs, sources.raw())),
            }
        }
    }
}
