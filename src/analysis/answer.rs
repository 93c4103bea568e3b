//! The result of a statement or a summary: its rows, and what to tell the user beside them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, GenericStringArray, Int32Array, Int64Array,
    OffsetSizeTrait, RecordBatch,
};
use polars::prelude::{
    BooleanChunked, Column, DataFrame, DataType, IntoLazy, LazyFrame, PolarsResult,
};

use crate::catalog::engine::{collect, failed};
use crate::{Error, Result};

/// The rows that answer a question, with notes for whoever asked it.
#[derive(Clone, Debug)]
pub struct Answer {
    /// Columns have the five types of the tables, and no others.
    pub(crate) frame: DataFrame,
    /// Rows are counted apart for each value of this column.
    group: Option<String>,
    /// The user said how many rows to show, so `table` format cuts no more.
    pub(crate) limited: bool,
    /// Rows of the result beyond those in `frame`.
    pub(crate) unfetched: usize,
    pub(crate) screen: Option<Vec<String>>,
    /// The columns that `table` format prints once, as a heading above the rows that share them.
    pub(crate) heading: Vec<String>,
    /// Columns that `table` format leaves to the other formats.
    pub(crate) details: Vec<String>,
    notes: Vec<String>,
    failure: Option<String>,
}

impl Answer {
    /// Runs `plan`. Sort it first: rows stay in the order they come in.
    pub(crate) fn collect(plan: LazyFrame) -> Result<Self> {
        Self::new(collect(plan)?)
    }

    pub(crate) fn new(frame: DataFrame) -> Result<Self> {
        let columns = frame
            .columns()
            .iter()
            .map(with_table_type)
            .collect::<Result<_>>()?;
        let frame = DataFrame::new(frame.height(), columns).map_err(failed)?;
        let (heading, details, notes) = Default::default();
        Ok(Self {
            frame,
            group: None,
            limited: false,
            unfetched: 0,
            screen: None,
            heading,
            details,
            notes,
            failure: None,
        })
    }

    /// Makes `--top`, and the cut of `table` format, count rows apart for each value of `column`.
    pub(crate) fn per(self, column: &str) -> Self {
        Self {
            group: Some(column.to_owned()),
            ..self
        }
    }

    /// Like `per` with the last of `columns`, and `table` format puts them all in a heading above each group.
    pub(crate) fn in_sections<const N: usize>(self, columns: [&str; N]) -> Self {
        Self {
            heading: columns.map(str::to_owned).into(),
            ..self.per(columns[N - 1])
        }
    }

    /// Lines that `table` format prints in place of the rows. Control characters are escaped for you.
    pub(crate) fn with_screen(self, lines: Vec<String>) -> Self {
        Self {
            screen: Some(lines),
            ..self
        }
    }

    /// Leaves columns out of `table` format, so that a wide summary fits a terminal.
    pub(crate) fn with_details(self, columns: &[&str]) -> Self {
        Self {
            details: columns.iter().map(|&name| name.to_owned()).collect(),
            ..self
        }
    }

    /// Adds lines for stderr. An `Option`, such as that of `Catalog::why_empty`, will do.
    pub(crate) fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    /// The rows are still written; the command then prints `reason` and exits with 1.
    pub(crate) fn with_failure(self, reason: Option<String>) -> Self {
        Self {
            failure: reason,
            ..self
        }
    }

    /// Keeps the first `count` rows. A summary that lists captures side by side keeps that many of each.
    pub fn top(self, count: usize) -> Result<Self> {
        Ok(Self {
            frame: self.first_rows(count).map_err(failed)?,
            limited: true,
            ..self
        })
    }

    /// The rows. Columns are `Int32`, `Int64`, `Float64`, `Boolean` or `LargeUtf8`, and all nullable.
    pub fn to_record_batch(&self) -> Result<RecordBatch> {
        let field = |column: &Column| {
            Ok((
                column.name().to_string(),
                to_arrow::<i64>(column).map_err(failed)?,
                true,
            ))
        };
        let fields = self
            .frame
            .columns()
            .iter()
            .map(field)
            .collect::<Result<Vec<_>>>()?;
        RecordBatch::try_from_iter_with_nullable(fields)
            .map_err(|error| Error::Query(error.to_string()))
    }

    /// Warnings, and the reason when there are no rows.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Why a check that was asked for, such as a regression limit, did not pass.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// The rows, for a summary to derive its notes or its screen from.
    pub(crate) fn rows(&self) -> LazyFrame {
        self.frame.clone().lazy()
    }

    /// Those of `columns` that hold no value.
    pub(crate) fn all_null<'a>(&self, columns: &[&'a str]) -> Vec<&'a str> {
        let is_empty = |name: &&str| {
            self.frame
                .column(name)
                .is_ok_and(|column| column.null_count() == column.len())
        };
        columns.iter().copied().filter(is_empty).collect()
    }

    pub(crate) fn first_rows(&self, count: usize) -> PolarsResult<DataFrame> {
        let Some(group) = &self.group else {
            return Ok(self.frame.head(Some(count)));
        };
        let groups = self.frame.column(group)?.cast(&DataType::String)?;
        let mut seen = HashMap::new();
        let keep = groups
            .str()?
            .iter()
            .map(|group| *seen.entry(group).and_modify(|n| *n += 1).or_insert(1) <= count);
        self.frame.filter(&keep.collect::<BooleanChunked>())
    }

    pub(crate) fn is_grouped(&self) -> bool {
        self.group.is_some()
    }
}

fn with_table_type(column: &Column) -> Result<Column> {
    let wanted = match column.dtype() {
        DataType::Int32 | DataType::Boolean => return Ok(column.clone()),
        integer if integer.is_integer() => DataType::Int64,
        number if number.is_float() || number.is_decimal() => DataType::Float64,
        _ => DataType::String,
    };
    column.strict_cast(&wanted).map_err(|_| {
        let (name, found) = (column.name(), column.dtype());
        Error::Query(format!(
            "column `{name}` ({found}) does not fit {wanted}; cast it to DOUBLE or VARCHAR"
        ))
    })
}

/// `O` is the type of a string's offset.
pub(crate) fn to_arrow<O: OffsetSizeTrait>(column: &Column) -> PolarsResult<ArrayRef> {
    Ok(match column.dtype() {
        DataType::Int32 => Arc::new(column.i32()?.iter().collect::<Int32Array>()),
        DataType::Int64 => Arc::new(column.i64()?.iter().collect::<Int64Array>()),
        DataType::Float64 => Arc::new(column.f64()?.iter().collect::<Float64Array>()),
        DataType::Boolean => Arc::new(column.bool()?.iter().collect::<BooleanArray>()),
        _ => Arc::new(column.str()?.iter().collect::<GenericStringArray<O>>()),
    })
}

#[cfg(test)]
mod tests {
    use polars::df;

    use super::*;

    #[test]
    fn top_counts_each_group_apart() {
        let answer =
            Answer::new(df!("g" => ["a", "a", "b", "a", "b"], "n" => [1, 2, 3, 4, 5]).unwrap())
                .unwrap();
        assert_eq!(
            answer.clone().top(1).unwrap().frame,
            df!("g" => ["a"], "n" => [1]).unwrap()
        );
        assert_eq!(
            answer.per("g").top(1).unwrap().frame,
            df!("g" => ["a", "b"], "n" => [1, 3]).unwrap()
        );
    }

    #[test]
    fn an_unsigned_value_too_large_for_int64_is_an_error() {
        assert!(
            Answer::new(df!("n" => [u64::MAX]).unwrap())
                .unwrap_err()
                .to_string()
                .contains("does not fit")
        );
    }
}
