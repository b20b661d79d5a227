use serde_json::value::to_raw_value;

use super::*;
use crate::Recall;

/// Queues a message and asks about the step that would bring it.
fn step(rig: &mut Rig, text: &str, queued: bool) -> (Seq, Option<Value>, Option<Box<Outcome>>) {
    let message = rig.typed(text);
    let inbox = rig.log("agent/inbox/spliced", json!({ "target": "next-turn", "start": 0, "inserted": if queued { json!([message]) } else { json!([]) } }));
    rig.start_turn();
    let claim = json!({ "target": "next-turn", "start": 0, "removedCount": u8::from(queued), "inserted": [] });
    rig.log("agent/inbox/spliced", claim);
    match rig.run(Input::Step {
        incoming: vec![&to_raw_value(&message).unwrap()],
    }) {
        Command::Enter { messages, outcome } => (
            inbox,
            messages.map(|cut| serde_json::from_str(cut[0].get()).unwrap()),
            outcome,
        ),
        command => panic!("{command:?}"),
    }
}

fn declared(settings: Value, turns: usize, window: u64) -> Rig {
    let mut rig = Rig::with(4, settings);
    rig.work(turns, 2000).host(|host| {
        (host.live, host.compactor, host.declared_window) = (true, true, Some(window))
    });
    rig
}

#[test]
fn the_pressure_band_is_left_to_the_host() {
    let mut rig = declared(json!({}), 20, 44_000);
    assert_eq!(rig.status().state, crate::State::NearLimit);
    assert!(step(&mut rig, "Hello.", true).2.is_none());
}

#[test]
fn incoming_messages_count_and_no_model_is_called() {
    let outcome = step(
        &mut declared(json!({}), 20, 44_000),
        &prose("a brief", 5000),
        true,
    )
    .2
    .unwrap();
    assert_eq!(
        (outcome.action, worked(&outcome)),
        (crate::Action::Fold, vec![TierName::MechanicalFold])
    );
    assert!(skipped(&outcome, TierName::HostCompaction).contains("preflight"));
    assert!(
        step(
            &mut declared(json!({ "preflight": false }), 20, 32_000),
            "Hello.",
            true
        )
        .2
        .is_none()
    );
}

#[test]
fn a_paste_is_cut_on_its_way_in_and_recalled_from_the_inbox() {
    let mut rig = declared(json!({}), 3, 32_000);
    let paste = format!(
        "{}the basalt lynx\n{}Why?",
        prose("one", 50_000),
        prose("two", 50_000)
    );
    let (inbox, cut, outcome) = step(&mut rig, &paste, true);
    let (cut, outcome) = (cut.unwrap(), outcome.unwrap());
    assert!(outcome.ok && outcome.folded.is_none() && cut["source"]["kind"] == "user");
    assert_eq!(outcome.cuts[0].start_seq, inbox);
    rig.say(cut);
    assert!(
        rig.tokens() == outcome.after.tokens
            && rig.shows("Why?")
            && rig.shows(&format!("seq {inbox}"))
    );
    let Command::Recalled { recalled } = rig.ask(Input::Recall(Recall::search("basalt lynx")))
    else {
        panic!()
    };
    assert_eq!(recalled.hits[0].seq, inbox);
    assert!(
        rig.refuse(12_000).ok && rig.shows(&format!("seq {inbox}")),
        "a deeper cut starts from the whole paste"
    );
    rig.assert_sound();
}

#[test]
fn a_message_that_the_log_does_not_hold_is_never_cut() {
    let (_, cut, outcome) = step(
        &mut declared(json!({}), 3, 32_000),
        &prose("unlogged", 50_000),
        false,
    );
    assert!(cut.is_none() && !outcome.unwrap().ok);
}

#[test]
fn a_learned_limit_drives_preflight_and_a_guess_or_fallback_does_not() {
    let mut rig = Rig::overgrown(json!({}));
    rig.refuse(32_000);
    rig.reply("Fine.", &[]);
    assert!(
        step(&mut rig, &prose("a brief", 25_000), true)
            .2
            .unwrap()
            .ok
    );

    let mut rig = Rig::overgrown(json!({}));
    let outcome = rig.outcome(Input::Failed(bare_413()));
    let near_the_refusal = outcome.before.tokens * 85 / 100 - outcome.after.tokens;
    rig.reply("Fine.", &[]);
    assert!(
        step(&mut rig, &prose("above the guess", near_the_refusal), true)
            .2
            .is_none()
    );
    assert!(
        step(&mut rig, &prose("above the refused size", 45_000), true)
            .2
            .unwrap()
            .ok
    );

    assert!(
        step(
            &mut Rig::with(4, json!({ "windowFallback": 2000 })),
            &prose("first", 9000),
            true
        )
        .2
        .is_none()
    );
}
