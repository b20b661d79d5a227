//! A result as a reader wants it. JSON loses its padding, its empty fields and its escapes, also where it is cut off
//! or stands in another's string. What is left is no longer JSON, and costs about half.

use std::borrow::Cow;
use std::str::Chars;

/// Results stand in one or two strings. Deeper ones stay as they are.
const MOST_DEPTH: usize = 4;
/// How a field ends that says nothing.
const EMPTY: &[&str] = &[
    ":null",
    "=None",
    ":\"\"",
    "\"type\":\"text\"",
    "type=\"text\"",
    "\"isError\":false",
    "isError=False",
];
/// What MCP puts around a text, as JSON and as Python prints it: the start, and what may follow the text.
const ENVELOPES: &[(&str, &[&str])] = &[
    (
        "{\"content\":[{\"text\":",
        &["}],\"structuredContent\":", "}],\"isError\":", "}]}"],
    ),
    ("content=[TextContent(text=", &[")]"]),
];
const ERROR_FLAGS: &[&str] = &["\"isError\":true}", "isError=True"];

pub(super) fn readable(text: &str) -> Cow<'_, str> {
    if is_structured(text) {
        flatten(text, 0).into()
    } else {
        text.into()
    }
}

fn is_structured(text: &str) -> bool {
    let text = text.trim_start();
    let inside = text.trim_start_matches(['{', '[', ' ', '\n', '\r', '\t']);
    inside.len() < text.len() && inside.starts_with('"') || text.starts_with("meta=None content=[")
}

fn flatten(text: &str, depth: usize) -> String {
    let mut flat = String::with_capacity(text.len());
    // Where the field that is being written starts, for each bracket that is open.
    let mut fields = vec![0];
    let mut letters = text.trim().chars();
    while let Some(letter) = letters.next() {
        match letter {
            '"' | '\'' => match string(&mut letters, letter) {
                inner if depth < MOST_DEPTH && is_structured(&inner) => {
                    flat += flatten(&inner, depth + 1).trim_end()
                }
                inner => flat.extend(["\"", inner.trim_end_matches('\n'), "\""]),
            },
            '{' | '[' | '(' => {
                flat.push(letter);
                fields.push(flat.len());
            }
            '}' | ']' | ')' => {
                drop_if_empty(&mut flat, fields.pop());
                flat.truncate(flat.trim_end_matches(',').len());
                flat.push(letter);
                // What follows a whole value is text again, or the next line of a list.
                if fields.len() <= 1 && letter != ')' && !letters.as_str().starts_with(" isError=")
                {
                    let rest = letters.as_str();
                    if !is_structured(rest) {
                        return unwrapped(flat) + rest;
                    }
                    flat.push('\n');
                }
            }
            // Python parts the outermost fields by spaces.
            ',' | ' ' if letter == ',' || fields.len() == 1 => {
                if !drop_if_empty(&mut flat, fields.pop()) {
                    flat.push(letter);
                }
                fields.push(flat.len());
            }
            _ if letter.is_whitespace() => {}
            _ => flat.push(letter),
        }
    }
    drop_if_empty(&mut flat, fields.pop());
    unwrapped(flat)
}

fn drop_if_empty(flat: &mut String, start: Option<usize>) -> bool {
    let is_empty = |start: &usize| {
        let field = flat.get(*start..).unwrap_or_default();
        EMPTY.iter().any(|end| field.ends_with(end))
    };
    start
        .filter(is_empty)
        .inspect(|start| flat.truncate(*start))
        .is_some()
}

/// An envelope's `structuredContent` only repeats its text.
fn unwrapped(flat: String) -> String {
    let inside = |(open, closes): &(&str, &[&str])| {
        let rest = flat.strip_prefix(open)?;
        Some(closes.iter().find_map(|close| rest.rsplit_once(close))?.0)
    };
    let Some(text) = ENVELOPES.iter().find_map(inside) else {
        return flat;
    };
    let bare = text.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    let is_error = ERROR_FLAGS
        .iter()
        .any(|flag| flat.trim_end().ends_with(flag));
    [if is_error { "Error: " } else { "" }, bare.unwrap_or(text)].concat()
}

/// The rest of a string, without its escapes.
fn string(letters: &mut Chars, quote: char) -> String {
    let mut units = Vec::new();
    while let Some(letter) = letters.next().filter(|it| *it != quote) {
        let letter = match (letter == '\\').then(|| letters.next()).flatten() {
            Some('u') => {
                let digits: String = letters.by_ref().take(4).collect();
                units.extend(u16::from_str_radix(&digits, 16));
                continue;
            }
            Some('n') => '\n',
            Some('t') => '\t',
            Some('r' | 'b' | 'f') => ' ',
            Some(escaped @ ('"' | '\'' | '\\' | '/')) => escaped,
            Some(other) => {
                units.push(u16::from(b'\\'));
                other
            }
            None => letter,
        };
        units.extend_from_slice(letter.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}

#[cfg(test)]
mod tests {
    use super::readable;

    #[test]
    fn json_loses_what_says_nothing_and_other_text_stays() {
        for (text, expected) in [
            (
                r#"{"meta": null, "content": [{"type": "text", "text": "{\n \"id\": 7, \"to\": null}"}], "isError": false}"#,
                r#"{"id":7}"#,
            ),
            (
                r#"meta=None content=[TextContent(type='text', text='{"a": []}', annotations=None)] isError=False"#,
                r#"{"a":[]}"#,
            ),
            (
                r#"{"out": "x=None, \ud83d\ude42\nC:\\new", "cut": "{\"a\": \"b"#,
                "{\"out\":\"x=None, 🙂\nC:\\new\",\"cut\":{\"a\":\"b\"",
            ),
            (
                "{\"a\": 1}\n{\"a\": 2}\nIt's done.",
                "{\"a\":1}\n{\"a\":2}\nIt's done.",
            ),
            ("[INFO] it's { fine }", "[INFO] it's { fine }"),
        ] {
            assert_eq!(readable(text), expected);
        }
    }
}
