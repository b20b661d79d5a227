//! The target `codex`: whatever happens to a rollout, Codex resumes what the engine takes it to.

use std::collections::BTreeSet;
use std::path::Path;

use arbitrary::{Arbitrary, Unstructured};
use ctxfold::Seq;
use ctxfold::hosts::{self, Program, UndoError};
use serde_json::{Value, json};

use crate::damage::Damage;
use crate::shell::{Open, Tally, names};

const MOST_DEEDS: usize = 30;
/// What scripts are made of.
const CODE: [&str; 16] = [
    "text(await tools.exec_command({cmd: 'cargo test'}));",
    "await tools.apply_patch(p);",
    "const p = `*** Begin Patch\n*** Add File: é.rs\n+${p}`;",
    "const p = '*** Begin Patch\\n*** Delete File: a';",
    "text(await tools.write_stdin({session_id: 7}));",
    "tools.update_plan({plan: [{step: 'x'}]})",
    "tools.",
    "if (",
    "({[",
    "]})",
    "\"\\u12",
    "'",
    "`${",
    "/*",
    "// \n",
    "é + ",
];
const STATES: [&str; 4] = [
    "completed",
    "failed",
    "running with cell ID 7",
    "terminated",
];

#[derive(Arbitrary, Debug)]
enum Deed {
    /// A prompt, a reply of scripts, and an answer unless Codex is killed first.
    Turn {
        prompt: u8,
        scripts: [Option<([u8; 4], u8, u8)>; 2],
        is_killed: bool,
    },
    /// A prompt that is refused, and then a rescue.
    Paste(u8),
    /// A developer's message: one that Codex sends again after a compaction, or a hook's.
    Inject {
        is_context: bool,
    },
    Unknown {
        is_item: bool,
    },
    Compact {
        is_sealed: bool,
    },
    Rescue,
    Undo {
        is_all: bool,
    },
    /// It is read, and rescued if it can be, but the session goes on without the damage.
    Damage(Damage),
}

/// Codex, as far as its file goes. It shares nothing with the dialect.
#[derive(Default)]
struct Host {
    rows: Vec<Value>,
    /// Every item of the history that was ever said.
    said: Vec<Value>,
}

impl Host {
    fn add(&mut self, kind: &str, payload: Value) {
        let (ordinal, time) = (self.rows.len(), "2026-01-01T00:00:00.000Z");
        self.rows.push(
            json!({ "timestamp": time, "ordinal": ordinal, "type": kind, "payload": payload }),
        );
    }

    fn say(&mut self, item: Value) {
        self.said.push(item.clone());
        self.add("response_item", item);
    }

    /// A word that stands nowhere else, and so many lines.
    fn words(&self, lines: usize) -> String {
        let line = |nth| format!("\nEntry {nth} of the ledger holds {} cents.", nth * 7919);
        format!(
            "zq{}qz{}",
            self.rows.len(),
            String::from_iter((0..lines).map(line))
        )
    }

    fn message(&self, role: &str, lines: usize) -> Value {
        message(role, &self.words(lines))
    }

    fn ask(&mut self, lines: usize) {
        self.add("event_msg", json!({ "type": "task_started" }));
        self.say(self.message("user", lines));
    }

    fn end(&mut self, error: Value) {
        self.add(
            "event_msg",
            json!({ "type": "task_complete", "error": error }),
        );
    }

    fn work(&mut self, scripts: &[([u8; 4], u8, u8)]) {
        let first = self.rows.len();
        for (nth, (code, ..)) in scripts.iter().enumerate() {
            let code = code.map(|it| CODE[usize::from(it) % CODE.len()]).concat();
            self.say(json!({ "type": "reasoning", "summary": [] }));
            self.say(json!({ "type": "custom_tool_call", "call_id": format!("{first}-{nth}"), "name": "exec", "input": code }));
        }
        for (nth, (_, state, size)) in scripts.iter().enumerate() {
            let header = format!(
                "Script {}\nWall time 0.1 seconds\nOutput:\n",
                STATES[usize::from(*state) % STATES.len()]
            );
            let output = self.words(usize::from(*size).pow(2) / 150);
            let printed =
                json!({ "wall_time_seconds": 0.1, "exit_code": state / 64, "output": output });
            let texts = [header, printed.to_string()]
                .map(|text| json!({ "type": "input_text", "text": text }));
            self.say(json!({ "type": "custom_tool_call_output", "call_id": format!("{first}-{nth}"), "output": texts }));
        }
    }

    fn act(&mut self, deed: Deed) {
        match deed {
            Deed::Turn {
                prompt,
                scripts,
                is_killed,
            } => {
                self.ask(usize::from(prompt % 8));
                self.work(&Vec::from_iter(scripts.into_iter().flatten()));
                self.say(self.message("assistant", 2));
                if !is_killed {
                    self.end(Value::Null);
                }
            }
            Deed::Inject { is_context } => {
                self.ask(0);
                if is_context {
                    self.add(
                        "response_item",
                        message("developer", "<mode>context</mode>"),
                    );
                    self.add("world_state", json!({ "full": false }));
                } else {
                    self.say(self.message("developer", 1));
                }
                self.end(Value::Null);
            }
            Deed::Unknown { is_item: true } => {
                self.say(json!({ "type": "novel", "what": self.words(0) }))
            }
            Deed::Unknown { is_item: false } => self.add("novel", json!(7)),
            Deed::Compact { is_sealed } => {
                let kept = self.history().into_iter().rfind(|it| it["role"] == "user");
                let summary = match is_sealed {
                    true => json!({ "type": "compaction", "encrypted_content": "c2VhbGVk" }),
                    false => message(
                        "user",
                        &format!(
                            "Another language model started to solve this problem: {}",
                            self.words(1)
                        ),
                    ),
                };
                let history = Vec::from_iter(kept.into_iter().chain([summary]));
                self.add(
                    "compacted",
                    json!({ "message": "", "replacement_history": history }),
                );
            }
            _ => unreachable!(),
        }
    }

