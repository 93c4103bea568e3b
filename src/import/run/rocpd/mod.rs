//! rocpd, the SQLite database of rocprofv3 and rocprofiler-systems.
//!
//! Ids are row ids, and local to a `guid`, which stands for one process. The process table also holds the
//! environment, which may have secrets: no query here names that column.

mod database;
mod samples;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use self::database::is_profiler_database;
use self::database::{Database, Failure, text_at};
use super::agents;
use super::launches::{self, text};
use super::links::Symbols;
use crate::Result;
use crate::import::output::Output;
use crate::model::{Agent, DeviceCounter, Diagnostic, Dispatch, Facts, InputFile};

/// How many processes the database holds. Fails, saying what the file is instead, unless it is rocpd.
pub fn count_processes(file: &InputFile) -> Result<usize> {
    Ok(Database::open(file, 0)?.process_count)
}

pub fn import(file: &InputFile, process: usize, out: &mut Output) -> Result<(Facts, usize)> {
    let db = Database::open(file, process)?;
    let mut facts = Facts {
        producer: Some(format!("rocpd {}", db.version)),
        ..Facts::default()
    };
    match read(&db, &mut facts, out) {
        Ok(()) => {}
        Err(Failure::Output(error)) => return Err(error),
        Err(Failure::Sql(cause)) => {
            let message = format!(
                "the database is damaged or of an unknown schema, and was read in part: {cause}"
            );
            out.report(Diagnostic::data_loss("damaged_database", message).in_file(&file.name()));
        }
    }
    Ok((facts, db.process_count))
}

/// As many as can be read.
pub fn symbols(file: &InputFile, process: usize) -> Symbols {
    let mut symbols = Symbols::default();
    let sql =
        "SELECT k.kernel_name, o.id, k.kernel_object - o.load_delta + (k.extdata ->> 'kernel_code_entry_byte_offset')
               FROM rocpd_info_kernel_symbol k JOIN rocpd_info_code_object o ON o.id = k.code_object_id AND o.guid = ?1
               WHERE k.guid = ?1 AND json_valid(k.extdata)";
    let add = |row: &rusqlite::Row| {
        if let Some((place, name)) = row
            .get::<_, Option<i64>>(1)?
            .zip(row.get(2)?)
            .zip(launches::of_kernel(&text_at(row, 0)?, "").kernel_symbol)
        {
            symbols.insert(place, name.to_string());
        }
        Ok(())
    };
    Database::open(file, process)
        .map(|db| db.each(sql, add))
        .ok();
    symbols
}

fn read(db: &Database, facts: &mut Facts, out: &mut Output) -> Result<(), Failure> {
    db.each(
        "SELECT hostname FROM rocpd_info_node WHERE guid = ?1",
        |row| {
            facts.host = text(&text_at(row, 0)?).map(|host| host.to_string());
            Ok(())
        },
    )?;
    db.each(
        "SELECT pid FROM rocpd_info_process WHERE guid = ?1 ORDER BY id LIMIT 1",
        |row| {
            facts.pid = row.get(0)?;
            Ok(())
        },
    )?;
    let (agents, agent_ids) = read_agents(db, out)?;
    facts.gfx_target = agents::common_target(&agents);
    out.sink.send(agents)?;
    if db.has("rocpd_kernel_dispatch", "id") {
        read_dispatches(db, &agent_ids, out)?;
    }
    if db.has("rocpd_pmc_event", "id") {
        read_counters(db, &agent_ids, out)?;
    }
    if db.has("rocpd_region", "id") {
        samples::read(db, out)?;
    }
    Ok(())
}

/// `agent_id` by row id.
type AgentIds = FxHashMap<i64, i32>;

