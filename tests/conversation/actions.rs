//! Recall, checkpoint, rewind, undo, keep and note.

use ctxfold::{
    Api, Conversation, RECALL_PENDING, RECALL_TOOL, Recall, RewindError, Seq, Setup, State, View,
};
use serde_json::json;

use crate::world::{APIS, Call, Caller, Server, prose, send};
use crate::{TURNS, WINDOW, continues, folded, sized};

/// A conversation with a checkpoint, an exploration, and the reply that ends it.
fn explored(api: Api) -> (Conversation, Caller) {
    let (mut conversation, mut caller) = (sized(), Caller::working(api, "north", 1));
    conversation.update(caller.body()).unwrap();
    assert!(conversation.checkpoint(Some("Find the gap.")).is_some());
    for path in ["a", "b", "c"] {
        caller.reply("", &[Call::read(path, prose("detour", 1500))], None);
    }
    caller.reply("Found it.", &[], None);
    caller.say("Mend it.");
    conversation.update(caller.body()).unwrap();
    (conversation, caller)
}

#[test]
fn recall_finds_and_reads_what_was_folded() {
    for api in APIS {
        let (mut conversation, body) = folded(&Caller::working(api, "north", TURNS));
        let line = "The entry 17 of north-3 agrees";
        assert!(!body.contains(line));
        let hit = conversation.recall(Recall::search(line)).hits.remove(0);
        let page = conversation.recall(Recall::read(hit.seq)).page.unwrap();
        assert!(hit.folded);
        assert_eq!(page.text.trim_end(), prose("north-3", 450).trim_end());
    }
}

