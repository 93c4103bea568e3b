//! What the profilers' names for calls, ranges and copies stand for, in every format.

use std::borrow::Cow;

use crate::model::{CopyDirection, RangeKind};

/// The name of a call whose function the run did not record, since `name` is never null.
pub const UNKNOWN_FUNCTION: &str = "(unknown function)";

/// What the records of a category are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostCategory {
    /// Calls of this domain.
    Calls(Cow<'static, str>),
    /// ROCTx ranges and marks, and the library's other calls.
    Markers,
    Ranges(RangeKind),
}

/// The runtimes whose calls are traced, as the first word of a category.
const DOMAINS: [&str; 10] = [
    "hip",
    "hsa",
    "rccl",
    "rocdecode",
    "rocjpeg",
    "ompt",
    "mpi",
    "pthread",
    "numa",
    "vaapi",
];

/// rocprofiler-systems' categories for the program's own code.
const REGIONS: [(&str, RangeKind); 4] = [
    ("host", RangeKind::Region),
    ("user", RangeKind::Region),
    ("kokkos", RangeKind::Region),
    ("python", RangeKind::Python),
];

impl HostCategory {
    /// Reads names such as `HIP_RUNTIME_API_EXT`, `rocm_hip_api` and `mpi`. `None` for those that
    /// are neither calls nor ranges, such as `HIP_STREAM` and `KFD_PAGE_FAULT`.
    pub fn of(category: &str) -> Option<Self> {
        let mut words = without_prefix(category, "rocm_").split('_').peekable();
        let first = words.next()?;
        let is_one_word = words.peek().is_none();
        let is_api = words.any(|word| word.eq_ignore_ascii_case("api"));
        if !is_one_word && !is_api {
            return None;
        }
        let is = |name: &str| first.eq_ignore_ascii_case(name);
        if is("marker") {
            Some(Self::Markers)
        } else if let Some(&domain) = DOMAINS.iter().find(|domain| is(domain)) {
            Some(Self::Calls(domain.into()))
        } else if is_api {
            Some(Self::Calls(first.to_ascii_lowercase().into()))
        } else {
            let region = REGIONS.iter().find(|(name, _)| is(name));
            region.map(|&(_, kind)| Self::Ranges(kind))
        }
    }
}

/// A call or a range, as rocprofv3 and rocprofiler-systems record both. They write 0 for an id that
/// there is not.
pub struct HostSpan<'a> {
    /// The user's text if there is one, and otherwise the function.
    pub name: &'a str,
    pub tid: Option<i64>,
    pub begin_ns: i64,
    pub end_ns: i64,
    pub correlation_id: Option<i64>,
    pub parent_correlation_id: Option<i64>,
}

/// Whether a marker's name is that of a ROCTx function that makes no range or mark.
pub fn is_roctx_call(name: &str) -> bool {
    const STARTS: [&str; 3] = ["roctxGetThreadId", "roctxProfiler", "roctxName"];
    STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether a range or mark is named after the ROCTx function that made it, for want of its text.
pub fn lacks_marker_text(name: &str) -> bool {
    const FUNCTIONS: [&str; 5] = [
        "roctxMarkA",
        "roctxThreadRangeA",
        "roctxProcessRangeA",
        "roctxRangePushA",
        "roctxRangeStartA",
    ];
    FUNCTIONS.contains(&name)
}

pub fn non_zero(id: Option<i64>) -> Option<i64> {
    id.filter(|&id| id != 0)
}

/// Reads `MEMORY_COPY_HOST_TO_DEVICE`, and the older `HOST_TO_DEVICE`.
pub fn copy_direction(operation: &str) -> CopyDirection {
    let directions = [
        CopyDirection::HostToDevice,
        CopyDirection::DeviceToHost,
        CopyDirection::DeviceToDevice,
        CopyDirection::HostToHost,
    ];
    let name = without_prefix(operation, "MEMORY_COPY_");
    let is_named = |direction: &CopyDirection| name.eq_ignore_ascii_case(direction.name());
    directions.into_iter().find(is_named).unwrap_or_default()
}

/// The text without `prefix`, in any letter case, if it starts with it.
pub fn without_prefix<'a>(text: &'a str, prefix: &str) -> &'a str {
    match text.split_at_checked(prefix.len()) {
        Some((start, rest)) if start.eq_ignore_ascii_case(prefix) => rest,
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_runtime_gives_one_domain() {
        for (domain, categories) in [
            (
                "hip",
                "HIP_RUNTIME_API_EXT HIP_COMPILER_API rocm_hip_api hip_api",
            ),
            ("hsa", "HSA_AMD_EXT_API rocm_hsa_api"),
            ("ompt", "OMPT rocm_ompt_api"),
            ("rocshmem", "ROCSHMEM_API"),
        ] {
            for category in categories.split(' ') {
                let calls = HostCategory::Calls(domain.into());
                assert_eq!(HostCategory::of(category), Some(calls), "{category}");
            }
        }
        for other in ["HIP_STREAM", "hip_graph", "rocm_memory_copy", "kfd", ""] {
            assert_eq!(HostCategory::of(other), None, "{other}");
        }
    }
}
