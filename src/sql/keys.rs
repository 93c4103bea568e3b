//! The keys of GROUP BY, ORDER BY and DISTINCT ON, which may name or number output columns.

use sqlparser::ast::{self, Expr, GroupByExpr, OrderBy, OrderByKind, OrderByOptions};

use super::errors::{invalid, unsupported};
use super::function_names::is_aggregate;
use super::names::{NameScope, reads_a_column};
use super::syntax::{contains, same_name, tuple_items};
use crate::Result;

pub fn check_grouping(group_by: &GroupByExpr) -> Result<()> {
    let (keys, modifiers) = match group_by {
        GroupByExpr::All(modifiers) => (&[][..], modifiers),
        GroupByExpr::Expressions(keys, modifiers) => (keys.as_slice(), modifiers),
    };
    let is_set =
        |key: &Expr| matches!(key, Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_));
    if keys.iter().any(is_set) || !modifiers.is_empty() {
        let instead = "write each grouping, and combine them with UNION ALL";
        return unsupported("ROLLUP, CUBE or GROUPING SETS", instead);
    }
    Ok(())
}

pub fn group_keys(group_by: &GroupByExpr, scope: NameScope) -> Result<Vec<Expr>> {
    match group_by {
        GroupByExpr::All(_) => {
            let is_key = |expr: &&Expr| !contains(expr, is_aggregate) && reads_a_column(expr);
            let outputs = scope.aliases.iter().map(|(_, expr)| expr);
            Ok(outputs.filter(is_key).cloned().collect())
        }
        GroupByExpr::Expressions(keys, _) => {
            let resolve = |key| numbered(key, scope).unwrap_or_else(|| scope.resolve(key));
            keys.iter().flat_map(tuple_items).map(resolve).collect()
        }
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
