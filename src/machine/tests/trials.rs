//! Trial before commit: the server settles what a refusal's wording leaves open.

use super::*;
use crate::{Host, Route, Source, State};

fn unexplained() -> Failure {
    failure(400, "Declined by policy Q7.")
}

fn able_to_try(settings: Value) -> Rig {
    let mut rig = Rig::overgrown(settings);
    rig.machine.set_host(Host::live().with_trials());
    rig
}

impl Rig {
    /// The unexplained refusal comes, and comes again for the unchanged request.
    fn refused_twice(&mut self) -> Command {
        let first = self.outcome(Input::Failed(unexplained()));
        assert_eq!((first.reason, first.ok), (Reason::Resent, true));
        self.run(Input::Failed(unexplained()))
    }

    fn is_folded(&self) -> bool {
        self.shows("<ctxfold-digest")
    }
}

fn trial_sizes(outcome: &Outcome) -> Vec<u64> {
    let trials = outcome.tiers.iter().filter(|it| it.tier == TierName::Trial);
    trials.map(|tier| tier.after).collect()
}

#[test]
fn a_plan_is_written_only_once_its_trial_is_accepted() {
    let mut rig = able_to_try(json!({}));
    let rows = rig.rows.len();
    let trial = rig.refused_twice();
    let Command::Try {
        transaction,
        max_tokens: 16,
        ..
    } = &trial
    else {
        panic!("{trial:?}")
    };
    assert_eq!(rig.rows.len(), rows);
    let outcome = outcome_of(rig.answer(&trial, Reply::Done));
    assert_eq!(
        worked(&outcome),
        [TierName::Trial, TierName::MechanicalFold]
    );
    let tried: Vec<&str> = transaction.events().iter().map(|row| row.get()).collect();
    assert_eq!(rig.rows[rows..], tried);
    rig.assert_sound();
}

#[test]
fn a_refused_trial_is_followed_by_a_much_deeper_one() {
    let mut rig = able_to_try(json!({}));
    let first = rig.refused_twice();
    let second = rig.answer(&first, Reply::Refused(unexplained()));
    let outcome = outcome_of(rig.answer(&second, Reply::Done));
    let sizes = trial_sizes(&outcome);
    assert!(outcome.ok && sizes[1] < sizes[0] / 2, "{sizes:?}");
}

#[test]
fn the_last_trial_of_a_claim_fits_the_smallest_windows() {
    let mut rig = able_to_try(json!({}));
    let first = rig.run(Input::Failed(bare_413()));
    let second = rig.answer(&first, Reply::Refused(bare_413()));
    let outcome = outcome_of(rig.answer(&second, Reply::Done));
    let sizes = trial_sizes(&outcome);
    assert!(outcome.ok && sizes[1] < 6000, "{sizes:?}");
}

#[test]
fn two_refused_trials_cost_no_history_teach_no_limit_and_are_not_repeated_at_once() {
    let mut rig = able_to_try(json!({}));
    let mut command = rig.refused_twice();
    for _ in 0..2 {
        command = rig.answer(&command, Reply::Refused(unexplained()));
    }
    assert!(matches!(command, Command::Pass { .. }));
    assert_eq!(outcome_of(command).reason, Reason::TrialsRefused);
    let status = rig.status();
    assert_eq!(
        (status.state, status.window.source),
        (State::Failed, Source::Session)
    );

    rig.user("Again.");
    assert!(!rig.preflight_acts());
    let again = rig.outcome(Input::Failed(unexplained()));
    assert!(again.reason == Reason::TrialsRefused && !rig.is_folded());

    rig.reply("It works again.", &[]);
    rig.user("Good.");
    assert!(matches!(rig.refused_twice(), Command::Try { .. }));
}

#[test]
fn a_trial_without_a_verdict_folds_nothing() {
    let busy = Reply::Refused(failure(429, "Slow down."));
    for reply in [busy, Reply::Failed("no route".into()), Reply::Cancelled] {
        let mut rig = able_to_try(json!({}));
        let trial = rig.refused_twice();
        assert!(!outcome_of(rig.answer(&trial, reply)).ok && !rig.is_folded());
        assert_eq!(rig.status().window.source, Source::Session);
    }
}

