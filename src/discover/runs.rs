//! Groups the files of each profiled process, finds `.rgp` files, and looks for the run that a thread trace is from.
//!
//! The files of one process share a folder and a prefix. So each `pmc_N` folder is a run of its own, as it was.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::capture::{CaptureFiles, Find};
use super::folders::Folders;
use super::traces::TraceFiles;
use crate::Error;
use crate::import::raw::trace_name;
use crate::import::run::{self, Kind, Link, Origin, Run};
use crate::import::ui;
use crate::model::InputFile;

/// The runs of one folder, and the `.att` files that may be theirs.
#[derive(Default)]
struct Place {
    origins: Vec<Arc<Origin>>,
    /// Files that look like a run's, with what they are instead.
    refusals: Vec<(PathBuf, String)>,
    /// By prefix and agent handle: the file of the first dispatch.
    traces: BTreeMap<String, BTreeMap<Option<i64>, InputFile>>,
}

/// What a `ui_output` folder without `.att` files can find in its parent and in the folders beside it.
#[derive(Default)]
struct Neighbours {
    /// By agent handle: the folder and prefix of other dispatches' `.att` files.
    traces: FxHashMap<i64, Vec<(PathBuf, String)>>,
    /// Those whose format records agent handles.
    origins: Vec<Arc<Origin>>,
}

#[derive(Default)]
pub struct Runs {
    places: FxHashMap<PathBuf, Rc<Place>>,
    neighbours: FxHashMap<PathBuf, Rc<Neighbours>>,
}

impl Runs {
    /// For a walk, which goes by names and says nothing of unrelated files.
    pub fn with_files_in(&mut self, folder: &Path, folders: &mut Folders) -> Vec<Find> {
        let place = self.place(folder, folders);
        let runs = place.origins.iter().cloned().map(find_of);
        let refusals = place.refusals.iter();
        let look_alikes = refusals.map(|(path, reason)| Error::input(path.display(), reason));
        runs.chain(look_alikes.map(Find::LookAlike)).collect()
    }

    pub fn by_name(&mut self, file: &InputFile, folders: &mut Folders) -> Vec<Find> {
        let place = self.place(file.path.parent().unwrap_or(&file.path), folders);
        let origins = place
            .origins
            .iter()
            .filter(|origin| origin.run.contains(&file.path));
        origins.cloned().map(find_of).collect()
    }

    pub fn by_content(&mut self, file: &InputFile, folders: &mut Folders) -> Vec<Find> {
        let name = file.plain_name();
        let named = run::classify(&name).map(|(kind, _)| kind);
        if let Some(kind) = run::recognise(file).or(named) {
            let run = Run {
                prefix: name,
                files: [(kind, file.clone())].into(),
                process: None,
            };
            return match run::count_processes(kind, file) {
                Ok(count) => split(run, Some(count), None).map(find_of).collect(),
                Err(explanation) => vec![Find::LookAlike(explanation)],
            };
        }
        // rocprofv3 writes more CSV than is read, such as statistics and API calls.
        let is_beside = |origin: &&Arc<Origin>| {
            name.starts_with(&format!("{}_", origin.run.prefix)) && name.ends_with(".csv")
        };
        let place = self.place(file.path.parent().unwrap_or(&file.path), folders);
        place
            .origins
            .iter()
            .rfind(is_beside)
            .cloned()
            .map(find_of)
            .into_iter()
            .collect()
    }

    pub fn link(&mut self, trace: &TraceFiles, folders: &mut Folders) -> Link {
        let mut link = Link {
            agent_handle: trace.agent_handle,
            dispatch_id: trace.dispatch_id,
            ..Link::default()
        };
        let engine = trace
            .raw
            .as_ref()
            .and_then(|raw| Some(&raw.engines.first()?.1));
        let mut home = engine.and_then(|file| {
            Some((
                file.path.parent()?.to_owned(),
                trace_name(&file.plain_name())?.0.prefix,
            ))
        });
        if home.is_none()
            && let (Some(handle), Some(parent)) = (trace.agent_handle, trace.path().parent())
        {
            let neighbours = self.neighbours(parent, folders);
            match neighbours.traces.get(&handle).map(Vec::as_slice) {
                Some([only]) => home = Some(only.clone()),
                _ => link.candidates.clone_from(&neighbours.origins),
            }
        }
        if let Some((folder, prefix)) = home {
            let place = self.place(&folder, folders);
            let first = place
                .origins
                .partition_point(|origin| origin.run.prefix < prefix);
            link.candidates = place.origins[first..]
                .iter()
                .take_while(|origin| origin.run.prefix == prefix)
                .cloned()
                .collect();
            (link.pid, link.host) = run::named_process(&prefix, Some(&folder));
            if let Some(traces) = place.traces.get(&prefix) {
                let handles: BTreeSet<_> = traces.keys().flatten().collect();
                link.handle_spread = Some(
                    handles
                        .first()
                        .zip(handles.last())
                        .map_or(0, |(low, high)| high.abs_diff(**low)),
                );
                let is_near = |handle: Option<i64>| {
                    handle
                        .zip(trace.agent_handle)
                        .is_some_and(|(a, b)| a.abs_diff(b) < Link::MAX_AGENTS)
                };
                let first = traces.iter().find(|(handle, _)| is_near(**handle));
                link.witness = first.map(|(_, file)| format!("{} {}", file.name(), file.size));
            }
        }
        link.candidates
            .iter()
            .for_each(|origin| origin.expect(trace.dispatch_id));
        link
    }

