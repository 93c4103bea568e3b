//! Small kernels on a model of gfx9 compute units, so that a cause of slowness can be planted and
//! removed. Waves issue in order, and contend for their SIMD's units and for memory.

use std::collections::VecDeque;

use super::known::program;
use super::trace::{
    EXEC, IDLE, IMMED, JUMP, LDS, MESSAGE, SALU, SMEM, Trace, VALU, VMEM, WAIT, Wave,
};

const SIMDS: usize = 4;
const ISSUE_CYCLES: i64 = 4;
const FIRST_CYCLE: i64 = 1000;
const LOOP_BRANCH: &str = "s_cbranch_scc1 loop";
const END: &str = "s_endpgm";

/// A wave runs `setup`, then the loop `iterations` times, then `finish`.
#[derive(Clone)]
pub struct Kernel {
    pub setup: Vec<&'static str>,
    /// The start of the loop, which only the first wave of a workgroup runs.
    pub first_wave_only: Vec<&'static str>,
    pub body: Vec<&'static str>,
    pub finish: Vec<&'static str>,
    pub iterations: usize,
    pub workgroups: usize,
    pub waves_per_workgroup: usize,
    /// The other waves of a workgroup end after `setup`.
    pub working_waves: usize,
    /// How many workgroups a compute unit holds.
    pub resident_workgroups: usize,
    pub gpu: Gpu,
}

#[derive(Clone, Copy)]
pub struct Gpu {
    /// Only the first is traced in detail.
    pub compute_units: usize,
    pub launch_cycles: i64,
    pub jump_cycles: i64,
    /// How long a matrix instruction keeps the next one out.
    pub matrix_cycles: i64,
    /// How long a vector access keeps the compute unit's next one out.
    pub address_cycles: i64,
    pub memory_latency: i64,
    /// Of one compute unit.
    pub bytes_per_cycle: i64,
    pub lds_latency: i64,
    pub scalar_latency: i64,
}

impl Default for Gpu {
    fn default() -> Self {
        Self {
            compute_units: 1,
            launch_cycles: 0,
            jump_cycles: 0,
            matrix_cycles: 32,
            address_cycles: 4,
            memory_latency: 600,
            bytes_per_cycle: 12,
            lds_latency: 100,
            scalar_latency: 200,
        }
    }
}

impl Kernel {
    /// One wave on each SIMD, which runs `body` 20 times.
    pub fn looping(body: &[&[&'static str]]) -> Self {
        Self {
            setup: vec!["s_mov_b32 s0, 0"],
            first_wave_only: Vec::new(),
            body: body.concat(),
            finish: Vec::new(),
            iterations: 20,
            workgroups: 1,
            waves_per_workgroup: SIMDS,
            working_waves: usize::MAX,
            resident_workgroups: 1,
            gpu: Gpu::default(),
        }
    }

    /// A copy with a change.
    pub fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut kernel = self.clone();
        change(&mut kernel);
        kernel
    }

    /// Line N of its source file holds instruction N.
    pub fn trace(&self) -> Trace {
        let texts = self.texts();
        let mut trace = program(&texts, ComputeUnit::run(self, 0));
        for (line, number) in trace.code.iter_mut().zip(1..) {
            line.source = format!("/generated/planted.hip:{number}");
        }
        let others = 1..self.gpu.compute_units;
        trace.other_waves = Vec::from_iter(others.flat_map(|cu| ComputeUnit::run(self, cu)));
        trace
    }

    /// From the first wave's start to the last one's end.
    pub fn cycles(&self) -> i64 {
        let waves = (0..self.gpu.compute_units).flat_map(|cu| ComputeUnit::run(self, cu));
        waves.map(|wave| wave.end).max().unwrap() - FIRST_CYCLE
    }

    fn texts(&self) -> Vec<&'static str> {
        let looped = [&self.first_wave_only[..], &self.body, &[LOOP_BRANCH]].concat();
        [&self.setup[..], &looped, &self.finish, &[END]].concat()
    }

