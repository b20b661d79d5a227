//! A line of a log that records an HTTP request.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::text::excerpt::pieces::slice;

/// Few servers accept a longer address.
const LINE_BYTES: usize = 8000;
const METHODS: [&[u8]; 8] = [
    b"GET",
    b"POST",
    b"PUT",
    b"DELETE",
    b"PATCH",
    b"HEAD",
    b"OPTIONS",
    b"PROPFIND",
];

pub(super) struct Request<'a> {
    /// The method and the address, without its query.
    pub target: &'a [u8],
    pub status: u16,
    /// The line, without the referrer and the browser.
    pub line: &'a [u8],
}

impl<'a> Request<'a> {
    /// Reads `"GET /path HTTP/1.1" 200`, with or without quotes and version. Some proxies put the status first.
    pub fn of(line: &'a [u8]) -> Option<Self> {
        let line = Some(slice(line, 0..LINE_BYTES)).filter(|it| !it.starts_with(b"{"))?;
        let (start, address) = method(line)?;
        let length = memchr::memchr2(b' ', b'"', line.get(address..)?);
        let end = length.map_or(line.len(), |length| address + length);
        let target = line.get(start..end)?.split(|byte| *byte == b'?').next()?;
        let (status, shown) = match status(line.get(end..)?) {
            Some((status, at)) => {
                let quote = memchr::memchr(b'"', line.get(end + at..)?);
                (status, quote.map_or(line.len(), |quote| end + at + quote))
            }
            None => (status(line.get(..start)?)?.0, line.len()),
        };
        Some(Self {
            target,
            status,
            line: line.get(..shown)?,
        })
    }
}

/// Where the method starts, and where the address after it does.
fn method(line: &[u8]) -> Option<(usize, usize)> {
    static ADDRESSES: LazyLock<[Finder; 3]> =
        LazyLock::new(|| [" /", " http", " \"/"].map(Finder::new));
    let mut places = ADDRESSES.iter().flat_map(|finder| finder.find_iter(line));
    places.find_map(|at| {
        let before = line.get(..at)?.trim_ascii_end();
        let method = METHODS.iter().find(|method| before.ends_with(method))?;
        let is_quoted = line.get(at + 1) == Some(&b'"');
        Some((before.len() - method.len(), at + 1 + usize::from(is_quoted)))
    })
}

/// The first word that is a status in use, as a port such as 443 is not, and its place.
fn status(words: &[u8]) -> Option<(u16, usize)> {
    memchr::memchr_iter(b' ', words).find_map(|at| {
        let digits = words.get(at + 1..at + 4)?;
        let stands_alone = words.get(at + 4).is_none_or(|next| *next == b' ');
        let status: u16 = str::from_utf8(digits).ok()?.parse().ok()?;
        let is_in_use =
            matches!(status, 101 | 200..=208 | 300..=308 | 400..=431 | 444 | 451 | 499..=530);
        (stands_alone && is_in_use).then_some((status, at))
    })
}
