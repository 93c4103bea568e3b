//! Walks JSON text and hands over lists of integers as they are met, with no tree in between.
//!
//! This is the plain, complete reading. [`CompactReader`] takes the usual items faster, and leaves
//! all others to it.

use std::io::Read;

use serde::de::{DeserializeOwned, IgnoredAny};

use super::compact::CompactReader;
use super::fault::{JsonFault, Parsed};
use super::unread::UnreadValues;
use super::window::TextWindow;

pub struct JsonScanner<'a> {
    text: TextWindow<'a>,
    compact: CompactReader,
    unread: &'a mut UnreadValues,
}

impl<'a> JsonScanner<'a> {
    /// Reads a text that is one object, calling `member` with each key. It must take the key's
    /// value.
    pub fn document(
        text: &'a mut dyn Read,
        unread: &'a mut UnreadValues,
        member: impl FnMut(&mut Self, &str) -> Parsed,
    ) -> Parsed {
        let mut scanner = Self {
            text: TextWindow::new(text),
            compact: CompactReader::default(),
            unread,
        };
        scanner.object(member)?;
        if scanner.peek().is_some() {
            Err(scanner.expected("the end of the file"))
        } else {
            Ok(())
        }
    }

    pub fn object(&mut self, mut member: impl FnMut(&mut Self, &str) -> Parsed) -> Parsed {
        self.sequence(b'{', b'}', |scanner| {
            let key: String = scanner.value()?;
            scanner.expect(b':')?;
            member(scanner, &key)
        })
    }

    /// A list, or the `null` that stands for an empty one. `item` must take one item or more.
    pub fn list(&mut self, item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        if self.peek() == Some(b'n') {
            while self.text.rest().len() < "null".len() && self.text.read_more() {}
            if self.skip_exactly(b"null") {
                return Ok(());
            }
        }
        self.sequence(b'[', b']', item)
    }

    /// A list of integers.
    pub fn integers(&mut self, out: &mut Vec<i64>) -> Parsed {
        self.list(|scanner| scanner.some_integers(out))
    }

    /// Items of a list of integers: at least one, and at most a window of them.
    pub fn some_integers(&mut self, out: &mut Vec<i64>) -> Parsed {
        self.compact_items(|[values]| out.extend(values));
        out.push(self.integer()?);
        Ok(())
    }

    /// A list of rows of `N` integers. Any further fields of a row are counted as unread.
    pub fn rows<const N: usize>(&mut self, mut take: impl FnMut([i64; N])) -> Parsed {
        self.list(|scanner| scanner.some_rows(&mut take))
    }

    /// Items of a list of rows: at least one, and at most a window of them.
    pub fn some_rows<const N: usize>(&mut self, mut take: impl FnMut([i64; N])) -> Parsed {
        self.some_columns(|columns: [&[i64]; N]| {
            (0..columns[0].len()).for_each(|row| take(columns.map(|column| column[row])))
        })
    }

    /// The same, handed over as the columns of a few rows at a time.
    pub fn some_columns<const N: usize>(&mut self, mut take: impl FnMut([&[i64]; N])) -> Parsed {
        const { assert!(N > 1, "compact items of one field have no brackets") };
        self.compact_items(&mut take);
        take(self.row()?.each_ref().map(std::slice::from_ref));
        Ok(())
    }

    /// Takes the items before the first that is not compact, or is the last of the list or the
    /// window.
    fn compact_items<const N: usize>(&mut self, mut take: impl FnMut([&[i64]; N])) {
        loop {
            let (text, start) = self.text.with_scanned();
            let (length @ 1.., columns) = self.compact.read(text, start) else {
                return;
            };
            take(columns);
            self.text.advance(length);
        }
    }

    fn row<const N: usize>(&mut self) -> Parsed<[i64; N]> {
        self.expect(b'[')?;
        let mut row = [0; N];
        for (n, field) in row.iter_mut().enumerate() {
            if n > 0 {
                self.expect(b',')?;
            }
            *field = self.integer()?;
        }
        self.end_of_list()?;
        Ok(row)
    }

    /// Skips and counts the items left in a list.
    pub fn end_of_list(&mut self) -> Parsed {
        while self.take(b',') {
            self.unread.add_fields(1);
            self.skip()?;
        }
        self.expect(b']')
    }

