//! The target `claude`: whatever happens to a session's file, the host resumes what the engine takes it to.

mod host;

use std::collections::BTreeSet;
use std::path::Path;

use arbitrary::{Arbitrary, Unstructured};
use ctxfold::hosts::{self, Program, UndoError};
use serde_json::{Value, json};

use self::host::{Host, call, result, text};
use crate::damage::Damage;
use crate::shell::{Open, Tally, names};
use crate::trace::trace;

const MOST_DEEDS: usize = 30;

#[derive(Arbitrary, Debug)]
enum Deed {
    /// A prompt, a reply of calls with results of these sizes, and an answer.
    Turn {
        prompt: u8,
        results: [Option<u8>; 3],
        order: u8,
        thinks: bool,
    },
    /// A prompt that is refused.
    Paste(u8),
    Attachment {
        is_standing: bool,
    },
    Unknown,
    /// The host summarises all but so many turns.
    Compact(u8),
    /// The user takes so many turns back.
    GoBack(u8),
    Rescue,
    Undo,
    /// It is read, and rescued if it can be, but the session goes on without the damage.
    Damage(Damage),
}

pub fn target(bytes: &[u8]) {
    play(bytes);
}

pub fn play(bytes: &[u8]) -> Tally {
    let mut bytes = Unstructured::new(bytes);
    let (mut host, mut tally) = (Host::default(), Tally::default());
    // For each rescue that can be taken back: what the host sent before it, and after.
    let mut rescues: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    say(&mut host, 1);
    for _ in 0..MOST_DEEDS {
        let Some(Ok(deed)) = (!bytes.is_empty()).then(|| bytes.arbitrary()) else {
            break;
        };
        trace(format_args!("{deed:?}"));
        let before = sent(&host);
        match deed {
            Deed::Rescue | Deed::Paste(_) => {
                if let Deed::Paste(size) = deed {
                    refuse(&mut host, size);
                }
                let before = sent(&host);
                let mut open = Open::of(program(), &lines(&host)).unwrap();
                let added = open.rescue();
                if !added.is_empty() {
                    host.rows
                        .extend(added.iter().map(|it| parsed(it.as_bytes())));
                    host.reopen();
                    let mut again = Open::of(program(), &lines(&host)).unwrap();
                    assert_eq!(open.shown(), again.shown(), "a restart changes it");
                    assert!(sent(&host).concat().len() < before.concat().len());
                    rescues.push((before, sent(&host)));
                    tally.rescues += 1;
                }
            }
            Deed::Undo => {
                let rows = lines(&host);
                let rows: Vec<&[u8]> = rows.iter().map(String::as_bytes).collect();
                match (program().undo(&rows, None), rescues.pop()) {
                    (Ok(undone), known) => {
                        host.rows = undone.rows.iter().map(|row| parsed(row)).collect();
                        host.reopen();
                        if let Some((mut whole, folded)) = known {
                            whole.extend(before.into_iter().filter(|it| !folded.contains(it)));
                            whole.sort();
                            assert_eq!(sent(&host), whole, "undo does not bring all back");
                            tally.undos += 1;
                        }
                    }
                    (Err(UndoError::NothingToUndo | UndoError::BuiltOn { .. }), None) => {}
                    (Err(error), _) => panic!("{error}"),
                }
            }
            Deed::Damage(damage) => {
                let mut rows = lines(&host);
                damage.apply(&mut rows);
                let _ = Open::of(program(), &rows).map(|mut open| open.rescue());
                let _ = program().undo(&Vec::from_iter(rows.iter().map(String::as_bytes)), None);
            }
            deed => {
                if matches!(deed, Deed::Compact(_) | Deed::GoBack(_)) {
                    rescues.clear();
                }
                act(&mut host, deed);
            }
        }
        judge(&host);
    }
    tally
}

fn judge(host: &Host) {
    let context = host.context();
    let calls: BTreeSet<&str> = context.iter().filter_map(call).collect();
    let mut results: Vec<&str> = context.iter().filter_map(result).collect();
    results.sort_unstable();
    assert_eq!(Vec::from_iter(calls), results, "it is not paired");

    let shown = Open::of(program(), &lines(host)).unwrap().shown();
    let shown = shown.iter().flat_map(|(_, text)| text.lines());
    let shown = shown.filter(|line| !line.starts_with("[reasoning]"));
    assert_eq!(
        names(&Vec::from_iter(shown).join("\n")),
        names(&sent(host).join("\n")),
        "the host sends something else"
    );
}

