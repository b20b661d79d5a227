//! From the surface to pi's own means: one compaction for its head, and an edit for each later entry that differs.
//!
//! An edit cannot add a message or change a role. So a message of ours takes the place of a user message that it
//! shadows, or else joins the user message or tool result before it. Rendering compares with what pi has, so it can
//! be asked for at any time and gives nothing twice.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::entry::{Details, Entry, ImagePlace, Role};
use super::record::{self, Record};
use super::state::{Part, State};
use crate::dialect::{Moment, json};
use crate::model::{Block, Kind, Seq};
use crate::session::{History, Id, Node};

/// The summary of a compaction whose digest cannot stand in it, because an image or a kept reply comes first.
const SUMMARY_BELOW: &str = "[ctxfold: the folded history is recorded further down, in its place.]";

#[derive(Serialize)]
#[serde(
    tag = "type",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
enum Draft<'a> {
    Compaction {
        summary: &'a str,
        first_kept_entry_id: Option<&'a str>,
        details: Details,
    },
    ContextEdit {
        target_id: &'a str,
        replacement: Option<Replacement<'a>>,
    },
}

#[derive(Serialize)]
struct Replacement<'a> {
    content: &'a RawValue,
}

/// What entries are to hold. No blocks means hidden.
type Contents = BTreeMap<Seq, Vec<Box<RawValue>>>;

pub(super) struct Renderer<'a> {
    pub state: &'a State,
    pub history: History<'a>,
}

