//! The manual against the program. `UPDATE_DOCS=1 cargo test --workspace --test cli docs` rewrites what is generated.

mod examples;
mod links;
mod reference;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Home, PROGRAM};

fn root() -> PathBuf {
    dunce::canonicalize(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")).unwrap()
}

/// The project's text files that match a git pathspec, each with its text.
fn files(pathspec: &str) -> Vec<(PathBuf, String)> {
    let listed = Command::new("git")
        .args(["ls-files", "--cached", "--others", "--exclude-standard"])
        .arg(pathspec)
        .current_dir(root())
        .output()
        .unwrap();
    let names = String::from_utf8(listed.stdout).unwrap();
    assert!(!names.is_empty(), "git lists no {pathspec}");
    let paths = names.lines().map(|name| root().join(name));
    paths
        .filter_map(|path| std::fs::read_to_string(&path).ok().map(|text| (path, text)))
        .collect()
}

/// Fails unless the file holds this text, or writes it under `UPDATE_DOCS`.
fn keep_current(path: &Path, text: &str) {
    let stored = std::fs::read_to_string(path).unwrap_or_default();
    if stored == text {
        return;
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, text).unwrap();
    }
    let (has, due) = stored
        .lines()
        .zip(text.lines())
        .find(|(has, due)| has != due)
        .unwrap_or_default();
    panic!(
        "{} is out of date. Run `UPDATE_DOCS=1 cargo test --workspace --test cli docs`, and read the diff.\n- {has}\n+ {due}",
        path.display()
    );
}

#[test]
fn the_picture_shows_todays_output() {
    let script = root().join("scripts/picture.py");
    let home = Home::new();
    let mut python = home.set_up(Command::new("python3"), &[crate::arg(&script), PROGRAM]);
    let drawn = python.output().unwrap();
    assert!(drawn.status.success(), "{drawn:?}");
    let picture = String::from_utf8(drawn.stdout).unwrap();
    keep_current(&root().join("docs/before-after.svg"), &picture);
}
