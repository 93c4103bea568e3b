//! The names of all functions, by the part of the planner that translates them.

use sqlparser::ast::{Expr, Function};

use super::errors::{USE_DUCKDB, invalid, unsupported};
use super::syntax::same_name;
use crate::Result;
use crate::schema::suggest;

/// Functions of numbers and of NULL.
#[rustfmt::skip]
pub const SCALAR_FUNCTIONS: &[&str] = &[
    "abs", "cbrt", "ceil", "ceiling", "coalesce", "cos", "exp", "floor", "greatest", "if", "ifnull",
    "isfinite", "isinf", "isnan", "least", "ln", "log", "log10", "log2", "mod", "nullif", "pi",
    "pow", "power", "round", "sign", "sin", "sqrt", "tan", "trunc", "xor",
];

/// Functions of text, patterns and JSON.
#[rustfmt::skip]
pub const TEXT_FUNCTIONS: &[&str] = &[
    "concat", "concat_ws", "contains", "ends_with", "hex", "instr", "json_extract_string", "left",
    "len", "length", "lower", "lpad", "ltrim", "regexp_extract", "regexp_full_match",
    "regexp_matches", "regexp_replace", "repeat", "replace", "reverse", "right", "rpad", "rtrim",
    "split_part", "starts_with", "strlen", "strpos", "substr", "to_hex", "trim", "upper",
];

/// These can also be used with OVER.
#[rustfmt::skip]
pub const AGGREGATES: &[&str] = &[
    "any_value", "arg_max", "arg_min", "avg", "bool_and", "bool_or", "count", "count_if", "first",
    "last", "max", "max_by", "mean", "median", "min", "min_by", "quantile_cont", "quantile_disc",
    "stddev", "stddev_pop", "stddev_samp", "string_agg", "sum", "var_pop", "var_samp", "variance",
];

/// These can only be used with OVER.
#[rustfmt::skip]
pub const WINDOW_FUNCTIONS: &[&str] = &[
    "cume_dist", "dense_rank", "first_value", "lag", "last_value", "lead", "nth_value", "ntile",
    "percent_rank", "rank", "row_number",
];

/// Whether `expr` calls an aggregate over a group, and not over a window.
pub fn is_aggregate(expr: &Expr) -> bool {
    let Expr::Function(call) = expr else {
        return false;
    };
    let called = call.name.to_string();
    call.over.is_none() && AGGREGATES.iter().any(|name| same_name(name, &called))
}

fn all_names() -> impl Iterator<Item = &'static str> {
    let lists = [
        SCALAR_FUNCTIONS,
        TEXT_FUNCTIONS,
        AGGREGATES,
        WINDOW_FUNCTIONS,
    ];
    lists.into_iter().flatten().copied()
}

/// Refuses a call that no arguments could make right. `name` is in lower case.
///
/// This comes before grouping, which would blame an unknown aggregate on the column that it reads.
pub fn check_callable(name: &str, call: &Function) -> Result<()> {
    if !call.within_group.is_empty() {
        let instead = "write quantile_cont(x, 0.5) or string_agg(x, ',' ORDER BY x)";
        return unsupported("WITHIN GROUP", instead);
    }
    if call.over.is_none() && WINDOW_FUNCTIONS.contains(&name) {
        return invalid(format!("{name} needs OVER (...)"));
    }
    if all_names().any(|known| known == name) {
        return Ok(());
    }
    let mut known: Vec<_> = all_names().collect();
    known.sort_unstable();
    let hint = suggest(name, known);
    let stop = if hint.ends_with('?') { "" } else { "." };
    invalid(format!(
        "there is no function `{name}`. {hint}{stop} {USE_DUCKDB}"
    ))
}

/// The error for a known function that is called in a way that has no translation.
pub fn wrong_arguments<T>(name: &str) -> Result<T> {
    invalid(format!(
        "{name} does not take these arguments here. {USE_DUCKDB}"
    ))
}
