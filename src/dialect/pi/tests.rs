//! The judge here builds a context from entries by pi's documented rules, and shares nothing with the dialect.

use serde_json::{Value, json};

use super::PiAgent;
use crate::Moment;
use crate::hosts::Program;
use crate::testing::prose;
use crate::{Command, Config, Host, Input, Machine, Recall, Reply, Seq, Steer, View};

const HEADER: &str =
    r#"{"type":"session","version":3,"id":"s","timestamp":"2026-01-01T00:00:00.000Z","cwd":"/p"}"#;

struct Agent {
    rows: Vec<String>,
    machine: Machine,
}

impl Agent {
    fn new() -> Self {
        let mut agent = Self {
            rows: Vec::new(),
            machine: Self::machine(),
        };
        agent.say(json!({ "role": "system", "content": "", "sections": { "preamble": "Be brief." }, "toolsAdded": [{ "name": "read" }] }));
        agent
    }

    fn machine() -> Machine {
        let mut machine = Machine::new(
            PiAgent.open(&[HEADER.as_bytes()]).unwrap(),
            Config::default(),
        );
        machine.set_host(Host {
            given_window: Some(32_000),
            ..Host::default()
        });
        machine
    }

    fn restart(&mut self) {
        self.machine = Self::machine();
        self.rows
            .iter()
            .for_each(|row| self.machine.append(row.as_bytes()).unwrap());
    }

