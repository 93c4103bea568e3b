//! A whole query: WITH, set operations, ORDER BY and LIMIT.

use std::cell::RefCell;
use std::collections::BTreeSet;

use polars::prelude::{Expr, JoinType, SortMultipleOptions, len, repeat};
use sqlparser::ast::{LimitClause, OrderByOptions, Query, SetExpr, SetOperator, SetQuantifier};

use super::expression::Binder;
use super::names::Scope;
use super::relation::{Column, Reach, Relation, references};
use super::value::{Kind, Value, integer};
use super::{USE_DUCKDB, from, invalid, select, unsupported, values};
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;
use crate::catalog::scan::IdSource;
use crate::schema::Table;

/// Polars reserves memory for a whole LIMIT before it sorts, so a larger one is applied as a filter.
const MAX_RESERVED_ROWS: i64 = 1 << 20;

/// The tables that one part of a statement can name.
#[derive(Clone)]
pub struct Tables<'a> {
    pub catalog: &'a Catalog,
    /// WITH queries, innermost last.
    pub defined: Vec<(String, Relation)>,
    pub ids: IdSource,
    /// The dataset's tables that the statement has named.
    pub named: &'a RefCell<BTreeSet<Table>>,
}

impl<'a> Tables<'a> {
    pub fn new(catalog: &'a Catalog, named: &'a RefCell<BTreeSet<Table>>) -> Self {
        Self {
            catalog,
            defined: Vec::new(),
            ids: IdSource::Column,
            named,
        }
    }

    /// The result's columns are `Plain`. If it refers to `outer`, those columns follow as `Outer`.
    pub fn query(&self, query: &Query, outer: Option<&mut Relation>) -> Result<Relation> {
        let Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            ..
        } = query;
        if !locks.is_empty()
            || for_clause.is_some()
            || settings.is_some()
            || format_clause.is_some()
        {
            return unsupported("a FOR, SETTINGS or FORMAT clause", USE_DUCKDB);
        }
        let mut tables = self.clone();
        for definition in with.iter().flat_map(|with| &with.cte_tables) {
            if with.as_ref().is_some_and(|with| with.recursive) {
                return unsupported("WITH RECURSIVE", USE_DUCKDB);
            }
            let mut rows = from::aliased(
                tables.query(&definition.query, None)?,
                "",
                Some(&definition.alias),
            )?;
            tables
                .defined
                .push((definition.alias.name.value.clone(), rows.share()?));
        }
        let rows = match &**body {
            SetExpr::Select(select) => select::plan(&tables, select, order_by.as_ref(), outer)?,
            body if order_by.is_none() => tables.body(body, outer)?,
            body => select::sorted(&tables, tables.body(body, outer)?, order_by.as_ref())?,
        };
        let (offset, limit) = match (limit_clause, fetch) {
            (_, Some(fetch)) if fetch.percent || fetch.with_ties || fetch.quantity.is_none() => {
                return unsupported(
                    "this form of FETCH",
                    "use LIMIT, or QUALIFY rank() OVER (ORDER BY ...) <= n",
                );
            }
            (
                Some(LimitClause::LimitOffset {
                    limit,
                    offset,
                    limit_by,
                }),
                _,
            ) if limit_by.is_empty() => {
                (offset.as_ref().map(|offset| &offset.value), limit.as_ref())
            }
            (Some(_), _) => return unsupported("this form of LIMIT", "write LIMIT n OFFSET m"),
            (None, _) => (None, None),
        };
        let limit = limit.or(fetch.as_ref().and_then(|fetch| fetch.quantity.as_ref()));
        let count = |expr| {
            tables
                .constants()
                .bind(&Scope::default().resolve(expr)?)?
                .constant_count()
        };
        limited(
            rows,
            offset.map(count).transpose()?,
            limit.map(count).transpose()?,
        )
    }

    fn constants(&self) -> Binder<'_> {
        Binder::new(self, Relation::new(Default::default(), Vec::new()))
    }

    fn body(&self, body: &SetExpr, outer: Option<&mut Relation>) -> Result<Relation> {
        match body {
            SetExpr::Select(select) => select::plan(self, select, None, outer),
            SetExpr::Query(query) => self.query(query, outer),
            SetExpr::SetOperation {
                left,
                op,
                set_quantifier,
                right,
            } => {
                let all = match set_quantifier {
                    SetQuantifier::All => true,
                    SetQuantifier::Distinct | SetQuantifier::None => false,
                    _ => {
                        return unsupported(
                            "BY NAME",
                            "list the columns in the same order on both sides",
                        );
                    }
                };
                combined(self.body(left, None)?, op, all, self.body(right, None)?)
            }
            SetExpr::Values(rows) => values::plan(self, rows),
            _ => invalid("only SELECT is allowed: a query never changes a dataset"),
        }
    }
}