#[test]
fn a_check_has_passed_only_if_its_result_states_exit_code_0() {
    let run = |result: &str| Call {
        name: "bash".into(),
        arguments: json!({ "command": "pytest" }),
        result: result.into(),
        has_image: false,
    };
    for api in APIS {
        for (result, has_passed) in [
            ("Exit code: 0\n3 passed", true),
            ("bash: pytest: command not found", false),
            (r#"{"error":"timeout"}"#, false),
            ("Killed", false),
        ] {
            let mut caller = Caller::working(api, "north", 1);
            caller.reply("", &[run("1 failed\nExit code: 1")], None);
            caller.reply("", &[run(result)], None);
            (0..TURNS).for_each(|turn| caller.work(&format!("south-{turn}"), None));
            let (_, body) = folded(&caller);
            assert_eq!(body.contains("passed at"), has_passed, "{result}");
            for words in ["a pass is not proved", "it had failed at"] {
                assert_eq!(body.contains(words), !has_passed, "{result}");
            }
        }
    }
}

#[test]
fn a_pending_recall_is_filled_in_once_and_stays() {
    for api in APIS {
        let mut caller = Caller::working(api, "north", TURNS);
        caller.tools = vec![ctxfold::recall_tool(api)];
        let (mut conversation, _) = folded(&caller);
        let call = Call {
            name: RECALL_TOOL.into(),
            arguments: json!({ "query": "entry 17 of north-3 agrees" }),
            ..Call::read("", RECALL_PENDING.into())
        };
        caller.reply("", &[call], None);
        let before = send(&mut conversation, &caller, &Server::new(WINDOW));
        assert!(
            before.body().contains("The entry 17 of north-3")
                && !before.body().contains(RECALL_PENDING)
        );
        caller.reply("It agrees.", &[], None);
        caller.say("Good.");
        let after = send(&mut conversation, &caller, &Server::new(WINDOW));
        assert!(continues(before.body(), after.body()));
    }
}

#[test]
fn a_rewind_puts_the_report_in_place_of_the_exploration_and_uses_its_checkpoint() {
    for api in APIS {
        let (mut conversation, caller) = explored(api);
        let rewound = conversation.rewind(Some("The gap is in March.")).unwrap();
        assert_eq!(rewound.folded_nodes, 6);
        let exchange = send(&mut conversation, &caller, &Server::new(WINDOW));
        for text in [
            "The gap is in March.",
            "Find the gap.",
            "of north-0",
            "Mend it.",
        ] {
            assert!(exchange.body().contains(text), "{api:?} lost {text}");
        }
        assert!(!exchange.body().contains("entry 50 of detour"));
        assert_eq!(conversation.rewind(None), Err(RewindError::EmptyRegion));
        assert!(conversation.undo());
        assert_eq!(conversation.body(), caller.body());
    }
}

#[test]
fn a_checkpoint_is_saved_and_a_rewind_needs_no_report() {
    let (mut conversation, caller) = explored(Api::Chat);
    let mut later = sized();
    later.update(caller.body()).unwrap();
    assert_eq!(later.rewind(None), Err(RewindError::NoCheckpoint));
    later.load(&conversation.save()).unwrap();
    assert_eq!(later.rewind(None).unwrap().folded_nodes, 6);
}

#[test]
fn a_checkpoint_goes_with_the_message_that_it_followed() {
    let (mut conversation, _) = explored(Api::Chat);
    conversation
        .update(Caller::working(Api::Chat, "south", 8).body())
        .unwrap();
    assert_eq!(conversation.rewind(None), Err(RewindError::NoCheckpoint));
}

#[test]
fn undo_takes_back_one_fold_at_a_time_and_keeps_the_turns_since() {
    for api in APIS {
        let mut caller = Caller::working(api, "north", 8);
        let mut conversation = sized();
        conversation.update(caller.body()).unwrap();
        assert!(conversation.fold(None).ok);
        let first = conversation.body().into_owned();
        for _ in 0..15 {
            caller.work("later", None);
            caller.say("Go on.");
        }
        assert!(send(&mut conversation, &caller, &Server::new(WINDOW)).has_folded());
        assert!(conversation.undo() && continues(&first, &conversation.body()));
        assert!(conversation.undo() && !conversation.undo());
        assert_eq!(conversation.body(), caller.body());
    }
}

#[test]
fn status_and_show_describe_the_request_and_change_nothing() {
    for api in APIS {
        let mut conversation = sized();
        conversation
            .update(Caller::working(api, "north", TURNS).body())
            .unwrap();
        let status = conversation.status();
        assert!(!status.fits && status.preview.is_some() && !conversation.is_changed());
        let shown = conversation.show(View::Surface).messages;
        let roles: Vec<&str> = shown.iter().map(|it| it.role).take(6).collect();
        assert_eq!(
            roles,
            ["system", "user", "assistant", "tool", "tool", "assistant"]
        );
        assert!(conversation.rescue().ok && conversation.status().fits);
    }
}

#[test]
fn a_digest_and_an_excerpt_mention_recall_only_where_the_tool_is_offered() {
    for api in APIS {
        let mut caller = Caller::working(api, "north", TURNS);
        caller.say(&prose("paste", 40_000));
        assert!(!folded(&caller).1.contains("recall"));
        caller.tools = vec![ctxfold::recall_tool(api)];
        let items = crate::items(&folded(&caller).1);
        let mentions = items
            .iter()
            .filter(|it| it.to_string().contains(RECALL_TOOL));
        assert_eq!(mentions.count(), 2);
    }
}

#[test]
fn a_kept_message_and_a_note_outlast_a_fold() {
    for api in APIS {
        let caller = Caller::working(api, "north", TURNS);
        let mut conversation = sized();
        conversation.update(caller.body()).unwrap();
        assert!(conversation.keep(Seq(18)).ok && conversation.note("March is short.").ok);
        let exchange = send(&mut conversation, &caller, &Server::new(WINDOW));
        assert!(exchange.body().contains("The entry 17 of north-3 agrees"));
        assert!(exchange.body().contains("March is short."));
    }
}

#[test]
fn a_rescued_request_that_is_read_again_still_shows_its_digest() {
    for api in APIS {
        let mut conversation = sized();
        let (_, body) = folded(&Caller::working(api, "north", TURNS));
        conversation.update(body).unwrap();
        let shown = conversation.show(View::Digest).to_string();
        assert!(shown.contains("<ctxfold-digest "), "{shown}");
    }
}

#[test]
fn a_call_without_its_result_is_damage_unless_the_result_may_still_come() {
    let state = |setup, caller: &Caller| {
        let mut conversation = Conversation::new(setup);
        conversation.update(caller.body()).unwrap();
        conversation.status().state
    };
    for api in APIS {
        let mut caller = Caller::working(api, "north", 1);
        caller.reply("", &[Call::read("ledger.csv", "Empty.".into())], None);
        assert_eq!(state(Setup::default().closed(), &caller), State::Fine);
        caller.items.pop();
        assert_eq!(state(Setup::default(), &caller), State::Fine);
        assert_eq!(state(Setup::default().closed(), &caller), State::Damaged);
        caller.say("Stop that.");
        assert_eq!(state(Setup::default(), &caller), State::Damaged);
    }
}
