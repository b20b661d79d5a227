use super::*;

/// What these items add to a short dialogue.
fn added(api: Api, fields: Value, items: &[Value]) -> u64 {
    let cost = |items: &[Value]| {
        let mut body = body(api, &[&[say("user", "Look.")], items].concat());
        body.as_object_mut()
            .unwrap()
            .extend(fields.as_object().cloned().unwrap_or_default());
        tokens(api, &body)
    };
    cost(items) - cost(&[])
}

/// What a file costs, without the message around it.
fn price(api: Api, model: &str, block: Value) -> u64 {
    let cost = |blocks: &[Value]| match api {
        Api::Gemini => tokens(
            api,
            &json!({ "model": model, "contents": [{ "parts": blocks }] }),
        ),
        _ => added(api, json!({ "model": model }), &[say("user", blocks)]),
    };
    cost(&[block]) - cost(&[])
}

fn pdf(pages: usize, is_packed: bool) -> String {
    let objects = "<< /Type /Page /Parent 2 0 R >>\n"
        .repeat(pages)
        .into_bytes();
    let objects = if is_packed {
        let packed = miniz_oxide::deflate::compress_to_vec_zlib(&objects, 6);
        [
            &b"<< /Type /ObjStm /Filter /FlateDecode >>\nstream\r\n"[..],
            &packed,
            b"\nendstream",
        ]
        .concat()
    } else {
        objects
    };
    base64(
        &[
            &b"%PDF-1.7\n<< /Type /Pages >>\n"[..],
            &objects,
            &[b' '; 150_000],
        ]
        .concat(),
    )
}

fn document(data: String) -> Value {
    json!({ "type": "document", "source": { "type": "base64", "media_type": "application/pdf", "data": data } })
}

#[test]
fn a_deferred_tool_costs_nothing_until_it_is_loaded() {
    let tool = |nth| json!({ "name": format!("t{nth}"), "description": prose("tool", 1000), "defer_loading": true });
    let tools = Vec::from_iter((0..50).map(tool));
    let request = json!({ "messages": [say("user", "Look.")], "tools": tools });
    assert!(tokens(Api::Messages, &request) < 50);
    let item = json!({ "type": "additional_tools", "role": "developer", "tools": [{ "type": "namespace", "name": "crm", "tools": tools }] });
    assert!(added(Api::Responses, Value::Null, &[item]) < 50);

    let found = json!({ "tool_references": [{ "type": "tool_reference", "tool_name": "t7" }] });
    let reply = say(
        "assistant",
        [json!({ "type": "tool_search_tool_result", "tool_use_id": "s1", "content": found })],
    );
    assert!((900..1500).contains(&added(Api::Messages, json!({ "tools": tools }), &[reply])));
}

#[test]
fn history_before_a_summary_costs_nothing_unless_that_failed() {
    let cost = |content: Value| {
        let summary = say(
            "assistant",
            [json!({ "type": "compaction", "content": content })],
        );
        let mut request = body(
            Api::Messages,
            &[buried(&[]), vec![summary, say("user", "Go on.")]].concat(),
        );
        request["system"] = json!(prose("prompt", 1000));
        tokens(Api::Messages, &request)
    };
    assert!((900..1500).contains(&cost(json!("All is well."))));
    assert!(cost(Value::Null) > 2 * WINDOW);
}

#[test]
fn a_cleared_system_message_costs_nothing_once_the_user_speaks() {
    let mut note = say("system", prose("note", 5000));
    note["clear_at"] = json!("next_user_message");
    let items = [note, say("assistant", "Yes."), say("user", "Go on.")];
    assert!(added(Api::Messages, Value::Null, &items[..2]) > 4000);
    assert!(added(Api::Messages, Value::Null, &items) < 50);
}

