//! JSON and JSON Lines: the structure, the sizes of arrays, the records that stand out, and samples.

mod fields;
pub(super) mod notebook;
mod tokens;

use std::ops::Range;

use super::values::number;
use super::{Paste, counted};
use crate::text::excerpt::item::{Item, Reading, clipped, fading, listing, turns, widened};
use crate::text::excerpt::pieces::slice;
use crate::text::excerpt::sample::{self, Line, MARGIN_BYTES, READ_BYTES};
use fields::Field;
use tokens::{Kind, Token, Tokens};

/// What is nested deeper is passed over.
const MOST_DEPTH: usize = 32;
/// An object or array of at most this size is shown as one line. An element of an array may be a larger record.
const SMALL_BYTES: usize = 500;
/// Numbers and strings of an array are shown in runs of about this size.
const RUN_BYTES: usize = 80;

/// A part of the text that is shown as one line. Together, the members cover it.
struct Member {
    range: Range<usize>,
    parent: Option<usize>,
    role: Role,
}

enum Role {
    /// A whole value, with its key.
    Value,
    /// Numbers and strings in a row.
    Run,
    /// The start of a large object or array, and its size in words.
    Opening(String),
    Closing,
}

struct Parser<'a> {
    text: &'a [u8],
    tokens: Tokens<'a>,
    members: Vec<Member>,
    record_bytes: usize,
    /// Of a long array, one element in this many is read.
    step: usize,
    breaks_off: bool,
}

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    let text = paste.text;
    let room = usize::try_from(paste.room).unwrap_or(usize::MAX);
    let mut root = Field::default();
    let mut parser = Parser {
        text,
        tokens: Tokens::new(text, 0..0),
        members: Vec::new(),
        record_bytes: room.saturating_mul(3).min(16 << 10),
        step: 1,
        breaks_off: false,
    };
    // With a comma after it, a record is an element of an array.
    let is_record = |line: &Line| {
        line.bytes.starts_with(b"{")
            && !line.bytes.ends_with(b",")
            && starts_json(text, line.range())
    };
    let (body, kind) = if paste.sample.lines.len() >= 3 && paste.sample.share(is_record) > 0.7 {
        let body = sample::body(text, is_record);
        for line in sample::read_lines(text, body.clone()) {
            parser.values(line.range(), &mut root);
        }
        let lines = sample::lines(text, body.clone()).filter(|line| !line.is_blank());
        (
            body,
            format!("JSON Lines, {}", counted(lines.count(), "line")),
        )
    } else {
        let start = start(paste)?;
        parser.step = if text.len() > READ_BYTES {
            text.len().div_ceil(READ_BYTES / 2)
        } else {
            1
        };
        parser.values(start..text.len(), &mut root);
        (start..parser.members.last()?.range.end, "JSON".to_owned())
    };
    if body.len() < text.len() / 2 {
        return None;
    }
    let broken = if parser.breaks_off {
        ", with a value that breaks off"
    } else {
        ""
    };
    let sampled = if body.len() > READ_BYTES {
        "; the sizes of arrays are exact, and other figures are of a sample"
    } else {
        ""
    };
    let mut reading = Reading::of(widened(text, body));
    let structure = listing(&root.structure(), "", paste.room / 3);
    reading.notes = vec![
        format!("{kind}{broken}{sampled}"),
        format!("structure:{structure}"),
    ];
    add_members(paste, &parser.members, &root, &mut reading);
    Some(reading)
}

/// Where a JSON text starts, perhaps in the middle of a question's line.
fn start(paste: &Paste) -> Option<usize> {
    const TRIES: usize = 20;
    let is_json = |line: &Line| {
        let start = line.head().trim_ascii_start();
        matches!(
            start.first(),
            Some(b'"' | b'\'' | b'{' | b'}' | b'[' | b']' | b'-' | b'0'..=b'9')
        )
    };
    // A question may have more lines than a minified text.
    let others = paste.sample.count(|line| !is_json(line));
    if others > 12 && others * 5 > paste.sample.lines.len() {
        return None;
    }
    let openings = memchr::memchr2_iter(b'{', b'[', slice(paste.text, 0..MARGIN_BYTES));
    openings
        .take(TRIES)
        .find(|at| starts_json(paste.text, *at..paste.text.len()))
}

