//! Takes off what clients and gateways put around a server's message: escapes, markup, JSON, and
//! every number that counts something else than a size.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use crate::text::pattern;

const DURATION: &str =
    r"\d+(?:\.\d+)? ?(?:(?:ms|milliseconds?|s|secs?|seconds?|m\d+(?:\.\d+)?s)\b|毫秒|秒)";

/// What to look for and what takes its place, applied in this order. `¶` ends a sentence.
///
/// A match stays as it is if its group `keep` took part: that stands in for look-ahead.
#[rustfmt::skip]
const REWRITES: &[(&str, &str)] = &[
    // Addresses, source positions, ids and times.
    (concat!(
        r#"(?i)\b(?:https?|wss?)://[^ \n"']*[^ \n"'.:,)]|\b\d+(?:\.\d+){3}(?::\d+)?|\blocalhost:\d+"#,
        r"|[\w./-]+\.(?:py|[cm]?[jt]s|go|rs|cc|cpp|java|rb):\d+(?::\d+)?|\b[0-9a-f]{8}-[0-9a-f-]{27}",
        r"|\b\d{4}[-/]\d\d[-/]\d\d(?:T[\d:.,+Z]+)?|\b\d\d:\d\d:\d\d(?:[.,]\d+)?|#\d+",
    ), " "),
    // Bytes. With fewer digits, it is the size of a model.
    (r"\b(\d{4,}) ?B\b", "$1 bytes"),
    // The root of a JSON path, and the packages before a type's name.
    (r"\$[.\[]", " "),
    (r"\b(?:[A-Za-z_]\w*(?:\.|::))+([A-Za-z][a-z]*[A-Z]\w*)", "$1"),
    // gRPC's code for a rate limit is also its code for a size limit. A tool's output is part of the input.
    (r"(?i)resource_?exhausted(.{0,40}message larger than)|(\binput\[\d+\])\.output\b", "$1$2"),
    // A server that asks for a wait hints at a rate limit. A client that tells of its own does not.
    (r"(?i)\b(?:retry|try again)[ -](?:in|after):? {duration}", " ¶ please wait ¶ "),
    (concat!(
        r#"(?i)\b(?:after|took|elapsed|latency|duration|wait(?:ed|ing)|sleeping|back(?:ing )?off|delay"#,
        r#"|retrying|reconnecting|next attempt)(?: for| in)?[ :=]+{duration}|\btimeout["']?[:=] ?\d[\w.]*|\({duration}\)"#,
    ), " "),
    ("{duration}", " seconds "),
    // Numbers that a label marks as no size.
    (r"(?i)\b\d+ (?:retries|attempts|tries|times|lines|rows|steps|events|chunks|requests)\b", " "),
    (concat!(
        r"(?i)(?:\b([a-z]*(?:error|exception))|(?:\b|_)(?:[ptu]?id|errno|err|code|status|http|closed?|port|line|column",
        r"|char|offset|worker|process|thread|task|job|slot|step|rank|attempt|retry|retries|ref)|错误码|状态码|错误|进程)",
        r#"["']?(?:[ :=(\[]|：){1,3}-?\d+(?:(?:/| of )\d+)?(?<keep> ?(?:tokens|bytes|char|images|exceeds|[>+]|,\d{3}|[km]b?\b))?"#,
    ), " $1 "),
    // Error numbers and statuses that open a message, and the close codes of WebSockets.
    (r#"(^\s*|["'] ?|[:.)\] ] +|\n\s*|，)(?:(?:\d{3,}: *)+|[\[<(]\d{3,}[\]>)]:? )|([a-z])\[\d+\]: (?:\d{3,}: *)*"#, "$1$2 "),
    (r#"(?i)(^\s*|["' ])[45]\d\d (-|\{|bad |internal |service |client |server |gateway )"#, "$1$2"),
    (r"(?i)^\s*[45]\d\d\b(?<keep> ?(?:tokens|images|>))?", " "),
    (r"(?:sent |received )?\b10[01]\d (\([a-z ]+\))", " $1 ¶ "),
    // Any other `key=number`, unless the key speaks of a size.
    (concat!(
        r"(?i)\b(?:(?<keep>\w*(?:tok|len|size|ctx|context|limit|max|prompt|input|output|got|requested|actual|current",
        r#"|total|value|byte|char|keep|window|count|given|image|completion|allowed)\w*)|\w+)(?:=|["'] ?: ?)-?\d[\d.]*"#,
    ), " "),
    // A count of list items or of cache pages is no size either.
    (r"(?i)\b\d[\d,]*[ -]((?:items|elements|entries|messages?|turns|(?:cache |kv )?(?:pages|blocks|slots))\b|条)(?<keep> tokens)?", " items $1"),
    // Other ways to write a limit or a comparison.
    (r"(?i)[\[(] ?[01], ?(\d+) ?[\])]|\b(?:between [01] and |[01] ?(?:to|~|-|\.\.=?) ?)(\d{3,})", " up to $1$2 "),
    (r"\(more than [^()]*upper bound[^()]*\)", " "),
    (r"(\d) million\b", "${1}m"),
    (r"\b\d+ ?\* ?\d+ ?=", " "),
    (r"(\d\)? ?(?:tokens )?(?:is )?)(?:>=|≥)", "$1 > "),
    (r"(?i)\bimage\(s\)", "images"),
    (r"\b(vs)\.|\bi\.e\.", "$1"),
    // A log line's level.
    (r"\b(?:ERROR|FATAL|WARN(?:ING)?)\b", " ¶ "),
    // The ends of sentences, and the parts of a JSON or HTML body.
    (concat!(
        r#"</[a-zA-Z0-9]+>|\b(?:[a-zA-Z_]*(?:[mM]essage|msg)|detail|error|type|raw|body|text)["'] *:"#,
        r#"|param["'] *: *["'][^"']*["']|["'] *, *["']|[{}|]|。|！| · |[.!?]?\r?\n|[.!?](?: |$)"#,
    ), " ¶ "),
    // The words of a name in camel case.
    (r"(?<keep>(?:[KMG]i|k)B\b)|([a-z])([A-Z])", "$2 $3"),
];

/// The message in lower case, without its wrapper.
pub(super) fn strip(text: &str) -> String {
    static COMPILED: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let compile = |source: &str| pattern(&source.replace("{duration}", DURATION));
        REWRITES
            .iter()
            .map(|(from, to)| (compile(from), *to))
            .collect()
    });
    let mut text = unescape(text.trim_end());
    for (from, to) in COMPILED.iter() {
        let rewrite = |found: &Captures| {
            let mut rewritten = Vec::new();
            let is_kept = found.name("keep").is_some();
            found.expand(if is_kept { "$0" } else { to }.as_bytes(), &mut rewritten);
            rewritten
        };
        text = from.replace_all(&text, rewrite).into_owned();
    }
    String::from_utf8_lossy(&text).to_lowercase()
}

