//! A condition on a label or a fact of a capture, as `--where` takes it.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

pub const KERNEL: &str = "kernel";
const CAPTURED_AT: &str = "captured_at";

/// The form of `captures.captured_at`, with a zero for each digit.
const TIME_FORM: &str = "0000-00-00T00:00:00Z";

/// The keys that every capture has, and their columns in `captures`. A label of the same name wins.
pub const FACTS: [(&str, &str); 5] = [
    (KERNEL, "kernel_name"),
    ("host", "host"),
    ("gfx_target", "gfx_target"),
    ("status", "status"),
    (CAPTURED_AT, CAPTURED_AT),
];

/// A test of one label or fact of a capture, parsed from text such as `date>=2026-12-10`.
///
/// | operator | holds if the capture's value |
/// |---|---|
/// | `=`, `!=` | is, or is not, the same text |
/// | `<`, `<=`, `>`, `>=` | compares so: as numbers if both are plain decimals, else as text |
/// | `~` | contains the text |
///
/// If the capture has no value, only `!=` holds. For `captured_at`, the start of a time stands for
/// that whole period, so `captured_at<=2026-12-10` includes that day.
#[derive(Clone, Debug)]
pub struct Condition {
    key: String,
    operator: Operator,
    value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Contains,
}

impl Operator {
    /// Each comes before those that it starts with.
    const ALL: [Self; 7] = [
        Self::NotEqual,
        Self::LessOrEqual,
        Self::GreaterOrEqual,
        Self::Equal,
        Self::Less,
        Self::Greater,
        Self::Contains,
    ];

    fn symbol(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Contains => "~",
        }
    }
}

impl Condition {
    /// The name of the label or fact.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Whether it holds for a capture that has this value for the key.
    pub fn holds(&self, value: Option<&str>) -> bool {
        let Some(whole) = value else {
            return self.operator == Operator::NotEqual;
        };
        let value = match self.key.as_str() {
            CAPTURED_AT => whole.get(..self.value.len()).unwrap_or(whole),
            _ => whole,
        };
        let ordering = || match (Decimal::parse(value), Decimal::parse(&self.value)) {
            (Some(left), Some(right)) => left.compare(&right),
            _ => value.cmp(&self.value),
        };
        match self.operator {
            Operator::Equal => value == self.value,
            Operator::NotEqual => value != self.value,
            Operator::Less => ordering().is_lt(),
            Operator::LessOrEqual => ordering().is_le(),
            Operator::Greater => ordering().is_gt(),
            Operator::GreaterOrEqual => ordering().is_ge(),
            Operator::Contains => whole.contains(&self.value),
        }
    }

    /// Whether it holds for something with several names, such as a kernel's symbol and its
    /// demangled form. `=` and `~` must hold for one name and `!=` for all. The others judge the
    /// first name.
    pub(crate) fn holds_for_names(&self, names: &[&str]) -> bool {
        let holds = |name: &&str| self.holds(Some(name));
        match self.operator {
            Operator::Equal | Operator::Contains => names.iter().any(holds),
            Operator::NotEqual => names.iter().all(holds),
            _ => self.holds(names.first().copied()),
        }
    }
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            Error::Usage(format!(
                "`{text}` is no condition. Write a key, one of = != < <= > >= ~, and a value, \
                 in quotes: 'date>=2026-12-10'"
            ))
        };
        let start = text.find(['=', '!', '<', '>', '~']).ok_or_else(malformed)?;
        let (key, rest) = text.split_at(start);
        let split = |operator: Operator| Some((operator, rest.strip_prefix(operator.symbol())?));
        let mut operators = Operator::ALL.into_iter();
        let (operator, value) = operators.find_map(split).ok_or_else(malformed)?;
        // `==`, `<>` and `=~` are operators elsewhere, and would match nothing here.
        let is_other_operator = value.starts_with(['=', '<', '>', '~']);
        let (key, mut value) = (key.trim().to_owned(), value.trim().to_owned());
        if key.is_empty() || value.is_empty() || is_other_operator {
            return Err(malformed());
        }
        if key == CAPTURED_AT && operator != Operator::Contains {
            value = value.replace(' ', "T");
            if !TIME_FORM.starts_with(&value.replace(|c: char| c.is_ascii_digit(), "0")) {
                return Err(Error::Usage(format!(
                    "`{text}`: give a time in UTC such as 2026-12-18T03:04:05Z, or the start of \
                     one, such as 2026-12-18"
                )));
            }
        }
        Ok(Self {
            key,
            operator,
            value,
        })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let symbol = self.operator.symbol();
        write!(formatter, "{}{symbol}{}", self.key, self.value)
    }
}

/// The order of label values: plain decimal numbers by their value, and then all other text.
/// Only the same text is equal.
#[cfg(any(test, feature = "query"))]
pub fn order(a: &str, b: &str) -> Ordering {
    let as_numbers = match (Decimal::parse(a), Decimal::parse(b)) {
        (Some(a), Some(b)) => a.compare(&b),
        (a, b) => a.is_none().cmp(&b.is_none()),
    };
    as_numbers.then_with(|| a.cmp(b))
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

    fn holds(condition: &str, value: &str) -> bool {
        condition.parse::<Condition>().unwrap().holds(Some(value))
    }

    #[test]
    fn only_plain_numbers_compare_as_numbers() {
        assert!(holds("n > 9", "10") && holds("n<-1.5", "-2") && holds("n>=1.50", "1.5"));
        assert!(holds("n>9007199254740992", "9007199254740993"));
        assert!(holds("commit<2", "1e5") && !holds("commit=100000", "1e5"));
        assert!(holds("n!=1", "1.0") && holds("name~a=b", "xa=by"));
        let mut values = ["b", "10", "1e5", "9", "-3", "09"];
        values.sort_by(|a, b| order(a, b));
        assert_eq!(values, ["-3", "09", "9", "10", "1e5", "b"]);
    }

    #[test]
    fn a_missing_value_only_differs() {
        for operator in Operator::ALL.map(Operator::symbol) {
            let condition: Condition = format!("a{operator}1").parse().unwrap();
            assert_eq!(condition.holds(None), operator == "!=");
            assert_eq!(condition.holds_for_names(&[]), operator == "!=");
        }
    }

    #[test]
    fn the_start_of_a_time_is_a_period() {
        let expected = [
            ("=", true),
            ("<=", true),
            (">=", true),
            ("<", false),
            (">", false),
        ];
        for (operator, expected) in expected {
            for period in ["2026", "2026-12-10", "2026-12-10 03:04"] {
                let condition = format!("captured_at{operator}{period}");
                assert_eq!(holds(&condition, "2026-12-10T03:04:05Z"), expected);
            }
        }
    }

    #[test]
    fn malformed_conditions_are_refused() {
        for text in [
            "",
            "a",
            "=1",
            "a=",
            "a==1",
            "a<>1",
            "a!1",
            "captured_at>today",
        ] {
            assert!(text.parse::<Condition>().is_err(), "{text}");
        }
    }
}
