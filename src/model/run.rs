//! The records of a profiled process: its devices, launches, counters and host call stacks.

use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Agent {
    pub agent_id: i32,
    pub r#type: String,
    pub name: String,
    pub product_name: Option<String>,
    pub cu_count: Option<i64>,
    pub agent_handle: Option<i64>,
    pub node_id: Option<i32>,
    pub gpu_id: Option<i64>,
    pub pci_device_id: Option<i32>,
    pub xcc_count: Option<i64>,
    pub se_count: Option<i64>,
    pub simd_count: Option<i64>,
    pub slots_per_simd: Option<i64>,
    pub wave_size: Option<i64>,
    pub lds_bytes: Option<i64>,
    pub vram_bytes: Option<i64>,
    pub max_clock_hz: Option<i64>,
    pub nominal_shader_hz: Option<i64>,
    pub gpu_hz: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dispatch {
    pub dispatch_id: Option<i64>,
    pub agent_id: i32,
    pub kernel_name: Arc<str>,
    pub begin_ns: Option<i64>,
    pub end_ns: Option<i64>,
    pub kernel_symbol: Option<Arc<str>>,
    pub tid: Option<i64>,
    pub queue_id: Option<i64>,
    pub stream_id: Option<i64>,
    pub correlation_id: Option<i64>,
    pub grid_size: Option<i64>,
    pub grid_size_x: Option<i64>,
    pub grid_size_y: Option<i64>,
    pub grid_size_z: Option<i64>,
    pub workgroup_size: Option<i64>,
    pub workgroup_size_x: Option<i64>,
    pub workgroup_size_y: Option<i64>,
    pub workgroup_size_z: Option<i64>,
    pub lds_bytes: Option<i64>,
    pub scratch_bytes: Option<i64>,
    pub vgpr_count: Option<i64>,
    pub accum_vgpr_count: Option<i64>,
    pub sgpr_count: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeviceCounter {
    pub dispatch_id: Option<i64>,
    pub agent_id: Option<i32>,
    pub counter: Option<Arc<str>>,
    pub block: Option<Arc<str>>,
    pub counter_index: Option<i32>,
    pub instance: Option<i32>,
    pub event_index: Option<i32>,
    pub time_ns: Option<i64>,
    pub value: f64,
    pub spm_ticks: Option<i64>,
    pub unit: Option<Arc<str>>,
    pub expression: Option<Arc<str>>,
    pub xcc: Option<i32>,
    pub se: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackSample {
    pub sample_id: i32,
    pub pid: i32,
    pub tid: i64,
    pub trigger: &'static str,
    pub begin_ns: i64,
    pub end_ns: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StackFrame {
    pub sample_id: i32,
    pub depth: i32,
    pub function: Option<Arc<str>>,
    pub address: Option<i64>,
    pub file: Option<Arc<str>>,
    pub line: Option<i32>,
    pub is_profiler: bool,
}
