//! One generated process, written in each format that the profilers have. The files of one [`Run`]
//! all say the same.

mod activity;
mod perfetto;
mod rocpd;

use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

pub use activity::*;
pub use perfetto::Writer;
pub use rocpd::Schema;

/// The GPU's logical node id, which is its `agent_id`. Its node id is 8.
pub const GPU: i32 = 2;
/// In the recorded environment.
pub const SECRET: &str = "must-not-be-exported";

#[derive(Clone)]
pub struct Run {
    pub pid: i32,
    pub host: &'static str,
    /// The GPU's number in the names of thread-trace files.
    pub handle: i64,
    /// Their dispatch ids count from 1.
    pub launches: Vec<Launch>,
    /// Only rocpd and Perfetto hold them.
    pub samples: Vec<Sample>,
    /// The wall clock at the start. Only Perfetto holds it.
    pub unix_ns: Option<u64>,
    pub activity: Activity,
}

#[derive(Clone)]
pub struct Launch {
    pub kernel: &'static str,
    pub begin_ns: i64,
    pub end_ns: i64,
    /// Totals. A counter's block is its name up to the first underscore.
    pub counters: Vec<(&'static str, f64)>,
}

#[derive(Clone)]
pub struct Sample {
    pub tid: i64,
    pub is_overflow: bool,
    pub begin_ns: i64,
    pub end_ns: i64,
    /// Outermost first. The frame at depth d has address 0x401000 + 16 d, and is in line 10 + d of
    /// app.cpp.
    pub frames: Vec<&'static str>,
}

impl Sample {
    fn category(&self) -> &'static str {
        if self.is_overflow {
            "overflow_sampling"
        } else {
            "timer_sampling"
        }
    }
}

fn address(depth: usize) -> usize {
    0x40_1000 + 16 * depth
}

/// The first line of a CSV file, from the names of its columns.
fn csv_header(names: &str) -> String {
    let names = Vec::from_iter(names.split_whitespace());
    format!("\"{}\"\n", names.join("\",\""))
}

impl Run {
    /// Three launches of two kernels with two counters each, and five samples on two threads.
    pub fn example() -> Self {
        let launch = |kernel, begin_ns, end_ns, waves, hits| Launch {
            kernel,
            begin_ns,
            end_ns,
            counters: vec![("SQ_WAVES", waves), ("TCC_HIT", hits)],
        };
        let sample = |tid, is_overflow, begin_ns, end_ns, frames: &[_]| Sample {
            tid,
            is_overflow,
            begin_ns,
            end_ns,
            frames: frames.to_vec(),
        };
        Self {
            pid: 4100,
            host: "generated-host",
            handle: 7001,
            unix_ns: None,
            activity: Activity::default(),
            launches: vec![
                launch(
                    "gemm(float*, float*, int)",
                    1_000_000,
                    1_004_000,
                    64.0,
                    1000.0,
                ),
                launch(
                    "void scale<\"x\", 2>(float*)",
                    1_010_000,
                    1_011_000,
                    8.0,
                    10.5,
                ),
                launch(
                    "gemm(float*, float*, int)",
                    1_020_000,
                    1_026_000,
                    64.0,
                    3000.0,
                ),
            ],
            samples: vec![
                sample(
                    4100,
                    false,
                    990_000,
                    1_000_000,
                    &["rocprofsys_main", "main_dyninst", "_Z5solvei", "_Z5solvei"],
                ),
                sample(
                    4100,
                    false,
                    1_000_000,
                    1_010_000,
                    &["rocprofsys_main", "main_dyninst", "_Z5solvei"],
                ),
                sample(
                    4100,
                    false,
                    1_010_000,
                    1_030_000,
                    &["rocprofsys_main", "main", "rocprofsys_push_trace", "malloc"],
                ),
                sample(
                    4101,
                    false,
                    1_010_000,
                    1_030_000,
                    &["start_thread", "worker"],
                ),
                sample(
                    4101,
                    true,
                    1_010_000,
                    1_030_000,
                    &["start_thread", "memcpy"],
                ),
            ],
        }
    }

