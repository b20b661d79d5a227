//! One request, read: the caller's text, and the messages that it holds.
//!
//! A *part* is what the engine takes as one message. It is an item, some blocks of an item (an Anthropic
//! tool result), or several items (a Responses reply, the system prompt).

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::Api;
use super::error::ConversationError;
use super::grammar::{Grammar, user_item};
use super::json::{self, slice};
use super::layout::Layout;
use super::print::Print;
use super::rates::Rates;
use super::reading::{Draft, Reading};
use super::tools::{FIXED_KEYS, Fixed};
use crate::model::{Block, Body, Kind, Message, Op, Seq};

pub(crate) struct Request {
    /// There is none while the messages could be of any API.
    pub api: Option<Api>,
    pub grammar: &'static Grammar,
    /// The body's, or else the one in its address.
    model: Option<String>,
    pub(super) rates: Rates,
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
    /// Its place among the parts.
    pub index: usize,
    pub kind: Kind,
    /// What it says, as saved states know it.
    pub print: Print,
    /// The print of all that the engine sees in it. A fold holds for another request only where this agrees.
    pub whole: Print,
    pub items: Range<usize>,
    /// The bytes of its one item that hold its blocks, where an item may hold several parts.
    pub blocks: Option<Range<usize>>,
    /// A reply with items that the server has stored.
    pub is_stored: bool,
    /// The last seq that it stands for, if ctxfold wrote it into an earlier request.
    pub last_seq: Option<Seq>,
    pub(super) is_a_run: bool,
    /// The call that a result answers, where only its order tells.
    answers: Option<String>,
}

struct Piece {
    reading: Reading,
    whole: Print,
}

impl From<Reading> for Piece {
    fn from(reading: Reading) -> Self {
        let whole = reading.print.then(Print::of_rest(&reading));
        Self { reading, whole }
    }
}

impl Part {
    fn new(index: usize, items: Range<usize>, Piece { reading, whole }: &Piece) -> Self {
        Self {
            index,
            kind: reading.message.kind,
            print: reading.print,
            whole: *whole,
            items,
            blocks: reading.blocks.clone(),
            is_stored: reading.is_stored,
            last_seq: reading.message.terms.stands_for.map(|(_, last)| last),
            is_a_run: reading.is_in_a_run,
            answers: None,
        }
    }

    /// Takes in the next item, if that goes on with its run or with the system prompt.
    fn absorb(&mut self, next: &Self) -> bool {
        let is_prompt = self.index == 0 && [self.kind, next.kind] == [Kind::System; 2];
        if !(is_prompt || self.is_a_run && next.is_a_run) {
            return false;
        }
        if next.kind == Kind::Assistant {
            self.kind = Kind::Assistant;
        }
        (self.print, self.whole) = (self.print.then(next.print), self.whole.then(next.whole));
        self.items.end = next.items.end;
        self.is_stored |= next.is_stored;
        true
    }
}

