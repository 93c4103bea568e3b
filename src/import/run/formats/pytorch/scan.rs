//! Steps through a piece of a trace's text: the members of the outer object, and the events in one
//! of them. `serde_json` parses each value.
//!
//! After a value that cannot be parsed, the scan goes on at the next event. Kineto does not escape
//! the quotes in a user's name for a range, so whole traces have such values too.

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::devices::DeviceProperties;
use super::event::Event;
use super::numbers;
use super::records::{Record, RecordMaker};

/// For one event, or one other member of the outer object. An operator on thousands of tensors
/// takes some hundred KiB.
pub const MAX_VALUE_BYTES: usize = 16 << 20;

pub const EVENTS_KEY: &str = "\"traceEvents\"";
pub const DEVICES_KEY: &str = "\"deviceProperties\"";
const BASE_TIME_KEY: &str = "\"baseTimeNanoseconds\"";

/// An event starts with one of these, as Kineto writes it or with its keys sorted.
const FIRST_KEYS: [&str; 4] = ["\"ph\"", "\"name\"", "\"cat\"", "\"args\""];

/// Room for the comma, white space and first key around an event's opening brace.
const EVENT_START_BYTES: usize = 256;

/// What comes next in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Start,
    Members,
    Events,
    /// The rest of a damaged value.
    Damage,
    End,
}

pub enum Item {
    Member(Member),
    Record(Record),
    Fault { offset: usize, cause: Fault },
}

/// The members of the outer object that are read. The others can hold a process's environment.
pub enum Member {
    SchemaVersion,
    Events,
    Devices(Vec<DeviceProperties>),
    BaseTime(i64),
    Host(String),
}

pub enum Fault {
    Malformed,
    TooLarge,
    CutOff,
}

/// Where a scan stopped.
pub struct ScanEnd {
    /// The text from here on has to be scanned again, with what follows it.
    pub consumed: usize,
    pub position: Position,
}

/// Whether the brace at `at` seems to open an event that follows another. In sound JSON no string
/// can look like that, but an object in a list within an event can.
pub fn starts_event(text: &[u8], at: usize) -> bool {
    let (before, after) = (&text[..at], text[at + 1..].trim_ascii_start());
    before.trim_ascii_end().ends_with(b",")
        && FIRST_KEYS
            .iter()
            .any(|key| after.starts_with(key.as_bytes()))
}

/// The offset at which parsing failed. It is the text's length if the text ended too soon.
struct FailedAt(usize);

pub struct Scanner<'a> {
    text: &'a str,
    is_last: bool,
    at: usize,
    position: Position,
    /// The furthest offset at which parsing has failed.
    failed_until: usize,
    maker: RecordMaker,
    /// Those of the last step.
    items: VecDeque<Item>,
}

impl Iterator for Scanner<'_> {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        while self.items.is_empty() && self.step() {}
        self.items.pop_front()
    }
}

impl<'a> Scanner<'a> {
    /// `is_last` says that no text follows.
    pub fn new(text: &'a str, position: Position, is_last: bool) -> Self {
        Self {
            text,
            is_last,
            at: 0,
            position,
            failed_until: 0,
            maker: RecordMaker::default(),
            items: VecDeque::new(),
        }
    }

    pub fn end(self) -> ScanEnd {
        ScanEnd {
            consumed: self.at,
            position: self.position,
        }
    }

    /// Reads one value or bracket. Returns false if that takes more text.
    fn step(&mut self) -> bool {
        if self.position == Position::Damage {
            return self.skip_damage();
        }
        let rest = self.text[self.at..].trim_start_matches([',', ' ', '\n', '\r', '\t']);
        self.at = self.text.len() - rest.len();
        let start = self.at;
        let outcome = match (self.position, rest.as_bytes().first()) {
            (_, None) => return false,
            (Position::Start, Some(b'{')) | (Position::Events, Some(b']')) => {
                self.bracket(Position::Members)
            }
            (Position::Members, Some(b'}')) => self.bracket(Position::End),
            (Position::Members, _) => self.member(),
            (Position::Events, _) => self.event(),
            _ => Err(FailedAt(start)),
        };
        match outcome {
            Ok(()) => true,
            Err(FailedAt(offset)) => self.fail(start, offset),
        }
    }

