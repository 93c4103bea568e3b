//! The fields of an event that are read. Each stays JSON text, so that times keep their digits and
//! a field of an odd type costs only itself.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// `None` if it is absent or null.
pub type Field<'a> = Option<&'a RawValue>;

/// Declares a struct that is read from a JSON object. Unlike with serde's derive, a key may be
/// repeated, since Kineto joins `args` from several sources. The last value counts.
macro_rules! object {
    ($name:ident { $($field:ident: $type:ty = $key:literal $(| $alias:literal)*,)* }) => {
        #[derive(Default)]
        pub struct $name<'a> {
            $(pub $field: $type,)*
        }

        impl<'a> Deserialize<'a> for $name<'a> {
            fn deserialize<D: Deserializer<'a>>(json: D) -> Result<Self, D::Error> {
                json.deserialize_map(Self::default())
            }
        }

        impl<'a> Visitor<'a> for $name<'a> {
            type Value = Self;

            fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str("an object")
            }

            fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
                #[derive(Deserialize)]
                #[serde(field_identifier)]
                #[allow(non_camel_case_types)]
                enum Key {
                    $(#[serde(rename = $key $(, alias = $alias)*)] $field,)*
                    #[serde(other)]
                    Other,
                }
                while let Some(key) = map.next_key()? {
                    match key {
                        $(Key::$field => self.$field = map.next_value()?,)*
                        Key::Other => _ = map.next_value::<IgnoredAny>()?,
                    }
                }
                Ok(self)
            }
        }
    };
}

object!(Event {
    phase: Field<'a> = "ph",
    category: Field<'a> = "cat",
    name: Field<'a> = "name",
    pid: Field<'a> = "pid",
    tid: Field<'a> = "tid",
    begin_us: Field<'a> = "ts",
    duration_us: Field<'a> = "dur",
    args: Option<Args<'a>> = "args",
});

// The second spellings are those of PyTorch 1.
object!(Args {
    external_id: Field<'a> = "External id" | "external id",
    correlation: Field<'a> = "correlation",
    device: Field<'a> = "device",
    stream: Field<'a> = "stream",
    grid: Field<'a> = "grid",
    block: Field<'a> = "block",
    bytes: Field<'a> = "bytes",
    input_dims: Field<'a> = "Input Dims" | "Input dims",
    input_types: Field<'a> = "Input type",
    input_strides: Field<'a> = "Input Strides",
});

/// A field's text, if it is a string.
pub fn text(field: Field<'_>) -> Option<Cow<'_, str>> {
    let json = field?.get();
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if !inner.contains('\\') {
        return Some(inner.into());
    }
    // Half of a surrogate pair is no character, and stays an escape.
    Some(serde_json::from_str(json).map_or(inner.into(), Cow::Owned))
}

impl Args<'_> {
    /// An operator's shapes as a JSON object. The values of its inputs are left out.
    pub fn shapes(&self) -> Option<String> {
        let members = [
            ("\"Input Dims\":", self.input_dims),
            ("\"Input type\":", self.input_types),
            ("\"Input Strides\":", self.input_strides),
        ];
        let members = members.map(|(key, value)| Some((key, value?.get())));
        let length = |(key, value): &(&str, &str)| key.len() + value.len() + 2;
        let mut object = String::with_capacity(members.iter().flatten().map(length).sum());
        for (key, value) in members.into_iter().flatten() {
            object.push(if object.is_empty() { '{' } else { ',' });
            object.push_str(key);
            push_without_spaces(&mut object, value);
        }
        (!object.is_empty()).then(|| object + "}")
    }
}

/// Drops the white space between tokens, so that equal shapes are equal text.
fn push_without_spaces(out: &mut String, json: &str) {
    let (mut is_in_string, mut is_escaped) = (false, false);
    for character in json.chars() {
        if is_in_string || !character.is_ascii_whitespace() {
            out.push(character);
        }
        is_in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
    }
}
