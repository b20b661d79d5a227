//! One request, read: the caller's text, and the messages that it holds.
//!
//! A *part* is what the engine takes as one message. It is an item, some blocks of an item (an Anthropic
//! tool result), or several items (a Responses reply, the system prompt).

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::Api;
use super::content;
use super::error::ConversationError;
use super::grammar::{Grammar, Reading, user_item};
use super::json::{self, Object, slice};
use super::layout::Layout;
use super::print::Print;
use crate::model::{Block, Body, Kind, Message, Op, Seq};

/// The fields that may hold the output reserve, in any of the APIs.
pub(super) const RESERVE_KEYS: [&str; 3] =
    ["max_completion_tokens", "max_tokens", "max_output_tokens"];
/// The fields besides the messages that a model is charged for.
const FIXED_KEYS: [&str; 4] = ["tools", "functions", "response_format", "text"];

pub(crate) struct Request {
    /// There is none while the messages could be of any API.
    pub api: Option<Api>,
    pub grammar: &'static Grammar,
    pub layout: Layout,
    pub parts: Vec<Part>,
    pub fixed: Arc<Fixed>,
    /// What the system prompt says. Its part has no print of its own, since no fold depends on it.
    pub system: Print,
    system_field: Option<Arc<Piece>>,
    /// For each item, the messages in it. The next request shares those that it repeats.
    pieces: Vec<Arc<[Piece]>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub kind: Kind,
    pub print: Print,
    pub items: Range<usize>,
    /// The bytes of its one item that hold its blocks, where an item may hold several parts.
    pub blocks: Option<Range<usize>>,
    /// A reply with items that the server has stored.
    pub is_stored: bool,
}

struct Piece {
    reading: Reading,
    print: Print,
}

impl From<Reading> for Piece {
    fn from(reading: Reading) -> Self {
        let print = Print::of(&reading.message);
        Self { reading, print }
    }
}

/// What every request carries besides its messages.
#[derive(Default)]
pub(crate) struct Fixed {
    pub texts: Vec<String>,
    pub tool_names: Vec<String>,
}

impl Request {
    /// A request with no messages.
    pub fn empty(api: Option<Api>) -> Self {
        let mut layout = Layout::default();
        (layout.text, layout.list) = ("[]".into(), 0..2);
        Self {
            api,
            grammar: api.unwrap_or_default().grammar(),
            layout,
            parts: Vec::new(),
            fixed: Arc::default(),
            system: Print::default(),
            system_field: None,
            pieces: Vec::new(),
        }
    }

    /// Without an `api`, the request's shape tells. What one of the `known` requests has is not read again.
    pub fn read(
        text: String,
        api: Option<Api>,
        known: &[&Self],
    ) -> Result<Self, ConversationError> {
        let layouts: Vec<&Layout> = known.iter().map(|request| &request.layout).collect();
        let layout = Layout::scan(text, &layouts)?;
        let api = api.or_else(|| Api::of_shape(&layout, known.first().and_then(|it| it.api)));
        let stored = ["previous_response_id", "conversation"]
            .into_iter()
            .find(|key| layout.list_key == Some("input") && layout.field(key).is_some());
        if let Some(key) = stored {
            return Err(ConversationError::Stored(key));
        }
        let mut request = Self {
            layout,
            ..Self::empty(api)
        };
        request.pieces = (0..request.layout.items.len())
            .map(|index| request.read_pieces(index, known))
            .collect::<Result<_, _>>()?;
        request.system_field = request.read_system_field(known)?;
        request.fixed = match request.twin(known, &FIXED_KEYS) {
            Some(twin) => twin.fixed.clone(),
            None => Arc::new(Fixed::read(&request.layout)),
        };
        request.group();
        Ok(request)
    }

