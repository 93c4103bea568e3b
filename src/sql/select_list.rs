//! The select list: the names and the resolved expressions of the output columns.

use std::collections::HashSet;

use sqlparser::ast::{
    ExcludeSelectItem, Expr, Select, SelectFlavor, SelectItem, SelectItemQualifiedWildcardKind,
    WildcardAdditionalOptions,
};

use super::errors::{invalid, unsupported};
use super::limits::check_length;
use super::names::{NameScope, find_column, identifier, unknown_column};
use super::relation::{SqlColumn, Visibility};
use super::syntax::{reference, same_name, unquoted};
use crate::Result;

/// A name and a resolved expression.
pub type OutputColumn = (String, Expr);

/// An item may use the aliases of those before it.
pub fn resolve(select: &Select, scope: NameScope) -> Result<Vec<OutputColumn>> {
    let mut items = Vec::new();
    if select.flavor == SelectFlavor::FromFirstNoSelect {
        items = star(None, &WildcardAdditionalOptions::default(), scope)?;
    }
    for item in &select.projection {
        let scope = NameScope {
            aliases: &items,
            ..scope
        };
        let expanded = match item {
            SelectItem::ExprWithAlias { expr, alias } => {
                vec![(alias.value.clone(), scope.resolve(expr)?)]
            }
            SelectItem::UnnamedExpr(expr) => {
                vec![(default_name(expr, scope.columns), scope.resolve(expr)?)]
            }
            SelectItem::Wildcard(options) => star(None, options, scope)?,
            SelectItem::QualifiedWildcard(
                SelectItemQualifiedWildcardKind::ObjectName(table),
                options,
            ) => star(Some(&unquoted(table)), options, scope)?,
            other => return unsupported(format!("`{other}`"), "select each column by itself"),
        };
        items.extend(expanded);
        check_length("the select list", items.len())?;
    }
    if items.is_empty() {
        invalid("the select list has no columns")
    } else {
        Ok(items)
    }
}

/// A column keeps its declared name, however it is written. Anything else is named by its text.
fn default_name(expr: &Expr, columns: &[SqlColumn]) -> String {
    match (expr, reference(expr)) {
        (Expr::Nested(inner), _) => default_name(inner, columns),
        (_, Some((table, name))) => find_column(columns, table, name)
            .ok()
            .flatten()
            .map_or(name, |c| &c.name)
            .to_owned(),
        _ => expr.to_string(),
    }
}

/// The columns of `*` or `table.*`.
fn star(
    table: Option<&str>,
    options: &WildcardAdditionalOptions,
    scope: NameScope,
) -> Result<Vec<OutputColumn>> {
    let only_exclude = WildcardAdditionalOptions {
        opt_exclude: options.opt_exclude.clone(),
        ..Default::default()
    };
    if *options != only_exclude {
        return unsupported(
            format!("`*{options}`"),
            "write * EXCLUDE (name) and select the column after it",
        );
    }
    let covered = |column: &&SqlColumn| match table {
        None => column.visibility == Visibility::Plain,
        Some(table) => column.is_own() && column.is_of(table),
    };
    let mut items: Vec<_> = scope
        .columns
        .iter()
        .filter(covered)
        .map(|c| (c.name.clone(), identifier(c)))
        .collect();
    if table.is_some() && items.is_empty() {
        return Err(unknown_column(scope.columns, table, "*"));
    }
    let excluded = match &options.opt_exclude {
        Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
        Some(ExcludeSelectItem::Multiple(names)) => names,
        None => &[],
    };
    for name in excluded.iter().map(unquoted) {
        if items
            .extract_if(.., |(own, _)| same_name(own, &name))
            .count()
            == 0
        {
            return Err(unknown_column(scope.columns, table, &name));
        }
    }
    Ok(items)
}

/// A repeated name gets `_1`, `_2` and so on, since JSON and Parquet cannot hold it twice.
pub fn unique_names(items: &[OutputColumn]) -> Vec<String> {
    let mut taken = HashSet::new();
    let unique = |(name, _): &OutputColumn| {
        let mut candidates =
            std::iter::once(name.clone()).chain((1..).map(|number| format!("{name}_{number}")));
        candidates
            .find(|candidate| taken.insert(candidate.to_lowercase()))
            .unwrap_or_default()
    };
    items.iter().map(unique).collect()
}
