//! What every row has.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::dialect::dsh::json::Ordinal;
use crate::model::{At, Seq};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row<'a, D> {
    #[serde(alias = "seq0")]
    pub seq: Seq,
    #[serde(alias = "time0")]
    pub time: f64,
    pub data: D,
    pub surface_op: Option<SurfaceOp>,
    #[serde(borrow)]
    pub source_event_seqs: Option<&'a RawValue>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "a surfaceOp that appends or replaces")]
pub(super) enum SurfaceOp {
    Append(Append),
    Replace {
        #[serde(alias = "startSeq")]
        start: Seq,
        #[serde(alias = "endSeq")]
        end: Seq,
    },
}

#[derive(Clone, Copy, Deserialize)]
pub(super) enum Append {
    #[serde(rename = "append")]
    Append,
}

pub(super) fn at(turn: Ordinal, step: Ordinal) -> At {
    At {
        turn: turn.0,
        step: step.0,
    }
}
