//! One column of a batch, on its way from the tables to a writer.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, Int64Array};

pub enum ColumnValues<'a> {
    /// Strings may be plain, or a dictionary with 8-bit keys.
    Array(ArrayRef),
    /// Lists to be read end to end. Joining them costs about as much as encoding them.
    Lists(Vec<&'a [i64]>),
    /// Each value, with the number of rows that repeat it.
    Runs(Vec<(i32, usize)>),
}

/// Returns a table's column by its index, so that each is made on the thread that encodes it.
pub type Columns<'a> = &'a (dyn Fn(usize) -> ColumnValues<'a> + Sync);

impl ColumnValues<'_> {
    pub fn into_array(self) -> ArrayRef {
        match self {
            Self::Array(array) => array,
            Self::Lists(lists) => Arc::new(Int64Array::from(lists.concat())),
            Self::Runs(runs) => Arc::new(Int32Array::from_iter_values(
                runs.into_iter()
                    .flat_map(|(value, rows)| repeat_n(value, rows)),
            )),
        }
    }
}
