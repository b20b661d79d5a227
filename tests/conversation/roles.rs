//! The order of roles, and the items that belong together.

use ctxfold::{Api, Conversation, Seq, Setup};
use serde_json::{Value, json};

use crate::world::{APIS, Call, Caller, Server, broken_rule, prose, send};
use crate::{TURNS, WINDOW, continues, folded, items, sized};

fn broken(api: Api, body: &str, alternates: bool) -> Option<String> {
    broken_rule(api, &serde_json::from_str(body).unwrap(), alternates)
}

fn strict() -> (Conversation, Server) {
    let server = Server {
        alternates: true,
        ..Server::new(WINDOW)
    };
    let setup = Setup::default().window(WINDOW).alternating(true);
    (Conversation::new(setup), server)
}

/// Folds each span of the history in turn, and holds what comes of it to the rules. Says how many could be folded.
fn fold_every_span(caller: &Caller, alternates: bool) -> usize {
    let mut conversation = Conversation::new(Setup::default().alternating(alternates));
    conversation.update(caller.body()).unwrap();
    let seqs: Vec<Seq> = conversation.nodes().map(|node| node.seq).collect();
    let mut folds = 0;
    for (index, start) in seqs.iter().enumerate() {
        for end in &seqs[index..] {
            folds += usize::from(conversation.fold(Some((*start, *end))).ok);
            let fault = broken(caller.api, &conversation.body(), alternates);
            assert_eq!(fault, None, "{:?}, {start} to {end}", caller.api);
            crate::world::assert_faithful(caller.api, &caller.body(), &conversation.body());
            conversation.undo();
        }
    }
    folds
}

#[test]
fn the_judge_notices_any_missing_part_of_a_tool_round() {
    for api in APIS {
        let mut caller = Caller::new(api);
        caller.say("Go.");
        caller.work("north", Some("signed"));
        assert_eq!(broken(api, &caller.body(), false), None);
        for index in 1..caller.items.len() - 1 {
            let mut damaged = caller.clone();
            damaged.items.remove(index);
            assert!(broken(api, &damaged.body(), false).is_some());
        }
    }
}

#[test]
#[should_panic = "nobody wrote this"]
fn the_judge_notices_a_message_that_was_parsed_and_written_again() {
    let own = Caller::working(Api::Chat, "north", 1).body();
    let rewritten = own.replacen("1.50e0", "1.5", 1);
    crate::world::assert_faithful(Api::Chat, &own, &rewritten);
}

#[test]
fn no_span_parts_calls_results_or_reasoning() {
    for api in APIS {
        let mut caller = Caller::new(api);
        for turn in 0..3 {
            caller.say("Go on.");
            caller.instruct(&format!("It is day {turn}."));
            let calls = ["a", "b"].map(|it| Call::read(it, prose(it, 900)));
            caller.reply("Reading.", &calls, Some("signed"));
        }
        assert!(fold_every_span(&caller, false) > 20);
    }
}

#[test]
fn no_span_breaks_strict_alternation() {
    for api in [Api::Chat, Api::Messages] {
        let mut caller = Caller::new(api);
        for _ in 0..2 {
            caller.show(&prose("question", 900), 400);
            caller.work("north", None);
            caller.work("south", None);
            caller
                .items
                .remove(caller.items.len() - if api == Api::Chat { 5 } else { 4 });
        }
        caller.say("And now?");
        assert!(fold_every_span(&caller, true) > 20);
    }
}

#[test]
fn alternation_is_an_option_and_keeps_the_words_and_the_prefix() {
    let mut caller = Caller::working(Api::Chat, "north", TURNS);
    assert!(broken(Api::Chat, &folded(&caller).1, true).is_some());
    let (mut conversation, server) = strict();
    let before = send(&mut conversation, &caller, &server);
    let first = &items(before.body())[1];
    assert!(
        first["content"]
            .as_str()
            .unwrap()
            .contains("Check part 0 of north.")
    );
    caller.reply("Nothing.", &[], None);
    caller.say("Good.");
    let after = send(&mut conversation, &caller, &server);
    assert!(continues(before.body(), after.body()));
}

#[test]
fn a_moving_cache_mark_does_not_change_a_merged_message() {
    let mut caller = Caller::working(Api::Chat, "north", TURNS);
    caller.marks_cache = true;
    caller.reply(&prose("answer", 40_000), &[], None);
    caller.say("And now?");
    let (mut conversation, server) = strict();
    let before = items(send(&mut conversation, &caller, &server).body());
    caller.reply("Nothing.", &[], None);
    caller.say("Good.");
    let after = items(send(&mut conversation, &caller, &server).body());
    let [marked] = before.last().unwrap()["content"]
        .as_array()
        .unwrap()
        .as_slice()
    else {
        panic!("{before:?}")
    };
    assert!(marked["text"].as_str().unwrap().contains("</ctxfold-"));
    assert_eq!(after[before.len() - 1]["content"], marked["text"]);
}

#[test]
fn a_stored_call_stays_with_its_output() {
    let mut caller = Caller::working(Api::Responses, "north", 3);
    for item in &mut caller.items {
        if item["type"] == "function_call" {
            *item = json!({ "type": "item_reference", "id": "fc_1", "x_call": item["call_id"] });
        }
    }
    assert!(fold_every_span(&caller, false) > 20);
}

#[test]
fn the_result_of_a_built_in_tool_keeps_its_form() {
    let mut caller = Caller::working(Api::Responses, "north", 1);
    let output = json!([{ "stdout": prose("log", 40_000), "stderr": "" }]);
    caller.items.extend([
        json!({ "type": "shell_call", "call_id": "sh", "action": { "commands": ["make"] } }),
        json!({ "type": "shell_call_output", "call_id": "sh", "output": output }),
    ]);
    let (_, body) = folded(&caller);
    assert!(!body.contains("shell_call") && body.contains("make"));
}

#[test]
fn the_servers_own_summary_is_never_folded() {
    let mut caller = Caller::working(Api::Responses, "north", TURNS);
    let summary = json!({ "type": "compaction", "encrypted_content": "opaque" });
    caller.items.insert(8, summary.clone());
    assert!(items(&folded(&caller).1).contains(&summary));
}

#[test]
fn calls_that_wait_for_their_results_are_never_folded() {
    let mut caller = Caller::working(Api::Chat, "north", TURNS);
    caller.reply("", &[Call::read("a", "A".into())], None);
    caller.items.pop();
    let mut conversation = sized();
    assert!(conversation.fit(caller.body()).unwrap().outcome.unwrap().ok);
    let last = |body: &str| -> Value { items(body).pop().unwrap() };
    assert_eq!(last(&conversation.body()), last(&caller.body()));
}
