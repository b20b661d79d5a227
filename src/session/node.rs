//! What is kept of a surface event: its seq, kind, ids and sizes.

use std::hash::Hasher;
use std::iter::Sum;
use std::ops::{Add, Sub};
use std::sync::Arc;

use fnv::FnvHasher;
use smallvec::SmallVec;

use super::NodeTerms;
use crate::model::{Adapter, Block, Content, Image, ImagePrice, Kind, Message, Seq, Stay};
use crate::text::{estimate, utf16_len};

/// An exact token count, in place of the built-in [`estimate`].
pub type Counter = Arc<dyn Fn(&str) -> u64 + Send + Sync>;

/// The cost of part of a request, before calibration. Subtraction stops at zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Size {
    pub tokens: u64,
    pub bytes: u64,
    /// UTF-16 units, by which some adapters guess at tokens. They count what is not sent, too.
    pub units: u64,
    /// The part of `tokens` that is reasoning or images, which servers count each in their own way.
    pub unsure: u64,
}

impl Size {
    pub const ZERO: Self = Self::all(0);
    pub const UNLIMITED: Self = Self::all(u64::MAX);

    pub fn is_within(self, limit: Self) -> bool {
        self.tokens <= limit.tokens && self.bytes <= limit.bytes && self.units <= limit.units
    }

    const fn all(figure: u64) -> Self {
        Self {
            tokens: figure,
            bytes: figure,
            units: figure,
            unsure: figure,
        }
    }

    fn combine(self, other: Self, by: fn(u64, u64) -> u64) -> Self {
        Self {
            tokens: by(self.tokens, other.tokens),
            bytes: by(self.bytes, other.bytes),
            units: by(self.units, other.units),
            unsure: by(self.unsure, other.unsure),
        }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub)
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
        // An adapter rounds each message up to a whole token.
        units: 2,
        unsure: 0,
    };
    const CALL: Size = Size {
        tokens: 2,
        bytes: 80,
        ..Size::ZERO
    };
    /// The label that stands beside an image, and in its place once it is offloaded.
    const IMAGE_LABEL: Size = Size {
        tokens: 48,
        bytes: 256,
        units: 200,
        unsure: 0,
    };

    pub fn text(&self, text: &str) -> Size {
        let tokens = self
            .0
            .as_ref()
            .map_or_else(|| estimate(text), |count| count(text).min(u32::MAX.into()));
        Size {
            tokens,
            bytes: text.len() as u64,
            units: utf16_len(text),
            unsure: 0,
        }
    }

    /// A message's size on a route of which nothing is known.
    pub fn message(&self, message: &Message) -> Size {
        self.message_and_reasoning(message).0
    }

    fn message_and_reasoning(&self, message: &Message) -> (Size, Size) {
        if !message.is_sent() {
            return Default::default();
        }
        let tokens = message.terms.hidden + message.terms.hidden_this_turn;
        let hidden = Size {
            tokens,
            bytes: message.terms.opaque_bytes,
            units: 0,
            unsure: tokens,
        };
        let (mut rest, mut reasoning) = (Self::MESSAGE + hidden, Size::ZERO);
        for block in &message.blocks {
            match block {
                Block::Text(text) | Block::Other { json: text } => rest = rest + self.text(text),
                Block::Reasoning(text) => reasoning = reasoning + self.text(text),
                Block::Call {
                    name, arguments, ..
                } => rest = rest + Self::CALL + self.text(name) + self.text(arguments),
                Block::Image(image) => rest = rest + Self::image(image),
            }
        }
        reasoning.unsure = reasoning.tokens;
        rest.unsure += thought(message).map_or(0, |text| self.text(text).tokens);
        (rest + reasoning, reasoning)
    }

    pub fn content(&self, content: &Content, adapter: &Adapter) -> Size {
        let image = |image| Self::image_behind(image, adapter);
        Self::MESSAGE + self.text(&content.text) + content.images.iter().map(image).sum()
    }

    fn image(image: &Image) -> Size {
        Self::label(image) + Self::pixels(image)
    }

    /// An image that its dialect has priced goes straight to the provider, with no label.
    fn label(image: &Image) -> Size {
        image.tokens.map_or(Self::IMAGE_LABEL, |_| Size::ZERO)
    }

    /// The same, as `adapter` sends it.
    pub fn image_behind(image: &Image, adapter: &Adapter) -> Size {
        Self::label(image) + repriced(Self::pixels(image), Look::of(image), adapter)
    }

    /// What offloading an image saves. The bytes go as base64.
    fn pixels(image: &Image) -> Size {
        if image.offloaded {
            return Size::ZERO;
        }
        let tokens = Look::of(image).tokens(ImagePrice::SAFE);
        Size {
            tokens,
            bytes: u64::from(image.bytes) * 4 / 3 + 1,
            units: 0,
            unsure: tokens,
        }
    }
}

/// What an image's price depends on.
#[derive(Clone, Copy, Debug)]
struct Look {
    sides: Option<(u32, u32)>,
    tokens: Option<u64>,
}

impl Look {
    fn of(&Image { sides, tokens, .. }: &Image) -> Self {
        Self { sides, tokens }
    }

    fn tokens(self, price: ImagePrice) -> u64 {
        self.tokens.unwrap_or_else(|| price.tokens(self.sides))
    }
}

