use super::*;

#[test]
fn only_what_the_user_typed_is_a_request() {
    let mut rig = Rig::new();
    let blocks = [
        "<system-reminder>\nBe brief.\n</system-reminder>",
        "First block.",
        "What is <system-reminder>?",
    ];
    let mut message = rig.typed("");
    message["content"] = blocks
        .iter()
        .map(|text| json!({ "type": "text", "text": text }))
        .collect();
    rig.say(message);
    rig.user("<command-name>/clear</command-name>\n<command-args></command-args>");
    rig.user("<command-name>/review</command-name>\n<command-args>the parser</command-args>");
    (0..3).for_each(|_| _ = rig.user("go on"));
    rig.call(
        "ask_user_question",
        json!({ "questions": [{ "id": "q", "question": "Which port?" }] }),
        "8443",
    );
    rig.reply(
        "",
        &[("exit_plan_mode", json!({ "plan": "# Rewrite it all" }))],
    );
    rig.result(
        "Error: The user chose to keep planning; their feedback: smaller steps",
        true,
    );
    rig.call(
        "exit_plan_mode",
        json!({ "plan": "# Rewrite half" }),
        "The user dismissed the plan review.",
    );
    let digest = ROOMY.of(&rig);
    assert!(
        under(&digest, Topic::Plan).contains("not approved"),
        "{digest}"
    );
    let lines = under(&digest, Topic::Account).lines();
    let quoted: Vec<_> = lines.filter_map(|line| line.strip_prefix("> ")).collect();
    let expected = [
        "First block.",
        "What is ‹system-reminder>?",
        "/review the parser",
        "go on",
        "go on",
        "go on",
        "Which port?",
        "8443",
        "smaller steps",
    ];
    assert_eq!(quoted, expected);
    assert!(
        digest.contains("User, declining exit_plan_mode:"),
        "{digest}"
    );
}

#[test]
fn a_long_request_keeps_its_question_and_its_rules() {
    let mut rig = Rig::new();
    rig.user(&format!(
        "{}{RULE}\n{}Can you do that?",
        prose("a", 1500),
        prose("b", 1500)
    ));
    rig.user(&format!("{}Why did it stop?", prose("the build", 400_000)));
    let digest = Fold {
        tokens: 900,
        ..ROOMY
    }
    .of(&rig);
    assert!(
        [RULE, "Can you do that?", "Why did it stop?"]
            .iter()
            .all(|it| digest.contains(it)),
        "{digest}"
    );
}

#[test]
fn rules_and_the_latest_requests_outlast_hundreds_of_turns() {
    let mut rig = Rig::new();
    rig.user("Tabs, please.");
    rig.work(40, 10).user(RULE);
    rig.work(500, 10).user("ok");
    let digest = Fold {
        tokens: 700,
        ..ROOMY
    }
    .of(&rig);
    for text in [
        "Tabs, please.",
        RULE,
        "part 540 of",
        "part 541 of",
        "part 542 of",
        "> ok",
        " requests, ",
    ] {
        assert!(digest.contains(text), "{text}: {digest}");
    }
}

#[test]
fn a_summary_keeps_its_words_and_gives_up_its_originals() {
    let mut rig = english();
    let seqs: Vec<_> = rig.machine.nodes().skip(1).map(|node| node.seq).collect();
    let mut summary = rig.typed("We agreed on banker's rounding.");
    summary["source"] = json!({ "kind": "plugin", "plugin": "compact" });
    let op = json!({ "op": "replace", "startSeq": seqs[0], "endSeq": seqs.last() });
    rig.event(
        "user/message",
        summary,
        json!({ "surfaceOp": op, "sourceEventSeqs": seqs }),
    );
    let digest = ROOMY.of(&rig);
    assert!(
        digest.contains("banker's rounding") && digest.contains("never change the public API"),
        "{digest}"
    );
}

#[test]
fn a_folded_report_keeps_its_words_but_not_its_frame() {
    let occasion = Occasion::Rewind {
        objective: Some("Find the lost cent"),
        report: Some("It was the rounding."),
    };
    let rig = after_a_rewind(&Fold { occasion, ..ROOMY }.of(&english()));
    let digest = ROOMY.of(&rig);
    assert!(
        under(&digest, Topic::Account).contains("> Find the lost cent\n> It was the rounding.\n"),
        "{digest}"
    );
}

#[test]
fn a_short_answer_follows_the_options_that_it_chose_from() {
    let mut rig = Rig::new();
    rig.user("How should we split the queue?");
    let (before, after) = (prose("queues", 900), prose("costs", 900));
    rig.reply(
        &format!("{before}A) One queue a tenant\nB) A single queue\n{after}Which one?"),
        &[],
    );
    rig.user("A");
    rig.reply("Done.", &[]);
    let digest = Fold {
        tokens: 2500,
        ..ROOMY
    }
    .of(rig.work(15, 10));
    let (before, after) = digest.split_once("> Which one?\n").expect(&digest);
    assert!(
        before.contains("A) One queue a tenant") && after.lines().nth(1) == Some("> A"),
        "{digest}"
    );
}

