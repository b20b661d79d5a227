//! What the model sees, and the folds that led there.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Machine;
use crate::model::{Kind, Seq};
use crate::session::{Log, Node};

/// Enough to recognise a message by, on one line of a terminal.
const OPENING_CHARS: usize = 72;

/// What to show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum View {
    /// Every message that is sent, whole.
    #[default]
    Surface,
    /// The same messages, each by its first words.
    Outline,
    /// The messages of the newest fold: its digest, and any pointer to it.
    Digest,
    /// No message, but every past fold, cut and rewind.
    Folds,
}

/// A session as the model sees it. It displays as text for a person; the texts are the session's own, so a terminal needs them escaped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Shown {
    /// In surface order, the system prompt first.
    pub messages: Vec<Seen>,
    /// Oldest first.
    pub folds: Vec<PastFold>,
    /// The same as it displays. [`View::Surface`] has none, as it would repeat the whole session.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub text: Option<String>,
    #[serde(skip)]
    view: View,
}

/// One message that the model sees.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Seen {
    /// Its event, by which to fold, keep or recall it.
    pub seq: Seq,
    /// `system`, `developer`, `user`, `assistant` or `tool`.
    pub role: &'static str,
    /// Who speaks in it. Much that has the role `user` is not the user's.
    pub kind: Kind,
    /// Its text, as recall reads it.
    pub text: String,
    /// What it costs.
    pub tokens: u64,
    /// Whether the user keeps it from folds.
    pub kept: bool,
}

/// A replacement on the surface, by ctxfold or by another writer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PastFold {
    /// The message that it wrote.
    pub seq: Seq,
    /// `digest`, `excerpt` or `report` if it is ours, `summary` if not, and `result` for a shortened one.
    pub kind: Kind,
    /// The first original that it stands for.
    pub start: Seq,
    /// The last one.
    pub end: Seq,
    /// How many nodes it replaced. None, if it came with a request that was rescued before.
    pub shadowed_nodes: usize,
    /// What they cost.
    pub shadowed_tokens: u64,
    /// What it costs.
    pub tokens: u64,
    /// False once a later fold has replaced it.
    pub visible: bool,
}

impl Machine {
    pub(super) fn shown(&self, view: View, log: &dyn Log) -> Shown {
        let (mut messages, mut folds) = (Vec::new(), Vec::new());
        match view {
            View::Surface | View::Outline => {
                messages.extend(self.prompt(log));
                messages.extend(self.seen(self.session.surface.iter(), log));
            }
            View::Digest => messages = self.newest_digest(log),
            View::Folds => folds = self.past_folds(log),
        }
        if view == View::Outline {
            for message in &mut messages {
                message.text = opening(&message.text);
            }
        }
        let mut shown = Shown {
            messages,
            folds,
            text: None,
            view,
        };
        shown.text = (view != View::Surface).then(|| shown.to_string());
        shown
    }

    /// The system prompt of a host that keeps it off the surface.
    fn prompt(&self, log: &dyn Log) -> Option<Seen> {
        let (seq, text) = self.dialect.prompt(log)?;
        let tokens = self
            .goal(self.route())
            .tokens(self.session.meter.text(&text));
        Some(Seen {
            seq,
            role: role(Kind::System),
            kind: Kind::System,
            text,
            tokens,
            kept: false,
        })
    }

