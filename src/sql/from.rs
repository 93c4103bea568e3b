//! The FROM clause: the dataset's tables, WITH queries and subqueries, and nothing else.

use polars::prelude::col;
use sqlparser::ast::{TableAlias, TableFactor, TableWithJoins};

use super::names::{same, unquoted};
use super::query::Tables;
use super::relation::{Column, Reach, Relation};
use super::value::Kind;
use super::{USE_DUCKDB, invalid, join, unsupported};
use crate::Result;
use crate::schema::{Table, suggest};

pub fn plan(tables: &Tables, from: &TableWithJoins) -> Result<Relation> {
    from.joins
        .iter()
        .try_fold(factor(tables, &from.relation)?, |left, next| {
            join::written(
                tables,
                left,
                &next.join_operator,
                factor(tables, &next.relation)?,
            )
        })
}

fn factor(tables: &Tables, factor: &TableFactor) -> Result<Relation> {
    match factor {
        TableFactor::Table {
            sample: Some(_), ..
        }
        | TableFactor::Derived {
            sample: Some(_), ..
        } => unsupported(
            "sampling",
            "filter with a remainder, such as WHERE seq % 100 = 0",
        ),
        TableFactor::Table {
            name,
            alias,
            args: None,
            version: None,
            with_ordinality: false,
            ..
        } => {
            let name = unquoted(name);
            aliased(named(tables, &name)?, &name, alias.as_ref())
        }
        TableFactor::Derived {
            lateral: false,
            subquery,
            alias,
            ..
        } => aliased(
            tables.query(subquery, None)?,
            "unnamed_subquery",
            alias.as_ref(),
        ),
        TableFactor::Derived { .. } => unsupported(
            "LATERAL",
            "put the subquery in the select list, or use a join",
        ),
        TableFactor::NestedJoin {
            table_with_joins,
            alias: None,
        } => plan(tables, table_with_joins),
        TableFactor::Pivot { .. } => {
            unsupported("PIVOT", "write sum(x) FILTER (WHERE ...) for each column")
        }
        TableFactor::Table { name, .. } | TableFactor::Function { name, .. } => unsupported(
            format!("the table function {name}"),
            "a statement reads only the dataset's tables and VALUES",
        ),
        other => unsupported(format!("`{other}`"), USE_DUCKDB),
    }
}

fn named(tables: &Tables, name: &str) -> Result<Relation> {
    if let Some((_, rows)) = tables
        .defined
        .iter()
        .rev()
        .find(|(defined, _)| same(defined, name))
    {
        return Ok(rows.clone());
    }
    let Ok(table) = Table::named(name) else {
        let defined = tables.defined.iter().map(|(name, _)| name.as_str());
        let hint = suggest(
            name,
            Table::ALL.iter().map(|table| table.name()).chain(defined),
        );
        return invalid(format!("there is no table `{name}`. {hint}"));
    };
    tables.named.borrow_mut().insert(table);
    let declared = table
        .columns()
        .iter()
        .map(|column| (column.name.as_str(), Kind::of(column.r#type)));
    let columns = declared.map(|(name, kind)| Column {
        id: name.into(),
        ..Column::new(name, kind)
    });
    Ok(Relation::new(
        tables.catalog.scan(table, tables.ids)?,
        columns.collect(),
    ))
}

/// Gives each column a new id, so that a table can be joined with itself.
pub fn aliased(mut rows: Relation, name: &str, alias: Option<&TableAlias>) -> Result<Relation> {
    let table = alias.map_or(name, |alias| &alias.name.value);
    let (old, names) = (
        rows.with_reach(Reach::Plain),
        alias.map_or(&[][..], |alias| &alias.columns),
    );
    if names.len() > old.len() {
        return invalid(format!(
            "`{table}` has {} columns but {} names",
            old.len(),
            names.len()
        ));
    }
    let renamed = old.iter().enumerate().map(|(index, column)| {
        let name = names
            .get(index)
            .map_or(&column.name, |name| &name.name.value);
        Column {
            table: Some(table.to_owned()),
            ..Column::new(name, column.kind)
        }
    });
    rows.columns = renamed.collect();
    let exprs: Vec<_> = old
        .iter()
        .zip(&rows.columns)
        .map(|(old, new)| col(old.id.clone()).alias(new.id.clone()))
        .collect();
    rows.apply(|frame| frame.select(exprs));
    Ok(rows)
}
