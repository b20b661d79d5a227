//! The newest result of each test, build or lint command. A pass needs proof, and cites it.

use std::collections::BTreeMap;

use super::{Entry, Section};
use crate::digest::command::{Check, Command, Purpose};
use crate::digest::failure::{causes, failing_tests, gist, last_lines, shows_a_failure};
use crate::digest::quoting::{line, plain};
use crate::digest::record::Record;
use crate::digest::topic::Topic;
use crate::model::{Seq, Tool};
use crate::session::journal::{Deed, Effect, Ending, Step, is_scratch, is_within, states_success};

/// More would bury the ones that matter.
const MOST_CHECKS: usize = 10;
/// How many outputs are read back to find them.
const MOST_RUNS: usize = 24;
/// After this many edits a result says nothing of the present, unless it is the newest of its purpose.
const STALE_EDITS: usize = 15;
/// How many tests and how many lines are shown of a failure.
const MOST_TESTS: usize = 6;
const MOST_LINES: usize = 4;
const ID_BYTES: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Passed,
    /// By its exit code, or else by its output.
    Failed,
    /// It ended and shows no failure, but the exit code is not its own, or part of the output is unread.
    Unproved,
    /// Nothing tells how it ended: its result states no exit code, in a host that may not mark a failure.
    Untold,
    /// The command failed, perhaps only in another part: `pytest | grep FAILED` does when all is well.
    Doubtful,
    Unfinished,
}

/// One run of a command that holds checks.
struct Run<'a> {
    step: &'a Step,
    verdict: Verdict,
    /// How it ended, and the event that tells. For a job, that is later than its result.
    end: (Seq, Ending),
    /// Plain.
    output: String,
    /// The id of its job, if that has ended and nobody has read what it printed.
    unread_job: Option<&'a str>,
    /// How many calls have changed files since.
    edits: usize,
    /// Files were changed since, and then a check of its purpose, in its folder or one above, showed no failure.
    is_overtaken: bool,
    /// For a run without proof or with unread output, the failure before it.
    earlier: Option<Box<Run<'a>>>,
}

/// What newer runs have made of a check.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Settled,
    /// The listed run with this index has no proof, so an older failure still counts.
    Open(usize),
}

pub(super) fn section(record: &Record) -> Section {
    let mut runs = newest_runs(record);
    runs.retain(|run| !is_told(run, record));
    runs.sort_by_key(|run| run.is_overtaken);
    runs.truncate(MOST_CHECKS);
    let entries = runs.iter().map(|run| entry(run, record)).collect();
    Section::new(Topic::Checks, entries, record)
}

/// Newest first.
fn newest_runs<'a>(record: &Record<'a>) -> Vec<Run<'a>> {
    let project = record.history.session.cwd.as_deref();
    let mut listed: Vec<Run> = Vec::new();
    let mut known = BTreeMap::<(String, String), Known>::new();
    // The folder and purpose of each newer run that showed no failure, and the edits since it.
    let mut clean: Vec<(String, Purpose, usize)> = Vec::new();
    let (mut edits, mut reads) = (0, 0);
    for (index, step) in record.recent_steps() {
        let checks = Command::of(step, project)
            .map(|it| it.checks)
            .unwrap_or_default();
        edits += usize::from(checks.is_empty() && changes_files(step));
        let state = |check: &Check| known.get(&check.key).copied();
        let is_settled = checks.iter().all(|it| state(it) == Some(Known::Settled));
        if reads == MOST_RUNS {
            break;
        }
        if is_settled || step.ending == Ending::Declined {
            continue;
        }
        reads += 1;
        let mut run = Run::new(record, index, step, &checks, edits);
        if run.missed_its_folder() {
            continue;
        }
        let overtakes = |check: &Check, (folder, purpose, since): &(String, Purpose, usize)| {
            is_within(&check.key.0, folder) && *purpose >= check.purpose && *since < edits
        };
        run.is_overtaken = checks
            .iter()
            .all(|check| clean.iter().any(|it| overtakes(check, it)));
        if matches!(run.verdict, Verdict::Passed | Verdict::Unproved) {
            clean.extend(
                checks
                    .iter()
                    .map(|it| (it.key.0.clone(), it.purpose, edits)),
            );
        }

        let is_new = checks.iter().any(|check| state(check).is_none());
        let newer = checks.iter().find_map(|check| match state(check)? {
            Known::Open(at) => Some(at),
            Known::Settled => None,
        });
        let is_shown = record.holds(step.called) && !(run.is_overtaken && edits > STALE_EDITS);
        let now = match run.verdict {
            Verdict::Passed => Some(Known::Settled),
            Verdict::Failed if run.unread_job.is_none() || !is_shown => Some(Known::Settled),
            Verdict::Unproved | Verdict::Untold if !is_shown => Some(Known::Settled),
            _ if is_new && is_shown => Some(Known::Open(listed.len())),
            _ => None,
        };
        for check in checks {
            if let Some(now) = now.filter(|_| known.get(&check.key) != Some(&Known::Settled)) {
                known.insert(check.key, now);
            }
        }
        if is_new && is_shown {
            listed.push(run);
        } else if let Some(newer) = newer.and_then(|at| listed.get_mut(at))
            && run.verdict == Verdict::Failed
        {
            newer.earlier.get_or_insert(Box::new(run));
        }
    }
    listed
}

