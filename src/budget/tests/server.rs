use super::{percent, tokens};
use crate::budget::Ground;
use crate::budget::evidence::Subject;
use crate::budget::server::{Refused, Reserve, Server};
use crate::session::Size;
use crate::text::{Cause, Classification, Unit};

/// The estimate of every refused request.
const ASKED: u64 = 10_000;

/// How a refusal puts its figure.
#[derive(Clone, Copy, Debug)]
enum Wording {
    Plain,
    WithOutput,
    BlamesReserve,
    AtLeast,
    BlamesReserveAtLeast,
    Completion(u64),
}
use Wording::*;

fn reading(wording: Wording, requested: Option<u64>, limit: Option<u64>) -> Classification {
    Classification {
        kind: match wording {
            BlamesReserve | BlamesReserveAtLeast => Cause::Reserve,
            _ => Cause::Context,
        },
        limit,
        requested,
        at_least: matches!(wording, AtLeast | BlamesReserveAtLeast),
        completion: match wording {
            Completion(tokens) => Some(tokens),
            _ => None,
        },
        unit: Some(Unit::Tokens),
        body_lost: false,
        score: 5,
        matched: Vec::new(),
        effective_status: Some(400),
        includes_output: matches!(wording, WithOutput),
        ..Classification::default()
    }
}

fn request(size: Size) -> Refused {
    Refused {
        size,
        ..Refused::default()
    }
}

fn window(server: &Server) -> Option<u64> {
    server.table.figure(Subject::Window)
}

/// The server after one refusal, and the reserve that this showed.
fn refused(reading: &Classification, reserve: u64, is_hidden: bool) -> (Server, Option<u64>) {
    let mut server = Server::default();
    let reserve = Reserve {
        tokens: reserve,
        is_hidden,
    };
    let shown = server.refuse(
        reading,
        Ground::Claimed,
        Refused {
            reserve,
            ..request(tokens(ASKED))
        },
    );
    (server, shown)
}

#[test]
fn a_figure_holds_the_reserve_if_it_says_so_or_nothing_else_explains_it() {
    for (wording, requested, reserve, counts_reserve, scale) in [
        (Plain, 12_000, 1000, false, 120),
        (WithOutput, 12_000, 1000, true, 110),
        (BlamesReserve, 12_000, 1000, true, 110),
        (Completion(4000), 12_000, 1000, true, 120),
        (Completion(0), 20_000, 8000, false, 200),
        (Plain, 17_000, 8000, false, 170),
        (Plain, 17_001, 8000, true, 90),
        (Plain, 30_000, 2000, false, 300),
        (Plain, 20_000, 14_000, true, 60),
        (Plain, 20_000, 15_000, false, 200),
        (AtLeast, 12_000, 0, false, 120),
        (AtLeast, 9000, 0, false, 100),
        (BlamesReserveAtLeast, 12_000, 1000, true, 100),
    ] {
        let (server, _) = refused(&reading(wording, Some(requested), None), reserve, false);
        assert_eq!(
            (server.counts_reserve, percent(server.tokens.scale)),
            (counts_reserve, scale),
            "{wording:?} {requested} {reserve}"
        );
    }
}

#[test]
fn a_limit_far_above_the_prompt_counts_a_reserve_that_closes_the_gap() {
    for (limit, reserve, counts_reserve) in [
        (20_000, 10_001, true),
        (20_000, 10_000, false),
        (20_000, 5000, false),
        (17_001, 12_000, true),
        (17_000, 12_000, false),
    ] {
        let (server, _) = refused(&reading(Plain, None, Some(limit)), reserve, false);
        assert_eq!(server.counts_reserve, counts_reserve, "{limit} {reserve}");
        assert_eq!(window(&server), Some(limit));
    }
    assert_eq!(
        window(&refused(&reading(Plain, None, Some(0)), 0, false).0),
        None
    );
}

#[test]
fn a_hidden_reserve_is_what_a_total_holds_beyond_the_prompt() {
    for (wording, total, default, shown) in [
        (WithOutput, 18_000, 0, Some(8000)),
        (BlamesReserve, 13_000, 0, Some(3000)),
        (WithOutput, ASKED, 0, None),
        (Plain, 30_000, 0, None),
        (Plain, 30_000, 2000, Some(20_000)),
        (Plain, 17_000, 2000, None),
        (Plain, 20_000, 8000, None),
        (AtLeast, 30_000, 2000, None),
        (Completion(0), 30_000, 2000, None),
        (Completion(500), 30_000, 2000, Some(500)),
    ] {
        let (server, found) = refused(&reading(wording, Some(total), None), default, true);
        assert_eq!(found, shown, "{wording:?} {total} {default}");
        assert!(server.counts_reserve || shown.is_none());
    }
    assert_eq!(
        refused(&reading(WithOutput, Some(18_000), None), 0, false).1,
        None
    );
}

