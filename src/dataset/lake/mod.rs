//! A folder of datasets. Each `key=value` folder is a label of the captures below it.

pub(super) mod hive;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::walk::{DatasetFolder, ProfilerOutput};
use super::layout::{MANIFEST, PLACEHOLDER_ID, key};
use super::{Condition, Dataset, ask_about_each, is_dataset};
use crate::schema::Table;
use crate::storage::{self, Storage};
use crate::{Error, Result};

/// One dataset of a folder of datasets.
#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "query"), allow(dead_code))]
pub struct Partition {
    pub dataset: Dataset,
    /// From the folder of datasets to it, with `/` between names.
    pub(super) path: String,
    /// From the `key=value` folders on the way to it. They win over a capture's own labels.
    pub labels: BTreeMap<String, String>,
}

/// The datasets at or below `location`, in the order of their paths.
///
/// `None` if there is none, or if profiler output lies beside them and they are not `key=value`
/// folders. Such a folder that fails a condition is not read, so the list may be empty. A dataset
/// that is not whole is an error.
#[cfg(any(test, feature = "query"))]
pub fn find(location: &str, conditions: &[Condition]) -> Result<Option<Vec<Partition>>> {
    let storage = storage::open(location)?;
    if let Some(dataset) = Dataset::existing(storage.clone())? {
        return Ok(Some(vec![Partition {
            dataset: require_whole(dataset, location)?,
            path: String::new(),
            labels: BTreeMap::new(),
        }]));
    }
    let folders = search(&*storage, conditions, ProfilerOutput::EndsTheSearch)?;
    let open = |folder: &DatasetFolder| open(&*storage, folder);
    let partitions = folders.map(|folders| ask_about_each(&*storage, &folders, open));
    partitions.transpose()
}

/// The datasets below a folder that is no dataset itself, whatever else it holds. Each comes with
/// its path or URL, since it may fail to open.
pub(super) fn all_below(root: &dyn Storage) -> Result<Vec<(String, Result<Partition>)>> {
    let mut folders = search(root, &[], ProfilerOutput::IsIgnored)?.unwrap_or_default();
    folders.retain(|folder| !folder.path.is_empty());
    ask_about_each(root, &folders, |folder| {
        Ok((root.uri(&folder.path), open(root, folder)))
    })
}

fn search(
    root: &dyn Storage,
    conditions: &[Condition],
    profiler_output: ProfilerOutput,
) -> Result<Option<Vec<DatasetFolder>>> {
    let found = walk::datasets_below(root, conditions, profiler_output)?;
    let complete = found.map(|found| found.obstacle.map_or(Ok(found.datasets), Err));
    complete.transpose()
}

fn open(root: &dyn Storage, folder: &DatasetFolder) -> Result<Partition> {
    let location = root.uri(&folder.path);
    let dataset = Dataset::existing(root.below(&folder.path))?;
    let dataset = dataset.ok_or_else(|| not_whole(&location, MANIFEST))?;
    Ok(Partition {
        dataset: require_whole(dataset, &location)?,
        path: folder.path.clone(),
        labels: folder.labels.clone(),
    })
}

/// The path or URL of one of the datasets in `root`, if that is a folder of datasets.
pub(super) fn first_below(root: &dyn Storage) -> Result<Option<String>> {
    let found = walk::datasets_below(root, &[], ProfilerOutput::EndsTheSearch)?;
    let mut folders = found.iter().flat_map(|found| &found.datasets);
    let first = folders.find(|folder| !folder.path.is_empty());
    Ok(first.map(|folder| root.uri(&folder.path)))
}

/// The storage for a dataset to write. A dataset hides those below it from readers, so it may be
/// neither a folder of datasets nor a partition of another dataset.
pub fn open_output(location: &str) -> Result<Arc<dyn Storage>> {
    let storage = storage::open(location)?;
    if storage.exists(MANIFEST)? {
        return Ok(storage);
    }
    if let Some(inner) = first_below(&*storage)? {
        return Err(Error::dataset(format!(
            "{location} is a folder of datasets, such as {inner}. Write to a dataset in it, as in \
             `-o {}`",
            storage.uri("KEY=VALUE")
        )));
    }
    let mut path = location.trim_end_matches('/');
    loop {
        let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
        if hive::key(name).is_none() || parent.is_empty() {
            return Ok(storage);
        }
        // The credentials may give access to the output alone.
        if is_dataset(parent).unwrap_or(false) {
            return Err(Error::dataset(format!(
                "{parent} is a dataset, so a query of it would not see {location}. Choose another \
                 folder, or first move that dataset into a folder of its own below {parent}"
            )));
        }
        path = parent;
    }
}

/// Without this check, a dataset whose `captures` folder is deleted would pass for an empty one.
pub(super) fn require_whole(dataset: Dataset, location: &str) -> Result<Dataset> {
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
