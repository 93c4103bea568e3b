//! Groups of captures: one for each capture, or one for each value of `--by LABEL`.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::words::counted;
use crate::Result;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::layout::GroupName;
use crate::analysis::options::SummaryOptions;
use crate::catalog::StoredCapture;
use crate::catalog::labels::Labels;
use crate::catalog::labels::value_order;
use crate::schema::Table;

pub(in crate::analysis) const CAPTURE_COLUMNS: SummaryColumns = columns! {
    /// The capture.
    capture_id: String,
    /// The capture's name.
    name: String,
};

const LABEL_COLUMNS: SummaryColumns = columns! {
    /// The value of the label that `--by` names, or the values of several with slashes between.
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

    pub fn of_labels(labels: Vec<(String, String)>, captures: Vec<StoredCapture>) -> Self {
        let name = GroupName::Label {
            labels,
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

/// Groups `captures` by their values of `keys`, and drops those that lack one.
///
/// Groups are in the order of the values: numbers as numbers, which suits a sweep.
pub fn by_labels(labels: &Labels, captures: &[StoredCapture], keys: &[&str]) -> Result<Vec<Group>> {
    let values: Vec<_> = keys
        .iter()
        .map(|key| labels.values(key))
        .collect::<Result<_>>()?;
    let mut members = BTreeMap::<Vec<&String>, Vec<StoredCapture>>::new();
    for capture in captures {
        if let Some(own) = values
            .iter()
            .map(|of_key| of_key.get(&capture.id))
            .collect()
        {
            members.entry(own).or_default().push(capture.clone());
        }
    }

    let mut members: Vec<_> = members.into_iter().collect();
    members.sort_by(|(a, _), (b, _)| {
        let by_key = a.iter().zip(b).map(|(a, b)| value_order(a, b));
        by_key.fold(Ordering::Equal, Ordering::then)
    });

    let group = |(own, captures): (Vec<&String>, _)| {
        let labels = keys
            .iter()
            .zip(own)
            .map(|(&key, value)| (key.to_owned(), value.clone()));
        Group::of_labels(labels.collect(), captures)
    };
    Ok(members.into_iter().map(group).collect())
}

/// A note if `groups` hold fewer than the `selected` captures.
pub fn note_on_unlabelled(selected: usize, groups: &[Group], keys: &[&str]) -> Option<String> {
    let labelled: usize = groups.iter().map(|group| group.captures.len()).sum();
    (labelled < selected).then(|| {
        let (keys, captures) = (keys.join("` or `"), counted(selected - labelled, "capture"));
        format!("left out, for want of the label `{keys}`: {captures}")
    })
}
