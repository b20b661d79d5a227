//! Complaints about images: there are too many, or one cannot be used.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::claim::is_tally;
use super::lexer::{Message, Word, Words};
use super::reading::{ImageFault, Unit};
use super::vocabulary::EXCESS;
use super::vocabulary::Sense::{self, *};
use crate::text::pattern;

/// No server takes this many images, so a larger figure is a size.
const LARGEST_COUNT: u64 = 5000;

/// `text` is the message as it came, which still has the image's place.
pub(super) fn fault(text: &str, message: &Message) -> Option<ImageFault> {
    if message.words.has(&[TextOnly]) {
        return Some(ImageFault::TooMany {
            cap: Some(0),
            sent: None,
        });
    }
    let mut about_images = message
        .sentences
        .iter()
        .filter(|words| words.has(&[Image, Images]));
    let sentences = message.sentences.iter().filter(|it| !is_tally(it));
    let words: Vec<Word> = sentences.flatten().copied().collect();
    if about_images.clone().any(|words| is_about_count(words)) {
        return Some(too_many(&words));
    }
    about_images
        .any(|words| is_about_one(words))
        .then(|| rejected(text, &words))
}

fn is_size(words: &[Word]) -> bool {
    words.has(&[Bytes, Pixels, Bulk, Tokens, Chars, Length])
        || words
            .figures()
            .any(|it| it.unit.is_some() || it.value > LARGEST_COUNT)
}

fn is_about_count(words: &[Word]) -> bool {
    let is_too_much = words.has(&[Exceeds, TooMuch, Limit]);
    let counts = words.has(&[Items]) || words.figures().next().is_some() && is_counted(words);
    is_too_much && counts && !is_size(words)
}

/// "8 images" or "at most 1 image", but not "image 3 is too large".
fn is_counted(words: &[Word]) -> bool {
    let is_count = |pair: &[Word; 2]| matches!(pair, [Word::Figure(_), Word::Sense(Image)]);
    words.has(&[Images]) && !words.has(&[Part]) || words.array_windows().any(is_count)
}

fn is_about_one(words: &[Word]) -> bool {
    let is_faulted = words.has(EXCESS) || words.has(&[Invalid, Failed]);
    let is_about_all = words.has(&[Total, Tokens]) || words.has(&[Request]) && !words.has(&[Image]);
    is_faulted && !is_about_all
}

fn too_many(words: &[Word]) -> ImageFault {
    let cap = bounds(words).next().map(|(value, _)| value);
    let counts = words
        .figures()
        .map(|it| it.value)
        .filter(|count| *count <= LARGEST_COUNT);
    ImageFault::TooMany {
        cap,
        sent: counts.max().filter(|sent| Some(*sent) > cap),
    }
}

fn rejected(text: &str, words: &[Word]) -> ImageFault {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(?:messages?|input|contents)[.\[](\d+)\]?(?:\.(?:content|parts|output)[.\[](\d+))?",
        )
    });
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)\bimages?(?: at index | index |\[| #| number | )(\d{1,3})\b|第 ?(\d+) ?张")
    });
    let group = |regex: &Regex, index: usize| {
        let found = regex.captures(text.as_bytes())?.get(index)?;
        text.get(found.range())?.parse().ok()
    };
    let bound_in = |unit| {
        bounds(words)
            .find(|(_, it)| *it == Some(unit))
            .map(|(value, _)| value)
    };
    ImageFault::Rejected {
        message: group(&PATH, 1),
        block: group(&PATH, 2),
        number: group(&NUMBER, 1).or(group(&NUMBER, 2)),
        max_bytes: bound_in(Bytes),
        max_pixels: bound_in(Pixels),
    }
}

/// Each figure that is given as a limit, with the sense of its unit.
fn bounds(words: &[Word]) -> impl Iterator<Item = (u64, Option<Sense>)> {
    words.iter().enumerate().filter_map(|(at, word)| {
        let Word::Figure(figure) = word else {
            return None;
        };
        let (before, after) = words.split_at(at);
        let is_cue = |word: &&Word| {
            matches!(
                word,
                Word::Figure(_) | Word::Sense(Limit | Exceeds | TooMuch | Given)
            )
        };
        let is_announced = matches!(
            before.iter().rfind(is_cue),
            Some(Word::Sense(Limit | Exceeds))
        );
        let is_compared = after.find(&[Exceeds]) == Some(1);
        let unit = match after.get(1) {
            _ if figure.unit == Some(Unit::Bytes) => Some(Bytes),
            Some(Word::Sense(sense)) => Some(*sense),
            _ => None,
        };
        (is_announced && !is_compared).then_some((figure.value, unit))
    })
}
