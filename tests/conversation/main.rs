//! `Conversation` and `Relay` as a caller meets them, against a server that holds each API to its rules.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::indexing_slicing,
    reason = "a panic is how a test fails"
)]

mod actions;
mod apis;
mod cold;
mod fitting;
mod history;
mod neighbours;
mod reading;
mod relay;
mod roles;
mod thinking;
mod trials;
pub mod world;

use ctxfold::{Conversation, Setup};
use serde_json::Value;
use world::{Caller, Server};

const WINDOW: u64 = 16_000;
/// About three windows of history.
const TURNS: usize = 48;

fn sized() -> Conversation {
    Conversation::new(Setup::default().window(WINDOW))
}

/// A conversation that has folded the caller's history, and the body that was accepted.
fn folded(caller: &Caller) -> (Conversation, String) {
    let mut conversation = sized();
    let exchange = world::send(&mut conversation, caller, &Server::new(WINDOW));
    assert!(exchange.has_folded() && exchange.answer.is_ok());
    (conversation, exchange.body().into())
}

fn items(body: &str) -> Vec<Value> {
    world::items(&serde_json::from_str(body).unwrap()).to_vec()
}

/// Whether a prompt cache that holds `before` serves `after`.
fn continues(before: &str, after: &str) -> bool {
    items(after).starts_with(&items(before))
}
