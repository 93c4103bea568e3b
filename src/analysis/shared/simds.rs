//! Executed instructions, SIMD by SIMD, for the summaries that lay them on a time line.

use std::collections::HashMap;

use polars::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::frames::{FrameSteps, integers};
use super::matrix::{MatrixWork, NominalCycles};
use super::scope::Scope;
use super::spans::Span;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::records::records;
use crate::catalog::stream::each_batch;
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

    /// The hardware has no category for matrix instructions.
    fn of_category(category: &str) -> Option<Self> {
        match category {
            "valu" => Some(Self::Valu),
            "vmem" | "flat" => Some(Self::Vmem),
            "lds" => Some(Self::Lds),
            "salu" => Some(Self::Salu),
            "smem" => Some(Self::Smem),
            _ => None,
        }
    }
}

/// One execution of an instruction.
#[derive(Clone, Copy)]
pub struct Executed {
    pub code_id: Option<i32>,
    /// `None` for waits, branches and messages.
    pub unit: Option<Unit>,
    /// Those of a matrix instruction, where they are known.
    pub nominal_cycles: Option<i32>,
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

    /// The nominal cycles from each matrix instruction's issue on. gfx9 traces only the issue.
    pub fn nominal_matrix_work(&self) -> impl Iterator<Item = Span> {
        self.instructions.iter().filter_map(|executed| {
            let cycles = i64::from(executed.nominal_cycles?);
            Some((executed.issue, executed.issue.saturating_add(cycles)))
        })
    }
}

/// Hands `work` every SIMD that has waves, as many at a time as fit in memory, with their captures.
pub fn in_batches(
    scope: &Scope,
    matrix_work: &MatrixWork,
    mut work: impl FnMut(&Catalog, &[Simd]) -> Result<()>,
) -> Result<()> {
    const SIMD: [&str; 4] = ["capture_id", "se", "cu", "simd"];
    let nominal_cycles = matrix_work.nominal_cycles()?;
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
        let batch = read(&captures, &batch, &nominal_cycles)?;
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

/// `batch` has a row for each SIMD, with the list of its waves.
fn read(
    captures: &Catalog,
    batch: &DataFrame,
    nominal_cycles: &HashMap<&str, NominalCycles>,
) -> Result<Vec<Simd>> {
    #[derive(Deserialize)]
    struct WaveOnSimd<'a> {
        capture_id: &'a str,
        wave_id: i64,
        position: usize,
    }

    let waves = batch.clone().lazy().with_row_index("position", None);
    let waves = collect(waves.unnest_list("wave_id"))?;
    let mut reader = Reader {
        simd_of_wave: HashMap::new(),
        nominal_cycles,
        simds: records(batch)?,
        previous_end: 0,
    };
    for wave in records::<WaveOnSimd>(&waves)? {
        let of_capture = reader.simd_of_wave.entry(wave.capture_id).or_default();
        of_capture.insert(wave.wave_id, wave.position);
    }

    let wave_ids = waves.column("wave_id").and_then(Column::unique);
    let wave_ids = lit(wave_ids.map_err(failed)?.take_materialized_series());
    let rows = captures
        .table(Table::Instructions)?
        .filter(col("wave_id").is_in(wave_ids.implode(false), false));
    // Collected, the rows would keep alive every row group that they were filtered from.
    each_batch(rows, |rows| reader.add(&rows))?;
    Ok(reader.simds)
}

/// The integer columns of `instructions`. Only the first can be null.
const INTEGERS: [&str; 7] = [
    "code_id",
    "wave_id",
    "seq",
    "cycle",
    "stall_cycles",
    "duration_cycles",
    "idle_cycles",
];

/// Hands each row of `instructions` to its SIMD. Joins would copy every row.
struct Reader<'a> {
    /// Positions in `simds`, by capture and wave.
    simd_of_wave: HashMap<&'a str, FxHashMap<i64, usize>>,
    nominal_cycles: &'a HashMap<&'a str, NominalCycles>,
    simds: Vec<Simd>,
    /// Of the last row. A wave's rows are stored together and in order.
    previous_end: i64,
}

impl Reader<'_> {
    fn add(&mut self, rows: &DataFrame) -> Result<()> {
        let texts = |name| -> Result<Vec<&str>> {
            let texts = rows.column(name).and_then(Column::str).map_err(failed)?;
            Ok(texts.iter().map(Option::unwrap_or_default).collect())
        };
        let (capture_ids, categories) = (texts("capture_id")?, texts("category")?);
        let columns = INTEGERS.iter().map(|name| integers(rows, name));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let columns = Vec::from_iter(columns.iter().map(Int64Chunked::downcast_as_array));

        let mut end_of_capture = 0;
        for capture in capture_ids.chunk_by(|a, b| a == b) {
            let first = end_of_capture;
            end_of_capture += capture.len();
            let Some(simd_of_wave) = self.simd_of_wave.get(capture[0]) else {
                continue;
            };
            let nominal_cycles = self.nominal_cycles.get(capture[0]);
            for (row, category) in (first..).zip(&categories[first..end_of_capture]) {
                let [code_id, others @ ..]: [_; INTEGERS.len()] =
                    std::array::from_fn(|column| columns[column].get(row));
                let [wave_id, seq, cycle, stall, duration, idle_cycles] =
                    others.map(Option::unwrap_or_default);
                // Another capture of the batch may have asked for this wave's id.
                let Some(&simd) = simd_of_wave.get(&wave_id) else {
                    continue;
                };
                if seq == 0 {
                    self.previous_end = cycle.saturating_sub(idle_cycles);
                }
                let code_id = code_id.map(|id| id as i32);
                let matrix = code_id.and_then(|id| nominal_cycles?.get(&id).copied());
                let end = cycle.saturating_add(duration);
                self.simds[simd].instructions.push(Executed {
                    code_id,
                    unit: match matrix {
                        Some(_) => Some(Unit::Matrix),
                        None => Unit::of_category(category),
                    },
                    nominal_cycles: matrix.flatten(),
                    previous_end: std::mem::replace(&mut self.previous_end, end),
                    idle_cycles,
                    cycle,
                    issue: cycle.saturating_add(stall).min(end),
                    end,
                });
            }
        }
        Ok(())
    }
}
