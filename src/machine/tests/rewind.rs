use super::*;
use crate::{Mark, MarksError, RewindError, Rewound};

impl Rig {
    /// The model calls `checkpoint`, beside `siblings` reads.
    pub(super) fn checkpoint(&mut self, siblings: usize) -> Mark {
        let reads =
            (0..siblings).map(|n| ("read", json!({ "file_path": format!("sibling_{n}.txt") })));
        self.reply(
            "",
            &[("checkpoint", json!({}))]
                .into_iter()
                .chain(reads)
                .collect::<Vec<_>>(),
        );
        let Command::Marks {
            latest: Some(mark),
            active: true,
        } = self.run(Input::Mark {
            objective: Some("find the limit".into()),
        })
        else {
            panic!()
        };
        self.result("marked", false);
        (0..siblings).for_each(|_| _ = self.result(&prose("sibling", 3000), false));
        mark
    }

    pub(super) fn explore(&mut self, name: &str) -> Seq {
        self.call(
            "read",
            json!({ "file_path": format!("{name}.txt") }),
            &prose(name, 3000),
        )
    }

    /// The model calls `rewind`, and the machine's answer is given to it if it is final.
    pub(super) fn call_rewind(&mut self) -> Command {
        self.reply("", &[("rewind", json!({}))]);
        let command = self.run(Input::Rewind);
        if !matches!(command, Command::WriteReport { .. }) {
            self.result("rewound", false);
        }
        command
    }

    pub(super) fn is_active(&mut self) -> bool {
        matches!(
            self.ask(Input::LatestMark),
            Command::Marks { active: true, .. }
        )
    }
}

pub(super) fn rewound(command: Command) -> Rewound {
    let Command::Rewound { rewound } = command else {
        panic!("{command:?}")
    };
    rewound
}

pub(super) fn code(command: Command) -> RewindError {
    let Command::RewindFailed { code, message } = command else {
        panic!("{command:?}")
    };
    assert!(message.starts_with(json!(code).as_str().unwrap()));
    code
}

pub(super) fn explored(settings: Value, model: bool) -> (Rig, [Seq; 2]) {
    let mut rig = Rig::with(4, settings);
    rig.work(2, 500)
        .host(|host| (host.live, host.model) = (true, model))
        .user("Find the limit.");
    rig.checkpoint(0);
    let results = [rig.explore("alpha"), rig.explore("bravo")];
    (rig, results)
}

#[test]
fn a_mark_is_no_event_and_ids_rise() {
    let mut rig = Rig::new();
    rig.work(1, 100);
    let rows = rig.rows.len() as u64;
    for id in 1..=20 {
        let Command::Marks {
            latest: Some(mark), ..
        } = rig.run(Input::Mark { objective: None })
        else {
            panic!()
        };
        assert_eq!(
            (mark.id, mark.log_length, rig.rows.len() as u64),
            (id, rows, rows)
        );
        rig.restart();
    }
    assert!(matches!(
        rig.run(Input::CompleteFold { id: 99 }),
        Command::Marks { active: true, .. }
    ));
    assert!(matches!(
        rig.run(Input::CompleteFold { id: 20 }),
        Command::Marks {
            active: false,
            latest: Some(Mark {
                folded_at: Some(_),
                ..
            })
        }
    ));
}

#[test]
fn a_rewind_folds_from_the_mark_to_its_own_call_once() {
    let (mut rig, [alpha, bravo]) = explored(json!({}), false);
    let rows = rig.rows.len();
    let result = rewound(rig.call_rewind());
    assert_eq!(
        (
            result.mark_id,
            result.folded_nodes,
            result.start.0,
            result.end
        ),
        (1, 4, alpha.0 - 2, bravo)
    );
    assert!(result.folded_chars > 20_000 && result.report_chars < 3000);
    assert!(
        rig.shows("find the limit")
            && rig.shows("alpha.txt")
            && rig.shows("marked")
            && !rig.shows("Line 50 about alpha")
    );
    assert!(!rig.types_from(rows).contains(&"compaction/start".into()) && !rig.is_active());
    rig.explore("charlie");
    assert_eq!(code(rig.call_rewind()), RewindError::EmptyRegion);
    rig.assert_sound();
}

