//! Reads a capture's tables into the series that are plotted. Each covers one shader engine, or all side by side.

use std::collections::BTreeMap;
use std::ops::Range;

use polars::prelude::{LazyFrame, col, lit};
use rustc_hash::FxHashMap;

use super::palette::{FAMILIES, STATES, family};
use super::plot::Mark;
use super::series::{Axis, COLUMNS, TimeSeries};
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::stream::each_row;
use crate::catalog::timeline::{CaptureTimeline, DetailedWave, Slot, Stays, open_counts};
use crate::schema::Table;

/// Engines that get plots of their own, and rows and counters of each.
const ENGINES: usize = 4;
pub const SLOTS: usize = 64;
pub const COUNTERS: usize = 16;
/// Counting the waves in a state sorts its stretches. More than this are taken one part of the axis at a time.
const STRETCHES_IN_MEMORY: u64 = 8_000_000;
/// The close-up shows two iterations of the main loop, but no fewer and no more cycles than these.
const CLOSE_UP_CYCLES: Range<i64> = 1_000..20_000;
const CLOSE_UP_CYCLES_WITHOUT_LOOP: i64 = 6_000;

pub struct OverTime {
    /// Those with waves traced in detail, if any has some.
    pub engines: Vec<EnginePlots>,
    pub engine_count: usize,
    /// All engines on one axis, if there are several.
    pub together: Option<UnitSeries>,
    /// Clock samples relate the engines. If not, each starts at 0 in `together`.
    pub related: bool,
}

pub struct EnginePlots {
    pub se: i64,
    pub units: UnitSeries,
    pub waves: Option<WaveSeries>,
}

/// What is known of every compute unit.
pub struct UnitSeries {
    pub axis: Axis,
    pub count: usize,
    pub resident: TimeSeries,
    /// By `counter_index`: its name, and its samples on all units.
    pub counters: BTreeMap<i64, (String, TimeSeries)>,
    pub has_more_counters: bool,
}

/// What is known of the waves traced in detail.
pub struct WaveSeries {
    pub count: usize,
    pub slot_count: usize,
    /// How many are in each of [`STATES`].
    pub in_state: [TimeSeries; 4],
    pub slots: BTreeMap<Slot, SlotSeries>,
    pub close_up: Axis,
}

#[derive(Default)]
pub struct SlotSeries {
    pub states: [TimeSeries; 4],
    pub begins: Vec<i64>,
    pub instructions: [Vec<Mark>; FAMILIES.len()],
}

impl OverTime {
    pub fn read(capture: &Catalog, cycles_per_iteration: Option<f64>) -> Result<Self> {
        let timeline = CaptureTimeline::of(capture)?;
        let stays = timeline.stays(capture)?;
        let mut waves_of = BTreeMap::<i64, Vec<&DetailedWave>>::new();
        timeline
            .waves
            .iter()
            .for_each(|wave| waves_of.entry(wave.slot.se).or_default().push(wave));
        let engine_count = timeline.engines.len();
        let shown = timeline
            .engines
            .keys()
            .filter(|se| waves_of.is_empty() || waves_of.contains_key(se));

        let mut engines = Vec::new();
        for &se in shown.take(ENGINES) {
            let units = UnitSeries::read(capture, &timeline, &stays, &BTreeMap::from([(se, 0)]))?;
            let waves = waves_of
                .get(&se)
                .map(|waves| WaveSeries::read(capture, waves, &units.axis, cycles_per_iteration));
            engines.push(EnginePlots {
                se,
                waves: waves.transpose()?,
                units,
            });
        }
        let from_zero = || {
            timeline
                .engines
                .iter()
                .map(|(&se, cycles)| (se, cycles.start.saturating_neg()))
                .collect()
        };
        let shifts = timeline.shifts.clone().unwrap_or_else(from_zero);
        let together = (engine_count > 1)
            .then(|| UnitSeries::read(capture, &timeline, &stays, &shifts))
            .transpose()?;
        Ok(Self {
            engines,
            engine_count,
            together,
            related: timeline.shifts.is_some(),
        })
    }
}

