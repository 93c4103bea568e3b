//! Where and when a capture's waves and kernels ran: what every view over time starts from.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use polars::prelude::*;
use serde::Deserialize;

use super::engine::collect;
use super::records::records;
use super::stream::each_row;
use super::{Catalog, StoredCapture};
use crate::schema::Table;
use crate::{Error, Result};

/// Whether a row's `begin_ns` and `end_ns` can be used. The profiler sometimes fails to read a
/// clock, which gives 0 or a time out of order.
pub fn has_times() -> Expr {
    let is_in_order = col("end_ns").gt_eq(col("begin_ns"));
    col("begin_ns").gt(lit(0)).and(is_in_order).fill_null(false)
}

/// A wave slot. Its waves follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub se: i64,
    pub cu: Option<i64>,
    pub simd: i64,
    pub slot: i64,
}

/// Names the slot within its engine.
impl fmt::Display for Slot {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(cu) = self.cu {
            write!(out, "CU {cu} ")?;
        }
        write!(out, "SIMD {} slot {}", self.simd, self.slot)
    }
}

pub struct DetailedWave {
    pub id: i64,
    pub slot: Slot,
    pub cycles: Range<i64>,
}

/// When each wave was resident, by (engine, compute unit).
pub type Stays = BTreeMap<(i64, i64), Vec<Range<i64>>>;

pub struct CaptureTimeline {
    /// The waves traced in detail, by their begin.
    pub waves: Vec<DetailedWave>,
    /// For each shader engine, its first to last wave event or counter sample, in its own cycles.
    pub engines: BTreeMap<i64, Range<i64>>,
    /// What to add to each engine's cycles to relate them. `None` unless each has clock samples.
    pub shifts: Option<BTreeMap<i64, i64>>,
}

impl Catalog {
    /// The selected captures that have something to show over time.
    pub(crate) fn traced(&self) -> Result<Vec<StoredCapture>> {
        let tables = [Table::Waves, Table::Occupancy, Table::Perfcounters];
        let is_traced =
            |capture: &&StoredCapture| tables.iter().any(|&table| capture.has_rows(table));
        Ok(self.captures()?.iter().filter(is_traced).cloned().collect())
    }

    /// The error for a catalog in which [`Self::traced`] finds no capture.
    pub(crate) fn nothing_traced(&self) -> Error {
        let reason = self.why_empty(Table::Waves, "record a thread trace with `rocprofv3 --att`");
        reason.map_or_else(
            |error| error,
            |reason| Error::Query(reason.unwrap_or_default()),
        )
    }
}

/// A row of `timebases`.
#[derive(Deserialize)]
struct EngineClock {
    se: i64,
    origin_ns: Option<f64>,
    shader_hz: Option<f64>,
}

impl CaptureTimeline {
    /// `capture` has one capture selected.
    pub fn of(capture: &Catalog) -> Result<Self> {
        let mut waves = Vec::new();
        let columns = [
            "wave_id",
            "se",
            "cu",
            "simd",
            "slot",
            "begin_cycle",
            "end_cycle",
        ];
        each_row(
            capture.table(Table::Waves)?,
            columns,
            None,
            |[id, se, cu, simd, slot, begin, end], _| {
                waves.push(DetailedWave {
                    id,
                    slot: Slot {
                        se,
                        cu: (cu >= 0).then_some(cu),
                        simd,
                        slot,
                    },
                    cycles: begin..end,
                });
                Ok(())
            },
        )?;
        waves.sort_by_key(|wave| (wave.cycles.start, wave.id));

        let mut engines = BTreeMap::new();
        let mut note = |se, cycle: i64| {
            let cycles = engines.entry(se).or_insert(cycle..cycle);
            *cycles = cycle.min(cycles.start)..cycle.max(cycles.end);
        };
        for wave in &waves {
            note(wave.slot.se, wave.cycles.start);
            note(wave.slot.se, wave.cycles.end);
        }
        let events = [
            (Table::Occupancy, "begin_cycle"),
            (Table::Occupancy, "end_cycle"),
            (Table::Perfcounters, "cycle"),
        ];
        for (table, column) in events {
            let known = capture.table(table)?.filter(col(column).is_not_null());
            let ends = known
                .group_by([col("se")])
                .agg([col(column).min().alias("a"), col(column).max().alias("b")]);
            each_row(ends, ["se", "a", "b"], None, |[se, first, last], _| {
                note(se, first);
                note(se, last);
                Ok(())
            })?;
        }

        let timebases = collect(capture.table(Table::Timebases)?)?;
        let timebases: Vec<EngineClock> = records(&timebases)?;
        let shift = |&se: &i64| {
            let clock = timebases.iter().find(|clock| clock.se == se)?;
            Some((
                se,
                (clock.origin_ns? * clock.shader_hz? / 1e9).round() as i64,
            ))
        };
        Ok(Self {
            shifts: engines.keys().map(shift).collect(),
            waves,
            engines,
        })
    }

    /// The stays of all waves on any compute unit. Where a slot's events do not bound a wave, its
    /// engine's first or last event does.
    pub fn stays(&self, capture: &Catalog) -> Result<Stays> {
        let ends = [
            col("from").fill_null(lit(i64::MIN)),
            col("to").fill_null(lit(i64::MAX)),
        ];
        let mut stays = Stays::new();
        each_row(
            capture.slot_stays()?.with_columns(ends),
            ["se", "cu", "from", "to"],
            None,
            |[se, cu, begin, end], _| {
                if let Some(traced) = self.engines.get(&se) {
                    stays
                        .entry((se, cu))
                        .or_default()
                        .push(begin.max(traced.start)..end.min(traced.end));
                }
                Ok(())
            },
        )?;
        Ok(stays)
    }
}

/// How many of `spans` are open, from each cycle at which that changes. Changes within one cycle are netted.
pub fn open_counts(spans: impl IntoIterator<Item = Range<i64>>) -> Vec<(i64, i64)> {
    let spans = spans.into_iter().filter(|span| !span.is_empty());
    let mut changes: Vec<_> = spans
        .flat_map(|span| [(span.start, 1), (span.end, -1)])
        .collect();
    // Each wave's spans come in order, and the stable sort merges such runs.
    changes.sort_by_key(|&(cycle, _)| cycle);
    changes.dedup_by(|next, kept| {
        let same = next.0 == kept.0;
        kept.1 += if same { next.1 } else { 0 };
        same
    });
    changes.retain(|&(_, change)| change != 0);
    let mut open = 0;
    for (_, count) in &mut changes {
        open += *count;
        *count = open;
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wave_that_replaces_another_makes_no_peak() {
        assert_eq!(
            open_counts([0..10, 10..20, 5..6, 7..7]),
            [(0, 1), (5, 2), (6, 1), (20, 0)]
        );
    }
}
