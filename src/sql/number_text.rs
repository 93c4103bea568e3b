//! Numbers and booleans from and to text, by DuckDB's rules.

pub fn parse_boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

/// Hex, binary, or any decimal number, which is rounded.
pub fn parse_integer(text: &str) -> Option<i64> {
    let text = text.trim_start_matches(is_space);
    let radix = match text.get(..2) {
        Some("0x" | "0X") => 16,
        Some("0b" | "0B") => 2,
        _ => return scaled_integer(text, 0)?.try_into().ok(),
    };
    let digits = without_separators(&text[2..], radix)?;
    let is_signed = digits.starts_with(['+', '-']);
    i64::from_str_radix(&digits, radix)
        .ok()
        .filter(|_| !is_signed)
}

/// Rounded to `scale` decimals.
pub fn parse_decimal(text: &str, scale: u32) -> Option<f64> {
    Some(scaled_integer(text, scale)? as f64 / 10_f64.powi(scale as i32))
}

pub fn parse_float(text: &str) -> Option<f64> {
    without_separators(text.trim_matches(is_space), 10)?
        .parse()
        .ok()
}

/// Such as `1.0`, `1e+20`, `1e-05` and `nan`.
pub fn float_text(value: f64) -> String {
    let text = format!("{value:?}").to_lowercase();
    if let Some((digits, exponent)) = text.split_once('e')
        && let Ok(exponent) = exponent.parse::<i32>()
    {
        return format!("{digits}e{exponent:+03}");
    }
    text
}

pub fn decimal_text(value: f64, scale: u32) -> String {
    // A decimal has no negative zero.
    format!("{:.*}", scale as usize, value + 0.0)
}

fn is_space(character: char) -> bool {
    character.is_ascii_whitespace() || character == '\x0b'
}

/// Drops the underscores of `1_000`. `None` unless each stands between two digits.
fn without_separators(text: &str, radix: u32) -> Option<String> {
    let is_digit = |character: char| character.is_digit(radix);
    let mut separators = text.match_indices('_').map(|(at, _)| at);
    separators
        .all(|at| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit))
        .then(|| text.replace('_', ""))
}

/// The number times 10 to the `scale`, rounded half away from zero.
/// It works on the digits, since a float would lose some.
fn scaled_integer(text: &str, scale: u32) -> Option<i128> {
    let text = without_separators(text.trim_matches(is_space), 10)?;
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
    let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = whole
        .chars()
        .chain(fraction.chars())
        .map(|it| it.to_digit(10));
    let digits = digits
        .collect::<Option<Vec<_>>>()
        .filter(|it| !it.is_empty())?;

    let point = whole.len() as i64 + i64::from(exponent.parse::<i16>().ok()?) + i64::from(scale);
    let digit = |at: i64| {
        usize::try_from(at)
            .ok()
            .and_then(|at| digits.get(at).copied())
            .unwrap_or(0)
    };
    let mut magnitude = 0_i128;
    for at in 0..point {
        magnitude = magnitude.checked_mul(10)?.checked_add(digit(at).into())?;
    }
    magnitude = magnitude.checked_add((digit(point) >= 5).into())?;
    Some(if mantissa.starts_with('-') {
        -magnitude
    } else {
        magnitude
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_keeps_every_digit_and_is_rounded_half_away_from_zero() {
        let texts = [
            "9007199254740993.0",
            " -.5 ",
            "15e-1",
            "1_000",
            "0x1_f",
            "0b11",
        ];
        let expected = [9_007_199_254_740_993, -1, 2, 1000, 31, 3];
        assert_eq!(texts.map(parse_integer), expected.map(Some));
        for text in [
            "", ".", "1e", "1__0", "0x-1", "-0x1", "1e19", "1e999", "nan", "é1",
        ] {
            assert_eq!(parse_integer(text), None, "{text}");
        }
    }

    #[test]
    fn a_decimal_half_is_rounded_up_though_its_float_lies_below() {
        assert_eq!(parse_decimal("1.005", 2), Some(1.01));
    }
}
