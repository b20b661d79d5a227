//! What a command has to say, for a person and for a program.

use serde::Serialize;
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
    pub fn done(text: String, fields: impl Serialize) -> Self {
        Self::new(true, text, fields)
    }

    /// `fields` is an object. It gets `ok` as its first field.
    pub fn new(ok: bool, text: String, fields: impl Serialize) -> Self {
        let verdict = json!({ "ok": ok });
        let json = merged(merged(&verdict, fields), &verdict);
        Self { text, json, ok }
    }
}

/// The fields of both objects. The second's win.
pub fn merged(first: impl Serialize, second: impl Serialize) -> Value {
    let mut fields = Map::new();
    for value in [json!(first), json!(second)] {
        if let Value::Object(more) = value {
            fields.extend(more);
        }
    }
    Value::Object(fields)
}
