//! `code.json`: the disassembly of the traced code, with source lines and the profiler's own
//! totals.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, IgnoredAny, SeqAccess};
use serde_json::Value;

use super::fault::{JsonFault, Parsed, from_json};
use super::file::parse_file;
use super::samples::SampleColumns;
use super::unread::{OtherKeys, UnreadValues};
use crate::import::source;
use crate::model::{Code, Diagnostic, InputFile, PcSampleTotal};

#[derive(Debug, Default)]
pub struct CodeListing {
    /// In the order of `code_id`, which is the line number that wave files use.
    pub code: Vec<Code>,
    /// In the same order.
    pub headers: Vec<FunctionHeader>,
    pub sample_totals: Vec<PcSampleTotal>,
    /// The rows whose totals of samples cannot be used.
    pub rows_with_lost_samples: usize,
    pub unread: UnreadValues,
}

/// A row that names the function whose instructions follow.
#[derive(Debug)]
pub struct FunctionHeader {
    pub name: String,
    pub demangled_name: Option<String>,
    /// Where its instructions are in [`CodeListing::code`].
    pub rows: std::ops::Range<usize>,
    pub has_samples: bool,
}

#[derive(Deserialize)]
struct CodeDocument {
    #[serde(deserialize_with = "Option::deserialize")]
    code: Option<Vec<CodeRow>>,
    /// The names of the fields of a row.
    #[serde(default)]
    header: Value,
    #[serde(flatten)]
    other_keys: OtherKeys,
}

impl CodeListing {
    pub fn read(file: &InputFile) -> Result<Self, Diagnostic> {
        parse_file(file, Self::parse)
    }

    fn parse(text: &str) -> Parsed<Self> {
        let document: CodeDocument = from_json(text)?;
        let mut rows = document.code.unwrap_or_default();
        rows.sort_by_key(|row| row.line);
        let mut listing = Self {
            unread: UnreadValues::among(&document.other_keys, &["version"]),
            ..Self::default()
        };
        let sample_columns = SampleColumns::named_in(&document.header, USUAL_FIELDS);
        for row in rows {
            let mut samples = listing.samples_of(&row, sample_columns);
            let next = listing.code.len();
            if let Some(name) = row.text.strip_prefix(';') {
                let demangled_name = Some(row.source).filter(|name| !name.is_empty());
                listing.headers.push(FunctionHeader {
                    name: name.trim().to_owned(),
                    demangled_name,
                    rows: next..next,
                    has_samples: false,
                });
            } else if (row.code_object_id, row.address) != (0, 0) {
                if row.line < 0
                    || listing
                        .code
                        .last()
                        .is_some_and(|last| last.code_id == row.line)
                {
                    return Err(JsonFault::content(format!(
                        "malformed (line number {} is negative or repeated)",
                        row.line
                    )));
                }
                listing.code.push(row.into_code());
                if let Some(header) = listing.headers.last_mut() {
                    header.rows.end = next + 1;
                    header.has_samples |= !samples.is_empty();
                }
                listing.sample_totals.append(&mut samples);
            } else if !row.text.is_empty() {
                listing.unread.add("rows without an address", 1);
            }
            listing.rows_with_lost_samples += usize::from(!samples.is_empty());
        }
        Ok(listing)
    }

    /// A row's totals of samples. Counts those of its further fields that are something else.
    fn samples_of(&mut self, row: &CodeRow, columns: Option<SampleColumns>) -> Vec<PcSampleTotal> {
        let fields = &row.further_fields;
        let Some(columns) = columns.filter(|_| !fields.is_empty()) else {
            self.unread.add_fields(fields.len());
            return Vec::new();
        };
        let others = fields.len().saturating_sub(SampleColumns::COUNT);
        self.unread.add_fields(others);
        let totals = columns.totals(row.line, fields);
        self.rows_with_lost_samples += usize::from(totals.is_none());
        totals.unwrap_or_default()
    }
}

