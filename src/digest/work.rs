//! The work in hand: goal, plan, to-do list, notes, instructions to load again, jobs, and what subagents reported.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::passage::Passage;
use super::quoting::line;
use super::record::Record;
use super::section::{Entry, Section, Topic};
use crate::model::{Meaning, Notice, Seq, Todo, TodoStatus};
use crate::session::journal::{Arguments, Deed, Ending, Step};

/// What a goal, a plan or a report costs in brief, and at most. None takes more than this percentage of the room.
const BRIEF_TOKENS: u64 = 150;
const FULL_TOKENS: u64 = 1500;
const FULL_SHARE: u64 = 12;
/// Below this a quotation is all label.
const LEAST_TOKENS: u64 = 40;
const TODO_BYTES: usize = 240;
const NAME_BYTES: usize = 200;
/// Older reports have been acted on, and recall still finds them. A subagent often sends two: its result, and its last words.
const MOST_REPORTS: usize = 8;

pub(super) fn sections(record: &Record) -> [Section; 6] {
    let plan = goal(record).into_iter().chain(plan(record)).collect();
    [
        record.section(Topic::Plan, plan),
        todos(record),
        notes(record),
        instructions(record),
        jobs(record),
        reports(record),
    ]
}

fn quotation(seq: Seq, label: &str, text: &str, record: &Record) -> Entry {
    let passage = Passage::new(format!("[{seq}] {label}"), text);
    let full = record
        .scale
        .percent(FULL_SHARE)
        .clamp(LEAST_TOKENS, FULL_TOKENS);
    Entry::new(seq.0, passage.within(full.min(BRIEF_TOKENS), record.scale))
        .or_fuller(passage.within(full, record.scale))
}

/// The host's own record outranks the calls, since the user can change the goal without one.
fn goal(record: &Record) -> Option<Entry> {
    let label = record.language.pick("Goal", "目标");
    let Some((seq, goal)) = &record.journal.goal else {
        let step =
            record.newest(|it| matches!(it.deed, Deed::Goal(_)) && it.ending == Ending::Done)?;
        let text = super::record::subject(step);
        return Some(quotation(step.called, &format!("{label}:"), text, record));
    };
    let goal = goal
        .as_ref()
        .filter(|_| !record.is_rewind || record.holds(*seq))?;
    let label = format!("{label} ({}):", line(&goal.phase, NAME_BYTES));
    Some(quotation(*seq, &label, &goal.text, record))
}

fn plan(record: &Record) -> Option<Entry> {
    let step = record.newest(|step| step.deed == Deed::Plan)?;
    let text = Arguments::new(&record.arguments(step)?).text(&["plan"])?;
    let answer = record.words(step.answered).to_lowercase();
    let approvals = [
        "plan approved",
        "user has approved",
        "user approved",
        "approved",
    ];
    let is_approved = approvals.iter().any(|words| answer.starts_with(words));
    let seq = step.answered;
    let label = match step.ending {
        Ending::Done if is_approved => record.language.pick(
            format!("Plan, approved at [{seq}]; steps may be done since:"),
            format!("计划，在 [{seq}] 获得批准；部分步骤可能已完成："),
        ),
        Ending::Declined => record.language.pick(
            format!("Plan, not approved at [{seq}]:"),
            format!("计划，在 [{seq}] 未获批准："),
        ),
        _ => record
            .language
            .pick("Plan, only proposed:", "计划，仅为提议：")
            .into(),
    };
    Some(quotation(step.called, &label, &text, record))
}

/// Unfinished items have the first claim.
fn todos(record: &Record) -> Section {
    let todos = written_todos(record).unwrap_or_else(|| added_todos(record));
    let mut items: Vec<_> = (0..).zip(&todos).collect();
    items.sort_by_key(|(_, todo)| todo.status == TodoStatus::Completed);
    let entries = items.into_iter().map(|(place, todo)| {
        let status = match todo.status {
            TodoStatus::Completed => record.language.pick("done", "已完成"),
            TodoStatus::InProgress => record.language.pick("in progress", "进行中"),
            TodoStatus::Pending => record.language.pick("pending", "待办"),
        };
        Entry::new(
            place,
            format!("- {status}: {}\n", line(&todo.content, TODO_BYTES)),
        )
    });
    record.long_section(Topic::Todos, todos.len(), entries)
}

/// The newest list that was written whole. It is empty while the model still sees it.
fn written_todos(record: &Record) -> Option<Vec<Todo>> {
    #[derive(Deserialize)]
    struct Item {
        content: String,
        status: TodoStatus,
    }
    let writes =
        |(_, step): &(usize, &Step)| step.deed == Deed::Todos && step.ending == Ending::Done;
    let step = record.steps().rfind(writes).map(|(_, step)| step);
    if step.is_some_and(|step| !record.holds(step.called)) {
        return Some(Vec::new());
    }
    if let Some((_, todos)) = record
        .history
        .todos()
        .filter(|(seq, _)| *seq > record.ends().0)
    {
        return Some(todos);
    }
    let items: Vec<Item> = Arguments::new(&record.arguments(step?)?).get("todos")?;
    let todo = |Item { content, status }| Todo { content, status };
    Some(items.into_iter().map(todo).collect())
}

