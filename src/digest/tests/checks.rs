use super::*;

const FAILING: &str =
    "ok  shop/tax\n--- FAIL: TestRefunds (0.00s)\n    refund_test.go:41: got 1001, want 1000\nFAIL";

fn failed() -> Rig {
    let mut rig = Rig::new();
    bash(
        &mut rig,
        "go test ./...",
        &format!("{FAILING}\n[exit code: 1]"),
    );
    rig
}

#[test]
fn a_failure_names_its_tests_and_their_assertions() {
    for (command, output, expected) in [
        (
            "go test ./... | head -9",
            FAILING,
            ["TestRefunds", "got 1001, want 1000"],
        ),
        (
            "uv run python -m pytest -q",
            "E   assert 3 == 4\nFAILED t/test_a.py::test_sum[1] - assert\n1 failed\n[exit code: 1]",
            ["t/test_a.py::test_sum", "assert 3 == 4"],
        ),
        (
            "cargo test",
            "test tax::rounds ... FAILED\n\nassertion `left == right` failed\n  left: 1\n right: 2\n[exit code: 101]",
            ["tax::rounds", "right: 2"],
        ),
        (
            "npm run test:unit",
            "Exit code 1\n  ● cart › adds up\n\n    Expected: 4\n    Received: 3\n\nTests: 1 failed",
            ["cart › adds up", "Received: 3"],
        ),
    ] {
        let mut rig = Rig::new();
        bash(&mut rig, command, output);
        let digest = ROOMY.of(&rig);
        let checks = under(&digest, Topic::Checks);
        assert!(
            expected.iter().all(|it| checks.contains(it)) && !checks.contains("passed"),
            "{digest}"
        );
    }
}

#[test]
fn a_pass_of_the_same_command_takes_the_place_of_its_failure() {
    for command in [
        "go test ./...",
        "cd /p && go vet ./... && go test ./... 2>&1",
    ] {
        let mut rig = failed();
        let seq = bash(&mut rig, command, "ok  shop/tax");
        edit(&mut rig, "a.go", false);
        let digest = ROOMY.of(&rig);
        assert!(
            digest.contains(&format!("passed at [{seq}]; 1 edit since")),
            "{digest}"
        );
        assert!(
            !under(&digest, Topic::Checks).contains("got 1001"),
            "{digest}"
        );
    }
}

#[test]
fn these_prove_nothing_and_leave_the_failure_standing() {
    for (command, output) in [
        ("go test ./... | head -1", "ok  shop/tax"),
        ("go test ./... || true", "ok  shop/tax"),
        ("go test ./...; cd ..", "ok  shop/tax"),
        ("go test ./... &", ""),
        ("true || go test ./...", ""),
        (
            "go test ./...",
            "ok\n[still running after 300ms; moved to background job bash-1]\nIt keeps running.",
        ),
        (
            "go test ./...",
            "ok\n[timed out after 5ms]\n[killed by signal: SIGTERM]",
        ),
        ("go test ./...", "Error: tool call aborted"),
        ("go test ./...", &"ok  shop/tax\n".repeat(20_000)),
    ] {
        let mut rig = failed();
        bash(&mut rig, command, output);
        let digest = ROOMY.of(&rig);
        let checks = under(&digest, Topic::Checks);
        assert!(
            checks.contains("TestRefunds") && !checks.contains("passed"),
            "{digest}"
        );
    }
}

#[test]
fn a_pass_in_another_folder_is_another_check() {
    let mut rig = failed();
    bash(&mut rig, "cd api && go test ./...", "ok");
    rig.call(
        "bash",
        json!({ "command": "go test ./...", "workdir": "web" }),
        "ok",
    );
    bash(&mut rig, "cd docs", "");
    bash(&mut rig, "go test ./...", "ok");
    let digest = ROOMY.of(&rig);
    assert!(
        digest.contains("TestRefunds") && digest.matches("passed at").count() == 3,
        "{digest}"
    );
}

