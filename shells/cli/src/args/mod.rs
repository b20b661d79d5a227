//! The commands and their options.

mod serve;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser, Subcommand};
use ctxfold::tools::{range, size};

pub use self::serve::Serve;
use self::values::{encoding, role, setting};

#[derive(Parser)]
#[command(
    name = "ctxfold",
    bin_name = "ctxfold",
    version,
    about = "Keeps long sessions of DeepSeek Harness (DSH), pi, Claude Code, Codex and other agents alive, with no model call",
    after_help = "\
Examples:
  ctxfold list                      Which sessions are stuck or damaged?
  ctxfold status 7f3a               What fills this one?
  ctxfold show 7f3a                 What does the model see?
  ctxfold rescue 7f3a               What would a rescue do?
  ctxfold rescue 7f3a --in-place    Do it, and keep a backup
  ctxfold rescue --all --in-place   The same for every stuck session
  ctxfold undo 7f3a --in-place      Take the newest fold back
  ctxfold repair 7f3a --in-place    Mend a session that no longer opens
  ctxfold rescue request.json --window 32k --output fitted.json
  ctxfold serve --upstream https://api.anthropic.com

LOG is a session file, its folder, or the start of a session's id.
It may also be a request body or an array of messages.
Without --output or --in-place, nothing is written.
Exit code 0: done, or nothing to do. 1: could not. 2: wrong usage or unreadable input."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object, also on failure
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the sessions of every host, the worst first
    #[command(after_help = "Examples:\n  ctxfold list\n  ctxfold list ~/backup/.dsh")]
    List {
        /// A host's home or any folder with sessions [default: the home of every host]
        dir: Option<PathBuf>,
    },
    /// Show a session's size against its limit, what fills it, and what a rescue would do
    #[command(
        after_help = "Examples:\n  ctxfold status 7f3a\n  ctxfold status session.v4.jsonl.zstd --window 128k"
    )]
    Status {
        /// A session file, its folder, or the start of its id; or a request body
        log: PathBuf,
        #[command(flatten)]
        measure: Measure,
    },
    /// Print what the model sees, each message under its seq
    #[command(
        after_help = "Examples:\n  ctxfold show 7f3a | less\n  ctxfold show 7f3a --outline\n  ctxfold show 7f3a --digest"
    )]
    Show {
        /// A session file, its folder, or the start of its id; or a request body
        log: PathBuf,
        #[command(flatten)]
        part: Part,
    },
    /// Make a stuck session fit again
    #[command(
        after_help = "Examples:\n  ctxfold rescue 7f3a\n  ctxfold rescue 7f3a --window 128k --in-place\n  ctxfold rescue 7f3a --error \"$(cat refusal.txt)\" --output rescued.jsonl.zstd\n  ctxfold rescue --all --in-place"
    )]
    Rescue {
        #[command(flatten)]
        logs: Logs,
        #[command(flatten)]
        measure: Measure,
        /// The server's refusal, if the log does not hold it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
        error: Option<String>,
        #[command(flatten)]
        keeps: Keeps,
        #[command(flatten)]
        save: Save,
    },
    /// Fold old history into a digest, also when the session fits
    #[command(
        after_help = "Examples:\n  ctxfold fold 7f3a --in-place\n  ctxfold fold 7f3a --start 14 --end 230 --set reportLanguage=zh"
    )]
    Fold {
        /// A session file, its folder, or the start of its id; or a request body
        log: PathBuf,
        #[command(flatten)]
        measure: Measure,
        /// The first message to fold [default: the oldest history]
        #[arg(long, value_name = "SEQ", requires = "end")]
        start: Option<u64>,
        /// The last message to fold
        #[arg(long, value_name = "SEQ", requires = "start")]
        end: Option<u64>,
        #[command(flatten)]
        keeps: Keeps,
        #[command(flatten)]
        save: Save,
    },
    /// Take back the newest fold, cut or rewind, and keep the turns since
    #[command(
        after_help = "Examples:\n  ctxfold undo 7f3a\n  ctxfold undo 7f3a --to 412\n  ctxfold undo 7f3a --all --window 1m --in-place\n\nRun it again to go further back."
    )]
    Undo {
        /// A session file, its folder, or the start of its id
        log: PathBuf,
        /// Go back to before this fold of `show --folds`; every later one goes too, also the host's own
        #[arg(long, value_name = "SEQ")]
        to: Option<u64>,
        /// Bring the whole history back
        #[arg(long, conflicts_with = "to")]
        all: bool,
        #[command(flatten)]
        measure: Measure,
        #[command(flatten)]
        save: Save,
    },
    /// Search a session's text, folded or not, or print messages
    #[command(
        override_usage = "ctxfold recall [OPTIONS] <LOG> [QUERY]...\n       ctxfold recall --all [OPTIONS] <QUERY>...",
        after_help = "Examples:\n  ctxfold recall 7f3a \"retry limit\"\n  ctxfold recall 7f3a --seq 42 --lines 100-140\n  ctxfold recall 7f3a --seq 40-60\n  ctxfold recall --all \"retry limit\""
    )]
    Recall(Wanted),
    /// Say why a host would refuse a log, or a server its requests
    #[command(after_help = "Example:\n  ctxfold check 7f3a")]
    Check {
        /// A session file, its folder, or the start of its id
        log: PathBuf,
    },
    /// Mend what `check` finds
    #[command(
        after_help = "Examples:\n  ctxfold repair 7f3a\n  ctxfold repair 7f3a --in-place\n  ctxfold repair --all --in-place"
    )]
    Repair {
        #[command(flatten)]
        logs: Logs,
        #[command(flatten)]
        save: Save,
    },
    /// Stand between any agent and its model server, and fold the requests that are too large
    #[command(
        after_help = "Examples:\n  ctxfold serve --upstream https://api.anthropic.com\n  ctxfold serve --upstream http://localhost:8080 --window 32k\n  ctxfold serve --upstream https://api.openai.com --fold-at 100k"
    )]
    Serve(Serve),
    /// Name the cause of a server's error
    #[command(
        after_help = "Example:\n  ctxfold classify --status 400 \"The input has 140213 tokens, over the 128k context\""
    )]
    Classify {
        /// The error's text [default: standard input]
        text: Option<OsString>,
        /// The HTTP status
        #[arg(long, value_name = "N")]
        status: Option<u16>,
        /// The error's code
        #[arg(long, value_name = "C", allow_hyphen_values = true)]
        code: Option<String>,
        #[command(flatten)]
        encoding: Encoding,
        #[command(flatten)]
        settings: Settings,
    },
    /// Count the tokens in a text
    #[command(after_help = "Example:\n  git diff | ctxfold estimate")]
    Estimate {
        /// A text, plain or zstd [default: standard input]
        file: Option<PathBuf>,
        #[command(flatten)]
        encoding: Encoding,
    },
    /// Print the parts of a long text that matter, chosen by its shape
    #[command(
        after_help = "Examples:\n  make 2>&1 | ctxfold excerpt --tokens 2k\n  ctxfold excerpt server.log --tokens 4k --about \"why was invoice 7731 refused?\""
    )]
    Excerpt {
        /// A text, plain or zstd [default: standard input]
        file: Option<PathBuf>,
        #[command(flatten)]
        encoding: Encoding,
        /// The most tokens to print, such as 2000 or 2k
        #[arg(long, value_name = "N", value_parser = size)]
        tokens: u64,
        /// A question: lines that share its rare words rank higher
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        about: Option<String>,
    },
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  ctxfold completions bash > ~/.local/share/bash-completion/completions/ctxfold"
    )]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Logs {
    /// Session files, their folders, or the starts of their ids
    #[arg(value_name = "LOG", required_unless_present = "all")]
    pub named: Vec<PathBuf>,
    /// Every session on this machine that needs it
    #[arg(long, conflicts_with_all = ["named", "output"])]
    pub all: bool,
}

