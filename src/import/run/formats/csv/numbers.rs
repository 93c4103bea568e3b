//! Numbers as the profiler or a spreadsheet spells them. A number that may have lost digits, or
//! that has two readings, is refused.

/// Completes the sentence `"text" ...`.
type Refusal = &'static str;

const NOT_A_NUMBER: Refusal = "is not a plain number; use the file as the profiler wrote it";
const NOT_WHOLE: Refusal = "is not a whole number; use the file as the profiler wrote it";
const AMBIGUOUS: Refusal =
    "may have a decimal mark or a thousands separator; save numbers without digit grouping";
const ROUNDED: Refusal = "was rounded by a spreadsheet; use the file as the profiler wrote it";

const GROUP_MARKS: [char; 6] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\''];

/// `text` without `mark`, if that stands between groups of three digits and nowhere else.
pub fn ungroup(text: &str, mark: char) -> Option<String> {
    let (first, rest) = text.split_once(mark)?;
    let is_digits = |group: &str| group.bytes().all(|digit| digit.is_ascii_digit());
    let is_group = |group: &str| group.len() == 3 && is_digits(group);
    let whole = rest
        .split(|other| other != mark && ['.', ','].contains(&other))
        .next()?;
    let is_grouped = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
    (is_grouped && whole.split(mark).all(is_group)).then(|| text.replace(mark, ""))
}

/// Whether it starts as a number with thousands separators does. Most cells fail this quick test.
pub fn may_be_grouped(text: &str) -> bool {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let (first, rest) = text.split_at(digits(text));
    let second = rest.strip_prefix(GROUP_MARKS);
    (1..=3).contains(&first.len()) && second.is_some_and(|second| digits(second) == 3)
}

/// The value of a cell that has only digits, and too few to overflow.
pub fn plain_integer(text: &[u8]) -> Option<i64> {
    const MAX_DIGITS: usize = 18;
    if !(1..=MAX_DIGITS).contains(&text.len()) {
        return None;
    }
    text.iter().try_fold(0, |value, byte| {
        byte.is_ascii_digit()
            .then(|| value * 10 + i64::from(byte - b'0'))
    })
}

/// The thousands separator of a cell that has no other reading, such as a long timestamp.
pub fn grouping(text: &str) -> Option<char> {
    let is_clear =
        |mark: char| !['.', ','].contains(&mark) || text.matches(GROUP_MARKS).count() > 1;
    GROUP_MARKS
        .into_iter()
        .find(|&mark| is_clear(mark) && ungroup(text, mark).is_some())
}

/// Reads `1024`, `1024.0` and `1.024E+03`. Thousands separators must be gone.
pub fn integer(text: &str) -> Result<i64, Refusal> {
    if let Some(value) = signed_or_unsigned(text) {
        return Ok(value);
    }
    if has_two_readings(text) {
        return Err(AMBIGUOUS);
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent: usize = exponent.parse().map_err(|_| NOT_A_NUMBER)?;
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let (digits, decimals) = fraction.split_at_checked(exponent).ok_or(ROUNDED)?;
    let value = signed_or_unsigned(&format!("{whole}{digits}")).ok_or(NOT_A_NUMBER)?;
    if decimals.bytes().all(|digit| digit == b'0') {
        Ok(value)
    } else {
        Err(NOT_WHOLE)
    }
}

/// An address or a mask above 2^63 keeps its bits.
fn signed_or_unsigned(digits: &str) -> Option<i64> {
    let unsigned = || digits.parse().ok().map(|value: u64| value as i64);
    digits.parse().ok().or_else(unsigned)
}

/// Reads a mean of whole numbers, such as `1248227792617386.5`, to the nearest whole number.
pub fn rounded_mean(text: &str, separator: u8) -> Result<i64, Refusal> {
    /// Python prints a large number with an exponent too, but keeps its digits.
    const MIN_UNROUNDED_BYTES: usize = "1.23456789012e+16".len();
    match integer(text) {
        Err(NOT_WHOLE) => {}
        Err(ROUNDED) if text.len() >= MIN_UNROUNDED_BYTES => {}
        outcome => return outcome,
    }
    float(text, separator).map(|mean| mean.round() as i64)
}

/// Reads a number with a decimal point or comma. Thousands separators must be gone.
pub fn float(text: &str, separator: u8) -> Result<f64, Refusal> {
    // Semicolons separate cells where the comma is the decimal mark.
    let usual_mark = if separator == b';' { ',' } else { '.' };
    if !text.contains(usual_mark) && has_two_readings(text) {
        return Err(AMBIGUOUS);
    }
    text.parse()
        .or_else(|_| text.replacen(',', ".", 1).parse())
        .map_err(|_| NOT_A_NUMBER)
}

/// Whether its one point or comma could separate thousands as well as decimals, as in `1.024`.
fn has_two_readings(text: &str) -> bool {
    let unsigned = text.trim_start_matches('-');
    unsigned.matches(['.', ',']).count() == 1
        && ['.', ',']
            .into_iter()
            .any(|mark| ungroup(unsigned, mark).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_needs_all_its_digits() {
        let spellings = ["1024", "1024.0", "1024,00", "1024.000", "1.024E+03"];
        assert_eq!(spellings.map(integer), [Ok(1024); 5]);
        assert_eq!(integer("1.24867E+15"), Err(ROUNDED));
        assert_eq!(integer("18446744073709551615.0"), Ok(-1));
    }

    #[test]
    fn decimals_never_become_digits_of_an_integer() {
        assert_eq!(
            ["1234567.891", "0.125", "0,125", "1.5"].map(integer),
            [Err(NOT_WHOLE); 4]
        );
        assert_eq!(
            ["1,000", "1,024", "12.345", "-1.000"].map(integer),
            [Err(AMBIGUOUS); 4]
        );
    }

    #[test]
    fn a_mean_is_rounded_unless_a_spreadsheet_did_so_first() {
        let means = [
            "1248227792617386.5",
            "1248227793203453.2",
            "1.338674223469189e+16",
            "8.1097E+14",
        ];
        let expected = [
            Ok(1_248_227_792_617_387),
            Ok(1_248_227_793_203_453),
            Ok(13_386_742_234_691_890),
            Err(ROUNDED),
        ];
        assert_eq!(means.map(|mean| rounded_mean(mean, b',')), expected);
    }

    #[test]
    fn an_unusual_decimal_mark_counts_only_where_it_cannot_group_digits() {
        assert_eq!(float("10,625", b';'), Ok(10.625));
        assert_eq!(float("10.625", b','), Ok(10.625));
        assert_eq!(float("10,625", b','), Err(AMBIGUOUS));
        assert_eq!(float("10.625", b';'), Err(AMBIGUOUS));
        assert_eq!(float("10.625000", b';'), Ok(10.625));
        assert_eq!(float("0.125", b';'), Ok(0.125));
        assert_eq!(float("7,9e-02", b'\t'), Ok(0.079));
    }

    #[test]
    fn one_point_or_comma_does_not_show_the_grouping() {
        let found = [
            "1.000.000",
            "1,000.5",
            "1.000,5",
            "1 000",
            "1.000",
            "10.625000",
            "Agent 100",
        ]
        .map(grouping);
        assert_eq!(
            found,
            [Some('.'), Some(','), Some('.'), Some(' '), None, None, None]
        );
    }
}
