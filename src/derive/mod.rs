//! What every source shares: a [`Sink`] wrapper that numbers waves, and works out idle cycles, code
//! totals, `wstates`, occupancy spans, timebases and the totals of a trace.

mod code;
mod occupancy;
mod timebases;
mod totals;
mod wstates;

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::code::CodeTable;
use self::occupancy::Residencies;
use self::timebases::ClockSamples;
use self::totals::{WaveTotals, class_totals};
use self::wstates::StateChanges;
use crate::isa::flow::Flow;
use crate::model::{Diagnostic, Instructions, Kernel, PerfCounter, Rows, Severity, Sink, Wave};
use crate::vector::with_avx2;
use crate::{Error, Result, isa};

/// Waves go through all steps in groups of this many instructions, which stay in the processor's
/// cache.
const GROUP_ROWS: usize = 1 << 14;

/// The tables that are worked out only on request.
#[derive(Clone, Copy, Default)]
pub struct Wanted {
    pub wstates: bool,
    pub trace_totals: bool,
    pub loop_totals: bool,
}

pub struct Derive<'a> {
    inner: &'a mut dyn Sink,
    code: CodeTable,
    spans: Residencies,
    clocks: ClockSamples,
    /// `None` when nobody wants `wstates`.
    state_changes: Option<StateChanges>,
    /// `None` when nobody wants `trace_totals`.
    wave_totals: Option<WaveTotals>,
    /// `None` when nobody wants `loop_totals`.
    flow: Option<Flow>,
    kernel_names: BTreeMap<i32, String>,
    /// Instructions traced in each kernel.
    kernel_weights: BTreeMap<i32, usize>,
    /// By (engine, compute unit, bank): the latest sample's cycle and interval.
    counter_samples: FxHashMap<(i32, i32, i32), (i64, Option<i64>)>,
    totals: CaptureTotals,
}

/// What is known of a capture once all its rows have passed.
#[derive(Debug, Default)]
pub struct CaptureTotals {
    pub wave_count: i32,
    /// Whether any dispatches, counters, calls, ranges, copies or samples came.
    pub has_run_rows: bool,
    /// Whether `loop_totals` was wanted, but could not be worked out.
    pub lacks_loops: bool,
    pub kernel_name: Option<String>,
    pub span_cycles: Option<i64>,
    pub shader_hz: Option<f64>,
    pub span_ns: Option<f64>,
    /// Not yet pushed, so that the caller can add to them and show them.
    pub diagnostics: Vec<Diagnostic>,
}

impl<'a> Derive<'a> {
    pub fn new(inner: &'a mut dyn Sink, wanted: Wanted) -> Self {
        Self {
            inner,
            code: CodeTable::default(),
            spans: Residencies::default(),
            clocks: ClockSamples::default(),
            state_changes: wanted.wstates.then(StateChanges::default),
            wave_totals: wanted.trace_totals.then(WaveTotals::default),
            flow: wanted.loop_totals.then(Flow::default),
            kernel_names: BTreeMap::new(),
            kernel_weights: BTreeMap::new(),
            counter_samples: FxHashMap::default(),
            totals: CaptureTotals::default(),
        }
    }

    /// Pushes the rows that need the whole capture.
    pub fn finish(mut self) -> Result<CaptureTotals> {
        if let Some(changes) = self.state_changes.take() {
            changes.finish(self.inner)?;
        }
        self.push_code_and_totals()?;

        let timebases = self.clocks.timebases(&mut self.totals.diagnostics);
        let extents = self.spans.extents();
        self.totals.span_cycles = extents
            .values()
            .map(|&(first, last)| last.saturating_sub(first))
            .max();
        self.totals.span_ns = timebases::span_ns(&extents, &timebases);
        self.totals.shader_hz = timebases.first().map(|timebase| timebase.shader_hz);
        self.inner.send(timebases)?;
        self.spans.finish(self.inner)?;

        let weight = |id: &i32| self.kernel_weights.get(id).copied().unwrap_or(0);
        let is_candidate = |id: &i32| weight(id) > 0 || self.kernel_names.len() == 1;
        let busiest = self
            .kernel_names
            .iter()
            .rev()
            .filter(|(id, _)| is_candidate(id))
            .max_by_key(|(id, _)| weight(id));
        self.totals.kernel_name = busiest.map(|(_, name)| name.clone());
        Ok(self.totals)
    }

