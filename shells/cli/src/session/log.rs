//! A host's file, with what its home has stored beside it. All that differs between hosts is the engine's.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Once;

use ctxfold::hosts::{About, Program};
use ctxfold::{
    Command, Config, Host, Input, Log, Machine, Moment, NodeSize, Recall, Recalled, Reply, Seq,
    Shown, Status, View,
};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{File, Session};
use crate::clock;
use crate::error::{Error, Result};
use crate::home::read_store;
use crate::store::{Change, Destination, Keep, LogFile, Saved, Source};
use crate::terminal::{counted, warn};

/// For inputs that read no row back.
const NO_ROWS: Vec<String> = Vec::new();
/// `check` takes several times as long as reading does. Up to this size of a decompressed log, nobody waits for it.
const QUICK_TO_CHECK_BYTES: usize = 16 << 20;

pub struct HostLog {
    host: &'static dyn Program,
    read: Read,
    file: LogFile,
    /// The rows that the engine has asked for. They follow those of the file.
    added: Vec<String>,
}

/// The engine, and the rows that it has taken.
struct Read {
    about: About,
    machine: Machine,
    /// The first seq of each, and its place in the file. A row may take several seqs.
    places: Vec<(Seq, usize)>,
    /// Their size, decompressed.
    bytes: usize,
    skipped: usize,
}

struct Events<'a> {
    places: &'a [(Seq, usize)],
    file: &'a LogFile,
    added: &'a [String],
}

impl Log for Events<'_> {
    fn event(&self, seq: Seq) -> Option<Cow<'_, [u8]>> {
        let after = self.places.partition_point(|(first, _)| *first <= seq);
        let (_, place) = *self.places.get(after.checked_sub(1)?)?;
        match place.checked_sub(self.file.len()) {
            None => self.file.row(place),
            Some(nth) => Some(self.added.get(nth)?.as_bytes().into()),
        }
    }
}

impl Read {
    fn open(
        host: &dyn Program,
        rows: &[&[u8]],
        config: &Config,
    ) -> std::result::Result<Self, ctxfold::Error> {
        let opening = host.open(rows)?;
        Ok(Self {
            about: opening.about.clone(),
            machine: Machine::new(opening, config.clone()),
            places: Vec::new(),
            bytes: 0,
            skipped: 0,
        })
    }

    fn of_rows(host: &dyn Program, path: &Path, rows: &[&[u8]], config: &Config) -> Result<Self> {
        let refused = |error| Error::unreadable(path, error);
        let mut read = Self::open(host, rows, config).map_err(refused)?;
        let branch = host.branch(rows).map_err(refused)?;
        for place in branch.rows {
            let row = rows.get(place).copied().unwrap_or_default();
            let seq = read.note(place, row);
            let taken = read.machine.append(row);
            taken.map_err(|error| Error::unreadable(path, format!("seq {seq}: {error}")))?;
        }
        read.skipped = branch.skipped;
        Ok(read)
    }

    /// Reads while the file is still being unpacked.
    fn of_stream(
        host: &dyn Program,
        source: Source,
        config: &Config,
        keep: Keep,
    ) -> Result<(Self, LogFile)> {
        let mut started = None::<Self>;
        let file = LogFile::read(source, keep, &|row| host.parse(row), |row, parsed| {
            let Some(read) = &mut started else {
                started = Some(Self::open(host, &[row], config)?);
                return Ok(true);
            };
            read.note(read.places.len() + 1, row);
            let Some(parsed) = parsed.transpose()? else {
                return read.machine.append(row).map(|()| true);
            };
            let is_always_read = parsed.is_always_read();
            read.machine.append_parsed(parsed).map(|()| is_always_read)
        })?;
        Ok((started.ok_or_else(|| LogFile::empty(&file.path))?, file))
    }

    /// Notes the row that the machine takes next, and gives its seq.
    fn note(&mut self, place: usize, row: &[u8]) -> Seq {
        let seq = self.machine.next_seq();
        self.places.push((seq, place));
        self.bytes += row.len();
        seq
    }

