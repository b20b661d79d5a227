use super::*;

fn equipped(settings: Value) -> Rig {
    let mut rig = Rig::overgrown(settings);
    rig.host(|host| (host.live, host.pruner, host.compactor) = (true, true, true));
    rig
}

/// The last result tips the session over, so the host's summary request would fit.
fn tipped(settings: Value) -> (Rig, Command) {
    let mut rig = Rig::with(4, settings);
    rig.work(10, 2000)
        .host(|host| (host.live, host.compactor) = (true, true))
        .user("Read on.");
    rig.call("read", json!({}), &prose("more", 14_000));
    rig.open_step();
    let input = rig.refused(32_000);
    let command = rig.run(input);
    (rig, command)
}

#[test]
fn an_overflow_is_folded_and_retried() {
    let mut rig = Rig::overgrown(json!({}));
    let input = rig.refused(32_000);
    let Command::Retry { outcome } = rig.run(input) else {
        panic!()
    };
    assert_eq!(
        (outcome.ok, outcome.reason, worked(&outcome)),
        (true, Reason::Rescued, vec![TierName::MechanicalFold])
    );
    assert!(
        outcome.after.tokens <= 24_000 && outcome.after.tokens == rig.tokens(),
        "{}",
        outcome.message
    );
    assert!(outcome.message.contains("into a digest") && outcome.message.contains("32,000"));
    rig.assert_sound();
}

#[test]
fn other_failures_fold_nothing_and_use_no_attempt() {
    let mut rig = Rig::overgrown(json!({ "maxAttemptsPerTurn": 1 }));
    let rows = rig.rows.len();
    for failure in [
        failure(
            429,
            "Rate limit exceeded: 30000 tokens in this window of one minute, try again later",
        ),
        failure(
            400,
            "invalid_request_error: the 2048 bytes of the schema are malformed",
        ),
    ] {
        assert_eq!(
            rig.outcome(Input::Failed(failure)).reason,
            Reason::NotOverflow
        );
    }
    assert_eq!(rig.rows.len(), rows);
    assert!(rig.refuse(32_000).ok);
}

#[test]
fn a_users_pattern_makes_an_overflow() {
    let mut rig = Rig::overgrown(json!({ "extraPatterns": ["lane is f[u]ll"] }));
    assert!(
        rig.outcome(Input::Failed(failure(400, "The LANE IS FULL")))
            .ok
    );
}

#[test]
fn pruning_ends_the_ladder_when_it_is_enough() {
    let mut rig = equipped(json!({}));
    let input = rig.refused(32_000);
    let prune = rig.run(input);
    assert!(matches!(prune, Command::Prune { .. }));
    rig.results().into_iter().for_each(|seq| rig.prune(seq));
    assert_eq!(
        worked(&outcome_of(rig.answer(&prune, Reply::Done))),
        [TierName::Prune]
    );
}

#[test]
fn a_summary_that_could_not_fit_is_not_asked_for() {
    let mut rig = equipped(json!({}));
    let input = rig.refused(32_000);
    let prune = rig.run(input);
    let outcome = outcome_of(rig.answer(&prune, Reply::Failed("broken".into())));
    assert_eq!(outcome.tiers[0].error.as_deref(), Some("broken"));
    assert_eq!(
        skipped(&outcome, TierName::HostCompaction),
        "its own request would not fit"
    );
    assert_eq!(worked(&outcome), [TierName::MechanicalFold]);
}

#[test]
fn each_switch_keeps_the_model_out() {
    assert!(matches!(tipped(json!({})).1, Command::Compact { .. }));
    for settings in [
        json!({ "mode": "fold" }),
        json!({ "zeroModelOnly": true }),
        json!({ "allowModelCompaction": false }),
    ] {
        let outcome = outcome_of(tipped(settings).1);
        assert!(outcome.ok && skipped(&outcome, TierName::HostCompaction).contains("settings"));
    }
}

#[test]
fn a_refused_compaction_is_skipped_from_then_on() {
    let (mut rig, compact) = tipped(json!({ "laneRefusalPatterns": ["not my lane"] }));
    let outcome = outcome_of(rig.answer(&compact, Reply::Failed("Error: Not My Lane".into())));
    assert!(outcome.ok && outcome.tiers[1].lane_refusal);
    let again = rig.outcome(Input::Rescue { force: true });
    assert!(
        skipped(&again, TierName::HostCompaction).contains("refused before")
            && rig.status().lane_refused
    );
}