    /// The example, with calls, ranges, copies and PC samples.
    pub fn with_activity() -> Self {
        Self {
            activity: Activity::example(),
            ..Self::example()
        }
    }

    fn numbered(&self) -> impl Iterator<Item = (i64, &Launch)> {
        (1..).zip(&self.launches)
    }

    /// Each name once, in order. Its position is its id.
    fn counter_names(&self) -> Vec<&'static str> {
        let names = self
            .launches
            .iter()
            .flat_map(|launch| &launch.counters)
            .map(|counter| counter.0);
        names
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// A counter's id and value in each of two hardware instances.
    fn instances(&self, launch: &Launch) -> Vec<(i64, f64)> {
        let names = self.counter_names();
        let id = |name| names.iter().position(|known| *known == name).unwrap() as i64;
        launch
            .counters
            .iter()
            .flat_map(|&(name, total)| [0.25, 0.75].map(|share| (id(name), total * share)))
            .collect()
    }

    fn agents(&self) -> [Value; 2] {
        [
            json!({
                "id": {"handle": self.handle - 1}, "type": 1, "node_id": 0,
                "logical_node_id": 0, "name": "Generated CPU", "product_name": "unknown",
                "cu_count": 16, "gpu_id": 0,
            }),
            json!({
                "id": {"handle": self.handle}, "type": 2, "node_id": 8, "logical_node_id": GPU,
                "name": "gfx942", "product_name": "Generated GPU, rev. 1", "cu_count": 304,
                "gpu_id": 555,
            }),
        ]
    }

