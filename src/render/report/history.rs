//! Each kernel's trend over nights or commits, and its regressions.

use std::collections::HashSet;
use std::ops::Range;

use serde::Deserialize;

use super::{Context, ReportOptions};
use crate::Result;
use crate::analysis::options::SummaryOptions;
use crate::analysis::regressions::{Trend, TrendStep, USUAL_ORDER, with_trends};
use crate::catalog::records::records;

/// It is empty unless some kernel was captured at two values of the label that gives the order.
#[derive(Default)]
pub struct History {
    order_key: Option<String>,
    pub trends: Vec<Trend>,
    /// Those that have not recovered first, and then the largest.
    pub regressions: Vec<Regression>,
    pub notes: Vec<String>,
}

pub struct Regression {
    /// The position in [`History::trends`].
    pub trend: usize,
    /// From the first bad step up to the one that has recovered, or to the end.
    pub steps: Range<usize>,
    pub row: RegressionRow,
}

/// A row of `regressions`.
#[derive(Deserialize)]
pub struct RegressionRow {
    kernel_name: Option<String>,
    measure: String,
    pub last_good: String,
    pub first_bad: String,
    pub recovered: Option<String>,
    pub change_percent: f64,
    pub noise_percent: Option<f64>,
}

impl History {
    pub fn read(context: &Context, report: &ReportOptions) -> Result<Self> {
        let order_key = report.order_by.as_deref().unwrap_or(USUAL_ORDER);
        let was_asked_for = report.order_by.is_some() || !report.by.is_empty();
        let labels = context.catalog.labels()?;
        if !was_asked_for && labels.find(order_key)?.is_none() {
            return Ok(Self::default());
        }
        let options = &SummaryOptions {
            order_by: Some(order_key.to_owned()),
            by: report.by.first().cloned(),
            then_by: report.by.iter().skip(1).cloned().collect(),
            ..context.options.clone()
        };
        let (answer, mut trends) = with_trends(context.catalog, options)?;
        trends.retain(|trend| trend.steps.len() > 1);

        let groups = &answer.groups;
        let labels = groups
            .of_row
            .iter()
            .map(|&group| groups.names[group].labels());
        let rows = records(&answer.frame)?.into_iter().zip(labels);
        let regressions = rows.filter_map(|(row, labels)| locate(row, labels, &trends));
        Ok(Self {
            order_key: Some(order_key.to_owned()),
            regressions: regressions.collect(),
            trends,
            notes: answer.notes().to_vec(),
        })
    }

    /// The label that puts the captures in order, if they have it.
    pub fn order_key(&self) -> Option<&str> {
        self.order_key.as_deref()
    }

    /// The ids of a typical capture just before each regression, and of one just after it. Kernels
    /// of one run can share a pair, which comes once.
    pub fn regressed_pairs(&self) -> impl Iterator<Item = [&str; 2]> {
        let mut seen = HashSet::new();
        let pairs = self.regressions.iter();
        let pairs = pairs.filter_map(|one| self.pair_around(one));
        pairs.filter(move |&pair| seen.insert(pair))
    }

    pub fn pair_around(&self, regression: &Regression) -> Option<[&str; 2]> {
        let steps = &self.trends[regression.trend].steps;
        let first_bad = regression.steps.start;
        Some([
            typical(&steps[first_bad.checked_sub(1)?])?,
            typical(&steps[first_bad])?,
        ])
    }
}

/// Finds a row of `regressions` among the trends.
fn locate(row: RegressionRow, labels: &[(String, String)], trends: &[Trend]) -> Option<Regression> {
    trends
        .iter()
        .enumerate()
        .find_map(|(position, trend)| {
            let key = (&trend.kernel_name, &trend.labels[..], trend.measure);
            if key != (&row.kernel_name, labels, &*row.measure) {
                return None;
            }
            let step = |value: &String| trend.steps.iter().position(|step| step.value == *value);
            let end = row
                .recovered
                .as_ref()
                .map_or(Some(trend.steps.len()), step)?;
            Some((position, step(&row.first_bad)?..end))
        })
        .map(|(trend, steps)| Regression { trend, steps, row })
}

/// The id of the capture that is nearest to the step's median.
fn typical(step: &TrendStep) -> Option<&str> {
    let distance = |(_, value): &&(String, f64)| (value - step.median).abs();
    let nearest = step
        .captures
        .iter()
        .min_by(|a, b| distance(a).total_cmp(&distance(b)));
    nearest.map(|(id, _)| id.as_str())
}