    /// What it would resume with, but for its context.
    fn history(&self) -> Vec<Value> {
        let mut history = Vec::new();
        for (ordinal, row) in self.rows.iter().enumerate() {
            assert_eq!(row["ordinal"], ordinal, "the thread no longer opens");
            let payload = &row["payload"];
            if let Some(replacement) = payload.get("replacement_history") {
                history = replacement.as_array().unwrap().clone();
                assert!(
                    !replacement.to_string().contains("<mode>"),
                    "the context stands twice"
                );
                let metadata = payload["replacement_history_metadata"].as_array();
                assert!(metadata.is_none_or(|it| it.len() == history.len()));
            } else if row["type"] == "response_item" && !payload.to_string().contains("<mode>") {
                history.push(payload.clone());
            }
        }
        history
    }

    fn lines(&self) -> Vec<String> {
        self.rows.iter().map(Value::to_string).collect()
    }

    fn append<Row: AsRef<[u8]>>(&mut self, rows: &[Row]) {
        self.rows.extend(
            rows.iter()
                .map(|row| serde_json::from_slice::<Value>(row.as_ref()).unwrap()),
        );
    }

    fn judge(&self) {
        let history = self.history();
        let ids = |kind: &str| {
            let items = history.iter().filter(|it| it["type"] == kind);
            BTreeSet::from_iter(items.map(|it| it["call_id"].to_string()))
        };
        assert_eq!(
            ids("custom_tool_call"),
            ids("custom_tool_call_output"),
            "it is not paired"
        );
        let shown = Open::of(program(), &self.lines()).unwrap().shown();
        let shown = Vec::from_iter(shown.into_iter().map(|(_, text)| text)).join("\n");
        let sent = json!(history).to_string().replace("\\n", "\n");
        assert_eq!(
            names(&shown.replace("\\n", "\n")),
            names(&sent),
            "Codex sends something else"
        );
    }
}

fn message(role: &str, text: &str) -> Value {
    json!({ "type": "message", "role": role, "content": [{ "type": "input_text", "text": text }] })
}

fn program() -> &'static dyn Program {
    hosts::of(Path::new("s.jsonl"), br#"{"type":"session_meta""#).unwrap()
}

fn undo(lines: &[String], from: Option<Seq>) -> Result<Vec<Vec<u8>>, UndoError> {
    let rows = Vec::from_iter(lines.iter().map(String::as_bytes));
    let mut undone = program().undo(&rows, from)?.rows;
    let added = undone.split_off(rows.len());
    assert_eq!(undone, rows, "it does more than append");
    Ok(added.into_iter().map(Vec::from).collect())
}

pub fn target(bytes: &[u8]) {
    play(bytes);
}

pub fn play(bytes: &[u8]) -> Tally {
    let mut bytes = Unstructured::new(bytes);
    let (mut host, mut tally) = (Host::default(), Tally::default());
    host.add(
        "session_meta",
        json!({ "id": "s", "cwd": "/p", "history_mode": "paginated" }),
    );
    host.ask(1);
    // For each rescue that can be taken back: the history before it, and how much had been said.
    let mut rescues: Vec<(Vec<Value>, usize)> = Vec::new();
    for _ in 0..MOST_DEEDS {
        let Some(Ok(deed)) = (!bytes.is_empty()).then(|| bytes.arbitrary()) else {
            break;
        };
        match deed {
            Deed::Rescue | Deed::Paste(_) => {
                if let Deed::Paste(size) = deed {
                    host.ask(usize::from(size) * 3);
                    host.end(json!({ "message": "No room.", "codex_error_info": "context_window_exceeded" }));
                }
                let (before, mut open) =
                    (host.history(), Open::of(program(), &host.lines()).unwrap());
                let added = open.rescue();
                if !added.is_empty() {
                    host.append(&added);
                    assert_eq!(
                        open.shown(),
                        Open::of(program(), &host.lines()).unwrap().shown(),
                        "a restart changes it"
                    );
                    rescues.push((before, host.said.len()));
                    tally.rescues += 1;
                }
            }
            Deed::Undo { is_all } => {
                let known = match is_all {
                    true => std::mem::take(&mut rescues)
                        .first()
                        .map(|_| (Vec::new(), 0)),
                    false => rescues.pop(),
                };
                match (undo(&host.lines(), is_all.then_some(Seq(0))), known) {
                    (Ok(added), known) => {
                        host.append(&added);
                        assert!(is_all || known.is_some());
                        let (before, said) = known.unwrap_or_default();
                        assert_eq!(
                            host.history(),
                            [&before, &host.said[said..]].concat(),
                            "undo does not bring all back"
                        );
                        tally.undos += 1;
                    }
                    (Err(UndoError::NothingToUndo | UndoError::BuiltOn { .. }), None) => {}
                    (Err(error), _) => panic!("{error}"),
                }
            }
            Deed::Damage(damage) => {
                let mut rows = host.lines();
                damage.apply(&mut rows);
                let _ = Open::of(program(), &rows).map(|mut open| open.rescue());
                let _ = undo(&rows, None);
            }
            deed => {
                if matches!(deed, Deed::Compact { .. }) {
                    rescues.clear();
                }
                host.act(deed);
            }
        }
        host.judge();
    }
    tally
}
