//! A session under construction, and a shell around it, for tests.

use serde_json::{Value, json};

use crate::text::Failure;
use crate::{Command, Config, Header, Host, Input, Machine, Outcome, Reply, Seq, Status};

pub struct Rig {
    pub machine: Machine,
    /// One event a row, without the header.
    pub rows: Vec<String>,
    pub header: String,
    /// The newest mark store that was saved.
    pub store: Option<String>,
    /// The output reserve, where it was lowered.
    pub max_tokens: Option<u64>,
    /// The server's count for the next reply.
    pub usage: Option<u64>,
    /// The adapter that replies say they came through.
    pub adapter: Option<&'static str>,
    version: u8,
    settings: Value,
    turn: u64,
    step: u64,
    in_turn: bool,
    in_step: bool,
    waiting: Vec<(String, u64)>,
}

/// Prose of about `tokens` tokens, which differs with `topic`.
pub fn prose(topic: &str, tokens: u64) -> String {
    let line = |n: u64| {
        format!("Line {n} about {topic} says that the ledger keeps its balance in whole cents.\n")
    };
    (0..tokens.div_ceil(crate::text::estimate(line(100))))
        .map(line)
        .collect()
}

/// A refusal that states its limit and the prompt's size.
pub fn refusal(limit: u64, requested: u64) -> Failure {
    Failure {
        message: format!("prompt is too long: {requested} tokens > {limit} maximum"),
        code: None,
        status: Some(400),
    }
}

impl Rig {
    /// A format-4 session with the default settings.
    pub fn new() -> Self {
        Self::with(4, json!({}))
    }

    pub fn with(version: u8, settings: Value) -> Self {
        let seeded = if version >= 2 {
            r#","isSeeded":false"#
        } else {
            ""
        };
        let header = format!(
            r#"{{"type":"session","version":{version},"id":"s","createdAt":1,"cwd":"/p"{seeded},"delegationDepth":0}}"#
        );
        let machine = Machine::new(
            Header::parse(header.as_bytes()).unwrap(),
            Config::parse(&settings).0,
        );
        let (store, max_tokens, usage, rows, waiting) = (None, None, None, vec![], vec![]);
        Self {
            machine,
            rows,
            header,
            store,
            max_tokens,
            usage,
            adapter: None,
            version,
            settings,
            turn: 0,
            step: 0,
            in_turn: false,
            in_step: false,
            waiting,
        }
    }

    /// A new machine that has only the log and the mark store.
    pub fn restart(&mut self) {
        self.machine = Machine::new(
            Header::parse(self.header.as_bytes()).unwrap(),
            Config::parse(&self.settings).0,
        );
        self.rows
            .iter()
            .for_each(|row| self.machine.append(row.as_bytes()).unwrap());
        self.store
            .iter()
            .for_each(|store| self.machine.load_marks(store).unwrap());
    }

    pub fn host(&mut self, describe: impl FnOnce(&mut Host)) -> &mut Self {
        let mut host = Host::default();
        describe(&mut host);
        self.machine.set_host(host);
        self
    }

    pub fn row(&mut self, row: &str) {
        self.machine
            .append(row.as_bytes())
            .unwrap_or_else(|error| panic!("{error}: {row}"));
        self.rows.push(row.to_owned());
    }

    /// Appends an event. `envelope` holds its surface keys.
    pub fn event(&mut self, kind: &str, data: Value, envelope: Value) -> Seq {
        let seq = self.rows.len() as u64;
        let mut row = json!({ "type": kind, "seq": seq, "time": 1000 + seq, "data": data });
        row.as_object_mut()
            .unwrap()
            .extend(envelope.as_object().cloned().unwrap_or_default());
        self.row(&row.to_string());
        Seq(seq)
    }

    pub fn log(&mut self, kind: &str, data: Value) -> Seq {
        self.event(kind, data, Value::Null)
    }

    pub fn start_turn(&mut self) {
        self.end_turn();
        (self.turn, self.step, self.in_turn) = (self.turn + 1, 0, true);
        self.log("turn/start", json!({ "turn": self.turn }));
    }

