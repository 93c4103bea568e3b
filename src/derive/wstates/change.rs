//! A wave's change of state in two bytes: its place in a window of time, and the lane entered.
//!
//! The lane left is the one that the change before entered, so each wave's changes in a window
//! follow a mark that says where it came from.

use crate::model::WaveState;

pub const WINDOW_BITS: u32 = 13;
pub const WINDOW: usize = 1 << WINDOW_BITS;

/// States 1 to 4 are counted. Lane 0 takes the others, so that no loop has to branch on the state.
pub const LANES: usize = 5;

/// The lane bits of a mark. No lane has this number.
const MARK: u16 = 7;

pub type PackedChange = [u8; 2];

pub fn lane(state: WaveState) -> usize {
    if state.0 <= WaveState::STALL.0 {
        state.0.into()
    } else {
        0
    }
}

/// The mark before a wave's changes in a window, with the lane that it was in.
pub fn coming_from(lane: usize) -> PackedChange {
    ((lane as u16) << 3 | MARK).to_le_bytes()
}

/// The change of a wave into `lane` at `cycle`.
pub fn entering(lane: usize, cycle: i64) -> PackedChange {
    ((cycle as u16) << 3 | lane as u16).to_le_bytes()
}

/// Calls `take` with the place, the lane left and the lane entered of each change.
#[inline(always)]
pub fn unpack(changes: &[PackedChange], mut take: impl FnMut(usize, usize, usize)) {
    let mut left = 0;
    for bits in changes.iter().copied().map(u16::from_le_bytes) {
        let (place, entered) = (usize::from(bits >> 3), usize::from(bits & MARK));
        if entered < LANES {
            take(place, left, entered);
            left = entered;
        } else {
            left = place % LANES;
        }
    }
}
