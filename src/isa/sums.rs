//! A sum for each static instruction, added to a run of consecutive ids at a time.

use rustc_hash::FxHashMap;

/// Sums of ids from 0 to below this lie in a list. A damaged file may have any id, so the others go
/// to a map.
pub const LISTED_IDS: i32 = 1 << 20;

/// Its ranges are either of listed ids, or of one id.
#[derive(Default)]
pub struct SumsByCode {
    listed: Vec<i64>,
    unlisted: FxHashMap<i32, i64>,
}

impl SumsByCode {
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

    pub fn of(&self, id: i32) -> i64 {
        self.sum(id, id)
    }

    pub fn sum(&self, first: i32, last: i32) -> i64 {
        if !(0..LISTED_IDS).contains(&first) {
            return self.unlisted.get(&first).copied().unwrap_or(0);
        }
        let listed = self.listed.get(first as usize..=last as usize);
        let listed = listed.unwrap_or_default().iter();
        listed.fold(0, |sum, &cycles| sum.wrapping_add(cycles))
    }

    /// The ids whose sum is not 0, in no order.
    pub fn iter(&self) -> impl Iterator<Item = (i32, i64)> {
        let listed = (0..).zip(self.listed.iter().copied());
        let unlisted = self.unlisted.iter().map(|(&id, &sum)| (id, sum));
        listed.chain(unlisted).filter(|&(_, sum)| sum != 0)
    }
}

/// How many ids at the start are consecutive. An id that is not listed is a run by itself.
#[inline(always)]
pub fn run_length(ids: &[i32]) -> usize {
    const STEPS: [i32; 8] = [0, 1, 2, 3, 4, 5, 6, 7];
    let first = ids[0];
    if !(0..LISTED_IDS).contains(&first) {
        return 1;
    }
    let ids = &ids[..ids.len().min((LISTED_IDS - first) as usize)];
    let mut expected = first;
    for chunk in ids.as_chunks::<8>().0 {
        let differences = chunk.iter().zip(STEPS).map(|(id, n)| id ^ (expected + n));
        if differences.fold(0, |all, difference| all | difference) != 0 {
            break;
        }
        expected += STEPS.len() as i32;
    }
    let whole_chunks = (expected - first) as usize;
    let rest = ids[whole_chunks..].iter().zip(expected..);
    whole_chunks + rest.take_while(|&(&id, expected)| id == expected).count()
}
