//! One request of the caller, with all its retries and trials.

use std::fmt;
use std::hash::Hasher;

use serde::Serialize;
use siphasher::sip128::{Hasher128, SipHasher13};

use super::Target;
use super::gateway::SharedRelay;
use super::reply::{Judgement, Reply};
use crate::conversation::{Relay, RequestId};
use crate::dialect::api::ConversationError;
use crate::machine::{Outcome, Reason};
use crate::text::{Classifier, Failure};

/// What a shell does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "do", rename_all = "lowercase")]
pub enum Step {
    /// Keep the reply's chunks back, and read on.
    Hold,
    /// Keep this reply as it is, and send [`Exchange::request`].
    Send,
    /// Give the caller one of the replies, from its first byte, with [`Exchange::headers`] added. Close the others.
    Deliver {
        /// Which one, counted from 0.
        nth: usize,
    },
}

/// A request to send in place of the caller's, to the same address.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Changed {
    /// The body. The caller's headers stay, but for `Content-Length`.
    pub body: String,
    /// It replaces `Idempotency-Key`: under the caller's, a server would repeat its refusal.
    pub idempotency_key: Option<String>,
}

/// One request of the caller, with all its retries. Dropping it ends the request, however that went.
///
/// For each attempt, call [`request`](Self::request) and [`head`](Self::head), and then [`chunk`](Self::chunk)
/// while the step is [`Step::Hold`]. After [`Step::Deliver`], pass on every further chunk at once, and show it to
/// `chunk` too while the exchange [`is_watching`](Self::is_watching).
pub struct Exchange {
    relay: SharedRelay,
    /// There is none for a request that cannot be read.
    id: Option<RequestId>,
    /// Why it cannot.
    unreadable: Option<ConversationError>,
    target: Target,
    /// The length of the caller's body.
    bytes: usize,
    attempts: Vec<Attempt>,
    /// The newest attempt's reply, until it has nothing more to tell.
    reply: Option<Reply>,
    step: Step,
    is_accepted: bool,
    refusals: u64,
    folds: Vec<Outcome>,
    obstacle: Option<String>,
}

struct Attempt {
    status: u16,
    /// The length of a changed body.
    bytes: Option<usize>,
    /// The caller's tokens and those sent, where something is folded or cut.
    tokens: Option<(u64, u64)>,
}

impl Exchange {
    pub(super) fn new(
        relay: SharedRelay,
        begun: Result<(RequestId, Option<Box<Outcome>>), ConversationError>,
        target: Target,
        bytes: usize,
    ) -> Self {
        let (id, outcome, unreadable) = match begun {
            Ok((id, outcome)) => (Some(id), outcome, None),
            Err(error) => (None, None, Some(error)),
        };
        let mut exchange = Self {
            relay,
            id,
            unreadable,
            target,
            bytes,
            attempts: Vec::new(),
            reply: None,
            step: Step::Send,
            is_accepted: false,
            refusals: 0,
            folds: Vec::new(),
            obstacle: None,
        };
        exchange.note(outcome);
        exchange
    }

    /// Starts an attempt, and says what to send. `None` is the caller's own request.
    pub fn request(&mut self) -> Option<Changed> {
        let changed = self.with(|it, id| (it.body(id), it.tokens(id)));
        let (body, tokens) = changed.unwrap_or_default();
        self.attempts.push(Attempt {
            bytes: body.as_ref().map(String::len),
            tokens,
            status: 0,
        });
        (self.step, self.reply) = (Step::Hold, None);
        let (body, key) = (body?, self.target.idempotency_key.as_deref());
        Some(Changed {
            idempotency_key: key.map(|key| key_for(key, &body)),
            body,
        })
    }

    /// The reply's status, and its reason phrase if it has one.
    pub fn head(&mut self, status: u16, reason: &str) {
        if let (Step::Hold, Some(attempt)) = (self.step, self.attempts.last_mut()) {
            attempt.status = status;
            self.reply = Some(Reply::new(status, reason));
        }
    }

    /// The next bytes of the reply's body, unpacked. They may end anywhere.
    pub fn chunk(&mut self, bytes: &[u8]) -> Step {
        if let Some(reply) = &mut self.reply {
            reply.take(bytes);
        }
        self.advance()
    }

    /// The reply's body is complete. The step is never [`Step::Hold`].
    pub fn end(&mut self) -> Step {
        if let Some(reply) = &mut self.reply {
            reply.end();
        }
        self.advance();
        self.reply = None;
        self.release()
    }

    /// The reply broke off, or was held for [`LONGEST_HOLD`](super::LONGEST_HOLD). It is the caller's as it is.
    pub fn release(&mut self) -> Step {
        if self.step == Step::Hold {
            let nth = self.attempts.len().saturating_sub(1);
            self.step = Step::Deliver { nth };
        }
        self.step
    }

    /// Whether more of the reply could tell anything, such as the server's count of the request.
    pub fn is_watching(&self) -> bool {
        self.reply.is_some()
    }

