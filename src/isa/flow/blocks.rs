//! Cuts overlapping ranges of instructions into basic blocks.

/// Consecutive instructions that control enters only at the first and leaves only at the last.
#[derive(Clone, Copy)]
pub struct Block {
    pub first: i32,
    pub last: i32,
    /// The sum of the counts of the ranges that hold it.
    pub hits: i64,
}

/// The blocks, in order, of ranges given as (first id, last id, count).
pub fn blocks(ranges: impl Iterator<Item = (i32, i32, i64)>) -> Vec<Block> {
    let ends = |(first, last, count): (i32, i32, i64)| {
        [(i64::from(first), count), (i64::from(last) + 1, -count)]
    };
    let mut changes = Vec::from_iter(ranges.flat_map(ends));
    changes.sort_unstable();
    let (mut blocks, mut hits) = (Vec::new(), 0);
    for (&(first, change), &(end, _)) in changes.iter().zip(changes.iter().skip(1)) {
        hits += change;
        if hits > 0 && first < end {
            blocks.push(Block {
                first: first as i32,
                last: (end - 1) as i32,
                hits,
            });
        }
    }
    blocks
}
