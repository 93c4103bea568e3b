//! Counts what a file holds beyond what this release reads, as files of a newer profiler may.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::IgnoredAny;

use crate::model::Diagnostic;

/// A diagnostic names at most this many keys, with at most this many characters of each.
const MAX_NAMES: usize = 8;
const MAX_NAME_CHARS: usize = 60;

/// The keys of a JSON object that have no field of their own.
pub type OtherKeys = BTreeMap<String, IgnoredAny>;

#[derive(Clone, Debug, Default)]
pub struct UnreadValues {
    names: BTreeSet<String>,
    count: usize,
}

impl UnreadValues {
    /// Those of `keys` that are not known to be `redundant`.
    pub fn among(keys: &OtherKeys, redundant: &[&str]) -> Self {
        let mut unread = Self::default();
        for key in keys.keys().filter(|key| !redundant.contains(&key.as_str())) {
            unread.add_key(key, 1);
        }
        unread
    }

    pub fn add_key(&mut self, key: &str, count: usize) {
        self.add(&format!("`{key:.MAX_NAME_CHARS$}`"), count);
    }

    /// Counts fields at the ends of rows, which have no names.
    pub fn add_fields(&mut self, count: usize) {
        self.add("further fields of rows", count);
    }

    pub fn add(&mut self, what: &str, count: usize) {
        self.count += count;
        if count > 0 && self.names.len() < MAX_NAMES && !self.names.contains(what) {
            self.names.insert(what.to_owned());
        }
    }

    /// `None` if everything was read.
    pub fn diagnostic(&self) -> Option<Diagnostic> {
        (self.count > 0).then(|| {
            let names = Vec::from_iter(self.names.iter().map(String::as_str)).join(", ");
            let message = format!("this release does not read these values: {names}");
            Diagnostic::info("unread_values", message).times(self.count)
        })
    }
}
