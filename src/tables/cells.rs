//! How each type of field becomes an Arrow column.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int32Array, Int64Array, StringArray};

use crate::model::{Category, Class, CopyDirection, RangeKind, Severity};

/// The type of a record's field: a [`Value`], or an `Option` of one.
pub trait RecordField: 'static {
    /// The type behind any `Option`.
    type Value: Value;

    fn value(&self) -> Option<&Self::Value>;
}

/// A type that has an Arrow column.
pub trait Value: 'static {
    fn column<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef;

    /// The length of its text, which bounds the size of a batch.
    fn text_bytes(&self) -> usize {
        0
    }
}

impl<V: Value> RecordField for Option<V> {
    type Value = V;

    fn value(&self) -> Option<&V> {
        self.as_ref()
    }
}

macro_rules! values {
    ($($type:ty => $array:ty, |$value:ident| $convert:expr $(, text $bytes:expr)?;)*) => {$(
        impl Value for $type {
            fn column<'a>(values: impl Iterator<Item = Option<&'a Self>>) -> ArrayRef {
                Arc::new(values.map(|value| value.map(|$value| $convert)).collect::<$array>())
            }

            $(fn text_bytes(&self) -> usize {
                let $value = self;
                $bytes
            })?
        }

        impl RecordField for $type {
            type Value = Self;

            fn value(&self) -> Option<&Self> {
                Some(self)
            }
        }
    )*};
}

values! {
    i32 => Int32Array, |value| *value;
    i64 => Int64Array, |value| *value;
    f64 => Float64Array, |value| *value;
    bool => BooleanArray, |value| *value;
    String => StringArray, |value| value, text value.len();
    Cow<'static, str> => StringArray, |value| value, text value.len();
    Arc<str> => StringArray, |value| value, text value.len();
    &'static str => StringArray, |value| value;
    Category => StringArray, |value| value.name();
    Class => StringArray, |value| value.name();
    CopyDirection => StringArray, |value| value.name();
    RangeKind => StringArray, |value| value.name();
    Severity => StringArray, |value| value.name();
}

pub fn column<'a, C: RecordField>(cells: impl Iterator<Item = &'a C>) -> ArrayRef {
    C::Value::column(cells.map(C::value))
}

pub fn text_bytes(cell: &impl RecordField) -> usize {
    cell.value().map_or(0, Value::text_bytes)
}