#[test]
fn calls_beside_checkpoint_are_folded_and_calls_beside_rewind_stay() {
    let mut rig = Rig::new();
    rig.user("Find the limit.");
    rig.checkpoint(2);
    rig.reply("", &[("read", json!({})), ("rewind", json!({}))]);
    let beside = rig.result(&prose("beside", 1000), false);
    assert_eq!(rewound(rig.run(Input::Rewind)).folded_nodes, 4);
    rig.result("rewound", false);
    assert!(rig.is_visible(beside) && rig.shows("sibling_1.txt"));
    rig.assert_sound();
}

#[test]
fn a_reply_with_both_calls_ends_one_exploration_and_starts_the_next() {
    let (mut rig, [alpha, _]) = explored(json!({}), false);
    rig.reply("", &[("checkpoint", json!({})), ("rewind", json!({}))]);
    rig.run(Input::Mark { objective: None });
    rig.result("marked", false);
    assert_eq!(rewound(rig.run(Input::Rewind)).mark_id, 1);
    rig.result("rewound", false);
    assert!(!rig.is_visible(alpha) && rig.is_active());
    rig.explore("charlie");
    assert_eq!(rewound(rig.call_rewind()).mark_id, 2);
    assert!(rig.shows("alpha.txt") && rig.shows("charlie.txt"));
    rig.assert_sound();
}

#[test]
fn a_digest_after_the_mark_stays_if_it_stands_for_what_came_before() {
    let mut rig = Rig::new();
    rig.work(2, 2000).user("Never touch the vendor folder.");
    rig.work(2, 2000)
        .host(|host| host.live = true)
        .user("Find the limit.");
    rig.checkpoint(1);
    (0..12).for_each(|n| _ = rig.explore(&format!("place{n}")));
    assert!(rig.refuse(30_000).ok);
    rewound(rig.call_rewind());
    assert!(rig.shows("Never touch the vendor folder.") && !rig.shows("Line 50 about place11"));
}

#[test]
fn a_new_step_ends_a_waiting_rewind_with_a_code_and_lets_a_mark_be_saved() {
    let (mut rig, _) = explored(json!({}), true);
    let asked = rig.call_rewind();
    let Command::SaveMarks { ticket, .. } = rig.ask(Input::Mark { objective: None }) else {
        panic!()
    };
    rig.ask(Input::Step {
        incoming: Vec::new(),
    });
    assert_eq!(
        code(rig.answer(&asked, Reply::Report("Late.".into()))),
        RewindError::Changed
    );
    assert!(matches!(
        rig.ask(Input::Reply {
            ticket,
            reply: Reply::Done
        }),
        Command::Marks { .. }
    ));
}

#[test]
fn the_guard_leaves_a_mark_alone_that_is_too_small_to_rewind() {
    let mut rig = Rig::new();
    rig.user("Find the limit.");
    rig.checkpoint(0);
    rig.call("read", json!({ "file_path": "tiny.txt" }), "7");
    assert_eq!(code(rig.call_rewind()), RewindError::Shrink);
    assert!(rig.is_active() && matches!(rig.ask(Input::TurnStopping), Command::Pass { .. }));
}

#[test]
fn what_the_user_said_meanwhile_stays() {
    let (mut rig, _) = explored(json!({}), false);
    let rule = rig.user("Leave vendor alone.");
    rig.explore("charlie");
    assert_eq!(rewound(rig.call_rewind()).folded_nodes, 6);
    assert!(rig.is_visible(rule) && rig.shows("alpha.txt") && !rig.shows("Line 50 about"));
    rig.assert_sound();
}

