//! What the fuzzer decides: the things that happen in a session, and what goes wrong meanwhile.

use arbitrary::Arbitrary;

use crate::seeded::read;

use crate::seeded::Seeded;
pub use crate::setup::Setup;

const MOST_DEEDS: usize = 40;

#[derive(Clone, Debug)]
pub struct Script {
    pub setup: Setup,
    pub deeds: Vec<Deed>,
}

impl Script {
    pub fn seeded(seed: u64) -> Seeded {
        Seeded::new::<Setup, Deed>(seed, MOST_DEEDS)
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let (setup, deeds) = read(bytes, MOST_DEEDS);
        Self { setup, deeds }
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
    /// The server refuses every request of a turn, and names no cause.
    Outage,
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

impl Call {
    pub fn tool(&self) -> &'static str {
        match self {
            Self::Read(_) => "read",
            Self::Write(_) => "write",
            Self::Fail(_) => "bash",
            Self::Checkpoint => "checkpoint",
            Self::Ask(_) => "rewind",
        }
    }
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Request {
    Rewind(Report),
    RewindByDigest,
    Rescue,
    Fold,
    /// Positions on the surface.
    FoldSpan(u8, u8),
    DropMark,
    /// A position on the surface.
    Keep(u8),
    UnkeepAll,
    Note,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Report {
    Written(Text),
    Empty,
    CutOff,
}

/// What befalls the first commands of an exchange. After a half-written commit, the next is inside its bracket.
#[derive(Arbitrary, Clone, Copy, Debug, Default)]
pub struct Faults([u8; 3]);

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
    /// Most are short, and one in eight is up to 40 KB long.
    pub fn bytes(self) -> usize {
        match usize::from(self.size) {
            size @ ..224 => size * size / 16,
            size => (size - 223) * 1250,
        }
    }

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
        let mut text = line(0);
        for n in 1.. {
            if text.len() >= self.bytes() {
                break;
            }
            text += &line(n);
        }
        text
    }
}
