//! What a rescue keeps of recorded sessions, beside two baselines of the same size.
//!
//! `cargo bench --bench retention -- LOGS [DIGESTS]` replays every log under the folder `LOGS`, rescues it at
//! several points, and looks for what the agent really went on to use. Each digest is saved in `DIGESTS`.

use std::collections::BTreeSet;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use ctxfold::text::estimate;
use ctxfold::{Command, Config, Header, Host, Input, Machine, Reply};
use regex::{Regex, RegexBuilder};
use serde_json::{Value, json};

type Fallible<T> = Result<T, Box<dyn Error>>;

/// How many messages after a rescue are searched for names.
const HORIZON: usize = 60;
const METHODS: [&str; 3] = ["ctxfold", "sliding window", "masked results"];

#[derive(Clone, Copy, PartialEq)]
enum Role {
    User,
    Assistant,
    Tool,
    Host,
}

struct Message {
    row: usize,
    role: Role,
    text: String,
    /// Each call's tool and arguments.
    calls: Vec<(String, Value)>,
}

impl Message {
    fn parse(row: usize, event: &Value) -> Option<Self> {
        event.get("surfaceOp")?;
        let message = event.pointer("/data/message").or(event.get("data"))?;
        let role = match event.get("type")?.as_str()? {
            "assistant/message" => Role::Assistant,
            "tool/result" => Role::Tool,
            _ if message
                .pointer("/source/kind")
                .is_some_and(|kind| kind == "user") =>
            {
                Role::User
            }
            _ => Role::Host,
        };
        let mut parsed = Self {
            row,
            role,
            text: String::new(),
            calls: Vec::new(),
        };
        parsed.add_blocks(message);
        Some(parsed)
    }

    fn add_blocks(&mut self, parent: &Value) {
        for block in parent
            .get("content")
            .and_then(Value::as_array)
            .into_iter()
            .flatten()
        {
            let field = |name: &str| block.get(name).and_then(Value::as_str);
            self.text.extend(
                field("text")
                    .or(field("arguments"))
                    .into_iter()
                    .chain(["\n"]),
            );
            if let Some((tool, arguments)) = field("name").zip(field("arguments")) {
                self.calls.push((
                    tool.to_lowercase(),
                    serde_json::from_str(arguments).unwrap_or_default(),
                ));
            }
            self.add_blocks(block);
        }
    }
}

fn size(text: &str) -> u64 {
    estimate(text) + 4
}

/// A text without its quotation marks at the starts of lines, and with single spaces.
fn flatten(text: &str) -> String {
    let lines = text
        .lines()
        .map(|line| line.trim_start_matches(['>', '|', ' ', '\t']));
    lines
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ")
}

/// Names in coming calls that appeared before the rescue, and in no result or request since.
fn needed_names(name: &Regex, past: &[Message], future: &[Message]) -> BTreeSet<String> {
    let names = |text: &str| -> Vec<String> {
        name.find_iter(text)
            .filter(|it| it.len() >= 7)
            .map(|it| it.as_str().to_owned())
            .collect()
    };
    let mut only_in_past: BTreeSet<_> = past
        .iter()
        .flat_map(|message| names(&message.text))
        .collect();
    let mut needed = BTreeSet::new();
    for message in future.iter().take(HORIZON) {
        let arguments = message
            .calls
            .iter()
            .filter_map(|(_, arguments)| arguments.as_object())
            .flatten();
        let used = arguments
            .flat_map(|(_, it)| names(&it.as_str().map_or_else(|| it.to_string(), str::to_owned)));
        needed.extend(used.filter(|name| only_in_past.contains(name)));
        if message.role != Role::Assistant {
            names(&message.text)
                .iter()
                .for_each(|name| _ = only_in_past.remove(name));
        }
    }
    needed
}

fn short_requests(past: &[Message]) -> BTreeSet<String> {
    let texts = past
        .iter()
        .filter(|message| message.role == Role::User)
        .map(|message| flatten(&message.text));
    texts
        .filter(|text| (20..=400).contains(&text.chars().count()) && !text.starts_with(['<', '[']))
        .collect()
}

