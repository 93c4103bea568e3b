//! The records of a thread trace, apart from its waves.

use std::borrow::Cow;

use super::{Category, Class};

/// A wave starts or ends on some compute unit. `derive` pairs these, in the order pushed, into
/// [`Occupancy`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OccupancyEvent {
    pub se: i32,
    pub cu: i32,
    pub simd: i32,
    pub slot: i32,
    pub cycle: i64,
    pub is_start: bool,
    pub kernel_id: Option<i32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Occupancy {
    pub se: i32,
    pub cu: i32,
    pub simd: i32,
    pub slot: i32,
    pub begin_cycle: Option<i64>,
    pub end_cycle: Option<i64>,
    pub kernel_id: Option<i32>,
    pub wave_id: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PerfCounter {
    pub se: i32,
    pub cu: i32,
    pub cycle: i64,
    pub bank: i32,
    pub counter_index: i32,
    pub counter: Option<std::sync::Arc<str>>,
    pub value: i64,
    /// Set by `derive`.
    pub interval_cycles: Option<i64>,
}

/// Four counters read together, as traces record them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CounterSample {
    pub se: i32,
    pub cu: i32,
    pub cycle: i64,
    pub bank: u8,
    pub values: [i64; 4],
}

impl CounterSample {
    /// One row per counter. Positions past the last name are unused, and left out unless they hold
    /// a count.
    pub fn rows(self, names: &[std::sync::Arc<str>]) -> impl Iterator<Item = PerfCounter> {
        let Self {
            se,
            cu,
            cycle,
            bank,
            values,
        } = self;
        values
            .into_iter()
            .enumerate()
            .filter_map(move |(position, value)| {
                let index = 4 * usize::from(bank) + position;
                let counter = names.get(index).cloned();
                (counter.is_some() || names.is_empty() || value != 0).then(|| PerfCounter {
                    se,
                    cu,
                    cycle,
                    bank: bank.into(),
                    counter_index: index as i32,
                    counter,
                    value,
                    interval_cycles: None,
                })
            })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Clock {
    pub se: Option<i32>,
    pub shader_cycle: Option<i64>,
    pub gpu_ticks: i64,
    pub gpu_hz: Option<i64>,
    pub host_ns: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timebase {
    pub se: i32,
    pub shader_hz: f64,
    pub origin_ns: f64,
    pub assumed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    pub kernel_id: i32,
    pub name: Option<String>,
    /// `derive` fills it from `name` if left out.
    pub demangled_name: Option<String>,
    pub code_object_id: Option<i64>,
    pub address: Option<i64>,
    pub vgpr_count: Option<i32>,
    pub lds_bytes: Option<i64>,
    pub wave_size: Option<i32>,
}

/// A static instruction. From `text`, `derive` fills what is left out of `mnemonic`, `class` and
/// `branch_target_code_id`. It always sets `hits` and the totals.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub code_id: i32,
    pub kernel_id: Option<i32>,
    pub code_object_id: Option<i64>,
    pub address: Option<i64>,
    pub text: Option<String>,
    pub mnemonic: Option<String>,
    pub class: Option<Class>,
    pub source_file: Option<String>,
    pub source_line: Option<i32>,
    pub source_chain: Option<String>,
    pub branch_target_code_id: Option<i32>,
    pub matrix_cycles: Option<i64>,
    pub hits: i64,
    pub total_duration_cycles: i64,
    pub total_stall_cycles: i64,
    pub total_idle_cycles: i64,
    pub recorded_hits: Option<i64>,
    pub recorded_duration_cycles: Option<i64>,
    pub recorded_stall_cycles: Option<i64>,
    pub recorded_idle_cycles: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceFile {
    pub path: String,
    pub content: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShaderData {
    pub se: i32,
    pub cu: i32,
    pub simd: i32,
    pub slot: i32,
    pub cycle: i64,
    pub value: i64,
    pub flags: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OtherSimd {
    pub se: i32,
    pub cu: i32,
    pub cycle: i64,
    pub category: Category,
    pub duration_cycles: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Event {
    pub kind: Cow<'static, str>,
    pub name: Option<String>,
    pub se: Option<i32>,
    pub cycle: Option<i64>,
    pub host_ns: Option<i64>,
    pub gpu_ticks: Option<i64>,
    pub detail: Option<String>,
}