#[test]
fn a_trial_that_is_refused_with_figures_ends_the_doubt() {
    let mut rig = able_to_try(json!({}));
    let trial = rig.refused_twice();
    let outcome = outcome_of(rig.answer(&trial, Reply::Refused(refusal(16_000, 30_000))));
    assert!(outcome.ok && outcome.after.tokens < 16_000);
}

#[test]
fn a_claim_needs_a_trial_only_far_below_every_limit_and_without_figures() {
    let mut rig = able_to_try(json!({}));
    let command = rig.run(Input::Failed(bare_413()));
    assert!(matches!(command, Command::Try { .. }), "{command:?}");

    let mut rig = able_to_try(json!({}));
    assert_eq!(worked(&rig.refuse(32_000)), [TierName::MechanicalFold]);

    let mut rig = able_to_try(json!({}));
    rig.route("flash", 50_000, 2048);
    let outcome = rig.outcome(Input::Failed(bare_413()));
    assert_eq!(worked(&outcome), [TierName::MechanicalFold]);
}

#[test]
fn a_false_claim_leaves_preflight_quiet() {
    let mut rig = able_to_try(json!({}));
    rig.log_failure(&bare_413());
    let mut command = rig.run(Input::Failed(bare_413()));
    for _ in 0..2 {
        command = rig.answer(&command, Reply::Refused(bare_413()));
    }
    assert_eq!(outcome_of(command).reason, Reason::TrialsRefused);
    rig.user("Again.");
    assert!(!rig.preflight_acts() && !rig.is_folded());
}

#[test]
fn a_named_cause_or_a_server_error_gets_no_trial() {
    for failure in [
        failure(429, "token limit exceeded"),
        failure(400, "Your credit balance is too low."),
        failure(401, "Invalid API key."),
        failure(503, "Declined by policy Q7."),
    ] {
        let outcome = able_to_try(json!({})).outcome(Input::Failed(failure));
        assert_eq!(outcome.reason, Reason::NotOverflow);
    }
}

#[test]
fn zero_model_only_and_a_closed_log_have_no_trials() {
    let mut closed = able_to_try(json!({}));
    closed.host(|host| host.trials = true);
    for mut rig in [able_to_try(json!({ "zeroModelOnly": true })), closed] {
        let outcome = rig.outcome(Input::Failed(unexplained()));
        assert_eq!(outcome.reason, Reason::NotOverflow);
        assert!(outcome.message.contains("names no cause"));
        assert!(rig.outcome(Input::Failed(bare_413())).ok);
    }
}

#[test]
fn a_reserve_that_outweighs_the_prompt_is_tried_before_any_fold() {
    let mut rig = able_to_try(json!({}));
    rig.route("flash", 1_000_000, 256_000);
    let trial = rig.refused_twice();
    assert!(matches!(&trial, Command::Try { transaction, .. } if transaction.events().is_empty()));
    let outcome = outcome_of(rig.answer(&trial, Reply::Done));
    assert_eq!(
        (outcome.reason, rig.max_tokens, rig.is_folded()),
        (Reason::ReserveLowered, Some(8192), false)
    );
}

#[test]
fn every_retry_counts_so_none_goes_on_for_ever() {
    let hosts = [
        Host::default().with_given_window(32_000),
        Host::default().with_given_window(100_000),
        Host::live().with_given_window(100_000),
        Host::live().with_trials(),
    ];
    for host in hosts {
        for failure in [bare_413(), unexplained()] {
            let mut rig = Rig::overgrown(json!({}));
            rig.machine.set_host(host.clone());
            let is_retried = |_: &u32| {
                let mut command = rig.run(Input::Failed(failure.clone()));
                while matches!(command, Command::Try { .. }) {
                    command = rig.answer(&command, Reply::Done);
                }
                matches!(command, Command::Retry { .. })
            };
            // Two rescues, and one request sent again unchanged.
            assert!((0..9).take_while(is_retried).count() <= 3, "{host:?}");
        }
    }
}

