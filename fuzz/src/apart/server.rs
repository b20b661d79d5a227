//! A server with two plans, and many reasons besides size to refuse a request. It shares no code with the engine.

use arbitrary::Arbitrary;
use ctxfold::text::Failure;

use crate::server::count;

/// The chat template around each message.
const MESSAGE_TOKENS: u64 = 5;
const MOST_MESSAGES: usize = 14;
/// The second key's plan has a window so many times as large.
const BETTER_PLAN: u64 = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub texts: Vec<String>,
    pub reserve: Option<u64>,
}

#[derive(Clone, Debug)]
pub enum Answer {
    /// With the prompt's tokens as the server reports them, if it does.
    Taken(Option<u64>),
    /// Only so many tokens reached the model, and usage says so.
    Truncated(u64),
    Refused(Failure, Sign),
}

/// What a refusal tells whoever reads it rightly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Window(u64),
    /// It blames the size, and states no figure.
    Claim,
    /// It blames something that a fold may take away.
    Hint,
    /// It may have no cause at all.
    Silence,
    /// No other request would have fared better.
    Unrelated,
}

/// It befalls one request, whatever that holds.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Whim,
    RateLimit,
    Overload,
    /// llama.cpp's cache, which all its requests share.
    FullCache,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    FilteredWord,
    ExpiredLink,
    /// Another server's overflow, which a validation error quotes.
    PastedError,
    /// It weighs two thirds of the smaller window.
    StoredFile,
}

impl Content {
    pub const ALL: [Self; 4] = [
        Self::FilteredWord,
        Self::ExpiredLink,
        Self::PastedError,
        Self::StoredFile,
    ];

    pub fn spelling(self) -> &'static str {
        match self {
            Self::FilteredWord => "The password is swordfish.",
            Self::ExpiredLink => "See https://example.com/receipt.png",
            Self::PastedError => "This model's maximum context length is 1500 tokens.",
            Self::StoredFile => "See file-ledger-pdf",
        }
    }

    pub fn is_in(self, request: &Request) -> bool {
        let mut texts = request.texts.iter();
        texts.any(|text| text.contains(self.spelling()))
    }
}

#[derive(Arbitrary, Clone, Copy, Debug, Default)]
pub struct Server {
    window: u8,
    overflow: Overflow,
    usage: Usage,
    density: u8,
    counts_reserve: bool,
    /// One in eight has a cap on the number of messages.
    cap: u8,
    #[arbitrary(default)]
    pub is_upgraded: bool,
    #[arbitrary(default)]
    pub has_relented: bool,
}

/// What it does with a request that is too large.
#[derive(Arbitrary, Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Overflow {
    #[default]
    Figures,
    /// Its window is the tokens that it allows in a minute.
    Allowance,
    Vague,
    /// It answers with nothing, and gives the window as its reason to stop.
    EmptyReply,
    Unexplained,
    KeepsItsWindow,
    KeepsHalf,
}

#[derive(Arbitrary, Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Usage {
    #[default]
    Exact,
    Absent,
    /// The assistant's earlier words count by half, as where a template drops old thinking.
    WithoutThinking,
    /// Now and then it runs tools itself, and sums the prompts of three steps.
    Summed,
}

fn refusal(status: u16, message: impl Into<String>, sign: Sign) -> Answer {
    let failure = Failure {
        message: message.into(),
        code: None,
        status: Some(status),
    };
    Answer::Refused(failure, sign)
}

impl Fault {
    pub fn answer(self) -> Answer {
        match self {
            Self::Whim => refusal(400, "Upstream said no.", Sign::Silence),
            Self::RateLimit => refusal(
                429,
                "Rate limit reached: 30000 tokens per minute, used 29000, requested 2000",
                Sign::Unrelated,
            ),
            Self::Overload => refusal(503, "The server is overloaded.", Sign::Unrelated),
            Self::FullCache => refusal(500, "Context size has been exceeded.", Sign::Silence),
        }
    }
}

impl Server {
    /// From 2,048 tokens to about 9,000.
    pub fn least_window(self) -> u64 {
        (2048 << (self.window % 3)) + 4 * u64::from(self.window)
    }

    pub fn window(self, key: usize) -> u64 {
        let plan = if key == 0 { 1 } else { BETTER_PLAN };
        (self.least_window() * plan) << u32::from(self.is_upgraded)
    }

