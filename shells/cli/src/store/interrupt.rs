//! Ctrl-C and `kill` end the program at once, except while it has a temporary file to remove first.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::TERM_SIGNALS;
use signal_hook::{flag, low_level};

struct Signals {
    acts_at_once: Arc<AtomicBool>,
    /// The number of the signal that is waiting, or 0.
    waiting: Arc<AtomicUsize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let (acts_at_once, waiting) = (Arc::new(AtomicBool::new(true)), Arc::default());
    for &signal in TERM_SIGNALS {
        // A signal that cannot be caught stays as it was: it leaves a temporary file, and harms no log.
        let _ = flag::register_conditional_default(signal, Arc::clone(&acts_at_once));
        let _ = flag::register_usize(signal, Arc::clone(&waiting), signal as usize);
    }
    Signals {
        acts_at_once,
        waiting,
    }
});

/// While this lives, a signal to stop waits. It takes effect when this is dropped.
pub struct Deferred(());

impl Deferred {
    pub fn start() -> Self {
        SIGNALS.acts_at_once.store(false, SeqCst);
        Self(())
    }

    /// Fails if a signal is waiting.
    pub fn check(&self) -> io::Result<()> {
        match SIGNALS.waiting.load(SeqCst) {
            0 => Ok(()),
            _ => Err(io::Error::other("interrupted")),
        }
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        SIGNALS.acts_at_once.store(true, SeqCst);
        if self.check().is_err() {
            let _ = low_level::emulate_default_handler(SIGNALS.waiting.load(SeqCst) as i32);
        }
    }
}
