//! The built command, run as a user runs it.

#![cfg(test)]

mod batches;
mod bodies;
mod claude;
mod codex;
mod commands;
#[cfg(unix)]
mod docs;
mod failures;
mod homes;
mod locks;
mod pi;
mod reading;
mod steering;
mod texts;
mod undo;
mod writing;
mod zeros;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_ctxfold");
const NAME: &str = "session.v4.jsonl.zstd";

/// A scratch DSH home.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A file in a session's folder, in the fixture's project.
    fn put(&self, id: &str, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let project = self.0.path().join("sessions").join("--srv-demo-shop--");
        let folder = project.join(id);
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(name), bytes).unwrap();
        folder.join(name)
    }

    /// A file in the folder in which commands run.
    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let file: PathBuf = self.0.path().join(name).components().collect();
        std::fs::write(&file, bytes).unwrap();
        file
    }

    /// A log of the fixture's rows, or of rows like them, under an id of its own.
    fn session(&self, id: &str, text: &str) -> PathBuf {
        self.put(id, NAME, framed(&text.replace("shop-stuck", id)))
    }

    fn set_up(&self, mut command: Command, arguments: &[&str]) -> Command {
        command
            .args(arguments)
            .env("DSH_HOME", self.0.path())
            .env("HOME", self.0.path())
            .env("USERPROFILE", self.0.path())
            .current_dir(self.0.path());
        for host in &ctxfold::hosts::ALL[1..] {
            command.env_remove(host.layout().variable);
        }
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    fn command(&self, arguments: &[&str]) -> Command {
        self.set_up(Command::new(PROGRAM), arguments)
    }

    /// The command, after some shell words such as a `ulimit`.
    #[cfg(unix)]
    fn limited(&self, limits: &str, arguments: &[&str]) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{limits}\nexec \"$0\" \"$@\""), PROGRAM]);
        self.set_up(shell, arguments)
    }

    fn output(&self, arguments: &[&str], exit: i32) -> Output {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(exit),
            "{arguments:?}: {output:?}"
        );
        output
    }

    fn run(&self, arguments: &[&str], exit: i32) -> String {
        let Output { stdout, stderr, .. } = self.output(arguments, exit);
        String::from_utf8([stdout, stderr].concat()).unwrap()
    }

    fn json(&self, arguments: &[&str], exit: i32) -> Value {
        serde_json::from_slice(&self.output(&[arguments, &["--json"]].concat(), exit).stdout)
            .unwrap()
    }
}

fn read(path: impl AsRef<Path>) -> Vec<u8> {
    std::fs::read(path).unwrap()
}

/// The stuck fixture, as the host wrote it.
fn stuck() -> Vec<u8> {
    read(format!(
        "{}/../../fixtures/stuck/{NAME}",
        env!("CARGO_MANIFEST_DIR")
    ))
}

/// The fixture's first turn, under another title.
fn titled(title: &str) -> String {
    let text = unpack(&stuck());
    let turn: Vec<&str> = text
        .lines()
        .take_while(|line| !line.contains(r#""type":"turn/end""#))
        .collect();
    let data = json!({ "title": title, "messageSeqs": [], "source": { "kind": "user" } });
    let event = json!({ "type": "session/title", "seq": turn.len() - 1, "time": 1_800_000_000_000_u64, "data": data });
    format!("{}\n{event}\n", turn.join("\n"))
}

/// Each command that takes several logs, with a log that it changes.
fn jobs() -> [(&'static str, Vec<u8>); 2] {
    [("rescue", stuck()), ("repair", pack(unpack(&stuck())))]
}

fn jobs_and_undo() -> impl Iterator<Item = (&'static str, Vec<u8>)> {
    let home = Home::new();
    let log = home.put("s", NAME, stuck());
    home.run(&["rescue", "s", "--in-place"], 0);
    jobs().into_iter().chain([("undo", read(log))])
}

fn json_of(mut command: Command) -> Value {
    serde_json::from_slice(&command.arg("--json").output().unwrap().stdout).unwrap()
}

/// One field of each object in a list.
fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a Value> {
    let objects = list.as_array().unwrap();
    objects.iter().map(|object| &object[field]).collect()
}

fn arg(path: &Path) -> &str {
    path.to_str().unwrap()
}

fn unpack(bytes: &[u8]) -> String {
    String::from_utf8(zstd::decode_all(bytes).unwrap()).unwrap()
}

fn pack(text: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(text.as_ref(), 1).unwrap()
}

/// The header in a frame of its own, as the host wants it.
fn framed(text: &str) -> Vec<u8> {
    let (header, events) = text.split_at(text.find('\n').unwrap() + 1);
    [pack(header), pack(events)].concat()
}
