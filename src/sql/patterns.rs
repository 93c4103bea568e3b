//! LIKE, and the functions that take a regular expression.

use polars::prelude::lit;
use sqlparser::ast;

use super::errors::{invalid, unsupported};
use super::regex_dialect::{self, Pattern, literal};
use super::row_functions::per_row;
use super::sql_type::SqlType;
use super::value::TypedExpr;
use crate::{Error, Result};

/// DuckDB extracts no later group.
const MAX_GROUP: u64 = 9;

/// `None` if there is no such function, or it does not take so many arguments.
pub fn call(name: &str, arguments: &[TypedExpr]) -> Result<Option<TypedExpr>> {
    Ok(Some(match (name, arguments) {
        ("regexp_matches", [text, pattern]) => matches(text, pattern, |pattern| {
            Ok(regex_dialect::translate(pattern)?.regex)
        })?,
        ("regexp_full_match", [text, pattern]) => matches(text, pattern, |pattern| {
            Ok(format!(
                "^(?:{})$",
                regex_dialect::translate(pattern)?.regex
            ))
        })?,
        ("regexp_extract", [text, pattern]) => extract(text, pattern, 0)?,
        ("regexp_extract", [text, pattern, group]) => {
            extract(text, pattern, group.constant_count()?)?
        }
        ("regexp_replace", [text, pattern, new]) => replace(text, pattern, new, "")?,
        ("regexp_replace", [text, pattern, new, options]) => {
            replace(text, pattern, new, &options.constant_text()?)?
        }
        _ => return Ok(None),
    }))
}

/// `text LIKE pattern ESCAPE escape`, or with `any_case` ILIKE.
pub fn like(
    text: &TypedExpr,
    pattern: &TypedExpr,
    escape: Option<&ast::Value>,
    any_case: bool,
) -> Result<TypedExpr> {
    let escape = match escape {
        None => None,
        Some(ast::Value::Null) => return Ok(TypedExpr::null(SqlType::Bool)),
        Some(ast::Value::SingleQuotedString(escape)) if escape.len() <= 1 => escape.chars().next(),
        Some(_) => return invalid("ESCAPE takes one ASCII character in quotes"),
    };
    matches(text, pattern, move |pattern| {
        like_regex(pattern, escape, any_case)
    })
}

fn like_regex(pattern: &str, escape: Option<char>, any_case: bool) -> Result<String, String> {
    let mut regex = if any_case { "(?si)^" } else { "(?s)^" }.to_owned();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        let is_escape =
            |escape| character == escape || any_case && character.eq_ignore_ascii_case(&escape);
        match character {
            _ if escape.is_some_and(is_escape) => {
                let unfinished = || format!("the pattern '{pattern}' ends in its escape character");
                regex += &literal(characters.next().ok_or_else(unfinished)?);
            }
            '%' => regex += ".*",
            '_' => regex += ".",
            _ => regex += &literal(character),
        }
    }
    Ok(regex + "$")
}

/// `to_regex` translates the pattern: once if it is a constant, and else for each row.
fn matches(
    text: &TypedExpr,
    pattern: &TypedExpr,
    to_regex: impl Fn(&str) -> Result<String, String> + Send + Sync + 'static,
) -> Result<TypedExpr> {
    let text = text.clone().coerce(SqlType::Text)?;
    let regex = if let Ok(constant) = pattern.constant_text() {
        lit(to_regex(&constant).map_err(Error::Query)?)
    } else {
        let pattern = vec![pattern.clone().coerce(SqlType::Text)?];
        per_row(pattern, SqlType::Text, move |row| {
            to_regex(row.text(0)).map(Some)
        })
        .expr
    };
    Ok(TypedExpr::boolean(text.str().contains(regex, true)))
}

fn constant_pattern(pattern: &TypedExpr) -> Result<Pattern> {
    regex_dialect::translate(&pattern.constant_text()?).map_err(Error::Query)
}

/// What the group matched, and empty text if it matched nothing.
fn extract(text: &TypedExpr, pattern: &TypedExpr, group: u64) -> Result<TypedExpr> {
    if group > MAX_GROUP {
        return invalid(format!("the group is a number from 0 to {MAX_GROUP}"));
    }
    let text = text.clone().coerce(SqlType::Text)?;
    let regex = lit(constant_pattern(pattern)?.regex);
    let found = text.clone().str().extract(regex, group as usize);
    Ok(TypedExpr::new(found.fill_null(lit("")), SqlType::Text).only_if(text.is_not_null()))
}

fn replace(
    text: &TypedExpr,
    pattern: &TypedExpr,
    new: &TypedExpr,
    options: &str,
) -> Result<TypedExpr> {
    let Pattern { regex, groups } = constant_pattern(pattern)?;
    let new = regex_dialect::replacement(&new.constant_text()?, groups).map_err(Error::Query)?;
    // Without punctuation in the pattern, Polars would take it and the replacement as plain text.
    let (regex, new) = (lit(format!("(?:{regex})")), lit(new));
    let text = text.clone().coerce(SqlType::Text)?.str();
    let replaced = match options {
        "" => text.replace(regex, new, false),
        "g" => text.replace_all(regex, new, false),
        _ => {
            return unsupported(
                "an option other than 'g'",
                "write (?i) or (?s) in the pattern",
            );
        }
    };
    Ok(TypedExpr::new(replaced, SqlType::Text))
}
