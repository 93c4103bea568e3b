//! Functions of text. Positions count characters from 1.

use polars::prelude::{Expr, concat_str, lit};

use super::row_functions::{ArgumentRow, per_row};
use super::sql_type::SqlType;
use super::value::{TypedExpr, integer};
use super::{json, patterns};
use crate::{Error, Result};

/// The longest result of `repeat`, `lpad` or `rpad`.
const MAX_CHARACTERS: usize = 100_000;

/// `None` if there is no such function, or it does not take so many arguments.
pub fn call(name: &str, arguments: &[TypedExpr]) -> Result<Option<TypedExpr>> {
    let text = |index: usize| arguments[index].clone().coerce(SqlType::Text);
    let number = |index: usize| arguments[index].clone().coerce(SqlType::Int64);
    let string = |expr| TypedExpr::new(expr, SqlType::Text);

    let count = |expr: Expr| TypedExpr::new(expr.cast(SqlType::Int64.data_type()), SqlType::Int64);
    let computed = |inputs, function: fn(&ArgumentRow) -> String| {
        per_row(inputs, SqlType::Text, move |row| Ok(Some(function(&row))))
    };
    let tested = |function: fn(&str, &str) -> bool| {
        Ok::<_, Error>(per_row(
            vec![text(0)?, text(1)?],
            SqlType::Bool,
            move |row| Ok(Some(function(row.text(0), row.text(1)))),
        ))
    };
    Ok(Some(match (name, arguments.len()) {
        ("concat", 1..) => concatenated(arguments.to_vec(), "", true),
        ("concat_ws", 2..) => concatenated(
            arguments[1..].to_vec(),
            &arguments[0].constant_text()?,
            true,
        ),
        ("length" | "len", 1) => count(text(0)?.str().len_chars()),
        ("strlen", 1) => count(text(0)?.str().len_bytes()),
        ("lower", 1) => string(text(0)?.str().to_lowercase()),
        ("upper", 1) => string(text(0)?.str().to_uppercase()),
        ("reverse", 1) => string(text(0)?.str().reverse()),
        ("contains", 2) => tested(|text, part| text.contains(part))?,
        ("starts_with", 2) => tested(|text, part| text.starts_with(part))?,
        ("ends_with", 2) => tested(|text, part| text.ends_with(part))?,
        ("trim" | "ltrim" | "rtrim", 1 | 2) => {
            let (start, end) = (name != "rtrim", name != "ltrim");
            let unwanted = if arguments.len() == 2 {
                text(1)?
            } else {
                lit(" ")
            };
            per_row(vec![text(0)?, unwanted], SqlType::Text, move |row| {
                let kept = row
                    .text(0)
                    .trim_start_matches(|c| start && row.text(1).contains(c));
                Ok(Some(
                    kept.trim_end_matches(|c| end && row.text(1).contains(c))
                        .to_owned(),
                ))
            })
        }
        ("substr", 2 | 3) => {
            let length = if arguments.len() == 3 {
                number(2)?
            } else {
                integer(u32::MAX.into())
            };
            computed(vec![text(0)?, number(1)?, length], |row| {
                substring(row.text(0), row.integer(1), row.integer(2))
            })
        }
        ("left", 2) => computed(vec![text(0)?, number(1)?], |row| {
            row.text(0).chars().take(kept_length(row)).collect()
        }),
        ("right", 2) => computed(vec![text(0)?, number(1)?], |row| {
            row.text(0)
                .chars()
                .skip(row.text(0).chars().count() - kept_length(row))
                .collect()
        }),
        ("strpos" | "instr", 2) => per_row(vec![text(0)?, text(1)?], SqlType::Int64, |row| {
            Ok(Some(row.text(0).find(row.text(1)).map_or(0, |at| {
                row.text(0)[..at].chars().count() as i64 + 1
            })))
        }),
        ("replace", 3) => computed(vec![text(0)?, text(1)?, text(2)?], |row| {
            match row.text(1) {
                "" => row.text(0).to_owned(),
                old => row.text(0).replace(old, row.text(2)),
            }
        }),
        ("split_part", 3) => computed(vec![text(0)?, text(1)?, number(2)?], split_part),
        ("hex" | "to_hex", 1) => computed(vec![number(0)?], |row| format!("{:X}", row.integer(0))),
        ("repeat", 2) => per_row(vec![text(0)?, number(1)?], SqlType::Text, |row| {
            checked_length(
                row.integer(1)
                    .saturating_mul(row.text(0).chars().count() as i64),
            )
            .map(|length| Some(row.text(0).chars().cycle().take(length).collect::<String>()))
        }),
        ("lpad" | "rpad", 3) => {
            let at_start = name == "lpad";
            per_row(
                vec![text(0)?, number(1)?, text(2)?],
                SqlType::Text,
                move |row| padded(&row, at_start).map(Some),
            )
        }
        ("json_extract_string", 2) => {
            json::extract_string(text(0)?, &arguments[1].constant_text()?)?
        }
        _ => return patterns::call(name, arguments),
    }))
}

pub fn concatenated(parts: Vec<TypedExpr>, separator: &str, skip_nulls: bool) -> TypedExpr {
    let parts: Vec<_> = parts
        .into_iter()
        .map(|part| part.cast(SqlType::Text).expr)
        .collect();
    TypedExpr::new(concat_str(parts, separator, skip_nulls), SqlType::Text)
}

/// A negative start counts from the end. A negative length takes the characters before the start.
fn substring(text: &str, start: i64, length: i64) -> String {
    let first = if start < 0 {
        (text.chars().count() as i64).saturating_add(start)
    } else {
        start - 1
    };
    let other = first.saturating_add(length);
    let [from, to] = [first.min(other), first.max(other)].map(|position| position.max(0) as usize);
    text.chars().take(to).skip(from).collect()
}

/// Characters that `left` and `right` keep: a negative count is how many to drop.
fn kept_length(row: &ArgumentRow) -> usize {
    let (length, count) = (row.text(0).chars().count() as i64, row.integer(1));
    (if count < 0 { length + count } else { count }).clamp(0, length) as usize
}

fn split_part(row: &ArgumentRow) -> String {
    let (separator, number) = (row.text(1), row.integer(2));
    let parts: Vec<_> = row
        .text(0)
        .split(separator)
        .filter(|part| !(separator.is_empty() && part.is_empty()))
        .collect();
    let index = if number < 0 {
        parts.len() as i64 + number
    } else {
        number - 1
    };
    usize::try_from(index)
        .ok()
        .and_then(|index| parts.get(index))
        .map_or_else(String::new, |&part| part.to_owned())
}

fn checked_length(length: i64) -> Result<usize, String> {
    let length = length.max(0) as usize;
    if length <= MAX_CHARACTERS {
        Ok(length)
    } else {
        Err(format!("text is limited to {MAX_CHARACTERS} characters"))
    }
}

fn padded(row: &ArgumentRow, at_start: bool) -> Result<String, String> {
    let length = checked_length(row.integer(1))?;
    let text: String = row.text(0).chars().take(length).collect();
    let missing = length - text.chars().count();
    if missing > 0 && row.text(2).is_empty() {
        return Err("lpad and rpad need some text to pad with".to_owned());
    }
    let padding: String = row.text(2).chars().cycle().take(missing).collect();
    Ok(if at_start {
        padding + &text
    } else {
        text + &padding
    })
}
