//! What ctxfold adds to a row of its own, under the key `ctxfold`. This is a stored format.

use serde::{Deserialize, Serialize};

use super::row::Row;
use crate::model::{Error, Seq};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    version: u64,
    /// The row's first seq. Where it has another, the file was rewritten, and the seqs below mean nothing.
    pub seq: Seq,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Replace>,
    /// Takes back the `compacted` rows from this one on, counted from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directive: Option<String>,
}

/// A span gives way to an item of the row's history.
#[derive(Serialize, Deserialize)]
pub(super) struct Replace {
    pub start: Seq,
    pub end: Seq,
    pub item: usize,
    /// The message id, which tells its kind. A shortened result has none of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
}

impl Record {
    pub fn at(seq: Seq) -> Self {
        Self {
            version: VERSION,
            seq,
            changes: Vec::new(),
            undo: None,
            directive: None,
        }
    }

    pub fn of(row: &Row) -> Result<Option<Self>, Error> {
        match row.ctxfold.map(|it| serde_json::from_str::<Self>(it.get())) {
            None => Ok(None),
            Some(Ok(record)) if record.version == VERSION => Ok(Some(record)),
            Some(_) => Err(Error::Unsupported(
                "a newer ctxfold has written to this session; update ctxfold".into(),
            )),
        }
    }
}