#[test]
fn forbidding_the_hosts_summary_leaves_trials_on() {
    let mut rig = able_to_try(json!({ "allowModelCompaction": false }));
    assert!(matches!(rig.refused_twice(), Command::Try { .. }));
}

#[test]
fn a_reserve_that_a_trial_lowered_comes_back_once_the_whole_is_answered() {
    let mut rig = able_to_try(json!({}));
    rig.route("flash", 1_000_000, 256_000);
    let trial = rig.refused_twice();
    rig.answer(&trial, Reply::Done);
    let reserves = [(); 4].map(|()| {
        let (route, max_tokens) = (Route::new("p", "flash"), Some(256_000));
        let Command::Send { max_tokens } = rig.ask(Input::Request { route, max_tokens }) else {
            panic!("nothing is sent")
        };
        rig.route("flash", 1_000_000, max_tokens.unwrap());
        rig.reply("Done.", &[]);
        rig.user("Go on.");
        max_tokens.unwrap()
    });
    assert_eq!(reserves, [8192, 8192, 256_000, 256_000]);
    assert_eq!(rig.status().belief, None);
}

#[test]
fn a_shared_cache_that_is_full_for_a_moment_teaches_nothing() {
    let mut rig = able_to_try(json!({}));
    let outcome = rig.outcome(Input::Failed(failure(
        500,
        "Context size has been exceeded.",
    )));
    assert_eq!(outcome.reason, Reason::Resent);
    rig.reply("It is free again.", &[]);
    assert!(rig.status().belief.is_none() && !rig.is_folded());
}

#[test]
fn refused_trials_are_made_again_ever_more_rarely_and_go_deeper() {
    let mut rig = able_to_try(json!({}));
    let mut last_sizes = Vec::new();
    for turn in 0..7 {
        let mut command = rig.run(Input::Failed(unexplained()));
        if matches!(command, Command::Retry { .. }) {
            command = rig.run(Input::Failed(unexplained()));
        }
        while matches!(command, Command::Try { .. }) {
            command = rig.answer(&command, Reply::Refused(unexplained()));
        }
        last_sizes.extend(trial_sizes(&outcome_of(command)).pop().map(|it| (turn, it)));
        rig.end_turn();
        rig.user("Again.");
    }
    assert!(
        matches!(last_sizes[..], [(0, 2048..), (2, ..1200), (6, ..1200)]),
        "{last_sizes:?}"
    );
    assert!(!rig.is_folded());
}

#[test]
fn a_trial_whose_refusal_quotes_the_request_shows_no_window() {
    let pasted = "This model's maximum context length is 1500 tokens.";
    let echo = || failure(422, &format!("Cannot process: {pasted}"));
    let mut rig = able_to_try(json!({}));
    rig.user(&format!("What does this mean? {pasted}"));
    assert_eq!(rig.outcome(Input::Failed(echo())).reason, Reason::Resent);
    let mut command = rig.run(Input::Failed(echo()));
    while matches!(command, Command::Try { .. }) {
        command = rig.answer(&command, Reply::Refused(echo()));
    }
    assert_eq!(outcome_of(command).reason, Reason::TrialsRefused);
    assert!(rig.status().belief.is_none() && !rig.is_folded());
}

#[test]
fn a_tiny_prompt_is_tried_with_a_reserve_for_the_smallest_window() {
    let mut rig = Rig::new();
    rig.host(|host| *host = Host::live().with_trials());
    rig.user("Hello.");
    rig.route("flash", 1_000_000, 2048);
    let trial = rig.refused_twice();
    rig.answer(&trial, Reply::Done);
    assert_eq!(rig.max_tokens, Some(512));
}

#[test]
fn a_refusal_below_the_smallest_common_window_skips_the_reserve_for_that() {
    let mut rig = Rig::new();
    rig.host(|host| *host = Host::live().with_trials());
    rig.user("Hello.");
    rig.route("flash", 1_000_000, 4096);
    let trial = rig.refused_twice();
    rig.answer(&trial, Reply::Done);
    assert_eq!(rig.max_tokens, Some(1024));
}
