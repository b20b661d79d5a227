//! What the host wants of the larger values within events.

use super::schema::Fields;
use super::schema::Want::{
    self, Any, ByFormat, Count, Integer, Is, List, Loose, Name, Number, OneOf, Or, Positive,
    Record, Tagged, Text,
};

pub(super) const TRUE: Want = Is("true");
pub(super) const UNKNOWN: Want = Or(&Name, r#""unknown""#);
pub(super) const ROUTE: Want = Record(&[("provider", Name), ("model", Name)]);
pub(super) const DELEGATED: Want = OneOf(&["delegation"]);

pub(super) const USAGE: Want = Record(&[
    ("inputTokens", Count),
    ("outputTokens", Count),
    ("totalTokens?", Count),
    ("cacheReadTokens?", Count),
    ("cacheWriteTokens?", Count),
    ("reasoningTokens?", Count),
]);

pub(super) const FAILURE: Want = Record(&[
    ("message", UNKNOWN),
    ("code", Or(&Name, r#""UNKNOWN""#)),
    ("status?", Positive),
    ("providerRetryAfterMs?", Number),
    ("requestId?", Name),
]);

pub(super) const IMAGE: Want = Record(&[
    ("attachmentId", Name),
    (
        "mediaType",
        OneOf(&["image/png", "image/jpeg", "image/webp", "image/gif"]),
    ),
    ("bytes", Count),
    ("width", Positive),
    ("height", Positive),
    ("name?", Text),
    (
        "originalDimensions?",
        Record(&[("width", Positive), ("height", Positive)]),
    ),
]);

pub(super) const FILE: Want = Record(&[("attachmentId", Name), ("name", Text), ("bytes", Count)]);

/// A block as a stream repeats it.
pub(super) const STREAMED_BLOCK: Want = {
    const TEXT: Fields = &[("text", Text)];
    const CALL: Fields = &[("id", Name), ("name", Name), ("arguments", Text)];
    const OF_A_CALL: Fields = &[("name", Text), ("arguments", Text)];
    ByFormat(
        &Tagged(
            "type",
            &[
                ("text", TEXT),
                ("reasoning", TEXT),
                ("tool-call", CALL),
                ("image", &[("attachment", IMAGE)]),
            ],
        ),
        &Tagged(
            "type",
            &[
                ("text", TEXT),
                ("reasoning", TEXT),
                ("tool-call", OF_A_CALL),
                ("*", &[]),
            ],
        ),
    )
};

pub(super) const CHUNK: Want = {
    const DELTA: Fields = &[("index", Count), ("text", Text)];
    const KIND: Want = ByFormat(&OneOf(&["text", "reasoning", "tool-call", "image"]), &Name);
    Tagged(
        "type",
        &[
            ("block-start", &[("index", Count), ("blockType", KIND)]),
            ("text-delta", DELTA),
            ("reasoning-delta", DELTA),
            (
                "tool-call-delta",
                &[
                    ("index", Count),
                    ("id", Text),
                    ("name?", Text),
                    ("argumentsDelta", Text),
                ],
            ),
            ("block-end", &[("index", Count), ("block", STREAMED_BLOCK)]),
            ("usage", &[("usage", USAGE)]),
            (
                "finish",
                &[("reason", Loose(&[("kind", Name)])), ("replayState?", Any)],
            ),
        ],
    )
};

/// A record that is dropped from a reply's stream loses nothing, because the message says it all again.
pub(super) const STREAM: Want = {
    const TEXTS: Fields = &[
        ("time0", Integer),
        ("index", Count),
        ("dt", List(&Integer)),
        ("texts", List(&Text)),
    ];
    List(&Tagged(
        "type",
        &[
            ("chunk", &[("time", Integer), ("chunk", CHUNK)]),
            ("text-chunks", TEXTS),
            ("reasoning-chunks", TEXTS),
            (
                "tool-call-chunks",
                &[
                    ("time0", Integer),
                    ("index", Count),
                    ("dt", List(&Integer)),
                    ("id", Name),
                    ("name?", Name),
                    ("args", List(&Text)),
                ],
            ),
        ],
    ))
};

pub(super) const TURN_END: Want = {
    const ABORTED_BY: Want = Tagged(
        "kind",
        &[
            ("hook", &[("reason", Text)]),
            ("user", &[]),
            ("parent", &[]),
            ("disposed", &[]),
            ("legacy", &[]),
        ],
    );
    const REASON: Want = Tagged(
        "kind",
        &[
            ("completed", &[]),
            ("blocked", &[]),
            ("max-tokens", &[]),
            ("interrupted", &[]),
            ("aborted", &[("reason", ABORTED_BY)]),
            ("error", &[("error", FAILURE)]),
            ("*", &[]),
        ],
    );
    Or(
        &ByFormat(&REASON, &Loose(&[("kind", Name)])),
        r#"{"kind":"interrupted"}"#,
    )
};

pub(super) const REQUEST: Want = Record(&[
    (
        "config",
        Record(&[
            ("provider", Name),
            ("model", Name),
            ("reasoningEffort?", Name),
            ("temperature?", Number),
            ("maxTokens?", Positive),
            ("stop?", List(&Text)),
        ]),
    ),
    ("adapterDefaults?", Loose(&[])),
    ("system?", Text),
    (
        "tools?",
        List(&Record(&[
            ("name", Name),
            ("description", Or(&Text, r#""""#)),
            ("parameters", Loose(&[])),
            ("deferLoading?", TRUE),
        ])),
    ),
    // The earliest hosts wrote it, and migration drops it.
    ("messagePrefix?", Any),
]);

pub(super) const GOAL_CHANGE: Want = {
    const GOAL: Want = Record(&[
        ("id", Name),
        ("revision", Positive),
        ("objective", Name),
        ("phase", OneOf(&["active", "paused", "blocked", "complete"])),
        ("maxGoalRounds", Positive),
        (
            "blockedReason?",
            Record(&[("code", Name), ("message", Name)]),
        ),
    ]);
    const KIND: (&str, Want) = ("kind", Or(&OneOf(&["goal/change"]), r#""goal/change""#));
    const SET: Fields = &[
        KIND,
        ("version", Is("1")),
        ("goal", GOAL),
        ("roundsStarted", Count),
        ("createdAt", Count),
        ("updatedAt", Count),
    ];
    const CLEAR: Fields = &[
        KIND,
        ("version", Is("1")),
        ("cleared", Record(&[("id", Name), ("revision", Positive)])),
        ("clearedAt", Count),
    ];
    Tagged(
        "operation",
        &[
            ("create", SET),
            ("edit", SET),
            ("pause", SET),
            ("resume", SET),
            ("complete", SET),
            ("block", SET),
            ("clear", CLEAR),
        ],
    )
};

pub(super) const DESCRIPTOR: Want = Tagged(
    "mode",
    &[
        (
            "one-shot",
            &[("version", Is("3")), ("provider", Name), ("label?", Text)],
        ),
        (
            "continuable",
            &[
                ("version", Is("3")),
                ("provider", Name),
                ("label", Name),
                ("agentProvider?", Name),
                ("agentModel?", Name),
                ("agentReasoningEffort?", Name),
                ("persona?", Name),
                (
                    "toolFilter?",
                    Record(&[("allow?", List(&Name)), ("deny?", List(&Name))]),
                ),
            ],
        ),
    ],
);
