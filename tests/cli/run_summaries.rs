//! The summaries of whole runs, on generated runs whose answers are worked out by hand.

use std::fs;

use serde_json::json;

use crate::generator::timeline::{GPU, Timeline};
use crate::summaries::Lake;
use crate::terminal::assert_fits;

impl Lake {
    /// Adds the run as `NAME/trace.json`.
    pub fn add_run(&self, name: &str, run: &Timeline, flags: &[&str]) {
        run.write(&self.0.path(name).join("trace.json"));
        self.0
            .ok(&[&["convert", name, "-o", "lake"], flags].concat());
    }

    pub fn of_run(run: &Timeline) -> Self {
        let lake = Self::of(&[]);
        lake.add_run("run", run, &[]);
        lake
    }

    /// One run of CSV files, each given by the end of its name.
    fn of_csv(files: &[(&str, &str)]) -> Self {
        let lake = Self::of(&[]);
        fs::create_dir(lake.0.path("run")).unwrap();
        for (ending, text) in files {
            let lines: Vec<_> = text.lines().map(str::trim).collect();
            let file = lake.0.path(&format!("run/7_{ending}.csv"));
            fs::write(file, lines.join("\n") + "\n").unwrap();
        }
        lake.0.ok(&["convert", "run", "-o", "lake"]);
        lake
    }
}

#[test]
fn the_timeline_counts_overlapping_kernels_once_and_each_gpu_apart() {
    let lake = Lake::of_run(&Timeline::example());
    assert_eq!(
        lake.select(
            "timeline",
            "agent_id kernels span_ns busy_ns idle_ns kernel_ns gaps longest_gap_ns"
        ),
        json!([
            [GPU, 5, 2100, 900, 1200, 1000, 2, 1000],
            [GPU + 1, 1, 50, 50, 0, 50, 0, null]
        ])
    );
    assert_eq!(
        lake.select(
            "timeline",
            "host_wait_ns copy_ns exposed_copy_ns launch_delay_p50_ns launch_delay_max_ns"
        ),
        json!([[800, 300, 250, 250.0, 780], [0, 0, 0, 380.0, 380]])
    );
    lake.query("timeline")
        .prints("900 ns (42.9%)")
        .prints("for 67% of it the host had not yet launched")
        .prints("hipDeviceSynchronize");
}

#[test]
fn a_gap_is_explained_by_the_thread_that_launched_the_next_kernel() {
    let lake = Lake::of_run(&Timeline::example());
    let columns = "gap_ns offset_ns host_wait_ns copy_ns tid function function_ns range_name";
    assert_eq!(
        lake.select("timeline --level gap", columns),
        json!([
            [1000, 1000, 800, 0, 1, "hipDeviceSynchronize", 550, "sync"],
            [200, 700, 0, 150, 1, null, null, null]
        ])
    );
    assert_eq!(
        lake.select(
            "timeline --level gap --top 1",
            "previous_kernel next_kernel"
        ),
        json!([["bias", "node"]])
    );
}

#[test]
fn only_the_longest_gaps_are_listed_unless_more_are_asked_for() {
    let (mut run, mut now) = (Timeline::default(), 1000);
    for number in 1..=151 {
        run.kernel("k", number, now..now + 10);
        now += 10 + number * 37 % 151;
    }
    let lake = Lake::of_run(&run);
    let from = |shortest: i64| json!(Vec::from_iter((shortest..=150).rev().map(|ns| [ns])));
    assert_eq!(lake.select("timeline --level gap", "gap_ns"), from(51));
    assert_eq!(
        lake.select("timeline --level gap --top 500", "gap_ns"),
        from(1)
    );
    lake.query("timeline --level gap")
        .says("which leaves out 50")
        .says("without the host's calls");
    assert_eq!(
        lake.select("timeline", "host_wait_ns copy_ns launch_delay_p50_ns"),
        json!([[null, null, null]])
    );
}

#[test]
fn calls_and_copies_add_up_by_function_and_direction() {
    let lake = Lake::of_run(&Timeline::example());
    assert_eq!(
        lake.select(
            "api-calls --top 3",
            "function calls total_ns min_ns max_ns share_percent"
        ),
        json!([
            ["hipMalloc", 1, 1000, 1000, 1000, 56.18],
            ["hipDeviceSynchronize", 1, 550, 550, 550, 30.9],
            ["hipLaunchKernel", 4, 130, 10, 50, 7.3]
        ])
    );
    assert_eq!(
        lake.select("copies", "direction copies bytes total_ns gb_per_second"),
        json!([
            ["host_to_device", 1, 4000, 200, 20.0],
            ["device_to_host", 1, 1000, 100, 10.0]
        ])
    );
}

