//! The rows that give Codex a new history.

use serde_json::value::RawValue;

use super::item::{self, Item, quoted};
use super::record::{Record, Replace};
use super::state::State;
use crate::dialect::api::Object;
use crate::dialect::{Transaction, time};
use crate::model::{Change, Content, Replaced, Seq};
use crate::session::{History, Log, Session};

/// For an item of which Codex knows nothing.
const NO_METADATA: &str = r#"{"client_authored":false}"#;

/// The nodes of a surface, each with its items.
type Nodes = Vec<(Seq, Vec<Item>)>;

impl State {
    pub(super) fn items(&self, seq: Seq, log: &dyn Log) -> Option<Vec<Item>> {
        let sources = self.nodes.get(&seq)?.sources.iter();
        sources.map(|source| source.item(log)).collect()
    }

    fn surface(&self, history: History) -> Option<Nodes> {
        let nodes = history.session.surface.iter();
        nodes
            .map(|node| Some((node.seq, self.items(node.seq, history.log)?)))
            .collect()
    }

    /// The surface after these changes.
    pub(super) fn write(&self, changes: &[Change], history: History) -> Option<Transaction> {
        let mut record = Record::at(history.session.next_seq);
        let (mut nodes, mut headline) = (self.surface(history)?, "");
        for (seq, change) in (record.seq.0..).map(Seq).zip(changes) {
            if let Change::Fold { headline: own, .. } = change {
                headline = own;
            }
            record
                .changes
                .push(self.apply(change, seq, &mut nodes, history)?);
        }
        for (seq, change) in (record.seq.0..).map(Seq).zip(&mut record.changes) {
            let place = nodes.iter().position(|(node, _)| *node == seq)?;
            change.item = nodes.iter().take(place).map(|(_, items)| items.len()).sum();
        }
        self.compaction(&nodes, headline, &record, history)
    }

    /// The surface as it is, under a record of what that takes back.
    pub(super) fn write_undo(&self, first: usize, history: History) -> Option<Transaction> {
        let mut record = Record::at(history.session.next_seq);
        record.undo = Some(first);
        self.compaction(
            &self.surface(history)?,
            "ctxfold restored the history.",
            &record,
            history,
        )
    }

    /// Makes a change to `nodes`, as the event with this seq.
    fn apply(
        &self,
        change: &Change,
        seq: Seq,
        nodes: &mut Nodes,
        history: History,
    ) -> Option<Replace> {
        let own = |kind: &str| Some(format!("ctxfold-{kind}-{seq}"));
        let (span, id, content): (&[Seq], _, Content) = match change {
            Change::Fold {
                span, digest: text, ..
            }
            | Change::Point {
                span,
                pointer: text,
            } => (span, own("digest"), text.clone().into()),
            Change::Replace { span, content, why } => {
                let id = match why {
                    Replaced::Excerpt => own("excerpt"),
                    Replaced::Pointer => own("digest"),
                    Replaced::Report(id) => Some(id.clone()),
                };
                (span, id, content.clone())
            }
            Change::Shorten { result, content } => {
                (std::slice::from_ref(result), None, content.clone())
            }
            Change::DropImages { .. } => return None,
        };
        let (start, end) = (*span.first()?, *span.last()?);
        let place = |seq| nodes.iter().position(|(node, _)| *node == seq);
        let places = place(start)?..=place(end)?;
        let old = nodes.get(places.clone())?;

        let mut holders = Vec::new();
        if !content.images.is_empty() {
            // A cut is made from the original, whose images an earlier cut may have left out.
            let nodes: Vec<_> = span
                .iter()
                .filter_map(|seq| history.session.surface.node(*seq))
                .collect();
            let originals = history.originals(&nodes).into_iter();
            holders.extend(
                originals
                    .filter_map(|it| self.items(it.seq, history.log))
                    .flatten(),
            );
        }
        let blocks = item::blocks(&content, &holders);
        let item = match id {
            Some(_) => Item {
                json: format!(r#"{{"type":"message","role":"user","content":{blocks}}}"#),
                metadata: None,
            },
            None => {
                let result = old.first()?.1.first()?;
                let text = content.images.is_empty().then(|| quoted(&content.text));
                Item {
                    json: Object::parse(&result.json)?.with("output", &text.unwrap_or(blocks)),
                    metadata: result.metadata.clone(),
                }
            }
        };
        nodes.splice(places, [(seq, vec![item])]);
        Some(Replace {
            start,
            end,
            item: 0,
            id,
        })
    }

    fn compaction(
        &self,
        nodes: &Nodes,
        headline: &str,
        record: &Record,
        history: History,
    ) -> Option<Transaction> {
        let items = || nodes.iter().flat_map(|(_, items)| items);
        let list = |of: fn(&Item) -> &str| items().map(of).collect::<Vec<_>>().join(",");
        let compacted = format!(
            r#"{{"message":{},"replacement_history":[{}],"replacement_history_metadata":[{}]}}"#,
            quoted(headline),
            list(|item| &item.json),
            list(|item| item.metadata.as_deref().unwrap_or(NO_METADATA)),
        );
        let meter = &history.session.meter;
        let messages = items().filter_map(|item| item::read(&item.json, &self.model).ok());
        let tokens = history.session.fixed.tokens
            + messages.map(|it| meter.message(&it).tokens).sum::<u64>();

        let mut transaction = Transaction::new(record.seq);
        transaction.push(self.row(history.session, 0, "compacted", &compacted, Some(record))?);
        transaction.push(self.row(
            history.session,
            1,
            "event_msg",
            &self.token_count(tokens),
            None,
        )?);
        Some(transaction)
    }

    /// A refusal has marked the window as full. Without a new count, Codex would summarise the digest.
    fn token_count(&self, tokens: u64) -> String {
        let usage = |total| {
            format!(
                r#"{{"input_tokens":0,"cached_input_tokens":0,"output_tokens":0,"reasoning_output_tokens":0,"total_tokens":{total}}}"#
            )
        };
        format!(
            r#"{{"type":"token_count","info":{{"total_token_usage":{},"last_token_usage":{},"model_context_window":{}}},"rate_limits":null}}"#,
            self.total_usage.clone().unwrap_or_else(|| usage(0)),
            usage(tokens),
            serde_json::json!(self.window),
        )
    }

    /// A row that says nothing to Codex, for a record alone.
    pub(super) fn carrier(
        &self,
        session: &Session,
        nth: usize,
        record: &Record,
    ) -> Option<Box<RawValue>> {
        let nothing = r#"{"type":"token_count","info":null,"rate_limits":null}"#;
        self.row(session, nth, "event_msg", nothing, Some(record))
    }

    /// The `nth` of the rows to come. Codex no longer opens a thread whose ordinals have a gap.
    fn row(
        &self,
        session: &Session,
        nth: usize,
        kind: &str,
        payload: &str,
        record: Option<&Record>,
    ) -> Option<Box<RawValue>> {
        let mut row = format!(r#"{{"timestamp":{}"#, quoted(&time::stamp(session.time)));
        if self.has_ordinals {
            row += &format!(
                r#","ordinal":{}"#,
                self.ordinal?.checked_add(1 + nth as u64)?
            );
        }
        row += &format!(r#","type":"{kind}","payload":{payload}"#);
        if let Some(record) = record {
            row += &format!(r#","ctxfold":{}"#, serde_json::to_string(record).ok()?);
        }
        RawValue::from_string(row + "}").ok()
    }
}
