//! One request, from fitting it to its answer; and the loop that carries out the machine's commands.

use serde::{Deserialize, Serialize};

use super::Conversation;
use super::history::Update;
use super::journal::{Entry, Events, Journal};
use crate::dialect::Transaction;
use crate::dialect::api::{ConversationError, Edit, Replacement, Request};
use crate::machine::{Command, Input, Outcome, Reply, Ticket};
use crate::model::Seq;
use crate::text::Failure;

/// The most that each trial of a plan reserves. Later ones must not fail only because the server counts the reserve.
/// Nearly every reply is shorter than the second, and the others are for small windows.
const TRIAL_RESERVES: [u64; 4] = [u64::MAX, 8192, 2048, 512];

const UNPAIRED: &str = "a tool call or result has no partner, which every API refuses; add what is missing, or remove the other";

/// What [`Conversation::fit`] did.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Fitted {
    /// What was folded or cut, or why that failed. There is none if the request fits as it is.
    pub outcome: Option<Box<Outcome>>,
    /// What was new in the history.
    pub update: Update,
}

/// What follows a refusal.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Verdict {
    /// Send [`Conversation::body`] again. Otherwise the refusal stands.
    pub retry: bool,
    /// What was done, or why nothing was. A trial has none until it is accepted.
    pub outcome: Option<Box<Outcome>>,
}

/// The request that is on its way.
#[derive(Default)]
pub(super) struct Flight {
    /// It was fitted, and neither accepted nor given up.
    is_out: bool,
    /// It was already sent again with its thinking handled the other way.
    has_turned_thinking: bool,
    /// How many folded requests were sent as trials since the last answer.
    plans_tried: usize,
    trial: Option<Trial>,
}

/// A request that is sent to learn whether a change cures a refusal. The caller waits for an answer anyway, so
/// it asks for a whole one, and is not sent again if it is accepted.
struct Trial {
    ticket: Ticket,
    /// The journal as it would be.
    journal: Journal,
    /// The most output that it reserves.
    reserve: Option<u64>,
}

impl Flight {
    /// Whether its thinking may be handled the other way. That is done once.
    pub fn turn_thinking(&mut self) -> bool {
        !std::mem::replace(&mut self.has_turned_thinking, true)
    }

    pub fn journal_on_trial(&self) -> Option<&Journal> {
        self.trial.as_ref().map(|trial| &trial.journal)
    }
}

/// The reply to an accepted request, until the caller hands it over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Awaited {
    #[default]
    No,
    Yes,
    /// A fold or an undo has since changed the messages that its thinking was signed over.
    Void,
}

impl Awaited {
    pub fn void(&mut self) {
        if *self == Self::Yes {
            *self = Self::Void;
        }
    }
}

impl Conversation {
    /// Takes the caller's whole history, and folds it if it is above the known window. Send [`body`](Self::body).
    pub fn fit(&mut self, json: impl Into<String>) -> Result<Fitted, ConversationError> {
        let update = self.update(json)?;
        let outcome = self.preflight();
        Ok(Fitted { outcome, update })
    }

    pub(super) fn preflight(&mut self) -> Option<Box<Outcome>> {
        self.land(false);
        self.reply = Awaited::No;
        let (laid, reserve) = (self.journal.laid().to_vec(), self.lowered_reserve());
        self.machine.reserve_output(self.request.reserve());
        let incoming = Vec::new();
        let outcome = outcome_of(self.run(Input::Step { incoming }, None));

        let has_same_fold = is_same_fold(&laid, self.journal.laid());
        let old = laid.first().and_then(Entry::signed);
        if has_same_fold {
            self.journal.sign_from(old.unwrap_or(Seq(0)));
        } else {
            // A fold's own point says which replies were made under it, but for those that we know were not.
            if self.sent > Seq(0) {
                let after_the_last = Seq(self.sent.0 + 1).min(self.journal.history_end());
                self.journal.sign_from(after_the_last);
            }
            let new = self.journal.laid().first().and_then(Entry::signed);
            if let Some(old) = old {
                self.journal
                    .unsign(old..new.unwrap_or(self.journal.next_seq()));
            }
        }
        let is_news = !has_same_fold || reserve != self.lowered_reserve();
        self.machine
            .reserve_output(self.lowered_reserve().or(self.request.reserve()));
        self.machine.begin_request();
        self.sent = self.journal.history_end();
        self.flight = Flight {
            is_out: true,
            plans_tried: self.flight.plans_tried,
            ..Flight::default()
        };
        outcome.filter(|outcome| is_news || !outcome.ok || self.setup.is_closed)
    }