#[test]
fn a_kernel_belongs_to_the_ranges_in_which_it_was_launched() {
    let lake = Lake::of_run(&Timeline::example());
    let columns = "range_name calls host_ns self_host_ns kernels gpu_ns self_gpu_ns copy_ns";
    assert_eq!(
        lake.select("ranges", columns),
        json!([
            ["step", 1, 1000, 500, 3, 900, 0, 200],
            ["mm", 2, 350, 350, 2, 800, 800, 0],
            ["linear", 1, 300, 150, 2, 500, 100, 0],
            ["sync", 1, 1150, 1150, 2, 100, 100, 0]
        ])
    );
    lake.query("ranges")
        .prints("85.71")
        .says("1 kernel (50 ns of GPU time) launched outside any range");
}

#[test]
fn recursion_counts_once_and_python_frames_come_last() {
    let mut run = Timeline::default();
    run.range("python_function", "main", 1, 10..900)
        .range("cpu_op", "sum", 1, 100..500)
        .range("cpu_op", "sum", 1, 200..400)
        .range("gpu_user_annotation", "sum", 1, 600..700)
        .call("hipLaunchKernel", 1, 1, 250..260)
        .kernel("reduce", 1, 600..700);
    assert_eq!(
        Lake::of_run(&run).select("ranges", "range_name calls host_ns kernels gpu_ns"),
        json!([["sum", 2, 400, 1, 100], ["main", 1, 890, 1, 100]])
    );
}

#[test]
fn the_frames_of_a_thread_without_a_number_hold_no_other_threads_work() {
    let mut run = Timeline::default();
    run.range("python_function", "monitor", 0, 10..900)
        .call("hipLaunchKernel", 1, 1, 100..110)
        .kernel("k", 1, 200..300)
        .call("hipLaunchKernel", 1, 2, 400..410)
        .kernel("k", 2, 500..600);
    let lake = Lake::of_run(&run);
    assert_eq!(lake.select("ranges", "gpu_ns"), json!([[0]]));
    assert_eq!(
        lake.select("timeline --level gap", "range_name"),
        json!([[null]])
    );
}

const KERNELS: (&str, &str) = (
    "kernel_trace",
    "Agent_Id,Thread_Id,Dispatch_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp
    Agent 2,7,1,force,2,5000,5300
    Agent 2,7,2,force,2,5300,5500
    Agent 2,7,3,move,1,6000,6100
    Agent 2,7,4,late,9,7000,7010
    Agent 2,7,5,broken,2,0,9000",
);

#[test]
fn without_calls_a_kernel_belongs_to_the_range_that_it_names() {
    let markers =
        "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp
        MARKER_CORE_RANGE_API,forces,7,7,2,1100,1200
        MARKER_CORE_RANGE_API,step,7,7,1,1000,2000";
    let lake = Lake::of_csv(&[KERNELS, ("marker_api_trace", markers)]);
    assert_eq!(
        lake.select("ranges", "range_name kernels gpu_ns self_gpu_ns"),
        json!([["step", 3, 600, 100], ["forces", 2, 500, 500]])
    );
    lake.query("ranges")
        .says("1 kernel (10 ns of GPU time) in no range")
        .says("left out 1 row of `dispatches` whose times");
    assert_eq!(
        lake.select("timeline", "kernels span_ns busy_ns"),
        json!([[4, 2010, 610]])
    );
}

#[test]
fn a_range_of_the_whole_process_holds_the_launches_of_every_thread() {
    let head = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp";
    let marker = format!("{head}\nMARKER_CORE_RANGE_API,phase,7,0,50,1000,2000");
    let calls = format!(
        "{head}
        HIP_RUNTIME_API,hipGraphLaunch,7,7,2,1100,1200
        HIP_RUNTIME_API,hipLaunchKernel,7,8,1,1300,1400
        HIP_RUNTIME_API,hipLaunchKernel,7,8,9,2300,2400"
    );
    let lake = Lake::of_csv(&[
        KERNELS,
        ("marker_api_trace", &marker),
        ("hip_api_trace", &calls),
    ]);
    assert_eq!(
        lake.select("ranges", "range_name kernels gpu_ns self_gpu_ns"),
        json!([["phase", 3, 600, 600]])
    );
}

