//! The shell's loop, with its faults.

use ctxfold::{Command, Input, Reply, Ticket, Transaction};
use serde_json::json;

use super::Host;
use crate::script::{Fault, Faults, Report};

impl Host {
    pub fn exchange(
        &mut self,
        mut input: Input,
        faults: Faults,
        report: Option<Report>,
    ) -> Command {
        let is_rewind = matches!(input, Input::Rewind);
        let (mut is_clean, mut commits) = (true, 0);
        for nth in 0..16 {
            let command = self.machine.step(input, &self.rows);
            let Some(ticket) = ticket_of(&command) else {
                self.check_ending(&command, is_clean, commits);
                return command;
            };
            let fault = faults
                .nth(nth)
                .filter(|_| !matches!(command, Command::SaveMarks { .. }));
            // A shell that refuses even to end a bracket leaves nothing that the engine could do.
            let fault = fault.filter(|_| self.model.bracket.is_none());
            is_clean &= fault.is_none();
            self.was_disturbed |= fault.is_some();
            self.disturb(fault);
            let reply = match (command, fault) {
                (_, Some(Fault::Refused)) => Reply::Failed("refused".into()),
                (_, Some(Fault::Lied)) => Reply::Done,
                (_, Some(Fault::Cancelled)) => Reply::Cancelled,
                (Command::Commit { transaction, .. }, _) => {
                    commits += 1;
                    self.commit(&transaction, fault, is_rewind)
                }
                (Command::WriteReport { .. }, _) => match report {
                    Some(Report::Written(text)) => Reply::Report(text.write(self.rows.len())),
                    Some(Report::Empty) => Reply::Report(" \n".into()),
                    Some(Report::CutOff) => Reply::CutOff,
                    None => Reply::Failed("no route".into()),
                },
                (command, _) => {
                    match command {
                        Command::Prune { .. } => self.prune(0),
                        Command::Compact { .. } => {
                            self.summarise(1, self.model.units().len().saturating_sub(2))
                        }
                        Command::SaveMarks { store, .. } => self.store = Some(store),
                        _ => {}
                    }
                    Reply::Done
                }
            };
            self.answered = Some(ticket);
            input = Input::Reply { ticket, reply };
        }
        panic!("the exchange never ends")
    }

    /// What happens while the engine waits.
    fn disturb(&mut self, fault: Option<Fault>) {
        match (fault, self.answered) {
            (Some(Fault::LogMoved), _) => _ = self.note("plan/mode", json!({ "active": false })),
            (Some(Fault::SurfaceChanged), _) => self.summarise(self.rows.len(), 2),
            (Some(Fault::StaleReply), Some(ticket)) => {
                let command = self.machine.step(
                    Input::Reply {
                        ticket,
                        reply: Reply::Done,
                    },
                    &self.rows,
                );
                assert!(
                    matches!(command, Command::Pass { outcome: None }),
                    "a stale reply gives {command:?}"
                );
            }
            _ => {}
        }
    }

    fn commit(
        &mut self,
        transaction: &Transaction,
        fault: Option<Fault>,
        is_rewind: bool,
    ) -> Reply {
        if transaction.first_seq().0 != self.rows.len() as u64 {
            return Reply::Failed("the log has moved on".into());
        }
        let (before, events) = (self.model.surface.clone(), transaction.events());
        let taken = if let Some(Fault::HalfWritten(count)) = fault {
            count.min(events.len())
        } else {
            events.len()
        };
        events[..taken]
            .iter()
            .for_each(|event| self.push(event.get()));
        self.check_commit(&before, is_rewind, taken == events.len());
        if taken == events.len() {
            Reply::Done
        } else {
            Reply::Failed("the disk is full".into())
        }
    }
}

fn ticket_of(command: &Command) -> Option<Ticket> {
    serde_json::from_value(json!(command)["ticket"].take()).ok()
}
