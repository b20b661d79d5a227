//! Edited histories, and saved state.

use ctxfold::{Api, Conversation, ConversationError, Recall, Seq, View};
use serde_json::{Value, json};

use crate::world::{APIS, Caller, Server, Style, send};
use crate::{TURNS, WINDOW, continues, folded, items, sized};

#[test]
fn only_new_messages_count_as_added() {
    let (mut conversation, mut caller) = (sized(), Caller::working(Api::Messages, "north", 2));
    assert_eq!(conversation.update(caller.body()).unwrap().added, 12);
    assert_eq!(conversation.update(caller.body()).unwrap().added, 0);
    caller.work("south", None);
    let update = conversation.update(caller.body()).unwrap();
    assert_eq!((update.added, update.edited), (4, None));
}

#[test]
fn an_edit_of_a_folded_message_is_noticed_and_the_old_words_are_gone() {
    for api in APIS {
        let mut caller = Caller::working(api, "north", TURNS);
        let is_it = |item: &Value| item["content"] == "Check part 5 of north.";
        let index = caller.items.iter().position(is_it).unwrap();
        let (mut conversation, before) = folded(&caller);
        assert!(before.contains("Check part 5 of"));
        caller.items[index]["content"] = json!("Skip the fifth part.");
        let fitted = conversation.fit(caller.body()).unwrap();
        assert_eq!(
            fitted.update.edited,
            Some(index + usize::from(api == Api::Chat))
        );
        let after = conversation.body();
        assert!(after.contains("Skip the fifth part.") && !after.contains("Check part 5 of"));
    }
}

#[test]
fn a_history_that_is_cut_back_loses_its_fold() {
    let mut caller = Caller::working(Api::Responses, "north", TURNS);
    let (mut conversation, _) = folded(&caller);
    caller.items.truncate(8);
    assert_eq!(
        conversation.fit(caller.body()).unwrap().update.edited,
        Some(8)
    );
    assert_eq!(conversation.body(), caller.body());
}

#[test]
fn a_reworded_question_or_system_prompt_keeps_the_fold() {
    for api in APIS {
        let mut caller = Caller::working(api, "north", TURNS);
        let (mut conversation, before) = folded(&caller);
        caller.items.pop();
        caller.say("Sum it up instead.");
        caller.system = "You audit ledgers on Tuesday.".into();
        let exchange = send(&mut conversation, &caller, &Server::new(WINDOW));
        let (before, after) = (items(&before), items(exchange.body()));
        assert!(!exchange.has_folded() && !exchange.body().contains("What is left"));
        assert_eq!(before[1..before.len() - 1], after[1..after.len() - 1]);
    }
}

#[test]
fn cache_marks_indentation_key_order_and_a_block_for_a_string_are_no_edit() {
    let mut caller = Caller::working(Api::Messages, "north", TURNS);
    caller.items[1]["content"][1]["input"] = json!({ "path": "a", "limit": 2 });
    caller.marks_cache = true;
    let (mut conversation, _) = folded(&caller);
    caller.items[1]["content"][1]["input"] = json!({ "limit": 2, "path": "a" });
    caller.style = Style::Indented;
    caller.reply("Nothing.", &[], None);
    caller.say("Good.");
    let fitted = conversation
        .fit(format!("\u{FEFF}{}", caller.body()))
        .unwrap();
    assert_eq!((fitted.update.added, fitted.update.edited), (2, None));
    assert!(fitted.outcome.is_none());
    assert_eq!(conversation.body().matches("cache_control").count(), 1);
}

#[test]
fn saved_state_gives_the_same_bytes_whether_it_comes_before_or_after_the_history() {
    for api in APIS {
        let mut caller = Caller::working(api, "north", TURNS);
        let (mut conversation, before) = folded(&caller);
        let saved = conversation.save();
        assert!(saved.len() < before.len() && !saved.contains("You audit"));
        caller.reply("Nothing.", &[], None);
        caller.say("Good.");

        let (mut early, mut late) = (Conversation::default(), Conversation::default());
        early.load(&saved).unwrap();
        assert_eq!(early.save(), saved);
        early.update(caller.body()).unwrap();
        late.update(caller.body()).unwrap();
        late.load(&format!("\u{FEFF}{saved}\r\n")).unwrap();
        assert!(continues(&before, &early.body()));
        assert_eq!(early.body(), late.body());
    }
}

