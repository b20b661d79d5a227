//! Kept messages and the user's notes.

use super::rewind::{explored, rewound};
use super::*;
use crate::{Steer, Steered};

impl Rig {
    pub(super) fn steer(&mut self, line: &str) -> Steered {
        match self.run(Input::Steer(crate::tools::tests::steer(line).unwrap())) {
            Command::Steered { steered } => steered,
            command => panic!("{command:?}"),
        }
    }
}

#[test]
fn a_kept_result_outlasts_folds_and_restarts_with_its_call_until_it_is_taken_back() {
    for version in [0, 3, 4] {
        let mut rig = Rig::with(version, json!({}));
        rig.work(2, 1000).user("Read the schema.");
        let schema = rig.explore("schema");
        rig.end_turn();
        assert_eq!(rig.steer(&format!("KEEP [{schema}]")).kept, [schema]);
        for _ in 0..2 {
            rig.restart();
            assert!(rig.work(20, 2000).rescue(32_000).ok);
            assert!(rig.is_visible(schema) && rig.shows("schema.txt"));
        }
        assert!(rig.steer("unkeep all").kept.is_empty());
        assert!(rig.work(20, 2000).rescue(32_000).ok && !rig.is_visible(schema));
        rig.assert_sound();
    }
}

#[test]
fn a_rewind_goes_around_a_kept_message() {
    let (mut rig, [alpha, bravo]) = explored(json!({}), false);
    assert_eq!(rig.steer("keep line 50 ABOUT alpha").kept, [alpha]);
    rewound(rig.call_rewind());
    assert!(rig.is_visible(alpha) && !rig.is_visible(bravo));
}

#[test]
fn keeping_twice_writes_once_and_last_is_the_users_message() {
    let mut rig = Rig::new();
    let rule = rig.user("Never touch vendor.");
    rig.reply("I will not.", &[]);
    assert_eq!(rig.steer("keep last").kept, [rule]);
    let rows = rig.rows.len();
    assert!(rig.steer("keep last").ok && rig.rows.len() == rows);
    assert_eq!(
        rig.steer("keep").message,
        format!("Kept: [{rule}] Never touch vendor.")
    );
}

#[test]
fn what_cannot_be_kept_is_refused_with_the_cause_and_nothing_is_written() {
    let mut rig = Rig::new();
    let folded = rig.work(20, 2000).results()[0];
    let digest = rig.rescue(32_000).written.unwrap().replacement_seq;
    let paste = rig.user(&prose("paste", 40_000));
    let rows = rig.rows.len();
    for (line, cause) in [
        (format!("keep {folded}"), "already folded".to_owned()),
        (format!("keep {digest}"), "is a digest".into()),
        (
            format!("keep {paste}"),
            format!("Seq {paste} cannot be kept"),
        ),
        ("keep 0".into(), "is no message".into()),
        ("keep a zeppelin".into(), "No message".into()),
        (format!("unkeep {paste}"), "is not kept".into()),
        ("unnote 1".into(), "no note 1".into()),
        (format!("note {}", "x".repeat(2001)), "Shorten it".into()),
    ] {
        let steered = rig.steer(&line);
        assert!(
            !steered.ok && steered.message.contains(&cause),
            "{steered:?}"
        );
    }
    assert_eq!(rig.rows.len(), rows);
}

#[test]
fn notes_keep_their_numbers_and_cost_no_tokens() {
    let mut rig = Rig::new();
    let tokens = rig.work(1, 100).tokens();
    rig.steer("note The port is 8443.");
    rig.steer("note Staging is\nread-only.");
    rig.steer("unnote 1");
    rig.restart();
    let notes = rig.steer("note").notes;
    assert_eq!(
        (notes.len(), notes[0].number, &*notes[0].text),
        (1, 2, "Staging is\nread-only.")
    );
    assert_eq!(rig.tokens(), tokens);
    rig.assert_sound();
}

#[test]
fn a_record_that_the_host_did_not_take_is_not_called_done() {
    let mut rig = Rig::new();
    rig.user("Hello.");
    let Command::Commit { ticket, .. } = rig.ask(Input::Steer(Steer::Note("Mind the gap.".into())))
    else {
        panic!()
    };
    let Command::Steered { steered } = rig.ask(Input::Reply {
        ticket,
        reply: Reply::Done,
    }) else {
        panic!()
    };
    assert!(!steered.ok && steered.notes.is_empty());
}
