//! Many conversations behind one client, told apart by their content.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Conversation, Setup, Verdict};
use crate::budget::Store;
use crate::dialect::Api;
use crate::dialect::api::{ConversationError, Request};
use crate::machine::Outcome;
use crate::model::Kind;
use crate::text::Failure;

/// Each request is compared with every conversation, so their number is bounded as well as their bytes.
const MOST_CONVERSATIONS: usize = 1024;
/// About what a conversation's machine and settings take, and what each message adds to its text.
const CONVERSATION_BYTES: usize = 20 << 10;
const MESSAGE_BYTES: usize = 2048;

/// One request of a [`Relay`], from `begin` to `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RequestId(pub u32);

/// The decisions of a proxy or an HTTP client's wrapper, which sees the requests of many conversations.
///
/// A fold is a function of a request and its limit, so what a relay remembers is only a cache, and copies of it
/// give the same bytes. No text of one conversation can reach another, and requests may overlap. Only a limit that
/// the server has shown is shared, among the conversations of one endpoint and model.
///
/// ```
/// use ctxfold::{Api, Relay, Setup};
///
/// let mut relay = Relay::new(Setup::default(), 64 << 20);
/// let body = r#"{"model":"any","messages":[{"role":"user","content":"Hello."}]}"#;
/// let (id, outcome) = relay.begin("https://example.com/v1", Api::Chat, body.into())?;
/// assert!(outcome.is_none() && relay.body(id).is_none(), "it goes as it is");
/// relay.accepted(id);
/// relay.end(id);
/// # Ok::<(), ctxfold::ConversationError>(())
/// ```
pub struct Relay {
    setup: Setup,
    max_bytes: usize,
    /// By the number of each one's newest request, so the least recently used comes first.
    slots: BTreeMap<u64, Slot>,
    requests: u64,
    now_ms: u64,
    limits: Store,
}

struct Slot {
    conversation: Conversation,
    /// The number of the request that began it. Its branches have the same, so that they are not two witnesses.
    origin: u64,
    /// Its request is neither accepted nor ended.
    is_busy: bool,
    bytes: usize,
}

impl Slot {
    fn trade(&mut self, limits: &mut Store, now_ms: u64) {
        let budget = self.conversation.machine.budget();
        budget.share_as(&self.origin.to_string(), limits, now_ms);
    }
}

impl Relay {
    /// Beyond about `max_bytes`, the conversations that were used least recently are forgotten. Those with a
    /// request on its way, and the newest, always stay.
    pub fn new(setup: Setup, max_bytes: usize) -> Self {
        Self {
            setup,
            max_bytes,
            slots: BTreeMap::new(),
            requests: 0,
            now_ms: 0,
            limits: Store::default(),
        }
    }

    /// The shell's clock, in milliseconds since 1970. Learned limits age by it, so set it before each request.
    pub fn set_time(&mut self, now_ms: u64) {
        self.now_ms = now_ms;
    }

    /// Takes a request for `endpoint`, and fits it. After an `Err`, send the request as it is.
    pub fn begin(
        &mut self,
        endpoint: &str,
        api: Api,
        body: String,
    ) -> Result<(RequestId, Option<Box<Outcome>>), ConversationError> {
        let request = self.read(endpoint, api, body)?;
        self.requests += 1;
        let (mut conversation, origin) = self.conversation_for(endpoint, api, &request);
        conversation.take(request)?;
        let mut slot = Slot {
            conversation,
            origin,
            is_busy: true,
            bytes: 0,
        };
        slot.trade(&mut self.limits, self.now_ms);
        let outcome = slot.conversation.preflight();
        slot.bytes = weight(&slot.conversation);
        self.slots.insert(self.requests, slot);
        self.forget_oldest();
        Ok((id_of(self.requests), outcome))
    }

    /// The body to send, where it is not the caller's own.
    pub fn body(&self, id: RequestId) -> Option<String> {
        self.slots.get(&self.key(id))?.conversation.changed_body()
    }

    /// The tokens of the caller's whole request and of [`body`](Self::body), where something is folded or cut.
    pub fn tokens(&self, id: RequestId) -> Option<(u64, u64)> {
        let machine = &self.slots.get(&self.key(id))?.conversation.machine;
        Some(machine.whole_and_sent()).filter(|(whole, sent)| sent < whole)
    }

    /// See [`Conversation::refused`].
    pub fn refused(&mut self, id: RequestId, failure: Failure) -> Verdict {
        let verdict = self.change(id, |slot| slot.conversation.refused(failure));
        verdict.unwrap_or(Verdict {
            retry: false,
            outcome: None,
        })
    }

    /// See [`Conversation::accepted`].
    pub fn accepted(&mut self, id: RequestId) -> Option<Box<Outcome>> {
        self.change(id, |slot| {
            slot.is_busy = false;
            slot.conversation.accepted(None)
        })?
    }

