//! Executed instructions, SIMD by SIMD, for the summaries that lay them on a time line.

use std::collections::HashMap;

use polars::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::frames::{FrameSteps, integers};
use super::scope::Scope;
use super::spans::Span;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::records::records;
use crate::schema::Table;

/// A batch of SIMDs is closed once it has this many instructions.
const BATCH_INSTRUCTIONS: u64 = 2_000_000;
/// At a capture's end it is closed sooner, since no file is then read twice.
const BATCH_INSTRUCTIONS_OF_WHOLE_CAPTURES: u64 = 200_000;

/// An execution unit of a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Matrix,
    Valu,
    Vmem,
    Lds,
    Salu,
    Smem,
}

impl Unit {
    pub const ALL: [Self; 6] = [
        Self::Matrix,
        Self::Valu,
        Self::Vmem,
        Self::Lds,
        Self::Salu,
        Self::Smem,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Matrix => "matrix",
            Self::Valu => "valu",
            Self::Vmem => "vmem",
            Self::Lds => "lds",
            Self::Salu => "salu",
            Self::Smem => "smem",
        }
    }
}

/// One execution of an instruction.
#[derive(Clone, Copy)]
pub struct Executed {
    pub code_id: Option<i32>,
    /// `None` for waits, branches and messages.
    pub unit: Option<Unit>,
    /// When the wave's previous instruction ended.
    pub previous_end: i64,
    pub idle_cycles: i64,
    /// The first attempt to issue it.
    pub cycle: i64,
    pub issue: i64,
    pub end: i64,
}

/// What the traced waves of one SIMD executed.
#[derive(Deserialize)]
pub struct Simd {
    pub capture_id: String,
    pub se: i64,
    #[serde(skip)]
    pub instructions: Vec<Executed>,
}

impl Simd {
    /// From issue to end, for each instruction of one of `units`.
    pub fn work_of(&self, units: &[Unit]) -> impl Iterator<Item = Span> {
        self.instructions
            .iter()
            .filter(|executed| executed.unit.is_some_and(|unit| units.contains(&unit)))
            .map(|executed| (executed.issue, executed.end))
    }
}

/// Hands `work` every SIMD that has waves, as many at a time as fit in memory, with their captures.
pub fn in_batches(
    scope: &Scope,
    mut work: impl FnMut(&Catalog, &[Simd]) -> Result<()>,
) -> Result<()> {
    const SIMD: [&str; 4] = ["capture_id", "se", "cu", "simd"];
    let waves = scope.table(Table::Waves)?;
    let simds = waves.aggregate(&SIMD, [col("wave_id"), col("instruction_count").sum()]);
    let simds = collect(simds.order_by(&SIMD))?;
    let ids = simds
        .column("capture_id")
        .and_then(Column::str)
        .map_err(failed)?;
    let (mut first, mut size) = (0, 0_u64);
    for (last, count) in integers(&simds, "instruction_count")?.iter().enumerate() {
        size = size.saturating_add(count.unwrap_or(0).unsigned_abs());
        let ends_capture = last + 1 < simds.height() && ids.get(last + 1) != ids.get(last);
        let limit = if ends_capture {
            BATCH_INSTRUCTIONS_OF_WHOLE_CAPTURES
        } else {
            BATCH_INSTRUCTIONS
        };
        if size < limit && last + 1 < simds.height() {
            continue;
        }
        let batch = simds.slice(first as i64, last + 1 - first);
        let captures = scope.captures_in(&batch)?;
        let batch = read(&captures, &batch)?;
        let mut instructions = batch.iter().flat_map(|simd| &simd.instructions);
        if instructions.any(|executed| executed.code_id.is_none()) {
            scope.note(
                "unknown instructions count by their hardware category, in which matrix work is \
                `valu`",
            );
        }
        work(&captures, &batch)?;
        (first, size) = (last + 1, 0);
    }
    Ok(())
}

/// Tells the SIMD and the unit of one capture's instructions. Joins would copy every row.
#[derive(Default)]
struct Lookup {
    simd_of_wave: FxHashMap<i64, usize>,
    matrix_code_ids: FxHashSet<i64>,
}

/// `waves` has the `position` of each wave's SIMD.
fn lookups(captures: &Catalog, waves: &DataFrame) -> Result<HashMap<String, Lookup>> {
    #[derive(Deserialize)]
    struct WaveOnSimd {
        capture_id: String,
        wave_id: i64,
        position: usize,
    }
    #[derive(Deserialize)]
    struct CodeId {
        capture_id: String,
        code_id: i64,
    }

    let mut lookups = HashMap::<_, Lookup>::new();
    for wave in records::<WaveOnSimd>(waves)? {
        let lookup = lookups.entry(wave.capture_id).or_default();
        lookup.simd_of_wave.insert(wave.wave_id, wave.position);
    }
    let matrix = captures
        .table(Table::Code)?
        .filter(col("class").eq(lit("matrix")));
    for code in records::<CodeId>(&collect(matrix.select_named(&["capture_id", "code_id"]))?)? {
        let lookup = lookups.entry(code.capture_id).or_default();
        lookup.matrix_code_ids.insert(code.code_id);
    }
    Ok(lookups)
}

