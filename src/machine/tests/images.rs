//! A server that takes only so many images, or rejects one.

use super::*;
use crate::State;

/// One screenshot a step, told apart by its size in bytes.
fn screenshots(version: u8, sizes: &[u64]) -> Rig {
    let mut rig = Rig::with(version, json!({}));
    rig.host(|host| host.live = true).user("Look at these.");
    for size in sizes {
        rig.reply("", &[("read_image", json!({}))]);
        let text = json!({ "type": "text", "text": "A screenshot." });
        rig.result_of(json!([text, image(*size)]), false);
    }
    rig.open_step();
    rig
}

impl Rig {
    /// For each tool result, whether it still sends an image.
    fn sends_images(&self) -> Vec<bool> {
        let nodes = self.machine.session.surface.iter();
        let results = nodes.filter(|node| node.kind == Kind::Result);
        results
            .map(|node| node.images.iter().any(|image| image.bytes > 0))
            .collect()
    }
}

#[test]
fn a_cap_on_images_drops_the_oldest_and_no_text() {
    for version in [0, 3, 4] {
        let mut rig = screenshots(version, &[9000; 6]);
        let cap = failure(400, "At most 4 images may be provided in one request.");
        let outcome = rig.outcome(Input::Failed(cap));
        assert!(
            outcome.ok && outcome.folded.is_none(),
            "{}",
            outcome.message
        );
        assert_eq!(rig.sends_images(), [false, false, false, true, true, true]);
        rig.assert_sound();
    }
}

#[test]
fn a_closed_log_is_stuck_on_its_images_until_they_go() {
    let mut rig = screenshots(4, &[9000; 6]);
    rig.log_failure(&failure(400, "Too many images: 6 > 4"));
    rig.end_turn();
    for (state, reason) in [(State::Stuck, Reason::Rescued), (State::Fine, Reason::Fits)] {
        rig.restart();
        assert_eq!(rig.status().state, state);
        assert_eq!(rig.outcome(Input::Rescue { force: false }).reason, reason);
    }
}

#[test]
fn a_rejected_image_goes_alone() {
    for (words, sizes, left) in [
        ("Could not process image.", [9000; 3], [true, true, false]),
        (
            "image exceeds 5 MB maximum: 8000000 bytes > 5242880 bytes",
            [9000, 6_000_000, 9000],
            [true, false, true],
        ),
    ] {
        let mut rig = screenshots(4, &sizes);
        let outcome = rig.outcome(Input::Failed(failure(400, words)));
        assert!(outcome.ok, "{}", outcome.message);
        assert_eq!(rig.sends_images(), left, "{words}");
    }
}

#[test]
fn a_complaint_about_images_folds_no_session_that_has_none() {
    let mut rig = Rig::overgrown(json!({}));
    let outcome = rig.outcome(Input::Failed(failure(400, "Could not process image.")));
    assert_eq!(outcome.reason, Reason::NotOverflow);
}
