//! What failed, and whether the same thing passed later.

use std::collections::{BTreeMap, BTreeSet};

use super::Language;
use super::call::{Deed, stages};
use super::files::Root;
use super::outcome::{Outcome, gist};
use super::quoting::line;
use super::section::{Entry, Section};
use super::timeline::{Step, Timeline};
use super::wording::Topic;
use crate::model::Seq;

/// Stands for every tool that runs commands.
const RUN: &str = "run";
const MAX_OPEN: usize = 10;
const MAX_RESOLVED: usize = 5;
/// A failed read, search or edit is a slip, and of no interest after this many further calls.
const SLIP_STEPS: usize = 12;

/// After this many calls, a failed command is forgotten if its program has run well since: the work went on.
const STALE_STEPS: usize = 40;

/// The open errors and the resolved ones. What `report` quotes is left out.
pub(super) fn sections(
    timeline: &Timeline,
    root: &Root,
    report: &str,
    language: Language,
) -> [Section; 2] {
    let (mut open, mut resolved) = (
        Section::listing(Topic::OpenErrors, []),
        Section::listing(Topic::ResolvedErrors, []),
    );
    // For each thing tried, the first time that it passed after the step in hand.
    let mut passed = BTreeMap::<(&str, &str), Seq>::new();
    let (mut listed, mut working) = (BTreeSet::new(), BTreeSet::new());
    let steps = timeline
        .steps
        .iter()
        .filter(|step| step.is_recent && !matches!(step.deed, Deed::Own));
    for (age, step) in steps.enumerate() {
        let tried = attempts(step);
        if step.outcome == Outcome::Passed {
            working.extend(tried.iter().map(program));
            passed.extend(tried.into_iter().map(|attempt| (attempt, step.answered)));
            continue;
        }
        let is_stale = step.deed.is_routine() && age >= SLIP_STEPS && !timeline.is_rewind;
        if !matches!(step.outcome, Outcome::Failed(_))
            || is_stale
            || !listed.insert(tried.clone())
            || step.is_kept
        {
            continue;
        }
        let passes: Option<Vec<_>> = tried.iter().map(|attempt| passed.get(attempt)).collect();
        let fixed = passes.and_then(|passes| passes.into_iter().max());
        if fixed.is_none()
            && age >= STALE_STEPS
            && !timeline.is_rewind
            && tried
                .first()
                .is_some_and(|it| working.contains(&program(it)))
        {
            continue;
        }
        let (section, most, lines) = if fixed.is_some() {
            (&mut resolved, MAX_RESOLVED, 1)
        } else {
            (&mut open, MAX_OPEN, 4)
        };
        if section.entries.len() == most {
            section.total += 1;
            continue;
        }
        let gist = gist(&step.output, lines);
        let is_told = !gist.is_empty() && gist.iter().all(|line| report.contains(line));
        // A search that finds nothing also exits with 1.
        if is_told || gist.is_empty() && step.deed.is_routine() {
            continue;
        }
        let failed = step.outcome.label(language).unwrap_or_default();
        let state = match fixed {
            Some(seq) => format!("{} [{seq}]", language.pick("passed at", "通过于")),
            None if age >= SLIP_STEPS => language.pick(
                format!("{failed}; {age} calls ago"),
                format!("{failed}；{age} 次调用之前"),
            ),
            None => failed,
        };
        let (tool, subject) = (line(&step.tool, 60), root.line(step.deed.subject(), 160));
        let mut text = format!("- [{}] {tool}: {subject} ({state})\n", step.answered);
        text.extend(
            gist.iter()
                .map(|line| format!("  > {}\n", root.line(line, 250))),
        );
        section.entries.push(Entry { place: 0, text });
        section.total += 1;
    }
    [open, resolved]
}

/// What must pass for a failure of this step to count as resolved.
fn attempts(step: &Step) -> Vec<(&str, &str)> {
    match &step.deed {
        Deed::Run { command, .. } if stages(command).next().is_some() => {
            stages(command).map(|stage| (RUN, stage)).collect()
        }
        Deed::Change(path) => vec![("change", path)],
        deed => vec![(&step.tool, deed.subject())],
    }
}

/// The program of a command, or else the tool.
fn program<'a>(&(tool, subject): &(&'a str, &'a str)) -> &'a str {
    if tool == RUN {
        subject.split_whitespace().next().unwrap_or(tool)
    } else {
        tool
    }
}
