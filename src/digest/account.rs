//! The course of the work: goal, plan, to-do list, actions, conclusions, and what earlier summaries said.

use super::call::Deed;
use super::files::Root;
use super::outcome::{Outcome, content};
use super::quoting::line;
use super::section::{Entry, Scale, Section};
use super::timeline::{Step, Timeline, words};
use super::wording::Topic;
use super::{Language, OPEN};
use crate::model::{Kind, Seq, Todo, TodoStatus};
use crate::text::redact;

const MAX_ACTIONS: usize = 40;
/// Among this many newest actions, routine ones are listed too.
const LAST_ACTIONS: usize = 10;
const MAX_DECLINED: usize = 12;
const MAX_CONCLUSIONS: usize = 12;
const MAX_SUMMARIES: usize = 12;
const MAX_TODOS: usize = 60;

pub(super) struct Account<'a> {
    pub timeline: &'a Timeline<'a>,
    pub root: &'a Root,
    pub scale: Scale,
    pub language: Language,
}

impl Account<'_> {
    /// The newest step of a kind, unless the model still sees it.
    fn newest(&self, is_it: impl Fn(&Step) -> bool) -> Option<&Step> {
        self.timeline
            .steps
            .iter()
            .find(|step| is_it(step))
            .filter(|step| !step.is_kept)
    }

    fn quotation(&self, seq: Seq, label: &str, text: &str, room: u64) -> Entry {
        let label = format!("[{seq}] {label}");
        Entry {
            place: seq.0,
            text: self.scale.quotation(label.trim_end(), text, room.max(50)),
        }
    }

    pub fn plan(&self) -> Section {
        let goal = self
            .newest(|step| matches!(step.deed, Deed::Goal(_)) && step.outcome == Outcome::Passed);
        let plan = self.newest(|step| matches!(step.deed, Deed::Plan(_)));
        let entries = goal.into_iter().chain(plan).map(|step| {
            let (english, chinese) = match (&step.deed, step.outcome) {
                (Deed::Goal(_), _) => ("goal", "目标"),
                (_, Outcome::Passed) => ("plan, approved", "计划（已批准）"),
                _ => (
                    "plan, proposed but not approved here",
                    "计划（已提出，当时未获批准）",
                ),
            };
            let room = self.scale.percent(7).min(1200);
            self.quotation(
                step.called,
                self.language.pick(english, chinese),
                step.deed.subject(),
                room,
            )
        });
        Section::new(Topic::Plan, entries)
    }

    /// Unfinished items have the first claim.
    pub fn todos(&self) -> Section {
        let written = self
            .timeline
            .steps
            .iter()
            .find_map(|step| match &step.deed {
                Deed::Todos(todos) if step.outcome == Outcome::Passed => Some((step, todos)),
                _ => None,
            });
        let start = self.timeline.originals.first().map(|node| node.origin.0);
        let logged = self
            .timeline
            .history
            .todos()
            .filter(|(seq, _)| Some(*seq) > start);
        let todos: &[Todo] = match (written, &logged) {
            (Some((step, _)), _) if step.is_kept => &[],
            (_, Some((_, todos))) | (Some((_, todos)), None) => todos,
            (None, None) => &[],
        };
        let mut items: Vec<_> = (0..).zip(todos).collect();
        items.sort_by_key(|(_, todo)| todo.status == TodoStatus::Completed);
        let entries = items.into_iter().take(MAX_TODOS).map(|(place, todo)| {
            let status = match todo.status {
                TodoStatus::Completed => self.language.pick("done", "已完成"),
                TodoStatus::InProgress => self.language.pick("in progress", "进行中"),
                TodoStatus::Pending => self.language.pick("pending", "待办"),
            };
            Entry {
                place,
                text: format!("- {status}: {}\n", line(&todo.content, 240)),
            }
        });
        Section {
            total: todos.len(),
            ..Section::new(Topic::Todos, entries)
        }
    }

    pub fn actions(&self) -> Section {
        let mut steps: Vec<_> = self
            .timeline
            .folded_steps()
            .filter(|step| step.is_recent)
            .collect();
        steps.retain(|step| !matches!(step.deed, Deed::Todos(_)));
        let same = |a: &&Step, b: &&Step| {
            (&a.tool, a.deed.subject(), a.outcome) == (&b.tool, b.deed.subject(), b.outcome)
        };
        let runs = steps.chunk_by(same).enumerate().filter_map(|(age, run)| {
            let step = run.first()?;
            // Searches are what an exploration consists of.
            let explores =
                self.timeline.is_rewind && !matches!(step.deed, Deed::Change(_) | Deed::Read(_));
            (age < LAST_ACTIONS || explores || !step.deed.is_routine()).then_some((step, run.len()))
        });
        let runs: Vec<_> = runs.take(MAX_ACTIONS).collect();
        let calls = self
            .timeline
            .originals
            .iter()
            .filter(|node| node.kind == Kind::Result)
            .count();
        let total = calls
            .saturating_sub(runs.iter().map(|(_, times)| times - 1).sum())
            .max(runs.len());
        Section {
            total,
            ..Section::new(
                Topic::Actions,
                runs.into_iter()
                    .map(|(step, times)| self.action(step, times)),
            )
        }
    }

    /// The reason is often the user's own, but it comes in a tool's result, so it stays apart from the requests.
    pub fn declined(&self) -> Section {
        let steps = self
            .timeline
            .folded_steps()
            .filter(|step| step.outcome == Outcome::Declined && !step.output.is_empty());
        let entries = steps.take(MAX_DECLINED).map(|step| {
            let reason = ["the user said:", "feedback:"]
                .iter()
                .find_map(|lead| step.output.split_once(lead));
            let reason = reason
                .map(|(_, reason)| format!("  > {}\n", line(reason, 500)))
                .unwrap_or_default();
            Entry {
                place: step.answered.0,
                text: format!("- [{}] {}\n{reason}", step.answered, self.call(step)),
            }
        });
        Section::new(Topic::Declined, entries)
    }

    fn call(&self, step: &Step) -> String {
        let (tool, subject) = match &step.deed {
            Deed::Change(path) => (self.language.pick("change", "修改"), &**path),
            Deed::Read(path) => (self.language.pick("read", "读取"), &**path),
            Deed::Plan(plan) => (&*step.tool, plan.trim().lines().next().unwrap_or_default()),
            deed => (&*step.tool, deed.subject()),
        };
        format!("{}: {}", line(tool, 60), self.root.line(subject, 140))
    }

    fn action(&self, step: &Step, times: usize) -> Entry {
        let seq = if matches!(step.deed, Deed::Change(_) | Deed::Plan(_)) {
            step.called
        } else {
            step.answered
        };
        let mut text = format!("- [{seq}] {}", self.call(step));
        if let Deed::Run {
            command,
            purpose: Some(purpose),
        } = &step.deed
            && command.len() > 140
        {
            text += &format!(" ({})", line(purpose, 100));
        }
        if times > 1 {
            text += &format!(" ×{times}");
        }
        text.extend(
            step.outcome
                .label(self.language)
                .map(|label| format!(" ({label})")),
        );
        // A short answer is cheaper to give than to recall.
        let answers = matches!(step.deed, Deed::Run { .. } | Deed::Other(_))
            && step.outcome == Outcome::Passed;
        if answers && step.output.len() <= 200 && !self.timeline.is_rewind {
            let answer = content(&redact(&step.output))
                .collect::<Vec<_>>()
                .join(" | ");
            text.extend(
                (!answer.is_empty()).then(|| format!(" → {}", self.root.line(&answer, 300))),
            );
        }
        Entry {
            place: step.answered.0,
            text: text + "\n",
        }
    }

    /// The latest remarks, the replies that ended a turn, and what subagents reported.
    pub fn conclusions(&self) -> Section {
        let replies = self
            .timeline
            .recent
            .iter()
            .filter(|said| !said.is_kept && said.node.kind == Kind::Assistant);
        let replies = replies
            .map(|said| (said.node, words(&said.message)))
            .filter(|(_, text)| !text.trim().is_empty());
        let telling = replies.enumerate().filter(|(age, (node, text))| {
            *age == 0 || node.calls.is_empty() && text.len() > 40 || *age < 10 && text.len() > 200
        });
        let mut found: Vec<_> = telling
            .take(MAX_CONCLUSIONS)
            .map(|(_, (node, text))| (node.seq, "", text))
            .collect();
        let delegated = self.timeline.folded_steps().filter(|step| {
            matches!(step.deed, Deed::Delegate(_))
                && step.outcome == Outcome::Passed
                && step.output.len() > 400
        });
        let subagent = self.language.pick("from a subagent", "来自子代理");
        found.extend(
            delegated
                .take(2)
                .map(|step| (step.answered, subagent, step.output.clone())),
        );
        found.sort_by_cached_key(|(seq, ..)| std::cmp::Reverse(*seq));
        let entries = found.iter().enumerate().map(|(age, (seq, label, text))| {
            let room = if age < 4 {
                self.scale.percent(5).min(700)
            } else {
                self.scale.percent(3).min(300)
            };
            self.quotation(*seq, label, text, room)
        });
        Section::new(Topic::Conclusions, entries)
    }

    /// The reports of rewinds and the newest summary, which was written from the older ones.
    pub fn summaries(&self) -> Section {
        let nodes = self.timeline.originals.iter().rev();
        let newest = nodes
            .clone()
            .find(|node| node.kind == Kind::Summary && node.shadowed.len() > 1)
            .map(|node| node.seq);
        let nodes = nodes.filter(|node| {
            node.kind == Kind::Report || node.kind == Kind::Summary && Some(node.seq) >= newest
        });
        let texts = nodes.take(MAX_SUMMARIES).filter_map(|node| {
            Some((
                node,
                own_words(words(&self.timeline.history.message(node)?)),
            ))
            .filter(|(_, text)| !text.is_empty())
        });
        let texts: Vec<_> = texts.collect();
        let room = (self.scale.percent(18) / texts.len().clamp(1, 4) as u64).min(3000);
        let entries = texts.iter().map(|(node, text)| {
            let label = format!("seq {}-{}", node.origin.0, node.origin.1);
            self.quotation(node.seq, &label, text, room)
        });
        Section::new(Topic::Summaries, entries)
    }
}

/// Of a text that ctxfold framed, only the objective and a model's report: the rest is rebuilt from the events.
fn own_words(text: String) -> String {
    if !text.starts_with(OPEN) {
        return text;
    }
    let titles = [Language::En, Language::Zh]
        .map(|it| [Topic::Objective.title(it), Topic::Report.title(it)]);
    let sections = text
        .split("\n## ")
        .filter_map(|section| section.split_once('\n'));
    let bodies = sections
        .filter(|(title, _)| titles.as_flattened().contains(title))
        .map(|(_, body)| body);
    let quoted = bodies
        .flat_map(str::lines)
        .filter_map(|line| line.strip_prefix("> "));
    quoted.collect::<Vec<_>>().join("\n")
}