    /// Gives the machine the window, the session's marks and the limits that a plugin has learned. No store is written.
    fn set_up(&mut self, host: &dyn Program, log: &Path, window: Option<u64>) {
        let (machine, mut closed) = (&mut self.machine, Host::default());
        closed.given_window = window;
        machine.set_host(closed);
        let stores = host.stores(&self.about.id);
        let read = |store: Option<_>| read_store(host, log, store?);
        if let Some(Err(error)) = read(stores.marks).map(|it| machine.load_marks(&it)) {
            warn(&format!("{}: {error}", log.display()));
        }
        let shared = read(stores.limits).map(|store| {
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
}

/// The status that the log at `path` would have with these rows.
pub fn status_of_rows(
    host: &dyn Program,
    path: &Path,
    rows: &[&[u8]],
    config: &Config,
    window: Option<u64>,
) -> Result<Status> {
    let mut read = Read::of_rows(host, path, rows, config)?;
    read.set_up(host, path, window);
    Ok(read.machine.status(None))
}

impl HostLog {
    pub fn read(
        host: &'static dyn Program,
        source: Source,
        config: &Config,
        window: Option<u64>,
        keep: Keep,
    ) -> Result<Self> {
        let (mut read, file) = if host.is_tree() {
            let file = LogFile::read_history(host, source)?;
            (Read::of_rows(host, &file.path, &file.rows(), config)?, file)
        } else {
            Read::of_stream(host, source, config, keep)?
        };
        let skipped = read.skipped + usize::from(host.is_tree() && file.layout.has_torn_row);
        if skipped > 0 {
            let (path, name) = (file.path.display(), host.name());
            let lines = counted(skipped, "unreadable line");
            warn(&format!("{path}: {lines} passed over, as in {name}"));
        }
        read.set_up(host, &file.path, window);
        Ok(Self {
            host,
            read,
            file,
            added: Vec::new(),
        })
    }

    pub fn about(&self) -> &About {
        &self.read.about
    }

    fn with_log<T>(&mut self, job: impl FnOnce(&mut Machine, &dyn Log) -> T) -> T {
        let events = Events {
            places: &self.read.places,
            file: &self.file,
            added: &self.added,
        };
        job(&mut self.read.machine, &events)
    }

    fn add(&mut self, drafts: &[Box<RawValue>]) -> std::result::Result<(), String> {
        for draft in drafts {
            let row = self.read.machine.stored(draft);
            let row = row.ok_or("a row cannot be written")?.get().to_owned();
            let place = self.file.len() + self.added.len();
            self.read.note(place, row.as_bytes());
            let taken = self.read.machine.append(row.as_bytes());
            taken.map_err(|error| error.to_string())?;
            self.added.push(row);
        }
        Ok(())
    }

    /// No host is running that would add what it needs besides a transaction.
    fn commit(&mut self, events: &[Box<RawValue>]) -> std::result::Result<(), String> {
        self.add(events)?;
        let drafts = self.with_log(|machine, log| machine.drafts(Moment::Boundary, log));
        self.add(&drafts.ok_or("a row cannot be read back")?)
    }
}

impl Session for HostLog {
    fn run(&mut self, mut input: Input) -> Command {
        loop {
            input = match self.with_log(|machine, log| machine.step(input, log)) {
                Command::Commit {
                    ticket,
                    transaction,
                } => {
                    let done = self.commit(transaction.events());
                    let reply = done.map_or_else(Reply::Failed, |()| Reply::Done);
                    Input::Reply { ticket, reply }
                }
                last => return last,
            };
        }
    }

    fn describe(&mut self, preview: bool) -> Status {
        self.with_log(|machine, log| machine.status(preview.then_some(log)))
    }

    fn show(&mut self, view: View) -> Shown {
        self.with_log(|machine, log| machine.show(view, log))
    }

    fn recall(&mut self, request: Recall) -> Recalled {
        self.with_log(|machine, log| machine.recall(&request, log))
    }

    fn nodes(&self) -> Vec<NodeSize> {
        self.read.machine.nodes().collect()
    }

    fn fault(&self) -> Result<Option<String>> {
        // A running host may have written more since.
        let read = match self.host.is_tree() {
            true => self.file.len(),
            false => 1 + self.read.places.len() - self.added.len(),
        };
        let checked = self.file.with_all_rows(|rows| {
            let added = self.added.iter().map(String::as_bytes);
            let rows: Vec<&[u8]> = rows.iter().copied().take(read).chain(added).collect();
            self.host.fault(&rows).map_err(std::io::Error::other)
        });
        checked.map_err(|error| Error::io(&self.file.path, &error))
    }

    fn file(&self) -> File {
        let about = self.about();
        File {
            name: about.label.clone(),
            format: about.format.clone(),
            damage: self.file.damage().filter(|_| self.host.layout().is_framed),
            is_slow_to_check: self.read.bytes > QUICK_TO_CHECK_BYTES,
            open_unseen_in: about.may_be_open_unseen.then(|| self.host.name()),
            why_no_limit: self.host.why_no_limit(),
            is_request: false,
        }
    }

    fn is_changed(&self) -> bool {
        !self.added.is_empty()
    }

    fn added(&self) -> Vec<Value> {
        let rows = self.added.iter();
        rows.flat_map(|row| serde_json::from_str(row)).collect()
    }

    fn save(&self, destination: &Destination) -> Result<Saved> {
        let added: Vec<&[u8]> = self.added.iter().map(String::as_bytes).collect();
        let change = Change::Append(&added);
        let saved = destination.save(self.host, &self.file, self.about(), &change)?;
        if saved.saved_to.is_some() && self.file.layout.is_torn {
            warn(
                "the log ended in the middle of a write; its whole rows are kept, as the host would keep them",
            );
        }
        Ok(saved)
    }
}
