//! What to do about a refusal, in terms of what its reader has. The machine words its verdicts with these, so this
//! file uses nothing of the engine's.

/// Who reads a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reader {
    /// A person in a running host, who has slash commands and the model's settings.
    InHost,
    /// A person at the command line, with a host's log.
    WithLog,
    /// The same, with a request body.
    WithBody,
    /// A program that sends its own requests.
    Caller,
}

use Reader::{Caller, InHost, WithBody, WithLog};

impl Reader {
    pub fn new(is_live: bool, has_log: bool) -> Self {
        match (is_live, has_log) {
            (true, true) => InHost,
            (false, true) => WithLog,
            (false, false) => WithBody,
            (true, false) => Caller,
        }
    }

    /// Completes "give the model's limit …".
    pub fn give_limit(self) -> &'static str {
        match self {
            InHost => "with `/rescue limit N`",
            WithLog | WithBody => "with --window",
            Caller => "as the option `window`",
        }
    }

    /// How to be rid of a limit that was learned.
    pub fn drop_limit(self) -> &'static str {
        match self {
            InHost => "`/rescue limit auto` drops it.",
            WithLog | WithBody => "--window overrules it.",
            Caller => "A new Conversation starts without it.",
        }
    }

    /// Where the reserved output is set.
    pub fn reserve(self) -> &'static str {
        match self {
            InHost | WithLog => "the model's maxTokens",
            WithBody | Caller => "the request's output limit (such as max_tokens)",
        }
    }

    /// How to get a fold that was not made automatically.
    pub fn try_again(self) -> &'static str {
        match self {
            InHost => "Send the message again, or run /rescue.",
            WithLog | WithBody => "Give a smaller --window.",
            Caller => "Send the request again, or give a smaller `window`.",
        }
    }

    pub fn unkeep(self) -> &'static str {
        match self {
            InHost => "Take it back with `/rescue unkeep SEQ`.",
            WithLog => "Take it back with `--unkeep SEQ`.",
            WithBody => "Leave out its `--keep`.",
            Caller => "Take it back with `steer`.",
        }
    }

    /// What lists the messages with their seqs.
    pub fn show(self) -> &'static str {
        match self {
            InHost => "`/rescue show`",
            WithLog | WithBody => "`ctxfold show`",
            Caller => "`show`",
        }
    }

    /// How to bring a tool call and its result together again.
    pub fn mend_pairs(self) -> &'static str {
        match self {
            InHost => "close the session and run `ctxfold repair`",
            WithLog => "run `ctxfold repair`",
            WithBody | Caller => "give each call its result, right after it",
        }
    }
}
