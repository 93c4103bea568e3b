//! Counts the records of a rocpd database that are not read.

use super::database::{Database, ReadResult, text_at};
use crate::import::run::stacks;
use crate::import::run::unread::UnreadCounts;

/// The tables that are read, that are counted by category, or that only explain other tables. So
/// do all whose names start with `rocpd_info_`.
const ACCOUNTED_FOR: [&str; 11] = [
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

pub fn count(db: &Database, unread: &mut UnreadCounts) -> ReadResult {
    if db.has("rocpd_region", "id") {
        count_by_category(db, "rocpd_region", "TRUE", unread)?;
    }
    // A sample that is not a counter's is a mark, or a call that took no time.
    if db.has("rocpd_sample", "event_id") {
        let mut conditions = vec!["TRUE"];
        if db.has("rocpd_pmc_event", "event_id") {
            conditions.push(
                "(x.event_id IN (SELECT event_id FROM rocpd_pmc_event WHERE guid = ?1)) \
                 IS NOT TRUE",
            );
        }
        if db.has("rocpd_pmc_event", "sample_id") {
            conditions.push(
                "(x.id IN (SELECT sample_id FROM rocpd_pmc_event WHERE guid = ?1)) IS NOT TRUE",
            );
        }
        count_by_category(db, "rocpd_sample", &conditions.join(" AND "), unread)?;
    }
    for table in db.texts(TABLES)? {
        if !ACCOUNTED_FOR.contains(&table.as_str()) && !table.starts_with("rocpd_info_") {
            // A view that fails spoils no row that was read. It is named, with a count of 1.
            unread.add(&table, count_rows(db, &table).unwrap_or(1));
        }
    }
    Ok(())
}

/// Counts the rows `x` that meet the condition, except the frames of call stacks.
fn count_by_category(
    db: &Database,
    table: &str,
    condition: &str,
    unread: &mut UnreadCounts,
) -> ReadResult {
    let (category, joins) = match db.categories() {
        Some((categories, category)) => {
            let joins = format!(
                "LEFT JOIN rocpd_event e ON e.id = x.event_id AND e.guid = ?1
                 LEFT JOIN {categories} c ON c.id = e.category_id AND c.guid = ?1"
            );
            (category, joins)
        }
        None => ("NULL", String::new()),
    };
    let sql = format!(
        "SELECT {category}, count(*) FROM {table} x {joins}
         WHERE x.guid = ?1 AND {condition} GROUP BY 1"
    );
    db.each(&sql, |row| {
        let category = text_at(row, 0)?;
        let count = row.get::<_, i64>(1)? as usize;
        if stacks::trigger(&category).is_none() && !repeats_table(db, &category, count) {
            let name = if category.is_empty() {
                table
            } else {
                &category
            };
            unread.add(name, count);
        }
        Ok(())
    })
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