    /// Appends a draft, keeping its bytes as pi does.
    fn add(&mut self, draft: &str) -> Seq {
        let seq = self.rows.len();
        let row = format!(r#"{{"id":"e{seq}",{}"#, draft.strip_prefix('{').unwrap());
        self.machine.append(row.as_bytes()).unwrap();
        self.rows.push(row);
        Seq(seq as u64)
    }

    fn say(&mut self, message: Value) -> Seq {
        self.add(&json!({ "type": "message", "message": message }).to_string())
    }

    fn user(&mut self, content: impl Into<Value>) -> Seq {
        self.say(json!({ "role": "user", "content": content.into() }))
    }

    fn reply(&mut self, block: Value) -> Seq {
        self.say(json!({ "role": "assistant", "content": [block], "provider": "p", "model": "m", "stopReason": "stop" }))
    }

    fn call(&mut self, name: &str, arguments: Value, output: &str) -> Seq {
        let id = format!("c{}", self.rows.len());
        self.reply(json!({ "type": "toolCall", "id": id, "name": name, "arguments": arguments }));
        self.say(json!({ "role": "toolResult", "toolCallId": id, "content": [{ "type": "text", "text": output }] }))
    }

    fn reads(&mut self, count: usize) {
        for _ in 0..count {
            let name = format!("f{}", self.rows.len());
            self.call(
                "read",
                json!({ "path": format!("{name}.txt") }),
                &prose(&name, 2000),
            );
        }
    }

    fn run(&mut self, input: Input) -> Command {
        let ticket = match self.machine.step(input, &self.rows) {
            Command::Commit {
                ticket,
                transaction,
            } => {
                transaction
                    .events()
                    .iter()
                    .for_each(|draft| _ = self.add(draft.get()));
                ticket
            }
            Command::SaveMarks { ticket, .. } => ticket,
            command => return command,
        };
        self.run(Input::Reply {
            ticket,
            reply: Reply::Done,
        })
    }

    fn rescue(&mut self, moment: Moment) {
        let Command::Done { outcome } = self.run(Input::Rescue { force: false }) else {
            panic!()
        };
        assert!(
            outcome.ok && outcome.after.tokens < outcome.before.tokens,
            "{outcome:?}"
        );
        self.render(moment);
    }

    /// Renders, then checks that pi's context is paired and holds the surface's texts in order, and little else.
    fn render(&mut self, moment: Moment) {
        for draft in self.machine.drafts(moment, &self.rows).unwrap() {
            self.add(draft.get());
        }
        self.restart();
        assert!(
            self.machine
                .drafts(Moment::Boundary, &self.rows)
                .unwrap()
                .is_empty()
        );
        let context = self.context();
        let calls = context
            .iter()
            .flat_map(|message| message["content"].as_array().into_iter().flatten())
            .filter_map(|block| block.get("id"));
        assert!(
            calls.eq(context
                .iter()
                .filter_map(|message| message.get("toolCallId")))
        );

        let Command::Shown { shown } = self.run(Input::Show(View::Surface)) else {
            panic!()
        };
        let (sent, mut at, mut length) = (self.text(), 0, 0);
        for seen in shown
            .messages
            .iter()
            .skip(1)
            .filter(|seen| seen.role != "assistant")
        {
            let words = seen
                .text
                .split(r#"{"type":"image""#)
                .next()
                .unwrap()
                .trim_end();
            at += sent
                .split_at(at)
                .1
                .find(words)
                .unwrap_or_else(|| panic!("seq {} is not sent", seen.seq))
                + words.len();
            length += words.len();
        }
        assert!(sent.len() < length + 1000, "{} of {length}", sent.len());
    }

    fn context(&self) -> Vec<Value> {
        let mut entries: Vec<Value> = self
            .rows
            .iter()
            .map(|row| serde_json::from_str(row).unwrap())
            .collect();
        let mut messages = Vec::new();
        if let Some(at) = entries
            .iter()
            .rposition(|entry| entry["type"] == "compaction")
        {
            messages.push(json!({ "role": "user", "content": entries[at]["summary"] }));
            let kept = entries
                .iter()
                .position(|entry| entry["id"] == entries[at]["firstKeptEntryId"]);
            entries.drain(..kept.unwrap_or(at));
        }
        for entry in entries
            .iter()
            .filter(|entry| entry["type"] == "message" && entry["message"]["role"] != "system")
        {
            let mut message = entry["message"].clone();
            match entries.iter().rfind(|edit| edit["targetId"] == entry["id"]) {
                Some(edit) if edit["replacement"].is_null() => continue,
                Some(edit) => message["content"] = edit["replacement"]["content"].clone(),
                None => {}
            }
            messages.push(message);
        }
        messages
    }

    fn text(&self) -> String {
        let words = |content: &Value| match content {
            Value::Array(blocks) => blocks
                .iter()
                .filter_map(|block| block["text"].as_str())
                .collect(),
            text => text.as_str().unwrap_or_default().to_owned(),
        };
        self.context()
            .iter()
            .map(|message| words(&message["content"]))
            .collect()
    }

    fn count(&self, kind: &str) -> usize {
        self.rows
            .iter()
            .filter(|row| row.contains(&format!(r#""type":"{kind}""#)))
            .count()
    }
}

#[test]
fn a_fold_is_one_compaction_and_folds_again() {
    let mut agent = Agent::new();
    agent.user("Move the ledger to cents.");
    agent.call(
        "edit",
        json!({ "path": "ledger.py", "edits": [{ "oldText": "float", "newText": "int" }] }),
        "ok",
    );
    for folds in 1..=3 {
        agent.reads(20);
        agent.rescue(Moment::Boundary);
        assert_eq!(
            (agent.count("compaction"), agent.count("context_edit")),
            (folds, 0)
        );
        assert!(
            agent.text().contains("Move the ledger to cents.")
                && agent.text().contains("ledger.py")
        );
    }
    let Command::Recalled { recalled } = agent.run(Input::Recall(Recall::search("about f4")))
    else {
        panic!()
    };
    assert!(
        recalled
            .hits
            .iter()
            .any(|hit| hit.seq == Seq(5) && hit.folded)
    );
}

#[test]
fn a_digest_knows_what_pis_tools_did_also_inside_a_script() {
    let mut agent = Agent::new();
    agent.user("Move the ledger to cents.");
    agent.call("edit", json!({ "path": "ledger.py", "edits": [{ "oldText": "def total(", "newText": "def total_cents(" }] }), "Successfully replaced 1 block(s) in ledger.py.");
    agent.reply(json!({ "type": "toolCall", "id": "s", "name": "codemode", "arguments": { "code": "await run()" } }));
    let calls = json!([
        { "id": "s/1", "name": "write", "arguments": { "path": "rates.py", "content": "RATE = 7" }, "status": "ok" },
        { "id": "s/2", "name": "write", "arguments": { "path": "locked.py", "content": "" }, "status": "error", "error": "EACCES" },
    ]);
    agent.say(json!({ "role": "toolResult", "toolCallId": "s", "content": "ran", "nestedCalls": { "calls": calls } }));
    let passed = agent.call(
        "bash",
        json!({ "command": "pytest -q" }),
        "12 passed in 0.31s",
    );
    agent.call(
        "context_note",
        json!({ "text": "Staging listens on 8443." }),
        "Noted.",
    );
    agent.reads(20);
    agent.rescue(Moment::Boundary);
    let summary = agent.context()[0]["content"].as_str().unwrap().to_owned();
    for known in [
        "ledger.py",
        "rates.py",
        &format!("passed at [{passed}]"),
        "Staging listens on 8443.",
    ] {
        assert!(summary.contains(known), "{known}: {summary}");
    }
}

#[test]
fn a_paste_and_a_result_are_cut_in_place_and_the_failure_is_hidden() {
    let mut agent = Agent::new();
    agent.user(prose("paste", 60_000));
    agent.say(json!({ "role": "assistant", "content": [], "stopReason": "error", "errorMessage": "400 too long" }));
    agent.rescue(Moment::Retry);
    assert_eq!(agent.context().len(), 1);
    agent.call(
        "bash",
        json!({ "command": "make" }),
        &prose("output", 60_000),
    );
    agent.rescue(Moment::Boundary);
    assert_eq!(agent.context().last().unwrap()["role"], "toolResult");
}

#[test]
fn an_image_and_a_kept_result_stay_as_they_are_before_the_digest() {
    let mut agent = Agent::new();
    let image = json!({ "type": "image", "data": "AAAA", "mimeType": "image/png" });
    agent.user(json!([{ "type": "text", "text": "Match this." }, image]));
    let kept = agent.call(
        "read",
        json!({ "path": "schema.sql" }),
        &prose("schema", 500),
    );
    agent.run(Input::Steer(Steer::Keep(kept)));
    for _ in 0..2 {
        agent.reads(20);
        agent.rescue(Moment::Boundary);
        let context = agent.context();
        assert_eq!(
            (&context[1]["content"][1], &context[3]["role"]),
            (&image, &json!("toolResult"))
        );
    }
}

#[test]
fn a_report_joins_the_result_before_it_and_outlasts_a_fold() {
    let mut agent = Agent::new();
    agent.user("Find the limit.");
    agent.call("checkpoint", json!({}), "marked");
    agent.run(Input::Mark {
        objective: Some("the limit".into()),
    });
    agent.reads(3);
    agent.reply(json!({ "type": "toolCall", "id": "r", "name": "rewind", "arguments": {} }));
    assert!(matches!(agent.run(Input::Rewind), Command::Rewound { .. }));
    agent.say(json!({ "role": "toolResult", "toolCallId": "r", "content": [{ "type": "text", "text": "rewound" }] }));
    agent.render(Moment::Boundary);
    assert!(agent.count("compaction") == 0 && !agent.text().contains("Line 20 about"));
    agent.reads(20);
    agent.rescue(Moment::Boundary);
}

#[test]
fn pis_own_compaction_takes_everything_in_one_entry() {
    let mut agent = Agent::new();
    agent.user("Build it.");
    agent.reads(20);
    agent.call(
        "bash",
        json!({ "command": "make" }),
        &prose("output", 60_000),
    );
    agent.rescue(Moment::Compaction);
    assert_eq!(
        (agent.count("compaction"), agent.count("context_edit")),
        (1, 0)
    );
}

#[test]
fn other_writers_compactions_and_edits_are_followed() {
    let mut agent = Agent::new();
    agent.user("Start.");
    agent.reads(2);
    let (kept, hidden) = (agent.user("Go on."), agent.user("Never mind."));
    let result = agent.call("read", json!({ "path": "a" }), &prose("a", 2000));
    for draft in [
        json!({ "type": "compaction", "summary": "Two files were read.", "firstKeptEntryId": format!("e{kept}") }),
        json!({ "type": "context_edit", "targetId": format!("e{hidden}"), "replacement": null }),
        json!({ "type": "context_edit", "targetId": format!("e{result}"), "replacement": { "content": [{ "type": "text", "text": "pruned" }] } }),
    ] {
        agent.add(&draft.to_string());
    }
    let rows = agent.rows.len();
    agent.render(Moment::Boundary);
    assert_eq!(
        (agent.rows.len(), &*agent.text()),
        (rows, "Two files were read.Go on.pruned")
    );
    agent.reads(20);
    agent.rescue(Moment::Boundary);
}

#[test]
fn the_branch_is_the_path_to_the_newest_entry_however_the_file_was_saved() {
    let entry = |id: &str, parent: Value| {
        json!({ "type": "label", "id": id, "parentId": parent }).to_string()
    };
    let rows = [
        HEADER.into(),
        entry("a", json!("c")),
        entry("b", json!("a")),
        "{torn".into(),
        entry("c", json!("a")),
    ];
    let branch = PiAgent
        .branch(&rows.each_ref().map(String::as_bytes))
        .unwrap();
    assert_eq!((branch.rows, branch.skipped), (vec![1, 4], 1));
    assert!(PiAgent.recognises(format!("\u{FEFF}{HEADER}\r\n").as_bytes()));
    assert!(!PiAgent.recognises(br#"{"type":"session","version":3,"id":"s","createdAt":1}"#));
    for (version, remedy) in [("1", "open it once in pi"), ("4", "update ctxfold")] {
        let opened = PiAgent.open(&[HEADER.replace('3', version).as_bytes()]);
        assert!(opened.err().unwrap().to_string().contains(remedy));
    }
}
