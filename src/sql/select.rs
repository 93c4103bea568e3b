//! One SELECT, clause by clause in the order that SQL evaluates them.

use std::collections::HashSet;

use polars::prelude::lit;
use sqlparser::ast::{
    self, Distinct, ExcludeSelectItem, Expr, GroupByExpr, OrderBy, OrderByKind, OrderByOptions,
    Select, SelectFlavor, SelectItem, SelectItemQualifiedWildcardKind, WildcardAdditionalOptions,
};

use super::expression::Binder;
use super::names::{self, Scope, conjuncts, contains, identifier, same};
use super::parse::check_length;
use super::query::{Tables, position_within, sort};
use super::relation::{Column, Reach, Relation};
use super::{USE_DUCKDB, aggregate, from, invalid, join, subquery, unsupported};
use crate::Result;
use crate::catalog::scan::IdSource;

/// An output column: its name and its resolved expression.
type Item = (String, Expr);

pub fn plan(
    tables: &Tables,
    select: &Select,
    order: Option<&OrderBy>,
    outer: Option<&mut Relation>,
) -> Result<Relation> {
    check_clauses(select)?;
    check_length("FROM", select.from.len())?;
    let tables = &Tables {
        ids: id_source(select),
        ..tables.clone()
    };
    let mut sources = select
        .from
        .iter()
        .map(|item| from::plan(tables, item))
        .collect::<Result<Vec<_>>>()?;
    if sources.is_empty() {
        sources.push(Relation::one_row()?);
    }
    let mut columns: Vec<_> = sources
        .iter()
        .flat_map(|source| source.columns.clone())
        .collect();
    let outer_values = outer
        .map(|outer| subquery::outer_values(select, &columns, outer))
        .transpose()?
        .flatten();
    if let Some(values) = &outer_values {
        columns.extend(values.columns.iter().cloned());
        sources.push(values.clone());
    }

    let scope = Scope {
        columns: &columns,
        windows: &select.named_window,
        ..Scope::default()
    };
    let items = items(select, scope)?;
    let scope = Scope {
        aliases: &items,
        ..scope
    };
    let resolve = |scope: Scope, clause: &Option<Expr>| {
        clause.as_ref().map(|expr| scope.resolve(expr)).transpose()
    };
    let terms = resolve(scope, &select.selection)?
        .map(conjuncts)
        .unwrap_or_default();
    let mut binder = Binder::new(tables, join::listed(tables, sources, terms)?);

    let keys = group_keys(&select.group_by, scope)?;
    let mut having = resolve(
        Scope {
            group_keys: Some(&keys),
            ..scope
        },
        &select.having,
    )?;
    let mut qualify = resolve(scope, &select.qualify)?;
    let mut order = order_keys(
        order,
        Scope {
            group_keys: (!keys.is_empty()).then_some(&keys),
            ..scope
        },
    )?;
    let mut distinct_on = match &select.distinct {
        Some(Distinct::On(keys)) => keys
            .iter()
            .map(|key| output_key(key, scope))
            .collect::<Result<_>>()?,
        _ => Vec::new(),
    };
    let mut outputs: Vec<_> = items.iter().map(|(_, expr)| expr.clone()).collect();

    let grouped = !keys.is_empty() || having.is_some();
    let later = outputs
        .iter_mut()
        .chain(&mut having)
        .chain(&mut qualify)
        .chain(&mut distinct_on);
    let later: Vec<_> = later.chain(order.iter_mut().map(|(key, _)| key)).collect();
    if grouped || later.iter().any(|expr| contains(expr, aggregate::is_call)) {
        binder.group(&keys, later, outer_values)?;
    }
    having
        .iter()
        .try_for_each(|condition| binder.filter(condition))?;

    // Windows see the rows as they are now, so all are computed before QUALIFY or DISTINCT drops any.
    binder.windows = Some(Vec::new());
    let mut stored = |expr: &Expr| binder.bind(expr).map(|value| binder.rows.store(value));
    let outputs = outputs
        .iter()
        .map(&mut stored)
        .collect::<Result<Vec<_>>>()?;
    let distinct_on = distinct_on
        .iter()
        .map(&mut stored)
        .collect::<Result<Vec<_>>>()?;
    let order = order
        .iter()
        .map(|(key, options)| Ok((stored(key)?, *options)))
        .collect::<Result<Vec<_>>>()?;
    qualify
        .iter()
        .try_for_each(|condition| binder.filter(condition))?;

    let mut rows = binder.rows;
    let outer = rows.with_reach(Reach::Outer);
    if select.distinct == Some(Distinct::Distinct) {
        if order
            .iter()
            .any(|(key, _)| outputs.iter().all(|output| output.id != key.id))
        {
            return unsupported(
                "ORDER BY a value that SELECT DISTINCT leaves out",
                "select it, or use GROUP BY",
            );
        }
        rows = rows.distinct(&[outputs.as_slice(), &outer].concat());
    }
    sort(
        &mut rows,
        order
            .iter()
            .map(|(key, options)| (key.value(), *options))
            .collect(),
    );
    if !distinct_on.is_empty() {
        let is_first = position_within(&[distinct_on.as_slice(), &outer].concat())?.eq(lit(0));
        rows.apply(|frame| frame.filter(is_first));
        rows.volatile = true;
    }
    let named = unique_names(&items)
        .into_iter()
        .zip(outputs)
        .map(|(name, from)| (Column::new(&name, from.kind), from.expr()));
    rows.project(
        named
            .chain(outer.iter().map(|column| (column.clone(), column.expr())))
            .collect(),
    );
    Ok(rows)
}

