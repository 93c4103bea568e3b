//! The FROM clause: the dataset's tables and summaries, WITH queries and subqueries, and nothing else.

use polars::prelude::{IntoLazy, col};
use sqlparser::ast::{TableAlias, TableFactor, TableWithJoins};

use super::errors::{invalid, only_in_duckdb, unsupported};
use super::join;
use super::parse::{INSTEAD_OF_PIVOT, INSTEAD_OF_UNPIVOT};
use super::query::TableScope;
use super::relation::{Relation, SqlColumn, Visibility};
use super::sql_type::SqlType;
use super::syntax::{same_name, unquoted};
use crate::Result;
use crate::analysis::options::SummaryOptions;
use crate::analysis::summary::Summary;
use crate::schema::{Table, suggest};

/// One item of the FROM list, with its joins.
pub fn plan(tables: &TableScope, from: &TableWithJoins) -> Result<Relation> {
    let mut rows = factor(tables, &from.relation)?;
    for next in &from.joins {
        let right = factor(&tables.inside(&rows), &next.relation)?;
        rows = join::explicit(tables, rows, &next.join_operator, right)?;
    }
    Ok(rows)
}

fn factor(tables: &TableScope, factor: &TableFactor) -> Result<Relation> {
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
            match name.split_once('.') {
                Some((schema, name)) if same_name(schema, "summary") => {
                    aliased(summary(tables, name)?, name, alias.as_ref())
                }
                _ => aliased(named(tables, &name)?, &name, alias.as_ref()),
            }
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
        TableFactor::Pivot { .. } => unsupported("PIVOT", INSTEAD_OF_PIVOT),
        TableFactor::Unpivot { .. } => unsupported("UNPIVOT", INSTEAD_OF_UNPIVOT),
        TableFactor::Table { name, .. } | TableFactor::Function { name, .. } => unsupported(
            format!("the table function {name}"),
            "a statement reads only the dataset's tables and VALUES",
        ),
        other => only_in_duckdb(format!("`{other}`")),
    }
}

/// A WITH query, or else a table of the dataset.
fn named(tables: &TableScope, name: &str) -> Result<Relation> {
    if let Some((_, rows)) = tables
        .defined
        .iter()
        .rev()
        .find(|(defined, _)| same_name(defined, name))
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
    tables
        .notes
        .borrow_mut()
        .extend(tables.catalog.left_out(table)?);
    let declared = table
        .columns()
        .iter()
        .map(|column| (column.name.as_str(), SqlType::of(column.r#type)));
    let columns = declared.map(|(name, kind)| SqlColumn {
        id: name.into(),
        ..SqlColumn::new(name, kind)
    });
    let mut rows = Relation::new(tables.catalog.scan(table, tables.ids)?, columns.collect());
    rows.table = Some(table);
    Ok(rows)
}

/// The rows of a summary without options.
fn summary(tables: &TableScope, name: &str) -> Result<Relation> {
    let summary = Summary::named(name).or_else(|error| invalid(error.to_string()))?;
    if !summary.operands().is_empty() {
        return invalid(format!(
            "`{}` needs operands, so it is no table",
            summary.name()
        ));
    }
    let options = SummaryOptions::default();
    let answer = tables.catalog.summary(name, &options)?;
    tables.notes.borrow_mut().extend_from_slice(answer.notes());
    let columns = summary
        .columns(&options)
        .into_iter()
        .map(|column| SqlColumn {
            id: column.name().into(),
            ..SqlColumn::new(column.name(), SqlType::of(column.column_type()))
        });
    Ok(Relation::new(answer.frame.lazy(), columns.collect()))
}

/// Gives each column a new id, so that a table can be joined with itself.
pub fn aliased(mut rows: Relation, name: &str, alias: Option<&TableAlias>) -> Result<Relation> {
    let table = alias.map_or(name, |alias| &alias.name.value);
    let (old, names) = (
        rows.columns_with(Visibility::Plain),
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
        SqlColumn {
            table: Some(table.to_owned()),
            ..SqlColumn::new(name, column.kind)
        }
    });
    rows.columns = renamed.collect();
    let exprs: Vec<_> = old
        .iter()
        .zip(&rows.columns)
        .map(|(old, new)| col(old.id.clone()).alias(new.id.clone()))
        .collect();
    let table = rows.table;
    rows.apply(|frame| frame.select(exprs));
    rows.table = table;
    Ok(rows)
}
