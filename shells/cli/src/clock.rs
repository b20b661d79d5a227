//! Times as the engine and the host count them: in milliseconds since 1970.

use std::time::{SystemTime, UNIX_EPOCH};

pub fn milliseconds(time: SystemTime) -> u64 {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since.as_millis() as u64
}

pub fn now() -> u64 {
    milliseconds(SystemTime::now())
}
