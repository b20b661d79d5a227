//! What each API demands of a list of messages.

use ctxfold::Api;
use serde_json::Value;

/// The messages of a body or a bare array.
pub fn items(body: &Value) -> &[Value] {
    let lists = [body, &body["messages"], &body["input"], &body["contents"]];
    let list = lists.into_iter().find_map(Value::as_array);
    list.expect("a request has a list")
}

/// The output that a body reserves.
pub(super) fn reserve(body: &Value) -> Option<u64> {
    let paths = [
        "/max_tokens",
        "/max_output_tokens",
        "/generationConfig/maxOutputTokens",
        "/options/num_predict",
    ];
    paths
        .into_iter()
        .find_map(|path| body.pointer(path)?.as_u64())
}

pub(super) fn blocks(item: &Value) -> &[Value] {
    item["content"].as_array().map_or(&[], Vec::as_slice)
}

/// The first rule that a request breaks.
pub fn broken_rule(api: Api, body: &Value, alternates: bool) -> Option<String> {
    let items = items(body);
    let own_rules = match api {
        Api::Messages => messages(items),
        Api::Responses => responses(items),
        Api::Gemini => gemini(items),
        Api::Ollama => ollama(items),
        _ => chat(items),
    };
    let turns = if alternates {
        alternation(items)
    } else {
        Ok(())
    };
    own_rules.and(turns).and(block_types(api, items)).err()
}

fn demand(holds: bool, index: usize, rule: &str) -> Result<(), String> {
    holds
        .then_some(())
        .ok_or(format!("message {index}: {rule}"))
}

fn answer(waiting: &mut Vec<&Value>, id: &Value, index: usize) -> Result<(), String> {
    demand(waiting.contains(&id), index, "a result without its call")?;
    waiting.retain(|other| *other != id);
    Ok(())
}

fn chat(items: &[Value]) -> Result<(), String> {
    let mut waiting = Vec::new();
    for (index, item) in items.iter().enumerate() {
        if item["role"] == "tool" {
            answer(&mut waiting, &item["tool_call_id"], index)?;
            continue;
        }
        demand(waiting.is_empty(), index, "a call has no result")?;
        let calls = item["tool_calls"].as_array().into_iter().flatten();
        waiting.extend(calls.map(|call| &call["id"]));
    }
    demand(waiting.is_empty(), items.len(), "a call has no result")
}

fn messages(items: &[Value]) -> Result<(), String> {
    demand(items[0]["role"] == "user", 0, "the user speaks first")?;
    let mut waiting = Vec::new();
    for (index, item) in items.iter().enumerate() {
        if item["role"] == "system" {
            let next = items[index..].iter().find(|it| it["role"] != "system");
            let is_in_place = next.is_none_or(|next| next["role"] == "assistant");
            demand(is_in_place, index, "a system message precedes no reply")?;
            continue;
        }
        let is_empty = item["content"] == ""
            || item["content"].as_array().is_some_and(Vec::is_empty)
            || blocks(item).iter().any(|block| block["text"] == "");
        demand(!is_empty, index, "empty content")?;
        let mut rest = blocks(item).iter().peekable();
        while let Some(result) = rest.next_if(|block| block["type"] == "tool_result") {
            answer(&mut waiting, &result["tool_use_id"], index)?;
        }
        demand(waiting.is_empty(), index, "a call has no result")?;
        for block in rest {
            demand(block["type"] != "tool_result", index, "results come first")?;
            waiting.extend((block["type"] == "tool_use").then_some(&block["id"]));
        }
    }
    demand(waiting.is_empty(), items.len(), "a call has no result")
}

