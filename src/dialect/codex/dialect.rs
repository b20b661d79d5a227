//! A Codex session as the machine sees it.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::record::Record;
use super::row::Row;
use super::state::State;
use super::{item, tools};
use crate::dialect::{Dialect, Events, Transaction, Written, json};
use crate::model::{Body, Change, Directive, Error, Message, Op, Profile, Recalls, Seq};
use crate::session::{History, Log, Reader, Session};

pub(super) struct Codex(pub State);

impl Reader for Codex {
    fn body(&self, seq: Seq, log: &dyn Log) -> Option<Body> {
        let Some(said) = self.0.nodes.get(&seq) else {
            let record = Record::of(&Row::parse(&log.event(seq)?)?).ok()??;
            return Directive::read(&record.directive?).map(Body::Directive);
        };
        let items = self.0.items(seq, log)?.into_iter();
        let messages = items.map(|it| item::read(&it.json, &self.0.model).ok());
        Some(said.body(messages.collect::<Option<_>>()?, Op::Append))
    }
}

impl Dialect for Codex {
    fn take_row(&mut self, row: &[u8], session: &Session) -> Result<Events, Error> {
        json::check_limits(row)?;
        self.0.take(row, session)
    }

    fn profile(&self, _: bool) -> Profile {
        Profile {
            recalls: Recalls {
                tool: false,
                command: true,
            },
            ..tools::profile()
        }
    }

    fn write(
        &self,
        changes: &[Change],
        history: History,
    ) -> Option<(Transaction, Option<Written>)> {
        Some((self.0.write(changes, history)?, None))
    }

    fn incoming(&self, message: &RawValue) -> Result<Message, Error> {
        item::read(message.get(), &self.0.model)
    }

    fn notice(&self, _: &Session, text: &str) -> Value {
        json!({ "type": "message", "role": "user", "content": [{ "type": "input_text", "text": text }] })
    }

    fn record(&self, directives: &[Directive], session: &Session) -> Option<Transaction> {
        let mut transaction = Transaction::new(session.next_seq);
        for (nth, directive) in directives.iter().enumerate() {
            let mut record = Record::at(transaction.end_seq());
            record.directive = Some(directive.spelled());
            transaction.push(self.0.carrier(session, nth, &record)?);
        }
        Some(transaction)
    }
}
