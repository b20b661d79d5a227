use super::*;

/// Rewinds to the user's first message.
fn rewind(scene: &Scene, report: Option<u64>) -> String {
    let planner = scene.planner();
    let exploration = planner.exploration(Some(Seq(0))).unwrap();
    told(planner.rewind(&exploration, "id", None, report.map(text).as_deref()))
}

#[test]
fn a_report_may_take_three_quarters_of_its_exploration_and_a_digest_half() {
    for (steps, report, plan) in [
        (8, Some(1000), "replace 1-16 to 2500"),
        (8, Some(5799), "replace 1-16 to 6000"),
        (8, Some(5800), "replace 1-16 to 3000"),
        (4, None, "replace 1-8 to 2000"),
    ] {
        assert_eq!(rewind(&Scene::new().user(100).steps(steps), report), plan);
    }
}

#[test]
fn a_rewind_must_save_an_eighth() {
    let mut scene = Scene::new().user(100).steps(4);
    scene.author.digest = |_, _| text(3496);
    assert_eq!(rewind(&scene, None), "replace 1-8 to 3500");
    scene.author.digest = |_, _| text(3497);
    assert_eq!(rewind(&scene, None), "too large 3601");
}

#[test]
fn the_dialogue_and_standing_instructions_are_explored_and_stay() {
    let scene = Scene::new().user(100).steps(2).reply(500).user(500);
    let scene = scene.standing(crate::model::Meaning::Rules, 500).steps(2);
    assert_eq!(
        rewind(&scene, None),
        "replace 8-11 to 1950, replace 1-4 to 4"
    );
    let exploration = scene.planner().exploration(Some(Seq(0))).unwrap();
    assert_eq!(exploration.size().tokens, 5500);
    assert_eq!(exploration.seqs(), (1..=11).map(Seq).collect::<Vec<_>>());
}
