//! What the proxy tells of its work: figures, and never a word of a request.

use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ctxfold::{Outcome, Reason};

use crate::terminal::thousands;

#[derive(Default)]
pub struct Count(AtomicU64);

impl Count {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }
}

#[derive(Default)]
pub struct Metrics {
    pub requests: Count,
    pub model_requests: Count,
    pub refusals: Count,
    pub saved_tokens: Count,
    pub errors: Count,
    folds: Count,
}

impl Metrics {
    /// Counts a fold, and logs it.
    pub fn fold(&self, fold: &Outcome) {
        self.folds.add(1);
        let [before, after] = [fold.before, fold.after].map(|it| thousands(it.tokens));
        let mut line = match fold.reason {
            Reason::ReserveLowered => format!("Left a request of {before} tokens whole"),
            _ => format!("Folded a request from {before} to {after} tokens"),
        };
        if let Some(tokens) = fold.max_tokens {
            line += &format!(", and lowered its output limit to {}", thousands(tokens));
        }
        if fold.window.ground.is_some() {
            line += &format!(", for {}. A restart forgets that limit", fold.window);
        }
        log(&(line + "."));
    }

    /// In Prometheus's text format.
    pub fn exposition(&self) -> String {
        #[rustfmt::skip]
        let counters = [
            ("requests", &self.requests, "Requests of clients, but for the proxy's own paths."),
            ("model_requests", &self.model_requests, "Requests whose history the engine has read."),
            ("folds", &self.folds, "Times that a request was newly made smaller."),
            ("refusals", &self.refusals, "Errors that the upstream gave to model requests, cured or not."),
            ("saved_tokens", &self.saved_tokens, "Estimated tokens that answered requests left out."),
            ("errors", &self.errors, "Requests that the proxy answered with an error of its own."),
        ];
        let entry = |(name, count, help): (&str, &Count, &str)| {
            let (name, value) = (format!("ctxfold_{name}_total"), count.0.load(Relaxed));
            format!("# HELP {name} {help}\n# TYPE {name} counter\n{name} {value}\n")
        };
        counters.map(entry).concat()
    }
}

/// Standard output has only the first line, for a program that reads no further.
pub fn log(line: &str) {
    let _ = writeln!(std::io::stderr(), "{line}");
}
