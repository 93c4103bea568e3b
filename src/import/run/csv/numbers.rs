//! Numbers as the profiler or a spreadsheet spells them. What may have lost digits, or has two readings, is refused.

/// Completes the sentence `"text" ...`.
type Refusal = &'static str;

const NOT_A_NUMBER: Refusal = "is not a plain number; use the file as the profiler wrote it";
const AMBIGUOUS: Refusal = "may have a decimal mark or a thousands separator; save numbers without digit grouping";
const ROUNDED: Refusal = "was rounded by a spreadsheet; use the file as the profiler wrote it";

pub fn integer(text: &str) -> Result<i64, Refusal> {
    // An address keeps its bits.
    if let Ok(value) = text.parse().or_else(|_| text.parse::<u64>().map(|value| value as i64)) {
        return Ok(value);
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent: usize = exponent.parse().map_err(|_| NOT_A_NUMBER)?;
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    if exponent == 0 && fraction.len() == 3 {
        return Err(AMBIGUOUS);
    }
    let (digits, rest) = fraction.split_at_checked(exponent).ok_or(ROUNDED)?;
    format!("{whole}{digits}").parse().ok().filter(|_| rest.bytes().all(|digit| digit == b'0')).ok_or(NOT_A_NUMBER)
}

/// A file separated by semicolons comes from a place where the comma is the decimal mark.
pub fn float(text: &str, separator: u8) -> Result<f64, Refusal> {
    match text.split_once(',') {
        None => text.parse().map_err(|_| NOT_A_NUMBER),
        Some((whole, fraction)) if separator != b';' && fraction.len() == 3 && whole != "0" => Err(AMBIGUOUS),
        Some((whole, fraction)) => format!("{whole}.{fraction}").parse().map_err(|_| NOT_A_NUMBER),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_needs_all_its_digits() {
        assert_eq!(["1024", "1024.0", "1024,00", "1.024E+03"].map(integer), [Ok(1024); 4]);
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
}