    /// An integer. One that needs all 64 bits keeps them.
    pub fn integer(&mut self) -> Parsed<i64> {
        let is_negative = self.take(b'-');
        let digits = loop {
            let rest = self.text.rest();
            let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if digits < rest.len() || !self.text.read_more() {
                break digits;
            }
        };
        let add_digit =
            |sum: u64, digit: &u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
        let magnitude = self.text.rest()[..digits].iter().try_fold(0, add_digit);
        let magnitude = magnitude
            .filter(|_| digits > 0)
            .ok_or_else(|| self.expected("a 64-bit integer"))?;
        let value = if is_negative {
            0i64.checked_sub_unsigned(magnitude)
        } else {
            Some(magnitude as i64)
        };
        let value = value.ok_or_else(|| self.expected("a 64-bit integer"))?;
        self.text.advance(digits);
        Ok(value)
    }

    /// Any value, through `serde_json`.
    pub fn value<T: DeserializeOwned>(&mut self) -> Parsed<T> {
        self.peek();
        loop {
            let available = self.text.rest().len();
            let mut values = serde_json::Deserializer::from_slice(self.text.rest()).into_iter();
            let (found, length) = (values.next(), values.byte_offset());
            let may_go_on = match &found {
                Some(Ok(_)) => length == available,
                // In a value that it skips, `serde_json` takes a cut number such as `1.` for damage.
                Some(Err(error)) => {
                    error.is_eof() || b"+-.eE".contains(&self.text.rest()[available - 1])
                }
                None => true,
            };
            if may_go_on && self.text.read_more() {
                continue;
            }
            return match found {
                Some(Ok(value)) => {
                    self.text.advance(length);
                    Ok(value)
                }
                _ if may_go_on => Err(JsonFault::cut_off(self.text.position() + available)),
                _ => Err(self.expected("another kind of value")),
            };
        }
    }

    /// Skips `text`, if that comes next and lies within the window.
    pub fn skip_exactly(&mut self, text: &[u8]) -> bool {
        let is_next = self.text.rest().starts_with(text);
        if is_next {
            self.text.advance(text.len());
        }
        is_next
    }

    /// Runs `read`, and returns the text that it took. That is empty if the window has moved on.
    pub fn text_of(&mut self, read: impl FnOnce(&mut Self) -> Parsed) -> Parsed<&[u8]> {
        let start = self.text.position();
        read(self)?;
        Ok(self.text.since(start).unwrap_or_default())
    }

    /// Skips a value that says nothing new.
    pub fn skip(&mut self) -> Parsed {
        self.value::<IgnoredAny>().map(drop)
    }

    /// Skips the value of a key that is not known, and counts it.
    pub fn skip_unknown(&mut self, key: &str) -> Parsed {
        self.unread.add_key(key, 1);
        self.skip()
    }