#[test]
fn saved_state_gives_nothing_to_another_history() {
    let (mut conversation, _) = folded(&Caller::working(Api::Chat, "north", TURNS));
    let (mut other, caller) = (sized(), Caller::working(Api::Chat, "south", TURNS));
    other.load(&conversation.save()).unwrap();
    assert_eq!(other.fit(caller.body()).unwrap().update.edited, Some(1));
    assert!(!other.body().contains("north"));
}

#[test]
fn state_that_is_newer_or_corrupt_is_refused_and_changes_nothing() {
    let (mut conversation, body) = folded(&Caller::working(Api::Chat, "north", TURNS));
    let saved = conversation.save();
    let newer = conversation.load(r#"{"version":3}"#);
    assert_eq!(newer, Err(ConversationError::NewerState(3)));
    for corrupt in [
        "",
        r#"{"version":1}"#,
        saved.split_at(saved.len() / 2).0,
        &saved.replace(r#""start":"#, r#""start":999"#),
        &saved.replace(r#""marks":null"#, r#""marks":"x""#),
        &saved.replace(
            r#""what":"digest""#,
            r#""what":{"result":{"call":"x","failed":false}}"#,
        ),
    ] {
        assert_ne!(corrupt, saved);
        let error = conversation.load(corrupt);
        assert!(
            matches!(error, Err(ConversationError::CorruptState(_))),
            "{corrupt:.80}"
        );
        assert_eq!(conversation.body(), body);
    }
}

/// The prints in it must stay the same in every later release, and on every platform.
#[test]
fn state_of_version_1_opens() {
    let history = r#"[{"role":"user","content":"Count."},{"role":"assistant","content":"One, two."},{"role":"user","content":"More."}]"#;
    let mut conversation = Conversation::default();
    conversation.update(history).unwrap();
    conversation.load(include_str!("state-v1.json")).unwrap();
    let seqs: Vec<Seq> = conversation.nodes().map(|node| node.seq).collect();
    assert_eq!(seqs, [Seq(3), Seq(2)]);
    assert_eq!(items(&conversation.body())[0]["content"], "They counted.");
    assert_eq!(conversation.status().window.window_tokens, 16_000);

    let longer = history.replace(']', r#",{"role":"assistant","content":"Three."}]"#);
    let mut later = Conversation::default();
    later.load(&conversation.save()).unwrap();
    later.update(longer).unwrap();
    let read = [1, 2, 4].map(|seq| later.recall(Recall::read(Seq(seq))).page.unwrap().text);
    assert_eq!(
        read.each_ref().map(|it| it.trim()),
        ["One, two.", "More.", "Three."]
    );
}

#[test]
fn the_seqs_that_a_released_state_cites_still_read_the_same_messages() {
    let turn = |shelf| {
        [
            json!({ "role": "user", "content": format!("Check shelf {shelf}.") }),
            json!({ "role": "assistant", "content": "The count agrees with the list. ".repeat(150) }),
        ]
    };
    let history = json!((0..30).flat_map(turn).collect::<Vec<_>>());
    let mut conversation = Conversation::default();
    let state = include_str!("../../fixtures/released/conversation.json");
    conversation.load(state).unwrap();
    assert_eq!(conversation.update(history.to_string()).unwrap().added, 0);

    let messages = conversation.show(View::Surface).messages;
    let digest: String = messages.into_iter().map(|it| it.text).collect();
    let cited = digest.split('[').filter_map(|item| {
        let (seq, said) = item.split_once("] User:\n> Check shelf ")?;
        Some((Seq(seq.parse().ok()?), said.lines().next()?))
    });
    let mut shifted = 0;
    for (seq, shelf) in cited {
        let read = conversation.recall(Recall::read(seq)).page.unwrap().text;
        assert_eq!(read.trim(), format!("Check shelf {shelf}"));
        shifted += usize::from(format!("{}.", seq.0 as f64 / 2.0) != shelf);
    }
    assert!(shifted > 0, "no cited message came after a fold");
}
