//! A text's length as JavaScript counts it.

/// Sums over so many bytes fit a `u8`, in which they are vectorised.
const BLOCK: usize = 96;

/// JavaScript's `text.length`.
pub(crate) fn utf16_len(text: &str) -> u64 {
    if text.is_ascii() {
        return text.len() as u64;
    }
    let of_block = |block: &[u8]| block.iter().map(units).sum::<u8>();
    let blocks = text.as_bytes().chunks(BLOCK);
    blocks.map(of_block).map(u64::from).sum()
}

/// A character counts at its first byte, and twice if it has four.
fn units(byte: &u8) -> u8 {
    u8::from(byte & 0xC0 != 0x80) + u8::from(*byte >= 0xF0)
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #[test]
        fn it_agrees_with_the_encoding(text in "[a-z汉é😀]{0,400}") {
            assert_eq!(super::utf16_len(&text), text.encode_utf16().count() as u64);
        }
    }
}
