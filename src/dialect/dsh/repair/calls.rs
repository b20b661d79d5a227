//! Gives each call an id of its own, a name and arguments, the same in its reply, its `tool/call` and its result.
//!
//! Local models leave these empty, and some servers give parallel calls one id. The three events are then matched
//! by what else they have: a result cites its `tool/call`, which repeats the reply's name and arguments. Order
//! settles the rest, since the host logs both in the order of the reply.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Draft;
use crate::dialect::dsh::edit::result_holder;
use crate::dialect::dsh::header::Format;
use crate::dialect::dsh::tree::Json;

/// Stands for a name that no event of the call has.
const UNKNOWN_TOOL: &str = "unknown_tool";

/// What one event says about a call. `name` and `arguments` are JSON strings, where the event has them.
#[derive(Clone, Default)]
struct Mention {
    line: usize,
    /// Its place among its reply's blocks.
    block: usize,
    id: String,
    name: Option<String>,
    arguments: Option<String>,
    /// The seq of the `tool/call`: its own, or the one that a result cites.
    logged_at: Option<u64>,
    /// An id that no other call has.
    spare_id: String,
}

#[derive(Default)]
struct Call {
    asked: Option<Mention>,
    logged: Option<Mention>,
    answered: Option<Mention>,
}

pub(super) fn identify(draft: &mut Draft) {
    let (mut calls, mut step_start) = (Vec::<Call>::new(), 0);
    // The line of each replacing result, and the seq of what it replaces.
    let mut replacements = Vec::new();
    let mut steps = Vec::new();
    for (line, row) in draft.lines.iter().enumerate().skip(1) {
        let Ok(event) = Json::parse(&row.bytes) else {
            continue;
        };
        let data = event.get("data");
        let seq = row.seq.unwrap_or_default().0;
        let mention = |call: &Json, id: &str, block: usize| Mention {
            line,
            block,
            id: call.get(id).text(),
            name: Some(call.get("name"))
                .filter(|name| name.is_name())
                .map(Json::to_string),
            arguments: Some(call.get("arguments"))
                .filter(|text| text.is_string())
                .map(Json::to_string),
            logged_at: Some(seq),
            spare_id: format!("call_{:x}_{seq}_{block}", row.time),
        };
        match &*event.get("type").text() {
            "assistant/message" => {
                let blocks = data
                    .get("message")
                    .get("content")
                    .items()
                    .iter()
                    .enumerate();
                let asked = blocks.filter(|(_, block)| block.get("type").text() == "tool-call");
                calls.extend(asked.map(|(nth, block)| Call {
                    asked: Some(mention(block, "id", nth)),
                    ..Call::default()
                }));
            }
            "tool/call" => log(&mut calls, step_start, mention(data, "callId", 0)),
            "tool/result" if event.get("surfaceOp").is_object() => {
                let [start, _] = draft.format.span_keys();
                replacements.extend(
                    event
                        .get("surfaceOp")
                        .get(start)
                        .read()
                        .map(|seq| (line, seq)),
                );
            }
            "tool/result" => {
                let cited = event.get("sourceEventSeqs").read::<[u64; 1]>();
                let result = Mention {
                    logged_at: cited.map(|[seq]| seq),
                    ..mention(data.get("message").get("source"), "callId", 0)
                };
                answer(&mut calls, step_start, result);
            }
            "step/start" | "step/end" | "turn/start" | "turn/end" => {
                steps.push(step_start..calls.len());
                step_start = calls.len();
            }
            _ => {}
        }
    }
    steps.push(step_start..calls.len());

    let mut answers = BTreeMap::new();
    for step in steps.into_iter().filter_map(|step| calls.get(step)) {
        let mut taken = BTreeSet::new();
        for call in step {
            let id = call.settle(draft, &mut taken);
            answers.extend(call.answered.as_ref().map(|result| (result.line, id)));
        }
    }
    for (line, replaced) in replacements {
        let original = draft
            .find(replaced)
            .and_then(|original| answers.get(&original));
        let id = original
            .cloned()
            .unwrap_or_else(|| format!("call_{replaced}"));
        rename_result(draft, line, &id);
        answers.insert(line, id);
    }
}

/// Two ids that may have been one.
fn may_match(one: &str, other: &str) -> bool {
    one == other || one.is_empty() || other.is_empty()
}

