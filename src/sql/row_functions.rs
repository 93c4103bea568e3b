//! Rust functions as Polars expressions, for what Polars lacks or defines otherwise than SQL.

use polars::prelude::*;

use super::sql_type::SqlType;
use super::value::TypedExpr;

/// The arguments of a function in one row, none of them NULL.
pub struct ArgumentRow<'a>(&'a [AnyValue<'a>]);

impl ArgumentRow<'_> {
    pub fn text(&self, index: usize) -> &str {
        self.0[index].get_str().unwrap_or_default()
    }

    pub fn integer(&self, index: usize) -> i64 {
        self.0[index].extract().unwrap_or_default()
    }

    pub fn float(&self, index: usize) -> f64 {
        self.0[index].extract().unwrap_or_default()
    }
}

/// Calls `function` for each row. A NULL argument gives NULL, and an `Err` ends the query.
pub fn per_row<T>(
    arguments: Vec<Expr>,
    kind: SqlType,
    function: impl Fn(ArgumentRow) -> Result<Option<T>, String> + Send + Sync + 'static,
) -> TypedExpr
where
    Series: NamedFrom<Vec<Option<T>>, [Option<T>]>,
{
    per_column(arguments, kind, move |columns| {
        // A constant comes as a column of one row.
        let height = columns
            .iter()
            .map(Column::len)
            .find(|&height| height != 1)
            .unwrap_or(1);
        let columns: Vec<_> = columns.iter().map(Column::rechunk).collect();
        let (mut cells, mut results) = (Vec::new(), Vec::with_capacity(height));
        for row in 0..height {
            cells.clear();
            for column in &columns {
                cells.push(column.get(row.min(column.len() - 1))?);
            }
            let result = if cells.iter().any(AnyValue::is_null) {
                Ok(None)
            } else {
                function(ArgumentRow(&cells))
            };
            results.push(result.map_err(|reason| PolarsError::ComputeError(reason.into()))?);
        }
        Ok(Series::new(columns[0].name().clone(), results).into())
    })
}

/// Like `per_row`, for a function that takes a batch of rows at a time.
pub fn per_column(
    mut arguments: Vec<Expr>,
    kind: SqlType,
    function: impl Fn(&mut [Column]) -> PolarsResult<Column> + Send + Sync + 'static,
) -> TypedExpr {
    let field = move |_: &Schema, inputs: &[Field]| {
        Ok(Field::new(inputs[0].name.clone(), kind.data_type()))
    };
    TypedExpr::new(
        arguments.remove(0).map_many(function, &arguments, field),
        kind,
    )
}
