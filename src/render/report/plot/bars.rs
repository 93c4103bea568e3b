//! Rows of events on a time axis: a wave's instructions, or a run's kernels, copies and calls.

use rustc_hash::FxHashMap;
use serde::Serialize;

#[derive(Serialize)]
pub struct Bars {
    pub kinds: Vec<BarKind>,
    pub rows: Vec<BarRow>,
    /// The `code_id` with which an iteration of the main loop begins.
    pub loop_head: Option<i64>,
}

/// What several bars have in common.
#[derive(Clone, Serialize)]
pub struct BarKind {
    pub label: String,
    pub colour: &'static str,
    /// It occupies no unit, however its cycles are divided, and so is drawn low.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub holds: bool,
}

/// Bars by their start, as a list for each field. A list is empty where it does not apply.
#[derive(Default, Serialize)]
pub struct BarRow {
    label: String,
    /// Each counts from the one before.
    starts: Vec<i64>,
    lengths: Vec<i64>,
    /// Positions in [`Bars::kinds`].
    kinds: Vec<usize>,
    /// Of instructions: the cycles before the issue, and the `code_id` or -1.
    pub stalls: Vec<i64>,
    pub codes: Vec<i64>,
    /// Of a run's events: how many a bar stands for, and the time that they fill.
    pub counts: Vec<i64>,
    pub filled: Vec<i64>,
    #[serde(skip)]
    last_start: i64,
}

impl BarRow {
    pub fn new(label: String) -> Self {
        Self {
            label,
            ..Self::default()
        }
    }

    pub fn push(&mut self, start: i64, length: i64, kind: usize) {
        self.starts.push(start.saturating_sub(self.last_start));
        self.lengths.push(length);
        self.kinds.push(kind);
        self.last_start = start;
    }
}

/// Numbers the distinct names that it is given, from 0.
#[derive(Default)]
pub struct Names {
    numbers: FxHashMap<String, usize>,
    pub list: Vec<String>,
}

impl Names {
    pub fn number(&mut self, name: &str) -> usize {
        if let Some(&number) = self.numbers.get(name) {
            return number;
        }
        self.numbers.insert(name.to_owned(), self.list.len());
        self.list.push(name.to_owned());
        self.list.len() - 1
    }
}