impl Request {
    /// A request with no messages.
    pub fn empty(api: Option<Api>) -> Self {
        let mut layout = Layout::default();
        (layout.text, layout.list) = ("[]".into(), 0..2);
        Self {
            api,
            grammar: api.unwrap_or_default().grammar(),
            model: None,
            rates: Rates::default(),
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
        address: &str,
        known: &[&Self],
    ) -> Result<Self, ConversationError> {
        let layouts: Vec<&Layout> = known.iter().map(|request| &request.layout).collect();
        let layout = Layout::scan(text, &layouts)?;
        let api = api.or_else(|| Api::of_shape(&layout, known.first().and_then(|it| it.api)));
        if let Some(key) = stored_history(&layout) {
            return Err(ConversationError::Stored(key));
        }
        let model = layout.string(&["model"]).or_else(|| model_in(address));
        let mut request = Self {
            rates: Rates::of(
                api.unwrap_or_default(),
                model.as_deref().unwrap_or_default(),
                &layout,
            ),
            model,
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
        if request.grammar.pairs_in_order {
            request.pair_in_order();
        }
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

    /// Whether the same text means and costs the same in both.
    pub fn is_same_api(&self, other: &Self) -> bool {
        std::ptr::eq(self.grammar, other.grammar) && self.rates == other.rates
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
        let readings = self.grammar.read_item(&self.item(index), self.rates);
        let readings = readings.map_err(|cause| ConversationError::Message { index, cause })?;
        Ok(readings.into_iter().map(Piece::from).collect())
    }

    fn read_system_field(&self, known: &[&Self]) -> Result<Option<Arc<Piece>>, ConversationError> {
        let keys = self.grammar.system_keys;
        let Some(prompt) = keys.iter().find_map(|key| self.layout.field(key)) else {
            return Ok(None);
        };
        if let Some(twin) = self.twin(known, keys) {
            return Ok(twin.system_field.clone());
        }
        let mut draft = Draft::new(prompt, self.rates);
        (self.grammar.read_system)(&mut draft, prompt).map_err(ConversationError::System)?;
        Ok(Some(Arc::new(draft.finish(Kind::System).into())))
    }

    /// Makes the parts. The system field and the system items at the start are one, which is never folded.
    fn group(&mut self) {
        let mut parts = Vec::with_capacity(self.pieces.len() + 1);
        parts.extend(
            self.system_field
                .iter()
                .map(|field| Part::new(0, 0..0, field)),
        );
        for (item, pieces) in self.pieces.iter().enumerate() {
            for piece in pieces.iter() {
                let part = Part::new(parts.len(), item..item + 1, piece);
                if !parts
                    .last_mut()
                    .is_some_and(|last: &mut Part| last.absorb(&part))
                {
                    parts.push(part);
                }
            }
        }
        if let Some(head) = parts.first_mut().filter(|it| it.kind == Kind::System) {
            self.system = std::mem::take(&mut head.print);
            head.whole = head.print;
        }
        self.parts = parts;
        // A stored reply is another one once results show that it made calls.
        for index in 0..self.parts.len() {
            let results = self.stored_results(index).count();
            if let Some(reply) = self.parts.get_mut(index).filter(|_| results > 0) {
                let count = Print::of_texts([&*results.to_string()]);
                (reply.print, reply.whole) = (reply.print.then(count), reply.whole.then(count));
            }
        }
    }

    /// Gives each result the open call with its id, or else the first of its tool, or else the first.
    fn pair_in_order(&mut self) {
        let mut parts = std::mem::take(&mut self.parts);
        let mut open: Vec<(Cow<str>, &str)> = Vec::new();
        for part in &mut parts {
            if part.kind == Kind::Assistant {
                let blocks = self.readings_of(part).flat_map(|it| &it.message.blocks);
                let calls = blocks.enumerate().filter_map(|(nth, block)| match block {
                    Block::Call { id, name, .. } => Some((call_id(id, nth), name.as_str())),
                    _ => None,
                });
                open = calls.collect();
            } else if part.kind == Kind::Result
                && let Some(result) = { self.readings_of(part).next() }
            {
                let (id, tool) = (result.message.answers.as_deref(), result.tool.as_deref());
                let id = id.filter(|id| !id.is_empty());
                let by_id = id.and_then(|id| open.iter().position(|call| call.0 == id));
                let by_tool = || open.iter().position(|call| Some(call.1) == tool);
                let nth = by_id.or_else(by_tool).unwrap_or(0);
                part.answers = (nth < open.len()).then(|| open.remove(nth).0.into_owned());
            }
        }
        self.parts = parts;
    }

    /// The event that the part with this index is, at `seq`.
    pub fn event(&self, index: usize, seq: Seq) -> Option<Body> {
        let print = String::from(self.parts.get(index)?.print);
        let message = Message {
            // A mark is placed by the id of the message before it, and must go when that is edited.
            id: Some(format!("message-{seq}-{print}")),
            ..self.message(index)?
        };
        Some(Body::node(message, Op::Append))
    }

    /// The one message that a part adds up to.
    pub fn message(&self, index: usize) -> Option<Message> {
        let part = self.parts.get(index)?;
        let field = self.system_field.iter().filter(|_| index == 0);
        let readings = field
            .map(|piece| &piece.reading)
            .chain(self.readings_of(part));
        let mut messages = readings.clone().map(|reading| &reading.message);
        let mut message = messages.next()?.clone();
        for more in messages {
            message.blocks.extend_from_slice(&more.blocks);
            message.terms.extend(&more.terms);
        }
        message.kind = part.kind;
        message.answers = part.answers.clone().or(message.answers);
        let loaded = readings.flat_map(|reading| &reading.loads);
        message.terms.hidden += loaded
            .filter_map(|name| self.fixed.deferred.get(name))
            .sum::<u64>();
        for (nth, block) in message.blocks.iter_mut().enumerate() {
            if let (Block::Call { id, .. }, true) = (block, self.grammar.pairs_in_order) {
                *id = call_id(id, nth).into_owned();
            }
        }
        let results = self
            .stored_results(index)
            .flat_map(|it| self.readings_of(it));
        let ids = results.filter_map(|result| result.message.answers.clone());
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

    pub(super) fn readings_of<'a>(
        &'a self,
        part: &Part,
    ) -> impl Iterator<Item = &'a Reading> + Clone + use<'a> {
        self.items_of(part).map(|(_, reading)| reading)
    }

    /// The readings of a part, each with the index of its item.
    pub(super) fn items_of<'a>(
        &'a self,
        part: &Part,
    ) -> impl Iterator<Item = (usize, &'a Reading)> + Clone + use<'a> {
        let blocks = part.blocks.clone();
        self.readings(part.items.clone())
            .filter(move |(_, reading)| reading.blocks == blocks)
    }

    pub(super) fn readings(
        &self,
        items: Range<usize>,
    ) -> impl Iterator<Item = (usize, &Reading)> + Clone {
        let pieces = self.pieces.get(items.clone()).unwrap_or_default();
        let items = items.zip(pieces);
        items.flat_map(|(item, pieces)| pieces.iter().map(move |piece| (item, &piece.reading)))
    }

    pub(super) fn all_readings(&self) -> impl Iterator<Item = (usize, &Reading)> {
        self.readings(0..self.pieces.len())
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

    /// Whether both go to one model, with the same tools, window and reserve.
    pub fn is_sent_like(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.fixed, &other.fixed)
            && self.model == other.model
            && (self.window(), self.reserve()) == (other.window(), other.reserve())
    }

    pub fn offers(&self, tool: &str) -> bool {
        let in_items = self.all_readings().flat_map(|(_, reading)| &reading.offers);
        self.fixed
            .tool_names
            .iter()
            .chain(in_items)
            .any(|name| name == tool)
    }

    pub fn model(&self) -> Option<String> {
        self.model.clone()
    }

    /// The window that the request itself sets. Ollama drops what passes it, and says nothing.
    pub fn window(&self) -> Option<u64> {
        let window = self.layout.at(&["options", "num_ctx"])?.parse().ok();
        window.filter(|tokens| *tokens > 0 && self.api == Some(Api::Ollama))
    }

    /// Whether the server is asked to drop voided thinking itself.
    pub fn server_drops_thinking(&self) -> bool {
        let path = ["thinking", "block_binding", "prefix_mismatch_behavior"];
        self.layout.string(&path).as_deref() == Some("drop_block")
    }
}

/// A call without an id is known by its place in its reply.
fn call_id(id: &str, block: usize) -> Cow<'_, str> {
    match id {
        "" => format!("#{block}").into(),
        _ => id.into(),
    }
}

/// Google's APIs name the model in the path.
fn model_in(address: &str) -> Option<String> {
    let (_, rest) = address.rsplit_once("/models/")?;
    rest.split([':', '/', '?', '#']).next().map(String::from)
}

/// The field by which a request continues a history that the server holds.
fn stored_history(layout: &Layout) -> Option<&'static str> {
    let keys: &[&str] = match layout.list_key? {
        "input" => &["previous_response_id", "conversation"],
        "contents" => &["cachedContent", "cached_content"],
        _ => return (layout.string(&["thread", "type"])? == "continue").then_some("thread"),
    };
    keys.iter().copied().find(|key| layout.field(key).is_some())
}