    /// Opens a step unless one is open, with the system prompt and the route if it is the first.
    pub fn open_step(&mut self) {
        if !self.in_turn {
            self.start_turn();
        }
        if !self.in_step {
            (self.step, self.in_step) = (self.step + 1, true);
            self.log(
                "step/start",
                json!({ "turn": self.turn, "step": self.step }),
            );
            if (self.turn, self.step) == (1, 1) {
                (self.version >= 3).then(|| self.system("You are a coding agent."));
                self.route("flash", 1_000_000, 2048);
            }
        }
    }

    pub fn route(&mut self, model: &str, window: u64, reserve: u64) {
        self.open_step();
        let config = json!({ "provider": "p", "model": model, "maxTokens": reserve });
        self.log(
            "request/header",
            json!({ "header": { "config": config }, "reason": "initial" }),
        );
        self.log(
            "request/context",
            json!({ "provider": "p", "model": model, "contextWindow": window }),
        );
    }

    pub fn end_step(&mut self) {
        if std::mem::take(&mut self.in_step) {
            self.log("step/end", json!({ "turn": self.turn, "step": self.step }));
        }
    }

    pub fn end_turn(&mut self) {
        self.end_turn_with(json!({ "kind": "completed" }));
    }

    pub fn end_turn_with(&mut self, reason: Value) {
        self.end_step();
        if std::mem::take(&mut self.in_turn) {
            self.log("turn/end", json!({ "turn": self.turn, "reason": reason }));
        }
    }

    fn message(&self, role: &str, content: Value, source: Value) -> Value {
        json!({ "id": format!("m{}", self.rows.len()), "role": role, "content": content, "source": source })
    }

    fn in_step(&self, message: Value) -> Value {
        json!({ "turn": self.turn, "step": self.step, "message": message })
    }

    pub fn system(&mut self, text: &str) -> Seq {
        self.open_step();
        let old = json!({ "kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt" });
        let source = if self.version >= 4 {
            json!({ "kind": "system-prompt" })
        } else {
            old
        };
        let data =
            self.in_step(self.message("system", json!([{ "type": "text", "text": text }]), source));
        self.event("system/message", data, json!({ "surfaceOp": "append" }))
    }

    /// A user's message that has not been logged.
    pub fn typed(&self, text: &str) -> Value {
        self.message(
            "user",
            json!([{ "type": "text", "text": text }]),
            json!({ "kind": "user" }),
        )
    }

    /// Starts a turn with the user's words.
    pub fn user(&mut self, text: &str) -> Seq {
        self.start_turn();
        self.open_step();
        self.say(self.typed(text))
    }

    /// Puts a user-role message on the surface, in the open step or a new one.
    pub fn say(&mut self, message: Value) -> Seq {
        self.open_step();
        self.event("user/message", message, json!({ "surfaceOp": "append" }))
    }

    /// A reply whose calls wait for [`result`](Self::result). Without calls it ends its step.
    pub fn reply(&mut self, text: &str, calls: &[(&str, Value)]) -> Seq {
        self.open_step();
        let id = |n: usize| format!("c{}-{n}", self.rows.len());
        let calls: Vec<_> = calls
            .iter()
            .enumerate()
            .map(|(n, (name, arguments))| (id(n), name, arguments.to_string()))
            .collect();
        let block = |(id, name, arguments): &(_, _, _)| json!({ "type": "tool-call", "id": id, "name": name, "arguments": arguments });
        let content = [json!({ "type": "text", "text": text })]
            .into_iter()
            .chain(calls.iter().map(block))
            .collect();
        let mut data = self.in_step(self.message(
            "assistant",
            content,
            json!({ "kind": "model", "provider": "p", "model": "flash" }),
        ));
        if self.version >= 2 {
            data["stream"] = json!([]);
        }
        if let Some(kind) = self.adapter {
            data["message"]["source"]["replayState"] = json!({ "response": { "kind": kind } });
        }
        if let Some(usage) = self.usage.take() {
            data["usage"] = json!({ "inputTokens": usage, "outputTokens": 1 });
        }
        let seq = self.event("assistant/message", data, json!({ "surfaceOp": "append" }));
        for (id, name, arguments) in calls {
            let data = json!({ "turn": self.turn, "step": self.step, "callId": id, "name": name, "arguments": arguments });
            let logged = self.log("tool/call", data);
            self.waiting.push((id, logged.0));
        }
        if self.waiting.is_empty() {
            self.end_step();
        }
        seq
    }

