//! The nominal cycles of the matrix instructions that ran, and how much of a SIMD's time they fill.

use std::collections::{BTreeSet, HashMap};

use polars::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::frames::{FrameSteps, only_if, percent, sums};
use super::scope::Scope;
use super::words::gpu_name;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::options::SummaryOptions;
use crate::catalog::engine::{collect, collect_in_memory, failed};
use crate::catalog::records::records;
use crate::schema::Table;
use crate::{Result, isa};

pub(in crate::analysis) const MATRIX_USE: SummaryColumns = columns! {
    /// Matrix instructions executed.
    matrix_instructions: Int64,
    /// Their nominal cycles. Null if those of one instruction are not known.
    matrix_cycles: Int64,
    /// SIMDs traced in detail.
    simds: Int64,
    /// The last wave's end minus the first one's begin, summed over those SIMDs.
    simd_span_cycles: Int64,
    /// Matrix cycles, as a share of the SIMD span.
    matrix_simd_percent: Float64,
};

/// The cycles are null where they are not known.
const WORK: [&str; 2] = ["matrix_instructions", "matrix_cycles"];

/// The nominal cycles of a capture's matrix instructions, by `code_id`. `None` where not known.
pub type NominalCycles = FxHashMap<i32, Option<i32>>;

/// The matrix instructions that ran in a scope's captures.
pub struct MatrixWork {
    /// `capture_id`, `code_id`, `nominal_cycles` and [`WORK`].
    instructions: DataFrame,
}

#[derive(Deserialize)]
struct MatrixInstruction<'a> {
    text: Option<&'a str>,
    mnemonic: Option<&'a str>,
    matrix_cycles: Option<i64>,
    gfx_target: Option<&'a str>,
    gfx_ip: Option<i64>,
}

impl MatrixWork {
    pub fn read(scope: &Scope) -> Result<Self> {
        const KIND: [&str; 5] = ["text", "mnemonic", "matrix_cycles", "gfx_target", "gfx_ip"];
        let gpus = scope.table(Table::Captures)?;
        let gpus = gpus.select_named(&["capture_id", "gfx_target", "gfx_ip"]);
        let code = scope
            .table(Table::Code)?
            .filter(col("class").eq(lit("matrix")).and(col("hits").gt(lit(0))))
            .select_named(&[&["capture_id", "code_id", "hits"], &KIND[..3]].concat())
            .left_join_using(gpus, &["capture_id"]);
        let code = collect(code)?.lazy();

        // The captures of a lake repeat the same few instructions.
        let kinds = collect_in_memory(code.clone().aggregate(&KIND, []))?;
        let (mut cycles, mut unknown) = (Vec::new(), BTreeSet::new());
        let instructions = records::<MatrixInstruction>(&kinds)?;
        note_misspelt_mnemonics(scope, &instructions);
        for instruction in instructions {
            let nominal = instruction.nominal_cycles(scope.options);
            if nominal.is_none() {
                unknown.insert(instruction.mnemonic);
            }
            cycles.push(nominal);
        }
        for mnemonic in unknown {
            scope.note(unknown_cycles(mnemonic));
        }

        let kinds = kinds.hstack(&[Column::new("nominal_cycles".into(), cycles)]);
        let code = code
            .left_join_using(kinds.map_err(failed)?.lazy(), &KIND)
            .select([
                col("capture_id"),
                col("code_id"),
                col("nominal_cycles"),
                col("hits").alias("matrix_instructions"),
                (col("hits") * col("nominal_cycles")).alias("matrix_cycles"),
            ]);
        Ok(Self {
            instructions: collect_in_memory(code)?,
        })
    }