/// The reasoning that opens a reply's text. Most chat templates drop it from old replies.
fn thought(message: &Message) -> Option<&str> {
    let is_reply = message.kind == Kind::Assistant;
    let Block::Text(text) = message.blocks.first().filter(|_| is_reply)? else {
        return None;
    };
    // Some templates write the opening tag themselves.
    Some(text.split_once("</think>")?.0)
}

/// What offloading an image saves behind `adapter`.
fn repriced(saving: Size, look: Look, adapter: &Adapter) -> Size {
    if saving.bytes == 0 {
        return Size::ZERO;
    }
    let tokens = look.tokens(adapter.image_price);
    Size {
        tokens,
        bytes: saving.bytes,
        units: adapter.clamp.map_or(0, |clamp| clamp.units_per_image),
        unsure: tokens,
    }
}

/// A message or call id, as its 64-bit FNV-1a hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(u64);

impl Id {
    pub const NONE: Self = Self(0);

    pub fn of(id: &str) -> Self {
        Self::of_all([id])
    }

    pub fn of_all<const N: usize>(parts: [&str; N]) -> Self {
        let mut hasher = FnvHasher::default();
        parts.iter().for_each(|part| hasher.write(part.as_bytes()));
        Self(hasher.finish())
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
    /// A result that can get no new content: it has a fixed form, or a fork made it up.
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
    variable: Option<Box<Variable>>,
    terms: Option<Box<NodeTerms>>,
}

/// The parts of a node whose cost depends on where the request goes.
#[derive(Clone, Debug)]
struct Variable {
    looks: Box<[Look]>,
    reasoning: Size,
    /// The model that wrote the node: the one that the surface was sized for when it came.
    author: Option<Id>,
    is_reasoning_sent: bool,
}

impl Node {
    pub fn image_sides(&self, index: usize) -> Option<(u32, u32)> {
        self.variable.as_ref()?.looks.get(index)?.sides
    }

    pub fn terms(&self) -> &NodeTerms {
        self.terms.as_deref().unwrap_or(NodeTerms::NONE)
    }

    /// Takes over from a node that this one replaces. A shortened result goes on in its original's part.
    pub(super) fn inherit(&mut self, old: &Self) {
        if [self.kind, old.kind] == [Kind::Result; 2] {
            (self.calls, self.terms) = (old.calls.clone(), old.terms.clone());
        } else if old.terms().carried != Size::ZERO {
            let terms = self
                .terms
                .get_or_insert_with(|| NodeTerms::NONE.clone().into());
            terms.carried = terms.carried + old.terms().carried;
            self.size = self.size + old.terms().carried;
        }
    }

    /// The model no longer sees so many of its tokens, which were a guess or are all of them.
    pub(super) fn lighten(&mut self, tokens: u64) {
        self.size.tokens = self.size.tokens.saturating_sub(tokens);
        self.size.unsure = self.size.unsure.saturating_sub(tokens);
    }

    /// A later summary stands for it. Only its bytes still count.
    pub(super) fn supersede(&mut self) {
        self.lighten(u64::MAX);
        self.variable = None;
        self.images
            .iter_mut()
            .for_each(|it| (it.tokens, it.unsure) = (0, 0));
        if let Some(terms) = &mut self.terms {
            (terms.stay, terms.carried.tokens) = (Stay::No, 0);
        }
    }

    /// Sizes the node as `adapter` sends it to `model`.
    pub(super) fn aim(&mut self, model: Id, adapter: &Adapter) {
        let Some(variable) = &mut self.variable else {
            return;
        };
        for (saving, look) in self.images.iter_mut().zip(&variable.looks) {
            let before = std::mem::replace(saving, repriced(*saving, *look, adapter));
            self.size = self.size - before + *saving;
        }
        let is_own = *variable.author.get_or_insert(model) == model;
        let is_sent = is_own || adapter.sends_foreign_reasoning;
        let reasoning = Size {
            units: 0,
            ..variable.reasoning
        };
        match (
            std::mem::replace(&mut variable.is_reasoning_sent, is_sent),
            is_sent,
        ) {
            (true, false) => self.size = self.size - reasoning,
            (false, true) => self.size = self.size + reasoning,
            _ => {}
        }
    }

    /// The host drops images from user and tool messages only.
    pub fn can_lose_images(&self) -> bool {
        !matches!(self.kind, Kind::System | Kind::Developer | Kind::Assistant)
    }

    pub fn new(seq: Seq, message: &Message, price: u64, meter: &Meter) -> Self {
        let id = message.id.as_deref().unwrap_or_default();
        let (size, reasoning) = meter.message_and_reasoning(message);
        let variable = Variable {
            looks: message.images().map(Look::of).collect(),
            reasoning,
            author: None,
            is_reasoning_sent: true,
        };
        let varies = reasoning != Size::ZERO || !variable.looks.is_empty();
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
            is_synthetic: message.terms.is_rigid || id.starts_with("forked-tool-result-"),
            size,
            is_sent: message.is_sent(),
            price,
            images: message.images().map(Meter::pixels).collect(),
            origin: (seq, seq),
            shadowed: Box::default(),
            whole_in: None,
            variable: varies.then(|| Box::new(variable)),
            terms: NodeTerms::of(message, meter),
        }
    }
}