#[test]
fn a_cancelled_rescue_writes_nothing() {
    let (mut rig, compact) = tipped(json!({}));
    let rows = rig.rows.len();
    assert_eq!(
        outcome_of(rig.answer(&compact, Reply::Cancelled)).reason,
        Reason::Cancelled
    );
    assert_eq!(rig.rows.len(), rows);
    assert!(
        matches!(
            rig.answer(&compact, Reply::Done),
            Command::Pass { outcome: None }
        ),
        "a ticket works once"
    );
}

#[test]
fn a_second_rescue_waits_for_the_first() {
    let (mut rig, _) = tipped(json!({}));
    assert_eq!(rig.outcome(Input::Fold { span: None }).reason, Reason::Busy);
}

#[test]
fn diagnose_and_disabled_write_nothing_by_any_way_in() {
    for (settings, reason) in [
        (json!({ "mode": "diagnose" }), Reason::Diagnose),
        (json!({ "enabled": false }), Reason::Disabled),
    ] {
        let mut rig = Rig::overgrown(settings);
        let rows = rig.rows.len();
        for input in [
            rig.refused(32_000),
            Input::Rescue { force: true },
            Input::Fold { span: None },
        ] {
            assert_eq!(rig.outcome(input).reason, reason);
        }
        assert_eq!(rig.rows.len(), rows);
    }
}

#[test]
fn attempts_end_a_failing_overflow_and_a_reply_resets_them() {
    let mut rig = Rig::with(4, json!({}));
    rig.work(100, 2000)
        .host(|host| host.live = true)
        .user("Go on.");
    assert!(rig.refuse(160_000).ok && rig.refuse(30_000).ok);
    assert_eq!(rig.refuse(9000).reason, Reason::AttemptsSpent);
    for _ in 0..5 {
        rig.call("read", json!({}), &prose("more", 40_000));
        rig.open_step();
        assert!(rig.refuse(30_000).ok, "a long turn is rescued many times");
    }
    rig.assert_sound();
}

#[test]
fn the_rescues_of_earlier_machines_count() {
    let mut rig = Rig::overgrown(json!({ "maxAttemptsPerTurn": 2 }));
    rig.host(|host| host.rescues = 2);
    assert_eq!(rig.refuse(30_000).reason, Reason::AttemptsSpent);
}

#[test]
fn a_request_that_somebody_else_shrank_is_retried_for_free() {
    let mut rig = Rig::overgrown(json!({ "maxAttemptsPerTurn": 1 }));
    let failure = refusal(32_000, rig.tokens());
    rig.log_failure(&failure);
    rig.results()
        .into_iter()
        .take(10)
        .for_each(|seq| rig.prune(seq));
    let Command::Retry { outcome } = rig.run(Input::Failed(failure)) else {
        panic!()
    };
    assert_eq!((outcome.reason, outcome.attempted), (Reason::Fits, false));
    assert_eq!(rig.refuse(16_000).reason, Reason::Rescued);
}

#[test]
fn hopeless_is_remembered_until_the_window_changes() {
    let mut rig = Rig::with(
        4,
        json!({ "trimOversizedMessages": false, "maxAttemptsPerTurn": 9 }),
    );
    rig.work(5, 2000)
        .host(|host| host.live = true)
        .user(&prose("a paste", 40_000));
    let rows = rig.rows.len();
    let first = rig.refuse(32_000);
    let second = rig.refuse(32_000);
    assert_eq!([first.reason, second.reason], [Reason::Hopeless; 2]);
    assert!(!first.ok && first.attempted && !second.attempted && rig.rows.len() == rows);
    assert!(
        rig.outcome(Input::Rescue { force: true }).attempted,
        "a manual rescue always tries"
    );
    assert!(rig.refuse(49_000).ok);
}

#[test]
fn an_overhead_that_cannot_fit_says_what_would() {
    let mut rig = equipped(json!({}));
    rig.system(&prose("rules", 10_000));
    let rows = rig.rows.len();
    let outcome = rig.refuse(8000);
    assert_eq!((outcome.reason, rig.rows.len()), (Reason::Overhead, rows));
    assert!(outcome.message.contains("a window of at least"));
}

#[test]
fn a_forced_rescue_does_not_stop_at_a_pruner_that_changed_nothing() {
    let mut rig = Rig::overgrown(json!({}));
    rig.host(|host| (host.live, host.pruner) = (true, true));
    assert_eq!(
        rig.outcome(Input::Rescue { force: false }).reason,
        Reason::Fits
    );
    let prune = rig.run(Input::Rescue { force: true });
    let outcome = outcome_of(rig.answer(&prune, Reply::Done));
    assert!(outcome.ok && outcome.after.tokens < outcome.before.tokens / 4 * 3);
}

