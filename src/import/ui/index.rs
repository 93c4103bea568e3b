//! `filenames.json`: what the folder is, and which files it should hold.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::fault::from_json;
use super::file::parse_file;
use super::unread::{OtherKeys, UnreadValues};
use crate::model::{Diagnostic, InputFile};

pub const ROCPROFV2: &str = "this is rocprofv2's viewer folder. Its files have rocprofv3's names \
                             but other meanings, so they are not read. Convert the .att files that \
                             were written beside it";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct FolderIndex {
    pub gfxip: Option<i32>,
    pub version: Option<String>,
    counter_names: Option<Vec<String>>,
    thread_trace: Option<bool>,
    pub is_pcs_stochastic: Option<bool>,
    wave_filenames: Value,
    other_simd_filenames: Value,
    shaderdata_filenames: Value,
    #[serde(flatten)]
    other_keys: OtherKeys,
}

impl FolderIndex {
    pub fn read(file: &InputFile) -> Result<Self, Diagnostic> {
        parse_file(file, |text| from_json(text))
    }

    pub fn unread(&self) -> UnreadValues {
        let accounted_for = ["gfxv", "global_begin_time", "pc_sampling"];
        UnreadValues::among(&self.other_keys, &accounted_for)
    }

    pub fn counter_names(&self) -> Vec<Arc<str>> {
        self.counter_names
            .iter()
            .flatten()
            .map(|name| name.as_str().into())
            .collect()
    }

    /// Whether it has totals of PC samples in place of waves.
    pub fn has_only_samples(&self) -> bool {
        self.thread_trace == Some(false)
    }

    pub fn foreign_content(&self) -> Option<&'static str> {
        (self.version.is_none() && self.listed_files().next().is_some()).then_some(ROCPROFV2)
    }

    /// The wave, shader-data and other-SIMD files.
    pub fn listed_files(&self) -> impl Iterator<Item = &str> {
        let mut pending = vec![
            &self.shaderdata_filenames,
            &self.other_simd_filenames,
            &self.wave_filenames,
        ];
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    Value::String(name) => return Some(name.as_str()),
                    Value::Array(items) => pending.extend(items.iter().rev()),
                    Value::Object(members) => pending.extend(members.values().rev()),
                    _ => {}
                }
            }
        })
    }
}
