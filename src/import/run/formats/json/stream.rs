//! Steps through JSON of any size. Values that fit in memory are parsed by `serde_json` from a
//! slice, which is several times as fast as from a reader.

use std::fmt::Display;
use std::io::Read;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::pieces;
use crate::Error;
use crate::import::run::parsing::Parsing;

/// Fuzzing cuts even a small file into many windows and pieces.
const WINDOW_BYTES: usize = if cfg!(fuzzing) { 1 << 11 } else { 1 << 20 };
const PIECES_PER_WINDOW: usize = 64;
const MAX_VALUE_BYTES: usize = 128 << 20;
const MAX_DEPTH: usize = 128;

/// Why reading ended early.
#[derive(Debug)]
pub enum Stop {
    Damage(String),
    Output(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Output(error)
    }
}

pub type Step<T = ()> = Result<T, Stop>;

/// Why a value is not of the type that was asked for. It was skipped, and reading can go on.
#[derive(Debug)]
pub struct Mismatch(pub String);

/// What came of parsing the next value within the window.
enum Attempt<T> {
    Parsed(T),
    Mismatch(Mismatch),
    PastWindow,
}

pub struct JsonStream<R> {
    text: R,
    /// How much is read at a time.
    window_bytes: usize,
    window: Vec<u8>,
    /// The next byte of the window to read.
    at: usize,
    /// How much of the window is parsed. It ends before a number that may go on in the next one,
    /// since `serde_json` would take `1.` for damage and `12` for all of `123`.
    parsed_length: usize,
    /// How many bytes of the text lie before the window.
    dropped: usize,
    /// Why no more text follows the window.
    end: Option<String>,
}

impl<R: Read> JsonStream<R> {
    pub fn new(text: R) -> Self {
        Self::with_window(text, WINDOW_BYTES)
    }

    fn with_window(text: R, window_bytes: usize) -> Self {
        Self {
            text,
            window_bytes,
            window: Vec::new(),
            at: 0,
            parsed_length: 0,
            dropped: 0,
            end: None,
        }
    }

    /// The first byte of the next value.
    pub fn peek(&mut self) -> Step<u8> {
        loop {
            while let Some(&byte) = self.window.get(self.at) {
                if !byte.is_ascii_whitespace() {
                    return Ok(byte);
                }
                self.at += 1;
            }
            self.read_more()?;
        }
    }

    /// Calls `visit` with each key of an object. It must read or skip the key's value.
    pub fn object(&mut self, mut visit: impl FnMut(&mut Self, &str) -> Step) -> Step {
        self.members(b'{', b'}', |json| {
            let key = json.value::<String>()?;
            let key = key.map_err(|_| json.damage("a key is not text"))?;
            json.expect(b':')?;
            visit(json, &key)
        })
    }

    /// Calls `visit` for each element of a list. It must read or skip the element.
    pub fn list(&mut self, visit: impl FnMut(&mut Self) -> Step) -> Step {
        self.members(b'[', b']', visit)
    }

    /// Calls `visit` with each element of a list, in order. Those of a list that is longer than
    /// the window are parsed a piece of the window at a time.
    pub fn values<T: DeserializeOwned + Send>(
        &mut self,
        parsing: Parsing,
        mut visit: impl FnMut(Result<T, Mismatch>) -> crate::Result<()>,
    ) -> Step {
        let mut window_start = self.dropped;
        self.list(|json| {
            visit(json.value()?)?;
            // Trying once for each window bounds the work that bad elements waste.
            if json.dropped != window_start {
                window_start = json.dropped;
                let rest = &json.window[json.at..];
                let piece_bytes = json.window_bytes / PIECES_PER_WINDOW;
                json.at += pieces::read(rest, piece_bytes, parsing, |value| visit(Ok(value)))?;
            }
            Ok(())
        })
    }

