use serde_json::{Value, json};

use super::Config;

fn parse(settings: Value) -> (Value, Vec<String>) {
    let (config, warnings) = Config::parse(&settings);
    (json!(config), warnings)
}

#[test]
fn the_defaults_pass_their_own_rules_and_the_schema_names_every_key() {
    let defaults = json!(Config::default());
    assert_eq!(parse(defaults.clone()), (defaults.clone(), vec![]));
    let keys = |value: &Value| {
        value
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    let schema = Config::schema();
    assert_eq!(keys(&schema["properties"]), keys(&defaults));
    assert_eq!(
        keys(&schema["properties"]["rewind"]["properties"]),
        keys(&defaults["rewind"])
    );
    assert_eq!(schema["properties"]["fitRatio"]["default"], 0.9);
}

#[test]
fn a_bad_value_is_named_and_spoils_no_other() {
    let (config, warnings) =
        parse(json!({ "fitRatio": 3, "mode": "Fold", "rewind": { "maxTokens": "many" } }));
    assert_eq!(
        (&config["fitRatio"], &config["mode"]),
        (&json!(0.9), &json!("fold"))
    );
    assert_eq!(
        warnings[0],
        "config: fitRatio must be a number from 0.3 to 1, not 3; the default is used"
    );
    assert!(warnings[1].starts_with("config: rewind.maxTokens must be a whole number"));
    let bad = Config::bad_values(&json!({ "fitRatio": 3, "retainMinTokens": 10, "unknown": 1 }));
    assert_eq!(
        bad,
        ["config: fitRatio must be a number from 0.3 to 1, not 3"]
    );
}

#[test]
fn zero_means_the_default_and_raising_is_said() {
    let (config, warnings) = parse(json!({ "minFoldTokens": 0, "retainMinTokens": 10 }));
    assert_eq!(
        (&config["minFoldTokens"], &config["retainMinTokens"]),
        (&json!(4000), &json!(256))
    );
    assert_eq!(
        warnings,
        ["config: retainMinTokens is raised from 10 to 256, the least that works"]
    );
}

#[test]
fn a_misplaced_key_is_pointed_to_its_group() {
    let (_, warnings) =
        parse(json!({ "summarizationModel": "m", "rewind": { "toolname": "back" } }));
    assert!(
        warnings[0].ends_with("did you mean \"rewind.summarizationModel\"?"),
        "{warnings:?}"
    );
    assert!(
        warnings[1].ends_with("did you mean \"rewind.toolName\"?"),
        "{warnings:?}"
    );
}

#[test]
fn conflicts_and_broken_patterns_are_warned_about() {
    for settings in [
        json!({ "targetRatio": 0.95 }),
        json!({ "retainMinTokens": 50_000 }),
        json!({ "minFoldTokens": 40_000 }),
        json!({ "extraPatterns": ["("] }),
        json!({ "rewind": { "summarizationModel": "m" } }),
        json!([1]),
    ] {
        let (_, warnings) = parse(settings.clone());
        assert!(
            warnings.len() == 1 && warnings[0].starts_with("config: "),
            "{settings}: {warnings:?}"
        );
    }
}
