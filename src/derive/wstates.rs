//! `wstates` from the timelines: how many waves are in each state, at each cycle at which one enters or leaves it.
//!
//! That is a sort of all stretches of a capture. Changes are dealt into windows of time, which spill to a temporary
//! file, and each window is then netted in an array with one place per cycle.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use crate::ahead::make_ahead;
use crate::model::{BATCH_ROWS, Rows, Sink, Wave, WaveCounts, WaveState};
use crate::{Error, Result};

const WINDOW_BITS: u32 = 14;
const WINDOW: usize = 1 << WINDOW_BITS;
const HELD_CHANGES: usize = 1 << 20;

/// One thread nets windows with about this many changes at a time.
const GROUP_CHANGES: usize = 1 << 17;

/// States 1 to 4 are counted. Lane 0 takes the others, so that no loop has to branch on the state.
const LANES: usize = 5;

/// A wave changes state: the cycle's place in its window (two bytes), the lane left, and the lane entered.
type Change = [u8; 4];

#[derive(Default)]
struct Window {
    held: Vec<Change>,
    /// (offset, bytes) in the spill file.
    spilled: Vec<(u64, usize)>,
}

#[derive(Default)]
pub struct StateChanges {
    /// By lane: the importer has the counts already.
    skipped: [bool; LANES],
    windows: BTreeMap<i64, Window>,
    held: usize,
    spill: Option<File>,
}

fn spill_error(cause: io::Error) -> Error {
    Error::io("use a temporary file (set TMPDIR to move it) in", std::env::temp_dir().display())(cause)
}

impl StateChanges {
    pub fn skip(&mut self, state: WaveState) {
        self.skipped[lane(state)] = true;
    }

    pub fn note(&mut self, waves: &[Wave]) -> Result<()> {
        if !self.skipped[1..].contains(&false) {
            return Ok(());
        }
        for wave in waves {
            self.note_wave(wave);
            if self.held >= HELD_CHANGES {
                self.spill().map_err(spill_error)?;
            }
        }
        Ok(())
    }

    fn note_wave(&mut self, wave: &Wave) {
        let (states, durations) = (&wave.timeline.state, &wave.timeline.duration_cycles);
        let (mut cycle, mut left, mut changes) = (wave.begin_cycle, 0, [Change::default(); 256]);
        let mut stretches = states.iter().zip(durations);
        while stretches.len() > 0 {
            let (number, mut count) = (cycle >> WINDOW_BITS, 0);
            for (slot, (&state, &duration)) in changes.iter_mut().zip(&mut stretches) {
                *slot = change(cycle, left, lane(state));
                (cycle, left, count) = (cycle.wrapping_add(duration), lane(state), count + 1);
                if cycle >> WINDOW_BITS != number {
                    break;
                }
            }
            self.windows.entry(number).or_default().held.extend_from_slice(&changes[..count]);
        }
        self.windows.entry(cycle >> WINDOW_BITS).or_default().held.push(change(cycle, left, 0));
        self.held += states.len() + 1;
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.spill {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let mut offset = file.stream_position()?;
        let mut out = io::BufWriter::with_capacity(1 << 16, file);
        for window in self.windows.values_mut().filter(|window| !window.held.is_empty()) {
            let held = std::mem::take(&mut window.held);
            out.write_all(held.as_flattened())?;
            window.spilled.push((offset, size_of_val(&*held)));
            offset += size_of_val(&*held) as u64;
        }
        self.held = 0;
        out.flush()
    }

    pub fn finish(self, sink: &mut dyn Sink) -> Result<()> {
        let (spill, skipped) = (self.spill.map(Mutex::new), self.skipped);
        let (mut windows, mut series) = (self.windows.into_iter().peekable(), Series::default());
        let next_group = || {
            let (mut group, mut changes) = (Vec::new(), 0);
            while let Some(window) = windows.next_if(|_| changes < GROUP_CHANGES) {
                // Even an empty window has its bits to look through.
                changes += WINDOW / 64 + window.1.changes();
                group.push(window);
            }
            // A window gives only so many rows, however many changes it has.
            (!group.is_empty()).then_some((changes.min(GROUP_CHANGES) as u64, group))
        };
        let net_group = |group: Vec<(i64, Window)>| {
            let mut net = Net::new();
            let steps = group.into_iter().map(|(number, window)| {
                window.visit(spill.as_ref(), |changes| net.apply(changes))?;
                Ok(net.take_steps(number, skipped))
            });
            steps.collect::<io::Result<Vec<_>>>()
        };
        make_ahead(std::iter::from_fn(next_group), 3 * GROUP_CHANGES as u64, net_group, |groups| {
            for group in groups {
                for steps in group.map_err(spill_error)? {
                    series.append(steps);
                    series.take(BATCH_ROWS).try_for_each(|rows| sink.push(rows))?;
                }
            }
            Ok(())
        })?;
        // Closing a large file takes a while, and nothing need wait for that.
        spill.into_iter().for_each(|file| rayon::spawn(move || drop(file)));
        series.take(1).try_for_each(|rows| sink.push(rows))
    }
}

fn change(cycle: i64, left: usize, entered: usize) -> Change {
    ((cycle as u32 % WINDOW as u32) | (left as u32) << 16 | (entered as u32) << 24).to_le_bytes()
}

fn lane(state: WaveState) -> usize {
    if state.0 <= WaveState::STALL.0 { state.0.into() } else { 0 }
}

impl Window {
    fn changes(&self) -> usize {
        self.held.len() + self.spilled.iter().map(|&(_, bytes)| bytes / size_of::<Change>()).sum::<usize>()
    }

