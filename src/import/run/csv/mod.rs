//! rocprofv3's agent, kernel-trace and counter CSV, of every generation.

mod numbers;
mod table;

use std::sync::Arc;

use rustc_hash::FxHashSet;

use self::table::{Column, Row, Table};
use super::files::Kind;
use super::launches::{Launches, UNKNOWN_KERNEL};
use super::{Run, agents};
use crate::Result;
use crate::import::output::Output;
use crate::model::{Agent, DeviceCounter, Diagnostic, Dispatch, Facts, InputFile};

/// The columns without which a file is not of that kind.
fn required(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::Counters => &[
            "Dispatch_Id",
            "Agent_Id",
            "Kernel_Name",
            "Counter_Name",
            "Counter_Value",
        ],
        Kind::KernelTrace => &[
            "Agent_Id",
            "Kernel_Name",
            "Start_Timestamp",
            "End_Timestamp",
        ],
        _ => &["Node_Id", "Agent_Type", "Name"],
    }
}

/// Tells by its header what a file of any name holds.
pub fn kind_of(file: &InputFile) -> Option<Kind> {
    [Kind::Counters, Kind::KernelTrace, Kind::AgentInfo]
        .into_iter()
        .find(|&kind| Table::open(file, required(kind)).is_ok())
}

pub fn import(run: &Run, out: &mut Output) -> Result<Facts> {
    let mut reader = Reader::default();
    let mut failures = Vec::new();
    let mut tried = 0;
    // In this order each file can use the ones before it.
    for kind in [Kind::AgentInfo, Kind::Counters, Kind::KernelTrace] {
        let Some(file) = run.file(kind) else { continue };
        tried += 1;
        match Table::open(file, required(kind)) {
            Ok(table) if kind == Kind::AgentInfo => reader.read_agents(table, out)?,
            Ok(table) if kind == Kind::Counters => reader.read_counters(table, out)?,
            Ok(table) => reader.read_trace(table, out)?,
            Err(error) => failures.push((file, error)),
        }
    }
    if failures.len() == tried
        && let Some((_, error)) = failures.pop()
    {
        return Err(error);
    }
    for (file, error) in failures {
        out.report(super::unreadable(file, &error));
    }
    reader.launches.finish(out)?;
    let facts = Facts {
        pid: reader.pid,
        gfx_target: agents::common_target(&reader.agents),
        ..Facts::default()
    };
    out.sink.send(reader.agents)?;
    Ok(facts)
}

/// Where an optional number of a dispatch goes.
type Field = fn(&mut Dispatch) -> &mut Option<i64>;

const FIELDS: [(&[&str], Field); 20] = [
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

/// The columns that describe a launch, in both the kernel trace and the counter file.
struct LaunchColumns {
    agent: Column,
    kernel: Column,
    numbers: [(Column, Field); FIELDS.len()],
}

impl LaunchColumns {
    fn of(table: &Table) -> Self {
        Self {
            agent: table.column(&["Agent_Id"]),
            kernel: table.column(&["Kernel_Name"]),
            numbers: FIELDS.map(|(names, field)| (table.column(names), field)),
        }
    }
}

#[derive(Default)]
struct Reader {
    agents: Vec<Agent>,
    launches: Launches,
    names: FxHashSet<Arc<str>>,
    pid: Option<i32>,
}

impl Reader {
    fn read_agents(&mut self, table: Table, out: &mut Output) -> Result<()> {
        let [kind, name, product] =
            ["Agent_Type", "Name", "Product_Name"].map(|name| table.column(&[name]));
        let id = table.column(&["Logical_Node_Id", "Node_Id"]);
        table.each(product, out, |row, out| {
            match row.integer(id).and_then(|id| i32::try_from(id).ok()) {
                Some(id) => {
                    let number = |property: &str| row.integer(row.named(property));
                    let agent = agents::describe(
                        id,
                        row.text(kind),
                        row.text(name),
                        row.text(product),
                        number,
                    );
                    agents::add(&mut self.agents, agent, out);
                }
                None => row.refuse(id, "does not number a device"),
            }
            Ok(())
        })
    }

    fn read_trace(&mut self, table: Table, out: &mut Output) -> Result<()> {
        let columns = LaunchColumns::of(&table);
        table.each(columns.kernel, out, |row, out| {
            match self.dispatch(row, &columns) {
                Some(dispatch) => self.launches.traced(dispatch, out),
                None => Ok(()),
            }
        })
    }

    fn read_counters(&mut self, table: Table, out: &mut Output) -> Result<()> {
        let columns = LaunchColumns::of(&table);
        let [id, name, value, process] =
            ["Dispatch_Id", "Counter_Name", "Counter_Value", "Process_Id"]
                .map(|name| table.column(&[name]));
        let mut previous = None;
        table.each(columns.kernel, out, |row, out| {
            let pid = row.integer(process).and_then(|pid| pid.try_into().ok());
            self.pid = self.pid.or(pid);
            if pid.is_some() && pid != self.pid {
                let message = "the counters come from several processes, whose dispatch ids collide; \
                               convert each process's own file";
                out.report(Diagnostic::warning("mixed_runs", message));
            }
            let (dispatch_id, agent_id) = (row.integer(id), self.agent_id(row, columns.agent));
            // A dispatch's rows follow each other and repeat its columns.
            if let Some(id) = dispatch_id.filter(|_| std::mem::replace(&mut previous, dispatch_id) != dispatch_id)
                && let Some(dispatch) = self.dispatch(row, &columns)
            {
                self.launches.counted(id, dispatch);
            }
            if row.text(name).is_empty() {
                row.refuse(value, "has no counter name, as in a row of totals");
                return Ok(());
            }
            let Some(value) = row.float(value) else { return Ok(()) };
            let counter = Some(self.intern(row.text(name)));
            out.counter(DeviceCounter { dispatch_id, agent_id, counter, value, ..DeviceCounter::default() })
        })
    }

    fn dispatch(&mut self, row: &Row, columns: &LaunchColumns) -> Option<Dispatch> {
        let name = row
            .text(columns.kernel)
            .trim_end_matches(" [clone .kd]")
            .trim_end_matches(".kd");
        let mut dispatch = Dispatch {
            agent_id: self.agent_id(row, columns.agent)?,
            kernel_name: self.intern(if name.is_empty() {
                UNKNOWN_KERNEL
            } else {
                name
            }),
            ..Dispatch::default()
        };
        for (column, field) in columns.numbers {
            *field(&mut dispatch) = row.integer(column);
        }
        Some(dispatch)
    }

    fn agent_id(&self, row: &Row, column: Column) -> Option<i32> {
        let id = resolve_agent(row.text(column), &self.agents);
        if id.is_none() {
            row.refuse(column, "does not name a device");
        }
        id
    }

    fn intern(&mut self, name: &str) -> Arc<str> {
        self.names.get(name).cloned().unwrap_or_else(|| {
            let name: Arc<str> = name.into();
            self.names.insert(name.clone());
            name
        })
    }
}

/// `4` and `Agent 4` are logical node ids, unless `--agent-index absolute` made them node ids, which shows only
/// in that no GPU has the logical id. `GPU 0` counts the GPUs.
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
