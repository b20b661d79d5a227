use super::{percent, tokens};
use crate::budget::evidence::{Subject, Table};
use crate::budget::{Ground, usage};
use crate::session::Size;

/// A route's usage, and the table that it fills.
#[derive(Clone, Default)]
struct Usage(usage::Usage, Table);

impl Usage {
    fn read(&mut self, size: Size, count: u64, scale: f64) -> Option<f64> {
        self.0.read(&mut self.1, size, count, scale)
    }

    fn truncates_at(&self) -> Option<u64> {
        self.1.figure(Subject::Cutoff)
    }
}

/// After requests of these estimates and counts.
fn after(scale: f64, requests: &[(u64, u64)]) -> Usage {
    let mut usage = Usage::default();
    for &(size, count) in requests {
        usage.read(tokens(size), count, scale);
    }
    usage
}

fn truncating_at(limit: u64) -> Usage {
    let mut usage = Usage::default();
    usage.1.record(Subject::Cutoff, limit, Ground::Truncated);
    usage
}

#[test]
fn a_credible_count_gives_a_scale_that_a_small_request_pulls_towards_one() {
    for (size, count, scale) in [
        (9000, 11_000, Some(120)),
        (1000, 3000, Some(200)),
        (1000, 3001, None),
        (1000, 300, Some(65)),
        (1000, 299, None),
    ] {
        let read = Usage::default().read(tokens(size), count, 1.5);
        assert_eq!(read.map(percent), scale, "{size} {count}");
    }
}

#[test]
fn the_very_same_count_shows_truncation_after_little_growth() {
    for (scale, first, second, count, is_truncated) in [
        (1.0, 4000, 4200, 4000, true),
        (1.0, 4000, 4199, 4000, false),
        (1.0, 2000, 2400, 2000, true),
        (1.0, 1300, 2400, 1999, false),
        (1.0, 1024, 1400, 1024, true),
        (1.0, 1023, 1400, 1023, false),
        // The estimate must be able to reach the count.
        (2.0, 1000, 1301, 3900, true),
        (2.0, 1000, 1300, 3900, false),
        // Like additions have like counts at a server that leaves out its cache.
        (1.0, 3000, 6257, 3000, true),
        (1.0, 3000, 6256, 3000, false),
    ] {
        let usage = after(scale, &[(first, count), (second, count)]);
        assert_eq!(
            usage.truncates_at(),
            is_truncated.then_some(count),
            "{first} {second}"
        );
    }
}

#[test]
fn a_wavering_count_shows_truncation_after_more_growth() {
    let cases: [(&[(u64, u64)], _); 10] = [
        (&[(12_000, 9900)], Some(10_000)),
        (&[(11_999, 9900)], None),
        (&[(12_000, 8500)], Some(10_000)),
        (&[(12_000, 8499)], None),
        (&[(12_000, 10_200)], Some(10_200)),
        (&[(12_000, 10_201)], None),
        // Growth counts from the peak, which a smaller request or a clearly higher count moves.
        (&[(10_000, 9000), (12_000, 9900)], Some(10_000)),
        (&[(9999, 9000), (12_000, 9900)], None),
        (&[(11_000, 10_200), (12_000, 10_100)], Some(10_100)),
        (&[(11_000, 10_201), (12_000, 10_100)], None),
    ];
    for (later, limit) in cases {
        let usage = after(1.0, &[&[(10_000, 10_000)], later].concat());
        assert_eq!(usage.truncates_at(), limit, "{later:?}");
    }
    assert_eq!(
        after(1.0, &[(5000, 10_000), (9900, 9900)]).truncates_at(),
        None
    );
}

#[test]
fn reasoning_that_a_server_may_drop_is_no_growth_and_may_hide_some() {
    for (earlier, later, count, is_truncated) in [
        (999, 999, 9900, true),
        (1000, 1000, 9900, false),
        (1000, 1000, 10_000, true),
        (0, 2000, 10_000, false),
    ] {
        let size = |all, unsure| Size {
            unsure,
            ..tokens(all)
        };
        let mut usage = Usage::default();
        usage.read(size(10_000, earlier), 10_000, 1.0);
        usage.read(size(12_000, later), count, 1.0);
        assert_eq!(
            usage.truncates_at().is_some(),
            is_truncated,
            "{earlier} {later} {count}"
        );
    }
}

#[test]
fn truncation_takes_back_the_scale_that_its_peak_gave() {
    let mut usage = after(1.2, &[(10_000, 8000)]);
    assert_eq!(usage.read(tokens(11_000), 8000, 0.8), Some(1.2));
}

