//! The tool by which a model reads folded text back.

use serde_json::{Value, json};

use super::Conversation;
use super::journal::Entry;
use crate::dialect::Api;
use crate::dialect::api::Replacement;
use crate::model::{Block, Message, Seq};
use crate::recall::Recall;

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
    let integer = |description: &str| json!({ "type": "integer", "description": description });
    let schema = json!({
        "type": "object",
        "properties": {
            "query": { "type": "string", "description": "Words or a \"phrase\" to find, within seq if given." },
            "role": { "type": "string", "enum": ["user", "assistant", "tool"] },
            "seq": integer("The message to read."),
            "endSeq": integer("The last message of a range."),
            "startLine": integer("The first line to read, from 1."),
            "endLine": integer("The last line to read."),
            "startColumn": integer("Where to go on in a very long line."),
        },
    });
    let description = "Get back history that a digest, report or excerpt replaced: search it by query, or read it exactly by seq.";
    api.tool(RECALL_TOOL, description, schema)
}

impl Conversation {
    /// Fills in the part with the index `result`, if it is pending and the part `reply` called for it.
    ///
    /// Only the newest reply is answered. An older call was made in a conversation that is forgotten, where its
    /// seqs may have meant other messages.
    pub(super) fn answer_recall(&mut self, reply: usize, result: usize) {
        let Some((seq, call, arguments)) = self.pending(reply, result) else {
            return;
        };
        self.catch_up();
        let answer = match serde_json::from_str::<Recall>(&arguments) {
            Ok(request) => self.recall(request).to_string(),
            Err(error) => format!("The arguments cannot be read ({error})."),
        };
        if let Some(replacement) = Replacement::of_result(seq, call, &answer) {
            self.journal.push(Entry::Recalled(replacement));
        }
    }

    /// The seq of a pending result, and the id and the arguments of its call.
    fn pending(&self, reply: usize, result: usize) -> Option<(Seq, String, String)> {
        self.request.offers(RECALL_TOOL).then_some(())?;
        let (seq, result) = self.part(result)?;
        // Some clients send a result as a JSON string.
        (result.text().trim_matches('"') == RECALL_PENDING).then_some(())?;
        let (_, reply) = self.part(reply)?;
        reply.blocks.into_iter().find_map(|block| match block {
            Block::Call {
                id,
                name,
                arguments,
            } if name == RECALL_TOOL && result.answers.as_ref() == Some(&id) => {
                Some((seq, id, arguments))
            }
            _ => None,
        })
    }

    fn part(&self, index: usize) -> Option<(Seq, Message)> {
        let seq = self.journal.seq(index)?;
        Some((seq, self.request.message(index)?))
    }
}