    pub fn value<T: DeserializeOwned>(&mut self) -> Step<Result<T, Mismatch>> {
        loop {
            match self.attempt()? {
                Attempt::Parsed(value) => return Ok(Ok(value)),
                Attempt::Mismatch(mismatch) => return self.skip().map(|()| Err(mismatch)),
                Attempt::PastWindow => self.read_more()?,
            }
        }
    }

    pub fn skip(&mut self) -> Step {
        self.skip_at_depth(0)
    }

    /// Skips a value, and returns its length if it is a list and 0 otherwise.
    pub fn count(&mut self) -> Step<usize> {
        if self.peek()? != b'[' {
            return self.skip().map(|()| 0);
        }
        let mut length = 0;
        self.list(|json| json.skip().map(|()| length += 1))?;
        Ok(length)
    }

    /// Checks that nothing follows.
    pub fn finish(mut self) -> Step {
        match self.peek() {
            Ok(_) => Err(self.damage("more text follows the end")),
            Err(_) if self.end.as_deref() == Some(Self::END_OF_FILE) => Ok(()),
            Err(stop) => Err(stop),
        }
    }

    const END_OF_FILE: &str = "the file ends";

    fn skip_at_depth(&mut self, depth: usize) -> Step {
        let first = self.peek()?;
        match (self.attempt::<IgnoredAny>()?, first) {
            (Attempt::Parsed(_), _) => Ok(()),
            _ if depth == MAX_DEPTH => {
                Err(self.damage(format_args!("it is nested more than {MAX_DEPTH} deep")))
            }
            (_, b'{') => self.object(|json, _| json.skip_at_depth(depth + 1)),
            (_, b'[') => self.list(|json| json.skip_at_depth(depth + 1)),
            _ => self.value::<IgnoredAny>().map(drop),
        }
    }

    fn members(&mut self, open: u8, close: u8, mut visit: impl FnMut(&mut Self) -> Step) -> Step {
        self.expect(open)?;
        if self.peek()? != close {
            visit(self)?;
            while self.peek()? == b',' {
                self.at += 1;
                visit(self)?;
            }
        }
        self.expect(close)
    }

    fn expect(&mut self, byte: u8) -> Step {
        if self.peek()? != byte {
            return Err(self.damage(format_args!("expected `{}`", char::from(byte))));
        }
        self.at += 1;
        Ok(())
    }

    fn attempt<T: DeserializeOwned>(&mut self) -> Step<Attempt<T>> {
        self.peek()?;
        let rest = &self.window[self.at..self.parsed_length];
        let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
        let cause = match values.next() {
            Some(Ok(value)) => {
                self.at += values.byte_offset();
                return Ok(Attempt::Parsed(value));
            }
            Some(Err(cause)) if !cause.is_eof() => cause,
            _ => return Ok(Attempt::PastWindow),
        };
        // Its line and column count from the start of the value.
        let message = cause.to_string();
        let what = message
            .rsplit_once(" at line ")
            .map_or(&*message, |(what, _)| what);
        let described = format!(
            "{what:.200} in the value at byte {}",
            self.dropped + self.at
        );
        if cause.is_data() {
            Ok(Attempt::Mismatch(Mismatch(described)))
        } else {
            Err(Stop::Damage(described))
        }
    }

    /// Drops what was read, and at least doubles the rest.
    fn read_more(&mut self) -> Step {
        if let Some(reason) = &self.end {
            let length = self.dropped + self.window.len();
            return Err(Stop::Damage(format!("{reason} at byte {length}")));
        }
        self.window.drain(..self.at);
        self.dropped += std::mem::take(&mut self.at);
        if self.window.len() >= MAX_VALUE_BYTES {
            let limit = MAX_VALUE_BYTES >> 20;
            return Err(self.damage(format_args!("a record is larger than {limit} MiB")));
        }
        let wanted = self.window_bytes.max(self.window.len());
        self.end = match (&mut self.text)
            .take(wanted as u64)
            .read_to_end(&mut self.window)
        {
            Ok(length) if length == wanted => None,
            Ok(_) => Some(Self::END_OF_FILE.to_owned()),
            Err(cause) => Some(cause.to_string()),
        };
        let may_go_on = |byte: &&u8| self.end.is_none() && b"0123456789+-.eE".contains(byte);
        let open_bytes = self.window.iter().rev().take_while(may_go_on).count();
        self.parsed_length = self.window.len() - open_bytes;
        Ok(())
    }

