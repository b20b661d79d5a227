use super::*;

const TIGHT: Fold = Fold {
    tokens: 1500,
    ..ROOMY
};

/// A call's line, with what stands under it.
fn item(digest: &str, seq: Seq) -> String {
    let (_, rest) = digest.split_once(&format!("\n- [{seq}] ")).expect(digest);
    let lines = rest.split_inclusive('\n').enumerate();
    let own = lines.take_while(|(index, line)| *index == 0 || line.starts_with(' '));
    own.map(|(_, line)| line).collect()
}

#[test]
fn each_deed_stands_with_what_tells_it_from_its_like() {
    let mut rig = Rig::new();
    let (text, mut marks) = (prose("the rota", 200), Vec::new());
    for n in 0..3 {
        let (to, row, day) = (
            format!("crew{n}@example.org"),
            format!("({n}71, 'x')"),
            format!("day_{n}"),
        );
        let mail = rig.call(
            "mail",
            json!({ "body": text, "subject": "Rota", "to": to }),
            "Sent.",
        );
        let insert = rig.call(
            "sql",
            json!({ "query": format!("INSERT {text} {row}") }),
            "1 row",
        );
        let script = bash(
            &mut rig,
            &format!("python -c '{text}{text} shift({day}) {text}'"),
            "",
        );
        marks.extend([(mail, to), (insert, row), (script, day)]);
    }
    let digest = TIGHT.of(&rig);
    for (seq, mark) in marks {
        assert!(
            item(&digest, seq).lines().next().unwrap().contains(&mark),
            "{mark}: {digest}"
        );
    }
}

#[test]
fn a_deed_keeps_its_id_under_a_flood_of_other_calls() {
    let mut rig = Rig::new();
    let result = json!({ "terms": prose("terms", 100), "id": "re_204", "status": "succeeded" });
    let wrapped =
        json!({ "content": [{ "type": "text", "text": result.to_string() }], "isError": false });
    let refund = rig.call("refund", json!({ "order": "B-9" }), &wrapped.to_string());
    let booking = rig.call(
        "book",
        json!({}),
        &format!("{}Your reference is QX-7781.\nGoodbye.", prose("a", 99)),
    );
    (0..600).for_each(|n| _ = rig.call("browse", json!({ "page": n }), "Nothing."));
    let digest = TIGHT.of(&rig);
    assert!(
        item(&digest, refund).starts_with("refund order=B-9\n  > … id:re_204, status:succeeded"),
        "{digest}"
    );
    assert!(item(&digest, booking).contains("QX-7781"), "{digest}");
    let counted: usize = digest
        .split_once("[… browse ×")
        .unwrap()
        .1
        .split(']')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert_eq!(
        counted + digest.matches("] browse").count(),
        600,
        "{digest}"
    );
}

#[test]
fn only_the_same_call_with_the_same_outcome_is_merged() {
    let mut rig = Rig::new();
    for result in ["paid as P-1", "Error: paid already", "Error: paid already"] {
        rig.call("pay", json!({ "bill": 7 }), result);
    }
    let digest = ROOMY.of(&rig);
    assert!(digest.contains("pay bill=7\n  > paid as P-1\n"), "{digest}");
    assert!(
        digest.contains("pay bill=7: failed (×2)\n  > Error: paid already\n</"),
        "{digest}"
    );
}

#[test]
fn a_failure_in_words_does_not_read_like_a_success() {
    let long = prose("output", 300);
    for (result, has_failed) in [
        (format!("Command failed with exit code 2.\n{long}"), true),
        (
            json!({ "output": long, "error": "Traceback (most recent call last):\nKeyError: 1" })
                .to_string(),
            true,
        ),
        (json!({ "success": false, "note": long }).to_string(), true),
        (
            json!({ "content": [{ "type": "text", "text": "No seats." }], "isError": true })
                .to_string(),
            true,
        ),
        ("Payment failed: no funds".into(), true),
        ("支付失败：余额不足".into(), true),
        (
            json!({ "error": null, "errors": [], "rows": [{ "status": "failed" }] }).to_string(),
            false,
        ),
        ("3 passed, 0 failed".into(), false),
    ] {
        let mut rig = Rig::new();
        let seq = rig.call("act", json!({}), &result);
        let digest = ROOMY.of(&rig);
        assert_eq!(
            item(&digest, seq).lines().next().unwrap().contains("fail"),
            has_failed,
            "{digest}"
        );
    }
}