/// Whether `range` starts with tokens that JSON could have.
fn starts_json(text: &[u8], range: Range<usize>) -> bool {
    const TOKENS: usize = 40;
    const WORDS: [&[u8]; 8] = [
        b"true",
        b"false",
        b"null",
        b"True",
        b"False",
        b"None",
        b"NaN",
        b"Infinity",
    ];
    Tokens::new(text, range).take(TOKENS).all(|token| {
        let bytes = slice(text, token.range);
        let is_quoted = matches!(bytes.first(), Some(b'"' | b'\''));
        match token.kind {
            Kind::Key => is_quoted,
            Kind::Scalar => is_quoted || number(bytes).is_some() || WORDS.contains(&bytes),
            _ => true,
        }
    })
}

impl<'a> Parser<'a> {
    /// Reads each object and array in `range`, and passes over any words between them.
    fn values(&mut self, range: Range<usize>, root: &mut Field<'a>) {
        self.tokens = Tokens::new(self.text, range);
        let mut stray = 0;
        while let Some(token) = self.tokens.next() {
            let is_value = matches!(token.kind, Kind::Object | Kind::Array);
            if is_value
                && (stray == 0 || starts_json(self.text, token.range.start..self.text.len()))
            {
                self.value(token.range.start, token, root, None, 0);
            } else {
                stray += 1;
            }
        }
    }

    /// Reads the value that begins with `token`. Its key, if it has one, begins at `start`.
    fn value(
        &mut self,
        start: usize,
        token: Token,
        field: &mut Field<'a>,
        parent: Option<usize>,
        depth: usize,
    ) {
        field.found(start);
        let is_element = start == token.range.start;
        let index = self.members.len();
        self.members.push(Member {
            range: start..token.range.end,
            parent,
            role: Role::Value,
        });
        let mut size = None;
        match token.kind {
            Kind::Object | Kind::Array if depth >= MOST_DEPTH => self.tokens.pass_container(),
            Kind::Object | Kind::Array => {
                let count = self.container(field, index, depth);
                field.closed(token.kind == Kind::Object, count);
                size = Some(counted(
                    count,
                    if token.kind == Kind::Object {
                        "key"
                    } else {
                        "item"
                    },
                ));
            }
            _ => field.scalars.add(slice(self.text, token.range), start),
        }
        let end = self.tokens.end_with_comma();
        let is_record = is_element && token.kind == Kind::Object;
        let is_large = end - start
            > if is_record {
                self.record_bytes
            } else {
                SMALL_BYTES
            };
        if let (Some(size), true, Some(opening)) = (size, is_large, self.members.get_mut(index)) {
            opening.role = Role::Opening(size);
            return;
        }
        self.members.truncate(index);
        let is_run = is_element && token.kind == Kind::Scalar;
        match self.members.last_mut() {
            Some(Member {
                range,
                role: Role::Run,
                ..
            }) if is_run && end - range.start <= RUN_BYTES => range.end = end,
            _ => self.members.push(Member {
                range: start..end,
                parent,
                role: if is_run { Role::Run } else { Role::Value },
            }),
        }
    }

    /// Reads the members of an object or array, and counts them.
    fn container(&mut self, field: &mut Field<'a>, index: usize, depth: usize) -> usize {
        /// So many members are always read, so that only long arrays are sampled.
        const ALWAYS: usize = 200;
        let (mut count, mut key) = (0, None::<Range<usize>>);
        while let Some(token) = self.tokens.next() {
            match token.kind {
                Kind::Close => {
                    let range = token.range.start..self.tokens.end_with_comma();
                    self.members.push(Member {
                        range,
                        parent: Some(index),
                        role: Role::Closing,
                    });
                    return count;
                }
                Kind::Key => key = Some(token.range),
                kind => {
                    let key = key.take();
                    if count < ALWAYS || count % self.step == 0 {
                        let start = key.as_ref().unwrap_or(&token.range).start;
                        let member = field.member(key.map(|key| slice(self.text, key)), count);
                        self.value(start, token, member, Some(index), depth + 1);
                    } else if kind != Kind::Scalar {
                        self.tokens.pass_container();
                    }
                    count += 1;
                }
            }
        }
        self.breaks_off = true;
        count
    }
}

