//! From a proved plan to what the shell must write, in its host's own words.

use serde_json::value::RawValue;

use super::Machine;
use crate::dialect::{Transaction, Written};
use crate::plan::{Plan, Refusal};
use crate::session::Log;

/// A plan, and its rows.
pub(super) struct Commit {
    pub plan: Plan,
    pub transaction: Transaction,
    pub written: Option<Written>,
    /// All the incoming messages, where any of them is cut.
    pub messages: Option<Vec<Box<RawValue>>>,
}

impl Machine {
    /// `incoming` holds the messages that the plan was made for, as the host gave them.
    pub(super) fn prepare(
        &self,
        plan: Plan,
        incoming: &[Box<RawValue>],
        log: &dyn Log,
    ) -> Result<Commit, Refusal> {
        let rows = self.dialect.write(&plan.changes, self.history(log));
        let (mut transaction, written) = rows.ok_or(Refusal::Unreadable)?;
        transaction.since = plan.since;
        let mut messages = None;
        for (index, content) in &plan.incoming {
            let all: &mut Vec<_> = messages.get_or_insert_with(|| incoming.to_vec());
            let message = all.get_mut(*index).ok_or(Refusal::Unreadable)?;
            *message = self
                .dialect
                .with_content(message, content)
                .ok_or(Refusal::Unreadable)?;
        }
        Ok(Commit {
            plan,
            transaction,
            written,
            messages,
        })
    }

    /// Only the appended events say whether a commit was carried out.
    pub(super) fn has_landed(&self, commit: &Commit) -> bool {
        self.session.next_seq >= commit.transaction.end_seq() && self.dialect.unfinished().is_none()
    }
}