/// A list that is built one call at a time. Items are added and updated by their ids.
fn added_todos(record: &Record) -> Vec<Todo> {
    let mut todos = Vec::new();
    let mut updates = std::collections::BTreeMap::new();
    for (_, step) in record
        .steps()
        .rev()
        .filter(|(_, it)| it.ending == Ending::Done)
    {
        match &step.deed {
            Deed::UpdateTodo { id, status } => _ = updates.entry(id).or_insert(*status),
            Deed::AddTodo { content, id } => {
                let status = updates.remove(id).unwrap_or(Some(TodoStatus::Pending));
                let status = status.filter(|_| record.holds(step.called));
                let content = format!("#{id} {content}");
                todos.extend(status.map(|status| Todo { content, status }));
            }
            _ => {}
        }
    }
    todos.reverse();
    todos
}

/// The user's have the first claim, then the newest. A note that is written again stands once.
fn notes(record: &Record) -> Section {
    let (users, agents) = record.language.pick(
        ("The user's note:", "Your note:"),
        ("用户的笔记：", "你的笔记："),
    );
    let (first, _) = record.ends();
    let given = record.history.user_notes();
    let given = given
        .iter()
        .rev()
        .filter(|(seq, _)| !record.is_rewind || *seq > first);
    let mut notes: Vec<_> = given.map(|(seq, text)| (*seq, users, text)).collect();
    let mut known = BTreeSet::new();
    for (_, step) in record.steps().rev() {
        if let Deed::Note(text) = &step.deed
            && !matches!(step.ending, Ending::Failed(_) | Ending::Declined)
            && known.insert(text)
            && record.holds(step.called)
        {
            notes.push((step.called, agents, text));
        }
    }
    let entries = notes.iter().map(|(seq, label, text)| {
        let passage = Passage::new(format!("[{seq}] {label}"), text);
        Entry::new(seq.0, passage.within(BRIEF_TOKENS, record.scale)).or_fuller(passage.whole())
    });
    record.long_section(Topic::Notes, notes.len(), entries)
}

/// The skills and rules whose newest text is folded.
fn instructions(record: &Record) -> Section {
    let mut known = BTreeSet::new();
    let mut entries = Vec::new();
    for (seq, Notice { meaning, about }) in record.journal.notices.iter().rev() {
        let kind = match meaning {
            Meaning::Skill => record.language.pick("skill", "技能"),
            Meaning::Rules => record.language.pick("rules", "规则"),
            _ => continue,
        };
        if known.insert((meaning, about)) && record.holds(*seq) {
            let text = format!("- [{seq}] {kind} {}\n", line(about, NAME_BYTES));
            entries.push(Entry::new(seq.0, text));
        }
    }
    record.section(Topic::Instructions, entries)
}

fn jobs(record: &Record) -> Section {
    let running = record
        .journal
        .jobs
        .iter()
        .rev()
        .filter(|(_, job)| job.end.is_none());
    let started = running.filter_map(|(index, job)| Some((record.journal.steps.get(*index)?, job)));
    let jobs: Vec<_> = started
        .filter(|(step, _)| record.holds(step.called))
        .collect();
    let entries = jobs.iter().map(|(step, job)| {
        let doubt = if record.journal.reopened > Some(step.answered) {
            record.language.pick(
                " (the session was reopened since, so it may be gone)",
                "（此后会话被重新打开，任务可能已不存在）",
            )
        } else {
            ""
        };
        let (seq, id) = (step.answered, line(&job.id, NAME_BYTES));
        Entry::new(
            seq.0,
            format!("- [{seq}] {id}: {}{doubt}\n", record.describe(step)),
        )
    });
    record.long_section(Topic::Jobs, jobs.len(), entries)
}

/// A report is a notice, or the result of a call that waited for it.
fn reports(record: &Record) -> Section {
    let journal = record.journal;
    let task_of = |id: &str| {
        let (index, _) = journal.jobs.iter().rfind(|(_, job)| job.id == id)?;
        journal.steps.get(*index)
    };
    let notices = journal.notices.iter().rev();
    let sent = notices.filter(|(seq, it)| it.meaning == Meaning::Report && record.holds(*seq));
    let sent = sent
        .take(MOST_REPORTS)
        .map(|(seq, it)| (*seq, task_of(&it.about)));
    let steps = record.steps().rev().map(|(_, step)| step);
    let awaited = steps.filter(|step| {
        matches!(step.deed, Deed::Delegate(_))
            && step.ending == Ending::Done
            && record.holds(step.called)
    });
    let awaited = awaited
        .take(MOST_REPORTS)
        .map(|step| (step.answered, Some(step)));
    let mut reports: Vec<_> = sent.chain(awaited).collect();
    reports.sort_by_key(|(seq, _)| std::cmp::Reverse(*seq));
    reports.truncate(MOST_REPORTS);
    let entries = reports.into_iter().map(|(seq, step)| {
        let task = step.map(|step| record.describe(step));
        let task = task.unwrap_or(record.language.pick("A subagent", "子代理").into());
        quotation(seq, &format!("{task}:"), &record.words(seq), record)
    });
    record.section(Topic::Subagents, entries.collect())
}
