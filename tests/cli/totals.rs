//! The tables that sum up a thread trace, on traces that can be worked out on paper.

use serde_json::json;

use crate::generator::known;
use crate::generator::trace::Trace;
use crate::harness::Sandbox;

fn converted(trace: Trace, options: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    trace.write_ui(&sandbox.path("in"), 1);
    sandbox.ok(&[&["convert", "in", "-o", "lake"], options].concat());
    sandbox
}

#[test]
fn nested_loops_have_their_iterations_and_cycles() {
    let sandbox = converted(known::nested_loops(known::MFMA), &[]);
    let columns = "head_code_id tail_code_id depth waves back_edges iterations loop_cycles \
                   self_cycles min_wave_cycles_per_iteration max_wave_cycles_per_iteration";
    assert_eq!(
        sandbox.select("lake", "loop_totals", columns),
        json!([
            [1, 5, 0, 1, 1, 2, 680, 40, 340.0, 340.0],
            [2, 3, 1, 1, 8, 10, 640, 640, 64.0, 64.0]
        ])
    );
}

#[test]
fn instructions_without_an_address_have_a_row_of_their_own() {
    let sandbox = converted(known::unstitched(), &[]);
    let columns = "class has_address hits duration_cycles stall_cycles";
    assert_eq!(
        sandbox.select("lake", "class_totals", columns),
        json!([["valu", true, 1, 30, 0], [null, false, 2, 70, 46]])
    );
    assert_eq!(
        sandbox.select("lake", "trace_totals", "instructions stitched_instructions"),
        json!([[3, 1]])
    );
}

#[test]
fn totals_come_with_waves_and_can_be_added_later() {
    let sandbox = converted(known::hidden_wait(), &["--tables", "code"]);
    assert!(sandbox.rows("lake", "trace_totals").is_empty());
    sandbox.ok(&["convert", "in", "-o", "lake", "--tables", "waves"]);
    let columns = "waves simds traced_cus lifetime_cycles simd_span_cycles state_exec_cycles \
                   state_wait_cycles min_lifetime_cycles waves_started cus";
    assert_eq!(
        sandbox.select("lake", "trace_totals", columns),
        json!([[2, 1, 1, 200, 100, 90, 110, 100, 2, 1]])
    );
}
