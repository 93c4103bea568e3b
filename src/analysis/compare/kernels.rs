//! Which samples of the two sides are of the same kernel, and what the gate makes of each.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::analysis::gate::measure::Measure;
use crate::analysis::gate::samples::{Sample, Samples};
use crate::analysis::gate::{Judgement, Verdict};
use crate::analysis::shared::groups::Group;

/// One kernel on both sides, of which one may lack it.
pub struct Judged<'a> {
    pub name: Option<&'a str>,
    /// The further keys of `--by`, with the values that all its captures have.
    pub labels: &'a [(String, String)],
    pub sides: [Vec<&'a Sample>; 2],
    pub judgement: Judgement,
    pub verdict: Verdict,
}

impl Judged<'_> {
    pub fn is_on_both_sides(&self) -> bool {
        self.sides.iter().all(|samples| !samples.is_empty())
    }

    /// The same samples by another measure.
    pub fn by(&self, measure: Measure) -> Judgement {
        Judgement::by(measure, String::new(), [&self.sides[0], &self.sides[1]])
    }
}

/// Matches samples by their kernel's name within each of `pools`, and judges each kernel by itself.
/// The worst comes first, and those without a change last.
pub fn judge<'a>(
    sides: &[Group; 2],
    pools: &'a [Group],
    samples: &'a Samples,
    limit_percent: Option<f64>,
) -> Vec<Judged<'a>> {
    let only_name = only_kernel(sides, samples);
    let ids = sides.each_ref().map(|side| {
        let captures = side.captures.iter();
        captures.map(|one| one.id.as_str()).collect::<HashSet<_>>()
    });

    let mut kernels = Vec::new();
    for pool in pools {
        let mut by_name = BTreeMap::<_, [Vec<&Sample>; 2]>::new();
        for sample in samples.of_group(pool) {
            let name = only_name.unwrap_or(sample.name());
            for side in (0..2).filter(|&side| ids[side].contains(&*sample.capture_id)) {
                by_name.entry(name).or_default()[side].push(sample);
            }
        }
        for (name, [a, b]) in by_name {
            let judgement = Judgement::of([&a, &b]);
            kernels.push(Judged {
                name,
                labels: pool.name.labels(),
                sides: [a, b],
                verdict: judgement.verdict(limit_percent),
                judgement,
            });
        }
    }
    let change = |judged: &Judged| judged.judgement.change_percent.unwrap_or(f64::NEG_INFINITY);
    kernels.sort_by(|first, second| change(second).total_cmp(&change(first)));
    kernels
}

/// Where each side has one kernel, those two are meant, whatever they are called.
/// This is then their name, if they have one.
fn only_kernel<'a>(sides: &[Group; 2], samples: &'a Samples) -> Option<Option<&'a str>> {
    let [a, b] = sides.each_ref().map(|side| {
        let names: BTreeSet<_> = samples.of_group(side).map(Sample::name).collect();
        match Vec::from_iter(names)[..] {
            [name] => Some(name),
            _ => None,
        }
    });
    let (a, b) = (a?, b?);
    Some(b.or(a))
}
