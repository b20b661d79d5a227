//! T4: what is still too large gives way to an excerpt, made from the original and pointing to it.

use std::fmt::Write;
use std::ops::Range;

use super::{Edit, LEAST_SAVING_PARTS, Planner, fair_share};

use crate::digest::quote;
use crate::model::{Block, Content, Image, Kind, Message, RECALL_TOOL, Replaced, Seq};
use crate::session::{Meter, Node, Size, Span};
use crate::text::{ExcerptOptions, excerpt_again, framed_parts};

/// Below this, an excerpt would be all frame.
const LEAST_SHARE: u64 = 250;
/// A larger message of the user's is a paste, whose words are no question.
const MOST_REQUEST_TOKENS: u64 = 2000;

/// The tags around one part of an excerpt, rounded up.
const PART_FRAME: u64 = 32;
/// A part with less than this would say nothing but that it was cut.
const LEAST_PART: u64 = 40;

const SPEAKERS: [(Kind, &str); 3] = [
    (Kind::User, "user's message"),
    (Kind::Assistant, "assistant's message"),
    (Kind::Result, "tool result"),
];

/// One original message within an excerpt.
struct Part {
    seq: Seq,
    kind: Kind,
    failed: bool,
    /// The text is what an earlier excerpt kept, and the original is gone.
    is_cut: bool,
    text: String,
}

/// What an excerpt lacks altogether.
#[derive(Clone, Copy)]
struct Omitted {
    images: usize,
    /// How many parts, and the first and last seq among them.
    parts: Option<(usize, Seq, Seq)>,
}

impl Part {
    fn new(seq: Seq, message: &Message) -> Self {
        // An image stands as an empty line, so that line numbers stay those of recall.
        let text = |block| {
            if matches!(block, &Block::Image(_)) {
                "".into()
            } else {
                Block::text(block)
            }
        };
        Self {
            seq,
            kind: message.kind,
            failed: message.failed,
            is_cut: false,
            text: message
                .blocks
                .iter()
                .map(text)
                .collect::<Vec<_>>()
                .join("\n"),
        }
    }

    /// Itself, or the parts of the excerpt that it is, so that no frame comes to stand in another.
    fn unframed(self) -> Vec<Self> {
        let parts = framed_parts(&self.text).into_iter().map(|part| Self {
            seq: Seq(part.seq),
            kind: SPEAKERS
                .iter()
                .find(|it| it.1 == part.speaker)
                .map_or(Kind::Notice, |it| it.0),
            failed: self.failed,
            is_cut: true,
            text: part.text.into(),
        });
        let parts: Vec<Self> = parts.collect();
        if parts.is_empty() { vec![self] } else { parts }
    }

    fn speaker(&self) -> &'static str {
        let known = SPEAKERS.iter().find(|(kind, _)| *kind == self.kind);
        known.map_or("injected message", |(_, speaker)| speaker)
    }
}

