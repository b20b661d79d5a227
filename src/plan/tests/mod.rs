//! Each rule of the planner, on both sides of its threshold.

mod cut;
mod fold;
mod images;
mod rescue;
mod rewind;
mod scene;

use scene::{Scene, image, message, text, told};

use super::{Plan, Refusal};
use crate::model::{Change, Content, Kind, Seq};
use crate::session::Size;

/// The new content of a plan's first change.
fn content(plan: Result<Plan, Refusal>) -> Content {
    match plan.unwrap().changes.swap_remove(0) {
        Change::Replace { content, .. } | Change::Shorten { content, .. } => content,
        change => panic!("no content: {change:?}"),
    }
}
