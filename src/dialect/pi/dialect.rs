//! One branch of a pi session as the machine sees it.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::entry::{self, Entry};
use super::record::{CUSTOM_TYPE, Record, Replace};
use super::render::Renderer;
use super::state::State;
use super::stored::stored;
use crate::dialect::{Dialect, Events, Moment, Transaction, Written, json};
use crate::model::{
    Body, Change, Directive, Error, Kind, Message, Profile, Recalls, Replaced, Seq, Tool,
};
use crate::session::{History, Log, Reader, Session};

const TOOLS: &[(&str, Tool)] = &[
    ("bash", Tool::Shell),
    ("powershell", Tool::Shell),
    ("read", Tool::Read),
    ("write", Tool::Write),
    ("edit", Tool::Edit),
    ("grep", Tool::Search),
    ("find", Tool::Search),
    ("ls", Tool::Search),
    ("codemode", Tool::Script),
];

#[derive(Default)]
pub(crate) struct Pi {
    pub(super) state: State,
}

impl Pi {
    fn replace(
        &self,
        change: &Change,
        id: impl Fn(&str) -> Option<String>,
        history: History,
    ) -> Option<Replace> {
        let id_of = |seq| Some(self.state.slot(seq)?.id.clone());
        match change {
            Change::Fold {
                span,
                digest,
                headline,
            } => {
                let mut replace = Replace::new(span, id("digest"), &digest.clone().into(), id_of)?;
                replace.headline = Some(headline.clone());
                Some(replace)
            }
            Change::Point { span, pointer } => {
                Replace::new(span, id("digest"), &pointer.clone().into(), id_of)
            }
            Change::Replace { span, content, why } => {
                let id = match why {
                    Replaced::Excerpt => id("excerpt"),
                    Replaced::Pointer => id("digest"),
                    Replaced::Report(id) => Some(id.clone()),
                };
                Replace::new(span, id, content, id_of)
            }
            Change::Shorten { result, content } => {
                let mut replace = Replace::new(&[*result], None, content, id_of)?;
                replace.original = id_of(history.session.surface.node(*result)?.origin.0);
                Some(replace)
            }
            Change::DropImages { .. } => None,
        }
    }
}

impl Reader for Pi {
    fn body(&self, seq: Seq, log: &dyn Log) -> Option<Body> {
        let row = log.event(seq)?;
        self.state
            .read_back(&Entry::parse(&json::text(&row)).ok()?, seq)
    }
}

impl Dialect for Pi {
    fn take_row(&mut self, row: &[u8], session: &Session) -> Result<Events, Error> {
        json::check_limits(row)?;
        self.state.take(&Entry::parse(&json::text(row))?, session)
    }

    fn expect_reserve(&mut self, tokens: Option<u64>) {
        self.state.reserve = tokens;
    }

    fn drafts(&self, moment: Moment, history: History) -> Option<Vec<Box<RawValue>>> {
        let state = &self.state;
        Renderer { state, history }.drafts(moment)
    }

    fn stored(&self, draft: &RawValue, session: &Session) -> Option<Box<RawValue>> {
        stored(draft, &self.state, session)
    }

    fn profile(&self, is_live: bool) -> Profile {
        Profile {
            tools: TOOLS,
            marks_failures: true,
            recalls: Recalls {
                tool: is_live,
                command: false,
            },
            ..Profile::default()
        }
    }

    fn write(
        &self,
        changes: &[Change],
        history: History,
    ) -> Option<(Transaction, Option<Written>)> {
        let mut transaction = Transaction::new(history.session.next_seq);
        for change in changes {
            let (time, seq) = (history.session.time, transaction.end_seq());
            let id = |kind: &str| Some(format!("ctxfold-{kind}-{time:x}-{seq}"));
            let replace = Some(self.replace(change, id, history)?);
            transaction.push(
                Record {
                    replace,
                    ..Record::new()
                }
                .draft()?,
            );
        }
        Some((transaction, None))
    }

    /// pi logs a prompt before any hook may change the context, so no message is ever on its way in.
    fn incoming(&self, message: &RawValue) -> Result<Message, Error> {
        Ok(entry::message(
            Kind::User,
            "",
            entry::blocks(Some(message), Seq::default()),
        ))
    }

    fn notice(&self, _: &Session, text: &str) -> Value {
        json!({ "type": "custom_message", "customType": CUSTOM_TYPE, "content": text, "display": false })
    }

    fn record(&self, directives: &[Directive], session: &Session) -> Option<Transaction> {
        let mut transaction = Transaction::new(session.next_seq);
        for directive in directives {
            transaction.push(
                Record {
                    directive: Some(directive.spelled()),
                    ..Record::new()
                }
                .draft()?,
            );
        }
        Some(transaction)
    }

    fn prompt(&self, _: &dyn Log) -> Option<(Seq, String)> {
        Some((self.state.prompt.seq?, self.state.prompt.text()))
    }
}
