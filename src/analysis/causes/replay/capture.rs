//! Follows the waves of one capture, instruction by instruction.

use std::collections::BTreeSet;

use super::code::{Program, Step};
use super::episodes::{self, Visit};
use super::profile::{Profile, add};
use super::queues::{Access, Queues};
use crate::Result;
use crate::analysis::causes::activity::Activity;
use crate::analysis::shared::spool::Spool;
use crate::isa::{CounterEffect, Generation};
use crate::model::Class;

/// A wait that is not held at all is traced with a stall of up to this.
const LEAST_STALL_CYCLES: i64 = 4;
/// Less work than this before a wave's first loads is taken for the arithmetic of their addresses.
const SETUP_CYCLES: i64 = 1000;

/// A row of `instructions`.
#[derive(Clone, Copy)]
pub struct Executed {
    pub wave_id: i64,
    pub code_id: i64,
    pub cycle: i64,
    pub stall_cycles: i64,
    pub duration_cycles: i64,
    pub idle_cycles: i64,
}

impl Executed {
    /// For a wait, this is its release.
    fn issue(&self) -> i64 {
        self.cycle.saturating_add(self.stall_cycles)
    }

    fn end(&self) -> i64 {
        self.cycle.saturating_add(self.duration_cycles)
    }
}

/// A wave's time on one activity since its last barrier.
#[derive(Clone, Copy, Default)]
struct Spent {
    cycles: i64,
    /// The cycles and the position of the longest instruction.
    longest: (i64, Option<usize>),
}

#[derive(Default)]
struct Wave {
    id: Option<i64>,
    queues: Queues,
    /// See [`Access::work_before`].
    work_cycles: i64,
    has_waited_for_vector_load: bool,
    spent: [Spent; Activity::ALL.len()],
    /// The barrier that its latest instruction was. The next one may add to it.
    visit: Option<Visit>,
}

impl Wave {
    fn work_before_access(&self) -> i64 {
        let is_setup = !self.has_waited_for_vector_load && self.work_cycles < SETUP_CYCLES;
        if is_setup { 0 } else { self.work_cycles }
    }

    fn spend(&mut self, activity: Activity, cycles: i64, position: Option<usize>) {
        let spent = &mut self.spent[activity.index()];
        add(&mut spent.cycles, cycles);
        if cycles > spent.longest.0 {
            spent.longest = (cycles, position);
        }
        if activity.can_overlap_a_load() {
            add(&mut self.work_cycles, cycles);
        }
    }
}

pub struct CaptureReplay {
    program: Program,
    wave: Wave,
    visits: Spool<Visit>,
    profile: Profile,
}

impl CaptureReplay {
    pub fn new(program: Program) -> Self {
        Self {
            program,
            wave: Wave::default(),
            visits: Spool::default(),
            profile: Profile::default(),
        }
    }

    /// A wave's instructions must come together and in order.
    pub fn execute(&mut self, executed: Executed) -> Result<()> {
        let step = self.program.steps.get(&executed.code_id).copied();
        let position = step.map(|step| step.position);
        if self.wave.id != Some(executed.wave_id) {
            self.end_visit()?;
            self.wave = Wave::default();
            self.wave.id = Some(executed.wave_id);
            self.wave
                .spend(Activity::Launch, executed.idle_cycles, None);
        } else if self.wave.visit.is_none() {
            self.wave
                .spend(Activity::Idle, executed.idle_cycles, position);
        } else if self.stays_at_barrier(step, &executed) {
            return Ok(());
        } else {
            self.end_visit()?;
        }

        let Some(step) = step else {
            // It may have been a wait or an access, so the counts no longer hold.
            self.wave.queues.clear();
            self.wave
                .spend(Activity::Unknown, executed.duration_cycles, None);
            return Ok(());
        };
        if step.activity == Activity::Of(Class::Barrier) && !step.is_barrier_signal {
            self.arrive(step, &executed);
        } else if step.activity.is_wait() {
            self.wait(step, &executed);
        } else {
            self.count(step, &executed);
            self.wave
                .spend(step.activity, executed.duration_cycles, position);
        }
        Ok(())
    }

    /// Updates the counters for an instruction whose own stall is not blamed on anything.
    fn count(&mut self, step: Step, executed: &Executed) {
        let (wave, issue) = (&mut self.wave, executed.issue());
        match step.effect {
            CounterEffect::None => {}
            CounterEffect::Wait(limits) => _ = wave.queues.wait(limits),
            effect => {
                let access = Access {
                    position: step.position,
                    activity: step.activity,
                    issue,
                    work_before: wave.work_before_access(),
                };
                wave.queues.issue(effect, access);
            }
        }
    }

