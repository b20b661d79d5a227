//! The changes that mend a row, and the rows that mend a log.

mod insert;
mod parts;
mod renumber;

pub(crate) use insert::{Calls, Insert};
use parts::name;
pub(crate) use parts::{as_user_message, conversation, result_holder, retire, stored};
pub(crate) use renumber::Numbering;

use super::facts::{Bracket, Run, Splice};
use super::header::Format;
use super::price::Priced;
use super::tree::Json;
use super::vocabulary;
use super::write::{PLUGIN, offload_data, own_source};
use crate::model::{At, Seq};

pub(crate) enum Edit<'a> {
    Turn(Option<u64>),
    Step(At),
    /// The turn or step (`of_step`) that is called `said` is to be called `due`.
    Rename {
        of_step: bool,
        said: u64,
        due: u64,
    },
    /// A summary, a checkpoint or an end belongs to this compaction.
    Bracket(&'a Bracket),
    /// A compaction's end says that it failed.
    Abandon,
    /// A prune becomes this compaction's summary, and repeats the content of the row that follows it.
    Promote(&'a Bracket, &'a [u8]),
    Price(&'a Priced),
    Span(Seq, Seq),
    CiteAlso(&'a [Seq]),
    CiteChunks(&'a [Run]),
    /// A checkpoint becomes a plain replacement.
    Disown,
    AsUserMessage,
    /// A replacing tool result repeats all of this row but its content.
    Repeat(&'a [u8]),
    /// A `tool/call` repeats this call of a reply.
    Call(&'a Calls, usize),
    Offload(&'a [(Seq, Vec<usize>)]),
    /// An inbox event stays within its list.
    Splice(Splice),
    /// A message gets an id of its own, which begins as the old one.
    NewId(Seq),
    /// A user message gets back the content that it has in this inbox event.
    AsQueued(&'a [u8]),
    /// A reply no longer states the size of its request. Its stream still does, for the host's accounts.
    ForgetUsage,
    /// The host is to pass over the event.
    Retire,
}

impl Edit<'_> {
    /// The changed row, or `None` if the row is not of a kind that takes this change.
    pub fn apply(&self, row: &[u8], format: Format) -> Option<Vec<u8>> {
        let mut event = Json::parse(row).ok()?;
        let kind = event.get("type").text();
        match *self {
            Self::Span(first, last) => {
                let ([start, end], op) = (format.span_keys(), event.get_mut("surfaceOp")?);
                op.set(start, first);
                op.set(end, last);
            }
            Self::CiteAlso(seqs) => {
                let sources = event.get("sourceEventSeqs");
                let mut runs = sources.read::<Vec<Run>>().unwrap_or_default();
                runs.extend(seqs.iter().map(|seq| Run(*seq, *seq)));
                event.put("sourceEventSeqs", stored(&Run::merged(runs), sources.raw()));
            }
            Self::CiteChunks(runs) => event.put("sourceEventSeqs", stored(runs, "")),
            Self::AsUserMessage => as_user_message(&mut event, format),
            Self::Retire => retire(&mut event),
            Self::Promote(..) => event.set("type", "compaction/summary"),
            // A replacing result keeps the numbers of its original, and a plugin's data is its own.
            Self::Rename { .. } if kind == "tool/result" && event.get("surfaceOp").is_object() => {
                return None;
            }
            Self::Rename { .. } if !vocabulary::formats(&kind).hold(format) => return None,
            _ => {}
        }
        self.apply_to_data(event.get_mut("data")?, &kind, format)?;
        Some(event.bytes())
    }

    fn apply_to_data<'r>(&'r self, data: &mut Json<'r>, kind: &str, format: Format) -> Option<()> {
        match *self {
            Self::Turn(turn) => data.set("turn", turn),
            Self::Step(at) => {
                data.set("turn", at.turn);
                data.set("step", at.step);
            }
            Self::Rename { of_step, said, due } => {
                let key = if of_step { "step" } else { "turn" };
                (data.get(key).count() == Some(said)).then(|| data.set(key, due))?;
            }
            Self::Bracket(bracket) if kind == "user/message" => {
                name(data.get_mut("source")?, bracket)
            }
            Self::Bracket(bracket) => name(data, bracket),
            Self::Abandon => data.set("error", "interrupted"),
            Self::Promote(bracket, next) => {
                let next = Json::parse(next).ok()?;
                let blocks =
                    Some(next.get("data").get("content")).filter(|content| content.is_array());
                name(data, bracket);
                data.put(
                    "summary",
                    blocks.cloned().unwrap_or(Json::Array(Vec::new())),
                );
                data.set("provider", PLUGIN);
                data.set("model", PLUGIN);
            }
            Self::Price(span) => span.state(data)?,
            Self::Disown => data.set("source", own_source(format)),
            Self::Repeat(original) => {
                let content = result_holder(data, format)?.get("content").clone();
                *data = Json::parse(original).ok()?.get("data").clone();
                result_holder(data, format)?.put("content", content);
            }
            Self::Call(calls, nth) => calls.repeat(nth, data)?,
            Self::Offload(targets) => {
                *data = offload_data(targets);
            }
            Self::Splice(Splice { start, removed, .. }) => {
                data.set("start", start);
                data.set("removedCount", removed);
            }
            Self::NewId(seq) => {
                let message = if data.has("message") {
                    data.get_mut("message")?
                } else {
                    data
                };
                message.set("id", format!("{}-{seq}", message.get("id").text()));
            }
            Self::AsQueued(inbox) => {
                let inbox = Json::parse(inbox).ok()?;
                let queued = inbox.get("data").get("inserted").items();
                let id = data.get("id").text();
                let whole = queued.iter().find(|queued| queued.get("id").text() == id)?;
                data.put("content", whole.get("content").clone());
            }
            Self::ForgetUsage => {
                (kind == "assistant/message" && data.has("usage")).then(|| data.remove("usage"))?;
            }
            Self::Span(..)
            | Self::CiteAlso(_)
            | Self::CiteChunks(_)
            | Self::AsUserMessage
            | Self::Retire => {}
        }
        Some(())
    }
}
