//! A model server with limits and habits of its own. It shares no code with the engine, and no way of counting.

use arbitrary::Arbitrary;
use ctxfold::text::Failure;

use crate::world::Weight;

/// What the server is sent, by its own count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub tokens: u64,
    pub bytes: u64,
    pub images: u64,
    /// The output that the request reserves.
    pub reserve: u64,
}

#[derive(Clone, Debug)]
pub enum Answer {
    /// With the prompt's tokens as the server reports them, if it does.
    Accepted(Option<u64>),
    Refused(Failure),
}

#[derive(Arbitrary, Clone, Copy, Debug, Default)]
pub struct Server {
    window: u8,
    wording: Wording,
    usage: Usage,
    /// How many more or fewer tokens than most tokenizers its own makes.
    density: u8,
    /// The reserved output counts against the window.
    counts_reserve: bool,
    quirk: u8,
}

#[derive(Arbitrary, Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Wording {
    #[default]
    Figures,
    /// The same, with the prompt and the output apart.
    Itemised,
    /// It blames the size, and states no figure.
    Vague,
    /// A proxy's 413. It sees only the body, so the reserved output does not count.
    BareStatus,
    Unexplained,
}

#[derive(Arbitrary, Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Usage {
    #[default]
    Exact,
    Absent,
    /// Only what is new since the previous request.
    Uncached,
}

/// One in eight servers has each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// It drops what does not fit, and says nothing.
    Truncates,
    LimitsBytes,
    LimitsImages,
    /// Of a request that is too large it keeps half its window, as Ollama does.
    KeepsHalf,
}

/// The size of every image's file, which is sent as base64.
pub const IMAGE_BYTES: u64 = 30_000;
/// The line that names an image. It stays when the image is dropped.
pub const LABEL_TOKENS: u64 = 45;
pub const LABEL_BYTES: u64 = 180;
const IMAGE_TOKENS: u64 = 200;
/// The chat template around each message.
const MESSAGE_TOKENS: u64 = 5;
const MOST_BYTES: u64 = 150_000;
const MOST_IMAGES: u64 = 2;

impl Server {
    /// One in four is below 6,200 tokens.
    pub fn window(self) -> u64 {
        match self.quirk / 8 % 4 {
            3 => 2048 + 16 * u64::from(self.window),
            _ => 6000 + 40 * u64::from(self.window),
        }
    }

    pub fn quirk(self) -> Option<Quirk> {
        let quirks = [
            Quirk::Truncates,
            Quirk::LimitsBytes,
            Quirk::LimitsImages,
            Quirk::KeepsHalf,
        ];
        quirks.get(usize::from(!self.quirk % 8)).copied()
    }

    /// How much it keeps of a request that is too large, unless it refuses that.
    fn keeps(self) -> Option<u64> {
        match self.quirk()? {
            Quirk::Truncates => Some(self.window()),
            Quirk::KeepsHalf => Some(self.window() / 2),
            _ => None,
        }
    }

    /// Whether every refusal names the limit and the request's size.
    pub fn states_figures(self) -> bool {
        matches!(self.wording, Wording::Figures | Wording::Itemised) && self.quirk().is_none()
    }

    /// Whether a refusal for size says that it is one.
    pub fn explains_itself(self) -> bool {
        self.wording != Wording::Unexplained || self.keeps().is_some()
    }

    /// Its tokenizer makes 80% to 130% of a plain count.
    pub fn weigh(self, weight: Weight, messages: usize, reserve: u64) -> Request {
        let percent = 80 + (u64::from(self.density) + 20) % 51;
        let text = (weight.tokens * percent).div_ceil(100);
        Request {
            tokens: text + MESSAGE_TOKENS * messages as u64 + IMAGE_TOKENS * weight.images,
            bytes: weight.bytes + IMAGE_BYTES * 4 / 3 * weight.images,
            images: weight.images,
            reserve,
        }
    }

    /// Whether the whole request reaches the model.
    pub fn takes(self, request: Request) -> bool {
        self.refusal(request).is_none() && self.taken(request) <= self.window()
    }

    /// `previous` is the tokens of the last request that was accepted.
    pub fn answer(self, request: Request, previous: u64) -> Answer {
        if let Some(failure) = self.refusal(request) {
            return Answer::Refused(failure);
        }
        Answer::Accepted(match self.usage {
            _ if request.tokens > self.window() => self.keeps(),
            _ if self.keeps().is_some() => Some(request.tokens),
            Usage::Exact => Some(request.tokens),
            Usage::Absent => None,
            Usage::Uncached => Some(
                request
                    .tokens
                    .checked_sub(previous)
                    .unwrap_or(request.tokens),
            ),
        })
    }

    fn taken(self, request: Request) -> u64 {
        let counts_reserve =
            self.counts_reserve && self.wording != Wording::BareStatus && self.keeps().is_none();
        request.tokens + if counts_reserve { request.reserve } else { 0 }
    }

    fn refusal(self, request: Request) -> Option<Failure> {
        let (window, taken, tokens) = (self.window(), self.taken(request), request.tokens);
        let (status, message) = match (self.quirk(), self.wording) {
            (Some(Quirk::Truncates | Quirk::KeepsHalf), _) => return None,
            (Some(Quirk::LimitsBytes), _) if request.bytes > MOST_BYTES => {
                (413, "Request Entity Too Large".into())
            }
            (Some(Quirk::LimitsImages), _) if request.images > MOST_IMAGES => (
                400,
                format!("At most {MOST_IMAGES} image(s) may be provided in one request."),
            ),
            _ if taken <= window => return None,
            (_, Wording::Figures) if taken == tokens => (
                400,
                format!("prompt is too long: {tokens} tokens > {window} maximum"),
            ),
            (_, Wording::Figures | Wording::Itemised) => {
                let output = taken - tokens;
                (
                    400,
                    format!(
                        "This model's maximum context length is {window} tokens. However, you requested {taken} tokens ({tokens} in the messages, {output} in the completion)."
                    ),
                )
            }
            (_, Wording::Vague) => (
                400,
                "The input exceeds the context window of this model.".into(),
            ),
            (_, Wording::BareStatus) => (413, "Request Entity Too Large".into()),
            (_, Wording::Unexplained) => (400, "Declined (E13).".into()),
        };
        Some(Failure {
            message,
            code: None,
            status: Some(status),
        })
    }
}

/// A plain count: each run of one kind of character is cut into pieces of a usual length.
pub fn count(text: &str) -> u64 {
    let kind = |c: char| match c {
        'a'..='z' | 'A'..='Z' => (0, 8),
        '0'..='9' => (1, 3),
        ' ' => (2, 0),
        c if c.is_ascii() => (3, 2),
        _ => (4, 1),
    };
    let chars: Vec<(u8, usize)> = text.chars().map(kind).collect();
    let runs = chars.chunk_by(|one, next| one == next);
    let pieces = |run: &[(u8, usize)]| match run[0] {
        // One space joins the word after it.
        (_, 0) => usize::from(run.len() > 1),
        // A tokenizer knows many pairs of Chinese characters.
        (4, _) => (run.len() * 2).div_ceil(3),
        (_, piece) => run.len().div_ceil(piece),
    };
    runs.map(pieces).sum::<usize>() as u64
}
