//! The parts of a PC sample that JSON and CSV spell alike.

use std::borrow::Cow;
use std::sync::Arc;

use super::activity::without_prefix;
use super::text::Names;
use crate::import::source;
use crate::model::{PcSample, STALL_REASONS};

/// The values of `method`.
pub const HOST_TRAP: &str = "host_trap";
pub const STOCHASTIC: &str = "stochastic";

const REASON_PREFIX: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_";
const TYPE_PREFIX: &str = "ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_";

const INSTRUCTION_TYPES: [&str; 17] = [
    "none",
    "valu",
    "matrix",
    "scalar",
    "tex",
    "lds",
    "lds_direct",
    "flat",
    "export",
    "message",
    "barrier",
    "branch_not_taken",
    "branch_taken",
    "jump",
    "other",
    "no_inst",
    "dual_valu",
];

/// The text and source position of a sampled instruction.
#[derive(Clone, Default)]
pub struct SampledCode {
    pub text: Option<Arc<str>>,
    pub file: Option<Arc<str>>,
    pub line: Option<i32>,
}

impl SampledCode {
    pub fn new(text: &str, comment: &str, names: &mut Names) -> Self {
        let (file, line) = source::innermost_position(comment);
        Self {
            text: (!text.is_empty()).then(|| names.get(text)),
            file: file.map(|file| names.get(file)),
            line,
        }
    }

    /// A sample of this instruction, whose other columns are yet to be set.
    pub fn sample(self, method: &'static str, time_ns: i64, exec_mask: u64) -> PcSample {
        PcSample {
            method,
            time_ns,
            text: self.text,
            source_file: self.file,
            source_line: self.line,
            active_lanes: exec_mask.count_ones().into(),
            ..PcSample::default()
        }
    }
}

/// Keeps the one of the two names that means something. The profiler always writes both.
pub fn set_outcome(sample: &mut PcSample, issued: bool, instruction_type: &str, reason: &str) {
    sample.issued = Some(issued);
    if issued {
        sample.instruction_type = short_name(instruction_type, TYPE_PREFIX, &INSTRUCTION_TYPES);
    } else {
        sample.stall_reason = short_name(reason, REASON_PREFIX, &STALL_REASONS);
    }
}

/// The name without its prefix, in lower case. A `known` one needs no allocation.
fn short_name(name: &str, prefix: &str, known: &[&'static str]) -> Option<Cow<'static, str>> {
    let name = without_prefix(name, prefix);
    match known.iter().find(|known| name.eq_ignore_ascii_case(known)) {
        Some(&known) => Some(known.into()),
        None => (!name.is_empty()).then(|| name.to_ascii_lowercase().into()),
    }
}
