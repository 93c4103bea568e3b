//! Selects captures: by the start of their id, by a part of their name, or by conditions.

use super::{Catalog, StoredCapture};
use crate::dataset::{Condition, TableFile};
use crate::schema::suggest;
use crate::{Error, Result, isa};

/// The most captures whose names an error lists.
const MOST_SUGGESTED: usize = 20;

impl Catalog {
    /// Keeps each capture whose id starts with, or whose name contains, one of `texts`.
    /// A text that selects nothing is an error.
    pub fn select(&self, texts: &[impl AsRef<str>]) -> Result<Self> {
        let texts: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
        let is_wanted = |id: &str, name: &str| texts.iter().any(|text| matches(id, name, text));
        let snapshot = &self.snapshot;
        let own_files = files_of_ids(&snapshot.capture_files, &texts);
        let selected = match own_files.filter(|_| self.selection.is_none()) {
            Some(files) => snapshot.read(&[files], &is_wanted)?.captures,
            None => self
                .only(|one| is_wanted(&one.id, &one.name))?
                .captures()?
                .to_vec(),
        };
        for text in texts {
            if !selected.iter().any(|one| matches(&one.id, &one.name, text)) {
                return Err(no_such_capture(text, self.captures()?));
            }
        }
        Ok(self.of(selected))
    }

    /// Keeps the captures for which all `conditions` hold. It is an error if there is none, or if no
    /// capture has a condition's key.
    pub fn filter(&self, conditions: &[Condition]) -> Result<Self> {
        if conditions.is_empty() {
            return Ok(self.clone());
        }
        let mut kept = self.captures()?.to_vec();
        if !kept.is_empty() {
            let labels = self.labels()?;
            for condition in conditions {
                let values = labels.values(condition.key())?;
                let holds = |value: Option<&String>| match value {
                    Some(symbol) if condition.key() == "kernel" => {
                        condition.holds_for_names(&[symbol, &isa::demangle(symbol)])
                    }
                    value => condition.holds(value.map(String::as_str)),
                };
                kept.retain(|capture| holds(values.get(&capture.id)));
            }
        }
        if kept.is_empty() {
            let all: Vec<_> = conditions.iter().map(|one| format!("`{one}`")).collect();
            return Err(Error::Query(format!(
                "no capture has {}. List the values with --sql 'SELECT DISTINCT key, value FROM \
                labels'",
                all.join(" and ")
            )));
        }
        Ok(self.of(kept))
    }

    /// The captures that `text` selects, where a user means just one.
    ///
    /// A whole id, folder or file name wins over a part of one, whatever its captures hold and
    /// whether they are selected. So `v1` never means `v10` in a dataset that has both.
    pub(crate) fn captures_named(&self, text: &str) -> Result<Vec<StoredCapture>> {
        let mut captures = self.select(&[text])?.captures()?.to_vec();
        let is_whole = |one: &StoredCapture| one.id == text || has_whole_part(&one.name, text);
        if captures.iter().any(is_whole) {
            captures.retain(is_whole);
        } else if self.snapshot.census()?.captures.iter().any(is_whole) {
            return Err(Error::Query(format!(
                "`{text}` names a capture that --capture or --where leaves out"
            )));
        }
        Ok(captures)
    }

    /// Those of [`Self::captures_named`] that have waves and code.
    pub(crate) fn traces_named(&self, text: &str) -> Result<Vec<StoredCapture>> {
        // A run's other files lie in the same folder as its trace, and so match the same names.
        let mut traces = self.captures_named(text)?;
        traces.retain(StoredCapture::has_waves_and_code);
        Ok(traces)
    }
}

/// Whether `text` is one or more whole parts of a capture's name. A file's ending may be left out.
fn has_whole_part(name: &str, text: &str) -> bool {
    let (name, start) = (format!("/{name}"), format!("/{}", text.trim_matches('/')));
    name.match_indices(&start).any(|(at, _)| {
        let rest = &name[at + start.len()..];
        let is_ending = |ending: &str| ending.chars().all(|c| c.is_ascii_alphabetic() || c == '.');
        rest.is_empty() || rest.starts_with('/') || rest.starts_with('.') && is_ending(rest)
    })
}

fn matches(id: &str, name: &str, text: &str) -> bool {
    id.starts_with(text) || name.contains(text)
}

/// The files of `captures` that `texts` name in a single dataset, if all are whole ids. No others
/// need reading then.
fn files_of_ids(partitions: &[Vec<TableFile>], texts: &[&str]) -> Option<Vec<TableFile>> {
    let [files] = partitions else {
        return None;
    };
    let file_of = |&text| {
        files
            .iter()
            .find(|file| file.capture_id.as_deref() == Some(text))
    };
    texts.iter().map(|text| file_of(text).cloned()).collect()
}

fn no_such_capture(text: &str, all: &[StoredCapture]) -> Error {
    let hint = match all.len() {
        0 => "The dataset is empty".to_owned(),
        1..=MOST_SUGGESTED => suggest(text, all.iter().map(|capture| capture.name.as_str())),
        _ => "List them with --sql 'SELECT capture_id, name FROM captures'".to_owned(),
    };
    Error::Query(format!(
        "no capture has an id that starts with, or a name that contains, `{text}`. {hint}"
    ))
}
