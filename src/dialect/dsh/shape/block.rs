//! The blocks of a message, and the calls among them.

use std::collections::BTreeSet;

use super::examiner::Examiner;
use super::schema::Verdict;
use super::values;
use crate::dialect::dsh::facts::Flaw;
use crate::dialect::dsh::json;
use crate::dialect::dsh::tree::Json;

/// Whose message it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    System,
    Developer,
    User,
    Assistant,
    Tool,
    /// A user message that is not on the surface.
    Queued,
}

impl Examiner {
    pub(super) fn content(&mut self, holder: &mut Json, key: &str, role: Role) {
        if !holder.get(key).is_array() {
            self.note(
                Flaw::Payload(format!("the {key} is no list of blocks")),
                holder.is_object(),
            );
            let blocks = holder.has(key).then(|| text_block(holder.get(key)));
            holder.put(key, Json::Array(blocks.into_iter().collect()));
        }
        holder
            .items_mut(key)
            .iter_mut()
            .for_each(|block| self.block(block, role));
        let calls = holder
            .get(key)
            .items()
            .iter()
            .filter(|block| is_call(block));
        let mut ids = calls.map(|call| call.get("id")).filter(|id| id.is_name());
        let mut seen = BTreeSet::new();
        if role == Role::Assistant && !ids.all(|id| seen.insert(id.text())) {
            self.cured(Flaw::SharedCallId);
        }
    }

    fn block(&mut self, block: &mut Json, role: Role) {
        let (version, kind) = (self.format.version(), block.get("type").text());
        let refusal = || {
            format!(
                "the host refuses a block of type {} here",
                json::quote(&kind)
            )
        };
        let keys = match &*kind {
            "text" | "reasoning" => "type text",
            "image" | "file" => "type attachment",
            "tool-call" if role == Role::Assistant => "type id name arguments",
            "tool-result" if role == Role::Tool => "type toolCallId content isError",
            "tool-addition" | "tool-removal"
                if role == Role::Developer && block.get("toolName").is_name() =>
            {
                return;
            }
            "tool-result" => return self.spell_out(block, Flaw::Payload(refusal())),
            "tool-addition" | "tool-removal" if version >= 4 => {
                return self.spell_out(block, Flaw::Payload(refusal()));
            }
            // Migration gives this prefix to every type that it does not know.
            _ if self.format.is_open() && kind.starts_with("plugin:") => return,
            _ if version == 3
                && role != Role::System
                && !kind.is_empty()
                && kind != "tool-call" =>
            {
                return;
            }
            _ => return self.spell_out(block, self.field(refusal())),
        };
        match &*kind {
            "tool-result" => self.content(block, "content", Role::User),
            "tool-call" => self.call(block, "id"),
            "image" | "file" => {
                let want = if kind == "image" {
                    values::IMAGE
                } else {
                    values::FILE
                };
                let mut attachment = block.get("attachment").clone();
                let (verdict, cause) = self.conform(&mut attachment, want);
                let flaw = || self.field(format!("an attachment {cause}"));
                match verdict {
                    Verdict::Valid => {}
                    Verdict::Mended => {
                        self.cured(flaw());
                        block.put("attachment", attachment);
                    }
                    Verdict::Invalid => return self.spell_out(block, flaw()),
                }
            }
            _ if !block.get("text").is_string() => {
                self.cured(self.field("a block has no text".into()));
                let text = Some(block.get("text")).filter(|text| text.is_present());
                block.set("text", text.map(Json::to_string).unwrap_or_default());
            }
            _ => {}
        }
        if !self.format.is_open() {
            self.close(block, keys, |cause| {
                Flaw::Payload(format!("a block {cause}"))
            });
        }
    }

    /// Cures a block by making it text.
    fn spell_out(&mut self, block: &mut Json, flaw: Flaw) {
        self.cured(flaw);
        let text = Some(block.get("text")).filter(|text| text.is_string());
        *block = text_block(text.unwrap_or(block));
    }

    /// A call, in a reply or in its own event. What one of the two lacks, repair takes from the other.
    pub(super) fn call(&mut self, call: &mut Json, id_key: &str) {
        if !call.get(id_key).is_name() {
            self.cured(Flaw::NoCallId);
            // The row can be read with an empty id.
            call.set(id_key, "");
        }
        if !(call.get("name").is_name() && call.get("arguments").is_string()) {
            self.cured(Flaw::BadCall {
                loads: self.format.is_open(),
            });
        }
    }
}

fn is_call(block: &Json) -> bool {
    block.get("type").text() == "tool-call"
}

/// A block that says a string, or the JSON of anything else.
fn text_block<'a>(value: &Json<'a>) -> Json<'a> {
    let text = if value.is_string() {
        value.clone()
    } else {
        Json::of(value.to_string())
    };
    Json::object([("type", Json::of("text")), ("text", text)])
}
