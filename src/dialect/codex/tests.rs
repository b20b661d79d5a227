//! Scripts, results and notices. Whole files are tested through the command line, and by the fuzzer.

use serde_json::{Value, json};

use super::{item, tools};
use crate::model::{Block, Kind, Meaning, Message, Stay};

/// Each call that a script comes to, as `name arguments`.
fn calls(script: &str) -> Vec<String> {
    let opened = tools::profile().opened("exec", script).unwrap();
    let spelled = |it: &crate::model::Call| match it.name.as_str() {
        "exec" => "script".to_owned(),
        name => format!("{name} {}", it.arguments),
    };
    opened.calls.iter().map(spelled).collect()
}

/// What each call gave: `?` if that is unknown, and after a `!` if it failed.
fn outcomes(name: &str, arguments: &str, pieces: &[&str]) -> Vec<String> {
    let texts = pieces.iter().map(|text| Block::Text((*text).into()));
    let result = Message::new(Kind::Result, texts.collect());
    let opened = tools::profile().opened(name, arguments).unwrap();
    let outcomes = opened.packet.outcomes(&result).into_iter();
    let spelled =
        outcomes.map(|it| it.map(|it| format!("{}{}", "!".repeat(it.failed.into()), it.output)));
    spelled.map(|it| it.unwrap_or("?".into())).collect()
}

const COMPLETED: &str = "Script completed\nWall time 0.1 seconds\nOutput:\n";
const FAILED: &str = "Script failed\nWall time 0.1 seconds\nOutput:\n";

fn exited(code: i64, output: &str) -> String {
    let output = json!(output);
    format!(
        r#"{{"chunk_id":"e490e7","wall_time_seconds":1.5e-5,"exit_code":{code},"original_token_count":1,"output":{output}}}"#
    )
}

