//! The files that a profiled process leaves, and their names.

use std::path::Path;

use crate::model::{Diagnostic, InputFile};

/// One of the files that a format writes for a process.
#[derive(Debug, PartialEq, Eq)]
pub struct FileKind {
    /// The first pattern that matches counts.
    pub names: &'static [NamePattern],
    pub id_role: IdRole,
}

/// How a name, in lower case, holds the prefix that the files of one process share.
#[derive(Debug, PartialEq, Eq)]
pub enum NamePattern {
    /// The prefix comes first. rocprofv3 puts the pid there, or what the user chose.
    EndsWith(&'static str),
    /// The prefix lies in between. rocprofiler-systems puts the pid or the rank there.
    Surrounds(&'static str, &'static str),
    /// Any name with this extension. The whole name is the prefix.
    Extension(&'static str),
    /// The file `name` belongs to the files with this prefix.
    Companion {
        name: &'static str,
        prefix: &'static str,
    },
    /// The file `name` repeats the files whose names start with one of `parts`.
    Merged {
        name: &'static str,
        parts: &'static [&'static str],
    },
}

/// The part that a file has in its run's `capture_id`. An input keeps its id for ever, so this
/// never changes for a kind, and a kind that joins a released format is a `Supplement`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdRole {
    /// Its content always counts.
    Primary,
    /// It is the same for all runs on a machine, so it counts only without a primary file.
    Machine,
    /// It counts only if the run has no other kind of file.
    Supplement,
    /// A supplement that stands for its whole run when it is named outright, as it did in the
    /// release that could not read it.
    Sibling,
}

impl FileKind {
    /// The prefix of a file of this kind, or `None` if the name is another kind's.
    pub fn prefix_of<'a>(&self, plain_name: &'a str) -> Option<&'a str> {
        let trim = |prefix: &'a str| prefix.trim_matches(['_', '-']);
        self.names.iter().find_map(|pattern| match *pattern {
            NamePattern::EndsWith(end) => plain_name.strip_suffix(end).map(trim),
            NamePattern::Surrounds(start, end) => {
                plain_name.strip_prefix(start)?.strip_suffix(end).map(trim)
            }
            NamePattern::Extension(end) => plain_name.ends_with(end).then_some(plain_name),
            NamePattern::Companion { name, prefix } => (plain_name == name).then_some(prefix),
            NamePattern::Merged { name, .. } => (plain_name == name).then_some(plain_name),
        })
    }

    /// How the names of the files start that this one was merged from. Empty for other files.
    pub fn merged_parts(&self, plain_name: &str) -> &'static [&'static str] {
        let parts = self.names.iter().find_map(|pattern| match *pattern {
            NamePattern::Merged { name, parts } if name == plain_name => Some(parts),
            _ => None,
        });
        parts.unwrap_or_default()
    }
}

/// The files that one process wrote in one format.
#[derive(Clone, Debug)]
pub struct RunFiles {
    pub prefix: String,
    /// In the order of the format's kinds, each kind at most once. Never empty.
    pub files: Vec<(&'static FileKind, InputFile)>,
    /// The process's position, if the files hold several.
    pub process: usize,
}

impl RunFiles {
    pub fn of_one(prefix: &str, kind: &'static FileKind, file: &InputFile) -> Self {
        Self {
            prefix: prefix.to_owned(),
            files: vec![(kind, file.clone())],
            process: 0,
        }
    }

    pub fn main(&self) -> &InputFile {
        &self.files[0].1
    }

    pub fn get(&self, kind: &FileKind) -> Option<&InputFile> {
        let found = self.files.iter().find(|(own, _)| *own == kind);
        found.map(|(_, file)| file)
    }

    pub fn iter(&self) -> impl Iterator<Item = &InputFile> {
        self.files.iter().map(|(_, file)| file)
    }

    pub fn with_role(&self, id_role: IdRole) -> impl Iterator<Item = &InputFile> {
        let found = self
            .files
            .iter()
            .filter(move |(kind, _)| kind.id_role == id_role);
        found.map(|(_, file)| file)
    }

    pub fn without_siblings(&self) -> impl Iterator<Item = &InputFile> {
        let others = self
            .files
            .iter()
            .filter(|(kind, _)| kind.id_role != IdRole::Sibling);
        others.map(|(_, file)| file)
    }

    /// The files whose names and sizes give the run's fingerprint and shard. Those stay as in the
    /// release that read no siblings, so siblings count only if there is nothing else.
    pub fn fingerprinted(&self) -> Vec<&InputFile> {
        let others = Vec::from_iter(self.without_siblings());
        if others.is_empty() {
            self.iter().collect()
        } else {
            others
        }
    }

    pub fn has_only_supplements(&self) -> bool {
        let is_supplement = |role| matches!(role, IdRole::Supplement | IdRole::Sibling);
        self.files
            .iter()
            .all(|(kind, _)| is_supplement(kind.id_role))
    }
}

/// What a path says of a process, if it has rocprofv3's default layout `<host>/<pid>_<kind>`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NamedProcess {
    pub pid: Option<i32>,
    pub host: Option<String>,
}

impl NamedProcess {
    pub fn new(prefix: &str, folder: Option<&Path>) -> Self {
        let pid = Self::pid_in(prefix);
        let is_pass = |name: &str| name.starts_with("pmc_") || name.starts_with("pass_");
        let host = folder
            .and_then(|folder| folder.file_name()?.to_str())
            .filter(|name| pid.is_some() && !is_pass(name));
        Self {
            pid,
            host: host.map(str::to_owned),
        }
    }

    pub fn pid_in(prefix: &str) -> Option<i32> {
        prefix.parse().ok().filter(|&pid| pid > 0)
    }

    /// For a capture whose host is this one's.
    pub fn guessed_host_note() -> Diagnostic {
        Diagnostic::info(
            "guessed_host",
            "no file records the host, so it is guessed from the folder's name, as in rocprofv3's \
             default layout <host>/<pid>_*",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_pattern_gives_the_prefix() {
        let kind = FileKind {
            names: &[
                NamePattern::EndsWith("results.db"),
                NamePattern::Surrounds("rocpd", ".db"),
                NamePattern::Extension(".db"),
            ],
            id_role: IdRole::Primary,
        };
        let names = ["my_run_results.db", "rocpd-41.db", "all.db", "results.csv"];
        assert_eq!(
            names.map(|name| kind.prefix_of(name)),
            [Some("my_run"), Some("41"), Some("all.db"), None]
        );
    }

    #[test]
    fn only_the_default_layout_names_a_host() {
        let named = |prefix, folder| {
            let process = NamedProcess::new(prefix, Some(Path::new(folder)));
            (process.pid, process.host)
        };
        assert_eq!(
            named("4100", "out/pmc_2/node7"),
            (Some(4100), Some("node7".into()))
        );
        assert_eq!(named("4100", "out/pmc_2"), (Some(4100), None));
        assert_eq!(named("gemm", "out"), (None, None));
        assert_eq!(named("0", "ranks"), (None, None));
    }
}
