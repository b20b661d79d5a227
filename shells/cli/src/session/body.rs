//! A request body for a model's API, or its bare array of messages.

use std::fs::Metadata;
use std::path::PathBuf;

use ctxfold::{
    Api, Command, Config, Conversation, Input, Kind, NodeSize, Recall, Recalled, Setup, Shown,
    Status, View,
};
use serde_json::json;

use super::{File, Session};
use crate::error::{Error, Result};
use crate::store::{Destination, Saved, Source, Text};

pub struct Body {
    conversation: Conversation,
    path: PathBuf,
    /// The file as it was when it was read.
    metadata: Metadata,
}

impl Body {
    pub fn read(source: Source, config: &Config, window: Option<u64>) -> Result<Self> {
        let text = Text::of_source(&source)?;
        let Source { path, metadata, .. } = source;
        // It may be written again, so no byte of it may be in doubt.
        let json = str::from_utf8(text.bytes()).map_err(|error| {
            let at = error.valid_up_to();
            Error::unreadable(
                &path,
                format!("byte {at} is not UTF-8; save the file as UTF-8"),
            )
        })?;
        let setup = Setup::default().config(config.clone()).window(window);
        let mut conversation = Conversation::new(setup.closed());
        let updated = conversation.update(json);
        updated.map_err(|error| Error::unreadable(&path, error))?;
        // Responses passes items of unknown types, so any list of typed objects gets this far.
        let kinds: Vec<Kind> = conversation.nodes().map(|node| node.kind).collect();
        let is_unspoken = |kind: &Kind| matches!(kind, Kind::Assistant | Kind::Notice);
        if conversation.api() == Api::Responses
            && !kinds.is_empty()
            && kinds.iter().all(is_unspoken)
        {
            let cause = "nothing in its list is said to the model, so it is no request; a session log has one row in each line";
            return Err(Error::unreadable(&path, cause));
        }
        Ok(Self {
            conversation,
            path,
            metadata,
        })
    }
}

impl Session for Body {
    fn run(&mut self, input: Input) -> Command {
        self.conversation.step(input)
    }

    fn describe(&mut self, _: bool) -> Status {
        self.conversation.status()
    }

    fn show(&mut self, view: View) -> Shown {
        self.conversation.show(view)
    }

    fn recall(&mut self, request: Recall) -> Recalled {
        self.conversation.recall(request)
    }

    fn nodes(&self) -> Vec<NodeSize> {
        self.conversation.nodes().collect()
    }

    fn file(&self) -> File {
        let api = self.conversation.api();
        let name = match api {
            Api::Messages => "Anthropic Messages",
            Api::Responses => "Responses",
            Api::Gemini => "Gemini",
            Api::Ollama => "Ollama",
            _ => "Chat Completions",
        };
        File {
            name: name.into(),
            format: json!(api),
            is_request: true,
            ..File::default()
        }
    }

    fn is_changed(&self) -> bool {
        self.conversation.is_changed()
    }

    fn save(&self, destination: &Destination) -> Result<Saved> {
        if matches!(destination, Destination::InPlace(_)) && !self.is_changed() {
            return Ok(Saved::default());
        }
        destination.save_text(&self.path, &self.metadata, &self.conversation.body())
    }
}