fn add_members(paste: &Paste, members: &[Member], root: &Field, reading: &mut Reading) {
    let mut worths = worths(members);
    let mut remarks: Vec<Option<String>> = vec![None; members.len()];
    for outlier in root.outliers() {
        let index = members.partition_point(|member| member.range.end <= outlier.at);
        if let (Some(worth), Some(remark)) = (worths.get_mut(index), remarks.get_mut(index))
            && outlier.worth > *worth
        {
            (*worth, *remark) = (outlier.worth, Some(outlier.why));
        }
    }
    // Only so many can be shown, and a question's words may call for some more.
    let mut sorted = worths.clone();
    sorted.sort_by(|one, other| other.total_cmp(one));
    let least = sorted
        .get(paste.most_items().max(20_000))
        .copied()
        .unwrap_or(0.0);
    let line_bytes = usize::try_from(paste.room / 2).unwrap_or(usize::MAX);
    let mut items: Vec<Option<usize>> = Vec::with_capacity(members.len());
    for ((member, worth), remark) in members.iter().zip(worths).zip(remarks) {
        let parent = member
            .parent
            .map(|parent| items.get(parent).copied().flatten());
        if worth <= least && !matches!(member.role, Role::Opening(_)) {
            items.push(None);
            continue;
        }
        let (line, end) = compact(paste.text, member.range.clone(), line_bytes);
        let item = Item::rewritten(widened(paste.text, member.range.start..end), &line, worth);
        let remark = match &member.role {
            Role::Opening(size) => Some(size.clone()),
            _ => remark,
        };
        items.push(Some(
            reading.add(item.needing(parent.flatten()).remarking(remark)),
        ));
    }
}

/// Each member's worth is a share of its parent's, which fades with its turn among its siblings.
fn worths(members: &[Member]) -> Vec<f32> {
    let mut children: std::collections::BTreeMap<Option<usize>, Vec<usize>> = Default::default();
    for (index, member) in members.iter().enumerate() {
        if !matches!(member.role, Role::Closing) {
            children.entry(member.parent).or_default().push(index);
        }
    }
    // A closing bracket is worth showing only where it saves a gap.
    let mut worths = vec![f32::MIN_POSITIVE; members.len()];
    for (parent, siblings) in children {
        let whole = parent
            .and_then(|it| worths.get(it))
            .map_or(12.0, |worth| worth * 0.85);
        // The keys of a small object all tell something else, while many siblings are much alike.
        let half = if siblings.len() <= 30 { 30 } else { 4 };
        let last = siblings.last().copied();
        for (turn, index) in turns(siblings.len()).into_iter().zip(siblings) {
            let turn = if Some(index) == last {
                turn.min(1)
            } else {
                turn
            };
            worths
                .get_mut(index)
                .into_iter()
                .for_each(|it| *it = fading(whole, turn, half));
        }
    }
    worths
}

/// A member on one line of about `bytes` bytes, with long strings cut, and where that line ends in the text.
fn compact(text: &[u8], range: Range<usize>, bytes: usize) -> (String, usize) {
    let mut line = String::new();
    for token in Tokens::new(text, range.clone()) {
        if line.len() > bytes {
            return (line + "…", token.range.start);
        }
        if token.kind != Kind::Close && !line.is_empty() && !line.ends_with(['{', '[', ':']) {
            line.push(',');
        }
        let value = slice(text, token.range.clone());
        line += &clipped(value, bytes / 4);
        // A string that is most of the member leaves a gap worth naming.
        if value.len() > bytes && value.len() > range.len() / 2 {
            return (
                line,
                crate::text::excerpt::pieces::char_start(text, token.range.start + bytes / 4),
            );
        }
        line.extend((value.len() > bytes / 4).then_some('"'));
        line.extend((token.kind == Kind::Key).then_some(':'));
    }
    (line, range.end)
}
