//! Sorts captures into the history of each kernel.

use std::collections::BTreeMap;

use crate::Result;
use crate::analysis::gate::candidates::{Candidates, note_on_empty_traces};
use crate::analysis::gate::measure::Measure;
use crate::analysis::gate::samples::{Sample, Samples};
use crate::analysis::loops;
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::groups::{Group, by_labels, note_on_unlabelled};
use crate::analysis::shared::matrix::MatrixWork;
use crate::analysis::shared::scope::Scope;
use crate::analysis::shared::words::counted;
use crate::catalog::labels::sort_steps;
use crate::catalog::{Catalog, StoredCapture};

/// The label that puts the captures in order, unless `--order-by` names another.
pub const USUAL_ORDER: &str = "date";

/// The samples of one kernel that agree in the keys of `--by`. All are of traces, or all of runs.
pub struct Series<'a> {
    pub kernel_name: Option<&'a str>,
    pub labels: &'a [(String, String)],
    pub measure: Measure,
    /// In order, and at least one.
    pub steps: Vec<Step<'a>>,
}

/// A value of the label `--order-by`.
pub struct Step<'a> {
    pub value: &'a str,
    /// At least one, and each has the series' measure.
    pub samples: Vec<&'a Sample>,
}

impl Step<'_> {
    pub fn figures(&self, measure: Measure) -> Vec<f64> {
        Vec::from_iter(self.samples.iter().filter_map(|one| measure.of(one)))
    }
}

/// What the series are made of.
#[derive(Default)]
pub struct Records {
    /// A group for each combination of the keys of `--by` and, last, the key of `--order-by`.
    groups: Vec<Group>,
    samples: Samples,
    pub notes: Vec<String>,
}

impl Records {
    pub fn read(catalog: &Catalog, options: &SummaryOptions) -> Result<Self> {
        let candidates = Candidates::of(catalog)?;
        let mut records = Self::default();
        let notes = &mut records.notes;
        notes.extend(note_on_empty_traces(candidates.empty_traces));
        if let traced @ 1.. = candidates.traced_runs {
            let runs = counted(traced, "run");
            notes.push(format!(
                "left out, since a thread trace slows their kernels: {runs}"
            ));
        }

        let labels = catalog.labels()?;
        if options.order_by.is_none() && labels.find(USUAL_ORDER)?.is_none() {
            notes.push(format!(
                "no capture has the label `{USUAL_ORDER}`; name the one that puts them in order \
                with --order-by LABEL"
            ));
            return Ok(records);
        }
        let mut keys = options.group_keys();
        let order_key = options.order_by.as_deref().unwrap_or(USUAL_ORDER);
        keys.push(order_key);
        let captures = [candidates.traces, candidates.runs].concat();
        records.groups = by_labels(&labels, &captures, &keys)?;
        notes.extend(note_on_unlabelled(captures.len(), &records.groups, &keys));
        if are_ordered_by_hash(&records.groups) {
            notes.push(format!(
                "warning: the values of `{order_key}` look like commit hashes, whose order is not \
                that of the commits; give --order-by a date or a build number"
            ));
        }

        let labelled = records.groups.iter().flat_map(|group| &group.captures);
        let (traces, runs) = labelled.cloned().partition(StoredCapture::is_trace);
        records.add_samples(catalog, &options.unpooled(), traces, runs)?;
        Ok(records)
    }

    fn add_samples(
        &mut self,
        catalog: &Catalog,
        unpooled: &SummaryOptions,
        traces: Vec<StoredCapture>,
        runs: Vec<StoredCapture>,
    ) -> Result<()> {
        if !traces.is_empty() {
            let scope = Scope::of_captures(catalog, unpooled, traces)?;
            let loops = loops::find(&scope, &MatrixWork::read(&scope)?)?;
            self.samples.add_traces(&scope, loops)?;
            self.notes.extend(scope.notes()?);
        }
        if !runs.is_empty() {
            let scope = Scope::of_captures(catalog, unpooled, runs)?;
            self.samples.add_runs(&scope)?;
            self.notes.extend(scope.notes()?);
        }
        Ok(())
    }

    /// By kernel, and then by the labels.
    pub fn series(&self) -> Vec<Series<'_>> {
        let mut steps = BTreeMap::<_, Vec<Step>>::new();
        for group in &self.groups {
            let Some(((_, value), labels)) = group.name.labels().split_last() else {
                continue;
            };
            for sample in self.samples.of_group(group) {
                let measure = Measure::plain(sample);
                if measure.of(sample).is_none() {
                    continue;
                }
                let steps = steps.entry((sample.name(), labels, measure)).or_default();
                match steps.last_mut() {
                    Some(last) if last.value == value => last.samples.push(sample),
                    _ => steps.push(Step {
                        value,
                        samples: vec![sample],
                    }),
                }
            }
        }
        let mut all = Vec::new();
        for ((kernel_name, labels, _), mut steps) in steps {
            sort_steps(&mut steps, |step| step.value);
            let samples = Vec::from_iter(steps.iter().map(|step| &step.samples[..]));
            all.push(Series {
                kernel_name,
                labels,
                measure: Measure::of_history(&samples),
                steps,
            });
        }
        all
    }
}

/// Whether every step is named like a commit, and some have a letter, as no date or count does.
fn are_ordered_by_hash(groups: &[Group]) -> bool {
    const SHORTEST_HASH: usize = 7;
    let values = || {
        groups
            .iter()
            .filter_map(|it| Some(&it.name.labels().last()?.1))
    };
    let is_hash =
        |it: &String| it.len() >= SHORTEST_HASH && it.bytes().all(|c| c.is_ascii_hexdigit());
    values().all(is_hash) && values().any(|it| it.contains(char::is_alphabetic))
}
