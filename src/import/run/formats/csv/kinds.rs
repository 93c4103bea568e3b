//! The kinds of CSV file that are read.

use crate::import::run::files::NamePattern::EndsWith;
use crate::import::run::files::{FileKind, IdRole};

pub struct CsvKind {
    pub file: FileKind,
    /// The columns without which a file is not of this kind.
    pub required: &'static [&'static str],
}

/// This order is part of the `capture_id`.
pub const FILE_KINDS: &[&FileKind] = &[
    &KERNEL_TRACE.file,
    &COUNTERS.file,
    &AGENTS.file,
    &CONVERTED_COUNTERS.file,
    &STREAMED_COUNTERS.file,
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
        "Agent_Id",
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
