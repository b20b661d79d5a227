//! Whatever a client puts around a message changes neither the verdict nor the figures.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::read;

const MESSAGES: &[&str] = &[
    "The prompt (length 45510) is longer than the maximum model length of 32768.",
    "prompt is too long: 210000 tokens > 200000 maximum",
    "The maximum context length is 8192 tokens. However, you requested 9000 tokens (7000 in the messages, 2000 in the completion).",
    "Input tokens exceed the configured limit of 272000 tokens.",
    "The number of input and output tokens (46000) exceeded the context limit (32768).",
    "Length of input_ids is 5200, but max_length is 4096",
    "Input is too long for this model.",
    "context length exceeded",
    "Too many tokens in the request",
    "Please shorten the conversation.",
    "The request body exceeds 1048576 bytes",
    "输入长度35000超过了模型最大上下文长度32768",
    "Rate limit reached on input tokens per minute: limit 30000, requested 45000",
    "max_tokens is too large: 64000. The model writes at most 8192 output tokens.",
    "Too many images: 30 > 20",
    "Each tool_use must have a corresponding tool_result",
    "Declined by the route",
];

/// `N` stands for a number, and `@` for the message.
const WRAPPERS: &[&str] = &[
    "[pid=N] @",
    "[address=10.0.0.7:N, pid N] @",
    "server[N]: @",
    "worker N: @",
    "N: @",
    "Error N: @",
    "[Errno N] @",
    "@ (error N)",
    "@ (code: N)",
    "@ [shard=N]",
    "@ (request id: N)",
    "WebSocket closed with code N: @",
    "received 1011 (internal error) @",
    "Failed after N retries: @",
    "(attempt 2/N) @",
    "@\nRetrying in N ms (attempt 3 of 5)",
    "@\nWaiting N seconds before the next attempt.",
    "@ (took N ms)",
    "Max retries exceeded. Last error: @",
    "$.messages[N].content: @",
    "@ (at $.input[N])",
    "java.util.concurrent.ExecutionException: @",
    "vendor.quota.client.BadRequestError: @",
    "app.output.images.UpstreamError: @",
    "Failed to generate a response: @",
    "Error while sending the message: @",
    "2031-03-09T02:14:07.118Z ERROR handler.py:N @",
    "The agent stopped at step N. @",
    "@\nSee https://example.com/billing/rate-limits/N for help.",
    "@\nThis run has written N lines so far.",
    "Usage so far: N input tokens, N output tokens.\n@",
    "错误码：N，@",
];

fn wrap(message: &str, wrapper: &str, number: u32) -> String {
    wrapper
        .replace('N', &number.to_string())
        .replace('@', message)
}

/// As a gateway passes on its upstream's error.
fn in_json(message: &str, number: u32) -> String {
    serde_json::json!({ "error": { "message": message, "code": number }, "created": number })
        .to_string()
}

fn assert_same(message: &str, wrapped: &str) {
    let summary = |text| {
        let it = read(Some(400), None, text);
        (
            it.kind,
            it.limit,
            it.requested,
            it.completion,
            it.unit,
            it.includes_output,
            it.other_cause,
            it.image,
        )
    };
    assert_eq!(summary(wrapped), summary(message), "{wrapped}");
}

#[test]
fn one_wrapper_changes_nothing() {
    for message in MESSAGES {
        for wrapper in WRAPPERS {
            assert_same(message, &wrap(message, wrapper, 1065));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 64, ..ProptestConfig::default() })]

    #[test]
    fn nor_do_many(
        message in select(MESSAGES),
        layers in prop::collection::vec((select(WRAPPERS), 600..2_000_000u32, prop::bool::weighted(0.2)), 1..5),
    ) {
        let mut text = message.to_owned();
        for (wrapper, number, is_json) in layers {
            text = if is_json { in_json(&text, number) } else { wrap(&text, wrapper, number) };
        }
        assert_same(message, &text);
    }
}
