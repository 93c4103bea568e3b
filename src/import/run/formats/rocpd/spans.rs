//! The parts of a query over records with a begin and an end: dispatches, regions and copies.

use super::database::Database;

/// A table of such records. Schema 4 moves their process, thread, agent, queue and stream to
/// `rocpd_track`, and most of its drafts move their times to `rocpd_timestamp`.
pub struct Spans<'a> {
    db: &'a Database,
    table: &'a str,
    has_track: bool,
    has_timestamps: bool,
}

impl<'a> Spans<'a> {
    pub fn new(db: &'a Database, table: &'a str) -> Self {
        Self {
            db,
            table,
            has_track: db.has(table, "track_id") && !db.has(table, "tid"),
            has_timestamps: db.has(table, "start_id"),
        }
    }

    /// A FROM clause with the records as `x`, their thread as `thread` and their event as `e`.
    pub fn tables(&self) -> String {
        let mut clause = format!("{} x", self.table);
        if self.has_track {
            clause += " LEFT JOIN rocpd_track track ON track.id = x.track_id AND track.guid = ?1";
        }
        if self.has_timestamps {
            clause += " LEFT JOIN rocpd_timestamp t0 ON t0.id = x.start_id AND t0.guid = ?1
                        LEFT JOIN rocpd_timestamp t1 ON t1.id = x.end_id AND t1.guid = ?1";
        }
        format!(
            "{clause}
             LEFT JOIN rocpd_info_thread thread ON thread.id = {tid} AND thread.guid = ?1
             LEFT JOIN rocpd_event e ON e.id = {event} AND e.guid = ?1",
            tid = self.place("tid"),
            event = self.db.pick(self.table, "x", "event_id"),
        )
    }

    /// Selects some of `pid`, `tid`, `agent_id`, `queue_id` and `stream_id`, which are row ids.
    pub fn place(&self, columns: &str) -> String {
        if self.has_track {
            self.db.pick("rocpd_track", "track", columns)
        } else {
            self.db.pick(self.table, "x", columns)
        }
    }

    /// Selects the begin and the end.
    pub fn times(&self) -> &'static str {
        if self.has_timestamps {
            "t0.value, t1.value"
        } else {
            "x.start, x.\"end\""
        }
    }
}
