//! DSH in each of its formats, with real texts, and a reference model that reads the same log.

mod checks;
mod events;
mod model;
mod undo;

use ctxfold::{Command, Config, Header, Input, Machine, Transaction};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use self::model::Model;
use crate::script::{Call, Setup, Text};
use crate::world::{At, Event, Node, World};

pub struct Dsh {
    pub header: String,
    pub rows: Vec<String>,
    pub machine: Machine,
    model: Model,
    /// The rows that the engine wrote.
    ours: Vec<usize>,
}

impl Dsh {
    pub fn new(id: &str, format: u8, config: &Config) -> Self {
        let mut header = json!({ "type": "session", "version": format, "id": id, "createdAt": 1, "cwd": "/p", "delegationDepth": 0 });
        if format >= 2 {
            header["isSeeded"] = false.into();
        }
        let header = header.to_string();
        Self {
            machine: machine(&header, config),
            model: Model::new(format),
            header,
            rows: Vec::new(),
            ours: Vec::new(),
        }
    }

    /// The text of each message, as it would be with `rows`, which are not written.
    pub fn texts(&self, rows: &[Box<RawValue>]) -> Vec<String> {
        let model = self.model_after(rows);
        let text = |node: &Node| {
            let blocks = model.blocks(node.seq).iter();
            blocks.filter_map(|block| block["text"].as_str()).collect()
        };
        model.surface.iter().map(text).collect()
    }

    fn model_after(&self, rows: &[Box<RawValue>]) -> Model {
        let mut model = self.model.clone();
        for row in rows {
            model.take(serde_json::from_str(row.get()).unwrap());
        }
        model
    }

    /// The header and the events.
    pub fn into_rows(self) -> Vec<String> {
        [vec![self.header], self.rows].concat()
    }

    fn all_rows(&self) -> Vec<&[u8]> {
        let rows = [&self.header].into_iter().chain(&self.rows);
        rows.map(String::as_bytes).collect()
    }

    /// The model and the engine both take a row.
    fn push(&mut self, row: &str) {
        self.model.take(serde_json::from_str(row).unwrap());
        self.machine.append(row.as_bytes()).unwrap();
        self.rows.push(row.to_owned());
    }
}

fn machine(header: &str, config: &Config) -> Machine {
    Machine::new(Header::parse(header.as_bytes()).unwrap(), config.clone())
}

impl World for Dsh {
    type Words = String;

    fn open(setup: Setup, config: &Config) -> Self {
        let format = [4, 3, 4, 2, 4, 1, 4, 0][usize::from(setup.kind % 8)];
        Self::new("s", format, config)
    }

    fn restart(&mut self, config: &Config) {
        self.machine = machine(&self.header, config);
        self.rows
            .iter()
            .for_each(|row| self.machine.append(row.as_bytes()).unwrap());
    }

    fn machine(&mut self) -> &mut Machine {
        &mut self.machine
    }

    fn step(&mut self, input: Input) -> Command {
        self.machine.step(input, &self.rows)
    }

    fn words(text: Text, nth: usize) -> String {
        text.write(nth)
    }

    fn literal(text: &str) -> String {
        text.into()
    }

    fn arguments(call: &Call, nth: usize) -> String {
        let path = format!("src/part_{}.rs", nth % 7);
        let arguments = match call {
            Call::Read(_) => json!({ "file_path": path }),
            Call::Write(text) => json!({ "file_path": path, "content": text.write(nth) }),
            Call::Fail(_) => json!({ "command": "cargo test" }),
            Call::Checkpoint | Call::Ask(_) => json!({}),
        };
        arguments.to_string()
    }

    fn report(text: Text, nth: usize) -> String {
        text.write(nth)
    }

    fn next_seq(&self) -> usize {
        self.rows.len()
    }

    fn surface(&self) -> &[Node] {
        &self.model.surface
    }

    fn surface_after(&self, transaction: &Transaction) -> Vec<Node> {
        self.model_after(transaction.events()).surface
    }

    fn log(&mut self, event: Event<String>, at: At) {
        self.log_event(event, at);
    }

    fn write(&mut self, row: &RawValue) {
        self.ours.push(self.rows.len());
        self.push(row.get());
    }

    fn queue(&mut self, words: &String, has_image: bool) -> Box<RawValue> {
        to_raw_value(&self.pass_through_inbox(words, has_image)).unwrap()
    }

    fn enter(&mut self, message: &RawValue, whole: Option<&String>) {
        let message: Value = serde_json::from_str(message.get()).unwrap();
        if let Some(whole) = whole {
            self.check_cut_on_its_way_in(&message, whole);
        }
        self.append("user/message", message, None);
    }

    fn is_mid_change(&self) -> bool {
        self.model.bracket.is_some()
    }

    /// It is part of the host's compaction, so undoing the engine's changes leaves it.
    fn note_restoration(&mut self, seq: usize) {
        self.ours.retain(|ours| *ours != seq);
    }

    fn check_commit(&mut self, gone: &[Node], added: &[Node]) {
        gone.iter().for_each(|node| self.check_recall(node.seq));
        added
            .iter()
            .for_each(|node| checks::check_frame(self.model.blocks(node.seq)));
    }

    fn check_ending(&mut self) {
        let theirs: Vec<_> = self
            .machine
            .nodes()
            .map(|node| (node.seq.0 as usize, node.host_tokens))
            .collect();
        let ours: Vec<_> = self
            .surface()
            .iter()
            .map(|node| (node.seq, self.model.price(node.seq)))
            .collect();
        assert_eq!(theirs, ours);
    }
}