    /// A known request with the same bytes in these fields.
    fn twin<'a>(&self, known: &[&'a Self], keys: &[&str]) -> Option<&'a Self> {
        let has_same = |other: &Self, key: &str| {
            let [own, other] = [self, other].map(|it| it.layout.field(key).unwrap_or_default());
            own.len() == other.len() && json::starts_with(own, other)
        };
        let is_twin =
            |other: &&Self| self.is_same_api(other) && keys.iter().all(|key| has_same(other, key));
        known.iter().copied().find(is_twin)
    }

    pub fn is_same_api(&self, other: &Self) -> bool {
        std::ptr::eq(self.grammar, other.grammar)
    }

    fn read_pieces(
        &self,
        index: usize,
        known: &[&Self],
    ) -> Result<Arc<[Piece]>, ConversationError> {
        let twin = self.layout.items.get(index).and_then(|it| it.known_from);
        let twin = twin.and_then(|twin| known.get(twin));
        let twin = twin.filter(|twin| self.is_same_api(twin));
        if let Some(pieces) = twin.and_then(|twin| twin.pieces.get(index)) {
            return Ok(pieces.clone());
        }
        let readings = self.grammar.read_item(&self.item(index));
        let readings = readings.map_err(|cause| ConversationError::Message { index, cause })?;
        Ok(readings.into_iter().map(Piece::from).collect())
    }

    fn read_system_field(&self, known: &[&Self]) -> Result<Option<Arc<Piece>>, ConversationError> {
        let Some((key, prompt)) = self.grammar.system_key.zip(self.system_json()) else {
            return Ok(None);
        };
        if let Some(twin) = self.twin(known, &[key]) {
            return Ok(twin.system_field.clone());
        }
        let blocks = content::blocks(Some(prompt)).map_err(ConversationError::System)?;
        let reading = Reading::from(Message::new(Kind::System, blocks));
        Ok(Some(Arc::new(reading.into())))
    }

    /// Makes the parts. The system field and the system items at the start are one, which is never folded.
    fn group(&mut self) {
        let mut parts = Vec::with_capacity(self.pieces.len() + 1);
        parts.extend(self.system_field.as_ref().map(|field| Part {
            kind: Kind::System,
            print: field.print,
            items: 0..0,
            blocks: None,
            is_stored: false,
        }));
        for (index, pieces) in self.pieces.iter().enumerate() {
            for Piece { reading, print } in pieces.iter() {
                let kind = reading.message.kind;
                let is_joined = match kind {
                    Kind::System => parts.len() == 1,
                    Kind::Assistant => self.grammar.reply_is_a_run,
                    _ => false,
                };
                match parts.last_mut() {
                    Some(last) if is_joined && last.kind == kind => {
                        (last.items.end, last.print) = (index + 1, last.print.then(*print));
                        last.is_stored |= reading.is_stored;
                    }
                    _ => parts.push(Part {
                        kind,
                        print: *print,
                        items: index..index + 1,
                        blocks: reading.blocks.clone(),
                        is_stored: reading.is_stored,
                    }),
                }
            }
        }
        if let Some(head) = parts.first_mut().filter(|it| it.kind == Kind::System) {
            self.system = std::mem::take(&mut head.print);
        }
        self.parts = parts;
        // A stored reply is another one once results show that it made calls.
        for index in 0..self.parts.len() {
            let results = self.stored_results(index).count();
            if let Some(reply) = self.parts.get_mut(index).filter(|_| results > 0) {
                reply.print = reply.print.then(Print::of_texts([&*results.to_string()]));
            }
        }
    }

    /// The event that the part with this index is, at `seq`.
    pub fn event(&self, index: usize, seq: Seq) -> Option<Body> {
        let print = String::from(self.parts.get(index)?.print);
        let message = Message {
            // A mark is placed by the id of the message before it, and must go when that is edited.
            id: Some(format!("message-{seq}-{print}")),
            ..self.message(index)?
        };
        Some(content::node(message, Op::Append))
    }

    /// The one message that a part adds up to.
    pub fn message(&self, index: usize) -> Option<Message> {
        let field = self.system_field.iter().filter(|_| index == 0);
        let field = field.map(|piece| &piece.reading.message);
        let mut messages = field.chain(self.messages_of(self.parts.get(index)?));
        let mut message = messages.next()?.clone();
        message
            .blocks
            .extend(messages.flat_map(|it| it.blocks.iter().cloned()));
        let results = self
            .stored_results(index)
            .flat_map(|it| self.messages_of(it));
        let ids = results.filter_map(|result| result.answers.clone());
        let stored: Vec<String> = ids
            .filter(|id| message.calls().all(|own| own != id))
            .collect();
        message
            .blocks
            .extend(stored.into_iter().map(|id| Block::Call {
                id,
                name: "stored_call".into(),
                arguments: String::new(),
            }));
        Some(message)
    }

    fn messages_of<'a>(&'a self, part: &'a Part) -> impl Iterator<Item = &'a Message> {
        let items = self.pieces.get(part.items.clone()).unwrap_or_default();
        let readings = items.iter().flat_map(|it| it.iter()).map(|it| &it.reading);
        readings
            .filter(|it| it.blocks == part.blocks)
            .map(|it| &it.message)
    }

    fn readings(&self) -> impl Iterator<Item = &Reading> {
        self.pieces
            .iter()
            .flat_map(|it| it.iter())
            .map(|it| &it.reading)
    }

    /// The first item that holds such a message.
    pub fn item_where(&self, is_it: impl Fn(&Message) -> bool) -> Option<usize> {
        self.pieces
            .iter()
            .position(|pieces| pieces.iter().any(|it| is_it(&it.reading.message)))
    }

    /// About how much memory it takes: its text, and that text once more as messages.
    pub fn bytes(&self) -> usize {
        self.layout.text.capacity() + self.layout.text.len()
    }

    /// The results that follow the part with this index, if it is a stored reply.
    pub fn stored_results(&self, index: usize) -> impl Iterator<Item = &Part> {
        let later = match self.parts.get(index..) {
            Some([reply, later @ ..]) if reply.is_stored => later,
            _ => &[],
        };
        later.iter().take_while(|part| part.kind == Kind::Result)
    }

    /// The JSON of the system prompt's field.
    pub fn system_json(&self) -> Option<&str> {
        self.layout.field(self.grammar.system_key?)
    }

    /// An item's JSON. A string in place of the list stands for one message of the user's.
    pub fn item(&self, index: usize) -> Cow<'_, str> {
        let item = self.layout.item(index);
        debug_assert!(item.is_some());
        let item = item.unwrap_or_default();
        if item.len() == self.layout.list.len() {
            user_item(item).into()
        } else {
            item.into()
        }
    }

    /// The JSON of a part's blocks, with the commas between them.
    pub fn blocks(&self, part: &Part) -> Option<&str> {
        let item = self.layout.item(part.items.start)?;
        Some(slice(item, part.blocks.clone()?))
    }

    /// The index of the newest reply's part.
    pub fn newest_reply(&self) -> Option<usize> {
        self.parts.iter().rposition(|it| it.kind == Kind::Assistant)
    }

    /// How many parts an item holds.
    pub fn parts_in(&self, index: usize) -> usize {
        self.pieces.get(index).map_or(0, |pieces| pieces.len())
    }

    /// An item that holds several parts, with these blocks in place of its own.
    pub fn item_with(&self, index: usize, blocks: &str) -> Option<String> {
        let pieces = self.pieces.get(index)?;
        let (first, last) = (pieces.first()?, pieces.last()?);
        let all = first.reading.blocks.as_ref()?.start..last.reading.blocks.as_ref()?.end;
        Some(json::splice(&self.item(index), [(all, blocks.into())]))
    }

    /// Whether every result could hold an excerpt.
    pub fn results_can_be_shortened(&self) -> bool {
        !self.readings().any(|reading| reading.is_rigid)
    }

    /// Whether both go to one model, with the same tools and the same reserve.
    pub fn is_sent_like(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.fixed, &other.fixed)
            && self.layout.field("model") == other.layout.field("model")
            && self.reserve() == other.reserve()
    }

    pub fn offers(&self, tool: &str) -> bool {
        self.fixed.tool_names.iter().any(|name| name == tool)
    }

    pub fn model(&self) -> Option<String> {
        json::string(self.layout.field("model")?)
    }

    /// The output that the request reserves.
    pub fn reserve(&self) -> Option<u64> {
        RESERVE_KEYS.into_iter().find_map(|key| self.number(key))
    }

    pub(super) fn number(&self, key: &str) -> Option<u64> {
        self.layout.field(key)?.parse().ok()
    }

    /// Whether the server is asked to drop voided thinking itself.
    pub fn server_drops_thinking(&self) -> bool {
        let behaviour = || {
            let thinking = Object::parse(self.layout.field("thinking")?)?;
            let binding = thinking.object("block_binding")?;
            binding.string("prefix_mismatch_behavior")
        };
        behaviour().as_deref() == Some("drop_block")
    }
}

impl Fixed {
    fn read(layout: &Layout) -> Self {
        let fields = FIXED_KEYS.into_iter().filter_map(|key| layout.field(key));
        let name = |tool: &str| {
            let tool = Object::parse(tool)?;
            tool.object("function").unwrap_or(tool).string("name")
        };
        let tools = fields.clone().filter_map(json::elements).flatten();
        Self {
            tool_names: tools.filter_map(name).collect(),
            texts: fields.map(json::compact).collect(),
        }
    }
}
