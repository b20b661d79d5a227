//! The built command, run as a user runs it.

#![cfg(test)]
#![cfg(unix)]

mod commands;
mod reading;
mod writing;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const NAME: &str = "session.v4.jsonl.zstd";

/// A scratch DSH home.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn put(&self, id: &str, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let folder = self.0.path().join("sessions/--shop--").join(id);
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(name), bytes).unwrap();
        folder.join(name)
    }

    /// The command, after some shell words such as a `ulimit`.
    fn limited(&self, limits: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            &format!("{limits}\nexec \"$0\" \"$@\""),
            env!("CARGO_BIN_EXE_ctxfold"),
        ]);
        command
            .args(arguments)
            .env("DSH_HOME", self.0.path())
            .current_dir(self.0.path());
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    fn output(&self, arguments: &[&str], exit: i32) -> Output {
        let output = self.limited("", arguments).output().unwrap();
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