    fn push_code_and_totals(&mut self) -> Result<()> {
        let without_address = self.code.without_address();
        let code = std::mem::take(&mut self.code).finish();
        self.inner.send(class_totals(&code, without_address))?;
        if let Some(wave_totals) = self.wave_totals.take() {
            let mut row = wave_totals.finish(&code);
            (row.waves_started, row.cus) = self.spans.starts_and_compute_units().unzip();
            row.mean_cu_span_cycles = self.spans.mean_compute_unit_span();
            self.inner.send(vec![row])?;
        }
        match self.flow.take().map(|flow| flow.loops(&code)) {
            Some(Some(loops)) => self.inner.send(loops)?,
            Some(None) => {
                self.totals.lacks_loops = true;
                let message = "its jumps are too tangled to find loops in, so `loop_totals` is \
                               left out. The trace is most likely damaged";
                self.totals.diagnostics.push(Diagnostic {
                    severity: Severity::Warning,
                    ..Diagnostic::info("tangled_jumps", message)
                });
            }
            None => {}
        }
        self.inner.send(code)
    }

    fn push_waves(&mut self, waves: Vec<Wave>) -> Result<()> {
        let mut waves = waves.into_iter().peekable();
        while waves.peek().is_some() {
            if let Some(long) = waves.next_if(|wave| wave.spilled.is_some()) {
                self.push_long_wave(long)?;
                continue;
            }
            let (mut group, mut rows) = (Vec::new(), 0);
            while let Some(mut wave) =
                waves.next_if(|wave| rows < GROUP_ROWS && wave.spilled.is_none())
            {
                self.number(&mut wave)?;
                rows += wave.instructions.len();
                group.push(wave);
            }
            group.par_iter_mut().for_each(|wave| {
                add_idle_cycles(&mut wave.instructions, wave.begin_cycle);
                add_state_cycles(wave);
            });
            self.add_up(&group)?;
            self.inner.send(group)?;
        }
        Ok(())
    }

    fn push_long_wave(&mut self, mut wave: Wave) -> Result<()> {
        self.number(&mut wave)?;
        let (mut busy_until, mut state_cycles) = (wave.begin_cycle, wave.state_cycles);
        for piece in wave.into_pieces() {
            let mut piece = Wave {
                state_cycles,
                ..piece?
            };
            busy_until = add_idle_cycles(&mut piece.instructions, busy_until);
            add_state_cycles(&mut piece);
            state_cycles = piece.state_cycles;
            let group = vec![piece];
            self.add_up(&group)?;
            self.inner.send(group)?;
        }
        Ok(())
    }

    /// Gives the wave its id, and notes where it ran and in which kernel.
    fn number(&mut self, wave: &mut Wave) -> Result<()> {
        let refusal = |reason| Error::input("this capture", reason);
        wave.wave_id = self.totals.wave_count;
        self.totals.wave_count = (wave.wave_id.checked_add(1))
            .ok_or_else(|| refusal("it has more than the limit of 2^31 waves"))?;
        // `seq` has 32 bits.
        if i32::try_from(wave.instruction_count()).is_err() {
            return Err(refusal(
                "a wave has more than the limit of 2^31 instructions. Trace a shorter run",
            ));
        }
        self.spans.note_wave(wave);
        if let Some(kernel_id) = wave.kernel_id {
            *self.kernel_weights.entry(kernel_id).or_default() += wave.instruction_count();
        }
        Ok(())
    }

    /// Adds waves, or the next piece of one, to all that is summed over the capture.
    fn add_up(&mut self, waves: &[Wave]) -> Result<()> {
        if let Some(totals) = &mut self.wave_totals {
            let ending = waves.iter().filter(|wave| !wave.piece.continues);
            ending.for_each(|wave| totals.add(wave));
        }
        let changes = self.state_changes.as_mut();
        rayon::join(
            || changes.map_or(Ok(()), |changes| changes.note(waves)),
            || {
                self.code.count(waves);
                let Some(flow) = &mut self.flow else { return };
                for wave in waves {
                    let Instructions { code_id, cycle, .. } = &wave.instructions;
                    if wave.piece.continues {
                        flow.add_piece(code_id, cycle);
                    } else {
                        flow.add_wave(code_id, cycle);
                    }
                }
            },
        )
        .0
    }

