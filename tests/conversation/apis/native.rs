//! Gemini's and Ollama's own APIs.

use ctxfold::{ConversationError, RECALL_PENDING, RECALL_TOOL};

use super::*;
use crate::world::{Call, Caller, Server, Style};

const NATIVE: [Api; 2] = [Api::Gemini, Api::Ollama];

#[test]
fn a_path_tells_the_api() {
    let vertex = "/v1/projects/p/locations/global/publishers";
    for (path, api) in [
        (
            format!("{vertex}/google/models/m:generateContent"),
            Some(Api::Gemini),
        ),
        (format!("{vertex}/google/models/m:countTokens"), None),
        (
            format!("{vertex}/anthropic/models/m@2025:streamRawPredict"),
            Some(Api::Messages),
        ),
        (
            format!("{vertex}/anthropic/models/count-tokens:rawPredict"),
            None,
        ),
        (format!("{vertex}/mistralai/models/m:rawPredict"), None),
        ("/api/chat".into(), Some(Api::Ollama)),
        ("/api/generate".into(), None),
    ] {
        assert_eq!(Api::of_path(&path), api, "{path}");
    }
}

#[test]
fn a_history_is_known_by_its_shape_and_folded_by_its_rules() {
    for api in NATIVE {
        for style in [Style::Indented, Style::Bare] {
            let mut caller = Caller::working(api, "north", 24);
            caller.style = style;
            let (conversation, body) = crate::folded(&caller);
            assert_eq!(conversation.api(), api);
            assert!(body.contains("<ctxfold-digest") && body.contains("What is left of north?"));
        }
    }
}

#[test]
fn a_huge_result_and_a_huge_paste_are_cut_and_keep_their_images() {
    for api in NATIVE {
        let (mut calling, mut pasting) = (Caller::new(api), Caller::new(api));
        calling.say("Look.");
        let mut huge = Call::read("b.log", prose("log", 40_000));
        huge.has_image = true;
        calling.reply(
            "",
            &[Call::read("a.log", "Short.".into()), huge],
            Some("c2ln"),
        );
        pasting.show(&prose("log", 40_000), 2000);
        for caller in [calling, pasting] {
            let exchange = world::send(&mut crate::sized(), &caller, &Server::new(WINDOW));
            let sent = crate::items(exchange.body());
            assert_eq!(sent.len(), crate::items(&caller.body()).len());
            assert!(
                holds(&sent, "<ctxfold-excerpt") && holds(&sent, "QUJDQUJD"),
                "{api:?}"
            );
        }
    }
}

#[test]
fn results_without_ids_answer_the_calls_of_their_tool_in_order() {
    let call =
        |name, query| json!({ "functionCall": { "name": name, "args": { "query": query } } });
    let pending = json!({ "functionResponse": { "name": RECALL_TOOL, "response": { "output": RECALL_PENDING } } });
    let other = json!({ "functionResponse": { "name": "lookup", "response": {} } });
    let text = |role, text: &str| json!({ "role": role, "parts": [{ "text": text }] });
    let items = [
        text("user", "Apples cost 31."),
        text("model", "Pears cost 47."),
        text("user", "What did they cost?"),
        json!({ "role": "model", "parts": [call("lookup", "plums"), call(RECALL_TOOL, "apples"), call(RECALL_TOOL, "pears")] }),
        json!({ "role": "user", "parts": [pending, other, pending] }),
    ];
    let mut conversation = Conversation::default();
    let request = json!({ "contents": items, "tools": [ctxfold::recall_tool(Api::Gemini)] });
    conversation.fit(request.to_string()).unwrap();
    let results = sent(&conversation).pop().unwrap();
    let results = results["parts"].as_array().unwrap();
    assert!(
        holds(&results[..1], "cost 31") && holds(&results[2..], "cost 47"),
        "{results:?}"
    );
}

#[test]
fn a_history_that_the_server_holds_is_left_alone() {
    for (request, key) in [
        (
            json!({ "contents": [], "cachedContent": "cachedContents/1" }),
            "cachedContent",
        ),
        (
            json!({ "messages": [], "thread": { "type": "continue", "previous_message_id": "m1" } }),
            "thread",
        ),
    ] {
        let error = Conversation::default()
            .update(request.to_string())
            .unwrap_err();
        assert_eq!(error, ConversationError::Stored(key));
    }
}

#[test]
fn ollamas_request_is_fitted_to_its_own_window() {
    let mut conversation = Conversation::default();
    for (window, is_folded) in [(8192, true), (131_072, false)] {
        let request =
            json!({ "messages": buried(&[]), "options": { "num_ctx": window, "num_predict": -1 } });
        conversation.fit(request.to_string()).unwrap();
        assert_eq!(conversation.is_changed(), is_folded);
        assert!(world::count(&json!(sent(&conversation))) < window);
    }
}

#[test]
fn another_speaker_or_image_is_an_edit() {
    for (api, key, values) in [
        (Api::Chat, "name", [json!("ada"), json!("bob")]),
        (Api::Ollama, "images", [json!(["QUJD"]), json!(["REVG"])]),
    ] {
        let mut conversation = conversation(api);
        let edits = values.map(|value| {
            let items = json!([{ "role": "user", "content": "Look.", key: value }]);
            conversation.update(items.to_string()).unwrap().edited
        });
        assert_eq!(edits, [None, Some(0)]);
    }
}

#[test]
fn the_model_in_the_path_has_its_window() {
    let mut relay = ctxfold::Relay::new(Setup::default().window_of("small", WINDOW), usize::MAX);
    let mut body: Value =
        serde_json::from_str(&Caller::working(Api::Gemini, "north", 24).body()).unwrap();
    body.as_object_mut().unwrap().remove("model");
    let folds = ["large", "small"].map(|model| {
        let endpoint = format!("https://example.com/v1beta/models/{model}");
        relay
            .begin(&endpoint, Api::Gemini, body.to_string())
            .unwrap()
            .1
            .is_some()
    });
    assert_eq!(folds, [false, true]);
}
