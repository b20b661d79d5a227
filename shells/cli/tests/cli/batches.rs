//! `rescue` and `repair` on several sessions.

use super::*;

#[test]
fn every_stuck_session_is_rescued_and_a_failure_does_not_stop_the_rest() {
    let (home, text) = (Home::new(), unpack(&stuck()));
    let logs = [
        home.session("a", &text),
        home.put("b", NAME, "not a log"),
        home.session("c", &text),
        home.session("d", &titled("Fine")),
    ];
    let before = logs.each_ref().map(read);
    assert!(home.run(&["list"], 0).ends_with("ctxfold rescue --all\n"));
    let said = home.run(&["rescue", "--all"], 1);
    assert!(said.contains("[3/3] c: would be rescued"), "{said}");
    assert!(said.contains("ctxfold rescue --all --in-place"), "{said}");
    assert_eq!(logs.each_ref().map(read), before);

    let done = home.json(&["rescue", "--all", "--in-place"], 1);
    let summary = json!({ "sessions": 4, "changed": 2, "unchanged": 1, "failed": 1 });
    assert_eq!(done["summary"], summary);
    assert_eq!(
        column(&done["sessions"], "reason"),
        ["rescued", "unreadable", "rescued"]
    );
    let changed = [0, 1, 2, 3].map(|nth| read(&logs[nth]) != before[nth]);
    assert_eq!(changed, [true, false, true, false]);
}

#[test]
fn several_logs_can_be_named() {
    for (command, old) in jobs() {
        let home = Home::new();
        let logs = ["a", "b"].map(|id| home.put(id, NAME, &old));
        assert!(
            home.run(&[command, "a", "b", "--output", "both"], 2)
                .contains("one log")
        );
        let done = home.json(&[command, "a", "missing", "b", "--in-place"], 1);
        assert_eq!(column(&done["sessions"], "ok"), [true, false, true]);
        assert!(logs.iter().all(|log| read(log) != old));
        assert_eq!(
            home.json(&[command, "a", "b", "--in-place"], 0)["summary"]["unchanged"],
            2
        );
    }
}

#[test]
fn every_damaged_session_is_mended() {
    let home = Home::new();
    home.put("recompressed", NAME, pack(unpack(&stuck())));
    home.put("sound", NAME, stuck());
    let done = home.json(&["repair", "--all", "--in-place"], 0);
    assert_eq!(column(&done["sessions"], "id"), ["recompressed"]);
    home.run(&["check", "recompressed"], 0);
}
