//! The words that every layer shares: message, event, change, and what a host can do. No host's JSON is here.

mod abilities;
mod adapter;
mod call;
pub(crate) mod carried;
mod change;
mod directive;
mod error;
mod event;
mod message;
mod packet;
mod profile;
mod terms;

pub(crate) use abilities::Abilities;
pub(crate) use adapter::{Adapter, Clamp, ImagePrice};
pub(crate) use change::{Change, Content, Replaced, own_kind, report_id};
pub(crate) use directive::Directive;
pub use error::{Error, MAX_NESTING, MAX_ROW_BYTES};
pub(crate) use event::{At, Body, CUT_OFF, Event, Objective, Op, Todo, TodoStatus};
pub(crate) use message::{Block, Image, Message};
pub use message::{Kind, Seq};
pub(crate) use packet::{Call, Opened, Outcome, Packet};
pub(crate) use profile::{Meaning, Notice, Profile, RECALL_TOOL, Recalls, Tool};
pub(crate) use terms::{Stay, Terms, Tie};