#[test]
fn a_result_in_view_is_not_told_again() {
    let mut rig = failed();
    bash(&mut rig, "./export.sh", "no ledger\n[exit code: 2]");
    bash(&mut rig, "./export.sh", "exported");
    bash(&mut rig, "go test ./...", "ok");
    let digest = Fold { kept: 4, ..ROOMY }.of(&rig);
    assert!(
        under(&digest, Topic::Checks).is_empty() && !digest.contains("exported"),
        "{digest}"
    );
}

#[test]
fn a_failure_that_later_work_has_overtaken_loses_its_lines() {
    let mut rig = failed();
    edit(&mut rig, "a.go", false);
    bash(&mut rig, "make lint", "fine");
    assert!(
        under(&ROOMY.of(&rig), Topic::Checks).contains("got 1001"),
        "a lint says nothing of tests"
    );
    bash(&mut rig, "make test", "fine");
    let digest = ROOMY.of(&rig);
    assert!(
        under(&digest, Topic::Checks).contains("Failing (1): TestRefunds\n- "),
        "{digest}"
    );
}

#[test]
fn other_commands_are_deeds_with_their_errors_and_stand_once() {
    for (command, output, expected) in [
        (
            "pip install pytest",
            "no network\n[exit code: 2]",
            ": failed with exit code 2 (×2)\n  > no network",
        ),
        (
            "./deploy",
            "no key\n[Command finished with exit code 3]",
            ": failed with exit code 3 (×2)\n  > no key",
        ),
        (
            "python a.py | tail",
            "Traceback (most recent call last):",
            ": its output shows a failure (×2)",
        ),
        ("cat ci.log", "error: old news", "`cat ci.log` (×2)\n"),
        (
            "grep x y",
            "(no output)\n[exit code: 1]",
            ": printed nothing (×2)",
        ),
    ] {
        let mut rig = Rig::new();
        (0..2).for_each(|_| _ = bash(&mut rig, command, output));
        let digest = ROOMY.of(&rig);
        assert!(
            under(&digest, Topic::Account).contains(expected),
            "{digest}"
        );
    }
}

#[test]
fn a_command_that_only_asks_or_misses_its_folder_is_no_check() {
    for (command, output) in [
        ("golangci-lint version --json", "{}"),
        ("golangci-lint cache clean", ""),
        ("make -qp | grep check", "check"),
        ("pytest --collect-only", "9 tests"),
        ("go help test", "usage"),
        (
            "cd api && go test",
            "bash: cd: api: No such file or directory\n[exit code: 1]",
        ),
    ] {
        let mut rig = Rig::new();
        bash(&mut rig, command, output);
        assert_eq!(under(&ROOMY.of(&rig), Topic::Checks), "", "{command}");
    }
}

#[test]
fn the_exit_code_of_a_filter_is_not_the_checks() {
    let mut rig = Rig::new();
    bash(&mut rig, "pytest | grep FAILED", "[exit code: 1]");
    let digest = ROOMY.of(&rig);
    assert!(
        digest.contains("perhaps only in another part of the command"),
        "{digest}"
    );
}

#[test]
fn a_pass_ages_by_the_edits_of_commands_too() {
    let mut rig = Rig::new();
    let seq = bash(&mut rig, "go test ./...", "ok");
    bash(&mut rig, "sed -i s/a/b/ a.go", "");
    bash(&mut rig, "ls > /tmp/list", "");
    let digest = ROOMY.of(&rig);
    assert!(
        digest.contains(&format!("passed at [{seq}]; 1 edit since")),
        "{digest}"
    );
}

#[test]
fn an_old_failure_goes_after_a_clean_run_above_its_folder_but_not_beside_it() {
    for (command, stays) in [("go test ./...", false), ("cd api && go test ./...", true)] {
        let mut rig = Rig::new();
        bash(
            &mut rig,
            "cd tax && go test",
            &format!("{FAILING}\n[exit code: 1]"),
        );
        (0..20).for_each(|_| edit(&mut rig, "a.go", false));
        bash(&mut rig, command, "ok");
        let digest = ROOMY.of(&rig);
        assert_eq!(
            under(&digest, Topic::Checks).contains("cd tax"),
            stays,
            "{digest}"
        );
    }
}
