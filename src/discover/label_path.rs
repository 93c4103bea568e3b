//! Labels from the names of the folders that a capture lies in.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use super::capture::Capture;
use crate::{Error, Result};

/// A pattern such as `{date}/*/gemm-{config}`, which takes labels from a capture's path.
///
/// It is matched against the path below the capture's input, from the start, and the path may go
/// on. `{key}` takes a folder's name or a part of it, and `*` skips one. Where a name can be split
/// in several ways, earlier parts take as little as they can.
#[derive(Clone, Debug)]
pub struct LabelPath {
    pattern: String,
    steps: Vec<Step>,
}

/// The pattern for one name.
#[derive(Clone, Debug)]
struct Step {
    prefix: String,
    wildcards: Vec<Wildcard>,
}

#[derive(Clone, Debug)]
struct Wildcard {
    /// `None` for `*`.
    key: Option<String>,
    /// The text that follows. Only the last one's may be empty.
    until: String,
}

impl LabelPath {
    /// The labels of a capture, or `None` if its path does not match.
    pub fn labels(&self, capture: &Capture) -> Option<BTreeMap<String, String>> {
        let is_folder = capture.files.trace().is_some_and(|it| it.ui.is_some());
        self.labels_in(capture.name(), is_folder)
    }

    /// `name` starts with the last component of the input.
    pub(crate) fn labels_in(
        &self,
        name: &str,
        is_folder: bool,
    ) -> Option<BTreeMap<String, String>> {
        let mut names = name.split('/').skip(1).peekable();
        let mut labels = BTreeMap::new();
        for step in &self.steps {
            let name = names.next()?;
            // A pattern that is one folder too long must not take a file's name for a label.
            if names.peek().is_none() && !is_folder && !step.has_text() {
                return None;
            }
            step.read(name, &mut labels)?;
        }
        Some(labels)
    }

    /// The warning for a capture whose path does not match.
    pub fn mismatch(&self) -> String {
        format!(
            "its path below the input does not match --label-path {}, so it gets no labels from it",
            self.pattern
        )
    }
}

impl Step {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let (prefix, mut rest) = split_text(text);
        let mut wildcards = Vec::<Wildcard>::new();
        while !rest.is_empty() {
            if wildcards.last().is_some_and(|last| last.until.is_empty()) {
                return Err("it needs text between two of `{key}` and `*`");
            }
            let (key, after) = match rest.strip_prefix('*') {
                Some(after) => (None, after),
                None => {
                    let inner = rest.strip_prefix('{').and_then(|it| it.split_once('}'));
                    let (key, after) = inner.ok_or("its braces do not pair up")?;
                    if key.is_empty() || key.contains(['{', '*', '=']) || key.trim() != key {
                        return Err("a key is a plain word in braces");
                    }
                    (Some(key.to_owned()), after)
                }
            };
            let until;
            (until, rest) = split_text(after);
            wildcards.push(Wildcard { key, until });
        }
        match text.is_empty() {
            true => Err("it has an empty name. It starts below the input, without a slash"),
            false => Ok(Self { prefix, wildcards }),
        }
    }

    fn has_text(&self) -> bool {
        !self.prefix.is_empty() || self.wildcards.iter().any(|it| !it.until.is_empty())
    }

    fn read(&self, name: &str, labels: &mut BTreeMap<String, String>) -> Option<()> {
        let mut rest = name.strip_prefix(&self.prefix)?;
        for (index, Wildcard { key, until }) in self.wildcards.iter().enumerate() {
            // A label is never empty.
            let least = match key {
                Some(_) => rest.chars().next()?.len_utf8(),
                None => 0,
            };
            let length = match index + 1 == self.wildcards.len() {
                true => rest[least..].strip_suffix(until)?.len(),
                false => rest[least..].find(until)?,
            };
            let (value, after) = rest.split_at(least + length);
            labels.extend(key.clone().map(|key| (key, value.to_owned())));
            rest = &after[until.len()..];
        }
        rest.is_empty().then_some(())
    }
}

/// The plain text at the start, and the rest.
fn split_text(pattern: &str) -> (String, &str) {
    let (text, rest) = pattern.split_at(pattern.find(['{', '}', '*']).unwrap_or(pattern.len()));
    (text.to_owned(), rest)
}

impl FromStr for LabelPath {
    type Err = Error;

    fn from_str(pattern: &str) -> Result<Self> {
        let refusal = |reason: &str| {
            Error::Usage(format!(
                "`{pattern}` is not a pattern such as '{{date}}/*/{{config}}': {reason}"
            ))
        };
        let steps = pattern.trim_end_matches('/').split('/').map(Step::parse);
        let steps: Vec<_> = steps.collect::<Result<_, _>>().map_err(refusal)?;
        let wildcards = steps.iter().flat_map(|step| &step.wildcards);
        let keys = Vec::from_iter(wildcards.flat_map(|wildcard| &wildcard.key));
        if keys.is_empty() {
            return Err(refusal("it has no key"));
        }
        if BTreeSet::from_iter(&keys).len() < keys.len() {
            return Err(refusal("it has a key twice"));
        }
        Ok(Self {
            pattern: pattern.to_owned(),
            steps,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values in the order of their keys, for a capture that is a file.
    fn values(pattern: &str, name: &str) -> Option<String> {
        let labels = pattern.parse::<LabelPath>().unwrap().labels_in(name, false);
        Some(Vec::from_iter(labels?.into_values()).join(" "))
    }

    #[test]
    fn keys_take_names_or_parts_of_them() {
        assert_eq!(values("{a}/*/{b}/", "in/1/2/3/4/f").unwrap(), "1 3");
        assert_eq!(values("n{a}-{b}", "in/n-é-2-3/f").unwrap(), "-é 2-3");
        assert_eq!(values("*_{a}.rgp", "in/x_y.rgp.rgp").unwrap(), "y.rgp");
        for pattern in ["{a}/{b}", "{a}/*/*", "x{a}", "{a}x", "run{a}", "ru/{a}.db"] {
            assert_eq!(values(pattern, "in/run/f.db"), None, "{pattern}");
        }
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for pattern in [
            "", "a/*", "{a", "a}", "{}", "{a}{b}", "**/{a}", "/{a}", "{a}/{a}",
        ] {
            assert!(pattern.parse::<LabelPath>().is_err(), "{pattern}");
        }
    }
}
