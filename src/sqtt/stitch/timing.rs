//! The changes to a wave's times that depend on knowing its instructions.

use crate::model::{Category, Instructions, WaveState};

/// Lets each of these records change places with the next.
pub(super) fn exchange(records: &mut Instructions, indices: &[usize]) {
    for &index in indices {
        records.category.swap(index, index + 1);
        for column in [
            &mut records.cycle,
            &mut records.stall_cycles,
            &mut records.duration_cycles,
        ] {
            column.swap(index, index + 1);
        }
    }
}

/// The trace times only the second half of a scaled MFMA. The first is added wherever its
/// neighbours leave room, and within `begin` and `end`.
pub(super) fn widen_scaled_mfmas(
    records: &mut Instructions,
    [begin, end]: [i64; 2],
    indices: &[usize],
) {
    const HALF: i64 = 4;
    let Instructions {
        cycle,
        duration_cycles: duration,
        ..
    } = records;
    for &index in indices {
        let earliest = index
            .checked_sub(1)
            .map_or(begin, |before| cycle[before] + duration[before]);
        let latest = cycle.get(index + 1).copied().unwrap_or(end);
        let finish = cycle[index] + duration[index];
        if cycle[index] > earliest {
            cycle[index] -= HALF;
            duration[index] += if finish < latest { 2 * HALF } else { HALF };
        } else if finish + HALF <= latest {
            duration[index] += HALF;
        }
    }
}

/// Puts each addition before the value at its index. The indices rise.
pub(super) fn insert<T: Copy>(
    values: &mut Vec<T>,
    additions: impl ExactSizeIterator<Item = (usize, T)> + DoubleEndedIterator + Clone,
) {
    let mut end = values.len();
    // The allocator can mostly grant a few more without moving the values.
    values.reserve_exact(additions.len());
    values.extend(additions.clone().map(|(_, addition)| addition));
    for (earlier, (index, addition)) in additions.enumerate().rev() {
        values.copy_within(index..end, index + earlier + 1);
        (values[index + earlier], end) = (addition, index);
    }
}

/// Fills the gap before each of these records with one for a barrier wait, and returns their
/// spans. `code_id` is left to the caller.
pub(super) fn insert_barrier_waits(
    records: &mut Instructions,
    indices: &[usize],
) -> Vec<(i64, i64)> {
    let Instructions {
        cycle,
        category,
        stall_cycles,
        duration_cycles: duration,
        ..
    } = records;
    let gap_before = |&index: &usize| {
        let from = cycle[index - 1] + duration[index - 1];
        if from == cycle[index] && duration[index] > 1 {
            cycle[index] += 1;
            duration[index] -= 1;
        }
        (from.min(cycle[index]), cycle[index])
    };
    let spans: Vec<_> = indices.iter().map(gap_before).collect();
    let waits = indices.iter().copied().zip(&spans);
    insert(
        cycle,
        waits.clone().map(|(index, &(from, _))| (index, from)),
    );
    insert(
        duration,
        waits.clone().map(|(index, (from, to))| (index, to - from)),
    );
    insert(stall_cycles, waits.clone().map(|(index, _)| (index, 0)));
    insert(category, waits.map(|(index, _)| (index, Category::IMMED)));
    spans
}

/// Passes a timeline that begins at `now` to `push`. Each span is marked as waiting, if a single
/// stretch covers it.
pub(super) fn mark_waiting(
    timeline: impl Iterator<Item = (WaveState, i64)>,
    mut now: i64,
    spans: impl Iterator<Item = (i64, i64)>,
    mut push: impl FnMut(WaveState, i64),
) {
    let mut spans = spans.peekable();
    for (state, duration) in timeline {
        let end = now + duration;
        while let Some((from, to)) = spans.next_if(|span| span.0 < end) {
            if now <= from && to <= end {
                push(state, from - now);
                push(WaveState::WAIT, to - from);
                now = to;
            }
        }
        push(state, end - now);
        now = end;
    }
}
