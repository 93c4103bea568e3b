//! The executed code of one capture, with what an average wave spent on each instruction.

use polars::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::Result;
use crate::analysis::loops::{Outline, outlines};
use crate::analysis::shared::costs::{Costs, PROGRAM_ORDER};
use crate::analysis::shared::frames::integers;
use crate::analysis::shared::scope::Scope;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::catalog::stream::each_row;
use crate::model::Class;
use crate::schema::Table;

pub struct SideCode {
    /// In the order of the program.
    pub code: Vec<Instruction>,
    pub main_loop: Option<Outline>,
    /// The cycles of a wave's mean lifetime.
    pub lifetime: f64,
}

#[derive(Deserialize)]
pub struct Instruction {
    pub code_id: i64,
    pub kernel_name: Option<String>,
    pub address: Option<i64>,
    pub text: Option<String>,
    pub class: String,
    pub source: Option<String>,
    pub hits_per_wave: f64,
    pub cycles_per_wave: f64,
    #[serde(skip)]
    pub in_loop: bool,
    #[serde(skip)]
    pub after_barrier: AfterBarrier,
}

impl Instruction {
    pub fn is(&self, class: Class) -> bool {
        self.class == class.name()
    }
}

/// Sums over those executions of an instruction that came after a barrier.
#[derive(Clone, Copy, Default)]
pub struct AfterBarrier {
    executions: i64,
    since_arrival: i64,
    since_release: i64,
}

impl AfterBarrier {
    pub fn mean_since_arrival(self) -> Option<f64> {
        self.mean(self.since_arrival)
    }

    pub fn mean_since_release(self) -> Option<f64> {
        self.mean(self.since_release)
    }

    fn mean(self, sum: i64) -> Option<f64> {
        (self.executions > 0).then(|| sum as f64 / self.executions as f64)
    }
}

impl SideCode {
    /// `scope` is one capture that has waves.
    pub fn read(scope: &Scope) -> Result<Self> {
        let totals = collect(scope.wave_totals()?)?;
        let total =
            |name| Ok::<_, crate::Error>(integers(&totals, name)?.sum().unwrap_or(0) as f64);
        let waves = total("waves")?.max(1.0);
        let per_wave = |name| col(name).cast(DataType::Float64) / lit(waves);
        let known = Costs::read(scope)?.by_instruction(&[]);
        let known = known.filter(col("code_id").is_not_null()).with_columns([
            per_wave("hits").alias("hits_per_wave"),
            per_wave("total_cycles").alias("cycles_per_wave"),
        ]);
        let mut code: Vec<Instruction> = records(&scope.ranked(known, &PROGRAM_ORDER)?)?;
        if total("stitched_instructions")? < total("instructions")? {
            scope.note(
                "instructions whose address is unknown are left out; see the summary `quality`",
            );
        }

        let mut loops = outlines(scope)?.into_values().flatten();
        let main_loop = loops.find(|found| found.is_main);
        for instruction in &mut code {
            instruction.in_loop = main_loop
                .as_ref()
                .is_some_and(|it| it.holds(instruction.code_id));
        }
        if code.iter().any(|it| it.is(Class::Barrier)) {
            time_after_barriers(scope, &mut code)?;
        }
        Ok(Self {
            code,
            main_loop,
            lifetime: total("lifetime_cycles")? / waves,
        })
    }

    pub fn in_loop(&self) -> impl Iterator<Item = &Instruction> {
        self.code.iter().filter(|instruction| instruction.in_loop)
    }
}

/// The latest barrier of a wave.
#[derive(Clone, Copy)]
struct Barrier {
    wave_id: i64,
    arrival: i64,
    release: i64,
}

fn time_after_barriers(scope: &Scope, code: &mut [Instruction]) -> Result<()> {
    if scope.groups[0].row_count(Table::Instructions).is_none() {
        scope.note("the table `instructions` was left out, so the times after a barrier are null");
    }
    let by_id = code
        .iter_mut()
        .map(|it| (it.code_id, (it.is(Class::Barrier), &mut it.after_barrier)));
    let mut by_id = FxHashMap::from_iter(by_id);
    let (mut latest, mut follows_barrier) = (None::<Barrier>, false);
    let columns = ["wave_id", "code_id", "cycle", "duration_cycles"];
    let executed = scope.table(Table::Instructions)?;
    each_row(
        executed,
        columns,
        None,
        |[wave_id, code_id, cycle, duration], _| {
            // An unknown instruction may have been a barrier.
            let Some((is_barrier, sums)) = by_id.get_mut(&code_id) else {
                latest = None;
                return Ok(());
            };
            latest = latest.filter(|barrier| barrier.wave_id == wave_id);
            // A barrier can take two records in a row, or a signal and a wait.
            let continued = latest.filter(|_| *is_barrier && follows_barrier);
            if let (Some(barrier), None) = (latest, continued) {
                let add = |sum: i64, since| sum.saturating_add(cycle.saturating_sub(since));
                sums.executions += 1;
                sums.since_arrival = add(sums.since_arrival, barrier.arrival);
                sums.since_release = add(sums.since_release, barrier.release);
            }
            if *is_barrier {
                latest = Some(Barrier {
                    wave_id,
                    arrival: continued.map_or(cycle, |barrier| barrier.arrival),
                    release: cycle.saturating_add(duration),
                });
            }
            follows_barrier = *is_barrier;
            Ok(())
        },
    )
}
