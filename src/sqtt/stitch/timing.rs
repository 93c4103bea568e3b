//! The changes to a wave's times that depend on knowing its instructions.

use super::program::Cursor;
use crate::model::{Category, Instructions, NO_CODE, Timeline, Wave, WaveState};

/// Lets each of these records change places with the next. The walk has already done so with their categories.
pub(super) fn exchange(records: &mut Instructions, indices: &[usize]) {
    for &index in indices {
        for column in [&mut records.cycle, &mut records.stall_cycles, &mut records.duration_cycles] {
            column.swap(index, index + 1);
        }
    }
}

/// The trace times only the second half of a scaled MFMA. The first is added wherever its neighbours leave room.
pub(super) fn widen_scaled_mfmas(wave: &mut Wave, indices: &[usize]) {
    const HALF: i64 = 4;
    let Instructions { cycle, duration_cycles: duration, .. } = &mut wave.instructions;
    for &index in indices {
        let earliest = index.checked_sub(1).map_or(wave.begin_cycle, |before| cycle[before] + duration[before]);
        let latest = cycle.get(index + 1).copied().unwrap_or(wave.end_cycle);
        let finish = cycle[index] + duration[index];
        if cycle[index] > earliest {
            cycle[index] -= HALF;
            duration[index] += if finish < latest { 2 * HALF } else { HALF };
        } else if finish + HALF <= latest {
            duration[index] += HALF;
        }
    }
}

/// Gives each barrier wait that left no token a record, which fills the gap before the record at its index.
pub(super) fn insert_barrier_waits(wave: &mut Wave, cursors: &mut Vec<Cursor>, mut waits: Vec<(usize, Cursor)>) {
    waits.retain(|&(index, _)| index > 0 && cursors[index] != Cursor::NOWHERE);
    if waits.is_empty() {
        return;
    }
    let (old, old_cursors) = (std::mem::take(&mut wave.instructions), std::mem::take(cursors));
    let mut records = Instructions::with_capacity(old.len() + waits.len());
    let mut spans = Vec::with_capacity(waits.len());
    let mut waits = waits.into_iter().peekable();
    for (index, &cursor) in old_cursors.iter().enumerate() {
        let (mut cycle, mut duration) = (old.cycle[index], old.duration_cycles[index]);
        if let Some((_, wait)) = waits.next_if(|wait| wait.0 == index) {
            let from = old.cycle[index - 1] + old.duration_cycles[index - 1];
            if from == cycle && duration > 1 {
                (cycle, duration) = (cycle + 1, duration - 1);
            }
            let from = from.min(cycle);
            records.push(from, Category::IMMED, 0, cycle - from, NO_CODE);
            cursors.push(wait);
            spans.push((from, cycle));
        }
        records.push(cycle, old.category[index], old.stall_cycles[index], duration, NO_CODE);
        cursors.push(cursor);
    }
    wave.instructions = records;
    wave.timeline = mark_waiting(&wave.timeline, wave.begin_cycle, &spans);
}

/// Marks each span as waiting, if a single entry of the timeline covers it.
fn mark_waiting(timeline: &Timeline, mut now: i64, spans: &[(i64, i64)]) -> Timeline {
    let mut marked = Timeline::default();
    let mut spans = spans.iter().peekable();
    for (state, duration) in timeline.iter() {
        let end = now + duration;
        while let Some(&(from, to)) = spans.next_if(|span| span.0 < end) {
            if now <= from && to <= end {
                marked.push(state, from - now);
                marked.push(WaveState::WAIT, to - from);
                now = to;
            }
        }
        marked.push(state, end - now);
        now = end;
    }
    marked
}
