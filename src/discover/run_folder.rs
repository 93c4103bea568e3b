//! Groups the files of one folder into runs.
//!
//! The files of one process share a folder and a prefix. So each `pmc_N` folder of a multi-pass
//! run is a run of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::archive::has_archive_name;
use crate::Error;
use crate::import::raw::{code_object_name, trace_name};
use crate::import::run::{
    FileKind, FormatFiles, NamedProcess, Run, RunFiles, RunFormat, SharedRun, formats,
};
use crate::import::{standalone, ui};
use crate::model::InputFile;

/// The runs of one folder, and the `.att` files that may be theirs.
#[derive(Default)]
pub struct RunFolder {
    /// In the order of their prefixes.
    pub runs: Vec<Arc<SharedRun>>,
    /// Files that look like a run's, each with what it is instead.
    pub refusals: Vec<(PathBuf, String)>,
    /// Files that no format, run or thread trace accounts for.
    pub unclaimed: Vec<InputFile>,
    /// All files that their names give to no capture: also the refused ones, and a run's siblings.
    pub unread: Vec<InputFile>,
    /// By prefix and agent handle: the `.att` file of the first dispatch.
    pub traces: BTreeMap<String, BTreeMap<Option<i64>, InputFile>>,
}

/// A way to read a file's name.
#[derive(Clone, Copy)]
pub struct NameMatch<'a> {
    /// The positions of its format and of its kind, which give the order of preference.
    rank: (usize, usize),
    pub kind: &'static FileKind,
    prefix: &'a str,
}

impl NameMatch<'_> {
    pub fn format(&self) -> &'static dyn RunFormat {
        formats::ALL[self.rank.0]
    }
}

/// All ways to read the name, the one with the shortest prefix first.
pub fn name_matches(plain_name: &str) -> Vec<NameMatch<'_>> {
    let mut matches = Vec::new();
    for (format_position, format) in formats::ALL.iter().enumerate() {
        for (kind_position, &kind) in format.file_kinds().iter().enumerate() {
            if let Some(prefix) = kind.prefix_of(plain_name) {
                let rank = (format_position, kind_position);
                matches.push(NameMatch { rank, kind, prefix });
            }
        }
    }
    matches.sort_by_key(|found| found.prefix.len());
    matches
}

/// The files of each prefix, by format in order of preference.
type Groups = BTreeMap<String, Vec<FormatFiles>>;

impl RunFolder {
    pub fn new(files: &[InputFile]) -> Self {
        let mut folder = Self::default();
        let names: Vec<_> = files.iter().map(InputFile::plain_name).collect();
        let mut groups = folder.group(files, &names);
        folder.note_traces(files, &names);
        join_ranks(&mut groups);

        let mut runs = BTreeMap::new();
        for (prefix, mut written) in groups {
            if let Some(process_count) = folder.drop_look_alikes(&prefix, &mut written) {
                runs.insert(prefix, (Run::new(written), process_count));
            }
        }
        folder.unread.extend(folder.unclaimed.iter().cloned());
        folder.unclaimed.retain(|file| {
            let name = file.plain_name();
            let owner = prefixes_in(&name).find(|prefix| runs.contains_key(*prefix));
            if let Some((run, _)) = owner.and_then(|prefix| runs.get_mut(prefix)) {
                run.siblings.push(file.clone());
            }
            owner.is_none()
        });
        for (prefix, (run, process_count)) in runs {
            let traces = folder.traces.get(&prefix);
            let first_trace = traces.and_then(|traces| traces.values().next());
            let share = |run| Arc::new(SharedRun::new(run, first_trace.map(InputFile::plain_name)));
            folder.runs.extend(run.split(process_count).map(share));
        }
        folder
    }

