//! Stitches a wave whose lists are spilled. The walk is that of any wave, over lists in the same
//! file. What it found is then applied a piece at a time.

use std::iter::from_fn;

use super::program::{CodeCursor, Program};
use super::route::{Placement, Route};
use super::stats::StitchStats;
use super::timing;
use super::waits::WaitTracker;
use super::walk::CodeWalk;
use crate::model::{Instructions, SpilledLists, Wave};
use crate::sqtt::header::Header;
use crate::sqtt::output::{Pc, TracedWave};

/// A piece has at least this many records. Tests have short ones.
const LEAST_RECORDS: usize = if cfg!(test) { 3 } else { 1 << 14 };

/// If the file fails, the lists come out short, and whoever reads them gets the error.
pub(super) fn stitch(
    program: &Program,
    header: Header,
    traced: TracedWave,
    locate: impl Fn(Pc) -> CodeCursor,
) -> (Wave, StitchStats) {
    let mut wave = traced.wave;
    let lists = wave
        .spilled
        .as_deref()
        .expect("the caller has seen that it is spilled");
    let categories = lists.instructions.sibling(wave.categories());
    let mut walk = CodeWalk::new(program, header, categories, traced.complete);
    walk.follow_anchors(traced.anchors.iter(), traced.lost_from, locate);

    let mut records = lists.instructions.iter().peekable();
    let mut instructions = lists.instructions.sibling([]);
    let mut spans = lists.timeline.sibling([]);
    let (mut waits, mut stats) = (WaitTracker::default(), walk.stats);
    let mut finish = wave.begin_cycle;
    for placement in pieces(&walk) {
        let mut piece: Instructions = records.by_ref().take(placement.cursors.len()).collect();
        if lists.instructions.check().is_err() {
            break;
        }
        let next_start = records.peek().map_or(wave.end_cycle, |next| next.cycle);
        let route = Route::new(program, placement, &mut waits);
        spans.extend(route.apply_to_records(&mut piece, [finish, next_start]));
        let last = piece.len() - 1;
        finish = piece.cycle[last] + piece.duration_cycles[last];
        instructions.extend(piece.rows());
        stats += route.stats;
        waits.condense();
    }
    drop(records);

    let mut timeline = lists.timeline.sibling([]);
    let push = |state, cycles| timeline.push((state, cycles));
    timing::mark_waiting(lists.timeline.iter(), wave.begin_cycle, spans.iter(), push);
    wave.spilled = Some(Box::new(SpilledLists {
        instructions,
        timeline,
    }));
    wave.waits = waits.finish();
    (wave, stats)
}

/// Cuts what the walk found into pieces, each with indices of its own. A piece starts only at a
/// record that stays in its place and gets no barrier wait before it, so no change spans two.
fn pieces(walk: &CodeWalk) -> impl Iterator<Item = Placement> {
    let mut steps = walk
        .categories
        .iter()
        .zip(walk.cursors.iter())
        .enumerate()
        .peekable();
    let mut exchanged = walk.exchanged.iter().peekable();
    let mut barrier_waits = walk.barrier_waits.iter().peekable();
    from_fn(move || {
        let (mut piece, start) = (Placement::default(), steps.peek()?.0);
        while let Some(&(index, (category, cursor))) = steps.peek() {
            let place = index - start;
            while exchanged.next_if(|&at| at == index).is_some() {
                piece.exchanged.push(place);
            }
            if let Some((_, wait)) = barrier_waits.next_if(|&(at, _)| at == index) {
                piece.barrier_waits.push((place, wait));
            }
            let moves = piece.exchanged.last().is_some_and(|&at| at + 1 >= place);
            let follows_wait = piece
                .barrier_waits
                .last()
                .is_some_and(|&(at, _)| at == place);
            if place >= LEAST_RECORDS && !moves && !follows_wait {
                break;
            }
            piece.categories.push(category);
            piece.cursors.push(cursor);
            steps.next();
        }
        Some(piece)
    })
}
