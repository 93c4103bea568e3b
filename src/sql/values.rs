//! `VALUES (...), (...)` as a table.

use polars::prelude::{Column, DataFrame, IntoLazy, Series};
use sqlparser::ast::{self, SetOperator, Values};

use super::errors::invalid;
use super::expression::Binder;
use super::limits::check_length;

use super::query::TableScope;
use super::relation::{Relation, SqlColumn};
use super::set_operation::combine;
use super::sql_type::SqlType;
use super::value::TypedExpr;
use crate::Result;
use crate::catalog::engine::failed;

struct ValuesRow {
    cells: Vec<TypedExpr>,
    /// The single row that the cells are computed over.
    source: Relation,
}

pub fn plan(tables: &TableScope, values: &Values) -> Result<Relation> {
    let rows = values.rows.iter().map(|row| bind_row(tables, &row.content));
    let rows = rows.collect::<Result<Vec<_>>>()?;
    let columns = common_columns(&rows)?;

    let indexed = columns.iter().enumerate();
    let constants = indexed.map(|(index, column)| constant_column(&rows, index, column));
    if let Some(constants) = constants.collect() {
        let frame = DataFrame::new(rows.len(), constants).map_err(failed)?;
        return Ok(Relation::new(frame.lazy(), columns));
    }

    check_length("VALUES with a computed value", rows.len())?;
    let mut computed = rows.into_iter().map(|ValuesRow { cells, mut source }| {
        let cells = columns.iter().zip(cells);
        let widened = cells.map(|(column, cell)| (column.clone(), cell.widen(column.kind)));
        source.project(widened.collect());
        source
    });
    let first = computed.next().expect("`common_columns` found a row");
    computed.try_fold(first, |above, row| {
        combine(above, &SetOperator::Union, true, row)
    })
}

fn bind_row(tables: &TableScope, cells: &[ast::Expr]) -> Result<ValuesRow> {
    let mut binder = Binder::new(tables, Relation::one_row()?);
    let cells = cells
        .iter()
        .map(|cell| binder.bind(&tables.names(&[]).resolve(cell)?))
        .collect::<Result<_>>()?;
    Ok(ValuesRow {
        cells,
        source: binder.rows,
    })
}

/// Columns named as in DuckDB, each with the type that holds all its cells.
fn common_columns(rows: &[ValuesRow]) -> Result<Vec<SqlColumn>> {
    let width = rows.first().map_or(0, |row| row.cells.len());
    if width == 0 || rows.iter().any(|row| row.cells.len() != width) {
        return invalid("the rows of VALUES must have the same number of values, and at least one");
    }
    check_length("a row of VALUES", width)?;
    let column = |index: usize| {
        let mut kinds = rows.iter().map(|row| row.cells[index].kind);
        let kind = kinds.try_fold(SqlType::Null, SqlType::common)?;
        Ok(SqlColumn::new(&format!("col{index}"), kind))
    };
    (0..width).map(column).collect()
}

/// The cells at `index`, if all are constants.
fn constant_column(rows: &[ValuesRow], index: usize, column: &SqlColumn) -> Option<Column> {
    let cells = rows.iter().map(|row| row.cells[index].as_constant());
    let cells = cells.collect::<Option<Vec<_>>>()?;
    let (id, data_type) = (column.id.clone(), column.kind.data_type());
    let series = Series::from_any_values_and_dtype(id, &cells, &data_type, false);
    series.ok().map(Column::from)
}