#[test]
fn plain_arguments_are_read_however_they_are_spelled() {
    for script in [
        r#"text(await tools.exec_command({"cmd": "ls 'a b'"}));"#,
        "// @exec: {\"yield_time_ms\": 100}\nconst r = await tools.exec_command({ cmd: 'ls \\'a b\\'', });\ntext(r.output)",
        "const cmd = `ls 'a b'`; /* if */ await tools . exec_command({cmd})",
        "const name = \"'a\\u0020b'\"\nawait tools.exec_command({cmd: `ls ${name}`})",
        r#"await tools.exec_command({cmd: "ls" + " " + ["'a", "b'"].join(" ")})"#,
        "for_all(); await tools.exec_command({cmd: String.raw`ls 'a b'`}); for (const r of all) text(r)",
    ] {
        assert_eq!(
            calls(script),
            [r#"exec_command {"cmd":"ls 'a b'"}"#],
            "{script}"
        );
    }
}

#[test]
fn a_call_that_may_not_run_is_not_claimed() {
    for script in [
        r#"if (ok) await tools.apply_patch("x")"#,
        r#"ok && await tools.apply_patch("x")"#,
        r#"const run = () => tools.apply_patch("x")"#,
        r#"try { a(); await tools.apply_patch("x") } catch {}"#,
        r#"text('tools.apply_patch("x")')"#,
        r#"let p = "x"; p = "y"; await tools.apply_patch(p)"#,
        r#"const p = "x".repeat(2); await tools.apply_patch(p)"#,
        r#"const q = /"/; await tools.apply_patch("x")"#,
        r#"await tools["apply_patch"]("x")"#,
        r#"await tools.apply_patch("x"#,
    ] {
        assert_eq!(calls(script), ["script"], "{script}");
    }
    let partly = r#"const r = await tools.a({n: 10_000}); if (r) await tools.b()"#;
    assert_eq!(calls(partly), [r#"a {"n":10000}"#, "script"]);
}

#[test]
fn a_script_cannot_blow_up_its_arguments() {
    let doubling = (0..64).map(|nth| format!("const a{} = a{nth} + a{nth};", nth + 1));
    let doubling = format!("const a0 = 'x';{}tools.t(a64)", String::from_iter(doubling));
    assert_eq!(calls(&doubling), ["script"]);
    assert_eq!(
        calls(&format!("tools.t({})", "[".repeat(100_000))),
        ["script"]
    );
}

#[test]
fn another_agents_tools_of_the_same_names_are_left_alone() {
    assert!(
        tools::profile()
            .opened("exec", r#"{"command":"ls"}"#)
            .is_none()
    );
    assert_eq!(outcomes("exec_command", "{}", &["fine"]), ["fine"]);
    assert_eq!(outcomes("exec", "ls -l", &["total 0"]), ["total 0"]);
    let mail = r##"{"message":"Hi.","target":"#sales"}"##;
    let opened = tools::profile().opened("send_message", mail).unwrap();
    assert_eq!(
        (opened.calls[0].tool, &*opened.calls[0].arguments),
        (None, mail)
    );
}

#[test]
fn each_call_gets_its_own_result() {
    let (bad, good) = (exited(1, "no\n"), exited(0, "yes\n"));
    let script = r#"await tools.apply_patch("p"); const all = await Promise.allSettled([tools.exec_command({}), tools.exec_command({})]);
        for (const it of all) text(it)"#;
    let settled = |it: &str| format!(r#"{{"status":"fulfilled","value":{it}}}"#);
    let expected = ["", "no\n[exit code: 1]", "yes\n[exit code: 0]"];
    assert_eq!(
        outcomes(
            "exec",
            script,
            &[COMPLETED, &settled(&bad), &settled(&good)]
        ),
        expected
    );
    assert_eq!(
        outcomes("exec", script, &[COMPLETED, &format!("[{bad},{good}]")]),
        expected
    );
    // Nothing tells whose the one result is.
    assert_eq!(outcomes("exec", script, &[COMPLETED, &good]), ["", "", ""]);
    assert_eq!(
        outcomes("exec", script, &[COMPLETED, &bad]),
        ["?", "?", "?"]
    );
    let mixed = outcomes("exec", script, &[COMPLETED, "{}", "text alone", &bad]);
    assert_eq!(mixed, ["", "text alone", "no\n[exit code: 1]"]);
    // A file that holds such a result proves nothing.
    let one = "text((await tools.exec_command({})).output)";
    let quoted = format!("log: {good}");
    assert_eq!(
        outcomes("exec", one, &[COMPLETED, &quoted]),
        [quoted.as_str()]
    );
}

#[test]
fn results_go_to_their_calls_only_if_they_are_printed_in_that_order() {
    let (bad, good) = (exited(1, "no"), exited(0, "yes"));
    let given = |script: &str| {
        let script = script.replace("RUN", r#"tools.exec_command({cmd: "b a"})"#);
        outcomes("exec", &script, &[COMPLETED, &bad, &good])
    };
    for script in [
        "text(await RUN); text(await RUN)",
        "const a = await RUN; const b = await RUN; text({a: a, b})",
        "const [a, b] = await Promise.all([RUN, RUN]); text(a); text(b)",
        "const all = await Promise.all([RUN, RUN]); all.forEach((it) => text(it))",
        "const all = await Promise.all([RUN, RUN]); text(all[0]); text(all[1])",
        "const all = await Promise.all([RUN, RUN]); for (let i = 0; i < 2; i++) text(all[i])",
    ] {
        let expected = ["no\n[exit code: 1]", "yes\n[exit code: 0]"];
        assert_eq!(given(script), expected, "{script}");
    }
    for script in [
        "await Promise.all([RUN.then(text), RUN.then(text)])",
        "const a = await RUN; const b = await RUN; text({second: b, first: a})",
        "const a = await RUN; text(await RUN); text(a)",
        "const a = await RUN; const b = await RUN; const c = a; text(b); text(c)",
        "const all = await Promise.all([RUN, RUN]); text(all[1]); text(all[0])",
    ] {
        let whole = "no\n[exit code: 1]\nyes\n[exit code: 0]";
        assert_eq!(given(script), ["?", "?", whole], "{script}");
    }
}

#[test]
fn a_failure_is_laid_on_a_call_only_where_that_is_sure() {
    let error = "Script error:\napply_patch verification failed";
    let each = r#"text(await tools.apply_patch("a")); text(await tools.apply_patch("b")); text(await tools.exec_command({}))"#;
    assert_eq!(
        outcomes("exec", each, &[FAILED, "{}", error]),
        ["", "!apply_patch verification failed", "?"]
    );
    let silent = r#"await tools.apply_patch("a"); await tools.apply_patch("b")"#;
    assert_eq!(outcomes("exec", silent, &[FAILED, error]), ["?", "?"]);
    assert_eq!(
        outcomes("exec", silent, &["aborted by user after 2.0s"]),
        ["?", "?"]
    );
    let rejected = r#"{"status":"rejected","reason":{}}"#;
    assert_eq!(outcomes("exec", silent, &[COMPLETED, rejected]), ["?", "?"]);
}

#[test]
fn a_long_result_is_cut_as_codex_cuts_it() {
    let sent = |output: Value| {
        let item =
            json!({ "type": "function_call_output", "call_id": "c", "output": output }).to_string();
        let sent = item::as_sent(&item, Some(r#"{"fallback_token_limit_override":3}"#));
        serde_json::from_str::<Value>(&sent).unwrap()["output"].take()
    };
    let text = |text: &str| json!({ "type": "input_text", "text": text });
    assert_eq!(sent("twelve bytes".into()), "twelve bytes");
    assert_eq!(
        sent("12345é---------é54321".into()),
        "12345…3 tokens truncated…54321"
    );
    assert_eq!(
        sent(json!([text("head"), text("1234-----4321"), text("tail")])),
        json!([
            text("head"),
            text("1234…2 tokens truncated…4321"),
            text("[omitted 1 text items ...]")
        ])
    );
}

#[test]
fn injected_text_is_not_the_users() {
    let read = |role: &str, text: &str, kind: Option<&str>| {
        let labels = json!({ "content_item_kinds": Vec::from_iter(kind) });
        let content = json!([{ "type": "input_text", "text": text }]);
        let item = json!({ "role": role, "content": content, "internal_chat_message_metadata_passthrough": labels });
        let message = item::read(&item.to_string(), "").unwrap();
        (
            message.kind,
            message.terms.stay,
            message.notice.map(|it| it.meaning),
        )
    };
    let rules = "# AGENTS.md instructions for /p\n\n<INSTRUCTIONS>\nUse tabs.\n</INSTRUCTIONS>";
    let (users, passing) = ((Kind::User, Stay::No, None), (Kind::Notice, Stay::No, None));
    assert_eq!(
        read("user", rules, None),
        (Kind::Notice, Stay::WhileItFits, Some(Meaning::Rules))
    );
    assert_eq!(read("user", rules, Some("user.text")), users);
    assert_eq!(
        read("user", "<skill>\n<name>tidy</name>\nSort.\n</skill>", None).2,
        Some(Meaning::Skill)
    );
    assert_eq!(
        read(
            "user",
            "<turn_aborted>x</turn_aborted> is what it says. Why?",
            None
        ),
        users
    );
    assert_eq!(read("user", "Anything.", Some("something.new")), passing);
    assert_eq!(read("user", "Anything.", Some("unknown")), users);
    assert_eq!(
        read(
            "developer",
            "<command_sessions>none</command_sessions>",
            None
        ),
        passing
    );
    assert_eq!(
        read("developer", "Never deploy.", None),
        (Kind::System, Stay::WhileItFits, None)
    );
}