    /// By `capture_id`, for the captures that ran a matrix instruction.
    pub fn nominal_cycles(&self) -> Result<HashMap<&str, NominalCycles>> {
        #[derive(Deserialize)]
        struct Row<'a> {
            capture_id: &'a str,
            code_id: i32,
            nominal_cycles: Option<i32>,
        }
        let mut of_captures = HashMap::<_, NominalCycles>::new();
        for row in records::<Row>(&self.instructions)? {
            let of_capture = of_captures.entry(row.capture_id).or_default();
            of_capture.insert(row.code_id, row.nominal_cycles);
        }
        Ok(of_captures)
    }

    /// Adds `matrix_instructions` and `matrix_cycles` to rows that each stand for the instructions
    /// from `head_code_id` to `tail_code_id`.
    pub fn add_to_loops(&self, loops: &DataFrame) -> Result<DataFrame> {
        #[derive(Deserialize)]
        struct Work<'a> {
            capture_id: &'a str,
            code_id: i32,
            matrix_instructions: i64,
            matrix_cycles: Option<i64>,
        }
        #[derive(Deserialize)]
        struct Loop<'a> {
            capture_id: &'a str,
            head_code_id: i32,
            tail_code_id: i32,
        }

        let mut of_captures = FxHashMap::<_, Vec<_>>::default();
        for work in records::<Work>(&self.instructions)? {
            of_captures.entry(work.capture_id).or_default().push(work);
        }
        let add_up = |found: Loop| {
            let (mut instructions, mut cycles) = (0_i64, Some(0_i64));
            let ids = found.head_code_id..=found.tail_code_id;
            let own = of_captures.get(found.capture_id).into_iter().flatten();
            for work in own.filter(|work| ids.contains(&work.code_id)) {
                instructions = instructions.wrapping_add(work.matrix_instructions);
                cycles = (cycles.zip(work.matrix_cycles)).map(|(sum, own)| sum.wrapping_add(own));
            }
            (instructions, cycles)
        };
        let (instructions, cycles): (Vec<_>, Vec<_>) =
            records(loops)?.into_iter().map(add_up).unzip();
        let columns = [
            Column::new("matrix_instructions".into(), instructions),
            Column::new("matrix_cycles".into(), cycles),
        ];
        loops.hstack(&columns).map_err(failed)
    }

    /// `group` and [`MATRIX_USE`].
    pub fn use_of_simds(&self, scope: &Scope) -> Result<LazyFrame> {
        let work = self
            .instructions
            .clone()
            .lazy()
            .aggregate(&["capture_id"], sums(&WORK));
        let with_code = scope
            .catalog
            .only(|capture| capture.has_rows(Table::Code))?;
        let ids: Vec<_> = with_code
            .captures()?
            .iter()
            .map(|one| one.id.as_str())
            .collect();
        let with_code = df!("capture_id" => ids).map_err(failed)?.lazy();
        let identified = (scope
            .wave_totals()?
            .inner_join_using(with_code, &["capture_id"]))
        .select([
            col("capture_id"),
            col("stitched_instructions").alias("identified"),
        ]);

        // Finding no matrix instruction means 0 only if any instruction was identified.
        let or_zero = |name| {
            when(col("matrix_instructions").is_null())
                .then(only_if(col("identified").gt(lit(0)), lit(0)))
                .otherwise(col(name))
                .alias(name)
        };
        let captures = scope
            .wave_totals()?
            .left_join_using(identified, &["capture_id"])
            .left_join_using(work, &["capture_id"])
            .with_columns([or_zero("matrix_instructions"), or_zero("matrix_cycles")]);
        let totals = sums(&[
            "matrix_instructions",
            "matrix_cycles",
            "simds",
            "simd_span_cycles",
        ]);
        let share = percent("matrix_cycles", "simd_span_cycles").alias("matrix_simd_percent");
        Ok(scope.per_group(captures, totals).with_column(share))
    }
}

impl MatrixInstruction<'_> {
    /// The user's figure, or else this release's table. What the converter stored counts only for
    /// an instruction that the table lacks, since an older one may have used another GPU's figure.
    fn nominal_cycles(&self, options: &SummaryOptions) -> Option<i64> {
        let mut given = options.matrix_cycles.iter();
        if let Some(&(_, cycles)) = given.rfind(|(name, _)| Some(name.as_str()) == self.mnemonic) {
            return Some(cycles);
        }
        let gpu = gpu_name(self.gfx_target, self.gfx_ip).unwrap_or_default();
        let text = self.text.or(self.mnemonic);
        let listed = text.and_then(|text| isa::matrix::cycles_on(text, &gpu));
        listed.or_else(|| {
            self.matrix_cycles
                .filter(|_| !self.mnemonic.is_some_and(is_in_table))
        })
    }
}

fn is_in_table(mnemonic: &str) -> bool {
    let mut entries = isa::matrix::TABLE.iter();
    entries.any(|entry| entry.mnemonic == mnemonic)
}

fn note_misspelt_mnemonics(scope: &Scope, executed: &[MatrixInstruction]) {
    for (name, _) in &scope.options.matrix_cycles {
        let has_run = executed.iter().any(|it| it.mnemonic == Some(name.as_str()));
        if !has_run && !is_in_table(name) {
            scope.note(format!(
                "--matrix-cycles has no effect on captures that did not run `{name}`; check its \
                spelling, since it is not a known matrix instruction either"
            ));
        }
    }
}

fn unknown_cycles(mnemonic: Option<&str>) -> String {
    match mnemonic {
        Some(name) => format!(
            "the cycles of `{name}` on this GPU are not known, so matrix figures are null; \
            give them with --matrix-cycles {name}=N"
        ),
        None => "matrix instructions without disassembly have no known cycles, so matrix figures \
            are null"
            .to_owned(),
    }
}
