//! What stands around an event's data: its seq and time, and its place on the surface.

use super::examiner::Examiner;
use crate::dialect::dsh::edit::{as_user_message, stored};
use crate::dialect::dsh::facts::{Flaw, Run};
use crate::dialect::dsh::tree::Json;
use crate::dialect::dsh::vocabulary::is_surface;
use crate::model::Seq;

impl Examiner {
    /// `due` is the seq that follows from the previous row's. A row `is_packed` if it holds several chunks of a stream.
    pub(super) fn envelope(&mut self, event: &mut Json, due: Seq, is_packed: bool) {
        let (keys, seq, time_key) = if is_packed {
            ("type seq0 time0 data", "seq0", "time0")
        } else {
            (
                "type seq time data surfaceOp sourceEventSeqs ignorable",
                "seq",
                "time",
            )
        };
        self.close(event, keys, Flaw::Envelope);
        if event.get(seq).count().is_none() {
            self.cured(Flaw::Envelope("has no whole number as its seq".into()));
            event.set(seq, due);
        }
        if event.has("ignorable") && !event.get("ignorable").is_true() {
            self.cured(Flaw::Envelope("has an ignorable that is not true".into()));
            event.remove("ignorable");
        }
        let time = event
            .get(time_key)
            .read::<f64>()
            .filter(|time| time.abs() < 9e15);
        if time.is_none_or(|time| time.fract() != 0.0) {
            self.cured(Flaw::Envelope("has no whole number as its time".into()));
            event.set(time_key, time.unwrap_or(0.0) as u64);
        }
        if !event.has("data") {
            self.cured(Flaw::Envelope("has no data".into()));
            event.put("data", Json::object([]));
        }
    }

    pub(super) fn surface(&mut self, event: &mut Json, kind: &str) {
        if !is_surface(kind) {
            if event.has("surfaceOp") || event.has("sourceEventSeqs") {
                self.cured(Flaw::Envelope(
                    "is no message, but has a surfaceOp or sourceEventSeqs".into(),
                ));
                event.retain(|key| !matches!(key, "surfaceOp" | "sourceEventSeqs"));
            }
            return;
        }
        let (op, seq) = (event.get("surfaceOp"), event.get("seq").clone());
        if !op.is_object() && op.text() != "append" {
            self.cured(Flaw::Envelope(
                "is a message without a valid surfaceOp".into(),
            ));
            event.set("surfaceOp", "append");
        }
        if let Some(op) = event.get_mut("surfaceOp").filter(|op| op.is_object()) {
            self.replace_op(op, &seq);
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

    /// An end that is lost becomes the event's own `seq`. That is no span, so the event's sources will tell it.
    fn replace_op<'a>(&mut self, op: &mut Json<'a>, seq: &Json<'a>) {
        let [start, end] = self.format.span_keys();
        let has_ends = op.get(start).count().and(op.get(end).count()).is_some();
        if op.get("op").text() == "replace" && has_ends && op.entries().len() == 3 {
            return;
        }
        self.cured(Flaw::Envelope(format!(
            "has a surfaceOp that is not exactly op, {start} and {end}"
        )));
        let either = |keys: [&str; 2]| {
            let said = keys.iter().find_map(|key| op.get(key).count());
            said.map_or_else(|| seq.clone(), Json::of)
        };
        let (first, last) = (either(["startSeq", "start"]), either(["endSeq", "end"]));
        *op = Json::object([("op", Json::of("replace")), (start, first), (end, last)]);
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
