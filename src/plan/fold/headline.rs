//! The one sentence with which a fold's record tells the person what happened, and what the real limit is.

use crate::budget::Source;
use crate::digest::Language;
use crate::plan::Planner;
use crate::text::numbers::{counted, grouped};

impl Planner<'_> {
    pub(in crate::plan) fn headline(&self, messages: usize) -> String {
        let language = self.options.report_language.of(self.session());
        let cause = self.cause(language);
        let older = counted(messages as u64, "older message");
        language.pick(
            format!("ctxfold folded {older} into this record {cause}; nothing was deleted."),
            format!(
                "{cause}，ctxfold 已将 {messages} 条较早的消息折叠为这份记录，没有删除任何内容。"
            ),
        )
    }

    fn cause(&self, language: Language) -> String {
        let limit = &self.goal.limit;
        let window = grouped(limit.window_tokens);
        let size = self.size();
        let declared = limit.declared.filter(|it| *it > limit.window_tokens);
        let bytes = limit.bytes.filter(|_| size.bytes > self.goal.fit.bytes);
        let (english, chinese) = match (limit.source, bytes, declared.map(grouped)) {
            _ if self.is_on_request() => ("on request".into(), "应要求".into()),
            (source, ..) if source == Source::Refused || self.goal.is_guess => (
                "because the server refused a request as too large, without stating its limit"
                    .into(),
                "服务器因请求过大而拒绝，且未说明上限".into(),
            ),
            (_, Some(bytes), _) => (
                format!(
                    "because the server takes at most {} bytes a request",
                    grouped(bytes)
                ),
                format!("服务器每次请求最多接受 {} 字节", grouped(bytes)),
            ),
            (Source::Config, ..) => (
                format!(
                    "to fit an assumed limit of {window} tokens, as the model's own is unknown"
                ),
                format!("模型的上限未知，按假定的 {window} token 计算"),
            ),
            (Source::Truncated, ..) => (
                format!("because the server silently drops whatever lies beyond {window} tokens"),
                format!("服务器会悄悄丢弃超过 {window} token 的内容"),
            ),
            (Source::Given, ..) => (
                format!("to fit the given limit of {window} tokens"),
                format!("为适应指定的 {window} token 上限"),
            ),
            (.., Some(declared)) => (
                format!(
                    "because the model's real limit is {window} tokens, not the {declared} in its settings"
                ),
                format!("模型的实际上限是 {window} token，而不是设置中的 {declared}"),
            ),
            _ => (
                format!("to fit the model's limit of {window} tokens"),
                format!("为适应模型的 {window} token 上限"),
            ),
        };
        language.pick(english, chinese)
    }
}
