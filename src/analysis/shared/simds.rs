//! Executed instructions, SIMD by SIMD, for the summaries that lay them on a time line.

use std::collections::HashMap;

use polars::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::frames::{FrameSteps, capture_position, integers};
use super::matrix::{MatrixWork, NominalCycles};
use super::scope::Scope;
use super::spans::Span;
use super::spool::{Spool, Timed};
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::records::records;
use crate::catalog::stream::each_row;
use crate::schema::Table;
use crate::spill::Packed;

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
#[derive(Clone, Copy, Default)]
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
    /// Whether it ran on the SIMD beside the traced one, which shares its memory pipe.
    pub is_of_other_simd: bool,
}

impl Executed {
    /// From issue to end.
    pub fn work(&self) -> Span {
        (self.issue, self.end)
    }

    /// The nominal cycles from a matrix instruction's issue on. gfx9 traces only the issue.
    pub fn nominal_work(&self) -> Option<Span> {
        let cycles = i64::from(self.nominal_cycles?);
        Some((self.issue, self.issue.saturating_add(cycles)))
    }
}

impl Timed for Executed {
    fn first_cycle(&self) -> i64 {
        self.previous_end.min(self.cycle).min(self.issue)
    }
}

impl Packed for Executed {
    type Fields = [i64; 9];

    fn pack(self) -> Self::Fields {
        [
            self.code_id.map_or(-1, i64::from),
            self.unit.map_or(-1, |unit| unit as i64),
            self.nominal_cycles.map_or(-1, i64::from),
            self.previous_end,
            self.idle_cycles,
            self.cycle,
            self.issue,
            self.end,
            self.is_of_other_simd.into(),
        ]
    }

    fn unpack(fields: Self::Fields) -> Self {
        let [
            code_id,
            unit,
            nominal,
            previous_end,
            idle_cycles,
            cycle,
            issue,
            end,
            other,
        ] = fields;
        Self {
            code_id: unless_negative(code_id),
            unit: unless_negative(unit).map(|unit| Unit::ALL[unit as usize]),
            nominal_cycles: unless_negative(nominal),
            previous_end,
            idle_cycles,
            cycle,
            issue,
            end,
            is_of_other_simd: other != 0,
        }
    }
}

fn unless_negative(number: i64) -> Option<i32> {
    (number >= 0).then_some(number as i32)
}

/// What the traced waves of one SIMD executed.
#[derive(Deserialize)]
pub struct Simd {
    pub capture_id: String,
    pub se: i64,
    #[serde(skip)]
    pub instructions: Spool<Executed>,
}

/// Hands `work` every SIMD that has waves, several at a time, with their captures.
pub fn in_batches(
    scope: &Scope,
    matrix_work: &MatrixWork,
    mut work: impl FnMut(&Catalog, Vec<Simd>) -> Result<()>,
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
        work(&captures, read(scope, &captures, &batch, &nominal_cycles)?)?;
        (first, size) = (last + 1, 0);
    }
    Ok(())
}