    /// Answers the oldest waiting call. The last answer ends the step.
    pub fn result(&mut self, text: &str, failed: bool) -> Seq {
        self.result_of(json!([{ "type": "text", "text": text }]), failed)
    }

    pub fn result_of(&mut self, content: Value, failed: bool) -> Seq {
        let (id, call) = self.waiting.remove(0);
        let source = json!({ "kind": "tool", "callId": id });
        let message = if self.version >= 4 {
            let mut message = self.message("tool", content, source);
            (message["toolCallId"], message["isError"]) = (json!(id), json!(failed));
            message
        } else {
            self.message(
                "user",
                json!([{ "type": "tool-result", "toolCallId": id, "content": content, "isError": failed }]),
                source,
            )
        };
        let seq = self.event(
            "tool/result",
            self.in_step(message),
            json!({ "sourceEventSeqs": [call], "surfaceOp": "append" }),
        );
        if self.waiting.is_empty() {
            self.end_step();
        }
        seq
    }

    /// One call and its result. Returns the result's seq.
    pub fn call(&mut self, name: &str, arguments: Value, output: &str) -> Seq {
        self.reply("", &[(name, arguments)]);
        self.result(output, false)
    }

    /// Whole turns, each reading a file of about `tokens` tokens.
    pub fn work(&mut self, turns: usize, tokens: u64) -> &mut Self {
        for _ in 0..turns {
            let n = self.turn + 1;
            self.user(&format!("Please look at part {n} of the ledger."));
            self.call(
                "read",
                json!({ "file_path": format!("src/part_{n}.rs") }),
                &prose(&format!("part {n}"), tokens),
            );
            self.reply(&format!("Part {n} is sound."), &[]);
        }
        self.end_turn();
        self
    }

    /// The machine's next command, with nothing carried out.
    pub fn ask(&mut self, input: Input) -> Command {
        self.machine.step(input, &self.rows)
    }

    /// Carries out commits, saves and reserves, and stops at any other command.
    pub fn run(&mut self, input: Input) -> Command {
        let ticket = match self.ask(input) {
            Command::Commit {
                ticket,
                transaction,
            } => {
                transaction
                    .events()
                    .iter()
                    .for_each(|row| self.row(row.get()));
                ticket
            }
            Command::SaveMarks { ticket, store } => {
                self.store = Some(store);
                ticket
            }
            Command::LowerReserve {
                ticket, max_tokens, ..
            } => {
                self.max_tokens = Some(max_tokens);
                ticket
            }
            command => return command,
        };
        self.run(Input::Reply {
            ticket,
            reply: Reply::Done,
        })
    }

    /// Runs an exchange that ends in an outcome.
    pub fn outcome(&mut self, input: Input) -> Outcome {
        match self.run(input) {
            Command::Done { outcome }
            | Command::Retry { outcome }
            | Command::Pass {
                outcome: Some(outcome),
            }
            | Command::Enter {
                outcome: Some(outcome),
                ..
            } => *outcome,
            command => panic!("no outcome: {command:?}"),
        }
    }

    /// Rescues the log as the command line does for `--window`.
    pub fn rescue(&mut self, window: u64) -> Outcome {
        self.host(|host| host.given_window = Some(window))
            .outcome(Input::Rescue { force: false })
    }

    pub fn status(&mut self) -> Status {
        match self.ask(Input::Status { preview: true }) {
            Command::Status { status } => *status,
            command => panic!("no status: {command:?}"),
        }
    }

    /// The text of each surface node, in order.
    pub fn visible(&self) -> Vec<String> {
        let message = |seq: Seq| match crate::dialect::dsh::Entry::parse(
            self.rows[seq.0 as usize].as_bytes(),
        )
        .unwrap()
        .event
        .body
        {
            crate::model::Body::Node { message, .. } => message.text().into_owned(),
            body => panic!("no node: {body:?}"),
        };
        self.machine.nodes().map(|node| message(node.seq)).collect()
    }

    /// Whether the model would read `text`.
    pub fn shows(&self, text: &str) -> bool {
        self.visible().iter().any(|node| node.contains(text))
    }
}

/// A fixed number of cases from a fixed seed, so that a failure shows on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0xF01D);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
