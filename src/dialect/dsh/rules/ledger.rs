//! The host's own books: commands, titles, retries, nested calls, deliveries, children and forks.

use std::collections::{BTreeMap, BTreeSet};

use super::fault::{Fault, Found};
use super::load::Rules;
use crate::dialect::dsh::link::{Lineage, Link};
use crate::model::{At, Kind, Seq};
use crate::session::Session;

pub(super) struct Ledger {
    lineage: Lineage,
    provider: Option<String>,
    /// The tools that each request declared, in order.
    tools: BTreeMap<Seq, Vec<String>>,
    commands: BTreeSet<String>,
    command_events: BTreeSet<Seq>,
    /// The id and newest attempt of each chain of retries, by its step, provider and policy.
    chains: BTreeMap<(At, String, String), (String, u64)>,
    /// Each attempt's step, until it has started.
    attempts: BTreeMap<(String, u64), Option<At>>,
    /// Each nested call's root, and its start until it has settled.
    dispatches: BTreeMap<String, (String, Option<Link>)>,
    children: BTreeSet<String>,
    /// Faults that are none in a fork's inherited part.
    unless_inherited: Vec<Found>,
    inherited: bool,
}

fn unless(holds: bool, code: &'static str, cause: &'static str) -> Option<Fault> {
    (!holds).then_some(Fault::Bookkeeping { code, cause })
}

impl Ledger {
    pub fn new(lineage: Lineage) -> Self {
        Self {
            lineage,
            provider: None,
            tools: BTreeMap::new(),
            commands: BTreeSet::new(),
            command_events: BTreeSet::new(),
            chains: BTreeMap::new(),
            attempts: BTreeMap::new(),
            dispatches: BTreeMap::new(),
            children: BTreeSet::new(),
            unless_inherited: Vec::new(),
            inherited: false,
        }
    }

