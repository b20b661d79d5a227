//! The fuzzer's servers repeat a few texts, and reading each afresh took most of a script's time.

use std::cell::RefCell;
use std::collections::BTreeMap;

use super::Classification;

/// Far more than one script meets.
const MOST_READINGS: usize = 1000;

type Arguments = (String, String, Option<u16>, Option<usize>);

thread_local! {
    static READINGS: RefCell<BTreeMap<Arguments, Classification>> = RefCell::default();
}

/// The same as [`super::judge::judge`].
pub(super) fn judge(
    text: &str,
    code: &str,
    status: Option<u16>,
    custom: Option<usize>,
) -> Classification {
    READINGS.with_borrow_mut(|readings| {
        if readings.len() > MOST_READINGS {
            readings.clear();
        }
        let reading = readings.entry((text.into(), code.into(), status, custom));
        reading
            .or_insert_with(|| super::judge::judge(text, code, status, custom))
            .clone()
    })
}
