//! Splits a line into cells.
//!
//! rocprofv3 quotes kernel names but does not escape the quotes in them, which would derail a CSV
//! parser for the rest of the file. So each line is split by itself, and one that is not valid CSV
//! is taken apart from both ends.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr;

use super::numbers::plain_integer;

/// Where a cell lies in the text of its row.
#[derive(Clone, Copy)]
pub struct Cell {
    start: u32,
    end: u32,
    /// Its value if it has only digits, and negative otherwise.
    integer: i64,
}

impl Cell {
    /// The limit on the length of a line keeps the range within 32 bits.
    fn new(text: &str, range: Range<usize>) -> Self {
        Self {
            start: range.start as u32,
            end: range.end as u32,
            integer: plain_integer(&text.as_bytes()[range]).unwrap_or(-1),
        }
    }

    pub fn text(self, row: &str) -> &str {
        &row[self.start as usize..self.end as usize]
    }

    pub fn plain_integer(self) -> Option<i64> {
        (self.integer >= 0).then_some(self.integer)
    }
}

/// Lays the texts of a row's cells end to end.
pub fn join(texts: Vec<Cow<str>>) -> (String, Vec<Cell>) {
    let (mut row, mut cells) = (String::new(), Vec::with_capacity(texts.len()));
    for text in texts {
        let start = row.len();
        row.push_str(&text);
        cells.push(Cell::new(&row, start..row.len()));
    }
    (row, cells)
}

/// Appends the `count` cells that [`split_row`] gives, without copying their text. Returns false
/// if the line is no such row in valid CSV, or has a quote within a cell.
pub fn split_in_place(line: &str, separator: u8, count: usize, cells: &mut Vec<Cell>) -> bool {
    let (wanted, mut is_plain) = (cells.len() + count, true);
    let scanned = scan(line.as_bytes(), separator, |range, has_quotes| {
        if cells.len() < wanted {
            is_plain &= !has_quotes;
            cells.push(Cell::new(line, range));
        } else {
            is_plain &= range.is_empty();
        }
    });
    scanned.is_some() && is_plain && cells.len() == wanted
}

/// Exactly `count` cells, or `None`. The cell at `free_text` may break the rules of CSV.
pub fn split_row(
    line: &str,
    separator: u8,
    count: usize,
    free_text: Option<usize>,
) -> Option<Vec<Cow<'_, str>>> {
    if let Some(mut cells) = split(line, separator)
        && let Some(extra) = cells.get(count..)
        && extra.iter().all(|cell| cell.is_empty())
    {
        cells.truncate(count);
        return Some(cells);
    }
    split_around(line, char::from(separator), count, free_text?)
}

/// Takes cells off both ends of the line. What remains is the quoted cell at `free_text`.
fn split_around(
    line: &str,
    separator: char,
    count: usize,
    free_text: usize,
) -> Option<Vec<Cow<'_, str>>> {
    let mut before: Vec<_> = line.splitn(free_text + 1, separator).collect();
    let mut after: Vec<_> = before
        .pop()?
        .rsplitn(count - free_text, separator)
        .collect();
    let text = after.pop()?.trim().strip_prefix('"')?.strip_suffix('"')?;

    let unquote = |cell| Cow::Borrowed(str::trim(cell).trim_matches('"'));
    let mut cells: Vec<_> = before.into_iter().map(unquote).collect();
    cells.push(text.into());
    cells.extend(after.into_iter().rev().map(unquote));
    (cells.len() == count).then_some(cells)
}

/// The cells of a line, or `None` if it is not valid CSV.
pub fn split(line: &str, separator: u8) -> Option<Vec<Cow<'_, str>>> {
    let mut cells = Vec::new();
    scan(line.as_bytes(), separator, |range, has_quotes| {
        let text = &line[range];
        cells.push(if has_quotes {
            unescape(text)
        } else {
            text.into()
        });
    })?;
    Some(cells)
}

fn unescape(text: &str) -> Cow<'_, str> {
    // Only a C++ literal operator has two quotes in a row. Escaped, it has four.
    if text.contains("operator\"\"") && !text.contains("operator\"\"\"\"") {
        text.into()
    } else {
        text.replace("\"\"", "\"").into()
    }
}

/// Visits the range of each cell's text, and whether that has doubled quotes. Returns `None` if the
/// line is not valid CSV.
fn scan(line: &[u8], separator: u8, mut visit: impl FnMut(Range<usize>, bool)) -> Option<()> {
    let after_spaces = |at: usize| at + line[at..].iter().take_while(|&&it| it == b' ').count();
    let next_quote = |from: usize| Some(from + memchr(b'"', &line[from..])?);
    let mut at = 0;
    loop {
        let start = after_spaces(at);
        if line.get(start) == Some(&b'"') {
            let first_quote = next_quote(start + 1)?;
            let mut end = first_quote;
            while line.get(end + 1) == Some(&b'"') {
                end = next_quote(end + 2)?;
            }
            visit(start + 1..end, end != first_quote);
            at = after_spaces(end + 1);
        } else {
            // Such a cell is a short number, for which a plain loop beats `memchr`.
            let length = line[start..].iter().position(|&byte| byte == separator);
            at = length.map_or(line.len(), |length| start + length);
            visit(start..at, false);
        }
        match line.get(at) {
            None => return Some(()),
            Some(&next) if next == separator => at += 1,
            Some(_) => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_the_same_with_its_quotes_escaped_or_not() {
        let names = [
            r#"f<"a">(int, int)"#,
            r#"f<"a","b">"#,
            r#"ends with ""#,
            r#"operator""_k(char)"#,
            r#"a",1,"b"#,
        ];
        for name in names {
            for written in [name.to_owned(), name.replace('"', "\"\"")] {
                let line = format!("1,\"Agent 2\",\"{written}\",\"SQ_WAVES\",64");
                assert_eq!(
                    split_row(&line, b',', 5, Some(2)).unwrap(),
                    ["1", "Agent 2", name, "SQ_WAVES", "64"]
                );
            }
        }
    }

    #[test]
    fn a_row_that_is_split_in_place_has_the_same_cells() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut rows = 0;
        for _ in 0..20_000 {
            let parts = [",", ",", "\"", "\"a,b\"", " ", "7", "µ"];
            let line: String = (0..random.usize(..9))
                .map(|_| parts[random.usize(..parts.len())])
                .collect();
            let mut cells = Vec::new();
            if split_in_place(&line, b',', 3, &mut cells) {
                let texts = Vec::from_iter(cells.iter().map(|cell| cell.text(&line)));
                assert_eq!(split_row(&line, b',', 3, Some(1)).unwrap(), texts, "{line}");
                let integers = cells.iter().map(|cell| cell.plain_integer());
                assert!(integers.eq(texts.iter().map(|text| text.parse().ok())));
                rows += 1;
            }
        }
        assert!(rows > 1000, "{rows}");
    }

    #[test]
    fn a_row_cut_off_in_or_after_its_name_is_refused() {
        for line in [r#"1,"f(int, int, int"#, r#"1,"f(int, int, int)",2"#, "1"] {
            assert_eq!(split_row(line, b',', 4, Some(1)), None, "{line}");
        }
    }
}
