//! Taking a fold back.

use super::*;

fn texts(home: &Home) -> Vec<Value> {
    let shown = home.json(&["show", "s"], 0);
    column(&shown["messages"], "text")
        .into_iter()
        .cloned()
        .collect()
}

#[test]
fn each_undo_goes_one_fold_further_back() {
    let home = Home::new();
    let log = home.put("s", NAME, stuck());
    let whole = texts(&home);
    home.run(&["rescue", "s", "--in-place"], 0);
    let rescued = texts(&home);
    home.run(&["fold", "s", "--window", "20k", "--in-place"], 0);
    let folded = read(&log);
    assert_ne!(texts(&home), rescued);

    assert!(home.run(&["undo", "s"], 0).contains("dry run"));
    assert_eq!(read(&log), folded);
    let undone = home.json(&["undo", "s", "--in-place"], 0);
    assert_eq!(read(undone["backup"].as_str().unwrap()), folded);
    assert_eq!(texts(&home), rescued);
    home.run(&["undo", "s", "--in-place"], 0);
    assert_eq!(texts(&home), whole);
    assert_eq!(
        home.json(&["undo", "s", "--in-place"], 1)["reason"],
        "nothing-to-undo"
    );
}

#[test]
fn undo_warns_unless_the_result_fits() {
    let home = Home::new();
    home.put("s", NAME, stuck());
    home.run(&["rescue", "s", "--in-place"], 0);
    assert!(home.run(&["undo", "s"], 0).contains("will not fit"));
    let larger = home.json(&["undo", "s", "--window", "1m", "-o", "whole.jsonl"], 0);
    assert_eq!(
        (&larger["fits"], &larger["warning"]),
        (&json!(true), &Value::Null)
    );
    home.run(&["check", "whole.jsonl"], 0);
}