#[test]
fn an_answer_that_stays_in_view_is_quoted_after_its_question() {
    let mut rig = Rig::new();
    rig.work(1, 10).reply("Shall I push?", &[]);
    let seq = rig.user("no");
    let digest = Fold { kept: 1, ..ROOMY }.of(&rig);
    assert!(
        digest.contains(&format!(
            "> Shall I push?\n[{seq}] User (still in view):\n> no\n"
        )),
        "{digest}"
    );
}

#[test]
fn a_gap_parts_lines_that_did_not_follow_each_other() {
    let digest = Fold {
        tokens: 900,
        ..ROOMY
    }
    .of(Rig::new().work(200, 10));
    let lines: Vec<_> = under(&digest, Topic::Account)
        .lines()
        .filter(|it| it.starts_with(['>', '[']) && !it.ends_with(':'))
        .collect();
    let part = |line: &str| {
        line.strip_prefix("> ")?
            .split(' ')
            .find_map(|word| word.parse::<u32>().ok())
    };
    for pair in lines.windows(2) {
        if let (Some(first), Some(second)) = (part(pair[0]), part(pair[1])) {
            let step = u32::from(pair[0].ends_with("sound."));
            assert!(
                second == first + step && pair[1].ends_with("sound.") == (step == 0),
                "{digest}"
            );
        }
    }
    let left_out = 200 - digest.matches("Please look").count();
    assert!(
        digest.contains(&format!("\n[… {left_out} requests, ")),
        "{digest}"
    );
}

#[test]
fn a_repeated_paste_stands_once_and_a_diagnosis_stays() {
    let mut rig = Rig::new();
    let diagnosis = "The total is wrong because each line is rounded before the sum, so I will round once at the end.";
    for round in 0..3 {
        rig.user(&format!("Why is this?\n{}", prose("a log", 100)));
        rig.reply(
            if round == 0 {
                diagnosis
            } else {
                "Let me look."
            },
            &[("edit", json!({ "file_path": "a.rs" }))],
        );
        rig.result("Edited.", false);
        rig.reply("Try now.", &[]);
    }
    let digest = ROOMY.of(&rig);
    assert_eq!(digest.matches("Why is this?").count(), 1, "{digest}");
    assert!(
        digest.contains("the last of 3 times") && digest.contains(diagnosis),
        "{digest}"
    );
    assert!(!digest.contains("Let me look."), "{digest}");
}

#[test]
fn commands_and_logs_in_english_leave_the_language_chinese() {
    for (chinese, english, title) in [(2, 3, "## 经过"), (1, 4, "## What happened")] {
        let mut rig = Rig::new();
        (0..chinese).for_each(|n| _ = rig.user(&format!("请看第 {n} 个问题")));
        for n in 0..english {
            rig.user(&format!("TypeError: cannot read item {n}"));
            rig.call("read", json!({ "file_path": "a" }), &prose("a", 4000));
            rig.reply("Seen.", &[]);
        }
        assert!(
            rig.rescue(10_000).ok && rig.shows(title),
            "{:?}",
            rig.visible()
        );
    }
}

#[test]
fn a_skill_in_a_request_or_in_a_file_is_named_and_not_quoted() {
    let mut rig = Rig::new();
    rig.user(
        "<skill name=\"ship\" location=\"/s/ship/SKILL.md\">\nBump first.\n</skill>\n\nversion 2",
    );
    rig.call(
        "read",
        json!({ "path": "/s/audit/SKILL.md" }),
        "Count twice.",
    );
    let digest = ROOMY.of(&rig);
    let listed = under(&digest, Topic::Instructions);
    assert!(
        listed.contains("skill ship\n") && listed.contains("skill /s/audit/SKILL.md\n"),
        "{digest}"
    );
    assert!(
        digest.contains("> /skill:ship version 2\n") && !digest.contains("Bump first"),
        "{digest}"
    );
}

#[test]
fn the_users_words_come_through_any_tool_that_asks() {
    let answers = json!({ "answers": { "size": { "answers": ["Keep it small."] } } }).to_string();
    for (tool, result, is_the_users) in [
        ("request_user_input", &*answers, true),
        (
            "ask_followup_question",
            "<answer>\nKeep it small.\n</answer>",
            true,
        ),
        ("question", "Keep it small.", true),
        (
            "attempt_completion",
            "Consider this.\n<feedback>Keep it small.</feedback>",
            true,
        ),
        (
            "request_user_input",
            "request_user_input is unavailable in this mode",
            false,
        ),
        ("fetch_page", "<feedback>Keep it small.</feedback>", false),
    ] {
        let mut rig = Rig::new();
        let seq = rig.call(
            tool,
            json!({ "question": "How big?", "result": "Done." }),
            result,
        );
        let digest = ROOMY.of(&rig);
        let words = digest
            .split_once(&format!("\n[{seq}] User"))
            .map(|(_, it)| it.lines().nth(1).unwrap());
        assert_eq!(
            words.is_some_and(|it| it.contains("Keep it small.")),
            is_the_users,
            "{digest}"
        );
        assert_eq!(words.is_some(), is_the_users, "{digest}");
    }
}