    /// `<pid>_agent_info.csv`, `<pid>_kernel_trace.csv`, and a file for each other kind of record.
    pub fn write_csv(&self, folder: &Path) {
        let mut agents =
            csv_header("Node_Id Logical_Node_Id Agent_Type Cu_Count Gpu_Id Name Product_Name");
        for (agent, kind) in self.agents().iter().zip(["CPU", "GPU"]) {
            let [node, id, units, gpu, name, product] = [
                "node_id",
                "logical_node_id",
                "cu_count",
                "gpu_id",
                "name",
                "product_name",
            ]
            .map(|key| &agent[key]);
            writeln!(
                agents,
                "{node},{id},\"{kind}\",{units},{gpu},{name},{product}"
            )
            .unwrap();
        }
        let mut trace = csv_header(
            "Kind Agent_Id Queue_Id Stream_Id Thread_Id Dispatch_Id Kernel_Name Correlation_Id
             Start_Timestamp End_Timestamp LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count
             SGPR_Count Workgroup_Size_X Workgroup_Size_Y Workgroup_Size_Z Grid_Size_X Grid_Size_Y
             Grid_Size_Z",
        );
        let mut counters = csv_header(
            "Correlation_Id Dispatch_Id Agent_Id Queue_Id Process_Id Thread_Id Grid_Size
             Kernel_Name Workgroup_Size LDS_Block_Size Scratch_Size VGPR_Count Accum_VGPR_Count
             SGPR_Count Counter_Name Counter_Value Start_Timestamp End_Timestamp",
        );
        let pid = self.pid;
        // As in real files, the quotes in a kernel's name are not escaped.
        for (
            id,
            Launch {
                kernel,
                begin_ns,
                end_ns,
                counters: values,
            },
        ) in self.numbered()
        {
            let launch = format!("{pid},{id},\"{kernel}\",{id},{begin_ns},{end_ns}");
            writeln!(
                trace,
                "\"KERNEL_DISPATCH\",\"Agent {GPU}\",1,0,{launch},512,0,24,4,32,64,2,1,1024,4,1"
            )
            .unwrap();
            for (name, value) in values {
                let launch = format!(
                    "{id},{id},\"Agent {GPU}\",1,{pid},{pid},4096,\"{kernel}\",128,512,0,24,4,32"
                );
                writeln!(
                    counters,
                    "{launch},\"{name}\",{value:.6},{begin_ns},{end_ns}"
                )
                .unwrap();
            }
        }
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join(format!("{pid}_agent_info.csv")), agents).unwrap();
        fs::write(folder.join(format!("{pid}_kernel_trace.csv")), trace).unwrap();
        for (name, content) in activity::csv_files(self) {
            fs::write(folder.join(format!("{pid}_{name}")), content).unwrap();
        }
        if !self.counter_names().is_empty() {
            fs::write(
                folder.join(format!("{pid}_counter_collection.csv")),
                counters,
            )
            .unwrap();
        }
    }

    /// The process's object in a results JSON, with its keys in the profiler's order.
    pub fn json(&self) -> String {
        let record = |id: i64, launch: &Launch| {
            json!({
                "thread_id": self.pid, "stream_id": {"handle": 0},
                "correlation_id": {"internal": id, "external": 0},
                "start_timestamp": launch.begin_ns, "end_timestamp": launch.end_ns,
                "dispatch_info": {
                    "agent_id": {"handle": self.handle}, "queue_id": {"handle": 1}, "kernel_id": id,
                    "dispatch_id": id, "private_segment_size": 0, "group_segment_size": 512,
                    "workgroup_size": {"x": 64, "y": 2, "z": 1},
                    "grid_size": {"x": 1024, "y": 4, "z": 1},
                },
            })
        };
        let symbols = self.numbered().map(|(id, launch)| {
            json!({
                "kernel_id": id, "kernel_name": format!("symbol{id}.kd"),
                "formatted_kernel_name": launch.kernel, "arch_vgpr_count": 24,
                "accum_vgpr_count": 4, "sgpr_count": 32,
            })
        });
        let counters = (0..).zip(self.counter_names()).map(|(id, name): (i64, _)| {
            json!({
                "id": {"handle": id}, "name": name, "block": name.split('_').next(),
                "expression": "",
            })
        });
        let collections = self.numbered().map(|(id, launch)| {
            let instances = self.instances(launch).into_iter();
            let records: Value = instances
                .map(|(id, value)| json!({"counter_id": {"handle": id}, "value": value}))
                .collect();
            json!({"thread_id": self.pid, "dispatch_data": record(id, launch), "records": records})
        });
        let launches: Value = self
            .numbered()
            .map(|(id, launch)| record(id, launch))
            .collect();
        let mut records = json!({"kernel_dispatch": launches, "hip_api": []});
        let lookups = activity::add_to_json(self, &mut records);
        let mut members = vec![
            (
                "metadata",
                json!({
                    "pid": self.pid, "node": {"hostname": self.host},
                    "config": {"environment": SECRET},
                }),
            ),
            ("agents", json!(self.agents())),
            ("counters", counters.collect()),
        ];
        members.extend(lookups);
        members.extend([
            ("kernel_symbols", symbols.collect()),
            (
                "callback_records",
                json!({"counter_collection": collections.collect::<Value>()}),
            ),
            ("buffer_records", records),
        ]);
        let members = members
            .iter()
            .map(|(key, value)| format!("\"{key}\":{value}"));
        format!("{{{}}}", Vec::from_iter(members).join(","))
    }

    /// `<pid>_results.json`.
    pub fn write_json(&self, folder: &Path) {
        fs::create_dir_all(folder).unwrap();
        let content = format!("{{\"rocprofiler-sdk-tool\":[{}]}}", self.json());
        fs::write(folder.join(format!("{}_results.json", self.pid)), content).unwrap();
    }

    /// `<pid>_results.db`. It also holds two timed readings that share an event.
    pub fn write_rocpd(&self, folder: &Path, schema: Schema) {
        fs::create_dir_all(folder).unwrap();
        self.append_to_rocpd(&folder.join(format!("{}_results.db", self.pid)), schema);
    }

    /// Adds the process to a database, as `rocpd merge` would.
    pub fn append_to_rocpd(&self, path: &Path, schema: Schema) {
        rocpd::write(self, path, schema);
    }

    /// `perfetto-trace-<pid>.proto`.
    pub fn write_perfetto(&self, folder: &Path, writer: Writer) {
        fs::create_dir_all(folder).unwrap();
        fs::write(
            folder.join(format!("perfetto-trace-{}.proto", self.pid)),
            perfetto::encode(self, writer),
        )
        .unwrap();
    }
}
