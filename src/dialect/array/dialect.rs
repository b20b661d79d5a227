//! An array of messages as the machine sees it.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::content::{self, Typed};
use super::grammar::Grammar;
use super::json::{self, Object};
use super::row::{Record, Replacement, Row, What};
use crate::dialect::{Dialect, Transaction, Written};
use crate::model::{
    Abilities, Block, Body, Change, Content, Directive, Error, Message, Replaced, Seq,
};
use crate::session::{History, Log, Node, Reader, Session};

#[derive(Clone, Copy)]
pub(crate) struct ArrayDialect {
    pub grammar: &'static Grammar,
    pub shortens_results: bool,
}

impl Reader for ArrayDialect {
    fn body(&self, seq: Seq, log: &dyn Log) -> Option<Body> {
        Row::parse(&log.event(seq)?)?.body(seq, self.grammar)
    }
}

impl Dialect for ArrayDialect {
    fn abilities(&self, _: &Session, _: bool) -> Abilities {
        Abilities {
            is_writable: true,
            shortens_results: self.shortens_results,
            drops_images: false,
            // A new message is on the surface before anything is planned.
            cuts_incoming: false,
            summary_reserve: 0,
        }
    }

    fn write(
        &self,
        changes: &[Change],
        history: History,
    ) -> Option<(Transaction, Option<Written>)> {
        let mut transaction = Transaction::new(history.session.next_seq);
        for change in changes {
            transaction.push(Record::Replacement(self.replacement(change, history)?).row()?);
        }
        Some((transaction, None))
    }

    fn incoming(&self, message: &RawValue) -> Result<Message, Error> {
        let mut readings = self.grammar.read_item(message.get());
        let last = readings.as_mut().ok().and_then(Vec::pop);
        last.map(|reading| reading.message)
            .ok_or_else(|| Error::Corrupt(readings.err().unwrap_or_default()))
    }

    fn with_content(&self, _: &RawValue, _: &Content) -> Option<Box<RawValue>> {
        None
    }

    fn notice(&self, _: &Session, text: &str) -> Value {
        json!({ "role": "user", "content": text })
    }

    fn record(&self, directives: &[Directive], session: &Session) -> Option<Transaction> {
        let mut transaction = Transaction::new(session.next_seq);
        for directive in directives {
            transaction.push(Record::Directive(directive.spelled()).row()?);
        }
        Some(transaction)
    }
}

impl ArrayDialect {
    fn replacement(&self, change: &Change, history: History) -> Option<Replacement> {
        let plain = |text: &str| json::quoted(text);
        let (span, what, content) = match change {
            Change::Fold { span, digest, .. } => (span.as_slice(), What::Digest, plain(digest)),
            Change::Point { span, pointer } => (span.as_slice(), What::Digest, plain(pointer)),
            Change::Replace { span, content, why } => {
                let what = match why {
                    Replaced::Excerpt => What::Excerpt,
                    Replaced::Pointer => What::Digest,
                    Replaced::Report(id) => What::Report(id.clone()),
                };
                (span.as_slice(), what, self.content(content, span, history)?)
            }
            Change::Shorten { result, content } => {
                let span = std::slice::from_ref(result);
                let Message {
                    answers, failed, ..
                } = history.messages(*result).pop()?;
                let call = answers?;
                let content = self.content(content, span, history)?;
                (span, What::Result { call, failed }, content)
            }
            Change::DropImages { .. } => return None,
        };
        Some(Replacement {
            start: *span.first()?,
            end: *span.last()?,
            what,
            content: RawValue::from_string(content).ok()?,
        })
    }

    /// A string, or blocks where attachments stay. Those are copied from the messages that `span` stands for.
    fn content(&self, content: &Content, span: &[Seq], history: History) -> Option<String> {
        let text = json::quoted(&content.text);
        if content.images.is_empty() {
            return Some(text);
        }
        let nodes = span.iter().map(|seq| history.session.surface.node(*seq));
        let nodes: Vec<&Node> = nodes.collect::<Option<_>>()?;
        let mut blocks = vec![self.grammar.text_block(&text)];
        let mut wanted: Vec<&str> = content.images.iter().map(|it| it.json.as_str()).collect();
        for node in history.originals(&nodes) {
            let row = history.log.event(node.seq)?;
            let Row::Part { items, .. } = Row::parse(&row)? else {
                continue;
            };
            let items = items.iter().filter_map(|item| Object::parse(item.get()));
            for block in items.flat_map(|item| self.blocks_within(&item)) {
                if let Ok(Some(Block::Image(image))) = content::block(&block)
                    && let Some(index) = wanted.iter().position(|label| *label == image.json)
                {
                    wanted.swap_remove(index);
                    blocks.push(block.object.unmarked());
                }
            }
        }
        Some(format!("[{}]", blocks.join(",")))
    }

    /// The blocks of an item, with those of each result in place of it.
    fn blocks_within<'a>(&self, item: &Object<'a>) -> Vec<Typed<'a>> {
        let inner = |object: &Object<'a>| {
            let list = object.get(self.grammar.result_key);
            content::typed(list.or_else(|| object.get("content"))?).ok()?
        };
        let blocks = inner(item).into_iter().flatten();
        blocks
            .flat_map(|block| inner(&block.object).unwrap_or_else(|| vec![block]))
            .collect()
    }
}
