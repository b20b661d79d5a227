//! What the targets for hosts' files share.

use ctxfold::hosts::Program;
use ctxfold::{Command, Config, Input, Machine, Reply, View};

const WINDOW: u64 = 6000;

#[derive(Default)]
pub struct Tally {
    pub rescues: usize,
    pub undos: usize,
}

/// The words of a text that each stand for one message, sorted.
pub fn names(text: &str) -> Vec<String> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric());
    let mut names = Vec::from_iter(words.filter(|it| it.starts_with("zq")).map(String::from));
    names.sort();
    names
}

/// A shell, with the row of each seq.
pub struct Open {
    machine: Machine,
    log: Vec<String>,
}

impl Open {
    pub fn of(program: &dyn Program, lines: &[String]) -> Result<Self, ctxfold::Error> {
        let rows: Vec<&[u8]> = lines.iter().map(String::as_bytes).collect();
        let mut machine = Machine::new(program.open(&rows)?, Config::default());
        let mut host = ctxfold::Host::default();
        host.given_window = Some(WINDOW);
        machine.set_host(host);
        let mut open = Self {
            machine,
            log: Vec::new(),
        };
        for place in program.branch(&rows)?.rows {
            open.take(&lines[place])?;
        }
        Ok(open)
    }

    fn take(&mut self, row: &str) -> Result<(), ctxfold::Error> {
        self.machine.append(row.as_bytes())?;
        let seqs = self.machine.next_seq().0 as usize;
        self.log.resize(seqs, row.into());
        Ok(())
    }

    /// The rows to append.
    pub fn rescue(&mut self) -> Vec<String> {
        let (mut input, mut added) = (Input::Rescue { force: false }, Vec::new());
        while let Command::Commit {
            ticket,
            transaction,
        } = self.machine.step(input, &self.log)
        {
            for row in transaction.events() {
                self.take(row.get()).unwrap();
                added.push(row.get().to_owned());
            }
            let reply = Reply::Done;
            input = Input::Reply { ticket, reply };
        }
        added
    }

    pub fn shown(&mut self) -> Vec<(ctxfold::Seq, String)> {
        let shown = self.machine.show(View::Surface, &self.log).messages;
        shown.into_iter().map(|it| (it.seq, it.text)).collect()
    }
}