/// The fields of a row up to the last of its `totals`.
const USUAL_FIELDS: usize = 10;

struct CodeRow {
    text: String,
    line: i32,
    source: String,
    code_object_id: u64,
    address: u64,
    /// Hits, duration, stall and idle. Files until mid-2025 lack the last two.
    totals: [Option<i64>; 4],
    further_fields: Vec<Value>,
}

impl CodeRow {
    fn into_code(self) -> Code {
        let (file, source_line) = source::innermost_position(&self.source);
        let [
            recorded_hits,
            recorded_duration_cycles,
            recorded_stall_cycles,
            recorded_idle_cycles,
        ] = self.totals;
        Code {
            code_id: self.line,
            code_object_id: Some(self.code_object_id as i64),
            address: Some(self.address as i64),
            text: Some(self.text).filter(|text| !text.is_empty()),
            source_file: file.map(str::to_owned),
            source_line,
            source_chain: Some(self.source).filter(|chain| chain.contains(source::INLINED_INTO)),
            recorded_hits,
            recorded_duration_cycles,
            recorded_stall_cycles,
            recorded_idle_cycles,
            ..Code::default()
        }
    }
}

/// Written by hand, because rows have 8, 10 or more fields.
impl<'de> Deserialize<'de> for CodeRow {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(CodeRowVisitor)
    }
}

struct CodeRowVisitor;

impl<'de> de::Visitor<'de> for CodeRowVisitor {
    type Value = CodeRow;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a row of code")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<CodeRow, A::Error> {
        fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(
            fields: &mut A,
        ) -> Result<T, A::Error> {
            fields
                .next_element()?
                .ok_or_else(|| de::Error::custom("a row of code is too short"))
        }
        let (text, IgnoredAny) = (next(&mut fields)?, next(&mut fields)?);
        let (line, source): (_, Option<String>) = (next(&mut fields)?, next(&mut fields)?);
        let (code_object_id, address) = (next(&mut fields)?, next(&mut fields)?);
        let mut totals = [None; 4];
        for total in &mut totals {
            *total = fields.next_element()?;
        }
        let mut further_fields = Vec::new();
        while let Some(field) = fields.next_element()? {
            further_fields.push(field);
        }
        Ok(CodeRow {
            text,
            line,
            source: source.unwrap_or_default(),
            code_object_id,
            address,
            totals,
            further_fields,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_any_age_and_each_form_of_source() {
        let listing = CodeListing::parse(
            r#"{"code":[["; _Z1kv",0,0,"k()",2,256,0,0],
                ["s_nop 0",0,7,"C:/a.h:3 -> k.cpp:9",2,256,4,16],
                ["s_endpgm",0,8,"k.cpp:?",2,260,4,20,1,2,[],[],0],["",0,9,"",0,0,0,0]]}"#,
        )
        .unwrap();
        let [header] = &listing.headers[..] else {
            panic!()
        };
        assert_eq!(
            (
                &*header.name,
                header.demangled_name.as_deref(),
                header.rows.clone()
            ),
            ("_Z1kv", Some("k()"), 0..2)
        );
        let [first, last] = &listing.code[..] else {
            panic!()
        };
        assert_eq!(
            (
                first.code_id,
                first.source_file.as_deref(),
                first.source_line
            ),
            (7, Some("C:/a.h"), Some(3))
        );
        assert_eq!(
            (first.source_chain.as_deref(), first.recorded_stall_cycles),
            (Some("C:/a.h:3 -> k.cpp:9"), None)
        );
        assert_eq!(
            (
                last.source_file.as_deref(),
                last.source_line,
                last.recorded_idle_cycles
            ),
            (Some("k.cpp"), None, Some(2))
        );
    }

    #[test]
    fn null_code_is_empty_but_another_document_is_a_fault() {
        assert!(
            CodeListing::parse(r#"{"code":null}"#)
                .unwrap()
                .code
                .is_empty()
        );
        assert!(CodeListing::parse(r#"{"error":"not found"}"#).is_err());
    }
}
