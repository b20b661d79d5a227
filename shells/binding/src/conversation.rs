//! The one conversation of an instance. A history or a saved state comes as the call's attachment.

use std::collections::BTreeMap;

use ctxfold::{Api, Conversation, RECALL_PENDING, Setup};
use serde::Deserialize;
use serde_json::from_str;

use crate::boundary::attachment;
use crate::{Engine, reply};

/// What a JavaScript caller may say of a [`Setup`].
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wishes {
    window: Option<u64>,
    #[serde(default)]
    windows: BTreeMap<String, u64>,
    fold_at: Option<u64>,
    api: Option<Api>,
    #[serde(default)]
    alternating: bool,
}

impl Engine {
    pub fn setup(&self, wishes: Wishes) -> Setup {
        let mut setup = Setup::default()
            .config(self.config.clone())
            .window(wishes.window)
            .fold_at(wishes.fold_at)
            .alternating(wishes.alternating);
        for (model, tokens) in wishes.windows {
            setup = setup.window_of(model, tokens);
        }
        match wishes.api {
            Some(api) => setup.api(api),
            None => setup,
        }
    }

    fn conversation(&mut self) -> Result<&mut Conversation, &'static str> {
        self.conversation.as_mut().ok_or("no conversation is open")
    }
}

exports! {
    recall_tool(_, _, _) {
        reply((ctxfold::recall_tool(Api::Messages), RECALL_PENDING))
    }
    conversation_open(engine, _, wishes) {
        engine.conversation = Some(Conversation::new(engine.setup(from_str(wishes)?)));
        Ok(None)
    }
    conversation_fit(engine, _, now_ms) {
        let conversation = engine.conversation()?;
        conversation.set_time(from_str(now_ms)?);
        reply(conversation.fit(attachment())?)
    }
    conversation_update(engine, _, _) {
        reply(engine.conversation()?.update(attachment())?)
    }
    conversation_body(engine, _, _) {
        Ok(Some(engine.conversation()?.body().into_owned()))
    }
    conversation_is_changed(engine, _, _) {
        reply(engine.conversation()?.is_changed())
    }
    conversation_api(engine, _, _) {
        reply(engine.conversation()?.api())
    }
    conversation_refused(engine, _, failure) {
        reply(engine.conversation()?.refused(from_str(failure)?))
    }
    conversation_accepted(engine, _, prompt_tokens) {
        reply(engine.conversation()?.accepted(from_str(prompt_tokens)?))
    }
    conversation_step(engine, _, input) {
        reply(engine.conversation()?.step(from_str(input)?))
    }
    conversation_recall(engine, _, request) {
        let recalled = engine.conversation()?.recall(from_str(request)?);
        reply((&recalled, recalled.to_string()))
    }
    conversation_rewind(engine, _, report) {
        let report: Option<String> = from_str(report)?;
        let rewound = engine.conversation()?.rewind(report.as_deref());
        reply(rewound.map_err(|error| (error, error.to_string())))
    }
    conversation_undo(engine, _, _) {
        reply(engine.conversation()?.undo())
    }
    conversation_save(engine, _, _) {
        reply(engine.conversation()?.save())
    }
    conversation_load(engine, _, _) {
        engine.conversation()?.load(&attachment())?;
        Ok(None)
    }
}
