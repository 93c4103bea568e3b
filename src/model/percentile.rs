//! Percentiles of values that are kept as counts.

use std::collections::BTreeMap;

/// The least value that `percent` of all do not exceed.
pub fn percentile(counts: &BTreeMap<i64, i64>, percent: i64) -> Option<i64> {
    let all: i64 = counts.values().sum();
    let mut so_far = 0;
    counts.iter().find_map(|(&value, count)| {
        so_far += count;
        (100 * so_far >= percent * all).then_some(value)
    })
}
