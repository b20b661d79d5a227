//! The commands that the manual shows. Its Rust, JavaScript and Python run with the tests of those packages.

use std::path::Path;
use std::process::Command;

use clap::{CommandFactory, Parser};
use ctxfold_cli::Cli;
use regex::{Captures, Regex};

use super::{files, keep_current, root};
use crate::{Home, PROGRAM};

/// What a line prints in a shell that has the program, in a folder that has the fixtures.
fn printed(home: &Home, line: &str) -> String {
    let programs = Path::new(PROGRAM).parent().unwrap().display();
    let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
    let script = format!("exec 2>&1; {line}");
    let mut shell = home.set_up(Command::new("sh"), &["-c", &script]);
    let output = shell.env("PATH", path).output().unwrap();
    assert!(output.status.success(), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// The `$` lines of a page's `console` blocks run in order, in one folder.
#[test]
fn every_transcript_is_what_its_commands_print() {
    let block = Regex::new(r"(?s)```console\n(.*?)```").unwrap();
    let mut pages = files("*.md");
    pages.retain(|(_, page)| block.is_match(page));
    assert!(pages.iter().any(|(path, _)| path.ends_with("tutorial.md")));
    for (path, page) in pages {
        let home = Home::new();
        let fixtures = home.0.path().join("fixtures");
        std::os::unix::fs::symlink(root().join("fixtures"), fixtures).unwrap();
        let played = block.replace_all(&page, |block: &Captures| {
            let lines = block[1].lines().filter_map(|it| it.strip_prefix("$ "));
            let play = |line| format!("$ {line}\n{}", printed(&home, line));
            format!("```console\n{}```", String::from_iter(lines.map(play)))
        });
        keep_current(&path, &played);
    }
}

/// Other commands need a session or a server of the reader's own, so they are only parsed.
#[test]
fn every_command_is_one_that_the_program_takes() {
    let in_block = r"(?m)^ *(ctxfold [a-z]+ [^|>\n]*?)(?:  .*| [|>].*)?$";
    let inline = r"`(ctxfold [a-z]+ [^`]+)`";
    let (in_block, inline) = (Regex::new(in_block).unwrap(), Regex::new(inline).unwrap());
    let shell_block = Regex::new(r"(?s)```sh\n.*?```").unwrap();
    let (pages, program) = (files("*.md"), Cli::command());

    let helps = program.get_subcommands().chain([&program]);
    let mut scripts: Vec<String> = helps
        .filter_map(|it| Some(it.get_after_help()?.to_string()))
        .collect();
    let mut lines = Vec::new();
    for (_, page) in &pages {
        scripts.extend(shell_block.find_iter(page).map(|it| it.as_str().into()));
        lines.extend(inline.captures_iter(page).map(|it| it[1].to_owned()));
    }
    let scripts = scripts.join("\n");
    lines.extend(in_block.captures_iter(&scripts).map(|it| it[1].to_owned()));

    assert!(lines.len() > 50, "{lines:#?}");
    // A number's placeholder is no number.
    let placeholder = Regex::new(r" (N|SEQ)(?-u:\b)").unwrap();
    for line in lines {
        let words = shlex::split(&placeholder.replace_all(&line, " 4096")).unwrap();
        let error = Cli::try_parse_from(words)
            .err()
            .filter(|it| it.use_stderr());
        assert!(error.is_none(), "{line}: {}", error.unwrap());
    }
}
