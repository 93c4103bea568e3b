//! The result of a statement or a summary: its rows, and what to tell the user beside them.

use std::collections::HashMap;

use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader};
use arrow_schema::ArrowError;
use polars::prelude::{BooleanChunked, Column, DataFrame, DataType};

use super::column::SummaryColumn;
use super::layout::{Layout, RowGroups};
use super::next::NextCommand;
use crate::catalog::arrow::to_arrow;
use crate::catalog::engine::failed;
use crate::catalog::scan::polars_type;
use crate::{Error, Result};

/// The rows that answer a question, with notes for whoever asked it.
#[derive(Clone, Debug)]
pub struct Answer {
    /// All rows, whatever `top` is. Columns have the five types of the tables, and no others.
    pub(crate) frame: DataFrame,
    /// How many rows the user asked for.
    pub(crate) top: Option<usize>,
    /// `top` counts apart the rows that differ in these columns.
    pub(crate) top_keys: Vec<String>,
    /// Rows of the result beyond those in `frame`.
    pub(crate) unfetched: usize,
    pub(crate) groups: RowGroups,
    pub(crate) layout: Layout,
    /// The columns of the terminal, if they are known.
    pub(crate) width: Option<usize>,
    next: Option<NextCommand>,
    notes: Vec<String>,
    failure: Option<String>,
}

impl Answer {
    /// Keeps the first `count` rows. A summary that lists captures side by side keeps that many
    /// of each.
    pub fn top(self, count: usize) -> Result<Self> {
        let top = Some(self.top.map_or(count, |earlier| earlier.min(count)));
        Ok(Self { top, ..self })
    }

    /// Fits [`Format::Table`](crate::Format::Table) to a terminal of so many columns.
    pub fn width(self, columns: usize) -> Self {
        Self {
            width: Some(columns),
            ..self
        }
    }

    /// The rows. Columns are `Int32`, `Int64`, `Float64`, `Boolean` or `LargeUtf8`, and all
    /// nullable.
    pub fn to_record_batch(&self) -> Result<RecordBatch> {
        record_batch(&self.rows()?)
    }

    /// The rows of [`Self::to_record_batch`] in several batches, which are copied one at a time.
    pub fn to_reader(&self) -> Result<impl RecordBatchReader + Send + use<>> {
        const BATCH_ROWS: usize = 8192;
        let rows = self.rows()?;
        let schema = record_batch(&rows.clear())?.schema();
        let batches = (0..rows.height()).step_by(BATCH_ROWS).map(move |first| {
            let batch = record_batch(&rows.slice(first as i64, BATCH_ROWS));
            batch.map_err(|error| ArrowError::ExternalError(error.into()))
        });
        Ok(RecordBatchIterator::new(batches, schema))
    }

    /// How many more rows the statement has than were fetched, as by [`Catalog::sql_preview`].
    ///
    /// [`Catalog::sql_preview`]: crate::Catalog::sql_preview
    pub fn unfetched_rows(&self) -> usize {
        self.unfetched
    }

    /// Warnings, and the reason when there are no rows.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Why a check that was asked for, such as a regression limit, did not pass.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    /// What is worth asking after this summary.
    pub fn next_command(&self) -> Option<&NextCommand> {
        self.next.as_ref()
    }

    pub(crate) fn new(frame: DataFrame) -> Result<Self> {
        Ok(Self {
            frame: with_table_types(&frame)?,
            top: None,
            top_keys: Vec::new(),
            unfetched: 0,
            groups: RowGroups::default(),
            layout: Layout::PLAIN,
            width: None,
            next: None,
            notes: Vec::new(),
            failure: None,
        })
    }

    /// Makes `top` count rows apart for each value of `keys`.
    pub(crate) fn with_top_per(self, keys: &[&str]) -> Self {
        Self {
            top_keys: keys.iter().map(|&key| key.to_owned()).collect(),
            ..self
        }
    }

    pub(crate) fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Names the command with which a terminal's screen ends.
    pub(crate) fn with_next(self, next: NextCommand) -> Self {
        Self {
            next: Some(next),
            ..self
        }
    }

    pub(crate) fn with_next_if_any(self, next: Option<NextCommand>) -> Self {
        Self { next, ..self }
    }

    /// Adds those of `notes` that it does not have yet.
    pub(crate) fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        for note in notes {
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
        self
    }

    /// The rows are still written; the command then prints `reason` and exits with 1.
    pub(crate) fn with_failure(self, reason: Option<String>) -> Self {
        Self {
            failure: reason,
            ..self
        }
    }

    /// Keeps exactly the `declared` columns, in their order.
    pub(super) fn with_declared_columns(self, declared: &[SummaryColumn]) -> Result<Self> {
        let columns = declared
            .iter()
            .map(|column| as_declared(&self.frame, column));
        let columns = columns.collect::<Result<_>>()?;
        let frame = DataFrame::new(self.frame.height(), columns).map_err(failed)?;
        Ok(Self { frame, ..self })
    }

