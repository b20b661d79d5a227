//! A message, the same for every host.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::call::call_text;
use super::profile::Notice;
use super::terms::Terms;

/// Where an event sits in the append-only log. A fold puts a high seq at a low surface position.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Seq(pub u64);

impl fmt::Display for Seq {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Who speaks in a surface node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// The system prompt, or an update of it.
    System,
    /// A change of the tool set.
    Developer,
    /// The user's own words.
    User,
    /// The host's snapshot of the working directory and policies.
    Context,
    /// Anything else that the host or a plugin injected.
    Notice,
    /// The model's reply.
    Assistant,
    /// A tool's result.
    Result,
    /// The host's or another plugin's account of a span.
    Summary,
    /// A digest written by ctxfold, or the pointer to one.
    Digest,
    /// The report of a rewind.
    Report,
    /// An excerpt written by ctxfold.
    Excerpt,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Message {
    pub kind: Kind,
    pub id: Option<String>,
    /// A tool result's wrapper is already opened.
    pub blocks: Vec<Block>,
    /// The call that a result answers.
    pub answers: Option<String>,
    /// The tool flagged this result as an error.
    pub failed: bool,
    /// The tool flagged it as no error. Most results have no flag either way.
    pub succeeded: bool,
    /// What an injected message means, where the dialect knows.
    pub notice: Option<Notice>,
    /// Which of several users or assistants speaks, where the host names them.
    pub speaker: Option<String>,
    pub terms: Terms,
}

impl Default for Message {
    fn default() -> Self {
        Self::new(Kind::Notice, Vec::new())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Block {
    Text(String),
    Reasoning(String),
    Call {
        id: String,
        name: String,
        arguments: String,
    },
    Image(Image),
    Other {
        json: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Image {
    pub bytes: u32,
    /// Width and height, where the host gives them.
    pub sides: Option<(u32, u32)>,
    /// What it costs, where the dialect knows its provider's rule. Otherwise the route's adapter tells.
    pub tokens: Option<u64>,
    pub offloaded: bool,
    /// The whole block, without its `offloaded` key.
    pub json: String,
}

impl Message {
    pub fn new(kind: Kind, blocks: Vec<Block>) -> Self {
        Self {
            kind,
            id: None,
            blocks,
            answers: None,
            failed: false,
            succeeded: false,
            notice: None,
            speaker: None,
            terms: Terms::default(),
        }
    }

    /// This message with the blocks of the next, where an API parts one into several.
    pub fn followed_by(mut self, next: Self) -> Self {
        self.terms.extend(&next.terms);
        self.blocks.extend(next.blocks);
        self
    }

    /// An empty system, developer or assistant message stays a node but never reaches the model.
    pub fn is_sent(&self) -> bool {
        !(self.blocks.is_empty()
            && self.terms == Terms::default()
            && matches!(self.kind, Kind::System | Kind::Developer | Kind::Assistant))
    }

    /// The message as one text. Recall prints it, and excerpts count its lines.
    pub fn text(&self) -> Cow<'_, str> {
        match self.blocks.as_slice() {
            [block] => block.text(),
            blocks => blocks
                .iter()
                .map(Block::text)
                .collect::<Vec<_>>()
                .join("\n")
                .into(),
        }
    }

    /// Its text blocks, without reasoning, calls and images.
    pub fn words(&self) -> Cow<'_, str> {
        let texts = self.blocks.iter().filter_map(|block| match block {
            Block::Text(text) => Some(text.as_str()),
            _ => None,
        });
        match *texts.collect::<Vec<_>>() {
            [text] => text.into(),
            ref texts => texts.join("\n").into(),
        }
    }

    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.blocks.iter().filter_map(|block| {
            if let Block::Image(image) = block {
                Some(image)
            } else {
                None
            }
        })
    }

    /// The ids of the calls that this message makes.
    pub fn calls(&self) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter_map(|block| {
            if let Block::Call { id, .. } = block {
                Some(&**id)
            } else {
                None
            }
        })
    }
}

impl Block {
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Reasoning(text) => format!("[reasoning] {text}").into(),
            Self::Call {
                name, arguments, ..
            } => call_text(name, arguments).into(),
            Self::Image(Image { json, .. }) | Self::Other { json } => json.into(),
        }
    }
}
