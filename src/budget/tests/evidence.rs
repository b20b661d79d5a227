use crate::budget::Ground;
use crate::budget::evidence::{Subject, Table};

const WEEK: u64 = 604_800_000;

fn finding(ground: Ground) -> Table {
    let mut table = Table::default();
    table.is_awake = true;
    table.record(Subject::Tokens, 8000, ground);
    table
}

/// How many requests are answered before the finding is set aside.
fn answers_until_a_test(table: &mut Table) -> usize {
    let binds = |_: &u32| {
        let binds = table.figure(Subject::Tokens).is_some();
        table.count_answer();
        binds
    };
    (0..1000).take_while(binds).count()
}

#[test]
fn only_a_guess_is_tested_again_and_ever_more_rarely() {
    let mut table = finding(Ground::Guessed);
    let waits = [(); 11].map(|()| {
        let answers = answers_until_a_test(&mut table);
        table.record(Subject::Tokens, 8000, Ground::Guessed);
        answers
    });
    assert_eq!(waits, [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 512]);
    for ground in [Ground::Stated, Ground::Claimed, Ground::Truncated] {
        assert_eq!(answers_until_a_test(&mut finding(ground)), 1000);
    }
}

#[test]
fn a_guess_that_was_disproved_does_not_slow_the_test_of_the_next() {
    let mut table = finding(Ground::Guessed);
    answers_until_a_test(&mut table);
    table.test(Subject::Tokens, |_| false);
    table.count_answer();
    table.record(Subject::Tokens, 9000, Ground::Guessed);
    assert_eq!(answers_until_a_test(&mut table), 1);
}

#[test]
fn all_but_a_cutoff_end_a_week_after_the_shell_first_told_the_time() {
    for (ground, outlasts) in [
        (Ground::Stated, false),
        (Ground::Claimed, false),
        (Ground::Guessed, false),
        (Ground::Truncated, true),
    ] {
        let mut table = finding(ground);
        let stands = [5 * WEEK, 6 * WEEK - 1, 6 * WEEK].map(|now| {
            table.age(now);
            table.row(Subject::Tokens).is_some()
        });
        assert_eq!(stands, [true, true, outlasts], "{ground:?}");
    }
}
