//! Credentials, found by their issuer's prefix or by the name that they are given.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

const MARK: &str = "[redacted]";

/// How far before a part a credential may begin: a 4,096-bit private key takes 3,300 bytes.
const BEFORE: usize = 4096;
/// How much past a part it takes to recognise a credential that begins in it.
const AFTER: usize = 512;

/// Each pattern has one group, the secret itself. An escape or a colour code may stand right before it.
const CERTAIN: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*((?:[\w\s+/=\\:,]|-\w)+)",
    r"(?:\b|\\[nt]|\x1b\[[\d;]*[mK])((?:sk-|[sr]k_live_|[sr]k_test_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|AIza|pypi-Ag)[\w-]{16,})",
    r"(?:\b|\\[nt]|\x1b\[[\d;]*[mK])((?:hf|npm)_[A-Za-z0-9]{30,}|A[KS]IA[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.[\w-]{8,}[\w.-]*)",
    r"://[^\s:/@]*:([^\s/@]+)@",
    r#"(?i:authorization)[\\"']*[:=][ \\"']*(?i:basic|bearer|token) +([\w.~+/=-]{8,})"#,
];

/// A value after a telling name. It may as well be code, so [`is_literal_secret`] decides.
const NAMED: &str = concat!(
    r#"(?:(?i:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|secret|private|account)[_-]?key)"#,
    r#"[\\"']*[ \t]*(?::=|=>|[:=])|--(?:password|token|api-key) |Bearer |"#,
    r#"(?u:(?:密码|密钥|口令|令牌) ?(?:[:=：]|是|为))|(?i:password|api key) is )"#,
    r#"[ \t]*(?:\\?"([^"\\\n]+)\\?"|'([^'\n]+)'|([!#-&(-+\--:<-\[\]-_a-~]+))"#,
);

/// Compiles a pattern that is part of the source. Classes are ASCII, which compiles and runs fastest.
#[expect(
    clippy::expect_used,
    reason = "no input reaches a pattern, and the tests compile each one"
)]
pub(crate) fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source)
        .unicode(false)
        .build()
        .expect("a valid pattern")
}

/// The text with its credentials replaced by a mark, on as many lines as before.
pub(crate) fn redact(text: &str) -> String {
    redact_part(text, 0..text.len())
}

/// A part of a text, without any piece of a credential that crosses its ends. Only its surroundings are read.
pub(crate) fn redact_part(text: &str, part: Range<usize>) -> String {
    let (mut at, end) = (
        text.ceil_char_boundary(part.start),
        text.floor_char_boundary(part.end),
    );
    let from = at.saturating_sub(BEFORE);
    let around = text
        .as_bytes()
        .get(from..text.len().min(end.saturating_add(AFTER)))
        .unwrap_or_default();
    let mut clean = String::with_capacity(end.saturating_sub(at));
    for secret in secrets(around) {
        let (start, stop) = ((from + secret.start).max(at), (from + secret.end).min(end));
        if start < stop {
            clean.extend([text.get(at..start).unwrap_or_default(), MARK]);
            clean.extend(text.get(start..stop).unwrap_or_default().matches('\n'));
            at = stop;
        }
    }
    clean + text.get(at..end).unwrap_or_default()
}

/// In order of their starts. They may overlap.
fn secrets(text: &[u8]) -> Vec<Range<usize>> {
    static PATTERNS: LazyLock<[Regex; 2]> =
        LazyLock::new(|| [pattern(&CERTAIN.join("|")), pattern(NAMED)]);
    let [certain, named] = &*PATTERNS;
    let secret =
        |found: regex::bytes::Captures| Some(found.iter().skip(1).flatten().next()?.range());
    let mut secrets: Vec<_> = certain.captures_iter(text).filter_map(secret).collect();
    let named = named.captures_iter(text).filter_map(secret);
    secrets.extend(named.filter(|value| is_literal_secret(text, value)));
    secrets.sort_by_cached_key(|secret| secret.start);
    secrets
}

