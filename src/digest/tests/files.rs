use super::*;

/// The lines under the changed files, without their seqs.
fn changed(rig: &Rig) -> Vec<String> {
    let digest = ROOMY.of(rig);
    let lines = under(&digest, Topic::Changed).lines();
    let mut lines: Vec<_> = lines
        .filter_map(|it| Some(it.split_once("] ")?.1.to_owned()))
        .collect();
    lines.sort();
    lines
}

#[test]
fn a_call_is_known_by_its_arguments_however_long_ago() {
    let mut rig = Rig::new();
    let patch = "*** Begin Patch\n*** Update File: tax.rs\n*** Move to: vat.rs\n*** Add File: new.rs\n*** End Patch";
    for (tool, arguments) in [
        (
            "write_spreadsheet",
            json!({ "path": "q3.xlsx", "content": "x" }),
        ),
        (
            "regex_replace",
            json!({ "path": "/p/rates.rs", "pattern": "a", "new_string": "b" }),
        ),
        ("edit", json!({ "file_path": "./src/../rates.rs" })),
        ("apply_patch", json!({ "input": patch })),
        (
            "str_replace_editor",
            json!({ "command": "view", "path": "seen.rs" }),
        ),
        ("write", json!({ "file_path": "C:\\beside.rs" })),
        ("mcp__db__explain", json!({ "plan": "DROP TABLE users" })),
    ] {
        rig.call(tool, arguments, "Approved.");
    }
    edit(&mut rig, "refused.rs", true);
    rig.call(
        "edit",
        json!({ "file_path": "unflagged.rs" }),
        "ERROR: no match",
    );
    rig.work(600, 10);
    let expected = [
        "C:\\beside.rs: written whole",
        "new.rs: written whole",
        "q3.xlsx: written whole",
        "rates.rs: 2 edits",
        "vat.rs: moved from tax.rs, 1 edit",
    ];
    assert_eq!(changed(&rig), expected);
    let digest = Fold {
        tokens: 40_000,
        ..ROOMY
    }
    .of(&rig);
    assert_eq!(
        under(&digest, Topic::Refused).matches(".rs").count(),
        2,
        "{digest}"
    );
    assert_eq!(under(&digest, Topic::Plan), "");
}

#[test]
fn renames_and_removals_are_followed() {
    let mut rig = Rig::new();
    for path in ["src/a.rs", "src/b.rs", "old/c.rs", "d.rs", "e.rs"] {
        edit(&mut rig, path, false);
    }
    bash(&mut rig, "cd src && git mv a.rs z.rs && rm -f b.rs", "");
    bash(&mut rig, "mv old new; sed -i 's/a/b/' f.rs > /dev/null", "");
    bash(&mut rig, "rm d.rs", "rm: no\n[exit code: 1]");
    bash(&mut rig, "rm e.rs; ls", "rm: cannot remove 'e.rs'");
    bash(
        &mut rig,
        "git rm --cached d.rs && echo 'rm e.rs' && rm $GONE",
        "",
    );
    let expected = [
        "d.rs: 1 edit",
        "e.rs: 1 edit",
        "f.rs: changed by a command",
        "new/c.rs: moved from old/c.rs, 1 edit",
        "new: moved from old",
        "src/b.rs: removed",
        "src/z.rs: moved from src/a.rs, 1 edit",
    ];
    assert_eq!(changed(&rig), expected);
}

#[test]
fn a_name_stands_beside_its_source_unless_it_is_in_view() {
    let mut rig = english();
    bash(&mut rig, "grep -r ledger", "books.rs: open_ledger");
    bash(&mut rig, "ls", "rate_for");
    let digest = Fold { kept: 2, ..ROOMY }.of(&rig);
    let names = under(&digest, Topic::Names);
    let beside = |source, name| {
        names
            .lines()
            .any(|it| it.contains(source) && it.contains(name))
    };
    assert!(
        beside("src/tax.rs:", "TaxTable") && beside("`grep -r ledger`:", "open_ledger"),
        "{digest}"
    );
    assert!(!digest.contains("rate_for"), "{digest}");
}
