//! The user's settings, checked once.

mod check;
mod options;

use check::Note;
pub use options::{CheckpointOptions, Mode, Options, RewindOptions};
use serde::Serialize;
use serde_json::Value;

use crate::text::Classifier;

/// Checked settings. Every key is described in `docs/reference/settings.md`, and it serialises to them all.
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

impl Config {
    /// Checks settings that were made in Rust, as [`parse`](Self::parse) does.
    ///
    /// ```
    /// use ctxfold::{Config, Options, Setup};
    ///
    /// let mut options = Options::default();
    /// options.fit_ratio = 0.8;
    /// let (config, warnings) = Config::new(&options);
    /// assert!(warnings.is_empty());
    /// let setup = Setup::default().config(config).window_of("small-model", 32_768).fold_at(100_000);
    ///
    /// options.fit_ratio = 3.0;
    /// assert!(Config::new(&options).1[0].contains("fitRatio must be"));
    /// ```
    pub fn new(options: &Options) -> (Self, Vec<String>) {
        Self::parse(&serde_json::json!(options))
    }

    /// Reads settings. Whatever is unknown or bad gives a `config:` warning, and its default stays.
    pub fn parse(settings: &Value) -> (Self, Vec<String>) {
        let mut notes = Vec::new();
        let options: Options =
            serde_json::from_value(check::checked(settings, &mut notes)).unwrap_or_default();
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
        check::checked(settings, &mut notes);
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
        check::SCHEMA.clone()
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

#[cfg(test)]
mod tests;