    /// The positions in [`Self::texts`] that a workgroup's wave executes.
    fn path(&self, wave: usize) -> VecDeque<usize> {
        let mut head = self.setup.len();
        let after_loop = head + self.first_wave_only.len() + self.body.len() + 1;
        let end = after_loop + self.finish.len();
        let mut path = VecDeque::from_iter(0..head);
        if wave > 0 {
            head += self.first_wave_only.len();
        }
        if wave < self.working_waves {
            path.extend((0..self.iterations).flat_map(|_| head..after_loop));
            path.extend(after_loop..end);
        }
        path.push_back(end);
        path
    }
}

/// A wave that has not ended. `wave.end` is the cycle that it has reached.
struct Running {
    wave: Wave,
    /// Which of the compute unit's places its workgroup has.
    place: usize,
    path: VecDeque<usize>,
    /// When each access on `vmcnt` returns.
    vector_accesses: VecDeque<i64>,
    /// The same for `lgkmcnt`.
    other_accesses: VecDeque<i64>,
    is_at_barrier: bool,
}

impl Running {
    fn record(&mut self, category: i64, stall: i64, duration: i64) {
        let line = self.path.pop_front().unwrap() as i64 + 1;
        let wave = &mut self.wave;
        wave.instructions
            .push([wave.end, category, stall, duration, line]);
        self.pass(if category == IMMED { WAIT } else { EXEC }, duration);
    }

    fn pass(&mut self, state: i64, cycles: i64) {
        if cycles > 0 {
            self.wave.timeline.push([state, cycles]);
            self.wave.end += cycles;
        }
    }

    fn wait_until(&mut self, release: i64) {
        let stall = (release - self.wave.end).max(ISSUE_CYCLES);
        self.record(IMMED, stall, stall);
    }

    /// Issues once a unit is `free`, and keeps it for `cycles`.
    fn issue(&mut self, category: i64, free: &mut i64, cycles: i64) {
        let stall = (*free - self.wave.end).max(0);
        *free = self.wave.end + stall + cycles;
        self.record(category, stall, stall + ISSUE_CYCLES);
    }
}

/// The number in `text` after `prefix`.
fn number_after(text: &str, prefix: &str) -> Option<usize> {
    let (_, rest) = text.split_once(prefix)?;
    rest.split(')').next()?.parse().ok()
}

/// When at most `limit` of `accesses` are left.
fn retire(accesses: &mut VecDeque<i64>, limit: Option<usize>) -> i64 {
    let count = limit.map_or(0, |limit| accesses.len().saturating_sub(limit));
    accesses.drain(..count).max().unwrap_or(0)
}

/// The cycles from which the units are free.
#[derive(Default)]
struct Units {
    vector: [i64; SIMDS],
    matrix: [i64; SIMDS],
    address: i64,
    memory: i64,
}

struct ComputeUnit<'a> {
    kernel: &'a Kernel,
    cu: usize,
    workgroups_left: usize,
    running: Vec<Running>,
    units: Units,
}

impl<'a> ComputeUnit<'a> {
    fn run(kernel: &'a Kernel, cu: usize) -> Vec<Wave> {
        let own = (cu..kernel.workgroups).step_by(kernel.gpu.compute_units);
        let mut unit = Self {
            kernel,
            cu,
            workgroups_left: own.count(),
            running: Vec::new(),
            units: Units::default(),
        };
        (0..kernel.resident_workgroups).for_each(|place| unit.launch(place, FIRST_CYCLE));

        let (texts, mut ended) = (kernel.texts(), Vec::new());
        while let Some(next) = unit.earliest_wave() {
            unit.execute(next, texts[unit.running[next].path[0]]);
            let place = unit.running[next].place;
            if unit.running[next].path.is_empty() {
                ended.push((place, unit.running.remove(next).wave));
            }
            if unit.running.iter().all(|other| other.place != place) {
                let before = ended.iter().filter(|(other, _)| *other == place);
                let free = before.map(|(_, wave)| wave.end).max().unwrap();
                unit.launch(place, free + ISSUE_CYCLES);
            }
            unit.release_barrier(place);
        }
        ended.into_iter().map(|(_, wave)| wave).collect()
    }