    /// The server refused [`body`](Self::body). Ask until the verdict is not to retry: that takes a few rounds at most.
    ///
    /// Where the refusal names no cause, the same body goes once more. The next is a *trial*: a folded body, whose
    /// fold stays only if it is [`accepted`](Self::accepted).
    ///
    /// ```
    /// # use serde_json::json;
    /// # let turn = [json!({ "role": "user", "content": "Go on." }), json!({ "role": "assistant", "content": "It adds up. ".repeat(300) })];
    /// # let request = json!(turn.iter().cycle().take(81).collect::<Vec<_>>()).to_string();
    /// use ctxfold::{Conversation, text::Failure};
    ///
    /// let mut conversation = Conversation::default();
    /// conversation.fit(&request)?;
    /// let message = "The prompt exceeds the context window of 16000 tokens.".into();
    /// assert!(conversation.refused(Failure { message, status: Some(400), code: None }).retry);
    /// assert!(conversation.body().len() < request.len() / 2);
    /// # Ok::<(), ctxfold::ConversationError>(())
    /// ```
    pub fn refused(&mut self, failure: Failure) -> Verdict {
        let verdict = if self.meet_demand(&failure) {
            Verdict {
                retry: true,
                outcome: None,
            }
        } else {
            let command = self.step(Input::Failed(failure));
            Verdict {
                retry: matches!(command, Command::Retry { .. } | Command::Try { .. }),
                outcome: outcome_of(command),
            }
        };
        self.flight.is_out = verdict.retry;
        verdict
    }

    /// The server answered [`body`](Self::body). Its count of the prompt, with the cached part, corrects the estimate.
    ///
    /// There is an outcome if the request was a trial, whose fold now stays.
    pub fn accepted(&mut self, prompt_tokens: Option<u64>) -> Option<Box<Outcome>> {
        let reserved = self.lowered_reserve();
        let outcome = self.end_trial(Reply::Done).and_then(outcome_of);
        // The last trial lowers the reserve too, and that may be what cured it.
        if let Some(tokens) = reserved.filter(|_| reserved != self.lowered_reserve()) {
            self.machine.budget().guess_reserve(tokens);
        }
        (self.flight.is_out, self.reply) = (false, Awaited::Yes);
        self.flight.plans_tried = 0;
        self.machine.answered(prompt_tokens);
        outcome
    }

    fn start_trial(&mut self, ticket: Ticket, transaction: &Transaction, max_tokens: u64) {
        let mut journal = self.journal.clone();
        append(&mut journal, transaction, &self.request, true);
        let reserve = if transaction.is_empty() {
            Some(max_tokens)
        } else {
            self.flight.plans_tried += 1;
            let reserves = TRIAL_RESERVES.into_iter();
            reserves.take(self.flight.plans_tried).next_back()
        };
        self.flight.trial = Some(Trial {
            ticket,
            journal,
            reserve,
        });
    }

    /// Tells the machine how its trial went, if one is out.
    fn end_trial(&mut self, reply: Reply) -> Option<Command> {
        let Trial { ticket, .. } = self.flight.trial.take()?;
        Some(self.run(Input::Reply { ticket, reply }, None))
    }

    /// Ends the request that is still out, as the next one begins.
    pub(super) fn land(&mut self, was_answered: bool) {
        if self.flight.is_out && was_answered {
            self.accepted(None);
        }
        self.end_trial(Reply::Cancelled);
        self.flight.is_out = false;
    }

    /// Takes every signature so far as void.
    pub(super) fn unsign_all(&mut self) {
        self.journal.unsign(..);
        if let Some(trial) = &mut self.flight.trial {
            trial.journal.unsign(..);
        }
    }

    /// The output to reserve, where that is less than the caller asks for.
    pub(super) fn lowered_reserve(&self) -> Option<u64> {
        let on_trial = self.flight.trial.as_ref().and_then(|trial| trial.reserve);
        let reserve = self
            .machine
            .reserve_cap()
            .into_iter()
            .chain(on_trial)
            .min()?;
        (reserve < self.request.reserve()?).then_some(reserve)
    }

    /// Gives the machine any input that a host's log takes, carries out its commands, and returns the last.
    ///
    /// The other methods are short for this. [`Command::Try`] means what [`Command::Retry`] does: send the body.
    pub fn step(&mut self, input: Input) -> Command {
        if let Input::Failed(failure) = &input
            && let Some(command) = self.end_trial(Reply::Refused(failure.clone()))
        {
            return command;
        }
        if let Input::Step { .. } = input {
            let (messages, outcome) = (None, self.preflight());
            return Command::Enter { messages, outcome };
        }
        self.run(input, None)
    }

