//! The system prompt and the tools, which pi stores as a series of patches.

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::entry::{Said, blocks};
use super::object::Object;
use crate::model::{Block, Seq};

#[derive(Default)]
pub(super) struct Prompt {
    /// The newest patch.
    pub seq: Option<Seq>,
    texts: Vec<String>,
    sections: Object<String>,
    /// Each tool's declaration.
    tools: Object,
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
        for (name, section) in &said.sections.0 {
            match section {
                Some(text) => self.sections.set(name, text.0.clone()),
                None => self.sections.remove(name),
            }
        }
        for name in said.tools_removed.iter().filter_map(|tool| name_of(tool)) {
            self.tools.remove(&name);
        }
        for &tool in &said.tools_added {
            if let Some(name) = name_of(tool) {
                self.tools.set(&name, tool.to_owned());
            }
        }
    }

    /// The prompt, with its sections.
    pub fn text(&self) -> String {
        let parts = self.texts.iter().chain(self.sections.values());
        parts.map(String::as_str).collect::<Vec<_>>().join("\n\n")
    }

    /// What every request carries.
    pub fn fixed(&self) -> Vec<String> {
        let tools = self.tools.values().map(|tool| tool.get().to_owned());
        tools.chain([self.text()]).collect()
    }

    /// One system message that stands for every patch.
    pub fn snapshot(&self, timestamp: u64) -> Option<Box<RawValue>> {
        #[derive(Serialize)]
        #[serde(tag = "role", rename = "system", rename_all = "camelCase")]
        struct Snapshot<'a> {
            content: String,
            sections: &'a Object<String>,
            tools_added: Vec<&'a RawValue>,
            timestamp: u64,
        }
        self.seq?;
        to_raw_value(&Snapshot {
            content: self.texts.join("\n\n"),
            sections: &self.sections,
            tools_added: self.tools.values().map(|tool| &**tool).collect(),
            timestamp,
        })
        .ok()
    }
}

fn name_of(tool: &RawValue) -> Option<String> {
    #[derive(Deserialize)]
    struct Tool {
        name: String,
    }
    let tool = serde_json::from_str::<Tool>(tool.get());
    tool.ok().map(|tool| tool.name)
}
