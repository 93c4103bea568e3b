//! Reads what is known of every compute unit over time: resident waves and sampled counters.

use std::collections::BTreeMap;
use std::ops::Range;

use polars::prelude::{col, lit};
use serde::Deserialize;

use super::super::plot::series::{Axis, TimeSeries};
use crate::Result;
use crate::analysis::shared::frames::{FrameSteps, count};
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::catalog::stream::each_row;
use crate::catalog::timeline::{CaptureTimeline, Stays, open_counts};
use crate::schema::Table;

/// Engines that get plots of their own, and counters of each.
const ENGINES: usize = 64;
pub const COUNTERS: usize = 16;

pub struct OverTime {
    pub engines: BTreeMap<i64, UnitSeries>,
    /// All engines on one axis, if there are several.
    pub together: Option<UnitSeries>,
}

/// The compute units of one shader engine, or of all side by side.
pub struct UnitSeries {
    /// Its engines, each with the cycles by which it is moved.
    shifts: BTreeMap<i64, i64>,
    pub axis: Axis,
    pub units: usize,
    pub resident: TimeSeries,
    /// By `counter_index`.
    pub counters: BTreeMap<i64, Counter>,
    pub has_more_counters: bool,
}

/// A counter's samples on all units.
#[derive(Default)]
pub struct Counter {
    pub name: String,
    pub series: TimeSeries,
    samples: f64,
    total: f64,
}

impl Counter {
    /// Each sample counts once, as in the summary `counters`.
    pub fn mean(&self) -> f64 {
        self.total / self.samples
    }
}

/// A row of `perfcounters`.
struct Sample<'a> {
    se: i64,
    index: i64,
    name: &'a str,
    cycles: Range<i64>,
    value: i64,
}

impl OverTime {
    pub fn read(capture: &Catalog, timeline: &CaptureTimeline) -> Result<Self> {
        let stays = timeline.stays(capture)?;
        let alone = |&se: &i64| (se, UnitSeries::new(timeline, &stays, [(se, 0)].into()));
        let mut engines: BTreeMap<_, _> =
            timeline.engines.keys().take(ENGINES).map(alone).collect();

        let from_zero = |(&se, cycles): (&i64, &Range<i64>)| (se, cycles.start.saturating_neg());
        let shifts = timeline.shifts.clone();
        let shifts = shifts.unwrap_or_else(|| timeline.engines.iter().map(from_zero).collect());
        let mut together = (shifts.len() > 1).then(|| UnitSeries::new(timeline, &stays, shifts));

        each_sample(capture, |sample| {
            let own = engines.get_mut(&sample.se);
            for series in own.into_iter().chain(&mut together) {
                series.add(sample);
            }
        })?;
        Ok(Self { engines, together })
    }
}

fn each_sample(capture: &Catalog, mut take: impl FnMut(&Sample)) -> Result<()> {
    // A unit's first sample does not say when its interval began. Most samples follow one another
    // at the sampling period, so it is given the median interval.
    let interval = col("interval_cycles").fill_null(lit(median_interval(capture)?));
    let samples = capture.table(Table::Perfcounters)?.with_column(interval);
    let columns = ["se", "counter_index", "cycle", "interval_cycles", "value"];
    each_row(samples, columns, Some("counter"), |row, name| {
        let [se, index, cycle, interval, value] = row;
        take(&Sample {
            se,
            index,
            name,
            cycles: cycle.saturating_sub(interval.max(1))..cycle,
            value,
        });
        Ok(())
    })
}

/// From the count of each interval, since Polars' own median would hold every sample.
fn median_interval(capture: &Catalog) -> Result<i64> {
    #[derive(Deserialize)]
    struct Interval {
        interval_cycles: i64,
        samples: i64,
    }

    let known = (capture.table(Table::Perfcounters)?).filter(col("interval_cycles").is_not_null());
    let counts = known.aggregate(&["interval_cycles"], [count().alias("samples")]);
    let counts: Vec<Interval> = records(&collect(counts.order_by(&["interval_cycles"]))?)?;
    let at = |mut rank: i64| {
        let found = counts.iter().find(|one| {
            rank -= one.samples;
            rank < 0
        });
        found.map_or(0, |one| one.interval_cycles)
    };
    let all: i64 = counts.iter().map(|one| one.samples).sum();
    Ok(at((all - 1) / 2).midpoint(at(all / 2)))
}

/// `None` for an engine that `shifts` lacks.
fn moved(shifts: &BTreeMap<i64, i64>, se: i64, cycles: &Range<i64>) -> Option<Range<i64>> {
    let &shift = shifts.get(&se)?;
    Some(cycles.start.saturating_add(shift)..cycles.end.saturating_add(shift))
}

impl UnitSeries {
    /// It has no counters yet.
    fn new(timeline: &CaptureTimeline, stays: &Stays, shifts: BTreeMap<i64, i64>) -> Self {
        let extents = timeline.engines.iter();
        let extents = extents.filter_map(|(&se, cycles)| moved(&shifts, se, cycles));
        let extent = extents.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        let axis = Axis::new(extent.unwrap_or(0..1));

        let (mut units, mut spans) = (0, Vec::new());
        for (&(se, _), stays) in stays.iter().filter(|((se, _), _)| shifts.contains_key(se)) {
            units += 1;
            spans.extend(stays.iter().filter_map(|stay| moved(&shifts, se, stay)));
        }
        let mut resident = TimeSeries::default();
        resident.add_steps(&axis, axis.cycles(), &open_counts(spans));
        Self {
            shifts,
            axis,
            units,
            resident,
            counters: BTreeMap::new(),
            has_more_counters: false,
        }
    }

    fn add(&mut self, sample: &Sample) {
        let Some(cycles) = moved(&self.shifts, sample.se, &sample.cycles) else {
            return;
        };
        if self.counters.len() == COUNTERS && !self.counters.contains_key(&sample.index) {
            self.has_more_counters = true;
            return;
        }
        let counter = self
            .counters
            .entry(sample.index)
            .or_insert_with(|| Counter {
                name: match sample.name {
                    "" => format!("counter {}", sample.index),
                    name => name.to_owned(),
                },
                ..Counter::default()
            });
        // A sample at the very start has its interval off the plot, and must still count as a peak.
        let end = cycles.end.max(self.axis.cycles().start + 1);
        counter
            .series
            .add(&self.axis, cycles.start..end, sample.value);
        counter.samples += 1.0;
        counter.total += sample.value as f64;
    }
}
