//! The keys of GROUP BY, ORDER BY and DISTINCT ON, which may name or number output columns.

use sqlparser::ast::{self, Expr, GroupByExpr, OrderBy, OrderByKind, OrderByOptions};

use super::errors::{invalid, unsupported};
use super::function_names::is_aggregate;
use super::names::{NameScope, reads_a_column};
use super::syntax::{contains, same_name, tuple_items};
use crate::Result;

pub fn group_keys(group_by: &GroupByExpr, scope: NameScope) -> Result<Vec<Expr>> {
    let is_grouping_set =
        |key: &Expr| matches!(key, Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_));
    match group_by {
        GroupByExpr::All(modifiers) if modifiers.is_empty() => {
            let is_key = |expr: &&Expr| !contains(expr, is_aggregate) && reads_a_column(expr);
            Ok(scope
                .aliases
                .iter()
                .map(|(_, expr)| expr)
                .filter(is_key)
                .cloned()
                .collect())
        }
        GroupByExpr::Expressions(keys, modifiers)
            if modifiers.is_empty() && !keys.iter().any(is_grouping_set) =>
        {
            let keys = keys.iter().flat_map(tuple_items);
            keys.map(|key| numbered(key, scope).unwrap_or_else(|| scope.resolve(key)))
                .collect()
        }
        _ => unsupported(
            "ROLLUP, CUBE or GROUPING SETS",
            "write each grouping, and combine them with UNION ALL",
        ),
    }
}

pub fn order_keys(
    order: Option<&OrderBy>,
    scope: NameScope,
) -> Result<Vec<(Expr, OrderByOptions)>> {
    match order.map(|order| &order.kind) {
        None => Ok(Vec::new()),
        Some(OrderByKind::All(options)) => Ok(scope
            .aliases
            .iter()
            .map(|(_, expr)| (expr.clone(), *options))
            .collect()),
        Some(OrderByKind::Expressions(keys)) => keys
            .iter()
            .map(|key| Ok((output_key(&key.expr, scope)?, key.options)))
            .collect(),
    }
}

/// In ORDER BY and DISTINCT ON, a bare name means the output column before any other.
pub fn output_key(key: &Expr, scope: NameScope) -> Result<Expr> {
    let output = match key {
        Expr::Nested(inner) => return output_key(inner, scope),
        Expr::Identifier(name) => scope
            .aliases
            .iter()
            .rev()
            .find(|(alias, _)| same_name(alias, &name.value)),
        _ => None,
    };
    output
        .map(|(_, expr)| Ok(expr.clone()))
        .or_else(|| numbered(key, scope))
        .unwrap_or_else(|| scope.resolve(key))
}

/// The output column that a number such as the 2 of `GROUP BY 2` stands for.
fn numbered(key: &Expr, scope: NameScope) -> Option<Result<Expr>> {
    let Expr::Value(ast::ValueWithSpan {
        value: ast::Value::Number(digits, _),
        ..
    }) = key
    else {
        return None;
    };
    let item = digits
        .parse::<usize>()
        .ok()
        .and_then(|number| scope.aliases.get(number.checked_sub(1)?));
    let missing = || {
        invalid(format!(
            "there is no column {digits}: the select list has {}",
            scope.aliases.len()
        ))
    };
    Some(item.map_or_else(missing, |(_, expr)| Ok(expr.clone())))
}
