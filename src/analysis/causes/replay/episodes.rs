//! Groups the waves' visits to barriers into episodes, and finds the laggard of each.

use super::profile::{Skews, add};
use crate::Result;
use crate::analysis::causes::activity::Activity;
use crate::analysis::shared::spool::{Spool, Timed};
use crate::isa::Generation;
use crate::spill::Packed;

/// One wave's stay at a barrier.
#[derive(Clone, Copy)]
pub struct Visit {
    pub wave_id: i64,
    /// The engine, and the unit in it or else -1.
    pub compute_unit: (i32, i32),
    /// The barrier's position in the code.
    pub barrier: usize,
    pub arrival: i64,
    pub release: i64,
    /// What the wave spent most on since its previous barrier.
    pub cause: Activity,
    /// Its longest instruction of that kind.
    pub cause_position: Option<usize>,
}

impl Timed for Visit {
    fn first_cycle(&self) -> i64 {
        self.release
    }
}

impl Packed for Visit {
    type Fields = [i64; 8];

    fn pack(self) -> Self::Fields {
        [
            self.wave_id,
            self.compute_unit.0.into(),
            self.compute_unit.1.into(),
            self.barrier as i64,
            self.arrival,
            self.release,
            self.cause.index() as i64,
            self.cause_position.map_or(-1, |position| position as i64),
        ]
    }

    fn unpack(fields: Self::Fields) -> Self {
        let [wave_id, se, cu, barrier, arrival, release, cause, position] = fields;
        Self {
            wave_id,
            compute_unit: (se as i32, cu as i32),
            barrier: barrier as usize,
            arrival,
            release,
            cause: Activity::ALL[cause as usize],
            cause_position: position.try_into().ok(),
        }
    }
}

/// How far apart the waves of one episode can be released.
fn release_spread_cycles(generation: Generation) -> i64 {
    match generation {
        Generation::Gfx9 => 8,
        // A release is seen only in the wave's next instruction, and a SIMD's waves issue in turn.
        Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx12 | Generation::Gfx1250 => 32,
    }
}

pub fn skews(generation: Generation, visits: Spool<Visit>) -> Result<Skews> {
    let spread = release_spread_cycles(generation);
    let (mut skews, mut pending) = (Skews::new(), Vec::new());
    visits.drain(|window, horizon| {
        let mut visits = std::mem::take(&mut pending);
        visits.extend_from_slice(window);
        visits.sort_by_key(|visit: &Visit| (visit.compute_unit, visit.release, visit.wave_id));
        let is_complete = |first: &Visit| horizon.is_past(first.release.saturating_add(spread));
        for mut rest in visits.chunk_by(|a, b| a.compute_unit == b.compute_unit) {
            while rest.first().is_some_and(is_complete) {
                let episode;
                (episode, rest) = rest.split_at(episode_length(rest, spread));
                add_episode(&mut skews, episode);
            }
            pending.extend_from_slice(rest);
        }
        pending.len()
    })?;
    Ok(skews)
}

/// A wave that was released alone is no episode.
fn add_episode(skews: &mut Skews, episode: &[Visit]) {
    let laggard = episode.iter().max_by_key(|visit| visit.arrival);
    let Some(laggard) = laggard.filter(|_| episode.len() > 1) else {
        return;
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

/// How many of `visits`, which are of one compute unit and ordered by release, are released
/// with the first.
fn episode_length(visits: &[Visit], spread: i64) -> usize {
    /// More than any compute unit holds.
    const MAX_WAVES: usize = 128;
    let first = &visits[0];
    let belongs = |&position: &usize| {
        let visit = &visits[position];
        visit.release.saturating_sub(first.release) <= spread
            && visit.arrival <= first.release
            && visits[..position]
                .iter()
                .all(|earlier| earlier.wave_id != visit.wave_id)
    };
    1 + (1..visits.len().min(MAX_WAVES)).take_while(belongs).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Four waves on each of three compute units, which meet 200 times.
    fn meetings(seed: u64, mut visits: Spool<Visit>) -> Spool<Visit> {
        let mut rng = fastrand::Rng::with_seed(seed);
        for wave_id in 0..12 {
            for meeting in 0..200 {
                let release = meeting * (20 + wave_id % 3) + rng.i64(0..10);
                let visit = Visit {
                    wave_id,
                    compute_unit: [(0, -1), (0, 1), (1, 1)][wave_id as usize % 3],
                    barrier: rng.usize(..3),
                    arrival: release - rng.i64(0..18),
                    release,
                    cause: Activity::ALL[rng.usize(..Activity::ALL.len())],
                    cause_position: rng.usize(..5).checked_sub(1),
                };
                visits.push(visit).unwrap();
            }
        }
        visits
    }

    #[test]
    fn windows_of_time_cut_no_episode() {
        for (seed, generation) in (0..).zip([Generation::Gfx9, Generation::Gfx11].repeat(4)) {
            let found = |spool| skews(generation, meetings(seed, spool)).unwrap();
            let whole = found(Spool::default());
            assert!(whole.values().map(|skew| skew.episodes).sum::<i64>() > 500);
            assert_eq!(found(Spool::tiny()), whole);
        }
    }
}
