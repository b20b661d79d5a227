//! A log file and the engine that has read it.

use std::borrow::Cow;
use std::path::Path;

use ctxfold::{
    Command, Config, Header, Host, Input, Log, Machine, ParsedRow, Reply, Seq, State, Status,
};

use crate::error::{Error, Result};
use crate::store::{Keep, LogFile};

pub struct Session {
    pub header: Header,
    pub machine: Machine,
    pub events: Events,
}

/// The rows of the file, and after them those that the engine has asked for.
pub struct Events {
    pub file: LogFile,
    pub added: Vec<String>,
    /// The first seq of each row after the header. A packed row takes several.
    seqs: Vec<Seq>,
}

impl Log for Events {
    fn event(&self, seq: Seq) -> Option<Cow<'_, [u8]>> {
        let row = self.seqs.partition_point(|first| *first <= seq);
        let added = || {
            self.added
                .get(row.checked_sub(self.file.len())?)
                .map(String::as_bytes)
        };
        self.file.row(row).or_else(|| added().map(Cow::Borrowed))
    }
}

impl Session {
    pub fn read(path: &Path, config: &Config, window: Option<u64>, keep: Keep) -> Result<Self> {
        let (mut started, mut seqs) = (None::<(Header, Machine)>, Vec::new());
        let file = LogFile::read(
            path,
            keep,
            ParsedRow::new,
            |row, parsed| match &mut started {
                Some((_, machine)) => {
                    seqs.push(machine.next_seq());
                    let parsed = parsed?;
                    machine
                        .append_parsed(&parsed)
                        .map(|()| parsed.is_always_read())
                }
                None => {
                    let header = Header::parse(row)?;
                    started = Some((header.clone(), Machine::new(header, config.clone())));
                    Ok(true)
                }
            },
        )?;
        let (header, mut machine) = started.ok_or_else(|| LogFile::empty(path))?;
        let mut host = Host::default();
        host.given_window = window;
        machine.set_host(host);
        Ok(Self {
            header,
            machine,
            events: Events {
                file,
                added: Vec::new(),
                seqs,
            },
        })
    }

    /// Runs an exchange to its end. Commits go to memory; saving them is the caller's choice.
    pub fn run(&mut self, mut input: Input) -> Command {
        loop {
            let (ticket, transaction) = match self.machine.step(input, &self.events) {
                Command::Commit {
                    ticket,
                    transaction,
                } => (ticket, transaction),
                last => return last,
            };
            let appended = transaction.events().iter().try_for_each(|event| {
                let seq = self.machine.next_seq();
                self.machine.append(event.get().as_bytes())?;
                self.events.seqs.push(seq);
                self.events.added.push(event.get().to_owned());
                Ok(())
            });
            let reply = appended.map_or_else(
                |error: ctxfold::Error| Reply::Failed(error.to_string()),
                |()| Reply::Done,
            );
            input = Input::Reply { ticket, reply };
        }
    }

    /// The engine's verdict on the rows, or else the damage of the file that holds them.
    pub fn status(&mut self, preview: bool) -> Result<Status> {
        let mut status = match self.run(Input::Status { preview }) {
            Command::Status { status } => *status,
            other => return Err(unexpected(&other)),
        };
        if let Some(damage) = self.events.file.damage() {
            (status.state, status.damage) = (State::Damaged, Some(damage.into()));
        }
        Ok(status)
    }
}

pub fn unexpected(command: &Command) -> Error {
    Error::could_not(
        "internal",
        format!(
            "the engine asked for {command:?}, which a closed log cannot do; please report this"
        ),
    )
}
