//! Each rule of the budget, on both sides of its threshold.

mod detection;
mod evidence;
mod gauge;
mod goal;
mod learning;
mod server;
mod store;
mod usage;

use super::{Ground, Policy, Server};
use crate::session::Size;

fn tokens(tokens: u64) -> Size {
    Size {
        tokens,
        ..Size::ZERO
    }
}

/// A scale in a form that can be compared.
fn percent(scale: f64) -> u64 {
    (scale * 100.0).round() as u64
}

/// The host declares a window of 80,000 tokens.
fn policy() -> Policy {
    Policy {
        fit_ratio: 0.75,
        target_ratio: 0.5,
        fallback: 16_000,
        declared: Some(80_000),
        setting: None,
        given: None,
        reserve: None,
        wants_proof: false,
        is_steady: false,
        fold_at: None,
    }
}

/// The server calls a request of `size` tokens too large, and gives no figure.
fn refuse_at(server: &mut Server, size: u64) {
    server.tokens.refuse(size, None, None);
    server
        .tokens
        .suspect(&server.table, size, Ground::Claimed, 0);
}
