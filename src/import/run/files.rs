//! The files that a profiled process leaves, and their names.

use std::collections::BTreeMap;
use std::path::Path;

use crate::model::InputFile;

/// In order of preference, since a process can write the same records in several formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Rocpd,
    Json,
    KernelTrace,
    Counters,
    AgentInfo,
    Perfetto,
}

impl Kind {
    /// The `source` of a capture that is read from such a file.
    pub fn source(self) -> &'static str {
        match self {
            Self::Rocpd => "rocpd",
            Self::Json => "json",
            Self::KernelTrace | Self::Counters | Self::AgentInfo => "csv",
            Self::Perfetto => "perfetto",
        }
    }
}

/// rocprofv3 puts the pid, or what the user chose, in front.
const SUFFIXES: [(&str, Kind); 6] = [
    ("results.db", Kind::Rocpd),
    ("results.json", Kind::Json),
    ("kernel_trace.csv", Kind::KernelTrace),
    ("counter_collection.csv", Kind::Counters),
    ("agent_info.csv", Kind::AgentInfo),
    ("results.pftrace", Kind::Perfetto),
];

/// rocprofiler-systems puts the pid or the rank in between.
const FRAMES: [(&str, &str, Kind); 3] = [
    ("rocpd", ".db", Kind::Rocpd),
    ("perfetto-trace", ".proto", Kind::Perfetto),
    ("perfetto-trace", ".pftrace", Kind::Perfetto),
];

/// What a file is by its name, and the part of the name that the files of one process share.
pub fn classify(plain_name: &str) -> Option<(Kind, &str)> {
    let suffixed = SUFFIXES
        .iter()
        .find_map(|&(suffix, kind)| Some((kind, plain_name.strip_suffix(suffix)?)));
    let framed = |&(start, end, kind): &(&str, &str, Kind)| {
        Some((kind, plain_name.strip_prefix(start)?.strip_suffix(end)?))
    };
    let (kind, prefix) = suffixed.or_else(|| FRAMES.iter().find_map(framed))?;
    Some((kind, prefix.trim_matches(['_', '-'])))
}

/// The files of one process.
#[derive(Clone, Debug)]
pub struct Run {
    pub prefix: String,
    /// Never empty.
    pub files: BTreeMap<Kind, InputFile>,
    /// Its position in a file that can hold several, if that file was looked into.
    pub process: Option<usize>,
}

impl Run {
    pub fn file(&self, kind: Kind) -> Option<&InputFile> {
        self.files.get(&kind)
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.files.values().any(|file| file.path == path)
    }

    /// The file that comes first in the order of preference.
    pub fn main(&self) -> (Kind, &InputFile) {
        let (&kind, file) = self
            .files
            .first_key_value()
            .expect("a run is made from a file");
        (kind, file)
    }

    /// The files of the preferred format.
    pub fn files_read(&self) -> impl Iterator<Item = (Kind, &InputFile)> {
        let source = self.main().0.source();
        self.files
            .iter()
            .map(|(&kind, file)| (kind, file))
            .filter(move |(kind, _)| kind.source() == source)
    }
}

/// The pid and host that rocprofv3's default layout, `<host>/<pid>_<kind>`, spells out.
pub fn named_process(prefix: &str, folder: Option<&Path>) -> (Option<i32>, Option<String>) {
    let pid = prefix.parse().ok().filter(|&pid| pid > 0);
    let is_pass = |name: &&str| {
        ["pmc_", "pass_"]
            .iter()
            .any(|start| name.starts_with(start))
    };
    let host = folder
        .and_then(|folder| folder.file_name()?.to_str())
        .filter(|name| pid.is_some() && !is_pass(name));
    (pid, host.map(str::to_owned))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_formats_of_one_process_share_a_prefix() {
        let names = [
            "my_run_results.db",
            "my_run_counter_collection.csv",
            "rocpd-41.db",
            "perfetto-trace-41.proto",
        ];
        assert_eq!(
            names.map(|name| classify(name).unwrap().1),
            ["my_run", "my_run", "41", "41"]
        );
        assert_eq!(
            ["kernel_stats.csv", "api.proto", "result.db"].map(classify),
            [None; 3]
        );
    }

    #[test]
    fn only_the_default_layout_names_a_host() {
        let named = |prefix, folder| named_process(prefix, Some(Path::new(folder)));
        assert_eq!(
            named("4100", "out/pmc_2/node7"),
            (Some(4100), Some("node7".into()))
        );
        assert_eq!(named("4100", "out/pmc_2"), (Some(4100), None));
        assert_eq!(
            [named("gemm", "out"), named("0", "ranks")],
            [(None, None), (None, None)]
        );
    }
}