    fn bracket(&mut self, next: Position) -> Result<(), FailedAt> {
        self.at += 1;
        self.position = next;
        Ok(())
    }

    fn event(&mut self) -> Result<(), FailedAt> {
        let event: Event = self.value()?;
        let items = &mut self.items;
        self.maker
            .make(&event, |it| items.push_back(Item::Record(it)));
        Ok(())
    }

    fn member(&mut self) -> Result<(), FailedAt> {
        let key: &RawValue = self.value()?;
        self.expect(':')?;
        if key.get() == EVENTS_KEY {
            self.expect('[')?;
            self.position = Position::Events;
            self.items.push_back(Item::Member(Member::Events));
            return Ok(());
        }
        let value: &RawValue = self.value()?;
        // A number may go on in the next piece of text.
        if self.at == self.text.len() {
            return Err(FailedAt(self.at));
        }
        let member = match key.get() {
            "\"schemaVersion\"" => Some(Member::SchemaVersion),
            "\"host_name\"" => serde_json::from_str(value.get()).ok().map(Member::Host),
            DEVICES_KEY => Some(Member::Devices(DeviceProperties::list(value))),
            BASE_TIME_KEY => numbers::integer(value).map(Member::BaseTime),
            _ => None,
        };
        self.items.extend(member.map(Item::Member));
        Ok(())
    }

    fn expect(&mut self, punctuation: char) -> Result<(), FailedAt> {
        let rest = self.text[self.at..].trim_ascii_start();
        let offset = self.text.len() - rest.len();
        if !rest.starts_with(punctuation) {
            return Err(FailedAt(offset));
        }
        self.at = offset + 1;
        Ok(())
    }

    fn value<T: Deserialize<'a>>(&mut self) -> Result<T, FailedAt> {
        let rest = &self.text[self.at..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter();
        match values.next() {
            Some(Ok(value)) => {
                self.at += values.byte_offset();
                Ok(value)
            }
            Some(Err(error)) if !error.is_eof() => Err(FailedAt(self.at + offset_of(&error, rest))),
            _ => Err(FailedAt(self.text.len())),
        }
    }

    /// Gives up the value at `start`, unless more text may complete it. Says whether it did.
    fn fail(&mut self, start: usize, offset: usize) -> bool {
        let cause = if offset < self.text.len() {
            Fault::Malformed
        } else if offset - start > MAX_VALUE_BYTES {
            Fault::TooLarge
        } else if self.is_last {
            Fault::CutOff
        } else {
            self.at = start;
            return false;
        };
        self.items.push_back(Item::Fault {
            offset: start,
            cause,
        });
        // A bracket that is not closed swallows sound events, so the search begins at the value's
        // start. Doing that again for the same text would take quadratic time.
        let resume = if start < self.failed_until {
            offset.saturating_sub(EVENT_START_BYTES).max(start + 1)
        } else {
            start + 1
        };
        self.at = self.text.ceil_char_boundary(resume);
        self.failed_until = self.failed_until.max(offset);
        self.position = Position::Damage;
        true
    }

    /// Moves to the next event, or to the next member that is read. Says whether there is one.
    fn skip_damage(&mut self) -> bool {
        let rest = &self.text.as_bytes()[self.at..];
        let is_key = |at: usize| {
            let keys = [EVENTS_KEY, DEVICES_KEY, BASE_TIME_KEY];
            keys.iter()
                .any(|key| rest[at..].starts_with(key.as_bytes()))
        };
        let next = memchr::memchr2_iter(b'{', b'"', rest).find_map(|at| match rest[at] {
            b'{' => starts_event(rest, at).then_some((at, Position::Events)),
            _ => is_key(at).then_some((at, Position::Members)),
        });
        let Some((skipped, position)) = next else {
            let searched = rest.len().saturating_sub(EVENT_START_BYTES);
            self.at = self.text.floor_char_boundary(self.at + searched);
            return false;
        };
        self.at += skipped;
        self.position = position;
        true
    }
}

/// `serde_json` gives only a line and a column, which counts bytes.
fn offset_of(error: &serde_json::Error, text: &str) -> usize {
    let earlier_lines = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    earlier_lines.map(str::len).sum::<usize>() + error.column()
}
