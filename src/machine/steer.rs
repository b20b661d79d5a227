//! The user steers folds: a kept message stays as it is, and a note stands in every later digest.

use serde::{Deserialize, Serialize};

use super::show::opening;
use super::{Command, Job, Machine};
use crate::model::{Directive, Kind, Seq};
use crate::session::{Log, Node, Session};

/// Every digest repeats a note, so it is a finding and not a document.
const LONGEST_NOTE: usize = 2000;

/// What the user wants of later folds.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Steer {
    /// No fold, cut or rewind may take this message, nor the call or results that belong to it.
    Keep(Seq),
    /// Takes that back.
    Unkeep(Seq),
    /// Every later digest holds this text.
    Note(String),
    /// Takes back the note with this number.
    Unnote(usize),
    /// Changes nothing, and says what is kept and noted.
    List,
    /// Keeps the user's last message.
    KeepLast,
    /// Keeps the newest message that holds these words.
    KeepWords(String),
    /// Takes back all that is kept.
    UnkeepAll,
    /// Takes back every note.
    UnnoteAll,
}

/// The answer to a [`Steer`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Steered {
    /// Whether things are now as the user asked.
    pub ok: bool,
    /// What was done, or the cause and the remedy.
    pub message: String,
    /// The kept messages, in surface order.
    pub kept: Vec<Seq>,
    /// The user's notes, oldest first.
    pub notes: Vec<Note>,
}

/// A note of the user's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Note {
    /// Its number among all the notes of the session, from 1.
    pub number: usize,
    /// What it says.
    pub text: String,
}

/// What to record, and what to say once that is done.
struct Order {
    directives: Vec<Directive>,
    message: String,
}

/// Directives that the shell is writing.
pub(super) struct Recording {
    end: Seq,
    message: String,
}

impl Machine {
    pub(super) fn steer(&mut self, steer: Steer, log: &dyn Log) -> Command {
        let Order {
            directives,
            message,
        } = match self.order(steer, log) {
            Ok(order) => order,
            Err(cause) => return self.steered(false, cause, log),
        };
        if directives.is_empty() {
            return self.steered(true, message, log);
        }
        if let Some((_, cause)) = self.forbidden() {
            return self.steered(false, cause, log);
        }
        let Some(transaction) = self.dialect.record(&directives, &self.session) else {
            return self.steered(false, "This host has no place to record that.".into(), log);
        };
        let end = transaction.end_seq();
        let ticket = self.wait(Job::Steer(Recording { end, message }));
        Command::Commit {
            ticket,
            transaction,
        }
    }

    /// Only the appended events say whether the directives were recorded.
    pub(super) fn recorded(&self, recording: Recording, is_done: bool, log: &dyn Log) -> Command {
        if is_done && self.session.next_seq >= recording.end {
            return self.steered(true, recording.message, log);
        }
        self.steered(
            false,
            "The host did not take the record. Try again.".into(),
            log,
        )
    }

    /// The kept messages, in order. Another writer's summary may hold some of them.
    pub(super) fn kept(&self) -> impl Iterator<Item = &Node> {
        let Session {
            surface, steering, ..
        } = &self.session;
        surface.iter().flat_map(|node| {
            let held = steering.held_by(node).filter_map(|seq| surface.node(seq));
            held.chain(steering.has_chosen(node).then_some(node))
        })
    }

    /// What to add to the verdict that nothing fits, if kept messages take some of the room.
    pub(super) fn kept_obstacle(&self) -> Option<String> {
        let (units, goal) = (self.session.units(), self.goal(self.route()));
        let named = self.kept().map(|node| {
            let size = units
                .find(node.seq)
                .map_or(node.size, |unit| units.size(unit));
            format!("seq {} ({} tokens)", node.seq, goal.tokens(size))
        });
        let named: Vec<String> = named.collect();
        let remedy = self.reader().unkeep();
        (!named.is_empty()).then(|| {
            format!(
                "What you keep cannot be folded: {}. {remedy}",
                named.join(", ")
            )
        })
    }

    fn steered(&self, ok: bool, message: String, log: &dyn Log) -> Command {
        let kept = self.kept().map(|node| node.seq).collect();
        Command::Steered {
            steered: Steered {
                ok,
                message,
                kept,
                notes: self.notes(log),
            },
        }
    }

    fn notes(&self, log: &dyn Log) -> Vec<Note> {
        let history = self.history(log);
        let note = |(number, seq)| {
            Some(Note {
                number,
                text: history.note(seq)?,
            })
        };
        self.session.steering.notes().filter_map(note).collect()
    }

    fn order(&self, steer: Steer, log: &dyn Log) -> Result<Order, String> {
        match steer {
            Steer::Keep(seq) => self.keep(seq, log),
            Steer::Unkeep(seq) => self.unkeep(&[seq], log),
            Steer::Note(text) => note(text.trim()),
            Steer::Unnote(number) => self.unnote(&[number]),
            Steer::List => Ok(Order {
                directives: Vec::new(),
                message: self.listing(log),
            }),
            Steer::KeepLast => self.keep(self.newest(|node| node.from_user)?, log),
            Steer::KeepWords(words) => {
                let (history, words) = (self.history(log), words.to_lowercase());
                let holds_them = |node: &Node| {
                    let message = history.message(node);
                    message.is_some_and(|message| message.text().to_lowercase().contains(&words))
                };
                self.keep(self.newest(holds_them)?, log)
            }
            Steer::UnkeepAll => {
                let seqs: Vec<Seq> = self.kept().map(|node| node.seq).collect();
                self.unkeep(&seqs, log)
            }
            Steer::UnnoteAll => {
                let notes = self.session.steering.notes();
                self.unnote(&notes.map(|(number, _)| number).collect::<Vec<_>>())
            }
        }
    }

