//! The nominal cycles of the matrix instructions that ran, and the share of each SIMD's time that they fill.

use std::collections::BTreeSet;

use polars::prelude::*;

use super::scope::Scope;
use crate::analysis::SummaryOptions;
use crate::catalog::engine::{collect, failed};
use crate::catalog::frames::{Joins, Row, cols, only_if, percent, rows, sums};
use crate::schema::Table;
use crate::{Result, isa};

pub const USE: [&str; 5] = [
    "matrix_instructions",
    "matrix_cycles",
    "simds",
    "simd_span_cycles",
    "matrix_simd_percent",
];

pub struct Matrix {
    /// `capture_id`, `code_id`, `hits` and `nominal_cycles`, which is null for an unknown instruction.
    instructions: DataFrame,
}

impl Matrix {
    pub fn read(scope: &Scope) -> Result<Self> {
        let gpus =
            scope
                .table(Table::Captures)?
                .select(cols(&["capture_id", "gfx_target", "gfx_ip"]));
        let code = scope
            .table(Table::Code)?
            .filter(col("class").eq(lit("matrix")).and(col("hits").gt(lit(0))));
        let wanted = cols(&[
            "capture_id",
            "code_id",
            "hits",
            "text",
            "mnemonic",
            "matrix_cycles",
        ]);
        let code = collect(code.select(wanted).with(gpus, &["capture_id"]))?;
        let cycles: Vec<_> = rows(&code)
            .map(|row| nominal_cycles(row, scope.options))
            .collect();

        let unknown = rows(&code)
            .zip(&cycles)
            .filter(|(_, cycles)| cycles.is_none());
        for mnemonic in unknown
            .map(|(row, _)| row.text("mnemonic"))
            .collect::<BTreeSet<_>>()
        {
            scope.note(match mnemonic {
                Some(name) => format!(
                    "the cycles of `{name}` on this GPU are not known, so matrix figures are null; \
                    give them with --matrix-cycles {name}=N"
                ),
                None => {
                    "matrix instructions without disassembly have no known cycles, so matrix figures are null".into()
                }
            });
        }
        let code = code
            .select(["capture_id", "code_id", "hits"])
            .map_err(failed)?;
        Ok(Self {
            instructions: code
                .hstack(&[Column::new("nominal_cycles".into(), cycles)])
                .map_err(failed)?,
        })
    }

    /// `capture_id`, `code_id`, `is_matrix` and `nominal_cycles`.
    pub fn instructions(&self) -> LazyFrame {
        let columns = [
            cols(&["capture_id", "code_id", "nominal_cycles"]),
            vec![lit(true).alias("is_matrix")],
        ];
        self.instructions.clone().lazy().select(columns.concat())
    }

    /// `group` and [`USE`].
    pub fn use_of_simds(&self, scope: &Scope) -> Result<LazyFrame> {
        let cycles = (col("hits") * col("nominal_cycles")).alias("matrix_cycles");
        let work = (self
            .instructions
            .clone()
            .lazy()
            .with_columns([col("hits").alias("matrix_instructions"), cycles]))
        .group_by([col("capture_id")])
        .agg(sums(&USE[..2]));
        // With no instruction identified, finding no matrix instruction says nothing.
        let is_identified = col("identified").gt(lit(0));
        let identified = scope
            .table(Table::Code)?
            .group_by([col("capture_id")])
            .agg([col("hits").sum().alias("identified")]);
        let or_zero = |name| {
            let zero = only_if(is_identified.clone(), lit(0));
            when(col("matrix_instructions").is_null())
                .then(zero)
                .otherwise(col(name))
                .alias(name)
        };
        let captures = scope
            .wave_totals()?
            .with(identified, &["capture_id"])
            .with(work, &["capture_id"]);
        let captures =
            captures.with_columns([or_zero("matrix_instructions"), or_zero("matrix_cycles")]);
        Ok((scope
            .grouped(captures)
            .group_by([col("group")])
            .agg(sums(&USE[..4])))
        .with_column(percent("matrix_cycles", "simd_span_cycles").alias("matrix_simd_percent")))
    }
}

/// The user's figure, then this release's table, then what the converter stored.
fn nominal_cycles(row: Row, options: &SummaryOptions) -> Option<i64> {
    let mnemonic = row.text("mnemonic");
    let given = options
        .matrix_cycles
        .iter()
        .rfind(|(name, _)| Some(name.as_str()) == mnemonic);
    let listed = || {
        isa::matrix::cycles_on(
            row.text("text").or(mnemonic)?,
            &row.gpu().unwrap_or_default(),
        )
    };
    given
        .map(|&(_, cycles)| cycles)
        .or_else(listed)
        .or_else(|| row.integer("matrix_cycles"))
}
