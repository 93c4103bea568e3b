//! The records that sum up a thread trace. `derive` makes them.

use super::Class;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TraceTotal {
    pub waves: i64,
    pub simds: i64,
    pub traced_cus: i64,
    pub instructions: i64,
    pub stitched_instructions: i64,
    pub lifetime_cycles: i64,
    pub simd_span_cycles: i64,
    pub state_idle_cycles: i64,
    pub state_exec_cycles: i64,
    pub state_wait_cycles: i64,
    pub state_stall_cycles: i64,
    pub min_lifetime_cycles: Option<i64>,
    pub max_lifetime_cycles: Option<i64>,
    pub waves_started: Option<i64>,
    pub cus: Option<i64>,
    pub mean_cu_span_cycles: Option<i64>,
    pub min_instruction_count: Option<i64>,
    pub max_instruction_count: Option<i64>,
    pub lane_bytes: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClassTotal {
    pub class: Option<Class>,
    pub has_address: bool,
    pub hits: i64,
    pub duration_cycles: i64,
    pub stall_cycles: i64,
    pub idle_cycles: i64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoopTotal {
    pub head_code_id: i32,
    pub tail_code_id: i32,
    pub kernel_id: Option<i32>,
    pub head_address: Option<i64>,
    pub tail_address: Option<i64>,
    pub source_file: Option<String>,
    pub source_line: Option<i32>,
    pub depth: i64,
    pub waves: i64,
    pub back_edges: i64,
    pub iterations: i64,
    pub loop_cycles: i64,
    pub self_cycles: i64,
    pub min_wave_cycles_per_iteration: Option<f64>,
    pub max_wave_cycles_per_iteration: Option<f64>,
    pub iteration_p50_cycles: Option<i64>,
    pub iteration_p90_cycles: Option<i64>,
    pub iteration_p99_cycles: Option<i64>,
    pub iteration_max_cycles: Option<i64>,
}
