//! A sum of cycles for each static instruction.

use rustc_hash::FxHashMap;

/// Sums of ids from 0 to below this lie in a list. A damaged file may have any id, so the others go
/// to a map.
pub const LISTED_IDS: i32 = 1 << 20;

/// Its ranges are either of listed ids, or of one id.
#[derive(Default)]
pub struct CyclesByCode {
    listed: Vec<i64>,
    unlisted: FxHashMap<i32, i64>,
}

impl CyclesByCode {
    #[inline]
    pub fn range(&mut self, first: i32, last: i32) -> &mut [i64] {
        if !(0..LISTED_IDS).contains(&first) {
            return std::slice::from_mut(self.unlisted.entry(first).or_default());
        }
        let end = last as usize + 1;
        if self.listed.len() < end {
            self.listed.resize(end, 0);
        }
        &mut self.listed[first as usize..end]
    }

    pub fn sum(&self, first: i32, last: i32) -> i64 {
        if !(0..LISTED_IDS).contains(&first) {
            return self.unlisted.get(&first).copied().unwrap_or(0);
        }
        let listed = self.listed.get(first as usize..=last as usize);
        let listed = listed.unwrap_or_default().iter();
        listed.fold(0, |sum, &cycles| sum.wrapping_add(cycles))
    }
}
