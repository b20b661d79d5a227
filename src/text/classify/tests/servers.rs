//! The ways of local servers, clouds and gateways, in words of our own.

use super::{Cause, check, read};

#[test]
fn local_servers_speak_of_caches_slots_and_tensors() {
    check(
        Cause::Context,
        r#"
8192 - - | Job requires 40 pages (only 32 available) and cannot be enqueued. Total cache allocated is 32 * 256 = 8192 tokens
The job needs 1320 cache pages, which exceeds the 1024 pages available
decode: failed to find a memory slot for batch of size 512
could not find a KV slot for the batch (try reducing the size of the batch or increase the context)
llama_cpp.NoKvCacheSlot
context shift is disabled
unable to shift context
The prompt is too big compared to the KV size
Total sequence length exceeds cache size in model.forward
4096 13575 - | Cannot truncate prompt with n_keep (13575) >= n_ctx (4096)
4096 - - | Reached context length of 4096 tokens with a model that cannot handle mid-generation overflow
4096 5200 - | Length of input_ids is 5200, but `max_length` is 4096
4096 5000 - | input_ids size (5000) exceeds max length (4096)
4096 5000 - | Input token ids are too long. Exceeding the maximum number of tokens allowed: 5000 >= 4096
4096 5000 - | input sequence_length (5000) is >= max_length (4096)
2044 5000 - | prompt is too long (5000 tokens, max 2044)
2044 3000 - | Your message was too long and could not be processed (3000 > 2044). Try again with something shorter.
4096 5000 - | Prompt tokens exceed context window size: number of prompt tokens: 5000; context window size: 4096
4096 5000 - | Request prompt has 5000 tokens in total, larger than the model input length limit 4096.
8192 9000 - | The prompt length (9000) should not exceed max_num_tokens (8192)
4096 4097 0 | You passed 4097 input tokens and requested 0 output tokens. However, the model's context length is only 4096 tokens.
32768 40000 - | length of prompt_tokens (40000) must be less than max_seq_len (32768)
32768 40000 - | max_total_tokens (40000) must be less than or equal to max_seq_len (32768)
2048 3000 - | Input is 3000 tokens, but this model supports up to 2048
LanguageModelSession.GenerationError.exceededContextWindowSize
input is too large to process. increase the physical batch size
"#,
    );
}

#[test]
fn some_only_ask_for_less() {
    check(
        Cause::Context,
        "
Please compress the conversation and try again
Request failed, please shorten your input
Decrease the length of the prompt
请压缩上下文后重试
对话历史+问题的字数太多，需要精简输入的 token
Prompt is too long, remove some files or start a new chat
上下文过长，请稍后重试或新建会话
入力が長すぎます
Превышена длина контекста
",
    );
}

#[test]
fn ranges_and_lists() {
    check(
        Cause::Context,
        "
131072 140000 - | The token length of the messages must be in (0, 131072], but got 140000
30000 - - | Input length must be between 1 and 30000
6000 - - | 输入长度范围应为 1~6000
300000 - - | max tokens of 300000 exceeded
'$.messages' is too long. Maximum length is 1024, but got 3000 items.
Too many messages: 1200 > 1000
Invalid 'messages': array too long. Expected at most 2048, got 2500.
",
    );
}

#[test]
fn prompt_and_output_as_one_figure() {
    for text in [
        "7001: The estimated number of input and maximum output tokens (46000) exceeded the window limit (32768).",
        "The context holds at most 32768 tokens. You requested a total of 46000 tokens.",
        "Prompt plus max_tokens exceeds the context: 46000 > 32768",
        "46000 tokens (input + output) exceed the limit of 32768",
    ] {
        let got = read(Some(400), None, text);
        let figures = (
            got.limit,
            got.requested,
            got.completion,
            got.includes_output,
        );
        assert_eq!(figures, (Some(32768), Some(46000), None, true), "{text}");
    }
    for text in [
        "The messages have a total of 46000 tokens, more than the context of 32768",
        "The context holds 32768 tokens. You requested a total of 46000 tokens: 45000 in the input, 1000 for the output.",
    ] {
        assert!(!read(Some(400), None, text).includes_output, "{text}");
    }
}

#[test]
fn a_prompt_known_only_in_characters() {
    let text = |output: u64| {
        format!(
            "The maximum context length is 16384 tokens. However, you requested {output} output tokens and your \
             prompt contains 90000 characters (more than 50000 characters, the upper bound for 12288 input tokens)."
        )
    };
    check(Cause::Context, &format!("16384 - 4096 | {}", text(4096)));
    check(Cause::Reserve, &format!("16384 - 16384 | {}", text(16384)));
}

#[test]
fn transports_have_limits_too() {
    check(
        Cause::Payload,
        "
websocket: close 1009 (message too big)
1048576 2000000 - | sent 1009 (message too big) frame with 2000000 bytes exceeds limit of 1048576 bytes
1048576 - - | Request body size exceeds 1 MiB
",
    );
}

#[test]
fn near_misses() {
    check(
        Cause::Other,
        r#"
scanning the stream: token too long
The bearer token is too long
已达到最大令牌数量限制 (500)
no slot available
failed to create context for the model
The model requires more system memory (5.6 GiB) than is available (3.1 GiB)
Failed to compress the conversation: connection reset
Token id 200000 is out of vocabulary
Error sending message: limit exceeded
Error sending prompt: max_tokens is too large
The request exceeded the limit of 60 seconds
You used more than 500000 input tokens in 5 hours
The server is busy, try a shorter prompt
max_tokens of 4096 exceeded
Output token limit reached
The response is too long
Too many open files
Argument list too long
The context was not found
The prompt must not be empty
Maximum number of turns exceeded
Stream closed with code 1006 after 30000 ms
The tool call's arguments were cut off at the token limit for output
Index 5000 is out of range
Prompt cache key is too long
System message must be at the beginning
The number of cache_control blocks in the messages exceeds 4
Превышен лимит токенов в минуту
"#,
    );
}

#[test]
fn a_lack_of_context_is_an_overflow_and_other_lacks_and_excesses_are_none() {
    check(
        Cause::Context,
        "
Insufficient context space for the prompt
No available KV cache blocks for this sequence
The history doesn't leave any room for a reply
Remove some messages and try again
The messages have more tokens than the model takes
2048 2300 - | The prompt has 2300 tokens but the slot only holds 2048
Le nombre de jetons dépasse la limite du contexte
40960 45113 - | Context usage 45113/40960 tokens
1000000 - - | The prompt exceeds 1 million tokens
",
    );
    check(
        Cause::Payload,
        "
4194304 5312001 - | code = ResourceExhausted desc = grpc: received message larger than max (5312001 vs. 4194304)
1048576 1200123 - | Invalid 'input[41].output': string too long. Expected a string with maximum length 1048576, but got a string with length 1200123.
",
    );
    check(
        Cause::Other,
        "
Context usage 3000/40960 tokens
The cached content is too small
The prompt must contain more than 5 tokens
n must be less than or equal to 1 for this request
The conversation has more than one system message
No space left on device while writing the session
The request waited too long in the scheduler
You've reached your message limit
Token budget exhausted for this key
",
    );
}
