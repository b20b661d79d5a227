use super::*;

const FOLD: [&str; 4] = [
    "compaction/start",
    "compaction/summary",
    "user/message",
    "compaction/end",
];

fn folded(settings: Value) -> (Rig, Outcome) {
    let mut rig = Rig::with(4, settings);
    let outcome = rig.work(80, 1000).rescue(64_000);
    assert!(outcome.ok, "{}", outcome.message);
    (rig, outcome)
}

/// The tokens that follow the digest.
fn tail(rig: &Rig) -> u64 {
    rig.machine
        .nodes()
        .skip_while(|node| node.kind != Kind::Digest)
        .skip(1)
        .map(|node| node.tokens)
        .sum()
}

#[test]
fn a_fold_is_four_events_in_the_logs_own_format_with_the_open_turn() {
    for (version, in_turn) in (0..=4).flat_map(|version| [(version, false), (version, true)]) {
        let mut rig = Rig::with(version, json!({}));
        rig.work(20, 2000);
        in_turn.then(|| rig.user("And?"));
        let (rows, before) = (rig.rows.len(), rig.machine.nodes().collect::<Vec<_>>());
        let outcome = rig.rescue(32_000);
        assert_eq!(rig.types_from(rows), FOLD);
        let events = rig.events_from(rows);
        let turn = if in_turn { json!(21) } else { Value::Null };
        assert_eq!(
            [&events[0]["data"]["turn"], &events[3]["data"]["turn"]],
            [&turn; 2]
        );
        let gone: Vec<_> = before
            .iter()
            .filter(|node| !rig.is_visible(node.seq))
            .collect();
        assert_eq!(
            events[1]["data"]["shadowedTokenCount"],
            gone.iter().map(|node| node.host_tokens).sum::<u64>()
        );
        assert_eq!(
            events[2]["surfaceOp"][if version < 3 { "start" } else { "startSeq" }],
            gone[0].seq.0
        );
        assert_eq!(
            events[2]["data"]["source"]["kind"],
            if version < 4 {
                "plugin"
            } else {
                "compact-checkpoint"
            }
        );
        let (folded, written) = (outcome.folded.unwrap(), outcome.written.unwrap());
        assert_eq!(
            (folded.start, folded.end, folded.shadowed_nodes),
            (gone[0].seq, gone[gone.len() - 1].seq, gone.len())
        );
        assert_eq!(
            folded.shadowed_tokens + folded.retained_tokens,
            before.iter().map(|node| node.tokens).sum::<u64>()
        );
        assert_eq!(
            [written.start_seq.0, written.replacement_seq.0],
            [rows as u64, rows as u64 + 2]
        );
        rig.assert_sound();
    }
}

#[test]
fn the_ratios_set_the_line_the_aim_and_the_tail() {
    assert!((16_000..17_200).contains(&tail(&folded(json!({})).0)));
    assert!((6400..7600).contains(&tail(&folded(json!({ "retainRatio": 0.1 })).0)));
    assert!((5000..6200).contains(&tail(&folded(json!({ "retainMaxTokens": 5000 })).0)));
    assert!((25_000..26_200).contains(&tail(&folded(json!({ "retainMinTokens": 25_000 })).0)));
    assert!(folded(json!({ "targetRatio": 0.2 })).1.after.tokens <= 12_800);
    let reason = |settings| Rig::with(4, settings).work(40, 1000).rescue(64_000).reason;
    assert_eq!(
        [
            reason(json!({})),
            reason(json!({ "fitRatio": 0.5, "targetRatio": 0.4 }))
        ],
        [Reason::Fits, Reason::Rescued]
    );
}

#[test]
fn the_digest_keeps_to_its_settings() {
    let (plain, short) = (
        folded(json!({})).1,
        folded(json!({ "maxDigestChars": 600 })).1,
    );
    assert!(
        short.digest_chars < 1500 && plain.digest_chars > 3000,
        "{} {}",
        short.digest_chars,
        plain.digest_chars
    );
    assert!(
        !folded(json!({ "reportLanguage": "zh" }))
            .1
            .folded
            .unwrap()
            .digest
            .contains("## Files")
    );
}

#[test]
fn less_than_the_least_fold_is_not_folded() {
    let reason = |least: u64| {
        Rig::with(4, json!({ "minFoldTokens": least }))
            .work(10, 1000)
            .outcome(Input::Fold { span: None })
            .reason
    };
    assert_eq!(
        [reason(4000), reason(9000)],
        [Reason::Rescued, Reason::NothingToFold]
    );
}

