//! The conversations behind one client or proxy, shared among its threads.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use super::{Exchange, LONGEST_BODY, Target};
use crate::conversation::{Relay, Setup};
use crate::dialect::api::ConversationError;

/// Begins exchanges, and remembers their folds and the limits that they meet. Any number of threads may share one.
///
/// A fault of the engine gets no further: the exchanges under way leave the rest to the server, and the gateway
/// starts afresh.
pub struct Gateway {
    setup: Setup,
    max_bytes: usize,
    relay: Mutex<SharedRelay>,
}

impl Gateway {
    /// A `max_bytes` for about thirty conversations that each fill a window of a million tokens.
    pub const DEFAULT_MAX_BYTES: usize = 128 << 20;

    /// Beyond about `max_bytes`, the conversations that were used least recently are forgotten.
    pub fn new(setup: Setup, max_bytes: usize) -> Self {
        Self {
            relay: Mutex::new(SharedRelay::new(&setup, max_bytes)),
            setup,
            max_bytes,
        }
    }

    /// Takes a request, and folds it if it is above a known window. There is no exchange for a body that must
    /// pass through untouched, such as one that continues a stored response.
    ///
    /// `credential_hash` is any text that is the same exactly for the same
    /// [credentials](super::CREDENTIAL_HEADERS). `now_ms` counts from 1970.
    pub fn begin(
        &self,
        target: Target,
        credential_hash: &str,
        body: String,
        now_ms: u64,
    ) -> Option<Exchange> {
        let bytes = body.len();
        if bytes > LONGEST_BODY {
            return None;
        }
        let shared = self.sound_relay();
        let begun = shared.with(|relay| {
            relay.set_time(now_ms);
            relay.begin(&target.endpoint(credential_hash), target.api, body)
        })?;
        // A history with one odd message goes as it is too, but its user must hear why if it is refused.
        let is_a_history = matches!(begun, Ok(_) | Err(ConversationError::Message { .. }));
        is_a_history.then(|| Exchange::new(shared, begun, target, bytes))
    }

    /// Older exchanges keep the broken relay, since their ids would name other requests in the new one.
    fn sound_relay(&self) -> SharedRelay {
        let mut shared = self.relay.lock().unwrap_or_else(PoisonError::into_inner);
        if shared.0.is_poisoned() {
            *shared = SharedRelay::new(&self.setup, self.max_bytes);
        }
        shared.clone()
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Gateway")
            .field("setup", &self.setup)
            .finish_non_exhaustive()
    }
}

#[derive(Clone)]
pub(super) struct SharedRelay(Arc<Mutex<Relay>>);

impl SharedRelay {
    fn new(setup: &Setup, max_bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(Relay::new(setup.clone(), max_bytes))))
    }

    /// Gives nothing once any job has panicked.
    pub fn with<T>(&self, job: impl FnOnce(&mut Relay) -> T) -> Option<T> {
        let locked = || self.0.lock().ok().map(|mut relay| job(&mut relay));
        catch_unwind(AssertUnwindSafe(locked)).ok()?
    }
}
