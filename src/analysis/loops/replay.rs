//! Works out the rows of `loop_totals` from `instructions`, for captures that have none stored.

use std::collections::{BTreeMap, HashMap};

use polars::prelude::*;
use serde::Deserialize;

use crate::Result;
use crate::analysis::shared::frames::FrameSteps;
use crate::analysis::shared::scope::Scope;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::catalog::records::records;
use crate::catalog::stream::each_row;
use crate::isa::flow::{Flow, Instruction, Loop};
use crate::schema::Table;

pub fn replayed(scope: &Scope, captures: &Catalog) -> Result<DataFrame> {
    #[derive(Deserialize)]
    struct CodeRow<'a> {
        capture_id: &'a str,
        code_id: i32,
        kernel_id: Option<i32>,
        mnemonic: Option<&'a str>,
    }

    let code = collect(
        captures
            .table(Table::Code)?
            .filter(col("hits").gt(lit(0)))
            .select_named(&[
                "capture_id",
                "code_id",
                "kernel_id",
                "mnemonic",
                "address",
                "source_file",
                "source_line",
            ]),
    )?;
    let mut described = HashMap::new();
    for CodeRow {
        capture_id,
        code_id,
        kernel_id,
        mnemonic,
    } in records(&code)?
    {
        described.insert(
            (capture_id, code_id),
            Instruction {
                kernel_id,
                mnemonic,
            },
        );
    }

    let (mut capture_ids, mut loops) = (Vec::new(), Vec::new());
    for (id, flow) in flows(captures)? {
        let describe = |code_id| described.get(&(id.as_str(), code_id)).copied();
        match flow.loops(|code_id| describe(code_id).unwrap_or_default()) {
            Some(found) => loops.extend(found),
            None => scope.note(format!(
                "the jumps of capture {id} are too tangled to find loops in"
            )),
        }
        capture_ids.resize(loops.len(), id);
    }
    collect(located(to_frame(capture_ids, &loops)?.lazy(), code.lazy()))
}

/// The control flow of each capture, by its id.
fn flows(captures: &Catalog) -> Result<BTreeMap<String, Flow>> {
    let mut flows = BTreeMap::<String, Flow>::new();
    let (mut owner, mut code_ids, mut cycles) = ((String::new(), 0), Vec::new(), Vec::new());
    let mut close_wave = |capture_id: &str, code_ids: &mut Vec<i32>, cycles: &mut Vec<i64>| {
        if !code_ids.is_empty() {
            flows
                .entry(capture_id.to_owned())
                .or_default()
                .add_wave(code_ids, cycles);
            code_ids.clear();
            cycles.clear();
        }
    };
    // A wave's rows are stored together and in order.
    let known = captures
        .table(Table::Instructions)?
        .filter(col("code_id").is_not_null());
    let columns = ["wave_id", "code_id", "cycle"];
    each_row(
        known,
        columns,
        Some("capture_id"),
        |[wave_id, code_id, cycle], capture_id| {
            if wave_id != owner.1 || capture_id != owner.0 {
                close_wave(&owner.0, &mut code_ids, &mut cycles);
                owner = (capture_id.to_owned(), wave_id);
            }
            code_ids.push(code_id as i32);
            cycles.push(cycle);
            Ok(())
        },
    )?;
    close_wave(&owner.0, &mut code_ids, &mut cycles);
    Ok(flows)
}

fn to_frame(capture_ids: Vec<String>, loops: &[Loop]) -> Result<DataFrame> {
    let ids = |id: fn(&Loop) -> i32| loops.iter().map(id).collect::<Vec<_>>();
    let counts = |count: fn(&Loop) -> i64| loops.iter().map(count).collect::<Vec<_>>();
    let ratios = |ratio: fn(&Loop) -> Option<f64>| loops.iter().map(ratio).collect::<Vec<_>>();
    df!(
        "capture_id" => capture_ids,
        "head_code_id" => ids(|found| found.head_code_id),
        "tail_code_id" => ids(|found| found.tail_code_id),
        "depth" => counts(|found| found.depth),
        "waves" => counts(|found| found.waves),
        "back_edges" => counts(|found| found.back_edges),
        "iterations" => counts(|found| found.iterations),
        "loop_cycles" => counts(|found| found.loop_cycles),
        "self_cycles" => counts(|found| found.self_cycles),
        "min_wave_cycles_per_iteration" => ratios(|found| found.min_wave_cycles_per_iteration),
        "max_wave_cycles_per_iteration" => ratios(|found| found.max_wave_cycles_per_iteration),
    )
    .map_err(failed)
}

/// Adds the head's kernel and address, and the tail's address and line.
fn located(loops: LazyFrame, code: LazyFrame) -> LazyFrame {
    let heads = code.clone().select([
        col("capture_id"),
        col("code_id").alias("head_code_id"),
        col("address").alias("head_address"),
        col("kernel_id"),
    ]);
    // The closing branch carries the line of the loop statement.
    let tails = code.select([
        col("capture_id"),
        col("code_id").alias("tail_code_id"),
        col("address").alias("tail_address"),
        col("source_file"),
        col("source_line"),
    ]);
    loops
        .left_join_using(heads, &["capture_id", "head_code_id"])
        .left_join_using(tails, &["capture_id", "tail_code_id"])
}