fn edited_files(past: &[Message]) -> BTreeSet<String> {
    let edits = past
        .iter()
        .flat_map(|message| &message.calls)
        .filter(|(tool, arguments)| {
            let command = arguments.get("command").and_then(Value::as_str);
            matches!(&**tool, "edit" | "multiedit" | "write")
                || matches!(command, Some("create" | "str_replace" | "insert"))
        });
    let paths = edits.filter_map(|(_, it)| it.get("file_path").or(it.get("path"))?.as_str());
    paths
        .filter_map(|path| path.rsplit('/').next())
        .map(str::to_owned)
        .collect()
}

/// The first message, and as many of the newest as fit.
fn sliding_window(texts: &[&str], budget: u64) -> String {
    let mut spent = 0;
    let ordered = texts.iter().take(1).chain(texts.iter().skip(1).rev());
    let fitting = ordered.take_while(|text| {
        spent += size(text);
        spent <= budget
    });
    fitting.copied().collect()
}

/// Empties tool results from the oldest on, but for the last three, and slides if that is not enough.
fn masked_results(past: &[Message], budget: u64) -> String {
    let mut total: u64 = past.iter().map(|message| size(&message.text)).sum();
    let mut results = past
        .iter()
        .filter(|message| message.role == Role::Tool)
        .count();
    let masked = past.iter().map(|message| {
        if message.role != Role::Tool || total <= budget || results <= 3 {
            return &*message.text;
        }
        (total, results) = (total - estimate(&message.text), results - 1);
        ""
    });
    sliding_window(&masked.collect::<Vec<_>>(), budget)
}

/// The text of each node that is visible after a rescue.
fn rescue(header: &str, rows: &[&str], window: u64) -> Fallible<Vec<String>> {
    let mut machine = Machine::new(
        Header::parse(header.as_bytes())?,
        Config::parse(&json!({})).0,
    );
    let mut log: Vec<String> = rows.iter().map(|row| (*row).to_owned()).collect();
    log.iter()
        .try_for_each(|row| machine.append(row.as_bytes()))?;
    let mut host = Host::default();
    host.given_window = Some(window);
    machine.set_host(host);
    let mut input = Input::Rescue { force: false };
    while let Command::Commit {
        ticket,
        transaction,
    } = machine.step(input, &log)
    {
        for event in transaction.events() {
            machine.append(event.get().as_bytes())?;
            log.push(event.get().to_owned());
        }
        input = Input::Reply {
            ticket,
            reply: Reply::Done,
        };
    }
    let events = machine
        .nodes()
        .filter_map(|node| serde_json::from_str(log.get(node.seq.0 as usize)?).ok());
    let view: Vec<_> = events
        .filter_map(|event| Some(Message::parse(0, &event)?.text))
        .collect();
    let fits = view.iter().map(|text| size(text)).sum::<u64>() <= window;
    if fits {
        Ok(view)
    } else {
        Err(format!("the rescue does not fit a window of {window}").into())
    }
}

/// For names, requests and files: how many were wanted, and how many each method lost.
#[derive(Default)]
struct Tally {
    rescues: usize,
    wanted: [usize; 3],
    lost: [[usize; 3]; METHODS.len()],
}