/// Tells `password=hunter2` from `password = read_password()`, `token: string` and `TOKEN=$TOKEN`.
fn is_literal_secret(text: &[u8], range: &Range<usize>) -> bool {
    static CODE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^[$<{\[%*&(/~.=:]|^[A-Za-z_][\w.:]*[(\[<]|^[A-Za-z_]+(\.[A-Za-z_]\w*)+\W*$|^[A-Z]+(_[A-Z]+)+$",
        )
    });
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?i:passw(or)?d|passphrase|secret)(=|[ :=\\"']*["'])$|[A-Z]: $"#)
    });
    let value = text.get(range.clone()).unwrap_or_default();
    let name = text
        .get(range.start.saturating_sub(24)..range.start)
        .unwrap_or_default();
    let has = |class: fn(&u8) -> bool| value.iter().any(class);
    let looks_random =
        has(u8::is_ascii_digit) && (has(u8::is_ascii_alphabetic) || value.len() >= 8);
    value.len() >= 6
        && !CODE.is_match(value)
        && (PASSWORD.is_match(name)
            || !has(u8::is_ascii_whitespace) && (looks_random || value.len() >= 24))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Built here, so that no scanner takes the source for a leak.
    fn key(prefix: &str) -> String {
        format!("{prefix}{}", "Zq7".repeat(12))
    }

    #[test]
    fn credentials_go() {
        for prefix in [
            "sk-",
            "sk-ant-",
            "ghp_",
            "github_pat_",
            "xoxb-",
            "hf_",
            "AIza",
            "eyJhbGciOiJI.",
        ] {
            assert_eq!(
                redact(&format!("用{} now", key(prefix))),
                "用[redacted] now"
            );
            assert_eq!(
                redact(&format!("\x1b[1m{0} \\n{0}", key(prefix))),
                "\x1b[1m[redacted] \\n[redacted]"
            );
        }
        for (text, clean) in [
            ("DB_PASSWORD=swordfish make", "DB_PASSWORD=[redacted] make"),
            ("DB_PASSWORD: swordfish", "DB_PASSWORD: [redacted]"),
            (
                r#"{"password": "correct horse"}"#,
                r#"{"password": "[redacted]"}"#,
            ),
            (
                r#"{\"apiKey\":\"a1b2c3d4\"}"#,
                r#"{\"apiKey\":\"[redacted]\"}"#,
            ),
            (
                "postgres://app:s3cret@db/main",
                "postgres://app:[redacted]@db/main",
            ),
            (
                "-H 'Authorization: Basic dXNlcjpwYXNz'",
                "-H 'Authorization: Basic [redacted]'",
            ),
            ("login --token a1b2c3d4e5", "login --token [redacted]"),
            ("the password is hunter22", "the password is [redacted]"),
            (
                "数据库密码：hunter22，别外传",
                "数据库密码：[redacted]，别外传",
            ),
        ] {
            assert_eq!(redact(text), clean);
        }
    }

    #[test]
    fn code_and_prose_stay() {
        for text in [
            "let token = lexer.next_token();",
            "password: string",
            "TOKEN=$GITHUB_TOKEN",
            "apiKey: process.env.API_KEY,",
            "max_token = 100000",
            "the password is required",
            "if token == other1 {",
            "a task-management-dashboard-v2 at http://localhost:8080/a@b",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn a_private_key_goes_and_its_lines_stay() {
        let text = format!(
            "-----BEGIN {0}-----\n{1}\n{1}\n-----END {0}-----\nok",
            "RSA PRIVATE KEY",
            key("")
        );
        let clean = redact(&text);
        assert!(
            !clean.contains("Zq7") && clean.ends_with("KEY-----\nok"),
            "{clean}"
        );
        assert_eq!(clean.lines().count(), text.lines().count());
    }

    #[test]
    fn no_cut_shows_a_piece() {
        let text = format!("钥匙 {} 完", key("sk-"));
        for cut in 0..=text.len() {
            let parts = redact_part(&text, 0..cut) + &redact_part(&text, cut..text.len());
            assert!(!parts.contains(['Z', 'q', '7']), "{parts}");
        }
    }
}
