//! Numbers as a spreadsheet writes them: with a decimal comma, with their thousands set apart, or with a currency.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::text::pattern;

/// How one table spells its numbers.
#[derive(Clone, Copy)]
pub(super) enum Figures {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

/// A number in each spelling. An address such as `10.100.200.100` has more groups than most amounts.
static SPELLINGS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [(",", r"\."), (r"\.", ",")].map(|(group, mark)| {
        let groups =
            format!(r"[1-9]\d{{0,2}}(?:(?:{group}|[ ']|\xC2\xA0|\xE2\x80[\xAF\x99])\d{{3}})");
        pattern(&format!(
            r"^[-+]?(?:{groups}{{1,2}}|(?:\d+|{groups}+){mark}\d+)$"
        ))
    })
});

impl Figures {
    /// `1,234` may be either, so the cells that can only be one decide. Without any, a semicolon implies the comma.
    pub fn of(cells: impl Iterator<Item = Vec<u8>>, delimiter: u8) -> Self {
        let [point, comma] = &*SPELLINGS;
        let vote = |cell: Vec<u8>| {
            i32::from(comma.is_match(amount(&cell))) - i32::from(point.is_match(amount(&cell)))
        };
        match cells.map(vote).sum() {
            1.. => Self::Comma,
            0 if delimiter == b';' => Self::Comma,
            _ => Self::Point,
        }
    }

    /// A number as a program would write it. Any other cell stays as it is.
    pub fn plain(self, cell: &[u8]) -> Cow<'_, [u8]> {
        let [point, comma] = &*SPELLINGS;
        let (spelling, mark) = match self {
            Self::Point => (point, b'.'),
            Self::Comma => (comma, b','),
        };
        let is_plain =
            |byte: &u8| byte.is_ascii_digit() || *byte == b'-' || *byte == b'.' && mark == b'.';
        let amount = amount(cell);
        if !amount.last().is_some_and(u8::is_ascii_digit) {
            return cell.into();
        }
        if amount.iter().all(is_plain) {
            return amount.into();
        }
        if !spelling.is_match(amount) {
            return cell.into();
        }
        let plain = |byte: &u8| {
            if *byte == mark {
                Some(b'.')
            } else {
                is_plain(byte).then_some(*byte)
            }
        };
        amount.iter().filter_map(plain).collect()
    }
}

/// A cell without the sign of its currency.
fn amount(cell: &[u8]) -> &[u8] {
    let signs = ["$", "€", "£", "¥", "\u{A0}", " "].map(str::as_bytes);
    signs.iter().fold(cell, |cell, sign| {
        cell.strip_prefix(*sign)
            .or(cell.strip_suffix(*sign))
            .unwrap_or(cell)
    })
}
