//! ctxfold's own frames, where they come back in a history: in a request that was rescued and is read again.

const DIGEST: (&str, &str) = ("<ctxfold-digest ", "</ctxfold-digest>");
const EXCERPT: (&str, &str) = ("<ctxfold-excerpt ", "</ctxfold-excerpt>");
const POINTER: (&str, &str) = ("[ctxfold", "]");
const PART: (&str, &str) = ("\n<ctxfold-part seq=\"", "\n</ctxfold-part>");

/// One message within an excerpt.
pub(crate) struct FramedPart<'a> {
    pub seq: u64,
    /// Such as `tool result`.
    pub speaker: &'a str,
    pub text: &'a str,
}

/// The parts of a text that is one excerpt. There are none in any other.
pub(crate) fn framed_parts(text: &str) -> Vec<FramedPart<'_>> {
    let inside = text.trim_end().strip_prefix(EXCERPT.0);
    let inside = inside.and_then(|it| it.strip_suffix(EXCERPT.1));
    let parts = inside
        .unwrap_or_default()
        .split(PART.0)
        .skip(1)
        .map(|part| {
            let (seq, rest) = part.split_once("\" of=\"")?;
            let (speaker, rest) = rest.split_once("\">\n")?;
            let (seq, text) = (seq.parse().ok()?, rest.split_once(PART.1)?.0);
            Some(FramedPart { seq, speaker, text })
        });
    parts.collect::<Option<_>>().unwrap_or_default()
}

/// The first and last seq that a digest, pointer or excerpt stands for. It may have joined the user's messages
/// beside it, and then stands for the next one too.
pub(crate) fn framed_seqs(text: &str) -> Option<(u64, u64)> {
    let starts = std::iter::once(0).chain(text.match_indices("\n\n").map(|(at, _)| at + 2));
    let mut seqs: Option<(u64, u64)> = None;
    let mut end = 0;
    for start in starts {
        let rest = text
            .get(start..)
            .filter(|_| start >= end)
            .unwrap_or_default();
        let mut frames = [DIGEST, EXCERPT, POINTER].into_iter();
        let Some((_, close)) = frames.find(|(open, _)| rest.starts_with(open)) else {
            continue;
        };
        let frame = rest.get(..rest.find(close)? + close.len())?;
        let parts = framed_parts(frame);
        // Only the first lines are ctxfold's own words.
        let head = frame.split(PART.0).next()?.lines().take(4).find_map(range);
        let all = parts
            .iter()
            .map(|part| (part.seq, part.seq))
            .chain(head)
            .chain(seqs);
        seqs = all.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        end = start + frame.len();
    }
    let goes_on = !text.get(end..)?.trim().is_empty();
    seqs.map(|(first, last)| (first, last.saturating_add(goes_on.into())))
}

/// The two numbers behind `seq`, in whichever language.
fn range(line: &str) -> Option<(u64, u64)> {
    let (_, rest) = line
        .split_once("seq ")
        .filter(|(_, rest)| rest.starts_with(char::is_numeric))?;
    let mut numbers = rest
        .split(|it: char| !it.is_ascii_digit())
        .filter(|it| !it.is_empty());
    let (first, last) = (numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?);
    (first <= last).then_some((first, last))
}