    /// Blames the wait's stall.
    fn wait(&mut self, step: Step, executed: &Executed) {
        let (wait, release, stall) = (step.position, executed.issue(), executed.stall_cycles);
        let (profile, edges) = (&mut self.profile, &self.program.recorded_edges);
        let retirement = match step.effect {
            CounterEffect::Wait(limits) => self.wave.queues.wait(limits),
            _ => (self.wave.queues).wait_for(|access| edges.contains_key(&(access.position, wait))),
        };
        for access in &retirement.accesses {
            let blame = profile.blame.entry((access.position, wait)).or_default();
            blame.lead.add(executed.cycle.saturating_sub(access.issue));
        }

        let retires = |kind| retirement.accesses.iter().any(|one| one.activity == kind);
        let (has_vector_load, has_scalar_load) = (
            retires(Activity::Of(Class::VmemLoad)),
            retires(Activity::Of(Class::Smem)),
        );

        let has_stalled = stall > LEAST_STALL_CYCLES;
        let last = retirement.last_to_finish(release);
        if let Some(last) = last {
            let blame = profile.blame.entry((last.position, wait)).or_default();
            add(&mut blame.cycles, stall);
            if has_stalled {
                blame.latency.add(release.saturating_sub(last.issue));
                blame.work_before.add(last.work_before);
            }
        } else if has_stalled || !retirement.accesses.is_empty() {
            add(profile.ambiguous_cycles.entry(wait).or_default(), stall);
        } else {
            add(&mut profile.unneeded_wait_cycles, stall);
        }

        let activity = match last.map(|last| last.activity) {
            Some(Activity::Of(Class::VmemLoad | Class::VmemStore)) => Activity::Of(Class::WaitVmem),
            Some(Activity::Of(Class::Lds | Class::Smem)) => Activity::Of(Class::WaitLgkm),
            _ => step.activity,
        };
        self.wave
            .spend(activity, executed.duration_cycles, Some(wait));
        self.wave.has_waited_for_vector_load |= has_vector_load;
        if has_vector_load || has_scalar_load {
            self.wave.work_cycles = 0;
        }
    }

    fn arrive(&mut self, step: Step, executed: &Executed) {
        let spent = std::mem::take(&mut self.wave.spent);
        let most = Activity::ALL
            .into_iter()
            .max_by_key(|&activity| spent[activity.index()].cycles);
        let cause = most
            .filter(|&activity| spent[activity.index()].cycles > 0)
            .unwrap_or(Activity::Of(Class::Barrier));
        let compute_unit = self.program.compute_units.get(&executed.wave_id);
        self.wave.visit = Some(Visit {
            wave_id: executed.wave_id,
            compute_unit: compute_unit.copied().unwrap_or((0, -1)),
            barrier: step.position,
            arrival: executed.cycle,
            release: executed.end(),
            cause,
            cause_position: spent[cause.index()].longest.1,
        });
    }

    /// Whether the record after a barrier's is still part of it. If not, the visit is over.
    fn stays_at_barrier(&mut self, step: Option<Step>, executed: &Executed) -> bool {
        let Some(visit) = &mut self.wave.visit else {
            return false;
        };
        let is_second_record = step.is_some_and(|step| match self.program.generation {
            Generation::Gfx9 | Generation::Gfx10 | Generation::Gfx11 => {
                step.position == visit.barrier
            }
            // Without text, the signal could not be told from the wait that follows it.
            Generation::Gfx12 | Generation::Gfx1250 => {
                let is_opaque = self.program.code[step.position].text.is_none();
                step.activity == Activity::Of(Class::Barrier) && is_opaque
            }
        });
        if let Some(step) = step.filter(|_| is_second_record) {
            (visit.barrier, visit.release) = (step.position, executed.end());
            return true;
        }
        match self.program.generation {
            // The older timing style ends a barrier's record at the arrival.
            Generation::Gfx10 | Generation::Gfx11 => {
                visit.release = visit.release.max(executed.cycle);
            }
            Generation::Gfx9 | Generation::Gfx12 | Generation::Gfx1250 => {
                let position = step.map(|step| step.position);
                self.wave
                    .spend(Activity::Idle, executed.idle_cycles, position);
            }
        }
        false
    }

    fn end_visit(&mut self) -> Result<()> {
        let visit = self.wave.visit.take();
        visit.map_or(Ok(()), |visit| self.visits.push(visit))
    }

    pub fn finish(mut self) -> Result<Profile> {
        self.withdraw_wrong_guesses();
        self.end_visit()?;
        Ok(Profile {
            is_replayed: self.wave.id.is_some(),
            lifetime_cycles: self.program.lifetime_cycles,
            code: self.program.code,
            skews: episodes::skews(self.program.generation, self.visits)?,
            ..self.profile
        })
    }

    /// What an opaque wait retired was a guess. It stands only if it gave the recorded counts.
    fn withdraw_wrong_guesses(&mut self) {
        let Profile {
            blame,
            ambiguous_cycles,
            ..
        } = &mut self.profile;
        let mut doubted_waits = BTreeSet::new();
        for (pair, &recorded) in &self.program.recorded_edges {
            if blame.get(pair).map_or(0, |blame| blame.lead.count()) != recorded {
                doubted_waits.insert(pair.1);
            }
        }
        doubted_waits.retain(|&wait| self.program.code[wait].text.is_none());
        blame.retain(|&(_, wait), blame| {
            let is_doubted = doubted_waits.contains(&wait);
            if is_doubted {
                add(ambiguous_cycles.entry(wait).or_default(), blame.cycles);
            }
            !is_doubted
        });
    }
}
