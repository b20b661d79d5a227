//! The shell's loop, with its faults.

use ctxfold::{Command, Input, Reply, Ticket, Transaction};

use super::Agent;
use crate::script::{Fault, Faults, Report};
use crate::trace::trace;
use crate::world::{Event, World, units};

/// The ladder has fewer rungs than this, even with every one taken twice.
const MOST_COMMANDS: usize = 16;

/// How one exchange has gone so far.
pub(super) struct Exchange {
    pub is_rewind: bool,
    pub is_step: bool,
    /// Nobody asked for it, so it must cure something.
    pub is_preflight: bool,
    /// Nothing has gone wrong in it.
    pub is_clean: bool,
    pub commits: usize,
    /// The oldest event that it has shadowed.
    pub oldest_gone: Option<usize>,
}

impl<W: World> Agent<W> {
    pub fn exchange(
        &mut self,
        mut input: Input,
        faults: Faults,
        report: Option<Report>,
    ) -> Command {
        let mut exchange = Exchange {
            is_rewind: matches!(input, Input::Rewind),
            is_step: matches!(input, Input::Step { .. }),
            is_preflight: matches!(&input, Input::Step { incoming } if incoming.is_empty()),
            is_clean: true,
            commits: 0,
            oldest_gone: None,
        };
        for nth in 0..MOST_COMMANDS {
            self.tally.operations += 1;
            let command = self.world.step(input);
            trace(format_args!("  {command:?}"));
            let Some(ticket) = ticket_of(&command) else {
                self.check_ending(&command, &exchange);
                return command;
            };
            let fault = faults
                .nth(nth)
                .filter(|_| !matches!(command, Command::SaveMarks { .. }));
            exchange.is_clean &= fault.is_none();
            self.was_disturbed |= fault.is_some();
            self.disturb(fault);
            let reply = match fault {
                Some(Fault::Refused) => Reply::Failed("refused".into()),
                Some(Fault::Lied) => Reply::Done,
                Some(Fault::Cancelled) => Reply::Cancelled,
                _ => self.carry_out(command, fault, report, &mut exchange),
            };
            self.answered = Some(ticket);
            input = Input::Reply { ticket, reply };
        }
        panic!("the exchange never ends")
    }

    fn carry_out(
        &mut self,
        command: Command,
        fault: Option<Fault>,
        report: Option<Report>,
        exchange: &mut Exchange,
    ) -> Reply {
        match command {
            Command::Commit { transaction, .. } => {
                return self.commit(&transaction, fault, exchange);
            }
            Command::Try {
                transaction,
                max_tokens,
                ..
            } => return self.try_out(&transaction, max_tokens),
            Command::WriteReport { .. } => {
                return match report {
                    Some(Report::Written(text)) => {
                        Reply::Report(W::report(text, self.world.next_seq()))
                    }
                    Some(Report::Empty) => Reply::Report(" \n".into()),
                    Some(Report::CutOff) => Reply::CutOff,
                    None => Reply::Failed("no route".into()),
                };
            }
            Command::Prune { .. } | Command::Compact { .. } if !self.kept.is_empty() => {
                panic!("the host may take a kept message")
            }
            Command::Prune { .. } => self.prune(0),
            Command::Compact { .. } => {
                self.summarise(1, units(self.world.surface()).len().saturating_sub(2))
            }
            Command::SaveMarks { store, .. } => self.store = Some(store),
            _ => {}
        }
        Reply::Done
    }

    /// What happens while the engine waits.
    fn disturb(&mut self, fault: Option<Fault>) {
        match (fault, self.answered) {
            (Some(Fault::LogMoved), _) => self.log(Event::Noise),
            (Some(Fault::SurfaceChanged), _) => self.summarise(self.world.next_seq(), 2),
            (Some(Fault::StaleReply), Some(ticket)) => {
                let command = self.world.step(Input::Reply {
                    ticket,
                    reply: Reply::Done,
                });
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
        exchange: &mut Exchange,
    ) -> Reply {
        exchange.commits += 1;
        if transaction.first_seq().0 != self.world.next_seq() as u64 {
            return Reply::Failed("the log has moved on".into());
        }
        let (before, events) = (self.world.surface().to_vec(), transaction.events());
        let taken = match fault {
            Some(Fault::HalfWritten(count)) => count.min(events.len()),
            _ => events.len(),
        };
        events[..taken]
            .iter()
            .for_each(|event| self.world.write(event));
        self.check_commit(&before, taken == events.len(), exchange);
        if taken == events.len() {
            Reply::Done
        } else {
            Reply::Failed("the disk is full".into())
        }
    }
}

fn ticket_of(command: &Command) -> Option<Ticket> {
    match command {
        Command::Prune { ticket }
        | Command::Compact { ticket }
        | Command::Commit { ticket, .. }
        | Command::Try { ticket, .. }
        | Command::LowerReserve { ticket, .. }
        | Command::WriteReport { ticket, .. }
        | Command::SaveMarks { ticket, .. } => Some(*ticket),
        _ => None,
    }
}
