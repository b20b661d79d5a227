//! Holds settings to their schema. A bad value spoils no other, and gets a message that names it.

use std::sync::LazyLock;

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Options;

pub(super) static SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let mut settings = SchemaSettings::default().with_transform(RecursiveTransform(simplify));
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let schema = settings.into_generator().into_root_schema_for::<Options>();
    schema.to_value()
});

/// Hosts read a plain schema: one type for each key, and a default only where there is a value.
fn simplify(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), json!(types.first()));
    }
    if matches!(schema.get("default"), Some(Value::Null | Value::Object(_))) {
        schema.remove("default");
    }
    schema.remove("format");
    schema.remove("title");
}

/// Something to tell the user about a key.
pub(super) enum Note {
    BadValue(String),
    Other(String),
}

/// The settings that keep to their rules.
pub(super) fn checked(settings: &Value, notes: &mut Vec<Note>) -> Value {
    // Most programs have no settings, and so need no schema.
    let checked = (!settings.is_null()).then(|| check(&SCHEMA, "", settings, notes));
    checked.flatten().unwrap_or_else(|| json!({}))
}

/// What a schema says of one value.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Rule<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(rename = "enum")]
    words: Vec<&'a str>,
    minimum: f64,
    maximum: Option<f64>,
    #[serde(rename = "x-floor")]
    floor: u32,
}

/// The value to use, or `None` for the default.
fn check(schema: &Value, path: &str, value: &Value, notes: &mut Vec<Note>) -> Option<Value> {
    let rule = Rule::deserialize(schema).ok()?;
    let range = rule.minimum..=rule.maximum.unwrap_or(u32::MAX.into());
    let number = value.as_f64().filter(|number| range.contains(number));
    let accepted = match (rule.kind, value) {
        (_, Value::Null) => return None,
        ("integer", _) if rule.floor > 0 && number == Some(0.0) => return None,
        ("integer", _) => number.filter(|it| it.fract() == 0.0).map(|number| {
            let (number, floor) = (number as u32, rule.floor);
            if number < floor {
                notes.push(Note::Other(format!(
                    "config: {path} is raised from {number} to {floor}, the least that works"
                )));
            }
            json!(number.max(floor))
        }),
        ("number", _) => number.map(Value::from),
        ("boolean", Value::Bool(_)) => Some(value.clone()),
        ("string", Value::String(name)) if rule.words.is_empty() => {
            (!name.trim().is_empty()).then(|| value.clone())
        }
        ("string", Value::String(word)) => {
            let mut words = rule.words.iter();
            words
                .find(|it| it.eq_ignore_ascii_case(word))
                .map(|it| json!(it))
        }
        ("array", Value::Array(items)) => items.iter().all(Value::is_string).then(|| value.clone()),
        ("object", Value::Object(group)) => Some(check_group(schema, path, group, notes)),
        _ => None,
    };
    if accepted.is_none() {
        let name = if path.is_empty() { "the whole" } else { path };
        notes.push(Note::BadValue(format!(
            "config: {name} must be {}, not {}",
            rule.expectation(),
            clip(&value.to_string())
        )));
    }
    accepted
}

impl Rule<'_> {
    fn expectation(&self) -> String {
        let least = self.minimum;
        match (self.kind, self.maximum) {
            ("boolean", _) => "true or false".into(),
            ("string", _) if self.words.is_empty() => "a name".into(),
            ("string", _) => format!("one of {}", self.words.join(", ")),
            ("array", _) => "a list of texts".into(),
            ("number", Some(most)) => format!("a number from {least} to {most}"),
            ("integer", Some(most)) => format!("a whole number from {least} to {most}"),
            ("integer", None) => format!("a whole number of at least {least}"),
            _ => "a mapping of keys to values".into(),
        }
    }
}

fn check_group(
    schema: &Value,
    path: &str,
    group: &Map<String, Value>,
    notes: &mut Vec<Note>,
) -> Value {
    let mut checked = Map::new();
    for (name, value) in group {
        let path = join(path, &clip(name));
        match keys(schema).find(|(known, _)| *known == name) {
            Some((_, schema)) => {
                checked.extend(check(schema, &path, value, notes).map(|it| (name.clone(), it)));
            }
            None => notes.push(Note::Other(format!(
                "config: unknown key {path:?} is ignored; did you mean {:?}?",
                nearest(&path)
            ))),
        }
    }
    checked.into()
}

fn keys(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let properties = schema.get("properties").and_then(Value::as_object);
    properties.into_iter().flatten()
}

/// The key with the most alike name, in whichever group: a key is often right but misplaced.
fn nearest(path: &str) -> String {
    let top = keys(&SCHEMA).map(|(name, _)| name.clone());
    let nested = keys(&SCHEMA).flat_map(|(group, it)| keys(it).map(|(name, _)| join(group, name)));
    let name = |path: &str| path.rsplit('.').next().unwrap_or(path).to_lowercase();
    let distance = |known: &String| {
        (
            strsim::osa_distance(&name(path), &name(known)),
            strsim::osa_distance(path, known),
        )
    };
    top.chain(nested).min_by_key(distance).unwrap_or_default()
}

fn join(group: &str, name: &str) -> String {
    if group.is_empty() {
        name.into()
    } else {
        format!("{group}.{name}")
    }
}

fn clip(text: &str) -> String {
    text.chars().take(60).collect()
}