    fn newest(&self, is_it: impl Fn(&Node) -> bool) -> Result<Seq, String> {
        let nodes: Vec<&Node> = self.session.surface.iter().collect();
        let found = nodes.into_iter().rfind(|node| is_it(node));
        found.map(|node| node.seq).ok_or_else(|| {
            let show = self.reader().show();
            format!("No message that the model sees holds these words. Give its seq, which {show} lists.")
        })
    }

    fn keep(&self, seq: Seq, log: &dyn Log) -> Result<Order, String> {
        let node = self.visible(seq)?;
        if node.kind == Kind::Digest {
            return Err(format!(
                "Seq {seq} is a digest, which each fold writes anew. Put what must stay in a note."
            ));
        }
        let (id, opening) = self.identify(node, log)?;
        let (units, goal) = (self.session.units(), self.goal(self.route()));
        let stays = |unit: &usize| {
            units.is_protected(*unit) || units.nodes(*unit).iter().any(|node| node.seq == seq)
        };
        let least = self.session.fixed
            + (0..units.len())
                .filter(stays)
                .map(|unit| units.size(unit))
                .sum();
        if !least.is_within(goal.fit) {
            return Err(format!(
                "Seq {seq} cannot be kept: with the system prompt, the tools and what else is kept it takes {} tokens, and only {} fit. Keep less, or use a larger window.",
                goal.tokens(least),
                goal.tokens(goal.fit)
            ));
        }
        let is_new = !self.session.steering.has_chosen(node);
        Ok(Order {
            directives: is_new.then_some(Directive::Keep(id)).into_iter().collect(),
            message: format!("Seq {seq} is kept, and no fold will take it: {opening}"),
        })
    }

    fn unkeep(&self, seqs: &[Seq], log: &dyn Log) -> Result<Order, String> {
        let mut directives = Vec::new();
        for &seq in seqs {
            let node = self.session.surface.node(seq);
            let kept = node.filter(|node| self.session.steering.has_chosen(node));
            let kept =
                kept.ok_or_else(|| format!("Seq {seq} is not kept. {}", self.listing(log)))?;
            directives.push(Directive::Unkeep(self.identify(kept, log)?.0));
        }
        let message = match seqs {
            [] => "No message is kept.".into(),
            [seq] => format!("Seq {seq} is no longer kept."),
            _ => format!("{} messages are no longer kept.", seqs.len()),
        };
        Ok(Order {
            directives,
            message,
        })
    }

    fn unnote(&self, numbers: &[usize]) -> Result<Order, String> {
        let stands = |wanted: &&usize| {
            self.session
                .steering
                .notes()
                .any(|(number, _)| number == **wanted)
        };
        if let Some(number) = numbers.iter().find(|number| !stands(number)) {
            return Err(format!(
                "There is no note {number}. `note` alone lists the notes."
            ));
        }
        let message = match numbers {
            [] => "There is no note.".into(),
            [number] => format!("Note {number} is taken back, so the next digest leaves it out."),
            _ => "The notes are taken back, so the next digest leaves them out.".into(),
        };
        Ok(Order {
            directives: numbers.iter().copied().map(Directive::Unnote).collect(),
            message,
        })
    }

    fn visible(&self, seq: Seq) -> Result<&Node, String> {
        let surface = &self.session.surface;
        match surface.node(seq) {
            Some(node) if surface.is_visible(seq) => Ok(node),
            Some(_) => Err(format!(
                "Seq {seq} is already folded. Recall it, or undo the fold and keep it then."
            )),
            None => Err(format!(
                "Seq {seq} is no message. {} lists the messages with their seqs.",
                self.reader().show()
            )),
        }
    }

    /// A node's message id, and its first words.
    fn identify(&self, node: &Node, log: &dyn Log) -> Result<(String, String), String> {
        let message = self.history(log).message(node);
        let identified =
            message.and_then(|message| Some((message.id.clone()?, opening(&message.text()))));
        identified.ok_or_else(|| {
            format!(
                "Seq {} has no message id to remember it by. Put what must stay in a note.",
                node.seq
            )
        })
    }

    fn listing(&self, log: &dyn Log) -> String {
        let mut lines = Vec::new();
        for node in self.kept() {
            let (_, opening) = self.identify(node, log).unwrap_or_default();
            lines.push(format!("Kept: [{}] {opening}", node.seq));
        }
        for Note { number, text } in self.notes(log) {
            lines.push(format!("Note {number}: {}", opening(&text)));
        }
        if lines.is_empty() {
            "No message is kept, and there is no note.".into()
        } else {
            lines.join("\n")
        }
    }
}

fn note(text: &str) -> Result<Order, String> {
    match text.chars().count() {
        0 => Err("The note is empty. Say what every digest must hold.".into()),
        1..=LONGEST_NOTE => Ok(Order {
            directives: vec![Directive::Note(text.into())],
            message: "Noted. Every later digest will hold it.".into(),
        }),
        length => Err(format!(
            "The note has {length} characters, and {LONGEST_NOTE} are the most. Shorten it, or send it as a message and keep that."
        )),
    }
}
