//! A true account of folded history, written with no model: what happened in order, then the present state.
//!
//! A [`record`] is the folded part of the session's journal. From it the [`account`], its [`names`] and the [`state`]
//! offer pieces of text. The [`ranking`] takes offers onto a [`sheet`] until the room is used, and [`quoting`] keeps
//! every folded text a mere text.

mod account;
mod brief;
mod command;
mod failure;
mod frame;
mod language;
mod names;
mod passage;
mod quoting;
mod ranking;
mod record;
mod root;
mod scale;
mod sheet;
mod state;
#[cfg(test)]
mod tests;
mod topic;

use self::account::Account;
pub(crate) use self::brief::{Brief, Occasion};
pub(crate) use self::frame::pointer;
use self::frame::{CLOSE, OPEN};
pub use self::language::Language;
pub(crate) use self::quoting::quote;
use self::record::{Record, Scope};
pub(crate) use self::scale::CHARS_PER_TOKEN;
use self::scale::Scale;
use self::sheet::Sheet;
use crate::session::History;
use crate::text::estimate;

/// The framed text that replaces the folded nodes. Only a budget too small for the bare frame is exceeded.
pub(crate) fn digest(history: History, brief: &Brief) -> String {
    let scope = Scope::new(brief);
    let notice = frame::notice(brief, &scope, history.session);
    let framed = |body: &str| format!("{OPEN}\n{notice}\n{body}{CLOSE}");
    let scale = Scale::new(
        brief.tokens.saturating_sub(estimate(framed(""))),
        brief.max_chars,
    );
    let record = Record::new(history, brief, scope, scale);
    let account = Account::new(&record);
    let mut sheet = Sheet::new(&account);
    let mut queues = account.queues();
    queues.extend(state::queues(&record, brief.occasion));
    ranking::fill(&mut sheet, queues);
    loop {
        // What the marks of gaps cost is known only now.
        let body = sheet.write();
        let text = framed(&body);
        let too_long = brief
            .max_chars
            .map_or(0, |most| body.chars().count().saturating_sub(most));
        let excess = estimate(&text)
            .saturating_sub(brief.tokens)
            .max((too_long as u64).div_ceil(CHARS_PER_TOKEN));
        if excess == 0 || body.is_empty() {
            return text;
        }
        sheet.give_back(excess);
    }
}