fn changes_files(step: &Step) -> bool {
    let lasts = |effect: &Effect| step.deed == Deed::Change || !is_scratch(effect.path());
    step.ending == Ending::Done && step.effects.iter().any(lasts)
}

impl<'a> Run<'a> {
    fn new(
        record: &Record<'a>,
        index: usize,
        step: &'a Step,
        checks: &[Check],
        edits: usize,
    ) -> Self {
        let job = record.journal.jobs.get(&index);
        let end = job
            .and_then(|job| job.end)
            .unwrap_or((step.answered, step.ending));
        let printed = job.and_then(|job| job.output).unwrap_or(step.answered);
        let words = match printed == step.answered {
            true => record.result(step),
            false => record.output(printed),
        };
        let output = plain(&words).into_owned();
        let profile = &record.history.session.profile;
        // Other agents flag a command that failed as no error, too.
        let is_vouched_for = profile.tools.contains(&(step.tool.as_str(), Tool::Shell))
            && record.message(printed).is_some_and(|it| it.succeeded)
            && !checks.iter().any(|it| it.may_be_excused);
        let marks_failures = profile.marks_failures || is_vouched_for;
        let is_untold = job.is_none() && !marks_failures && !states_success(&words);
        // A job's output comes in pieces, of which only the last is read.
        let is_whole = job.is_none() && record.message(printed).is_some();
        let verdict = match end.1 {
            _ if shows_a_failure(&output) => Verdict::Failed,
            Ending::Failed(_) if checks.iter().any(|it| it.decides_exit_code) => Verdict::Failed,
            Ending::Failed(_) => Verdict::Doubtful,
            Ending::Done if is_untold => Verdict::Untold,
            Ending::Done if is_whole && checks.iter().all(|it| it.decides_exit_code) => {
                Verdict::Passed
            }
            Ending::Done => Verdict::Unproved,
            _ => Verdict::Unfinished,
        };
        Self {
            step,
            verdict,
            end,
            output,
            unread_job: job
                .filter(|job| job.end.is_some() && job.output.is_none())
                .map(|job| job.id.as_str()),
            edits,
            is_overtaken: false,
            earlier: None,
        }
    }

    /// Its `cd` failed, so nothing was checked.
    fn missed_its_folder(&self) -> bool {
        let is_complaint = |line: &str| line.contains("cd:") && line.contains("o such file");
        self.verdict == Verdict::Failed && self.output.lines().take(2).any(is_complaint)
    }

