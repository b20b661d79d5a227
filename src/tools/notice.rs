//! What a person in a host is told without asking.

use crate::machine::{Command, Machine, Outcome, Reason, Rewound, Tier, TierName, View};
use crate::session::Log;
use crate::text::numbers::{counted, grouped};

/// What has just been done to the session, or why nothing could be, if that is worth telling.
pub fn notice(ending: &Command) -> Option<String> {
    let outcome = match ending {
        Command::Retry { outcome } | Command::Done { outcome } => outcome,
        Command::Pass { outcome } | Command::Enter { outcome, .. } => outcome.as_ref()?,
        Command::Rewound { rewound: it } => return Some(rewound(it)),
        _ => return None,
    };
    (!matches!(outcome.reason, Reason::NotOverflow | Reason::Resent)).then(|| plain(outcome))
}

/// How full the session is, in a few words for a status line, once the host's own gauge cannot be trusted. That goes
/// by the last reply and the declared window, so it lags after a fold and is wrong where the real limit is lower.
pub fn gauge(machine: &mut Machine, log: &dyn Log) -> Option<String> {
    let status = machine.status(None);
    let (share, window) = (status.occupancy * 100.0, status.window.window_tokens);
    let is_needed =
        status.window.declared > Some(window) || !machine.show(View::Folds, log).folds.is_empty();
    is_needed.then(|| format!("ctxfold: {share:.0}% of {}k", window / 1000))
}

/// An outcome in plain words, with the commands that show and undo it.
pub(super) fn plain(outcome: &Outcome) -> String {
    let fold = outcome.folded.as_ref().map(|folded| {
        let messages = counted(folded.shadowed_nodes as u64, "older message");
        format!("folded {messages} into a digest")
    });
    let cut = (!outcome.cuts.is_empty()).then(|| {
        let messages = counted(outcome.cuts.len() as u64, "very long message");
        format!("shortened {messages}")
    });
    let is_offload = |tier: &&Tier| tier.tier == TierName::ImageOffload && tier.ok;
    let images = outcome.tiers.iter().find(is_offload);
    let images = images.map(|_| "left out some images".to_owned());
    let look = match (&fold, outcome.cuts.first()) {
        (Some(_), _) => "/rescue show digest shows what the model reads in their place".into(),
        (None, Some(cut)) => format!("/rescue show {} shows the original", cut.start_seq),
        (None, None) => return outcome.message.clone(),
    };
    let deeds: Vec<String> = [fold, cut, images].into_iter().flatten().collect();
    let reserve = outcome.max_tokens.map(|tokens| {
        let tokens = counted(tokens, "token");
        format!(" Replies are now held to {tokens}.")
    });
    format!(
        "ctxfold {}. The conversation went from {} to {}, and the model takes {}.{}\n\
         Nothing is deleted: {look}, /rescue recall WORDS searches it all, and /rescue undo takes this back.",
        deeds.join(" and "),
        grouped(outcome.before.tokens),
        counted(outcome.after.tokens, "token"),
        room(outcome),
        reserve.unwrap_or_default(),
    )
}

fn room(outcome: &Outcome) -> String {
    let limit = &outcome.window;
    format!("{} ({})", grouped(limit.window_tokens), limit.origin())
}

pub(super) fn rewound(it: &Rewound) -> String {
    format!(
        "Rewound to checkpoint {}: {} (seq {} to {}, {} characters) became a report of {} characters.",
        it.mark_id,
        counted(it.folded_nodes as u64, "message"),
        it.start,
        it.end,
        it.folded_chars,
        it.report_chars
    )
}
