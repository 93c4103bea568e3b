//! The kernels and their launches in a rocpd database.

use rustc_hash::FxHashMap;

use super::agents::AgentIds;
use super::database::{Database, ReadResult, text_at};
use super::spans::Spans;
use crate::import::run::format::KernelSymbols;
use crate::import::run::launches;
use crate::import::run::recorder::Recorder;
use crate::model::Dispatch;

const TABLE: &str = "rocpd_kernel_dispatch";

pub fn read(db: &Database, agent_ids: &AgentIds, out: &mut Recorder) -> ReadResult {
    let kernels = read_kernels(db)?;
    let unknown_kernel = launches::of_kernel("", "");
    db.each(&launches_sql(db), |row| {
        let number = |index| row.get::<_, Option<i64>>(index);
        let Some(agent_id) = agent_ids.of_row(number(10)?) else {
            out.launch_without_agent();
            return Ok(());
        };
        let kernel = number(0)?.and_then(|id| kernels.get(&id));
        // The profilers put their correlation number in `stack_id`, which comes first.
        let mut correlations = [number(16)?, number(17)?].into_iter().flatten();
        let mut dispatch = Dispatch {
            dispatch_id: number(1)?,
            agent_id,
            lds_bytes: number(2)?,
            scratch_bytes: number(3)?,
            grid_size_x: number(4)?,
            grid_size_y: number(5)?,
            grid_size_z: number(6)?,
            workgroup_size_x: number(7)?,
            workgroup_size_y: number(8)?,
            workgroup_size_z: number(9)?,
            queue_id: number(11)?,
            stream_id: number(12)?,
            begin_ns: number(13)?,
            end_ns: number(14)?,
            tid: number(15)?,
            correlation_id: correlations.find(|&id| id != 0),
            ..kernel.unwrap_or(&unknown_kernel).clone()
        };
        launches::rename(&mut dispatch, &text_at(row, 18)?);
        Ok(out.traced_launch(dispatch)?)
    })
}

fn launches_sql(db: &Database) -> String {
    let own = "kernel_id dispatch_id group_segment_size private_segment_size \
               grid_size_x grid_size_y grid_size_z \
               workgroup_size_x workgroup_size_y workgroup_size_z";
    let own = db.pick(TABLE, "x", own);
    let launches = Spans::new(db, TABLE);
    format!(
        "SELECT {own}, {place}, {times}, thread.tid, {correlation}, {range} FROM {tables}
         WHERE x.guid = ?1 ORDER BY x.id",
        place = launches.place("agent_id queue_id stream_id"),
        times = launches.times(),
        correlation = db.pick("rocpd_event", "e", "stack_id correlation_id"),
        range = db.string_of(TABLE, "x", "region_name_id"),
        tables = launches.tables(),
    )
}

/// The columns that the launches of each kernel share, by row id.
fn read_kernels(db: &Database) -> ReadResult<FxHashMap<i64, Dispatch>> {
    let table = "rocpd_info_kernel_symbol";
    let columns = "id kernel_name display_name arch_vgpr_count accum_vgpr_count sgpr_count";
    let columns = db.pick(table, "k", columns);
    let mut kernels = FxHashMap::default();
    db.each(
        &format!("SELECT {columns} FROM {table} k WHERE guid = ?1"),
        |row| {
            let kernel = Dispatch {
                vgpr_count: row.get(3)?,
                accum_vgpr_count: row.get(4)?,
                sgpr_count: row.get(5)?,
                ..launches::of_kernel(&text_at(row, 1)?, &text_at(row, 2)?)
            };
            kernels.insert(row.get(0)?, kernel);
            Ok(())
        },
    )?;
    Ok(kernels)
}

pub fn read_symbols(db: &Database, symbols: &mut KernelSymbols) -> ReadResult {
    let sql = "SELECT k.kernel_name, o.id,
                   k.kernel_object - o.load_delta + (k.extdata ->> 'kernel_code_entry_byte_offset')
               FROM rocpd_info_kernel_symbol k
               JOIN rocpd_info_code_object o ON o.id = k.code_object_id AND o.guid = ?1
               WHERE k.guid = ?1 AND json_valid(k.extdata)";
    db.each(sql, |row| {
        let descriptor = text_at(row, 0)?;
        let name = launches::kernel_name(&descriptor);
        if let (Some(object), Some(address)) = (row.get(1)?, row.get(2)?)
            && !name.is_empty()
        {
            symbols.insert((object, address), name.to_owned());
        }
        Ok(())
    })
}
