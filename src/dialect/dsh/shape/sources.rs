//! What a message's source may hold in a closed format.

use super::schema::Fields;
use super::schema::Want::{
    self, Any, Count, List, Loose, Name, OneOf, Or, Positive, Record, Tagged, Text,
};
use super::values::{GOAL_CHANGE, TRUE};

/// The sources that migration from a closed format admits. A plugin's depends on its form: see [`of_plugin`].
pub(super) const SOURCE: Want = {
    const RELAYED: Fields = &[("form", OneOf(&["relay"])), ("senderSessionId", Name)];
    const INSTRUCTS: (&str, Want) = ("form", OneOf(&["instructions"]));
    const NOTIFIES: (&str, Want) = ("form", OneOf(&["notice"]));
    const CHANGE: Want = Record(&[
        ("action", OneOf(&["set", "replace", "remove"])),
        ("scope", Text),
        ("path", Text),
        ("digest?", Text),
    ]);
    Tagged(
        "kind",
        &[
            ("user", &[("rpcId?", Name), ("clientTimeZone?", Name)]),
            (
                "model",
                &[("provider", Name), ("model", Name), ("replayState?", Any)],
            ),
            ("tool", &[("callId", Name)]),
            (
                "agent-instructions",
                &[
                    INSTRUCTS,
                    ("changes", List(&CHANGE)),
                    ("baseline?", TRUE),
                    ("baselineIdentity?", Name),
                ],
            ),
            (
                "session-reference",
                &[
                    ("form", OneOf(&["recall"])),
                    ("version", Count),
                    ("references", List(&Loose(&[]))),
                ],
            ),
            (
                "team-message",
                &[
                    ("teamId", Name),
                    ("messageId", Name),
                    ("senderId", Name),
                    ("senderName", Text),
                ],
            ),
            (
                "goal",
                &[
                    ("goalId", Name),
                    ("revision", Positive),
                    ("round", Count),
                    ("change?", GOAL_CHANGE),
                ],
            ),
            ("skill-invocation", &[INSTRUCTS, ("name", Name)]),
            (
                "skill-catalog",
                &[
                    ("form", OneOf(&["catalog"])),
                    (
                        "entries",
                        List(&Record(&[("name", Name), ("description", Text)])),
                    ),
                    ("update?", TRUE),
                ],
            ),
            ("coordinator", RELAYED),
            ("subagent-report", RELAYED),
            ("agent-message", RELAYED),
            (
                "subagent-settled",
                &[NOTIFIES, ("summary", Text), ("senderSessionId", Name)],
            ),
            (
                "webhook",
                &[
                    NOTIFIES,
                    ("summary", Text),
                    ("provider", Name),
                    ("source", Name),
                    ("deliveryId", Name),
                    ("ruleId", Name),
                ],
            ),
        ],
    )
};

pub(super) fn of_plugin(plugin: &str, form: &str) -> Want {
    const KIND: (&str, Want) = ("kind", Any);
    const PLUGIN: (&str, Want) = ("plugin", Any);
    const SECTIONS: Want = List(&Record(&[("name", Name), ("text", Text)]));
    Record(match (plugin, form) {
        ("compact", _) => &[
            KIND,
            PLUGIN,
            ("compactionId?", Any),
            ("sourceCommandId?", Name),
        ],
        (_, "notice") => &[KIND, PLUGIN, ("form", Any), ("summary", Or(&Text, r#""""#))],
        (_, "snapshot") => &[
            KIND,
            PLUGIN,
            ("form", Any),
            ("sections", Or(&SECTIONS, "[]")),
        ],
        _ => &[
            KIND,
            PLUGIN,
            (
                "form?",
                OneOf(&["instructions", "catalog", "relay", "recall"]),
            ),
        ],
    })
}
