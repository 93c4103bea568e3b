//! Splits a line into cells.
//!
//! rocprofv3 quotes kernel names but does not escape the quotes in them, which would derail a CSV
//! parser for the rest of the file. So each line is split by itself, and one that is not valid CSV
//! is taken apart from both ends.

use std::borrow::Cow;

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
    let (mut cells, mut rest) = (Vec::with_capacity(24), line);
    loop {
        let cell;
        rest = without_spaces(rest);
        (cell, rest) = match rest.strip_prefix('"') {
            Some(quoted) => quoted_cell(quoted)?,
            None => {
                // Such a cell is a short number, for which a plain loop beats `memchr`.
                let end = rest.bytes().position(|byte| byte == separator);
                let (cell, after) = rest.split_at(end.unwrap_or(rest.len()));
                (cell.into(), after)
            }
        };
        cells.push(cell);
        match rest.as_bytes().first() {
            None => return Some(cells),
            Some(&next) if next == separator => rest = &rest[1..],
            Some(_) => return None,
        }
    }
}

/// Takes what follows an opening quote. Returns the cell's text, and what follows the cell.
fn quoted_cell(quoted: &str) -> Option<(Cow<'_, str>, &str)> {
    let mut end = memchr::memchr(b'"', quoted.as_bytes())?;
    let first_quote = end;
    while quoted[end + 1..].starts_with('"') {
        end += 2 + memchr::memchr(b'"', &quoted.as_bytes()[end + 2..])?;
    }
    let text = &quoted[..end];
    // Only a C++ literal operator has two quotes in a row. Escaped, it has four.
    let is_literal = || text.contains("operator\"\"") && !text.contains("operator\"\"\"\"");
    let cell = if end == first_quote || is_literal() {
        text.into()
    } else {
        text.replace("\"\"", "\"").into()
    };
    Some((cell, without_spaces(&quoted[end + 1..])))
}

fn without_spaces(text: &str) -> &str {
    &text[text.bytes().take_while(|&byte| byte == b' ').count()..]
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
    fn a_row_cut_off_in_or_after_its_name_is_refused() {
        for line in [r#"1,"f(int, int, int"#, r#"1,"f(int, int, int)",2"#, "1"] {
            assert_eq!(split_row(line, b',', 4, Some(1)), None, "{line}");
        }
    }
}
