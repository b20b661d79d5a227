//! Ways to break a log, as a careless plugin, an editor or a crash might.

use arbitrary::Arbitrary;
use serde_json::{Value, json};

#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Damage {
    row: u16,
    harm: Harm,
}

#[derive(Arbitrary, Clone, Copy, Debug)]
enum Harm {
    Delete,
    Repeat,
    Swap,
    Tear(u8),
    /// The event keeps its seq and loses its meaning.
    Blank,
    Retype(u8),
    /// These pick a field of the event.
    Remove(u8),
    Nudge(u8),
    Null(u8),
    AddKey(u8),
}

impl Damage {
    /// `rows[0]` is the header, which is spared.
    pub fn apply(self, rows: &mut Vec<String>) {
        let Some(at) = usize::from(self.row)
            .checked_rem(rows.len() - 1)
            .map(|nth| nth + 1)
        else {
            return;
        };
        match self.harm {
            Harm::Delete => drop(rows.remove(at)),
            Harm::Repeat => rows.insert(at, rows[at].clone()),
            Harm::Swap => rows.swap(at, (at - 1).max(1)),
            Harm::Tear(kept) => {
                let kept = rows[at].ceil_char_boundary(1 + usize::from(kept));
                rows[at].truncate(kept);
            }
            harm => {
                let Ok(mut event) = serde_json::from_str::<Value>(&rows[at]) else {
                    return;
                };
                edit(&mut event, harm);
                rows[at] = event.to_string();
            }
        }
    }
}

fn edit(event: &mut Value, harm: Harm) {
    const TYPES: [&str; 6] = [
        "notes/saved",
        "compaction/prune",
        "compaction/end",
        "turn/end",
        "step/end",
        "session/end-seed",
    ];
    let mut fields = Vec::new();
    list_fields(event, "", &mut fields);
    let field = |nth: u8| {
        fields
            .get(usize::from(nth) % fields.len().max(1))
            .map_or("/none", String::as_str)
    };
    match harm {
        Harm::Blank => {
            *event = json!({ "type": "plan/mode", "seq": event["seq"], "time": 1, "data": { "active": false } })
        }
        Harm::Retype(nth) => event["type"] = TYPES[usize::from(nth) % TYPES.len()].into(),
        Harm::Remove(nth) => {
            let (parent, key) = field(nth).rsplit_once('/').unwrap();
            event
                .pointer_mut(parent)
                .and_then(Value::as_object_mut)
                .map(|fields| fields.shift_remove(key));
        }
        Harm::Nudge(nth) | Harm::Null(nth) | Harm::AddKey(nth) => {
            match (harm, event.pointer_mut(field(nth))) {
                (Harm::Null(_), Some(value)) => *value = Value::Null,
                (Harm::AddKey(_), Some(Value::Object(fields))) => {
                    drop(fields.insert("extra".into(), true.into()))
                }
                (_, Some(Value::Number(number))) => {
                    *number = (number.as_u64().unwrap_or(0) + 1).into()
                }
                (_, Some(Value::String(text))) => text.push('x'),
                (_, Some(Value::Array(items))) => drop(items.pop()),
                _ => {}
            }
        }
        _ => {}
    }
}

/// The JSON pointer of every field, but for those inside content and streams.
fn list_fields(value: &Value, path: &str, fields: &mut Vec<String>) {
    for (key, value) in value.as_object().into_iter().flatten() {
        let path = format!("{path}/{key}");
        list_fields(value, &path, fields);
        fields.push(path);
    }
}
