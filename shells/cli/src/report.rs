//! What a command has to say, for a person and for a program.

use serde_json::{Map, Value, json};

pub struct Report {
    /// Text from a session in it has been through [`safe`](crate::terminal::safe).
    pub text: String,
    pub json: Value,
    /// False if the command could not do its job, or found faults.
    pub ok: bool,
}

impl Report {
    /// A job that was done.
    pub fn done(text: String, fields: Value) -> Self {
        Self::new(true, text, fields)
    }

    /// `fields` is an object. It gets `ok` as its first field.
    pub fn new(ok: bool, text: String, fields: Value) -> Self {
        let verdict = json!({ "ok": ok });
        let json = merged(merged(verdict.clone(), fields), verdict);
        Self { text, json, ok }
    }
}

/// The fields of both objects. The second's win. Nothing is copied, since a field may list every seq of a log.
pub fn merged(first: Value, second: Value) -> Value {
    let mut fields = Map::new();
    for value in [first, second] {
        if let Value::Object(more) = value {
            fields.extend(more);
        }
    }
    Value::Object(fields)
}
