//! What a walk through the code has found, in a form that fits every wave with the same signature.

use super::program::{CodeCursor, Program};
use super::stats::StitchStats;
use super::timing;
use super::waits::WaitTracker;
use crate::isa::OpKind;
use crate::model::{Category, Instructions, Timeline, Wait, Wave};

/// What a `CodeWalk` found for a wave, or for a piece of one.
#[derive(Default)]
pub(super) struct Placement {
    pub categories: Vec<Category>,
    pub cursors: Vec<CodeCursor>,
    pub exchanged: Vec<usize>,
    pub barrier_waits: Vec<(usize, CodeCursor)>,
}

pub struct Route {
    /// Records that change places with the next one.
    exchanged: Vec<usize>,
    /// Records that follow a barrier wait which left no token. The fields below count those waits
    /// in.
    after_barrier_waits: Vec<usize>,
    code_ids: Vec<i32>,
    scaled_mfmas: Vec<usize>,
    pub(super) waits: Vec<Wait>,
    pub stats: StitchStats,
}

impl Route {
    /// Turns cursors into code ids, and gives each instruction its effect on `waits`. The field of
    /// that name is left to the caller.
    pub(super) fn new(program: &Program, placement: Placement, waits: &mut WaitTracker) -> Self {
        let Placement {
            mut categories,
            mut cursors,
            exchanged,
            mut barrier_waits,
        } = placement;
        barrier_waits.retain(|&(index, _)| index > 0 && cursors[index] != CodeCursor::NOWHERE);
        let after_barrier_waits: Vec<_> = barrier_waits.iter().map(|wait| wait.0).collect();
        timing::insert(
            &mut categories,
            after_barrier_waits.iter().map(|&at| (at, Category::IMMED)),
        );
        timing::insert(&mut cursors, barrier_waits.into_iter());

        let (mut unplaced, mut suspensions) = (0, 0);
        let mut scaled_mfmas = Vec::new();
        let code_ids: Vec<_> = cursors
            .iter()
            .map(|&cursor| program.step(cursor).code_id)
            .collect();
        for (index, &cursor) in cursors.iter().enumerate() {
            let step = program.step(cursor);
            if step.has_effect {
                waits.execute(step.code_id, program.effects[cursor.0 as usize]);
            } else if step.kind == OpKind::ScaledMfma {
                scaled_mfmas.push(index);
            } else if cursor == CodeCursor::NOWHERE && categories[index] == Category::CONTEXT {
                suspensions += 1;
            } else if cursor == CodeCursor::NOWHERE {
                unplaced += 1;
                waits.lose_track();
            }
        }
        let stats = StitchStats {
            placed: cursors.len() - unplaced - suspensions,
            unplaced,
            ..StitchStats::default()
        };
        Self {
            exchanged,
            after_barrier_waits,
            code_ids,
            scaled_mfmas,
            waits: Vec::new(),
            stats,
        }
    }

    pub(super) fn apply(&self, mut wave: Wave) -> Wave {
        let room = [wave.begin_cycle, wave.end_cycle];
        let spans = self.apply_to_records(&mut wave.instructions, room);
        if !spans.is_empty() {
            let most = wave.timeline.len() + 2 * spans.len();
            let mut marked = Timeline {
                state: Vec::with_capacity(most),
                duration_cycles: Vec::with_capacity(most),
            };
            let push = |state, cycles| marked.push(state, cycles);
            timing::mark_waiting(
                wave.timeline.iter(),
                wave.begin_cycle,
                spans.into_iter(),
                push,
            );
            wave.timeline = marked;
        }
        wave.waits.clone_from(&self.waits);
        wave
    }

    /// `room` is when the record before these finishes, and when the one after them starts. Returns
    /// the spans of the barrier waits that were put in.
    pub(super) fn apply_to_records(
        &self,
        records: &mut Instructions,
        room: [i64; 2],
    ) -> Vec<(i64, i64)> {
        timing::exchange(records, &self.exchanged);
        let spans = timing::insert_barrier_waits(records, &self.after_barrier_waits);
        timing::widen_scaled_mfmas(records, room, &self.scaled_mfmas);
        records.code_id.clone_from(&self.code_ids);
        spans
    }
}
