//! Why a JSON file cannot be read.

use std::fmt;

use serde::Deserialize;

/// What was read from JSON, or why it could not be.
pub type Parsed<T = ()> = Result<T, JsonFault>;

#[derive(Debug, PartialEq, Eq)]
pub struct JsonFault {
    pub byte: Option<usize>,
    pub problem: String,
}

impl JsonFault {
    /// For JSON that is well formed but does not hold what it should.
    pub fn content(problem: impl Into<String>) -> Self {
        Self {
            byte: None,
            problem: problem.into(),
        }
    }

    pub fn cut_off(byte: usize) -> Self {
        Self {
            byte: Some(byte),
            problem: "cut off".into(),
        }
    }
}

impl fmt::Display for JsonFault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.problem)?;
        self.byte
            .map_or(Ok(()), |byte| write!(f, " at byte {byte}"))
    }
}

/// `serde_json`, with the place of an error as a byte.
pub fn from_json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, JsonFault> {
    serde_json::from_str(text).map_err(|error| {
        if error.is_eof() {
            return JsonFault::cut_off(text.len());
        }
        let line_start: usize = text
            .split_inclusive('\n')
            .take(error.line().saturating_sub(1))
            .map(str::len)
            .sum();
        let message = error.to_string();
        let cause: String = message
            .split(" at line ")
            .next()
            .unwrap_or_default()
            .chars()
            .take(200)
            .collect();
        JsonFault {
            byte: Some((line_start + error.column()).saturating_sub(1)),
            problem: format!("malformed ({cause})"),
        }
    })
}

/// A number from a file as a narrower type.
pub fn narrow<T: TryFrom<i64>>(value: i64, what: &str) -> Result<T, JsonFault> {
    T::try_from(value).map_err(|_| JsonFault::content(format!("malformed ({what} is {value})")))
}
