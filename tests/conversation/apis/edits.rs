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
        let sent = fitted(
            Api::Chat,
            &[buried(&[]), vec![signed.clone(), say("user", "Sure?")]].concat(),
        );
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
