//! A folder of datasets. Each `key=value` folder is a label of the captures below it.

mod hive;
mod walk;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::walk::{DatasetFolder, ProfilerOutput};
use super::layout::{MANIFEST, PLACEHOLDER_ID, key};
use super::{Condition, Dataset, ask_about_each};
use crate::schema::Table;
use crate::storage::{self, Storage};
use crate::{Error, Result};

/// One dataset of a folder of datasets.
#[derive(Clone, Debug)]
pub struct Partition {
    pub dataset: Dataset,
    /// Its path or URL.
    pub location: String,
    /// From the `key=value` folders on the way to it. They win over a capture's own labels.
    pub labels: BTreeMap<String, String>,
}

/// The datasets at or below `location`, in the order of their paths.
///
/// `None` if there is none, or if profiler output lies beside them. A `key=value` folder that fails
/// a condition is not read, so the list may be empty. A dataset that is not whole is an error.
pub fn find(location: &str, conditions: &[Condition]) -> Result<Option<Vec<Partition>>> {
    find_with(location, conditions, ProfilerOutput::EndsTheSearch)
}

fn find_with(
    location: &str,
    conditions: &[Condition],
    profiler_output: ProfilerOutput,
) -> Result<Option<Vec<Partition>>> {
    let storage = storage::open(location)?;
    if let Some(dataset) = Dataset::existing(storage.clone())? {
        return Ok(Some(vec![Partition {
            dataset: require_whole(dataset, location)?,
            location: location.to_owned(),
            labels: BTreeMap::new(),
        }]));
    }
    let Some(folders) = walk::datasets_below(&*storage, conditions, profiler_output)? else {
        return Ok(None);
    };
    ask_about_each(&*storage, &folders, |folder| open(&storage, folder)).map(Some)
}

fn open(root: &Arc<dyn Storage>, folder: &DatasetFolder) -> Result<Partition> {
    let location = root.uri(&folder.path);
    let dataset = Dataset::existing(root.below(&folder.path))?;
    let dataset = dataset.ok_or_else(|| not_whole(&location, MANIFEST))?;
    Ok(Partition {
        dataset: require_whole(dataset, &location)?,
        location,
        labels: folder.labels.clone(),
    })
}

/// Without this check, a dataset whose `captures` folder is deleted would pass for an empty one.
fn require_whole(dataset: Dataset, location: &str) -> Result<Dataset> {
    let placeholder = key(Table::Captures, PLACEHOLDER_ID);
    match dataset.storage.exists(&placeholder)? {
        true => Ok(dataset),
        false => Err(not_whole(location, &placeholder)),
    }
}

fn not_whole(location: &str, missing: &str) -> Error {
    Error::damaged(format!(
        "{location} is only part of a dataset: {missing} is missing. If it is being written, \
         copied or deleted, wait for that to end. Otherwise delete the folder, or restore it"
    ))
}
