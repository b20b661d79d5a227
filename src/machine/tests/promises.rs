//! The promises, on generated sessions of every format.

use proptest::prelude::*;

use super::*;
use crate::Recall;
use crate::testing::seeded;

#[derive(Clone, Debug)]
enum Deed {
    User(u64),
    Reply(u64),
    Calls(Vec<u64>),
    System,
    EndTurn,
    Rescue(u64),
}

fn deed() -> impl Strategy<Value = Deed> {
    let size = || prop_oneof![6 => 1..1500_u64, 1 => 1500..30_000_u64];
    prop_oneof![
        3 => size().prop_map(Deed::User),
        2 => size().prop_map(Deed::Reply),
        5 => prop::collection::vec(size(), 1..4).prop_map(Deed::Calls),
        1 => Just(Deed::System),
        1 => Just(Deed::EndTurn),
        2 => (3000..40_000_u64).prop_map(Deed::Rescue),
    ]
}

/// Plays the deeds, and checks every rescue on the way.
fn play(version: u8, deeds: &[Deed]) -> Rig {
    let mut rig = Rig::with(version, json!({}));
    rig.user("Begin.");
    for (n, deed) in deeds.iter().enumerate() {
        let text = |tokens: &u64| prose(&format!("deed {n}"), *tokens);
        match deed {
            Deed::User(tokens) => _ = rig.user(&text(tokens)),
            Deed::Reply(tokens) => _ = rig.reply(&text(tokens), &[]),
            Deed::Calls(sizes) => {
                rig.reply(
                    "",
                    &vec![("read", json!({ "file_path": format!("f{n}.rs") })); sizes.len()],
                );
                sizes
                    .iter()
                    .for_each(|tokens| _ = rig.result(&text(tokens), tokens % 7 == 0));
            }
            Deed::System if version >= 3 => _ = rig.system(&text(&50)),
            Deed::System | Deed::EndTurn => rig.end_turn(),
            Deed::Rescue(window) => check_rescue(&mut rig, *window),
        }
    }
    rig
}

fn check_rescue(rig: &mut Rig, window: u64) {
    let (rows, nodes, texts) = (
        rig.rows.clone(),
        rig.machine.nodes().collect::<Vec<_>>(),
        rig.visible(),
    );
    let fitted = rig.tokens() <= window / 10 * 9;
    let outcome = rig.rescue(window);
    assert!(outcome.ok, "no session stays stuck: {}", outcome.message);
    assert!(rig.tokens() <= window * 9 / 10, "proved first");
    assert!(rig.rows.starts_with(&rows), "logs only grow");
    assert!(
        if fitted {
            rig.rows == rows
        } else {
            outcome.after.tokens <= outcome.before.tokens
        },
        "quiet"
    );
    let systems: Vec<Seq> = nodes
        .iter()
        .filter(|node| node.kind == Kind::System)
        .map(|node| node.seq)
        .collect();
    assert!(
        systems
            .first()
            .into_iter()
            .chain(systems.last())
            .all(|seq| rig.is_visible(*seq)),
        "the prompt is untouched"
    );
    rig.assert_sound();
    for (node, text) in nodes.iter().zip(texts) {
        let whole = Recall {
            page_bytes: Some(usize::MAX),
            ..Recall::read(node.seq)
        };
        let Command::Recalled { recalled } = rig.ask(Input::Recall(whole)) else {
            panic!()
        };
        assert!(
            recalled.page.unwrap().text == text,
            "nothing lost: {}",
            node.seq
        );
    }
    assert_eq!(
        rig.rescue(window).reason,
        Reason::Fits,
        "a second run changes nothing"
    );
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_rescue_is_paired_loadable_proved_and_lossless(version in 0..=4_u8, deeds in prop::collection::vec(deed(), 1..40)) {
        play(version, &deeds);
    }

    #[test]
    fn the_same_inputs_give_the_same_bytes_also_after_a_restart(deeds in prop::collection::vec(deed(), 1..16)) {
        let (mut first, mut second) = (play(4, &deeds), play(4, &deeds));
        second.restart();
        prop_assert_eq!(json!(first.rescue(5000)), json!(second.rescue(5000)));
        prop_assert!(first.rows == second.rows);
    }
}
