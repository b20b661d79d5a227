//! What a command is for: to check the work, only to look, or something else.

use crate::session::journal::{Deed, Link, Place, SUBJECT_BYTES, Stage, Step};

const TEST_PROGRAMS: &[&str] = &[
    "pytest",
    "unittest",
    "tox",
    "nox",
    "jest",
    "vitest",
    "mocha",
    "rspec",
    "phpunit",
    "ctest",
    "bats",
    "nextest",
    "gotestsum",
];
const BUILD_PROGRAMS: &[&str] = &[
    "tsc",
    "tsgo",
    "eslint",
    "biome",
    "oxlint",
    "ruff",
    "mypy",
    "pyright",
    "flake8",
    "pylint",
    "golangci-lint",
    "staticcheck",
    "shellcheck",
    "rubocop",
    "gcc",
    "g++",
    "clang",
    "rustc",
    "javac",
    "ninja",
    "xcodebuild",
    "msbuild",
];
/// Programs whose first operands name the task or the program to run.
const RUNNERS: &[&str] = &[
    "cargo", "go", "npm", "pnpm", "yarn", "bun", "deno", "npx", "bunx", "make", "just", "mise",
    "task", "mvn", "mvnw", "gradle", "gradlew", "dotnet", "swift", "mix", "rake", "uv", "uvx",
    "poetry", "bundle", "composer", "cmake", "bazel", "zig", "flutter", "dart",
];
/// Programs whose first operand is a script or a module.
const INTERPRETERS: &[&str] = &["python", "python3", "node", "tsx", "ruby", "sh", "bash"];
/// `uv run python -m pytest` names its program in the third.
const TELLING_OPERANDS: usize = 3;
const TEST_WORDS: &[&str] = &["test", "tests", "spec", "e2e"];
const BUILD_WORDS: &[&str] = &[
    "build",
    "check",
    "lint",
    "vet",
    "clippy",
    "typecheck",
    "compile",
    "verify",
];
/// After one of these, a word such as `pytest` names a package.
const SET_UP_WORDS: &[&str] = &[
    "install", "add", "get", "remove", "pip", "list", "view", "doc", "help",
];
/// With one of these arguments a program tells of itself, and checks nothing.
const ASKING_OPTIONS: &[&str] = &[
    "-h",
    "--help",
    "--version",
    "--list",
    "--dry-run",
    "--collect-only",
];
const ASKING_TASKS: &[&str] = &["version", "help", "linters", "cache", "config", "clean"];
const LOOKING_PROGRAMS: &[&str] = &[
    "cat", "head", "tail", "grep", "rg", "ls", "find", "wc", "diff", "which", "jq", "echo", "pwd",
    "sort", "uniq", "cut", "tree", "nl", "true", "cd", "printf", "stat", "file", "du", "test",
    "sleep", "dir",
];
/// With one of these as its task, a program such as `kubectl` or `gcloud` only looks.
const LOOKING_TASKS: &[&str] = &[
    "get", "list", "ls", "ps", "show", "status", "describe", "inspect", "view", "browse", "search",
    "logs",
];
/// Beside one of these, such a word names a thing. So it does for `go get`, which installs.
const CHANGING_WORDS: &[&str] = &[
    "add", "create", "new", "set", "update", "edit", "delete", "remove", "send", "post", "run",
    "exec", "rm", "mv", "cp", "mkdir", "touch", "go", "pub", "deps",
];
/// Their exit code 1 is an answer, so a host may call it no error.
const ANSWERING_PROGRAMS: &[&str] = &[
    "grep", "egrep", "fgrep", "rg", "find", "diff", "cmp", "test", "[",
];
const LOOKING_GIT: &[&str] = &["diff", "show", "log", "grep", "status", "blame"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    /// It builds or lints.
    Build,
    Test,
}

/// A test, build or lint command within a shell command.
pub(super) struct Check {
    /// The folder and the words. Only a run with both the same is a run of the same check.
    pub key: (String, String),
    pub purpose: Purpose,
    /// The whole command can end well only if this check does.
    pub decides_exit_code: bool,
    /// The command ends in a program whose exit code 1 is an answer, and a failure of this check looks the same.
    pub may_be_excused: bool,
}

pub(super) struct Command {
    pub checks: Vec<Check>,
    /// It shows what is there, and tests or changes nothing.
    pub only_looks: bool,
    /// Beside its checks, it only looks.
    pub only_checks: bool,
}

