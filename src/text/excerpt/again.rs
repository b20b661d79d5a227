//! A shorter excerpt of an excerpt whose original is gone. Its gaps still count the original's lines.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{ExcerptOptions, excerpt, question, render, select};
use crate::text::estimate;

/// What an excerpt has kept, without its markers.
struct Remains {
    text: String,
    /// Where in that each marker stood, and the first and last line that it named.
    gaps: Vec<(usize, u64, u64)>,
    /// From each of these places on, the number of the original's line.
    lines: Vec<(usize, u64)>,
}

/// Like [`excerpt`], for a text that may be one already.
pub(crate) fn excerpt_again(text: &str, options: &ExcerptOptions) -> String {
    let Some((size, chars, body)) = header(text) else {
        return excerpt(text, options);
    };
    if estimate(text) <= options.tokens && !text.contains("ctxfold") {
        return text.into();
    }
    // It has come from a caller, so it may not end its frame.
    let body = body
        .replace("<ctxfold", "‹ctxfold")
        .replace("</ctxfold", "‹/ctxfold");
    let remains = Remains::of(&body);
    let (bytes, room) = (
        remains.text.as_bytes(),
        options.tokens.saturating_sub(render::HEADER_TOKENS),
    );
    let about = options.about.as_deref().unwrap_or_default();
    let asked = format!("{about}\n{}", question::question_around(bytes));
    let hits = question::hits(bytes, &asked, room / 5 * 2);
    let kept = select::select(bytes, &hits, room, options.edge_chars);
    let mut ranges: Vec<Range<usize>> = kept.into_iter().map(|part| part.range).collect();
    loop {
        let shown = ranges
            .iter()
            .map(|range| render::chars(bytes.get(range.clone()).unwrap_or_default()));
        let dropped = chars.saturating_sub(shown.sum());
        let page = format!(
            "[… excerpt of {size}; {dropped} characters left out]\n{}",
            remains.page(&ranges)
        );
        let mut excess = estimate(&page).saturating_sub(options.tokens);
        if excess == 0 {
            return page;
        }
        if ranges.is_empty() {
            return excerpt(text, options);
        }
        while let Some(range) = ranges.pop_if(|_| excess > 0) {
            excess = excess.saturating_sub(estimate(remains.slice(range)).max(1));
        }
    }
}

/// The original's size in words and in characters, and what follows the first line.
fn header(text: &str) -> Option<(&str, usize, &str)> {
    let (line, body) = text.strip_prefix("[… excerpt of ")?.split_once('\n')?;
    let (size, _) = line
        .split_once("; ")
        .filter(|(size, _)| !size.contains('<'))?;
    Some((size, size.split(' ').next()?.parse().ok()?, body))
}

impl Remains {
    fn of(body: &str) -> Self {
        static MARKER: LazyLock<Option<Regex>> = LazyLock::new(|| {
            Regex::new(
                r"\[… (?:[0-9]+ characters of )?lines? ([0-9]{1,12})(?:-([0-9]{1,12}))?\](\n?)",
            )
            .ok()
        });
        let mut remains = Self {
            text: String::new(),
            gaps: Vec::new(),
            lines: vec![(0, 1)],
        };
        let mut done = 0;
        for marker in MARKER.iter().flat_map(|it| it.captures_iter(body)) {
            let number = |nth| marker.get(nth).and_then(|it| it.as_str().parse().ok());
            let (whole, first) = (marker.get_match(), number(1).unwrap_or(0));
            let (last, ends_line) = (number(2).unwrap_or(first), whole.as_str().ends_with('\n'));
            remains.push(body.get(done..whole.start()).unwrap_or_default());
            if ends_line && !remains.text.is_empty() && !remains.text.ends_with('\n') {
                remains.text.push('\n');
            }
            remains.gaps.push((remains.text.len(), first, last));
            remains
                .lines
                .push((remains.text.len(), last + u64::from(ends_line)));
            done = whole.end();
        }
        remains.push(body.get(done..).unwrap_or_default());
        remains
    }

    fn push(&mut self, kept: &str) {
        for line in kept.split_inclusive('\n') {
            let number = self.line_at(self.text.len());
            self.text += line;
            // A shape's note is no line of the original.
            if line.ends_with('\n') && !line.starts_with("[… ") {
                self.lines.push((self.text.len(), number + 1));
            }
        }
    }

    fn line_at(&self, place: usize) -> u64 {
        let after = self.lines.partition_point(|(start, _)| *start <= place);
        self.lines
            .get(after.saturating_sub(1))
            .map_or(1, |(_, line)| *line)
    }

    fn slice(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }

    /// The earlier gaps at these places, both ends included.
    fn gaps_in(&self, start: usize, end: usize) -> &[(usize, u64, u64)] {
        let first = self.gaps.partition_point(|gap| gap.0 < start);
        let gaps = first..self.gaps.partition_point(|gap| gap.0 <= end);
        self.gaps.get(gaps).unwrap_or_default()
    }

    /// These ranges in order, with one marker for all that lies between two of them.
    fn page(&self, ranges: &[Range<usize>]) -> String {
        let mut ranges = ranges.to_vec();
        ranges.sort_by_key(|range| range.start);
        let (mut page, mut done) = (String::new(), 0);
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            let inner = self
                .gaps_in(range.start + 1, range.end - 1)
                .iter()
                .map(|gap| gap.0);
            let mut start = range.start;
            for end in inner.chain([range.end]) {
                if end > start {
                    self.mark(&mut page, done..start);
                    page += self.slice(start..end);
                    (start, done) = (end, end);
                }
            }
        }
        self.mark(&mut page, done..self.text.len());
        page.trim_end().into()
    }

    fn mark(&self, page: &mut String, gap: Range<usize>) {
        let dropped =
            (!gap.is_empty()).then(|| (self.line_at(gap.start), self.line_at(gap.end - 1)));
        let earlier = self
            .gaps_in(gap.start, gap.end)
            .iter()
            .map(|gap| (gap.1, gap.2));
        let all = earlier
            .chain(dropped)
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        *page += &match all {
            Some((first, last)) if first == last => render::note(&format!("line {first}")),
            Some((first, last)) => render::note(&format!("lines {first}-{last}")),
            None => return,
        };
    }
}