fn responses(items: &[Value]) -> Result<(), String> {
    let mut waiting = Vec::new();
    for (index, item) in items.iter().enumerate() {
        match item["type"].as_str().unwrap_or_default() {
            "function_call" => waiting.push(&item["call_id"]),
            // The server has stored the item, and knows which call it is.
            "item_reference" => waiting.extend(item.get("x_call")),
            "function_call_output" => answer(&mut waiting, &item["call_id"], index)?,
            "reasoning" => {
                let next = items.get(index + 1);
                let has_its_item = next.is_some_and(|next| next["x_after"] == item["id"]);
                demand(has_its_item, index, "reasoning without its item")?;
            }
            _ => {}
        }
        if let Some(id) = item.get("x_after") {
            let has_its_reasoning = index > 0 && items[index - 1]["id"] == *id;
            demand(has_its_reasoning, index, "an item without its reasoning")?;
        }
    }
    demand(waiting.is_empty(), items.len(), "a call has no result")
}

fn gemini(items: &[Value]) -> Result<(), String> {
    let mut waiting: Vec<&Value> = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let parts = item["parts"].as_array().map_or(&[][..], Vec::as_slice);
        let is_typed = parts.iter().any(|part| part.get("type").is_some());
        demand(
            !parts.is_empty() && !is_typed && item.get("content").is_none(),
            index,
            "no list of parts",
        )?;
        let all = |kind| parts.iter().filter_map(move |part| part.get(kind));
        let answered = Vec::from_iter(all("functionResponse").map(|it| &it["name"]));
        demand(answered == waiting, index, "as many responses as calls")?;
        demand(
            answered.is_empty() || answered.len() == parts.len(),
            index,
            "text among responses",
        )?;
        demand(
            all("functionResponse").all(|it| it["response"].is_object()),
            index,
            "a response is an object",
        )?;
        waiting = all("functionCall").map(|it| &it["name"]).collect();
        let follows_user = index > 0 && items[index - 1]["role"] == "user";
        let is_signed = parts[0].get("thoughtSignature").is_some();
        demand(
            waiting.is_empty() || follows_user && is_signed,
            index,
            "a signed call follows a user's turn",
        )?;
    }
    demand(waiting.is_empty(), items.len(), "a call has no result")
}

fn ollama(items: &[Value]) -> Result<(), String> {
    let mut waiting = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let mut images = item["images"].as_array().into_iter().flatten();
        demand(
            item["content"].is_string() && images.all(Value::is_string),
            index,
            "content and images are strings",
        )?;
        if item["role"] == "tool" {
            demand(
                waiting.pop() == Some(&item["tool_name"]),
                index,
                "a result out of order",
            )?;
            continue;
        }
        demand(waiting.is_empty(), index, "a call has no result")?;
        let calls = item["tool_calls"].as_array().into_iter().flatten();
        waiting.extend(calls.rev().map(|call| &call["function"]["name"]));
    }
    demand(waiting.is_empty(), items.len(), "a call has no result")
}

/// As the strictest chat templates have it: a user's message follows a reply, or nothing.
fn alternation(items: &[Value]) -> Result<(), String> {
    let roles: Vec<&Value> = items.iter().map(|item| &item["role"]).collect();
    let roles: Vec<&Value> = roles.into_iter().filter(|it| *it != "system").collect();
    demand(roles[0] == "user", 0, "the user speaks first")?;
    for (index, pair) in roles.windows(2).enumerate() {
        let is_reply = |role: &Value| role == "assistant";
        let is_turn = pair[1] == "tool" || is_reply(pair[0]) != is_reply(pair[1]);
        let follows_tool = pair[0] == "tool" && pair[1] == "user";
        demand(is_turn && !follows_tool, index + 1, "roles must alternate")?;
    }
    Ok(())
}

fn block_types(api: Api, items: &[Value]) -> Result<(), String> {
    let known: &[&str] = match api {
        Api::Messages => &["text", "image", "tool_result"],
        Api::Responses => &["input_text", "input_image"],
        _ => &["text", "image_url"],
    };
    for (index, item) in items.iter().enumerate() {
        let output = item["output"].as_array().into_iter().flatten();
        for block in blocks(item).iter().chain(output) {
            let is_known = known.iter().any(|kind| block["type"] == *kind);
            demand(
                is_known || item["role"] == "assistant",
                index,
                "an unknown block",
            )?;
        }
    }
    Ok(())
}
