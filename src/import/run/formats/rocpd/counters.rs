//! The counter values in a rocpd database: totals of a dispatch, values streamed during one, and
//! timed readings such as power.

use rustc_hash::FxHashMap;

use super::agents::AgentIds;
use super::database::{Database, ReadResult, text_at};
use super::spans::Spans;
use crate::import::run::recorder::Recorder;
use crate::import::run::text::non_empty;
use crate::model::{DeviceCounter, Diagnostic};

pub fn read(db: &Database, agent_ids: &AgentIds, out: &mut Recorder) -> ReadResult {
    let launches = if db.has("rocpd_kernel_dispatch", "id") {
        let launches = Spans::new(db, "rocpd_kernel_dispatch");
        format!(
            "(SELECT x.id, x.event_id, x.dispatch_id, {} AS agent_id FROM {} WHERE x.guid = ?1)",
            launches.place("agent_id"),
            launches.tables()
        )
    } else {
        "(SELECT NULL AS id, NULL AS event_id, NULL AS dispatch_id, NULL AS agent_id)".to_owned()
    };
    let reader = CounterReader {
        db,
        agent_ids,
        counters: read_counters(db, agent_ids)?,
        launches,
        sample_id: db.pick("rocpd_pmc_event", "p", "sample_id"),
    };
    reader.read_totals(out)?;
    reader.read_samples(out)
}

/// The columns that the values of each counter share, by row id.
fn read_counters(db: &Database, agent_ids: &AgentIds) -> ReadResult<FxHashMap<i64, DeviceCounter>> {
    let columns = "id name block units expression agent_id event_code instance_id";
    let columns = db.pick("rocpd_info_pmc", "c", columns);
    let mut counters = FxHashMap::default();
    db.each(
        &format!("SELECT {columns} FROM rocpd_info_pmc c WHERE guid = ?1"),
        |row| {
            let block = non_empty(&text_at(row, 2)?);
            // Readings such as temperature have no block, and 0 in place of null.
            let is_set = |number: &i32| block.is_some() || *number != 0;
            let counter = DeviceCounter {
                counter: non_empty(&text_at(row, 1)?),
                unit: non_empty(&text_at(row, 3)?),
                expression: non_empty(&text_at(row, 4)?),
                agent_id: agent_ids.of_row(row.get(5)?),
                event_index: row.get::<_, Option<i32>>(6)?.filter(is_set),
                instance: row.get::<_, Option<i32>>(7)?.filter(is_set),
                block,
                ..DeviceCounter::default()
            };
            counters.insert(row.get(0)?, counter);
            Ok(())
        },
    )?;
    Ok(counters)
}

struct CounterReader<'a> {
    db: &'a Database,
    agent_ids: &'a AgentIds,
    counters: FxHashMap<i64, DeviceCounter>,
    /// A subquery with the `id`, `event_id`, `dispatch_id` and `agent_id` of each launch.
    launches: String,
    /// Selects the sample of the value `p`, which only streamed values have.
    sample_id: String,
}

impl CounterReader<'_> {
    /// A row whose first two columns are a counter's row id and its value.
    fn value(&self, row: &rusqlite::Row) -> ReadResult<DeviceCounter> {
        let counter = self.counters.get(&row.get(0)?);
        Ok(DeviceCounter {
            // SQLite stores NaN as null.
            value: row.get::<_, Option<f64>>(1)?.unwrap_or(f64::NAN),
            ..counter.cloned().unwrap_or_default()
        })
    }

    /// A counter has one unlabelled row for each hardware instance. Their sum is what CSV holds.
    fn read_totals(&self, out: &mut Recorder) -> ReadResult {
        let Self {
            launches,
            sample_id,
            ..
        } = self;
        let sql = format!(
            "SELECT p.pmc_id, sum(p.value), d.dispatch_id, d.agent_id,
                 count(*), max(p.id) - min(p.id) + 1
             FROM rocpd_pmc_event p JOIN {launches} d ON d.event_id = p.event_id
             WHERE p.guid = ?1 AND {sample_id} IS NULL
             GROUP BY d.id, p.pmc_id ORDER BY d.id, p.pmc_id"
        );
        self.db.each(&sql, |row| {
            // One execution writes a counter's rows in one piece. A gap shows a further pass.
            let (row_count, id_range): (i64, Option<i64>) = (row.get(4)?, row.get(5)?);
            if id_range > Some(row_count) {
                let message = "a counter was recorded in several passes of one dispatch, as by \
                               --replay-mode kernel. rocpd does not mark the passes, so the value \
                               is their sum. Add json to rocprofv3's --output-format";
                out.report(Diagnostic::warning("summed_passes", message));
            }
            Ok(out.counter_total(DeviceCounter {
                dispatch_id: row.get(2)?,
                // The counter's own agent is merely one of those that support it.
                agent_id: self.agent_ids.of_row(row.get(3)?),
                ..self.value(row)?
            })?)
        })
    }

    fn read_samples(&self, out: &mut Recorder) -> ReadResult {
        let Self {
            db,
            launches,
            sample_id,
            ..
        } = self;
        let samples = db.samples();
        let position = db.pick("rocpd_pmc_event", "p", "xcc shader_engine instance");
        // Several samples share an event, so a plain join would multiply the rows.
        let sql = format!(
            "SELECT p.pmc_id, p.value, coalesce(own.time, shared.time), d.dispatch_id, d.agent_id,
                 {position}, d.id IS NOT NULL
             FROM rocpd_pmc_event p
             LEFT JOIN {launches} d ON d.event_id = p.event_id
             LEFT JOIN {samples} own ON own.id = {sample_id}
             LEFT JOIN (SELECT event_id, min(time) AS time FROM {samples} GROUP BY event_id) shared
                 ON shared.event_id = p.event_id
             WHERE p.guid = ?1 AND ({sample_id} IS NOT NULL OR d.id IS NULL) ORDER BY p.id"
        );
        db.each(&sql, |row| {
            let mut sample = self.value(row)?;
            let time: Option<i64> = row.get(2)?;
            sample.agent_id = self.agent_ids.of_row(row.get(4)?).or(sample.agent_id);
            sample.xcc = row.get(5)?;
            sample.se = row.get(6)?;
            sample.instance = row.get::<_, Option<i32>>(7)?.or(sample.instance);
            let has_dispatch: bool = row.get(8)?;
            if has_dispatch || sample.xcc.is_some() {
                // A streamed value counts GPU ticks. Without them it would pass for a total.
                sample.spm_ticks = time;
                sample.dispatch_id = row.get::<_, Option<i64>>(3)?.filter(|_| time.is_some());
            } else {
                sample.time_ns = time;
            }
            Ok(out.counter_sample(sample)?)
        })
    }
}
