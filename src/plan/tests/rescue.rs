use super::*;

#[test]
fn a_new_message_stays_whole_while_the_least_digest_fits_beside_it() {
    for (fresh, plan) in [
        (2000, "fold 1-31 to 9000"),
        (14_000, "fold 1-39 to 5666"),
        (25_000, "fold 1-39 to 4000"),
        (29_000, "fold 0-39 to 1000"),
        (29_001, "fold 1-32 to 5332, replace 40-40 to 6664"),
    ] {
        assert_eq!(Scene::new().history(40).user(fresh).rescue(), plan);
    }
}

#[test]
fn under_a_guess_a_large_message_is_cut_if_cuts_are_allowed() {
    for (fresh, trims, plan) in [
        (13_334, true, "fold 1-39 to 5666"),
        (13_335, true, "fold 1-32 to 5332, replace 40-40 to 6664"),
        (25_000, false, "fold 1-39 to 4000"),
    ] {
        let mut scene = Scene::new().history(40).user(fresh);
        (scene.goal.is_guess, scene.options.trim_oversized_messages) = (true, trims);
        assert_eq!(scene.rescue(), plan);
    }
}

#[test]
fn a_history_stays_whole_while_it_leaves_room_for_an_excerpt() {
    for (target, fit, history, plan) in [
        (20_000, 30_000, 10_000, "replace 2-2 to 9996"),
        (20_000, 30_000, 26_667, "replace 2-2 to 3329"),
        (
            20_000,
            30_000,
            26_668,
            "fold 1-1 to 12332, replace 2-2 to 6664",
        ),
        (12_000, 18_000, 14_000, "replace 2-2 to 2496"),
        (4000, 6000, 4000, "replace 2-2 to 1996"),
    ] {
        let scene = Scene::new()
            .lines(target, fit)
            .user(1000)
            .reply(history - 1000);
        assert_eq!(scene.user(40_000).rescue(), plan);
    }
}

#[test]
fn what_is_protected_leaves_at_least_half_of_the_room_that_fits() {
    for (prompt, plan) in [
        (5000, "replace 1-1 to 14996"),
        (16_000, "replace 1-1 to 6996"),
        (30_001, "overhead 30001"),
    ] {
        let scene = Scene::new()
            .append(message(Kind::System, prompt))
            .user(40_000);
        assert_eq!(scene.rescue(), plan);
        assert_eq!(scene.planner().has_room().is_ok(), prompt <= 30_000);
    }
    let scene = Scene::new()
        .append(message(Kind::System, 2000))
        .history(40)
        .user(40_000);
    assert_eq!(scene.rescue(), "fold 2-33 to 4000, replace 41-41 to 5996");
}

#[test]
fn texts_that_come_out_too_long_are_written_again_for_less_room() {
    let wordy = || {
        Scene::new().with(|it| {
            it.author.digest = |_, brief| text(2 * brief.tokens);
            it.author.excerpt = |_, options| text(2 * options.tokens);
        })
    };
    assert_eq!(wordy().user(100_000).rescue(), "replace 0-0 to 29988");
    assert_eq!(
        wordy().history(40).user(20_000).rescue(),
        "fold 0-39 to 4996"
    );
}

#[test]
fn of_many_small_unanswered_messages_only_the_last_counts_as_new() {
    let scene = (0..200).fold(Scene::new().history(2), |scene, _| scene.user(200));
    assert_eq!(scene.rescue(), "fold 1-151 to 9000");
}

#[test]
fn without_cuts_a_refusal_tells_the_smallest_request() {
    let scene = Scene::new().with(|it| it.options.trim_oversized_messages = false);
    assert_eq!(scene.history(40).user(40_000).rescue(), "too large 45332");
}

#[test]
fn only_an_unseen_message_that_is_no_result_is_to_blame_alone() {
    let is_to_blame = |scene: Scene| scene.planner().must_cut_a_message();
    let seen = || Scene::new().history(2);
    assert!(is_to_blame(seen().user(30_001)));
    assert!(is_to_blame(seen().user(20_000).expect(Kind::User, 10_001)));
    assert!(is_to_blame(seen().step(30_001, &[100])));
    assert!(!is_to_blame(seen().user(30_000)));
    assert!(!is_to_blame(seen().reply(40_000)));
    assert!(!is_to_blame(seen().step(100, &[40_000])));

    let large = |kind| message(kind, 40_000);
    assert!(is_to_blame(seen().steps(1).replace(
        2,
        3,
        large(Kind::Excerpt)
    )));
    assert!(is_to_blame(seen().user(100).replace(
        2,
        2,
        large(Kind::Excerpt)
    )));
    assert!(!is_to_blame(seen().reply(100).replace(
        2,
        2,
        large(Kind::Excerpt)
    )));
    assert!(!is_to_blame(seen().steps(1).replace(
        2,
        3,
        large(Kind::Digest)
    )));
    assert!(!is_to_blame(seen().user(100).replace(
        2,
        2,
        large(Kind::Digest)
    )));
}

#[test]
fn the_hosts_summary_request_lacks_the_last_unit_and_has_an_instruction() {
    let scene = Scene::new().history(4).user(5000);
    assert_eq!(scene.planner().host_summary_request().tokens, 4700);
}

#[test]
fn bytes_and_units_cost_their_share_of_the_target() {
    let scene =
        Scene::new().with(|it| (it.goal.target.bytes, it.goal.target.units) = (50_000, 40_000));
    let planner = scene.planner();
    let size = |tokens, bytes, units| Size {
        tokens,
        bytes,
        units,
        unsure: 0,
    };
    assert_eq!(planner.target(), 10_000);
    assert_eq!(planner.cost(size(900, 5000, 0)), 1000);
    assert_eq!(planner.cost(size(900, 0, 8000)), 2000);
    assert_eq!(planner.least_cost(size(30_000, 100_000, u64::MAX)), 20_000);
    assert_eq!(
        Scene::new()
            .planner()
            .least_cost(size(30_000, u64::MAX, u64::MAX)),
        30_000
    );
}