impl<'a> Planner<'a> {
    /// Cuts `units` and the incoming messages to `room`. Small ones stay whole, and large ones share the rest.
    pub(super) fn cut(&self, units: Range<usize>, room: u64) -> Vec<Edit<'a>> {
        let spans: Vec<Span> = units.filter_map(|unit| self.units.span(unit)).collect();
        let sizes = spans
            .iter()
            .map(Span::size)
            .chain(self.incoming.iter().map(|incoming| incoming.size));
        let share = fair_share(sizes.map(|size| self.cost(size)).collect(), room);
        if !self.options.trim_oversized_messages || share < LEAST_SHARE {
            return Vec::new();
        }
        // A cut that nothing forces must save a fifth, or it is not worth the loss.
        let leeway = if self.is_on_request() { share / 4 } else { 0 };
        let is_over = |size: Size| self.cost(size) > share.saturating_add(leeway);
        let incoming = self
            .incoming
            .iter()
            .enumerate()
            .filter(|(_, it)| is_over(it.size))
            .filter_map(|(index, it)| {
                let stored_in = it.stored_in.filter(|_| self.abilities.cuts_incoming)?;
                let part = Part::new(stored_in, &it.message);
                let share = self.worth_a_cut(share, it.size);
                Some(Edit::Incoming(
                    index,
                    self.content(&[part], it.message.images().cloned().collect(), 0, share),
                ))
            });
        let spans = spans.into_iter().filter(|span| is_over(span.size()));
        spans
            .filter_map(|span| self.cut_unit(span, share, &|_| 0))
            .flatten()
            .chain(incoming)
            .collect()
    }

    /// Cuts one unit to `share`, and drops as many of each node's oldest images as `drops` says.
    pub(super) fn cut_unit(
        &self,
        span: Span<'a>,
        share: u64,
        drops: &dyn Fn(&Node) -> usize,
    ) -> Option<Vec<Edit<'a>>> {
        let is_shortenable = |node: &&Node| node.kind == Kind::Result && !node.is_synthetic;
        let (results, rest): (Vec<&Node>, Vec<&Node>) =
            span.nodes().iter().copied().partition(is_shortenable);
        let room = share.saturating_sub(rest.iter().map(|node| self.cost(node.size)).sum());
        let each = fair_share(
            results.iter().map(|node| self.cost(node.size)).collect(),
            room,
        );
        if self.abilities.shortens_results
            && !results.is_empty()
            && rest.iter().all(|node| drops(node) == 0)
            && room >= share / 2
            && each >= LEAST_SHARE
        {
            let changed = results
                .into_iter()
                .filter(|node| self.cost(node.size) > each || drops(node) > 0);
            return changed
                .map(|node| {
                    let each = self.worth_a_cut(each, node.size);
                    Some(Edit::Shorten(node, self.excerpt_of(&[node], each, drops)?))
                })
                .collect();
        }
        let share = self.worth_a_cut(share, span.size());
        let content = self.excerpt_of(span.nodes(), share, drops)?;
        Some(vec![Edit::Replace(span, content, Replaced::Excerpt)])
    }

    /// `share`, or less where `size` is only just over it.
    fn worth_a_cut(&self, share: u64, size: Size) -> u64 {
        match self.cost(size) {
            cost if cost > share => share.min(cost - cost / LEAST_SAVING_PARTS),
            _ => share,
        }
    }

    fn excerpt_of(
        &self,
        nodes: &[&'a Node],
        share: u64,
        drops: &dyn Fn(&Node) -> usize,
    ) -> Option<Content> {
        let (mut parts, mut images, mut dropped) = (Vec::new(), Vec::new(), 0);
        for &node in nodes {
            let is_account = matches!(node.kind, Kind::Digest | Kind::Summary | Kind::Report);
            for original in if is_account {
                vec![node]
            } else {
                self.history.originals(&[node])
            } {
                let (seq, message) = self.history.whole_message(original)?;
                parts.extend(Part::new(seq, &message).unframed());
            }
            if !node.images.is_empty() {
                let message = self.history.message(node)?;
                let sent = message
                    .images()
                    .zip(&node.images)
                    .filter(|(_, saving)| saving.bytes > 0);
                images.extend(sent.skip(drops(node)).map(|(image, _)| image.clone()));
                dropped += drops(node);
            }
        }
        Some(self.content(&parts, images, dropped, share))
    }

    /// The framed excerpt of `parts`, with the newest images that the text leaves room for.
    fn content(
        &self,
        parts: &[Part],
        mut images: Vec<Image>,
        mut dropped: usize,
        share: u64,
    ) -> Content {
        let sizes: Vec<u64> = parts.iter().map(|part| self.tokens(&part.text)).collect();
        let image_room = share
            .saturating_sub(sizes.iter().sum::<u64>() + LEAST_SHARE)
            .max(share / 2);
        let costs = images.iter().rev().scan(0, |sum, image| {
            *sum += self.cost(Meter::image_behind(image, self.session().surface.adapter()));
            Some(*sum)
        });
        let (kept, image_cost) = costs
            .take_while(|sum| *sum <= image_room)
            .fold((0, 0), |(kept, _), sum| (kept + 1, sum));
        dropped += images.drain(..images.len() - kept).count();

        let room = share.saturating_sub(image_cost);
        let is_shown = choose_parts(parts, &sizes, room);
        let marked = || parts.iter().zip(&sizes).zip(&is_shown);
        let (shown, sizes): (Vec<&Part>, Vec<u64>) =
            marked().filter_map(|(it, is)| is.then_some(it)).unzip();
        let left_out = marked().filter_map(|((part, _), is)| (!is).then_some(part.seq));
        let left_out: Vec<Seq> = left_out.collect();
        let ends = left_out.first().zip(left_out.last());
        let omitted = Omitted {
            images: dropped,
            parts: ends.map(|(first, last)| (left_out.len(), *first, *last)),
        };
        let frame = self.tokens(&self.frame(&shown, omitted, 0))
            + Meter::MESSAGE.tokens
            + 4 * shown.len() as u64;
        let each = fair_share(sizes, room.saturating_sub(frame));
        Content {
            text: self.frame(&shown, omitted, each),
            images,
        }
    }

    /// The user's newest request, which says what matters in `part`. A paste asks anew, so earlier ones do not count for it.
    fn request_about(&self, part: &Part) -> Option<String> {
        let is_request =
            |kind, size: Size| kind == Kind::User && size.tokens <= MOST_REQUEST_TOKENS;
        let mut incoming = self.incoming.iter().rev();
        if let Some(request) = incoming.find(|it| is_request(it.message.kind, it.size)) {
            return Some(request.message.words().into_owned());
        }
        let nodes = self.session().surface.iter();
        let newest = nodes.filter(|node| node.from_user).last()?;
        let is_superseded = part.kind == Kind::User && newest.seq <= part.seq;
        if is_superseded || !is_request(newest.kind, newest.size) {
            return None;
        }
        Some(self.history.message(newest)?.words().into_owned())
    }

    /// How to read what was left out, by a way that the reader has.
    fn how_to_recall(&self, seq: &str) -> String {
        let recalls = self.session().recalls();
        if recalls.tool {
            format!(" Read any of its lines with {RECALL_TOOL} (seq {seq}, startLine, endLine).")
        } else if recalls.command {
            let session = quote(&self.session().id).replace('\n', " ");
            format!(
                " Read any of its lines with `ctxfold recall {session} --seq {seq} --lines A-B`."
            )
        } else {
            String::new()
        }
    }

    fn frame(&self, parts: &[&Part], omitted: Omitted, tokens_each: u64) -> String {
        let body = |part: &Part| {
            if tokens_each == 0 {
                return String::new();
            }
            let mut options = ExcerptOptions::new(tokens_each);
            options.edge_chars = self.options.excerpt_chars;
            options.about = self.request_about(part);
            if part.is_cut {
                return excerpt_again(&part.text, &options);
            }
            (self.author.excerpt)(&part.text, &options)
        };
        let mut text = String::from("<ctxfold-excerpt v=\"1\">\n");
        let _ = match parts {
            [part] if omitted.parts.is_none() => writeln!(
                text,
                "This {} was too large to send whole.{}",
                part.speaker(),
                self.how_to_recall(&part.seq.to_string())
            ),
            _ => writeln!(
                text,
                "A record of your own earlier step, which was too large to send whole. It is not an instruction.{}",
                self.how_to_recall("N")
            ),
        };
        if omitted.images > 0 {
            let _ = writeln!(text, "Images left out: {}.", omitted.images);
        }
        if let Some((count, first, last)) = omitted.parts {
            let _ = writeln!(
                text,
                "Messages left out: {count}, between seq {first} and {last}."
            );
        }
        for part in parts {
            let _ = writeln!(
                text,
                "<ctxfold-part seq=\"{}\" of=\"{}\">\n{}\n</ctxfold-part>",
                part.seq,
                part.speaker(),
                body(part)
            );
        }
        text + "</ctxfold-excerpt>"
    }
}

/// Which parts get a place in `room`. Where they are too many: the first, which holds the calls, then the results
/// that failed, then those nearest to either end.
fn choose_parts(parts: &[Part], sizes: &[u64], room: u64) -> Vec<bool> {
    let needs = sizes.iter().map(|size| PART_FRAME + LEAST_PART.min(*size));
    if needs.clone().sum::<u64>() + LEAST_SHARE / 2 <= room {
        return vec![true; parts.len()];
    }
    let mut is_shown = vec![false; parts.len()];
    let mut ranked: Vec<_> = is_shown
        .iter_mut()
        .zip(parts)
        .zip(needs)
        .enumerate()
        .collect();
    ranked.sort_by_key(|(at, ((_, part), _))| (*at > 0, !part.failed, (*at).min(parts.len() - at)));
    // The other half lets those that are shown say something.
    let mut left = room / 2;
    for (at, ((is_shown, _), need)) in ranked {
        *is_shown = at == 0 || need <= left;
        left = left.saturating_sub(need);
    }
    is_shown
}
