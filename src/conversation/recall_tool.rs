//! The tool by which a model reads folded text back.

use serde_json::{Value, json};

use super::Conversation;
use super::journal::Entry;
use super::replay;
use crate::dialect::Api;
use crate::dialect::array::Replacement;
use crate::model::{Block, Body, Kind, Message, Seq};
use crate::recall::Recall;
use crate::session::Reader;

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
            "query": { "type": "string", "description": "Words to find, within seq if given." },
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
    /// Fills in the pending results of the newest reply, among the parts from `first_new` on.
    ///
    /// An older call was made in a conversation that is forgotten, where its seqs may have meant other messages.
    pub(super) fn answer_recalls(&mut self, first_new: usize) {
        if !self.request.offers(RECALL_TOOL) {
            return;
        }
        let parts = &self.request.parts;
        let Some(reply) = parts.iter().rposition(|it| it.kind == Kind::Assistant) else {
            return;
        };
        let Some((_, Message { blocks, .. })) = self.part(reply) else {
            return;
        };
        let results = first_new.max(reply + 1)..parts.len();
        for block in blocks {
            if let Block::Call {
                id,
                name,
                arguments,
            } = block
                && name == RECALL_TOOL
                && let Some(seq) = results.clone().find_map(|it| self.pending(it, &id))
            {
                let answer = match serde_json::from_str::<Recall>(&arguments) {
                    Ok(request) => self.recall(request).to_string(),
                    Err(error) => format!("The arguments cannot be read ({error})."),
                };
                if let Some(replacement) = Replacement::of_result(seq, id, &answer) {
                    self.journal.push(Entry::Recalled(replacement));
                    self.catch_up();
                }
            }
        }
    }

    /// The seq of a part, if it is the pending result of `call`. Some clients send a result as a JSON string.
    fn pending(&self, part: usize, call: &str) -> Option<Seq> {
        let (seq, message) = self.part(part)?;
        let is_it = message.answers.as_deref() == Some(call)
            && message.text().trim_matches('"') == RECALL_PENDING;
        (is_it && self.nodes().any(|node| node.seq == seq)).then_some(seq)
    }

    fn part(&self, index: usize) -> Option<(Seq, Message)> {
        let seq = self.journal.seq(index)?;
        match replay::dialect(&self.request).body(seq, &self.rows())? {
            Body::Node { message, .. } => Some((seq, message)),
            _ => None,
        }
    }
}
