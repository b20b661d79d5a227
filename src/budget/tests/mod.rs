//! Each rule of the budget, on both sides of its threshold.

mod detection;
mod gauge;
mod goal;
mod server;
mod store;
mod usage;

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
