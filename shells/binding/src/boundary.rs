//! How text crosses between JavaScript and the module. `../instance.ts` is the other side.

use std::borrow::Cow;

use ctxfold::{Log, Seq};

#[link(wasm_import_module = "shell")]
unsafe extern "C" {
    /// Writes the staged text, and returns how many bytes that took: at most `capacity`.
    fn write_staged(to: *mut u8, capacity: usize) -> usize;
    /// Stages an event of the session that is being stepped, and returns the capacity for it; 0 if there is none.
    safe fn stage_event(seq: f64) -> usize;
    /// Takes a copy of a call's answer.
    safe fn answer(from: *const u8, length: usize);
}

/// The text that JavaScript has staged.
pub fn take(capacity: usize) -> String {
    let mut text = String::with_capacity(capacity);
    // SAFETY: `encodeInto` writes only whole UTF-8 characters, within the capacity, and reports their length.
    unsafe {
        let length = write_staged(text.as_mut_vec().as_mut_ptr(), capacity);
        text.as_mut_vec().set_len(length);
    }
    text
}

pub fn give(text: &str) {
    answer(text.as_ptr(), text.len());
}

/// The host's own copy of the session.
pub struct HostLog;

impl Log for HostLog {
    fn event(&self, seq: Seq) -> Option<Cow<'_, [u8]>> {
        Some(stage_event(seq.0 as f64))
            .filter(|capacity| *capacity > 0)
            .map(|capacity| take(capacity).into_bytes().into())
    }
}

/// The long text that comes with a call. It crosses as it is, where JSON would have it escaped and read again.
pub fn attachment() -> String {
    let mut text = take(stage_event(0.0));
    // The engine may keep it.
    text.shrink_to_fit();
    text
}