    /// Sorts the files by their names into groups, refusals and unclaimed files.
    fn group(&mut self, files: &[InputFile], names: &[String]) -> Groups {
        let matches: Vec<_> = names.iter().map(|name| name_matches(name)).collect();
        let unambiguous = matches.iter().filter(|matches| matches.len() == 1);
        let known_prefixes: BTreeSet<_> = unambiguous.map(|only| only[0].prefix).collect();

        let mut claimed = BTreeMap::new();
        for ((file, name), matches) in files.iter().zip(names).zip(&matches) {
            // `a_spm_counter_collection_trace.csv` is of the run `a`, unless there is an `a_spm`.
            let known = matches
                .iter()
                .rfind(|found| known_prefixes.contains(found.prefix));
            let Some(found) = known.or(matches.first()) else {
                self.unclaimed
                    .extend((!is_of_other_capture(file, name)).then(|| file.clone()));
                continue;
            };
            let parts = found.kind.merged_parts(name);
            if parts
                .iter()
                .any(|part| names.iter().any(|other| other.starts_with(part)))
            {
                let reason = "it repeats the files of each rank beside it, which are read instead. \
                              To convert it too, name it outright";
                self.refusals.push((file.path.clone(), reason.to_owned()));
                continue;
            }
            // Of a file and its gzipped copy, the first is the plain one.
            let (_, first) = claimed
                .entry((found.prefix, found.rank))
                .or_insert((found, file));
            if first.plain_name() != *name {
                self.unclaimed.push(file.clone());
            }
        }

        let mut groups = Groups::new();
        for (found, file) in claimed.into_values() {
            let written = groups.entry(found.prefix.to_owned()).or_default();
            let format = found.format();
            match written
                .last_mut()
                .filter(|last| last.format.source() == format.source())
            {
                Some(last) => last.files.files.push((found.kind, file.clone())),
                None => {
                    let files = RunFiles::of_one(found.prefix, found.kind, file);
                    written.push(FormatFiles { format, files });
                }
            }
        }
        // A supplement must not take a run's `capture_id` from the files of another format.
        for written in groups.values_mut() {
            written.sort_by_key(|written| written.files.has_only_supplements());
        }
        groups
    }

    fn note_traces(&mut self, files: &[InputFile], names: &[String]) {
        let named = files.iter().zip(names);
        let mut traces: Vec<_> = named
            .filter_map(|(file, name)| Some((trace_name(name)?, file)))
            .collect();
        traces.sort_by(|(a, _), (b, _)| a.cmp(b));
        for ((trace, _), file) in traces {
            let by_handle = self.traces.entry(trace.prefix).or_default();
            by_handle
                .entry(trace.agent_handle)
                .or_insert_with(|| file.clone());
        }
    }

    /// Drops the preferred files while they only have a run's names, as `test_results.json` does.
    /// Returns how many processes the next hold, or `None` if none are left.
    fn drop_look_alikes(&mut self, prefix: &str, written: &mut Vec<FormatFiles>) -> Option<usize> {
        // A name that starts with a pid is the profiler's, and that of one process.
        let is_named_after_pid = NamedProcess::pid_in(prefix).is_some();
        loop {
            let FormatFiles { format, files } = written.first()?;
            let file = files.main();
            if is_named_after_pid && file.fetch.is_some() {
                return Some(1);
            }
            let has_others = written.len() > 1;
            match format.count_processes(files) {
                Ok(count) => return Some(count),
                Err(Error::Input { reason, .. }) if has_others || !is_named_after_pid => {
                    if has_others || format.is_worth_mentioning(file) {
                        self.refusals.push((file.path.clone(), reason));
                    }
                    self.unread.push(file.clone());
                    written.remove(0);
                }
                // The conversion will report it.
                Err(_) => return Some(1),
            }
        }
    }
}

fn is_of_other_capture(file: &InputFile, plain_name: &str) -> bool {
    ui::wave_name(plain_name).is_some()
        || trace_name(plain_name).is_some()
        || code_object_name(plain_name).is_some()
        || has_archive_name(&file.path)
        || standalone::FORMATS
            .iter()
            .any(|format| (format.has_name)(file))
}

/// The prefixes of the runs that a file may be named after, the likeliest first. rocprofv3 starts
/// a name with the prefix, and rocprofiler-systems puts the pid before the extension.
fn prefixes_in(plain_name: &str) -> impl Iterator<Item = &str> {
    let leading = plain_name
        .rmatch_indices('_')
        .map(|(end, _)| &plain_name[..end]);
    let stem = plain_name.rsplit_once('.').map(|(stem, _)| stem);
    let trailing = stem.and_then(|stem| Some(stem.rsplit_once('-')?.1));
    // A merged database's whole name is its prefix.
    let logged = plain_name.strip_suffix("-wal");
    leading.chain(trailing).chain(logged)
}

/// Moves the files that are named after an MPI rank to the group that is named after their pid.
fn join_ranks(groups: &mut Groups) {
    let has = |written: &[FormatFiles], source: &str| {
        written
            .iter()
            .any(|written| written.format.source() == source)
    };
    let mut moves = Vec::new();
    for (rank, written) in &*groups {
        let [FormatFiles { format, files }] = written.as_slice() else {
            continue;
        };
        let Some(partner) = format.source_named_by_pid() else {
            continue;
        };
        let lacks_it = |other: &Vec<_>| has(other, partner) && !has(other, format.source());
        // The file is opened only if some group could take it.
        if groups.values().any(lacks_it)
            && let Some(pid) = format.recorded_pid(files).map(|pid| pid.to_string())
            && groups.get(&pid).is_some_and(|other| has(other, partner))
        {
            moves.push((rank.clone(), pid));
        }
    }
    for (rank, pid) in moves {
        let written = groups.remove(&rank).unwrap_or_default();
        groups.entry(pid).or_default().extend(written);
    }
}
