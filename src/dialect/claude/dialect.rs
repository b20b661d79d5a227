//! One session of Claude Code as the machine sees it.

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::hook::Hook;
use super::row::{Mark, Row, unreadable};
use super::state::State;
use super::write::Writer;
use super::{notices, said};
use crate::dialect::{Dialect, Events, Moment, Transaction, Written, json};
use crate::model::{Body, Change, Directive, Error, Message, Profile, Recalls, Seq};
use crate::session::{History, Log, Reader, Session};

pub(super) struct Claude {
    pub state: State,
    /// Its file lies where no id finds it.
    pub is_subagent: bool,
}

impl Reader for Claude {
    fn body(&self, seq: Seq, log: &dyn Log) -> Option<Body> {
        self.state.read_back(seq, log)
    }
}

impl Dialect for Claude {
    fn take_row(&mut self, row: &[u8], session: &Session) -> Result<Events, Error> {
        json::check_limits(row)?;
        self.state.take(&Row::parse(&json::text(row))?, session)
    }

    fn profile(&self, is_live: bool) -> Profile {
        Profile {
            recalls: Recalls {
                tool: is_live,
                command: !is_live && !self.is_subagent,
            },
            ..notices::profile()
        }
    }

    fn write(
        &self,
        changes: &[Change],
        history: History,
    ) -> Option<(Transaction, Option<Written>)> {
        Some((Writer::write(&self.state, changes, history)?, None))
    }

    fn drafts(&self, moment: Moment, history: History) -> Option<Vec<Box<RawValue>>> {
        let state = &self.state;
        match moment {
            Moment::Compaction => Hook { state, history }.messages(),
            Moment::Boundary | Moment::Retry => Some(Vec::new()),
        }
    }

    /// The host logs a prompt before it sends it, so no message is ever on its way in.
    fn incoming(&self, message: &RawValue) -> Result<Message, Error> {
        let last = said::readings(message.get(), &self.state.model)?.pop();
        Ok(last.ok_or_else(|| unreadable("it is empty"))?.message)
    }

    fn notice(&self, _: &Session, text: &str) -> Value {
        json!({ "role": "user", "content": text })
    }

    /// The host passes over a row of a type that it does not know.
    fn record(&self, directives: &[Directive], session: &Session) -> Option<Transaction> {
        let mut transaction = Transaction::new(session.next_seq);
        for directive in directives {
            let mut mark = Mark::new();
            mark.directive = Some(directive.spelled());
            let row = json!({ "type": "ctxfold", "leafUuid": self.state.leaf, "ctxfold": mark });
            transaction.push(to_raw_value(&row).ok()?);
        }
        Some(transaction)
    }
}
