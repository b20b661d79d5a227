//! What a plan does to the surface. A dialect turns it into its host's own rows.

use super::message::{Image, Kind, Seq};

/// One change to the surface. A span is a balanced run of visible nodes, in surface order.
#[derive(Clone, Debug)]
pub(crate) enum Change {
    /// A span gives way to its digest. The headline tells the person what happened, and the model never reads it.
    Fold {
        span: Vec<Seq>,
        digest: String,
        headline: String,
    },
    /// A span gives way to the pointer to a digest further down.
    Point { span: Vec<Seq>, pointer: String },
    /// A span gives way to one user-role message that is no fold.
    Replace {
        span: Vec<Seq>,
        content: Content,
        why: Replaced,
    },
    /// A tool result keeps its place and gets new content.
    Shorten { result: Seq, content: Content },
    /// Images, by their index among the node's images, are no longer sent.
    DropImages { node: Seq, images: Vec<usize> },
}

/// The content of a message that ctxfold writes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Content {
    pub text: String,
    pub images: Vec<Image>,
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self {
            text,
            images: Vec::new(),
        }
    }
}

/// Why a span is replaced, where that is no fold.
#[derive(Clone, Debug)]
pub(crate) enum Replaced {
    Excerpt,
    /// Part of an exploration whose report stands further down.
    Pointer,
    /// The report of a rewind, under its [`report_id`].
    Report(String),
}

/// Message ids survive a host's migrations, so they say which messages are ours.
pub(crate) fn own_kind(id: &str) -> Option<Kind> {
    match id.strip_prefix("ctxfold-")?.split_once('-')?.0 {
        "digest" => Some(Kind::Digest),
        "excerpt" => Some(Kind::Excerpt),
        "report" => Some(Kind::Report),
        _ => None,
    }
}

/// The id of a mark's report, by which the log itself shows that the mark is used.
pub(crate) fn report_id(mark: u64, marked_at: u64) -> String {
    format!("ctxfold-report-{marked_at:x}-{mark}")
}