#[test]
fn a_refusal_without_a_unit_is_about_bytes_if_the_body_is_mostly_images() {
    for (kind, unit, bytes, is_about_bytes) in [
        (Cause::Payload, None, 120_012, true),
        (Cause::Payload, None, 120_011, false),
        (Cause::Context, None, 900_000, false),
        (Cause::Payload, Some(Unit::Bytes), 40_000, true),
        (Cause::Payload, Some(Unit::Tokens), 900_000, false),
    ] {
        let reading = Classification {
            kind,
            unit,
            ..reading(Plain, None, None)
        };
        let mut server = Server::default();
        let size = Size {
            bytes,
            ..tokens(ASKED)
        };
        server.refuse(&reading, Ground::Claimed, request(size));
        assert_eq!(
            (server.bytes.refusing, server.tokens.refusing),
            (is_about_bytes, !is_about_bytes)
        );
    }
}

#[test]
fn an_answer_that_left_no_room_for_the_reserve_shows_that_it_is_not_counted() {
    for (usage, reserve, counts_reserve) in [
        (None, 2800, true),
        (None, 2801, false),
        (Some(8000), 2000, true),
        (Some(8000), 2001, false),
    ] {
        let mut server = Server {
            counts_reserve: true,
            ..Server::default()
        };
        server.table.record(Subject::Window, 10_000, Ground::Stated);
        server.accept(tokens(8000), usage, reserve);
        assert_eq!(server.counts_reserve, counts_reserve, "{usage:?} {reserve}");
    }
}

#[test]
fn a_count_of_zero_is_no_count() {
    let mut server = Server::default();
    server.accept(tokens(10_000), Some(10_000), 0);
    server.accept(tokens(11_000), Some(0), 0);
    server.accept(tokens(19_000), Some(15_000), 0);
    assert_eq!(percent(server.tokens.scale), 80);
}

#[test]
fn only_a_changed_declaration_voids_what_was_learned() {
    for (before, after, declared, stays) in [
        (None, Some(64_000), Some(64_000), true),
        (Some(64_000), Some(64_000), Some(64_000), true),
        (Some(64_000), Some(32_000), Some(32_000), false),
        (Some(64_000), Some(0), None, false),
    ] {
        let mut server = Server {
            declared: before,
            ..Server::default()
        };
        server.table.record(Subject::Window, 10_000, Ground::Stated);
        server.declare(after);
        assert_eq!(
            (server.declared, window(&server).is_some()),
            (declared, stays)
        );
    }
}

#[test]
fn a_lost_text_is_blamed_on_size_at_a_known_limit_or_past_a_common_window() {
    for (declared, accepted, now, status, is_suspect) in [
        (Some(50_000), 40_000, 45_000, Some(502), true),
        (Some(50_000), 40_000, 44_999, Some(400), false),
        (Some(50_000), 45_000, 45_000, Some(400), false),
        (None, 60_000, 70_000, Some(499), true),
        (None, 60_000, 70_000, Some(500), false),
        (None, 60_000, 70_000, None, false),
        (None, 0, 70_000, Some(400), false),
    ] {
        let mut server = Server {
            declared,
            ..Server::default()
        };
        server.tokens.accepted = accepted;
        assert_eq!(
            server.is_suspect(tokens(now), 0, status),
            is_suspect,
            "{accepted} {now} {status:?}"
        );
    }
}

#[test]
fn a_request_that_weighs_more_than_it_shows_leaves_the_window_standing_and_is_only_a_guess() {
    let (server, _) = refused(&reading(Plain, Some(225_000), Some(200_000)), 0, false);
    assert_eq!(
        (window(&server), percent(server.tokens.scale)),
        (Some(200_000), 100)
    );
    assert_eq!(server.tokens.suspected, Some((ASKED, Ground::Guessed)));
}

#[test]
fn a_window_below_an_answered_size_is_a_guess_until_it_has_stood_a_test() {
    let mut server = Server::default();
    server.table.is_awake = true;
    server.accept(tokens(60_000), Some(60_000), 0);
    let state = |server: &mut Server| {
        let reading = reading(Plain, Some(61_000), Some(8000));
        server.refuse(&reading, Ground::Claimed, request(tokens(61_000)));
        server.table.row(Subject::Window).unwrap().ground
    };
    assert_eq!([(); 2].map(|()| state(&mut server)), [Ground::Guessed; 2]);
    (0..2).for_each(|_| server.table.count_answer());
    assert_eq!(
        (window(&server), state(&mut server)),
        (None, Ground::Stated)
    );
}

#[test]
fn a_cutoff_from_a_log_stays_only_if_the_newest_request_went_over_it() {
    for (size, stays) in [(10_001, true), (10_000, false)] {
        let mut server = Server::default();
        server
            .table
            .record(Subject::Cutoff, 10_000, Ground::Truncated);
        server.accept(tokens(size), Some(9000), 0);
        server.forget_what_is_kept_to();
        assert_eq!(server.table.row(Subject::Cutoff).is_some(), stays);
    }
}
