//! Groups the files of thread traces. A dispatch's `ui_output` folder and its `.att` files are one
//! capture when the `.att` files lie in that folder or below it, beside it, or in a folder beside
//! it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::folders::Folders;
use super::listing::FolderListing;
use crate::Error;
use crate::import::raw::{RawFiles, TraceName, code_object_name, trace_name};
use crate::import::ui::{UiFolder, dispatch_numbers};
use crate::model::InputFile;

/// One traced dispatch. It has a `ui_output` folder, `.att` files, or both.
#[derive(Clone, Debug)]
pub struct TraceFiles {
    pub agent_handle: Option<i64>,
    pub dispatch_id: Option<i64>,
    pub ui: Option<UiFolder>,
    pub raw: Option<RawFiles>,
}

impl TraceFiles {
    /// The folder if there is one, else the first engine's file.
    pub fn path(&self) -> &Path {
        let first_engine = || Some(&*self.raw.as_ref()?.engines.first()?.1.path);
        self.ui
            .as_ref()
            .map(|ui| &*ui.path)
            .or_else(first_engine)
            .unwrap_or(Path::new(""))
    }

    /// Its files without the code objects, which the traces of a process share.
    pub fn own_files(&self) -> impl Iterator<Item = &InputFile> {
        let engines = self.raw.iter().flat_map(|raw| &raw.engines);
        let ui_files = self.ui.iter().flat_map(|ui| ui.files());
        ui_files.chain(engines.map(|(_, file)| file))
    }

    pub fn contains(&self, file: &Path) -> bool {
        self.ui
            .as_ref()
            .is_some_and(|ui| file.parent() == Some(&ui.path))
            || self
                .raw
                .iter()
                .flat_map(RawFiles::files)
                .any(|raw| raw.path == file)
    }
}

/// Agent handle and dispatch id.
type DispatchNumbers = (i64, i64);

type RawByNumbers = FxHashMap<DispatchNumbers, Vec<Rc<NamedTrace>>>;

struct NamedTrace {
    name: TraceName,
    files: RawFiles,
}

impl NamedTrace {
    fn numbers(&self) -> Option<DispatchNumbers> {
        self.name.agent_handle.zip(self.name.dispatch_id)
    }
}

/// The raw traces in one folder, and its subfolders that may be their `ui_output`.
#[derive(Default)]
struct TraceFolder {
    raw: Vec<Rc<NamedTrace>>,
    raw_by_numbers: RawByNumbers,
    /// Folders in it that are named after a dispatch.
    named: FxHashMap<DispatchNumbers, Vec<PathBuf>>,
}

impl TraceFolder {
    fn new(listing: &FolderListing) -> Self {
        let mut folder = Self {
            raw: raw_traces(&listing.files),
            ..Self::default()
        };
        for raw in &folder.raw {
            if let Some(numbers) = raw.numbers() {
                folder
                    .raw_by_numbers
                    .entry(numbers)
                    .or_default()
                    .push(raw.clone());
            }
        }
        for path in &listing.folders {
            if let Some(numbers) = numbers_of(path) {
                folder.named.entry(numbers).or_default().push(path.clone());
            }
        }
        folder
    }
}

#[derive(Default)]
pub struct Traces {
    surveyed: FxHashMap<PathBuf, Rc<TraceFolder>>,
    /// The raw traces one level below a folder.
    below: FxHashMap<PathBuf, Rc<RawByNumbers>>,
}

fn numbers_of(folder: &Path) -> Option<DispatchNumbers> {
    dispatch_numbers(&folder.file_name()?.to_string_lossy())
}

impl Traces {
    /// The traces that have files in `folder`. A folder that only looks like one is an error.
    pub fn with_files_in(
        &mut self,
        folder: &Path,
        folders: &mut Folders,
    ) -> Vec<Result<TraceFiles, Error>> {
        let mut found = Vec::new();
        if let Some(ui) = ui_folder(folder, folders) {
            found.push(match ui.foreign_content() {
                Some(explanation) => Err(Error::input(folder.display(), explanation)),
                None => Ok(files_of(self.raw_for(folder, folders).as_deref(), Some(ui))),
            });
        }
        for raw in &self.survey(folder, folders).raw {
            found.push(Ok(files_of(Some(raw), self.ui_for(raw, folder, folders))));
        }
        found
    }

    /// The nearest raw trace of the folder's dispatch. If two are equally near, neither is taken.
    fn raw_for(&mut self, ui: &Path, folders: &mut Folders) -> Option<Rc<NamedTrace>> {
        let only = |traces: &[Rc<NamedTrace>]| (traces.len() == 1).then(|| traces[0].clone());
        let Some(numbers) = numbers_of(ui) else {
            return only(&self.survey(ui, folders).raw);
        };
        for folder in ui.ancestors().take(2) {
            if let Some(traces) = self.survey(folder, folders).raw_by_numbers.get(&numbers) {
                return only(traces);
            }
            if let Some(traces) = self.below(folder, folders).get(&numbers) {
                return only(traces);
            }
        }
        None
    }