    fn place(&mut self, folder: &Path, folders: &mut Folders) -> Rc<Place> {
        self.places
            .entry(folder.to_owned())
            .or_insert_with(|| Rc::new(survey(&folders.peek(folder).files)))
            .clone()
    }

    fn neighbours(&mut self, parent: &Path, folders: &mut Folders) -> Rc<Neighbours> {
        if let Some(known) = self.neighbours.get(parent) {
            return known.clone();
        }
        let (mut found, listing) = (Neighbours::default(), folders.peek(parent));
        let is_ui = |folder: &Path| {
            folder
                .file_name()
                .and_then(|name| ui::dispatch_numbers(name.to_str()?))
                .is_some()
        };
        let beside = listing
            .folders
            .iter()
            .map(PathBuf::as_path)
            .filter(|folder| !is_ui(folder));
        for folder in std::iter::once(parent).chain(beside) {
            let place = self.place(folder, folders);
            for (prefix, handles) in &place.traces {
                for &handle in handles.keys().flatten() {
                    found
                        .traces
                        .entry(handle)
                        .or_default()
                        .push((folder.to_owned(), prefix.clone()));
                }
            }
            found.origins.extend(
                place
                    .origins
                    .iter()
                    .filter(|origin| origin.run.main().0 <= Kind::Json)
                    .cloned(),
            );
        }
        self.neighbours
            .entry(parent.to_owned())
            .or_insert(Rc::new(found))
            .clone()
    }
}

fn find_of(origin: Arc<Origin>) -> Find {
    Find::Capture(CaptureFiles::Run(origin))
}

/// One for each process. Without a count, the file has not been looked into.
fn split(
    run: Run,
    count: Option<usize>,
    first_trace: Option<String>,
) -> impl Iterator<Item = Arc<Origin>> {
    (0..count.unwrap_or(1).max(1)).map(move |process| {
        Arc::new(Origin::new(
            Run {
                process: count.and(Some(process)),
                ..run.clone()
            },
            first_trace.clone(),
        ))
    })
}

/// The origins come in the order of their prefixes.
fn survey(files: &[InputFile]) -> Place {
    let mut place = Place::default();
    let mut groups = BTreeMap::<String, BTreeMap<Kind, InputFile>>::new();
    let mut traces = Vec::new();
    for file in files {
        let name = file.plain_name();
        // A merged database can have any name.
        if let Some((kind, prefix)) =
            run::classify(&name).or(name.ends_with(".db").then_some((Kind::Rocpd, &name)))
        {
            // Of a file and its gzipped copy, the first is the plain one.
            groups
                .entry(prefix.to_owned())
                .or_default()
                .entry(kind)
                .or_insert_with(|| file.clone());
        } else if let Some((trace, se)) = trace_name(&name) {
            traces.push((trace, se, file));
        }
    }
    traces.sort_by(|a, b| (&a.0, a.1).cmp(&(&b.0, b.1)));
    for (trace, _, file) in traces {
        place
            .traces
            .entry(trace.prefix)
            .or_default()
            .entry(trace.agent_handle)
            .or_insert_with(|| file.clone());
    }
    merge_ranks(&mut groups);
    for (prefix, files) in groups {
        let first_trace = place
            .traces
            .get(&prefix)
            .and_then(|traces| traces.values().next())
            .map(InputFile::plain_name);
        let mut run = Run {
            prefix,
            files,
            process: None,
        };
        if let Some(count) = check(&mut run, &mut place.refusals) {
            place.origins.extend(split(run, count, first_trace));
        }
    }
    place
}

/// Under MPI, rocprofiler-systems names a trace after the rank, but the same process's database after the pid.
fn merge_ranks(groups: &mut BTreeMap<String, BTreeMap<Kind, InputFile>>) {
    if !groups
        .values()
        .any(|files| files.contains_key(&Kind::Rocpd) && !files.contains_key(&Kind::Perfetto))
    {
        return;
    }
    let alone = groups.iter().filter(|(_, files)| files.len() == 1);
    let moves: Vec<_> = alone
        .filter_map(|(rank, files)| {
            Some((
                rank.clone(),
                run::first_pid(files.get(&Kind::Perfetto)?)?.to_string(),
            ))
        })
        .filter(|(_, pid)| {
            groups
                .get(pid)
                .is_some_and(|files| files.contains_key(&Kind::Rocpd))
        })
        .collect();
    for (rank, pid) in moves {
        let files = groups.remove(&rank).unwrap_or_default();
        groups.entry(pid).or_default().extend(files);
    }
}

/// Drops the files that only have the name of a run's, as `test_results.json` does. Unless none is left, returns the
/// number of processes in the preferred one, where that was looked into.
fn check(run: &mut Run, refusals: &mut Vec<(PathBuf, String)>) -> Option<Option<usize>> {
    let is_named_after_pid = run::named_process(&run.prefix, None).0.is_some();
    while let Some((&kind, file)) = run.files.first_key_value() {
        if is_named_after_pid && file.fetch.is_some() {
            return Some(None);
        }
        let reason = match run::count_processes(kind, file) {
            Ok(count) => return Some(Some(count)),
            Err(Error::Input { reason, .. }) => reason,
            // The conversion will report it.
            Err(_) => return Some(None),
        };
        let has_others = run.files.len() > 1;
        if is_named_after_pid && !has_others {
            return Some(None);
        } else if has_others || (kind == Kind::Rocpd && run::is_profiler_database(file)) {
            refusals.push((file.path.clone(), reason));
        }
        run.files.pop_first();
    }
    None
}
