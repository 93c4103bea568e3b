//! A condition on a label or a fact of a capture, as `--where` takes it.

use std::fmt;
use std::str::FromStr;

use super::label_order;
use crate::{Error, Result};

pub const KERNEL: &str = "kernel";
const CAPTURED_AT: &str = "captured_at";

/// Every operator starts with one of these.
const OPERATOR_STARTS: [char; 5] = ['=', '!', '<', '>', '~'];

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
/// | `<`, `<=`, `>`, `>=` | is less or greater: `9 < 10`, `b9 < b10`, `2026-9-30 < 2026-10-01` |
/// | `~` | contains the text |
///
/// Two plain decimals compare as numbers. Other values compare as text in which each run of digits
/// counts as one number.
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
        let ordering = || label_order::compare(value, &self.value);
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
                "`{text}` is not a condition. Write a key, one of = != < <= > >= ~, and a value, \
                 in quotes: 'date>=2026-12-10'"
            ))
        };
        let start = text.find(OPERATOR_STARTS).ok_or_else(malformed)?;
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
        if let Some(advice) = advice_on_sql_habit(operator, &value) {
            return Err(Error::Usage(format!("`{text}`: {advice}")));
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

/// Quotes or a second condition would be taken as part of the value. `=` and `~` then match nothing,
/// which the user sees. The other operators would select the wrong captures.
fn advice_on_sql_habit(operator: Operator, value: &str) -> Option<&'static str> {
    let is_quoted = |quote| value.starts_with(quote) && value.ends_with(quote);
    let is_conjunction = |word: &str| matches!(&*word.to_lowercase(), "and" | "or" | "&&" | "||");
    let may_be_joined = match operator {
        Operator::Equal | Operator::Contains => return None,
        // A kernel's name or a compiler's flags can hold `<`, `>` and `=` of their own.
        Operator::NotEqual => value.split(' ').any(is_conjunction),
        _ => true,
    };
    if may_be_joined && value.contains(OPERATOR_STARTS) {
        Some("give each condition by itself; all of them must hold")
    } else if is_quoted('\'') || is_quoted('"') {
        Some("leave out the quotes around the value")
    } else {
        None
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let symbol = self.operator.symbol();
        write!(formatter, "{}{symbol}{}", self.key, self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(condition: &str, value: &str) -> bool {
        condition.parse::<Condition>().unwrap().holds(Some(value))
    }

    #[test]
    fn numbers_compare_as_numbers_also_within_text() {
        assert!(holds("n > 9", "10") && holds("n<-1.5", "-2") && holds("n>=1.50", "1.5"));
        assert!(holds("n>9007199254740992", "9007199254740993"));
        assert!(holds("commit<2", "1e5") && !holds("commit=100000", "1e5"));
        assert!(holds("n!=1", "1.0") && holds("name~a=b", "xa=by"));
        assert!(holds("build>b9", "b10") && holds("date>=2026-9-30", "2026-09-30"));
        assert!(!holds("date<2026-9-1", "2026-10-01"));
    }

    #[test]
    fn only_what_could_select_the_wrong_captures_is_taken_for_sql() {
        assert!(holds("a='x'", "'x'") && holds("a=x and b=y", "x and b=y"));
        assert!(holds("kernel!=f<a, b<c>>", "g") && holds("a!=this or that", "other"));
        assert!(holds("flags!=-DN=1", "-DN=2"));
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
            "date>='2026-12-10'",
            "config!=\"fp8\"",
            "date>=2026-12-10,config=fp8",
            "config!=fp8 AND date>1",
        ] {
            assert!(text.parse::<Condition>().is_err(), "{text}");
        }
    }
}
