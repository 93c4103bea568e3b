//! The records of a profiled process: its devices, launches, counters and host call stacks.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Agent {
    pub agent_id: i32,
    pub r#type: String,
    pub name: String,
    pub product_name: Option<String>,
    pub cu_count: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dispatch {
    pub dispatch_id: Option<i64>,
    pub agent_id: i32,
    pub kernel_name: std::sync::Arc<str>,
    pub begin_ns: Option<i64>,
    pub end_ns: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeviceCounter {
    pub dispatch_id: Option<i64>,
    pub agent_id: Option<i32>,
    pub counter: Option<std::sync::Arc<str>>,
    pub block: Option<std::sync::Arc<str>>,
    pub counter_index: Option<i32>,
    pub instance: Option<i32>,
    pub event_index: Option<i32>,
    pub time_ns: Option<i64>,
    pub value: f64,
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
    pub function: Option<std::sync::Arc<str>>,
    pub address: Option<i64>,
    pub file: Option<std::sync::Arc<str>>,
    pub line: Option<i32>,
    pub is_profiler: bool,
}
