//! Reads just enough of a reply to tell whether the request was taken, and how the server counted it.

use super::MOST_HELD_BYTES;
use super::frames::{Frame, Frames};
use super::payload::{Payload, Usage};
use crate::text::Failure;

/// The stop reason of a model that had no room, at Anthropic and Z.ai.
const NO_ROOM: &str = "model_context_window_exceeded";
/// The stop reasons of an ordinary reply. Any other, such as a filter's, explains an empty one.
const PLAIN_STOPS: &[&str] = &["stop", "end_turn", "completed", "length", "max_tokens"];
/// A template alone makes any prompt longer. A server that counts no more has dropped the prompt.
const TOKEN_OR_TWO: u64 = 2;
/// What a chat template says once Ollama has silently dropped the user's message to make room.
const NO_QUERY: &str = "no user query found in messages";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Judgement {
    Accepted,
    Refused(Failure),
}

/// What it finds does not depend on where the chunks end.
pub(super) struct Reply {
    status: u16,
    reason: String,
    /// The body so far, while there is no judgement, up to `MOST_HELD_BYTES`.
    held: Vec<u8>,
    frames: Frames,
    judgement: Option<Judgement>,
    stop_reason: Option<String>,
    usage: Option<Usage>,
    has_tool_loop: bool,
}

impl Reply {
    pub fn new(status: u16, reason: &str) -> Self {
        Self {
            status,
            reason: reason.into(),
            held: Vec::new(),
            frames: Frames::default(),
            judgement: None,
            stop_reason: None,
            usage: None,
            has_tool_loop: false,
        }
    }

    pub fn judgement(&self) -> Option<&Judgement> {
        self.judgement.as_ref()
    }

    /// The server's count of the request.
    pub fn prompt_tokens(&self) -> Option<u64> {
        let tokens = self.usage?.prompt;
        (tokens > 0 && !self.has_tool_loop).then_some(tokens)
    }

    pub fn may_yet_count(&self) -> bool {
        self.prompt_tokens().is_none() && !self.has_tool_loop
    }

    pub fn is_worth_holding(&self) -> bool {
        self.held.len() < MOST_HELD_BYTES && !matches!(self.frames, Frames::Foreign)
    }

    pub fn take(&mut self, bytes: &[u8]) {
        let room = MOST_HELD_BYTES.saturating_sub(self.held.len());
        let (within, beyond) = bytes.split_at(room.min(bytes.len()));
        if self.judgement.is_none() {
            self.held.extend_from_slice(within);
        }
        if !self.is_success() {
            // Servers complain first, and echo the request afterwards.
            if self.held.len() == MOST_HELD_BYTES {
                self.refuse_by_status();
            }
            return;
        }
        self.read_all(within);
        // So much without a complaint is an answer.
        if self.held.len() == MOST_HELD_BYTES {
            self.judge(Judgement::Accepted);
        }
        self.read_all(beyond);
    }

    pub fn end(&mut self) {
        if !self.is_success() {
            return self.refuse_by_status();
        }
        if let Some(frame) = self.frames.end() {
            self.read(frame);
        }
        if let Some(failure) = self.error_field() {
            self.judge(Judgement::Refused(failure));
        }
        self.judge_if_stopped();
        if self.prompt_tokens().is_some() {
            self.judge(Judgement::Accepted);
        }
    }

    fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    fn judge(&mut self, judgement: Judgement) {
        self.judgement.get_or_insert(judgement);
        self.held = Vec::new();
    }

    fn refuse_by_status(&mut self) {
        let text = String::from_utf8_lossy(&self.held);
        let failure = if self.status == 500 && text.to_lowercase().contains(NO_QUERY) {
            // A request may really lack one, so only a trial can tell.
            refusal("The server has lost the user's words.", "UNTYPED")
        } else {
            Failure {
                message: if text.is_empty() {
                    &self.reason
                } else {
                    &*text
                }
                .into(),
                code: None,
                status: Some(self.status),
            }
        };
        self.judge(Judgement::Refused(failure));
    }

    fn read_all(&mut self, mut bytes: &[u8]) {
        while (self.judgement.is_none() || self.may_yet_count())
            && let Some(frame) = self.frames.next(&mut bytes)
        {
            self.read(frame);
        }
    }

    fn read(&mut self, frame: Frame) {
        match frame {
            Frame::Data(data) if data.trim() == "[DONE]" => self.judge_if_stopped(),
            Frame::Data(data) => self.read_payload(&Payload::parse(&data)),
            Frame::Error(data) => {
                self.judge(Judgement::Refused(Payload::parse(&data).into_error(data)));
            }
            Frame::Oversize => self.judge(Judgement::Accepted),
        }
    }

    fn read_payload(&mut self, payload: &Payload) {
        // A count that came before the server's first call is that of the request alone.
        if self.may_yet_count() {
            self.has_tool_loop = payload.shows_tool_loop();
            self.usage = payload.usage().or(self.usage);
        }
        if self.judgement.is_some() {
            return;
        }
        if let Some(failure) = payload.error() {
            self.judge(Judgement::Refused(failure));
        } else if payload.has_output() {
            self.judge(Judgement::Accepted);
        } else if let Some(reason) = payload.stop_reason() {
            self.stop_reason = Some(reason.into());
        }
        // In Chat Completions, the count may follow the stop.
        if self.prompt_tokens().is_some() {
            self.judge_if_stopped();
        }
    }

    /// Judges a reply that has stopped with no output.
    fn judge_if_stopped(&mut self) {
        let Some(reason) = &self.stop_reason else {
            return;
        };
        let is_plain = PLAIN_STOPS.iter().any(|it| reason.eq_ignore_ascii_case(it));
        let is_unread = self.usage.is_some_and(|Usage { prompt, output }| {
            (1..=TOKEN_OR_TWO).contains(&prompt) && output <= TOKEN_OR_TWO
        });
        self.judge(if reason == NO_ROOM || is_plain && is_unread {
            let message = "The reply is empty, because the prompt exceeds the context window.";
            Judgement::Refused(refusal(message, NO_ROOM))
        } else {
            Judgement::Accepted
        });
    }

    /// llama.cpp has sent its errors in a field `error`, which the standard tells a reader of events to skip.
    fn error_field(&self) -> Option<Failure> {
        let text = String::from_utf8_lossy(&self.held);
        let mut lines = text.split(['\r', '\n']);
        let data = lines.find_map(|line| line.strip_prefix("error:"))?.trim();
        Some(Payload::parse(data).into_error(data.into()))
    }
}

fn refusal(message: &str, code: &str) -> Failure {
    Failure {
        message: message.into(),
        code: Some(code.into()),
        status: None,
    }
}
