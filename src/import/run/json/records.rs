//! The parts of a results JSON that are read.

use serde::Deserialize;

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

#[derive(Default, Deserialize)]
pub struct Metadata {
    pub pid: Option<i32>,
    #[serde(default)]
    pub node: Node,
}

#[derive(Default, Deserialize)]
pub struct Node {
    pub hostname: Option<String>,
}

#[derive(Deserialize)]
pub struct Symbol {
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
pub struct CodeObject {
    pub code_object_id: Id,
    pub load_delta: Option<i64>,
}

#[derive(Deserialize)]
pub struct Counter {
    pub id: Id,
    pub name: String,
    pub block: Option<String>,
    pub expression: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct Size {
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
    pub workgroup_size: Size,
    #[serde(default)]
    pub grid_size: Size,
}

#[derive(Deserialize)]
pub struct Launch {
    pub thread_id: Option<i64>,
    pub stream_id: Option<Id>,
    pub correlation_id: Option<Id>,
    pub start_timestamp: Option<u64>,
    pub end_timestamp: Option<u64>,
    pub dispatch_info: DispatchInfo,
}

#[derive(Deserialize)]
pub struct Collection {
    pub thread_id: Option<i64>,
    pub stream_id: Option<Id>,
    pub dispatch_data: Launch,
    pub records: Vec<Reading>,
}

#[derive(Deserialize)]
pub struct Reading {
    pub counter_id: Id,
    pub value: Option<f64>,
}
