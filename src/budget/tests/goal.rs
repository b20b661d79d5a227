use super::{policy, refuse_at, tokens};
use crate::budget::evidence::Subject;
use crate::budget::goal::Situation;
use crate::budget::{Goal, Ground, Policy, Route, Server, Source};
use crate::model::Clamp;
use crate::session::Size;

const NONE: u64 = u64::MAX;
const CLAMP: Clamp = Clamp {
    units_per_token: 4.0,
    units_per_image: 0,
    margin: 4000,
    counts_usage: false,
};

/// The goal under a declared window of 80,000 tokens, after `change`.
fn goal(change: impl FnOnce(&mut Situation, &mut Policy)) -> Goal {
    let mut situation = Situation {
        route: &Route::new("p", ""),
        server: Server::default(),
        chosen: None,
        reserve: 0,
        clamp: None,
        size: Size::ZERO,
        overhead: Size::ZERO,
    };
    let mut policy = policy();
    change(&mut situation, &mut policy);
    Goal::new(situation, &policy)
}

fn lines(goal: &Goal) -> [Size; 5] {
    [
        goal.target,
        goal.fit,
        goal.quiet,
        goal.preflight,
        goal.ceiling,
    ]
}

fn token_lines(goal: &Goal) -> [u64; 5] {
    lines(goal).map(|line| line.tokens)
}

/// 20,000 tokens passed, and 40,000 were refused without a figure.
fn refuse(situation: &mut Situation) {
    situation.server.accept(tokens(20_000), None, 0);
    refuse_at(&mut situation.server, 40_000);
}

#[test]
fn preflight_keeps_a_margin_only_below_a_window_that_the_host_does_not_know() {
    let declared = goal(|_, _| {});
    assert_eq!(
        token_lines(&declared),
        [40_000, 60_000, 60_000, 80_000, 80_000]
    );
    let given = goal(|_, policy| policy.given = Some(40_000));
    assert_eq!(
        token_lines(&given),
        [20_000, 30_000, 30_000, 40_000, 40_000]
    );
    let stated = goal(|it, _| {
        it.server
            .table
            .record(Subject::Window, 40_000, Ground::Stated)
    });
    assert_eq!(
        token_lines(&stated),
        [20_000, 30_000, 30_000, 30_000, 40_000]
    );
    let assumed = goal(|_, policy| policy.declared = None);
    assert_eq!(token_lines(&assumed), [8000, 12_000, 12_000, NONE, NONE]);
}

#[test]
fn a_chosen_window_outranks_the_setting_unless_it_is_zero() {
    for (chosen, window) in [(90_000, 90_000), (0, 70_000)] {
        let goal = goal(|it, policy| (it.chosen, policy.setting) = (Some(chosen), Some(70_000)));
        assert_eq!(
            (goal.limit.window_tokens, goal.limit.source),
            (window, Source::Given)
        );
    }
}

#[test]
fn the_lines_are_in_the_engines_count_and_the_limit_in_the_servers() {
    let goal = goal(|it, _| {
        (it.server.tokens.scale, it.server.counts_reserve, it.reserve) = (2.0, true, 8000);
        it.server.bytes.scale = 2.0;
        it.server
            .table
            .record(Subject::Body, 800_000, Ground::Stated);
    });
    assert_eq!(token_lines(&goal), [18_000, 27_000, 27_000, 36_000, 36_000]);
    assert_eq!(
        lines(&goal).map(|line| line.bytes),
        [200_000, 300_000, 300_000, 300_000, 400_000]
    );
    assert_eq!((goal.tokens(tokens(100)), goal.unscaled(100)), (200, 50));
    let limit = goal.limit;
    assert_eq!((limit.fit_tokens, limit.reserve_tokens), (54_000, 8000));
    assert_eq!(
        limit.to_string(),
        "the declared window of 80,000 tokens and a body of 800,000 bytes"
    );
    assert_eq!(limit.origin(), "as declared");
    assert_eq!((limit.provider.as_deref(), limit.model), (Some("p"), None));
}

#[test]
fn a_whole_reply_is_the_reserve_up_to_an_eighth_of_the_window() {
    for (reserve, prompt) in [(0, 70_000), (4000, 76_000), (30_000, 70_000)] {
        let line = goal(|it, _| it.reserve = reserve).whole_reply;
        assert_eq!(
            line,
            Size {
                tokens: prompt,
                ..Size::UNLIMITED
            }
        );
    }
}