#[test]
fn an_older_node_replaced_after_the_mark_is_not_part_of_the_exploration() {
    let (mut rig, _) = explored(json!({}), false);
    rig.prune(rig.results()[0]);
    assert_eq!(rewound(rig.call_rewind()).folded_nodes, 4);
    assert!(rig.shows("pruned") && rig.shows("Part 2 is sound."));
}

#[test]
fn a_mark_survives_a_restart_a_rescue_and_renumbering() {
    let (mut rig, _) = explored(json!({}), false);
    (0..12).for_each(|n| _ = rig.explore(&format!("file{n}")));
    assert!(rig.rescue(32_000).ok);
    rig.restart();
    assert!(rewound(rig.call_rewind()).folded_nodes >= 4);
    rig.assert_sound();

    let (mut rig, _) = explored(json!({}), false);
    let title =
        r#"{"type":"session/title","seq":0,"time":1,"data":{"title":"inserted"}}"#.to_owned();
    let shifted = rig.events_from(0).into_iter().map(|mut event| {
        event["seq"] = json!(event["seq"].as_u64().unwrap() + 1);
        event.to_string()
    });
    rig.rows = [title].into_iter().chain(shifted).collect();
    rig.restart();
    assert_eq!(rewound(rig.call_rewind()).folded_nodes, 4);
}

#[test]
fn the_log_shows_a_used_mark_even_if_the_store_was_not_saved() {
    let (mut rig, _) = explored(json!({}), false);
    let unsaved = rig.store.clone();
    rewound(rig.call_rewind());
    rig.store = unsaved;
    rig.restart();
    assert!(!rig.is_active());
}

#[test]
fn failures_write_nothing_and_leave_the_mark() {
    let mut rig = Rig::new();
    rig.user("Hello.");
    assert_eq!(code(rig.call_rewind()), RewindError::NoCheckpoint);
    rig.checkpoint(0);
    assert_eq!(code(rig.call_rewind()), RewindError::EmptyRegion);
    assert_eq!(code(rig.call_rewind()), RewindError::Shrink);
    assert!(rig.is_active() && !rig.types_from(0).contains(&"compaction/prune".into()));

    let (mut rig, [alpha, _]) = explored(json!({}), true);
    let ask = rig.call_rewind();
    assert_eq!(code(rig.run(Input::Rewind)), RewindError::FoldInProgress);
    assert_eq!(
        code(rig.answer(&ask, Reply::Cancelled)),
        RewindError::Cancelled
    );
    let ask = rig.run(Input::Rewind);
    rig.prune(alpha);
    assert_eq!(
        code(rig.answer(&ask, Reply::Report("Found it.".into()))),
        RewindError::Changed
    );
    assert!(rig.is_active());
}

#[test]
fn the_models_report_gets_the_files_that_it_left_out() {
    let settings = json!({ "rewind": { "maxTokens": 300, "reportLanguage": "zh", "summarizationProvider": "q", "summarizationModel": "mini" } });
    let (mut rig, _) = explored(settings, true);
    let ask = rig.call_rewind();
    let Command::WriteReport {
        route,
        seqs,
        instruction,
        max_tokens,
        ..
    } = &ask
    else {
        panic!()
    };
    assert_eq!((&*route.model, seqs.len(), *max_tokens), ("mini", 4, 300));
    assert!(instruction.contains("发现") && instruction.ends_with("find the limit"));
    rewound(rig.answer(&ask, Reply::Report("The limit is 7, in alpha.txt.".into())));
    assert!(rig.shows("The limit is 7") && rig.shows("bravo.txt"));
}

#[test]
fn the_digest_is_the_report_when_the_models_is_no_use() {
    for reply in [
        Reply::Failed("no route".into()),
        Reply::CutOff,
        Reply::Report(prose("rambling", 9000)),
    ] {
        let (mut rig, _) = explored(json!({}), true);
        let ask = rig.call_rewind();
        rewound(rig.answer(&ask, reply));
        assert!(rig.shows("alpha.txt") && !rig.shows("rambling"));
    }
    let (mut rig, _) = explored(json!({}), true);
    rig.host(|host| (host.model, host.declared_window) = (true, Some(5000)));
    rewound(rig.call_rewind());
}

