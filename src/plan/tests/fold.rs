use super::*;
use crate::budget::Source;
use crate::model::Meaning;

fn between(scene: &Scene, start: u64, end: u64) -> String {
    told(scene.planner().fold_between(Seq(start), Seq(end)))
}

/// Whether the rescue of a session that goes on after `scene` leaves the message at `seq`.
fn keeps(scene: Scene, seq: u64) -> bool {
    let plan = scene.planner().rescue().unwrap();
    !plan.changes.iter().any(|change| {
        matches!(change, Change::Fold { span, .. } | Change::Point { span, .. } if span.contains(&Seq(seq)))
    })
}

/// Enough to need a fold, which has 18,000 tokens of room. Of those, what is kept may take 11,334.
fn overgrown(scene: Scene) -> Scene {
    scene.history(40).user(2000)
}

#[test]
fn a_chosen_span_gets_what_the_target_leaves_or_a_third_of_what_fits_and_at_most_its_half() {
    let scene = Scene::new().history(40);
    assert_eq!(between(&scene, 0, 29), "fold 0-29 to 10000");
    assert_eq!(between(&scene, 0, 19), "fold 0-19 to 3333");
    assert_eq!(between(&Scene::new().history(10), 5, 5), "fold 5-5 to 500");
}

#[test]
fn a_fold_on_request_halves_its_history_or_keeps_to_what_the_user_set() {
    let scene = Scene::new()
        .history(30)
        .with(|it| it.options.target_ratio = 0.8);
    assert_eq!(between(&scene, 0, 29), "fold 0-29 to 15000");
    let scene = scene.with(|it| it.options.max_digest_chars = Some(3000));
    assert_eq!(between(&scene, 0, 29), "fold 0-29 to 1300");
}

#[test]
fn a_fold_must_save_an_eighth() {
    let mut scene = Scene::new().history(10);
    scene.author.digest = |_, _| text(871);
    assert_eq!(between(&scene, 5, 5), "fold 5-5 to 875");
    scene.author.digest = |_, _| text(872);
    assert_eq!(between(&scene, 5, 5), "NothingToFold");
}

#[test]
fn a_fold_on_request_keeps_a_share_of_the_session_and_needs_enough_history() {
    for (history, least, plan) in [
        (20, 4000, "fold 1-14 to 7000"),
        (8, 4000, "fold 1-4 to 2000"),
        (8, 4001, "NothingToFold"),
    ] {
        let mut scene = Scene::new().history(history).user(1000);
        scene.options.min_fold_tokens = least;
        assert_eq!(told(scene.planner().fold_oldest()), plan);
    }
}

#[test]
fn the_tail_ends_at_its_room_at_a_digest_or_where_too_little_would_be_folded() {
    let long = Scene::new().with(|it| it.options.retain_min_tokens = 30_000);
    assert_eq!(long.history(40).user(2334).rescue(), "fold 1-29 to 6666");
    let folded_before = Scene::new()
        .history(40)
        .replace(35, 36, message(Kind::Digest, 1000));
    assert_eq!(folded_before.user(2000).rescue(), "fold 1-40 to 14000");
    let demanding = Scene::new().with(|it| it.options.min_fold_tokens = 35_000);
    assert_eq!(overgrown(demanding).rescue(), "fold 1-35 to 13000");
}

#[test]
fn a_pin_may_take_half_of_what_earlier_pins_have_left() {
    for (first, is_kept) in [(5667, true), (5668, false)] {
        let plan = overgrown(Scene::new().user(first)).planner().rescue();
        assert_eq!(plan.unwrap().folded.unwrap().pin_dropped, !is_kept);
    }
    for (meaning, first, is_kept) in [
        (Meaning::Rules, 3167, true),
        (Meaning::Rules, 3168, false),
        (Meaning::Catalog, 5000, true),
    ] {
        let scene = Scene::new().user(first).standing(meaning, 5000);
        assert_eq!(keeps(overgrown(scene), 0), is_kept, "{meaning:?} {first}");
    }
}

