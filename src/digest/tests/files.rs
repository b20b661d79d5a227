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

fn names(digest: &str) -> Vec<&str> {
    let lines = digest.lines().filter_map(|it| it.strip_prefix("  Names: "));
    lines.flat_map(|it| it.split(' ')).collect()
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
fn a_name_stands_under_its_source_unless_it_is_in_view() {
    let mut rig = Rig::new();
    let filler = prose("books", 2000);
    bash(
        &mut rig,
        "grep -r ledger",
        &format!("{filler}open_ledger rate_for ada@example.org\n{filler}"),
    );
    bash(&mut rig, "ls", "rate_for");
    let digest = Fold {
        kept: 2,
        tokens: 300,
        ..ROOMY
    }
    .of(&rig);
    assert!(
        digest.contains("`grep -r ledger`\n  Names: open_ledger ada@example.org\n"),
        "{digest}"
    );
}

#[test]
fn what_git_may_have_undone_is_said_to_be_so() {
    let mut rig = Rig::new();
    for path in ["a.rs", "b.rs", "/elsewhere/c.rs"] {
        edit(&mut rig, path, false);
    }
    let all = bash(&mut rig, "git reset --hard HEAD~1", "");
    edit(&mut rig, "d.rs", false);
    let one = bash(&mut rig, "git checkout -- b.rs e.rs", "");
    bash(
        &mut rig,
        "git checkout --theirs f.rs && git checkout main",
        "",
    );
    let expected = [
        "/elsewhere/c.rs: 1 edit",
        &format!("a.rs: 1 edit, perhaps undone by git at [{all}]"),
        &format!("b.rs: 1 edit, perhaps undone by git at [{one}]"),
        "d.rs: 1 edit",
        "e.rs: changed by a command",
        "f.rs: changed by a command",
    ];
    assert_eq!(changed(&rig), expected);
}

#[test]
fn only_a_definition_with_a_changed_line_is_touched() {
    let source =
        |rate| format!("fn net() {{\n    1\n}}\nfn vat() {{\n    {rate}\n}}\nfn gross() {{");
    let patch =
        "*** Begin Patch\n*** Update File: a.rs\n fn net() {}\n fn vat() {\n-    7\n+    19\n }";
    for arguments in [
        json!({ "path": "a.rs", "old_string": source(7), "new_string": source(19) }),
        json!({ "path": "a.rs", "edits": [{ "oldText": source(7), "newText": source(19) }] }),
        json!({ "input": patch }),
    ] {
        let mut rig = Rig::new();
        rig.call("change", arguments, "Done.");
        assert_eq!(changed(&rig), ["a.rs: 1 edit; touched vat"]);
    }
}

#[test]
fn a_tool_that_both_reads_and_edits_is_told_by_what_it_did() {
    let mut rig = Rig::new();
    let change =
        json!({ "command": "str_replace", "path": "a.py", "old_str": "a", "new_str": "b" });
    rig.call("editor", change, "Done.");
    rig.call("editor", json!({ "command": "view", "path": "a.py" }), "b");
    let digest = ROOMY.of(&rig);
    let actions = under(&digest, Topic::Account);
    assert!(
        actions.contains("] edit a.py\n") && actions.contains("] read a.py\n"),
        "{digest}"
    );
}

#[test]
fn a_file_that_was_only_read_keeps_what_it_defines() {
    let mut rig = Rig::new();
    let define = |n| format!("function settleAccount{n}(list) {{ list.forEach(use_{n}_x); }}\n");
    let source: String = (0..400).map(define).collect();
    rig.call("read", json!({ "file_path": "a.js" }), &source);
    let digest = Fold {
        tokens: 1500,
        ..ROOMY
    }
    .of(&rig);
    let listed = names(&digest);
    assert!(
        digest.matches("settleAccount").count() > 80
            && !listed.iter().any(|it| it.starts_with("use_")),
        "{digest}"
    );
}

#[test]
fn what_a_harness_or_git_adds_gives_no_names() {
    let mut rig = Rig::new();
    rig.user("<system-reminder>\nharness_word\n</system-reminder>\nGo on.");
    rig.reply("", &[("read", json!({ "file_path": "gone.rs" }))]);
    rig.result("<tool_use_error>No such file</tool_use_error>", true);
    bash(
        &mut rig,
        "git diff",
        &format!(
            "diff\nindex a56a720..b9e1c6f 100644\n+console.log(open_ledger)\n{}",
            prose("a", 3000)
        ),
    );
    let digest = Fold {
        tokens: 300,
        ..ROOMY
    }
    .of(&rig);
    assert_eq!(names(&digest), ["open_ledger"]);
}

#[test]
fn an_edit_is_found_under_any_key_and_inside_a_script() {
    let mut rig = Rig::new();
    rig.call(
        "editor",
        json!({ "absolutePath": "/p/a.rs", "content": "x" }),
        "Saved.",
    );
    rig.call(
        "editor",
        json!({ "path": "no.rs", "content": "x" }),
        r#"{"error": "read only"}"#,
    );
    let script =
        r#"await tools.apply_patch("*** Begin Patch\n*** Add File: b.rs\n+x\n*** End Patch")"#;
    rig.call("exec", json!({ "input": script }), "Script completed");
    bash(
        &mut rig,
        "cd src && apply_patch <<E\n*** Begin Patch\n*** Delete File: c.rs\nE",
        "",
    );
    bash(&mut rig, "dir >nul 2>NUL", "");
    assert_eq!(
        changed(&rig),
        [
            "a.rs: written whole",
            "b.rs: written whole",
            "src/c.rs: removed"
        ]
    );
}

#[test]
fn a_pages_scripts_and_binary_data_give_no_names() {
    let mut rig = Rig::new();
    let filler = prose("a page", 3000);
    let page = format!(
        "<html><script>trackVisit(ad_slot)</script><p>{filler}See open_ledger.\n{filler}</p></html>"
    );
    rig.call("web_fetch", json!({ "url": "u" }), &page);
    bash(
        &mut rig,
        "cat logo",
        &format!(r"{filler}b'\x89PNG\x1aqZx_kfj\x00wQe.png'{filler}"),
    );
    let digest = Fold {
        tokens: 400,
        ..ROOMY
    }
    .of(&rig);
    assert_eq!(names(&digest), ["open_ledger"], "{digest}");
}
