//! Splits a batch among processes that do not talk to each other.

use xxhash_rust::xxh3::xxh3_64;

/// A share of a batch. The shares of one batch are disjoint, and together hold all its captures.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    /// The whole batch.
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Share `index` of `count`, or `None` if there is no such share.
    ///
    /// Schedulers count from 0 or from 1, so 0 and `count` are the same shard.
    pub fn new(index: u64, count: u64) -> Option<Self> {
        (index <= count && count > 0).then(|| Self {
            index: index % count,
            count,
        })
    }

    /// Whether the capture is in this share. Only its name and size count, so that shards agree
    /// wherever it is mounted and whatever else arrives meanwhile.
    pub(super) fn has(self, name: &str, size: u64) -> bool {
        self.count == 1 || xxh3_64(format!("{name} {size}").as_bytes()) % self.count == self.index
    }
}
