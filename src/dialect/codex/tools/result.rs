//! Results without their wrapping, each given to the call that it belongs to. In doubt a call gets none.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::agent_name;
use crate::model::{Block, Message, Outcome, Packet};
use crate::text::pattern;

/// The end of the lines in which Codex says how a call went.
const OUTPUT: &str = "\nOutput:\n";
/// Those lines, and Codex's own complaints, are no longer than this.
const HEADER_BYTES: usize = 400;

/// What a command gives a script, as JSON. Codex may have cut the text that holds it, so it is not parsed whole.
static ENVELOPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r#""wall_time_seconds":\s*[\d.e-]+,\s*(?:"session_id":\s*(\d+),\s*)?(?:"exit_code":\s*(-?\d+),\s*)?"#,
        r#"(?:"original_token_count":\s*\d+,\s*)?"output":\s*"((?:[^"\\]|\\.)*)"#,
    ))
});

/// What a call gives back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gives {
    /// A command's output, with its exit code or the session in which it runs on.
    Command,
    /// More from such a session.
    Sequel,
    /// More from a script that was still running.
    Cell,
    /// The name of a new subagent.
    Agent,
    /// Nothing, unless the patch fails.
    Patch,
    Text,
    /// It is the script itself.
    Anything,
}

impl Gives {
    /// `None` for a tool that is not Codex's own.
    pub fn of(tool: &str) -> Option<Self> {
        Some(match tool {
            "exec_command" | "shell_command" => Self::Command,
            "write_stdin" => Self::Sequel,
            "wait" => Self::Cell,
            "spawn_agent" => Self::Agent,
            "apply_patch" => Self::Patch,
            "update_plan" | "create_goal" | "send_message" | "followup_task" | "send_input"
            | "interrupt_agent" | "close_agent" | "wait_agent" => Self::Text,
            _ => return None,
        })
    }

    fn has_envelope(self) -> bool {
        matches!(self, Self::Command | Self::Sequel)
    }

    fn outcome(self, Ran { output, end }: Ran) -> Outcome {
        let is_sequel = matches!(self, Self::Sequel | Self::Cell);
        let output = output.trim_end();
        let output = match &end {
            // Both ends of a result tell how a job stands, and the first is also the poll's own.
            End::Code(code) if is_sequel => {
                format!("[status: completed]\n{output}\n[status: completed, exit code: {code}]")
            }
            End::Job(_) if is_sequel => format!("[status: running]\n{output}\n[status: running]"),
            End::Code(0) if self == Self::Patch => output.into(),
            End::Code(code) => format!("{output}\n[exit code: {code}]"),
            End::Job(id) => {
                format!("{output}\n[still running after the call; moved to background job {id}]")
            }
            End::Untold if self == Self::Agent => started(output).unwrap_or(output.into()),
            End::Untold | End::Error => output.into(),
        };
        let failed = match end {
            End::Code(code) => self == Self::Patch && code != 0,
            end => end == End::Error,
        };
        let output = output.trim_start_matches('\n').into();
        Outcome { output, failed }
    }
}

/// What a call printed, and how it ended.
#[derive(Clone)]
struct Ran {
    output: String,
    end: End,
}

#[derive(Clone, PartialEq, Eq)]
enum End {
    Code(i64),
    Job(String),
    Error,
    Untold,
}

impl Ran {
    fn untold(output: &str) -> Self {
        let output = if output == "{}" { "" } else { output };
        Self {
            output: output.into(),
            end: End::Untold,
        }
    }

    /// Codex's own complaint.
    fn error(text: &str) -> Self {
        let is_declined = text.len() <= HEADER_BYTES && text.contains("rejected by user");
        let output = match is_declined {
            true => "The user rejected the call.",
            false => text,
        };
        Self {
            output: output.into(),
            end: End::Error,
        }
    }

    /// The result of a call that the model made itself.
    fn plain(text: &str) -> Self {
        let Some((header, output)) = header(text, &["Chunk ID: ", "Wall time: ", "Exit code: "])
        else {
            let starts = |signs: &[&str]| signs.iter().any(|sign| text.starts_with(sign));
            let is_aborted = starts(&["aborted", "Wall time: "])
                && text.len() <= HEADER_BYTES
                && text.contains("aborted");
            return match () {
                () if is_aborted => Self::untold("Tool call aborted."),
                () if starts(&[
                    "exec_command failed",
                    "write_stdin failed",
                    "exec command rejected",
                    "patch rejected",
                ]) =>
                {
                    Self::error(text)
                }
                () => Self::untold(text),
            };
        };
        let after = |lead| header.lines().find_map(|line| line.strip_prefix(lead));
        let code = after("Process exited with code ").or(after("Exit code: "));
        let code = code.and_then(|code| code.parse().ok()).map(End::Code);
        let job = after("Process running with session ID ").map(|id| End::Job(id.into()));
        Self {
            output: output.into(),
            end: code.or(job).unwrap_or(End::Untold),
        }
    }

