use serde_json::{Value, json};

use super::reply::{Judgement, Reply};
use super::*;
use crate::Setup;
use crate::text::{Cause, Classifier, Failure};

const CHAT: &str = "https://example.com/v1/chat/completions";
const OVERFLOW: &str = "prompt is too long: 48000 tokens > 16000 maximum";
const DONE: &str = r#"{"choices":[{"message":{"content":"Done."},"finish_reason":"stop"}]}"#;

fn events(payloads: &[Value]) -> String {
    payloads
        .iter()
        .map(|it| format!("data: {it}\n\n"))
        .collect()
}

fn read(status: u16, body: &str) -> (Option<Judgement>, Option<u64>) {
    let mut reply = Reply::new(status, "");
    reply.take(body.as_bytes());
    reply.end();
    (reply.judgement().cloned(), reply.prompt_tokens())
}

fn failure_of(status: u16, body: &str) -> Failure {
    match read(status, body).0 {
        Some(Judgement::Refused(failure)) => failure,
        other => panic!("{other:?} for {body}"),
    }
}

fn long_body(who: &str) -> String {
    let turn = |nth| {
        [
            json!({ "role": "user", "content": format!("Check part {nth} for {who}.") }),
            json!({ "role": "assistant", "content": "The sums agree. ".repeat(200) }),
        ]
    };
    let mut messages: Vec<Value> = (0..50).flat_map(turn).collect();
    messages.push(json!({ "role": "user", "content": "What is left?" }));
    json!({ "model": "m", "messages": messages }).to_string()
}

fn begin(gateway: &Gateway, address: &str, key: &str, who: &str, now_ms: u64) -> Exchange {
    let mut head = Head::new("POST", address);
    head.idempotency_key = Some("one".into());
    let target = Target::of(&head).unwrap();
    gateway.begin(target, key, long_body(who), now_ms).unwrap()
}

fn answer(exchange: &mut Exchange, status: u16, body: &str) -> Step {
    exchange.head(status, "");
    exchange.chunk(body.as_bytes());
    exchange.end()
}

fn gateway() -> Gateway {
    Gateway::new(Setup::default(), Gateway::DEFAULT_MAX_BYTES)
}

#[test]
fn an_empty_reply_that_had_no_room_is_an_overflow() {
    let no_room = "model_context_window_exceeded";
    let chat = |finish: &str, usage: Value| {
        let choice = json!({ "index": 0, "message": { "role": "assistant", "content": "" }, "finish_reason": finish });
        json!({ "choices": [choice], "usage": usage }).to_string()
    };
    for body in [
        chat(no_room, Value::Null),
        chat(
            "stop",
            json!({ "prompt_tokens": 1, "completion_tokens": 0 }),
        ),
        json!({ "type": "message", "content": [], "stop_reason": no_room }).to_string(),
        events(&[
            json!({ "type": "message_start", "message": { "id": "m", "type": "message", "content": [], "usage": { "input_tokens": 90_000 } } }),
            json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
            json!({ "type": "content_block_stop", "index": 0 }),
            json!({ "type": "message_delta", "delta": { "stop_reason": no_room } }),
        ]),
        events(&[
            json!({ "choices": [{ "delta": { "role": "assistant" }, "finish_reason": "stop" }] }),
            json!({ "choices": [], "usage": { "prompt_tokens": 1, "completion_tokens": 1 } }),
        ]),
    ] {
        let reading = Classifier::default().classify(&failure_of(200, &body));
        assert_eq!((reading.kind, reading.limit), (Cause::Context, None));
    }
    for body in [
        chat(
            "stop",
            json!({ "prompt_tokens": 9000, "completion_tokens": 1 }),
        ),
        chat(
            "stop",
            json!({ "prompt_tokens": 0, "completion_tokens": 0 }),
        ),
        chat("content_filter", json!({ "prompt_tokens": 1 })),
        json!({ "content": [{ "type": "text", "text": "Half" }], "stop_reason": no_room })
            .to_string(),
        "{}".into(),
    ] {
        assert_eq!(read(200, &body).0, Some(Judgement::Accepted), "{body}");
    }
}

