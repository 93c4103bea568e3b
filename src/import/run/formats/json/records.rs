//! The parts of a results JSON that are read.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::Error;
use crate::model::InputFile;

/// The file's one key. Its value is a list of processes.
pub const ROOT_KEY: &str = "rocprofiler-sdk-tool";

pub fn not_results(file: &InputFile, cause: String) -> Error {
    Error::input(
        file.path.display(),
        format!("this is not rocprofv3's results JSON: {cause}"),
    )
}

/// Ids are often wrapped in an object.
#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
pub enum Id {
    Wrapped {
        #[serde(alias = "internal")]
        handle: u64,
    },
    Bare(u64),
}

impl Id {
    pub fn get(self) -> i64 {
        let (Self::Bare(handle) | Self::Wrapped { handle }) = self;
        handle as i64
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
pub enum CorrelationId {
    Both { internal: u64, external: u64 },
    Internal(Id),
}

impl CorrelationId {
    /// The profiler's own number for the call.
    pub fn internal(self) -> i64 {
        match self {
            Self::Both { internal, .. } => internal as i64,
            Self::Internal(id) => id.get(),
        }
    }

    /// The key of the name that `--kernel-rename` gives.
    pub fn external(self) -> Option<i64> {
        match self {
            Self::Both { external, .. } if external != 0 => Some(external as i64),
            _ => None,
        }
    }
}

#[derive(Deserialize)]
pub struct Strings {
    /// Its list `external` has the names that `--kernel-rename` gives.
    #[serde(default)]
    pub correlation_id: Value,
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
pub struct CodeObjectRecord {
    pub code_object_id: Id,
    pub load_delta: Option<i64>,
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
    pub correlation_id: Option<CorrelationId>,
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

/// The length of a list that is skipped. It is 0 for any other value.
pub struct ListLength(pub usize);

impl<'de> Deserialize<'de> for ListLength {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(0))
    }
}

impl<'de> Visitor<'de> for ListLength {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while list.next_element::<IgnoredAny>()?.is_some() {
            self.0 += 1;
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_map(object).map(|_| self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }
}
