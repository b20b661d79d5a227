//! One exchange with a model's server, without IO: what a proxy or an HTTP client's wrapper has to decide.
//!
//! A shell asks [`Target::of`] whether a request is served, and passes any other through. For a served one,
//! [`Gateway::begin`] gives an [`Exchange`]. That says what to send, takes the reply's head and chunks, and
//! answers each with a [`Step`].
//!
//! ```
//! use ctxfold::Setup;
//! use ctxfold::http::{Gateway, Head, Step, Target};
//!
//! # use serde_json::json;
//! # let turn = [json!({ "role": "user", "content": "Go on." }), json!({ "role": "assistant", "content": "It adds up. ".repeat(300) })];
//! # let body = json!({ "messages": turn.iter().cycle().take(81).collect::<Vec<_>>() }).to_string();
//! # let server = |body: &str| match body.len() {
//! #     ..64_000 => (200, r#"{"choices":[{"message":{"content":"Done."}}]}"#),
//! #     _ => (400, "The prompt exceeds the context window of 16000 tokens."),
//! # };
//! # let (hash_of_the_key, now_ms) = ("5e88", 1_800_000_000_000);
//! let gateway = Gateway::new(Setup::default(), 64 << 20);
//! let head = Head::new("POST", "https://example.com/v1/chat/completions");
//! let target = Target::of(&head).ok_or("pass it through")?;
//! let mut exchange = gateway.begin(target, hash_of_the_key, body.clone(), now_ms).ok_or("pass it through")?;
//!
//! let mut replies = Vec::new();
//! let (status, _) = loop {
//!     let changed = exchange.request();
//!     let (status, text) = server(changed.as_ref().map_or(&body, |it| &it.body));
//!     replies.push((status, text));
//!     exchange.head(status, "");
//!     let step = match exchange.chunk(text.as_bytes()) {
//!         Step::Hold => exchange.end(),
//!         step => step,
//!     };
//!     if let Step::Deliver { nth } = step {
//!         break replies[nth];
//!     }
//! };
//! assert_eq!((status, replies.len(), exchange.take_folds().len()), (200, 2, 1));
//! # Ok::<(), &str>(())
//! ```

mod errors;
mod exchange;
mod frames;
mod gateway;
mod payload;
mod reply;
mod target;

use std::time::Duration;

pub use errors::error_body;
pub use exchange::{Changed, Exchange, Step};
pub use gateway::Gateway;
pub use target::{CREDENTIAL_HEADERS, CREDENTIAL_PARAMETERS, Head, Target};

/// How long a shell holds a reply back before it calls [`Exchange::release`]. A server refuses a size within
/// seconds. One that only keeps the line open for longer is working on an answer.
pub const LONGEST_HOLD: Duration = Duration::from_secs(30);

/// A request of more bytes is not served. The engine needs a few times a body's size, WebAssembly has 4 GiB, and
/// no server takes half of this.
pub const LONGEST_BODY: usize = 256 << 20;

/// The most bytes of a reply that are held back, and the longest event that is read. Each opening event of the
/// Responses API repeats the instructions and the tools.
const MOST_HELD_BYTES: usize = 4 << 20;

#[cfg(test)]
mod tests;
