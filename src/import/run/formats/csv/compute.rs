//! rocprof-compute's `pmc_perf.csv`, in which it merges the passes of a workload, and the
//! `sysinfo.csv` beside it.

use std::sync::Arc;

use chrono::NaiveDateTime;
use rustc_hash::FxHashSet;

use super::launch_columns::LaunchColumns;
use super::processes::Processes;
use super::reader::{CsvReader, split_instance};
use super::row::{CsvColumn, CsvRow, normalise};
use super::table::CsvTable;
use crate::import::run::files::{FileKind, IdRole, NamePattern, RunFiles};
use crate::import::run::format::{ProcessInfo, RunFormat};
use crate::import::run::recorder::Recorder;
use crate::model::{Agent, DeviceCounter, Diagnostic, InputFile};
use crate::{Error, Result};

const NAME: &str = "pmc_perf.csv";

const COUNTERS: FileKind = FileKind {
    names: &[NamePattern::Extension(NAME)],
    id_role: IdRole::Primary,
};

const SYSTEM: FileKind = FileKind {
    names: &[NamePattern::Companion {
        name: "sysinfo.csv",
        prefix: NAME,
    }],
    id_role: IdRole::Machine,
};

const REQUIRED: &[&str] = &["Dispatch_ID", "GPU_ID", "Kernel_Name"];

/// The columns that are neither counters nor in `dispatches`.
const OTHER_COLUMNS: [&str; 8] = [
    "",
    "Index",
    "PID",
    "GUID",
    "Kernel_ID",
    "Wave_Size",
    "obj",
    "XCC_Index",
];

/// The one spelling of `timestamp` that names an instant. Others have the name of a local zone.
const UTC_TIME: &str = "%a %b %e %H:%M:%S %Y (UTC)";

#[derive(Debug)]
pub struct PmcPerf;

impl RunFormat for PmcPerf {
    fn source(&self) -> &'static str {
        "pmc_perf"
    }

    fn file_kinds(&self) -> &'static [&'static FileKind] {
        &[&COUNTERS, &SYSTEM]
    }

    /// rocprofv2's CSV has the same columns, and also the process.
    fn recognise(&self, file: &InputFile) -> Option<&'static FileKind> {
        let table = CsvTable::open(file, REQUIRED).ok()?;
        let [registers, pid] = table.columns(["Arch_VGPR", "PID"]);
        (registers.exists() && !pid.exists()).then_some(&COUNTERS)
    }

    fn import(&self, files: &RunFiles, out: &mut Recorder) -> Result<ProcessInfo> {
        let table = open(files)?;
        let mut info = ProcessInfo {
            advice_if_empty: "Profile a program that launches kernels",
            ..ProcessInfo::default()
        };
        let gpu = files
            .get(&SYSTEM)
            .and_then(|file| read_system(file, &mut info, out));
        // Each pass has a guid of its own, so guids do not tell processes apart here.
        let mut reader = CsvReader::new(Processes::default(), 0);
        reader.only_gpu_model = gpu;
        let message = "rocprof-compute ran the program once for each group of counters. The times \
                       are means over those runs, or the first run's, and show no real timeline";
        out.report(Diagnostic::info("merged_passes", message).in_file(&files.main().name()));
        if table.column(&["Counter_Name"]).exists() {
            reader.read_counters(table, out)?;
        } else {
            reader.read_counter_columns(table, out)?;
        }
        Ok(info)
    }

    fn count_processes(&self, files: &RunFiles) -> Result<usize> {
        open(files).map(|_| 1)
    }

    fn is_worth_mentioning(&self, file: &InputFile) -> bool {
        file.plain_name().ends_with(NAME)
    }
}

fn open(files: &RunFiles) -> Result<CsvTable> {
    let Some(file) = files.get(&COUNTERS) else {
        let reason = format!("it describes a machine, and there is no {NAME} beside it");
        return Err(Error::input(files.main().path.display(), reason));
    };
    CsvTable::open(file, REQUIRED)
}

