//! Searches a tree of folders for datasets, level by level.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::hive;
use crate::dataset::layout::{METADATA_FOLDER, PLACEHOLDER_ID, capture_id_of, file_name};
use crate::dataset::manifest::CompactedFile;
use crate::dataset::{Condition, ask_about_each};
use crate::schema::Table;
use crate::storage::{Entries, Storage};
use crate::{Error, Result};

/// A dataset may lie this many folders below the root.
const MAX_DEPTH: usize = 12;

const DELTA_LOG: &str = "_delta_log";

/// How the folder of one traced dispatch is named.
const TRACE_FOLDER_START: &str = "ui_output";

/// How the names of profilers' files, and of archives, end. A plain `.json`, `.csv` or `.db` is
/// more often a saved answer or a catalog.
const PROFILER_FILE_ENDS: [&str; 16] = [
    ".att",
    ".rgp",
    ".pftrace",
    ".proto",
    "filenames.json",
    "occupancy.json",
    "results.json",
    "results.db",
    "_trace.csv",
    "agent_info.csv",
    "counter_collection.csv",
    ".tar",
    ".tgz",
    ".tar.zst",
    ".tzst",
    ".zip",
];

/// What profiler output outside a dataset means to the search.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProfilerOutput {
    /// Unless the tree is laid out as a lake.
    EndsTheSearch,
    IsIgnored,
}

/// A folder with files of a dataset, which may not be whole.
#[derive(Clone, Default)]
pub struct DatasetFolder {
    /// From the root, with `/` between names. Empty for the root itself.
    pub path: String,
    pub labels: BTreeMap<String, String>,
}

/// A folder that is yet to be listed.
#[derive(Clone, Default)]
struct Pending {
    folder: DatasetFolder,
    /// A key that the path gives two values.
    repeated_key: Option<String>,
}

/// What a search found in a folder of datasets.
pub struct Found {
    /// In the order of their paths.
    pub datasets: Vec<DatasetFolder>,
    /// The first reason why the list may be wrong.
    pub obstacle: Option<Error>,
}

/// `None` if the tree is no folder of datasets.
pub fn datasets_below(
    root: &dyn Storage,
    conditions: &[Condition],
    profiler_output: ProfilerOutput,
) -> Result<Option<Found>> {
    match search(root, conditions, profiler_output)? {
        None if profiler_output == ProfilerOutput::EndsTheSearch && is_laid_out_as_lake(root)? => {
            search(root, conditions, ProfilerOutput::IsIgnored)
        }
        found => Ok(found),
    }
}

/// Whether the root has `key=value` folders, and some dataset is itself such a folder. An archive or
/// an exported trace beside them must then not hide the datasets.
fn is_laid_out_as_lake(root: &dyn Storage) -> Result<bool> {
    let is_label = |name: &str| hive::label(name).is_some();
    if !root.entries("")?.folders.iter().any(|name| is_label(name)) {
        return Ok(false);
    }
    let found = search(root, &[], ProfilerOutput::IsIgnored)?;
    let datasets = found.iter().flat_map(|found| &found.datasets);
    let mut own_names = datasets.filter_map(|dataset| dataset.path.rsplit('/').next());
    Ok(own_names.any(is_label))
}

fn search(
    root: &dyn Storage,
    conditions: &[Condition],
    profiler_output: ProfilerOutput,
) -> Result<Option<Found>> {
    let mut walk = DatasetWalk {
        root,
        conditions,
        found: Vec::new(),
        has_skipped: false,
        obstacle: None,
        link_targets: HashSet::new(),
    };
    let mut level = vec![Pending::default()];
    for _ in 0..=MAX_DEPTH {
        let listings = ask_about_each(root, &level, |it| Ok(root.entries(&it.folder.path)))?;
        for (pending, entries) in std::mem::take(&mut level).into_iter().zip(listings) {
            match entries {
                Ok(entries) if has_folder(&entries, METADATA_FOLDER) => walk.add(pending),
                Ok(entries) if has_folder(&entries, DELTA_LOG) => {}
                Ok(entries)
                    if profiler_output == ProfilerOutput::EndsTheSearch
                        && has_profiler_output(&entries) =>
                {
                    return Ok(None);
                }
                Ok(entries) => level.extend(walk.enter(pending, entries)),
                Err(failure) if pending.folder.path.is_empty() => return Err(failure),
                Err(failure) => walk.note(failure),
            }
        }
    }
    if let Some(unread) = level.first() {
        walk.note(Error::dataset(format!(
            "{} lies more than {MAX_DEPTH} folders deep, where datasets are not looked for. \
             Name a folder nearer to the datasets",
            root.uri(&unread.folder.path)
        )));
    }
    Ok(walk.finish())
}

