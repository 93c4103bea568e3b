//! The parts of a results JSON that are read.

use std::fmt;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;

use crate::Error;
use crate::import::run::activity::non_zero;
use crate::model::InputFile;

/// The file's one key. Its value is a list of processes.
pub const ROOT_KEY: &str = "rocprofiler-sdk-tool";

pub fn not_results(file: &InputFile, cause: String) -> Error {
    Error::input(
        file.path.display(),
        format!("this is not rocprofv3's results JSON: {cause}"),
    )
}

/// A number, which is often wrapped in an object. A correlation id's object has two more.
#[derive(Clone, Copy, Default)]
pub struct Id {
    number: u64,
    /// The key of the name that `--kernel-rename` gives.
    pub external: Option<i64>,
    /// The number of the enclosing call or range.
    pub ancestor: Option<i64>,
}

impl Id {
    pub fn get(self) -> i64 {
        self.number as i64
    }
}

/// Written by hand, since an untagged enum would buffer every id.
impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Id {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an id")
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self, E> {
        Ok(Self { number, ..self })
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Self, A::Error> {
        #[derive(Deserialize)]
        struct Wrapper {
            #[serde(alias = "internal")]
            handle: u64,
            #[serde(default)]
            external: Value,
            ancestor: Option<i64>,
        }

        let wrapper = Wrapper::deserialize(MapAccessDeserializer::new(object))?;
        Ok(Self {
            number: wrapper.handle,
            external: non_zero(wrapper.external.as_u64().map(|key| key as i64)),
            ancestor: wrapper.ancestor,
        })
    }
}

/// An entry of a map of texts.
#[derive(Deserialize)]
pub struct KeyedText {
    pub key: Id,
    pub value: String,
}

#[derive(Default, Deserialize)]
pub struct ProcessMetadata {
    pub pid: Option<i32>,
    #[serde(default)]
    pub node: NodeInfo,
}

#[derive(Default, Deserialize)]
pub struct NodeInfo {
    pub hostname: Option<String>,
}

#[derive(Deserialize)]
pub struct KernelSymbol {
    pub kernel_id: Id,
    #[serde(default)]
    pub kernel_name: String,
    pub code_object_id: Option<Id>,
    pub kernel_object: Option<Id>,
    pub kernel_code_entry_byte_offset: Option<i64>,
    pub formatted_kernel_name: Option<String>,
    pub demangled_kernel_name: Option<String>,
    pub arch_vgpr_count: Option<i64>,
    pub accum_vgpr_count: Option<i64>,
    pub sgpr_count: Option<i64>,
}

#[derive(Deserialize)]
pub struct LoadedCode {
    pub code_object_id: Id,
    pub agent_id: Option<Id>,
    pub load_base: Option<Id>,
    /// An address in memory is this much above the ELF address.
    pub load_delta: Option<i64>,
}

impl LoadedCode {
    /// The ELF address of what lies `offset` bytes after `load_base`.
    pub fn elf_address(&self, offset: i64) -> i64 {
        let both = self.load_base.zip(self.load_delta);
        let first = both.map_or(0, |(base, delta)| base.get().wrapping_sub(delta));
        first.wrapping_add(offset)
    }
}

#[derive(Deserialize)]
pub struct CounterInfo {
    pub id: Id,
    pub name: String,
    pub block: Option<String>,
    pub expression: Option<String>,
    /// Where each of its hardware instances is.
    #[serde(default)]
    pub instances: Value,
}

#[derive(Default, Deserialize)]
pub struct Dimensions {
    pub x: Option<i64>,
    pub y: Option<i64>,
    pub z: Option<i64>,
}

#[derive(Deserialize)]
pub struct DispatchInfo {
    pub agent_id: Id,
    pub queue_id: Option<Id>,
    pub kernel_id: Id,
    pub dispatch_id: Option<i64>,
    pub private_segment_size: Option<i64>,
    pub group_segment_size: Option<i64>,
    #[serde(default)]
    pub workgroup_size: Dimensions,
    #[serde(default)]
    pub grid_size: Dimensions,
}

#[derive(Deserialize)]
pub struct LaunchRecord {
    pub thread_id: Option<i64>,
    pub stream_id: Option<Id>,
    pub correlation_id: Option<Id>,
    pub start_timestamp: Option<u64>,
    pub end_timestamp: Option<u64>,
    pub dispatch_info: DispatchInfo,
}

#[derive(Deserialize)]
pub struct CounterCollection {
    pub thread_id: Option<i64>,
    pub stream_id: Option<Id>,
    pub dispatch_data: LaunchRecord,
    pub records: Vec<CounterRecord>,
}

#[derive(Deserialize)]
pub struct CounterRecord {
    pub counter_id: Id,
    pub value: Option<f64>,
    /// Only streamed values have a time, which counts GPU ticks.
    pub timestamp: Option<u64>,
    pub instance_id: Option<u64>,
}
