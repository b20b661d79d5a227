//! Reading the messages of a range of seqs, a page at a time.

use super::page::{self, Page};
use super::{Recall, Recalled, Text};
use crate::model::Seq;
use crate::session::{History, Node};

pub(super) fn range(
    history: History,
    first: Seq,
    last: Seq,
    request: &Recall,
) -> Result<Recalled, String> {
    let is_wanted = |node: &&Node| (first..=last).contains(&node.seq) && super::is_original(node);
    let nodes = history.session.surface.all().filter(is_wanted);
    let most = page::page_bytes(request);
    let mut whole: Option<Page> = None;
    for node in nodes {
        let text = Text::of(history, node.whole_in.unwrap_or(node.seq))?;
        let from_start = Recall {
            end_seq: Some(last),
            page_bytes: request.page_bytes,
            ..Recall::read(node.seq)
        };
        if let Some(whole) = whole
            .as_mut()
            .filter(|whole| whole.text.len() + text.text.len() > most)
        {
            whole.next = Some(from_start);
            break;
        }
        // Only the first message can be one that an earlier page began.
        let mut wanted = from_start;
        if node.seq == first {
            (wanted.start_line, wanted.start_column) = (request.start_line, request.start_column);
        }
        let mut part = page::page(node.seq, text, &wanted)?;
        let ending = if part.text.ends_with('\n') { "" } else { "\n" };
        part.text = format!(
            "[seq {}, {}, from line {}]\n{}{ending}",
            node.seq, node.kind, part.start_line, part.text
        );
        let is_cut = part.next.is_some();
        match &mut whole {
            Some(whole) => {
                whole.text += &part.text;
                whole.images.extend(part.images);
            }
            None => whole = Some(part),
        }
        if is_cut {
            break;
        }
    }
    let page = whole.ok_or_else(|| format!("No message has a seq from {first} to {last}. Give the lower seq first, and use seqs that a digest or a search gave."))?;
    let message = format!(
        "Seq {first} to {last}, as they were recorded.{}",
        page::how_to_go_on(page.next.as_ref())
    );
    Ok(Recalled {
        ok: true,
        message,
        hits: Vec::new(),
        page: Some(page),
    })
}
