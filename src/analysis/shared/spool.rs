//! Takes records wave by wave, and hands them back in windows of time.
//!
//! Waves run side by side but are stored one after another, so a summary that relates them must
//! keep the first until it has read the last. What does not fit in memory goes to a temporary file,
//! in small pieces. A piece of one wave covers a short time, so reading the pieces in the order of
//! their first cycles brings all waves forward together, and no record has to be sorted.

use crate::Result;
use crate::spill::packed::{decode, encode};
use crate::spill::{Extent, Packed, SpillFile};

/// Records stay in memory as long as all of them fit in this.
const HELD_BYTES: usize = 32 << 20;
const WINDOW_RECORDS: usize = 1 << 16;
const PIECE_RECORDS: usize = 1 << 10;

/// A record that a [`Spool`] can keep.
pub trait Timed: Packed {
    /// The earliest cycle at which it matters.
    fn first_cycle(&self) -> i64;
}

/// The first cycle of the earliest record that is still to come, if there is one.
#[derive(Clone, Copy)]
pub struct Horizon(Option<i64>);

impl Horizon {
    pub const END: Self = Self(None);

    /// Whether no record to come matters at or before `cycle`.
    pub fn is_past(self, cycle: i64) -> bool {
        self.0.is_none_or(|horizon| cycle < horizon)
    }

    pub fn cycle(self) -> i64 {
        self.0.unwrap_or(i64::MAX)
    }
}

pub struct Spool<T> {
    held: Vec<T>,
    most_held: usize,
    window_records: usize,
    piece_records: usize,
    file: SpillFile,
    pieces: Vec<Piece>,
}

/// Records that follow one another in the file.
struct Piece {
    first_cycle: i64,
    extent: Extent,
}

impl<T> Default for Spool<T> {
    fn default() -> Self {
        Self {
            held: Vec::new(),
            most_held: HELD_BYTES / size_of::<T>(),
            window_records: WINDOW_RECORDS,
            piece_records: PIECE_RECORDS,
            file: SpillFile::default(),
            pieces: Vec::new(),
        }
    }
}

impl<T: Timed> Spool<T> {
    /// One that cuts even a few records into many windows.
    #[cfg(test)]
    pub fn tiny() -> Self {
        Self {
            most_held: 20,
            window_records: 7,
            piece_records: 3,
            ..Self::default()
        }
    }

    #[inline]
    pub fn push(&mut self, record: T) -> Result<()> {
        self.held.push(record);
        if self.held.len() >= self.most_held {
            self.write_held()?;
        }
        Ok(())
    }

    /// Hands `take` the records of each window, in no set order, and the horizon after them.
    ///
    /// Some records reach beyond the horizon. `take` keeps what it needs of those, and returns how
    /// many they are. The next window is at least as large, so the work stays linear.
    pub fn drain(mut self, mut take: impl FnMut(&[T], Horizon) -> usize) -> Result<()> {
        if self.pieces.is_empty() {
            take(&self.held, Horizon::END);
            return Ok(());
        }
        self.write_held()?;
        self.pieces.sort_by_key(|piece| piece.first_cycle);
        let (mut window, mut kept) = (self.held, 0);
        for (position, piece) in self.pieces.iter().enumerate() {
            let bytes = self.file.read(piece.extent).unwrap_or_default();
            self.file.check()?;
            window.extend(decode::<T>(&bytes));
            let next = self.pieces.get(position + 1);
            if next.is_none() || window.len() >= self.window_records.max(kept) {
                kept = take(&window, Horizon(next.map(|next| next.first_cycle)));
                window.clear();
            }
        }
        Ok(())
    }

    fn write_held(&mut self) -> Result<()> {
        for records in self.held.chunks(self.piece_records) {
            self.pieces.push(Piece {
                first_cycle: records.iter().map(T::first_cycle).fold(i64::MAX, i64::min),
                extent: self.file.append(&encode(records)),
            });
        }
        // Once there is a file, holding more would save nothing.
        self.most_held = self.window_records;
        self.held.clear();
        self.held.shrink_to(self.window_records);
        self.file.check()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Timed for [i64; 2] {
        fn first_cycle(&self) -> i64 {
            self[0]
        }
    }

    /// The most records that were beyond a horizon at once.
    fn most_kept(mut records: Vec<[i64; 2]>) -> usize {
        let mut spool = Spool::tiny();
        records.iter().for_each(|&one| spool.push(one).unwrap());
        let (mut sorted, mut kept, mut most) = (Vec::new(), Vec::<[i64; 2]>::new(), 0);
        let sort = |window: &[[i64; 2]], horizon: Horizon| {
            kept.extend(window);
            kept.sort_unstable();
            sorted.extend(kept.extract_if(.., |one| horizon.is_past(one[0])));
            most = most.max(kept.len());
            kept.len()
        };
        spool.drain(sort).unwrap();
        records.sort_unstable();
        assert_eq!(sorted, records);
        most
    }

    #[test]
    fn waves_come_forward_together_however_long_they_are() {
        for length in [0, 1, 5, 100, 5_000] {
            let wave = |id: i64| (0..length).map(move |n| [n * (3 + id), id]);
            assert!(most_kept((0..4).flat_map(wave).collect()) <= 20);
        }
    }

    #[test]
    fn no_record_is_lost_or_late_in_any_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut records = Vec::from_iter((0..500).map(|_| [rng.i64(..), rng.i64(..)]));
        records.extend([[i64::MAX, i64::MIN], [i64::MIN, i64::MAX]].repeat(9));
        records.extend([[i64::MAX, 0]; 30]);
        assert!(most_kept(records) > 20);
    }
}