impl Renderer<'_> {
    /// There are none if the log does not give back an entry that they need.
    pub fn drafts(&self, moment: Moment) -> Option<Vec<Box<RawValue>>> {
        let nodes: Vec<&Node> = self.history.session.surface.iter().collect();
        let (head, tail) = nodes.split_at_checked(self.head_length(&nodes, moment))?;
        let mut drafts = Vec::new();
        let has_fold = head.iter().any(|node| self.is_own(node))
            || tail.iter().any(|node| self.is_digest(node));
        if has_fold {
            drafts.extend(self.compaction(head, tail, moment)?);
        }
        if moment == Moment::Compaction {
            return Some(drafts);
        }
        let mut contents = self.contents(tail)?;
        if moment == Moment::Retry {
            contents.extend(self.state.failures.iter().map(|seq| (*seq, Vec::new())));
        }
        let edits = self.edits(contents)?;
        if !edits.is_empty() {
            drafts.push(
                Record {
                    rendering: Some(edits.len()),
                    ..Record::new()
                }
                .draft()?,
            );
            drafts.extend(edits);
        }
        Some(drafts)
    }

    /// How many nodes stand in the compaction's summary, which is plain text at the start of the context.
    fn head_length(&self, nodes: &[&Node], moment: Moment) -> usize {
        let through = |is_it: &dyn Fn(&Node) -> bool| {
            nodes
                .iter()
                .rposition(|node| is_it(node))
                .map_or(0, |at| at + 1)
        };
        let first_kept = self
            .state
            .compaction
            .as_ref()
            .map(|it| it.first_kept)
            .unwrap_or_default();
        let already = through(&|node| node.origin.0 < first_kept);
        let is_plain = |node: &&&Node| {
            !matches!(node.kind, Kind::Assistant | Kind::Result) && node.images.is_empty()
        };
        let wanted =
            through(&|node| self.is_digest(node)).min(nodes.iter().take_while(is_plain).count());
        let must = through(&|node| match moment {
            Moment::Compaction => self.is_own(node),
            _ => {
                node.kind == Kind::Excerpt
                    && self.entries(node).any(|(_, role)| role == Role::Fixed)
            }
        });
        // A result cannot start the tail without its call.
        let length = already.max(wanted).max(must);
        let results = nodes
            .iter()
            .skip(length)
            .take_while(|node| length > 0 && node.kind == Kind::Result);
        length + results.count()
    }

    /// The compaction for this head, unless pi has it.
    fn compaction(
        &self,
        head: &[&Node],
        tail: &[&Node],
        moment: Moment,
    ) -> Option<Option<Box<RawValue>>> {
        let mut parts = Vec::new();
        for node in head.iter().filter(|node| node.is_sent) {
            let text = self.history.message(node)?.text().into_owned();
            parts.push(match node.kind {
                Kind::User => format!("The user wrote:\n{text}"),
                Kind::Assistant => format!("You replied:\n{text}"),
                Kind::Result => format!("The tool gave:\n{text}"),
                _ => text,
            });
        }
        let summary = if parts.is_empty() {
            SUMMARY_BELOW.into()
        } else {
            parts.join("\n\n")
        };
        let first_kept = tail.first().map(|node| node.origin.0);
        let is_there = self
            .state
            .compaction
            .as_ref()
            .is_some_and(|it| it.summary == Id::of(&summary));
        if is_there && moment != Moment::Compaction {
            return Some(None);
        }
        let first_kept_entry_id = first_kept.and_then(|seq| self.id(seq));
        let details = Details {
            ctxfold: record::VERSION,
        };
        to_raw_value(&Draft::Compaction {
            summary: &summary,
            first_kept_entry_id,
            details,
        })
        .ok()
        .map(Some)
    }

    fn contents(&self, tail: &[&Node]) -> Option<Contents> {
        let mut contents = Contents::new();
        // The newest entry that is sent, if a text can join it, and its node unless `contents` has its blocks.
        let mut previous: Option<(Seq, &Node)> = None;
        for &node in tail.iter().filter(|node| node.is_sent) {
            let entry = node.origin.0;
            if self.is_own(node) && node.kind != Kind::Result {
                previous = self
                    .place(node, previous, &mut contents)?
                    .map(|entry| (entry, node));
                continue;
            }
            let role = self.state.slot(entry).and_then(|slot| slot.role);
            let was_joined = self.state.edits.get(&entry).is_some_and(|edit| edit.is_own);
            if self.is_own(node) || was_joined {
                contents.insert(entry, self.blocks(node)?);
            }
            previous = matches!(role, Some(Role::User | Role::Result)).then_some((entry, node));
        }
        Some(contents)
    }

    /// Hides what a message of ours shadows, and puts it in an entry. Gives that entry, if more can join it.
    fn place(
        &self,
        node: &Node,
        previous: Option<(Seq, &Node)>,
        contents: &mut Contents,
    ) -> Option<Option<Seq>> {
        let editable: Vec<(Seq, Role)> = self
            .entries(node)
            .filter(|(_, role)| *role != Role::Fixed)
            .collect();
        contents.extend(editable.iter().map(|(entry, _)| (*entry, Vec::new())));
        let first_with = |wanted: Role| {
            editable
                .iter()
                .find(|(_, role)| *role == wanted)
                .map(|(entry, _)| *entry)
        };
        let carrier = match (first_with(Role::User), previous) {
            (Some(entry), _) => Some(entry),
            (None, Some((entry, before))) => {
                contents.entry(entry).or_insert(self.blocks(before)?);
                Some(entry)
            }
            (None, None) => None,
        };
        // With nothing else to hold it, it stands in a reply. Its frame says what it is.
        if let Some(entry) = carrier.or_else(|| first_with(Role::Assistant)) {
            contents
                .entry(entry)
                .or_default()
                .extend(self.blocks(node)?);
        }
        Some(carrier)
    }

    /// The edits for the entries that do not hold their contents yet.
    fn edits(&self, contents: Contents) -> Option<Vec<Box<RawValue>>> {
        let mut edits = Vec::new();
        for (entry, blocks) in contents {
            let content = to_raw_value(&blocks).ok()?;
            let content = (!blocks.is_empty()).then_some(&*content);
            let print = content.map(|content| Id::of(content.get()));
            if self
                .state
                .edits
                .get(&entry)
                .is_none_or(|edit| edit.content != print)
            {
                let replacement = content.map(|content| Replacement { content });
                edits.push(
                    to_raw_value(&Draft::ContextEdit {
                        target_id: self.id(entry)?,
                        replacement,
                    })
                    .ok()?,
                );
            }
        }
        Some(edits)
    }

    /// The messages of pi's that a node stands for.
    fn entries(&self, node: &Node) -> impl Iterator<Item = (Seq, Role)> {
        let (first, last) = node.origin;
        let is_node = |seq: &Seq| self.history.session.surface.node(*seq).is_some();
        (first.0..=last.0)
            .map(Seq)
            .filter(is_node)
            .filter_map(|seq| Some((seq, self.state.slot(seq)?.role?)))
    }

    /// A node's text and images as pi's blocks.
    fn blocks(&self, node: &Node) -> Option<Vec<Box<RawValue>>> {
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "text")]
        struct Text<'a> {
            text: &'a str,
        }
        let block = |block: &Block| match block {
            Block::Image(image) => self.image(serde_json::from_str(&image.json).ok()?),
            block => to_raw_value(&Text {
                text: &block.text(),
            })
            .ok(),
        };
        self.history
            .message(node)?
            .blocks
            .iter()
            .map(block)
            .collect()
    }

    fn image(&self, place: ImagePlace) -> Option<Box<RawValue>> {
        let row = self.history.log.event(place.seq)?;
        let row = json::text(&row);
        let blocks: Vec<&RawValue> =
            serde_json::from_str(Entry::parse(&row).ok()?.content()?.get()).ok()?;
        blocks.get(place.block).map(|block| (*block).to_owned())
    }

    fn id(&self, entry: Seq) -> Option<&str> {
        self.state.slot(entry).map(|slot| slot.id.as_str())
    }

    /// Whether a record of ours made the node.
    fn is_own(&self, node: &Node) -> bool {
        self.state
            .slot(node.seq)
            .is_some_and(|slot| matches!(slot.part, Part::Change | Part::Carried))
    }

    /// A rewind's pointer has this kind too, but is no reason for a compaction.
    fn is_digest(&self, node: &Node) -> bool {
        self.state.slot(node.seq).is_some_and(|slot| slot.is_fold)
    }
}
