//! The warnings about a conversion as a whole, which are given once at its end.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, Converter, Outcome};
use crate::dataset::Dataset;
use crate::{Result, schema};

/// Of the old values of one label.
const VALUES_SHOWN: usize = 5;

pub fn about(
    outcomes: &[Outcome],
    converter: &Converter,
    dataset: &Dataset,
    location: &str,
) -> Vec<String> {
    let mut warnings = Vec::from_iter(older_version(outcomes, converter, dataset, location));
    let keys = BTreeSet::from_iter(outcomes.iter().flat_map(|it| it.replaced_labels.keys()));
    let replaced = |key: &String| replaced_label(outcomes, key, converter.labels.get(key));
    warnings.extend(keys.into_iter().map(replaced));
    match reused_paths(outcomes, dataset, location) {
        Ok(reused) => warnings.extend(reused),
        // The captures are committed, so this is no failure.
        Err(error) => warnings.push(format!("earlier captures were not looked for: {error}")),
    }
    warnings
}

fn older_version(
    outcomes: &[Outcome],
    converter: &Converter,
    dataset: &Dataset,
    location: &str,
) -> Option<String> {
    let version = dataset.version();
    // A run that is skipped would have gained tables in a newer dataset.
    let has_left_out = |it: &Outcome| !it.row_counts.is_empty() || it.is_run && it.status.is_some();
    let asks_for_newer = || {
        converter
            .tables
            .iter()
            .flatten()
            .any(|table| table.since() > version)
    };
    (version < schema::VERSION && (outcomes.iter().any(has_left_out) || asks_for_newer())).then(
        || {
            format!(
                "{location} has schema version {version}, which leaves out `{}`. \
             `wavelake compact {location} -o NEW` makes a copy of version {} to convert into",
                schema::added_after(version).join("`, `"),
                schema::VERSION
            )
        },
    )
}

/// `value` is that of `--label`, if the new values came from there.
fn replaced_label(outcomes: &[Outcome], key: &str, value: Option<&String>) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for old in outcomes
        .iter()
        .filter_map(|outcome| outcome.replaced_labels.get(key))
    {
        *counts.entry(old).or_default() += 1;
    }
    let captures = |count: usize| format!("{count} capture{}", if count == 1 { "" } else { "s" });
    let shown = counts.iter().take(VALUES_SHOWN);
    let mut values = Vec::from_iter(shown.map(|(old, &n)| format!("`{old}` on {}", captures(n))));
    if let others @ 1.. = counts.values().skip(VALUES_SHOWN).sum() {
        values.push(format!("other values on {}", captures(others)));
    }
    let new = match value {
        Some(value) => format!("--label {key}={value}"),
        None => format!("the label `{key}` of the paths or inputs"),
    };
    format!("{new} replaced the old value {}", values.join(", "))
}

/// Finds earlier captures with the path of a new one. The id follows the content, so a file that
/// was converted while it was still being written becomes a second capture once it is whole.
fn reused_paths(outcomes: &[Outcome], dataset: &Dataset, location: &str) -> Result<Vec<String>> {
    let converted = outcomes
        .iter()
        .filter(|outcome| outcome.action == Action::Converted);
    let new_by_path = FxHashMap::from_iter(converted.map(|outcome| (&outcome.path, outcome)));
    if new_by_path.is_empty() {
        return Ok(Vec::new());
    }
    // A capture that is still among the inputs is not outdated.
    let current = FxHashSet::from_iter(outcomes.iter().flat_map(|it| it.capture_id.as_deref()));
    let mut outdated = BTreeMap::<&str, BTreeSet<String>>::new();
    for origin in dataset.origins(|id| !current.contains(id))? {
        // The processes of one merged file share its path, and may go to different shards.
        if let Some(new) = new_by_path.get(&origin.path)
            && new.run_fingerprint.as_ref() != Some(&origin.fingerprint)
        {
            outdated.entry(&new.path).or_default().insert(origin.id);
        }
    }
    let warning = |(path, ids): (&str, BTreeSet<String>)| {
        let ids = Vec::from_iter(ids).join(",");
        format!(
            "{path} is already in the dataset under another id, {ids}, with other content. If it \
             was still being written then, drop the old capture: \
             `wavelake compact {location} -o NEW --drop {ids}`"
        )
    };
    Ok(outdated.into_iter().map(warning).collect())
}
