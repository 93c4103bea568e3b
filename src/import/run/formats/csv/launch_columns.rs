//! The columns that describe a launch, in kernel traces and in all files of counters.

use super::agent_names::agent_id;
use super::row::{CsvColumn, CsvRow};
use super::table::CsvTable;
use crate::import::run::activity::non_zero;
use crate::import::run::launches::{self, UNKNOWN_KERNEL};
use crate::import::run::text::Names;
use crate::model::{Agent, Dispatch};

/// Where an optional number of a dispatch goes.
type DispatchField = fn(&mut Dispatch) -> &mut Option<i64>;

/// The names that each number has had, with those of rocprof-compute last.
const DISPATCH_FIELDS: [(&[&str], DispatchField); 18] = [
    (&["Dispatch_Id"], |row| &mut row.dispatch_id),
    (&["Thread_Id", "TID"], |row| &mut row.tid),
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
    (
        &["LDS_Block_Size", "Group_Segment_Size", "LDS_Per_Workgroup"],
        |row| &mut row.lds_bytes,
    ),
    (
        &[
            "Scratch_Size",
            "Private_Segment_Size",
            "Scratch_Per_Workitem",
        ],
        |row| &mut row.scratch_bytes,
    ),
    (&["VGPR_Count", "Arch_VGPR"], |row| &mut row.vgpr_count),
    (&["Accum_VGPR_Count", "Accum_VGPR"], |row| {
        &mut row.accum_vgpr_count
    }),
    (&["SGPR_Count", "SGPR"], |row| &mut row.sgpr_count),
];

const AGENT: [&str; 2] = ["Agent_Id", "GPU_ID"];
const KERNEL: &str = "Kernel_Name";
const TIMES: [&str; 2] = ["Start_Timestamp", "End_Timestamp"];

pub struct LaunchColumns {
    pub agent: CsvColumn,
    /// Whether rocprof-compute wrote the file.
    pub is_of_compute: bool,
    kernel: CsvColumn,
    times: [CsvColumn; 2],
    numbers: Vec<(CsvColumn, DispatchField)>,
}

impl LaunchColumns {
    pub fn of(table: &CsvTable) -> Self {
        let numbers = DISPATCH_FIELDS.map(|(names, field)| (table.column(names), field));
        let [rocprofv3_agent, _] = table.columns(AGENT);
        Self {
            agent: table.column(&AGENT),
            is_of_compute: !rocprofv3_agent.exists(),
            kernel: table.column(&[KERNEL]),
            times: table.columns(TIMES),
            numbers: numbers
                .into_iter()
                .filter(|(column, _)| column.exists())
                .collect(),
        }
    }

    /// Every name that such a column has had.
    pub fn names() -> impl Iterator<Item = &'static str> {
        let numbers = DISPATCH_FIELDS.into_iter().flat_map(|(names, _)| names);
        numbers.copied().chain(AGENT).chain([KERNEL]).chain(TIMES)
    }

    pub fn dispatch(&self, row: &CsvRow, agents: &[Agent], names: &mut Names) -> Option<Dispatch> {
        let name = match launches::kernel_name(row.text(self.kernel)) {
            "" => UNKNOWN_KERNEL,
            name => name,
        };
        let agent_id = agent_id(row, self.agent, agents)?;
        let [begin_ns, end_ns] = self.times.map(|column| {
            if self.is_of_compute {
                row.mean_of_integers(column)
            } else {
                row.integer(column)
            }
        });
        let mut dispatch = Dispatch {
            agent_id,
            kernel_name: names.get(name),
            begin_ns,
            end_ns,
            ..Dispatch::default()
        };
        for &(column, field) in &self.numbers {
            *field(&mut dispatch) = row.integer(column);
        }
        if self.is_of_compute {
            dispatch.correlation_id = non_zero(dispatch.correlation_id);
        }
        Some(dispatch)
    }
}
