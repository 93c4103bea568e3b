//! Counts the records that a run holds but that have no table, so that none is dropped in silence.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use crate::model::Diagnostic;

/// The names come from the file, so their number is bounded. Further ones are counted together.
const MAX_NAMES: usize = 64;
const MAX_NAME_CHARS: usize = 64;

/// What the profilers' names for lists, tables and categories stand for. The first match counts.
const TOPICS: [(&[&str], &str); 9] = [
    (&["pc_sampl"], "PC samples"),
    (&["marker", "roctx"], "ranges and marks"),
    (&["region"], "API calls and ranges"),
    (&["api"], "API calls"),
    (&["memory_copy"], "memory copies"),
    (&["alloc", "scratch", "[memory]"], "memory allocations"),
    (&["memset"], "memory fills"),
    (&["kernel_dispatch"], "dispatches"),
    (&["counter"], "counter values"),
];
const UNKNOWN_TOPIC: &str = "records";

fn topic(name: &str) -> &'static str {
    let name = name.to_ascii_lowercase();
    let found = TOPICS
        .iter()
        .find(|(parts, _)| parts.iter().any(|part| name.contains(part)));
    found.map_or(UNKNOWN_TOPIC, |&(_, topic)| topic)
}

/// What the rows of one of rocprofv3's CSV files are. `None` for its summaries and other files.
pub fn topic_of_csv(plain_name: &str) -> Option<&'static str> {
    let stem = plain_name.strip_suffix(".csv")?;
    if stem.contains("pc_sampling_") {
        return Some(topic("pc_sampling"));
    }
    // Only the last two words count, since the prefix is the user's text.
    let stem = stem.strip_suffix("_trace")?;
    let start = stem.rmatch_indices('_').nth(1).map_or(0, |(at, _)| at);
    Some(topic(&stem[start..]))
}

/// The diagnostic for one unread record.
pub fn records(what: impl Display) -> Diagnostic {
    Diagnostic::warning("not_read", format!("{what} are not read"))
}

/// How many records of each name were not read.
#[derive(Default)]
pub struct UnreadCounts(BTreeMap<String, usize>);

impl UnreadCounts {
    /// `name` is the profiler's own for the list, table or category.
    pub fn add(&mut self, name: &str, count: usize) {
        if let Some(known) = self.0.get_mut(name) {
            *known += count;
        } else if count > 0 {
            let name = if self.0.len() < MAX_NAMES {
                name
            } else {
                "others"
            };
            let name = name.chars().take(MAX_NAME_CHARS).collect();
            *self.0.entry(name).or_default() += count;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.iter().map(|(name, &count)| (name.as_str(), count))
    }

    /// The kinds of record in words, with those of other files. `None` if all were read.
    pub fn topics(&self, of_other_files: impl Iterator<Item = &'static str>) -> Option<String> {
        let mut topics: BTreeSet<_> = self.0.keys().map(|name| topic(name)).collect();
        topics.extend(of_other_files);
        let others = topics
            .remove(UNKNOWN_TOPIC)
            .then_some("records of other kinds");
        let topics: Vec<_> = topics.into_iter().chain(others).collect();
        (!topics.is_empty()).then(|| topics.join(", "))
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let describe = |(name, &count): (&String, &usize)| {
            records(format_args!("{} ({name})", topic(name))).times(count)
        };
        self.0.iter().map(describe).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_does_not_change_what_a_csv_file_holds() {
        assert_eq!(
            topic_of_csv("marker_test_hip_api_trace.csv"),
            Some("API calls")
        );
        assert_eq!(
            topic_of_csv("api_memory_copy_trace.csv"),
            Some("memory copies")
        );
        assert_eq!(topic_of_csv("1_hip_api_stats.csv"), None);
    }

    #[test]
    fn names_past_the_limit_keep_their_count() {
        let mut unread = UnreadCounts::default();
        (0..1000).for_each(|number| unread.add(&number.to_string(), 2));
        let diagnostics = unread.diagnostics();
        assert_eq!(diagnostics.len(), MAX_NAMES + 1);
        assert_eq!(diagnostics.iter().map(|note| note.count).sum::<i64>(), 2000);
    }
}