    fn damage(&self, what: impl Display) -> Stop {
        Stop::Damage(format!("{what} at byte {}", self.dropped + self.at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOW_BYTES: usize = 7;
    const TEXT: &str = r#"{"a" : [123456789012, "x", 7], "b": {"c": [[-1.5e+3, "]\"}"], null]},
                           "d": [{}, [], true]} "#;

    /// The numbers in `a`, and the length of `d`.
    fn read(text: &str) -> Step<(Vec<Option<u64>>, usize)> {
        let (mut numbers, mut length) = (Vec::new(), 0);
        let mut json = JsonStream::with_window(text.as_bytes(), WINDOW_BYTES);
        json.object(|json, key| match key {
            "a" => json.list(|json| json.value().map(|number| numbers.push(number.ok()))),
            "d" => json.count().map(|count| length = count),
            _ => json.skip(),
        })?;
        json.finish().map(|()| (numbers, length))
    }

    #[test]
    fn a_window_may_end_anywhere() {
        for padding in 0..4 * WINDOW_BYTES {
            let found = read(&(" ".repeat(padding) + TEXT)).unwrap();
            assert_eq!(found, (vec![Some(123_456_789_012), None, Some(7)], 3));
        }
    }

    #[derive(Debug, serde::Deserialize)]
    struct Element {
        id: u64,
    }

    /// The id or mismatch of each element, and how the reading ended.
    fn read_list(text: &[u8], window_bytes: usize, parsing: Parsing) -> Vec<String> {
        let mut found = Vec::new();
        let mut json = JsonStream::with_window(text, window_bytes);
        let outcome = json.values(parsing, |element: Result<Element, _>| {
            found.push(format!("{:?}", element.map(|element| element.id)));
            Ok(())
        });
        found.push(format!("{:?}", outcome.and_then(|()| json.skip())));
        found
    }

    #[test]
    fn a_list_in_pieces_reads_as_one_in_a_single_window() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100 {
            let mut list = || {
                let elements = (0..random.usize(..200)).map(|id| match random.u8(..60) {
                    0 => r#"{"id": "text"}"#.to_owned(),
                    1 => format!(r#"{{"id": {id}, "in": [{{"id": 1}}, {{"id": 2}}]}}"#),
                    2 => format!(r#"{{"µ": "µ, {{", "id": {id}}}"#),
                    3 => "123456".to_owned(),
                    _ => format!(r#"{{"id": {id}}}"#),
                });
                format!("[{}]", Vec::from_iter(elements).join(", "))
            };
            // The elements of the second list look like those of the first.
            let whole = format!("{} {}", list(), list()).into_bytes();
            let cut = &whole[..random.usize(..whole.len())];
            for text in [&whole, cut] {
                let expected = read_list(text, text.len() + 1, Parsing::OnThisThread);
                for parsing in [Parsing::OnThisThread, Parsing::InPool] {
                    let window_bytes = random.usize(1..2000);
                    assert_eq!(read_list(text, window_bytes, parsing), expected);
                }
            }
        }
    }

    #[test]
    fn text_that_is_cut_off_endless_or_followed_by_more_is_damage() {
        let cuts = (0..TEXT.trim_end().len()).map(|length| TEXT[..length].to_owned());
        let deep = format!("{{\"b\": {}", "[".repeat(1000));
        for text in cuts.chain([deep, format!("{TEXT} x")]) {
            assert!(matches!(read(&text), Err(Stop::Damage(_))), "{text}");
        }
    }
}
