//! Folded stacks for flame-graph tools: kernel, inlined source frames and opcode, with their cost.

use std::collections::BTreeMap;

use polars::prelude::*;
use serde::Deserialize;

use super::RECORD_A_TRACE;
use super::destination::Destination;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::catalog::stream::each_batch;
use crate::schema::Table;
use crate::{Error, Result};

/// The frame for whatever a trace does not name.
const UNKNOWN: &str = "unknown";

/// What the width of a frame in a flame graph stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum StackWeight {
    /// Duration plus idle cycles
    #[default]
    Cycles,
    /// Stall cycles
    Stall,
    /// Times executed
    Hits,
}

pub struct FoldedStacks {
    /// The root frame of each capture, by its id. A single capture needs none.
    roots: BTreeMap<String, String>,
    /// The weight of each distinct stack.
    weights: BTreeMap<String, i64>,
}

/// A static instruction with its weight.
#[derive(Default, Deserialize)]
struct WeightedCode<'a> {
    capture_id: &'a str,
    kernel: Option<&'a str>,
    source_chain: Option<&'a str>,
    source_file: Option<&'a str>,
    source_line: Option<i64>,
    mnemonic: Option<&'a str>,
    weight: i64,
}

/// The instructions of one hardware category that have no address.
#[derive(Deserialize)]
struct WeightedCategory<'a> {
    capture_id: &'a str,
    category: Option<&'a str>,
    weight: i64,
}

impl FoldedStacks {
    pub fn of(catalog: &Catalog, weight: StackWeight) -> Result<Self> {
        let mut stacks = Self {
            roots: root_frames(catalog)?,
            weights: BTreeMap::new(),
        };
        each_batch(weighted_code(catalog, weight)?, |batch| {
            for code in records::<WeightedCode>(&batch)? {
                stacks.add(code.capture_id, &code.frames(), code.weight);
            }
            Ok(())
        })?;
        let unstitched = collect(weighted_unstitched(catalog, weight)?)?;
        for row in records::<WeightedCategory>(&unstitched)? {
            let frames = [UNKNOWN, row.category.unwrap_or(UNKNOWN)].map(str::to_owned);
            stacks.add(row.capture_id, &frames, row.weight);
        }
        stacks.weights.retain(|_, weight| *weight > 0);
        match catalog.why_empty(Table::Instructions, RECORD_A_TRACE)? {
            Some(reason) if stacks.weights.is_empty() => Err(Error::Query(reason)),
            _ => Ok(stacks),
        }
    }

    fn add(&mut self, capture_id: &str, frames: &[String], weight: i64) {
        let frames = self.roots.get(capture_id).into_iter().chain(frames);
        let stack: Vec<_> = frames.map(|frame| without_separators(frame)).collect();
        let total = self.weights.entry(stack.join(";")).or_default();
        *total = total.saturating_add(weight);
    }

    pub fn write(&self, destination: &mut Destination) -> Result<()> {
        for (stack, weight) in &self.weights {
            destination.write(format!("{stack} {weight}\n").as_bytes())?;
        }
        Ok(())
    }
}

fn root_frames(catalog: &Catalog) -> Result<BTreeMap<String, String>> {
    let captures = catalog.traced()?;
    if captures.len() == 1 {
        return Ok(BTreeMap::new());
    }
    let roots = captures.into_iter().map(|capture| {
        let frame = format!("{} {}", capture.name, capture.id);
        (capture.id, frame)
    });
    Ok(roots.collect())
}

/// The rows of [`WeightedCode`].
fn weighted_code(catalog: &Catalog, weight: StackWeight) -> Result<LazyFrame> {
    let weight = match weight {
        StackWeight::Cycles => col("total_duration_cycles") + col("total_idle_cycles"),
        StackWeight::Stall => col("total_stall_cycles"),
        StackWeight::Hits => col("hits"),
    };
    let key = [col("capture_id"), col("kernel_id")];
    let kernel = col("demangled_name").fill_null(col("name")).alias("kernel");
    let kernels = catalog
        .table(Table::Kernels)?
        .select([&key[..], &[kernel]].concat());
    Ok(catalog
        .table(Table::Code)?
        .with_column(weight.alias("weight"))
        .filter(col("weight").gt(lit(0)))
        .join(kernels, &key, &key, JoinArgs::new(JoinType::Left)))
}

/// The rows of [`WeightedCategory`].
fn weighted_unstitched(catalog: &Catalog, weight: StackWeight) -> Result<LazyFrame> {
    let weight = match weight {
        StackWeight::Cycles => (col("duration_cycles") + col("idle_cycles")).sum(),
        StackWeight::Stall => col("stall_cycles").sum(),
        StackWeight::Hits => len(),
    };
    Ok(catalog
        .table(Table::Instructions)?
        .filter(col("code_id").is_null())
        .group_by([col("capture_id"), col("category")])
        .agg([weight.cast(DataType::Int64).alias("weight")]))
}

impl WeightedCode<'_> {
    /// Outermost first.
    fn frames(&self) -> Vec<String> {
        let mut frames = vec![self.kernel.unwrap_or(UNKNOWN).to_owned()];
        match (self.source_chain, self.source_file, self.source_line) {
            (Some(chain), ..) => frames.extend(chain.rsplit(" -> ").map(str::to_owned)),
            (None, Some(file), Some(line)) => frames.push(format!("{file}:{line}")),
            (None, file, _) => frames.extend(file.map(str::to_owned)),
        }
        frames.push(self.mnemonic.unwrap_or(UNKNOWN).to_owned());
        frames
    }
}

/// The format has no escapes: `;` would end the frame, and a line break the stack.
fn without_separators(frame: &str) -> String {
    frame.replace(';', ":").replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inline_chain_is_turned_outermost_first() {
        let code = WeightedCode {
            kernel: Some("k"),
            source_chain: Some("a.h:1 -> k.cu:3"),
            mnemonic: Some("s_nop"),
            ..WeightedCode::default()
        };
        assert_eq!(code.frames(), ["k", "k.cu:3", "a.h:1", "s_nop"]);
    }

    #[test]
    fn a_name_cannot_add_a_frame_or_a_line() {
        assert_eq!(without_separators("a;b\nc 5"), "a:b c 5");
    }
}
