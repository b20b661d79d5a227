//! What a server demands of a folded request besides its size. A refusal shows it, and the request goes again.

use super::Conversation;
use crate::text::Failure;

/// How chat templates and Mistral's API complain of two messages in the user's role, or one after a tool's.
const OUT_OF_TURN: [&str; 5] = [
    "alternat",
    "after role",
    "roles must",
    "successive user",
    "consecutive user",
];

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demands {
    /// It wants thinking that a fold has voided, so it checks no signature against the history.
    pub keeps_thinking: bool,
    /// The user and the assistant must take turns.
    pub takes_turns: bool,
}

impl Conversation {
    /// Says whether the refusal is of ctxfold's own changes, and they are now made otherwise.
    pub(super) fn meet_demand(&mut self, failure: &Failure) -> bool {
        let message = failure.message.to_lowercase();
        let says = |words: &str| message.contains(words);
        let is_about_thinking = failure.status.is_none_or(|status| status == 400)
            && says("thinking")
            && (says("block") || says("passed back") || says("signature"));
        // A template's complaint may come as a server's error.
        let is_about_turns = OUT_OF_TURN.into_iter().any(says);
        let before = (is_about_thinking || is_about_turns).then(|| self.changed_body());
        let Some(before) = before.flatten() else {
            return false;
        };
        let known = self.demands;
        if is_about_turns {
            self.demands.takes_turns = true;
        } else if self.flight.turn_thinking() {
            // Newer Claude models refuse thinking that was signed over another history. Older ones, and
            // DeepSeek, refuse a tool round without its thinking.
            self.demands.keeps_thinking = !says("signature");
            if says("signature") {
                self.unsign_all();
            }
        }
        let is_changed = *self.body() != before;
        if !is_changed {
            self.demands = known;
        }
        is_changed
    }
}
