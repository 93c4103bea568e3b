//! Groups the waves' visits to barriers into episodes, and finds the laggard of each.

use std::collections::BTreeMap;

use super::profile::{Skew, add};
use crate::analysis::causes::activity::Activity;
use crate::isa::Generation;

/// One wave's stay at a barrier.
#[derive(Clone, Copy)]
pub struct Visit {
    pub wave_id: i64,
    /// The engine and the unit in it.
    pub compute_unit: (i32, Option<i32>),
    /// The barrier's position in the code.
    pub barrier: usize,
    pub arrival: i64,
    pub release: i64,
    /// What the wave spent most on since its previous barrier.
    pub cause: Activity,
    /// Its longest instruction of that kind.
    pub cause_position: Option<usize>,
}

/// How far apart the waves of one episode can be released.
fn release_window_cycles(generation: Generation) -> i64 {
    match generation {
        Generation::Gfx9 => 8,
        // A release is seen only in the wave's next instruction, and a SIMD's waves issue in turn.
        Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx1250 => 32,
    }
}

/// By the laggard's barrier and cause. A wave that was released alone is no episode.
pub fn skews(generation: Generation, mut visits: Vec<Visit>) -> BTreeMap<(usize, Activity), Skew> {
    visits.sort_unstable_by_key(|visit| (visit.compute_unit, visit.release, visit.wave_id));
    let window = release_window_cycles(generation);
    let mut skews = BTreeMap::<_, Skew>::new();
    let mut rest = &visits[..];
    while !rest.is_empty() {
        let episode;
        (episode, rest) = rest.split_at(episode_length(rest, window));
        let laggard = episode.iter().max_by_key(|visit| visit.arrival);
        let Some(laggard) = laggard.filter(|_| episode.len() > 1) else {
            continue;
        };
        let waits = episode
            .iter()
            .map(|visit| laggard.arrival.saturating_sub(visit.arrival));
        let cycles = waits.fold(0, i64::saturating_add);

        let skew = skews.entry((laggard.barrier, laggard.cause)).or_default();
        skew.episodes += 1;
        skew.waves += episode.len() as i64;
        add(&mut skew.cycles, cycles);
        if let Some(position) = laggard.cause_position {
            add(skew.by_instruction.entry(position).or_default(), cycles);
        }
    }
    skews
}

/// How many of `visits`, which are ordered by release, are released with the first.
fn episode_length(visits: &[Visit], window: i64) -> usize {
    /// More than any compute unit holds.
    const MAX_WAVES: usize = 128;
    let first = &visits[0];
    let belongs = |&position: &usize| {
        let visit = &visits[position];
        visit.compute_unit == first.compute_unit
            && visit.release.saturating_sub(first.release) <= window
            && visit.arrival <= first.release
            && visits[..position]
                .iter()
                .all(|earlier| earlier.wave_id != visit.wave_id)
    };
    1 + (1..visits.len().min(MAX_WAVES)).take_while(belongs).count()
}
