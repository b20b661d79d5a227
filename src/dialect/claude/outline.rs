//! What must be known of a row when it is read, and only other rows tell.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::compaction::{Claim, Compaction};
use super::row::{Flag, Row};
use super::tree::{Line, Role, Tree};
use crate::dialect::json;
use crate::model::Error;
use crate::session::Id;

/// Rows are known by their uuids.
#[derive(Default)]
pub(super) struct Outline {
    /// The rows of a reply but its last.
    pub unfinished: BTreeSet<Id>,
    /// By their boundaries.
    pub compactions: BTreeMap<Id, Compaction>,
    /// The system prompt and the tools of each request, by its id.
    pub fixed: BTreeMap<Id, Arc<[String]>>,
    /// Those of the first request, for a session that has had no answer.
    pub first_fixed: Option<Arc<[String]>>,
    pub title: Option<String>,
    /// The row that a new one follows.
    pub leaf: Option<String>,
    pub envelope: Envelope,
}

/// What the rows say of the session as a whole.
#[derive(Default)]
pub(super) struct Envelope {
    pub session: Option<String>,
    pub agent: Option<String>,
    pub cwd: Option<String>,
    /// The newest version of the host that has written to it.
    pub version: Option<String>,
    pub has_a_newer_mark: bool,
}

/// A row's part in the compaction whose boundary it follows.
enum Follower {
    CopyOf(Id),
    Replaces((String, String)),
    Written(Claim),
}

impl Outline {
    pub fn read(rows: &[&[u8]]) -> Result<Self, Error> {
        let mut outline = Self::default();
        let (mut followers, mut shapes) = (BTreeMap::new(), BTreeMap::new());
        let (mut chosen_title, mut made_title) = (None, None);
        let tree = Tree::read(rows, |place, row| {
            outline.envelope.note(row);
            outline.note_request(row, &mut shapes);
            chosen_title = owned(row.custom_title.get()).or(chosen_title.take());
            made_title = owned(row.ai_title.get()).or(made_title.take());
            if let Some(original) = row.original().map(Id::of) {
                followers.insert(place, Follower::CopyOf(original));
            } else if let Some(ends) = row.mark().and_then(|mark| mark.replaces.clone()) {
                followers.insert(place, Follower::Replaces(ends));
            } else if row.is_written() {
                followers.insert(place, Follower::Written(Claim::of(row)));
            }
        })?;
        let line = tree.line();
        let uuid = |place: &usize| Some(tree.links.get(place)?.uuid);
        outline.unfinished = line.unfinished.iter().filter_map(uuid).collect();
        outline.note_compactions(&tree, &line, followers);
        outline.title = chosen_title.or(made_title);
        let leaf = line.leaf.and_then(|leaf| rows.get(leaf));
        outline.leaf = leaf.and_then(|row| owned(Row::parse(&json::text(row)).ok()?.uuid.get()));
        // The host leaves such files behind. They are sessions in which nothing was said.
        if tree.links.is_empty() && tree.skipped == 0 {
            outline.envelope.session.get_or_insert_default();
        }
        if !tree.is_a_subagents() {
            outline.envelope.agent = None;
        }
        Ok(outline)
    }

    fn note_request(&mut self, row: &Row, shapes: &mut BTreeMap<Id, Arc<[String]>>) {
        let Some(hash) = row.shape_hash.id() else {
            return;
        };
        if let Some(shape) = row.shape.filter(|_| !shapes.contains_key(&hash)) {
            shapes.extend(texts_of(shape).map(|texts| (hash, texts)));
        }
        if let Some((request, texts)) = row.id.id().zip(shapes.get(&hash)) {
            self.fixed.insert(request, texts.clone());
            self.first_fixed.get_or_insert_with(|| texts.clone());
        }
    }

    /// A compaction lasts from its boundary to the first message that is neither a copy nor written for it.
    fn note_compactions(
        &mut self,
        tree: &Tree,
        line: &Line,
        mut followers: BTreeMap<usize, Follower>,
    ) {
        let uuid = |place: &usize| Some(tree.links.get(place)?.uuid);
        let mut open = None;
        for place in &line.rows {
            let Some(link) = tree.links.get(place) else {
                continue;
            };
            let compaction = open.and_then(|boundary| self.compactions.get_mut(&boundary));
            match (&link.role, followers.remove(place), compaction) {
                (Role::Boundary(_), ..) => {
                    let preserved = tree.preserved(*place).unwrap_or_default().1;
                    let compaction = Compaction {
                        kept: preserved.iter().filter_map(uuid).collect(),
                        ..Compaction::default()
                    };
                    self.compactions.insert(link.uuid, compaction);
                    open = Some(link.uuid);
                }
                (_, Some(Follower::CopyOf(original)), Some(it)) => it.kept.push(original),
                (_, Some(Follower::Replaces(ends)), Some(it)) => it.named.push(ends),
                (_, Some(Follower::Written(claim)), Some(it)) => {
                    it.written.push((link.uuid, claim));
                }
                (Role::Other, ..) => {}
                _ => open = None,
            }
        }
    }
}

impl Envelope {
    fn note(&mut self, row: &Row) {
        self.has_a_newer_mark |= row.mark().is_some_and(|mark| mark.is_newer());
        if row.uuid.get().is_none() && self.session.is_some() {
            return;
        }
        // A session that was forked starts with another's rows.
        self.session = owned(row.session_id.get()).or(self.session.take());
        self.agent = owned(row.agent_id.get()).or(self.agent.take());
        self.version = owned(row.version.get()).or(self.version.take());
        self.cwd = self.cwd.take().or_else(|| owned(row.cwd.get()));
    }
}

fn owned(text: Option<&str>) -> Option<String> {
    text.map(String::from)
}

/// What a request carries besides its messages. A deferred tool costs nothing until it is loaded.
fn texts_of(shape: &RawValue) -> Option<Arc<[String]>> {
    #[derive(Deserialize)]
    struct Shape<'a> {
        #[serde(borrow)]
        system: Vec<Part<'a>>,
        #[serde(borrow)]
        tools: Vec<&'a RawValue>,
    }
    #[derive(Deserialize)]
    struct Part<'a> {
        #[serde(borrow)]
        text: std::borrow::Cow<'a, str>,
    }
    #[derive(Deserialize)]
    struct Tool {
        #[serde(default)]
        defer_loading: Flag,
    }
    let Shape { system, tools } = serde_json::from_str(shape.get()).ok()?;
    let is_sent = |tool: &&str| {
        !serde_json::from_str::<Tool>(tool).is_ok_and(|tool| tool.defer_loading.is_set())
    };
    let tools = tools.into_iter().map(RawValue::get).filter(is_sent);
    let system = system.into_iter().map(|part| part.text.into_owned());
    Some(system.chain(tools.map(String::from)).collect())
}
