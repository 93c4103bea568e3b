//! Works out the rows of `loop_totals` from `instructions`, for captures that have none stored.

use std::collections::{BTreeMap, HashMap};

use polars::prelude::*;
use serde::Deserialize;

use crate::Result;
use crate::analysis::shared::frames::{FrameSteps, capture_position};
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
    /// A longer wave is followed in pieces.
    const PIECE_ROWS: usize = 1 << 17;

    let ids = Vec::from_iter(captures.captures()?.iter().map(|one| one.id.as_str()));
    let known = (captures.table(Table::Instructions)?)
        .filter(col("code_id").is_not_null())
        .with_column(capture_position(ids.iter().copied()).alias("capture"));
    let mut flows = BTreeMap::<usize, Flow>::new();
    let (mut wave, mut code_ids, mut cycles) = (None, Vec::new(), Vec::new());
    // A wave's rows are stored together and in order.
    let columns = ["capture", "wave_id", "code_id", "cycle"];
    each_row(known, columns, None, |[capture, id, code_id, cycle], _| {
        let own = (capture as usize, id);
        if let Some(held) = wave.replace(own)
            && (held != own || code_ids.len() == PIECE_ROWS)
        {
            let flow = flows.entry(held.0).or_default();
            if held == own {
                flow.add_piece(&code_ids, &cycles);
            } else {
                flow.add_wave(&code_ids, &cycles);
            }
            code_ids.clear();
            cycles.clear();
        }
        code_ids.push(code_id as i32);
        cycles.push(cycle);
        Ok(())
    })?;
    if let Some((capture, _)) = wave {
        let flow = flows.entry(capture).or_default();
        flow.add_wave(&code_ids, &cycles);
    }
    let with_id = |(capture, flow): (usize, Flow)| (ids[capture].to_owned(), flow);
    Ok(flows.into_iter().map(with_id).collect())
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
