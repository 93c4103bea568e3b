//! The warnings of a conversion. Those that many captures share become one line with a count.

use std::collections::BTreeMap;

use super::text::{complain, count};
use crate::{Error, Outcome};

/// Of each capture's warnings. A folder without its wave files would give thousands.
const SHOWN_OF_A_CAPTURE: usize = 3;

/// Fewer are shown one by one.
const FOLDED_FROM: usize = 3;

#[derive(Default)]
pub struct Warnings(Vec<Warning>);

struct Warning {
    /// What `subject` is, such as "capture".
    noun: &'static str,
    subject: String,
    text: String,
}

impl Warnings {
    pub fn add(&mut self, noun: &'static str, subject: &str, text: &str) {
        self.0.push(Warning {
            noun,
            subject: subject.to_owned(),
            text: text.to_owned(),
        });
    }

    pub fn add_outcome(&mut self, outcome: &Outcome) {
        for text in outcome.warnings.iter().take(SHOWN_OF_A_CAPTURE) {
            self.add("capture", &outcome.name, text);
        }
        if let more @ 1.. = outcome.warnings.len().saturating_sub(SHOWN_OF_A_CAPTURE) {
            let text = format!("{more} more in the table `diagnostics`");
            self.add("capture", &outcome.name, &text);
        }
    }

    pub fn add_passed_over(&mut self, explanation: &Error) {
        match explanation {
            Error::Input { path, reason, .. } => self.add("path", path, reason),
            other => complain("warning", other),
        }
    }

    /// Prints them in the order of their subjects, each folded line in the place of its first.
    pub fn print(mut self) {
        self.0.sort_by(|a, b| a.subject.cmp(&b.subject));
        let kinds = Vec::from_iter(self.0.iter().map(|it| (it.noun, wording(&it.text))));
        let mut subjects = BTreeMap::<_, Vec<&str>>::new();
        for (warning, kind) in self.0.iter().zip(&kinds) {
            subjects.entry(kind).or_default().push(&warning.subject);
        }
        subjects.values_mut().for_each(Vec::dedup);
        for (warning, kind) in self.0.iter().zip(&kinds) {
            let (subject, text) = (&warning.subject, &warning.text);
            match subjects.get(kind).map(Vec::len) {
                Some(..FOLDED_FROM) => complain("warning", format_args!("{subject}: {text}")),
                Some(many) => {
                    let many = count(many as u64, warning.noun);
                    complain("warning", format_args!("{many}, such as {subject}: {text}"));
                    subjects.remove(kind);
                }
                None => {}
            }
        }
    }
}

/// The words that like warnings share: all but numbers, ids and paths, and plural endings.
fn wording(text: &str) -> Vec<&str> {
    let varies = |word: &str| word.contains(|c: char| c.is_ascii_digit() || c == '/');
    let words = text.split(' ').filter(|word| !varies(word));
    words.map(|word| word.trim_end_matches('s')).collect()
}
