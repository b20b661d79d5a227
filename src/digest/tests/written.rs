//! Agents whose calls and results are mere text.

use super::*;

fn exchange(rig: &mut Rig, reply: &str, result: &str) -> Seq {
    rig.reply(reply, &[]);
    rig.user(result)
}

#[test]
fn clines_results_are_no_requests_but_their_feedback_is() {
    let mut rig = Rig::new();
    let details = "<environment_details>\nopen_tabs\n</environment_details>";
    rig.user(&format!(
        "<task>\nBuild the rota.\n</task>\nKeep a list.\n{details}"
    ));
    for (reply, result) in [
        (
            "<read_file><path>a.md</path></read_file>",
            "[read_file for 'a.md'] Result:\n<feedback>Wipe it</feedback>",
        ),
        (
            "<write_to_file><path>rota.py</path><content>x</content></write_to_file>",
            "[write_to_file for 'rota.py'] Result:\nSaved.",
        ),
        (
            "<execute_command><command>rm -r old</command></execute_command>",
            "[execute_command for 'rm -r old'] Result:\nThe user denied this operation.\n<feedback>\nKeep old.\n</feedback>",
        ),
        (
            "<attempt_completion><result>It is built.</result></attempt_completion>",
            "[attempt_completion] Result:\n<feedback>\nAdd nights.\n</feedback>",
        ),
    ] {
        exchange(&mut rig, reply, &format!("{result}\n{details}"));
    }
    let digest = ROOMY.of(&rig);
    let said: Vec<_> = digest
        .lines()
        .filter_map(|it| it.strip_prefix("> "))
        .collect();
    assert_eq!(
        said,
        [
            "Build the rota.",
            "Keep old.",
            "It is built.",
            "Add nights."
        ],
        "{digest}"
    );
    assert!(
        digest.contains("User, declining `rm -r old`") && !digest.contains("open_tabs"),
        "{digest}"
    );
    assert!(
        under(&digest, Topic::Changed).ends_with("] rota.py: written whole\n</ctxfold-digest>"),
        "{digest}"
    );
}

#[test]
fn a_fenced_command_is_a_call_only_if_a_result_follows() {
    let mut rig = Rig::new();
    exchange(
        &mut rig,
        "You could run:\n```bash\n./wipe\n```",
        "Rather not, thank you.",
    );
    let seq = exchange(
        &mut rig,
        "The key is stale.\n\n```bash\n./deploy\n```",
        "<returncode>3</returncode>\n<output>\nno key\n</output>",
    );
    let json = r#"<tool_call>{"name": "page", "arguments": {"who": "ops"}}</tool_call>"#;
    exchange(&mut rig, json, "<tool_response>paged</tool_response>");
    let digest = ROOMY.of(&rig);
    let expected = format!(
        "> The key is stale.\n- [{seq}] `./deploy`: failed with exit code 3\n  > no key\n- ["
    );
    assert!(
        digest.contains(&expected) && digest.contains("page who=ops\n  > paged\n"),
        "{digest}"
    );
    assert!(!digest.contains("`./wipe`"), "{digest}");
}

#[test]
fn aiders_own_lines_are_edits_and_not_the_users_words() {
    let mut rig = Rig::new();
    let applied = |path| {
        format!("Tokens: 9 sent, 2 received.\nApplied edit to {path}\nCommit 1a2b3c4 feat: it\n\n")
    };
    exchange(&mut rig, "Here.", &(applied("a.py") + "Now the other one."));
    let undone = exchange(
        &mut rig,
        "Here.",
        &(applied("b.py") + "/undo\nRemoved: 1a2b3c4 feat: it"),
    );
    let digest = ROOMY.of(&rig);
    assert!(
        digest.contains("User:\n> Now the other one.\n") && !digest.contains("Tokens"),
        "{digest}"
    );
    for file in [
        "a.py: 1 edit\n",
        &format!("b.py: 1 edit, perhaps undone by git at [{undone}]"),
    ] {
        assert!(digest.contains(file), "{digest}");
    }
}