fn read_agents(db: &Database, out: &mut Output) -> Result<(Vec<Agent>, AgentIds), Failure> {
    let (mut agents, mut ids) = (Vec::<Agent>::new(), AgentIds::default());
    let columns = db.pick(
        "rocpd_info_agent",
        "a",
        "id logical_index absolute_index type name product_name extdata",
    );
    db.each(
        &format!("SELECT {columns} FROM rocpd_info_agent a WHERE guid = ?1 ORDER BY id"),
        |row| {
            // The logical index is the number that CSV uses. Not every writer keeps it unique.
            let taken = |id: &i32| ids.values().any(|known| known == id);
            let recorded = [row.get::<_, Option<i32>>(1)?, row.get(2)?];
            let agent_id = recorded
                .into_iter()
                .flatten()
                .chain(0..)
                .find(|id| !taken(id))
                .unwrap_or_default();
            let record = serde_json::from_str(&text_at(row, 6)?).unwrap_or_default();
            let agent = agents::from_json(
                agent_id,
                &text_at(row, 3)?,
                &text_at(row, 4)?,
                &text_at(row, 5)?,
                &record,
            );
            if agents::add(
                &mut agents,
                Agent {
                    node_id: agent.node_id.or(recorded[1]),
                    ..agent
                },
                out,
            ) {
                ids.insert(row.get(0)?, agent_id);
            }
            Ok(())
        },
    )?;
    Ok((agents, ids))
}

fn read_dispatches(db: &Database, agent_ids: &AgentIds, out: &mut Output) -> Result<(), Failure> {
    let mut kernels = FxHashMap::<i64, Dispatch>::default();
    let table = "rocpd_info_kernel_symbol";
    let columns = db.pick(
        table,
        "k",
        "id kernel_name display_name arch_vgpr_count accum_vgpr_count sgpr_count",
    );
    db.each(
        &format!("SELECT {columns} FROM {table} k WHERE guid = ?1"),
        |row| {
            let kernel = launches::of_kernel(&text_at(row, 1)?, &text_at(row, 2)?);
            let (vgpr_count, accum_vgpr_count, sgpr_count) =
                (row.get(3)?, row.get(4)?, row.get(5)?);
            kernels.insert(
                row.get(0)?,
                Dispatch {
                    vgpr_count,
                    accum_vgpr_count,
                    sgpr_count,
                    ..kernel
                },
            );
            Ok(())
        },
    )?;

    let own = "kernel_id dispatch_id group_segment_size private_segment_size grid_size_x grid_size_y grid_size_z \
               workgroup_size_x workgroup_size_y workgroup_size_z";
    let own = db.pick("rocpd_kernel_dispatch", "x", own);
    let place = db.pick(
        db.placed_by("rocpd_kernel_dispatch"),
        db.place,
        "agent_id queue_id stream_id",
    );
    let correlation = db.pick("rocpd_event", "e", "stack_id correlation_id");
    let sql = format!(
        "SELECT {own}, {place}, {times}, thread.tid, {correlation} FROM {dispatches}
         LEFT JOIN rocpd_event e ON e.id = x.event_id AND e.guid = ?1 WHERE x.guid = ?1 ORDER BY x.id",
        times = db.times,
        dispatches = db.spans("rocpd_kernel_dispatch"),
    );
    let unknown = launches::of_kernel("", "");
    db.each(&sql, |row| {
        let number = |index| row.get::<_, Option<i64>>(index);
        let Some(&agent_id) = number(10)?.and_then(|id| agent_ids.get(&id)) else {
            out.report(Diagnostic::data_loss(
                "unknown_agent",
                "a dispatch on a device that is not listed is left out",
            ));
            return Ok(());
        };
        let dispatch = Dispatch {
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
            // The profilers put their correlation number in `stack_id`.
            correlation_id: [number(16)?, number(17)?]
                .into_iter()
                .flatten()
                .find(|&id| id != 0),
            ..number(0)?
                .and_then(|id| kernels.get(&id))
                .unwrap_or(&unknown)
                .clone()
        };
        Ok(launches::emit(dispatch, out)?)
    })
}

