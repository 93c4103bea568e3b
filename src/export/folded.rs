//! Folded stacks for flame-graph tools: kernel, inlined source frames and opcode, with their cost.

use std::collections::BTreeMap;

use polars::prelude::*;

use super::{NO_INSTRUCTIONS, Output};
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::catalog::frames::{Row, rows};
use crate::catalog::stream::each_batch;
use crate::schema::Table;
use crate::{Error, Result};

/// What the width of a frame stands for.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Weight {
    /// Duration plus idle cycles
    #[default]
    Cycles,
    /// Stall cycles
    Stall,
    /// Times executed
    Hits,
}

/// The weight of each distinct stack.
pub struct Stacks(BTreeMap<String, i64>);

impl Stacks {
    pub fn of(catalog: &Catalog, weight: Weight) -> Result<Self> {
        let (of_code, of_instructions) = match weight {
            Weight::Cycles => (
                col("total_duration_cycles") + col("total_idle_cycles"),
                (col("duration_cycles") + col("idle_cycles")).sum(),
            ),
            Weight::Stall => (col("total_stall_cycles"), col("stall_cycles").sum()),
            Weight::Hits => (col("hits"), len()),
        };
        let weight = |sum: Expr| sum.cast(DataType::Int64).alias("weight");
        let key = [col("capture_id"), col("kernel_id")];
        let kernel = col("demangled_name").fill_null(col("name")).alias("kernel");
        let kernels = catalog
            .table(Table::Kernels)?
            .select([&key[..], &[kernel]].concat());
        let code = catalog
            .table(Table::Code)?
            .with_column(weight(of_code))
            .filter(col("weight").gt(lit(0)));
        let code = code.join(kernels, &key, &key, JoinArgs::new(JoinType::Left));
        let unstitched = catalog
            .table(Table::Instructions)?
            .filter(col("code_id").is_null());
        let unstitched = unstitched
            .group_by([col("capture_id"), col("category")])
            .agg([weight(of_instructions)]);

        // Where there are several captures, each gets a root frame of its own.
        let captures = catalog.traced()?;
        let roots: BTreeMap<_, _> = captures
            .iter()
            .map(|one| (&*one.id, format!("{} {}", one.name, one.id)))
            .collect();
        let mut stacks = BTreeMap::new();
        let mut add = |row: Row, frames: Vec<String>| {
            let root = row
                .text("capture_id")
                .and_then(|id| roots.get(id))
                .filter(|_| roots.len() > 1);
            let stack: Vec<_> = root
                .into_iter()
                .chain(&frames)
                .map(|frame| as_frame(frame))
                .collect();
            let sum: &mut i64 = stacks.entry(stack.join(";")).or_default();
            *sum = sum.saturating_add(row.integer("weight").unwrap_or(0));
        };
        each_batch(code, |batch| {
            rows(&batch).for_each(|row| add(row, frames_of(row)));
            Ok(())
        })?;
        for row in rows(&collect(unstitched)?) {
            add(
                row,
                ["unknown", row.text("category").unwrap_or("unknown")]
                    .map(str::to_owned)
                    .into(),
            );
        }
        stacks.retain(|_, weight| *weight > 0);
        match catalog.why_empty(Table::Instructions, NO_INSTRUCTIONS)? {
            Some(reason) if stacks.is_empty() => Err(Error::Query(reason)),
            _ => Ok(Self(stacks)),
        }
    }

    pub fn write(&self, mut output: Output) -> Result<()> {
        self.0
            .iter()
            .try_for_each(|(stack, weight)| output.write(format!("{stack} {weight}\n").as_bytes()))
    }
}

/// Outermost first.
fn frames_of(code: Row) -> Vec<String> {
    let mut frames = vec![code.text("kernel").unwrap_or("unknown").to_owned()];
    match (
        code.text("source_chain"),
        code.text("source_file"),
        code.integer("source_line"),
    ) {
        (Some(chain), ..) => frames.extend(chain.rsplit(" -> ").map(str::to_owned)),
        (None, Some(file), Some(line)) => frames.push(format!("{file}:{line}")),
        (None, file, _) => frames.extend(file.map(str::to_owned)),
    }
    frames.push(code.text("mnemonic").unwrap_or("unknown").to_owned());
    frames
}

/// The format has no escapes: `;` would end the frame, and a line break the stack.
fn as_frame(text: &str) -> String {
    text.replace(';', ":").replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inline_chain_is_turned_outermost_first() {
        let code =
            df!("kernel" => ["k"], "source_chain" => ["a.h:1 -> k.cu:3"], "mnemonic" => ["s_nop"])
                .unwrap();
        assert_eq!(
            rows(&code).map(frames_of).collect::<Vec<_>>(),
            [["k", "k.cu:3", "a.h:1", "s_nop"]]
        );
    }

    #[test]
    fn a_name_cannot_add_a_frame_or_a_line() {
        assert_eq!(as_frame("a;b\nc 5"), "a:b c 5");
    }
}