#[test]
fn copies_without_a_size_have_no_bandwidth() {
    let copies = "Kind,Direction,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,\
        Start_Timestamp,End_Timestamp
        MEMORY_COPY,MEMORY_COPY_HOST_TO_DEVICE,Agent 0,Agent 2,3,4900,5100
        MEMORY_COPY,MEMORY_COPY_HOST_TO_DEVICE,Agent 0,Agent 3,4,5600,5700";
    let lake = Lake::of_csv(&[KERNELS, ("memory_copy_trace", copies)]);
    assert_eq!(
        lake.select("copies", "copies total_ns bytes gb_per_second"),
        json!([[2, 300, null, null]])
    );
    lake.query("copies").says("without a size");
    assert_eq!(
        lake.select("timeline", "copy_ns exposed_copy_ns"),
        json!([[200, 100]])
    );
    lake.query("timeline")
        .says("involved no GPU that ran a kernel");
}

#[test]
fn a_copy_that_names_the_host_twice_is_the_only_gpus_unless_it_stays_on_the_host() {
    let copies = "Kind,Direction,Source_Agent_Id,Destination_Agent_Id,Correlation_Id,\
        Start_Timestamp,End_Timestamp
        MEMORY_COPY,MEMORY_COPY_DEVICE_TO_HOST,Agent 0,Agent 0,3,5500,5570
        MEMORY_COPY,MEMORY_COPY_HOST_TO_HOST,Agent 0,Agent 0,4,5600,5700";
    let lake = Lake::of_csv(&[KERNELS, ("memory_copy_trace", copies)]);
    assert_eq!(lake.select("timeline", "copy_ns"), json!([[70]]));
}

#[test]
fn a_stall_reason_counts_only_where_the_wave_did_not_issue() {
    let mut samples = "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,\
        Correlation_Id,Wave_Issued_Instruction,Instruction_Type,Stall_Reason,Wave_Count\n"
        .to_owned();
    for (count, dispatch, text, line, issued, reason) in [
        (4, 1, "s_waitcnt 0", 10, 0, "WAITCNT"),
        (1, 2, "s_waitcnt 0", 10, 0, "ARBITER_NOT_WIN"),
        (2, 2, "v_add", 10, 1, "OTHER_WAIT"),
        (1, 2, "v_add", 10, 0, "ALU_DEPENDENCY"),
        (1, 3, "s_barrier", 20, 0, "BARRIER_WAIT"),
        (1, 99, "s_endpgm", 30, 1, "OTHER_WAIT"),
    ] {
        let prefix = "ROCPROFILER_PC_SAMPLING_INSTRUCTION";
        let outcome = format!("{issued},{prefix}_TYPE_VALU,{prefix}_NOT_ISSUED_REASON_{reason}");
        let row = format!("5001,255,{dispatch},{text},/src/k.hip:{line},2,{outcome},4\n");
        samples += &row.repeat(count);
    }
    let lake = Lake::of_csv(&[KERNELS, ("pc_sampling_stochastic", &samples)]);
    let columns = "text samples issued stalled top_reason top_reason_percent waitcnt other_wait";
    assert_eq!(
        lake.select("samples --top 2", columns),
        json!([
            ["s_waitcnt 0", 5, 0, 5, "waitcnt", 80.0, 4, 0],
            ["v_add", 3, 2, 1, "alu_dependency", 100.0, 0, 0]
        ])
    );
    assert_eq!(
        lake.select("samples --level line --top 1", "source samples stalled"),
        json!([["k.hip:10", 8, 6]])
    );
    assert_eq!(
        lake.select(
            "samples --level kernel",
            "kernel_name share_percent top_reason"
        ),
        json!([
            ["force", 80.0, "waitcnt"],
            ["move", 10.0, "barrier_wait"],
            [null, 10.0, null]
        ])
    );
    lake.query("samples").says("some samples name no kernel");
    lake.query("overview").prints("Most sampled instructions");
}

