//! SHOW TABLES and DESCRIBE, whose results have the same columns as in DuckDB.

use polars::prelude::{Column, DataFrame, IntoLazy};

use super::relation::{Relation, SqlColumn};
use super::sql_type::SqlType;
use crate::Result;
use crate::catalog::engine::failed;
use crate::schema::Table;

pub fn tables() -> Result<Relation> {
    let mut names: Vec<_> = Table::ALL.iter().map(|table| Some(table.name())).collect();
    names.sort_unstable();
    text_columns(vec![("name", names)])
}

/// A row for each column of `rows`.
pub fn columns(rows: &Relation) -> Result<Relation> {
    let each = |cell: fn(&SqlColumn) -> Option<&str>| rows.columns.iter().map(cell).collect();
    text_columns(vec![
        ("column_name", each(|column| Some(&column.name))),
        ("column_type", each(|column| Some(column.kind.name()))),
        // DuckDB says the same of every column of a Parquet file or a query.
        ("null", each(|_| Some("YES"))),
        ("key", each(|_| None)),
        ("default", each(|_| None)),
        ("extra", each(|_| None)),
    ])
}

fn text_columns(named_cells: Vec<(&str, Vec<Option<&str>>)>) -> Result<Relation> {
    let (mut columns, mut cells) = (Vec::new(), Vec::new());
    for (name, texts) in named_cells {
        let column = SqlColumn::new(name, SqlType::Text);
        cells.push(Column::new(column.id.clone(), texts));
        columns.push(column);
    }
    let frame = DataFrame::new(cells[0].len(), cells).map_err(failed)?;
    Ok(Relation::new(frame.lazy(), columns))
}
