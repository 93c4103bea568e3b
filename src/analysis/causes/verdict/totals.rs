//! The sums over a group's waves that a verdict needs. Stored totals spare reading the rows.

use std::collections::HashMap;

use polars::prelude::*;
use serde::Deserialize;

use crate::Result;
use crate::analysis::column::names;
use crate::analysis::shared::frames::{FrameSteps, count, count_where, only_if, over};
use crate::analysis::shared::residency::COMPUTE_UNIT;
use crate::analysis::shared::scope::Scope;
use crate::analysis::shared::wave_totals::STATE_CYCLES;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, collect_in_memory};
use crate::catalog::records::records;
use crate::isa::access;
use crate::schema::Table;

/// A wave exits at once if the longest one of its kernel executes this many times as much.
pub const EARLY_EXIT_RATIO: i64 = 5;
/// The longest must also live this many times as long, or the wave may just wait for it.
const EARLY_EXIT_LIFETIME_RATIO: i64 = 2;
/// On RDNA one SIMD is traced, of the four in a work-group processor.
const SIMDS_PER_WGP: f64 = 4.0;

/// Sums over the captures of a group that have waves.
#[derive(Clone, Default)]
pub struct Totals {
    pub waves: f64,
    pub lifetime_cycles: f64,
    pub simd_span_cycles: f64,
    pub state_idle_cycles: f64,
    /// The sum of all four states.
    pub state_cycles: f64,
    /// The capture's span, once for each traced SIMD.
    pub capacity_cycles: f64,
    /// The spans of the captures that have rows in `occupancy`.
    pub span_cycles: f64,
    /// For how long their average compute unit was in use.
    pub mean_cu_span_cycles: f64,
    /// The time of a whole compute unit in which the traced waves made their requests.
    pub cu_cycles: f64,
    /// By vector loads and stores, if every lane is active. NaN if it is not known.
    pub requested_bytes: f64,
    pub early_exits: f64,
    pub early_exit_cycles: f64,
    /// The span of each capture with early exits, once for each slot that held a traced wave.
    pub slot_cycles: f64,
    pub has_rdna: bool,
}

/// A capture's row of `wave_totals`, with a few facts from `captures`.
#[derive(Deserialize)]
struct Trace<'a> {
    group: usize,
    capture_id: &'a str,
    gfx_ip: Option<i64>,
    span_cycles: Option<f64>,
    waves: f64,
    simds: f64,
    traced_cus: f64,
    lifetime_cycles: f64,
    simd_span_cycles: f64,
    state_idle_cycles: f64,
    state_cycles: f64,
    mean_cu_span_cycles: Option<i64>,
    min_instruction_count: Option<i64>,
    max_instruction_count: Option<i64>,
    lane_bytes: Option<i64>,
}

/// The waves of a capture that exit at once.
#[derive(Deserialize)]
struct EarlyExits {
    capture_id: String,
    waves: f64,
    cycles: f64,
    /// The slots that held any traced wave.
    slots: f64,
}

impl Trace<'_> {
    fn may_have_early_exits(&self) -> bool {
        let counts = self.min_instruction_count.zip(self.max_instruction_count);
        counts.is_some_and(|(least, most)| least.saturating_mul(EARLY_EXIT_RATIO) <= most)
    }
}

impl Totals {
    /// By the position of the group.
    pub fn of_groups(scope: &Scope) -> Result<Vec<Self>> {
        let captures = scope.table(Table::Captures)?;
        let captures = captures.select_named(&["capture_id", "gfx_ip", "span_cycles"]);
        let states = names(STATE_CYCLES).into_iter();
        let state_cycles = states.fold(lit(0), |sum, state| sum + col(state));
        let traces = (scope.with_group(scope.wave_totals()?))
            .left_join_using(captures, &["capture_id"])
            .with_column(state_cycles.alias("state_cycles"));
        let traces = collect_in_memory(traces.order_by(&["capture_id"]))?;
        let mut traces: Vec<Trace> = records(&traces)?;

        let unsummed = scope
            .catalog
            .only(|capture| capture.has_rows(Table::Waves) && !capture.has_stored_totals())?;
        if !unsummed.captures()?.is_empty() {
            let (spans, bytes) = (mean_cu_spans(&unsummed)?, lane_bytes(&unsummed)?);
            for trace in &mut traces {
                let id = trace.capture_id;
                trace.mean_cu_span_cycles = trace.mean_cu_span_cycles.or(spans.get(id).copied());
                trace.lane_bytes = trace.lane_bytes.or(bytes.get(id).copied().flatten());
            }
        }
        let uneven = scope.catalog.only(|capture| {
            let found = traces.binary_search_by_key(&capture.id.as_str(), |trace| trace.capture_id);
            found.is_ok_and(|at| !capture.has_stored_totals() || traces[at].may_have_early_exits())
        })?;
        let early_exits = early_exits(&uneven)?;

        let mut groups = vec![Self::default(); scope.groups.len()];
        for trace in &traces {
            groups[trace.group].add(trace, early_exits.get(trace.capture_id));
        }
        Ok(groups)
    }

