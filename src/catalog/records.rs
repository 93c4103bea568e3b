//! Reads the rows of a small frame into structs, for work that goes row by row.

use polars::prelude::{AnyValue, DataFrame, PolarsResult, Series};
use serde::de::value::{Error as DeError, SeqDeserializer};
use serde::de::{Deserialize, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use crate::{Error, Result};

/// One `T` for each row. Each field is read from the column of its name.
///
/// A column that the frame lacks is an error even for an `Option`, which only stands for null.
pub fn records<'a, T: Deserialize<'a>>(frame: &'a DataFrame) -> Result<Vec<T>> {
    let mut columns = Vec::new();
    (0..frame.height())
        .map(|index| {
            T::deserialize(RowReader {
                frame,
                columns: &mut columns,
                index,
            })
        })
        .collect::<Result<_, _>>()
        .map_err(|cause| Error::Query(format!("cannot read a result's rows: {cause}")))
}

struct RowReader<'a, 'b> {
    frame: &'a DataFrame,
    /// The column of each field, which the first row looks up.
    columns: &'b mut Vec<&'a Series>,
    index: usize,
}

impl<'a> Deserializer<'a> for RowReader<'a, '_> {
    type Error = DeError;

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DeError> {
        if self.columns.is_empty() {
            let named = |field: &&str| Ok(self.frame.column(field)?.as_materialized_series());
            let columns: PolarsResult<_> = fields.iter().map(named).collect();
            *self.columns = columns.map_err(DeError::custom)?;
        }
        let cell = |column: &&'a Series| CellReader(column.get(self.index).expect("a row of it"));
        visitor.visit_seq(SeqDeserializer::new(self.columns.iter().map(cell)))
    }

    fn deserialize_any<V: Visitor<'a>>(self, _visitor: V) -> Result<V::Value, DeError> {
        Err(DeError::custom("a row can only be read into a struct"))
    }

    forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

struct CellReader<'a>(AnyValue<'a>);

impl<'a> IntoDeserializer<'a> for CellReader<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'a> Deserializer<'a> for CellReader<'a> {
    type Error = DeError;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, DeError> {
        match self.0 {
            AnyValue::Null => visitor.visit_unit(),
            AnyValue::Boolean(value) => visitor.visit_bool(value),
            AnyValue::Int32(value) => visitor.visit_i32(value),
            AnyValue::Int64(value) => visitor.visit_i64(value),
            AnyValue::UInt64(value) => visitor.visit_u64(value),
            AnyValue::Float64(value) => visitor.visit_f64(value),
            AnyValue::String(text) => visitor.visit_borrowed_str(text),
            other => Err(DeError::custom(format!("{other} is of an unknown type"))),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, DeError> {
        match self.0 {
            AnyValue::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier
        ignored_any
    }
}

#[cfg(test)]
mod tests {
    use polars::df;

    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Cost<'a> {
        class: &'a str,
        hits: Option<i64>,
    }

    #[test]
    fn fields_are_read_by_name_and_null_is_none() {
        let frame = df!("hits" => [Some(3), None], "other" => [1.5, 2.5], "class" => ["a", "b"]);
        let frame = frame.unwrap();
        let costs: Vec<Cost> = records(&frame).unwrap();
        let costs: Vec<_> = costs.iter().map(|cost| (cost.class, cost.hits)).collect();
        assert_eq!(costs, [("a", Some(3)), ("b", None)]);
    }

    #[test]
    fn a_missing_column_is_an_error_and_not_a_null() {
        let frame = df!("class" => ["a"]).unwrap();
        let error = records::<Cost>(&frame).unwrap_err().to_string();
        assert!(error.contains("\"hits\""), "{error}");
    }
}
