//! Numbers as people type them.

use std::str::FromStr;

/// Sizes stay within 32 bits.
const SIZES: std::ops::Range<f64> = 1.0..4e9;
/// `4.1k` is a whole number, though its floating-point product is not quite.
const ROUNDING: f64 = 1e-6;

/// Reads a number of tokens. A `k` is 1,000: of its two meanings, the one that is never too high.
///
/// ```
/// use ctxfold::tools::size;
///
/// assert_eq!([size("131,072"), size("500k"), size("1.5M")], [Ok(131_072), Ok(500_000), Ok(1_500_000)]);
/// assert!(size("32.000").is_err());
/// ```
pub fn size(text: &str) -> Result<u64, String> {
    match number(&text.trim().to_lowercase()) {
        Some(number) if SIZES.contains(&number) && (number - number.round()).abs() < ROUNDING => {
            Ok(number.round() as u64)
        }
        _ => Err("give a whole number of tokens above 0, such as 131072, 128k or 1m".into()),
    }
}

/// `1,5k` and `32.000` mean one thing here and another there, so they are no numbers.
fn number(text: &str) -> Option<f64> {
    let suffixed = |(suffix, scale)| Some((text.strip_suffix(suffix)?.trim(), scale));
    let scaled = [('k', 1e3), ('m', 1e6)].into_iter().find_map(suffixed);
    let (digits, scale) = scaled.or((!text.contains('.')).then_some((text, 1.0)))?;
    let mut groups = digits.split([',', '_', ' ']).skip(1);
    groups.all(|group| group.len() == 3).then_some(())?;
    Some(digits.replace([',', '_', ' '], "").parse::<f64>().ok()? * scale)
}

/// Reads `7`, `100-140` or `100-`: the first number, and the last unless the range is open.
pub fn range<T: FromStr>(text: &str) -> Result<(T, Option<T>), String> {
    let (first, last) = text.split_once(['-', ':']).unwrap_or((text, text));
    let number = |text: &str| {
        let parsed = text.trim().parse();
        parsed.map_err(|_| "give a number or a range, such as 7, 100-140 or 100-".to_owned())
    };
    let last = (!last.is_empty()).then(|| number(last)).transpose()?;
    Ok((number(first)?, last))
}
