//! Source code: its outline, and then the start of each definition.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::parts::{Outline, Part};
use super::{Paste, counted};
use crate::text::excerpt::item::{Item, Reading, fading};
use crate::text::excerpt::sample::{self, Line};
use crate::text::pattern;

/// A line that defines something. The group that matched is its name.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        // Led by a keyword, as in Rust, Python, Go, JavaScript, Kotlin and Ruby.
        r#"^\s*(?:(?:pub(?:\([\w ]+\))?|export|default|declare|public|private|protected|internal|static|abstract|final|sealed|open|data|partial|override|async|unsafe|const|local|typedef|extern(?: "C")?) )*"#,
        r"(?:fn|def|func(?: \([^)]*\))?|fun|function\*?|sub|class|struct|enum|union|trait|interface|record|object|type|mod|module|namespace|macro_rules!|impl(?:<.*>)?(?: [\w:<>', ]+ for)?)",
        r" +([\w$.:]*[\w$])(?: *[({<:=\[;]| (?:extends|implements|struct|interface|where)\b|$)",
        // A function that is assigned to a name.
        r"|^\s*(?:export )?(?:const |let |var )?([\w$.]+) *[=:] *(?:async )?(?:function\b|\([^()]*\)(?:: [^=]+)? =>)",
        // A method with its access, as in Java and C#.
        r"|^\s+(?:public|private|protected|internal) [^=(;]*?(\w+)\(",
        // A function of C or the shell, which is not indented.
        r"|^(?:[A-Za-z_][\w:<>,*& ]*[ *&])?([A-Za-z_][\w:~]*) ?\((?:[^;]*[,{)]|[^;]*\w|)$",
        r"|^[A-Za-z_][\w:<>,*& ]*[ *&]([A-Za-z_]\w*) ?\(.*\);$",
        // A method of JavaScript, which only its body tells from a call.
        r"|^\s+(?:(?:static|async|get|set) )*\[?([\w$#]+)\]? ?\([^()]*\)(?:: [^=]+)? \{$",
        r#"|^(?i:create (?:or replace )?(?:table|view|function|procedure) (?:if not exists )?)([\w.`"]+)"#
    ))
});
const CONTROL: [&[u8]; 7] = [
    b"if",
    b"for",
    b"while",
    b"switch",
    b"catch",
    b"return",
    b"function",
];
/// A signature says more than a name, and comes before any body.
const OUTLINE_WORTH: f32 = 8.0;

struct Definition<'a> {
    line: Line<'a>,
    name: &'a [u8],
}

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    /// Of a larger text, so many definitions are left out that a sample of them is as good.
    const READ_BYTES: usize = 4 << 20;
    let text = paste.text;
    if !is_code(paste) {
        return None;
    }
    let stretches = sample::stretches(text, 0..text.len(), READ_BYTES);
    let at_least = if stretches.len() > 1 {
        "more than "
    } else {
        ""
    };
    let lines = stretches
        .into_iter()
        .flat_map(|range| sample::lines(text, range));
    let all: Vec<Definition> = lines.filter_map(definition).collect();
    if all.len() < 3 {
        return None;
    }
    let mut reading = Reading::of(0..text.len());
    reading.notes.push(format!(
        "source code with {at_least}{}",
        counted(all.len(), "definition")
    ));
    reading.add(Item::line_at(text, 0, OUTLINE_WORTH).growing(0.75, text.len()));
    let part = |Definition { line, name }| {
        let mut part = Part::at(text, line.start, "defined", name);
        part.depth = line.indent();
        part.head.worth = fading(OUTLINE_WORTH, part.depth, 8);
        part
    };
    let parts = all.into_iter().map(part).collect();
    (reading.is_nested, reading.is_timeless) = (true, true);
    Outline {
        parts,
        telling: &[],
    }
    .add_to(&mut reading, paste);
    Some(reading)
}

fn is_code(paste: &Paste) -> bool {
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^\s*(?://|/\*|\* |\*/|#[ a-z\[!]|@\w|(?:import|from|use|return|if|else|elif|for|while|try|raise|let|end|fi|done|def|class|CREATE|ALTER|SELECT|FROM|WHERE|JOIN|LEFT)\b|--(?: |$)|[\w.\[\]]+ [-+|:]?= )",
            r#"|[{};(\[]$|^\s*[})\]]|^\s+\S+[,)]$|""""#
        ))
    });
    let sample = &paste.sample;
    let code = sample.share(|line| CODE.is_match(line.head()));
    // Python's documentation is indented prose, and may be most of a file.
    let indented = sample.share(|line| line.indent() > 0);
    let defines = || sample.share(|line| definition(*line).is_some());
    let is_diagnostic = |line: &Line| {
        [
            &b": error"[..],
            b": warning",
            b"--> ",
            b"Traceback (",
            b"\tat ",
        ]
        .iter()
        .any(|it| memchr::memmem::find(line.head(), it).is_some())
    };
    (code > 0.5 || code > 0.2 && indented > 0.6 && defines() > 0.01)
        && sample.share(is_diagnostic) < 0.02
        && !paste.is_markdown()
        && !paste.is_build_log()
}

fn definition(line: Line<'_>) -> Option<Definition<'_>> {
    let head = line.head().trim_ascii_end();
    let groups = DEFINITION
        .is_match(head)
        .then(|| DEFINITION.captures(head))??;
    let name = groups.iter().skip(1).flatten().next()?.as_bytes();
    (!CONTROL.contains(&name)).then_some(Definition { line, name })
}
