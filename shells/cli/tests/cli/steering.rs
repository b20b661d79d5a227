//! Seeing and steering folds.

use super::*;

fn shown(home: &Home, flags: &[&str]) -> Value {
    home.json(&[&["show", "s"], flags].concat(), 0)
}

#[test]
fn show_gives_the_surface_the_digest_and_the_folds() {
    let home = Home::new();
    home.put("s", NAME, stuck());
    let before = shown(&home, &[]);
    assert_eq!(before["messages"][0]["role"], "system");
    assert!(
        home.run(&["show", "s", "--folds"], 0)
            .contains("Nothing has been folded")
    );
    let digest = home.json(&["rescue", "s", "--in-place"], 0)["digest"].take();
    assert!(
        column(&shown(&home, &[])["messages"], "seq").len()
            < column(&before["messages"], "seq").len()
    );
    assert!(column(&shown(&home, &["--digest"])["messages"], "text").contains(&&digest));
    assert!(column(&shown(&home, &["--folds"])["folds"], "kind").contains(&&json!("digest")));
}

#[test]
fn a_kept_message_outlasts_later_folds_until_that_is_taken_back() {
    let home = Home::new();
    home.put("s", NAME, stuck());
    let messages = shown(&home, &[])["messages"].take();
    let mut asked = messages
        .as_array()
        .unwrap()
        .iter()
        .filter(|message| message["kind"] == "user");
    let second = &asked.nth(1).unwrap()["seq"];
    let (seq, is_seen) = (second.to_string(), || {
        column(&shown(&home, &[])["messages"], "seq").contains(&second)
    });

    let fits = home.json(
        &[
            "rescue",
            "s",
            "--window",
            "1m",
            "--keep",
            &seq,
            "--in-place",
        ],
        0,
    );
    assert_eq!(
        (&fits["reason"], &fits["kept"]),
        (&json!("fits"), &json!([second]))
    );
    home.run(&["rescue", "s", "--in-place"], 0);
    assert!(is_seen());
    home.run(
        &[
            "fold",
            "s",
            "--window",
            "20k",
            "--unkeep",
            &seq,
            "--in-place",
        ],
        0,
    );
    assert!(!is_seen());
    assert_eq!(
        home.json(&["rescue", "s", "--keep", "99999"], 1)["reason"],
        "not-kept"
    );
    assert!(
        home.run(&["rescue", "--all", "--keep", &seq], 2)
            .contains("one log")
    );
}

#[test]
fn recall_reads_a_range_and_searches_the_home() {
    let home = Home::new();
    home.session("s", &unpack(&stuck()).replace("order_total", "zebra"));
    home.session("other", &titled("Other"));
    home.put("broken", NAME, "not a log");
    let found = home.json(&["recall", "--all", "zebra"], 0);
    assert_eq!(column(&found["sessions"], "id"), ["s"]);
    assert_eq!(column(&found["skipped"], "path").len(), 1);

    let outline = shown(&home, &[])["messages"].take();
    let range = format!("{}-{}", outline[1]["seq"], outline[4]["seq"]);
    for range in [range.as_str(), "1-"] {
        let text = home.run(&["recall", "s", "--seq", range], 0);
        assert!(
            (1..=4).all(|nth| text.contains(outline[nth]["text"].as_str().unwrap())),
            "{text}"
        );
    }
}

#[test]
fn status_names_the_open_checkpoint_of_a_released_store() {
    let home = Home::new();
    home.session("s", &unpack(&stuck()));
    let released = read(format!(
        "{}/../../fixtures/released/marks.json",
        env!("CARGO_MANIFEST_DIR")
    ));
    std::fs::create_dir_all(home.0.path().join("storages/ctxfold")).unwrap();
    home.write("storages/ctxfold/s.json", released);
    let said = home.run(&["status", "s"], 0);
    assert!(said.contains("Checkpoint 3 is open."), "{said}");
}
