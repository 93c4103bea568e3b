//! `matrix-cycles`: the table of nominal cycles in force, with what `--matrix-cycles` changes.

use std::collections::BTreeMap;

use polars::prelude::*;

use super::options::SummaryOptions;
use crate::Result;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;
use crate::isa::matrix::TABLE;

pub fn run(_: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let given: BTreeMap<_, _> = options
        .matrix_cycles
        .iter()
        .map(|(name, cycles)| (name.as_str(), *cycles))
        .collect();
    let listed = TABLE
        .iter()
        .filter(|entry| !given.contains_key(entry.mnemonic.as_str()));
    let listed = listed.map(|entry| {
        (
            entry.mnemonic.as_str(),
            entry.gpu.as_deref(),
            entry.cycles,
            entry.fp8_cycles,
            false,
        )
    });
    let rows = given
        .iter()
        .map(|(&mnemonic, &cycles)| (mnemonic, None, cycles, None, true))
        .chain(listed);
    let (mnemonic, gpu, cycles, fp8_cycles, overridden): (Vec<_>, Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        rows.collect();
    let frame = df!("mnemonic" => mnemonic, "gpu" => gpu, "cycles" => cycles, "fp8_cycles" => fp8_cycles, "overridden" => overridden);
    Answer::new(frame.map_err(failed)?)?.top(usize::MAX)
}
