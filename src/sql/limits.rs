//! Limits on a statement's size, which keep planning within bounded time and memory.

use super::errors::invalid;
use crate::Result;

pub const MAX_BYTES: usize = 100_000;
/// SELECT, FROM, JOIN and VALUES clauses, taken together.
pub const MAX_CLAUSES: usize = 1000;
/// Items of a select list, a FROM list, or VALUES that are not all constants.
const MAX_ITEMS: usize = 500;
/// Levels of the parser's recursion: a parenthesis takes one, a subquery two.
pub const MAX_NESTING: usize = 100;
/// Operators within one another. A chain such as `a OR b OR c` nests once per operator.
pub const MAX_DEPTH: usize = 500;
/// Parts of one expression, once aliases are written out. Each alias can double it.
pub const MAX_PARTS: usize = 50_000;

pub fn check_length(list: &str, items: usize) -> Result<()> {
    if items > MAX_ITEMS {
        return invalid(format!(
            "{list} has {items} items, and the limit is {MAX_ITEMS}"
        ));
    }
    Ok(())
}

pub fn too_deep<T>(limit: usize) -> Result<T> {
    invalid(format!(
        "the statement nests deeper than the limit of {limit} levels; \
         split it with WITH, or use IN"
    ))
}

pub fn too_large<T>() -> Result<T> {
    invalid(format!(
        "an expression expands to more than {MAX_PARTS} parts; compute its pieces in a WITH query"
    ))
}
