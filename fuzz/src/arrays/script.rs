//! What callers of a model API do, and the server that they meet.

use arbitrary::Arbitrary;

use crate::seeded::read;
use ctxfold::Api;

use super::apis::{ALL_APIS, Server, Style, Thinking, Wording};
use crate::seeded::Seeded;

/// Each deed reads the whole history several times, so a script's cost grows with the square of this.
const MOST_DEEDS: usize = 24;

#[derive(Debug)]
pub struct Script {
    pub scene: Scene,
    pub deeds: Vec<Deed>,
}

#[derive(Arbitrary, Clone, Copy, Debug, Default)]
pub struct Scene {
    api: u8,
    style: u8,
    window: u8,
    wording: u8,
    thinking: u8,
    density: u8,
    quirk: u8,
    reports_usage: bool,
    pub knows_window: bool,
    pub marks_cache: bool,
    pub offers_recall: bool,
    pub through_relay: bool,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Deed {
    /// A request, and a reply in words.
    Answer(Prompt, Size),
    /// A request, and a reply with calls.
    Call(Prompt, Step),
    Calls(Prompt, [Step; 3]),
    /// A request, and a reply that calls the recall tool.
    Recall(Prompt, u8),
    /// A request whose answer is dropped, and whose new words are taken back.
    Retract(Prompt),
    /// The history goes back to before an earlier request.
    Regenerate(u8),
    /// An earlier message of the user's gets other words.
    Edit(u8),
    /// Another caller goes on from here, or an earlier one comes back.
    Switch(u8),
    /// The conversation is saved, and loaded into a new one.
    Restart,
    /// A request with one byte changed or its end cut off.
    Mangle(u16, Option<u8>),
    Act(Act),
}

/// What only the owner of a `Conversation` can do.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Act {
    Checkpoint,
    Rewind { with_report: bool },
    Fold(Option<(u8, u8)>),
    Undo,
    Keep(u8),
    Note,
}

/// What the caller adds before a request.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Prompt {
    pub size: Size,
    /// The user speaks also where results would do.
    pub interrupts: Rare,
    pub has_image: Rare,
    pub has_system_message: Rare,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Step {
    pub result: Size,
    pub has_long_arguments: Rare,
    pub has_image: Rare,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Size(u8);

impl Size {
    /// Most texts are a small share of any window, and a few are larger than all.
    pub fn tokens(self) -> usize {
        match usize::from(self.0) {
            size @ ..240 => 1 + size * 6,
            size => (size - 239) * 1000,
        }
    }
}

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Rare(u8);

impl Rare {
    pub fn holds(self) -> bool {
        self.0 % 8 == 7
    }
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

fn pick<T: Copy>(choices: &[T], nth: u8) -> T {
    choices[usize::from(nth) % choices.len()]
}

impl Scene {
    pub fn api(self) -> Api {
        pick(&ALL_APIS, self.api)
    }

    pub fn style(self) -> Style {
        pick(&[Style::Compact, Style::Indented, Style::Bare], self.style)
    }

    pub fn server(self) -> Server {
        let wording = pick(
            &[Wording::Figures, Wording::Plain, Wording::Unexplained],
            self.wording,
        );
        // The deepest trial leaves 8,000 tokens of history. A server that refuses that too is rightly given up.
        let least_window = if wording == Wording::Unexplained {
            17_000
        } else {
            7000
        };
        let thinking = [Thinking::Free, Thinking::Bound, Thinking::Demanded];
        Server {
            window: least_window + 24 * u64::from(self.window),
            wording,
            thinking: pick(&thinking, self.thinking),
            density: 80 + u64::from(self.density) / 4,
            counts_reserve: self.quirk & 1 != 0,
            reports_usage: self.reports_usage,
            alternates: self.quirk & 2 != 0 && !matches!(self.api(), Api::Responses | Api::Gemini),
            most_bytes: if self.quirk >= 224 {
                60_000
            } else {
                usize::MAX
            },
        }
    }
}