struct DatasetWalk<'a> {
    root: &'a dyn Storage,
    conditions: &'a [Condition],
    found: Vec<DatasetFolder>,
    /// Whether a condition has ruled out a folder.
    has_skipped: bool,
    obstacle: Option<Error>,
    link_targets: HashSet<PathBuf>,
}

impl DatasetWalk<'_> {
    fn note(&mut self, obstacle: Error) {
        self.obstacle.get_or_insert(obstacle);
    }

    fn add(&mut self, pending: Pending) {
        if let Some(key) = pending.repeated_key {
            self.note(Error::dataset(format!(
                "the path {} gives the label `{key}` two values. Rename one of its folders",
                self.root.uri(&pending.folder.path)
            )));
        }
        self.found.push(pending.folder);
    }

    /// The subfolders to search next.
    fn enter(&mut self, mut parent: Pending, mut entries: Entries) -> Vec<Pending> {
        let path = &parent.folder.path;
        let (above, name) = path.rsplit_once('/').unwrap_or(("", path));
        let is_table = Table::ALL.iter().any(|table| table.name() == name);
        if is_table && entries.files.iter().any(|it| is_table_file(it)) {
            // A table of a dataset that has lost its manifest.
            parent.folder.path = above.to_owned();
            self.add(parent);
            return Vec::new();
        }
        entries.folders.sort();
        let names = entries.folders.iter().filter(|name| is_searched(name));
        names.filter_map(|name| self.child(&parent, name)).collect()
    }

    fn child(&mut self, parent: &Pending, name: &str) -> Option<Pending> {
        let mut child = parent.clone();
        if !child.folder.path.is_empty() {
            child.folder.path.push('/');
        }
        child.folder.path.push_str(name);
        if let Some((key, value)) = hive::label(name) {
            let mut on_key = self.conditions.iter().filter(|it| it.key() == key);
            if !on_key.all(|condition| condition.holds(Some(&value))) {
                self.has_skipped = true;
                return None;
            }
            let earlier = child.folder.labels.insert(key.clone(), value.clone());
            if earlier.is_some_and(|earlier| earlier != value) {
                child.repeated_key = Some(key);
            }
        }
        let is_new = match self.root.local_folder() {
            Some(root) => self.leads_somewhere_new(root, &child.folder.path),
            None => Ok(true),
        };
        match is_new {
            Ok(is_new) => is_new.then_some(child),
            // A broken link, or a name that is not UTF-8. Only a partition's absence is a loss.
            Err(_) if child.folder.labels.is_empty() => None,
            Err(cause) => {
                self.note(Error::io("list", self.root.uri(&child.folder.path))(cause));
                None
            }
        }
    }

    /// False for a link to a folder that is searched anyway, or that holds the root.
    fn leads_somewhere_new(&mut self, root: &Path, path: &str) -> std::io::Result<bool> {
        let path = root.join(path);
        if !path.symlink_metadata()?.is_symlink() {
            return Ok(true);
        }
        let (root, target) = (root.canonicalize()?, path.canonicalize()?);
        let is_in_tree = target.strip_prefix(&root).is_ok_and(|inner| {
            let mut names = inner.iter();
            names.all(|name| is_searched(&name.to_string_lossy()))
        });
        Ok(!is_in_tree && !root.starts_with(&target) && self.link_targets.insert(target))
    }

    fn finish(mut self) -> Option<Found> {
        if self.found.is_empty() && !self.has_skipped {
            return None;
        }
        self.found
            .sort_by(|a, b| a.path.split('/').cmp(b.path.split('/')));
        self.found.dedup_by(|a, b| a.path == b.path);
        Some(Found {
            datasets: self.found,
            obstacle: self.obstacle,
        })
    }
}

/// Hadoop's readers also pass over names that start with `.` or `_`.
fn is_searched(folder_name: &str) -> bool {
    !folder_name.starts_with(['.', '_']) && !folder_name.starts_with(TRACE_FOLDER_START)
}

fn has_folder(entries: &Entries, name: &str) -> bool {
    entries.folders.iter().any(|folder| folder == name)
}

fn is_table_file(name: &str) -> bool {
    name == file_name(PLACEHOLDER_ID)
        || capture_id_of(name).is_some()
        || CompactedFile::try_from(name.to_owned()).is_ok()
}

fn has_profiler_output(entries: &Entries) -> bool {
    let is_profiler_file = |name: &String| {
        let name = name.to_ascii_lowercase();
        let name = name.strip_suffix(".gz").unwrap_or(&name);
        PROFILER_FILE_ENDS.iter().any(|end| name.ends_with(end))
            || (name.starts_with("rocpd") && name.ends_with(".db"))
    };
    let mut folders = entries.folders.iter();
    folders.any(|name| name.starts_with(TRACE_FOLDER_START))
        || entries.files.iter().any(is_profiler_file)
}