#[test]
fn each_api_gives_its_count_of_the_whole_prompt() {
    let text = json!({ "content": { "role": "model", "parts": [{ "text": "} \" {" }] } });
    let gemini = json!({ "candidates": [text], "usageMetadata": { "promptTokenCount": 700 } });
    let line = json!({ "message": { "role": "assistant", "content": "Hi" }, "done": false });
    let last =
        json!({ "message": { "content": "" }, "done_reason": "stop", "prompt_eval_count": 700 });
    let cached = json!({ "input_tokens": 5, "cache_read_input_tokens": 695, "server_tool_use": { "web_search_requests": 0 } });
    for body in [
        gemini.to_string(),
        format!("[{gemini:#},\r\n{gemini:#}]"),
        events(&[gemini]),
        format!("{line}\n{last}\n"),
        json!({ "content": [{ "type": "tool_use" }], "usage": cached }).to_string(),
        events(&[
            json!({ "type": "response.output_item.added", "item": { "type": "function_call" } }),
            json!({ "type": "response.completed", "response": { "usage": { "input_tokens": 700 } } }),
        ]),
        events(&[
            json!({ "type": "message_start", "message": { "usage": cached } }),
            json!({ "type": "content_block_start", "content_block": { "type": "server_tool_use" } }),
            json!({ "type": "message_delta", "usage": { "input_tokens": 90_000 } }),
        ]),
    ] {
        assert_eq!(read(200, &body), (Some(Judgement::Accepted), Some(700)));
    }
}

#[test]
fn the_sum_of_a_servers_tool_loop_is_no_size_of_a_prompt() {
    let (said, usage) = (
        json!([{ "type": "text", "text": "Hi" }]),
        json!({ "input_tokens": 9000 }),
    );
    for body in [
        json!({ "content": [{ "type": "server_tool_use" }], "usage": usage }).to_string(),
        json!({ "content": said, "usage": { "input_tokens": 9000, "iterations": [{}, {}] } }).to_string(),
        json!({ "content": said, "usage": { "input_tokens": 9000, "server_tool_use": { "web_fetch_requests": 2 } } }).to_string(),
        json!({ "choices": [{ "message": { "content": "Hi", "executed_tools": [{}] } }], "usage": usage }).to_string(),
        events(&[
            json!({ "type": "response.output_item.added", "item": { "type": "web_search_call" } }),
            json!({ "type": "response.completed", "response": { "output": [], "usage": usage } }),
        ]),
    ] {
        assert_eq!(read(200, &body), (Some(Judgement::Accepted), None), "{body}");
    }
}

#[test]
fn an_error_is_found_in_any_framing_and_without_the_requests_echo() {
    let error = json!({ "message": OVERFLOW });
    for body in [
        format!("\n \n{}", json!({ "error": error })),
        format!(
            "[{}]",
            json!({ "error": { "code": 400, "message": OVERFLOW } })
        ),
        format!("{}\n", json!({ "error": OVERFLOW })),
        format!("\u{feff}event: error\rdata: {OVERFLOW}"),
        format!("error: {error}\n\ndata: [DONE]\n\n"),
        events(&[
            json!({ "type": "response.failed", "response": { "instructions": "ECHO", "error": error } }),
        ]),
    ] {
        let Failure { message, code, .. } = failure_of(200, &body);
        assert!(message.contains(OVERFLOW) && !message.contains("ECHO"));
        assert_eq!(code.as_deref(), Some("UNTYPED"));
    }
    let lost = failure_of(
        500,
        r#"{"error":{"message":"no user query found in messages"}}"#,
    );
    assert!(lost.status.is_none() && Classifier::default().classify(&lost).is_unexplained());
}