#[test]
fn a_long_report_stays_whole_up_to_three_quarters_of_the_exploration() {
    for (tokens, is_used) in [(3500, true), (5200, false)] {
        let (mut rig, _) = explored(json!({}), true);
        let (ask, before) = (rig.call_rewind(), rig.tokens());
        let report = prose("findings", tokens);
        rewound(rig.answer(&ask, Reply::Report(report.clone())));
        let shown = rig.visible().concat();
        assert!(report.lines().all(|line| shown.contains(line) == is_used));
        assert!(rig.shows("bravo.txt") && rig.tokens() < before - 1500);
    }
}

#[test]
fn a_digest_of_the_exploration_alone_is_folded_with_it() {
    let (mut rig, [alpha, bravo]) = explored(json!({}), false);
    assert!(
        rig.outcome(Input::Fold {
            span: Some((Seq(alpha.0 - 2), bravo))
        })
        .ok
    );
    rig.explore("charlie");
    rewound(rig.call_rewind());
    assert!(
        rig.kinds().contains(&Kind::Report)
            && !rig.kinds().contains(&Kind::Digest)
            && rig.shows("alpha.txt")
    );
}

#[test]
fn a_report_takes_at_most_half_the_room_of_a_small_exploration() {
    let mut rig = Rig::new();
    rig.user("Find the limit.");
    rig.checkpoint(0);
    let before = rig.tokens();
    for n in 0..60 {
        rig.call(
            "write",
            json!({ "file_path": format!("area_{n}/part_{n}.txt"), "content": "" }),
            "ok",
        );
    }
    let explored = rig.tokens() - before;
    rewound(rig.call_rewind());
    assert!(rig.shows("part_59.txt") && rig.tokens() - before <= explored / 2 + 40);
}

#[test]
fn only_an_empty_report_is_asked_for_again() {
    let (mut rig, _) = explored(json!({ "rewind": { "maxSummarizationRetries": 3 } }), true);
    let (mut command, mut asked) = (rig.call_rewind(), 0);
    while matches!(command, Command::WriteReport { .. }) {
        (command, asked) = (rig.answer(&command, Reply::Report(" \n".into())), asked + 1);
    }
    assert_eq!((asked, rewound(command).mark_id), (4, 1));
}

#[test]
fn the_guard_warns_once_and_only_in_the_turn_that_set_the_mark() {
    let (mut rig, _) = explored(json!({ "rewind": { "toolName": "fold_up" } }), false);
    let Command::Inject { message } = rig.ask(Input::TurnStopping) else {
        panic!()
    };
    rig.say(message);
    assert!(rig.shows("`fold_up`") && matches!(rig.ask(Input::TurnStopping), Command::Pass { .. }));
    rig.user("More.");
    assert!(rig.is_active() && matches!(rig.ask(Input::TurnStopping), Command::Pass { .. }));
    rewound(rig.call_rewind());
    assert!(matches!(rig.ask(Input::TurnStopping), Command::Pass { .. }));
    rig.assert_sound();
}

#[test]
fn a_version_1_store_opens_and_a_newer_one_is_never_overwritten() {
    let mut rig = Rig::new();
    let first = rig.user("Hello.");
    let mark = json!({ "id": 7, "logLength": 6, "objective": null, "markedAt": 5, "foldedAt": null, "afterMessage": format!("m{first}") });
    rig.machine
        .load_marks(&format!(
            "\u{FEFF}{}\r\n",
            json!({ "version": 1, "marks": [mark] })
        ))
        .unwrap();
    assert!(rig.is_active());
    assert!(matches!(
        rig.machine.load_marks("{"),
        Err(MarksError::Corrupt(_))
    ));
    assert_eq!(
        rig.machine.load_marks(r#"{"version":2}"#),
        Err(MarksError::Newer(2))
    );
    rig.run(Input::Mark { objective: None });
    assert_eq!(rig.store, None);
}
