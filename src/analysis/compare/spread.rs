//! How far single waves, and single captures, lie apart within one side.

use std::collections::HashMap;

use polars::prelude::*;
use serde::Deserialize;

use super::changes::LIFETIME_PER_WAVE;
use crate::Result;
use crate::analysis::gate::measure::Measure;
use crate::analysis::gate::samples::Samples;
use crate::analysis::gate::statistics::Interval;
use crate::analysis::loops;
use crate::analysis::shared::frames::{FrameSteps, count_where, ratio};
use crate::analysis::shared::scope::Scope;
use crate::catalog::StoredCapture;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::schema::Table;

/// The least and greatest value of some figures, by the figure's name and the capture's id.
#[derive(Default)]
pub struct Spreads(HashMap<&'static str, HashMap<String, Interval>>);

impl Spreads {
    /// `captures` has a group for each capture.
    pub fn read(captures: &Scope, samples: &Samples) -> Result<Self> {
        let mut spreads = Self::default();
        let lifetime = (col("end_cycle") - col("begin_cycle")).alias("value");
        let waves = captures.table(Table::Waves)?.with_column(lifetime);
        spreads.add(LIFETIME_PER_WAVE, waves)?;

        let spans = captures.table(Table::Captures)?;
        spreads.add(
            Measure::Span.name(),
            spans.with_column(col("span_cycles").alias("value")),
        )?;

        let main_loops = samples.main_loops.clone().lazy();
        let main_loops = main_loops.select_named(&["capture_id", "head_code_id", "tail_code_id"]);
        for batch in captures.batches()? {
            let iterations = cycles_per_iteration(loops::with_successors(&batch)?, &main_loops);
            spreads.add(Measure::CyclesPerIteration.name(), iterations)?;
        }
        Ok(spreads)
    }

    /// `values` have `capture_id` and `value`.
    fn add(&mut self, figure: &'static str, values: LazyFrame) -> Result<()> {
        #[derive(Deserialize)]
        struct Range {
            capture_id: String,
            low: f64,
            high: f64,
        }

        let ends = [
            col("value").min().alias("low"),
            col("value").max().alias("high"),
        ];
        let known = values.filter(col("value").is_not_null());
        for Range {
            capture_id,
            low,
            high,
        } in records(&collect(known.aggregate(&["capture_id"], ends))?)?
        {
            let of_figure = self.0.entry(figure).or_default();
            of_figure.insert(capture_id, Interval { low, high });
        }
        Ok(())
    }

    /// The range of a figure over all of `captures`, if it has one.
    pub fn of(&self, figure: &str, captures: &[StoredCapture]) -> Option<Interval> {
        let of_figure = self.0.get(figure)?;
        let ranges = captures
            .iter()
            .filter_map(|capture| of_figure.get(&capture.id).copied());
        ranges.reduce(|a, b| Interval {
            low: a.low.min(b.low),
            high: a.high.max(b.high),
        })
    }
}

/// The `value` of each wave that ran its capture's main loop.
fn cycles_per_iteration(instructions: LazyFrame, main_loops: &LazyFrame) -> LazyFrame {
    let (code_id, head) = (|| col("code_id"), || col("head_code_id"));
    let is_in_loop = code_id()
        .gt_eq(head())
        .and(code_id().lt_eq(col("tail_code_id")));
    let totals = [
        col("cycles").sum(),
        count_where(code_id().eq(head())).alias("iterations"),
    ];
    instructions
        .inner_join_using(main_loops.clone(), &["capture_id"])
        .filter(is_in_loop)
        .aggregate(&["capture_id", "wave_id"], totals)
        .with_column(ratio("cycles", "iterations").alias("value"))
}