/// Hands a `tool/call` to the call of the open step that it fits best.
fn log(calls: &mut Vec<Call>, step_start: usize, logged: Mention) {
    let open = calls
        .iter_mut()
        .skip(step_start)
        .filter(|call| call.logged.is_none());
    let misfit = |call: &Call| {
        let asked = call
            .asked
            .as_ref()
            .filter(|asked| may_match(&asked.id, &logged.id))?;
        Some((
            asked.id != logged.id || asked.id.is_empty(),
            asked.arguments != logged.arguments,
            asked.name != logged.name,
        ))
    };
    let fitting = open.filter_map(|call| Some((misfit(call)?, call)));
    match fitting.min_by_key(|(misfit, _)| *misfit) {
        Some((_, call)) => call.logged = Some(logged),
        None => calls.push(Call {
            logged: Some(logged),
            ..Call::default()
        }),
    }
}

/// The same for a result.
fn answer(calls: &mut Vec<Call>, step_start: usize, result: Mention) {
    let open = calls
        .iter_mut()
        .skip(step_start)
        .filter(|call| call.answered.is_none());
    let misfit = |call: &Call| {
        let is_cited = call
            .logged
            .as_ref()
            .is_some_and(|logged| logged.logged_at == result.logged_at);
        let id = call
            .mentions()
            .map(|mention| &*mention.id)
            .find(|id| !id.is_empty())
            .unwrap_or_default();
        may_match(id, &result.id).then_some((!is_cited, id != result.id))
    };
    let fitting = open.filter_map(|call| Some((misfit(call)?, call)));
    match fitting.min_by_key(|(misfit, _)| *misfit) {
        Some((_, call)) => call.answered = Some(result),
        None => calls.push(Call {
            answered: Some(result),
            ..Call::default()
        }),
    }
}

impl Call {
    fn mentions(&self) -> impl Iterator<Item = &Mention> {
        [&self.asked, &self.logged, &self.answered]
            .into_iter()
            .flatten()
    }

    /// Writes what the call's events lack, and returns its id. `taken` holds the ids of the step's earlier calls.
    fn settle(&self, draft: &mut Draft, taken: &mut BTreeSet<String>) -> String {
        let said = self
            .mentions()
            .map(|mention| &mention.id)
            .find(|id| !id.is_empty());
        let spare = self.mentions().next().map(|mention| &mention.spare_id);
        let id = said
            .filter(|id| !taken.contains(*id))
            .or(spare)
            .cloned()
            .unwrap_or_default();
        taken.insert(id.clone());

        let name = self.mentions().find_map(|mention| mention.name.clone());
        let arguments = self
            .mentions()
            .find_map(|mention| mention.arguments.clone());
        let complete = |call: &mut Json, id_key: &str, own: &Mention| {
            call.set(id_key, &id);
            if own.name.is_none() {
                call.put(
                    "name",
                    name.clone()
                        .map_or_else(|| Json::of(UNKNOWN_TOOL), |name| Json::Leaf(name.into())),
                );
            }
            if own.arguments.is_none() {
                let spelled = Some(call.get("arguments"))
                    .filter(|value| value.is_present() && value.raw() != "null");
                let spelled = Json::of(spelled.map_or_else(|| "{}".into(), Json::to_string));
                call.put(
                    "arguments",
                    arguments
                        .clone()
                        .map_or(spelled, |text| Json::Leaf(text.into())),
                );
            }
        };
        let is_lacking =
            |own: &&Mention| own.id != id || own.name.is_none() || own.arguments.is_none();
        if let Some(asked) = self.asked.as_ref().filter(is_lacking) {
            draft.change(asked.line, |data, _| {
                let block = data
                    .get_mut("message")?
                    .items_mut("content")
                    .get_mut(asked.block)?;
                complete(block, "id", asked);
                Some(())
            });
        }
        if let Some(logged) = self.logged.as_ref().filter(is_lacking) {
            draft.change(logged.line, |data, _| {
                complete(data, "callId", logged);
                Some(())
            });
        }
        if let Some(result) = self.answered.as_ref().filter(|result| result.id != id) {
            rename_result(draft, result.line, &id);
        }
        id
    }
}

fn rename_result(draft: &mut Draft, line: usize, id: &str) {
    draft.change(line, |data: &mut Json, format: Format| {
        let source = data.get_mut("message")?.get_mut("source")?;
        (source.get("callId").text() != id).then(|| source.set("callId", id))?;
        result_holder(data, format)?.set("toolCallId", id);
        Some(())
    });
}
