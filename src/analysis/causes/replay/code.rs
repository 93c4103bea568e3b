//! The executed code of some captures, and what each instruction does to the wait counters.

use std::collections::HashMap;

use polars::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::profile::add;
use crate::Result;
use crate::analysis::causes::activity::Activity;
use crate::analysis::shared::costs;
use crate::analysis::shared::frames::{FrameSteps, union_by_name};
use crate::analysis::shared::scope::Scope;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::catalog::{Catalog, StoredCapture};
use crate::isa::{CounterEffect, Generation, Op};
use crate::model::Class;
use crate::schema::Table;

/// What is read of the table `code`.
const CODE_COLUMNS: [&str; 11] = [
    "capture_id",
    "code_id",
    "kernel_id",
    "address",
    "text",
    "class",
    "source_file",
    "source_line",
    "hits",
    "total_duration_cycles",
    "total_idle_cycles",
];

/// A static instruction, with its totals from the table `code`.
#[derive(Deserialize)]
pub struct Instruction {
    pub code_id: i32,
    pub kernel_name: Option<String>,
    pub address: Option<i64>,
    pub text: Option<String>,
    pub class: Option<String>,
    pub source: Option<String>,
    pub source_file: Option<String>,
    pub source_line: Option<i32>,
    pub hits: i64,
    pub total_duration_cycles: i64,
    pub total_idle_cycles: i64,
}

impl Instruction {
    pub fn activity(&self) -> Activity {
        Activity::of_class(self.class.as_deref())
    }

    /// Its mnemonic, or without text its class.
    pub fn mnemonic(&self) -> &str {
        let mnemonic = self.text.as_deref().and_then(crate::isa::text::mnemonic);
        mnemonic.unwrap_or_else(|| self.activity().name())
    }
}

/// What the replay does at an instruction.
#[derive(Clone, Copy)]
pub struct Step {
    /// The instruction's position in [`Program::code`].
    pub position: usize,
    pub activity: Activity,
    pub effect: CounterEffect,
    /// A wait without text, whose limits are not known.
    pub is_opaque_wait: bool,
    /// gfx12 splits a barrier, and only its second half holds a wave.
    pub is_barrier_signal: bool,
}

/// What the replay must know of one capture before it sees an executed instruction.
pub struct Program {
    pub generation: Generation,
    /// In program order.
    pub code: Vec<Instruction>,
    /// By `code_id`.
    pub steps: FxHashMap<i64, Step>,
    /// The engine, and the compute unit or else -1, by `wave_id`.
    pub compute_units: FxHashMap<i64, (i32, i32)>,
    pub lifetime_cycles: i64,
    /// The table `waits`, by the positions of access and wait, if there are opaque waits.
    pub recorded_edges: FxHashMap<(usize, usize), i64>,
}

impl Program {
    fn new(gfx_ip: Option<i64>) -> Self {
        let generation = match gfx_ip {
            Some(10) => Generation::Gfx10,
            Some(11) => Generation::Gfx11,
            Some(12..) => Generation::Gfx12,
            _ => Generation::Gfx9,
        };
        Self {
            generation,
            code: Vec::new(),
            steps: FxHashMap::default(),
            compute_units: FxHashMap::default(),
            lifetime_cycles: 0,
            recorded_edges: FxHashMap::default(),
        }
    }

    fn push(&mut self, instruction: Instruction) {
        let activity = instruction.activity();
        let effect = match instruction.text.as_deref().or(typical_text(activity)) {
            Some(text) if activity != Activity::Of(Class::Valu) => {
                Op::from_text(self.generation, text).effect
            }
            _ => CounterEffect::None,
        };
        let mnemonic = instruction.mnemonic();
        let step = Step {
            position: self.code.len(),
            activity,
            effect,
            is_opaque_wait: activity.is_wait() && instruction.text.is_none(),
            is_barrier_signal: mnemonic.starts_with("s_barrier_") && mnemonic != "s_barrier_wait",
        };
        self.steps.insert(instruction.code_id.into(), step);
        self.code.push(instruction);
    }

    fn has_opaque_waits(&self) -> bool {
        self.steps.values().any(|step| step.is_opaque_wait)
    }
}

/// Stands in for a memory instruction without text. It counts on the same counter.
fn typical_text(activity: Activity) -> Option<&'static str> {
    match activity {
        Activity::Of(Class::VmemLoad) => Some("global_load_dword"),
        Activity::Of(Class::VmemStore) => Some("global_store_dword"),
        Activity::Of(Class::Lds) => Some("ds_read_b32"),
        Activity::Of(Class::Smem) => Some("s_load_dword"),
        _ => None,
    }
}

