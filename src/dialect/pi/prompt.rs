//! The system prompt and the tools, which pi stores as a series of patches.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::entry::{Said, blocks};
use crate::model::{Block, Seq};

#[derive(Default)]
pub(super) struct Prompt {
    /// The newest patch.
    pub seq: Option<Seq>,
    texts: Vec<String>,
    sections: BTreeMap<String, String>,
    /// Each tool's declaration, by its name.
    tools: BTreeMap<String, String>,
}

impl Prompt {
    pub fn patch(&mut self, seq: Seq, said: &Said) {
        self.seq = Some(seq);
        let content = blocks(said.content, seq);
        let texts = content
            .iter()
            .map(Block::text)
            .filter(|text| !text.is_empty());
        self.texts.extend(texts.map(String::from));
        for (name, section) in &said.sections {
            match section {
                Some(text) => self.sections.insert(name.clone(), text.0.clone()),
                None => self.sections.remove(name),
            };
        }
        for name in said.tools_removed.iter().filter_map(|tool| name_of(tool)) {
            self.tools.remove(&name);
        }
        let added = said
            .tools_added
            .iter()
            .filter_map(|tool| Some((name_of(tool)?, tool.get().to_owned())));
        self.tools.extend(added);
    }

    /// The prompt, with its sections by name.
    pub fn text(&self) -> String {
        let parts = self.texts.iter().chain(self.sections.values());
        parts.map(String::as_str).collect::<Vec<_>>().join("\n\n")
    }

    /// What every request carries.
    pub fn fixed(&self) -> Vec<String> {
        self.tools.values().cloned().chain([self.text()]).collect()
    }
}

fn name_of(tool: &RawValue) -> Option<String> {
    #[derive(Deserialize)]
    struct Named {
        name: String,
    }
    serde_json::from_str::<Named>(tool.get())
        .ok()
        .map(|tool| tool.name)
}
