//! Times as JavaScript's `toISOString` writes them, and as milliseconds since 1970.

use std::time::{Duration, UNIX_EPOCH};

/// The end of the year 9999. No later time has this spelling.
const LATEST: u64 = 253_402_300_799_999;

pub(super) fn millis(stamp: &str) -> Option<u64> {
    let time = humantime::parse_rfc3339(stamp).ok()?;
    u64::try_from(time.duration_since(UNIX_EPOCH).ok()?.as_millis()).ok()
}

pub(super) fn stamp(millis: u64) -> String {
    let time = UNIX_EPOCH + Duration::from_millis(millis.min(LATEST));
    humantime::format_rfc3339_millis(time).to_string()
}
