//! The user's settings, checked once.

mod keys;

use keys::Note;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::digest::Language;
use crate::text::Classifier;

/// Checked settings. Every key is described in `docs/configuration.md`, and it serialises to them all.
///
/// ```
/// let (config, warnings) = ctxfold::Config::parse(&serde_json::json!({ "fitRatoi": 0.8, "preflight": false }));
/// assert_eq!(warnings, ["config: unknown key \"fitRatoi\" is ignored; did you mean \"fitRatio\"?"]);
/// assert_eq!(serde_json::json!(config)["preflight"], false);
/// ```
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Config {
    #[serde(flatten)]
    pub(crate) options: Options,
    #[serde(skip)]
    classifier: Classifier,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    Auto,
    Fold,
    Diagnose,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Options {
    pub enabled: bool,
    pub mode: Mode,
    pub zero_model_only: bool,
    pub allow_model_compaction: bool,
    pub preflight: bool,
    pub fit_ratio: f64,
    pub target_ratio: f64,
    pub retain_ratio: f64,
    pub retain_min_tokens: u64,
    pub retain_max_tokens: u64,
    pub min_fold_tokens: u64,
    pub max_attempts_per_turn: u64,
    pub max_digest_chars: Option<usize>,
    pub look_up_tools: Vec<String>,
    pub window: Option<u64>,
    pub window_fallback: u64,
    pub pin_first_user_message: bool,
    pub trim_oversized_messages: bool,
    pub excerpt_chars: usize,
    pub repair_transactions: bool,
    pub digest_compaction: bool,
    pub extra_patterns: Vec<String>,
    pub lane_refusal_patterns: Vec<String>,
    pub report_language: Language,
    pub register_tools: bool,
    pub register_commands: bool,
    pub verbose: bool,
    pub debug: bool,
    pub checkpoint: CheckpointOptions,
    pub rewind: RewindOptions,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct CheckpointOptions {
    pub enabled: bool,
    pub tool_name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RewindOptions {
    pub tool_name: String,
    pub max_tokens: u64,
    pub max_summarization_retries: u64,
    pub report_language: Option<Language>,
    pub summarization_provider: Option<String>,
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

impl Config {
    /// Reads settings. Whatever is unknown or bad gives a `config:` warning, and its default stays.
    pub fn parse(settings: &Value) -> (Self, Vec<String>) {
        let mut notes = Vec::new();
        let options: Options =
            serde_json::from_value(keys::checked(settings, &mut notes)).unwrap_or_default();
        let warning = |note| match note {
            Note::BadValue(message) => message + "; the default is used",
            Note::Other(message) => message,
        };
        let mut warnings: Vec<String> = notes.into_iter().map(warning).collect();
        warnings.extend(
            options
                .conflicts()
                .map(|conflict| format!("config: {conflict}")),
        );
        let (classifier, bad_patterns) =
            Classifier::new(&options.extra_patterns, &options.lane_refusal_patterns);
        warnings.extend(bad_patterns);
        (
            Self {
                options,
                classifier,
            },
            warnings,
        )
    }

    /// A `config:` message for each value outside the [`schema`](Self::schema), for a shell that refuses them.
    pub fn bad_values(settings: &Value) -> Vec<String> {
        let mut notes = Vec::new();
        keys::checked(settings, &mut notes);
        notes
            .into_iter()
            .filter_map(|note| {
                if let Note::BadValue(it) = note {
                    Some(it)
                } else {
                    None
                }
            })
            .collect()
    }

    /// The JSON Schema of the settings, with each key's range, default and meaning.
    pub fn schema() -> Value {
        keys::schema(&serde_json::json!(Options::default()))
    }

    /// The classifier, with the user's own patterns.
    pub fn classifier(&self) -> &Classifier {
        &self.classifier
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::parse(&Value::Null).0
    }
}

impl Options {
    fn conflicts(&self) -> impl Iterator<Item = &'static str> {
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

#[cfg(test)]
mod tests;
