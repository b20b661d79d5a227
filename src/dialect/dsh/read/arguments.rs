//! A glance at the arguments of a reply's calls, which is far cheaper than parsing the row.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::session::Argument;

/// Arguments are JSON inside a string, so the quote after one of their keys is escaped once.
const KEY_END: &[u8] = br#"\":"#;
/// Longer than any key that tells what a tool does.
const LONGEST_KEY: usize = 24;

pub(in crate::dialect::dsh) fn arguments(row: &[u8]) -> impl Iterator<Item = Argument<'_>> {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(KEY_END));
    FINDER.find_iter(row).filter_map(|end| {
        let before = row.get(end.saturating_sub(LONGEST_KEY)..end)?;
        let key = before.rsplit(|byte| *byte == b'"').next()?;
        Some(Argument {
            key: str::from_utf8(key).ok()?,
            value: row.get(end + KEY_END.len()..).and_then(plain_value),
        })
    })
}

/// The string after a key, unless it has escapes of its own.
fn plain_value(rest: &[u8]) -> Option<&str> {
    let rest = rest.trim_ascii_start().strip_prefix(b"\\\"")?;
    let (value, after) = rest.split_at_checked(memchr::memchr(b'\\', rest)?)?;
    str::from_utf8(value)
        .ok()
        .filter(|_| after.starts_with(b"\\\""))
}
