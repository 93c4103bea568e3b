//! Numbers, from their digits. A double cannot hold a trace's times to the nanosecond.

use serde_json::value::RawValue;

/// The decimal places of a microsecond that make a nanosecond.
const NANOSECOND_PLACES: i64 = 3;

/// Some numbers are written as strings.
fn digits_of(json: &RawValue) -> &str {
    json.get().trim_matches('"')
}

pub fn integer(json: &RawValue) -> Option<i64> {
    digits_of(json).parse().ok()
}

/// From microseconds. Further places are rounded, a half away from zero.
pub fn nanoseconds(microseconds: &RawValue) -> Option<i64> {
    let number = digits_of(microseconds);
    match number.strip_prefix('-') {
        Some(magnitude) => scaled(magnitude, NANOSECOND_PLACES).map(|value| -value),
        None => scaled(number, NANOSECOND_PLACES),
    }
}

/// A decimal number without a sign, times ten to the power of `places`.
fn scaled(number: &str, places: i64) -> Option<i64> {
    let (mantissa, exponent) = match number.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i16>().ok()?),
        None => (number, 0),
    };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut digits = whole.bytes().chain(fraction.bytes());
    if whole.is_empty() || !digits.clone().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let Ok(kept) = usize::try_from(whole.len() as i64 + i64::from(exponent) + places) else {
        return Some(0);
    };
    let (mut value, mut zeros) = (0_i64, kept);
    for digit in digits.by_ref().take(kept) {
        value = value.checked_mul(10)?.checked_add((digit - b'0').into())?;
        zeros -= 1;
    }
    let rounds_up = digits.next().is_some_and(|digit| digit >= b'5');
    let value = value.checked_mul(10_i64.checked_pow(zeros as u32)?)?;
    value.checked_add(rounds_up.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_keep_every_nanosecond() {
        for (json, expected) in [
            ("9007199254740.993", Some(9_007_199_254_740_993)),
            ("1751410836000000.001", Some(1_751_410_836_000_000_001)),
            ("6.4", Some(6_400)),
            ("12", Some(12_000)),
            ("\"12.5\"", Some(12_500)),
            ("-0.25", Some(-250)),
            ("2.4039999999", Some(2_404)),
            ("0.0004", Some(0)),
            ("5e-4", Some(1)),
            ("5e-9", Some(0)),
            ("1.7E+15", Some(1_700_000_000_000_000_000)),
            ("1e16", None),
            ("1e99999", None),
            ("\"soon\"", None),
            ("\"\"", None),
            ("[1]", None),
        ] {
            let raw: &RawValue = serde_json::from_str(json).unwrap();
            assert_eq!(nanoseconds(raw), expected, "{json}");
        }
    }
}
