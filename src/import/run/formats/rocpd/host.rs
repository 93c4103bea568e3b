//! The calls, ranges and marks in a rocpd database. Each is a region or, if it took no time, a
//! sample.

use serde::Deserialize;

use super::database::{Database, ReadResult, integer_at, text_at};
use super::spans::Spans;
use crate::import::run::activity::{HostCategory, HostSpan};
use crate::import::run::recorder::Recorder;
use crate::import::run::stacks;
use crate::import::run::unread::UnreadCounts;

const REGIONS: &str = "rocpd_region";
const SAMPLES: &str = "rocpd_sample";

/// The `extdata` of a range's event. The range's own name is only that of the ROCTx function.
#[derive(Default, Deserialize)]
struct MarkerData {
    message: String,
}

/// Counts the regions of other categories in `others`.
pub fn read_regions(db: &Database, others: &mut UnreadCounts, out: &mut Recorder) -> ReadResult {
    let regions = Spans::new(db, REGIONS);
    let sql = format!(
        "SELECT {event}, {name}, thread.tid, {times} FROM {tables}
         WHERE x.guid = ?1 ORDER BY x.id",
        event = event_columns(db),
        name = db.string_of(REGIONS, "x", "name_id"),
        times = regions.times(),
        tables = regions.tables(),
    );
    db.each(&sql, |row| add(row, REGIONS, others, out))
}

/// Counts the samples of other categories in `others`, unless they are a counter's.
pub fn read_samples(db: &Database, others: &mut UnreadCounts, out: &mut Recorder) -> ReadResult {
    let (name, tid, track) = if db.has(SAMPLES, "track_id") && db.has("rocpd_track", "tid") {
        let track = "LEFT JOIN rocpd_track track ON track.id = x.track_id AND track.guid = ?1
             LEFT JOIN rocpd_info_thread thread ON thread.id = track.tid AND thread.guid = ?1";
        (
            db.string_of("rocpd_track", "track", "name_id"),
            "thread.tid",
            track,
        )
    } else {
        ("NULL".into(), "NULL", "")
    };
    let time = if db.has(SAMPLES, "timestamp_id") {
        "(SELECT value FROM rocpd_timestamp WHERE id = x.timestamp_id AND guid = ?1)".into()
    } else {
        db.pick(SAMPLES, "x", "timestamp")
    };
    // Before schema 4 only the track has a name, and rocprofv3 repeats the category there.
    let sql = format!(
        "SELECT {event}, coalesce({own_name}, nullif({name}, {category})), {tid}, {time}, {time}
         FROM {SAMPLES} x {track} LEFT JOIN rocpd_event e ON e.id = x.event_id AND e.guid = ?1
         WHERE x.guid = ?1 {not_of_a_counter} ORDER BY x.id",
        event = event_columns(db),
        own_name = db.string_of(SAMPLES, "x", "name_id"),
        category = category(db),
        not_of_a_counter = not_of_a_counter(db),
    );
    db.each(&sql, |row| add(row, SAMPLES, others, out))
}

pub fn note_arguments(db: &Database, out: &mut Recorder) -> ReadResult {
    if db.any("rocpd_arg WHERE guid = ?1")? {
        out.arguments_left_out();
    }
    Ok(())
}

/// Further conditions on the sample `x`.
fn not_of_a_counter(db: &Database) -> String {
    let links = [("x.event_id", "event_id"), ("x.id", "sample_id")].into_iter();
    links
        .filter(|(_, column)| db.has("rocpd_pmc_event", column))
        .map(|(own, column)| {
            format!(
                " AND ({own} IN (SELECT {column} FROM rocpd_pmc_event WHERE guid = ?1)) IS NOT TRUE"
            )
        })
        .collect()
}

/// Selects the category of the event `e`.
fn category(db: &Database) -> String {
    db.categories().map_or("NULL".into(), |(table, name)| {
        format!("(SELECT {name} FROM {table} c WHERE c.id = e.category_id AND c.guid = ?1)")
    })
}

/// The first four columns that [`add`] takes. The profilers' correlation number is `stack_id`, and
/// not `correlation_id`.
fn event_columns(db: &Database) -> String {
    let others = db.pick("rocpd_event", "e", "stack_id parent_stack_id extdata");
    format!("{}, {others}", category(db))
}

/// Takes the [`event_columns`], and then the name, thread, begin and end.
fn add(
    row: &rusqlite::Row,
    table: &str,
    others: &mut UnreadCounts,
    out: &mut Recorder,
) -> ReadResult {
    let category_name = text_at(row, 0)?;
    let Some(category) = HostCategory::of(&category_name) else {
        if stacks::trigger(&category_name).is_none() {
            others.add(
                if category_name.is_empty() {
                    table
                } else {
                    &category_name
                },
                1,
            );
        }
        return Ok(());
    };
    let (Some(begin_ns), Some(end_ns)) = (integer_at(row, 6)?, integer_at(row, 7)?) else {
        out.record_without_time();
        return Ok(());
    };
    let mut name = text_at(row, 4)?;
    if category == HostCategory::Markers {
        let MarkerData { message } = serde_json::from_str(&text_at(row, 3)?).unwrap_or_default();
        if !message.is_empty() {
            name = message.into();
        }
    }
    let span = HostSpan {
        name: &name,
        tid: integer_at(row, 5)?,
        begin_ns,
        end_ns,
        correlation_id: integer_at(row, 1)?,
        parent_correlation_id: integer_at(row, 2)?,
    };
    Ok(out.host_span(&category, span)?)
}
