//! Sessions are written here row by row, in the forms that the real host was seen to write.

mod hook;
mod notices;
mod reading;
mod writing;

use serde_json::{Value, json};

use super::ClaudeCode;
use crate::hosts::{Program, UndoError};
use crate::testing::prose;
use crate::{Command, Config, Error, Host, Input, Kind, Machine, Reply, Seen, Seq, View};

const WINDOW: u64 = 16_000;

#[derive(Clone, Default)]
struct File {
    rows: Vec<Value>,
    leaf: Value,
}

/// A machine that has read a file, with the row of each seq.
struct Open {
    machine: Machine,
    log: Vec<String>,
}

impl File {
    fn below(&mut self, parent: &Value, mut row: Value) -> Value {
        let shared = json!({
            "parentUuid": parent, "uuid": format!("row-{}", self.rows.len()), "isSidechain": false,
            "sessionId": "s", "version": "2.1.358", "cwd": "/p", "timestamp": "2026-03-01T10:00:00.000Z",
        });
        for (key, value) in shared.as_object().unwrap() {
            let fields = row.as_object_mut().unwrap();
            fields.entry(key).or_insert(value.clone());
        }
        self.leaf = row["uuid"].clone();
        self.rows.push(row);
        self.leaf.clone()
    }

    fn add(&mut self, row: Value) -> Value {
        self.below(&self.leaf.clone(), row)
    }

    /// Sets a field of the newest row.
    fn with(&mut self, key: &str, value: impl Into<Value>) {
        self.rows.last_mut().unwrap()[key] = value.into();
    }

    fn user(&mut self, content: impl Into<Value>) -> Value {
        self.add(user(content))
    }

    fn block(&mut self, reply: &str, block: Value) -> Value {
        let message =
            json!({ "id": reply, "role": "assistant", "model": "claude-x", "content": [block] });
        self.add(json!({ "type": "assistant", "message": message }))
    }

    fn answer(&mut self, text: &str) -> Value {
        let id = format!("reply-{}", self.rows.len());
        self.block(&id, json!({ "type": "text", "text": text }))
    }

    fn turn(&mut self, prompt: &str) -> [Value; 2] {
        [self.user(prompt), self.answer(&format!("Re: {prompt}"))]
    }

    fn call(&mut self, name: &str, input: Value, output: impl Into<Value>) -> Value {
        let id = format!("call-{}", self.rows.len());
        self.block(&id, call(&id, name, input));
        self.user(json!([result(&id, output)]))
    }

    fn reads(&mut self, count: usize) {
        for _ in 0..count {
            let name = format!("f{}", self.rows.len());
            self.call("Read", json!({ "file_path": name }), prose(&name, 2000));
        }
    }

    fn attach(&mut self, attachment: Value, text: &str) -> Value {
        let rendered = json!([{ "content": reminder(text) }]);
        self.add(json!({ "type": "attachment", "attachment": attachment, "rendered": rendered }))
    }

    fn refusal(&mut self, shown: &str) {
        self.answer(shown);
        self.with("isApiErrorMessage", true);
        self.rows.last_mut().unwrap()["message"]["model"] = "<synthetic>".into();
    }

    fn boundary(&mut self, metadata: Value) -> Value {
        let row = json!({
            "type": "system", "subtype": "compact_boundary", "logicalParentUuid": self.leaf, "compactMetadata": metadata,
        });
        self.below(&Value::Null, row)
    }

    /// The host's own. The next row follows the last that is kept.
    fn compact(&mut self, summary: &str, kept: &[Value]) {
        let anchor = format!("row-{}", self.rows.len() + 1);
        self.boundary(json!({ "preservedMessages": { "anchorUuid": anchor, "uuids": kept } }));
        self.user(summary);
        self.with("isCompactSummary", true);
        self.leaf = kept.last().unwrap_or(&self.leaf).clone();
    }

    fn point_at(&mut self, leaf: &Value, is_explicit: bool) {
        let row = json!({ "type": "last-prompt", "leafUuid": leaf, "explicit": is_explicit });
        self.rows.push(row);
    }

    fn lines(&self) -> Vec<String> {
        self.rows.iter().map(Value::to_string).collect()
    }

    fn try_open(&self) -> Result<Open, Error> {
        let lines = self.lines();
        let rows: Vec<&[u8]> = lines.iter().map(String::as_bytes).collect();
        let machine = Machine::new(ClaudeCode.open(&rows)?, Config::default());
        let log = Vec::new();
        let mut open = Open { machine, log };
        for place in ClaudeCode.branch(&rows)?.rows {
            open.take(&lines[place])?;
        }
        Ok(open)
    }

    fn open(&self) -> Open {
        self.try_open().unwrap()
    }

    fn seen(&self) -> Vec<Seen> {
        self.open().seen()
    }

    fn texts(&self) -> Vec<String> {
        self.seen().into_iter().map(|it| it.text).collect()
    }

    fn digest(&self) -> String {
        let is_it = |it: &Seen| it.kind == Kind::Digest && it.text.starts_with('<');
        self.seen().into_iter().find(is_it).unwrap().text
    }

    /// Gives the rows that it added. A restart must find what the machine that wrote them has.
    fn run(&mut self, mut input: Input) -> Vec<Value> {
        let (mut open, before) = (self.open(), self.rows.len());
        open.machine.set_host(Host {
            given_window: Some(WINDOW),
            ..Host::default()
        });
        while let Command::Commit {
            ticket,
            transaction,
        } = open.machine.step(input, &open.log)
        {
            for row in transaction.events() {
                open.take(row.get()).unwrap();
                let row: Value = serde_json::from_str(row.get()).unwrap();
                self.leaf = row.get("uuid").unwrap_or(&self.leaf).clone();
                self.rows.push(row);
            }
            let reply = Reply::Done;
            input = Input::Reply { ticket, reply };
        }
        let said = |seen: Vec<Seen>| Vec::from_iter(seen.into_iter().map(|it| (it.seq, it.text)));
        assert_eq!(said(self.seen()), said(open.seen()));
        self.rows[before..].to_vec()
    }

    fn undo(&mut self, from: Option<Seq>) -> Result<String, UndoError> {
        let lines = self.lines();
        let rows: Vec<&[u8]> = lines.iter().map(String::as_bytes).collect();
        let undone = ClaudeCode.undo(&rows, from)?;
        let rows = undone.rows.iter().map(|row| serde_json::from_slice(row));
        self.rows = rows.map(Result::unwrap).collect();
        Ok(undone.message)
    }

    fn rescue(&mut self) -> Vec<Value> {
        let added = self.run(Input::Rescue { force: false });
        assert!(!added.is_empty());
        added
    }
}

impl Open {
    fn take(&mut self, row: &str) -> Result<(), Error> {
        self.machine.append(row.as_bytes())?;
        let seqs = self.machine.next_seq().0 as usize;
        self.log.resize(seqs, row.into());
        Ok(())
    }

    fn seen(&mut self) -> Vec<Seen> {
        self.machine.show(View::Surface, &self.log).messages
    }
}

fn user(content: impl Into<Value>) -> Value {
    json!({ "type": "user", "message": { "role": "user", "content": content.into() } })
}

fn call(id: &str, name: &str, input: Value) -> Value {
    json!({ "type": "tool_use", "id": id, "name": name, "input": input })
}

fn result(id: &str, output: impl Into<Value>) -> Value {
    json!({ "type": "tool_result", "tool_use_id": id, "content": output.into(), "is_error": false })
}

fn reminder(text: &str) -> String {
    format!("<system-reminder>\n{text}\n</system-reminder>")
}