/// `batch` has a row for each SIMD, with the list of its waves.
fn read(
    scope: &Scope,
    captures: &Catalog,
    batch: &DataFrame,
    nominal_cycles: &HashMap<&str, NominalCycles>,
) -> Result<Vec<Simd>> {
    let waves = batch.clone().lazy().with_row_index("position", None);
    let waves = collect(waves.unnest_list("wave_id"))?;
    let ids = Vec::from_iter(captures.captures()?.iter().map(|one| one.id.as_str()));
    let simd_of_wave = simd_of_wave(&ids, &waves)?;
    let nominal_cycles = Vec::from_iter(ids.iter().map(|id| nominal_cycles.get(id)));
    let rows = instructions_of(captures, &waves)?;
    let rows = rows.with_column(capture_position(ids).alias("capture"));

    let mut simds = records::<Simd>(batch)?;
    // A wave's rows are stored together and in order.
    let (mut wave, mut simd, mut previous_end) = (None, None, 0);
    let mut has_unknown = false;
    let columns = [
        "capture",
        "wave_id",
        "code_id",
        "cycle",
        "stall_cycles",
        "duration_cycles",
        "idle_cycles",
    ];
    each_row(rows, columns, Some("category"), |row, category| {
        let [
            capture,
            wave_id,
            code_id,
            cycle,
            stall,
            duration,
            idle_cycles,
        ] = row;
        if wave != Some((capture, wave_id)) {
            wave = Some((capture, wave_id));
            simd = simd_of_wave.get(&(capture, wave_id)).copied();
            previous_end = cycle.saturating_sub(idle_cycles);
        }
        // Another capture of the batch may have asked for this wave's id.
        let Some(simd) = simd else {
            return Ok(());
        };
        let code_id = unless_negative(code_id);
        has_unknown |= code_id.is_none();
        let matrix = code_id.and_then(|id| nominal_cycles[capture as usize]?.get(&id).copied());
        let end = cycle.saturating_add(duration);
        simds[simd].instructions.push(Executed {
            code_id,
            unit: match matrix {
                Some(_) => Some(Unit::Matrix),
                None => Unit::of_category(category),
            },
            nominal_cycles: matrix.flatten(),
            previous_end: std::mem::replace(&mut previous_end, end),
            idle_cycles,
            cycle,
            issue: cycle.saturating_add(stall).min(end),
            end,
            is_of_other_simd: false,
        })
    })?;
    if has_unknown {
        scope.note(
            "unknown instructions count by their hardware category, so a matrix instruction among \
            them counts as `valu`",
        );
    }
    Ok(simds)
}

/// The `position` of each of `waves`, by its capture's position in `ids` and its own id.
fn simd_of_wave(ids: &[&str], waves: &DataFrame) -> Result<FxHashMap<(i64, i64), usize>> {
    #[derive(Deserialize)]
    struct WaveOnSimd<'a> {
        capture_id: &'a str,
        wave_id: i64,
        position: usize,
    }

    let captures = FxHashMap::from_iter(ids.iter().copied().zip(0_i64..));
    let entry = |wave: WaveOnSimd| ((captures[wave.capture_id], wave.wave_id), wave.position);
    Ok(records(waves)?.into_iter().map(entry).collect())
}

/// The rows of `instructions` that have the `wave_id` of one of `waves`.
fn instructions_of(captures: &Catalog, waves: &DataFrame) -> Result<LazyFrame> {
    let rows = captures.table(Table::Instructions)?;
    let counts = captures.captures()?.iter();
    let all_waves: u64 = counts.filter_map(|one| one.row_count(Table::Waves)).sum();
    if all_waves == waves.height() as u64 {
        return Ok(rows);
    }
    let wave_ids = waves.column("wave_id").and_then(Column::unique);
    let wave_ids = lit(wave_ids.map_err(failed)?.take_materialized_series());
    Ok(rows.filter(col("wave_id").is_in(wave_ids.implode(false), false)))
}

/// Waves that overlap in time, with instructions of every kind that overlap too.
#[cfg(test)]
pub fn generated(seed: u64, mut instructions: Spool<Executed>) -> Spool<Executed> {
    let mut rng = fastrand::Rng::with_seed(seed);
    for wave in 0..5 {
        let mut cycle = rng.i64(0..500);
        let mut previous_end = cycle;
        for _ in 0..rng.usize(..300) {
            let unit = Unit::ALL.get(rng.usize(..=Unit::ALL.len())).copied();
            let issue = cycle + [0, 0, 4, 12, 400][rng.usize(..5)];
            let end = issue + [0, 4, 4, 16, 90][rng.usize(..5)];
            let executed = Executed {
                code_id: unless_negative(rng.i64(-1..40)),
                unit,
                nominal_cycles: (unit == Some(Unit::Matrix) && rng.bool()).then_some(64),
                previous_end: std::mem::replace(&mut previous_end, end),
                idle_cycles: rng.i64(0..9),
                cycle,
                issue,
                end,
                is_of_other_simd: wave == 4 && unit == Some(Unit::Vmem),
            };
            instructions.push(executed).unwrap();
            cycle = issue + rng.i64(0..30);
        }
    }
    instructions
}
