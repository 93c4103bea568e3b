//! Turns the rows of each kind of CSV file into records.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::numbers;
use super::processes::{GUID, Processes};
use super::row::{CsvColumn, CsvRow};
use super::table::CsvTable;
use crate::Result;
use crate::import::run::agents;
use crate::import::run::launches::{self, UNKNOWN_KERNEL};
use crate::import::run::recorder::Recorder;
use crate::model::{Agent, DeviceCounter, Diagnostic, Dispatch};

/// Where an optional number of a dispatch goes.
type DispatchField = fn(&mut Dispatch) -> &mut Option<i64>;

/// The names that each number has had.
const DISPATCH_FIELDS: [(&[&str], DispatchField); 20] = [
    (&["Dispatch_Id"], |row| &mut row.dispatch_id),
    (&["Start_Timestamp"], |row| &mut row.begin_ns),
    (&["End_Timestamp"], |row| &mut row.end_ns),
    (&["Thread_Id"], |row| &mut row.tid),
    (&["Queue_Id"], |row| &mut row.queue_id),
    (&["Stream_Id"], |row| &mut row.stream_id),
    (&["Correlation_Id"], |row| &mut row.correlation_id),
    (&["Grid_Size"], |row| &mut row.grid_size),
    (&["Grid_Size_X"], |row| &mut row.grid_size_x),
    (&["Grid_Size_Y"], |row| &mut row.grid_size_y),
    (&["Grid_Size_Z"], |row| &mut row.grid_size_z),
    (&["Workgroup_Size"], |row| &mut row.workgroup_size),
    (&["Workgroup_Size_X"], |row| &mut row.workgroup_size_x),
    (&["Workgroup_Size_Y"], |row| &mut row.workgroup_size_y),
    (&["Workgroup_Size_Z"], |row| &mut row.workgroup_size_z),
    (&["LDS_Block_Size", "Group_Segment_Size"], |row| {
        &mut row.lds_bytes
    }),
    (&["Scratch_Size", "Private_Segment_Size"], |row| {
        &mut row.scratch_bytes
    }),
    (&["VGPR_Count"], |row| &mut row.vgpr_count),
    (&["Accum_VGPR_Count"], |row| &mut row.accum_vgpr_count),
    (&["SGPR_Count"], |row| &mut row.sgpr_count),
];

/// The names that the GPU's clock may have in a file of streamed values.
const TICKS: &[&str] = &["Timestamp", "Sample_Timestamp"];

/// The columns that describe a launch, in both the kernel trace and the counter files.
struct LaunchColumns {
    agent: CsvColumn,
    kernel: CsvColumn,
    numbers: [(CsvColumn, DispatchField); DISPATCH_FIELDS.len()],
}

impl LaunchColumns {
    fn of(table: &CsvTable) -> Self {
        Self {
            agent: table.column(&["Agent_Id"]),
            kernel: table.column(&["Kernel_Name"]),
            numbers: DISPATCH_FIELDS.map(|(names, field)| (table.column(names), field)),
        }
    }
}

/// Reads the files of one process.
pub struct CsvReader {
    processes: Processes,
    /// The position of the process that is read.
    process: usize,
    names: FxHashSet<Arc<str>>,
    pub pid: Option<i32>,
}

impl CsvReader {
    pub fn new(processes: Processes, process: usize) -> Self {
        Self {
            processes,
            process,
            names: FxHashSet::default(),
            pid: None,
        }
    }

