//! The work in hand: goal, plan, to-do list, notes, instructions to load again, and jobs.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::{Entry, Section};
use crate::digest::passage::Passage;
use crate::digest::quoting::line;
use crate::digest::record::Record;
use crate::digest::topic::Topic;
use crate::model::{Meaning, Notice, Seq, Todo, TodoStatus};
use crate::session::journal::{Arguments, Deed, Ending, Step};

/// What a goal, a plan or a note costs in brief. In a small room it gets a share, but never so little that it is all label.
const BRIEF_TOKENS: std::ops::RangeInclusive<u64> = 40..=150;
const BRIEF_SHARE: u64 = 12;
const TODO_BYTES: usize = 240;
const NAME_BYTES: usize = 200;

pub(super) fn sections(record: &Record) -> [Section; 5] {
    let plan = goal(record).into_iter().chain(plan(record)).collect();
    [
        Section::new(Topic::Plan, plan, record),
        todos(record),
        notes(record),
        instructions(record),
        jobs(record),
    ]
}

fn quotation(seq: Seq, label: &str, text: &str, record: &Record) -> Entry {
    let passage = Passage::new(format!("[{seq}] {label}"), text);
    let brief = record
        .scale
        .percent(BRIEF_SHARE)
        .clamp(*BRIEF_TOKENS.start(), *BRIEF_TOKENS.end());
    Entry::quoting(seq.0, passage, brief, record)
}

/// The host's own record outranks the calls, since the user can change the goal without one.
fn goal(record: &Record) -> Option<Entry> {
    let label = record.language.pick("Goal", "目标");
    let Some((seq, goal)) = &record.journal.goal else {
        let step =
            record.newest(|it| matches!(it.deed, Deed::Goal(_)) && it.ending == Ending::Done)?;
        let text = crate::digest::record::subject(step);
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
    let answer = record.output(step.answered).to_lowercase();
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
    Section::long(Topic::Todos, todos.len(), entries, record)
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
    let entries = notes
        .iter()
        .map(|(seq, label, text)| quotation(*seq, label, text, record));
    Section::long(Topic::Notes, notes.len(), entries, record)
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
    Section::new(Topic::Instructions, entries, record)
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
    Section::long(Topic::Jobs, jobs.len(), entries, record)
}
