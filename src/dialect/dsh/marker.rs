//! A fold as the person reads it in the host's chat, which renders its record's summary as Markdown.

use std::fmt::Write;

/// The headline, then the digest without its frame, and with nothing in it that Markdown would take for its own.
pub(super) fn markdown(headline: &str, digest: &str) -> String {
    let mut text = format!("**{}**\n\n", escaped(headline));
    let is_frame = |line: &&str| line.starts_with("<ctxfold-") || line.starts_with("</ctxfold-");
    for line in digest.lines().filter(|line| !is_frame(line)) {
        let words = line.trim_start();
        // Writing to a string cannot fail.
        let _ = match line.strip_prefix("## ") {
            Some(heading) => write!(text, "\n#### {}\n\n", escaped(heading)),
            None if words.is_empty() => writeln!(text),
            // Markdown drops leading spaces, and joins lines that do not end in two.
            None => {
                let indent = "\u{A0}".repeat(line.len() - words.len());
                writeln!(text, "{indent}{}  ", escaped(words))
            }
        };
    }
    text
}

fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut is_start = true;
    for c in text.chars() {
        let opens_a_block = is_start && matches!(c, '#' | '-' | '+' | '=' | '.' | ')');
        if opens_a_block
            || matches!(
                c,
                '\\' | '`' | '*' | '_' | '[' | '<' | '>' | '&' | '~' | '|' | '$'
            )
        {
            escaped.push('\\');
        }
        escaped.push(c);
        is_start &= c.is_ascii_digit();
    }
    escaped
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_frame_goes_and_a_sessions_text_stays_text() {
        let digest =
            "<ctxfold-digest v=\"1\">\n## Talk\n[7] see __init__ <b>\n  1. one\n</ctxfold-digest>";
        assert_eq!(
            super::markdown("Folded.", digest),
            "**Folded.**\n\n\n#### Talk\n\n\\[7] see \\_\\_init\\_\\_ \\<b\\>  \n\u{A0}\u{A0}1\\. one  \n"
        );
    }
}