    pub fn judge(
        &mut self,
        row: usize,
        seq: Seq,
        link: Link,
        session: &Session,
        rules: &Rules,
    ) -> Option<Fault> {
        match link {
            Link::Request {
                provider,
                mut tools,
            } => {
                tools.sort_unstable();
                self.tools.insert(seq, tools);
                self.provider = Some(provider);
                None
            }
            Link::ToolsAdded {
                header,
                tools,
                has_text,
            } => {
                let (code, cause) = (
                    "bad-tool-change",
                    "the tools that the message adds are not those of the request that it cites",
                );
                let is_declared = self.declares(header, &tools);
                match has_text {
                    true => (!is_declared).then_some(Fault::Reference { code, cause }),
                    false => unless(is_declared, code, cause),
                }
            }
            Link::CommandRun(id) => {
                self.command_events.insert(seq);
                unless(
                    !id.is_empty() && self.commands.insert(id),
                    "bad-command",
                    "the command has no id of its own",
                )
            }
            Link::CommandDone {
                id,
                succeeded,
                source,
            } => {
                self.command_events.insert(seq);
                let is_source =
                    |source| succeeded && source < seq && !self.command_events.contains(&source);
                let holds = self.commands.contains(&id) && source.is_none_or(is_source);
                unless(
                    holds,
                    "bad-command",
                    "the command's end has no start, or cites the wrong event",
                )
            }
            Link::Title { cites, by_user } => {
                let is_human = |seq: &&Seq| {
                    session
                        .surface
                        .node(**seq)
                        .is_some_and(|node| matches!(node.kind, Kind::User))
                };
                let distinct = cites.iter().filter(is_human).collect::<BTreeSet<_>>().len();
                let holds = distinct == cites.len() && cites.is_empty() == by_user;
                unless(
                    holds,
                    "bad-title",
                    "the title does not cite distinct earlier messages of the user",
                )
            }
            Link::Retry {
                id,
                attempt,
                at,
                provider,
                policy,
            } => {
                let is_here =
                    rules.frames.is_newest_step(at) && self.provider.as_ref() == Some(&provider);
                let chain = (at, provider, policy);
                let follows = match self.chains.get(&chain) {
                    Some((chain_id, newest)) => *chain_id == id && attempt == newest + 1,
                    None => {
                        attempt == 1
                            && !id.is_empty()
                            && !self.attempts.contains_key(&(id.clone(), 1))
                    }
                };
                self.chains.insert(chain, (id.clone(), attempt));
                self.attempts.insert((id, attempt), Some(at));
                unless(
                    is_here && follows,
                    "bad-retry",
                    "the retry does not follow from its step's earlier attempts",
                )
            }
            Link::RetryStarted { id, attempt, at } => {
                let scheduled = self.attempts.get_mut(&(id, attempt)).and_then(Option::take);
                unless(
                    scheduled == Some(at),
                    "bad-retry",
                    "the retry that starts was not scheduled",
                )
            }
            Link::Dispatch { .. } => unless(
                self.takes_dispatch(link),
                "bad-dispatch",
                "the nested call does not match its start or its parent",
            ),
            Link::Delivered {
                session: id,
                through,
            } => {
                let fault = |holds| {
                    unless(
                        holds,
                        "bad-delivery",
                        "the delivery marker is for other events than these",
                    )
                };
                if through.is_none_or(|through| through >= seq) || !self.lineage.has_parent {
                    return fault(through.is_some_and(|through| through < seq) && id == session.id);
                }
                let foreign = fault(id == session.id || seq.0 < self.lineage.seed_length);
                self.unless_inherited
                    .extend(foreign.map(|fault| Found::new(row, seq, fault)));
                None
            }
            Link::Child(id) => {
                let fault = unless(
                    id.is_some_and(|id| self.children.insert(id)),
                    "bad-catalog",
                    "the subagent's entry is malformed or repeated",
                );
                self.unless_inherited
                    .extend(fault.map(|fault| Found::new(row, seq, fault)));
                None
            }
            Link::Inherited if self.lineage.is_seeded == Some(true) => {
                self.inherited = true;
                self.children.clear();
                self.unless_inherited.clear();
                None
            }
            Link::Inherited => unless(
                false,
                "bad-seed",
                "the event ends an inherited part, but the session is no fork",
            ),
            Link::Call { .. }
            | Link::Chunk { .. }
            | Link::Reply(_)
            | Link::Result(_)
            | Link::Inbox { .. } => None,
        }
    }

    pub fn finish(mut self) -> Vec<Found> {
        if self.lineage.is_seeded == Some(true) && !self.inherited {
            let cause = "the session is a fork, but no event marks where its inherited part ends";
            self.unless_inherited = vec![Found::new(
                0,
                Seq(0),
                Fault::Reference {
                    code: "bad-seed",
                    cause,
                },
            )];
        }
        self.unless_inherited
    }

    fn declares(&self, header: Option<Seq>, added: &[String]) -> bool {
        let declared = header
            .and_then(|header| self.tools.get(&header))
            .map_or(&[][..], Vec::as_slice);
        let is_declared_once = |name: &String| {
            declared.partition_point(|tool| tool <= name)
                - declared.partition_point(|tool| tool < name)
                == 1
        };
        header.is_some() != added.is_empty() && added.iter().all(is_declared_once)
    }

    fn takes_dispatch(&mut self, link: Link) -> bool {
        let Link::Dispatch {
            starts,
            id,
            parent,
            root,
            call,
        } = &link
        else {
            return true;
        };
        let is_rooted = parent == root
            || self
                .dispatches
                .get(parent)
                .is_some_and(|(known, _)| known == root);
        if *starts {
            let is_new = ![id, parent, root].iter().any(|id| id.is_empty())
                && !self.dispatches.contains_key(id);
            if is_new {
                self.dispatches
                    .insert(id.clone(), (root.clone(), Some(link)));
            }
            return is_rooted && is_new;
        }
        let start = self
            .dispatches
            .get_mut(id)
            .and_then(|(_, start)| start.take());
        matches!(start, Some(Link::Dispatch { parent: its_parent, root: its_root, call: its_call, .. })
            if (&its_parent, &its_root, &its_call) == (parent, root, call))
    }
}