    fn launch(&mut self, place: usize, begin: i64) {
        if self.workgroups_left == 0 {
            return;
        }
        self.workgroups_left -= 1;
        let waves = self.kernel.waves_per_workgroup;
        for index in 0..waves {
            let position = place * waves + index;
            let mut running = Running {
                wave: Wave {
                    cu: self.cu as i64,
                    simd: (position % SIMDS) as i64,
                    slot: (position / SIMDS) as i64,
                    begin,
                    end: begin,
                    ..Wave::default()
                },
                place,
                path: self.kernel.path(index),
                vector_accesses: VecDeque::new(),
                other_accesses: VecDeque::new(),
                is_at_barrier: false,
            };
            running.pass(IDLE, self.kernel.gpu.launch_cycles);
            self.running.push(running);
        }
    }

    fn earliest_wave(&self) -> Option<usize> {
        let ready = (0..self.running.len()).filter(|&at| !self.running[at].is_at_barrier);
        ready.min_by_key(|&at| self.running[at].wave.end)
    }

    fn release_barrier(&mut self, place: usize) {
        let mut waves = Vec::from_iter(self.running.iter_mut().filter(|one| one.place == place));
        if waves.iter().all(|one| one.is_at_barrier) {
            let last_arrival = waves.iter().map(|one| one.wave.end).max().unwrap_or(0);
            for one in &mut waves {
                one.is_at_barrier = false;
                one.wait_until(last_arrival + ISSUE_CYCLES);
            }
        }
    }

    fn execute(&mut self, position: usize, text: &str) {
        let (running, units, gpu) = (
            &mut self.running[position],
            &mut self.units,
            self.kernel.gpu,
        );
        let (simd, now) = (running.wave.simd as usize, running.wave.end);
        let is = |prefix| text.starts_with(prefix);
        if is("v_mfma") {
            running.issue(VALU, &mut units.matrix[simd], gpu.matrix_cycles);
        } else if is("v_") {
            running.issue(VALU, &mut units.vector[simd], ISSUE_CYCLES);
        } else if is("global_") || is("scratch_") {
            running.issue(VMEM, &mut units.address, gpu.address_cycles);
            let bytes = if text.contains("dwordx4") { 1024 } else { 256 };
            let issue = running.wave.end - ISSUE_CYCLES;
            units.memory = units.memory.max(issue) + bytes / gpu.bytes_per_cycle;
            let arrival = units.memory.max(issue + gpu.memory_latency);
            running.vector_accesses.push_back(arrival);
        } else if is("ds_") {
            running.other_accesses.push_back(now + gpu.lds_latency);
            running.record(LDS, 0, ISSUE_CYCLES);
        } else if is("s_load") {
            running.other_accesses.push_back(now + gpu.scalar_latency);
            running.record(SMEM, 0, ISSUE_CYCLES);
        } else if is("s_waitcnt") {
            let vector = retire(&mut running.vector_accesses, number_after(text, "vmcnt("));
            let other = retire(&mut running.other_accesses, number_after(text, "lgkmcnt("));
            running.wait_until(vector.max(other));
        } else if let Some(count) = number_after(text, "s_nop ") {
            running.wait_until(now + ISSUE_CYCLES * (count as i64 + 1));
        } else if is("s_barrier") {
            running.is_at_barrier = true;
        } else if text == LOOP_BRANCH {
            running.record(JUMP, 0, ISSUE_CYCLES);
            running.pass(EXEC, gpu.jump_cycles);
        } else if text == END {
            let done = retire(&mut running.vector_accesses, Some(0)).max(units.matrix[simd]);
            running.record(MESSAGE, 0, (done - now).max(ISSUE_CYCLES));
        } else {
            running.record(SALU, 0, ISSUE_CYCLES);
        }
    }
}