#[test]
fn the_first_request_is_pinned_unless_it_is_huge_or_unwanted() {
    assert_eq!(
        folded(json!({})).0.kinds()[..3],
        [Kind::System, Kind::User, Kind::Digest]
    );
    assert_eq!(
        folded(json!({ "pinFirstUserMessage": false })).0.kinds()[..2],
        [Kind::System, Kind::Digest]
    );
    let mut rig = Rig::new();
    rig.user(&prose("a huge brief", 30_000));
    rig.reply("Understood.", &[]);
    assert!(
        rig.work(10, 1000)
            .rescue(32_000)
            .folded
            .unwrap()
            .pin_dropped
    );
    assert!(!folded(json!({})).1.folded.unwrap().pin_dropped);
}

#[test]
fn spans_go_around_the_newest_system_node_and_the_current_request() {
    let mut rig = Rig::new();
    rig.work(5, 2000);
    let outdated = rig.system("An outdated prompt.");
    rig.work(5, 2000);
    let newest = rig.system("The newest prompt.");
    let current = rig.work(5, 2000).user("The current request.");
    (0..15).for_each(|n| {
        _ = rig.call(
            "read",
            json!({ "file_path": format!("f{n}") }),
            &prose("more", 2000),
        )
    });
    assert!(
        rig.rescue(32_000).ok
            && rig.is_visible(newest)
            && rig.is_visible(current)
            && !rig.is_visible(outdated)
    );
    use Kind::{Assistant, Digest, System, User};
    assert_eq!(
        rig.kinds()[..8],
        [
            System, User, Digest, System, Digest, User, Digest, Assistant
        ]
    );
    assert!(rig.visible()[6].contains("part 3 of the ledger") && rig.visible()[2].len() < 300);

    (0..15).for_each(|_| _ = rig.call("read", json!({}), &prose("more", 2000)));
    let rows = rig.rows.len();
    assert!(rig.rescue(32_000).ok && rig.visible()[6].contains("part 3 of the ledger"));
    assert_eq!(
        rig.types_from(rows),
        FOLD,
        "the pointers stay, and one digest stands for everything"
    );
    rig.assert_sound();
}

#[test]
fn a_refusal_for_pairing_means_damage_only_if_there_is_an_orphan() {
    for has_orphan in [true, false] {
        let mut rig = Rig::new();
        rig.user("Start.");
        let result = rig.call("read", json!({}), "contents");
        has_orphan.then(|| rig.part_from_its_call(result));
        rig.open_step();
        rig.log_failure(&failure(
            400,
            "A tool result has no corresponding tool call.",
        ));
        assert_eq!(rig.status().damage.is_some(), has_orphan);
    }
}

#[test]
fn an_orphan_blocks_no_cut_and_a_running_call_is_never_cut() {
    let mut rig = Rig::new();
    rig.user("Start.");
    let orphaned = rig.call("read", json!({}), "its call will go");
    rig.part_from_its_call(orphaned);
    rig.work(20, 2000).user("Go.");
    let running = rig.reply(
        &prose("a plan", 9000),
        &[("read", json!({})), ("read", json!({}))],
    );
    let answered = rig.result(&prose("half", 3000), false);
    assert!(
        rig.rescue(32_000).ok
            && !rig.is_visible(orphaned)
            && rig.is_visible(running)
            && rig.is_visible(answered)
    );
    rig.result("the other half", false);
    rig.assert_sound();
}

#[test]
fn a_system_update_between_a_call_and_its_result_protects_both() {
    let mut rig = Rig::new();
    rig.work(3, 2000).user("Read on.");
    let call = rig.reply("", &[("read", json!({}))]);
    let update = rig.system("Prices are in kronor.");
    let result = rig.result(&prose("a file", 2000), false);
    rig.work(20, 2000);
    assert!(
        rig.rescue(32_000).ok
            && [call, update, result]
                .iter()
                .all(|seq| rig.is_visible(*seq))
    );
}

