//! Generated sessions and build logs, with text like an agent's.

use ctxfold::{Command, Config, Header, Host, Input, Machine, Reply};
use serde_json::{Value, json};

const HEADER: &str = r#"{"type":"session","version":4,"id":"bench","createdAt":0,"isSeeded":false,"delegationDepth":0}"#;
const NOUNS: [&str; 8] = [
    "ledger", "coupon", "invoice", "refund", "basket", "tariff", "parcel", "voucher",
];

fn noun(n: usize) -> &'static str {
    NOUNS.get(n % NOUNS.len()).copied().unwrap_or_default()
}

pub fn code(seed: usize, functions: usize) -> String {
    let function = |n: usize| {
        let (a, b) = (noun(n), noun(n / 8));
        format!(
            "/// Rounds the {a} before the {b} is applied.\npub fn round_{a}_{n}(total: Cents) -> Result<Cents> {{\n    total.checked_div({n}).ok_or(\"{b} is empty\")\n}}\n\n"
        )
    };
    (seed..seed + functions).map(function).collect()
}

pub fn chinese(sentences: usize) -> String {
    (0..sentences)
        .map(|n| {
            format!("第{n}步：先核对订单的金额，再按优惠券的规则四舍五入，最后把结果写入账本。\n")
        })
        .collect()
}

pub const FAILURE: &str = "error[E0308]: mismatched types in settle_refund";

/// A build log of about `bytes` bytes, whose lines end in `separator`, with one failure in the middle.
pub fn build_log(bytes: usize, word: &str, separator: &str) -> String {
    let line = |n: usize| {
        format!(
            "2026-03-01T10:{:02}:{:02}.{n:07}Z {word} {}-{} v0.{}.{n} (vendor/{n:x}){separator}",
            n / 60 % 60,
            n % 60,
            noun(n),
            noun(n / 8),
            n % 40
        )
    };
    let half = bytes / 2 / line(10_000).len();
    (0..half)
        .map(line)
        .chain([format!("{FAILURE}{separator}")])
        .chain((half..2 * half).map(line))
        .collect()
}

/// A format-4 log, without its header.
#[derive(Clone, Default)]
pub struct Session {
    pub rows: Vec<String>,
    /// Each tool result's seq.
    pub results: Vec<usize>,
    turn: usize,
}

impl Session {
    /// Turns of four nodes: a request, a call, its result and an answer.
    pub fn with_nodes(nodes: usize) -> Self {
        let mut session = Self::default();
        (0..nodes / 4).for_each(|_| session.turn());
        session
    }

    pub fn turn(&mut self) {
        self.turn += 1;
        let (turn, name, id) = (self.turn, noun(self.turn), format!("call_{}", self.turn));
        let text = |text: String| json!({ "type": "text", "text": text });
        let model = json!({ "kind": "model", "provider": "p", "model": "m" });
        let (tool, arguments) = (
            if turn % 5 == 0 { "edit" } else { "read" },
            json!({ "file_path": format!("src/{name}_{}.rs", turn % 300) }).to_string(),
        );
        self.push("turn/start", json!({ "turn": turn }), json!({}));
        self.push("step/start", json!({ "turn": turn, "step": 1 }), json!({}));
        let request = self.message(
            "user",
            json!([text(format!(
                "Why is {name} {turn} a cent short? Look at the rounding."
            ))]),
            json!({ "kind": "user" }),
        );
        self.node("user/message", request);
        let call = json!({ "type": "tool-call", "id": id, "name": tool, "arguments": arguments });
        let reply = self.message(
            "assistant",
            json!([text(format!("I will open the {name} module.")), call]),
            model.clone(),
        );
        self.node(
            "assistant/message",
            json!({ "turn": turn, "step": 1, "message": reply, "stream": [] }),
        );
        self.push(
            "tool/call",
            json!({ "turn": turn, "step": 1, "callId": id, "name": tool, "arguments": arguments }),
            json!({}),
        );
        let content = json!([text(code(turn, 12))]);
        let result = json!({ "id": format!("r{turn}"), "role": "tool", "toolCallId": id, "isError": false, "source": { "kind": "tool", "callId": id }, "content": content });
        self.results.push(self.rows.len());
        self.node(
            "tool/result",
            json!({ "turn": turn, "step": 1, "message": result }),
        );
        self.push("step/end", json!({ "turn": turn, "step": 1 }), json!({}));
        self.push("step/start", json!({ "turn": turn, "step": 2 }), json!({}));
        let answer = self.message(
            "assistant",
            json!([text(format!(
                "round_{name}_{turn} rounds before the discount, which loses the cent."
            ))]),
            model,
        );
        self.node(
            "assistant/message",
            json!({ "turn": turn, "step": 2, "message": answer, "stream": [] }),
        );
        self.push("step/end", json!({ "turn": turn, "step": 2 }), json!({}));
        self.push(
            "turn/end",
            json!({ "turn": turn, "reason": { "kind": "completed" } }),
            json!({}),
        );
    }