/// In no order.
fn sent(host: &Host) -> Vec<String> {
    let mut texts: Vec<String> = host.context().iter().filter_map(text).collect();
    texts.sort();
    texts
}

fn act(host: &mut Host, deed: Deed) {
    let context = host.context();
    let is_prompt = |row: &Value| row["promptSource"] == "typed";
    let prompts = (0..context.len())
        .rev()
        .filter(|at| is_prompt(&context[*at]));
    let start = |turns: u8| prompts.clone().take(usize::from(turns % 4)).last();
    match deed {
        Deed::Turn {
            prompt,
            results,
            order,
            thinks,
        } => {
            say(host, usize::from(prompt % 8));
            work(host, results.into_iter().flatten(), order, thinks);
            let (id, text) = (host.name(), words(host, 2));
            host.add(reply(&id, json!({ "type": "text", "text": text })));
        }
        Deed::Attachment { is_standing } => {
            let kind = if is_standing { "environment" } else { "novel" };
            let rendered = json!([{ "content": words(host, 3) }]);
            host.add(json!({ "type": "attachment", "attachment": { "type": kind }, "rendered": rendered }));
        }
        Deed::Unknown => host.rows.push(json!({ "type": "novel", "message": 7 })),
        Deed::Compact(turns) => host.compact(&context[start(turns).unwrap_or(context.len())..]),
        Deed::GoBack(turns) => {
            // With the next row behind a summary, the host would bring back all that its compaction kept.
            let before = start(turns).and_then(|at| context[..at].last());
            if let Some(before) = before.filter(|row| row["isCompactSummary"] != true) {
                host.go_back_to(before["uuid"].clone());
            }
        }
        _ => unreachable!(),
    }
}

/// Results come in any order, and may come before the reply's next call.
fn work(host: &mut Host, sizes: impl Iterator<Item = u8>, order: u8, thinks: bool) {
    let (id, mut waiting, mut last) = (host.name(), Vec::new(), None);
    if thinks {
        host.add(reply(
            &id,
            json!({ "type": "thinking", "thinking": "Hm.", "signature": "s" }),
        ));
    }
    let answer = |host: &mut Host, (row, call, size): (Value, String, u8)| {
        let content = words(host, usize::from(size) * usize::from(size) / 150);
        let block = json!({ "type": "tool_result", "tool_use_id": call, "content": content });
        host.add_below(
            row,
            json!({ "type": "user", "message": { "role": "user", "content": [block] } }),
        );
    };
    for size in sizes {
        let (call, input) = (
            host.name(),
            json!({ "command": format!("cat {}", host.name()) }),
        );
        let row = reply(
            &id,
            json!({ "type": "tool_use", "id": call, "name": "Bash", "input": input }),
        );
        let row = match last.take() {
            Some(parent) => host.add_below(parent, row),
            None => host.add(row),
        };
        last = Some(row.clone());
        waiting.push((row, call, size));
        if order.is_multiple_of(3) {
            answer(host, waiting.remove(0));
        }
    }
    if order % 3 == 1 {
        waiting.reverse();
    }
    waiting.into_iter().for_each(|call| answer(host, call));
}

fn say(host: &mut Host, lines: usize) {
    let message = json!({ "role": "user", "content": words(host, lines) });
    host.add(json!({ "type": "user", "promptSource": "typed", "message": message }));
}

fn refuse(host: &mut Host, size: u8) {
    say(host, usize::from(size) * 3);
    let mut row = reply(
        &host.name(),
        json!({ "type": "text", "text": "Prompt is too long" }),
    );
    (row["isApiErrorMessage"], row["message"]["model"]) = (true.into(), "<synthetic>".into());
    host.add(row);
}

fn reply(id: &str, block: Value) -> Value {
    let message = json!({ "id": id, "role": "assistant", "model": "claude", "content": [block] });
    json!({ "type": "assistant", "message": message })
}

fn words(host: &mut Host, lines: usize) -> String {
    let line = |nth| format!("\nEntry {nth} of the ledger holds {} cents.", nth * 7919);
    host.name() + &(0..lines).map(line).collect::<String>()
}

fn lines(host: &Host) -> Vec<String> {
    host.rows.iter().map(Value::to_string).collect()
}

fn parsed(row: &[u8]) -> Value {
    serde_json::from_slice(row).unwrap()
}

fn program() -> &'static dyn Program {
    hosts::of(Path::new("s.jsonl"), br#"{"parentUuid":null}"#).unwrap()
}