    /// The failing tests and the lines that name the cause.
    fn failure(&self, record: &Record) -> String {
        let tests = self.failing_tests(record);
        let lines = if tests.is_empty() {
            gist(&self.output, MOST_LINES)
        } else {
            causes(&self.output, MOST_LINES)
        };
        tests + &record.quoted(&lines)
    }

    /// A line with their names, or nothing.
    fn failing_tests(&self, record: &Record) -> String {
        let tests = failing_tests(&self.output);
        let shown = tests.get(..MOST_TESTS).unwrap_or(&tests).join(", ");
        match tests.len() {
            0 => String::new(),
            count => record.language.pick(
                format!("  Failing ({count}): {shown}\n"),
                format!("  失败的测试（{count} 个）：{shown}\n"),
            ),
        }
    }
}

/// A model's report is left to speak for the checks, but for a failure that it does not quote.
fn is_told(run: &Run, record: &Record) -> bool {
    record.report.is_some_and(|report| {
        let lines = gist(&run.output, MOST_LINES);
        matches!(run.verdict, Verdict::Failed | Verdict::Doubtful)
            && !lines.is_empty()
            && lines.iter().all(|it| report.contains(it))
    })
}

fn entry(run: &Run, record: &Record) -> Entry {
    let language = record.language;
    let (seq, ending) = run.end;
    let mut result = match (run.verdict, record.label(ending)) {
        (Verdict::Passed, _) => format!("{} [{seq}]", language.pick("passed at", "通过于")),
        (Verdict::Failed, None) => language.pick(
            format!("its output at [{seq}] shows a failure"),
            format!("[{seq}] 的输出显示失败"),
        ),
        (Verdict::Untold, _) => language.pick(
            format!("its result at [{seq}] states no exit code, so a pass is not proved"),
            format!("[{seq}] 的结果未给出退出码，不能证明已通过"),
        ),
        (_, None) if run.step.ending == Ending::Background => language.pick(
            format!("its background job ended without an error at [{seq}], but its output is not all known"),
            format!("后台任务在 [{seq}] 正常结束，但未见完整输出"),
        ),
        (_, None) => language.pick(
            format!("no failure shows at [{seq}], but the exit code or part of the output is hidden"),
            format!("[{seq}] 未见失败，但退出码或部分输出不可见"),
        ),
        (_, Some(label)) => language.pick(format!("{label} at [{seq}]"), format!("{label}，见 [{seq}]")),
    };
    if run.verdict == Verdict::Doubtful {
        result += language.pick(
            ", perhaps only in another part of the command",
            "，但可能只是命令的其他部分失败",
        );
    }
    if let Some(id) = run.unread_job.map(|id| line(id, ID_BYTES)) {
        result += &language.pick(
            format!("; the output of job {id} is unread"),
            format!("；任务 {id} 的输出尚未读取"),
        );
    }
    if let Some(earlier) = &run.earlier {
        let (seq, _) = earlier.end;
        result += &language.pick(
            format!("; it had failed at [{seq}]"),
            format!("；此前在 [{seq}] 失败"),
        );
    }
    result += &match run.edits {
        0 => String::new(),
        1 => language.pick("; 1 edit since", "；此后有 1 次编辑").into(),
        edits => language.pick(
            format!("; {edits} edits since"),
            format!("；此后有 {edits} 次编辑"),
        ),
    };
    let head = format!("- {}: {result}\n", record.describe(run.step));

    // A run without proof leaves a failure standing, unless files were changed and it then ran to its end.
    let stands = |earlier: &&Run| run.verdict == Verdict::Unfinished || earlier.edits == run.edits;
    let detail = match (run.verdict, run.earlier.as_deref().filter(stands)) {
        // The later check may have run other tests, so the names stay.
        _ if run.is_overtaken => run.failing_tests(record),
        (_, Some(earlier)) => earlier.failure(record),
        (Verdict::Failed | Verdict::Doubtful, None) => run.failure(record),
        (Verdict::Unproved | Verdict::Untold, None) => record.quoted(&last_lines(&run.output, 1)),
        _ => String::new(),
    };
    Entry::new(run.step.answered.0, head + &detail)
}
