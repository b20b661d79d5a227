//! Credentials that need no name: an issuer's prefix, or a place in an address or a command, gives them away.

use std::ops::Range;
use std::sync::LazyLock;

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

pub(super) fn secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PATTERNS: LazyLock<[Regex; 3]> =
        LazyLock::new(|| [SHAPES, PLACES, LEADS].map(|list| pattern(&list.join("|"))));
    let [shapes, places, leads] = &*PATTERNS;
    // `sk-` starts the names of branches and folders too.
    let shaped = groups(shapes, text).filter(|value| !is_words(value.text));
    let led = leads
        .find_iter(text.as_bytes())
        .filter_map(|lead| Value::read(text, lead.end()))
        .filter(|value| !is_port_mapping(value.text));
    let placed = groups(places, text).chain(led);
    shaped
        .chain(placed.filter(|value| !value.is_stand_in()))
        .map(|value| value.range)
}

fn groups<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = Value<'a>> {
    pattern.captures_iter(text.as_bytes()).filter_map(|found| {
        let range = found.iter().skip(1).flatten().next()?.range();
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
