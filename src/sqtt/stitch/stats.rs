//! How well waves fitted their code.

use std::ops::AddAssign;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StitchStats {
    pub placed: usize,
    /// Instruction records left without an address, for whatever reason.
    pub unplaced: usize,
    /// Records that did not fit the instruction they met.
    pub misses: usize,
    /// Misses that could not be repaired.
    pub stops: usize,
}

impl AddAssign for StitchStats {
    fn add_assign(&mut self, other: Self) {
        self.placed += other.placed;
        self.unplaced += other.unplaced;
        self.misses += other.misses;
        self.stops += other.stops;
    }
}
