//! From each window's changes to the counts of waves.

use super::change::{self, LANES, PackedChange, WINDOW, WINDOW_BITS};
use crate::model::{BATCH_ROWS, Rows, WaveCounts, WaveState};

/// By lane: the cycles of one window at which something changed, with the net change since the
/// window began.
pub type WindowSteps = [WaveCounts; LANES];

/// Sums the changes of one window at a time.
pub struct NetChanges {
    /// By lane, then by place in the window.
    net: Box<[[i32; WINDOW]]>,
    /// By lane and place: 1 if there is a change. A row is due even where changes cancel.
    touched: Box<[[u8; WINDOW]; LANES]>,
}

impl NetChanges {
    pub fn new() -> Self {
        Self {
            net: vec![[0; WINDOW]; LANES].into(),
            touched: Box::new([[0; _]; _]),
        }
    }

    pub fn apply(&mut self, changes: &[PackedChange]) {
        change::unpack(changes, |place, left, entered| {
            for (lane, step) in [(left, -1), (entered, 1)] {
                self.net[lane][place] = self.net[lane][place].wrapping_add(step);
                self.touched[lane][place] = 1;
            }
        });
    }

    /// Returns the steps of window `number`, and clears the counted lanes for the next window.
    pub fn take_steps(&mut self, number: i64, skipped: [bool; LANES]) -> WindowSteps {
        let mut steps = WindowSteps::default();
        for lane in (1..LANES).filter(|&lane| !skipped[lane]) {
            let places = take_places(&mut self.touched[lane]);
            let (net, mut waves) = (&mut self.net[lane], 0);
            let add_up = |&place: &u16| {
                waves += i64::from(std::mem::take(&mut net[usize::from(place)]));
                waves
            };
            let cycle = |&place: &u16| number << WINDOW_BITS | i64::from(place);
            steps[lane].waves = places.iter().map(add_up).collect();
            steps[lane].cycle = places.iter().map(cycle).collect();
        }
        steps
    }
}

/// Clears the flags, and returns the places of those that were 1.
fn take_places(flags: &mut [u8; WINDOW]) -> Vec<u16> {
    /// Moves the lowest bits of eight bytes into the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut places = Vec::new();
    for (group, first) in flags
        .as_chunks_mut::<64>()
        .0
        .iter_mut()
        .zip((0..).step_by(64))
    {
        let eights = group.as_chunks().0;
        let bits = |n: usize| (u64::from_le_bytes(eights[n]).wrapping_mul(GATHER) >> 56) as u8;
        let mut bits = u64::from_le_bytes(std::array::from_fn(bits));
        places.extend((0..bits.count_ones()).map(|_| {
            let place = first + bits.trailing_zeros() as u16;
            bits &= bits - 1;
            place
        }));
        group.fill(0);
    }
    places
}

/// Joins the windows' steps, in the order of time.
#[derive(Default)]
pub struct CountSeries {
    waves: [i64; LANES],
    rows: [WaveCounts; LANES],
}

impl CountSeries {
    pub fn append(&mut self, steps: WindowSteps) {
        for ((rows, waves), steps) in self.rows.iter_mut().zip(&mut self.waves).zip(steps) {
            // Growing step by step would copy the rows several times.
            if rows.cycle.len() > WINDOW / 4 {
                let room = (BATCH_ROWS + WINDOW).saturating_sub(rows.cycle.len());
                rows.cycle.reserve(room);
                rows.waves.reserve(room);
            }
            rows.cycle.extend(steps.cycle);
            rows.waves
                .extend(steps.waves.iter().map(|change| *waves + change));
            *waves += steps.waves.last().unwrap_or(&0);
        }
    }

    /// The rows of each state that has at least `least` of them.
    pub fn take(&mut self, least: usize) -> impl Iterator<Item = Rows> {
        let ready = self
            .rows
            .iter_mut()
            .zip(0..)
            .filter(move |(rows, _)| rows.cycle.len() >= least);
        ready.map(|(rows, lane)| {
            WaveCounts {
                state: WaveState(lane),
                ..std::mem::take(rows)
            }
            .into()
        })
    }
}
