//! The changes that mend a row, and the rows that mend a log.

mod insert;
mod renumber;

pub(crate) use insert::{Calls, Insert};
pub(crate) use renumber::Numbering;
use serde_json::json;

use super::shape::is_surface;
use super::tree::Json;
use super::write::{PLUGIN, own_source};
use super::{Bracket, Format, Priced, Run, vocabulary};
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
    /// A user message gets back the content that it has in this inbox event.
    AsQueued(&'a [u8]),
    /// A reply no longer states the size of its request. Its stream still does, for the host's accounts.
    ForgetUsage,
    /// The host is to pass over the event.
    Retire,
}

impl Format {
    /// Whether an event that the host must not act on can stay in the log.
    pub(crate) fn can_retire(self) -> bool {
        self.is_open()
    }

    pub(super) fn span_keys(self) -> [&'static str; 2] {
        if self.version() < 3 {
            ["start", "end"]
        } else {
            ["startSeq", "endSeq"]
        }
    }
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
            Self::Retire => {
                event.set("type", format!("plugin:{PLUGIN}/{kind}"));
                event.set("ignorable", true);
            }
            Self::Promote(..) => event.set("type", "compaction/summary"),
            // A replacing result keeps the numbers of its original, and a plugin's data is its own.
            Self::Rename { .. } if kind == "tool/result" && event.get("surfaceOp").is_object() => {
                return None;
            }
            Self::Rename { .. } if !vocabulary::lookup(&kind).0.hold(format) => return None,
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
            Self::Price(Priced { seqs, price }) => {
                data.set(
                    "shadowedRange",
                    json!({ "start": seqs.first()?, "end": seqs.last()? }),
                );
                data.set("shadowedSeqs", seqs);
                data.set("shadowedTokenCount", price);
            }
            Self::Disown => data.set("source", own_source(format)),
            Self::Repeat(original) => {
                let content = result_holder(data, format)?.get("content").clone();
                *data = Json::parse(original).ok()?.get("data").clone();
                result_holder(data, format)?.put("content", content);
            }
            Self::Call(calls, nth) => calls.repeat(nth, data)?,
            Self::Offload(targets) => {
                let target = |(seq, indexes): &(Seq, Vec<usize>)| json!({ "seq": seq, "imageIndexes": indexes });
                *data =
                    Json::of(json!({ "targets": targets.iter().map(target).collect::<Vec<_>>() }));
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

fn name(object: &mut Json, bracket: &Bracket) {
    object.set("compactionId", &bracket.compaction_id);
    match &bracket.source_command_id {
        Some(command) => object.set("sourceCommandId", command),
        None => object.remove("sourceCommandId"),
    }
}

/// What holds a tool result's own content: the message, or in older formats its wrapper.
pub(super) fn result_holder<'j, 'r>(
    data: &'j mut Json<'r>,
    format: Format,
) -> Option<&'j mut Json<'r>> {
    let message = data.get_mut("message")?;
    if format.version() < 4 {
        message.items_mut("content").first_mut()
    } else {
        Some(message)
    }
}

/// Makes a reply or a tool result a plugin's user message with the same id and blocks.
pub(super) fn as_user_message(event: &mut Json, format: Format) {
    let message = event.get("data").get("message");
    let content = match message.get("content").items() {
        [only] if only.get("type").text() == "tool-result" => only.get("content"),
        _ => message.get("content"),
    };
    let data = Json::object([
        ("id", message.get("id").clone()),
        ("role", Json::of("user")),
        ("content", content.clone()),
        ("source", Json::of(own_source(format))),
    ]);
    event.set("type", "user/message");
    event.put("data", data);
}

/// `sourceEventSeqs`. The oldest host knows no pairs, so they are used only where `before` had some.
pub(super) fn stored(runs: &[Run], before: &str) -> Json<'static> {
    if before.matches('[').count() > 1 {
        let entry = |run: &Run| {
            if run.0 == run.1 {
                json!(run.0)
            } else {
                json!([run.0, run.1])
            }
        };
        Json::of(runs.iter().map(entry).collect::<Vec<_>>())
    } else {
        Json::of(
            runs.iter()
                .flat_map(|run| run.0.0..=run.1.0)
                .collect::<Vec<_>>(),
        )
    }
}

/// The JSON of each string of conversation in a row, in order: texts, summaries and the arguments of calls.
pub(crate) fn conversation(row: &[u8]) -> Vec<String> {
    fn collect(json: &Json, texts: &mut Vec<String>) {
        if json.is_string() {
            texts.push(json.raw().to_owned());
        }
        json.items().iter().for_each(|item| collect(item, texts));
        for key in [
            "message",
            "inserted",
            "summary",
            "content",
            "text",
            "arguments",
        ] {
            if json.has(key) {
                collect(json.get(key), texts);
            }
        }
    }
    let (mut texts, Ok(event)) = (Vec::new(), Json::parse(row)) else {
        return Vec::new();
    };
    let (kind, data) = (event.get("type").text(), event.get("data"));
    if is_surface(&kind)
        || kind == "agent/inbox/spliced"
        || kind.ends_with("compaction/summary")
        || event.has("surfaceOp")
        || data.has("role")
        || data.get("message").has("role")
    {
        collect(data, &mut texts);
    }
    texts
}