impl UnitSeries {
    /// Of the engines in `shifts`, each moved by that many cycles.
    fn read(
        capture: &Catalog,
        timeline: &CaptureTimeline,
        stays: &Stays,
        shifts: &BTreeMap<i64, i64>,
    ) -> Result<Self> {
        let moved = |se: i64, cycles: &Range<i64>| {
            shifts
                .get(&se)
                .map(|&shift| cycles.start.saturating_add(shift)..cycles.end.saturating_add(shift))
        };
        let extents = timeline
            .engines
            .iter()
            .filter_map(|(&se, cycles)| moved(se, cycles));
        let axis = Axis::new(
            extents
                .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
                .unwrap_or(0..1),
        );

        let units = || stays.iter().filter(|((se, _), _)| shifts.contains_key(se));
        let steps = open_counts(
            units().flat_map(|(&(se, _), stays)| stays.iter().filter_map(move |at| moved(se, at))),
        );
        let mut resident = TimeSeries::default();
        resident.add_steps(&axis, axis.cycles(), &steps);

        // A unit's first sample does not say when its interval began; it is drawn as long as the longest known.
        let interval = col("interval_cycles")
            .fill_null(col("interval_cycles").max())
            .fill_null(lit(1));
        let samples = capture.table(Table::Perfcounters)?.with_column(interval);
        let (mut counters, mut has_more_counters) = (BTreeMap::new(), false);
        let columns = ["se", "counter_index", "cycle", "interval_cycles", "value"];
        each_row(
            samples,
            columns,
            Some("counter"),
            |[se, index, cycle, interval, value], name| {
                let Some(cycles) = moved(se, &(cycle.saturating_sub(interval.max(1))..cycle))
                else {
                    return Ok(());
                };
                if counters.len() == COUNTERS && !counters.contains_key(&index) {
                    has_more_counters = true;
                    return Ok(());
                }
                let name = || {
                    if name.is_empty() {
                        format!("counter {index}")
                    } else {
                        name.to_owned()
                    }
                };
                let (_, series) = counters
                    .entry(index)
                    .or_insert_with(|| (name(), TimeSeries::default()));
                // A sample at the very start has its interval off the plot, and must still count as a peak.
                series.add(
                    &axis,
                    cycles.start..cycles.end.max(axis.cycles().start + 1),
                    value,
                );
                Ok(())
            },
        )?;
        Ok(Self {
            count: units().count(),
            axis,
            resident,
            counters,
            has_more_counters,
        })
    }
}