#[derive(Args)]
#[group(multiple = false)]
pub struct Part {
    /// One line for each message
    #[arg(long)]
    pub outline: bool,
    /// Only the newest digest
    #[arg(long)]
    pub digest: bool,
    /// The list of past folds, cuts and rewinds
    #[arg(long)]
    pub folds: bool,
}

#[derive(Args)]
pub struct Keeps {
    /// A message that no fold may take, now or later; `ctxfold show` gives its seq. May be repeated
    #[arg(long, value_name = "SEQ", value_delimiter = ',')]
    pub keep: Vec<u64>,
    /// Take back a --keep
    #[arg(long, value_name = "SEQ", value_delimiter = ',')]
    pub unkeep: Vec<u64>,
}

#[derive(Args)]
pub struct Wanted {
    /// A session file, its folder, or the start of its id; or a request body
    pub log: PathBuf,
    /// Words to search for; a phrase in double quotes must be found as it is
    #[arg(required_unless_present_any = ["seq", "all"])]
    pub query: Vec<String>,
    /// Search every session on this machine
    #[arg(long, conflicts_with = "seq")]
    pub all: bool,
    /// The message to print, or with a query to search; or a range to print, such as 40-60 or 40-
    #[arg(long, value_name = "N", value_parser = range::<u64>)]
    pub seq: Option<(u64, Option<u64>)>,
    /// Only these lines, such as 100-140, 100- or 7
    #[arg(long, value_name = "RANGE", requires = "seq", value_parser = range::<usize>)]
    pub lines: Option<(usize, Option<usize>)>,
    /// Search only what this side said: user, assistant or tool
    #[arg(long, value_parser = role)]
    pub role: Option<ctxfold::Role>,
    /// The most hits to show for a session [default: 8]
    #[arg(long, value_name = "N")]
    pub hits: Option<usize>,
}

/// What a session is measured against.
#[derive(Args, Default)]
pub struct Measure {
    /// The model's window in tokens, such as 131072 or 128k [default: as the server has shown, else as declared]
    #[arg(long, value_name = "N", value_parser = size)]
    pub window: Option<u64>,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args, Default)]
pub struct Settings {
    /// A setting, such as maxDigestChars=8000 or rewind.maxTokens=2k; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    pub pairs: Vec<(String, serde_json::Value)>,
}

#[derive(Args)]
pub struct Encoding {
    /// The text's encoding, such as gbk, shift_jis or windows-1252 [default: UTF-8]
    #[arg(long = "encoding", value_name = "NAME", value_parser = encoding)]
    pub named: Option<&'static encoding_rs::Encoding>,
}

#[derive(Args, Default)]
pub struct Save {
    /// Write the result to this new file
    #[arg(long, short, value_name = "FILE", conflicts_with = "in_place")]
    pub output: Option<PathBuf>,
    /// Replace the log, and keep a backup beside it
    #[arg(long)]
    pub in_place: bool,
}