    pub fn read_agents(&mut self, table: CsvTable, out: &mut Recorder) -> Result<()> {
        let [guid, kind, name, product] =
            [GUID, "Agent_Type", "Name", "Product_Name"].map(|name| table.column(&[name]));
        let id = table.column(&["Logical_Node_Id", "Node_Id"]);
        let diagnostics = table.each(product, |row| {
            // A device that names no process belongs to all.
            if self
                .processes
                .of_row(row, guid)
                .is_some_and(|own| own != self.process)
            {
                return Ok(());
            }
            let Some(id) = row.small_integer(id) else {
                row.refuse(id, "does not number a device");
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
            match reader.dispatch(row, &columns, out.agents()) {
                Some(dispatch) => out.traced_launch(dispatch),
                None => Ok(()),
            }
        })
    }

    /// Reads each dispatch's totals, or its streamed values if the rows have a time of their own.
    pub fn read_counters(&mut self, table: CsvTable, out: &mut Recorder) -> Result<()> {
        let columns = LaunchColumns::of(&table);
        let [id, name, value, pid] = ["Dispatch_Id", "Counter_Name", "Counter_Value", "Process_Id"]
            .map(|name| table.column(&[name]));
        let ticks = table.column(TICKS);
        let [xcc, se, instance] =
            ["XCC", "Shader_Engine", "Instance"].map(|name| table.column(&[name]));
        let mut previous_id = None;
        self.each_own_row(table, out, |reader, row, out| {
            reader.note_pid(row.small_integer(pid), out);
            let dispatch_id = row.integer(id);
            // A dispatch's rows follow each other and repeat its columns.
            if dispatch_id.is_some() && dispatch_id != previous_id {
                previous_id = dispatch_id;
                if let Some(dispatch) = reader.dispatch(row, &columns, out.agents()) {
                    out.counted_launch(dispatch);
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
            let counter = DeviceCounter {
                dispatch_id,
                agent_id,
                counter: Some(reader.intern(row.text(name))),
                value,
                ..DeviceCounter::default()
            };
            if !ticks.exists() {
                return out.counter_total(counter);
            }
            // Without its time, a sample would pass for a total.
            let Some(spm_ticks) = row.integer(ticks) else {
                row.refuse(ticks, "is no time; its streamed value is left out too");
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
    fn each_own_row(
        &mut self,
        table: CsvTable,
        out: &mut Recorder,
        mut visit: impl FnMut(&mut Self, &CsvRow, &mut Recorder) -> Result<()>,
    ) -> Result<()> {
        let [guid, kernel] = [GUID, "Kernel_Name"].map(|name| table.column(&[name]));
        let diagnostics = table.each(kernel, |row| {
            if self.processes.of_row(row, guid).unwrap_or(0) == self.process {
                visit(self, row, out)?;
            }
            Ok(())
        })?;
        diagnostics.into_iter().for_each(|found| out.report(found));
        Ok(())
    }

    fn note_pid(&mut self, pid: Option<i32>, out: &mut Recorder) {
        self.pid = self.pid.or(pid);
        if pid.is_some() && pid != self.pid {
            let message = "the counters come from several processes, whose dispatch ids collide; \
                           convert each process's own file";
            out.report(Diagnostic::warning("mixed_runs", message));
        }
    }

    fn dispatch(
        &mut self,
        row: &CsvRow,
        columns: &LaunchColumns,
        agents: &[Agent],
    ) -> Option<Dispatch> {
        let name = match launches::kernel_name(row.text(columns.kernel)) {
            "" => UNKNOWN_KERNEL,
            name => name,
        };
        let mut dispatch = Dispatch {
            agent_id: agent_id(row, columns.agent, agents)?,
            kernel_name: self.intern(name),
            ..Dispatch::default()
        };
        for (column, field) in columns.numbers {
            *field(&mut dispatch) = row.integer(column);
        }
        Some(dispatch)
    }

    fn intern(&mut self, name: &str) -> Arc<str> {
        self.names.get(name).cloned().unwrap_or_else(|| {
            let name: Arc<str> = name.into();
            self.names.insert(name.clone());
            name
        })
    }
}

fn agent_id(row: &CsvRow, column: CsvColumn, agents: &[Agent]) -> Option<i32> {
    let id = resolve_agent(row.text(column), agents);
    if id.is_none() {
        row.refuse(column, "does not name a device");
    }
    id
}

/// The logical node id for a device's name. `GPU 0` counts the GPUs. `4` and `Agent 4` are logical
/// ids already, unless no GPU has that one: then `--agent-index absolute` made them node ids.
fn resolve_agent(text: &str, agents: &[Agent]) -> Option<i32> {
    let (prefix, number) = text.rsplit_once([' ', '_']).unwrap_or(("", text));
    let number = i32::try_from(numbers::integer(number).ok()?).ok()?;
    let mut gpus = agents.iter().filter(|agent| agents::is_gpu(agent));
    let found = if prefix.eq_ignore_ascii_case("gpu") {
        gpus.nth(number.try_into().ok()?)
    } else {
        gpus.clone()
            .find(|gpu| gpu.agent_id == number)
            .or_else(|| gpus.find(|gpu| gpu.node_id == Some(number)))
    };
    Some(found.map_or(number, |agent| agent.agent_id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_agent_gives_its_logical_id() {
        let agent = |agent_id, node, kind: &str| Agent {
            agent_id,
            node_id: Some(node),
            r#type: kind.into(),
            ..Agent::default()
        };
        let agents = [agent(0, 0, "CPU"), agent(4, 8, "GPU")];
        assert_eq!(
            ["4", "Agent 4", "Agent 8", "GPU 0"].map(|text| resolve_agent(text, &agents)),
            [Some(4); 4]
        );
        assert_eq!(resolve_agent("Agent", &agents), None);
    }
}
