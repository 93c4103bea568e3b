//! Numbers a wave's passes through a loop, and keeps only the instructions that will be listed.
//!
//! A pass runs from the head to the last instruction of the loop before the next head. So it holds
//! the functions that it calls, but not what an outer loop does between two visits.

use polars::prelude::PlSmallStr;

use crate::analysis::loops::Outline;

/// What is listed of a wave.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Whole,
    AllPasses,
    Pass(i64),
}

/// A row of the listing.
pub struct Execution {
    pub seq: i64,
    pub code_id: Option<i32>,
    pub category: PlSmallStr,
    pub iteration: Option<i64>,
    pub cycle: i64,
    pub idle_cycles: i64,
    pub stall_cycles: i64,
    pub duration_cycles: i64,
}

pub struct Excerpt<'a> {
    counted_loop: Option<&'a Outline>,
    part: Part,
    most_rows: usize,
    rows: Vec<Execution>,
    /// The rows from here on came after the loop's latest instruction. They belong to the pass only
    /// if another one follows before the next head.
    undecided: usize,
    iteration: Option<i64>,
    /// The least cycle of the part so far, kept or not.
    first_cycle: i64,
    /// The same with the undecided instructions.
    first_undecided_cycle: i64,
}

impl<'a> Excerpt<'a> {
    /// It keeps the first `most_rows` of `part`.
    pub fn new(counted_loop: Option<&'a Outline>, part: Part, most_rows: usize) -> Self {
        Self {
            counted_loop,
            part,
            most_rows,
            rows: Vec::new(),
            undecided: 0,
            iteration: None,
            first_cycle: i64::MAX,
            first_undecided_cycle: i64::MAX,
        }
    }

    /// Takes the wave's next instruction. It calls `row` only to keep it.
    pub fn add(&mut self, code_id: i64, cycle: i64, row: impl FnOnce() -> Execution) {
        if self
            .counted_loop
            .is_some_and(|it| it.head_code_id == code_id)
        {
            self.begin_pass();
        }
        let is_wanted = match self.part {
            Part::Whole => true,
            Part::AllPasses => self.iteration.is_some(),
            Part::Pass(wanted) => self.iteration == Some(wanted),
        };
        if !is_wanted {
            return;
        }
        self.first_undecided_cycle = self.first_undecided_cycle.min(cycle);
        if self.rows.len() < self.most_rows {
            self.rows.push(row());
        }
        if self.counted_loop.is_some_and(|it| it.holds(code_id)) {
            for row in &mut self.rows[self.undecided..] {
                row.iteration = self.iteration;
            }
            (self.undecided, self.first_cycle) = (self.rows.len(), self.first_undecided_cycle);
        }
    }

    fn begin_pass(&mut self) {
        self.rows.truncate(self.rows().len());
        (self.undecided, self.first_undecided_cycle) = (self.rows.len(), self.first_cycle());
        self.iteration = Some(self.passes());
    }

    /// Those that are listed if the wave ends here.
    pub fn rows(&self) -> &[Execution] {
        match self.part {
            Part::Whole => &self.rows,
            Part::AllPasses | Part::Pass(_) => &self.rows[..self.undecided],
        }
    }

    /// The cycle at which the part begins.
    pub fn first_cycle(&self) -> i64 {
        match self.part {
            Part::Whole => self.first_undecided_cycle,
            Part::AllPasses | Part::Pass(_) => self.first_cycle,
        }
    }

    /// How many the wave has begun.
    pub fn passes(&self) -> i64 {
        self.iteration.map_or(0, |last| last + 1)
    }
}
