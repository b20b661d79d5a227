//! Values as people type them.

use std::str::FromStr;

use ctxfold::{Config, Role};
use encoding_rs::Encoding;
use serde_json::{Map, Value, json};

use super::Settings;
use crate::terminal::warn;

/// Sizes stay within 32 bits.
const SIZES: std::ops::Range<f64> = 1.0..4e9;
/// `4.1k` is a whole number, though its floating-point product is not quite.
const ROUNDING: f64 = 1e-6;

pub fn size(text: &str) -> Result<u64, String> {
    match number(&text.trim().to_lowercase()) {
        Some(number) if SIZES.contains(&number) && (number - number.round()).abs() < ROUNDING => {
            Ok(number.round() as u64)
        }
        _ => Err("give a whole number of tokens above 0, such as 131072, 128k or 1m".into()),
    }
}

/// `1,5k` and `32.000` mean one thing here and another there, so they are no numbers.
fn number(text: &str) -> Option<f64> {
    let suffixed = |(suffix, scale)| Some((text.strip_suffix(suffix)?.trim(), scale));
    let scaled = [('k', 1e3), ('m', 1e6)].into_iter().find_map(suffixed);
    let (digits, scale) = scaled.or((!text.contains('.')).then_some((text, 1.0)))?;
    let mut groups = digits.split([',', '_']).skip(1);
    groups.all(|group| group.len() == 3).then_some(())?;
    Some(digits.replace([',', '_'], "").parse::<f64>().ok()? * scale)
}

pub fn role(text: &str) -> Result<Role, &'static str> {
    serde_json::from_value(json!(text)).map_err(|_| "give user, assistant or tool")
}

/// The first number, and the last unless the range is open.
pub fn range<T: FromStr>(text: &str) -> Result<(T, Option<T>), String> {
    let (first, last) = text.split_once(['-', ':']).unwrap_or((text, text));
    let number = |text: &str| {
        let parsed = text.trim().parse();
        parsed.map_err(|_| "give a number or a range, such as 7, 100-140 or 100-".to_owned())
    };
    let last = (!last.is_empty()).then(|| number(last)).transpose()?;
    Ok((number(first)?, last))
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
