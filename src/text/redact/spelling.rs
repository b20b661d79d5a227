//! One spelling for the signs that people type in several ways, so that the rules need to know only that one.

use std::borrow::Cow;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// Each sign, and its plain spelling in as many bytes.
const SIGNS: [(&str, &str); 31] = [
    // A command goes on in the next line: in a shell, in a JSON string, in `cmd` and in PowerShell.
    ("\\\n", "  "),
    ("\\\r\n", "   "),
    (" \\\\\\n", "     "),
    (" ^\n", "   "),
    (" ^\r\n", "    "),
    (" `\n", "   "),
    (" `\r\n", "    "),
    ("\\\r", "  "),
    // A carriage return alone ends a line too.
    ("\r\n", "\r\n"),
    ("\r", "\n"),
    ("<![CDATA[", "        \""),
    ("]]>", "\"  "),
    ("\u{A0}", "  "),
    ("\u{3000}", "   "),
    ("：", ":  "),
    ("＝", " = "),
    ("，", ",  "),
    ("。", ".  "),
    ("；", ";  "),
    ("（", "  ("),
    ("）", ")  "),
    ("→", "-> "),
    ("—", " - "),
    ("“", "  \""),
    ("”", "\"  "),
    ("‘", "  '"),
    ("’", "'  "),
    ("「", "  \""),
    ("」", "\"  "),
    ("【", "  \""),
    ("】", "\"  "),
];

/// The text in plain signs. Every other byte keeps its place.
pub(super) fn levelled(text: &str) -> Cow<'_, str> {
    static FINDER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        let mut builder = AhoCorasick::builder();
        let builder = builder.match_kind(MatchKind::LeftmostFirst);
        builder.build(SIGNS.map(|(sign, _)| sign)).ok()
    });
    match FINDER.as_ref().filter(|finder| finder.is_match(text)) {
        Some(finder) => finder.replace_all(text, &SIGNS.map(|(_, it)| it)).into(),
        None => text.into(),
    }
}

#[test]
fn no_byte_moves() {
    assert!(SIGNS.iter().all(|(sign, plain)| sign.len() == plain.len()));
}