    fn visit(&self, spill: Option<&Mutex<File>>, mut take: impl FnMut(&[Change])) -> io::Result<()> {
        let mut content = Vec::new();
        for &(offset, bytes) in &self.spilled {
            content.resize(bytes, 0);
            let mut file = spill.and_then(|file| file.lock().ok()).ok_or(io::ErrorKind::NotFound)?;
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(&mut content)?;
            drop(file);
            take(content.as_chunks().0);
        }
        take(&self.held);
        Ok(())
    }
}

/// By lane: the cycles of one window at which something changed, with the net change since the window began.
type Steps = [WaveCounts; LANES];

/// Nets the changes of one window at a time.
struct Net {
    /// By place in the window, then by lane.
    net: Box<[[i32; LANES]]>,
    /// By lane, a bit for each place with a change. A row is due even where changes cancel.
    touched: Box<[[u64; WINDOW / 64]; LANES]>,
}

impl Net {
    fn new() -> Self {
        Self { net: vec![[0; LANES]; WINDOW].into(), touched: Box::new([[0; _]; _]) }
    }

    fn apply(&mut self, changes: &[Change]) {
        for &[low, high, left, entered] in changes {
            let place = usize::from(u16::from_le_bytes([low, high])) % WINDOW;
            for (lane, step) in [(usize::from(left), -1), (usize::from(entered), 1)] {
                self.net[place][lane] = self.net[place][lane].wrapping_add(step);
                self.touched[lane][place / 64] |= 1 << (place % 64);
            }
        }
    }

    /// Leaves the counted lanes clear for the next window.
    fn take_steps(&mut self, number: i64, skipped: [bool; LANES]) -> Steps {
        let mut steps = Steps::default();
        for lane in (1..LANES).filter(|&lane| !skipped[lane]) {
            let count = self.touched[lane].iter().map(|bits| bits.count_ones() as usize).sum();
            let (mut cycles, mut counts, mut waves) = (Vec::with_capacity(count), Vec::with_capacity(count), 0);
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
struct Series {
    waves: [i64; LANES],
    rows: [WaveCounts; LANES],
}

impl Series {
    fn append(&mut self, steps: Steps) {
        for ((rows, waves), steps) in self.rows.iter_mut().zip(&mut self.waves).zip(steps) {
            // Growing step by step would copy the rows several times.
            if rows.cycle.len() > WINDOW / 4 {
                let room = (BATCH_ROWS + WINDOW).saturating_sub(rows.cycle.len());
                rows.cycle.reserve(room);
                rows.waves.reserve(room);
            }
            rows.cycle.extend(steps.cycle);
            rows.waves.extend(steps.waves.iter().map(|change| *waves + change));
            *waves += steps.waves.last().unwrap_or(&0);
        }
    }

    /// The rows of each state that has at least `least` of them.
    fn take(&mut self, least: usize) -> impl Iterator<Item = Rows> {
        let ready = self.rows.iter_mut().zip(0..).filter(move |(rows, _)| rows.cycle.len() >= least);
        ready.map(|(rows, lane)| WaveCounts { state: WaveState(lane), ..std::mem::take(rows) }.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_and_held_changes_give_what_a_plain_sort_gives() {
        let mut rng = fastrand::Rng::with_seed(3);
        let (mut changes, mut net) = (StateChanges::default(), BTreeMap::<(u8, i64), i64>::new());
        changes.skip(WaveState::WAIT);
        for n in 0..40 {
            let mut wave = Wave { begin_cycle: rng.i64(-50..50_000), ..Wave::default() };
            for _ in 0..rng.usize(..300) {
                wave.timeline.push(WaveState(rng.u8(..7)), [0, 4, 4, 8, 30_000][rng.usize(..5)]);
            }
            for ((state, duration), start) in wave.timeline.iter().zip(wave.stretch_starts()) {
                *net.entry((state.0, start)).or_default() += 1;
                *net.entry((state.0, start + duration)).or_default() -= 1;
            }
            changes.note(&[wave]).unwrap();
            if n % 7 == 0 {
                changes.spill().unwrap();
            }
        }
        let mut waves = 0;
        let counted = net.into_iter().filter(|((state, _), _)| [1, 2, 4].contains(state));
        let expected: Vec<_> = counted.map(|(key, step)| (key, (waves += step, waves).1)).collect();

        let mut sink = Vec::new();
        changes.finish(&mut sink).unwrap();
        let mut found = Vec::new();
        for rows in sink {
            let Rows::WaveCounts(counts) = rows else { panic!("{rows:?}") };
            found.extend(counts.cycle.into_iter().map(|cycle| (counts.state.0, cycle)).zip(counts.waves));
        }
        assert_eq!(found, expected);
    }
}