    /// The results of commands in a text that a script printed. One that it only quotes is not JSON from the start.
    fn enveloped(text: &str) -> Vec<Self> {
        let is_json = text.starts_with(['{', '[']) || text.starts_with("Warning: truncated output");
        let found = ENVELOPE.captures_iter(if is_json { text.as_bytes() } else { &[] });
        let read = |found: regex::bytes::Captures| {
            let part = |nth| text.get(found.get(nth)?.range());
            let code = part(2).and_then(|code| code.parse().ok()).map(End::Code);
            let job = part(1).map(|id| End::Job(id.into()));
            let escaped = part(3).unwrap_or_default();
            let output = serde_json::from_str(&format!("\"{escaped}\""));
            Self {
                output: output.unwrap_or_else(|_| escaped.replace("\\n", "\n")),
                end: code.or(job).unwrap_or(End::Untold),
            }
        };
        found.map(read).collect()
    }

    /// All that was printed for one call.
    fn all(pieces: &[&str]) -> Self {
        let (mut texts, mut ends) = (Vec::new(), Vec::new());
        for piece in pieces {
            let found = Self::enveloped(piece);
            if found.is_empty() {
                texts.push(Self::untold(piece));
            }
            ends.extend(found.iter().map(|ran| ran.end.clone()));
            texts.extend(found);
        }
        let end = <[End; 1]>::try_from(ends).ok().map(|[end]| end);
        let text = |ran: Self| match end {
            Some(_) => ran.output,
            None => Gives::Command.outcome(ran).output,
        };
        let texts: Vec<String> = texts.into_iter().map(text).collect();
        Self {
            output: texts.join("\n"),
            end: end.unwrap_or(End::Untold),
        }
    }
}

/// How the result of a call holds those of the calls inside it.
#[derive(Debug)]
pub(super) enum Wrapping {
    Plain(Gives),
    Script {
        inside: Vec<Gives>,
        prints_each: bool,
    },
}

impl Packet for Wrapping {
    fn outcomes(&self, result: &Message) -> Vec<Option<Outcome>> {
        let (inside, ran) = match (self, Printed::of(result)) {
            (Self::Plain(Gives::Cell), Some(printed)) => {
                (&[Gives::Cell][..], vec![Some(printed.sequel())])
            }
            (Self::Plain(gives), _) => (
                std::slice::from_ref(gives),
                vec![Some(Ran::plain(&result.words()))],
            ),
            (
                Self::Script {
                    inside,
                    prints_each,
                },
                Some(printed),
            ) => (&inside[..], printed.shared(inside, *prints_each)),
            // Another agent's `exec` takes no JavaScript, and gives no header.
            (Self::Script { inside, .. }, None) if *inside == [Gives::Anything] => {
                (&inside[..], vec![Some(Ran::plain(&result.words()))])
            }
            // It was aborted, or never started.
            (Self::Script { inside, .. }, None) => (&inside[..], Vec::new()),
        };
        let mut ran = ran.into_iter();
        let outcome = |gives: &Gives| Some(gives.outcome(ran.next()??));
        inside.iter().map(outcome).collect()
    }
}

/// The result of a script.
struct Printed<'a> {
    /// One for each time that it printed.
    pieces: Vec<&'a str>,
    /// Why it has not come to its end.
    stop: Option<Ran>,
}

impl<'a> Printed<'a> {
    fn of(result: &'a Message) -> Option<Self> {
        let mut texts = result.blocks.iter().filter_map(|block| match block {
            Block::Text(text) => Some(text.as_str()),
            _ => None,
        });
        let (header, first) = header(texts.next()?, &["Script "])?;
        let mut pieces: Vec<&str> = [first]
            .into_iter()
            .filter(|it| !it.is_empty())
            .chain(texts)
            .collect();
        let state = header.lines().next()?.strip_prefix("Script ")?;
        let stop = match state.strip_prefix("running with cell ID ") {
            Some(id) => Some(Ran {
                output: String::new(),
                end: End::Job(cell(id)),
            }),
            None if state == "completed" => None,
            None => {
                let error = pieces.pop_if(|last| last.starts_with("Script error:"));
                let error = error.and_then(|it| it.strip_prefix("Script error:"));
                Some(Ran::error(error.unwrap_or(state).trim_start()))
            }
        };
        Some(Self { pieces, stop })
    }

    /// As the result of the script itself.
    fn whole(&self) -> Ran {
        let all = Gives::Command.outcome(Ran::all(&self.pieces)).output;
        match self.stop.clone() {
            Some(stop) => Ran {
                output: format!("{all}\n{}", stop.output),
                ..stop
            },
            None => Ran::untold(&all),
        }
    }

