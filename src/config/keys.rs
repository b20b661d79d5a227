//! Each key's rule, stated once for both the check and the schema.

use serde_json::{Map, Value, json};

type Key = (&'static str, Rule, &'static str);

#[derive(Clone, Copy)]
enum Rule {
    Switch,
    Name,
    Texts,
    OneOf(&'static [&'static str]),
    Ratio(f64, f64),
    Integer(u32, u32),
    /// An integer of at least `least`, raised to `floor`. Where 0 is allowed, it means the default.
    Count {
        least: u32,
        floor: u32,
    },
    Group(&'static [Key]),
}

use Rule::{Count, Group, Integer, Name, OneOf, Ratio, Switch, Texts};

const LANGUAGE: Rule = OneOf(&["auto", "en", "zh"]);

#[rustfmt::skip]
const KEYS: &[Key] = &[
    ("enabled", Switch, "Off: the plugin registers nothing."),
    ("mode", OneOf(&["auto", "fold", "diagnose"]), "fold: never ask the host to summarise. diagnose: report, and never rescue or fold."),
    ("zeroModelOnly", Switch, "On: a rescue makes no model call, not even a trial."),
    ("allowModelCompaction", Switch, "Off: a rescue never has the host summarise. Trials go on."),
    ("preflight", Switch, "Shrink a request that is known to be too large before it is sent."),
    ("fitRatio", Ratio(0.3, 1.0), "A request fits up to this share of the window."),
    ("targetRatio", Ratio(0.2, 0.98), "A fold aims at this share of the window."),
    ("retainRatio", Ratio(0.05, 0.6), "The tail that stays verbatim, as a share of the window."),
    ("retainMinTokens", Count { least: 0, floor: 256 }, "The smallest tail, where there is room for it."),
    ("retainMaxTokens", Count { least: 0, floor: 512 }, "The largest tail."),
    ("minFoldTokens", Count { least: 0, floor: 64 }, "Less history than this is not folded."),
    ("maxAttemptsPerTurn", Count { least: 0, floor: 1 }, "Rescues of one overflow. A reply or a new turn resets the count."),
    ("maxDigestChars", Count { least: 500, floor: 512 }, "The longest digest. Unset, it may grow into room that the target leaves."),
    ("lookUpTools", Texts, "Tools that only look things up, so that a digest need not keep each call. A * at the end matches any rest."),
    ("window", Count { least: 1000, floor: 1024 }, "The real window of every model, in place of the declared one."),
    ("windowFallback", Count { least: 1000, floor: 1024 }, "The window, where none is declared or stated."),
    ("pinFirstUserMessage", Switch, "Keep the first user message out of folds while there is room."),
    ("trimOversizedMessages", Switch, "Excerpt what is still too large after a fold."),
    ("excerptChars", Count { least: 200, floor: 200 }, "The most plain text that an excerpt keeps at each end."),
    ("repairTransactions", Switch, "End a compaction that another writer left open."),
    ("digestCompaction", Switch, "Only in pi: /compact and the threshold write the digest, with no model call."),
    ("extraPatterns", Texts, "Regular expressions for further overflow messages, in any letter case."),
    ("laneRefusalPatterns", Texts, "Words by which the host's compaction says that it must not be used."),
    ("reportLanguage", LANGUAGE, "The language of a digest's headings. auto: the one that the user writes in."),
    ("registerTools", Switch, "Offer the context_* tools to the model."),
    ("registerCommands", Switch, "Offer the slash commands."),
    ("verbose", Switch, "Log one line for each rescue."),
    ("debug", Switch, "Log each decision as one line of JSON."),
    ("checkpoint", Group(&[
        ("enabled", Switch, "Off: no checkpoint and no rewind, as tools, commands or services."),
        ("toolName", Name, "The checkpoint tool's name."),
    ]), "The checkpoint tool."),
    ("rewind", Group(&[
        ("toolName", Name, "The rewind tool's name."),
        ("maxTokens", Integer(1, u32::MAX), "The longest report that the model may write."),
        ("maxSummarizationRetries", Integer(0, 8), "How often an empty report is asked for again."),
        ("reportLanguage", LANGUAGE, "The report's language. Unset, it follows the top-level reportLanguage."),
        ("summarizationProvider", Name, "The provider that writes reports, in place of the session's."),
        ("summarizationModel", Name, "The model that writes reports, in place of the session's."),
    ]), "The rewind tool."),
];

/// Something to tell the user about a key.
pub(super) enum Note {
    BadValue(String),
    Other(String),
}

/// The settings that keep to their rules.
pub(super) fn checked(settings: &Value, notes: &mut Vec<Note>) -> Value {
    Group(KEYS)
        .check("", settings, notes)
        .unwrap_or_else(|| json!({}))
}

pub(super) fn schema(defaults: &Value) -> Value {
    Group(KEYS).schema(defaults)
}

