//! `list`.

use std::cmp::Ordering;
use std::path::Path;

use ctxfold::hosts::About;
use ctxfold::{Config, Source as LimitSource, State, Status};
use serde::Serialize;
use serde_json::json;

use super::hints::{stray_lines, window_wanted};
use super::scan::{scan, sessions};
use crate::clock;
use crate::error::{Kind, Result};
use crate::home::{Found, homes, misplaced, strays_near};
use crate::report::Report;
use crate::session::{HostLog, Session};
use crate::store::{Keep, Source, is_held};
use crate::terminal::{BAD, BOLD, clip, headings, paint, quoted, safe, state_word, table};

const TITLE_COLUMNS: usize = 32;
const PROJECT_COLUMNS: usize = 16;
const WHY_COLUMNS: usize = 44;
/// An id up to this long was chosen by somebody, and is shown whole.
const NAME_CHARS: usize = 24;
/// How much of a longer, random id is shown: the first group of a UUID.
const RANDOM_CHARS: usize = 8;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    /// As the path declares it.
    id: String,
    host: &'static str,
    path: String,
    title: Option<String>,
    project: Option<String>,
    subagent: bool,
    /// Milliseconds since 1970.
    updated_at: u64,
    tokens: Option<u64>,
    window_tokens: Option<u64>,
    occupancy: Option<f64>,
    state: Verdict,
    /// In a few words, what is wrong with it.
    why: Option<String>,
    /// Its rescue needs `--window`.
    #[serde(skip)]
    wants_window: bool,
    open: bool,
    damage: Option<String>,
    /// That its last turn failed, if nothing has been done about it.
    unresolved: Option<String>,
    /// Why it cannot be read.
    error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Unreadable,
    #[serde(untagged)]
    Read(State),
}

pub fn list(dir: Option<&Path>) -> Result<Report> {
    let is_home = dir.is_none();
    let config = Config::default();
    let scanned = scan(sessions(dir)?, |log| {
        let source = Source::open(&log.path)?;
        let mut session = HostLog::read(log.host, source, &config, None, Keep::Nothing)?;
        let status = session.status(false)?;
        let why = why(&status, &session);
        let wants_window = window_wanted(&status.window, &session.file()).is_some();
        Ok((status, session.about().clone(), (why, wants_window)))
    });
    let mut strays = strays_near(dir);
    let mut entries = Vec::new();
    for (log, read) in scanned {
        let header = read.as_ref().ok().map(|(_, header, _)| header);
        strays.extend(header.and_then(|header| misplaced(&log.path, header)));
        entries.push(Entry::new(&log, read));
    }
    entries.sort_by(Entry::worst_first);

    let ids = Ids::new(&entries);
    let text = match entries.first() {
        Some(worst) => {
            let mut next = next_step(worst, &ids, is_home).unwrap_or_default();
            let is_stuck = |entry: &&Entry| entry.state == Verdict::Read(State::Stuck);
            if is_home && entries.iter().filter(is_stuck).count() > 1 {
                let command = paint(BOLD, "ctxfold rescue --all");
                next += &format!("For all that are stuck: {command}\n");
            }
            render(&entries, &ids) + &unreadable_lines(&entries) + &stray_lines(&strays) + &next
        }
        None => {
            let place = dir.map_or_else(homes, |dir| dir.display().to_string());
            let none =
                format!("No sessions in {place}: no file there is the log of a known host.\n");
            safe(&none) + &stray_lines(&strays)
        }
    };
    let json = json!({ "sessions": entries, "strays": strays });
    Ok(Report::done(text, json))
}

impl Entry {
    fn new(found: &Found, read: Result<(Status, About, (Option<String>, bool))>) -> Self {
        let log = &found.path;
        let modified = log.metadata().and_then(|metadata| metadata.modified());
        let unread = Self {
            id: found.id.clone(),
            host: found.host.name(),
            path: log.to_string_lossy().into_owned(),
            title: None,
            project: None,
            subagent: false,
            updated_at: modified.map_or(0, clock::milliseconds),
            tokens: None,
            window_tokens: None,
            occupancy: None,
            state: Verdict::Unreadable,
            why: None,
            wants_window: false,
            open: is_held(log),
            damage: None,
            unresolved: None,
            error: None,
        };
        match read {
            Ok((status, header, (why, wants_window))) => Self {
                why,
                wants_window,
                title: status.title,
                project: header.cwd,
                subagent: header.is_subagent,
                updated_at: match status.updated_at {
                    0 => unread.updated_at,
                    time => time,
                },
                tokens: Some(status.derived_tokens),
                window_tokens: Some(status.window.window_tokens),
                occupancy: Some(status.occupancy),
                state: Verdict::Read(status.state),
                damage: status.damage,
                unresolved: status.unresolved,
                ..unread
            },
            Err(error) if error.kind == Kind::Damaged => Self {
                state: Verdict::Read(State::Damaged),
                damage: Some(error.message),
                ..unread
            },
            Err(error) => Self {
                error: Some(error.message),
                ..unread
            },
        }
    }

    /// By state, then the fullest, then the newest. What cannot be read follows what is known to be stuck.
    fn worst_first(&self, other: &Self) -> Ordering {
        let rank = |entry: &Self| match entry.state {
            Verdict::Read(state) => (state, false),
            Verdict::Unreadable => (State::Stuck, true),
        };
        let fullness = |entry: &Self| entry.occupancy.unwrap_or(f64::INFINITY);
        let by_state = rank(self).cmp(&rank(other));
        by_state
            .then(fullness(other).total_cmp(&fullness(self)))
            .then(other.updated_at.cmp(&self.updated_at))
    }

