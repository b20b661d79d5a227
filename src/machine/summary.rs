//! A status in plain sentences, the same for every shell.

use super::{Machine, State, Status};
use crate::budget::{Detection, Ground};
use crate::text::Cause;
use crate::text::numbers::{counted, grouped};

/// Enough of a server's words to recognise the failure by.
const QUOTED_CHARS: usize = 160;

impl Machine {
    /// Says that the last turn failed, if it did and nothing has been done about it since.
    pub(super) fn unresolved(&self) -> Option<String> {
        let failure = self.budget.failure.as_ref();
        let failure = failure.filter(|_| !self.budget.is_treated)?;
        if failure.is_starved() {
            let sentence = "The last reply was cut short for want of room, and nothing has been done about it.";
            return Some(sentence.into());
        }
        let words: Vec<&str> = failure.message.split_whitespace().collect();
        let mut quoted: String = words.join(" ").chars().take(QUOTED_CHARS).collect();
        quoted.retain(|c| !c.is_control());
        let how = match (quoted.as_str(), failure.reading.effective_status) {
            ("", Some(status)) => format!(" with status {status}"),
            ("", None) => String::new(),
            (quoted, _) => format!(" (\"{quoted}\")"),
        };
        let advice = self.advice(failure);
        Some(format!(
            "The last turn failed{how}, and nothing has been done about it.{advice}"
        ))
    }

    /// On what evidence a learned limit is believed, whom it binds, and how to drop it.
    pub(super) fn belief(&self, ground: Ground) -> String {
        let evidence = match ground {
            Ground::Stated if self.budget.knows_only_from_the_log(self.route()) => {
                "That figure is from a refusal in this session's log."
            }
            Ground::Stated => {
                "That figure is from a refusal. It holds for every conversation with this model for a week, or until a larger request is answered."
            }
            Ground::Claimed => {
                "The server called a request too large, and gave no figure. That holds for this conversation alone, for a week or until a larger request is answered."
            }
            Ground::Truncated => {
                "The server's count of the prompt stopped growing with the requests. That holds until a count shows otherwise, and for other conversations once two have found it."
            }
            Ground::Guessed => {
                "That limit is a guess from a refusal. It holds for this conversation alone, and the whole request is tried again from time to time."
            }
        };
        format!("{evidence} {}", self.reader().drop_limit())
    }

    /// What to do about a failure that is no overflow, if there is anything to say. It starts with a space.
    pub(super) fn advice(&self, failure: &Detection) -> String {
        let reader = self.reader();
        if failure.reading.kind == Cause::Pairing {
            format!(
                " A tool call and its result are parted: {}.",
                reader.mend_pairs()
            )
        } else if failure.overflow || !failure.is_unexplained_refusal() {
            String::new()
        } else {
            let how = reader.give_limit();
            format!(" The server names no cause. If it is size, give the model's limit {how}.")
        }
    }
}

impl Status {
    pub(super) fn sentences(&self) -> Vec<String> {
        let sentences = [
            Some(self.size_sentence()),
            self.belief.clone(),
            self.real_limit_sentence(),
            self.room_sentence(),
            self.unresolved.clone(),
            self.rescue_sentence(),
            self.kept_sentence(),
            self.marks_sentence(),
            self.last_rescue_sentence(),
            (!self.open_transactions.is_empty()).then(|| "A compaction is still open.".into()),
        ];
        sentences.into_iter().flatten().collect()
    }

    fn size_sentence(&self) -> String {
        let limit = &self.window;
        let reserve = match limit.reserve_tokens {
            0 => String::new(),
            tokens => format!(" and reserves {} for output", grouped(tokens)),
        };
        format!(
            "The next request has about {} tokens{reserve}: {:.0}% of a window of {} ({}).",
            grouped(self.derived_tokens),
            self.occupancy * 100.0,
            grouped(limit.window_tokens),
            limit.origin()
        )
    }

    fn real_limit_sentence(&self) -> Option<String> {
        let declared = self.window.declared?;
        (declared > self.window.window_tokens).then(|| {
            let declared = grouped(declared);
            format!("The model's settings declare {declared} tokens, so the host will not compact in time by itself.")
        })
    }

    fn room_sentence(&self) -> Option<String> {
        let sentence = match (self.state, self.window.reply_tokens) {
            (State::Damaged, _) => format!("The session is damaged: {}.", self.damage.as_ref()?),
            // Below the line for fitting tokens, only the adapter's own count can be the cause.
            (State::Stuck | State::NearLimit, Some(reply)) if self.occupancy < 1.0 => format!(
                "By its own count, the host leaves room for a reply of {}.",
                counted(reply, "token")
            ),
            (State::Stuck, _) => "The server would refuse that request.".into(),
            (State::NearLimit, _) => "That is near the limit.".into(),
            (State::Failed, _) => return None,
            (State::Fine, _) => "There is room, so nothing needs folding.".into(),
        };
        Some(sentence)
    }

    fn rescue_sentence(&self) -> Option<String> {
        let Some(after) = self.preview_tokens else {
            return self.obstacle.clone();
        };
        let fold = self.preview.as_ref().map(|fold| {
            let messages = counted(fold.shadowed_nodes as u64, "message");
            format!("fold {messages} into a digest")
        });
        let cut = self.preview_oversized.as_ref().map(|cut| {
            let (whole, kept) = (grouped(cut.tokens), grouped(cut.kept_tokens));
            format!("cut seq {} from {whole} to {kept} tokens", cut.start_seq)
        });
        let deeds = match (fold, cut) {
            (Some(fold), Some(cut)) => format!("{fold} and {cut}"),
            (Some(deed), None) | (None, Some(deed)) => deed,
            (None, None) => "drop images".into(),
        };
        let after = grouped(after);
        Some(format!("A rescue would {deeds}, leaving {after} tokens."))
    }

    fn kept_sentence(&self) -> Option<String> {
        let seqs: Vec<String> = self.kept.iter().map(ToString::to_string).collect();
        (!seqs.is_empty()).then(|| format!("No fold will take seq {}.", seqs.join(", ")))
    }

    fn marks_sentence(&self) -> Option<String> {
        let ids = self.open_marks.iter().map(|mark| mark.id.to_string());
        match ids.collect::<Vec<_>>().as_slice() {
            [] => None,
            [id] => Some(format!("Checkpoint {id} is open.")),
            ids => Some(format!("Checkpoints {} are open.", ids.join(", "))),
        }
    }

    fn last_rescue_sentence(&self) -> Option<String> {
        let attempt = self.history.iter().rfind(|it| !it.tiers.is_empty())?;
        Some(format!("Last rescue: {}", attempt.message))
    }
}
