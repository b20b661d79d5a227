mod causes;
mod scopes;
mod servers;
mod wrappers;

use super::{Cause, Classification, Classifier, Failure, Unit};

fn read(status: Option<u16>, code: Option<&str>, message: &str) -> Classification {
    Classifier::default().classify(&Failure {
        message: message.into(),
        code: code.map(Into::into),
        status,
    })
}

/// Each line is `limit requested completion | text`, with `-` for a figure that is not stated.
fn check(kind: Cause, table: &str) {
    let wrong = table.trim().lines().filter_map(|line| {
        let (figures, text) = line.split_once(" | ").unwrap_or(("- - -", line));
        let expected: Vec<Option<u64>> = figures
            .split_whitespace()
            .map(|figure| figure.parse().ok())
            .collect();
        let got = read(Some(400), None, text.trim());
        (got.kind != kind || expected != [got.limit, got.requested, got.completion])
            .then(|| format!("{line}\n    {got:?}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>().join("\n"), "");
}

#[test]
fn context_overflows() {
    check(
        Cause::Context,
        r#"
64000 70311 - | The conversation comes to 70311 tokens, which is over the 64000 token limit of this deployment
1048575 1300421 - | The input token count (1300421) exceeds the maximum number of tokens allowed (1048575).
131072 190022 - | This model's maximum prompt length is 131072 but the request contains 190022 tokens.
8192 9100 - | Current length is 9100 while limit is 8192. Please reduce the length of the messages.
32768 41877 - | prompt token count of 41877 exceeds the limit of 32768
128000 - - | Your chat no longer fits the 128k context. Start a new one.
200000 - - | Input exceeds the 200K-token context window
16384 20001 - | `inputs` must have less than 16384 tokens. Given: 20001
4096 5321 - | The decoder prompt (length 5321) is longer than the maximum model length of 4096.
8000 - - | Request too large for this model. Max size: 8000 tokens.
30720 - - | The number of prompt tokens must be within the range of [1, 30720]
32000 45012 - | input tokens: 45012, max input tokens: 32000
65536 81234 - | Token count 81,234 is greater than the supported 65,536
131072 140000 - | input length 140000 exceeds max_tokens 131072 of this model
24000 25999 - | The estimated number of tokens (25999) exceeded this model context window limit (24000).
2048 3001 - | the prompt size 3001 exceeds n_ctx 2048
8192 12000 - | Token indices sequence length is longer than the specified maximum for this model (12000 > 8192).
4097 5200 - | The maximum context length is 4097 tokens. Your messages came to 5200 tokens (5000 in the messages, 200 in the functions).
98304 120555 - | payload is ≥ ~120555 tokens vs the model window 98304
50000 61000 - | {\"error\":{\"message\":\"{\\\"detail\\\":\\\"prompt too long: 61000 tokens \\u003e 50000 maximum\\\"}\"}}
32768 40000 - | <html><body><h1>Bad Request</h1><p>Prompt of 40000 tokens &gt; 32768 limit</p></body></html>
32768 35000 - | 输入长度35000超过了模型最大上下文长度32768
8192 - - | 输入的token数量不能超过8192
128000 150000 - | 该模型最多支持 128000 tokens，当前请求为 150000 tokens，已超出
131072 - - | ContextWindowExceededError: limit is 131072 tokens. Upgrade your subscription for more.
16000 - - | The input may hold at most 16000 tokens
32768 32782 - | The sum of input and maximum output tokens (32782) is over the context window (32768)
32768 - - | 輸入的內容超過模型的最大長度限制 32768
128000 150000 - | 请求的 token 数（15万）超过了模型最大上下文长度 12.8万
32768 - - | The input should be less than 32768 tokens
对话历史太长，请开启新的会话
请缩短输入内容后重试
\u8f93\u5165\u8fc7\u957f
context_window_overflow
The context is full
Total tokens of image and text exceed max message tokens
The model ran out of room in its context
Too many tokens in the request
Shorten your prompt and send it again
Conversation too long
token limit exceeded
context size exceeded (2013)
max_new_tokens has to be positive, but is -912
"#,
    );
}

#[test]
fn reserve_overflows() {
    check(
        Cause::Reserve,
        r#"
32768 30000 4096 | prompt tokens (30000) + max_tokens (4096) exceeds the context length (32768)
8193 7000 2000 | `inputs` tokens + `max_new_tokens` must be <= 8193. Given: 7000 `inputs` tokens and 2000 `max_new_tokens`
163840 150000 32000 | Token count exceeds the maximum context length of 163840 tokens. You requested a total of 182000 tokens: 150000 tokens from the input messages and 32000 tokens for the completion.
100000 90000 16000 | prompt and max_tokens go beyond the context: 90000 + 16000 > 100000
65536 60000 8192 | input tokens: 60000, max_tokens: 8192, which together exceed the context limit of 65536
131072 900 256000 | The context holds at most 131072 tokens, but you asked for 256900 (900 in the messages, 256000 in the completion)
40000 39000 4000 | The sum of the prompt length (39000) and max tokens (4000) is greater than the model's context length of 40000
The prompt plus max_tokens exceeds the model's context
"#,
    );
}

#[test]
fn payload_overflows() {
    check(
        Cause::Payload,
        r#"
20971520 - - | Request payload size exceeds the limit: 20971520 bytes.
10485760 - - | The body may not be larger than 10MB
1048576 1500000 - | messages[3].content is too long: 1500000 characters, maximum 1048576
4194304 5100000 - | grpc: received message larger than max (5100000 vs. 4194304) bytes
6000000 7000000 - | 请求体大小 7000000 字节，超过上限 6000000 字节
<html><title>413 Content Too Large</title></html>
PayloadTooLargeError: request entity too large
The request is too big
FUNCTION_PAYLOAD_TOO_LARGE
"#,
    );
}

#[test]
fn pairing_faults() {
    check(
        Cause::Pairing,
        "
A message with role 'tool' has to be a response to a preceding message with tool_calls
tool_use ids must be unique
There are more toolResult blocks than toolUse blocks: the number of them has to match
The function response has no function call before it
工具调用缺少对应的结果
",
    );
}

#[test]
fn what_only_looks_like_an_overflow() {
    check(
        Cause::Other,
        r#"
6000 9100 - | Request too large for this model on tokens per minute (TPM): Limit 6000, Requested 9100, please reduce your message size
Token limit exceeded in the current window. Try again in 20s.
You have exceeded 1,000,000 input tokens per day
Too many requests
Input tokens exceed your remaining credit
The prompt would exceed your monthly token allowance
Budget has been exceeded! Current cost: 10.2, Max budget: 10
RESOURCE_EXHAUSTED: input token count over the limit
每分钟输入 token 数超过限制
账户余额不足，输入 token 超出可用额度
请求超时
The request took too long to process
rpc error: context deadline exceeded
max_tokens must be less than or equal to 8192
max_completion_tokens of 200000 is larger than the context window of 131072
Invalid max_tokens value, the valid range of max_tokens is [1, 8192]
The maximum tokens you requested exceeds the model limit of 4096
max_tokens must be greater than thinking.budget_tokens
max_tokens must be at least 1, got -1
The response exceeded the 32000 output token maximum
最大输出长度超过限制
The image in your message is too large: 9000000 bytes, at most 5000000
Too many images in the request: 30 > 20
The PDF in the input has more than 100 pages
图片大小超过限制
tools[3].function.description is too long
messages[2].name is longer than 64 characters
Too many tools: the request has 200, the maximum is 128
Request header fields too large
temperature must be less than 2
messages must have at least 1 item
Input must be at least 4096 tokens for context caching
The prompt was blocked by the safety filter
The model does not support long context for this key
CUDA out of memory while processing the input
Max retries exceeded with this request
Concurrent request limit reached
The server is overloaded
"#,
    );
}

#[test]
fn the_status_and_the_code_count_but_never_outvote_the_words() {
    assert_eq!(read(Some(413), None, "").kind, Cause::Payload);
    assert_eq!(
        read(Some(413), None, "Over your limit of 6000 tokens per minute").kind,
        Cause::Other
    );
    assert_eq!(
        read(Some(413), None, "The image is too large").kind,
        Cause::Other
    );
    assert_eq!(
        read(None, Some("CONTEXT_WINDOW_EXCEEDED"), "no").matched,
        ["code"]
    );
    assert_eq!(
        read(None, Some("max_context_length"), "").kind,
        Cause::Context
    );
    assert_eq!(
        read(
            None,
            Some("CONTEXT_WINDOW_EXCEEDED"),
            "Rate limit exceeded for this window"
        )
        .kind,
        Cause::Other
    );
    assert_eq!(
        read(
            None,
            Some("IMAGE_OFFLOAD_REQUIRED"),
            "The request images exceed the route budget"
        )
        .kind,
        Cause::Other
    );
    for status in [429, 500, 503] {
        assert_eq!(
            read(Some(status), None, "The context length was exceeded").kind,
            Cause::Context
        );
    }
}

#[test]
fn a_lower_bound_is_no_measurement_and_units_are_told_apart() {
    let bound = read(
        None,
        None,
        "The context holds 8192 tokens at most; your prompt has at least 8193 input tokens, which is too many",
    );
    assert_eq!((bound.requested, bound.at_least), (Some(8193), true));
    let mixed = read(
        None,
        None,
        "The body has 900000 bytes, which is 250000 tokens and exceeds the context window of 131072 tokens",
    );
    assert_eq!(
        (mixed.limit, mixed.requested, mixed.unit),
        (Some(131_072), Some(250_000), Some(Unit::Tokens))
    );
}

#[test]
fn a_lost_body_is_told_from_a_real_one() {
    for message in [
        "",
        "DeepSeek API error (HTTP 400)",
        "400 status code (no body)",
    ] {
        let reading = read(Some(400), None, message);
        assert!(
            reading.body_lost && reading.kind == Cause::Other,
            "{message}"
        );
    }
    assert!(
        !read(Some(400), None, "The role is wrong").body_lost
            && !read(Some(401), None, "").body_lost
    );
}

#[test]
fn user_patterns_decide_and_bad_ones_are_named() {
    let (classifier, warnings) = Classifier::new(
        &["(".into(), r"E\d+ jam".into(), ".*".into()],
        &["Not Mine".into(), String::new()],
    );
    assert!(
        warnings[0].starts_with("config: extraPatterns[0]")
            && warnings[1].starts_with("config: extraPatterns[2]")
    );
    let reading = classifier.classify(&Failure {
        message: "e42 JAM".into(),
        ..Failure::default()
    });
    assert_eq!(
        (reading.kind, reading.matched),
        (Cause::Context, vec!["custom:1".to_owned()])
    );
    assert!(classifier.is_lane_refusal("this is NOT mine") && !classifier.is_lane_refusal("other"));
}

#[test]
fn validators_crashes_and_allowances_that_sound_like_overflows() {
    check(
        Cause::Other,
        r#"
max_tokens: Input should be less than or equal to 8192
thinking.budget_tokens: Input should be greater than or equal to 1024
{"detail":[{"loc":["body","max_tokens"],"msg":"Input should be less than or equal to 16384","input":32000}]}
Could not finish the message because the output limit was reached
Token limit reached for today
Enqueued token limit reached. Limit: 90,000 enqueued tokens.
Response payload size exceeded the maximum payload size (6291556 bytes)
Maximum call stack size exceeded while parsing the request body
請求次數超過限制，請稍後再試
"#,
    );
    check(
        Cause::Payload,
        "4194304 5242880 - | received message larger than max (5242880 vs. 4194304)",
    );
}
