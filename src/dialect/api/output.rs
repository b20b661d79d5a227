//! The output that a request reserves, in every API's spelling, and how to lower it.

use std::borrow::Cow;
use std::ops::Range;

use super::json;
use super::request::Request;

type Path = &'static [&'static str];

/// The first that a request has counts.
const RESERVES: [Path; 8] = [
    &["max_completion_tokens"],
    &["max_tokens"],
    &["max_output_tokens"],
    &["generationConfig", "maxOutputTokens"],
    &["generationConfig", "max_output_tokens"],
    &["generation_config", "maxOutputTokens"],
    &["generation_config", "max_output_tokens"],
    &["options", "num_predict"],
];

/// Thinking is paid from the reserve, and many servers refuse a budget that is not below it.
const THINKING_BUDGETS: [Path; 12] = [
    &["thinking", "budget_tokens"],
    // OpenRouter.
    &["reasoning", "max_tokens"],
    // Qwen, vLLM, llama.cpp and SGLang.
    &["thinking_budget"],
    &["thinking_token_budget"],
    &["thinking_budget_tokens"],
    &["chat_template_kwargs", "thinking_budget"],
    &["custom_params", "thinking_budget"],
    // Gemini, behind Chat Completions and by itself. Its Python SDK mixes the spellings.
    &["extra_body", "google", "thinking_config", "thinking_budget"],
    &["generationConfig", "thinkingConfig", "thinkingBudget"],
    &["generationConfig", "thinkingConfig", "thinking_budget"],
    &["generation_config", "thinking_config", "thinking_budget"],
    &["generation_config", "thinkingConfig", "thinkingBudget"],
];

/// The least thinking budget that Anthropic takes.
const LEAST_THINKING: u64 = 1024;

impl Request {
    /// The output that the request reserves.
    pub fn reserve(&self) -> Option<u64> {
        self.numbers(&RESERVES).map(|(_, tokens)| tokens).next()
    }

    /// The fields that a lower reserve changes.
    pub(super) fn lowered(&self, asked: u64) -> Vec<(Range<usize>, Cow<'static, str>)> {
        let (mut places, mut reserve) = (Vec::new(), asked);
        for (place, budget) in self.numbers(&THINKING_BUDGETS).filter(|it| it.1 >= asked) {
            let lowered = (asked / 2).max(LEAST_THINKING).min(budget);
            reserve = reserve.max(lowered + 1);
            places.push((place, lowered.to_string().into()));
        }
        let higher = self.numbers(&RESERVES).filter(|(_, own)| *own > reserve);
        places.extend(higher.map(|(place, _)| (place, reserve.to_string().into())));
        places
    }

    /// A negative number means "no limit", and is none.
    fn numbers(&self, paths: &'static [Path]) -> impl Iterator<Item = (Range<usize>, u64)> {
        paths.iter().filter_map(|path| {
            let number = self.layout.at(path)?;
            Some((json::place(&self.layout.text, number), number.parse().ok()?))
        })
    }
}