    fn add(&mut self, trace: &Trace, early_exits: Option<&EarlyExits>) {
        self.waves += trace.waves;
        self.lifetime_cycles += trace.lifetime_cycles;
        self.simd_span_cycles += trace.simd_span_cycles;
        self.state_idle_cycles += trace.state_idle_cycles;
        self.state_cycles += trace.state_cycles;

        let span = trace.span_cycles.unwrap_or(0.0);
        self.capacity_cycles += (span * trace.simds).max(trace.simd_span_cycles);
        if let Some(exits) = early_exits {
            self.early_exits += exits.waves;
            self.early_exit_cycles += exits.cycles;
            self.slot_cycles += exits.slots * span;
        }
        if let Some(in_use) = trace.mean_cu_span_cycles {
            self.span_cycles += span;
            self.mean_cu_span_cycles += in_use as f64;
        }

        let is_rdna = trace.gfx_ip >= Some(10);
        let (lanes, simds_per_unit) = if is_rdna {
            (32.0, SIMDS_PER_WGP)
        } else {
            (64.0, trace.simds / trace.traced_cus)
        };
        self.cu_cycles += trace.simd_span_cycles / simds_per_unit;
        self.requested_bytes += trace
            .lane_bytes
            .map_or(f64::NAN, |bytes| lanes * bytes as f64);
        self.has_rdna |= is_rdna;
    }
}

/// `trace_totals.mean_cu_span_cycles`, by capture.
fn mean_cu_spans(captures: &Catalog) -> Result<HashMap<String, i64>> {
    #[derive(Deserialize)]
    struct Spans {
        capture_id: String,
        span: i64,
        units: i64,
    }

    let (begin, end) = (|| col("begin_cycle"), || col("end_cycle"));
    let span = end().fill_null(begin()).max() - begin().fill_null(end()).min();
    let spans = (captures.table(Table::Occupancy)?)
        .aggregate(&COMPUTE_UNIT, [span.alias("span")])
        .aggregate(&["capture_id"], [col("span").sum(), count().alias("units")]);
    let spans = records::<Spans>(&collect(spans)?)?.into_iter();
    Ok(spans
        .map(|row| (row.capture_id, row.span / row.units))
        .collect())
}

/// `trace_totals.lane_bytes`, by capture.
fn lane_bytes(captures: &Catalog) -> Result<HashMap<String, Option<i64>>> {
    #[derive(Deserialize)]
    struct Accesses<'a> {
        capture_id: &'a str,
        mnemonic: Option<&'a str>,
        hits: i64,
    }

    let is_access = col("class").str().starts_with(lit("vmem_"));
    let accesses = (captures.table(Table::Code)?)
        .filter(is_access.and(col("hits").gt(lit(0))))
        .aggregate(&["capture_id", "mnemonic"], [col("hits").sum()]);
    let accesses = collect(accesses.order_by(&["capture_id"]))?;
    let all = captures.captures()?.iter();
    let mut bytes: HashMap<_, _> = all.map(|one| (one.id.clone(), Some(0))).collect();
    for rows in records::<Accesses>(&accesses)?.chunk_by(|a, b| a.capture_id == b.capture_id) {
        let sum = access::lane_bytes(rows.iter().map(|row| (row.mnemonic, row.hits)));
        bytes.insert(rows[0].capture_id.to_owned(), sum);
    }
    Ok(bytes)
}

/// By capture, for those that have any.
fn early_exits(captures: &Catalog) -> Result<HashMap<String, EarlyExits>> {
    if captures.captures()?.is_empty() {
        return Ok(HashMap::new());
    }
    let lifetime = || col("end_cycle") - col("begin_cycle");
    let is_small = |figure: Expr, ratio: i64| -> Result<Expr> {
        let most = over(figure.clone().max(), &["capture_id", "kernel_id"])?;
        let is_small = (figure * lit(ratio)).lt_eq(most.clone());
        Ok(is_small.and(most.gt(lit(0))))
    };
    let exits = is_small(col("instruction_count"), EARLY_EXIT_RATIO)?
        .and(is_small(lifetime(), EARLY_EXIT_LIFETIME_RATIO)?);
    let of_slot = [
        count_where(col("exits")).alias("waves"),
        only_if(col("exits"), lifetime()).sum().alias("cycles"),
    ];
    let of_capture = [
        col("waves").sum(),
        col("cycles").sum(),
        count().alias("slots"),
    ];
    let exits = (captures.table(Table::Waves)?)
        .with_column(exits.alias("exits"))
        .aggregate(&["capture_id", "se", "cu", "simd", "slot"], of_slot)
        .aggregate(&["capture_id"], of_capture)
        .filter(col("waves").gt(lit(0)));
    let exits = records::<EarlyExits>(&collect(exits)?)?.into_iter();
    Ok(exits.map(|row| (row.capture_id.clone(), row)).collect())
}
