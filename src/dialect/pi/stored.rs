//! A draft as the entry that pi would store for it, for a shell that writes the file itself.

use std::hash::Hasher;

use serde_json::value::{RawValue, to_raw_value};
use siphasher::sip::SipHasher13;

use super::object::Object;
use super::state::State;
use crate::session::Session;

pub(super) fn stored(draft: &RawValue, state: &State, session: &Session) -> Option<Box<RawValue>> {
    let parent = state.slots.last().map(|slot| slot.id.as_str());
    // pi's own ids are of other lengths, so none of them is this one, on any branch.
    let mut hasher = SipHasher13::new();
    hasher.write(parent.unwrap_or_default().as_bytes());
    hasher.write(draft.get().as_bytes());
    let id = format!("{:016x}", hasher.finish());

    let mut entry: Object = serde_json::from_str(draft.get()).ok()?;
    entry.put("id", &id)?;
    entry.put("parentId", parent)?;
    entry.put("timestamp", &state.timestamp)?;
    if entry.get("type") == Some("compaction") {
        let first_kept = entry.get("firstKeptEntryId").unwrap_or(id);
        entry.put("firstKeptEntryId", first_kept)?;
        entry.put("tokensBefore", state.prompt_tokens)?;
        entry.put("fromHook", true)?;
        // A compaction hides the system's messages before it, and so repeats what they add up to.
        if let Some(snapshot) = state.prompt.snapshot(session.time) {
            entry.set("systemMessage", snapshot);
        }
    }
    to_raw_value(&entry).ok()
}
