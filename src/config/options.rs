//! Each setting, stated once: its meaning, range and default give the schema, and the schema gives the check.
//!
//! A count with an `x-floor` is raised to it, and takes 0 for its default if its range allows 0.

#![expect(
    missing_docs,
    reason = "a comment on a type or a variant would enter the schema"
)]

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::digest::Language;

const LANGUAGES: [&str; 3] = ["auto", "en", "zh"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    Auto,
    Fold,
    Diagnose,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Options {
    /// Off: the plugin registers nothing.
    pub enabled: bool,
    /// fold: never ask the host to summarise. diagnose: report, and never rescue or fold.
    pub mode: Mode,
    /// On: a rescue makes no model call, not even a trial.
    pub zero_model_only: bool,
    /// Off: a rescue never has the host summarise. Trials go on.
    pub allow_model_compaction: bool,
    /// Shrink a request that is known to be too large before it is sent.
    pub preflight: bool,
    /// A request fits up to this share of the window.
    #[schemars(range(min = 0.3, max = 1))]
    pub fit_ratio: f64,
    /// A fold aims at this share of the window.
    #[schemars(range(min = 0.2, max = 0.98))]
    pub target_ratio: f64,
    /// The tail that stays verbatim, as a share of the window.
    #[schemars(range(min = 0.05, max = 0.6))]
    pub retain_ratio: f64,
    /// The smallest tail, where there is room for it.
    #[schemars(extend("x-floor" = 256))]
    pub retain_min_tokens: u64,
    /// The largest tail.
    #[schemars(extend("x-floor" = 512))]
    pub retain_max_tokens: u64,
    /// Less history than this is not folded.
    #[schemars(extend("x-floor" = 64))]
    pub min_fold_tokens: u64,
    /// Rescues of one overflow. A reply or a new turn resets the count.
    #[schemars(extend("x-floor" = 1))]
    pub max_attempts_per_turn: u64,
    /// The longest digest. Unset, it may grow into room that the target leaves.
    #[schemars(range(min = 500), extend("x-floor" = 512))]
    pub max_digest_chars: Option<usize>,
    /// Tools that only look things up, so that a digest need not keep each call. A * at the end matches any rest.
    pub look_up_tools: Vec<String>,
    /// The real window of every model, in place of the declared one.
    #[schemars(range(min = 1000), extend("x-floor" = 1024))]
    pub window: Option<u64>,
    /// The window, where none is declared or stated.
    #[schemars(range(min = 1000), extend("x-floor" = 1024))]
    pub window_fallback: u64,
    /// Keep the first user message out of folds while there is room.
    pub pin_first_user_message: bool,
    /// Excerpt what is still too large after a fold.
    pub trim_oversized_messages: bool,
    /// The most plain text that an excerpt keeps at each end.
    #[schemars(range(min = 200))]
    pub excerpt_chars: usize,
    /// End a compaction that another writer left open.
    pub repair_transactions: bool,
    /// The host's /compact and its threshold write the digest, at once and with no model call.
    pub digest_compaction: bool,
    /// Regular expressions for further overflow messages, in any letter case.
    pub extra_patterns: Vec<String>,
    /// Words by which the host's compaction says that it must not be used.
    pub lane_refusal_patterns: Vec<String>,
    /// The language of a digest's headings. auto: the one that the user writes in.
    #[schemars(with = "String", extend("enum" = LANGUAGES))]
    pub report_language: Language,
    /// Offer the context_* tools to the model.
    pub register_tools: bool,
    /// Offer the slash commands.
    pub register_commands: bool,
    /// Log one line for each rescue.
    pub verbose: bool,
    /// Log each decision as one line of JSON.
    pub debug: bool,
    /// The checkpoint tool.
    pub checkpoint: CheckpointOptions,
    /// The rewind tool.
    pub rewind: RewindOptions,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct CheckpointOptions {
    /// Off: no checkpoint and no rewind, as tools, commands or services.
    pub enabled: bool,
    /// The checkpoint tool's name.
    pub tool_name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct RewindOptions {
    /// The rewind tool's name.
    pub tool_name: String,
    /// The longest report that the model may write.
    #[schemars(range(min = 1))]
    pub max_tokens: u64,
    /// How often an empty report is asked for again.
    #[schemars(range(max = 8))]
    pub max_summarization_retries: u64,
    /// The report's language. Unset, it follows the top-level reportLanguage.
    #[schemars(with = "Option<String>", extend("enum" = LANGUAGES))]
    pub report_language: Option<Language>,
    /// The provider that writes reports, in place of the session's.
    pub summarization_provider: Option<String>,
    /// The model that writes reports, in place of the session's.
    pub summarization_model: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            enabled: true,
            mode: Mode::Auto,
            zero_model_only: false,
            allow_model_compaction: true,
            preflight: true,
            fit_ratio: 0.9,
            target_ratio: 0.75,
            retain_ratio: 0.25,
            retain_min_tokens: 4000,
            retain_max_tokens: 40_000,
            min_fold_tokens: 4000,
            max_attempts_per_turn: 2,
            max_digest_chars: None,
            look_up_tools: Vec::new(),
            window: None,
            window_fallback: 196_608,
            pin_first_user_message: true,
            trim_oversized_messages: true,
            excerpt_chars: 3000,
            repair_transactions: true,
            digest_compaction: false,
            extra_patterns: Vec::new(),
            lane_refusal_patterns: vec![
                "dsh_compaction_refused".into(),
                "bili owns compression".into(),
            ],
            report_language: Language::Auto,
            register_tools: true,
            register_commands: true,
            verbose: true,
            debug: false,
            checkpoint: CheckpointOptions::default(),
            rewind: RewindOptions::default(),
        }
    }
}

impl Default for CheckpointOptions {
    fn default() -> Self {
        Self {
            enabled: true,
            tool_name: "checkpoint".into(),
        }
    }
}

impl Default for RewindOptions {
    fn default() -> Self {
        Self {
            tool_name: "rewind".into(),
            max_tokens: 1024,
            max_summarization_retries: 2,
            report_language: None,
            summarization_provider: None,
            summarization_model: None,
        }
    }
}

impl Options {
    pub(super) fn conflicts(&self) -> impl Iterator<Item = &'static str> {
        let half_a_route = self.rewind.summarization_provider.is_some()
            != self.rewind.summarization_model.is_some();
        [
            (self.target_ratio >= self.fit_ratio, "targetRatio is not below fitRatio, so a fold leaves no room to grow; lower targetRatio"),
            (self.retain_min_tokens > self.retain_max_tokens, "retainMinTokens is above retainMaxTokens, which wins; lower retainMinTokens"),
            (self.min_fold_tokens >= self.retain_max_tokens, "minFoldTokens is not below retainMaxTokens, so small sessions cannot be folded; lower minFoldTokens"),
            (half_a_route, "rewind.summarizationProvider and rewind.summarizationModel work only together; set both"),
        ]
        .into_iter()
        .filter_map(|(holds, conflict)| holds.then_some(conflict))
    }
}
