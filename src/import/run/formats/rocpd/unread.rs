//! Counts the records of a rocpd database that are not read.

use super::database::{Database, ReadResult};
use crate::import::run::unread::UnreadCounts;

/// The tables that are read, that are left out on purpose, or that only explain other tables. So
/// do all whose names start with `rocpd_info_`.
const ACCOUNTED_FOR: [&str; 13] = [
    "rocpd_memory_copy",
    "rocpd_arg",
    "rocpd_kernel_dispatch",
    "rocpd_pmc_event",
    "rocpd_call_stack",
    "rocpd_region",
    "rocpd_sample",
    "rocpd_event",
    "rocpd_line_info",
    "rocpd_metadata",
    "rocpd_string",
    "rocpd_timestamp",
    "rocpd_track",
];

/// rocpd's own views, and the tables that are behind none of them.
const TABLES: &str = "
    WITH views AS (
        SELECT name, sql FROM sqlite_master WHERE type = 'view' AND name GLOB 'rocpd_*')
    SELECT name FROM views
    UNION
    SELECT name FROM sqlite_master t WHERE type = 'table' AND name NOT GLOB 'sqlite_*'
        AND NOT EXISTS (SELECT 1 FROM views WHERE instr(views.sql, t.name))";

/// `categories` has the counts of the regions and samples that are neither calls nor ranges.
pub fn count(db: &Database, categories: &UnreadCounts, unread: &mut UnreadCounts) -> ReadResult {
    for (category, count) in categories.iter() {
        if !repeats_table(db, category, count) {
            unread.add(category, count);
        }
    }
    for table in db.texts(TABLES)? {
        let is_accounted_for =
            ACCOUNTED_FOR.contains(&table.as_str()) || table.starts_with("rocpd_info_");
        if !is_accounted_for {
            // A view that fails spoils no row that was read. It is named, with a count of 1.
            unread.add(&table, count_rows(db, &table).unwrap_or(1));
        }
    }
    Ok(())
}

/// rocprofiler-systems also writes each row of a table such as `rocpd_kernel_dispatch` as a region
/// of the category `rocm_kernel_dispatch`.
fn repeats_table(db: &Database, category: &str, count: usize) -> bool {
    let table = category
        .strip_prefix("rocm_")
        .map(|kind| format!("rocpd_{kind}"));
    table.is_some_and(|table| count_rows(db, &table).is_ok_and(|rows| rows == count))
}

/// The process's rows, or all if the table does not say whose they are.
fn count_rows(db: &Database, table: &str) -> ReadResult<usize> {
    let table = format!("\"{}\"", table.replace('"', "\"\""));
    let owner = if db.has(&table, "guid") { "guid" } else { "?1" };
    let mut count = 0;
    db.each(
        &format!("SELECT count(*) FROM {table} WHERE {owner} = ?1"),
        |row| {
            count = row.get::<_, i64>(0)? as usize;
            Ok(())
        },
    )?;
    Ok(count)
}
