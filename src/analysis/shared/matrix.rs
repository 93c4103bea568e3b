//! The nominal cycles of the matrix instructions that ran, and how much of a SIMD's time they fill.

use std::collections::BTreeSet;

use polars::prelude::*;
use serde::Deserialize;

use super::frames::{FrameSteps, only_if, percent, sums};
use super::scope::Scope;
use super::words::gpu_name;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::options::SummaryOptions;
use crate::catalog::engine::{collect, failed};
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

/// The matrix instructions that ran in a scope's captures.
pub struct MatrixWork {
    /// `capture_id`, `code_id`, `hits` and `nominal_cycles`, which is null where not known.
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
        let gpus = scope.table(Table::Captures)?;
        let gpus = gpus.select_named(&["capture_id", "gfx_target", "gfx_ip"]);
        let code = scope
            .table(Table::Code)?
            .filter(col("class").eq(lit("matrix")).and(col("hits").gt(lit(0))))
            .select_named(&[
                "capture_id",
                "code_id",
                "hits",
                "text",
                "mnemonic",
                "matrix_cycles",
            ])
            .left_join_using(gpus, &["capture_id"]);
        let code = collect(code)?;

        let (mut cycles, mut unknown) = (Vec::new(), BTreeSet::new());
        for instruction in records::<MatrixInstruction>(&code)? {
            let nominal = instruction.nominal_cycles(scope.options);
            if nominal.is_none() {
                unknown.insert(instruction.mnemonic);
            }
            cycles.push(nominal);
        }
        for mnemonic in unknown {
            scope.note(unknown_cycles(mnemonic));
        }

        let cycles = Column::new("nominal_cycles".into(), cycles);
        let code = code
            .select(["capture_id", "code_id", "hits"])
            .map_err(failed)?;
        Ok(Self {
            instructions: code.hstack(&[cycles]).map_err(failed)?,
        })
    }

    /// `capture_id`, `code_id`, `is_matrix` and `nominal_cycles`.
    pub fn instructions(&self) -> LazyFrame {
        let instructions = self.instructions.clone().lazy();
        instructions
            .select_named(&["capture_id", "code_id", "nominal_cycles"])
            .with_column(lit(true).alias("is_matrix"))
    }

    /// `group` and [`MATRIX_USE`].
    pub fn use_of_simds(&self, scope: &Scope) -> Result<LazyFrame> {
        let work = self.instructions.clone().lazy().with_columns([
            col("hits").alias("matrix_instructions"),
            (col("hits") * col("nominal_cycles")).alias("matrix_cycles"),
        ]);
        let work = work.aggregate(
            &["capture_id"],
            sums(&["matrix_instructions", "matrix_cycles"]),
        );
        let code = scope.table(Table::Code)?;
        let identified = code.aggregate(&["capture_id"], [col("hits").sum().alias("identified")]);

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
        let is_in_table = || {
            let mut entries = isa::matrix::TABLE.iter();
            entries.any(|entry| Some(entry.mnemonic.as_str()) == self.mnemonic)
        };
        listed.or_else(|| self.matrix_cycles.filter(|_| !is_in_table()))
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
