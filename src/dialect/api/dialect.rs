//! An array of messages as the machine sees it.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::edit::{Edit, What};
use super::grammar::Grammar;
use super::rates::Rates;
use crate::dialect::{Dialect, Transaction, Written};
use crate::model::{Body, Change, Directive, Error, Message, Profile, Replaced, Seq};
use crate::session::{History, Log, Reader, Session};

#[derive(Clone, Copy)]
pub(crate) struct ApiDialect {
    pub grammar: &'static Grammar,
}

impl Reader for ApiDialect {
    fn body(&self, seq: Seq, log: &dyn Log) -> Option<Body> {
        Some(log.typed(seq)?.0)
    }
}

impl Dialect for ApiDialect {
    fn has_log(&self) -> bool {
        false
    }

    fn profile(&self, _: bool) -> Profile {
        (self.grammar.profile)()
    }

    fn write(
        &self,
        changes: &[Change],
        history: History,
    ) -> Option<(Transaction, Option<Written>)> {
        let mut transaction = Transaction::new(history.session.next_seq);
        for change in changes {
            transaction.edits.push(edit(change, history)?);
        }
        Some((transaction, None))
    }

    fn incoming(&self, message: &RawValue) -> Result<Message, Error> {
        let mut readings = self.grammar.read_item(message.get(), Rates::default());
        let last = readings.as_mut().ok().and_then(Vec::pop);
        last.map(|reading| reading.message)
            .ok_or_else(|| Error::Corrupt(readings.err().unwrap_or_default()))
    }

    fn notice(&self, _: &Session, text: &str) -> Value {
        json!({ "role": "user", "content": text })
    }

    fn record(&self, directives: &[Directive], session: &Session) -> Option<Transaction> {
        let mut transaction = Transaction::new(session.next_seq);
        transaction.edits = directives.iter().cloned().map(Edit::Direct).collect();
        Some(transaction)
    }
}

fn edit(change: &Change, history: History) -> Option<Edit> {
    let (span, what, content) = match change {
        Change::Fold { span, digest, .. } => (span.as_slice(), What::Digest, digest.clone().into()),
        Change::Point { span, pointer } => (span.as_slice(), What::Digest, pointer.clone().into()),
        Change::Replace { span, content, why } => {
            let what = match why {
                Replaced::Excerpt => What::Excerpt,
                Replaced::Pointer => What::Digest,
                Replaced::Report(id) => What::Report(id.clone()),
            };
            (span.as_slice(), what, content.clone())
        }
        Change::Shorten { result, content } => {
            let message = history.messages(*result).pop()?;
            let (call, failed) = (message.answers.unwrap_or_default(), message.failed);
            let what = What::Result { call, failed };
            (std::slice::from_ref(result), what, content.clone())
        }
        Change::DropImages { .. } => return None,
    };
    Some(Edit::Replace {
        start: *span.first()?,
        end: *span.last()?,
        what,
        content,
    })
}
