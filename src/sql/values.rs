//! `VALUES (...), (...)` as a table.

use polars::prelude::{DataFrame, IntoLazy, Series};
use sqlparser::ast::{self, SetOperator, Values};

use super::expression::Binder;
use super::invalid;
use super::names::Scope;
use super::parse::check_length;
use super::query::{Tables, combined};
use super::relation::{Column, Relation};
use super::value::{Kind, Value};
use crate::Result;
use crate::catalog::engine::failed;

pub fn plan(tables: &Tables, values: &Values) -> Result<Relation> {
    let rows = values
        .rows
        .iter()
        .map(|row| cells(tables, &row.content))
        .collect::<Result<Vec<_>>>()?;
    let width = rows.first().map_or(0, |(_, cells)| cells.len());
    if width == 0 || rows.iter().any(|(_, cells)| cells.len() != width) {
        return invalid("the rows of VALUES must have the same number of values, and at least one");
    }
    check_length("a row of VALUES", width)?;
    let column = |index: usize| {
        let kind = rows.iter().try_fold(Kind::Null, |kind, (_, cells)| {
            kind.common(cells[index].kind)
        })?;
        Ok(Column::new(&format!("col{index}"), kind))
    };
    let columns = (0..width).map(column).collect::<Result<Vec<_>>>()?;

    let constants = |(index, column): (usize, &Column)| {
        let cells = rows
            .iter()
            .map(|(_, cells)| cells[index].as_constant())
            .collect::<Option<Vec<_>>>()?;
        Series::from_any_values_and_dtype(
            column.id.clone(),
            &cells,
            &column.kind.data_type(),
            false,
        )
        .ok()
        .map(Into::into)
    };
    if let Some(constants) = columns.iter().enumerate().map(constants).collect() {
        return Ok(Relation::new(
            DataFrame::new(rows.len(), constants)
                .map_err(failed)?
                .lazy(),
            columns,
        ));
    }

    check_length("VALUES with a computed value", rows.len())?;
    let computed = rows.into_iter().map(|(mut row, cells)| {
        row.project(
            columns
                .iter()
                .zip(cells)
                .map(|(column, cell)| (column.clone(), cell.widen(column.kind)))
                .collect(),
        );
        Ok(row)
    });
    computed
        .reduce(|above, below| combined(above?, &SetOperator::Union, true, below?))
        .expect("there is a row")
}

/// One row's values, and the row that they are computed over.
fn cells(tables: &Tables, cells: &[ast::Expr]) -> Result<(Relation, Vec<Value>)> {
    let mut binder = Binder::new(tables, Relation::one_row()?);
    let cells = cells
        .iter()
        .map(|cell| binder.bind(&Scope::default().resolve(cell)?))
        .collect::<Result<_>>()?;
    Ok((binder.rows, cells))
}
