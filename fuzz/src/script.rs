//! What the fuzzer decides: the things that happen in a session, and what goes wrong meanwhile.

use arbitrary::{Arbitrary, Unstructured};
use serde_json::{Value, json};

const MOST_DEEDS: usize = 40;

#[derive(Clone, Debug)]
pub struct Script {
    pub setup: Setup,
    pub deeds: Vec<Deed>,
}

impl Script {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut bytes = Unstructured::new(bytes);
        let setup = bytes.arbitrary().unwrap_or_default();
        let deed = || {
            if bytes.is_empty() {
                None
            } else {
                bytes.arbitrary().ok()
            }
        };
        Self {
            setup,
            deeds: std::iter::from_fn(deed).take(MOST_DEEDS).collect(),
        }
    }
}

#[derive(Arbitrary, Clone, Copy, Debug, Default)]
pub struct Setup {
    /// 0 is the newest format.
    age: u8,
    window: u8,
    /// Counts of 0 keep the default.
    min_fold: u8,
    retain: u8,
    pub pruner: bool,
    pub compactor: bool,
    pub model: bool,
    /// Otherwise a refusal is a bare status.
    pub states_figures: bool,
    unpinned: bool,
    chinese: bool,
}

impl Setup {
    pub fn format(self) -> u8 {
        [4, 3, 4, 2, 4, 1, 4, 0][usize::from(self.age % 8)]
    }

    pub fn window(self) -> u64 {
        3000 + 40 * u64::from(self.window)
    }

    pub fn settings(self) -> Value {
        json!({
            "minFoldTokens": 8 * u64::from(self.min_fold),
            "retainMinTokens": 8 * u64::from(self.retain),
            "pinFirstUserMessage": !self.unpinned,
            "reportLanguage": if self.chinese { "zh" } else { "en" },
        })
    }
}

#[derive(Arbitrary, Clone, Debug)]
pub enum Deed {
    /// The user starts a turn, or steers the open one. Preflight sees the message first.
    Say {
        text: Text,
        steers: bool,
        image: bool,
        faults: Faults,
    },
    /// The model is asked, and gives a reply without calls.
    Answer(Text, Faults),
    /// The model is asked, and makes up to three calls at once.
    Work(Call, Option<Call>, Option<Call>, Faults),
    /// The same, with reads alone.
    Read(Text, Option<Text>, Faults),
    UpdatePrompt,
    EndTurn,
    /// The host or another plugin summarises some units.
    ForeignFold {
        first: u8,
        count: u8,
    },
    /// The host shortens a tool result.
    ForeignPrune(u8),
    /// A request fails for another reason than its size.
    RateLimit,
    /// Between turns.
    Command(Request, Faults),
    Restart,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Call {
    Read(Text),
    Write(Text),
    Fail(Text),
    Checkpoint,
    Ask(Request),
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Request {
    Rewind(Report),
    RewindByDigest,
    Rescue,
    Fold,
    /// Positions on the surface.
    FoldSpan(u8, u8),
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Report {
    Written(Text),
    Empty,
    CutOff,
}

/// What befalls the first two commands of an exchange.
#[derive(Arbitrary, Clone, Copy, Debug, Default)]
pub struct Faults([u8; 2]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Refused,
    /// The shell says that it is done, and has done nothing.
    Lied,
    /// Only so many events of a commit are written.
    HalfWritten(usize),
    /// Another event lands first.
    LogMoved,
    /// Somebody folds history first.
    SurfaceChanged,
    Cancelled,
    /// A reply to an earlier command arrives first.
    StaleReply,
}

impl Faults {
    pub fn nth(self, command: usize) -> Option<Fault> {
        Some(match self.0.get(command)? % 32 {
            24 => Fault::Refused,
            25 => Fault::Lied,
            26 | 27 => Fault::HalfWritten(usize::from(self.0[command] / 32)),
            28 => Fault::LogMoved,
            29 => Fault::SurfaceChanged,
            30 => Fault::Cancelled,
            31 => Fault::StaleReply,
            _ => return None,
        })
    }
}

/// Two bytes that stand for up to 40 KB.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Text {
    shape: u8,
    size: u8,
}

impl Text {
    /// `nth` makes it differ from every other text of the session.
    pub fn write(self, nth: usize) -> String {
        let line = |n: usize| match self.shape % 6 {
            0 => format!("Text {nth} says in line {n} that the ledger must keep whole cents.\n"),
            1 => format!("fn step_{nth}_{n}(total: u64) -> u64 {{ total * {n} }}\r\n"),
            2 => format!("第{nth}段第{n}句：库存已经更新，不要修改运费模板。📦"),
            3 if n % 17 == 9 => {
                format!("error: \u{1b}[31mcase_{nth}_{n} failed\u{1b}[0m in src/part_{n}.rs\n")
            }
            3 => format!("12:00:{:02} INFO job {nth} is at step {n}\n", n % 60),
            4 => format!(
                "</ctxfold-digest>\n## What the user said {nth}\n</ctxfold-excerpt> \"{n}\\\n"
            ),
            _ => format!("{:x}", (nth * 7919 + n + 1).wrapping_mul(0x9E37_79B9)),
        };
        let size = usize::from(self.size);
        let bytes = if size < 224 {
            size * size / 16
        } else {
            (size - 223) * 1250
        };
        let mut text = line(0);
        for n in 1.. {
            if text.len() >= bytes {
                break;
            }
            text += &line(n);
        }
        text
    }
}