/// The HTTP status that leads a text, and each that it gives as one: `413 …`, `Error code: 429 - …`.
pub(super) fn statuses(text: &str) -> impl Iterator<Item = u16> {
    static STATUS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)(?:^\W*|(?:status|http(?:/[\d.]+)?|code|error|exception|response|failed|returned|answered|responded(?: with)?)\W{1,4})",
            r"(4[0-3]\d|451|499|5[02]\d)\b(?<size> ?(?:tokens|bytes|char|images|[>+]|[,.]\d))?",
        ))
    });
    STATUS
        .captures_iter(text.as_bytes())
        .filter(|found| found.name("size").is_none())
        .filter_map(|found| text.get(found.get(1)?.range())?.parse().ok())
}

/// Undoes JSON's and HTML's escapes, however often they were applied, and drops colours and opening tags.
fn unescape(text: &str) -> Vec<u8> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"\\+(?:u(?<hex>[0-9a-fA-F]{4})|(?<letter>[nrt]))?|&(?<entity>gt|lt|quot|#39);",
            r"|(?<tag><[a-zA-Z!][^<>]{0,200}>)|\x1b\[[\d;]*m",
        ))
    });
    let plain = |found: &Captures| {
        let group = |name| str::from_utf8(found.name(name)?.as_bytes()).ok();
        let coded = group("hex").and_then(|hex| char::from_u32(u32::from_str_radix(hex, 16).ok()?));
        let named = match group("letter").or(group("entity")).or(group("tag")) {
            Some("n") => "\n",
            Some("gt") => ">",
            Some("lt") => "<",
            Some(_) => " ",
            None => "",
        };
        coded.map_or_else(|| named.to_owned(), String::from)
    };
    ESCAPE.replace_all(text.as_bytes(), plain).into_owned()
}
