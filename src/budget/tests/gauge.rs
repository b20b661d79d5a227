use super::{percent, refuse_at};
use crate::budget::evidence::Subject;
use crate::budget::gauge::{Depth, Gauge, Measure};
use crate::budget::{Ground, Server};

fn gauge() -> Gauge {
    Gauge::new(Measure::Tokens)
}

fn accept(server: &mut Server, size: u64) {
    server.tokens.accept(&mut server.table, size, size);
}

/// It has answered one size, and then refused another without a figure.
fn stuck(accepted: u64, refused: u64) -> Server {
    let mut server = Server::default();
    accept(&mut server, accepted);
    refuse_at(&mut server, refused);
    server
}

fn refused(server: &Server) -> Option<u64> {
    server.tokens.refused(&server.table).map(|(size, _)| size)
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
        let explains = gauge.refuse(10_000, measured, room);
        assert_eq!(
            (percent(gauge.scale), explains),
            (after, is_explained),
            "{before} {measured:?} {room:?}"
        );
    }
}

#[test]
fn the_steady_scale_moves_in_steps_whatever_came_before() {
    let mut gauge = gauge();
    let steady = [1.1, 0.8, 1.2, 1.25, 1.05, 0.7].map(|scale| {
        gauge.rescale(scale);
        percent(gauge.steady())
    });
    assert_eq!(steady, [100, 100, 116, 116, 100, 66]);
}

#[test]
fn a_refusal_takes_back_what_passed_above_it() {
    assert_eq!(stuck(999, 1000).tokens.accepted, 999);
    assert_eq!(stuck(1000, 1000).tokens.accepted, 0);

    let mut server = Server::default();
    accept(&mut server, 20_000);
    server.tokens.refuse(10_000, Some(20_000), Some(16_000));
    assert_eq!(server.tokens.accepted, 8000);
}

#[test]
fn an_answer_disproves_a_stated_limit_only_above_it() {
    for (counted, stated) in [(1000, Some(1000)), (1001, None)] {
        let mut server = Server::default();
        server.table.record(Subject::Window, 1000, Ground::Stated);
        server.tokens.accept(&mut server.table, 900, counted);
        assert_eq!(server.table.figure(Subject::Window), stated);
    }
}

#[test]
fn a_smaller_answer_proves_a_refusal_and_one_of_its_size_disproves_it() {
    let mut server = stuck(500, 1000);
    assert_eq!(server.table.figure(Subject::Tokens), None);
    for size in [600, 999] {
        accept(&mut server, size);
        assert_eq!(server.table.figure(Subject::Tokens), Some(1000));
    }
    for mut server in [server, stuck(500, 1000)] {
        accept(&mut server, 1000);
        assert_eq!(refused(&server), None);
    }
}

#[test]
fn a_guess_deepens_once_a_request_that_was_cut_to_it_is_refused() {
    for (before, size, after) in [
        (Depth::Shallow, 90_000, Depth::Deep),
        (Depth::Shallow, 90_001, Depth::Shallow),
        (Depth::Deepest, 1000, Depth::Deepest),
    ] {
        let mut server = stuck(100_000, 120_000);
        server.tokens.depth = before;
        refuse_at(&mut server, size);
        assert_eq!((server.tokens.depth, refused(&server)), (after, Some(size)));
    }
}

#[test]
fn each_depth_has_its_guess_above_the_overhead() {
    let guess = |server: Server| server.tokens.guess(&server.table, 2000);
    assert_eq!(guess(Server::default()), None);
    for (depth, accepted, refused, due) in [
        (Depth::Shallow, 100_000, 120_000, 75_000),
        (Depth::Shallow, 0, 120_000, 18_000),
        (Depth::Shallow, 0, 20_000, 15_000),
        (Depth::Deep, 0, 402_000, 52_000),
        (Depth::Deep, 0, 102_000, 18_000),
        (Depth::Deep, 0, 22_000, 12_000),
        (Depth::Deepest, 0, 402_000, 6000),
        (Depth::Deepest, 0, 8000, 5000),
        (Depth::Tiny, 0, 8000, 2800),
    ] {
        let mut server = stuck(accepted, refused);
        server.tokens.depth = depth;
        assert_eq!(guess(server), Some(due), "{depth:?} {refused}");
    }
}