/// ORDER BY after a set operation.
pub fn sorted(tables: &Tables, rows: Relation, order: Option<&OrderBy>) -> Result<Relation> {
    let columns = rows.columns.clone();
    let items: Vec<_> = rows
        .with_reach(Reach::Plain)
        .iter()
        .map(|c| (c.name.clone(), identifier(c)))
        .collect();
    let mut binder = Binder::new(tables, rows);
    let keys = order_keys(
        order,
        Scope {
            aliases: &items,
            ..Scope::default()
        },
    )?;
    let keys = keys
        .iter()
        .map(|(key, options)| Ok((binder.bind(key)?, *options)))
        .collect::<Result<_>>()?;
    sort(&mut binder.rows, keys);
    binder.rows.project(
        columns
            .iter()
            .map(|column| (column.clone(), column.expr()))
            .collect(),
    );
    Ok(binder.rows)
}

/// File names serve a SELECT that groups one table and has no condition on `capture_id` to skip files by.
fn id_source(select: &Select) -> IdSource {
    let is_id =
        |part: &Expr| names::reference(part).is_some_and(|(_, name)| same(name, "capture_id"));
    let groups = select.group_by != GroupByExpr::Expressions(Vec::new(), Vec::new());
    let one_table = matches!(&select.from[..], [from] if from.joins.is_empty());
    let filters = select
        .selection
        .as_ref()
        .is_some_and(|condition| contains(condition, is_id));
    if groups && one_table && !filters {
        IdSource::FileName
    } else {
        IdSource::Column
    }
}

fn check_clauses(select: &Select) -> Result<()> {
    let foreign = [
        ("TOP", select.top.is_some()),
        ("INTO", select.into.is_some()),
        ("PREWHERE", select.prewhere.is_some()),
        ("EXCLUDE without *", select.exclude.is_some()),
        ("LATERAL VIEW", !select.lateral_views.is_empty()),
        ("CONNECT BY", !select.connect_by.is_empty()),
        ("CLUSTER BY", !select.cluster_by.is_empty()),
        ("DISTRIBUTE BY", !select.distribute_by.is_empty()),
        ("SORT BY", !select.sort_by.is_empty()),
    ];
    foreign
        .iter()
        .find(|(_, present)| *present)
        .map_or(Ok(()), |(clause, _)| unsupported(clause, USE_DUCKDB))
}