#[test]
fn a_refusal_without_figures_sets_a_guess_and_once_answered_a_quiet_line() {
    let stuck = goal(|it, _| refuse(it));
    assert_eq!(
        token_lines(&stuck),
        [16_000, 19_200, 19_200, 36_000, 39_999]
    );
    assert!(stuck.is_guess);
    assert_eq!(
        (stuck.limit.window_tokens, stuck.limit.source),
        (40_000, Source::Refused)
    );

    let answered = goal(|it, policy| {
        refuse(it);
        it.server.accept(tokens(16_000), None, 0);
        policy.wants_proof = true;
    });
    assert_eq!(
        token_lines(&answered),
        [16_000, 19_200, 36_000, 36_000, 39_999]
    );
}

#[test]
fn a_refusal_is_set_aside_for_a_given_window_or_for_want_of_proof() {
    for (given, wants_proof) in [(Some(80_000), false), (None, true)] {
        let goal = goal(|it, policy| {
            refuse(it);
            (policy.given, policy.wants_proof) = (given, wants_proof);
        });
        assert_eq!((goal.ceiling.tokens, goal.is_guess), (80_000, false));
    }
}

#[test]
fn a_refusal_at_the_window_is_no_other_limit() {
    let goal = goal(|it, _| {
        it.server.accept(tokens(79_000), None, 0);
        refuse_at(&mut it.server, 80_000);
    });
    assert_eq!(
        (goal.is_guess, goal.limit.source),
        (false, Source::ModelInfo)
    );
}

#[test]
fn only_a_guess_gives_way_and_only_to_a_twentieth_below_the_refusal() {
    let guess = goal(|it, _| refuse(it));
    let fit = |size| guess.relaxed(tokens(size)).map(|goal| goal.fit);
    assert_eq!(
        fit(40_000),
        Some(Size {
            tokens: 37_981,
            ..Size::UNLIMITED
        })
    );
    assert_eq!(fit(37_981), None);
    assert!(goal(|_, _| {}).relaxed(tokens(90_000)).is_none());

    let in_bytes = goal(|it, _| {
        it.server
            .bytes
            .suspect(&it.server.table, 400_001, Ground::Claimed, 0)
    });
    let relaxed = in_bytes.relaxed(Size {
        bytes: 400_001,
        ..Size::ZERO
    });
    assert_eq!(relaxed.map(|goal| goal.fit.bytes), Some(380_000));
}

#[test]
fn a_clamp_leaves_a_whole_reply_or_a_third_of_what_the_overhead_spares() {
    for (counts_usage, overhead, ceiling) in [
        (false, 0, (70_000, 264_000)),
        (false, 70_000, (70_000, 296_000)),
        (true, 0, (66_000, 264_000)),
        (true, 70_000, (70_000, 296_000)),
    ] {
        let goal = goal(|it, _| {
            it.clamp = Some(Clamp {
                counts_usage,
                ..CLAMP
            });
            it.overhead = Size {
                units: 4 * overhead,
                ..tokens(overhead)
            };
        });
        assert_eq!(
            (goal.ceiling.tokens, goal.ceiling.units),
            ceiling,
            "{counts_usage} {overhead}"
        );
        assert_eq!(goal.whole_reply.units, goal.ceiling.units);
    }
    let under_a_small_reserve = goal(|it, _| {
        (it.reserve, it.overhead) = (2000, tokens(73_000));
        it.clamp = Some(Clamp {
            counts_usage: true,
            ..CLAMP
        });
    });
    assert_eq!(under_a_small_reserve.ceiling.tokens, 75_000);
}

#[test]
fn a_clamp_does_not_apply_to_a_larger_given_window() {
    for (given, is_clamped) in [(80_000, true), (80_001, false)] {
        let goal = goal(|it, policy| (it.clamp, policy.given) = (Some(CLAMP), Some(given)));
        assert_eq!(goal.ceiling.units < NONE, is_clamped);
    }
}

#[test]
fn the_limit_tells_what_a_clamp_leaves_at_the_sessions_own_density() {
    for (size, units, fit_tokens, reply_tokens) in
        [(0, 0, 52_500, 76_000), (10_000, 80_000, 24_750, 56_000)]
    {
        let limit = goal(|it, _| {
            (it.clamp, it.size) = (
                Some(CLAMP),
                Size {
                    units,
                    ..tokens(size)
                },
            )
        })
        .limit;
        assert_eq!(
            (limit.fit_tokens, limit.reply_tokens),
            (fit_tokens, Some(reply_tokens))
        );
    }
}
