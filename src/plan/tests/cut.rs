use super::*;
use crate::session::Meter;

/// Nothing fits, so every cut is forced.
fn forced() -> Scene {
    Scene::new().with(|it| it.goal.fit.tokens = 0)
}

#[test]
fn small_messages_stay_whole_and_large_ones_share_the_rest() {
    let scene = forced().user(1000).user(9000).expect(Kind::User, 20_000);
    let plan = scene.cut(7000).unwrap();
    assert_eq!(plan.incoming_saved.tokens, 17_004);
    let cuts: Vec<_> = plan
        .cuts
        .iter()
        .map(|it| (it.start_seq.0, it.tokens, it.kept_tokens))
        .collect();
    assert_eq!(cuts, [(1, 9000, 2996), (2, 20_000, 2996)]);
    assert_eq!(told(Ok(plan)), "replace 1-1 to 2996, incoming 0 to 2996");
}

#[test]
fn a_forced_cut_saves_an_eighth_and_any_other_a_fifth() {
    for (scene, room, plan) in [
        (forced().user(4000), 4000, "NothingToFold"),
        (forced().user(4001), 4000, "replace 0-0 to 3497"),
        (Scene::new().user(5000), 4000, "NothingToFold"),
        (Scene::new().user(5001), 4000, "replace 0-0 to 3996"),
        (forced().user(4000), 250, "replace 0-0 to 246"),
        (forced().user(4000), 249, "NothingToFold"),
    ] {
        assert_eq!(told(scene.cut(room)), plan);
    }
}

#[test]
fn results_are_shortened_in_place_while_their_call_leaves_them_enough() {
    for (call, results, room, plan) in [
        (2000, &[9000][..], 4000, "shorten 1 to 1996"),
        (2001, &[9000], 4000, "replace 0-1 to 3992"),
        (100, &[500, 9000], 1100, "shorten 2 to 496"),
        (100, &[900, 900], 600, "shorten 1 to 246, shorten 2 to 246"),
        (100, &[900, 900], 599, "replace 0-2 to 586"),
    ] {
        assert_eq!(told(forced().step(call, results).cut(room)), plan);
    }
}

#[test]
fn of_too_many_parts_the_call_the_failures_and_both_ends_are_shown() {
    for (room, failed, shown) in [
        (917, 0, &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10][..]),
        (916, 0, &[0, 1, 2, 3, 9, 10]),
        (864, 5, &[0, 1, 2, 5, 9, 10]),
        (863, 0, &[0, 1, 2, 9, 10]),
    ] {
        let asked = forced().calls(1000, 10);
        let scene = (0..10).fold(asked, |scene, nth| {
            scene.result(nth, 1000, nth + 1 == failed)
        });
        let text = content(scene.cut(room)).text;
        let seqs = (0..=10).filter(|seq| text.contains(&format!("part seq=\"{seq}\"")));
        assert_eq!(seqs.collect::<Vec<_>>(), shown);
        let notice = format!("Messages left out: {},", 11 - shown.len());
        assert_eq!(text.contains(&notice), shown.len() < 11);
        assert!(!text.contains("Images left out"));
    }
}

#[test]
fn the_newest_images_get_half_of_an_excerpt_or_what_a_short_text_leaves() {
    let each = Meter::image_behind(&image(1, 1000), &Default::default()).tokens;
    for (words, room, kept) in [
        (10_000, 4 * each, 2),
        (10_000, 4 * each - 1, 1),
        (100, 2 * each + 346, 2),
        (100, 2 * each + 345, 1),
    ] {
        let images = [image(1, 1000), image(2, 1000), image(3, 1000)];
        let content = content(forced().show(words, images.clone()).cut(room));
        assert_eq!(content.images, images[3 - kept..]);
        assert!(
            content
                .text
                .contains(&format!("Images left out: {}.", 3 - kept))
        );
    }
}

#[test]
fn an_excerpt_is_about_the_newest_request_which_is_no_paste() {
    let looked = |request| forced().user(request).step(100, &[40_000]);
    for (scene, request) in [
        (looked(2000), Some(1996)),
        (looked(2001), None),
        (looked(100).expect(Kind::User, 50), Some(46)),
        (looked(100).expect(Kind::Notice, 50), Some(96)),
        (forced().user(40_000).user(50), Some(46)),
    ] {
        assert!(
            content(scene.cut(9000))
                .text
                .contains(&format!("about {request:?}"))
        );
    }
    assert!(
        content(forced().user(1500).cut(500))
            .text
            .contains("about None")
    );
}

#[test]
fn an_excerpt_says_whose_text_it_is() {
    for (scene, speaker) in [
        (forced().user(9000), "user's message"),
        (forced().reply(9000), "assistant's message"),
        (forced().step(100, &[9000]), "tool result"),
        (
            forced().append(message(Kind::Notice, 9000)),
            "injected message",
        ),
    ] {
        assert!(
            content(scene.cut(1000))
                .text
                .contains(&format!("This {speaker} was too large"))
        );
    }
}