impl WaveSeries {
    /// `waves` are of one engine, by their begin.
    fn read(
        capture: &Catalog,
        waves: &[&DetailedWave],
        axis: &Axis,
        cycles_per_iteration: Option<f64>,
    ) -> Result<Self> {
        let mut all_slots: Vec<_> = waves.iter().map(|wave| wave.slot).collect();
        all_slots.sort_unstable();
        all_slots.dedup();
        let mut rows: Vec<_> = all_slots
            .iter()
            .take(SLOTS)
            .map(|_| SlotSeries::default())
            .collect();
        let row_of =
            |wave: &&DetailedWave| (wave.id, all_slots.partition_point(|slot| *slot < wave.slot));
        let row_of: FxHashMap<_, _> = waves.iter().map(row_of).collect();
        for wave in waves {
            rows.get_mut(row_of[&wave.id])
                .into_iter()
                .for_each(|row| row.begins.push(wave.cycles.start));
        }
        let (first, last) = (
            row_of.keys().min().map_or(0, |&id| id),
            row_of.keys().max().map_or(0, |&id| id),
        );
        let during = |table, cycles: &Range<i64>| -> Result<LazyFrame> {
            let of_engine = col("wave_id")
                .gt_eq(lit(first))
                .and(col("wave_id").lt_eq(lit(last)));
            let has_not_ended = (col("cycle") + col("duration_cycles")).gt_eq(lit(cycles.start));
            Ok(capture.table(table)?.filter(
                of_engine
                    .and(col("cycle").lt(lit(cycles.end)))
                    .and(has_not_ended),
            ))
        };

        let mut in_state = <[TimeSeries; 4]>::default();
        let stretches = capture
            .captures()?
            .iter()
            .filter_map(|one| one.row_count(Table::WaveStates))
            .sum::<u64>();
        for part in parts(axis, stretches.div_ceil(STRETCHES_IN_MEMORY)) {
            let mut spans = <[Vec<Range<i64>>; 4]>::default();
            let columns = ["wave_id", "cycle", "duration_cycles"];
            each_row(
                during(Table::WaveStates, &part)?,
                columns,
                Some("state"),
                |[wave, cycle, length], state| {
                    if let Some((&row, state)) = row_of
                        .get(&wave)
                        .zip(STATES.iter().position(|one| one.name == state))
                    {
                        let span =
                            cycle.max(part.start)..cycle.saturating_add(length).min(part.end);
                        rows.get_mut(row)
                            .into_iter()
                            .for_each(|row| row.states[state].add(axis, span.clone(), 1));
                        spans[state].push(span);
                    }
                    Ok(())
                },
            )?;
            for (series, spans) in in_state.iter_mut().zip(spans) {
                series.add_steps(axis, part.clone(), &open_counts(spans));
            }
        }

        let close_up = close_up(&waves[waves.len() / 2].cycles, cycles_per_iteration);
        let classes = capture
            .table(Table::Code)?
            .select([col("code_id"), col("class")]);
        let instructions = during(Table::Instructions, &close_up.cycles())?
            .left_join(classes, "code_id", "code_id");
        let instructions = instructions.with_column(col("class").fill_null(col("category")));
        let columns = ["wave_id", "cycle", "stall_cycles", "duration_cycles"];
        each_row(
            instructions,
            columns,
            Some("class"),
            |[wave, cycle, stall, duration], class| {
                let Some(row) = row_of.get(&wave).and_then(|&row| rows.get_mut(row)) else {
                    return Ok(());
                };
                let marks = &mut row.instructions[family(class)];
                marks.resize(COLUMNS, Mark::Absent);
                let [issue, end] = [stall, duration].map(|cycles| cycle.saturating_add(cycles));
                // These occupy no unit, however their cycles are divided.
                let only_holds = class.starts_with("wait_")
                    || matches!(class, "barrier" | "nop" | "end" | "immed");
                let issued = if only_holds {
                    end..end
                } else {
                    issue..end.max(issue.saturating_add(1))
                };
                for (cycles, mark) in [(cycle..issued.start, Mark::Held), (issued, Mark::Issued)] {
                    close_up
                        .columns(cycles)
                        .for_each(|(column, _)| marks[column] = marks[column].max(mark));
                }
                Ok(())
            },
        )?;
        let (count, slot_count) = (waves.len(), all_slots.len());
        Ok(Self {
            count,
            slot_count,
            in_state,
            slots: all_slots.into_iter().zip(rows).collect(),
            close_up,
        })
    }
}

/// The axis, cut into about `count` parts.
fn parts(axis: &Axis, count: u64) -> impl Iterator<Item = Range<i64>> {
    let (cycles, length) = (
        axis.cycles(),
        axis.len()
            .unsigned_abs()
            .div_ceil(count.clamp(1, COLUMNS as u64)),
    );
    cycles
        .clone()
        .step_by(length as usize)
        .map(move |start| start..cycles.end.min(start + length as i64))
}

/// The middle of a wave's life, where a loop has reached its steady state.
fn close_up(life: &Range<i64>, cycles_per_iteration: Option<f64>) -> Axis {
    let life = Axis::new(life.clone());
    let two_iterations =
        |cycles: f64| ((2.0 * cycles) as i64).clamp(CLOSE_UP_CYCLES.start, CLOSE_UP_CYCLES.end);
    let length = cycles_per_iteration
        .map_or(CLOSE_UP_CYCLES_WITHOUT_LOOP, two_iterations)
        .min(life.len());
    let start = life.cycles().start + (life.len() - length) / 2;
    Axis::new(start..start + length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_the_axis_once() {
        assert_eq!(
            parts(&Axis::new(5..15), 3).collect::<Vec<_>>(),
            [5..9, 9..13, 13..15]
        );
        assert_eq!(
            parts(&Axis::new(5..7), 50).collect::<Vec<_>>(),
            [5..6, 6..7]
        );
    }

    #[test]
    fn the_close_up_stays_within_its_wave() {
        assert_eq!(
            close_up(&(0..100_000), Some(1500.0)).cycles(),
            48_500..51_500
        );
        assert_eq!(close_up(&(200..700), None).cycles(), 200..700);
    }
}
