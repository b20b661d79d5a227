//! The only code that knows a host's JSON. A dialect reads its rows as events, and writes changes as its rows.

mod adapters;
pub(crate) mod api;
mod claude;
mod codex;
pub(crate) mod dsh;
pub mod hosts;
mod json;
mod pi;
mod program;
mod row;
#[cfg(feature = "simulation")]
pub mod sized;
mod time;
mod transaction;
mod undo;

pub(crate) use adapters::adapter;
pub use api::Api;
pub(crate) use row::Events;
pub use row::ParsedRow;
use serde_json::Value;
use serde_json::value::RawValue;
pub use transaction::{Moment, Transaction, Written};

use crate::model::{Abilities, Change, Content, Directive, Error, Message, Profile, Seq};
use crate::plan::Author;
use crate::session::{History, Log, Reader, Session};

/// One session's host, as the machine sees it.
pub(crate) trait Dialect: Reader + Send + Sync {
    /// The events of the row that `session` takes next. After an `Ok` it will take them, and an `Err` changes nothing.
    fn take_row(&mut self, _row: &[u8], _session: &Session) -> Result<Events, Error> {
        Err(Error::foreign_row())
    }

    /// The same for a row that is typed already.
    fn take_parsed(&mut self, _row: ParsedRow, _session: &Session) -> Result<Events, Error> {
        Err(Error::foreign_row())
    }

    /// The output that requests reserve from now on, for a host that does not log it.
    fn expect_reserve(&mut self, _tokens: Option<u64>) {}

    /// What can be written now. With `takes_over`, a change that another writer left unfinished may be ended.
    /// Most hosts have a message on the surface before anything is planned, so none is cut on its way in.
    fn abilities(&self, _session: &Session, _takes_over: bool) -> Abilities {
        Abilities {
            is_writable: true,
            shortens_results: true,
            drops_images: false,
            cuts_incoming: false,
            summary_reserve: 0,
        }
    }

    /// What the host's tools mean, and how its agent recalls while the session runs, or else from a closed log.
    fn profile(&self, _is_live: bool) -> Profile {
        Profile::default()
    }

    /// Whether a host keeps the session. Otherwise it is the messages of a request.
    fn has_log(&self) -> bool {
        true
    }

    /// Whether the host's pruner has cut this tool result.
    fn is_pruned(&self, _result: &Message) -> bool {
        false
    }

    /// Who writes the digests and excerpts.
    fn author(&self) -> Author {
        Author::default()
    }

    /// The rows for these changes, and those among them that hold the digest.
    /// There are none if the log does not give back an event that they need.
    fn write(&self, changes: &[Change], history: History)
    -> Option<(Transaction, Option<Written>)>;

    /// The rows that make the host's own context agree with the surface, where those of `write` do not.
    fn drafts(&self, _moment: Moment, _history: History) -> Option<Vec<Box<RawValue>>> {
        Some(Vec::new())
    }

    /// A written row with what the running host would add to it, such as its id and its parent's.
    fn stored(&self, draft: &RawValue, _session: &Session) -> Option<Box<RawValue>> {
        Some(draft.to_owned())
    }

    /// Reads a user-role message that is not on the surface yet.
    fn incoming(&self, message: &RawValue) -> Result<Message, Error>;

    /// An incoming message with its content replaced, and every other byte kept, where the host cuts those.
    fn with_content(&self, _message: &RawValue, _content: &Content) -> Option<Box<RawValue>> {
        None
    }

    /// A user-role message for the shell to inject.
    fn notice(&self, session: &Session, text: &str) -> Value;

    /// The rows that record the user's directives off the surface, where the host has a place for them.
    fn record(&self, _directives: &[Directive], _session: &Session) -> Option<Transaction> {
        None
    }

    /// The system prompt and its event, where the host keeps it off the surface.
    fn prompt(&self, _log: &dyn Log) -> Option<(Seq, String)> {
        None
    }

    /// The id of a change that was begun and not ended, where a host writes one in several rows.
    fn unfinished(&self) -> Option<&str> {
        None
    }

    /// The rows that end an unfinished change of our own.
    fn recover(&self, _session: &Session) -> Option<Transaction> {
        None
    }

    /// Why the host would refuse to load the session.
    fn fault(&self) -> Option<&str> {
        None
    }
}