fn items(select: &Select, scope: Scope) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    if select.flavor == SelectFlavor::FromFirstNoSelect {
        items = star(None, &WildcardAdditionalOptions::default(), scope)?;
    }
    for item in &select.projection {
        let scope = Scope {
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
            ) => star(Some(&names::unquoted(table)), options, scope)?,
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
fn default_name(expr: &Expr, columns: &[Column]) -> String {
    match (expr, names::reference(expr)) {
        (Expr::Nested(inner), _) => default_name(inner, columns),
        (_, Some((table, name))) => names::find(columns, table, name)
            .ok()
            .flatten()
            .map_or(name, |c| &c.name)
            .to_owned(),
        _ => expr.to_string(),
    }
}

fn star(
    table: Option<&str>,
    options: &WildcardAdditionalOptions,
    scope: Scope,
) -> Result<Vec<Item>> {
    if *options
        != (WildcardAdditionalOptions {
            opt_exclude: options.opt_exclude.clone(),
            ..Default::default()
        })
    {
        return unsupported(
            format!("`*{options}`"),
            "write * EXCLUDE (name) and select the column after it",
        );
    }
    let covered = |column: &&Column| match (table, column.reach) {
        (None, reach) => reach == Reach::Plain,
        (Some(table), Reach::Plain | Reach::Qualified) => {
            column.table.as_deref().is_some_and(|own| same(own, table))
        }
        _ => false,
    };
    let mut items: Vec<_> = scope
        .columns
        .iter()
        .filter(covered)
        .map(|c| (c.name.clone(), identifier(c)))
        .collect();
    if table.is_some() && items.is_empty() {
        return Err(names::unknown(scope.columns, table, "*"));
    }
    let excluded = match &options.opt_exclude {
        Some(ExcludeSelectItem::Single(name)) => std::slice::from_ref(name),
        Some(ExcludeSelectItem::Multiple(names)) => names,
        None => &[],
    };
    for name in excluded.iter().map(names::unquoted) {
        if items.extract_if(.., |(own, _)| same(own, &name)).count() == 0 {
            return Err(names::unknown(scope.columns, table, &name));
        }
    }
    Ok(items)
}

/// A repeated name gets `_1`, `_2`, ..., since neither a JSON object nor a Parquet file can hold it twice.
fn unique_names(items: &[Item]) -> Vec<String> {
    let mut taken = HashSet::new();
    let unique = |(name, _): &Item| {
        let mut candidates =
            std::iter::once(name.clone()).chain((1..).map(|number| format!("{name}_{number}")));
        candidates
            .find(|candidate| taken.insert(candidate.to_lowercase()))
            .unwrap_or_default()
    };
    items.iter().map(unique).collect()
}

fn group_keys(group_by: &GroupByExpr, scope: Scope) -> Result<Vec<Expr>> {
    let is_set =
        |key: &Expr| matches!(key, Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_));
    match group_by {
        GroupByExpr::All(modifiers) if modifiers.is_empty() => {
            let is_key = |expr: &&Expr| {
                !contains(expr, aggregate::is_call)
                    && contains(expr, |part| matches!(part, Expr::Identifier(_)))
            };
            Ok(scope
                .aliases
                .iter()
                .map(|(_, expr)| expr)
                .filter(is_key)
                .cloned()
                .collect())
        }
        GroupByExpr::Expressions(keys, modifiers)
            if modifiers.is_empty() && !keys.iter().any(is_set) =>
        {
            let keys = keys.iter().flat_map(|key| {
                if let Expr::Tuple(keys) = key {
                    keys
                } else {
                    std::slice::from_ref(key)
                }
            });
            keys.map(|key| numbered(key, scope).unwrap_or_else(|| scope.resolve(key)))
                .collect()
        }
        _ => unsupported(
            "ROLLUP, CUBE or GROUPING SETS",
            "write each grouping, and combine them with UNION ALL",
        ),
    }
}

fn order_keys(order: Option<&OrderBy>, scope: Scope) -> Result<Vec<(Expr, OrderByOptions)>> {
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
fn output_key(key: &Expr, scope: Scope) -> Result<Expr> {
    let output = match key {
        Expr::Nested(inner) => return output_key(inner, scope),
        Expr::Identifier(name) => scope
            .aliases
            .iter()
            .rev()
            .find(|(alias, _)| same(alias, &name.value)),
        _ => None,
    };
    output
        .map(|(_, expr)| Ok(expr.clone()))
        .or_else(|| numbered(key, scope))
        .unwrap_or_else(|| scope.resolve(key))
}

/// The output column that a number such as the 2 of `GROUP BY 2` stands for.
fn numbered(key: &Expr, scope: Scope) -> Option<Result<Expr>> {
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
