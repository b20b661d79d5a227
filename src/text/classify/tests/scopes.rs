//! What a limit is on, and figures that are no limit at all.

use super::{Cause, check, read};
use crate::text::{OtherCause, Scope};

#[test]
fn a_refused_key_may_state_its_plans_window() {
    for (text, limit) in [
        ("small-64k supports only 64K context.", 64_000),
        ("Your plan allows a context of 32768 tokens at most", 32_768),
        (
            "Your plan supports up to 128k tokens of context. Upgrade for 1M tokens.",
            128_000,
        ),
        ("The free tier is limited to 8192 tokens per request", 8192),
        ("当前套餐仅支持 256K 上下文", 256_000),
    ] {
        let got = read(Some(401), None, text);
        assert_eq!(
            (got.kind, got.limit, got.requested),
            (Cause::Context, Some(limit), None),
            "{text}"
        );
    }
    for text in [
        "The long context is not available on this plan",
        "The access token is longer than 4096 bytes",
    ] {
        assert_eq!(
            read(Some(401), None, text).other_cause,
            Some(OtherCause::Access)
        );
    }
}

#[test]
fn a_413_may_stand_only_in_the_text_and_a_size_may_end_in_b() {
    check(
        Cause::Payload,
        r#"
{"error":{"message":"Provider returned error","code":413}}
500 Bad gateway: the upstream responded with 413
10485760 12000000 - | request body size 12000000B exceeds the limit of 10485760B
10485760 - - | body too large (limit=10485760B)
"#,
    );
    check(
        Cause::Other,
        "messages[413].role is wrong\nHTTP 413: the image is too large",
    );
    check(Cause::Context, "The prompt is too long for the 405B model");
}

#[test]
fn memory_is_no_body_limit() {
    check(
        Cause::Other,
        "
Out of memory. Tried to allocate 600 MiB for the input, which exceeds the 200 MiB free
The prompt needs 24 GB, more than the 16 GB available
The model requires more memory (20 GiB) than is available (8 GiB) for the requested context size
",
    );
    check(Cause::Payload, "2147483648 - - | Request body exceeds 2 GB");
}

#[test]
fn one_request_above_a_whole_allowance_is_told_from_a_rate_limit() {
    for text in [
        "Request too large for m on tokens per min (TPM): Limit 30000, Requested 52000.",
        "This request of 52,000 input tokens exceeds your rate limit of 30,000 input tokens per minute",
    ] {
        let got = read(Some(429), None, text);
        assert_eq!(
            (got.scope, got.limit, got.requested),
            (Scope::Allowance, Some(30_000), Some(52_000))
        );
    }
    for text in [
        "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000, Requested 3850.",
        "Rate limit reached on tokens per min. Limit: 30000 / min. Current: 45000 / min.",
        "Rate limit on requests per minute (RPM): Limit 1000, Requested 1001",
        "Request too large on output tokens per minute (OTPM): Limit 8000, Requested 32000",
        "Request too large on tokens per min (TPM): Limit 0, Requested 900",
        "Too many messages: at most 40 messages in three hours",
    ] {
        let got = read(Some(429), None, text);
        assert_eq!(
            (got.kind, got.scope, got.limit),
            (Cause::Other, Scope::Request, None),
            "{text}"
        );
    }
}

#[test]
fn a_cap_on_the_number_of_messages_is_no_window() {
    for (text, cap) in [
        ("413 The history exceeds the 900-message limit", Some(900)),
        ("Too many messages: 1200 > 1000", Some(1000)),
        (
            "messages: at most 4096 messages are allowed, got 5000",
            Some(4096),
        ),
        (
            "'$.messages' is too long. Maximum length is 1024, but got 3000 items.",
            Some(1024),
        ),
        (
            "Invalid 'input': array too long. Expected a maximum length 16384, but got 16400.",
            Some(16_384),
        ),
        ("The request exceeds the maximum number of messages", None),
        ("消息数量超过限制，最多 200 条", Some(200)),
    ] {
        let got = read(Some(400), None, text);
        let expected = (Cause::Context, Scope::MessageCount, cap, None);
        assert_eq!(
            (got.kind, got.scope, got.most_messages, got.limit),
            expected,
            "{text}"
        );
    }
}

#[test]
fn other_limits_say_what_they_are_on() {
    use Scope::*;
    for (scope, limit, text) in [
        (
            Message,
            Some(32_000),
            "messages[3].content exceeds 32000 tokens",
        ),
        (
            Message,
            Some(30_000),
            "A single message may not exceed 30000 tokens",
        ),
        (
            Attachments,
            None,
            "The PDF has 250000 tokens, more than the maximum of 50000 tokens per file",
        ),
        (
            Attachments,
            None,
            "The size of attachments in the request body exceeds 20 MB",
        ),
        (SharedCache, None, "Context size has been exceeded."),
        (
            SharedCache,
            None,
            "decode: failed to find a memory slot for batch of size 2048",
        ),
        (
            Request,
            Some(32_768),
            "The input and its attachments exceed the context of 32768 tokens",
        ),
        (
            Request,
            Some(8192),
            "The prompt has 9000 tokens > 8192, remove some attachments",
        ),
        (
            Request,
            Some(8192),
            "Too many messages: their 9000 tokens exceed the limit of 8192 tokens",
        ),
    ] {
        let got = read(Some(400), None, text);
        assert!(got.kind.is_overflow(), "{text}");
        assert_eq!((got.scope, got.limit), (scope, limit), "{text}");
    }
}

#[test]
fn the_value_that_a_validator_quotes_is_not_its_word() {
    let pasted = r#"It's "odd} \ ]: prompt is too long: 9000 tokens > 8192 maximum"#;
    let error = |complaint: &str| {
        let input = serde_json::json!([{ "content": pasted }]);
        let json = format!(r#"{{"detail":[{{"input":{input},"msg":"{complaint}"}}]}}"#);
        let nested = serde_json::json!({ "raw": json }).to_string();
        let python = format!(
            r"{{'input': 'It\'s too long: 9000 tokens > 8192 maximum', 'msg': '{complaint}'}}"
        );
        let plain = format!(
            "{complaint} [input_value='The context of 512 tokens is exceeded', input_type=str]"
        );
        [json, nested, python, plain]
    };
    for text in error("Field required") {
        assert_eq!(read(Some(422), None, &text).kind, Cause::Other, "{text}");
    }
    for text in error("The prompt exceeds the context of 4096 tokens.") {
        assert_eq!(read(Some(422), None, &text).limit, Some(4096), "{text}");
    }
    check(
        Cause::Context,
        r#"{"errors":{"input":["The prompt is too long"]}}"#,
    );
}
