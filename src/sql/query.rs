//! A whole query: WITH, its body and LIMIT.

use std::cell::RefCell;

use sqlparser::ast::{Expr, LimitClause, Query, SetExpr, SetQuantifier, With};

use super::errors::{invalid, only_in_duckdb, unsupported};
use super::expression::Binder;
use super::names::NameScope;
use super::relation::{Relation, SqlColumn};
use super::set_operation::combine;
use super::{from, select, values};
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::scan::IdSource;

/// The tables that one part of a statement can name.
#[derive(Clone)]
pub struct TableScope<'a> {
    pub catalog: &'a Catalog,
    /// WITH queries, innermost last.
    pub defined: Vec<(String, Relation)>,
    /// The columns of enclosing queries and of earlier FROM items. See [`NameScope::enclosing`].
    pub enclosing: Vec<SqlColumn>,
    /// Where a scan takes `capture_id` from.
    pub ids: IdSource,
    /// What to tell the user about the tables that the statement has named.
    pub notes: &'a RefCell<Vec<String>>,
}

impl<'a> TableScope<'a> {
    pub fn new(catalog: &'a Catalog, notes: &'a RefCell<Vec<String>>) -> Self {
        Self {
            catalog,
            defined: Vec::new(),
            enclosing: Vec::new(),
            ids: IdSource::Column,
            notes,
        }
    }

    /// The scope of a subquery within or beside `rows`.
    pub fn inside(&self, rows: &Relation) -> Self {
        let mut inner = self.clone();
        inner.enclosing.extend(rows.columns.iter().cloned());
        inner
    }

    /// What names mean in an expression over `columns`.
    pub fn names<'s>(&'s self, columns: &'s [SqlColumn]) -> NameScope<'s> {
        NameScope {
            columns,
            enclosing: &self.enclosing,
            ..NameScope::default()
        }
    }

    /// The result's columns are `Plain`. If it refers to `outer`, those columns follow as `Outer`.
    pub fn query(&self, query: &Query, outer: Option<&mut Relation>) -> Result<Relation> {
        if !query.locks.is_empty()
            || query.for_clause.is_some()
            || query.settings.is_some()
            || query.format_clause.is_some()
        {
            return only_in_duckdb("a FOR, SETTINGS or FORMAT clause");
        }
        let mut tables = self.clone();
        if let Some(with) = &query.with {
            tables.define(with)?;
        }
        let mut rows = match (&*query.body, &query.order_by) {
            (SetExpr::Select(select), order) => {
                select::plan(&tables, select, order.as_ref(), outer)?
            }
            (body, None) => tables.body(body, outer)?,
            (body, Some(order)) => select::sorted(&tables, tables.body(body, outer)?, order)?,
        };
        let [offset, limit] =
            offset_and_limit(query)?.map(|count| count.map(|count| tables.row_count(count)));
        rows.limit(offset.transpose()?, limit.transpose()?)?;
        Ok(rows)
    }

    fn define(&mut self, with: &With) -> Result<()> {
        if with.recursive {
            return only_in_duckdb("WITH RECURSIVE");
        }
        for definition in &with.cte_tables {
            let rows = self.query(&definition.query, None)?;
            let rows = from::aliased(rows, "", Some(&definition.alias))?.share()?;
            self.defined
                .push((definition.alias.name.value.clone(), rows));
        }
        Ok(())
    }

    /// The value of a LIMIT or an OFFSET.
    fn row_count(&self, count: &Expr) -> Result<u64> {
        let count = self.names(&[]).resolve(count)?;
        Binder::new(self, Relation::one_row()?)
            .bind(&count)?
            .constant_count()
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
                combine(self.body(left, None)?, op, all, self.body(right, None)?)
            }
            SetExpr::Values(rows) => values::plan(self, rows),
            _ => invalid("only SELECT is allowed: a query never changes a dataset"),
        }
    }
}

fn offset_and_limit(query: &Query) -> Result<[Option<&Expr>; 2]> {
    let fetched = match &query.fetch {
        Some(fetch) if fetch.percent || fetch.with_ties || fetch.quantity.is_none() => {
            let instead = "use LIMIT, or QUALIFY rank() OVER (ORDER BY ...) <= n";
            return unsupported("this form of FETCH", instead);
        }
        Some(fetch) => fetch.quantity.as_ref(),
        None => None,
    };
    match &query.limit_clause {
        None => Ok([None, fetched]),
        Some(LimitClause::LimitOffset {
            limit,
            offset,
            limit_by,
        }) if limit_by.is_empty() => {
            let offset = offset.as_ref().map(|offset| &offset.value);
            Ok([offset, limit.as_ref().or(fetched)])
        }
        Some(_) => unsupported("this form of LIMIT", "write LIMIT n OFFSET m"),
    }
}