    /// The headers that tell the caller how its request was changed. There are none if it went as it came.
    pub fn headers(&self) -> Vec<(&'static str, String)> {
        let Step::Deliver { nth } = self.step else {
            return Vec::new();
        };
        let mut headers = Vec::new();
        let attempt = self.attempts.get(nth);
        if let Some(sent) = attempt.and_then(|it| it.bytes) {
            headers.push(("ctxfold-original-bytes", self.bytes.to_string()));
            headers.push(("ctxfold-sent-bytes", sent.to_string()));
        }
        if let Some((whole, sent)) = attempt.and_then(|it| it.tokens) {
            headers.push(("ctxfold-original-tokens", whole.to_string()));
            headers.push(("ctxfold-sent-tokens", sent.to_string()));
        }
        headers
    }

    /// How many attempts the server has refused, for whatever cause.
    pub fn refusals(&self) -> u64 {
        self.refusals
    }

    /// About how many of the caller's tokens were left out, once the server has accepted the request.
    pub fn saved_tokens(&self) -> u64 {
        let answered = self.attempts.last().filter(|_| self.is_accepted);
        let (whole, sent) = answered.and_then(|it| it.tokens).unwrap_or_default();
        whole.saturating_sub(sent)
    }

    /// Each time that the request was made smaller since the last call. A fold that is reused is not among them.
    pub fn take_folds(&mut self) -> Vec<Outcome> {
        std::mem::take(&mut self.folds)
    }

    /// Why a request that was refused for its size could not be made to fit, once. It quotes no message.
    pub fn take_obstacle(&mut self) -> Option<String> {
        self.obstacle.take()
    }

    fn obstacle_to(&self, failure: &Failure, outcome: Option<&Outcome>) -> Option<String> {
        let is_overflow = |_: &_| Classifier::default().classify(failure).kind.is_overflow();
        let unreadable = self.unreadable.as_ref().filter(is_overflow);
        let is_stuck = |it: &&Outcome| {
            matches!(
                it.reason,
                Reason::Overhead | Reason::Hopeless | Reason::NoRoom
            )
        };
        let stuck = outcome.filter(is_stuck).map(|it| it.message.clone());
        let cause = stuck.or(unreadable.map(ToString::to_string))?;
        Some(format!(
            "A request is too large, and ctxfold cannot make it fit: {cause}"
        ))
    }

    fn with<T>(&self, job: impl FnOnce(&mut Relay, RequestId) -> T) -> Option<T> {
        let id = self.id?;
        self.relay.with(|relay| job(relay, id))
    }

    /// Tells the relay what the reply has newly shown.
    fn advance(&mut self) -> Step {
        let Some(reply) = self.reply.take() else {
            return self.step;
        };
        match reply.judgement() {
            Some(Judgement::Refused(failure)) if self.step == Step::Hold => {
                self.refusals += 1;
                let verdict = self.with(|it, id| it.refused(id, failure.clone()));
                self.step = match &verdict {
                    Some(verdict) if verdict.retry => Step::Send,
                    _ => self.first_like_refusal(),
                };
                let outcome = verdict.and_then(|it| it.outcome);
                self.obstacle = self.obstacle_to(failure, outcome.as_deref());
                self.note(outcome);
            }
            // It is already the caller's.
            Some(Judgement::Refused(_)) => {}
            Some(Judgement::Accepted) => {
                self.release();
                self.accept(reply.prompt_tokens());
                self.reply = reply.may_yet_count().then_some(reply);
            }
            None => {
                if !reply.is_worth_holding() {
                    self.release();
                }
                self.reply = Some(reply);
            }
        }
        self.step
    }

    fn accept(&mut self, prompt_tokens: Option<u64>) {
        if !std::mem::replace(&mut self.is_accepted, true) {
            let outcome = self.with(Relay::accepted);
            self.note(outcome.flatten());
        }
        if let Some(tokens) = prompt_tokens {
            let outcome = self.with(|relay, id| relay.usage(id, tokens));
            self.note(outcome.flatten());
        }
    }

    /// Of like refusals, the first is the one whose figures and indexes speak of the caller's own messages.
    fn first_like_refusal(&self) -> Step {
        let status = self.attempts.last().map(|it| it.status);
        let nth = self
            .attempts
            .iter()
            .position(|it| Some(it.status) == status);
        Step::Deliver {
            nth: nth.unwrap_or_default(),
        }
    }

    fn note(&mut self, outcome: Option<Box<Outcome>>) {
        let is_fold = |it: &Outcome| matches!(it.reason, Reason::Rescued | Reason::ReserveLowered);
        self.folds.extend(outcome.map(|it| *it).filter(is_fold));
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.with(Relay::end);
    }
}

/// It shows no text of the request or the reply.
impl fmt::Debug for Exchange {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Exchange")
            .field("attempts", &self.attempts.len())
            .field("step", &self.step)
            .finish_non_exhaustive()
    }
}

/// The same key and body give the same key, so the caller's own retry is still known as one.
fn key_for(key: &str, body: &str) -> String {
    let mut hasher = SipHasher13::new();
    for part in [key, "\n", body] {
        hasher.write(part.as_bytes());
    }
    format!("{:032x}", hasher.finish128().as_u128())
}
