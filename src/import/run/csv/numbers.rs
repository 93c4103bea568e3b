//! Numbers as the profiler or a spreadsheet spells them. What may have lost digits, or has two readings, is refused.

/// Completes the sentence `"text" ...`.
type Refusal = &'static str;

const NOT_A_NUMBER: Refusal = "is not a plain number; use the file as the profiler wrote it";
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

/// The thousands separator of a cell that can be read in no other way, such as a timestamp.
pub fn grouping(text: &str) -> Option<char> {
    let is_clear =
        |mark: char| !['.', ','].contains(&mark) || text.matches(GROUP_MARKS).count() > 1;
    GROUP_MARKS
        .into_iter()
        .find(|&mark| is_clear(mark) && ungroup(text, mark).is_some())
}

pub fn integer(text: &str) -> Result<i64, Refusal> {
    // An address keeps its bits.
    if let Ok(value) = text
        .parse()
        .or_else(|_| text.parse::<u64>().map(|value| value as i64))
    {
        return Ok(value);
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent: usize = exponent.parse().map_err(|_| NOT_A_NUMBER)?;
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    if exponent == 0 && fraction.len() == 3 {
        // Only with zeros is it an integer both ways.
        return if fraction == "000" {
            Err(AMBIGUOUS)
        } else {
            format!("{whole}{fraction}")
                .parse()
                .map_err(|_| NOT_A_NUMBER)
        };
    }
    let (digits, rest) = fraction.split_at_checked(exponent).ok_or(ROUNDED)?;
    format!("{whole}{digits}")
        .parse()
        .ok()
        .filter(|_| rest.bytes().all(|digit| digit == b'0'))
        .ok_or(NOT_A_NUMBER)
}

/// A file separated by semicolons comes from a place where the comma is the decimal mark.
pub fn float(text: &str, separator: u8) -> Result<f64, Refusal> {
    match text.split_once(',') {
        None => text.parse().map_err(|_| NOT_A_NUMBER),
        Some(_) if separator != b';' && ungroup(text, ',').is_some() => Err(AMBIGUOUS),
        Some((whole, fraction)) => format!("{whole}.{fraction}")
            .parse()
            .map_err(|_| NOT_A_NUMBER),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_needs_all_its_digits() {
        assert_eq!(
            ["1024", "1024.0", "1024,00", "1.024E+03", "1,024"].map(integer),
            [Ok(1024); 5]
        );
        assert_eq!(integer("1.24867E+15"), Err(ROUNDED));
        assert_eq!(integer("1,000"), Err(AMBIGUOUS));
        assert_eq!(integer("1.5"), Err(NOT_A_NUMBER));
    }

    #[test]
    fn a_comma_is_a_decimal_mark_only_where_it_cannot_group_digits() {
        assert_eq!(float("10,625", b';'), Ok(10.625));
        assert_eq!(float("10,625", b','), Err(AMBIGUOUS));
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
