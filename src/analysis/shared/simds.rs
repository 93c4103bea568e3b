//! Executed instructions, SIMD by SIMD, for the summaries that lay them on a time line.

use std::cell::Cell;
use std::collections::HashMap;

use polars::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::{BATCH_INSTRUCTIONS, Scope};
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::frames::{EACH_ITEM, Row, cols, integers, rows, sorted};
use crate::schema::Table;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Matrix,
    Valu,
    Vmem,
    Lds,
    Salu,
    Smem,
}

pub const UNITS: [(Unit, &str); 6] = [
    (Unit::Matrix, "matrix"),
    (Unit::Valu, "valu"),
    (Unit::Vmem, "vmem"),
    (Unit::Lds, "lds"),
    (Unit::Salu, "salu"),
    (Unit::Smem, "smem"),
];

/// From the first cycle up to, and without, the second.
pub type Span = (i64, i64);

#[derive(Clone, Copy)]
pub struct Executed {
    pub code_id: Option<i32>,
    /// `None` for waits, branches and messages.
    pub unit: Option<Unit>,
    /// When the wave's previous instruction ended.
    pub previous_end: i64,
    pub idle_cycles: i64,
    pub cycle: i64,
    pub issue: i64,
    pub end: i64,
}

pub struct Simd {
    pub capture_id: String,
    pub se: i64,
    pub instructions: Vec<Executed>,
}

impl Simd {
    fn empty(place: Row) -> Self {
        let capture_id = place.text("capture_id").unwrap_or_default().to_owned();
        Self {
            capture_id,
            se: place.integer("se").unwrap_or_default(),
            instructions: Vec::new(),
        }
    }
}

/// Hands `work` every SIMD that has waves, as many at a time as fit in memory, with the captures that they are of.
pub fn in_batches(
    scope: &Scope,
    mut work: impl FnMut(&Catalog, &[Simd]) -> Result<()>,
) -> Result<()> {
    const PLACE: [&str; 4] = ["capture_id", "se", "cu", "simd"];
    let simds = (scope.table(Table::Waves)?.group_by(cols(&PLACE)))
        .agg([col("wave_id"), col("instruction_count").sum()]);
    let simds = collect(sorted(simds, &PLACE))?;
    let (mut first, mut size) = (0, 0_u64);
    for (last, count) in integers(&simds, "instruction_count")?.iter().enumerate() {
        size = size.saturating_add(count.unwrap_or(0).unsigned_abs());
        if size >= BATCH_INSTRUCTIONS || last + 1 == simds.height() {
            let places = simds.slice(first as i64, last + 1 - first);
            let captures = scope.only(&places)?;
            let batch = read(&captures, &places)?;
            if batch
                .iter()
                .flat_map(|simd| &simd.instructions)
                .any(|executed| executed.code_id.is_none())
            {
                scope.note("unknown instructions count by their hardware category, in which matrix work is `valu`");
            }
            work(&captures, &batch)?;
            (first, size) = (last + 1, 0);
        }
    }
    Ok(())
}

/// What is needed to place an instruction of one capture. Joins would copy every row several times.
#[derive(Default)]
struct Lookup {
    simd_of_wave: FxHashMap<i64, usize>,
    matrix_code: FxHashSet<i64>,
}

/// `places` has a row for each SIMD, with the list of its waves.
fn read(captures: &Catalog, places: &DataFrame) -> Result<Vec<Simd>> {
    let waves = places.clone().lazy().with_row_index("position", None);
    let waves = collect(waves.explode(by_name(["wave_id"], true, false), EACH_ITEM))?;
    let matrix = captures
        .table(Table::Code)?
        .filter(col("class").eq(lit("matrix")));
    let matrix = collect(matrix.select(cols(&["capture_id", "code_id"])))?;
    let mut lookups = HashMap::<_, Lookup>::new();
    for row in rows(&waves) {
        let position = row.integer("position").map(|position| position as usize);
        lookups
            .entry(row.text("capture_id"))
            .or_default()
            .simd_of_wave
            .extend(row.integer("wave_id").zip(position));
    }
    for row in rows(&matrix) {
        lookups
            .entry(row.text("capture_id"))
            .or_default()
            .matrix_code
            .extend(row.integer("code_id"));
    }

    let wanted = waves
        .column("wave_id")
        .and_then(Column::unique)
        .map_err(failed)?
        .take_materialized_series();
    let end = || col("cycle") + col("duration_cycles");
    // A wave's rows are stored together and in order.
    let previous_end = when(col("seq").eq(lit(0)))
        .then(col("cycle") - col("idle_cycles"))
        .otherwise(end().shift(lit(1)));
    let names = [
        "wave_id",
        "code_id",
        "unit",
        "previous_end",
        "idle_cycles",
        "cycle",
        "issue",
        "end",
    ];
    let plan = (captures
        .table(Table::Instructions)?
        .filter(col("wave_id").is_in(lit(wanted).implode(false), false)))
    .with_columns([
        previous_end.alias("previous_end"),
        unit_of_category().alias("unit"),
        (col("cycle") + col("stall_cycles")).alias("issue"),
        end().alias("end"),
    ])
    .select(cols(&[&["capture_id"], &names[..]].concat()));

    let mut simds: Vec<_> = rows(places).map(Simd::empty).collect();
    for chunk in collect(plan)?.split_chunks() {
        let ids = chunk
            .column("capture_id")
            .and_then(Column::str)
            .map_err(failed)?
            .iter()
            .collect::<Vec<_>>();
        let columns = names
            .iter()
            .map(|name| integers(&chunk, name))
            .collect::<Result<Vec<_>>>()?;
        let columns: Vec<_> = columns
            .iter()
            .map(|column| column.downcast_as_array())
            .collect();
        for (row, lookup) in ids
            .chunk_by(|a, b| a == b)
            .flat_map(|run| std::iter::repeat_n(lookups.get(&run[0]), run.len()))
            .enumerate()
        {
            let [wave_id, code_id, unit, times @ ..] =
                std::array::from_fn::<_, 8, _>(|column| columns[column].get(row));
            let Some(&simd) = lookup
                .zip(wave_id)
                .and_then(|(lookup, id)| lookup.simd_of_wave.get(&id))
            else {
                continue;
            };
            let is_matrix = lookup
                .zip(code_id)
                .is_some_and(|(lookup, id)| lookup.matrix_code.contains(&id));
            let unit = if is_matrix {
                Some(Unit::Matrix)
            } else {
                unit.map(|unit| UNITS[unit as usize].0)
            };
            let [previous_end, idle_cycles, cycle, issue, end] =
                times.map(Option::unwrap_or_default);
            let (code_id, issue) = (code_id.map(|id| id as i32), issue.min(end));
            simds[simd].instructions.push(Executed {
                code_id,
                unit,
                previous_end,
                idle_cycles,
                cycle,
                issue,
                end,
            });
        }
    }
    Ok(simds)
}

