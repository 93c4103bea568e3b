//! Turns the rows of the CSV files of agents, launches and counters into records.

use super::agent_names::agent_id;
use super::launch_columns::LaunchColumns;
use super::processes::{GUID, Processes};
use super::row::CsvRow;
use super::table::CsvTable;
use crate::Result;
use crate::import::run::activity::HostCategory;
use crate::import::run::agents;
use crate::import::run::recorder::Recorder;
use crate::import::run::text::Names;
use crate::model::{Agent, DeviceCounter, Diagnostic, Dispatch};

/// The names that the GPU's clock may have in a file of streamed values.
const TICKS: &[&str] = &["Timestamp", "Sample_Timestamp"];

/// Reads the files of one process.
pub struct CsvReader {
    processes: Processes,
    /// The position of the process that is read.
    process: usize,
    pub names: Names,
    /// The calls and markers that had a file of their own.
    pub categories: Vec<HostCategory>,
    /// What every GPU is, where the files do not list them one by one.
    pub only_gpu_model: Option<Agent>,
    pub pid: Option<i32>,
}

impl CsvReader {
    pub fn new(processes: Processes, process: usize) -> Self {
        Self {
            processes,
            process,
            names: Names::default(),
            categories: Vec::new(),
            only_gpu_model: None,
            pid: None,
        }
    }

    pub fn read_agents(&mut self, table: CsvTable, out: &mut Recorder) -> Result<()> {
        let [guid, kind, name, product] =
            table.columns([GUID, "Agent_Type", "Name", "Product_Name"]);
        let id = table.column(&["Logical_Node_Id", "Node_Id"]);
        let diagnostics = table.each(product, out.parsing(), |row| {
            // A device that names no process belongs to all.
            if self
                .processes
                .of_row(row, guid)
                .is_some_and(|own| own != self.process)
            {
                return Ok(());
            }
            let Some(id) = row.small_integer(id) else {
                row.refuse(id, "is not a device's number");
                return Ok(());
            };
            let [kind, name, product] = [kind, name, product].map(|column| row.text(column));
            let number = |property: &str| row.integer(row.column(property));
            out.agent(agents::describe(id, kind, name, product, number));
            Ok(())
        })?;
        diagnostics.into_iter().for_each(|found| out.report(found));
        Ok(())
    }

    pub fn read_kernel_trace(&mut self, table: CsvTable, out: &mut Recorder) -> Result<()> {
        let columns = LaunchColumns::of(&table);
        self.each_own_row(table, out, |reader, row, out| {
            match reader.dispatch(row, &columns, out) {
                Some(dispatch) => out.traced_launch(dispatch),
                None => Ok(()),
            }
        })
    }

    /// Reads each dispatch's totals, or its streamed values if the rows have a time of their own.
    pub fn read_counters(&mut self, table: CsvTable, out: &mut Recorder) -> Result<()> {
        let columns = LaunchColumns::of(&table);
        let [id, name, value, pid] =
            table.columns(["Dispatch_Id", "Counter_Name", "Counter_Value", "Process_Id"]);
        let ticks = table.column(TICKS);
        let [xcc, se, instance] = table.columns(["XCC", "Shader_Engine", "Instance"]);
        let mut previous_id = None;
        self.each_own_row(table, out, |reader, row, out| {
            reader.note_pid(row.small_integer(pid), out);
            let dispatch_id = row.integer(id);
            // A dispatch's rows follow each other and repeat its columns.
            if dispatch_id.is_some() && dispatch_id != previous_id {
                previous_id = dispatch_id;
                if let Some(dispatch) = reader.dispatch(row, &columns, out) {
                    out.counted_launch(dispatch)?;
                }
            }
            let agent_id = agent_id(row, columns.agent, out.agents());
            if row.text(name).is_empty() {
                row.refuse(value, "has no counter name, as in a row of totals");
                return Ok(());
            }
            let Some(value) = row.float(value) else {
                return Ok(());
            };
            let (counter, own_instance) = if columns.is_of_compute {
                split_instance(row.text(name))
            } else {
                (row.text(name), None)
            };
            let counter = DeviceCounter {
                dispatch_id,
                agent_id,
                counter: Some(reader.names.get(counter)),
                instance: own_instance,
                value,
                ..DeviceCounter::default()
            };
            if !ticks.exists() {
                return out.counter_total(counter);
            }
            // Without its time, a sample would pass for a total.
            let Some(spm_ticks) = row.integer(ticks) else {
                row.refuse(ticks, "is not a time; its streamed value is left out too");
                return Ok(());
            };
            out.counter_sample(DeviceCounter {
                spm_ticks: Some(spm_ticks),
                xcc: row.small_integer(xcc),
                se: row.small_integer(se),
                instance: row.small_integer(instance),
                ..counter
            })
        })
    }

    /// Reads streamed values, or counts them if the file lacks a column that they need.
    pub fn read_streamed_counters(&mut self, table: CsvTable, out: &mut Recorder) -> Result<()> {
        let needed = [TICKS, &["Agent_Id"], &["Counter_Value"]];
        if needed.iter().all(|names| table.column(names).exists()) {
            return self.read_counters(table, out);
        }
        self.each_own_row(table, out, |_, _, out| {
            out.unread().add(
                "spm_counter_collection_trace.csv without a Timestamp column",
                1,
            );
            Ok(())
        })
    }

    /// Visits the rows of this process. A row that names none is the first process's.
    pub fn each_own_row(
        &mut self,
        table: CsvTable,
        out: &mut Recorder,
        mut visit: impl FnMut(&mut Self, &CsvRow, &mut Recorder) -> Result<()>,
    ) -> Result<()> {
        let (guid, free_text) = (table.column(&[GUID]), table.free_text());
        let diagnostics = table.each(free_text, out.parsing(), |row| {
            if self.processes.of_row(row, guid).unwrap_or(0) == self.process {
                visit(self, row, out)?;
            }
            Ok(())
        })?;
        diagnostics.into_iter().for_each(|found| out.report(found));
        Ok(())
    }

    pub fn note_pid(&mut self, pid: Option<i32>, out: &mut Recorder) {
        self.pid = self.pid.or(pid);
        if pid.is_some() && pid != self.pid {
            let message = "the rows come from several processes, whose dispatch and correlation \
                           ids collide; convert each process's own files";
            out.report(Diagnostic::warning("mixed_runs", message));
        }
    }

    pub fn dispatch(
        &mut self,
        row: &CsvRow,
        columns: &LaunchColumns,
        out: &mut Recorder,
    ) -> Option<Dispatch> {
        let dispatch = columns.dispatch(row, out.agents(), &mut self.names)?;
        if let Some(model) = &self.only_gpu_model {
            let agent_id = dispatch.agent_id;
            out.agent(Agent {
                agent_id,
                ..model.clone()
            });
        }
        Some(dispatch)
    }
}

/// Takes apart rocprof-compute's name for one instance of a counter, such as `TCC_CYCLE[3]`.
pub fn split_instance(name: &str) -> (&str, Option<i32>) {
    let split = || {
        let (counter, instance) = name.strip_suffix(']')?.rsplit_once('[')?;
        Some((counter, Some(instance.parse().ok()?)))
    };
    split().unwrap_or((name, None))
}
