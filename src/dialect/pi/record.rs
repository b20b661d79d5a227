//! ctxfold's own entries. This is a stored format.

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::entry::{self, ImagePlace};
use crate::dialect::json::Text;
use crate::model::{Block, Content, Seq};

/// The `customType` of a record.
pub(super) const CUSTOM_TYPE: &str = "ctxfold";
pub(super) const VERSION: u64 = 1;

/// The `data` of a custom entry of ours. It names entries by their ids, which a fork keeps.
#[derive(Default, Deserialize, Serialize)]
pub(super) struct Record {
    pub version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replace: Option<Replace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directive: Option<String>,
    /// So many of the edits that follow only render earlier records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rendering: Option<usize>,
}

/// The nodes from `start` to `end` give way to one message.
#[derive(Deserialize, Serialize)]
pub(super) struct Replace {
    pub start: String,
    pub end: String,
    /// The message's id, which says what it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// In place of an id: the tool result that it shortens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<String>,
    /// What a fold tells the person. Only a digest has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headline: Option<String>,
    #[serde(deserialize_with = "javascript_string")]
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<KeptImage>,
}

/// An image that stays in the entry that first held it.
#[derive(Deserialize, Serialize)]
pub(super) struct KeptImage {
    entry: String,
    block: usize,
    bytes: u32,
}

fn javascript_string<'de, D: serde::Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Text::deserialize(from).map(|text| text.0)
}

impl Record {
    pub fn new() -> Self {
        Self {
            version: VERSION,
            ..Self::default()
        }
    }

    /// The draft of the entry that holds it.
    pub fn draft(&self) -> Option<Box<RawValue>> {
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "custom", rename_all = "camelCase")]
        struct Custom<'a> {
            custom_type: &'a str,
            data: &'a Record,
        }
        to_raw_value(&Custom {
            custom_type: CUSTOM_TYPE,
            data: self,
        })
        .ok()
    }
}

impl Replace {
    /// `id_of` gives the id of the entry at a seq.
    pub fn new(
        span: &[Seq],
        id: Option<String>,
        content: &Content,
        id_of: impl Fn(Seq) -> Option<String>,
    ) -> Option<Self> {
        let mut images = Vec::new();
        for image in &content.images {
            let ImagePlace { seq, block } = serde_json::from_str(&image.json).ok()?;
            images.push(KeptImage {
                entry: id_of(seq)?,
                block,
                bytes: image.bytes,
            });
        }
        Some(Self {
            start: id_of(*span.first()?)?,
            end: id_of(*span.last()?)?,
            id,
            original: None,
            headline: None,
            text: content.text.clone(),
            images,
        })
    }

    /// `seq_of` gives the seq of the entry with an id.
    pub fn blocks(&self, seq_of: impl Fn(&str) -> Option<Seq>) -> Vec<Block> {
        let images = self.images.iter().filter_map(|kept| {
            let place = ImagePlace {
                seq: seq_of(&kept.entry)?,
                block: kept.block,
            };
            entry::image(place, kept.bytes).map(Block::Image)
        });
        [Block::Text(self.text.clone())]
            .into_iter()
            .chain(images)
            .collect()
    }
}