    fn seen<'a>(&self, nodes: impl Iterator<Item = &'a Node>, log: &dyn Log) -> Vec<Seen> {
        let (history, goal) = (self.history(log), self.goal(self.route()));
        let seen = |node: &Node| Seen {
            seq: node.seq,
            role: role(node.kind),
            kind: node.kind,
            text: history.message(node).map_or_else(
                || "[the log does not give this message back]".into(),
                |message| message.text().into_owned(),
            ),
            tokens: goal.tokens(node.size),
            kept: self.session.steering.keeps(node),
        };
        nodes.filter(|node| node.is_sent).map(seen).collect()
    }

    /// A fold takes up every earlier digest, so those that are visible belong together.
    /// In a request that was rescued and read again, a digest is a summary whose originals are gone.
    fn newest_digest(&self, log: &dyn Log) -> Vec<Seen> {
        let visible = self.session.surface.iter();
        let accounts = visible.filter(|node| matches!(node.kind, Kind::Digest | Kind::Summary));
        let mut seen = self.seen(accounts, log);
        seen.retain(|it| it.kind == Kind::Digest || it.text.starts_with("<ctxfold-digest "));
        seen
    }

    fn past_folds(&self, log: &dyn Log) -> Vec<PastFold> {
        let (surface, goal) = (&self.session.surface, self.goal(self.route()));
        let is_fold = |node: &&Node| !node.shadowed.is_empty() && node.kind != Kind::System;
        let described = |node: &Node| {
            let shadowed = node.shadowed.iter().filter_map(|seq| surface.node(*seq));
            PastFold {
                seq: node.seq,
                kind: node.kind,
                start: node.origin.0,
                end: node.origin.1,
                shadowed_nodes: node.shadowed.len(),
                shadowed_tokens: goal.tokens(shadowed.map(|node| node.size).sum()),
                tokens: goal.tokens(node.size),
                visible: surface.is_visible(node.seq),
            }
        };
        let earlier = |node: &Node| {
            let (start, end) = node
                .terms()
                .stands_for
                .filter(|_| node.shadowed.is_empty())?;
            let kind = match node.kind {
                Kind::Result => Kind::Result,
                _ if self
                    .history(log)
                    .message(node)?
                    .words()
                    .contains("<ctxfold-excerpt ") =>
                {
                    Kind::Excerpt
                }
                _ => Kind::Digest,
            };
            Some(PastFold {
                kind,
                start,
                end,
                ..described(node)
            })
        };
        let fold = |node| earlier(node).or_else(|| is_fold(&node).then(|| described(node)));
        surface.all().filter_map(fold).collect()
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let messages = self.messages.iter();
        let text = match self.view {
            View::Folds => lines(self.folds.iter().map(PastFold::line)),
            View::Outline => {
                lines(messages.map(|seen| format!("{}: {}", seen.heading(), seen.text)))
            }
            // The margin keeps a message's text from posing as the next one's heading.
            View::Surface | View::Digest => lines(messages.map(|seen| {
                let quoted = lines(seen.text.lines().map(|line| format!("  {line}")));
                format!("{}\n{quoted}\n", seen.heading())
            })),
        };
        formatter.write_str(match (text.trim_end(), self.view) {
            ("", View::Folds) => "Nothing has been folded in this session.",
            ("", View::Digest) => "The model sees no digest.",
            ("", _) => "The session has no message yet.",
            (text, _) => text,
        })
    }
}

impl Seen {
    fn heading(&self) -> String {
        let kept = if self.kept { ", kept" } else { "" };
        format!(
            "[{}] {} ({} tokens{kept})",
            self.seq, self.kind, self.tokens
        )
    }
}

impl PastFold {
    fn line(&self) -> String {
        let what = match self.kind {
            Kind::Digest => "a digest",
            Kind::Excerpt => "an excerpt",
            Kind::Report => "a rewind's report",
            Kind::Result => "a shortened result",
            _ => "another writer's summary",
        };
        let whole = match self.shadowed_nodes {
            0 | 1 if self.start == self.end => format!("seq {}", self.start),
            0 => format!("seq {} to {}", self.start, self.end),
            nodes => format!("seq {} to {} ({nodes} messages)", self.start, self.end),
        };
        let since = if self.visible {
            ""
        } else {
            "; folded again since"
        };
        if self.shadowed_nodes == 0 {
            let (seq, tokens) = (self.seq, self.tokens);
            return format!(
                "[{seq}] {what} of {whole}, made from an earlier file: {tokens} tokens{since}"
            );
        }
        format!(
            "[{}] {what} of {whole}: {} tokens became {}{since}",
            self.seq, self.shadowed_tokens, self.tokens
        )
    }
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}

fn role(kind: Kind) -> &'static str {
    match kind {
        Kind::System => "system",
        Kind::Developer => "developer",
        Kind::Assistant => "assistant",
        Kind::Result => "tool",
        _ => "user",
    }
}

/// A text's first words, on one line and without control characters.
pub(super) fn opening(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let spaced = words
        .filter(|word| !word.is_empty())
        .flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut chars = spaced.skip(1);
    let mut opening: String = chars.by_ref().take(OPENING_CHARS).collect();
    opening.extend(chars.next().map(|_| '…'));
    opening
}