    /// Another plugin replaces each call and its result, in scattered order.
    pub fn replace_results(&mut self) {
        let count = self.results.len();
        let scattered: Vec<usize> = (0..count)
            .filter_map(|n| self.results.get(n * 7919 % count).copied())
            .collect();
        for result in scattered {
            let note = self.message(
                "user",
                json!([{ "type": "text", "text": "(read a file)" }]),
                json!({ "kind": "plugin:other" }),
            );
            let op = json!({ "op": "replace", "startSeq": result - 2, "endSeq": result });
            self.push(
                "user/message",
                note,
                json!({ "sourceEventSeqs": [result - 2, result], "surfaceOp": op }),
            );
        }
    }

    pub fn bytes(&self) -> u64 {
        self.rows.iter().map(|row| row.len() as u64).sum()
    }

    pub fn read(&self, window: u64) -> Machine {
        let mut machine = Machine::new(
            Header::parse(HEADER.as_bytes()).expect("a header"),
            Config::default(),
        );
        let mut host = Host::default();
        host.given_window = Some(window);
        machine.set_host(host);
        feed(&mut machine, &self.rows);
        machine
    }

    /// Runs an exchange to its end. Unless `keep`, the log is left as it was.
    pub fn run(&mut self, machine: &mut Machine, mut input: Input, keep: bool) -> Command {
        let length = self.rows.len();
        loop {
            let ticket = match machine.step(input, &self.rows) {
                Command::Commit {
                    ticket,
                    transaction,
                } => {
                    let rows: Vec<String> = transaction
                        .events()
                        .iter()
                        .map(|row| row.get().to_owned())
                        .collect();
                    feed(machine, &rows);
                    self.rows.extend(rows);
                    ticket
                }
                Command::SaveMarks { ticket, .. } => ticket,
                last => {
                    self.rows.truncate(if keep { usize::MAX } else { length });
                    return last;
                }
            };
            input = Input::Reply {
                ticket,
                reply: Reply::Done,
            };
        }
    }

    fn message(&self, role: &str, content: Value, source: Value) -> Value {
        json!({ "id": format!("m{}", self.rows.len()), "role": role, "content": content, "source": source })
    }

    fn node(&mut self, kind: &str, data: Value) {
        self.push(kind, data, json!({ "surfaceOp": "append" }));
    }

    fn push(&mut self, kind: &str, data: Value, envelope: Value) {
        let row =
            json!({ "type": kind, "seq": self.rows.len(), "time": self.rows.len(), "data": data });
        let fields = [row, envelope]
            .into_iter()
            .filter_map(|part| serde_json::from_value::<serde_json::Map<_, _>>(part).ok());
        self.rows
            .push(Value::Object(fields.flatten().collect()).to_string());
    }
}

pub fn feed(machine: &mut Machine, rows: &[String]) {
    rows.iter()
        .for_each(|row| machine.append(row.as_bytes()).expect("a valid row"));
}
