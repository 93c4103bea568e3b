//! rocpd, results JSON, CSV and Perfetto files, all generated. This file has the rows that the
//! example run must give.

mod altered;
mod formats;
mod long;
mod processes;
mod stacks;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::generator::run::{GPU, Run};
use crate::harness::Sandbox;

const LAUNCH: &str = "dispatch_id agent_id kernel_name begin_ns end_ns tid queue_id stream_id \
                      correlation_id grid_size grid_size_y workgroup_size workgroup_size_x \
                      lds_bytes scratch_bytes vgpr_count accum_vgpr_count sgpr_count";
const COUNT: [&str; 4] = ["dispatch_id", "agent_id", "counter", "value"];
const GEMM: &str = "gemm(float*, float*, int)";

fn launches() -> Value {
    let row = |id, name, begin, end| {
        json!([
            id, GPU, name, begin, end, 4100, 1, 0, id, 4096, 4, 128, 64, 512, 0, 24, 4, 32
        ])
    };
    json!([
        row(1, GEMM, 1_000_000, 1_004_000),
        row(2, "void scale<\"x\", 2>(float*)", 1_010_000, 1_011_000),
        row(3, GEMM, 1_020_000, 1_026_000)
    ])
}

fn counts() -> Value {
    let rows = [(1, 64.0, 1000.0), (2, 8.0, 10.5), (3, 64.0, 3000.0)].into_iter();
    rows.flat_map(|(id, waves, hits)| {
        [
            json!([id, GPU, "SQ_WAVES", waves]),
            json!([id, GPU, "TCC_HIT", hits]),
        ]
    })
    .collect()
}

fn converted(write: impl FnOnce(&Run, &Path)) -> Sandbox {
    let sandbox = Sandbox::new();
    write(&Run::example(), &sandbox.path("in/node7"));
    sandbox.ok(&["convert", "in", "-o", "lake"]);
    sandbox
}

#[track_caller]
fn assert_whole(sandbox: &Sandbox, source: &str) {
    assert_eq!(
        sandbox.select("lake", "captures", "source status pid gfx_target gfx_ip"),
        json!([[source, "complete", 4100, "gfx942", 9]])
    );
    assert_eq!(sandbox.select("lake", "dispatches", LAUNCH), launches());
    let mut totals = sandbox.rows("lake", "device_counters");
    totals.retain(|row| !row["dispatch_id"].is_null() && row["spm_ticks"].is_null());
    let total = |row: &Value| COUNT.map(|column| row[column].clone());
    assert_eq!(json!(Vec::from_iter(totals.iter().map(total))), counts());
    let agents = json!([
        [0, "CPU", null, 16, 0],
        [GPU, "GPU", "Generated GPU, rev. 1", 304, 8]
    ]);
    assert_eq!(
        sandbox.select(
            "lake",
            "agents",
            "agent_id type product_name cu_count node_id"
        ),
        agents
    );
    let mut diagnostics = sandbox.rows("lake", "diagnostics");
    diagnostics.retain(|row| row["severity"] != "info");
    assert_eq!(json!(diagnostics), json!([]));
}

fn edit(path: &Path, change: impl FnOnce(String) -> Vec<u8>) {
    fs::write(path, change(fs::read_to_string(path).unwrap())).unwrap();
}