#[test]
fn a_count_of_only_the_new_part_keeps_low_counts_from_calibrating() {
    for (scale, first, second, count, leaves_out_cache) in [
        (2.0, 5000, 5500, 1756, true),
        (2.0, 5000, 5500, 1757, false),
        (2.0, 500, 550, 100, true),
        (2.0, 499, 550, 100, false),
        (1.0, 1000, 5000, 2999, true),
        (1.0, 1000, 5000, 3000, false),
    ] {
        let whole = |size: u64| (size as f64 * scale) as u64;
        let usage = after(scale, &[(first, whole(first)), (second, count)]);
        let calibrates = |count| usage.clone().read(tokens(400), count, scale).is_some();
        assert!(calibrates(whole(400)));
        assert_eq!(
            !calibrates(whole(400) - 1),
            leaves_out_cache,
            "{first} {second} {count}"
        );
    }
}

#[test]
fn a_low_count_near_the_limit_does_not_calibrate() {
    for (size, count, calibrates) in [(6000, 8500, false), (6000, 8499, true), (4500, 9000, true)] {
        let read = truncating_at(10_000).read(tokens(size), count, 2.0);
        assert_eq!(read.is_some(), calibrates, "{size} {count}");
    }
}

#[test]
fn the_limit_goes_with_a_clearly_higher_count() {
    for (count, stays) in [(10_200, true), (10_201, false)] {
        let mut usage = truncating_at(10_000);
        usage.read(tokens(12_000), count, 1.0);
        assert_eq!(usage.truncates_at().is_some(), stays);
    }
}

#[test]
fn a_count_far_above_the_estimate_is_believed_only_if_the_next_is_like_it() {
    for (next, scale) in [(30_000, Some(258)), (11_000, Some(100)), (22_000, None)] {
        let mut usage = after(1.0, &[(9000, 9000)]);
        assert_eq!(usage.read(tokens(10_000), 29_000, 1.0), None);
        assert_eq!(usage.read(tokens(11_000), next, 1.0).map(percent), scale);
    }
}

#[test]
fn the_sum_of_a_servers_own_steps_is_no_peak_to_stall_at() {
    let usage = after(1.0, &[(9000, 9000), (10_000, 20_000), (19_000, 19_000)]);
    assert_eq!(usage.truncates_at(), None);
}

#[test]
fn a_count_that_falls_and_stays_shows_the_window_or_else_the_last_whole_count() {
    for (kept, limit) in [(8002, 16_004), (4000, 14_000), (9000, 14_000)] {
        let usage = after(
            1.0,
            &[
                (12_000, 12_000),
                (14_000, 14_000),
                (16_100, kept),
                (16_500, kept),
            ],
        );
        assert_eq!(usage.truncates_at(), Some(limit), "{kept}");
    }
}

#[test]
fn a_count_that_has_come_back_once_is_not_later_taken_for_the_uncached_part() {
    let usage = after(1.0, &[(12_000, 8400), (12_010, 8400), (24_100, 8400)]);
    assert_eq!(usage.truncates_at(), Some(8400));
}

#[test]
fn half_of_the_smallest_window_is_a_limit_unless_a_smaller_request_had_that_count() {
    let usage = after(1.0, &[(1800, 1800), (2300, 1024), (2600, 1024)]);
    assert_eq!(usage.truncates_at(), Some(2048));
    let from_the_start = after(1.0, &[(1800, 1024), (2300, 1024), (3600, 1024)]);
    assert_eq!(from_the_start.truncates_at(), Some(1024));
    let made_up = after(1.0, &[(300, 1024), (2300, 1024), (2600, 1024)]);
    assert_eq!(made_up.truncates_at(), None);
}

#[test]
fn half_a_window_that_looked_like_the_uncached_part_is_a_limit_once_it_comes_back() {
    let usage = after(1.0, &[(9000, 9000), (17_000, 6000), (22_000, 6000)]);
    assert_eq!(usage.truncates_at(), Some(12_000));
}

#[test]
fn a_count_that_comes_back_is_a_limit_though_images_could_explain_its_fall() {
    let mut usage = after(1.0, &[(9400, 9400)]);
    for size in [24_000, 33_000] {
        let with_images = Size {
            unsure: 600,
            ..tokens(size)
        };
        usage.read(with_images, 7660, 1.0);
    }
    assert_eq!(usage.truncates_at(), Some(15_320));
}

#[test]
fn two_like_steps_after_a_tiny_prompt_are_no_truncation() {
    let usage = after(1.0, &[(10, 10), (950, 1100), (1890, 1100)]);
    assert_eq!(usage.truncates_at(), None);
}

#[test]
fn like_steps_are_no_truncation_under_a_scale_that_partial_counts_have_lowered() {
    let usage = after(0.45, &[(2700, 830), (3700, 1010), (4700, 1010)]);
    assert_eq!(usage.truncates_at(), None);
}

#[test]
fn the_same_count_after_text_has_taken_an_images_place_is_no_truncation() {
    let mut usage = Usage::default();
    for (size, images) in [(4000, 2), (4020, 1)] {
        let size = Size {
            unsure: 300 * images,
            bytes: 40_000 * images,
            ..tokens(size)
        };
        usage.read(size, 4000, 1.0);
    }
    assert_eq!(usage.truncates_at(), None);
}