/// The integer columns of [`executions`].
const FIELDS: [&str; 8] = [
    "wave_id",
    "code_id",
    "unit",
    "previous_end",
    "idle_cycles",
    "cycle",
    "issue",
    "end",
];

/// `capture_id` and [`FIELDS`], for the instructions of waves with one of `wave_ids`.
fn executions(captures: &Catalog, wave_ids: Series) -> Result<LazyFrame> {
    let end = || col("cycle") + col("duration_cycles");
    // A wave's rows are stored together and in order.
    let previous_end = when(col("seq").eq(lit(0)))
        .then(col("cycle") - col("idle_cycles"))
        .otherwise(end().shift(lit(1)));
    Ok(captures
        .table(Table::Instructions)?
        .filter(col("wave_id").is_in(lit(wave_ids).implode(false), false))
        .with_columns([
            previous_end.alias("previous_end"),
            unit_of_category().alias("unit"),
            (col("cycle") + col("stall_cycles")).alias("issue"),
            end().alias("end"),
        ])
        .select_named(&[&["capture_id"], &FIELDS[..]].concat()))
}

/// The position in [`Unit::ALL`]. The hardware has no category for matrix instructions.
fn unit_of_category() -> Expr {
    let named = Unit::ALL.into_iter().filter(|&unit| unit != Unit::Matrix);
    let categories = named
        .map(|unit| (unit, unit.name()))
        .chain([(Unit::Vmem, "flat")]);
    categories.fold(
        lit(NULL).cast(DataType::Int32),
        |others, (unit, category)| {
            when(col("category").eq(lit(category)))
                .then(lit(unit as i32))
                .otherwise(others)
        },
    )
}

/// `batch` has a row for each SIMD, with the list of its waves.
fn read(captures: &Catalog, batch: &DataFrame) -> Result<Vec<Simd>> {
    let waves = batch.clone().lazy().with_row_index("position", None);
    let waves = collect(waves.unnest_list("wave_id"))?;
    let lookups = lookups(captures, &waves)?;
    let wave_ids = waves
        .column("wave_id")
        .and_then(Column::unique)
        .map_err(failed)?;

    let mut simds: Vec<Simd> = records(batch)?;
    let mut rows = collect(executions(captures, wave_ids.take_materialized_series())?)?;
    for chunk in rows.split_chunks() {
        add_to_simds(&chunk, &lookups, &mut simds)?;
    }
    Ok(simds)
}

fn add_to_simds(
    rows: &DataFrame,
    lookups: &HashMap<String, Lookup>,
    simds: &mut [Simd],
) -> Result<()> {
    let capture_ids = rows
        .column("capture_id")
        .and_then(Column::str)
        .map_err(failed)?;
    let capture_ids: Vec<_> = capture_ids.iter().map(Option::unwrap_or_default).collect();
    let columns = FIELDS
        .iter()
        .map(|name| integers(rows, name))
        .collect::<Result<Vec<_>>>()?;
    let columns: Vec<_> = columns
        .iter()
        .map(|column| column.downcast_as_array())
        .collect();

    let mut end_of_capture = 0;
    for capture in capture_ids.chunk_by(|a, b| a == b) {
        end_of_capture += capture.len();
        let Some(lookup) = lookups.get(capture[0]) else {
            continue;
        };
        for row in end_of_capture - capture.len()..end_of_capture {
            let [wave_id, code_id, unit, times @ ..]: [_; FIELDS.len()] =
                std::array::from_fn(|field| columns[field].get(row));
            // Another capture of the batch may have asked for this wave's id.
            let Some(&simd) = wave_id.and_then(|id| lookup.simd_of_wave.get(&id)) else {
                continue;
            };
            let unit = match code_id {
                Some(id) if lookup.matrix_code_ids.contains(&id) => Some(Unit::Matrix),
                _ => unit.map(|position| Unit::ALL[position as usize]),
            };
            let [previous_end, idle_cycles, cycle, issue, end] =
                times.map(Option::unwrap_or_default);
            simds[simd].instructions.push(Executed {
                code_id: code_id.map(|id| id as i32),
                unit,
                previous_end,
                idle_cycles,
                cycle,
                issue: issue.min(end),
                end,
            });
        }
    }
    Ok(())
}
