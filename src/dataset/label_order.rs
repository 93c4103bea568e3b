//! How the values of a label compare. They are stored as text, but most stand for numbers or dates.

use std::cmp::Ordering;

/// As numbers if both are plain decimals, and otherwise [naturally](natural).
pub fn compare(a: &str, b: &str) -> Ordering {
    match (Decimal::parse(a), Decimal::parse(b)) {
        (Some(a), Some(b)) => a.compare(&b),
        _ => natural(a, b),
    }
}

/// The order in which values are listed: plain decimals by their value, and then all other text.
/// Only the same text is equal.
#[cfg(any(test, feature = "query"))]
pub fn value_order(a: &str, b: &str) -> Ordering {
    let as_numbers = match (Decimal::parse(a), Decimal::parse(b)) {
        (Some(a), Some(b)) => a.compare(&b),
        (a, b) => a.is_none().cmp(&b.is_none()),
    };
    as_numbers.then_with(|| a.cmp(b))
}

/// Puts the steps of a history in order: as numbers if all are plain decimals, and otherwise
/// [naturally](natural). So `6.4.1` lies between `6.4` and `6.5`.
#[cfg(any(test, feature = "query"))]
pub fn sort_steps<T>(steps: &mut [T], value: impl Fn(&T) -> &str) {
    let are_numbers = steps.iter().all(|it| Decimal::parse(value(it)).is_some());
    let order = if are_numbers { compare } else { natural };
    steps.sort_by(|a, b| order(value(a), value(b)).then_with(|| value(a).cmp(value(b))));
}

/// As text, except that each run of digits counts as one number: `b9` comes before `b10`, and
/// `2026-9-30` before `2026-10-01`.
fn natural(a: &str, b: &str) -> Ordering {
    natural_keys(a).cmp(natural_keys(b))
}

/// A key for each run of digits and each other byte. Among those bytes, a number stands where `0` does.
fn natural_keys(text: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
    let are_digits = |a: &u8, b: &u8| a.is_ascii_digit() && b.is_ascii_digit();
    text.as_bytes().chunk_by(are_digits).map(|run| {
        if !run[0].is_ascii_digit() {
            return (run[0], 0, &[][..]);
        }
        let leading_zeros = run.iter().take_while(|&&digit| digit == b'0').count();
        (b'0', run.len() - leading_zeros, &run[leading_zeros..])
    })
}

/// A number such as `-12.5`. It stays in digits, since a float would round long ones.
struct Decimal<'a> {
    is_negative: bool,
    /// Without leading zeros.
    whole: &'a str,
    /// Without trailing zeros.
    fraction: &'a str,
}

impl<'a> Decimal<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let digits = text.strip_prefix('-').unwrap_or(text);
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, "0"));
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit());
        if !is_digits(whole) || !is_digits(fraction) {
            return None;
        }
        let whole = whole.trim_start_matches('0');
        let fraction = fraction.trim_end_matches('0');
        let is_zero = whole.is_empty() && fraction.is_empty();
        Some(Self {
            is_negative: text.starts_with('-') && !is_zero,
            whole,
            fraction,
        })
    }

    fn compare(&self, other: &Self) -> Ordering {
        let magnitude = |it: &Self| (it.whole.len(), it.whole, it.fraction);
        match (self.is_negative, other.is_negative) {
            (false, false) => magnitude(self).cmp(&magnitude(other)),
            (true, true) => magnitude(other).cmp(&magnitude(self)),
            (left, right) => right.cmp(&left),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_has_numbers_first() {
        let mut values = ["b", "10", "1e5", "9", "-3", "09"];
        values.sort_by(|a, b| value_order(a, b));
        assert_eq!(values, ["-3", "09", "9", "10", "1e5", "b"]);
    }

    #[test]
    fn steps_follow_the_numbers_in_their_values() {
        for history in [
            "-2 -1.5 0.25 0.3 9 10",
            "b b09 b9 b10 b10-fix c1",
            "2026-9-30 2026-10-01 2026-10-2 2027-01-01",
            "6.4 6.4.1 6.5 6.10.0 7",
        ] {
            let mut steps = Vec::from_iter(history.rsplit(' '));
            sort_steps(&mut steps, |value| value);
            assert_eq!(steps.join(" "), history);
        }
    }
}