    /// The server's count of a prompt, with its cached part. It is too late once the conversation goes on.
    ///
    /// A count also shows that the request was [`accepted`](Self::accepted).
    pub fn usage(&mut self, id: RequestId, prompt_tokens: u64) -> Option<Box<Outcome>> {
        self.change(id, |slot| slot.conversation.accepted(Some(prompt_tokens)))?
    }

    /// The request is over, however it went.
    pub fn end(&mut self, id: RequestId) {
        if let Some(slot) = self.slots.get_mut(&self.key(id)) {
            slot.is_busy = false;
            slot.conversation.land(false);
        }
        self.forget_oldest();
    }

    /// The conversations that requests for `endpoint` may belong to, the newest first.
    fn candidates(&self, endpoint: &str, api: Api) -> impl Iterator<Item = (&u64, &Slot)> {
        self.slots.iter().rev().filter(move |(_, slot)| {
            slot.conversation.api() == api && slot.conversation.endpoint == endpoint
        })
    }

    fn read(
        &self,
        endpoint: &str,
        api: Api,
        body: String,
    ) -> Result<Arc<Request>, ConversationError> {
        let slots = self.candidates(endpoint, api);
        let known: Vec<&Request> = slots.map(|(_, it)| &*it.conversation.request).collect();
        Request::read(body, Some(api), endpoint, &known).map(Arc::new)
    }

    /// The conversation that `request` continues, a branch of the one that it parts from, or a new one; and its origin.
    fn conversation_for(
        &mut self,
        endpoint: &str,
        api: Api,
        request: &Request,
    ) -> (Conversation, u64) {
        let rated = self.candidates(endpoint, api).map(|(key, slot)| {
            let journal = &slot.conversation.journal;
            let agreed = slot.conversation.agreement(request);
            (agreed, agreed == journal.parts(), !slot.is_busy, *key)
        });
        let nearest = rated.max();
        let mut branch = Conversation::new(self.setup.clone().api(api));
        branch.endpoint = endpoint.into();
        let Some(((agreed, is_whole, is_idle, key), slot)) =
            nearest.and_then(|it| Some((it, self.slots.get_mut(&it.3)?)))
        else {
            return (branch, self.requests);
        };

        let (trunk, origin) = (&mut slot.conversation, slot.origin);
        let is_next = is_whole || is_reworded(&trunk.request, agreed);
        if is_next && is_idle {
            let slot = self.slots.remove(&key);
            return (slot.map_or(branch, |it| it.conversation), origin);
        }
        let journal = trunk.journal.edited(agreed);
        // It holds all the history that the trunk's fold was for, so the trunk's evidence is its own.
        if journal.replacements().next().is_some() {
            branch
                .machine
                .budget()
                .load(trunk.machine.budget().learned());
            (branch.loaded, branch.demands) = (Some(journal), trunk.demands);
        }
        let mut shared = request.parts.iter().take(agreed);
        let shares_a_reply = shared.any(|part| part.kind == Kind::Assistant);
        (
            branch,
            if shares_a_reply {
                origin
            } else {
                self.requests
            },
        )
    }

    fn change<T>(&mut self, id: RequestId, change: impl FnOnce(&mut Slot) -> T) -> Option<T> {
        let slot = self.slots.get_mut(&self.key(id))?;
        let result = change(slot);
        slot.trade(&mut self.limits, self.now_ms);
        slot.bytes = weight(&slot.conversation);
        Some(result)
    }

    /// An id is the low half of a request's number, and no request outlives four billion others.
    fn key(&self, id: RequestId) -> u64 {
        let age = id_of(self.requests).0.wrapping_sub(id.0);
        self.requests.saturating_sub(age.into())
    }

    fn forget_oldest(&mut self) {
        let mut bytes: usize = self.slots.values().map(|slot| slot.bytes).sum();
        let mut count = self.slots.len();
        self.slots.retain(|key, slot| {
            let is_over = bytes > self.max_bytes || count > MOST_CONVERSATIONS;
            let goes = is_over && !slot.is_busy && *key != self.requests;
            if goes {
                (bytes, count) = (bytes - slot.bytes, count - 1);
            }
            !goes
        });
    }
}

fn id_of(number: u64) -> RequestId {
    RequestId(number as u32)
}

/// Whether only the unanswered end of a dialogue was changed. Its old form will hardly be sent again.
fn is_reworded(old: &Request, agreed: usize) -> bool {
    old.newest_reply().is_some_and(|reply| reply < agreed)
}

fn weight(conversation: &Conversation) -> usize {
    let request = &conversation.request;
    let tools = request.fixed.texts.iter().map(String::len);
    let replacements = conversation.journal.replacements();
    // The machine keeps the plan of a laid fold, and with it the text once more.
    let written = replacements.map(|it| 2 * it.content.get().len());
    CONVERSATION_BYTES
        + request.bytes()
        + request.parts.len() * MESSAGE_BYTES
        + conversation.journal.bytes()
        + tools.chain(written).sum::<usize>()
}

/// It shows no text of any conversation, and no address.
impl fmt::Debug for Relay {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Relay")
            .field("setup", &self.setup)
            .field("conversations", &self.slots.len())
            .finish_non_exhaustive()
    }
}
