//! Which captures are side A and side B, and which of them ran the same kernel.

use std::collections::BTreeMap;

use crate::analysis::gate::samples::Samples;
use crate::analysis::layout::GroupName;
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::groups::{Group, by_label};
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
    let mut groups = by_label(catalog, traces.cloned().collect(), key)?;
    groups.retain(|group| group.captures.iter().any(StoredCapture::has_waves_and_code));
    let Some(group) = groups.iter().find(|group| group.name.as_str() == value) else {
        let hint = suggest(value, groups.iter().map(|group| group.name.as_str()));
        return Err(Error::Query(format!(
            "no capture with traced waves has the label {key}={value}. {hint}"
        )));
    };
    let mut captures = group.captures.clone();
    captures.retain(StoredCapture::has_waves_and_code);
    Ok(Selected {
        left_out: group.captures.len() - captures.len(),
        group: Group::of_label(key, value, captures),
    })
}

/// The captures of one kernel on both sides. One of the sides may have none.
pub struct MatchedKernel {
    pub name: Option<String>,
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

/// Matches captures by their kernel's name. Where each side has one kernel, those two are meant,
/// whatever they are called.
pub fn match_kernels(sides: [&Group; 2], samples: &Samples) -> Vec<MatchedKernel> {
    let mut by_name = BTreeMap::<_, [Vec<StoredCapture>; 2]>::new();
    for (side, group) in sides.into_iter().enumerate() {
        for capture in &group.captures {
            let name = &samples.by_id[&capture.id].kernel_name;
            by_name.entry(name).or_default()[side].push(capture.clone());
        }
    }
    let names_on = |side: usize| {
        let present = by_name.iter().filter(|(_, sides)| !sides[side].is_empty());
        present.map(|(&name, _)| name).collect::<Vec<_>>()
    };
    if let ([a], [b]) = (&names_on(0)[..], &names_on(1)[..]) {
        return vec![MatchedKernel {
            name: b.as_ref().or(a.as_ref()).cloned(),
            sides: sides.map(|group| group.captures.clone()),
        }];
    }
    let kernel = |(name, sides): (&Option<String>, _)| MatchedKernel {
        name: name.clone(),
        sides,
    };
    by_name.into_iter().map(kernel).collect()
}
