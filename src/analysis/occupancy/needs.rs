//! What a capture's kernel needs of a compute unit, and how that is known.

use std::collections::{HashMap, HashSet};

use polars::prelude::*;
use serde::Deserialize;

use crate::Result;
use crate::analysis::shared::frames::{FrameSteps, col_list};
use crate::analysis::shared::scope::Scope;
use crate::analysis::shared::words::gpu_name;
use crate::catalog::engine::{collect, failed};
use crate::catalog::records::records;
use crate::catalog::stream::each_row;
use crate::isa::capacity::Capacity;
use crate::isa::operands::NamedRegisters;
use crate::schema::Table;

/// Where a figure was found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    CodeObject,
    Launch,
    /// The highest register in the disassembly.
    Code,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::CodeObject => "code object",
            Self::Launch => "launch",
            Self::Code => "code",
        }
    }
}

#[derive(Clone, Default)]
pub struct Needs {
    pub capacity: Capacity,
    pub vgprs: Option<(i64, Origin)>,
    pub lds_bytes: Option<(i64, Origin)>,
    pub sgprs: Option<i64>,
    pub workgroup_size: Option<i64>,
    pub wave_size: Option<i64>,
}

/// A capture, with its main kernel's row of `kernels`.
#[derive(Deserialize)]
struct TracedKernel<'a> {
    capture_id: &'a str,
    gfx_target: Option<&'a str>,
    gfx_ip: Option<i64>,
    vgpr_count: Option<i64>,
    lds_bytes: Option<i64>,
    wave_size: Option<i64>,
}

/// A row of `dispatches`, under the id of the capture that traced it.
#[derive(Clone, Default, Deserialize)]
struct Launch {
    capture_id: String,
    vgpr_count: Option<i64>,
    accum_vgpr_count: Option<i64>,
    sgpr_count: Option<i64>,
    lds_bytes: Option<i64>,
    workgroup_size: Option<i64>,
}

/// By the id of each capture of `scope`.
pub fn read(scope: &Scope) -> Result<HashMap<String, Needs>> {
    let kernels = main_kernels(scope)?;
    let named = named_registers(scope, &kernels)?;
    let mut launches = launches_in_traces(scope)?;
    launches.extend(launches_in_runs(scope)?);
    let kernels = records::<TracedKernel>(&kernels)?.into_iter().zip(named);
    let needs = kernels.map(|(kernel, named)| {
        let launch = launches.remove(kernel.capture_id).unwrap_or_default();
        (
            kernel.capture_id.to_owned(),
            combined(&kernel, &launch, named),
        )
    });
    Ok(needs.collect())
}

fn combined(kernel: &TracedKernel, launch: &Launch, named: NamedRegisters) -> Needs {
    let capacity = Capacity::of(&gpu_name(kernel.gfx_target, kernel.gfx_ip).unwrap_or_default());
    let in_code = capacity.vgprs_taken(named.vector, named.accumulation);
    let accumulation = launch.accum_vgpr_count.unwrap_or(0);
    let in_launch = (launch.vgpr_count).map(|vector| capacity.vgprs_taken(vector, accumulation));
    let vgprs = [
        (kernel.vgpr_count, Origin::CodeObject),
        (in_launch, Origin::Launch),
        (Some(in_code), Origin::Code),
    ];
    // Only the launch knows the LDS that was added at run time.
    let lds_bytes = [
        (launch.lds_bytes, Origin::Launch),
        (kernel.lds_bytes, Origin::CodeObject),
    ];
    Needs {
        capacity,
        // The code refutes a figure that is too low. Some profilers halve that of gfx950.
        vgprs: first_of_at_least(in_code.max(1), &vgprs),
        lds_bytes: first_of_at_least(kernel.lds_bytes.unwrap_or(0), &lds_bytes),
        sgprs: launch.sgpr_count,
        workgroup_size: launch.workgroup_size.filter(|&size| size > 0),
        wave_size: kernel.wave_size.or(capacity.wave_size),
    }
}

fn first_of_at_least(least: i64, figures: &[(Option<i64>, Origin)]) -> Option<(i64, Origin)> {
    let mut known = figures.iter().filter_map(|&(it, from)| Some((it?, from)));
    known.find(|&(figure, _)| figure >= least)
}

/// The fields of [`TracedKernel`], and `kernel_id`.
fn main_kernels(scope: &Scope) -> Result<DataFrame> {
    const KERNEL: [&str; 2] = ["capture_id", "kernel_name"];
    let first = ["kernel_id", "vgpr_count", "lds_bytes", "wave_size"].map(|it| col(it).first());
    let kernels = scope.table(Table::Kernels)?;
    let kernels = kernels.with_column(col("name").alias("kernel_name"));
    let captures = scope.table(Table::Captures)?;
    let captures = captures.select_named(&["capture_id", "kernel_name", "gfx_target", "gfx_ip"]);
    collect(captures.left_join_using(kernels.aggregate(&KERNEL, first), &KERNEL))
}

