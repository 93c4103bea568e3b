//! Executed instructions, SIMD by SIMD, for the summaries that lay them on a time line.

use polars::prelude::*;

use super::frames::{Joins, Row, cols, integers, rows};
use super::scope::Scope;
use crate::Result;
use crate::query::Catalog;
use crate::query::engine::collect;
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

/// Every SIMD of the captures in `batch` that has waves.
pub fn read(scope: &Scope, batch: &Catalog) -> Result<Vec<Simd>> {
    const PLACE: [&str; 4] = ["capture_id", "se", "cu", "simd"];
    let waves = batch.table(Table::Waves)?;
    let places = collect(waves.clone().group_by(cols(&PLACE)).agg([]).with_row_index("simd_index", None))?;
    let waves = waves.matching(places.clone().lazy(), &PLACE).select(cols(&["capture_id", "wave_id", "simd_index"]));
    let matrix = batch.table(Table::Code)?.filter(col("class").eq(lit("matrix")));
    let matrix = matrix.select([col("capture_id"), col("code_id"), lit(Unit::Matrix as i32).alias("matrix_unit")]);

    let end = || col("cycle") + col("duration_cycles");
    // A wave's rows are stored together and in order.
    let previous_end =
        when(col("seq").eq(lit(0))).then(col("cycle") - col("idle_cycles")).otherwise(end().shift(lit(1)));
    let plan = (batch.table(Table::Instructions)?)
        .with_columns([previous_end.alias("previous_end"), unit_of_category().alias("unit")])
        .matching(waves, &["capture_id", "wave_id"])
        .with(matrix, &["capture_id", "code_id"])
        .with_columns([
            col("matrix_unit").fill_null(col("unit")).alias("unit"),
            (col("cycle") + col("stall_cycles")).alias("issue"),
            end().alias("end"),
        ]);
    let names = ["simd_index", "code_id", "unit", "previous_end", "idle_cycles", "cycle", "issue", "end"];
    let frame = collect(plan.select(cols(&names)))?;
    let columns = names.iter().map(|name| integers(&frame, name)).collect::<Result<Vec<_>>>()?;
    let columns: Vec<_> = columns.iter().map(|column| column.downcast_as_array()).collect();

    let simd = |row: Row| Simd {
        capture_id: row.text("capture_id").unwrap_or_default().to_owned(),
        se: row.integer("se").unwrap_or_default(),
        instructions: Vec::new(),
    };
    let mut simds: Vec<_> = rows(&places).map(simd).collect();
    for row in 0..frame.height() {
        let [simd, code_id, unit, times @ ..] = std::array::from_fn::<_, 8, _>(|column| columns[column].get(row));
        let [previous_end, idle_cycles, cycle, issue, end] = times.map(Option::unwrap_or_default);
        let (code_id, unit) = (code_id.map(|id| id as i32), unit.map(|unit| UNITS[unit as usize].0));
        let executed = Executed { code_id, unit, previous_end, idle_cycles, cycle, issue: issue.min(end), end };
        simds[simd.unwrap_or_default() as usize].instructions.push(executed);
    }
    if simds.iter().flat_map(|simd| &simd.instructions).any(|executed| executed.code_id.is_none()) {
        scope.note("unknown instructions count by their hardware category, in which matrix work is `valu`");
    }
    Ok(simds)
}

fn unit_of_category() -> Expr {
    let categories = UNITS[1..].iter().copied().chain([(Unit::Vmem, "flat")]);
    categories.fold(lit(NULL).cast(DataType::Int32), |others, (unit, category)| {
        when(col("category").eq(lit(category))).then(lit(unit as i32)).otherwise(others)
    })
}

/// The cycles in which something is busy, as ordered spans that do not touch.
#[derive(Default)]
pub struct Busy(Vec<Span>);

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
        spans.sort_unstable();
        spans.dedup_by(|span, earlier| {
            let meets = span.0 <= earlier.1;
            if meets {
                earlier.1 = extended(earlier.1, *span);
            }
            meets
        });
        Self(spans)
    }

    pub fn or(&self, other: &Self) -> Self {
        Self::union(self.0.iter().chain(&other.0).copied())
    }

    /// The busy cycles within `span`.
    pub fn within(&self, (from, to): Span) -> i64 {
        if to <= from {
            return 0;
        }
        let met = self.0[self.0.partition_point(|busy| busy.1 <= from)..].iter().take_while(|busy| busy.0 < to);
        met.fold(0, |sum, busy| sum.saturating_add(length((busy.0.max(from), busy.1.min(to)))))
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
        assert_eq!(Busy::union(spans.into_iter()).0, [(0, 12), (15, 16), (20, 24)]);
        let queue = Busy::queue(spans.into_iter());
        assert_eq!(queue.0, [(0, 17), (20, 24)]);
        assert_eq!([(10, 22), (17, 20), (22, 10)].map(|span| queue.within(span)), [9, 0, 0]);
    }
}
