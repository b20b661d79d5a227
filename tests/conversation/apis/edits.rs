use ctxfold::text::Failure;

use super::*;

fn refusal(status: u16, message: &str) -> Failure {
    Failure {
        message: message.into(),
        status: Some(status),
        code: None,
    }
}

#[test]
fn claudes_signatures_behind_a_gateway_go_once_a_fold_has_voided_them() {
    let entry = |format| json!([{ "type": "reasoning.text", "text": "Hm.", "signature": "c2ln", "format": format }]);
    for (key, entries, stays) in [
        (
            "thinking_blocks",
            json!([{ "type": "thinking", "thinking": "Hm.", "signature": "c2ln" }]),
            false,
        ),
        ("reasoning_details", entry("anthropic-claude-v1"), false),
        ("reasoning_details", entry("google-gemini-v1"), true),
    ] {
        let plain = say("assistant", "It adds up.");
        let mut signed = plain.clone();
        signed[key] = entries;
        let items = [buried(&[]), vec![signed.clone(), say("user", "Sure?")]].concat();
        let mut conversation = Conversation::default();
        conversation.fit(json!(items).to_string()).unwrap();
        conversation.refused(refusal(
            400,
            "prompt is too long: 36000 tokens > 16000 maximum",
        ));
        let sent = sent(&conversation);
        assert_eq!(sent[sent.len() - 2], if stays { signed } else { plain });
    }
}

#[test]
fn a_lowered_output_limit_stays_above_every_thinking_budget() {
    let refused = "This model's maximum context length is 16000 tokens. However, you requested 64010 tokens (10 in the messages, 64000 in the completion).";
    for (api, fields, limit, budget) in [
        (
            Api::Chat,
            json!({ "max_tokens": 64_000, "reasoning": { "max_tokens": 32_000 } }),
            "/max_tokens",
            "/reasoning/max_tokens",
        ),
        (
            Api::Chat,
            json!({ "max_completion_tokens": 64_000, "thinking_budget": 32_000 }),
            "/max_completion_tokens",
            "/thinking_budget",
        ),
        (
            Api::Gemini,
            json!({ "generationConfig": { "maxOutputTokens": 64_000, "thinkingConfig": { "thinkingBudget": 32_000 } } }),
            "/generationConfig/maxOutputTokens",
            "/generationConfig/thinkingConfig/thinkingBudget",
        ),
    ] {
        let hello = if api == Api::Gemini {
            json!({ "parts": [{ "text": "Hello." }] })
        } else {
            say("user", "Hello.")
        };
        let mut request = body(api, &[hello]);
        request
            .as_object_mut()
            .unwrap()
            .extend(fields.as_object().cloned().unwrap());
        let mut conversation = Conversation::default();
        conversation.fit(request.to_string()).unwrap();
        assert!(conversation.refused(refusal(400, refused)).retry);
        let sent: Value = serde_json::from_str(&conversation.body()).unwrap();
        let [limit, budget] =
            [limit, budget].map(|path| sent.pointer(path).unwrap().as_u64().unwrap());
        assert!(1024 <= budget && budget < limit && limit < 16_000, "{sent}");
    }
}

/// Sends the body until `refuse` has no complaint. Gives what was accepted, and how many were refused.
fn accepted(
    conversation: &mut Conversation,
    refuse: impl Fn(&[Value]) -> Option<Failure>,
) -> (Vec<Value>, usize) {
    let mut refusals = 0;
    while let Some(failure) = refuse(&sent(conversation)) {
        refusals += 1;
        assert!(conversation.refused(failure).retry && refusals < 10);
    }
    conversation.accepted(None);
    (sent(conversation), refusals)
}

#[test]
fn strict_turns_cost_one_refusal_also_across_a_restart() {
    for (status, message) in [
        (
            500,
            "Conversation roles must alternate user/assistant/user/assistant/...",
        ),
        (400, "Unexpected role 'user' after role 'tool'"),
    ] {
        let refuse = |items: &[Value]| {
            world::broken_rule(Api::Chat, &json!(items), true).map(|_| refusal(status, message))
        };
        let (mut first, mut second) = (conversation(Api::Chat), conversation(Api::Chat));
        first.fit(json!(buried(&[])).to_string()).unwrap();
        assert_eq!(accepted(&mut first, refuse).1, 1);
        second.load(&first.save()).unwrap();
        second
            .fit(json!([talk(50), vec![say("user", "Go on.")]].concat()).to_string())
            .unwrap();
        assert_eq!(accepted(&mut second, refuse).1, 0);

        // The caller's own fault is not ours to mend.
        let mut own = conversation(Api::Chat);
        own.fit(json!([say("user", "One."), say("user", "Two.")]).to_string())
            .unwrap();
        assert!(!own.is_changed() && !own.refused(refusal(500, message)).retry);
    }
}

#[test]
fn deepseek_gets_its_thinking_back() {
    let thinking = json!({ "type": "thinking", "thinking": "Look it up.", "signature": "s" });
    let round = |nth| {
        let id = format!("c{nth}");
        [
            say("assistant", [thinking.clone(), tool_use(&id)]),
            say("user", [tool_result(&id, prose("part", 1000))]),
        ]
    };
    let items = Vec::from_iter(
        [say("user", "Audit.")]
            .into_iter()
            .chain((0..33).flat_map(round)),
    );
    let mut conversation = Conversation::new(Setup::default().api(Api::Messages));
    conversation.fit(json!(items).to_string()).unwrap();
    let (sent, refusals) = accepted(&mut conversation, |sent| {
        let message = if sent.len() == items.len() {
            "prompt is too long: 36000 tokens > 16000 maximum"
        } else {
            sent.iter()
                .find(|item| item["content"][0]["type"] == "tool_use")?;
            "The `content[].thinking` in the thinking mode must be passed back to the API."
        };
        Some(refusal(400, message))
    });
    assert!(refusals == 2 && sent.ends_with(&round(32)));
}

#[test]
fn after_a_413_with_no_figure_the_old_screenshots_go_and_the_newest_stays() {
    for (count, bytes, limit) in [(30, 75_000, 2 << 20), (4, 500_000, 1 << 20)] {
        let step = |nth: u32| {
            let (id, url) = (
                format!("c{nth}"),
                format!("data:image/png;base64,{}", png((1000 + nth, 700), bytes)),
            );
            [
                json!({ "type": "computer_call", "call_id": id, "action": { "type": "screenshot" } }),
                json!({ "type": "computer_call_output", "call_id": id, "output": { "type": "computer_screenshot", "image_url": url } }),
            ]
        };
        let items = Vec::from_iter(
            [say("user", "Book it.")]
                .into_iter()
                .chain((0..count).flat_map(step)),
        );
        let mut conversation = Conversation::default();
        conversation.fit(json!(items).to_string()).unwrap();
        let (sent, _) = accepted(&mut conversation, |sent| {
            (json!(sent).to_string().len() > limit)
                .then(|| refusal(413, "Request Entity Too Large"))
        });
        assert!(
            sent.last() == items.last() && !sent.contains(&items[2]),
            "{count}"
        );
    }
}

#[test]
fn a_fold_that_takes_what_would_stay_still_lasts() {
    let large = json!({ "type": "standing_order", "payload": prose("order", 9000) });
    let mut items = buried(&[say("user", "Look."), large]);
    let mut moves = 0;
    for _ in 0..4 {
        let before = fitted(Api::Responses, &items);
        items.extend([say("assistant", "Yes."), say("user", "Sure?")]);
        moves += usize::from(!fitted(Api::Responses, &items).starts_with(&before));
    }
    assert!(moves <= 1);
}