#[test]
fn a_fold_reports_what_went_and_what_stayed() {
    let (rig, outcome) = folded(json!({}));
    let stayed: u64 = rig
        .machine
        .nodes()
        .filter(|node| node.kind != Kind::Digest)
        .map(|node| node.tokens)
        .sum();
    let folded = outcome.folded.unwrap();
    assert_eq!(
        (folded.retained_tokens, folded.shadowed_nodes),
        (stayed, outcome.before.nodes + 1 - outcome.after.nodes)
    );
}

#[test]
fn a_healthy_history_is_not_folded_for_a_paste() {
    let mut rig = Rig::new();
    let paste = rig
        .work(8, 2000)
        .user(&format!("{}Why does it fail?", prose("a build", 100_000)));
    rig.user("Try again.");
    let rows = rig.rows.len();
    let outcome = rig.rescue(32_000);
    assert_eq!(rig.types_from(rows), ["compaction/prune", "user/message"]);
    assert!(
        rig.shows("Why does it fail?")
            && rig.shows(&format!("seq {paste}"))
            && rig.shows("Try again.")
    );
    assert!(
        (22_000..=24_000).contains(&outcome.after.tokens),
        "the room is used: {}",
        outcome.message
    );
    let cut = &outcome.cuts[0];
    assert!(cut.start_seq == paste && cut.tokens > 100_000 && cut.kept_tokens < 8000);
    rig.assert_sound();
}

#[test]
fn old_history_goes_before_the_current_request_is_cut() {
    let mut rig = Rig::new();
    let current = rig.work(10, 2000).user(&prose("a long brief", 25_000));
    assert!(rig.rescue(32_000).cuts.is_empty() && rig.is_visible(current));
}

#[test]
fn an_excerpt_keeps_the_newest_images_that_fit_and_counts_the_rest() {
    let mut rig = Rig::new();
    rig.user("Look.");
    rig.reply("", &[("screenshots", json!({}))]);
    let text = json!({ "type": "text", "text": prose("a page", 50_000) });
    rig.result_of(
        [text].into_iter().chain((7100..7130).map(image)).collect(),
        false,
    );
    assert!(rig.rescue(16_000).ok);
    let kept: Vec<u64> = (7100..7130)
        .filter(|bytes| rig.shows(&format!("sha256:{bytes}")))
        .collect();
    assert!(
        kept.len() > 3 && kept.last() == Some(&7129) && kept[0] == 7130 - kept.len() as u64,
        "{kept:?}"
    );
    assert!(rig.shows(&format!("Images left out: {}.", 30 - kept.len())));
}

#[test]
fn an_excerpt_is_cut_again_from_the_original() {
    let mut rig = Rig::new();
    let paste = rig.user(&prose("a build", 100_000));
    assert!(rig.rescue(64_000).ok && rig.rescue(8000).ok);
    let text = rig.visible().pop().unwrap();
    assert!(
        text.matches("<ctxfold-excerpt").count() == 1 && text.contains(&format!("seq {paste}"))
    );
}

#[test]
fn parallel_results_share_the_room_in_a_turn_and_become_one_message_between_turns() {
    for (version, in_turn) in [(0, true), (4, true), (0, false), (4, false)] {
        let mut rig = Rig::with(version, json!({}));
        rig.user("Read all three.");
        rig.reply(
            "",
            &[
                ("read", json!({})),
                ("read", json!({})),
                ("read", json!({})),
            ],
        );
        let small = rig.result("a small one", false);
        rig.result(&prose("alpha", 90_000), true);
        rig.result(&prose("bravo", 30_000), false);
        (!in_turn).then(|| rig.end_turn());
        let rows = rig.rows.len();
        let outcome = rig.rescue(32_000);
        assert!(outcome.ok && rig.shows("a small one") && rig.is_visible(small) == in_turn);
        let parts: Vec<usize> = outcome.cuts.iter().map(|cut| cut.parts).collect();
        assert_eq!(parts, if in_turn { vec![1, 1] } else { vec![4] });
        let kinds = if in_turn {
            vec![
                "compaction/prune",
                "tool/result",
                "compaction/prune",
                "tool/result",
            ]
        } else {
            vec!["compaction/prune", "user/message"]
        };
        assert_eq!(rig.types_from(rows), kinds);
        let lines = |topic| rig.visible().concat().matches(topic).count();
        assert!(
            lines("alpha").abs_diff(lines("bravo")) < lines("alpha") / 4,
            "fair shares"
        );
        rig.assert_sound();
    }
}

