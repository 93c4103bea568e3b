//! Groups of captures: one for each capture, or one for each value of `--by LABEL`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Deserialize;

use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::layout::GroupName;
use crate::analysis::options::SummaryOptions;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::{Table, suggest};
use crate::{Error, Result};

pub(in crate::analysis) const CAPTURE_COLUMNS: SummaryColumns = columns! {
    /// The capture.
    capture_id: String,
    /// The capture's name.
    name: String,
};

const LABEL_COLUMNS: SummaryColumns = columns! {
    /// The value of the label that `--by` names.
    label: String,
    /// How many captures have that value.
    captures: Int64,
};

/// The first columns of a summary that takes `--by`, which name each row's group.
pub(in crate::analysis) fn group_columns(options: &SummaryOptions) -> SummaryColumns {
    match options.by {
        Some(_) => LABEL_COLUMNS,
        None => CAPTURE_COLUMNS,
    }
}

/// Captures whose figures a summary adds up.
#[derive(Clone)]
pub struct Group {
    pub name: GroupName,
    pub captures: Vec<StoredCapture>,
}

impl Group {
    pub fn of_capture(capture: StoredCapture) -> Self {
        let (id, name) = (capture.id.clone(), capture.name.clone());
        Self {
            name: GroupName::Capture { id, name },
            captures: vec![capture],
        }
    }

    pub fn of_label(key: &str, value: &str, captures: Vec<StoredCapture>) -> Self {
        let name = GroupName::Label {
            key: key.to_owned(),
            value: value.to_owned(),
            captures: captures.len(),
        };
        Self { name, captures }
    }

    /// The rows that its captures have in `table`. `None` if `--tables` left it out for any.
    pub fn row_count(&self, table: Table) -> Option<u64> {
        let mut counts = self.captures.iter().map(|capture| capture.row_count(table));
        counts.try_fold(0_u64, |sum, count| Some(sum.saturating_add(count?)))
    }
}

#[derive(Deserialize)]
struct Label<'a> {
    capture_id: &'a str,
    key: &'a str,
    value: &'a str,
}

/// Groups `captures` by their value of the label `key`, and drops those without it.
///
/// Groups are in the order of the values: as numbers if all are, which suits a sweep.
pub fn by_label(catalog: &Catalog, captures: Vec<StoredCapture>, key: &str) -> Result<Vec<Group>> {
    let labels = collect(catalog.table(Table::Labels)?)?;
    let labels: Vec<Label> = records(&labels)?;
    let values: HashMap<_, _> = labels
        .iter()
        .filter(|label| label.key == key)
        .map(|label| (label.capture_id, label.value))
        .collect();
    if values.is_empty() {
        return Err(no_such_label(key, &labels));
    }

    let mut members = BTreeMap::<&str, Vec<StoredCapture>>::new();
    for capture in captures {
        if let Some(value) = values.get(capture.id.as_str()) {
            members.entry(value).or_default().push(capture);
        }
    }
    let mut members: Vec<_> = members.into_iter().collect();
    if members
        .iter()
        .all(|(value, _)| value.parse::<f64>().is_ok())
    {
        let number = |value: &str| value.parse::<f64>().unwrap_or_default();
        members.sort_by(|(a, _), (b, _)| number(a).total_cmp(&number(b)));
    }
    let group = |(value, captures)| Group::of_label(key, value, captures);
    Ok(members.into_iter().map(group).collect())
}

fn no_such_label(key: &str, labels: &[Label]) -> Error {
    let keys: BTreeSet<_> = labels.iter().map(|label| label.key).collect();
    let hint = if keys.is_empty() {
        format!("Add it with `convert --label {key}=VALUE`")
    } else {
        suggest(key, keys)
    };
    Error::Query(format!("no selected capture has the label `{key}`. {hint}"))
}
