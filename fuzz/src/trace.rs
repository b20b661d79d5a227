//! With `CTXFOLD_TRACE` set, a script says what happens in it, so that a finding can be understood.

use std::fmt::Arguments;
use std::sync::LazyLock;

/// Enough for a verdict's message, and too little for a whole digest.
const LINE_CHARS: usize = 700;

static IS_ON: LazyLock<bool> = LazyLock::new(|| std::env::var_os("CTXFOLD_TRACE").is_some());

pub fn trace(what: Arguments) {
    if *IS_ON {
        eprintln!("{:.LINE_CHARS$}", what.to_string());
    }
}
