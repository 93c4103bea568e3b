//! `json_extract_string`, for `events.detail` and `captures.row_counts`.

use std::fmt;

use polars::prelude::Expr;
use serde::Deserializer as _;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::errors::unsupported;
use super::row_functions::per_row;
use super::sql_type::SqlType;
use super::value::TypedExpr;
use crate::Result;

/// The path is `key` or `$.key.key`.
pub fn extract_string(json: Expr, path: &str) -> Result<TypedExpr> {
    let keys: Vec<_> = match path.strip_prefix("$.") {
        Some(keys) if !keys.contains(['[', '*', '"']) => keys.split('.').collect(),
        None if !path.starts_with(['$', '/']) => vec![path],
        _ => Vec::new(),
    };
    if keys.is_empty() || keys.contains(&"") {
        return unsupported(format!("the path '{path}'"), "write 'key' or '$.key.key'");
    }
    let keys: Vec<_> = keys.into_iter().map(str::to_owned).collect();
    Ok(per_row(vec![json], SqlType::Text, move |row| {
        field(row.text(0), &keys).map_err(|error| format!("not JSON: {error}"))
    }))
}

fn field(json: &str, keys: &[String]) -> serde_json::Result<Option<String>> {
    // This also refuses nesting too deep for `compact` to follow.
    serde_json::from_str::<serde_json::Value>(json)?;
    let mut value: &RawValue = serde_json::from_str(json)?;
    for key in keys {
        let is_object = value.get().starts_with('{');
        let members = if is_object {
            members(value)?
        } else {
            Vec::new()
        };
        match members.into_iter().find(|(name, _)| name == key) {
            Some((_, member)) => value = member,
            None => return Ok(None),
        }
    }
    match value.get() {
        "null" => Ok(None),
        quoted if quoted.starts_with('"') => serde_json::from_str(quoted),
        _ => compact(value).map(Some),
    }
}

/// The value as DuckDB writes it: without spaces, keys in their order, integers with every digit.
fn compact(value: &RawValue) -> serde_json::Result<String> {
    let text = value.get();
    let mut parts = Vec::new();
    Ok(match text.chars().next() {
        Some('{') => {
            for (name, member) in members(value)? {
                parts.push(format!(
                    "{}:{}",
                    serde_json::to_string(&name)?,
                    compact(member)?
                ));
            }
            format!("{{{}}}", parts.join(","))
        }
        Some('[') => {
            for item in serde_json::from_str::<Vec<&RawValue>>(text)? {
                parts.push(compact(item)?);
            }
            format!("[{}]", parts.join(","))
        }
        Some('"') => serde_json::to_string(&serde_json::from_str::<String>(text)?)?,
        _ => match text.parse() {
            Ok(float) if text.contains(['.', 'e', 'E']) => float_text(float),
            _ => text.to_owned(),
        },
    })
}

fn float_text(float: f64) -> String {
    if float != 0.0 && !(1e-6..1e21).contains(&float.abs()) {
        format!("{float:e}")
    } else if float.fract() == 0.0 {
        format!("{float}.0")
    } else {
        float.to_string()
    }
}

/// An object's members in their order, with repeated keys. A map would keep neither.
fn members(object: &RawValue) -> serde_json::Result<Vec<(String, &RawValue)>> {
    struct MemberList;

    impl<'a> Visitor<'a> for MemberList {
        type Value = Vec<(String, &'a RawValue)>;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("an object")
        }

        fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    serde_json::Deserializer::from_str(object.get()).deserialize_map(MemberList)
}