#[test]
fn a_rule_does_not_outlive_its_revocation_nor_a_question_its_answer() {
    for revocation in [
        "Finance wants JSON, not CSV.",
        "Forget what I said about formats.",
        "导出格式不用 CSV 了",
    ] {
        let mut rig = Rig::new();
        rig.user("Where do the invoices go?");
        rig.reply("Into the archive.", &[]);
        rig.work(5, 10).user("Exports must be CSV.");
        rig.work(30, 10).user(revocation);
        let digest = Fold {
            tokens: 1500,
            ..ROOMY
        }
        .of(rig.work(200, 10));
        for text in [
            "must be CSV",
            revocation,
            "invoices go?",
            "Into the archive.",
            " requests, ",
        ] {
            assert!(digest.contains(text), "{text}: {digest}");
        }
    }
}

#[test]
fn what_changes_the_pinned_first_request_is_kept() {
    let mut rig = Rig::new();
    rig.user("Store everything in Postgres.");
    rig.work(20, 10).user("Postgres is out, we have SQLite.");
    assert!(rig.work(400, 10).rescue(6000).ok);
    assert!(
        rig.shows("everything in Postgres")
            && rig.shows("we have SQLite")
            && !rig.shows("part 100 of"),
        "{:?}",
        rig.visible()
    );
}

#[test]
fn a_plan_to_be_carried_out_stays_whole_and_both_sides_have_a_share() {
    let mut rig = Rig::new();
    let plan = prose("the plan", 1200);
    rig.user("Plan the move.");
    rig.reply(&plan, &[]);
    rig.user("Implement the plan.");
    for n in 0..150 {
        rig.reply(&format!("Thought {n}: {}", prose("it", 60)), &[]);
        rig.user(&format!("Remark {n}: {}", prose("it", 20)));
    }
    let digest = ROOMY.of(&rig);
    assert!(plan.lines().all(|line| digest.contains(line)), "{digest}");
    assert!(
        digest.matches("Thought ").count() >= 10 && digest.matches("Remark ").count() >= 40,
        "{digest}"
    );
}

#[test]
fn an_answered_paste_is_excerpted_for_the_current_request() {
    for rows in [400, 12_000] {
        let mut rig = Rig::new();
        let table: String = (0..rows)
            .map(|n| format!("IN-{n},paid,{}\n", n % 83))
            .collect();
        rig.user(&format!("invoice,state,total\n{table}"));
        rig.reply("Got it.", &[]);
        rig.user(
            "Is IN-217 settled, and what was its total, going by the table that I pasted above?",
        );
        let digest = Fold {
            kept: 1,
            tokens: 700,
            ..ROOMY
        }
        .of(&rig);
        assert!(digest.contains("IN-217,paid,51"), "{digest}");
    }
}

#[test]
fn a_programs_status_in_the_users_role_does_not_crowd_out_the_user() {
    let mut rig = Rig::new();
    rig.work(4, 10).user("The second floor comes first.");
    for n in 0..100 {
        rig.user(&format!("Round {n}\n- funds: {n}00\n- staff: 5\n- stock: {n} crates of the usual goods\n- weather: fair\nYour move."));
    }
    let digest = Fold {
        tokens: 1500,
        ..ROOMY
    }
    .of(&rig);
    assert!(
        digest.contains("second floor") && digest.contains("Round 99"),
        "{digest}"
    );
}

#[test]
fn each_speaker_of_a_group_keeps_their_name() {
    let said = |kind, name: &str| Message {
        speaker: Some(name.into()),
        ..Message::new(kind, vec![Block::Text(prose("the same", 30))])
    };
    let digest = of_messages(&[
        said(Kind::User, "ada"),
        said(Kind::User, "bo"),
        said(Kind::Assistant, "critic"),
    ]);
    let labels: Vec<_> = digest.lines().filter(|it| it.starts_with('[')).collect();
    assert_eq!(
        labels,
        ["[0] User ada:", "[1] User bo:", "[2] Assistant critic:"]
    );
}

#[test]
fn what_should_have_stayed_is_named() {
    let json = r#"{"type":"hologram_call"}"#.into();
    let mut messages = [
        Message::new(
            Kind::Developer,
            vec![Block::Text("Answer in French.".into())],
        ),
        Message::new(Kind::Notice, vec![Block::Other { json }]),
    ];
    messages
        .iter_mut()
        .for_each(|it| it.terms.stay = crate::model::Stay::WhileItFits);
    let digest = of_messages(&messages);
    for text in [
        "no longer in view:\n> Answer in French.",
        "unknown kind:\n> {\"type\":\"hologram_call",
    ] {
        assert!(digest.contains(text), "{digest}");
    }
}
