//! Polars columns as Arrow arrays.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, GenericStringArray, Int32Array, Int64Array,
    OffsetSizeTrait,
};
use polars::prelude::{Column, DataType, PolarsResult};

/// Copies a column of one of the tables' five types. `O` is the type of a string's offset.
pub fn to_arrow<O: OffsetSizeTrait>(column: &Column) -> PolarsResult<ArrayRef> {
    Ok(match column.dtype() {
        DataType::Int32 => Arc::new(column.i32()?.iter().collect::<Int32Array>()),
        DataType::Int64 => Arc::new(column.i64()?.iter().collect::<Int64Array>()),
        DataType::Float64 => Arc::new(column.f64()?.iter().collect::<Float64Array>()),
        DataType::Boolean => Arc::new(column.bool()?.iter().collect::<BooleanArray>()),
        _ => Arc::new(column.str()?.iter().collect::<GenericStringArray<O>>()),
    })
}
