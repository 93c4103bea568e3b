//! The kinds of CSV file that are read.

use crate::import::run::files::NamePattern::EndsWith;
use crate::import::run::files::{FileKind, IdRole, NamePattern};

pub struct CsvKind {
    pub file: FileKind,
    /// The columns without which a file is not of this kind. `|` separates names of which one
    /// will do.
    pub required: &'static [&'static str],
}

/// This order is part of the `capture_id`.
pub const FILE_KINDS: &[&FileKind] = &[
    &KERNEL_TRACE.file,
    &COUNTERS.file,
    &AGENTS.file,
    &CONVERTED_COUNTERS.file,
    &STREAMED_COUNTERS.file,
    &HIP_CALLS.file,
    &HSA_CALLS.file,
    &RCCL_CALLS.file,
    &ROCDECODE_CALLS.file,
    &ROCJPEG_CALLS.file,
    &ROCSHMEM_CALLS.file,
    &HIPFILE_CALLS.file,
    &MARKERS.file,
    &REGIONS.file,
    &COPIES.file,
    &HOST_TRAP_SAMPLES.file,
    &STOCHASTIC_SAMPLES.file,
];

pub const KERNEL_TRACE: CsvKind = CsvKind {
    file: FileKind {
        names: &[EndsWith("kernel_trace.csv")],
        id_role: IdRole::Primary,
    },
    required: &[
        "Agent_Id",
        "Kernel_Name",
        "Start_Timestamp",
        "End_Timestamp",
    ],
};

pub const COUNTERS: CsvKind = CsvKind {
    file: FileKind {
        names: &[EndsWith("counter_collection.csv")],
        id_role: IdRole::Primary,
    },
    required: &[
        "Dispatch_Id",
        "Agent_Id|GPU_ID",
        "Kernel_Name",
        "Counter_Name",
        "Counter_Value",
    ],
};

pub const AGENTS: CsvKind = CsvKind {
    file: FileKind {
        names: &[EndsWith("agent_info.csv")],
        id_role: IdRole::Machine,
    },
    required: &["Node_Id", "Agent_Type", "Name"],
};

/// The counter file under the name that `rocpd convert` gives it.
pub const CONVERTED_COUNTERS: CsvKind = CsvKind {
    file: FileKind {
        names: &[EndsWith("counter_collection_trace.csv")],
        id_role: IdRole::Supplement,
    },
    required: COUNTERS.required,
};

/// The streamed (SPM) values that `rocpd convert` writes.
pub const STREAMED_COUNTERS: CsvKind = CsvKind {
    file: FileKind {
        names: &[EndsWith("spm_counter_collection_trace.csv")],
        id_role: IdRole::Supplement,
    },
    required: &["Counter_Name"],
};

const CALL_COLUMNS: &[&str] = &["Domain", "Function", "Start_Timestamp", "End_Timestamp"];
pub const SAMPLE_COLUMNS: &[&str] = &["Sample_Timestamp", "Exec_Mask", "Instruction"];

pub const HIP_CALLS: CsvKind = sibling(&[EndsWith("hip_api_trace.csv")], CALL_COLUMNS);
pub const HSA_CALLS: CsvKind = sibling(&[EndsWith("hsa_api_trace.csv")], CALL_COLUMNS);
pub const RCCL_CALLS: CsvKind = sibling(&[EndsWith("rccl_api_trace.csv")], CALL_COLUMNS);
pub const ROCDECODE_CALLS: CsvKind = sibling(&[EndsWith("rocdecode_api_trace.csv")], CALL_COLUMNS);
pub const ROCJPEG_CALLS: CsvKind = sibling(&[EndsWith("rocjpeg_api_trace.csv")], CALL_COLUMNS);
pub const ROCSHMEM_CALLS: CsvKind = sibling(&[EndsWith("rocshmem_api_trace.csv")], CALL_COLUMNS);
pub const HIPFILE_CALLS: CsvKind = sibling(&[EndsWith("hipfile_api_trace.csv")], CALL_COLUMNS);
pub const MARKERS: CsvKind = sibling(&[EndsWith("marker_api_trace.csv")], CALL_COLUMNS);

/// The calls and markers of all runtimes, as later releases of `rocpd convert` write them.
pub const REGIONS: CsvKind = sibling(&[EndsWith("regions_trace.csv")], CALL_COLUMNS);

pub const COPIES: CsvKind = sibling(
    &[EndsWith("memory_copy_trace.csv")],
    &["Direction", "Start_Timestamp", "End_Timestamp"],
);

pub const HOST_TRAP_SAMPLES: CsvKind =
    sibling(&[EndsWith("pc_sampling_host_trap.csv")], SAMPLE_COLUMNS);
pub const STOCHASTIC_SAMPLES: CsvKind =
    sibling(&[EndsWith("pc_sampling_stochastic.csv")], SAMPLE_COLUMNS);

const fn sibling(names: &'static [NamePattern], required: &'static [&'static str]) -> CsvKind {
    let id_role = IdRole::Sibling;
    CsvKind {
        file: FileKind { names, id_role },
        required,
    }
}
