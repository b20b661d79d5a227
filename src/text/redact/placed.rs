//! Credentials that need no name: an issuer's prefix, or a place in an address or a command, gives them away.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;

use super::pattern;
use super::value::{Value, is_words};

/// Each pattern has one group, the secret itself. An escape or a colour code may stand right before it.
const SHAPES: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*((?:[\w\s+/=\\:,]|-\w)+)",
    concat!(
        r"(?:\b|\\[nt]|\x1b\[[\d;]*[mK])(",
        r"(?:sk-|[sr]k_live_|[sr]k_test_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|AIza|GOCSPX-|pypi-Ag)[\w-]{16,}",
        r"|(?:hf|npm|gsk|shpat|dop_v1)_[A-Za-z0-9]{30,}|A[KS]IA[A-Z0-9]{16}\b",
        r"|(?:eyJ|SG\.)[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]+)*)",
    ),
    r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{20,})",
    // A key in the place of an address's user.
    r"://([A-Za-z0-9]{24,})@",
];

/// As [`SHAPES`], but words count too, and a variable may stand there.
const PLACES: &[&str] = &[
    // In an address, up to the last `@`. Digits before a path or a query are a port.
    r#"://[^\s:/"']*:(\d+|\d*[^\s\d/"'?#,][^\s/"']*|\d*[^\s\d/"'?#,][^\s"'@]*[^\s"'@/=])@[\w\[$]"#,
    r#"\bidentified\s+(?:with \w+ )?by\s+'([^'\s]+)'"#,
    r#"\bBearer +([\w.~+/=-]*\d[\w.~+/=-]{6,})"#,
    r#"\w:([^\s:"']+)@(?:tcp|unix)\("#,
    r#"(?i:authorization)[\\"']*[:=][ \\"']*(?i:basic|bearer|token) +([\w.~+/=-]{8,})"#,
    r#"\b(?:curl|wget)\b[^\n|;]* (?:-u *|--(?:proxy-)?user[ =]+)[\\"']*[^\s:"']*:([^\s"'\\]+)"#,
    r#"\becho (?:-n )?[\\"']*([^\s"'\\|]+)[\\"']* *\| *(?:sudo -S|[^\n|]*--password-stdin)"#,
    r#"\becho [\\"']*\w+:([^\s"'\\|]+)[\\"']* *\| *(?:sudo )?chpasswd"#,
    // After a user's name.
    r#"(?:\bauth ?= ?|BasicAuth)\(["'][^\s"']+["'], *["']([^\s"']+)["']"#,
    r"\b[Cc]red(?:ential)?s(?::| are) +[A-Za-z][\w.@-]*(?::| / )([^\s/:]{5,}[^\s/:.,])",
];

/// What stands right before a password. A short option means one only to certain programs.
const LEADS: &[&str] = &[
    r"\b(?:mysql|mariadb)(?:-?dump|-?admin)?(?: [^\n|;&]*?)? -p",
    r"\bsshpass +-p *",
    r"\b(?:(?:docker|podman|registry|az|oc) login|mongo(?:sh|dump|restore|export|import)?)(?: +-[^p\s]\S*(?: +[^-\s]\S*)?| +[\w.:/-]*[.:/]\S*)* +-p +",
    r"\bredis-cli(?: [^\n|;&]*?)? -a +",
    r"\b(?:sqlcmd|zip|unzip|mosquitto_[ps]ub)(?: [^\n|;&]*?)? -P +",
    r"\bldap[a-z]+(?: [^\n|;&]*?)? -w +",
    r"\bhtpasswd -[a-zA-Z]*b[a-zA-Z]* \S+ \S+ ",
    r" -pass(?:in|out)? pass:| -(?:store|key)pass ",
    r"(?m:^)(?:requirepass|masterauth) |\blogin \S+\s+password ",
    r"\bIDENTIFIED\s+(?:WITH \w+ )?BY\s+",
];

/// Patterns that are looked for together, and then each by itself.
///
/// In one search, a pattern that reads to the end of a line would do so again for each match of another.
struct Patterns {
    sources: &'static [&'static str],
    any: Regex,
    each: OnceLock<Vec<Regex>>,
}

impl Patterns {
    fn new(sources: &'static [&'static str]) -> Self {
        Self {
            sources,
            any: pattern(&sources.join("|")),
            each: OnceLock::new(),
        }
    }

    /// None, for the many texts in which none would match.
    fn to_try(&self, text: &str) -> impl Iterator<Item = &Regex> + use<'_> {
        let compiled = || self.sources.iter().copied().map(pattern).collect();
        let is_found = self.any.is_match(text.as_bytes());
        is_found
            .then(|| self.each.get_or_init(compiled))
            .into_iter()
            .flatten()
    }
}

pub(super) fn secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PATTERNS: LazyLock<[Patterns; 3]> =
        LazyLock::new(|| [SHAPES, PLACES, LEADS].map(Patterns::new));
    let [shapes, places, leads] = &*PATTERNS;
    // `sk-` starts the names of branches and folders too.
    let shaped = groups(shapes, text).filter(|value| !is_words(value.text));
    let led = leads
        .to_try(text)
        .flat_map(|lead| lead.find_iter(text.as_bytes()))
        .filter_map(|lead| Value::read(text, lead.end()))
        .filter(|value| !is_port_mapping(value.text));
    let placed = groups(places, text).chain(led);
    shaped
        .chain(placed.filter(|value| !value.is_stand_in()))
        .map(|value| value.range)
}

fn groups<'a>(patterns: &'a Patterns, text: &'a str) -> impl Iterator<Item = Value<'a>> {
    let found = patterns
        .to_try(text)
        .flat_map(|it| it.captures_iter(text.as_bytes()));
    found.filter_map(|found| {
        let range = found.get(1)?.range();
        Some(Value {
            text: text.get(range.clone())?,
            range,
            ..Value::default()
        })
    })
}

/// After `docker run --name mysql`, `-p` publishes a port.
fn is_port_mapping(text: &str) -> bool {
    text.rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_ok())
}