    /// Appends a column for each key of the groups' labels. A name that is taken gets `_label`.
    pub(super) fn with_label_columns(mut self) -> Result<Self> {
        let RowGroups {
            label_keys,
            names,
            of_row,
        } = &self.groups;
        for (position, key) in label_keys.iter().enumerate() {
            let mut name = key.clone();
            while self.frame.schema().contains(&name) {
                name += "_label";
            }
            let value = |&group: &usize| names[group].labels()[position].1.as_str();
            let values = Column::new(
                name.as_str().into(),
                of_row.iter().map(value).collect::<Vec<_>>(),
            );
            self.frame = self.frame.hstack(&[values]).map_err(failed)?;
            if !self.top_keys.is_empty() {
                self.top_keys.push(name);
            }
        }
        Ok(self)
    }

    /// The rows that `top` keeps.
    pub(crate) fn rows(&self) -> Result<DataFrame> {
        match self.top {
            Some(count) => self.first_rows(count),
            None => Ok(self.frame.clone()),
        }
    }

    /// The first `count` rows for each value of `top_keys`.
    pub(crate) fn first_rows(&self, count: usize) -> Result<DataFrame> {
        if self.top_keys.is_empty() {
            return Ok(self.frame.head(Some(count)));
        }
        let key_column = |name: &String| self.frame.column(name)?.str();
        let keys: Result<Vec<_>, _> = self.top_keys.iter().map(key_column).collect();
        let keys = keys.map_err(failed)?;
        let mut seen = HashMap::<Vec<_>, usize>::new();
        let is_among_first = |row| {
            let key = keys.iter().map(|column| column.get(row)).collect();
            let seen = seen.entry(key).or_default();
            *seen += 1;
            *seen <= count
        };
        let mask: BooleanChunked = (0..self.frame.height()).map(is_among_first).collect();
        self.frame.filter(&mask).map_err(failed)
    }
}

/// Copies a frame whose columns have the types of the tables.
pub fn record_batch(frame: &DataFrame) -> Result<RecordBatch> {
    let mut fields = Vec::new();
    for column in frame.columns() {
        let array = to_arrow::<i64>(column).map_err(failed)?;
        fields.push((column.name().as_str(), array, true));
    }
    RecordBatch::try_from_iter_with_nullable(fields)
        .map_err(|error| Error::Query(error.to_string()))
}

/// Casts each column to the nearest of the tables' five types.
pub fn with_table_types(frame: &DataFrame) -> Result<DataFrame> {
    let columns = frame
        .columns()
        .iter()
        .map(with_table_type)
        .collect::<Result<_>>()?;
    DataFrame::new(frame.height(), columns).map_err(failed)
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

/// Polars picks a type of its own for a column without values, and the width of an integer.
/// Any other difference is a mistake in the summary, which a cast would hide.
fn as_declared(frame: &DataFrame, declared: &SummaryColumn) -> Result<Column> {
    let column = frame.column(declared.name).map_err(failed)?;
    let (found, wanted) = (column.dtype(), polars_type(declared.r#type));
    let has_values = column.null_count() < column.len();
    if has_values && *found != wanted && !(found.is_integer() && wanted.is_integer()) {
        return Err(Error::Query(format!(
            "column `{}` is {found}, but is declared as {wanted}",
            declared.name
        )));
    }
    column.strict_cast(&wanted).map_err(failed)
}

#[cfg(test)]
mod tests {
    use polars::df;

    use super::super::column::columns;
    use super::*;

    #[test]
    fn top_counts_each_group_apart() {
        let frame = df!("g" => ["a", "a", "b", "a", "b"], "n" => [1, 2, 3, 4, 5]).unwrap();
        let answer = Answer::new(frame).unwrap();
        let first = |answer: Answer| answer.top(1).unwrap().top(3).unwrap().rows().unwrap();
        assert_eq!(
            first(answer.clone()),
            df!("g" => ["a"], "n" => [1]).unwrap()
        );
        assert_eq!(
            first(answer.with_top_per(&["g"])),
            df!("g" => ["a", "b"], "n" => [1, 3]).unwrap()
        );
    }

    #[test]
    fn an_unsigned_value_too_large_for_int64_is_an_error() {
        let error = Answer::new(df!("n" => [u64::MAX]).unwrap()).unwrap_err();
        assert!(error.to_string().contains("does not fit"));
    }

    #[test]
    fn a_frame_that_breaks_its_declaration_is_an_error() {
        let declared = columns! {
            /// Times executed.
            hits: Int64,
        };
        let check = |frame| Answer::new(frame).unwrap().with_declared_columns(declared);
        let kept = check(df!("other" => [1.5], "hits" => [2]).unwrap()).unwrap();
        assert_eq!(kept.frame, df!("hits" => [2_i64]).unwrap());
        assert!(check(df!("hit" => [2]).unwrap()).is_err());
        assert!(check(df!("hits" => [2.5]).unwrap()).is_err());
    }
}