fn unit_of_category() -> Expr {
    let categories = UNITS[1..].iter().copied().chain([(Unit::Vmem, "flat")]);
    categories.fold(
        lit(NULL).cast(DataType::Int32),
        |others, (unit, category)| {
            when(col("category").eq(lit(category)))
                .then(lit(unit as i32))
                .otherwise(others)
        },
    )
}

/// The cycles in which something is busy, as ordered spans that do not touch.
pub struct Busy {
    spans: Vec<Span>,
    /// Where the last search ended. A wave's next instruction is seldom far from there.
    latest: Cell<usize>,
}

impl Busy {
    /// The cycles that any of `spans` covers.
    pub fn union(spans: impl Iterator<Item = Span>) -> Self {
        Self::merged(spans, |end, span| end.max(span.1))
    }

    /// Work that meets earlier work waits its turn, so their lengths add up.
    pub fn queue(spans: impl Iterator<Item = Span>) -> Self {
        Self::merged(spans, |end, span| end.saturating_add(length(span)))
    }

    fn merged(spans: impl Iterator<Item = Span>, extended: impl Fn(i64, Span) -> i64) -> Self {
        let mut spans: Vec<_> = spans.filter(|span| span.1 > span.0).collect();
        // They come in ordered runs, one for each wave, which the stable sort only has to merge.
        spans.sort();
        spans.dedup_by(|span, earlier| {
            let meets = span.0 <= earlier.1;
            if meets {
                earlier.1 = extended(earlier.1, *span);
            }
            meets
        });
        Self {
            spans,
            latest: Cell::new(0),
        }
    }

    pub fn or(&self, other: &Self) -> Self {
        Self::union(self.spans.iter().chain(&other.spans).copied())
    }

    /// The position of the first span that ends after `cycle`.
    fn first_after(&self, cycle: i64) -> usize {
        const NEAR: usize = 8;
        let (is_over, latest) = (|busy: &Span| busy.1 <= cycle, self.latest.get());
        let is_ahead = self.spans[..latest].last().is_none_or(is_over);
        let near = self.spans[latest..]
            .iter()
            .take(NEAR)
            .position(|busy| !is_over(busy))
            .filter(|_| is_ahead);
        self.latest.set(near.map_or_else(
            || self.spans.partition_point(is_over),
            |steps| latest + steps,
        ));
        self.latest.get()
    }

    /// The busy cycles within `span`.
    pub fn within(&self, (from, to): Span) -> i64 {
        if to <= from {
            return 0;
        }
        let met = self.spans[self.first_after(from)..]
            .iter()
            .take_while(|busy| busy.0 < to);
        met.fold(0, |sum, busy| {
            sum.saturating_add(length((busy.0.max(from), busy.1.min(to))))
        })
    }
}

pub fn length((from, to): Span) -> i64 {
    to.saturating_sub(from).max(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_work_counts_once_in_a_union_and_twice_in_a_queue() {
        let spans = [(20, 24), (0, 8), (4, 12), (15, 16), (30, 30)];
        assert_eq!(
            Busy::union(spans.into_iter()).spans,
            [(0, 12), (15, 16), (20, 24)]
        );
        let queue = Busy::queue(spans.into_iter());
        assert_eq!(queue.spans, [(0, 17), (20, 24)]);
        assert_eq!(
            [(10, 22), (17, 20), (22, 10), (30, 40), (1, 3)].map(|span| queue.within(span)),
            [9, 0, 0, 0, 2]
        );
    }
}
