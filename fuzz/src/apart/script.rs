//! What the users of one server say, and what befalls their requests.

use arbitrary::Arbitrary;

use crate::seeded::read;

use super::server::{Content, Fault, Server};
use crate::seeded::Seeded;

const MOST_DEEDS: usize = 40;
/// How many conversations go on at a time.
pub const SEATS: usize = 4;
/// Of a line of [`Text::write`], by a plain count.
const LINE_TOKENS: u64 = 17;

pub struct Script {
    pub scene: Scene,
    pub deeds: Vec<Deed>,
}

#[derive(Arbitrary, Clone, Copy, Debug, Default)]
pub struct Scene {
    /// Otherwise each conversation is a DSH session, and they share a limit store.
    pub through_relay: bool,
    pub server: Server,
    reserve: u8,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Deed {
    seat: u8,
    kind: u8,
    pub words: Text,
    pub reply: Text,
    faults: [u8; 3],
}

#[derive(Clone, Copy, Debug)]
pub enum Act {
    /// The user speaks, and the model replies.
    Talk,
    /// So many days pass.
    Wait(u64),
    /// The process starts again, with what it has stored.
    Restart,
    /// A new conversation takes the seat.
    Leave,
    /// The server's windows double, once.
    Upgrade,
    /// The server takes any content from now on.
    Relent,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Text {
    size: u8,
    content: u8,
}

pub fn seeded(seed: u64) -> Seeded {
    Seeded::new::<Scene, Deed>(seed, MOST_DEEDS)
}

impl Script {
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let (scene, deeds) = read(bytes, MOST_DEEDS);
        Self { scene, deeds }
    }
}

impl Scene {
    /// The output that every request asks for.
    pub fn reserve(self) -> Option<u64> {
        let window = self.server.least_window();
        [None, Some(256), Some(window / 2), Some(window * 2)][usize::from(self.reserve % 4)]
    }
}

impl Deed {
    pub fn seat(self) -> usize {
        usize::from(self.seat) % SEATS
    }

    pub fn act(self) -> Act {
        match self.kind % 32 {
            26 => Act::Wait(1),
            27 => Act::Wait(8),
            28 => Act::Restart,
            29 => Act::Leave,
            30 => Act::Upgrade,
            31 => Act::Relent,
            _ => Act::Talk,
        }
    }

    /// What befalls the first requests of the turn.
    pub fn faults(self) -> [Option<Fault>; 3] {
        self.faults.map(|byte| match byte % 16 {
            12 | 13 => Some(Fault::Whim),
            14 if byte < 128 => Some(Fault::RateLimit),
            14 => Some(Fault::Overload),
            15 => Some(Fault::FullCache),
            _ => None,
        })
    }
}

impl Text {
    /// Most are up to a fifth of `window`, and one in sixteen is up to a third more than all of it.
    fn tokens(self, window: u64) -> u64 {
        match u64::from(self.size) {
            size @ ..240 => window * size / 1200,
            size => window * (size - 239) / 12,
        }
    }

    /// `nth` makes it differ from every other text. What a server may object to stands in the middle.
    pub fn write(self, nth: usize, window: u64) -> String {
        let line =
            |n| format!("Text {nth} says in line {n} that the ledger must keep whole cents.");
        let mut lines = Vec::from_iter((0..=self.tokens(window) / LINE_TOKENS).map(line));
        if let Some(content) = Content::ALL.get(usize::from(!self.content % 32)) {
            lines.insert(lines.len() / 2, content.spelling().into());
        }
        lines.join("\n")
    }
}
