//! What is kept of a surface event: its seq, kind, ids and sizes.

use std::iter::Sum;
use std::ops::{Add, Sub};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::model::{Block, Content, Image, Kind, Message, Seq};
use crate::text::estimate;

/// An exact token count, in place of the built-in [`estimate`].
pub type Counter = Arc<dyn Fn(&str) -> u64 + Send + Sync>;

/// The cost of part of a request, before calibration. Subtraction stops at zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Size {
    pub tokens: u64,
    pub bytes: u64,
}

impl Size {
    pub fn is_within(self, limit: Self) -> bool {
        self.tokens <= limit.tokens && self.bytes <= limit.bytes
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(other.tokens),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_sub(other.tokens),
            bytes: self.bytes.saturating_sub(other.bytes),
        }
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), Add::add)
    }
}

/// Turns messages into sizes.
#[derive(Clone, Default)]
pub(crate) struct Meter(pub Option<Counter>);

impl Meter {
    /// Role markers and the JSON around a message.
    pub const MESSAGE: Size = Size {
        tokens: 4,
        bytes: 64,
    };
    const CALL: Size = Size {
        tokens: 2,
        bytes: 80,
    };
    /// The label that stands beside an image, and in its place once it is offloaded.
    const IMAGE_LABEL: Size = Size {
        tokens: 48,
        bytes: 256,
    };

    pub fn text(&self, text: &str) -> Size {
        let tokens = self
            .0
            .as_ref()
            .map_or_else(|| estimate(text), |count| count(text).min(u32::MAX.into()));
        Size {
            tokens,
            bytes: text.len() as u64,
        }
    }

    pub fn message(&self, message: &Message) -> Size {
        let blocks = message.blocks.iter().map(|block| match block {
            Block::Text(text) | Block::Reasoning(text) | Block::Other { json: text } => {
                self.text(text)
            }
            Block::Call {
                name, arguments, ..
            } => Self::CALL + self.text(name) + self.text(arguments),
            Block::Image(image) => Self::image(image),
        });
        if message.is_sent() {
            Self::MESSAGE + blocks.sum()
        } else {
            Size::default()
        }
    }

    pub fn content(&self, content: &Content) -> Size {
        Self::MESSAGE + self.text(&content.text) + content.images.iter().map(Self::image).sum()
    }

    pub fn image(image: &Image) -> Size {
        Self::IMAGE_LABEL + Self::pixels(image)
    }

    /// What offloading an image saves. DeepSeek charges at most 1,024 tokens, and the bytes go as base64.
    fn pixels(image: &Image) -> Size {
        let tokens = image
            .pixels
            .map_or(1024, |pixels| (pixels / 750).clamp(64, 1024));
        if image.offloaded {
            Size::default()
        } else {
            Size {
                tokens,
                bytes: u64::from(image.bytes) * 4 / 3 + 1,
            }
        }
    }
}

/// A message or call id, as its 64-bit FNV-1a hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Id(u64);

impl Id {
    pub fn of(id: &str) -> Self {
        Self(id.bytes().fold(0xCBF2_9CE4_8422_2325, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3)
        }))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub seq: Seq,
    pub kind: Kind,
    pub id: Id,
    /// The calls that a reply makes, or the one that a result answers.
    pub calls: SmallVec<[Id; 2]>,
    /// The user's own message, or what stands for exactly one.
    pub from_user: bool,
    /// Standing instructions, which are no history: the project's rules, a skill, or the list of skills.
    pub is_standing: bool,
    /// The host refuses any ordinary replacement of a fork's made-up result.
    pub is_synthetic: bool,
    pub size: Size,
    /// False for an empty message that the host keeps as a node, and leaves out of requests.
    pub is_sent: bool,
    /// The host's own size of it. It decides nothing.
    pub price: u64,
    /// What offloading each image would save: nothing, once it is offloaded.
    pub images: Box<[Size]>,
    /// The first and last appended event that this node stands for. The surface is in this order.
    pub origin: (Seq, Seq),
    /// The nodes that it replaced, in surface order.
    pub shadowed: Box<[Seq]>,
    /// The inbox event that holds the whole message, when only part of it reached the surface.
    pub whole_in: Option<Seq>,
}

impl Node {
    /// The host drops images from user and tool messages only.
    pub fn can_lose_images(&self) -> bool {
        !matches!(self.kind, Kind::System | Kind::Developer | Kind::Assistant)
    }

    pub fn new(seq: Seq, message: &Message, price: u64, meter: &Meter) -> Self {
        let id = message.id.as_deref().unwrap_or_default();
        Self {
            seq,
            kind: message.kind,
            id: Id::of(id),
            calls: match message.kind {
                Kind::Assistant => message.calls().map(Id::of).collect(),
                Kind::Result => message.answers.as_deref().map(Id::of).into_iter().collect(),
                _ => SmallVec::new(),
            },
            from_user: message.kind == Kind::User,
            is_standing: false,
            is_synthetic: id.starts_with("forked-tool-result-"),
            size: meter.message(message),
            is_sent: message.is_sent(),
            price,
            images: message.images().map(Meter::pixels).collect(),
            origin: (seq, seq),
            shadowed: Box::default(),
            whole_in: None,
        }
    }
}
