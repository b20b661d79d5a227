//! A tool call as text.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

/// Shorter arguments read well enough as they are, on one line.
const LONG_ARGUMENTS: usize = 400;

/// Long arguments stand a key a line, with their texts unescaped, so that they can be searched and paged by line.
pub(super) fn call_text(name: &str, arguments: &str) -> String {
    let is_long = arguments.len() > LONG_ARGUMENTS;
    let fields =
        is_long.then(|| serde_json::from_str::<BTreeMap<String, &RawValue>>(arguments).ok());
    let Some(fields) = fields.flatten() else {
        return format!("[call {name}] {arguments}");
    };
    let (mut text, mut blocks) = (format!("[call {name}]"), String::new());
    for (key, raw) in fields {
        let value = serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().to_owned());
        // A path or a flag comes before the texts of many lines, where a first page shows it.
        if value.contains('\n') {
            blocks += &format!("\n{key}:\n{value}");
        } else {
            text += &format!("\n{key}: {value}");
        }
    }
    text + &blocks
}
