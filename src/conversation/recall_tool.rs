//! The tool by which a model reads folded text back.

use serde_json::Value;

use serde_json::value::RawValue;

use super::Conversation;
use crate::dialect::Api;
use crate::model::Block;
use crate::recall::Recall;
use crate::tools::Declaration;

/// The name of the recall tool. Digests mention it only in requests that offer it.
pub const RECALL_TOOL: &str = crate::model::RECALL_TOOL;

/// What the recall tool may return where its code does not know the conversation. The conversation that gets
/// this result sends its own answer in its place, so no other's text can end up there.
pub const RECALL_PENDING: &str =
    "ctxfold did not fill in this result. Call context_recall again if you still need it.";

/// The recall tool, as an entry for a request's `tools`. Its arguments are a [`Recall`].
///
/// ```
/// let tool = ctxfold::recall_tool(ctxfold::Api::Messages);
/// assert_eq!(tool["name"], ctxfold::RECALL_TOOL);
/// ```
pub fn recall_tool(api: Api) -> Value {
    let tool = Declaration::recall();
    api.tool(&tool.name, &tool.description, tool.parameters)
}

impl Conversation {
    /// The answer, as a JSON string, for the part with the index `result`, if it is pending and the part `reply`
    /// called for it. It draws only on the messages before it, so every process fills in the same.
    pub(super) fn answer_recall(&mut self, reply: usize, result: usize) -> Option<Box<RawValue>> {
        let arguments = self.pending(reply, result)?;
        self.catch_up();
        let answer = match serde_json::from_str::<Recall>(&arguments) {
            Ok(request) => {
                let mut recalled = self.recall(request);
                // What is in view depends on the fold, which is not laid yet.
                recalled.hits.iter_mut().for_each(|hit| hit.folded = true);
                recalled.to_string()
            }
            Err(error) => format!("The arguments cannot be read ({error})."),
        };
        serde_json::value::to_raw_value(&answer).ok()
    }

    /// The arguments of a pending result's call.
    fn pending(&self, reply: usize, result: usize) -> Option<String> {
        self.request.offers(RECALL_TOOL).then_some(())?;
        let result = self.request.message(result)?;
        // Some clients send a result as a JSON string.
        (result.text().trim_matches('"') == RECALL_PENDING).then_some(())?;
        let reply = self.request.message(reply)?;
        reply.blocks.into_iter().find_map(|block| match block {
            Block::Call {
                id,
                name,
                arguments,
            } if name == RECALL_TOOL && result.answers.as_ref() == Some(&id) => Some(arguments),
            _ => None,
        })
    }
}
