//! The simulated host as the machine sees it. It holds its own log.

use std::sync::Arc;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::texts::{AUTHOR, count};
use super::{Habits, Row, Said};
use crate::dialect::program::{About, Opening};
use crate::dialect::row::Parsed;
use crate::dialect::{Dialect, Events, ParsedRow, Transaction, Written};
use crate::model::{
    Abilities, Body, Change, Content, Directive, Error, Event, Kind, Message, Replaced, Seq,
};
use crate::plan::Author;
use crate::session::{History, Log, Meter, Reader, Session};

struct Sized {
    habits: Habits,
    rows: Vec<Row>,
}

impl From<Habits> for Opening {
    fn from(habits: Habits) -> Self {
        let about = About {
            id: "sized".into(),
            ..About::default()
        };
        let rows = Vec::new();
        Self {
            meter: Meter(Some(Arc::new(count))),
            ..Self::new(about, Sized { habits, rows })
        }
    }
}

impl From<Row> for ParsedRow {
    fn from(row: Row) -> Self {
        Self(Parsed::Sized(row))
    }
}

impl Sized {
    fn row(&self, seq: Seq) -> Option<&Row> {
        self.rows.get(usize::try_from(seq.0).ok()?)
    }

    fn row_for(&self, change: &Change) -> Option<Row> {
        let (span, said) = match change {
            Change::Fold {
                span, digest: text, ..
            }
            | Change::Point {
                span,
                pointer: text,
            } => (span.clone(), Said::of(Kind::Digest, &text.clone().into())),
            Change::Replace { span, content, why } => {
                let (kind, name) = match why {
                    Replaced::Excerpt => (Kind::Excerpt, None),
                    Replaced::Pointer => (Kind::Digest, None),
                    Replaced::Report(id) => (Kind::Report, Some(id.clone())),
                };
                (
                    span.clone(),
                    Said {
                        name,
                        ..Said::of(kind, content)
                    },
                )
            }
            Change::Shorten { result, content } => {
                let (Row::Append { said, .. } | Row::Replace { said, .. }) = self.row(*result)?
                else {
                    return None;
                };
                (
                    vec![*result],
                    Said {
                        calls: said.calls.clone(),
                        ..Said::of(Kind::Result, content)
                    },
                )
            }
            Change::DropImages { node, images } => {
                return Some(Row::DropImages {
                    node: *node,
                    images: images.clone(),
                });
            }
        };
        Some(Row::Replace { span, said })
    }
}

fn transaction(rows: impl Iterator<Item = Option<Row>>, session: &Session) -> Option<Transaction> {
    let mut transaction = Transaction::new(session.next_seq);
    for row in rows {
        transaction.push(to_raw_value(&row?).ok()?);
    }
    Some(transaction)
}

impl Reader for Sized {
    fn body(&self, seq: Seq, _: &dyn Log) -> Option<Body> {
        Some(self.row(seq)?.body(seq))
    }
}

impl Dialect for Sized {
    fn take_parsed(&mut self, row: ParsedRow, session: &Session) -> Result<Events, Error> {
        let Parsed::Sized(row) = row.0 else {
            return Err(Error::foreign_row());
        };
        let seq = session.next_seq;
        let event = Event {
            seq,
            count: 1,
            time: seq.0,
            body: row.body(seq),
        };
        self.rows.push(row);
        Ok([event].into())
    }

    fn abilities(&self, _: &Session, _: bool) -> Abilities {
        let Habits {
            shortens_results,
            drops_images,
            cuts_incoming,
        } = self.habits;
        Abilities {
            is_writable: true,
            shortens_results,
            drops_images,
            cuts_incoming,
            summary_reserve: 0,
        }
    }

    fn author(&self) -> Author {
        AUTHOR
    }

    fn write(
        &self,
        changes: &[Change],
        history: History,
    ) -> Option<(Transaction, Option<Written>)> {
        let rows = changes.iter().map(|change| self.row_for(change));
        Some((transaction(rows, history.session)?, None))
    }

    fn incoming(&self, message: &RawValue) -> Result<Message, Error> {
        let said: Said = serde_json::from_str(message.get())
            .map_err(|error| Error::Corrupt(error.to_string()))?;
        Ok(said.message(Seq::default()))
    }

    fn with_content(&self, message: &RawValue, content: &Content) -> Option<Box<RawValue>> {
        let Said { kind, name, .. } = serde_json::from_str(message.get()).ok()?;
        to_raw_value(&Said {
            name,
            ..Said::of(kind, content)
        })
        .ok()
    }

    fn notice(&self, _: &Session, text: &str) -> Value {
        text.into()
    }

    fn record(&self, directives: &[Directive], session: &Session) -> Option<Transaction> {
        let rows = directives
            .iter()
            .map(|it| Some(Row::Directive(it.spelled())));
        transaction(rows, session)
    }
}
