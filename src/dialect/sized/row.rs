//! The events of a simulated log.

use serde::{Deserialize, Serialize};

use super::texts::{count, text};
use crate::model::{At, Block, Body, Content, Directive, Image, Kind, Message, Op, Seq};
use crate::text::Failure;

/// One event. The engine's transactions hold these as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is the event of the same name")]
pub enum Row {
    TurnStart(u64),
    #[serde(skip)]
    TurnEnd(u64, Option<Failure>),
    StepStart(u64, u64),
    StepEnd(u64, u64),
    /// The output that requests reserve from here on.
    Request(Option<u64>),
    Window(u64),
    #[serde(skip)]
    Failed(Failure),
    Queue(Said),
    Append {
        said: Said,
        usage: Option<u64>,
    },
    Replace {
        span: Vec<Seq>,
        said: Said,
    },
    DropImages {
        node: Seq,
        images: Vec<usize>,
    },
    Directive(String),
    Other,
}

/// A message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Said {
    /// Who speaks.
    #[serde(with = "Speaker")]
    pub kind: Kind,
    /// The size of its text.
    pub tokens: u64,
    /// The calls that a reply makes, or the one that a result answers.
    pub calls: Vec<u64>,
    /// The size of each image's file.
    pub images: Vec<u32>,
    /// Its id, unless that is its seq.
    pub name: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Kind")]
enum Speaker {
    System,
    Developer,
    User,
    Context,
    Notice,
    Assistant,
    Result,
    Summary,
    Digest,
    Report,
    Excerpt,
}

impl Said {
    pub(super) fn of(kind: Kind, content: &Content) -> Self {
        Self {
            kind,
            tokens: count(&content.text),
            calls: Vec::new(),
            images: content.images.iter().map(|image| image.bytes).collect(),
            name: None,
        }
    }

    pub(super) fn message(&self, seq: Seq) -> Message {
        let is_result = self.kind == Kind::Result;
        let call = |id: &u64| Block::Call {
            id: id.to_string(),
            name: String::new(),
            arguments: String::new(),
        };
        let image = |bytes: &u32| {
            Block::Image(Image {
                bytes: *bytes,
                sides: Some((90, 60)),
                offloaded: false,
                tokens: None,
                json: String::new(),
            })
        };
        let mut blocks = vec![Block::Text(text(self.tokens))];
        blocks.extend(self.calls.iter().filter(|_| !is_result).map(call));
        blocks.extend(self.images.iter().map(image));
        Message {
            kind: self.kind,
            id: Some(self.name.clone().unwrap_or_else(|| seq.to_string())),
            blocks,
            answers: self.calls.first().filter(|_| is_result).map(u64::to_string),
            failed: false,
            ..Message::default()
        }
    }
}

impl Row {
    pub(super) fn body(&self, seq: Seq) -> Body {
        let node = |said: &Said, op, prompt_tokens| Body::Node {
            message: said.message(seq),
            op,
            prompt_tokens,
            price: 0,
            adapter: None,
        };
        let (provider, model) = (|| "p".into(), || "m".into());
        match *self {
            Self::TurnStart(turn) => Body::TurnStart(turn),
            Self::TurnEnd(turn, ref failure) => Body::TurnEnd {
                turn,
                failure: failure.clone(),
            },
            Self::StepStart(turn, step) => Body::StepStart(At { turn, step }),
            Self::StepEnd(turn, step) => Body::StepEnd(At { turn, step }),
            Self::Request(reserve) => Body::Request {
                provider: provider(),
                model: model(),
                reserve,
                fixed: Vec::new(),
            },
            Self::Window(tokens) => Body::Window {
                provider: provider(),
                model: model(),
                tokens: Some(tokens),
            },
            Self::Failed(ref failure) => Body::Failed(failure.clone()),
            Self::Queue(ref said) => Body::Inbox(vec![said.message(seq)]),
            Self::Append { ref said, usage } => node(said, Op::Append, usage),
            Self::Replace { ref span, ref said } => match (span.first(), span.last()) {
                (Some(&start), Some(&end)) => node(said, Op::Replace { start, end }, None),
                _ => Body::Other,
            },
            Self::DropImages { node, ref images } => Body::Offload(vec![(node, images.clone())]),
            Self::Directive(ref text) => Directive::read(text).map_or(Body::Other, Body::Directive),
            Self::Other => Body::Other,
        }
    }
}
