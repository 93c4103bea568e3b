//! Gives each record of a wave its instruction, and works out what only the code can tell: the
//! waits, the width of scaled MFMAs, and gfx12's barrier waits.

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
pub use route::Route;
pub use stats::StitchStats;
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
        let signature = WaveSignature::of(*header, traced);
        let mut latest = (0..distinct.len()).rev().take(COMPARED_WAVES);
        let equal = latest.find(|&index| distinct[index].equals(&signature));
        route_of_wave.push(equal.unwrap_or(distinct.len()));
        if equal.is_none() {
            distinct.push(signature);
        }
    }
    let routes: Vec<_> = distinct
        .par_iter()
        .map(|signature| signature.route(program, &locate))
        .collect();
    let routes = route_of_wave.into_iter().map(|index| &routes[index]);
    let pairs = waves.into_iter().zip(routes);
    pairs
        .map(|((_, traced), route)| (route.apply(traced.wave), route.stats))
        .collect()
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
    pub fn of(header: Header, traced: &'a TracedWave) -> Self {
        let TracedWave {
            ref wave,
            ref anchors,
            complete,
            lost_from,
            ..
        } = *traced;
        Self {
            header,
            categories: &wave.instructions.category,
            anchors,
            complete,
            lost_from,
        }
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

    /// Walks the code from each anchor to the next.
    pub fn route(&self, program: &Program, locate: impl Fn(Pc) -> CodeCursor) -> Route {
        let Self {
            header,
            categories,
            anchors,
            complete,
            lost_from,
        } = *self;
        // A trace can stop between an instruction's issue and the token that says what it was.
        let known = categories
            .iter()
            .rposition(|&category| category != Category::NONE)
            .map_or(0, |last| last + 1);
        let (mut categories, mut cursors) = (
            categories.to_vec(),
            vec![CodeCursor::NOWHERE; categories.len()],
        );
        let mut walk = CodeWalk {
            program,
            header,
            complete: complete && known == categories.len(),
            categories: &mut categories[..known],
            cursors: &mut cursors,
            exchanged: Vec::new(),
            barrier_waits: Vec::new(),
            stats: StitchStats::default(),
        };

        let lost_from = lost_from.unwrap_or(usize::MAX);
        let mut cursor = CodeCursor::NOWHERE;
        for (number, anchor) in anchors.iter().enumerate() {
            let end = anchors
                .get(number + 1)
                .map_or(known, |next| next.index.min(known));
            let start = anchor.index.min(end);
            let loss = lost_from.clamp(start, end);
            cursor = match anchor.pc {
                Some(pc) => locate(pc),
                None if walk.confirms(start..loss, cursor) || start == loss => cursor,
                None => CodeCursor::NOWHERE,
            };
            if start < loss {
                cursor = walk.follow(start..loss, cursor);
            }
            if loss < end {
                let is_sure = walk.confirms(loss..end, cursor);
                cursor = if is_sure {
                    walk.follow(loss..end, cursor)
                } else {
                    CodeCursor::NOWHERE
                };
            }
        }
        let CodeWalk {
            exchanged,
            barrier_waits,
            stats,
            ..
        } = walk;
        Route::new(
            program,
            categories,
            cursors,
            exchanged,
            barrier_waits,
            stats,
        )
    }
}
