//! Which captures are side A and side B, and which of them ran the same kernel.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::analysis::gate::samples::Samples;
use crate::analysis::layout::GroupName;
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::groups::{Group, by_labels};
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::suggest;
use crate::{Error, Result};

/// What an operand selects.
pub struct Selected {
    pub group: Group,
    /// Thread traces that have the operand's label, but no traced waves and code.
    pub left_out: usize,
}

/// The one capture that `operand` selects or, with `--by`, those that have it as their label.
pub fn select(catalog: &Catalog, operand: &str, options: &SummaryOptions) -> Result<Selected> {
    if let Some(key) = &options.by {
        return labelled(catalog, key, operand);
    }
    match &catalog.traces_named(operand)?[..] {
        [only] => Ok(Selected {
            group: Group::of_capture(only.clone()),
            left_out: 0,
        }),
        [] => Err(Error::Query(format!(
            "`{operand}` has no traced waves and code to compare; the summary `quality` says why"
        ))),
        all @ [first, second, ..] => Err(Error::Query(format!(
            "`{operand}` matches {} captures, such as {} ({}) and {} ({}); give an id, or pool \
            them with --by LABEL",
            all.len(),
            first.name,
            first.id,
            second.name,
            second.id
        ))),
    }
}

fn labelled(catalog: &Catalog, key: &str, value: &str) -> Result<Selected> {
    let traces = catalog
        .captures()?
        .iter()
        .filter(|capture| capture.is_trace());
    let traces: Vec<_> = traces.cloned().collect();
    let mut groups = by_labels(&catalog.labels()?, &traces, &[key])?;
    groups.retain(|group| group.captures.iter().any(StoredCapture::has_waves_and_code));
    let Some(group) = groups.iter().find(|group| group.name.text() == value) else {
        let values: Vec<_> = groups.iter().map(|group| group.name.text()).collect();
        let hint = suggest(value, values.iter().map(String::as_str));
        return Err(Error::Query(format!(
            "no capture with traced waves has the label {key}={value}. {hint}"
        )));
    };
    let mut captures = group.captures.clone();
    captures.retain(StoredCapture::has_waves_and_code);
    Ok(Selected {
        left_out: group.captures.len() - captures.len(),
        group: Group::of_labels(group.name.labels().to_vec(), captures),
    })
}

/// The captures of one kernel on both sides. One of the sides may have none.
pub struct MatchedKernel {
    pub name: Option<String>,
    /// The further keys of `--by`, with the values that all these captures have.
    pub labels: Vec<(String, String)>,
    pub sides: [Vec<StoredCapture>; 2],
}

impl MatchedKernel {
    pub fn is_on_both_sides(&self) -> bool {
        self.sides.iter().all(|captures| !captures.is_empty())
    }

    /// Its captures on each side, as groups under the sides' `names`.
    pub fn groups(&self, names: &[GroupName; 2]) -> [Group; 2] {
        [0, 1].map(|side| Group {
            name: names[side].clone(),
            captures: self.sides[side].clone(),
        })
    }
}

/// Matches captures by their kernel's name, within each of `pools`. Where each side has one kernel,
/// those two are meant, whatever they are called.
pub fn match_kernels(sides: [&Group; 2], pools: &[Group], samples: &Samples) -> Vec<MatchedKernel> {
    let name_of = |capture: &StoredCapture| &samples.by_id[&capture.id].kernel_name;
    let names = sides.map(|side| side.captures.iter().map(name_of).collect::<BTreeSet<_>>());
    let only_name = match names.each_ref().map(Vec::from_iter) {
        [a, b] if a.len() == 1 && b.len() == 1 => Some(if b[0].is_some() { *b[0] } else { *a[0] }),
        _ => None,
    };
    let ids = sides.map(|side| {
        side.captures
            .iter()
            .map(|one| &one.id)
            .collect::<HashSet<_>>()
    });

    let mut kernels = Vec::new();
    for pool in pools {
        let mut by_name = BTreeMap::<_, [Vec<StoredCapture>; 2]>::new();
        for capture in &pool.captures {
            let of_kernel = by_name
                .entry(only_name.unwrap_or(name_of(capture)))
                .or_default();
            for side in (0..2).filter(|&side| ids[side].contains(&capture.id)) {
                of_kernel[side].push(capture.clone());
            }
        }
        kernels.extend(by_name.into_iter().map(|(name, sides)| MatchedKernel {
            name: name.clone(),
            labels: pool.name.labels().to_vec(),
            sides,
        }));
    }
    kernels
}