#[test]
fn instructions_stay_in_their_newest_text_and_an_earlier_skill_only_if_small() {
    let given = |meaning, tokens| Scene::new().history(2).standing(meaning, tokens);
    assert!(keeps(overgrown(given(Meaning::Rules, 3000)), 2));
    assert!(keeps(overgrown(given(Meaning::Catalog, 3000)), 2));
    assert!(keeps(overgrown(given(Meaning::Skill, 2250)), 2));
    assert!(!keeps(overgrown(given(Meaning::Skill, 2251)), 2));
    assert!(keeps(given(Meaning::Skill, 3000).steps(40), 2));

    let twice = || overgrown(given(Meaning::Rules, 500).standing(Meaning::Rules, 500));
    assert!(!keeps(twice(), 2) && keeps(twice(), 3));
}

#[test]
fn the_current_request_stays_unless_a_newer_one_is_on_its_way() {
    let working = || Scene::new().history(2).user(500).steps(40);
    assert!(keeps(working(), 2));
    assert!(keeps(working().expect(Kind::Notice, 100), 2));
    assert!(!keeps(working().expect(Kind::User, 100), 2));
}

#[test]
fn neither_a_notice_nor_a_bare_skill_is_the_current_request() {
    let asked = || Scene::new().history(2).user(500);
    assert!(keeps(
        asked().append(message(Kind::Notice, 500)).steps(40),
        2
    ));
    assert!(keeps(asked().standing(Meaning::Skill, 500).steps(40), 2));
    assert!(keeps(asked().reply(500).steps(40), 2));
}

#[test]
fn the_report_of_a_fold_counts_what_its_pointers_replace() {
    let scene = Scene::new().history(2).standing(Meaning::Rules, 1000);
    let folded = overgrown(scene).planner().rescue().unwrap().folded.unwrap();
    assert_eq!((folded.start, folded.shadowed_nodes), (Seq(1), 33));
    assert_eq!(
        (folded.shadowed_tokens, folded.retained_tokens),
        (33_000, 12_000)
    );
}

#[test]
fn a_span_between_pins_gets_a_pointer_only_if_that_saves_enough() {
    for (tokens, plan) in [
        (150, "fold 3-34 to 8000"),
        (151, "fold 3-34 to 7950, point 1-1"),
    ] {
        let scene = Scene::new()
            .user(1000)
            .reply(tokens)
            .standing(Meaning::Rules, 1000);
        assert_eq!(overgrown(scene).rescue(), plan);
    }
}

#[test]
fn a_digest_is_told_what_it_stands_for_and_what_stays() {
    let mut scene = Scene::new()
        .user(1000)
        .reply(1000)
        .replace(1, 1, message(Kind::Digest, 50))
        .reply(50);
    scene = scene.standing(Meaning::Rules, 1000);
    scene.author.digest = |_, brief| {
        let kept: Vec<u64> = brief.kept.iter().map(|node| node.seq.0).collect();
        format!("{} {:?}", brief.folded[0].seq, &kept[..4])
    };
    let folded = overgrown(scene).planner().rescue().unwrap().folded.unwrap();
    assert_eq!(folded.digest, "2 [0, 3, 4, 37]");
}

#[test]
fn the_headline_names_the_limit_that_forced_the_fold() {
    type Setup = fn(&mut Scene);
    let cases: [(Setup, &str); 10] = [
        (|_| {}, "to fit the model's limit of 40,000 tokens"),
        (|it| it.goal.fit.tokens = 50_000, "on request"),
        (|it| it.goal.is_guess = true, "without stating its limit"),
        (
            |it| it.goal.limit.source = Source::Refused,
            "without stating its limit",
        ),
        (
            |it| it.goal.limit.source = Source::Config,
            "an assumed limit of 40,000",
        ),
        (
            |it| it.goal.limit.source = Source::Truncated,
            "lies beyond 40,000",
        ),
        (
            |it| it.goal.limit.source = Source::Given,
            "the given limit of 40,000",
        ),
        (
            |it| it.goal.limit.declared = Some(1_048_576),
            "is 40,000 tokens, not the 1,048,576 in",
        ),
        (
            |it| (it.goal.limit.bytes, it.goal.fit.bytes) = (Some(999), 900),
            "at most 999 bytes",
        ),
        (
            |it| (it.goal.limit.bytes, it.goal.fit.bytes) = (Some(999), it.session.size().bytes),
            "the model's limit of",
        ),
    ];
    for (setup, words) in cases {
        let headline = overgrown(Scene::new()).with(setup).planner().headline(9);
        assert!(headline.contains(words), "{headline}");
    }
}
