//! A host of typed events whose texts are only sizes. It spends no time on JSON, digests or excerpts.

use ctxfold::simulation::{Habits, Row, Said};
use ctxfold::{Command, Config, Input, Kind, Machine, Seq, Transaction};
use serde_json::value::{RawValue, to_raw_value};

use crate::script::{Call, Setup, Text};
use crate::server::{IMAGE_BYTES, LABEL_BYTES, LABEL_TOKENS};
use crate::world::{At, CallId, Event, Node, Role, Weight, World, replace};

/// A reply has fewer calls than this, so a call's id is one number.
const CALLS: usize = 4;

pub struct Sized {
    machine: Machine,
    habits: Habits,
    rows: Vec<Row>,
    surface: Vec<Node>,
}

fn number((reply, nth): CallId) -> u64 {
    (reply * CALLS + nth) as u64
}

fn said(kind: Kind, tokens: u64) -> Said {
    Said {
        kind,
        tokens,
        calls: Vec::new(),
        images: Vec::new(),
        name: None,
    }
}

fn node(seq: usize, said: &Said) -> Node {
    let role = match said.kind {
        Kind::System => Role::System,
        Kind::User => Role::User,
        Kind::Assistant => Role::Assistant,
        Kind::Result => Role::Result,
        Kind::Summary => Role::Summary,
        _ => Role::Ours,
    };
    let id = |number: &u64| (*number as usize / CALLS, *number as usize % CALLS);
    // The server counts each message up to a twentieth higher or lower than the engine does.
    let tokens = said.tokens * (95 + said.tokens % 11) / 100;
    let images = said.images.len() as u64;
    let weight = Weight {
        tokens: tokens + LABEL_TOKENS * images,
        bytes: LABEL_BYTES * images,
        images,
        ..Weight::default()
    };
    Node {
        seq,
        origin: seq,
        role,
        calls: said.calls.iter().map(id).collect(),
        weight,
    }
}

/// What a row does to a surface.
fn apply(surface: &mut Vec<Node>, seq: usize, row: &Row) {
    match row {
        Row::Append { said, .. } => surface.push(node(seq, said)),
        Row::Replace { span, said } => {
            let seqs: Vec<usize> = span.iter().map(|seq| seq.0 as usize).collect();
            let gone = replace(surface, seqs[0], seqs[seqs.len() - 1], node(seq, said));
            assert_eq!(gone, seqs, "a span has gaps");
        }
        Row::DropImages { node, images } => {
            let node = surface.iter_mut().find(|it| it.seq as u64 == node.0);
            node.expect("not on the surface").weight.images -= images.len() as u64;
        }
        _ => {}
    }
}

impl Sized {
    fn push(&mut self, row: Row) {
        apply(&mut self.surface, self.rows.len(), &row);
        self.machine.append_parsed(row.clone().into()).unwrap();
        self.rows.push(row);
    }
}

impl World for Sized {
    type Words = u64;

    fn open(setup: Setup, config: &Config) -> Self {
        let lacks = |bit: u8| setup.kind >> bit & 1 == 1;
        let habits = Habits {
            shortens_results: !lacks(0),
            drops_images: !lacks(1),
            cuts_incoming: !lacks(2),
        };
        let machine = Machine::new(habits, config.clone());
        Self {
            machine,
            habits,
            rows: Vec::new(),
            surface: Vec::new(),
        }
    }

    fn restart(&mut self, config: &Config) {
        self.machine = Machine::new(self.habits, config.clone());
        self.rows
            .iter()
            .for_each(|row| self.machine.append_parsed(row.clone().into()).unwrap());
    }

    fn machine(&mut self) -> &mut Machine {
        &mut self.machine
    }

    fn step(&mut self, input: Input) -> Command {
        self.machine.step(input, &Vec::<String>::new())
    }

    fn words(text: Text, _: usize) -> u64 {
        text.bytes() as u64 / 3 + 1
    }

    fn literal(text: &str) -> u64 {
        text.len() as u64 / 4
    }

