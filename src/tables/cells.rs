//! How each type of field becomes an Arrow column.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int32Array, Int64Array, StringArray,
    UInt8Array,
};
use rustc_hash::FxHashMap;

use crate::model::{Category, Class, CopyDirection, RangeKind, Severity};

/// The type of a record's field: a [`Value`], or an `Option` of one.
pub trait RecordField: 'static {
    /// The type behind any `Option`.
    type Value: Value;

    fn value(&self) -> Option<&Self::Value>;
}

/// A type that has an Arrow column.
pub trait Value: 'static {
    fn column<'a>(values: impl Iterator<Item = Option<&'a Self>> + Clone) -> ArrayRef;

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
            fn column<'a>(values: impl Iterator<Item = Option<&'a Self>> + Clone) -> ArrayRef {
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
    &'static str => StringArray, |value| value;
    Category => StringArray, |value| value.name();
    Class => StringArray, |value| value.name();
    CopyDirection => StringArray, |value| value.name();
    RangeKind => StringArray, |value| value.name();
    Severity => StringArray, |value| value.name();
}

impl Value for Arc<str> {
    fn column<'a>(values: impl Iterator<Item = Option<&'a Self>> + Clone) -> ArrayRef {
        as_dictionary(values.clone()).unwrap_or_else(|| Arc::new(StringArray::from_iter(values)))
    }

    fn text_bytes(&self) -> usize {
        self.len()
    }
}

impl RecordField for Arc<str> {
    type Value = Self;

    fn value(&self) -> Option<&Self> {
        Some(self)
    }
}

/// A column of 1 to 256 distinct texts. Rows share a kernel's long name, so its address finds its
/// key, and the name is neither copied nor hashed for each row.
fn as_dictionary<'a>(values: impl Iterator<Item = Option<&'a Arc<str>>>) -> Option<ArrayRef> {
    let (mut texts, mut by_text) = (Vec::new(), FxHashMap::default());
    let mut by_address = FxHashMap::default();
    let mut keys = UInt8Array::builder(values.size_hint().0);
    for value in values {
        let Some(text) = value else {
            keys.append_null();
            continue;
        };
        let key = *by_address.entry(text.as_ptr()).or_insert_with(|| {
            *by_text.entry(text).or_insert_with(|| {
                texts.push(text);
                texts.len() - 1
            })
        });
        keys.append_value(u8::try_from(key).ok()?);
    }
    if texts.is_empty() {
        return None;
    }
    let texts = Arc::new(StringArray::from_iter_values(texts));
    Some(Arc::new(DictionaryArray::new(keys.finish(), texts)))
}

pub fn column<'a, C: RecordField>(cells: impl Iterator<Item = &'a C> + Clone) -> ArrayRef {
    C::Value::column(cells.map(C::value))
}

pub fn text_bytes(cell: &impl RecordField) -> usize {
    cell.value().map_or(0, Value::text_bytes)
}
