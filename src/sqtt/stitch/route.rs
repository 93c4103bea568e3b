//! What a walk through the code has found, in a form that fits every wave with the same signature.

use super::program::{CodeCursor, Program};
use super::stats::StitchStats;
use super::timing;
use super::waits::WaitTracker;
use crate::isa::OpKind;
use crate::model::{Category, Wait, Wave};

pub struct Route {
    /// Records that change places with the next one.
    exchanged: Vec<usize>,
    /// Records that follow a barrier wait which left no token. The fields below count those waits
    /// in.
    after_barrier_waits: Vec<usize>,
    code_ids: Vec<i32>,
    scaled_mfmas: Vec<usize>,
    waits: Vec<Wait>,
    pub stats: StitchStats,
}

impl Route {
    /// Turns cursors into code ids, and gives each instruction its effect. The arguments are the
    /// fields of a `CodeWalk`.
    pub(super) fn new(
        program: &Program,
        mut categories: Vec<Category>,
        mut cursors: Vec<CodeCursor>,
        exchanged: Vec<usize>,
        mut barrier_waits: Vec<(usize, CodeCursor)>,
        stats: StitchStats,
    ) -> Self {
        barrier_waits.retain(|&(index, _)| index > 0 && cursors[index] != CodeCursor::NOWHERE);
        let after_barrier_waits: Vec<_> = barrier_waits.iter().map(|wait| wait.0).collect();
        timing::insert(
            &mut categories,
            after_barrier_waits.iter().map(|&at| (at, Category::IMMED)),
        );
        timing::insert(&mut cursors, barrier_waits.into_iter());

        let (mut unplaced, mut suspensions) = (0, 0);
        let (mut waits, mut scaled_mfmas) = (WaitTracker::default(), Vec::new());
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
            ..stats
        };
        Self {
            exchanged,
            after_barrier_waits,
            code_ids,
            scaled_mfmas,
            waits: waits.finish(),
            stats,
        }
    }

    pub(super) fn apply(&self, mut wave: Wave) -> Wave {
        timing::exchange(&mut wave.instructions, &self.exchanged);
        timing::insert_barrier_waits(&mut wave, &self.after_barrier_waits);
        timing::widen_scaled_mfmas(&mut wave, &self.scaled_mfmas);
        wave.instructions.code_id.clone_from(&self.code_ids);
        wave.waits.clone_from(&self.waits);
        wave
    }
}