    /// The `ui_output` folder that is paired with a raw trace in `folder`.
    fn ui_for(
        &mut self,
        raw: &Rc<NamedTrace>,
        folder: &Path,
        folders: &mut Folders,
    ) -> Option<UiFolder> {
        let mut candidates = Vec::new();
        for around in folder.ancestors().take(2) {
            if around == folder
                || raw
                    .numbers()
                    .is_some_and(|numbers| numbers_of(around) == Some(numbers))
            {
                candidates.push(around.to_owned());
            }
            let named = raw
                .numbers()
                .and_then(|numbers| self.survey(around, folders).named.get(&numbers).cloned());
            candidates.extend(named.into_iter().flatten());
        }
        candidates.into_iter().find_map(|path| {
            self.raw_for(&path, folders)
                .filter(|paired| Rc::ptr_eq(paired, raw))?;
            ui_folder(&path, folders).filter(|ui| ui.foreign_content().is_none())
        })
    }

    fn survey(&mut self, folder: &Path, folders: &mut Folders) -> Rc<TraceFolder> {
        self.surveyed
            .entry(folder.to_owned())
            .or_insert_with(|| Rc::new(TraceFolder::new(&folders.peek(folder))))
            .clone()
    }

    fn below(&mut self, folder: &Path, folders: &mut Folders) -> Rc<RawByNumbers> {
        if let Some(known) = self.below.get(folder) {
            return known.clone();
        }
        let mut traces = RawByNumbers::default();
        let listing = folders.peek(folder);
        for child in listing
            .folders
            .iter()
            .filter(|child| numbers_of(child).is_none())
        {
            let child = self.survey(child, folders);
            for (numbers, raw) in &child.raw_by_numbers {
                // A raw trace with a `ui_output` folder beside it belongs to that folder.
                if !child.named.contains_key(numbers) {
                    traces
                        .entry(*numbers)
                        .or_default()
                        .extend(raw.iter().cloned());
                }
            }
        }
        let traces = Rc::new(traces);
        self.below.insert(folder.to_owned(), traces.clone());
        traces
    }
}

fn ui_folder(folder: &Path, folders: &mut Folders) -> Option<UiFolder> {
    UiFolder::recognise(folder.to_owned(), &folders.peek(folder).files)
}

fn files_of(raw: Option<&NamedTrace>, ui: Option<UiFolder>) -> TraceFiles {
    let from_raw = raw.map(|raw| (raw.name.agent_handle, raw.name.dispatch_id));
    let (agent_handle, dispatch_id) =
        from_raw.unwrap_or_else(|| ui.as_ref().and_then(|ui| numbers_of(&ui.path)).unzip());
    TraceFiles {
        agent_handle,
        dispatch_id,
        ui,
        raw: raw.map(|raw| raw.files.clone()),
    }
}

fn raw_traces(files: &[InputFile]) -> Vec<Rc<NamedTrace>> {
    let mut traces = BTreeMap::<TraceName, BTreeMap<i32, InputFile>>::new();
    let mut objects = BTreeMap::<String, BTreeMap<i64, InputFile>>::new();
    // Of a file and its gzipped copy, the first is the plain one.
    for file in files {
        let name = file.plain_name();
        if let Some((trace, se)) = trace_name(&name) {
            traces
                .entry(trace)
                .or_default()
                .entry(se)
                .or_insert_with(|| file.clone());
        } else if let Some((prefix, id)) = code_object_name(&name) {
            objects
                .entry(prefix.to_owned())
                .or_default()
                .entry(id)
                .or_insert_with(|| file.clone());
        }
    }
    // Code object ids repeat between processes. So a trace takes the code objects of another prefix
    // only if the folder has one prefix of each.
    let prefix = |entry: Option<(&TraceName, _)>| entry.map(|(name, _)| name.prefix.clone());
    let is_one_process =
        objects.len() == 1 && prefix(traces.first_key_value()) == prefix(traces.last_key_value());
    let trace = |(name, engines): (TraceName, BTreeMap<_, _>)| {
        let own = objects
            .get(&name.prefix)
            .or_else(|| objects.values().next().filter(|_| is_one_process));
        let code_objects = own
            .into_iter()
            .flatten()
            .map(|(&id, file)| (id, file.clone()))
            .collect();
        Rc::new(NamedTrace {
            name,
            files: RawFiles {
                engines: engines.into_iter().collect(),
                code_objects,
            },
        })
    };
    traces.into_iter().map(trace).collect()
}
