//! The histories that `regressions` judges, for drawing them.

use super::series::{Records, Series, Step};
use super::{REGRESSIONS, judge};
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::gate::statistics::median;
use crate::analysis::options::SummaryOptions;
use crate::catalog::Catalog;

/// One kernel's measure from step to step.
pub struct Trend {
    pub kernel_name: Option<String>,
    /// The keys of `--by`, with their values.
    pub labels: Vec<(String, String)>,
    /// As in the column `measure`.
    pub measure: &'static str,
    pub steps: Vec<TrendStep>,
}

pub struct TrendStep {
    /// The value of the label `--order-by`.
    pub value: String,
    pub median: f64,
    /// The id of each capture, and its measure.
    pub captures: Vec<(String, f64)>,
}

/// The answer of `regressions` and the trends behind it, from one reading of the captures.
pub fn with_trends(catalog: &Catalog, options: &SummaryOptions) -> Result<(Answer, Vec<Trend>)> {
    REGRESSIONS.check(options)?;
    let records = Records::read(catalog, options)?;
    let series = records.series();
    let answer = judge(&records, &series, options)?.with_notes(catalog.omissions()?);
    Ok((answer, series.iter().map(trend).collect()))
}

fn trend(series: &Series) -> Trend {
    let step = |step: &Step| {
        let figures = step.figures(series.measure);
        let ids = step.samples.iter().map(|one| one.capture_id.to_string());
        Some(TrendStep {
            value: step.value.to_owned(),
            median: median(figures.iter().copied())?,
            captures: ids.zip(figures).collect(),
        })
    };
    Trend {
        kernel_name: series.kernel_name.map(str::to_owned),
        labels: series.labels.to_vec(),
        measure: series.measure.name(),
        steps: series.steps.iter().filter_map(step).collect(),
    }
}
