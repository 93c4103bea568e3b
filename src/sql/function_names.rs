//! The names of all functions, by the part of the planner that translates them.

use sqlparser::ast::Expr;

use super::errors::invalid;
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

/// The error for a call that matches no function.
pub fn unknown_function<T>(name: &str) -> Result<T> {
    let mut known = [
        SCALAR_FUNCTIONS,
        TEXT_FUNCTIONS,
        AGGREGATES,
        WINDOW_FUNCTIONS,
    ]
    .concat();
    known.sort_unstable();
    invalid(if WINDOW_FUNCTIONS.contains(&name) {
        format!("{name} needs OVER (...), and its usual arguments")
    } else if known.contains(&name) {
        format!("{name} does not take these arguments")
    } else {
        format!("there is no function `{name}`. {}", suggest(name, known))
    })
}