impl Command {
    pub fn of(step: &Step, project: Option<&str>) -> Option<Self> {
        let Deed::Run { command, folder } = &step.deed else {
            return None;
        };
        let stages = Place { project, folder }.walk(command);
        let links: Vec<Link> = stages.iter().map(|(stage, _)| stage.then).collect();
        let is_whole = command.len() < SUBJECT_BYTES;
        let may_be_excused = stages.last().is_some_and(|(stage, _)| answers(stage));
        let check = |(index, (stage, folder)): (usize, &(Stage, String))| {
            Some(Check {
                purpose: purpose(stage)?,
                key: (folder.clone(), stage.words.join(" ")),
                decides_exit_code: is_whole && decides_exit_code(&links, index),
                may_be_excused,
            })
        };
        Some(Self {
            checks: stages.iter().enumerate().filter_map(check).collect(),
            only_looks: is_whole && stages.iter().all(|(stage, _)| only_looks(stage)),
            only_checks: is_whole
                && stages
                    .iter()
                    .all(|(stage, _)| only_looks(stage) || purpose(stage).is_some()),
        })
    }
}

/// It is sure to run, and only `&&` stands between it and the end.
fn decides_exit_code(links: &[Link], index: usize) -> bool {
    let (before, from) = links.split_at(index.min(links.len()));
    let Some((last, between)) = from.split_last() else {
        return false;
    };
    !before.contains(&Link::Or) && between.iter().all(|it| *it == Link::And) && *last == Link::Next
}

fn answers(stage: &Stage) -> bool {
    let program = match stage.program() {
        "git" => stage.operands().next().unwrap_or_default(),
        program => program,
    };
    ANSWERING_PROGRAMS.contains(&program)
}

fn purpose(stage: &Stage) -> Option<Purpose> {
    let program = stage.program();
    if only_asks(stage) {
        return None;
    }
    if RUNNERS.contains(&program) {
        let is_bare_make = program == "make" && stage.operands().next().is_none();
        let operands = stage.operands().take(TELLING_OPERANDS);
        let mut tasks = operands.take_while(|word| !SET_UP_WORDS.contains(word));
        return tasks
            .find_map(named)
            .or(is_bare_make.then_some(Purpose::Build));
    }
    if INTERPRETERS.contains(&program) {
        return named(stage.operands().next()?);
    }
    // A script of the project's, as opposed to the shell's own `test`.
    let is_script = stage.invocation().first()?.contains('/');
    let is_known = TEST_PROGRAMS.contains(&program) || BUILD_PROGRAMS.contains(&program);
    named(program).filter(|_| is_script || is_known)
}

fn only_asks(stage: &Stage) -> bool {
    let mut words = stage.invocation().iter().map(String::as_str);
    let asks = |word: &str| match (stage.program(), word) {
        ("make", "-n" | "-p" | "-q" | "-qp" | "-pq" | "-np" | "-pn") => true,
        _ => ASKING_OPTIONS.contains(&word),
    };
    // `make clean test` goes on to check, and `golangci-lint cache clean` does not.
    let is_task = |word| ASKING_TASKS.contains(&word) && !RUNNERS.contains(&stage.program());
    words.any(asks) || stage.operands().next().is_some_and(is_task)
}

/// By the name of a program, a script or a task, such as `test:ci` or `run_tests.sh`.
fn named(word: &str) -> Option<Purpose> {
    let name = word
        .rsplit('/')
        .next()
        .filter(|_| !word.contains(char::is_whitespace))?;
    let is_in = |programs: &[&str], words: &[&str]| {
        let mut pieces = name.split(|letter: char| !letter.is_alphanumeric());
        programs.contains(&name) || pieces.any(|piece| words.contains(&piece))
    };
    if is_in(TEST_PROGRAMS, TEST_WORDS) {
        Some(Purpose::Test)
    } else {
        is_in(BUILD_PROGRAMS, BUILD_WORDS).then_some(Purpose::Build)
    }
}

fn only_looks(stage: &Stage) -> bool {
    let looks = match stage.program() {
        "sed" => !stage.has_option("-i"),
        "git" => stage
            .operands()
            .next()
            .is_some_and(|it| LOOKING_GIT.contains(&it)),
        "find" => !stage.has_option("-delete") && !stage.has_option("-exec"),
        program => LOOKING_PROGRAMS.contains(&program) || has_a_looking_task(stage),
    };
    looks && stage.writes.is_empty()
}

/// As in `kubectl get pods` and `gcloud sql instances list --all`.
fn has_a_looking_task(stage: &Stage) -> bool {
    let words = stage.invocation().iter().map(String::as_str);
    let words: Vec<_> = words.take_while(|word| !word.starts_with('-')).collect();
    let mut tasks = words
        .get(1)
        .into_iter()
        .chain(words.last().filter(|_| words.len() > 1));
    tasks.any(|it| LOOKING_TASKS.contains(it))
        && !words.iter().any(|it| CHANGING_WORDS.contains(it))
}