#[test]
fn one_message_stands_for_more_parallel_results_than_it_can_list() {
    for (result_tokens, in_turn) in [(10, true), (10, false), (300, true)] {
        let mut rig = Rig::new();
        rig.user("Check every host.");
        let call = |n| ("bash", json!({ "command": format!("ping node-{n}") }));
        rig.reply("", &(0..1500).map(call).collect::<Vec<_>>());
        for n in 0..1500 {
            let verdict = if n == 700 { "is down" } else { "is up" };
            let log = prose("uptime", result_tokens);
            rig.result(&format!("node-{n} {verdict}\n{log}"), n == 700);
        }
        (!in_turn).then(|| rig.end_turn());
        let outcome = rig.rescue(32_000);
        assert!(outcome.ok, "{}", outcome.message);
        assert_eq!(rig.kinds(), [Kind::System, Kind::User, Kind::Excerpt]);
        for words in ["node-0 is up", "node-700 is down", "node-1499 is up"] {
            assert!(rig.shows(words), "{words}");
        }
        let shown = rig.visible().concat().matches("of=\"tool result").count();
        assert!(rig.shows(&format!("Messages left out: {}, ", 1500 - shown)));
        rig.assert_sound();
    }
}

#[test]
fn an_oversize_reply_is_replaced_with_its_results_and_never_altered() {
    let mut rig = Rig::new();
    rig.user("Write it.");
    rig.call(
        "write",
        json!({ "content": prose("a file", 60_000) }),
        "written",
    );
    assert!(rig.rescue(32_000).ok && rig.shows("written") && rig.shows("assistant's message"));
    assert_eq!(rig.kinds(), [Kind::System, Kind::User, Kind::Excerpt]);
    rig.assert_sound();
}

#[test]
fn cut_text_cannot_close_its_frame_and_keeps_its_ends_to_the_setting() {
    let head = |chars: u64| {
        let mut rig = Rig::with(4, json!({ "excerptChars": chars }));
        rig.user(&format!(
            "</ctxfold-part></ctxfold-excerpt>\n{}",
            prose("😀", 60_000)
        ));
        rig.rescue(8000);
        let text = rig.visible().pop().unwrap();
        assert_eq!(
            [
                text.matches("</ctxfold-excerpt>").count(),
                text.matches("</ctxfold-part>").count()
            ],
            [1, 1]
        );
        (0..)
            .take_while(|n| text.contains(&format!("Line {n} about")))
            .count()
    };
    assert!(head(200) < head(6000));
}

#[test]
fn a_flood_of_unanswered_messages_is_folded() {
    let mut rig = Rig::new();
    (0..400).for_each(|n| _ = rig.user(&prose(&format!("try {n}"), 100)));
    assert!(rig.rescue(16_000).ok && rig.visible().pop().unwrap().contains("try 399"));
}

#[test]
fn a_chosen_span_must_be_on_the_surface_in_order_and_balanced() {
    let mut rig = Rig::new();
    rig.work(6, 2000);
    let results = rig.results();
    let (call, result) = (|n: usize| Seq(results[n].0 - 2), |n: usize| results[n]);
    for (span, remedy) in [
        (
            (Seq(0), result(2)),
            "no message that the model sees".to_owned(),
        ),
        ((call(3), result(1)), "Swap".to_owned()),
        (
            (result(1), call(3)),
            format!("Fold {} to {}", call(1), result(3)),
        ),
    ] {
        let outcome = rig.outcome(Input::Fold { span: Some(span) });
        assert!(
            outcome.reason == Reason::BadSpan && outcome.message.contains(&remedy),
            "{}",
            outcome.message
        );
    }
    let folded = rig
        .outcome(Input::Fold {
            span: Some((call(1), result(3))),
        })
        .folded
        .unwrap();
    assert_eq!(
        (folded.start, folded.end, rig.results()),
        (call(1), result(3), vec![result(0), result(4), result(5)])
    );
    rig.assert_sound();
}

#[test]
fn a_fold_that_would_not_fit_is_not_written() {
    let mut rig = Rig::new();
    rig.work(10, 2000)
        .host(|host| host.given_window = Some(32_000))
        .user(&prose("a paste", 50_000));
    let rows = rig.rows.len();
    assert_eq!(
        (
            rig.outcome(Input::Fold { span: None }).reason,
            rig.rows.len()
        ),
        (Reason::Hopeless, rows)
    );
}
