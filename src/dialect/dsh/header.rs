//! The first row of a log, and the format that it declares.

use serde::{Deserialize, Serialize};

use super::json;
use crate::model::Error;

/// A session format that ctxfold reads and writes: 0 to 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Format(u8);

impl Format {
    /// The newest format known.
    pub const NEWEST: Self = Self(4);

    /// The header's `version`.
    pub fn version(self) -> u8 {
        self.0
    }

    /// Whether the hosts that write this format hold a lock on an open session.
    pub fn is_locked_by_host(self) -> bool {
        self.0 >= 3
    }

    /// Whether every host that writes this format accepts `image/offload`.
    pub(crate) fn offloads_images(self) -> bool {
        self.0 >= 4
    }

    /// Whether the system prompt is the first surface node, not part of the request header.
    pub(crate) fn has_head(self) -> bool {
        self.0 >= 3
    }

    /// The keys of a replacing `surfaceOp`.
    pub(super) fn span_keys(self) -> [&'static str; 2] {
        if self.0 < 3 {
            ["start", "end"]
        } else {
            ["startSeq", "endSeq"]
        }
    }

    /// The output that the host reserves for its own summary.
    pub(crate) fn summary_reserve(self) -> u64 {
        if self.0 >= 4 { 65_536 } else { 8192 }
    }
}

/// What the first row of a log says about its session.
///
/// ```
/// let header = ctxfold::Header::parse(br#"{"type":"session","version":4,"id":"s1","cwd":"/p"}"#)?;
/// assert_eq!((header.format.version(), header.id.as_str()), (4, "s1"));
/// # Ok::<(), ctxfold::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Header {
    /// The format of the rows that follow.
    pub format: Format,
    /// The session's id.
    pub id: String,
    /// The project folder.
    pub cwd: Option<String>,
    /// Whether another agent started the session.
    pub is_subagent: bool,
}

impl Header {
    /// Whether a row is a header, of any format. pi's has the same type, and a `timestamp`.
    pub(super) fn is_one(row: &[u8]) -> bool {
        #[derive(Deserialize)]
        struct Kind {
            #[serde(rename = "type")]
            kind: String,
            timestamp: Option<serde::de::IgnoredAny>,
        }
        let parsed = serde_json::from_str::<Kind>(&json::text(row));
        parsed.is_ok_and(|row| row.kind == "session" && row.timestamp.is_none())
    }

    /// Reads a header row.
    pub fn parse(row: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Version {
            #[serde(rename = "type")]
            kind: String,
            version: u64,
        }
        #[derive(Deserialize)]
        struct Names {
            id: json::Text,
            cwd: Option<json::Text>,
            origin: Option<serde_json::Value>,
        }
        let refuse = |error| Error::NotASession(json::describe(&error));
        json::check_limits(row)?;
        let row = &json::text(row);
        let Version { kind, version } = serde_json::from_str(row).map_err(refuse)?;
        if kind != "session" {
            return Err(Error::NotASession("its type is not \"session\"".into()));
        }
        let format = u8::try_from(version)
            .ok()
            .map(Format)
            .filter(|format| *format <= Format::NEWEST);
        let format = format.ok_or(Error::NewerFormat(version))?;
        let Names { id, cwd, origin } = serde_json::from_str(row).map_err(refuse)?;
        Ok(Self {
            format,
            id: id.0,
            cwd: cwd.map(|cwd| cwd.0),
            is_subagent: origin.is_some_and(|origin| origin == "subagent"),
        })
    }
}