/// Notes the host and the date. Returns the machine's GPU, without an id.
fn read_system(file: &InputFile, info: &mut ProcessInfo, out: &mut Recorder) -> Option<Agent> {
    let mut gpu = None;
    let read = CsvTable::open(file, &["gpu_arch"]).and_then(|table| {
        let [command, host, time] = table.columns(["command", "hostname", "timestamp"]);
        table.each(command, out.parsing(), |row| {
            // A spreadsheet's own rows, such as one of totals, follow the only real one.
            if gpu.is_none() {
                info.host = Some(row.text(host).to_owned()).filter(|host| !host.is_empty());
                let time = NaiveDateTime::parse_from_str(row.text(time), UTC_TIME);
                info.captured_at = time.ok().map(|time| time.and_utc());
                gpu = Some(describe_gpu(row));
            }
            Ok(())
        })
    });
    let diagnostics = read.unwrap_or_else(|error| vec![Diagnostic::unreadable(file, &error)]);
    diagnostics.into_iter().for_each(|found| out.report(found));
    gpu
}

fn describe_gpu(row: &CsvRow) -> Agent {
    let text = |name| row.text(row.column(name)).to_owned();
    // What the tool could not find out is 0, empty or a word.
    let number = |name| {
        row.integer_if_any(row.column(name))
            .filter(|&value| value > 0)
    };
    let (units, simds_per_unit) = (number("cu_per_gpu"), number("simd_per_cu"));
    let slots_per_unit = number("max_waves_per_cu");
    Agent {
        r#type: "GPU".into(),
        name: text("gpu_arch"),
        product_name: Some(text("gpu_model")).filter(|model| !model.is_empty()),
        cu_count: units,
        xcc_count: number("num_xcd"),
        se_count: number("se_per_gpu"),
        simd_count: units
            .zip(simds_per_unit)
            .and_then(|(units, simds)| units.checked_mul(simds)),
        slots_per_simd: slots_per_unit
            .zip(simds_per_unit)
            .map(|(slots, simds)| slots / simds),
        wave_size: number("wave_size"),
        max_clock_hz: number("max_sclk").and_then(|mhz| mhz.checked_mul(1_000_000)),
        ..Agent::default()
    }
}

impl CsvReader {
    /// Reads a file with a row for each dispatch and a column for each counter.
    fn read_counter_columns(&mut self, table: CsvTable, out: &mut Recorder) -> Result<()> {
        let launch = LaunchColumns::of(&table);
        let counters = counter_columns(table.spelled_names());
        let [id] = table.columns(["Dispatch_ID"]);
        self.each_own_row(table, out, |reader, row, out| {
            if row.needed_integer(id).is_none() {
                return Ok(());
            }
            let Some(dispatch) = reader.dispatch(row, &launch, out) else {
                return Ok(());
            };
            // A cell is empty if the dispatch did not run in that pass.
            let filled = counters
                .iter()
                .filter(|(column, _)| !row.text(*column).is_empty());
            for (column, counter) in filled {
                if let Some(value) = row.float(*column) {
                    out.counter_total(DeviceCounter {
                        dispatch_id: dispatch.dispatch_id,
                        agent_id: Some(dispatch.agent_id),
                        value,
                        ..counter.clone()
                    })?;
                }
            }
            out.traced_launch(dispatch)
        })
    }
}

/// Each column of a counter, with its name and instance. A column that a later pass repeats ends in
/// `_1`, `_2` and so on, but so do some counters' own names.
fn counter_columns(names: &[String]) -> Vec<(CsvColumn, DeviceCounter)> {
    let others = LaunchColumns::names().chain(OTHER_COLUMNS);
    let others: FxHashSet<_> = others.map(normalise).collect();
    let all: FxHashSet<_> = names.iter().map(String::as_str).collect();
    let counter_column = |(index, name): (usize, &String)| {
        let stem = without_number(name);
        if others.contains(&normalise(stem)) {
            return None;
        }
        let (name, instance) = split_instance(if all.contains(stem) { stem } else { name });
        let counter = DeviceCounter {
            counter: Some(Arc::from(name)),
            instance,
            ..DeviceCounter::default()
        };
        Some((CsvColumn(Some(index)), counter))
    };
    names
        .iter()
        .enumerate()
        .filter_map(counter_column)
        .collect()
}

fn without_number(name: &str) -> &str {
    match name.rsplit_once('_') {
        Some((stem, number)) if number.parse::<u32>().is_ok() => stem,
        _ => name,
    }
}
