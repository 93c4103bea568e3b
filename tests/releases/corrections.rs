//! The figures that a release got wrong. Nothing else may differ from what it did.

use serde_json::Value;

pub struct Correction {
    pub release: &'static str,
    /// What was wrong, and how the right value is known.
    pub reason: &'static str,
    /// The commands that it concerns, word for word as `records.json` has them.
    /// `DATASET/TABLE` stands for the rows that converting the inputs again must give.
    pub subjects: &'static [&'static str],
    /// Writes the right values into a command's record, or into a table's list of rows.
    pub correct: fn(subject: &str, frozen: &mut Value),
}

pub const CORRECTIONS: &[Correction] = &[];