    fn arguments(call: &Call, nth: usize) -> u64 {
        match call {
            Call::Write(text) => Self::words(*text, nth),
            _ => 10,
        }
    }

    fn report(text: Text, nth: usize) -> String {
        ctxfold::simulation::text(Self::words(text, nth))
    }

    fn next_seq(&self) -> usize {
        self.rows.len()
    }

    fn surface(&self) -> &[Node] {
        &self.surface
    }

    fn surface_after(&self, transaction: &Transaction) -> Vec<Node> {
        let mut surface = self.surface.clone();
        for (row, seq) in transaction.events().iter().zip(self.rows.len()..) {
            apply(&mut surface, seq, &serde_json::from_str(row.get()).unwrap());
        }
        surface
    }

    fn log(&mut self, event: Event<u64>, At { turn, step }: At) {
        let append = |said| Row::Append { said, usage: None };
        let row = match event {
            Event::TurnStart => Row::TurnStart(turn),
            Event::TurnEnd(failure) => Row::TurnEnd(turn, failure),
            Event::StepStart => Row::StepStart(turn, step),
            Event::StepEnd => Row::StepEnd(turn, step),
            Event::Request(reserve) => Row::Request(reserve),
            Event::Window(tokens) => Row::Window(tokens),
            Event::Prompt(tokens) => append(said(Kind::System, tokens)),
            Event::Reply {
                words,
                calls,
                usage,
            } => {
                let mut said = said(
                    Kind::Assistant,
                    words + calls.iter().map(|(_, tokens)| tokens).sum::<u64>(),
                );
                said.calls = (0..calls.len())
                    .map(|nth| number((self.rows.len(), nth)))
                    .collect();
                Row::Append { said, usage }
            }
            Event::Result { call, words, .. } => append(Said {
                calls: vec![number(call)],
                ..said(Kind::Result, words)
            }),
            Event::Failed(failure) => Row::Failed(failure),
            Event::Summary(span) => Row::Replace {
                span: span.into_iter().map(|seq| Seq(seq as u64)).collect(),
                said: said(Kind::Summary, 5),
            },
            Event::Pruned(seq) => {
                let result = self.surface.iter().find(|node| node.seq == seq).unwrap();
                let said = Said {
                    calls: vec![number(result.calls[0])],
                    ..said(Kind::Result, 2)
                };
                Row::Replace {
                    span: vec![Seq(seq as u64)],
                    said,
                }
            }
            Event::Streamed | Event::Noise => Row::Other,
        };
        self.push(row);
    }

    fn write(&mut self, row: &RawValue) {
        let row: Row = serde_json::from_str(row.get()).unwrap();
        let is_able = match &row {
            Row::Replace { said, .. } => said.kind != Kind::Result || self.habits.shortens_results,
            Row::DropImages { .. } => self.habits.drops_images,
            row => matches!(row, Row::Directive(_)),
        };
        assert!(is_able, "the host cannot write {row:?}");
        self.push(row);
    }

    fn queue(&mut self, tokens: &u64, has_image: bool) -> Box<RawValue> {
        let mut said = said(Kind::User, *tokens);
        said.name = Some(format!("queued-{}", self.rows.len()));
        said.images.extend(has_image.then_some(IMAGE_BYTES as u32));
        let message = to_raw_value(&said).unwrap();
        self.push(Row::Queue(said));
        message
    }

    fn enter(&mut self, message: &RawValue, whole: Option<&u64>) {
        assert!(
            whole.is_none() || self.habits.cuts_incoming,
            "the host cannot cut a message on its way in"
        );
        self.push(Row::Append {
            said: serde_json::from_str(message.get()).unwrap(),
            usage: None,
        });
    }

    fn cuts_incoming(&self) -> bool {
        self.habits.cuts_incoming
    }

    fn check_ending(&mut self) {
        let theirs = self.machine.nodes().map(|node| node.seq.0 as usize);
        assert!(
            theirs.eq(self.surface.iter().map(|node| node.seq)),
            "the engine has another surface"
        );
    }
}