    /// As more of the call at which the script was still running.
    fn sequel(&self) -> Ran {
        let first = self.pieces.iter().flat_map(|it| Ran::enveloped(it)).next();
        first.unwrap_or_else(|| {
            let whole = self.whole();
            let status = match whole.end {
                End::Job(_) => return whole,
                End::Error => "failed",
                _ => "completed",
            };
            Ran::untold(&format!("{}\n[status: {status}]", whole.output))
        })
    }

    /// What each call gave. The list ends before those that may never have run.
    fn shared(&self, inside: &[Gives], prints_each: bool) -> Vec<Option<Ran>> {
        if let [sure @ .., Gives::Anything] = inside {
            let mut envelopes = self.pieces.iter().flat_map(|it| Ran::enveloped(it));
            let one_may_have_failed = envelopes.any(|it| it.end != End::Code(0));
            let ran = |gives: &Gives| {
                let is_doubtful =
                    self.stop.is_some() || one_may_have_failed && gives.has_envelope();
                (!is_doubtful).then(|| Ran::untold(""))
            };
            return sure.iter().map(ran).chain([Some(self.whole())]).collect();
        }
        let Some(stop) = &self.stop else {
            return share(inside, &self.pieces);
        };
        let is_running = matches!(stop.end, End::Job(_));
        let is_named = |gives: &Gives| match gives {
            Gives::Patch => stop.output.starts_with("apply_patch"),
            _ => gives.has_envelope() && (is_running || stop.output.starts_with("exec_command")),
        };
        let named: Vec<usize> = (0..)
            .zip(inside)
            .filter(|(_, it)| is_named(it))
            .map(|(nth, _)| nth)
            .collect();
        let stopped_at = match named.as_slice() {
            _ if prints_each => self.pieces.len(),
            [nth] => *nth,
            _ => return Vec::new(),
        };
        let mut ran = share(inside.get(..stopped_at).unwrap_or(inside), &self.pieces);
        // Only a command is followed as a job.
        let is_followed = !is_running || inside.get(stopped_at) == Some(&Gives::Command);
        ran.push(is_followed.then(|| stop.clone()));
        ran
    }
}

/// Gives each of the calls, which have all ended, its part of what was printed.
fn share(inside: &[Gives], pieces: &[&str]) -> Vec<Option<Ran>> {
    if inside.len() == 1 {
        return vec![Some(Ran::all(pieces))];
    }
    let (mut envelopes, mut others) = (Vec::new(), Vec::new());
    for piece in pieces {
        let found = Ran::enveloped(piece);
        others.extend(found.is_empty().then_some(*piece));
        envelopes.extend(found);
    }
    let has_all = envelopes.len() == inside.iter().filter(|it| it.has_envelope()).count();
    let fits = |(gives, piece): (&Gives, &&str)| {
        Ran::enveloped(piece).len() <= gives.has_envelope().into()
    };
    if !has_all && pieces.len() == inside.len() && inside.iter().zip(pieces).all(fits) {
        return pieces
            .iter()
            .map(|piece| Some(Ran::all(&[piece])))
            .collect();
    }
    let is_other = |gives: &&Gives| !(gives.has_envelope() && has_all);
    let is_in_order = has_all && others.len() == inside.iter().filter(is_other).count();
    let speakers = inside
        .iter()
        .filter(is_other)
        .filter(|it| **it != Gives::Patch)
        .count();
    // A script may end well though one of its calls did not.
    let is_doubtful = pieces
        .iter()
        .any(|it| it.contains(r#""status":"rejected""#))
        || !has_all && envelopes.iter().any(|it| it.end != End::Code(0));

    let rest = if has_all { &others[..] } else { pieces };
    let (mut envelopes, mut in_order) = (envelopes.into_iter(), others.iter());
    let part = |gives: &Gives| match gives {
        _ if !is_other(&gives) => envelopes.next(),
        _ if is_in_order => in_order.next().map(|piece| Ran::untold(piece)),
        _ if is_doubtful => None,
        _ if speakers == 1 && *gives != Gives::Patch => Some(Ran::all(rest)),
        _ => Some(Ran::untold("")),
    };
    inside.iter().map(part).collect()
}

/// Codex's own lines, if the text starts with one of `leads`, and the output after them.
fn header<'a>(text: &'a str, leads: &[&str]) -> Option<(&'a str, &'a str)> {
    leads.iter().find(|lead| text.starts_with(**lead))?;
    let parts = text.split_once(OUTPUT);
    parts.filter(|(header, _)| header.len() <= HEADER_BYTES)
}

fn started(output: &str) -> Option<String> {
    let reply: Value = serde_json::from_str(output).ok()?;
    let agent = reply.get("task_name").or(reply.get("agent_id"))?.as_str()?;
    Some(format!("started subagent {}", agent_name(agent)))
}

/// The job that a running script is. Its number alone could be a session's.
pub(super) fn cell(id: &str) -> String {
    format!("cell-{id}")
}