#[test]
fn a_forced_rescue_that_folds_nothing_is_no_success() {
    let mut rig = Rig::new();
    let outcome = rig.work(1, 100).outcome(Input::Rescue { force: true });
    assert_eq!((outcome.ok, outcome.reason), (false, Reason::NothingToFold));
}

#[test]
fn a_log_that_moved_is_planned_again() {
    let mut rig = Rig::overgrown(json!({}));
    let input = rig.refused(32_000);
    let commit = rig.ask(input);
    rig.log("plan/mode", json!({ "active": false }));
    assert!(outcome_of(rig.answer(&commit, Reply::Failed("the log moved".into()))).ok);
    rig.assert_sound();
}

#[test]
fn a_half_written_fold_is_ended_and_an_unwritten_one_is_not() {
    for written in [0, 1, 2] {
        let mut rig = Rig::overgrown(json!({ "repairTransactions": false }));
        let (rows, input) = (rig.rows.len(), rig.refused(32_000));
        let mut command = rig.ask(input);
        while let Command::Commit {
            ticket,
            transaction,
        } = command
        {
            let closes = transaction.events()[0].get().contains("compaction/end");
            transaction
                .events()
                .iter()
                .take(written + usize::from(closes))
                .for_each(|row| rig.row(row.get()));
            command = rig.ask(Input::Reply {
                ticket,
                reply: Reply::Failed("disk full".into()),
            });
        }
        assert_eq!(outcome_of(command).reason, Reason::WriteFailed);
        assert!(
            rig.status().open_transactions.is_empty() && (rig.rows.len() == rows) == (written == 0)
        );
        rig.assert_sound();
    }
}

#[test]
fn an_end_that_the_shell_fails_to_write_is_asked_for_again() {
    let mut rig = Rig::overgrown(json!({}));
    let mut command = rig.ask(Input::Fold { span: None });
    // The fold is tried twice, and then its end three times.
    for written in [0, 1, 0, 0, 1] {
        let Command::Commit {
            ticket,
            transaction,
        } = command
        else {
            panic!("{command:?}")
        };
        let rows = transaction.events().iter().take(written);
        rows.for_each(|row| rig.row(row.get()));
        let reply = Reply::Failed("disk full".into());
        command = rig.ask(Input::Reply { ticket, reply });
    }
    assert_eq!(outcome_of(command).reason, Reason::WriteFailed);
    assert!(rig.status().open_transactions.is_empty());
}

#[test]
fn a_dangling_bracket_is_ended_first_if_that_is_allowed() {
    for (repair, reason) in [(true, Reason::Rescued), (false, Reason::OpenBracket)] {
        let mut rig = Rig::overgrown(json!({ "repairTransactions": repair }));
        rig.log(
            "compaction/start",
            json!({ "compactionId": "theirs", "turn": 21 }),
        );
        assert_eq!(rig.refuse(32_000).reason, reason);
        rig.assert_sound();
    }
}

#[test]
fn an_older_turns_bracket_is_not_ended_illegally() {
    let mut rig = Rig::overgrown(json!({}));
    rig.log(
        "compaction/start",
        json!({ "compactionId": "theirs", "turn": 21 }),
    );
    rig.user("And now?");
    assert_eq!(rig.refuse(32_000).reason, Reason::OpenBracket);
    assert_eq!(
        rig.rescue(32_000).reason,
        Reason::Damaged,
        "a closed log is mended first"
    );
}

#[test]
fn status_previews_the_rescue_and_keeps_its_history() {
    let mut rig = Rig::new();
    rig.work(30, 2000).user(&prose("a paste", 50_000));
    let status = rig.host(|host| host.given_window = Some(32_000)).status();
    assert!(
        status.state == crate::State::Stuck
            && status.preview.is_some()
            && status.preview_oversized.is_some()
    );
    let outcome = rig.rescue(32_000);
    assert_eq!(
        (status.preview_tokens, status.preview),
        (Some(outcome.after.tokens), outcome.folded)
    );
    (0..11).for_each(|_| drop(rig.rescue(32_000)));
    let status = rig.status();
    assert_eq!(
        (status.state, status.history.len(), status.preview),
        (crate::State::Fine, 10, None)
    );
}
