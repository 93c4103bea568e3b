//! The memory copies in a rocpd database.

use super::agents::AgentIds;
use super::database::{Database, ReadResult, integer_at, text_at};
use super::spans::Spans;
use crate::import::run::activity::{copy_direction, non_zero};
use crate::import::run::recorder::Recorder;
use crate::model::{CopyDirection, Diagnostic, MemoryCopy};

pub const TABLE: &str = "rocpd_memory_copy";

/// The size of the profiler's own record of a copy.
const RECORD_BYTES: i64 = 96;

/// `are_regions_too` marks the builds of rocprofiler-systems that may store [`RECORD_BYTES`] as the
/// size of every copy.
pub fn read(
    db: &Database,
    agent_ids: &AgentIds,
    are_regions_too: bool,
    out: &mut Recorder,
) -> ReadResult {
    let (mut count, mut of_record_size, mut on_one_agent) = (0, 0, 0);
    db.each(&copies_sql(db), |row| {
        let number = |index| integer_at(row, index);
        let (Some(begin_ns), Some(end_ns)) = (number(5)?, number(6)?) else {
            out.record_without_time();
            return Ok(());
        };
        let copy = MemoryCopy {
            direction: copy_direction(&text_at(row, 0)?),
            bytes: number(1)?,
            source_agent_id: agent_ids.of_row(number(2)?),
            target_agent_id: agent_ids.of_row(number(3)?),
            stream_id: number(4)?,
            begin_ns,
            end_ns,
            correlation_id: non_zero(number(7)?),
            tid: non_zero(number(8)?),
        };
        count += 1;
        of_record_size += usize::from(copy.bytes == Some(RECORD_BYTES));
        on_one_agent += usize::from(has_one_agent_for_two(&copy));
        Ok(out.copy(copy)?)
    })?;

    if are_regions_too && count > 0 && of_record_size == count {
        let message = format!(
            "every copy has {RECORD_BYTES} bytes, as some builds of rocprof-sys write whatever the \
             size. Sizes and bandwidths are most likely wrong; profile with rocprofv3"
        );
        out.report(Diagnostic::warning("doubtful_copy_size", message).times(count));
    }
    if on_one_agent > 0 {
        let message = "a copy between host and device names one device on both sides, as some \
                       builds of rocprof-sys write it. Both are kept; go by `direction`";
        out.report(Diagnostic::info("copy_on_one_agent", message).times(on_one_agent));
    }
    Ok(())
}

fn has_one_agent_for_two(copy: &MemoryCopy) -> bool {
    use CopyDirection::{DeviceToHost, HostToDevice};
    matches!(copy.direction, HostToDevice | DeviceToHost)
        && copy.source_agent_id.is_some()
        && copy.source_agent_id == copy.target_agent_id
}

fn copies_sql(db: &Database) -> String {
    let copies = Spans::new(db, TABLE);
    format!(
        "SELECT {name}, {own}, {stream}, {times}, {correlation}, thread.tid FROM {tables}
         WHERE x.guid = ?1 ORDER BY x.id",
        name = db.string_of(TABLE, "x", "name_id"),
        own = db.pick(TABLE, "x", "size src_agent_id dst_agent_id"),
        stream = copies.place("stream_id"),
        times = copies.times(),
        correlation = db.pick("rocpd_event", "e", "stack_id"),
        tables = copies.tables(),
    )
}
