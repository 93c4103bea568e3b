//! One SELECT, clause by clause in the order that SQL evaluates them.

use sqlparser::ast::{Distinct, Expr, GroupByExpr, OrderBy, OrderByOptions, Select};

use super::errors::{only_in_duckdb, unsupported};
use super::expression::Binder;
use super::function_names::is_aggregate;
use super::keys::{check_grouping, group_keys, order_keys, output_key};
use super::limits::check_length;
use super::names::{NameScope, identifier};
use super::query::TableScope;
use super::relation::{Relation, SqlColumn, Visibility};
use super::select_list::{self, OutputColumn};
use super::syntax::{conjuncts, contains, reference, same_name};
use super::value::integer;
use super::{from, join, subquery};
use crate::Result;
use crate::catalog::scan::IdSource;

/// The resolved expressions of the clauses that are evaluated after GROUP BY.
struct LateClauses {
    outputs: Vec<Expr>,
    having: Option<Expr>,
    qualify: Option<Expr>,
    distinct_on: Vec<Expr>,
    order: Vec<(Expr, OrderByOptions)>,
}

/// `outer` holds the rows of the enclosing query, if this is a subquery in an expression.
pub fn plan(
    tables: &TableScope,
    select: &Select,
    order: Option<&OrderBy>,
    outer: Option<&mut Relation>,
) -> Result<Relation> {
    check_clauses(select)?;
    let tables = &TableScope {
        ids: id_source(select),
        ..tables.clone()
    };
    let mut sources = sources(tables, select)?;
    let outer_values = match outer {
        Some(outer) => subquery::outer_values(select, &columns_of(&sources), outer)?,
        None => None,
    };
    sources.extend(outer_values.clone());

    let columns = columns_of(&sources);
    let scope = NameScope {
        windows: &select.named_window,
        ..tables.names(&columns)
    };
    let items = select_list::resolve(select, scope)?;
    let scope = NameScope {
        aliases: &items,
        ..scope
    };
    let conditions = match &select.selection {
        Some(condition) => conjuncts(scope.resolve(condition)?),
        None => Vec::new(),
    };
    let mut binder = Binder::new(tables, join::comma_list(tables, sources, conditions)?);

    let keys = group_keys(&select.group_by, scope)?;
    let mut clauses = LateClauses::resolve(select, order, scope, &keys)?;
    let is_grouped = !keys.is_empty() || clauses.having.is_some();
    let expressions = clauses.expressions();
    if is_grouped || expressions.iter().any(|expr| contains(expr, is_aggregate)) {
        binder.group(&keys, expressions, outer_values)?;
    }
    if let Some(condition) = &clauses.having {
        binder.filter(condition)?;
    }
    let is_distinct = select.distinct == Some(Distinct::Distinct);
    output_rows(binder, &clauses, &items, is_distinct)
}

/// The items of the FROM list.
fn sources(tables: &TableScope, select: &Select) -> Result<Vec<Relation>> {
    check_length("FROM", select.from.len())?;
    if select.from.is_empty() {
        return Ok(vec![Relation::one_row()?]);
    }
    let (mut tables, mut sources) = (tables.clone(), Vec::new());
    for item in &select.from {
        let rows = from::plan(&tables, item)?;
        tables.enclosing.extend(rows.columns.iter().cloned());
        sources.push(rows);
    }
    Ok(sources)
}

fn columns_of(sources: &[Relation]) -> Vec<SqlColumn> {
    sources
        .iter()
        .flat_map(|source| source.columns.clone())
        .collect()
}

impl LateClauses {
    fn resolve(
        select: &Select,
        order: Option<&OrderBy>,
        scope: NameScope,
        keys: &[Expr],
    ) -> Result<Self> {
        let grouped = NameScope {
            group_keys: Some(keys),
            ..scope
        };
        let having = select.having.as_ref().map(|expr| grouped.resolve(expr));
        let qualify = select.qualify.as_ref().map(|expr| scope.resolve(expr));
        let distinct_on = match &select.distinct {
            Some(Distinct::On(keys)) => keys.as_slice(),
            _ => &[],
        };
        let distinct_on = distinct_on.iter().map(|key| output_key(key, scope));
        Ok(Self {
            outputs: scope.aliases.iter().map(|(_, expr)| expr.clone()).collect(),
            having: having.transpose()?,
            qualify: qualify.transpose()?,
            order: order_keys(order, if keys.is_empty() { scope } else { grouped })?,
            distinct_on: distinct_on.collect::<Result<_>>()?,
        })
    }

