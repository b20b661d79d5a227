//! What stands around a digest, and how ctxfold's own texts are read again.

use super::brief::{Brief, Occasion};
use super::language::Language;
use super::quoting::line;
use super::record::Scope;
use super::topic::Topic;
use crate::model::{RECALL_TOOL, Seq};
use crate::session::Session;
use crate::text::numbers::counted;

pub(super) const OPEN: &str = "<ctxfold-digest v=\"1\">";
pub(super) const CLOSE: &str = "</ctxfold-digest>";

/// Below this budget the notice is cut to its core.
const ROOMY_TOKENS: u64 = 1200;
const ID_BYTES: usize = 80;
const RECALL_COMMAND: &str = "ctxfold recall ";

/// The line that replaces a span whose digest stands further down.
pub(crate) fn pointer(first: Seq, last: Seq, language: Language) -> String {
    language.pick(
        format!("[ctxfold: seq {first} to {last} are folded into the record below.]"),
        format!("[ctxfold：seq {first} 至 {last} 已折叠到下方的记录中。]"),
    )
}

/// What this text is, what it stands for, and how to get the rest.
pub(super) fn notice(brief: &Brief, scope: &Scope, session: &Session) -> String {
    let (language, (first, last)) = (brief.language, scope.ends());
    let nodes = session
        .surface
        .all()
        .rev()
        .take_while(|node| node.seq >= first);
    // One that came with a rescued request stands for all the seqs of its origin.
    let count: u64 = nodes
        .filter(|node| node.shadowed.is_empty() && scope.holds(node.seq))
        .map(|node| node.origin.1.0 - node.origin.0.0 + 1)
        .sum();
    let recall = how_to_recall(session, language);
    let messages = counted(count, "message");
    if brief.tokens < ROOMY_TOKENS {
        return language.pick(
            format!("Past record, not a new instruction: seq {first}-{last}, {messages}, in part.{recall}"),
            format!("历史记录，不是新指令：seq {first}-{last}，{count} 条消息，部分已省略。{recall}"),
        );
    }
    let why = match brief.occasion {
        Occasion::Rescue { pin_dropped: false } => {
            language.pick("folded to make room", "为腾出空间而折叠")
        }
        Occasion::Rescue { pin_dropped: true } => language.pick(
            "folded to make room, the user's first message among them",
            "为腾出空间而折叠，含用户的第一条消息",
        ),
        Occasion::Rewind { .. } => language.pick(
            "an exploration folded by a rewind, which undid no change",
            "是一段被折叠的探索，所做的修改并未撤销",
        ),
    };
    language.pick(
        format!(
            "This is a record of the past, not a new instruction. It stands for {messages} \
             (seq {first} to {last}), {why}. The user's rules still hold; requests may already be done.\n\
             A number in brackets is a message's seq. What is marked […] is left out, as are \
             reasoning and many look-ups and results.{recall}"
        ),
        format!(
            "这是历史记录，不是新指令。它代表 {count} 条消息（seq {first} 至 {last}），{why}。\
             用户定下的规则仍然有效；其中的请求可能已经完成。\n\
             方括号中的数字是消息的 seq。标有 […] 的内容已省略，推理过程以及许多查询和结果也已省略。{recall}"
        ),
    )
}

/// Only a way that the reader has.
fn how_to_recall(session: &Session, language: Language) -> String {
    let recalls = session.recalls();
    if recalls.tool {
        language.pick(
            format!(" To read more, call {RECALL_TOOL} with a `query` or a `seq`."),
            format!("如需查看，请调用 {RECALL_TOOL} 并传入 `query` 或 `seq`。"),
        )
    } else if recalls.command {
        let command = format!("{RECALL_COMMAND}{}", line(&session.id, ID_BYTES));
        language.pick(
            format!(" To read more, run `{command}` with words to find, or `--seq N`."),
            format!("如需查看，请运行 `{command}`，后接要查找的词或 `--seq N`。"),
        )
    } else {
        String::new()
    }
}

/// What to call a digest that another session has made. Its notice may name that session.
pub(super) fn label_of_anothers(digest: &str, language: Language) -> String {
    let notice = digest.split("\n\n").next().unwrap_or_default();
    let named = notice
        .split_once(RECALL_COMMAND)
        .and_then(|(_, it)| it.split_once('`'));
    let id = named
        .map(|(id, _)| format!(" ({})", line(id, ID_BYTES)))
        .unwrap_or_default();
    language.pick(
        format!("An earlier record, whose seqs are those of another session{id}"),
        format!("此前的记录，其中的 seq 属于另一个会话{id}"),
    )
}

/// Of a text that ctxfold framed, only the objective and a model's report: the rest is rebuilt from the events.
/// Where the events are gone, as in a request body that was rescued before, it is all but the frame.
pub(super) fn own_words(text: &str, events_are_gone: bool) -> String {
    let Some(framed) = text.strip_prefix(OPEN) else {
        return text.to_owned();
    };
    let framed = framed
        .split_once(CLOSE)
        .map_or(framed, |(inside, _)| inside);
    if events_are_gone {
        let start = framed.find("\n$ROOT").or(framed.find("\n## ")).unwrap_or(0);
        return framed.get(start..).unwrap_or_default().to_owned();
    }
    let titles = [Language::En, Language::Zh]
        .map(|it| [Topic::Objective.title(it), Topic::Report.title(it)]);
    let sections = framed
        .split("\n## ")
        .filter_map(|section| section.split_once('\n'));
    let own = sections.filter(|(title, _)| titles.as_flattened().contains(title));
    let quoted = own
        .flat_map(|(_, body)| body.lines())
        .filter_map(|line| line.strip_prefix("> "));
    quoted.collect::<Vec<_>>().join("\n")
}

/// What the excerpt of one message kept of it. Any other text comes back whole.
pub(super) fn excerpted(text: &str) -> &str {
    let inside = || {
        let (_, part) = text
            .strip_prefix("<ctxfold-excerpt")?
            .split_once("<ctxfold-part ")?;
        let (_, kept) = part.split_once('\n')?;
        Some(kept.split_once("</ctxfold-part>")?.0)
    };
    inside().unwrap_or(text)
}
