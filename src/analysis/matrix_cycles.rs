//! `matrix-cycles`: the table of nominal cycles in force, with what `--matrix-cycles` changes.

use std::collections::BTreeMap;

use polars::prelude::*;

use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::options::SummaryOptions;
use super::summary::Summary;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;
use crate::isa::matrix::TABLE;

pub const MATRIX_CYCLES: Summary = Summary {
    name: "matrix-cycles",
    question: "The nominal cycles assumed for each matrix instruction",
    operands: &[],
    flags: &[],
    columns: |_| COLUMNS.to_vec(),
    run,
};

const COLUMNS: SummaryColumns = columns! {
    /// The instruction.
    mnemonic: String,
    /// How the names of the targets begin that the figure is for, with spaces between. Null if it
    /// is for all that have the instruction.
    gpu: String,
    /// How long it occupies its unit.
    cycles: Int64,
    /// The same with an 8-bit input, for the `f8f6f4` instructions.
    fp8_cycles: Int64,
    /// Whether the figure is from `--matrix-cycles`.
    overridden: Bool,
};

fn run(_: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let given = options.matrix_cycles.iter();
    let given: BTreeMap<_, _> = given
        .map(|(name, cycles)| (name.as_str(), *cycles))
        .collect();
    let mut rows = Vec::new();
    for (&mnemonic, &cycles) in &given {
        rows.push((mnemonic, None, cycles, None, true));
    }
    for entry in TABLE.iter() {
        let (mnemonic, gpu) = (entry.mnemonic.as_str(), entry.gpu.as_deref());
        if !given.contains_key(mnemonic) {
            rows.push((mnemonic, gpu, entry.cycles, entry.fp8_cycles, false));
        }
    }
    let (mnemonic, gpu, cycles, fp8_cycles, overridden): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        rows.into_iter().collect();
    let frame = df!(
        "mnemonic" => mnemonic,
        "gpu" => gpu,
        "cycles" => cycles,
        "fp8_cycles" => fp8_cycles,
        "overridden" => overridden,
    );
    // A terminal shows the whole table.
    Answer::new(frame.map_err(failed)?)?.top(usize::MAX)
}