/// The program of each capture of `scope`, by its id.
pub fn programs(scope: &Scope) -> Result<HashMap<String, Program>> {
    #[derive(Deserialize)]
    struct Gpu {
        capture_id: String,
        gfx_ip: Option<i64>,
    }

    let gpus = collect(scope.table(Table::Captures)?)?;
    let gpus = records::<Gpu>(&gpus)?.into_iter();
    let mut programs: HashMap<_, _> = gpus
        .map(|gpu| (gpu.capture_id, Program::new(gpu.gfx_ip)))
        .collect();
    add_code(scope, &mut programs)?;
    add_waves(scope, &mut programs)?;
    let opaque = scope.catalog.only(|capture| {
        programs
            .get(&capture.id)
            .is_some_and(Program::has_opaque_waits)
    })?;
    add_recorded_edges(&opaque, &mut programs)?;
    Ok(programs)
}

fn add_code(scope: &Scope, programs: &mut HashMap<String, Program>) -> Result<()> {
    #[derive(Deserialize)]
    struct Owner<'a> {
        capture_id: &'a str,
    }

    let has_no_waves = |capture: &StoredCapture| capture.row_count(Table::Waves) == Some(0);
    let traced = scope.catalog.only(|capture| !has_no_waves(capture))?;
    // Where no wave file is left, `code.json` still tells the costly instructions.
    let recorded = scope.catalog.only(has_no_waves)?.table(Table::Code)?;
    let recorded = recorded.with_columns([
        col("recorded_hits").alias("hits"),
        col("recorded_duration_cycles")
            .fill_null(lit(0))
            .alias("total_duration_cycles"),
        col("recorded_idle_cycles")
            .fill_null(lit(0))
            .alias("total_idle_cycles"),
    ]);
    let parts = [traced.table(Table::Code)?, recorded];
    let executed = parts.map(|code| {
        code.filter(col("hits").gt(lit(0)))
            .select_named(&CODE_COLUMNS)
    });
    let executed = union_by_name(executed.into())?;
    let code = costs::with_kernel_name(scope, executed)?.with_column(costs::source());
    let code = collect(code.order_by(&["capture_id", "code_id"]))?;
    for (owner, instruction) in records::<Owner>(&code)?.iter().zip(records(&code)?) {
        if let Some(program) = programs.get_mut(owner.capture_id) {
            program.push(instruction);
        }
    }
    Ok(())
}

fn add_waves(scope: &Scope, programs: &mut HashMap<String, Program>) -> Result<()> {
    #[derive(Deserialize)]
    struct Wave<'a> {
        capture_id: &'a str,
        wave_id: i64,
        se: i32,
        cu: Option<i32>,
        begin_cycle: i64,
        end_cycle: i64,
    }

    let columns = [
        "capture_id",
        "wave_id",
        "se",
        "cu",
        "begin_cycle",
        "end_cycle",
    ];
    let waves = collect(scope.table(Table::Waves)?.select_named(&columns))?;
    for wave in records::<Wave>(&waves)? {
        if let Some(program) = programs.get_mut(wave.capture_id) {
            let compute_unit = (wave.se, wave.cu.unwrap_or(-1));
            program.compute_units.insert(wave.wave_id, compute_unit);
            let lifetime = wave.end_cycle.saturating_sub(wave.begin_cycle);
            add(&mut program.lifetime_cycles, lifetime);
        }
    }
    Ok(())
}

fn add_recorded_edges(captures: &Catalog, programs: &mut HashMap<String, Program>) -> Result<()> {
    #[derive(Deserialize)]
    struct Edge<'a> {
        capture_id: &'a str,
        code_id: i64,
        producer_code_id: i64,
        count: i64,
    }

    let pair = ["capture_id", "code_id", "producer_code_id"];
    let edges = captures.table(Table::Waits)?;
    let edges = collect(edges.aggregate(&pair, [col("count").sum()]))?;
    for edge in records::<Edge>(&edges)? {
        let Some(program) = programs.get_mut(edge.capture_id) else {
            continue;
        };
        let position = |code_id| program.steps.get(&code_id).map(|step| step.position);
        if let Some(pair) = position(edge.producer_code_id).zip(position(edge.code_id)) {
            program.recorded_edges.insert(pair, edge.count);
        }
    }
    Ok(())
}
