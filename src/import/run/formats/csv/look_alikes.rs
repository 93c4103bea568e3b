//! Explains the CSV files of AMD's profilers that are not read.

use super::table::CsvTable;
use crate::import::run::unread;
use crate::model::InputFile;

/// Columns that only the kernel CSV of an older profiler has together.
const OLDER_HEADERS: [&[&str]; 2] = [
    &["Index", "KernelName", "gpu-id"],
    &["Dispatch_ID", "GPU_ID", "Kernel_Name"],
];

pub fn explain(file: &InputFile) -> Option<String> {
    let name = file.plain_name();
    if !name.ends_with(".csv") {
        return None;
    }
    // A search downloads a file only if it has the older profilers' default name.
    let may_open = file.fetch.is_none() || name.starts_with("results");
    let has_columns = |columns: &[&str]| may_open && CsvTable::starts_with_header(file, columns);

    if let Some(topic) = unread::topic_of_csv(&name)
        && has_columns(&["Correlation_Id"])
    {
        return Some(format!(
            "this CSV of rocprofv3 holds {topic}, which are not read. Add --kernel-trace or --pmc \
             to rocprofv3"
        ));
    }
    OLDER_HEADERS.into_iter().any(has_columns).then(|| {
        "this is the CSV of rocprof v1 or rocprofv2, or a working file of rocprof-compute, which \
         is not read. Convert rocprof-compute's pmc_perf.csv, or profile with `rocprofv3 \
         --kernel-trace` or `rocprofv3 --pmc`"
            .to_owned()
    })
}
