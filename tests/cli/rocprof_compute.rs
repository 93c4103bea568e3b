//! The CSV files of rocprof-compute, all generated.

use std::fs;

use serde_json::json;

use crate::harness::Sandbox;

const LAUNCH_HEADER: &str = "Dispatch_ID,GPU_ID,Grid_Size,Workgroup_Size,LDS_Per_Workgroup,\
                             Scratch_Per_Workitem,Arch_VGPR,Accum_VGPR,SGPR,Kernel_Name";
const LAUNCH_CELLS: &str = "2,1024,256,512,16,8,4,32,\"copy(double*, int) [clone .kd]\"";
const LAUNCH: &str = "dispatch_id agent_id kernel_name grid_size workgroup_size lds_bytes \
                      scratch_bytes vgpr_count accum_vgpr_count sgpr_count begin_ns end_ns";
const COUNTER: &str = "dispatch_id agent_id counter instance value";

const SYSTEM: &str = "command,timestamp,hostname,gpu_model,gpu_arch,cu_per_gpu,simd_per_cu\n\
                      ./app --token must-not-be-exported,Fri Mar 28 22:43:57 2025 (UTC),node7,\
                      MI350,gfx950,256,4\n";

fn converted(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("in")).unwrap();
    for (name, content) in files {
        fs::write(sandbox.path("in").join(name), content).unwrap();
    }
    assert_eq!(sandbox.ok(&["convert", "in", "-o", "lake"]).stderr, "");
    sandbox
}

fn launch(id: i64, begin_ns: i64, end_ns: i64) -> serde_json::Value {
    let name = "copy(double*, int)";
    json!([id, 2, name, 1024, 256, 512, 16, 8, 4, 32, begin_ns, end_ns])
}

#[test]
fn each_filled_cell_of_a_counters_column_is_a_value() {
    let counters = "wave_size,obj,SQ_WAVES,TCC_HIT[0],TCC_HIT[1],wave_size_1,obj_1,SQ_WAVES_1,\
                    SQC_DCACHE_REQ_READ_1";
    let content = format!(
        "{LAUNCH_HEADER},{counters},Start_Timestamp,End_Timestamp\n\
         0,{LAUNCH_CELLS},64,0x7f,16.0,3,4,64,0x7f,17.0,9,1000000.5,1002000.2\n\
         1,{LAUNCH_CELLS},64,0x7f,16.0,,,,,,,1003000,1004000\n"
    );
    let sandbox = converted(&[("pmc_perf.csv", &content), ("sysinfo.csv", SYSTEM)]);
    let launches = json!([
        launch(0, 1_000_001, 1_002_000),
        launch(1, 1_003_000, 1_004_000)
    ]);
    assert_eq!(sandbox.select("lake", "dispatches", LAUNCH), launches);
    let values = json!([
        [0, 2, "SQ_WAVES", null, 16.0],
        [0, 2, "TCC_HIT", 0, 3.0],
        [0, 2, "TCC_HIT", 1, 4.0],
        [0, 2, "SQ_WAVES", null, 17.0],
        [0, 2, "SQC_DCACHE_REQ_READ_1", null, 9.0],
        [1, 2, "SQ_WAVES", null, 16.0],
    ]);
    assert_eq!(sandbox.select("lake", "device_counters", COUNTER), values);

    let capture = "source status host gfx_target captured_at";
    let expected = json!([[
        "pmc_perf",
        "complete",
        "node7",
        "gfx950",
        "2025-03-28T22:43:57Z"
    ]]);
    assert_eq!(sandbox.select("lake", "captures", capture), expected);
    let gpus = sandbox.select("lake", "agents", "agent_id product_name simd_count");
    assert_eq!(gpus, json!([[2, "MI350", 1024]]));
}

#[test]
fn a_pass_has_a_row_for_each_counter_and_its_markers_beside_it() {
    let content = format!(
        "GUID,Correlation_Id,{LAUNCH_HEADER},Start_Timestamp,End_Timestamp,Counter_Name,\
         Counter_Value\n\
         g,5,0,{LAUNCH_CELLS},100,200,SQ_WAVES,16.0\n\
         g,5,0,{LAUNCH_CELLS},100,200,TCC_HIT[100],3.0\n"
    );
    let markers = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,GUID,Start_Timestamp,\
                   End_Timestamp,Backend\n\
                   MARKER_CORE_RANGE_API,torch.relu:#1@net.py:58,7,7,5,g,50,90,torch\n";
    let from_pass = converted(&[
        ("t_pmc_perf_0_counter_collection.csv", &content),
        ("t_pmc_perf_0_marker_api_trace.csv", markers),
    ]);
    let ranges = from_pass.select("lake", "ranges", "name correlation_id");
    assert_eq!(ranges, json!([["torch.relu:#1@net.py:58", 5]]));

    for sandbox in [from_pass, converted(&[("pmc_perf.csv", &content)])] {
        let launches = sandbox.select("lake", "dispatches", LAUNCH);
        assert_eq!(launches, json!([launch(0, 100, 200)]));
        assert_eq!(sandbox.rows("lake", "dispatches")[0]["correlation_id"], 5);
        let values = json!([[0, 2, "SQ_WAVES", null, 16.0], [0, 2, "TCC_HIT", 100, 3.0]]);
        assert_eq!(sandbox.select("lake", "device_counters", COUNTER), values);
    }
}

#[test]
fn a_description_of_the_machine_alone_is_no_capture() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("in")).unwrap();
    fs::write(sandbox.path("in/sysinfo.csv"), SYSTEM).unwrap();
    let run = sandbox.run(&["convert", "in", "-o", "lake"]);
    run.exits(1).says("no capture found");
}
