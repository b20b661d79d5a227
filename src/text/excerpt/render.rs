//! The kept pieces in order, with a marker for each gap.

use std::ops::Range;

use super::pieces::{slice, starts_line};
use super::select::Piece;

/// What the first line costs, about.
pub(super) const NOTES_TOKENS: u64 = 30;

pub(super) fn render(text: &[u8], kept: &[Piece]) -> String {
    let mut kept: Vec<&Piece> = kept.iter().collect();
    kept.sort_by_cached_key(|piece| piece.range.start);
    let mut page = Page {
        text,
        body: String::new(),
        line: 1,
        chars: 0,
        dropped: 0,
    };
    let mut at = 0;
    for piece in kept {
        page.gap(at..piece.range.start);
        page.piece(piece);
        at = piece.range.end;
    }
    page.gap(at..text.len());
    let Page {
        body,
        line,
        chars,
        dropped,
        ..
    } = page;
    let lines = line - usize::from(text.ends_with(b"\n"));
    format!(
        "[… excerpt of {chars} characters in {lines} lines; {dropped} characters left out, and colours and times]\n{}",
        body.trim_end()
    )
}

struct Page<'a> {
    text: &'a [u8],
    body: String,
    line: usize,
    chars: usize,
    dropped: usize,
}

impl Page<'_> {
    fn piece(&mut self, piece: &Piece) {
        let raw = slice(self.text, piece.range.clone());
        // Two pieces of one line could otherwise spell a marker between them.
        let text = piece
            .text
            .strip_prefix('…')
            .filter(|_| self.body.ends_with('['))
            .unwrap_or(&piece.text);
        self.body += text;
        if raw.ends_with(b"\n") {
            self.body
                .extend(piece.alike.map(|count| format!(" [… {count} such lines]")));
            self.body
                .extend((!self.body.ends_with("\n\n")).then_some('\n'));
            self.line += 1;
        }
        self.chars += chars(raw);
    }

    fn gap(&mut self, range: Range<usize>) {
        let (raw, first) = (slice(self.text, range.clone()), self.line);
        if raw.is_empty() {
            return;
        }
        let count = chars(raw);
        self.line += memchr::memchr_iter(b'\n', raw).count();
        (self.chars, self.dropped) = (self.chars + count, self.dropped + count);
        let last = self.line - usize::from(raw.ends_with(b"\n"));
        let lines = if first == last {
            format!("line {first}")
        } else {
            format!("lines {first}-{last}")
        };
        let is_whole = starts_line(self.text, range.start)
            && (raw.ends_with(b"\n") || range.end == self.text.len());
        self.body += &match (is_whole, raw.ends_with(b"\n")) {
            (true, _) => format!("[… {lines}]\n"),
            (false, true) => format!("[… {count} characters of {lines}]\n"),
            (false, false) => format!("[… {count} characters of {lines}]"),
        };
    }
}

fn chars(bytes: &[u8]) -> usize {
    // Summing short runs in a byte lets the compiler vectorise this.
    bytes
        .chunks(192)
        .map(|run| {
            usize::from(
                run.iter()
                    .map(|byte| u8::from(byte & 0xC0 != 0x80))
                    .sum::<u8>(),
            )
        })
        .sum()
}
