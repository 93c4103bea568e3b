//! Finds the runs in a folder or behind a file, and the runs that a thread trace may come from.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::capture::{CaptureFiles, Find};
use super::folders::Folders;
use super::run_folder::{RunFolder, name_matches};
use super::traces::TraceFiles;
use super::unnamed::{self, Recognised};
use crate::Error;
use crate::import::raw::trace_name;
use crate::import::run::{
    FileKind, FormatFiles, IdRole, NamedProcess, Run, RunFiles, RunFormat, RunLink, SharedRun,
    formats,
};
use crate::import::ui;
use crate::model::InputFile;

/// The folder and prefix of a process's `.att` files.
#[derive(Clone)]
struct TraceHome {
    folder: PathBuf,
    prefix: String,
}

/// What a `ui_output` folder without `.att` files can find in its parent and beside it.
#[derive(Default)]
struct Neighbours {
    /// Where other dispatches have their `.att` files, by agent handle.
    homes: FxHashMap<i64, Vec<TraceHome>>,
    /// The runs whose format records agent handles.
    runs: Vec<Arc<SharedRun>>,
}

/// Caches what is known of each folder.
#[derive(Default)]
pub struct Runs {
    surveyed: FxHashMap<PathBuf, Rc<RunFolder>>,
    neighbours: FxHashMap<PathBuf, Rc<Neighbours>>,
}

impl Runs {
    /// For a walk, which says nothing of unrelated files. It opens those only if `looks_inside`.
    pub fn with_files_in(
        &mut self,
        folder: &Path,
        looks_inside: bool,
        folders: &mut Folders,
    ) -> Vec<Find> {
        let folder = self.survey(folder, folders);
        let mut finds: Vec<_> = folder.runs.iter().map(capture_of).collect();
        let mut found = FxHashSet::default();
        let unread = folder.unread.iter().filter(|_| looks_inside);
        for Recognised { format, kind, file } in unnamed::recognise(unread) {
            finds.extend(alone(format, kind, file, None));
            found.insert(&file.path);
        }
        let refusals = folder.refusals.iter();
        for (path, reason) in refusals.filter(|(path, _)| !found.contains(path)) {
            finds.push(Find::LookAlike(Error::input(path.display(), reason)));
        }
        let unclaimed = folder.unclaimed.iter();
        let unclaimed = unclaimed.filter(|file| !found.contains(&file.path));
        finds.extend(unclaimed.filter_map(explain));
        finds
    }

    /// The runs that a file belongs to by its name.
    pub fn by_name(&mut self, file: &InputFile, folders: &mut Folders) -> Vec<Find> {
        let folder = self.survey(file.path.parent().unwrap_or(&file.path), folders);
        let mut finds = Vec::new();
        for shared in &folder.runs {
            for FormatFiles { format, files } in shared.run.formats() {
                let own = files.files.iter().find(|(_, own)| own.path == file.path);
                let Some(&(kind, _)) = own else { continue };
                // Named outright, such a file is a capture of its own, as in the first release, so
                // that it keeps its `capture_id`.
                if kind.id_role == IdRole::Supplement && shared.run.path() != file.path {
                    return alone(*format, kind, file, Some(shared.run.path()));
                }
                finds.push(capture_of(shared));
            }
        }
        finds
    }

    /// For a file that was named outright, and whose name makes it part of no capture.
    pub fn by_content(&mut self, file: &InputFile, folders: &mut Folders) -> Vec<Find> {
        let name = file.plain_name();
        let recognised = formats::ALL
            .iter()
            .find_map(|&format| Some((format, format.recognise(file)?)));
        // The format that the name suggests can say what the file is instead.
        let suggested = name_matches(&name)
            .first()
            .map(|found| (found.format(), found.kind));
        if let Some((format, kind)) = recognised.or(suggested) {
            return alone(format, kind, file, None);
        }
        // A CSV file that is not read, such as one of statistics, stands for its run.
        let folder = self.survey(file.path.parent().unwrap_or(&file.path), folders);
        let is_owner = |shared: &&Arc<SharedRun>| {
            name.ends_with(".csv") && shared.run.siblings.iter().any(|own| own.path == file.path)
        };
        let owners: Vec<_> = folder
            .runs
            .iter()
            .filter(is_owner)
            .map(capture_of)
            .collect();
        if owners.is_empty() {
            explain(file).into_iter().collect()
        } else {
            owners
        }
    }

