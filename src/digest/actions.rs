//! The latest calls, each once, with what went wrong. Checks, and the work in hand, have sections of their own.

use std::collections::BTreeMap;

use super::checks::quoted;
use super::command::Command;
use super::failure::{gist, last_lines, shows_a_failure};
use super::quoting::{line, plain};
use super::record::{Record, file_of, subject};
use super::section::{Entry, Section, Topic};
use crate::session::journal::{Deed, Ending, Step};

const MOST_ACTIONS: usize = 30;
/// Among this many newest actions, reads, searches and edits are listed too: they show where the work stopped.
const LAST_ACTIONS: usize = 6;
/// A short output is cheaper to give than to recall.
const SHORT_OUTPUT_BYTES: usize = 200;
/// The output of a command that ended well is read back only up to this size, for a failure that a pipe hid.
const SEARCHED_BYTES: u64 = 8000;
const FAILURE_LINES: usize = 2;
const ID_BYTES: usize = 80;

struct Action<'a> {
    index: usize,
    step: &'a Step,
    times: usize,
    /// It only looks at files or edits one, as most calls do.
    is_routine: bool,
}

pub(super) fn section(record: &Record) -> Section {
    let actions = distinct(record);
    let is_listed = |(age, action): &(usize, &Action)| {
        let has_failed = matches!(action.step.ending, Ending::Failed(_));
        // Searches are what an exploration consists of.
        let explores =
            record.is_rewind && !matches!(action.step.deed, Deed::Change | Deed::Read(_));
        match record.report {
            Some(_) => has_failed,
            None => *age < LAST_ACTIONS || explores || !action.is_routine,
        }
    };
    let mut listed: Vec<_> = actions.iter().enumerate().filter(is_listed).collect();
    listed.truncate(MOST_ACTIONS);
    // The last ones have the first claim, then those that went wrong.
    listed.sort_by_key(|(age, action)| *age >= LAST_ACTIONS && action.step.ending == Ending::Done);
    let entries = listed
        .iter()
        .filter_map(|(_, action)| entry(action, record));
    record.section(Topic::Actions, entries.collect())
}

/// The newest of each repeated action, newest first. An older failure stays only if no later try has ended.
fn distinct<'a>(record: &Record<'a>) -> Vec<Action<'a>> {
    let project = record.history.session.cwd.as_deref();
    let mut actions: Vec<Action> = Vec::new();
    // How the next try ended, and its place in `actions` unless it is still in view.
    let mut newer = BTreeMap::<_, (Ending, Option<usize>)>::new();
    for (index, step) in record.recent_steps() {
        let folder = match &step.deed {
            _ if step.ending == Ending::Declined => continue,
            Deed::Run { folder, .. } => folder.as_str(),
            Deed::Change
            | Deed::Read(_)
            | Deed::Search(_)
            | Deed::Script(_)
            | Deed::Delegate(_)
            | Deed::Stop(_)
            | Deed::Send { .. }
            | Deed::Other(_) => "",
            _ => continue,
        };
        let key = (subject(step), &step.tool, folder, step.deed == Deed::Change);
        match newer.get(&key) {
            Some((ending, place)) if *ending == step.ending => {
                let repeated = place.and_then(|at| actions.get_mut(at));
                repeated.into_iter().for_each(|action| action.times += 1);
                continue;
            }
            Some((Ending::Done | Ending::Failed(_), _)) => continue,
            _ => {}
        }
        let command = Command::of(step, project);
        let is_check = command.as_ref().is_some_and(|it| !it.checks.is_empty());
        let is_listed = record.holds(step.called) && !is_check;
        newer.insert(key, (step.ending, is_listed.then_some(actions.len())));
        if is_listed {
            let is_routine = matches!(step.deed, Deed::Change | Deed::Read(_) | Deed::Search(_))
                || command.is_some_and(|it| it.only_looks);
            let times = 1;
            actions.push(Action {
                index,
                step,
                times,
                is_routine,
            });
        }
    }
    actions
}

/// Nothing for a failure that a model's report quotes.
fn entry(action: &Action, record: &Record) -> Option<Entry> {
    let (step, language) = (action.step, record.language);
    let seq = if step.deed == Deed::Change {
        step.called
    } else {
        step.answered
    };
    let (label, lines) = outcome(action, record);
    let is_told = |report: &str| lines.iter().all(|it| report.contains(it));
    if record.report.is_some_and(is_told) {
        return None;
    }
    let mut text = format!("- [{seq}] {}", record.describe(step));
    // Calls on one file are seldom the same call.
    if action.times > 1 && file_of(step).is_none() {
        text += &format!(" ×{}", action.times);
    }
    if let Some(label) = label {
        text += &format!("{}{label}", language.pick(": ", "："));
    }
    if let Some(job) = record.journal.jobs.get(&action.index) {
        text += &format!(" ({})", line(&job.id, ID_BYTES));
        if let Some((seq, ending)) = job.end {
            let end = record
                .label(ending)
                .unwrap_or(language.pick("ended", "已结束").into());
            text += &language.pick(
                format!(", and {end} at [{seq}]"),
                format!("，{end}，见 [{seq}]"),
            );
        }
    }
    Some(Entry::new(
        step.answered.0,
        text + "\n" + &quoted(&lines, record),
    ))
}

/// How it ended, and the lines of output to show.
fn outcome(action: &Action, record: &Record) -> (Option<String>, Vec<String>) {
    let step = action.step;
    let output = || plain(&record.words(step.answered)).into_owned();
    let label = record.label(step.ending);
    let answers = matches!(
        step.deed,
        Deed::Run { .. } | Deed::Other(_) | Deed::Script(_)
    );
    match step.ending {
        Ending::Failed(_) => {
            let lines = gist(&output(), FAILURE_LINES);
            // A search that finds nothing also exits with 1.
            if lines.is_empty() && action.is_routine && step.ending == Ending::Failed(Some(1)) {
                let nothing = record.language.pick("printed nothing", "没有输出");
                return (Some(nothing.into()), lines);
            }
            (label, lines)
        }
        Ending::Done
            if answers && !action.is_routine && record.bytes(step.answered) <= SEARCHED_BYTES =>
        {
            let output = output();
            if matches!(step.deed, Deed::Run { .. }) && shows_a_failure(&output) {
                let label = record
                    .language
                    .pick("its output shows a failure", "输出显示失败");
                (Some(label.into()), gist(&output, FAILURE_LINES))
            } else if output.len() <= SHORT_OUTPUT_BYTES && !record.is_rewind {
                (None, last_lines(&output, SHORT_OUTPUT_BYTES))
            } else {
                (None, Vec::new())
            }
        }
        _ => (label, Vec::new()),
    }
}
