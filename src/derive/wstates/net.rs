//! From each window's changes to the counts of waves.

use super::change::{self, LANES, PackedChange, WINDOW, WINDOW_BITS};
use crate::model::{BATCH_ROWS, Rows, WaveCounts, WaveState};

/// By lane: the cycles of one window at which something changed, with the net change since the
/// window began.
pub type WindowSteps = [WaveCounts; LANES];

/// Sums the changes of one window at a time.
pub struct NetChanges {
    /// By place in the window, then by lane.
    net: Box<[[i32; LANES]]>,
    /// By lane, a bit for each place with a change. A row is due even where changes cancel.
    touched: Box<[[u64; WINDOW / 64]; LANES]>,
}

impl NetChanges {
    pub fn new() -> Self {
        Self {
            net: vec![[0; LANES]; WINDOW].into(),
            touched: Box::new([[0; _]; _]),
        }
    }

    pub fn apply(&mut self, changes: &[PackedChange]) {
        change::unpack(changes, |place, left, entered| {
            for (lane, step) in [(left, -1), (entered, 1)] {
                self.net[place][lane] = self.net[place][lane].wrapping_add(step);
                self.touched[lane][place / 64] |= 1 << (place % 64);
            }
        });
    }

    /// Returns the steps of window `number`, and clears the counted lanes for the next window.
    pub fn take_steps(&mut self, number: i64, skipped: [bool; LANES]) -> WindowSteps {
        let mut steps = WindowSteps::default();
        for lane in (1..LANES).filter(|&lane| !skipped[lane]) {
            let count = self.touched[lane]
                .iter()
                .map(|bits| bits.count_ones() as usize)
                .sum();
            let (mut cycles, mut counts, mut waves) =
                (Vec::with_capacity(count), Vec::with_capacity(count), 0);
            for (word, bits) in self.touched[lane].iter_mut().enumerate() {
                let mut bits = std::mem::take(bits);
                while bits != 0 {
                    let place = word * 64 + bits.trailing_zeros() as usize;
                    waves += i64::from(std::mem::take(&mut self.net[place][lane]));
                    cycles.push(number << WINDOW_BITS | place as i64);
                    counts.push(waves);
                    bits &= bits - 1;
                }
            }
            (steps[lane].cycle, steps[lane].waves) = (cycles, counts);
        }
        steps
    }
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