pub fn combined(
    mut left: Relation,
    op: &SetOperator,
    all: bool,
    mut right: Relation,
) -> Result<Relation> {
    if left.columns.len() != right.columns.len() {
        return invalid(format!(
            "{op} meets {} columns with {}",
            left.columns.len(),
            right.columns.len()
        ));
    }
    let common = |(a, b): (&Column, &Column)| Ok(Column::new(&a.name, a.kind.common(b.kind)?));
    let columns = left
        .columns
        .iter()
        .zip(&right.columns)
        .map(common)
        .collect::<Result<Vec<_>>>()?;
    // With ALL, the nth copy of a row on one side meets the nth copy on the other.
    let copy = Column::internal(Kind::Int64);
    for side in [&mut left, &mut right] {
        let widened = columns
            .iter()
            .zip(&side.columns)
            .map(|(to, from)| (to.clone(), from.value().widen(to.kind)));
        side.project(widened.collect());
        if all && *op != SetOperator::Union {
            let number = position_within(&columns)?.alias(copy.id.clone());
            side.apply(|frame| frame.with_column(number));
            side.columns.push(copy.clone());
        }
    }
    let keys = left.columns.clone();
    let mut rows = match op {
        SetOperator::Union => left.append(right)?,
        SetOperator::Intersect => left.join_same(right, JoinType::Semi, &keys)?,
        SetOperator::Except | SetOperator::Minus => left.join_same(right, JoinType::Anti, &keys)?,
    };
    rows.project(
        columns
            .iter()
            .map(|column| (column.clone(), column.expr()))
            .collect(),
    );
    Ok(if all { rows } else { rows.distinct(&columns) })
}

/// Counts from 0 among the rows with the same `keys`.
pub fn position_within(keys: &[Column]) -> Result<Expr> {
    let position = repeat(integer(1), len()).cum_sum(false) - integer(1);
    if keys.is_empty() {
        Ok(position)
    } else {
        position.over(references(keys)).map_err(failed)
    }
}

pub fn limited(mut rows: Relation, offset: Option<u64>, limit: Option<u64>) -> Result<Relation> {
    if offset.is_none() && limit.is_none() {
        return Ok(rows);
    }
    // Far above any table's size, and safe to add.
    let [offset, limit] =
        [offset.unwrap_or(0), limit.unwrap_or(u64::MAX)].map(|count| count.min(1 << 60) as i64);
    let outer = rows.with_reach(Reach::Outer);
    if outer.is_empty() && offset + limit <= MAX_RESERVED_ROWS {
        rows.apply(|frame| frame.slice(offset, limit.cast_unsigned()));
    } else {
        let position = position_within(&outer)?;
        rows.apply(|frame| {
            frame.filter(
                position
                    .clone()
                    .gt_eq(integer(offset))
                    .and(position.lt(integer(offset + limit))),
            )
        });
    }
    rows.volatile = true;
    Ok(rows)
}

/// NULLs come last in either direction, unless the statement says otherwise.
pub fn sort_options<'a>(
    keys: impl Iterator<Item = &'a OrderByOptions> + Clone,
) -> SortMultipleOptions {
    SortMultipleOptions::new()
        .with_order_descending_multi(keys.clone().map(|key| key.asc == Some(false)))
        .with_nulls_last_multi(keys.map(|key| key.nulls_first != Some(true)))
}

pub fn sort(rows: &mut Relation, keys: Vec<(Value, OrderByOptions)>) {
    let mut keys: Vec<_> = keys
        .into_iter()
        .map(|(key, options)| (rows.store(key), options))
        .collect();
    // A repeated key decides nothing, and Polars panics on it.
    let mut seen = BTreeSet::new();
    keys.retain(|(key, _)| seen.insert(key.id.clone()));
    if !keys.is_empty() {
        let options = sort_options(keys.iter().map(|(_, options)| options));
        rows.apply(|frame| {
            frame.sort_by_exprs(references(keys.iter().map(|(key, _)| key)), options)
        });
    }
}
