//! What a file in base64 is, as far as its price depends on it.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use memchr::memmem;
use regex::bytes::Regex;

/// A shorter string is an id or an address, and costs little as text.
const LEAST_CHARS: usize = 64;
/// The start of a file that names its format. Only a photo's metadata may put its size further on.
const HEAD_CHARS: usize = 4096;
/// What a PDF's object streams may unpack to, together. Those of ten thousand pages take less.
const MOST_UNPACKED: usize = 16 << 20;
/// Nor do they unpack to more than so many times the file's own size.
const MOST_GROWTH: usize = 50;
/// For a PDF whose pages cannot be counted, such as an encrypted one: about a page of a scan.
const PAGE_BYTES: u64 = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum File {
    /// With its width and height, where they can be read.
    Image(Option<(u32, u32)>),
    Pages(u64),
    /// So many bytes of sound or video.
    Recording(u64),
    /// So many bytes of plain text.
    Text(u64),
}

impl File {
    /// The file in a block of this kind. `json` is compact, and the data is its longest string.
    pub fn in_block(kind: &str, json: &str) -> Self {
        let longest = json.split('"').max_by_key(|text| text.len());
        let data = longest.and_then(base64_in).unwrap_or_default();
        let names = |word: &str| {
            let is_type = |text: &str| text.trim_start_matches("data:").starts_with(word);
            json.split('"').any(is_type)
        };
        let bytes = (data.len() / 4 * 3) as u64;
        let head = decoded(data.get(..HEAD_CHARS).unwrap_or(data));
        let is_recording = |word| kind.contains(word) || names(&format!("{word}/"));
        if imagesize::image_type(&head).is_ok() && !is_recording("video") {
            Self::Image(sides(&head).or_else(|| sides(&decoded(data))))
        } else if head.starts_with(b"%PDF") {
            Self::Pages(pages(&decoded(data)).unwrap_or(bytes.div_ceil(PAGE_BYTES)))
        } else if is_recording("audio") || is_recording("video") {
            Self::Recording(bytes)
        } else if bytes > 0 && (names("text/") || names("application/json")) {
            Self::Text(bytes)
        } else if kind.contains("document") || kind.ends_with("file") || names("application/") {
            Self::Pages(bytes.div_ceil(PAGE_BYTES).max(1))
        } else {
            Self::Image(None)
        }
    }
}

/// The base64 that a string is, by itself or as a data URL.
pub(super) fn base64_in(text: &str) -> Option<&str> {
    let url = text.strip_prefix("data:").and_then(|it| it.split_once(','));
    let data = url.map_or(text, |(_, data)| data);
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/-_=".contains(&byte);
    // A data URL says what it is, also if its lines are wrapped.
    let is_data = url.is_some() || data.bytes().all(is_base64);
    (data.len() >= LEAST_CHARS && is_data).then_some(data)
}

/// Google's clients write the alphabet for URLs. What cannot be decoded is empty.
fn decoded(data: &str) -> Vec<u8> {
    let mut data = data.replace("\\n", "").replace('-', "+").replace('_', "/");
    data.truncate(data.floor_char_boundary(data.trim_end_matches('=').len() / 4 * 4));
    STANDARD_NO_PAD.decode(data).unwrap_or_default()
}

fn sides(image: &[u8]) -> Option<(u32, u32)> {
    let size = imagesize::blob_size(image).ok()?;
    Some((size.width.try_into().ok()?, size.height.try_into().ok()?))
}

/// Counts the page objects, also those that are packed in object streams.
fn pages(pdf: &[u8]) -> Option<u64> {
    static PAGE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)/Type\s*/Page[^A-Za-z]").ok());
    let page = PAGE.as_ref()?;
    let (mut count, mut room, mut rest) = (
        page.find_iter(pdf).count(),
        MOST_UNPACKED.min(pdf.len().saturating_mul(MOST_GROWTH)),
        pdf,
    );
    let after = |bytes, word: &[u8]| Some(memmem::find(bytes, word)? + word.len());
    while let Some(at) = after(rest, b"/ObjStm") {
        rest = rest.get(at..)?;
        rest = rest.get(after(rest, b"stream")?..)?.trim_ascii_start();
        let packed;
        (packed, rest) = rest.split_at_checked(after(rest, b"endstream")?)?;
        let objects = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(packed, room).ok()?;
        room = room.saturating_sub(objects.len());
        count += page.find_iter(&objects).count();
    }
    (count > 0).then_some(count as u64)
}