#[test]
fn base64_within_a_result_weighs_as_its_file() {
    let fetched = json!({ "type": "web_fetch_tool_result", "tool_use_id": "s1", "content": { "content": document(pdf(2, false)) } });
    let image = json!({ "type": "image", "source": { "type": "base64", "data": png((280, 280), 150_000) } });
    let shot = json!({ "type": "mcp_tool_result", "tool_use_id": "s1", "content": [image] });
    for (block, cost) in [(fetched, 4000), (shot, 100)] {
        let added = added(Api::Messages, Value::Null, &[say("assistant", [block])]);
        assert!((cost..cost + 100).contains(&added), "{added}");
    }
    let url = |kind: &str, data: String| format!("data:{kind};base64,{data}");
    let mistral =
        json!({ "type": "document_url", "document_url": url("application/pdf", pdf(1, false)) });
    let vllm = json!({ "type": "audio_url", "audio_url": { "url": url("audio/mpeg", base64(&[7; 150_000])) } });
    assert_eq!(
        [mistral, vllm].map(|block| price(Api::Chat, "m", block)),
        [1300, 300]
    );
}

#[test]
fn what_is_stored_or_sealed_weighs_more_than_it_shows() {
    let seal = base64(&[7; 8650]);
    let reference = json!({ "type": "item_reference", "id": "msg_1" });
    assert!(added(Api::Responses, Value::Null, &[reference]) > 200);

    let omitted = json!({ "type": "thinking", "thinking": "", "signature": seal });
    let redacted = json!({ "type": "redacted_thinking", "data": seal });
    for block in [omitted, redacted] {
        assert!((2000..2100).contains(&added(
            Api::Messages,
            Value::Null,
            &[say("assistant", [block])]
        )));
    }

    let reasoning =
        json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": seal });
    let turn = [reasoning, say("assistant", "Yes."), say("user", "Go on.")];
    let is_counted = |fields, items| added(Api::Responses, fields, items) > 2000;
    assert!(is_counted(json!({ "model": "gpt-5" }), &turn[..2]));
    assert!(!is_counted(json!({ "model": "gpt-5" }), &turn));
    assert!(is_counted(json!({ "model": "gpt-5.6" }), &turn));
    assert!(is_counted(
        json!({ "reasoning": { "context": "all_turns" } }),
        &turn
    ));
}

#[test]
fn a_dialogue_of_references_is_folded() {
    let turn = |nth| {
        [
            say("user", format!("Part {nth}?")),
            json!({ "type": "item_reference", "id": format!("msg_{nth}") }),
        ]
    };
    let items = Vec::from_iter((0..100).flat_map(turn).chain([say("user", "Go on.")]));
    assert!(fitted(Api::Responses, &items).len() < 60);
}

/// The figures are worked examples of each maker's rule.
#[test]
fn an_image_costs_by_its_pixels_and_detail() {
    for (model, sides, detail, cost) in [
        ("gpt-4o", (1024, 1024), "high", 765),
        ("gpt-4o", (2048, 4096), "auto", 1105),
        ("gpt-4o", (4096, 8192), "low", 85),
        ("gpt-4.1-mini", (1024, 1024), "auto", 1659),
        ("gpt-5.4", (1280, 720), "auto", 1104),
        ("anthropic/claude-sonnet-4.5", (1000, 1000), "auto", 1296),
        ("claude-3-5-sonnet-20241022", (4000, 3000), "auto", 1568),
        ("claude-opus-4-20250514", (4000, 3000), "auto", 1568),
        ("claude-opus-4-7", (4000, 3000), "auto", 4784),
        ("gemini-2.5-flash", (1536, 700), "auto", 516),
        ("gemini-3-pro-preview", (1536, 700), "auto", 1120),
    ] {
        let url = format!("data:image/png;base64,{}", png(sides, 100));
        let block = json!({ "type": "image_url", "image_url": { "url": url, "detail": detail } });
        assert_eq!(price(Api::Chat, model, block), cost, "{model} {sides:?}");
    }
    let block =
        json!({ "type": "image", "source": { "type": "base64", "data": png((200, 200), 100) } });
    assert_eq!(price(Api::Messages, "m", block), 64);
    let part = json!({ "inline_data": { "mime_type": "image/png", "data": png((300, 300), 100) } });
    assert_eq!(price(Api::Gemini, "m", part), 258);
}

#[test]
fn a_pdf_costs_by_its_pages() {
    for is_packed in [false, true] {
        assert_eq!(
            price(Api::Messages, "m", document(pdf(30, is_packed))),
            60_000
        );
    }
    let part = json!({ "inlineData": { "mimeType": "application/pdf", "data": pdf(30, true) } });
    assert_eq!(price(Api::Gemini, "m", part), 30 * 258);
}