    /// `report` is the caller's own account of an exploration.
    pub(super) fn run(&mut self, mut input: Input, report: Option<&str>) -> Command {
        // A checkpoint's place must be one that stays.
        if matches!(input, Input::Mark { .. }) {
            self.settle();
        }
        loop {
            let events = Events {
                journal: &self.journal,
                request: &self.request,
            };
            let command = self.machine.step(input, &events);
            if self.machine.next_seq() < self.journal.next_seq() {
                let lifted = self.journal.lift();
                // After a refusal, another fold takes its place.
                if let Some(first) = lifted
                    .first()
                    .and_then(Entry::signed)
                    .filter(|_| self.flight.is_out)
                {
                    self.journal.unsign(first..);
                }
            }
            if let Command::Try {
                ticket,
                transaction,
                max_tokens,
                ..
            } = &command
            {
                self.start_trial(*ticket, transaction, *max_tokens);
            }
            let (ticket, reply) = match command {
                // A note may have been written while a trial was out.
                Command::Commit {
                    ticket,
                    transaction,
                } if transaction.first_seq() != self.journal.next_seq() => {
                    (ticket, Reply::Failed("the history has moved on".into()))
                }
                Command::Commit {
                    ticket,
                    transaction,
                } => {
                    if transaction.since.is_none() {
                        self.settle();
                    }
                    let follows_a_refusal = self.flight.is_out;
                    if append(
                        &mut self.journal,
                        &transaction,
                        &self.request,
                        follows_a_refusal,
                    ) {
                        self.reply.void();
                    }
                    self.catch_up();
                    (ticket, Reply::Done)
                }
                Command::SaveMarks { ticket, store } => {
                    self.marks = Some(store);
                    (ticket, Reply::Done)
                }
                Command::LowerReserve { ticket, .. } if self.request.reserve().is_none() => {
                    let cause = "the request sets no output limit";
                    (ticket, Reply::Failed(cause.into()))
                }
                // The machine's table holds it.
                Command::LowerReserve { ticket, .. } => (ticket, Reply::Done),
                Command::WriteReport { ticket, .. } => {
                    (ticket, Reply::Report(report.unwrap_or_default().into()))
                }
                Command::Status { mut status } if self.machine.is_unpaired() => {
                    status.mark_damaged(UNPAIRED);
                    return Command::Status { status };
                }
                last => return last,
            };
            input = Input::Reply { ticket, reply };
        }
    }

    /// What the caller does by hand is about the messages as they stand, so the laid fold becomes a lasting one.
    fn settle(&mut self) {
        if self.journal.settle() {
            self.machine.lift();
            self.catch_up();
        }
    }
}

fn is_same_fold(one: &[Entry], other: &[Entry]) -> bool {
    fn gist(entry: &Entry) -> Option<([Seq; 3], &str)> {
        let it = entry.replacement()?;
        Some(([entry.since()?, it.start, it.end], it.content.get()))
    }
    one.iter().map(gist).eq(other.iter().map(gist))
}

/// Says whether the surface has changed. After a refusal, no reply in the history was made under the new fold.
fn append(
    journal: &mut Journal,
    transaction: &Transaction,
    request: &Request,
    follows_a_refusal: bool,
) -> bool {
    let plan = journal.next_seq();
    debug_assert_eq!(plan, transaction.first_seq());
    for edit in transaction.edits.iter().cloned() {
        journal.push(match edit {
            Edit::Replace {
                start,
                end,
                what,
                content,
            } => {
                let content = request.content(&content).unwrap_or_default();
                let replacement = Replacement {
                    start,
                    end,
                    what,
                    content,
                };
                match transaction.since {
                    Some(since) => Entry::Laid {
                        since,
                        signed: if follows_a_refusal { plan } else { since },
                        replacement,
                    },
                    None => Entry::Wrote {
                        plan,
                        signed: None,
                        replacement,
                    },
                }
            }
            Edit::Direct(directive) => Entry::Directed(directive.spelled()),
        });
    }
    journal.entry(plan).and_then(Entry::replacement).is_some()
}

pub(super) fn outcome_of(command: Command) -> Option<Box<Outcome>> {
    match command {
        Command::Retry { outcome } | Command::Done { outcome } => Some(outcome),
        Command::Pass { outcome } | Command::Enter { outcome, .. } => outcome,
        _ => None,
    }
}
