//! A DSH log, with what its home has stored beside it.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Once;

use ctxfold::repair;
use ctxfold::{
    Command, Config, Header, Host, Input, Log, Machine, NodeSize, ParsedRow, Reply, Seq, Status,
    Transaction,
};
use serde_json::{Value, json};

use super::{File, Session, Writable, status_in};
use crate::clock;
use crate::error::{Error, Result};
use crate::home::Storages;
use crate::store::{Change, Destination, Keep, LogFile, Saved, Source};
use crate::terminal::warn;

/// For inputs that read no row back.
const NO_ROWS: Vec<String> = Vec::new();
/// `check` takes several times as long as reading does. Up to this size of a decompressed log, nobody waits for it.
const QUICK_TO_CHECK_BYTES: usize = 16 << 20;

pub struct DshLog {
    pub header: Header,
    machine: Machine,
    events: Events,
    /// The size of its rows, decompressed.
    bytes: usize,
}

/// The rows of the file, and after them those that the engine has asked for.
struct Events {
    file: LogFile,
    added: Vec<String>,
    /// The first seq of each row after the header. A packed row takes several.
    seqs: Vec<Seq>,
}

impl Log for Events {
    fn event(&self, seq: Seq) -> Option<Cow<'_, [u8]>> {
        let row = self.seqs.partition_point(|first| *first <= seq);
        match row.checked_sub(self.file.len()) {
            None => self.file.row(row),
            Some(nth) => Some(self.added.get(nth)?.as_bytes().into()),
        }
    }
}

impl DshLog {
    pub fn read(source: Source, config: &Config, window: Option<u64>, keep: Keep) -> Result<Self> {
        let path = &source.path.clone();
        let (mut started, mut seqs) = (None::<(Header, Machine)>, Vec::new());
        let mut bytes = 0;
        let file = LogFile::read(source, keep, ParsedRow::new, |row, parsed| {
            bytes += row.len();
            let Some((_, machine)) = &mut started else {
                let header = Header::parse(row)?;
                started = Some((header.clone(), Machine::new(header, config.clone())));
                return Ok(true);
            };
            let parsed = parsed?;
            seqs.push(machine.next_seq());
            machine.append_parsed(&parsed)?;
            Ok(parsed.is_always_read())
        })?;
        let (header, mut machine) = started.ok_or_else(|| LogFile::empty(path))?;
        let events = Events {
            file,
            added: Vec::new(),
            seqs,
        };
        set_up(&mut machine, path, &header, window);
        Ok(Self {
            header,
            machine,
            events,
            bytes,
        })
    }

    fn commit(&mut self, transaction: &Transaction) -> Reply {
        for event in transaction.events() {
            let seq = self.machine.next_seq();
            if let Err(error) = self.machine.append(event.get().as_bytes()) {
                return Reply::Failed(error.to_string());
            }
            self.events.seqs.push(seq);
            self.events.added.push(event.get().to_owned());
        }
        Reply::Done
    }
}

/// The status that the log at `path` would have with these rows, the header first.
pub fn status_of_rows(
    path: &Path,
    rows: &[&[u8]],
    config: &Config,
    window: Option<u64>,
) -> Result<Status> {
    let refused = |error| Error::unreadable(path, error);
    let (header, events) = rows.split_first().ok_or_else(|| LogFile::empty(path))?;
    let header = Header::parse(header).map_err(refused)?;
    let mut machine = Machine::new(header.clone(), config.clone());
    for event in events {
        machine.append(event).map_err(refused)?;
    }
    set_up(&mut machine, path, &header, window);
    status_in(machine.step(Input::Status { preview: false }, &NO_ROWS))
}

/// Gives the machine the window, the session's marks and the limits that the plugin has learned. No store is written.
fn set_up(machine: &mut Machine, log: &Path, header: &Header, window: Option<u64>) {
    let mut host = Host::default();
    host.given_window = window;
    machine.set_host(host);
    let storages = Storages::beside(log);
    if let Some(Err(error)) = storages.marks(&header.id).map(|it| machine.load_marks(&it)) {
        warn(&format!("{}: {error}", log.display()));
    }
    let shared = storages.limits().map(|store| {
        let now = clock::now();
        machine.step(Input::Limits { store, now }, &NO_ROWS)
    });
    if let Some(Command::Limits {
        warning: Some(warning),
        ..
    }) = shared
    {
        // A home's sessions share the store, and one warning will do for them all.
        static WARNED: Once = Once::new();
        WARNED.call_once(|| warn(&warning));
    }
}

impl Session for DshLog {
    fn run(&mut self, mut input: Input) -> Command {
        loop {
            input = match self.machine.step(input, &self.events) {
                Command::Commit {
                    ticket,
                    transaction,
                } => Input::Reply {
                    ticket,
                    reply: self.commit(&transaction),
                },
                last => return last,
            };
        }
    }

    fn nodes(&self) -> Vec<NodeSize> {
        self.machine.nodes().collect()
    }

    fn fault(&self) -> Result<Option<String>> {
        let Events { file, added, seqs } = &self.events;
        let read = 1 + seqs.len() - added.len();
        let checked = file.with_all_rows(|rows| {
            // A running host may have written more since.
            let rows = rows.iter().copied().take(read);
            let rows: Vec<&[u8]> = rows.chain(added.iter().map(String::as_bytes)).collect();
            repair::check(&rows).map_err(std::io::Error::other)
        });
        let findings = checked.map_err(|error| Error::io(&file.path, &error))?;
        Ok(findings.into_iter().next().map(|finding| finding.message))
    }

    fn file(&self) -> File {
        let format = self.header.format;
        File {
            name: format!("format {}", format.version()),
            format: json!(format),
            damage: self.events.file.damage(),
            is_slow_to_check: self.bytes > QUICK_TO_CHECK_BYTES,
            may_be_open_unseen: !format.is_locked_by_host(),
            ..File::default()
        }
    }
}

impl Writable for DshLog {
    fn is_changed(&self) -> bool {
        !self.events.added.is_empty()
    }

    fn added(&self) -> Vec<Value> {
        let rows = self.events.added.iter();
        rows.flat_map(|row| serde_json::from_str(row)).collect()
    }

    fn save(&self, destination: &Destination) -> Result<Saved> {
        let Events { file, added, .. } = &self.events;
        let added: Vec<&[u8]> = added.iter().map(String::as_bytes).collect();
        let saved = destination.save(file, &self.header, &Change::Append(&added))?;
        if saved.saved_to.is_some() && file.layout.is_torn {
            warn(
                "the log ended in the middle of a write; its whole rows are kept, as the host would keep them",
            );
        }
        Ok(saved)
    }
}