fn read_counters(db: &Database, agent_ids: &AgentIds, out: &mut Output) -> Result<(), Failure> {
    let agent = |id: Option<i64>| agent_ids.get(&id?).copied();
    let mut counters = FxHashMap::<i64, DeviceCounter>::default();
    let columns = db.pick(
        "rocpd_info_pmc",
        "c",
        "id name block units expression agent_id event_code instance_id",
    );
    db.each(
        &format!("SELECT {columns} FROM rocpd_info_pmc c WHERE guid = ?1"),
        |row| {
            let block: Option<Arc<str>> = text(&text_at(row, 2)?);
            let counter = DeviceCounter {
                counter: text(&text_at(row, 1)?),
                unit: text(&text_at(row, 3)?),
                expression: text(&text_at(row, 4)?),
                agent_id: agent(row.get(5)?),
                // Readings such as temperature have no block, and 0 in place of null.
                event_index: row
                    .get::<_, Option<i32>>(6)?
                    .filter(|&event| block.is_some() || event != 0),
                instance: row
                    .get::<_, Option<i32>>(7)?
                    .filter(|&instance| block.is_some() || instance != 0),
                block,
                ..DeviceCounter::default()
            };
            counters.insert(row.get(0)?, counter);
            Ok(())
        },
    )?;
    let mut emit =
        |id: i64, value: Option<f64>, complete: &dyn Fn(DeviceCounter) -> DeviceCounter| {
            // SQLite stores NaN as null.
            let value = value.unwrap_or(f64::NAN);
            out.counter(complete(DeviceCounter {
                value,
                ..counters.get(&id).cloned().unwrap_or_default()
            }))
        };

    let launches = format!(
        "(SELECT x.id, x.event_id, x.dispatch_id, {}.agent_id FROM {} WHERE x.guid = ?1)",
        db.place,
        db.spans("rocpd_kernel_dispatch")
    );
    // Only streamed values have a sample id.
    let sample_id = db.pick("rocpd_pmc_event", "p", "sample_id");
    // A counter has one unlabelled row per hardware instance. Their sum is what CSV holds.
    let totals = format!(
        "SELECT p.pmc_id, sum(p.value), d.dispatch_id, d.agent_id
         FROM rocpd_pmc_event p JOIN {launches} d ON d.event_id = p.event_id
         WHERE p.guid = ?1 AND {sample_id} IS NULL GROUP BY d.id, p.pmc_id ORDER BY d.id, p.pmc_id"
    );
    db.each(&totals, |row| {
        // The counter's own agent is merely one of those that support it.
        let (dispatch_id, agent_id) = (row.get(2)?, agent(row.get(3)?));
        Ok(emit(row.get(0)?, row.get(1)?, &|counter| DeviceCounter {
            dispatch_id,
            agent_id,
            ..counter
        })?)
    })?;

    // Several samples share an event, so a plain join would multiply the rows.
    let samples = db.samples();
    let readings = format!(
        "SELECT p.pmc_id, p.value, coalesce(own.time, shared.time), d.agent_id, {place} FROM rocpd_pmc_event p
         LEFT JOIN {launches} d ON d.event_id = p.event_id
         LEFT JOIN {samples} own ON own.id = {sample_id}
         LEFT JOIN (SELECT event_id, min(time) AS time FROM {samples} GROUP BY event_id) shared
                ON shared.event_id = p.event_id
         WHERE p.guid = ?1 AND ({sample_id} IS NOT NULL OR d.id IS NULL) ORDER BY p.id",
        place = db.pick("rocpd_pmc_event", "p", "xcc shader_engine instance"),
    );
    db.each(&readings, |row| {
        let (time_ns, agent_id) = (row.get(2)?, agent(row.get(3)?));
        let (xcc, se, instance): (_, _, Option<i32>) = (row.get(4)?, row.get(5)?, row.get(6)?);
        Ok(emit(row.get(0)?, row.get(1)?, &|counter| DeviceCounter {
            time_ns,
            xcc,
            se,
            agent_id: agent_id.or(counter.agent_id),
            instance: instance.or(counter.instance),
            ..counter
        })?)
    })
}
