//! Gives each record of a wave its instruction, and works out what only the code can tell: the
//! waits, the width of scaled MFMAs, and gfx12's barrier waits.

mod long;
mod program;
mod route;
mod stats;
#[cfg(test)]
mod tests;
mod timing;
mod waits;
mod walk;

use rayon::prelude::*;

pub use program::{CodeCursor, Program, ProgramInstruction};
use route::Placement;
pub use route::Route;
pub use stats::StitchStats;
use waits::WaitTracker;
use walk::CodeWalk;

use super::header::Header;
use super::output::{Anchor, Pc, TracedWave};
use crate::model::{Category, Wave};

/// A wave is compared with this many of the latest different ones. The bound keeps the search
/// linear.
const COMPARED_WAVES: usize = 8;

/// Fills in `code_id` and `waits`. `locate` finds the addresses that the trace states in `program`.
///
/// Waves that have the same signature share one walk through the code.
pub fn stitch(
    program: &Program,
    waves: Vec<(Header, TracedWave)>,
    locate: impl Fn(Pc) -> CodeCursor + Sync,
) -> Vec<(Wave, StitchStats)> {
    let (mut distinct, mut route_of_wave) = (Vec::<WaveSignature>::new(), Vec::new());
    for (header, traced) in &waves {
        route_of_wave.push(WaveSignature::of(*header, traced).map(|signature| {
            let mut latest = (0..distinct.len()).rev().take(COMPARED_WAVES);
            let equal = latest.find(|&index| distinct[index].equals(&signature));
            equal.unwrap_or_else(|| {
                distinct.push(signature);
                distinct.len() - 1
            })
        }));
    }
    let routes: Vec<_> = distinct
        .par_iter()
        .map(|signature| signature.route(program, &locate))
        .collect();
    let stitch_one = |((header, traced), route): ((Header, TracedWave), Option<usize>)| match route
    {
        Some(index) => (routes[index].apply(traced.wave), routes[index].stats),
        None => long::stitch(program, header, traced, &locate),
    };
    // Handing a short wave to another thread costs more than applying its route.
    if route_of_wave.contains(&None) {
        waves
            .into_par_iter()
            .zip(route_of_wave)
            .map(stitch_one)
            .collect()
    } else {
        waves
            .into_iter()
            .zip(route_of_wave)
            .map(stitch_one)
            .collect()
    }
}

/// All that a trace says of a wave's way through its code. The fields are those of [`TracedWave`].
#[derive(Clone, Copy)]
pub struct WaveSignature<'a> {
    pub header: Header,
    pub categories: &'a [Category],
    pub anchors: &'a [Anchor],
    pub complete: bool,
    pub lost_from: Option<usize>,
}

impl<'a> WaveSignature<'a> {
    /// `None` for a wave that is spilled.
    fn of(header: Header, traced: &'a TracedWave) -> Option<Self> {
        let is_held = traced.wave.spilled.is_none();
        Some(Self {
            header,
            categories: &traced.wave.instructions.category,
            anchors: traced.anchors.as_slice().filter(|_| is_held)?,
            complete: traced.complete,
            lost_from: traced.lost_from,
        })
    }

    fn equals(&self, other: &Self) -> bool {
        let summary = |it: &Self| {
            let quirks = (it.header.generation, it.header.omits_barrier_waits());
            (
                it.categories.len(),
                it.complete,
                it.lost_from,
                quirks,
                it.anchors,
            )
        };
        // No early exit, so that it compiles to vector instructions.
        summary(self) == summary(other)
            && self
                .categories
                .iter()
                .zip(other.categories)
                .fold(true, |all, (one, other)| all & (one == other))
    }

    pub fn route(&self, program: &Program, locate: impl Fn(Pc) -> CodeCursor) -> Route {
        let categories = self.categories.to_vec().into();
        let mut walk = CodeWalk::new(program, self.header, categories, self.complete);
        walk.follow_anchors(self.anchors.iter().copied(), self.lost_from, locate);
        let placement = Placement {
            categories: walk.categories.into_vec(),
            cursors: walk.cursors.into_vec(),
            exchanged: walk.exchanged.into_vec(),
            barrier_waits: walk.barrier_waits.into_vec(),
        };
        let mut waits = WaitTracker::default();
        let mut route = Route::new(program, placement, &mut waits);
        route.waits = waits.finish();
        route.stats += walk.stats;
        route
    }
}