impl Rule {
    /// The value to use, or `None` for the default.
    fn check(self, path: &str, value: &Value, notes: &mut Vec<Note>) -> Option<Value> {
        let whole = value.as_f64().filter(|number| number.fract() == 0.0);
        let between = |least: u32, most: u32| {
            whole.filter(|number| (least.into()..=most.into()).contains(number))
        };
        let accepted = match self {
            _ if value.is_null() => return None,
            Count { least: 0, .. } if whole == Some(0.0) => return None,
            Switch => value.as_bool().map(Value::from),
            Name => value
                .as_str()
                .filter(|name| !name.trim().is_empty())
                .map(Value::from),
            Texts => value
                .as_array()
                .filter(|items| items.iter().all(Value::is_string))
                .map(|_| value.clone()),
            OneOf(words) => value
                .as_str()
                .map(str::to_lowercase)
                .filter(|word| words.contains(&&**word))
                .map(Value::from),
            Ratio(least, most) => value
                .as_f64()
                .filter(|ratio| (least..=most).contains(ratio))
                .map(Value::from),
            Integer(least, most) => between(least, most).map(|number| json!(number as u32)),
            Count { least, floor } => between(least, u32::MAX).map(|number| {
                if (number as u32) < floor {
                    notes.push(Note::Other(format!(
                        "config: {path} is raised from {number} to {floor}, the least that works"
                    )));
                }
                json!(floor.max(number as u32))
            }),
            Group(keys) => value
                .as_object()
                .map(|group| check_group(keys, path, group, notes)),
        };
        if accepted.is_none() {
            let (name, shown) = (
                if path.is_empty() { "the whole" } else { path },
                clip(&value.to_string()),
            );
            notes.push(Note::BadValue(format!(
                "config: {name} must be {}, not {shown}",
                self.expectation()
            )));
        }
        accepted
    }

    fn expectation(self) -> String {
        match self {
            Switch => "true or false".into(),
            Name => "a name".into(),
            Texts => "a list of texts".into(),
            OneOf(words) => format!("one of {}", words.join(", ")),
            Ratio(least, most) => format!("a number from {least} to {most}"),
            Integer(least, u32::MAX) | Count { least, .. } => {
                format!("a whole number of at least {least}")
            }
            Integer(least, most) => format!("a whole number from {least} to {most}"),
            Group(_) => "a mapping of keys to values".into(),
        }
    }

    fn schema(self, default: &Value) -> Value {
        match self {
            Switch => json!({ "type": "boolean" }),
            Name => json!({ "type": "string" }),
            Texts => json!({ "type": "array", "items": { "type": "string" } }),
            OneOf(words) => json!({ "type": "string", "enum": words }),
            Ratio(least, most) => json!({ "type": "number", "minimum": least, "maximum": most }),
            Integer(least, u32::MAX) | Count { least, .. } => {
                json!({ "type": "integer", "minimum": least })
            }
            Integer(least, most) => json!({ "type": "integer", "minimum": least, "maximum": most }),
            Group(keys) => {
                let property = |(name, rule, description): &Key| {
                    let default = default.get(name).unwrap_or(&Value::Null);
                    let mut schema = rule.schema(default);
                    let fields = schema.as_object_mut()?;
                    fields.insert("description".into(), json!(description));
                    fields.extend(
                        (!default.is_null() && !default.is_object())
                            .then(|| ("default".into(), default.clone())),
                    );
                    Some((name.to_string(), schema))
                };
                json!({ "type": "object", "properties": keys.iter().filter_map(property).collect::<Map<_, _>>() })
            }
        }
    }
}

fn check_group(
    keys: &[Key],
    path: &str,
    group: &Map<String, Value>,
    notes: &mut Vec<Note>,
) -> Value {
    let mut checked = Map::new();
    for (name, value) in group {
        let path = join(path, &clip(name));
        match keys.iter().find(|(known, ..)| known == name) {
            Some((_, rule, _)) => checked.extend(
                rule.check(&path, value, notes)
                    .map(|value| (name.clone(), value)),
            ),
            None => notes.push(Note::Other(format!(
                "config: unknown key {path:?} is ignored; did you mean {:?}?",
                nearest(&path)
            ))),
        }
    }
    checked.into()
}

/// The key with the most alike name, in whichever group: a key is often right but misplaced.
fn nearest(path: &str) -> String {
    let nested = KEYS.iter().flat_map(|(group, rule, _)| {
        let keys = if let Group(keys) = rule { *keys } else { &[] };
        keys.iter().map(|(name, ..)| join(group, name))
    });
    let name = |path: &str| path.rsplit('.').next().unwrap_or(path).to_lowercase();
    let distance = |known: &String| {
        (
            strsim::osa_distance(&name(path), &name(known)),
            strsim::osa_distance(path, known),
        )
    };
    KEYS.iter()
        .map(|(name, ..)| name.to_string())
        .chain(nested)
        .min_by_key(distance)
        .unwrap_or_default()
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
