//! Gives each record of a wave its instruction, and works out what only the code can tell: the waits, the width of
//! scaled MFMAs, and gfx12's barrier waits.

mod program;
#[cfg(test)]
mod tests;
mod timing;
mod waits;
mod walk;

use std::ops::AddAssign;

pub use program::{Cursor, Program, Site};
use waits::Waits;
use walk::Walk;

use super::{Header, Pc, TracedWave};
use crate::isa::Kind;
use crate::model::{Category, Wave};

/// How well some waves fitted their code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub placed: usize,
    /// Instruction records left without an address, for whatever reason.
    pub unplaced: usize,
    /// Records that did not fit the instruction they met.
    pub misses: usize,
    /// Misses that could not be repaired.
    pub stops: usize,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.placed += other.placed;
        self.unplaced += other.unplaced;
        self.misses += other.misses;
        self.stops += other.stops;
    }
}

/// Fills in `code_id` and `waits`. `locate` finds the addresses that the trace states in `program`.
pub fn stitch(program: &Program, header: Header, traced: TracedWave, locate: impl Fn(Pc) -> Cursor) -> (Wave, Tally) {
    let TracedWave { mut wave, anchors, complete, lost_from, .. } = traced;
    let records = &mut wave.instructions;
    // A trace can stop between an instruction's issue and the token that says what it was.
    let known = records.category.iter().rposition(|&category| category != Category::NONE).map_or(0, |last| last + 1);
    let mut cursors = vec![Cursor::NOWHERE; records.len()];
    let mut walk = Walk {
        program,
        header,
        complete: complete && known == records.len(),
        categories: &mut records.category[..known],
        cursors: &mut cursors,
        exchanged: Vec::new(),
        barrier_waits: Vec::new(),
        tally: Tally::default(),
    };

    let lost_from = lost_from.unwrap_or(usize::MAX);
    let mut cursor = Cursor::NOWHERE;
    for (number, anchor) in anchors.iter().enumerate() {
        let end = anchors.get(number + 1).map_or(known, |next| next.index.min(known));
        let start = anchor.index.min(end);
        let loss = lost_from.clamp(start, end);
        cursor = match anchor.pc {
            Some(pc) => locate(pc),
            None if walk.confirms(start..loss, cursor) || start == loss => cursor,
            None => Cursor::NOWHERE,
        };
        if start < loss {
            cursor = walk.follow(start..loss, cursor);
        }
        if loss < end {
            cursor = if walk.confirms(loss..end, cursor) { walk.follow(loss..end, cursor) } else { Cursor::NOWHERE };
        }
    }

    let Walk { exchanged, barrier_waits, mut tally, .. } = walk;
    timing::exchange(&mut wave.instructions, &exchanged);
    timing::insert_barrier_waits(&mut wave, &mut cursors, barrier_waits);
    tally += apply(program, &cursors, &mut wave);
    (wave, tally)
}

/// Turns cursors into code ids, and gives each instruction its effect.
fn apply(program: &Program, cursors: &[Cursor], wave: &mut Wave) -> Tally {
    let (mut unplaced, mut suspensions) = (0, 0);
    let mut waits = Waits::default();
    let mut scaled = Vec::new();
    let records = &mut wave.instructions;
    for (index, (&cursor, code_id)) in cursors.iter().zip(&mut records.code_id).enumerate() {
        let step = program.step(cursor);
        *code_id = step.code_id;
        if step.has_effect {
            waits.execute(step.code_id, program.effects[cursor.0 as usize]);
        } else if step.kind == Kind::ScaledMfma {
            scaled.push(index);
        } else if cursor == Cursor::NOWHERE && records.category[index] == Category::CONTEXT {
            suspensions += 1;
        } else if cursor == Cursor::NOWHERE {
            unplaced += 1;
            waits.lose_track();
        }
    }
    wave.waits = waits.finish();
    timing::widen_scaled_mfmas(wave, &scaled);
    Tally { placed: cursors.len() - unplaced - suspensions, unplaced, ..Tally::default() }
}