    fn note_kernel(&mut self, kernel: &mut Kernel) {
        let Some(name) = &kernel.name else { return };
        kernel
            .demangled_name
            .get_or_insert_with(|| isa::demangle(name));
        self.kernel_names.insert(kernel.kernel_id, name.clone());
    }

    fn add_interval(&mut self, row: &mut PerfCounter) {
        let latest = self
            .counter_samples
            .entry((row.se, row.cu, row.bank))
            .or_insert((row.cycle, None));
        let (last_cycle, _) = *latest;
        if last_cycle != row.cycle {
            let interval = row.cycle.checked_sub(last_cycle);
            *latest = (row.cycle, interval.filter(|&interval| interval > 0));
        }
        row.interval_cycles = latest.1;
    }
}

impl Sink for Derive<'_> {
    fn push(&mut self, mut rows: Rows) -> Result<()> {
        match &mut rows {
            Rows::Waves(waves) => return self.push_waves(std::mem::take(waves)),
            Rows::WaveCounts(counts) => self
                .state_changes
                .iter_mut()
                .for_each(|changes| changes.skip(counts.state)),
            Rows::PerfCounters(rows) => rows.iter_mut().for_each(|row| self.add_interval(row)),
            Rows::Clocks(clocks) => self.clocks.note(clocks),
            Rows::Kernels(kernels) => kernels
                .iter_mut()
                .for_each(|kernel| self.note_kernel(kernel)),
            Rows::Dispatches(rows) => self.totals.has_run_rows |= !rows.is_empty(),
            Rows::DeviceCounters(rows) => self.totals.has_run_rows |= !rows.is_empty(),
            Rows::StackSamples(rows) => self.totals.has_run_rows |= !rows.is_empty(),
            Rows::ApiCalls(rows) => self.totals.has_run_rows |= !rows.is_empty(),
            Rows::Ranges(rows) => self.totals.has_run_rows |= !rows.is_empty(),
            Rows::MemoryCopies(rows) => self.totals.has_run_rows |= !rows.is_empty(),
            Rows::PcSamples(rows) => self.totals.has_run_rows |= !rows.is_empty(),
            Rows::PcSampleTotals(rows) => self.totals.has_run_rows |= !rows.is_empty(),
            Rows::OccupancyEvents(events) => self.spans.note_events(events),
            Rows::Code(code) => self.code.describe(code),
            Rows::Diagnostics(diagnostics) => self.totals.diagnostics.append(diagnostics),
            _ => {}
        }
        let is_held_back = matches!(
            rows,
            Rows::OccupancyEvents(_) | Rows::Code(_) | Rows::Diagnostics(_)
        );
        if is_held_back {
            Ok(())
        } else {
            self.inner.push(rows)
        }
    }
}

/// `busy_until` is the latest end of an earlier instruction, or the wave's begin. Returns the same
/// for the instructions that follow.
fn add_idle_cycles(instructions: &mut Instructions, mut busy_until: i64) -> i64 {
    let gaps = instructions
        .cycle
        .iter()
        .zip(&instructions.duration_cycles)
        .map(|(&cycle, &duration)| {
            let idle = cycle.wrapping_sub(busy_until).max(0);
            busy_until = busy_until.max(cycle.wrapping_add(duration));
            idle
        });
    instructions.idle_cycles = gaps.collect();
    busy_until
}

/// Adds the timeline to `state_cycles`.
fn add_state_cycles(wave: &mut Wave) {
    // One pass for each state vectorises, which one pass for all does not.
    let timeline = &wave.timeline;
    with_avx2(
        #[inline(always)]
        || {
            for (total, counted) in wave.state_cycles.iter_mut().zip(0..).skip(1) {
                let mut sum = *total;
                for (state, &duration) in timeline.state.iter().zip(&timeline.duration_cycles) {
                    sum = sum.wrapping_add(if state.0 == counted { duration } else { 0 });
                }
                *total = sum;
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Category;

    #[test]
    fn idle_time_starts_at_the_latest_end_not_the_previous_one() {
        let mut wave = Wave {
            begin_cycle: 10,
            ..Wave::default()
        };
        for (cycle, duration) in [(14, 100), (18, 4), (30, 4), (120, 4)] {
            wave.instructions
                .push(cycle, Category::VALU, 0, duration, 1);
        }
        add_idle_cycles(&mut wave.instructions, wave.begin_cycle);
        assert_eq!(wave.instructions.idle_cycles, [4, 0, 0, 6]);
    }
}
