//! A whole shell: it feeds a plain session log to the engine, and carries out what the engine says.
//!
//! `cargo run --example embed [LOG.jsonl]`. Without a log it makes up a session that is too large.

use std::error::Error;

use ctxfold::text::Failure;
use ctxfold::{Command, Config, Header, Input, Machine, Reply};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let text = std::env::args()
        .nth(1)
        .map_or_else(|| Ok(made_up_session()), std::fs::read_to_string)?;
    let mut rows = text.lines().map(str::to_owned);
    let header = Header::parse(rows.next().unwrap_or_default().as_bytes())?;

    // The shell keeps the text. The engine keeps sizes, and reads an event back when it needs one.
    let mut log: Vec<String> = rows.collect();
    let mut machine = Machine::new(header, Config::default());
    for row in &log {
        machine.append(row.as_bytes())?;
    }

    let message = "The prompt exceeds the model's context window of 16000 tokens.".to_owned();
    let mut input = Input::Failed(Failure {
        message,
        code: None,
        status: Some(400),
    });
    loop {
        input = match machine.step(input, &log) {
            Command::Commit {
                ticket,
                transaction,
            } => {
                for event in transaction.events() {
                    machine.append(event.get().as_bytes())?;
                    log.push(event.get().to_owned());
                }
                Input::Reply {
                    ticket,
                    reply: Reply::Done,
                }
            }
            Command::Retry { outcome } => {
                println!("Send the request again. {}", outcome.message);
                return Ok(());
            }
            Command::Pass {
                outcome: Some(outcome),
            } => return Err(outcome.message.into()),
            // The rest need a host that `Machine::set_host` has described, or another input.
            command => return Err(format!("unexpected command: {command:?}").into()),
        };
    }
}

fn made_up_session() -> String {
    let header = json!({ "type": "session", "version": 4, "id": "demo", "createdAt": 0, "isSeeded": false, "delegationDepth": 0 });
    let note = |seq: u64| {
        let text = format!(
            "Note {seq}: {}",
            "the build is green and the ledger adds up. ".repeat(40)
        );
        let data = json!({ "id": format!("m{seq}"), "role": "user", "source": { "kind": "user" }, "content": [{ "type": "text", "text": text }] });
        json!({ "type": "user/message", "seq": seq, "time": seq, "data": data, "surfaceOp": "append" })
    };
    [header]
        .into_iter()
        .chain((0..100).map(note))
        .map(|row| format!("{row}\n"))
        .collect()
}
