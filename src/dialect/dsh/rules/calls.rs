//! Within a step, each call of a reply is logged once and then answered once.

use std::collections::BTreeMap;

use super::fault::{Fault, Waiting};
use super::record::Record;
use crate::dialect::dsh::entry::Entry;
use crate::dialect::dsh::facts::Fact;
use crate::model::{Body, Kind};
use crate::session::Id;

#[derive(Default)]
pub(super) struct Calls(BTreeMap<Id, Waiting>);

impl Calls {
    pub fn awaits(&self, call: Id) -> bool {
        self.0.contains_key(&call)
    }

    /// Returns `false` for a call or a result that no reply is waiting for.
    pub fn judge(&mut self, event: &Entry, record: &mut Record) -> bool {
        match (&event.body, &event.fact) {
            (Body::Node { message, .. }, _) if message.kind == Kind::Assistant => {
                for (nth, id) in message.calls().enumerate() {
                    if self
                        .0
                        .insert(
                            Id::of(id),
                            Waiting {
                                reply: record.row,
                                nth,
                                logged: false,
                            },
                        )
                        .is_some()
                    {
                        record.report(Fault::RepeatedCallId(id.into()));
                    }
                }
            }
            (_, Fact::Call { id, .. }) => {
                match self.0.get_mut(&Id::of(id)).filter(|call| !call.logged) {
                    Some(call) => call.logged = true,
                    None => {
                        record.report(Fault::StrayCall(id.clone()));
                        return false;
                    }
                }
            }
            (Body::Node { message, .. }, Fact::Appended { not_started, .. })
                if message.kind == Kind::Result =>
            {
                let id = message.answers.as_deref().unwrap_or_default();
                let Some(call) = self.0.remove(&Id::of(id)) else {
                    record.report(Fault::StrayResult(id.into()));
                    return false;
                };
                if !call.logged && !not_started {
                    record.report(Fault::UnloggedCall(call));
                }
            }
            (Body::StepEnd(_), _) if !self.0.is_empty() => {
                let mut calls: Vec<_> = std::mem::take(&mut self.0).into_values().collect();
                calls.sort_unstable();
                record.report(Fault::Unanswered(calls));
            }
            // The step was never closed, and that is the fault.
            (Body::StepStart(_) | Body::TurnStart(_) | Body::TurnEnd { .. }, _)
                if !self.0.is_empty() =>
            {
                self.0.clear();
            }
            _ => {}
        }
        true
    }
}