    fn expressions(&mut self) -> Vec<&mut Expr> {
        self.outputs
            .iter_mut()
            .chain(&mut self.having)
            .chain(&mut self.qualify)
            .chain(&mut self.distinct_on)
            .chain(self.order.iter_mut().map(|(key, _)| key))
            .collect()
    }
}

/// Computes the select list, and applies QUALIFY, DISTINCT and ORDER BY.
fn output_rows(
    mut binder: Binder,
    clauses: &LateClauses,
    items: &[OutputColumn],
    is_distinct: bool,
) -> Result<Relation> {
    // Windows must see all rows, so everything is computed before QUALIFY or DISTINCT drops any.
    binder.computed = Some(Vec::new());
    let outputs = binder.store_all(&clauses.outputs)?;
    let distinct_on = binder.store_all(&clauses.distinct_on)?;
    let order = binder.store_all(clauses.order.iter().map(|(key, _)| key))?;
    if let Some(condition) = &clauses.qualify {
        binder.filter(condition)?;
    }

    let mut rows = binder.rows;
    let outer = rows.columns_with(Visibility::Outer);
    if is_distinct {
        let is_output = |key: &SqlColumn| outputs.iter().any(|output| output.id == key.id);
        if !order.iter().all(is_output) {
            return unsupported(
                "ORDER BY a value that SELECT DISTINCT leaves out",
                "select it, or use GROUP BY",
            );
        }
        rows = rows.distinct(&[outputs.as_slice(), &outer].concat());
    }
    let directions = clauses.order.iter().map(|(_, direction)| *direction);
    rows.sort(order.iter().map(SqlColumn::value).zip(directions).collect());
    if !distinct_on.is_empty() {
        let number = rows.row_number_within(&[distinct_on.as_slice(), &outer].concat())?;
        rows.filter(number.eq(integer(1)));
        rows.is_nondeterministic = true;
    }

    let names = select_list::unique_names(items);
    let named = names
        .iter()
        .zip(outputs)
        .map(|(name, from)| (SqlColumn::new(name, from.kind), from.expr()));
    rows.project(
        named
            .chain(outer.iter().map(SqlColumn::unchanged))
            .collect(),
    );
    Ok(rows)
}

/// ORDER BY after a set operation.
pub fn sorted(tables: &TableScope, rows: Relation, order: &OrderBy) -> Result<Relation> {
    let columns = rows.columns.clone();
    let items: Vec<_> = rows
        .columns_with(Visibility::Plain)
        .iter()
        .map(|column| (column.name.clone(), identifier(column)))
        .collect();
    let scope = NameScope {
        aliases: &items,
        ..tables.names(&[])
    };
    let (mut binder, mut keys) = (Binder::new(tables, rows), Vec::new());
    for (key, direction) in order_keys(Some(order), scope)? {
        keys.push((binder.bind(&key)?, direction));
    }
    binder.rows.sort(keys);
    binder.rows.keep(&columns);
    Ok(binder.rows)
}

/// Grouping one table is faster with `capture_id` taken from the file names. A condition on it
/// needs the column, though, whose statistics let Polars skip files.
fn id_source(select: &Select) -> IdSource {
    let is_id =
        |part: &Expr| reference(part).is_some_and(|(_, name)| same_name(name, "capture_id"));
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

/// Refuses the clauses that sqlparser accepts and the planner lacks.
fn check_clauses(select: &Select) -> Result<()> {
    check_grouping(&select.group_by)?;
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
        .map_or(Ok(()), |(clause, _)| only_in_duckdb(clause))
}