    fn cells(&self, ids: &Ids) -> Vec<String> {
        let (word, style) = match self.state {
            Verdict::Read(state) => state_word(state),
            Verdict::Unreadable => ("cannot be read", BAD),
        };
        let state = match (self.state, self.open) {
            (Verdict::Read(State::Fine), true) => "open in a host".into(),
            (_, true) => format!("{word}, open"),
            (_, false) => word.into(),
        };
        let mark = if self.subagent { "(subagent) " } else { "" };
        let title = format!("{mark}{}", self.title.as_deref().unwrap_or("-"));
        let cwd = self.project.as_deref().unwrap_or_default();
        let project = cwd.rsplit(['/', '\\']).find(|name| !name.is_empty());
        let size = match self.tokens.zip(self.window_tokens) {
            Some((tokens, window)) => format!("{} / {}", kilo(tokens), kilo(window)),
            None => "-".into(),
        };
        let share = self.occupancy.map(|share| format!("{:.0}%", share * 100.0));
        vec![
            paint(style, state),
            self.host.into(),
            safe(&ids.short(&self.id)),
            clip(&title, TITLE_COLUMNS),
            clip(project.unwrap_or("-"), PROJECT_COLUMNS),
            age(self.updated_at),
            size,
            share.unwrap_or_default(),
            clip(self.why.as_deref().unwrap_or_default(), WHY_COLUMNS),
        ]
    }
}

fn why(status: &Status, session: &dyn Session) -> Option<String> {
    let failure = status.detected.as_ref();
    match status.state {
        State::Damaged => return status.damage.clone(),
        State::Failed => return failure.map(|it| it.message.clone()),
        State::Stuck => {}
        _ => return None,
    }
    let limit = &status.window;
    let largest = session.nodes().into_iter().map(|node| node.tokens).max();
    // A smaller one would not have brought the session down by itself.
    let what = match largest.filter(|tokens| *tokens > limit.window_tokens / 2) {
        _ if failure.is_some_and(|it| it.reading.image.is_some()) => {
            return Some("an image was refused".into());
        }
        Some(tokens) => format!("one message of {}", kilo(tokens)),
        None => "history too long".into(),
    };
    Some(match limit.source {
        LimitSource::Refused => format!("{what}; limit not stated"),
        _ if failure.is_some_and(|it| it.overflow) => format!("{what}; refused"),
        _ => what,
    })
}

fn age(updated_at: u64) -> String {
    let minutes = clock::now().saturating_sub(updated_at) / 60_000;
    match minutes / 60 {
        0 => format!("{minutes}m"),
        hours @ ..48 => format!("{hours}h"),
        hours => format!("{}d", hours / 24),
    }
}

fn kilo(tokens: u64) -> String {
    if tokens < 1_000_000 {
        format!("{}k", ((tokens + 500) / 1000).max(1))
    } else {
        format!("{:.1}m", tokens as f64 / 1e6)
    }
}

/// Every listed id, sorted.
struct Ids<'a>(Vec<&'a str>);

impl<'a> Ids<'a> {
    fn new(entries: &'a [Entry]) -> Self {
        let mut ids: Vec<&str> = entries.iter().map(|entry| entry.id.as_str()).collect();
        ids.sort_unstable();
        Self(ids)
    }

    fn neighbours(&self, id: &str) -> impl Iterator<Item = &&str> {
        let at = self.0.partition_point(|other| *other < id);
        let before = at.checked_sub(1).and_then(|at| self.0.get(at));
        before.into_iter().chain(self.0.get(at + 1))
    }

    /// The start of an id, long enough to tell it from every other.
    fn short(&self, id: &str) -> String {
        let shared = |other: &&str| {
            let pairs = id.chars().zip(other.chars());
            pairs.take_while(|(ours, theirs)| ours == theirs).count()
        };
        let needed = self.neighbours(id).map(shared).max().unwrap_or(0) + 1;
        let usual = match id.strip_prefix("session-") {
            _ if id.len() <= NAME_CHARS => NAME_CHARS,
            Some(random) => id.len() - random.len() + RANDOM_CHARS,
            None => RANDOM_CHARS,
        };
        id.chars().take(needed.max(usual)).collect()
    }

    /// Whether typing the folder's name finds this session. An escaped name is not its id.
    fn can_be_typed(&self, id: &str) -> bool {
        !id.contains('~') && self.neighbours(id).all(|other| *other != id)
    }
}

fn render(entries: &[Entry], ids: &Ids) -> String {
    let has_trouble = entries.iter().any(|entry| entry.why.is_some());
    let why = if has_trouble { "why" } else { "" };
    let header = headings(&[
        "state", "host", "id", "title", "project", "age", "tokens", "", why,
    ]);
    let rows = entries.iter().map(|entry| entry.cells(ids));
    table([header].into_iter().chain(rows), &[5, 6, 7])
}

fn unreadable_lines(entries: &[Entry]) -> String {
    let errors = entries.iter().filter_map(|entry| entry.error.as_deref());
    errors.map(|error| format!("\n{}\n", safe(error))).collect()
}

fn next_step(entry: &Entry, ids: &Ids, is_home: bool) -> Option<String> {
    let name = match entry.state {
        Verdict::Read(State::Damaged) => "check",
        Verdict::Read(State::Stuck) if entry.wants_window => "status",
        Verdict::Read(State::Stuck) => "rescue",
        Verdict::Read(State::Failed | State::NearLimit) => "status",
        _ => return None,
    };
    let log = if is_home && ids.can_be_typed(&entry.id) {
        ids.short(&entry.id)
    } else {
        entry.path.clone()
    };
    let command = paint(BOLD, format!("ctxfold {name} {}", quoted(&log)));
    Some(format!("\nNext, for the first: {command}\n"))
}
