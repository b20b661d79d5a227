//! The shape that each format demands of a single row, and the least change that gives it that shape.

mod block;
mod envelope;
mod examiner;
mod fields;
mod header;
mod message;
mod payload;
mod schema;
mod sources;
mod values;

use examiner::Examiner;
pub(crate) use examiner::{Cure, Examined};
pub(crate) use header::examine_header;

use super::edit::conversation;
use super::entry::Entry;
use super::facts::{Fact, Flaw};
use super::header::Format;
use super::tree::Json;
use super::{json, vocabulary};
use crate::model::{Body, Error, Seq};

/// A row as an event that has a type.
pub(crate) fn open(row: &[u8]) -> Result<Json<'_>, Error> {
    json::check_limits(row)?;
    let event = Json::parse(row).map_err(|error| Error::Corrupt(json::describe(&error)))?;
    if !event.get("type").is_string() {
        return Err(Error::Corrupt("it has no type".into()));
    }
    Ok(event)
}

/// Finds the flaws of `row`, and cures them in `event`, which was [opened](open) from it.
///
/// `due` is the seq that follows from the previous row's. The entry is that of the cured row.
pub(crate) fn examine(
    row: &[u8],
    event: &mut Json,
    format: Format,
    due: Seq,
) -> (Examined, Result<Entry, Error>) {
    let time = event.get("time").count().unwrap_or(0);
    let seq = event.get("seq").count().unwrap_or(due.0);
    let mut examiner = Examiner::new(format, format!("{time:x}-{seq}"));
    examiner.event(event, due);

    let cured = examiner.has_flaws().then(|| event.bytes());
    let mut entry = Entry::parse(cured.as_deref().unwrap_or(row));
    // What cannot be read is as good as lost, unless it holds text.
    if let Err(Error::Corrupt(cause)) = &entry
        && (examiner.retires || conversation(row).is_empty())
    {
        if !examiner.retires {
            examiner.give_up(Flaw::Payload(format!(
                "the event is ill-formed ({})",
                json::quote(cause)
            )));
        }
        entry = Ok(Entry::new(
            Seq(event.get("seq0").count().unwrap_or(seq)),
            time as f64,
            (Body::Other, Fact::None),
        ));
    }
    (examiner.finish(event), entry)
}

impl Examiner {
    fn event(&mut self, event: &mut Json, due: Seq) {
        let kind = event.get("type").text();
        let is_known = vocabulary::formats(&kind).hold(self.format);
        let is_skipped = self.format.is_open() && event.get("ignorable").is_true();
        if !is_known && !is_skipped {
            // To pass over an event that means to be a message would hide its text.
            let is_message = event.has("surfaceOp");
            self.note(Flaw::UnknownType(kind.clone()), !is_message);
            if self.format.is_open() {
                event.set("ignorable", true);
            } else {
                self.retires = !is_message;
                return;
            }
        }
        self.envelope(event, due, is_known && kind.ends_with("-chunks"));
        if is_known {
            self.surface(event, &kind);
            let kind = event.get("type").text();
            if let Some(data) = event.get_mut("data") {
                self.payload(data, &kind);
            }
        }
    }
}