#[test]
fn merged_passes_have_kernel_times_but_no_timeline() {
    let lake = Lake::of(&[]);
    let passes = "Dispatch_ID,GPU_ID,Kernel_Name,SQ_WAVES,Start_Timestamp,End_Timestamp\n\
        0,2,copy,16,1000,2000\n\
        1,2,copy,16,9000,9500\n";
    fs::write(lake.0.path("pmc_perf.csv"), passes).unwrap();
    lake.0.ok(&["convert", "pmc_perf.csv", "-o", "lake"]);
    assert_eq!(lake.select("dispatches", "total_ns"), json!([[1500]]));
    assert_eq!(lake.select("timeline", "busy_ns"), json!([]));
    lake.query("timeline").says("no real timeline");
}

#[test]
fn runs_stand_side_by_side_or_are_pooled_by_a_label() {
    let lake = Lake::of(&[]);
    for name in ["first", "second"] {
        lake.add_run(name, &Timeline::example(), &["--label", "job=train"]);
    }
    assert_eq!(
        lake.select("timeline", "busy_ns"),
        json!([[900], [50], [900], [50]])
    );
    let pooled = |summary, columns| lake.select(&format!("{summary} --by job --top 1"), columns);
    assert_eq!(
        pooled("timeline", "job busy_ns span_ns busy_percent"),
        json!([["train", 1800, 4200, 42.86]])
    );
    assert_eq!(
        pooled("ranges", "calls gpu_ns gpu_percent"),
        json!([[2, 1800, 85.71]])
    );
    assert_eq!(pooled("api-calls", "calls total_ns"), json!([[2, 2000]]));
    assert_eq!(
        pooled("copies", "bytes gb_per_second"),
        json!([[8000, 20.0]])
    );
}

#[test]
fn screens_fit_the_terminal_however_long_the_names_are() {
    let (mut run, name) = (Timeline::example(), "long_".repeat(60));
    run.range("cpu_op", &name, 1, 4000..9000)
        .call(&name, 1, 20, 4100..8000)
        .kernel(&name, 20, 8500..9900);
    let lake = Lake::of_run(&run);
    lake.add_run("other", &Timeline::example(), &[]);
    for summary in ["overview", "timeline", "api-calls", "copies", "ranges"] {
        assert_fits(&lake.screen(&format!("{summary} --capture run/"), 100), 100);
    }
    assert_fits(&lake.screen("compare other run", 100), 100);
}

#[test]
fn each_is_a_table_in_sql() {
    let lake = Lake::of_run(&Timeline::example());
    let statement = "SELECT (SELECT sum(busy_ns) FROM summary.timeline) AS busy, \
        (SELECT sum(calls) FROM summary.api_calls) AS calls, \
        (SELECT sum(bytes) FROM summary.copies) AS bytes, \
        (SELECT sum(self_gpu_ns) FROM summary.ranges) AS in_ranges, \
        (SELECT count(*) FROM summary.samples) AS samples";
    lake.0
        .ok(&["query", "lake", "--format", "csv", "--sql", statement])
        .prints("\n950,8,5000,1000,0\n");
}

#[test]
fn the_overview_of_a_run_is_a_screen_of_its_own() {
    Lake::of_run(&Timeline::example())
        .query("overview")
        .exits(0)
        .prints("900 ns (42.9%)")
        .prints("Top kernels")
        .prints("gemm")
        .prints("Longest gaps");

    let mut only_calls = Timeline::default();
    only_calls.call("hipMalloc", 1, 1, 100..200);
    let lake = Lake::of_run(&only_calls);
    lake.query("overview").prints("Top calls");
    for (summary, option) in [
        ("timeline", "--runtime-trace"),
        ("copies", "--memory-copy-trace"),
        ("ranges", "ROCTx"),
        ("samples", "--pc-sampling"),
    ] {
        assert_eq!(lake.select(summary, "name"), json!([]));
        lake.query(summary).says(option);
    }
}

#[test]
fn a_dataset_of_version_1_says_what_it_lacks() {
    let lake = Lake::of(&[]);
    crate::releases::unpack_dataset("labelled", &lake.0.path("lake"));
    lake.add_run("torch", &Timeline::example(), &[]);
    assert_eq!(
        lake.select("timeline --capture torch", "busy_ns host_wait_ns copy_ns"),
        json!([[900, null, null], [50, null, null]])
    );
    for (summary, table) in [
        ("timeline", "api_calls"),
        ("api-calls", "api_calls"),
        ("copies", "memory_copies"),
        ("ranges", "ranges"),
        ("samples", "pc_samples"),
    ] {
        let run = lake.query(summary).exits(0);
        run.says(table).says("schema version 2");
    }
}
