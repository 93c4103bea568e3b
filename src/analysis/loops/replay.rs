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
use crate::isa::flow::Flow;
use crate::model::{Code, LoopTotal};
use crate::schema::Table;

pub fn replayed(scope: &Scope, captures: &Catalog) -> Result<DataFrame> {
    let mut code = executed_code(captures)?;
    let (mut capture_ids, mut loops) = (Vec::new(), Vec::new());
    for (id, flow) in flows(captures)? {
        match flow.loops(&code.remove(&id).unwrap_or_default()) {
            Some(found) => loops.extend(found),
            None => scope.note(format!(
                "the jumps of capture {id} are too tangled to find loops in"
            )),
        }
        capture_ids.resize(loops.len(), id);
    }
    to_frame(capture_ids, &loops)
}

/// By capture, and in the order of the ids: what the search for loops must know of an instruction.
fn executed_code(captures: &Catalog) -> Result<HashMap<String, Vec<Code>>> {
    #[derive(Deserialize)]
    struct CodeRow<'a> {
        capture_id: &'a str,
        code_id: i32,
        kernel_id: Option<i32>,
        mnemonic: Option<&'a str>,
        address: Option<i64>,
        source_file: Option<&'a str>,
        source_line: Option<i32>,
    }

    let executed = captures.table(Table::Code)?.filter(col("hits").gt(lit(0)));
    let executed = executed.select_named(&[
        "capture_id",
        "code_id",
        "kernel_id",
        "mnemonic",
        "address",
        "source_file",
        "source_line",
    ]);
    let executed = collect(executed.order_by(&["code_id"]))?;
    let mut code = HashMap::<_, Vec<_>>::new();
    for row in records::<CodeRow>(&executed)? {
        let of_capture = code.entry(row.capture_id.to_owned()).or_default();
        of_capture.push(Code {
            code_id: row.code_id,
            kernel_id: row.kernel_id,
            mnemonic: row.mnemonic.map(Into::into),
            address: row.address,
            source_file: row.source_file.map(Into::into),
            source_line: row.source_line,
            ..Code::default()
        });
    }
    Ok(code)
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

fn to_frame(capture_ids: Vec<String>, loops: &[LoopTotal]) -> Result<DataFrame> {
    macro_rules! frame_of {
        ($($field:ident),+) => {
            df!(
                "capture_id" => capture_ids,
                $(stringify!($field) => Vec::from_iter(loops.iter().map(|it| it.$field.clone())),)+
            )
        };
    }
    frame_of!(
        head_code_id,
        tail_code_id,
        kernel_id,
        head_address,
        tail_address,
        source_file,
        source_line,
        depth,
        waves,
        back_edges,
        iterations,
        loop_cycles,
        self_cycles,
        min_wave_cycles_per_iteration,
        max_wave_cycles_per_iteration,
        iteration_p50_cycles,
        iteration_p90_cycles,
        iteration_p99_cycles,
        iteration_max_cycles
    )
    .map_err(failed)
}
