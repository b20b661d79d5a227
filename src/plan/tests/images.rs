use super::*;
use crate::model::{Block, Body, Message};
use crate::text::ImageFault;

/// What an image of 3,000 bytes adds to a body.
const ENCODED: u64 = 4001;

fn alike(images: usize) -> Scene {
    Scene::new().show(100, vec![image(3000, 800); images])
}

/// A complaint that points to a message, to an image's number, to a size in bytes and to one in pixels.
fn rejected([message, number, max_bytes, max_pixels]: [Option<u64>; 4]) -> ImageFault {
    ImageFault::Rejected {
        message,
        block: None,
        number,
        max_bytes,
        max_pixels,
    }
}

fn by_number(scene: &Scene, number: u64) -> Result<Plan, Refusal> {
    scene
        .planner()
        .without_refused_images(rejected([None, Some(number), None, None]), false)
}

#[test]
fn the_oldest_images_go_until_the_body_meets_its_target() {
    for (spare, excess, plan) in [
        (0, ENCODED, Some("drop 0 [0]")),
        (0, ENCODED + 1, Some("drop 0 [0, 1]")),
        (1, ENCODED, None),
    ] {
        let mut scene = alike(4);
        let bytes = scene.session.size().bytes;
        (scene.goal.fit.bytes, scene.goal.target.bytes) = (bytes + spare, bytes - excess);
        let found = scene
            .planner()
            .without_oldest_images()
            .map(|plan| told(Ok(plan)));
        assert_eq!(found.as_deref(), plan);
    }
}

#[test]
fn too_many_images_come_down_to_three_quarters_of_the_cap_or_else_to_half() {
    for (cap, dropped) in [(Some(8), 4), (Some(10), 5), (Some(11), 5), (None, 5)] {
        let fault = ImageFault::TooMany { cap, sent: None };
        let plan = alike(10).planner().without_refused_images(fault, false);
        assert_eq!(plan.unwrap().images_dropped, dropped);
    }
}

#[test]
fn each_clue_narrows_the_suspects_and_a_second_try_trusts_no_pointer() {
    let scene = Scene::new()
        .show(100, [image(9000, 800)])
        .reply(100)
        .show(100, [image(3000, 800), image(3000, 2000)])
        .show(100, [image(3000, 800)]);
    let unseen = "drop 2 [0, 1], drop 3 [0]";
    for (clues, is_second_try, plan) in [
        ([None; 4], false, unseen),
        ([None, None, Some(ENCODED), None], false, "drop 0 [0]"),
        ([None, None, None, Some(800)], false, "drop 2 [1]"),
        ([None, Some(3), None, None], false, "drop 2 [1]"),
        ([None, Some(1), None, None], false, "drop 2 [0]"),
        ([Some(3), None, None, None], false, "drop 3 [0]"),
        ([Some(3), Some(3), None, None], true, unseen),
    ] {
        let found = scene
            .planner()
            .without_refused_images(rejected(clues), is_second_try);
        assert_eq!(told(found), plan, "{clues:?}");
    }
}

#[test]
fn a_retold_message_loses_its_images_up_to_the_one_named_and_regains_none() {
    let images = [1, 2, 3, 4].map(|bytes| image(bytes, 800));
    let scene = Scene::new()
        .with(|it| it.abilities.drops_images = false)
        .show(100, images.clone())
        .log(Body::Offload(vec![(Seq(0), vec![0])]));
    let content = content(by_number(&scene, 2));
    assert_eq!(content.images, images[3..]);
    assert!(content.text.contains("Images left out: 2."));
}

#[test]
fn only_a_result_that_loses_an_image_is_retold() {
    let mut result = Message {
        answers: Some("1".into()),
        ..message(Kind::Result, 500)
    };
    result.blocks.push(Block::Image(image(3000, 800)));
    let scene = Scene::new().with(|it| it.abilities.drops_images = false);
    let scene = scene.calls(100, 2).result(0, 500, false).append(result);
    assert_eq!(told(by_number(&scene, 1)), "shorten 2 to 500");
}

#[test]
fn a_message_that_was_cut_before_does_not_grow_back() {
    let mut excerpt = message(Kind::Excerpt, 1000);
    excerpt.blocks.push(Block::Image(image(3000, 800)));
    let scene = Scene::new().with(|it| it.abilities.drops_images = false);
    let scene = scene.show(9000, [image(3000, 800)]).replace(0, 0, excerpt);
    // The text also gets the 48 tokens of the image's label.
    assert_eq!(told(by_number(&scene, 1)), "replace 1-1 to 1044");
}