#[test]
fn a_reply_is_held_no_longer_than_it_could_be_a_refusal() {
    let padding = ": waiting\n".repeat(MOST_HELD_BYTES / 10 + 1);
    let thinking = events(&[
        json!({ "type": "content_block_start", "content_block": { "type": "thinking", "thinking": "" } }),
    ]);
    for (start, step) in [
        (": waiting\n\n", Step::Hold),
        ("<html>", Step::Deliver { nth: 0 }),
        (&thinking, Step::Deliver { nth: 0 }),
        (&padding, Step::Deliver { nth: 0 }),
    ] {
        let mut exchange = begin(&gateway(), CHAT, "", "ada", 0);
        exchange.request();
        exchange.head(200, "OK");
        assert_eq!(exchange.chunk(start.as_bytes()), step);
        exchange.release();
        let late = events(&[json!({ "error": { "message": OVERFLOW } })]);
        assert_eq!(exchange.chunk(late.as_bytes()), Step::Deliver { nth: 0 });
    }
}

#[test]
fn a_changed_request_has_its_own_key_and_its_reply_says_so() {
    let mut exchange = begin(&gateway(), CHAT, "", "ada", 0);
    assert_eq!(exchange.request(), None);
    assert_eq!(answer(&mut exchange, 400, OVERFLOW), Step::Send);
    let changed = exchange.request().unwrap();
    assert_eq!(changed.idempotency_key.unwrap().len(), 32);
    assert_eq!(answer(&mut exchange, 200, DONE), Step::Deliver { nth: 1 });
    let sent = ("ctxfold-sent-bytes", changed.body.len().to_string());
    assert!(exchange.headers().contains(&sent));
    assert_eq!(exchange.take_folds().len(), 1);
}

#[test]
fn a_stated_window_binds_one_credential_for_a_week() {
    let (gateway, start, day) = (gateway(), 1_800_000_000_000, 86_400_000);
    let mut first = begin(&gateway, CHAT, "a", "ada", start);
    first.request();
    answer(&mut first, 400, OVERFLOW);
    first.request();
    answer(&mut first, 200, DONE);
    let is_folded = |key, who, now| begin(&gateway, CHAT, key, who, now).request().is_some();
    assert!(!is_folded("b", "bob", start));
    assert!(is_folded("a", "eve", start + day));
    assert!(!is_folded("a", "joe", start + 8 * day));
}

#[test]
fn after_a_fault_of_the_engine_older_exchanges_stand_aside() {
    let counter: crate::Counter = std::sync::Arc::new(|text: &str| {
        assert!(!text.contains("poison"));
        text.len() as u64 / 4
    });
    let gateway = Gateway::new(Setup::default().window(16_000).counter(counter), 1 << 26);
    let mut older = begin(&gateway, CHAT, "", "ada", 0);
    let target = Target::of(&Head::new("POST", CHAT)).unwrap();
    assert!(gateway.begin(target, "", long_body("poison"), 0).is_none());
    let mut newer = begin(&gateway, CHAT, "", "bob", 0);
    assert!(older.request().is_none() && newer.request().is_some());
}

#[test]
fn threads_may_share_a_gateway_and_hand_on_an_exchange() {
    let gateway = Gateway::new(Setup::default().window(16_000), 1 << 26);
    std::thread::scope(|scope| {
        let gateway = &gateway;
        let begun =
            ["ada", "bob"].map(|who| scope.spawn(move || (who, begin(gateway, CHAT, "", who, 0))));
        for (who, mut exchange) in begun.map(|thread| thread.join().unwrap()) {
            assert!(exchange.request().unwrap().body.contains(who));
        }
    });
}

#[test]
fn an_overflow_that_cannot_be_answered_is_explained() {
    let odd = long_body("ada").replacen("assistant", "oracle", 1);
    let prompt = json!({ "role": "system", "content": "Mind the sums. ".repeat(20_000) });
    let heavy = json!({ "messages": [prompt, { "role": "user", "content": "Hi." }] });
    for (body, cause) in [(odd, "\"oracle\""), (heavy.to_string(), "system prompt")] {
        let target = Target::of(&Head::new("POST", CHAT)).unwrap();
        let mut exchange = gateway().begin(target, "", body, 0).unwrap();
        assert_eq!((exchange.request(), exchange.take_obstacle()), (None, None));
        let step = answer(&mut exchange, 400, OVERFLOW);
        assert_eq!(step, Step::Deliver { nth: 0 });
        let obstacle = exchange.take_obstacle().unwrap();
        assert!(obstacle.contains(cause), "{obstacle}");
    }
}
