//! Each rule of the budget, on both sides of its threshold.

mod detection;
mod gauge;
mod goal;
mod learning;
mod server;
mod store;
mod usage;

use super::Policy;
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
    }
}