impl Tally {
    fn add_log(&mut self, path: &Path, name: &Regex, digests: Option<&Path>) -> Fallible<()> {
        let bytes = fs::read(path)?;
        let is_plain = path.extension().is_some_and(|it| it == "jsonl");
        let text = String::from_utf8(if is_plain {
            bytes
        } else {
            zstd::decode_all(&*bytes)?
        })?;
        let rows: Vec<_> = text
            .trim_start_matches('\u{FEFF}')
            .lines()
            .filter(|row| !row.trim().is_empty())
            .collect();
        let (header, rows) = rows.split_first().ok_or("the log is empty")?;
        if Header::parse(header.as_bytes())?.format.version() < 2 {
            return Err(
                "formats 0 and 1 pack several events in a row; open the session in a newer host first".into(),
            );
        }
        let events = rows
            .iter()
            .map(|row| serde_json::from_str(row))
            .collect::<Result<Vec<Value>, _>>()?;
        // After a fold the agent no longer saw the whole past, so what it used says less.
        let unfolded = events
            .iter()
            .take_while(|event| !event.get("surfaceOp").is_some_and(Value::is_object));
        let messages: Vec<_> = unfolded
            .enumerate()
            .filter_map(|(row, event)| Message::parse(row, event))
            .collect();

        let mut tokens = 0;
        let mut points = Vec::new();
        for (count, message) in messages.iter().enumerate() {
            points.extend(
                (message.role == Role::Assistant && tokens > 36_000).then_some((
                    count,
                    message.row,
                    tokens,
                )),
            );
            tokens += size(&message.text);
        }
        for &(count, row, tokens) in points.iter().step_by((points.len() / 8).max(10)) {
            let (past, future) = messages.split_at(count);
            let ours = rescue(
                header,
                rows.split_at(row).0,
                if tokens > 72_000 { 65_536 } else { 32_768 },
            )?;
            if let Some((folder, digest)) =
                digests.zip(ours.iter().find(|it| it.starts_with("<ctxfold-digest")))
            {
                fs::write(folder.join(format!("{:03}.md", self.rescues)), digest)?;
            }
            let budget = ours.iter().map(|text| size(text)).sum();
            let spoken: Vec<_> = past
                .iter()
                .filter(|it| it.role != Role::Host)
                .map(|it| &*it.text)
                .collect();
            let views = [
                ours.concat(),
                sliding_window(&spoken, budget),
                masked_results(past, budget),
            ];
            self.count(
                &views,
                &[
                    needed_names(name, past, future),
                    short_requests(past),
                    edited_files(past),
                ],
            );
        }
        Ok(())
    }

    fn count(&mut self, views: &[String; 3], wanted: &[BTreeSet<String>; 3]) {
        self.rescues += 1;
        self.wanted
            .iter_mut()
            .zip(wanted)
            .for_each(|(total, items)| *total += items.len());
        for (lost, view) in self
            .lost
            .iter_mut()
            .zip(views.iter().map(|view| flatten(view)))
        {
            for (lost, items) in lost.iter_mut().zip(wanted) {
                *lost += items.iter().filter(|item| !view.contains(*item)).count();
            }
        }
    }

    fn print(&self) {
        let [names, requests, files] = self.wanted;
        println!(
            "| lost in {} rescues | of {names} names | of {requests} requests | of {files} files |",
            self.rescues
        );
        println!("|---|---|---|---|");
        for (method, lost) in METHODS.iter().zip(self.lost) {
            let shares = lost
                .iter()
                .zip(self.wanted)
                .map(|(lost, all)| 100.0 * *lost as f64 / all.max(1) as f64);
            println!(
                "| {method} | {} |",
                shares
                    .map(|it| format!("{it:.1}%"))
                    .collect::<Vec<_>>()
                    .join(" | ")
            );
        }
    }
}

fn logs_under(folder: &Path, logs: &mut BTreeSet<PathBuf>) -> Fallible<()> {
    for entry in fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))? {
        let path = entry?.path();
        if path.is_dir() {
            logs_under(&path, logs)?;
        } else if [".jsonl", ".jsonl.zstd"]
            .iter()
            .any(|end| path.to_string_lossy().ends_with(end))
        {
            logs.insert(path);
        }
    }
    Ok(())
}

fn main() -> Fallible<()> {
    let mut folders = std::env::args_os()
        .skip(1)
        .filter(|it| it != "--bench")
        .map(PathBuf::from);
    let mut logs = BTreeSet::new();
    logs_under(
        &folders
            .next()
            .ok_or("usage: cargo bench --bench retention -- LOGS [DIGESTS]")?,
        &mut logs,
    )?;
    let digests = folders.next();
    digests.iter().try_for_each(fs::create_dir_all)?;
    let kinds = [
        r"[\w-]{3,}\.[a-z]{2,4}\b",
        r"\w*[a-z](_[a-z]|[A-Z])\w*",
        r"\b[a-f]*\d[\da-f]*\b",
    ];
    let name = RegexBuilder::new(&kinds.join("|")).unicode(false).build()?;
    let mut tally = Tally::default();
    for log in logs {
        if let Err(error) = tally.add_log(&log, &name, digests.as_deref()) {
            return Err(format!("{}: {error}", log.display()).into());
        }
    }
    if tally.rescues == 0 {
        return Err("no log in the folder grows past 36,000 tokens".into());
    }
    tally.print();
    Ok(())
}
