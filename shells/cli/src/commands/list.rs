//! `list`.

use std::cmp::Reverse;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::time::{SystemTime, UNIX_EPOCH};

use ctxfold::{Config, State};
use serde::Serialize;
use serde_json::json;

use super::repair::add_file_damage;
use crate::Report;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::store::{Keep, home, is_held, sessions_under};
use crate::terminal::{BOLD, clip, paint, quoted, safe, state_word, table};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    /// The session folder's name.
    id: String,
    path: String,
    title: Option<String>,
    project: Option<String>,
    /// Milliseconds since 1970.
    updated_at: u64,
    tokens: Option<u64>,
    window_tokens: Option<u64>,
    occupancy: Option<f64>,
    state: State,
    open: bool,
    damage: Option<String>,
}

pub fn list(dir: Option<PathBuf>) -> Result<Report> {
    let is_home = dir.is_none();
    let dir = dir.unwrap_or_else(home);
    if !dir.is_dir() {
        return Err(Error::unreadable(
            &dir,
            "no such folder; set DSH_HOME, or name the folder that holds the sessions",
        ));
    }
    let mut entries = scan(&sessions_under(&dir));
    entries
        .sort_by_cached_key(|entry| (entry.state, Reverse(entry.updated_at), entry.path.clone()));
    let text = if entries.is_empty() {
        safe(&format!(
            "No sessions in {}: no folder there holds a file such as session.v4.jsonl.zstd.\n",
            dir.display()
        ))
    } else {
        render(&entries, is_home)
    };
    Ok(Report {
        text,
        json: json!({ "ok": true, "sessions": entries }),
        ok: true,
    })
}

fn scan(logs: &[PathBuf]) -> Vec<Entry> {
    let (queue, config) = (Mutex::new(logs.iter()), Config::default());
    let progress = |line: &str| {
        std::io::stderr()
            .is_terminal()
            .then(|| write!(std::io::stderr(), "\r{line:<40}\r"))
    };
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            let (sender, queue, config) = (sender.clone(), &queue, &config);
            let next = move || queue.lock().ok()?.next();
            scope.spawn(move || {
                std::iter::from_fn(next).try_for_each(|log| sender.send(entry(log, config)).ok())
            });
        }
        drop(sender);
        let counted = receiver
            .into_iter()
            .zip(1..)
            .inspect(|(_, done)| _ = progress(&format!("Read {done} of {} sessions", logs.len())));
        let entries = counted.map(|(entry, _)| entry).collect();
        progress("");
        entries
    })
}

fn entry(log: &Path, config: &Config) -> Entry {
    let mut entry = Entry {
        id: log
            .parent()
            .and_then(Path::file_name)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        path: log.to_string_lossy().into_owned(),
        title: None,
        project: None,
        updated_at: log
            .metadata()
            .and_then(|metadata| metadata.modified())
            .map_or(0, milliseconds),
        tokens: None,
        window_tokens: None,
        occupancy: None,
        state: State::Damaged,
        open: is_held(log),
        damage: None,
    };
    let read = Session::read(log, config, None, Keep::Nothing)
        .and_then(|mut session| Ok((session.status(false)?, session)));
    match read {
        Ok((mut status, session)) => {
            add_file_damage(&mut status, &session.events.file);
            (entry.title, entry.project, entry.state, entry.damage) = (
                status.title,
                session.header.cwd,
                status.state,
                status.damage,
            );
            (entry.tokens, entry.window_tokens, entry.occupancy) = (
                Some(status.derived_tokens),
                Some(status.window.window_tokens),
                Some(status.occupancy),
            );
            entry.updated_at = Some(status.updated_at)
                .filter(|time| *time > 0)
                .unwrap_or(entry.updated_at);
        }
        Err(error) => entry.damage = Some(error.message),
    }
    entry
}

fn milliseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as u64)
}

fn age(updated_at: u64) -> String {
    match milliseconds(SystemTime::now()).saturating_sub(updated_at) / 60_000 {
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..2880 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}

/// The start of an id, long enough to tell it from every other.
fn short_id(id: &str, sorted: &[&str]) -> String {
    let at = sorted.partition_point(|other| *other < id);
    let shared = |other: &&str| {
        id.chars()
            .zip(other.chars())
            .take_while(|(a, b)| a == b)
            .count()
    };
    let needed = [at.wrapping_sub(1), at + 1]
        .iter()
        .filter_map(|at| sorted.get(*at))
        .map(shared)
        .max()
        .unwrap_or(0)
        + 1;
    let usual = if id.len() <= 24 {
        24
    } else if id.starts_with("session-") {
        16
    } else {
        8
    };
    id.chars().take(needed.max(usual)).collect()
}

fn render(entries: &[Entry], is_home: bool) -> String {
    let mut ids: Vec<&str> = entries.iter().map(|entry| entry.id.as_str()).collect();
    ids.sort_unstable();
    let kilo = |tokens: u64| {
        if tokens < 1_000_000 {
            format!("{}k", tokens.div_ceil(1000))
        } else {
            format!("{:.1}m", tokens as f64 / 1e6)
        }
    };
    let row = |entry: &Entry| {
        let (word, style) = state_word(entry.state);
        let state = match (entry.state, entry.open) {
            (State::Fine, true) => "open in a host".into(),
            (_, true) => format!("{word}, open"),
            (_, false) => word.into(),
        };
        let project = entry
            .project
            .as_deref()
            .and_then(|cwd| cwd.rsplit(['/', '\\']).find(|name| !name.is_empty()));
        vec![
            paint(style, state),
            safe(&short_id(&entry.id, &ids)),
            clip(entry.title.as_deref().unwrap_or("-"), 32),
            clip(project.unwrap_or("-"), 16),
            age(entry.updated_at),
            entry
                .tokens
                .zip(entry.window_tokens)
                .map_or("-".into(), |(tokens, window)| {
                    format!("{} / {}", kilo(tokens), kilo(window))
                }),
            entry
                .occupancy
                .map_or(String::new(), |share| format!("{:.0}%", share * 100.0)),
        ]
    };
    let header = ["state", "id", "title", "project", "age", "tokens", ""]
        .map(|title| paint(BOLD, title))
        .to_vec();
    let next = |entry: &Entry| {
        let name = match entry.state {
            State::Damaged => "check",
            State::Stuck => "rescue",
            State::NearLimit => "status",
            _ => return None,
        };
        let is_named_by_id = is_home
            && !entry.id.contains('~')
            && ids.iter().filter(|id| **id == entry.id).count() == 1;
        let log = if is_named_by_id {
            short_id(&entry.id, &ids)
        } else {
            entry.path.clone()
        };
        Some(format!(
            "\nNext, for the first: {}\n",
            paint(BOLD, format!("ctxfold {name} {}", quoted(&log)))
        ))
    };
    let rows: Vec<_> = [header]
        .into_iter()
        .chain(entries.iter().map(row))
        .collect();
    table(&rows, &[4, 5, 6]) + &entries.first().and_then(next).unwrap_or_default()
}