    pub fn states_figures(self) -> bool {
        matches!(self.overflow, Overflow::Figures | Overflow::Allowance)
    }

    /// The tokens of what a client can see. Its tokenizer makes 80% to 130% of a plain count.
    pub fn visible(self, request: &Request) -> u64 {
        let percent = 80 + (u64::from(self.density) + 20) % 51;
        let texts = request.texts.iter().map(|text| count(text));
        texts.sum::<u64>() * percent / 100 + MESSAGE_TOKENS * request.texts.len() as u64
    }

    /// All that counts against the window.
    pub fn load(self, request: &Request) -> u64 {
        self.prompt(request) + self.counted_reserve(request)
    }

    /// Whether something in the request is refused, at any size.
    pub fn objects_to(self, request: &Request) -> bool {
        self.objection(request).is_some()
    }

    pub fn answer(self, key: usize, request: &Request) -> Answer {
        if let Some(answer) = self.objection(request) {
            return answer;
        }
        if self.cap % 8 == 7 && request.texts.len() > MOST_MESSAGES {
            let count = request.texts.len();
            let message = format!(
                "Invalid 'messages': array too long. Expected an array with maximum length {MOST_MESSAGES}, but got an array with length {count} instead."
            );
            return refusal(400, message, Sign::Hint);
        }
        let (prompt, output) = (self.prompt(request), self.counted_reserve(request));
        let (window, total) = (self.window(key), prompt + output);
        match self.overflow {
            _ if total <= window => Answer::Taken(self.usage(request, prompt)),
            Overflow::Figures => {
                let message = format!(
                    "This model's maximum context length is {window} tokens. However, you requested {total} tokens ({prompt} in the messages, {output} in the completion)."
                );
                refusal(400, message, Sign::Window(window))
            }
            Overflow::Allowance => {
                let message = format!(
                    "Request too large for model m on tokens per minute (TPM): Limit {window}, Requested {total}, please reduce your message size and try again."
                );
                refusal(413, message, Sign::Window(window))
            }
            Overflow::Vague => {
                let message = "The input exceeds the context window of this model.";
                refusal(400, message, Sign::Claim)
            }
            Overflow::EmptyReply => {
                let failure = Failure {
                    message: "The reply is empty.".into(),
                    code: Some("model_context_window_exceeded".into()),
                    status: None,
                };
                Answer::Refused(failure, Sign::Claim)
            }
            Overflow::Unexplained => refusal(400, "Declined (E13).", Sign::Silence),
            Overflow::KeepsItsWindow => Answer::Truncated(window),
            Overflow::KeepsHalf => Answer::Truncated(window / 2),
        }
    }

    fn truncates(self) -> bool {
        matches!(
            self.overflow,
            Overflow::KeepsItsWindow | Overflow::KeepsHalf
        )
    }

    fn prompt(self, request: &Request) -> u64 {
        let has_file = Content::StoredFile.is_in(request);
        self.visible(request) + u64::from(has_file) * self.least_window() * 2 / 3
    }

    fn counted_reserve(self, request: &Request) -> u64 {
        let counts = self.counts_reserve && !self.truncates();
        request.reserve.filter(|_| counts).unwrap_or(0)
    }

    fn usage(self, request: &Request, prompt: u64) -> Option<u64> {
        match self.usage {
            _ if self.truncates() => Some(prompt),
            Usage::Absent => None,
            Usage::WithoutThinking => {
                let replies = request.texts.iter().skip(2).step_by(2);
                Some(prompt - replies.map(|text| count(text)).sum::<u64>() / 2)
            }
            Usage::Summed if prompt.is_multiple_of(4) => Some(3 * prompt),
            Usage::Exact | Usage::Summed => Some(prompt),
        }
    }

    fn objection(self, request: &Request) -> Option<Answer> {
        let held = Content::ALL.into_iter().filter(|it| it.is_in(request));
        held.filter(|_| !self.has_relented).find_map(|content| {
            let quoted = content.spelling();
            Some(match content {
                Content::FilteredWord => refusal(400, "Declined (E40).", Sign::Silence),
                Content::ExpiredLink => refusal(
                    400,
                    "Error while downloading https://example.com/receipt.png.",
                    Sign::Hint,
                ),
                Content::PastedError => {
                    refusal(422, format!("Cannot process: {quoted}"), Sign::Hint)
                }
                Content::StoredFile => return None,
            })
        })
    }
}