#[test]
fn a_go_ahead_stands_with_its_deed() {
    let mut rig = Rig::new();
    rig.user("Draft the notice to the tenants.");
    rig.reply("Shall I send it?", &[]);
    rig.user("yes");
    rig.call("mail", json!({ "to": "tenants" }), "Sent.");
    rig.user("Now write to each supplier, one by one.");
    (0..300).for_each(|n| _ = rig.call("mail", json!({ "to": format!("supplier {n}") }), "Sent."));
    let digest = TIGHT.of(&rig);
    assert!(
        digest.contains("> yes\n") && digest.contains("to=tenants") && digest.contains("[… mail ×"),
        "{digest}"
    );
}

#[test]
fn the_user_can_say_which_tools_only_look_up() {
    for (settings, is_counted) in [
        (json!({}), true),
        (json!({ "lookUpTools": ["crm_*"] }), false),
    ] {
        let mut rig = Rig::with(4, settings);
        rig.user("Go through the customers.");
        (0..500).for_each(|n| _ = rig.call("crm_card", json!({ "customer": n }), "A card."));
        assert!(rig.work(3, 2000).rescue(8000).ok);
        assert_eq!(rig.shows("crm_card ×"), is_counted, "{:?}", rig.visible());
    }
}

#[test]
fn spare_room_goes_to_findings_short_results_and_excerpts() {
    let mut rig = Rig::new();
    rig.user("Compare the depots.");
    rig.call("get_rates", json!({}), "North: 12\nSouth: 19");
    rig.reply(
        "The east depot shuts at 4.",
        &[("get_page", json!({ "n": 0 }))],
    );
    rig.result("Nothing.", false);
    (1..9).for_each(|n| {
        _ = rig.call(
            "get_page",
            json!({ "n": n }),
            &prose(&format!("depot {n}"), 3000),
        )
    });
    let digest = ROOMY.of(&rig);
    for text in [
        "  > North: 12\n  > South: 19\n",
        "> The east depot shuts at 4.",
        "about depot 1 ",
    ] {
        assert!(digest.contains(text), "{text}: {digest}");
    }
    assert!(estimate(&digest) > ROOMY.tokens * 85 / 100, "{digest}");
}

#[test]
fn what_a_file_held_before_it_was_changed_is_not_quoted() {
    let mut rig = Rig::new();
    for path in ["a.txt", "b.txt", "c.txt"] {
        rig.call(
            "read",
            json!({ "file_path": path }),
            &format!("once in {path}"),
        );
    }
    edit(&mut rig, "a.txt", false);
    bash(&mut rig, "rm b.txt", "");
    let digest = ROOMY.of(&rig);
    assert!(
        digest.matches("once in").count() == 1 && digest.contains("once in c.txt"),
        "{digest}"
    );
}

#[test]
fn a_long_chain_of_folders_keeps_only_its_end() {
    let mut rig = Rig::new();
    (0..300).for_each(|n| _ = bash(&mut rig, &format!("cd level{n}"), ""));
    let seq = bash(&mut rig, "touch here > log.txt", "");
    let digest = TIGHT.of(&rig);
    let changed = under(&digest, Topic::Changed);
    assert!(
        changed.contains("] …") && changed.contains("level299/log.txt"),
        "{digest}"
    );
    assert!(item(&digest, seq).contains("` in …"), "{digest}");
}
