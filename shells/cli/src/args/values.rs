//! Values as people type them.

use ctxfold::tools::size;
use ctxfold::{Config, Role};
use encoding_rs::Encoding;
use serde_json::{Map, Value, json};

use super::Settings;
use crate::terminal::warn;

pub fn role(text: &str) -> Result<Role, &'static str> {
    serde_json::from_value(json!(text)).map_err(|_| "give user, assistant or tool")
}

pub fn encoding(label: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| "give a name such as gbk, big5, shift_jis, windows-1252 or utf-16".into())
}

pub fn setting(text: &str) -> Result<(String, Value), String> {
    let (key, value) = text
        .split_once('=')
        .ok_or("give a setting as KEY=VALUE, such as maxDigestChars=8000")?;
    let value = value.trim();
    let value = serde_json::from_str(value)
        .or_else(|_| value.to_lowercase().parse().map(Value::Bool))
        .or_else(|_| size(value).map(Into::into))
        .unwrap_or_else(|_| value.into());
    Ok((key.trim().to_owned(), value))
}

impl Settings {
    /// The settings of `--set`. Their warnings are printed.
    pub fn config(&self) -> Config {
        let mut settings = Map::new();
        for (key, value) in &self.pairs {
            let Some((group, key)) = key.split_once('.') else {
                settings.insert(key.clone(), value.clone());
                continue;
            };
            match settings.entry(group).or_insert(Value::Null) {
                Value::Object(group) => drop(group.insert(key.into(), value.clone())),
                other => *other = json!({ key: value }),
            }
        }
        let (config, warnings) = Config::parse(&settings.into());
        warnings.iter().for_each(|warning| warn(warning));
        config
    }
}