    pub fn link(&mut self, trace: &TraceFiles, folders: &mut Folders) -> RunLink {
        let mut link = RunLink {
            agent_handle: trace.agent_handle,
            dispatch_id: trace.dispatch_id,
            ..RunLink::default()
        };
        if let Some(home) = home_of(trace) {
            self.link_by_prefix(&mut link, &home, folders);
        } else if let (Some(handle), Some(parent)) = (trace.agent_handle, trace.path().parent()) {
            let neighbours = self.neighbours(parent, folders);
            match neighbours.homes.get(&handle).map(Vec::as_slice) {
                Some([only]) => self.link_by_prefix(&mut link, only, folders),
                _ => link.candidates.clone_from(&neighbours.runs),
            }
        }
        if let Some(dispatch_id) = trace.dispatch_id {
            link.candidates
                .iter()
                .for_each(|shared| shared.expect_trace(dispatch_id));
        }
        link
    }

    fn link_by_prefix(&mut self, link: &mut RunLink, home: &TraceHome, folders: &mut Folders) {
        let folder = self.survey(&home.folder, folders);
        let prefix = home.prefix.as_str();
        let start = folder
            .runs
            .partition_point(|shared| shared.run.prefix() < prefix);
        let end = folder
            .runs
            .partition_point(|shared| shared.run.prefix() <= prefix);
        link.candidates = folder.runs[start..end].to_vec();
        link.named = NamedProcess::new(prefix, Some(&home.folder));

        let Some(traces) = folder.traces.get(prefix) else {
            return;
        };
        let handles = || traces.keys().flatten();
        let extremes = handles().min().zip(handles().max());
        link.handle_spread = Some(extremes.map_or(0, |(low, high)| high.abs_diff(*low)));

        let is_of_same_process = |handle: Option<i64>| {
            let both = handle.zip(link.agent_handle);
            both.is_some_and(|(a, b)| a.abs_diff(b) < RunLink::MAX_HANDLE_SPREAD)
        };
        let first = traces
            .iter()
            .find(|(handle, _)| is_of_same_process(**handle));
        link.process_key = first.map(|(_, file)| format!("{} {}", file.name(), file.size));
    }

    fn survey(&mut self, folder: &Path, folders: &mut Folders) -> Rc<RunFolder> {
        self.surveyed
            .entry(folder.to_owned())
            .or_insert_with(|| Rc::new(RunFolder::new(&folders.peek(folder).files)))
            .clone()
    }

    fn neighbours(&mut self, parent: &Path, folders: &mut Folders) -> Rc<Neighbours> {
        if let Some(known) = self.neighbours.get(parent) {
            return known.clone();
        }
        let listing = folders.peek(parent);
        let beside = listing.folders.iter().map(PathBuf::as_path);
        let mut found = Neighbours::default();
        for path in std::iter::once(parent).chain(beside.filter(|path| !is_of_dispatch(path))) {
            let folder = self.survey(path, folders);
            for (prefix, by_handle) in &folder.traces {
                let home = TraceHome {
                    folder: path.to_owned(),
                    prefix: prefix.clone(),
                };
                for &handle in by_handle.keys().flatten() {
                    found.homes.entry(handle).or_default().push(home.clone());
                }
            }
            let has_handles =
                |shared: &&Arc<SharedRun>| shared.run.preferred().format.has_agent_handles();
            found
                .runs
                .extend(folder.runs.iter().filter(has_handles).cloned());
        }
        let found = Rc::new(found);
        self.neighbours.insert(parent.to_owned(), found.clone());
        found
    }
}

fn capture_of(shared: &Arc<SharedRun>) -> Find {
    Find::Capture(CaptureFiles::Run(shared.clone()))
}

/// The runs in one file, without regard to the files around it.
fn alone(
    format: &'static dyn RunFormat,
    kind: &'static FileKind,
    file: &InputFile,
    part_of: Option<&Path>,
) -> Vec<Find> {
    let files = RunFiles::of_one(&file.plain_name(), kind, file);
    let process_count = match format.count_processes(&files) {
        Ok(count) => count,
        Err(explanation) => return vec![Find::LookAlike(explanation)],
    };
    let mut run = Run::new(vec![FormatFiles { format, files }]);
    run.part_of = part_of.map(Path::to_owned);
    let runs = run
        .split(process_count)
        .map(|run| Arc::new(SharedRun::new(run, None)));
    runs.map(|shared| capture_of(&shared)).collect()
}

fn explain(file: &InputFile) -> Option<Find> {
    let reason = formats::ALL
        .iter()
        .find_map(|format| format.explain_look_alike(file))?;
    Some(Find::LookAlike(Error::input(file.path.display(), reason)))
}

fn home_of(trace: &TraceFiles) -> Option<TraceHome> {
    let (_, file) = trace.raw.as_ref()?.engines.first()?;
    let (name, _) = trace_name(&file.plain_name())?;
    Some(TraceHome {
        folder: file.path.parent()?.to_owned(),
        prefix: name.prefix,
    })
}

fn is_of_dispatch(folder: &Path) -> bool {
    let name = folder.file_name().and_then(|name| name.to_str());
    name.and_then(ui::dispatch_numbers).is_some()
}
