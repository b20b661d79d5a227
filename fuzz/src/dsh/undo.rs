//! Undoing everything gives the surface of the same script without the engine's changes.

use ctxfold::repair::{UndoError, undo};
use serde_json::Value;

use super::{Dsh, Model};

impl Dsh {
    pub fn check_undo(&self) {
        let mut rows: Vec<Vec<u8>> = self.all_rows().into_iter().map(Vec::from).collect();
        let error = loop {
            let undone = match undo(&rows.iter().map(Vec::as_slice).collect::<Vec<_>>()) {
                Ok(undone) => undone.rows.into_iter().map(Vec::from).collect(),
                Err(error) => break error,
            };
            assert!(undone != rows, "an undo changes nothing");
            rows = undone;
            // Every step must leave a log that the host loads.
            self.replay(&rows);
        };
        match self.surface_without_ours() {
            Some(expected) => {
                assert_eq!(error, UndoError::NothingToUndo);
                let model = self.replay(&rows);
                let messages: Vec<&Value> = model
                    .surface
                    .iter()
                    .map(|node| model.message(node.seq))
                    .collect();
                assert!(
                    messages == expected,
                    "the surface is not as it would have been: {:?}",
                    messages.iter().zip(&expected).find(|(is, due)| is != due)
                );
                let images = |message: &&Value| {
                    message["content"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .filter(|it| it["type"] == "image")
                        .count()
                };
                let sent: u64 = model.surface.iter().map(|node| node.weight.images).sum();
                assert_eq!(
                    sent as usize,
                    expected.iter().map(images).sum::<usize>(),
                    "an image stays dropped"
                );
            }
            None => assert!(matches!(error, UndoError::BuiltOn { .. }), "{error:?}"),
        }
    }

    fn replay(&self, rows: &[Vec<u8>]) -> Model {
        let mut model = Model::new(self.model.format);
        rows[1..]
            .iter()
            .for_each(|row| model.take(serde_json::from_slice(row).unwrap()));
        model
    }

    /// There is none if another writer has replaced something that the engine wrote, cut or took images from.
    fn surface_without_ours(&self) -> Option<Vec<&Value>> {
        let mut surface: Vec<usize> = Vec::new();
        let mut lost_images: Vec<&Value> = Vec::new();
        for (seq, event) in self.model.events.iter().enumerate() {
            if event["surfaceOp"] == "append" {
                surface.push(seq);
            } else if event["type"] == "image/offload" {
                let targets = event["data"]["targets"].as_array().unwrap();
                lost_images.extend(targets.iter().map(|it| &it["seq"]));
            } else if event["surfaceOp"].is_object() && !self.ours.contains(&seq) {
                let span = event["sourceEventSeqs"].as_array().unwrap();
                let start = surface.iter().position(|seq| span[0] == *seq)?;
                let range = start..start + span.len();
                let is_as_said = |(seq, named): (&usize, &Value)| {
                    named == *seq
                        && !lost_images.contains(&named)
                        && self.whole(*seq) == self.model.message(*seq)
                };
                surface
                    .get(range.clone())?
                    .iter()
                    .zip(span)
                    .all(is_as_said)
                    .then_some(())?;
                surface.splice(range, [seq]);
            }
        }
        Some(surface.into_iter().map(|seq| self.whole(seq)).collect())
    }

    /// A message as it was before any cut on its way in.
    fn whole(&self, seq: usize) -> &Value {
        let message = self.model.message(seq);
        let mut queued = self
            .model
            .events
            .iter()
            .map(|event| &event["data"]["inserted"][0]);
        queued
            .find(|it| it["id"] == message["id"])
            .unwrap_or(message)
    }
}
