//! What a profiled process did besides its launches: calls, ranges, copies and PC samples.

use std::borrow::Cow;
use std::sync::Arc;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ApiCall {
    pub domain: Cow<'static, str>,
    pub name: Arc<str>,
    pub tid: Option<i64>,
    pub begin_ns: i64,
    pub end_ns: i64,
    pub correlation_id: Option<i64>,
    pub parent_correlation_id: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NamedRange {
    pub kind: RangeKind,
    pub name: Arc<str>,
    pub tid: Option<i64>,
    pub begin_ns: i64,
    pub end_ns: i64,
    pub correlation_id: Option<i64>,
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RangeKind {
    #[default]
    Range,
    Mark,
    Operator,
    Annotation,
    GpuAnnotation,
    Python,
    Region,
}

impl RangeKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Range => "range",
            Self::Mark => "mark",
            Self::Operator => "operator",
            Self::Annotation => "annotation",
            Self::GpuAnnotation => "gpu_annotation",
            Self::Python => "python",
            Self::Region => "region",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryCopy {
    pub direction: CopyDirection,
    pub bytes: Option<i64>,
    pub source_agent_id: Option<i32>,
    pub target_agent_id: Option<i32>,
    pub stream_id: Option<i64>,
    pub begin_ns: i64,
    pub end_ns: i64,
    pub correlation_id: Option<i64>,
    pub tid: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CopyDirection {
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
    HostToHost,
    #[default]
    Unknown,
}

impl CopyDirection {
    pub fn name(self) -> &'static str {
        match self {
            Self::HostToDevice => "host_to_device",
            Self::DeviceToHost => "device_to_host",
            Self::DeviceToDevice => "device_to_device",
            Self::HostToHost => "host_to_host",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PcSample {
    pub method: &'static str,
    pub dispatch_id: Option<i64>,
    pub time_ns: i64,
    pub code_object_id: Option<i64>,
    pub address: Option<i64>,
    pub text: Option<Arc<str>>,
    pub source_file: Option<Arc<str>>,
    pub source_line: Option<i32>,
    pub issued: Option<bool>,
    pub instruction_type: Option<Cow<'static, str>>,
    pub stall_reason: Option<Cow<'static, str>>,
    pub active_lanes: i64,
    pub agent_id: Option<i32>,
    pub xcc: Option<i32>,
    pub se: Option<i32>,
    pub shader_array: Option<i32>,
    pub cu: Option<i32>,
    pub simd: Option<i32>,
    pub slot: Option<i32>,
    pub workgroup_x: Option<i64>,
    pub workgroup_y: Option<i64>,
    pub workgroup_z: Option<i64>,
    pub wave_in_workgroup: Option<i32>,
    pub resident_waves: Option<i64>,
    pub correlation_id: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PcSampleTotal {
    pub code_id: i32,
    pub issued: Option<bool>,
    pub stall_reason: Option<&'static str>,
    pub samples: i64,
}

/// The values of `stall_reason`, by the profiler's codes.
pub const STALL_REASONS: [&str; 10] = [
    "none",
    "no_instruction_available",
    "alu_dependency",
    "waitcnt",
    "internal_instruction",
    "barrier_wait",
    "arbiter_not_win",
    "arbiter_win_ex_stall",
    "other_wait",
    "sleep_wait",
];
