//! What each maker charges for files, and for text that it has sealed or stored.

use super::Api;
use super::file::File;
use super::layout::Layout;

/// An image whose width and height are unknown is taken for a screenshot.
const SCREENSHOT: (u32, u32) = (1440, 900);
/// A stored item's size is unknown. This is a short reply: a refusal costs less than a needless fold.
pub(super) const STORED_TOKENS: u64 = 250;
/// Of prose and code.
const BYTES_PER_TOKEN: u64 = 4;
/// The key id, nonce and tag around an encrypted text, as Codex reckons them.
const SEAL_BYTES: u64 = 650;
/// Gemini's 32 tokens a second, at the 16 kB a second of a common MP3. Video has more of both.
const RECORDING_BYTES_PER_TOKEN: u64 = 500;

/// The rules of the model that a request goes to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rates {
    eye: Eye,
    /// The reasoning of earlier turns is shown to the model, too.
    pub(super) keeps_reasoning: bool,
}

/// How a model takes an image in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Eye {
    /// OpenAI's older models, and the guess for any other behind its APIs.
    #[default]
    Tiles,
    /// OpenAI's newer models. `auto` is the most patches where no `detail` is given.
    Patches {
        percent: u64,
        auto: u64,
    },
    Claude {
        longest: u64,
        most: u64,
    },
    /// Gemini before 3, and where the model is not named.
    GeminiTiles,
    /// Gemini from 3 on: a budget for each resolution.
    GeminiBudget,
    /// Ollama's own reckoning, by which it truncates.
    Ollama,
}

impl Rates {
    /// The model's name tells its maker, and else the API does.
    pub(super) fn of(api: Api, model: &str, layout: &Layout) -> Self {
        let model = model.to_lowercase();
        let gpt = version(&model, "gpt-");
        let eye = match api {
            Api::Ollama => Eye::Ollama,
            _ if model.contains("claude") => claude(version(&model, "claude")),
            _ if version(&model, "gemini") >= Some((3, 0)) => Eye::GeminiBudget,
            _ if model.contains("gemini") => Eye::GeminiTiles,
            Api::Gemini => Eye::GeminiTiles,
            Api::Messages if gpt.is_none() => claude(None),
            _ => openai(&model, gpt),
        };
        let keeps_reasoning = match layout.string(&["reasoning", "context"]).as_deref() {
            _ if api != Api::Responses => true,
            Some("all_turns") => true,
            Some("current_turn") => false,
            _ => gpt >= Some((5, 6)),
        };
        Self {
            eye,
            keeps_reasoning,
        }
    }

    /// `detail` is OpenAI's word, or Gemini's name of a resolution.
    pub(super) fn file(self, file: File, detail: &str) -> u64 {
        let detail = detail
            .trim_start_matches("MEDIA_RESOLUTION_")
            .to_lowercase();
        match file {
            File::Image(sides) => self.image(sides.unwrap_or(SCREENSHOT), &detail),
            File::Pages(pages) => pages * self.page(),
            File::Recording(bytes) => bytes / RECORDING_BYTES_PER_TOKEN,
            File::Text(bytes) => bytes / BYTES_PER_TOKEN,
        }
    }

    /// The figures are the makers' own.
    fn image(self, (width, height): (u32, u32), detail: &str) -> u64 {
        let image = Sides(width.max(1).into(), height.max(1).into());
        match (self.eye, detail) {
            (Eye::Tiles, "low") => 85,
            (Eye::Tiles, _) => 85 + 170 * image.longest(2048).shortest(768).cells(512),
            (Eye::Patches { percent, auto }, _) => {
                let most = match detail {
                    "low" => 256,
                    "high" => auto.min(2500),
                    "original" => auto.max(10_000),
                    _ => auto,
                };
                (image.cells(32).min(most) * percent).div_ceil(100)
            }
            (Eye::Claude { longest, most }, _) => image.longest(longest).cells(28).min(most),
            (Eye::GeminiTiles, "low") => 64,
            (Eye::GeminiTiles, "medium") => 256,
            (Eye::GeminiTiles, _) => 258 * image.longest(3072).cells(768),
            (Eye::GeminiBudget, "low") => 280,
            (Eye::GeminiBudget, "medium") => 560,
            (Eye::GeminiBudget, "ultra_high") => 2240,
            (Eye::GeminiBudget, _) => 1120,
            (Eye::Ollama, _) => 768,
        }
    }

    /// Gemini charges for a page's image alone. The others add its text: Anthropic names 1,500 to 3,000 tokens.
    fn page(self) -> u64 {
        match self.eye {
            Eye::GeminiTiles => 258,
            Eye::GeminiBudget => 560,
            Eye::Claude { .. } => 2000,
            _ => 1300,
        }
    }
}

/// The tokens of a text that is encrypted in so many characters of base64.
pub(super) fn sealed(chars: usize) -> u64 {
    (chars as u64 * 3 / 4).saturating_sub(SEAL_BYTES) / BYTES_PER_TOKEN
}

fn claude(version: Option<(u64, u64)>) -> Eye {
    let (longest, most) = if version >= Some((4, 7)) {
        (2576, 4784)
    } else {
        (1568, 1568)
    };
    Eye::Claude { longest, most }
}

fn openai(model: &str, gpt: Option<(u64, u64)>) -> Eye {
    let patches = |percent, auto| Eye::Patches { percent, auto };
    let has_small_kin = gpt >= Some((4, 1));
    match gpt {
        _ if model.contains("o4-mini") => patches(172, 1536),
        _ if has_small_kin && model.contains("-nano") => patches(246, 1536),
        _ if has_small_kin && model.contains("-mini") => patches(162, 1536),
        Some(version) if version >= (5, 5) => patches(120, 10_000),
        Some((5, 4)) => patches(120, 2500),
        Some((5, 2..)) => patches(120, 1536),
        _ => Eye::Tiles,
    }
}

/// The major and minor version behind a family's name, as in `claude-opus-4-7` or `gpt-5.6`. A date is neither.
fn version(model: &str, family: &str) -> Option<(u64, u64)> {
    let (_, rest) = model.split_once(family)?;
    let words = rest.split(['-', '.', '@', '[']);
    let mut numbers = words.skip_while(|word| !word.starts_with(|it: char| it.is_ascii_digit()));
    let number = |word: &str| word.parse().ok().filter(|_| word.len() == 1);
    let major = number(numbers.next()?.get(..1)?)?;
    Some((major, numbers.next().and_then(number).unwrap_or(0)))
}

#[derive(Clone, Copy)]
struct Sides(u64, u64);

impl Sides {
    fn longest(self, most: u64) -> Self {
        self.scaled(most, self.0.max(self.1))
    }

    fn shortest(self, most: u64) -> Self {
        self.scaled(most, self.0.min(self.1))
    }

    /// Scaled down so that `side` is at most `most`.
    fn scaled(self, most: u64, side: u64) -> Self {
        let scale = |length: u64| (length * most.min(side) / side).max(1);
        Self(scale(self.0), scale(self.1))
    }

    fn cells(self, cell: u64) -> u64 {
        self.0.div_ceil(cell) * self.1.div_ceil(cell)
    }
}
