//! A session file of the pi coding agent. It is only read: pi takes no lock, and its extension makes the changes.

use ctxfold::pi::Branch;
use ctxfold::{Command, Config, Host, Input, Machine, NodeSize};
use serde_json::json;

use super::{File, Session};
use crate::error::{Error, Result};
use crate::store::{Source, Text};
use crate::terminal::{counted, warn};

pub struct PiSession {
    machine: Machine,
    /// The branch that pi would resume.
    entries: Vec<Vec<u8>>,
}

impl PiSession {
    pub fn read(source: &Source, config: &Config, window: Option<u64>) -> Result<Self> {
        let (text, path) = (Text::of_source(source)?, &source.path);
        let refused = |error| Error::unreadable(path, error);
        let branch = Branch::of(text.bytes()).map_err(refused)?;
        if branch.skipped > 0 {
            let lines = counted(branch.skipped, "unreadable line");
            warn(&format!(
                "{}: {lines} passed over, as in pi",
                path.display()
            ));
        }
        let mut machine = Machine::for_pi(branch.header, config.clone()).map_err(refused)?;
        for (seq, entry) in branch.entries.iter().enumerate() {
            let taken = machine.append(entry);
            taken.map_err(|error| Error::unreadable(path, format!("seq {seq}: {error}")))?;
        }
        let mut host = Host::default();
        host.given_window = window;
        machine.set_host(host);
        let entries = branch.entries.iter().map(|entry| entry.to_vec()).collect();
        Ok(Self { machine, entries })
    }
}

impl Session for PiSession {
    fn run(&mut self, input: Input) -> Command {
        self.machine.step(input, &self.entries)
    }

    fn nodes(&self) -> Vec<NodeSize> {
        self.machine.nodes().collect()
    }

    fn file(&self) -> File {
        File {
            name: "pi".into(),
            format: json!("pi"),
            rescued_by: Some("/rescue in pi, with the extension pi-ctxfold"),
            ..File::default()
        }
    }
}