    /// The next byte that is not white space.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.rest().first().copied() {
                Some(byte) if byte.is_ascii_whitespace() => self.text.advance(1),
                None if self.text.read_more() => {}
                next => return next,
            }
        }
    }

    pub fn expect(&mut self, byte: u8) -> Parsed {
        if self.take(byte) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{}`", char::from(byte))))
        }
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.text.advance(usize::from(found));
        found
    }

    fn sequence(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Parsed,
    ) -> Parsed {
        self.expect(open)?;
        if self.take(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.take(b',') {
                return self.expect(close);
            }
        }
    }

    #[cold]
    fn expected(&self, what: &str) -> JsonFault {
        if self.text.rest().is_empty() {
            return JsonFault::cut_off(self.text.position());
        }
        JsonFault {
            byte: Some(self.text.position()),
            problem: format!("malformed (expected {what})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan_rows(text: &str) -> Parsed<Vec<[i64; 3]>> {
        let mut rows = Vec::new();
        JsonScanner::document(
            &mut text.as_bytes(),
            &mut UnreadValues::default(),
            |scanner, _| scanner.rows(|row| rows.push(row)),
        )
        .map(|()| rows)
    }

    fn scan_integers(text: &str) -> Parsed<Vec<i64>> {
        let mut values = Vec::new();
        JsonScanner::document(
            &mut text.as_bytes(),
            &mut UnreadValues::default(),
            |scanner, _| scanner.integers(&mut values),
        )
        .map(|()| values)
    }

    fn any_integer(rng: &mut fastrand::Rng) -> i64 {
        let digits = if rng.u8(..8) == 0 {
            rng.u32(1..19)
        } else {
            rng.u32(1..5)
        };
        rng.i64(..).rem_euclid(10i64.pow(digits)) * if rng.u8(..60) == 0 { -1 } else { 1 }
    }

    #[test]
    fn compact_and_indented_text_give_the_numbers_written() {
        let mut rng = fastrand::Rng::with_seed(5);
        for count in 0..200 {
            let rows: Vec<[i64; 3]> = (0..count)
                .map(|_| [(); 3].map(|()| any_integer(&mut rng)))
                .collect();
            let (nested, flat) = (
                serde_json::json!({ "a": rows }),
                serde_json::json!({ "a": rows.as_flattened() }),
            );
            for text in [
                format!("{nested}"),
                format!("{nested:#}").replace('\n', "\r\n"),
            ] {
                assert_eq!(scan_rows(&text).unwrap(), rows);
            }
            for text in [format!("{flat}"), format!("{flat:#}")] {
                assert_eq!(scan_integers(&text).unwrap(), rows.as_flattened());
            }
        }
    }

    /// A space after each bracket and comma keeps the vector code away, so the plain code is the
    /// reference.
    #[test]
    fn vector_and_plain_code_agree_on_damaged_text() {
        let mut rng = fastrand::Rng::with_seed(6);
        let spaced = |text: &str| text.replace(',', ", ").replace('[', "[ ");
        for _ in 0..3000 {
            let rows: Vec<[i64; 3]> = (0..20)
                .map(|_| [(); 3].map(|()| any_integer(&mut rng)))
                .collect();
            let mut damage = |json: serde_json::Value| {
                let mut text = json.to_string();
                let at = rng.usize(5..text.len());
                text.replace_range(
                    at..=at,
                    ["", ",", "[", "]", "7", ".", ":", "/", "é", " "][rng.usize(..10)],
                );
                text
            };
            let text = damage(serde_json::json!({ "a": rows }));
            assert_eq!(
                scan_rows(&text).ok(),
                scan_rows(&spaced(&text)).ok(),
                "{text}"
            );
            let text = damage(serde_json::json!({ "a": rows.as_flattened() }));
            assert_eq!(
                scan_integers(&text).ok(),
                scan_integers(&spaced(&text)).ok(),
                "{text}"
            );
        }
    }

    #[test]
    fn a_fault_names_its_byte() {
        assert_eq!(
            scan_rows(r#"{"a":[[1,2,3],[4,"#).unwrap_err().to_string(),
            "cut off at byte 17"
        );
        assert_eq!(
            scan_rows(r#"{"a":[[1,2.5,3]]}"#).unwrap_err().to_string(),
            "malformed (expected `,`) at byte 10"
        );
        assert_eq!(
            scan_rows(r#"{"a":[[1,2,99999999999999999999]]}"#)
                .unwrap_err()
                .byte,
            Some(11)
        );
    }

    #[test]
    fn null_is_an_empty_list_and_further_fields_are_passed_over() {
        assert_eq!(
            scan_rows(r#"{"a":null,"b":[[1,2,3,"x",[4]]]}"#).unwrap(),
            [[1, 2, 3]]
        );
    }

    #[test]
    fn a_window_may_end_anywhere_in_a_skipped_value() {
        for padding in 0..400 {
            let spaces = " ".repeat(padding);
            let text = format!(r#"{{"a":{spaces}[[1,2,3,[-1.5e+3,2E-1,true,"\u00e9"]],[4,5,6]]}}"#);
            assert_eq!(scan_rows(&text).unwrap(), [[1, 2, 3], [4, 5, 6]]);
        }
    }

    #[test]
    fn deep_nesting_in_an_unknown_key_does_not_overflow_the_stack() {
        let text = format!(r#"{{"a":{}"#, "[".repeat(1 << 20));
        assert_eq!(
            JsonScanner::document(
                &mut text.as_bytes(),
                &mut UnreadValues::default(),
                |scanner, _| scanner.skip()
            ),
            Err(JsonFault::cut_off(text.len()))
        );
    }
}
