use super::percent;
use crate::budget::gauge::{Bracket, Depth, Dial, Gauge};

fn gauge() -> Gauge {
    Gauge::new(Dial::TOKENS)
}

/// It has answered one size, and then refused another without a figure.
fn stuck(accepted: u64, refused: u64) -> Gauge {
    let mut gauge = gauge();
    gauge.accept(accepted, accepted);
    gauge.refuse(refused, None, None, 0);
    gauge
}

fn bracket(accepted: u64, refused: u64) -> Option<Bracket> {
    Some(Bracket { accepted, refused })
}

#[test]
fn a_refusal_sets_the_scale_only_by_credible_figures() {
    for (before, measured, room, after, is_explained) in [
        (1.0, Some(12_000), Some(11_999), 120, true),
        (1.0, Some(12_000), Some(12_000), 120, false),
        (1.0, Some(4000), None, 40, false),
        (1.0, Some(3999), None, 100, false),
        (1.0, Some(35_000), None, 350, false),
        (1.0, Some(35_001), None, 100, false),
        (1.0, None, Some(8000), 100, true),
        (1.0, None, Some(15_000), 153, true),
        (1.0, None, Some(17_000), 100, false),
        (2.0, None, Some(30_000), 306, true),
        (2.0, None, Some(35_000), 200, false),
    ] {
        let mut gauge = gauge();
        gauge.scale = before;
        gauge.refuse(10_000, measured, room, 0);
        assert_eq!(
            (percent(gauge.scale), gauge.refused.is_none()),
            (after, is_explained),
            "{before} {measured:?} {room:?}"
        );
    }
}

#[test]
fn a_refusal_takes_back_what_passed_above_it() {
    assert_eq!(stuck(999, 1000).accepted, 999);
    assert_eq!(stuck(1000, 1000).accepted, 0);

    let mut gauge = gauge();
    gauge.accept(20_000, 20_000);
    gauge.refuse(10_000, Some(20_000), Some(16_000), 0);
    assert_eq!(gauge.accepted, 8000);
}

#[test]
fn an_answer_disproves_a_stated_limit_only_above_it() {
    for (counted, stated) in [(1000, Some(1000)), (1001, None)] {
        let mut gauge = gauge();
        gauge.stated = Some(1000);
        gauge.accept(900, counted);
        assert_eq!(gauge.stated, stated);
    }
}

#[test]
fn a_smaller_answer_proves_a_refusal_and_one_of_its_size_disproves_it() {
    let mut gauge = stuck(500, 1000);
    assert_eq!(gauge.proven, None);
    for size in [600, 999] {
        gauge.accept(size, size);
        assert_eq!(
            (gauge.proven, gauge.refused),
            (bracket(600, 1000), Some(1000))
        );
    }
    gauge.accept(1000, 1000);
    assert_eq!((gauge.proven, gauge.refused), (None, None));

    let mut gauge = stuck(500, 1000);
    gauge.accept(1000, 1000);
    assert_eq!((gauge.proven, gauge.refused), (None, None));
}

#[test]
fn a_guess_deepens_once_a_request_that_was_cut_to_it_is_refused() {
    for (before, size, after) in [
        (Depth::Shallow, 90_000, Depth::Deep),
        (Depth::Shallow, 90_001, Depth::Shallow),
        (Depth::Deepest, 1000, Depth::Deepest),
    ] {
        let mut gauge = stuck(100_000, 120_000);
        gauge.depth = before;
        gauge.refuse(size, None, None, 0);
        assert_eq!((gauge.depth, gauge.refused), (after, Some(size)));
    }
}

#[test]
fn each_depth_has_its_guess_above_the_overhead() {
    assert_eq!(gauge().guess(2000), None);
    for (depth, accepted, refused, guess) in [
        (Depth::Shallow, 100_000, 120_000, 75_000),
        (Depth::Shallow, 0, 120_000, 18_000),
        (Depth::Shallow, 0, 20_000, 15_000),
        (Depth::Deep, 0, 402_000, 52_000),
        (Depth::Deep, 0, 102_000, 18_000),
        (Depth::Deep, 0, 22_000, 12_000),
        (Depth::Deepest, 0, 402_000, 6000),
        (Depth::Deepest, 0, 8000, 5000),
    ] {
        let mut gauge = stuck(accepted, refused);
        gauge.depth = depth;
        assert_eq!(gauge.guess(2000), Some(guess), "{depth:?} {refused}");
    }
}

#[test]
fn what_another_session_proved_does_not_lift_a_refusal_in_hand() {
    let mut idle = gauge();
    idle.adopt(Some(9000), bracket(4000, 5000));
    assert_eq!(
        (idle.stated, idle.accepted, idle.refused),
        (Some(9000), 4000, Some(5000))
    );

    let mut gauge = stuck(500, 1000);
    gauge.adopt(None, bracket(4000, 5000));
    assert_eq!((gauge.accepted, gauge.refused), (500, Some(1000)));
    gauge.forget_unproven();
    assert_eq!((gauge.refusing, gauge.refused), (false, Some(5000)));
}