/// For each row of `kernels`.
fn named_registers(scope: &Scope, kernels: &DataFrame) -> Result<Vec<NamedRegisters>> {
    const KERNEL: [&str; 2] = ["capture_id", "kernel_id"];
    let mut named = vec![NamedRegisters::default(); kernels.height()];
    let kernels = kernels.clone().lazy().select_named(&KERNEL);
    let kernels = kernels.with_row_index("position", None);
    // The code of a lake is long, and must stream through.
    let args = JoinArgs {
        build_side: Some(JoinBuildSide::ForceRight),
        nulls_equal: true,
        ..JoinArgs::new(JoinType::Inner)
    };
    let code = scope.table(Table::Code)?;
    let code = code.join(kernels, col_list(&KERNEL), col_list(&KERNEL), args);
    each_row(code, ["position"], Some("text"), |[position], text| {
        named[position as usize].add(text);
        Ok(())
    })?;
    Ok(named)
}

/// The launches that the profiler recorded beside the traces. They are captures of their own, which
/// need not be selected.
fn launches_in_runs(scope: &Scope) -> Result<HashMap<String, Launch>> {
    const LAUNCH: [&str; 2] = ["run_id", "dispatch_id"];
    let is_linked = col("run_id")
        .is_not_null()
        .and(col("dispatch_id").is_not_null());
    let traces = scope.table(Table::Captures)?.filter(is_linked);
    let traces = collect(traces.select_named(&["capture_id", "run_id", "dispatch_id"]))?;
    if traces.height() == 0 {
        return Ok(HashMap::new());
    }
    let all = scope.catalog.unselected();
    let runs = all.only(|capture| capture.has_rows(Table::Dispatches))?;
    let run_ids = runs
        .table(Table::Captures)?
        .select_named(&["capture_id", "run_id"]);
    let own_run_ids = traces.clone().lazy().aggregate(&["run_id"], []);
    let run_ids = collect(run_ids.inner_join_using(own_run_ids, &["run_id"]))?;

    let figures = [
        "vgpr_count",
        "accum_vgpr_count",
        "sgpr_count",
        "lds_bytes",
        "workgroup_size",
    ];
    let ids = run_ids
        .column("capture_id")
        .and_then(Column::str)
        .map_err(failed)?;
    let ids: HashSet<_> = ids.iter().flatten().collect();
    let runs = runs.only(|capture| ids.contains(capture.id.as_str()))?;
    let launches = runs
        .table(Table::Dispatches)?
        .inner_join_using(run_ids.lazy(), &["capture_id"])
        .drop(cols(["capture_id"]))
        .inner_join_using(traces.lazy(), &LAUNCH)
        .aggregate(&["capture_id"], figures.map(|name| col(name).max()));
    let launches: Vec<Launch> = records(&collect(launches)?)?;
    Ok(launches
        .into_iter()
        .map(|it| (it.capture_id.clone(), it))
        .collect())
}

/// The `detail` of an event `dispatch`.
#[derive(Deserialize, PartialEq)]
struct LaunchEvent {
    workgroup_size: Option<[u16; 3]>,
    vgprs: Option<i64>,
    lds_bytes: Option<i64>,
}

/// The launches that raw traces hold themselves, where all of a trace's have the same needs.
fn launches_in_traces(scope: &Scope) -> Result<HashMap<String, Launch>> {
    #[derive(Deserialize)]
    struct EventRow<'a> {
        capture_id: &'a str,
        detail: Option<&'a str>,
    }
    let with_events = scope.catalog.only(|it| it.has_rows(Table::Events))?;
    let events = with_events.table(Table::Events)?;
    let events = events.filter(col("kind").eq(lit("dispatch")));
    let events = events.aggregate(&["capture_id", "detail"], []);
    let events = collect(events.order_by(&["capture_id"]))?;

    let mut launches = HashMap::new();
    for rows in records::<EventRow>(&events)?.chunk_by(|a, b| a.capture_id == b.capture_id) {
        let parse = |row: &EventRow| serde_json::from_str::<LaunchEvent>(row.detail?).ok();
        let mut events = Vec::from_iter(rows.iter().map(parse));
        events.dedup();
        if let [Some(event)] = &events[..] {
            let product = |sizes: [u16; 3]| sizes.into_iter().map(i64::from).product();
            let launch = Launch {
                vgpr_count: event.vgprs,
                lds_bytes: event.lds_bytes,
                workgroup_size: event.workgroup_size.map(product),
                ..Launch::default()
            };
            launches.insert(rows[0].capture_id.to_owned(), launch);
        }
    }
    Ok(launches)
}
