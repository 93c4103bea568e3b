//! The calls, ranges, copies and PC samples of a generated process, and their form in CSV and JSON.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{GPU, Run, SECRET};

const MARKERS: &str = "MARKER_CORE_RANGE_API";

/// The code object of every sample in known code.
pub const CODE_OBJECT: i64 = 2;
/// Its first byte has this ELF address.
pub const FIRST_ADDRESS: u64 = 0x1000;
const LOAD_BASE: u64 = 0x7f00_0000_0000;

#[derive(Clone, Default)]
pub struct Activity {
    pub host_records: Vec<HostRecord>,
    pub copies: Vec<MemoryCopy>,
    /// rocpd does not hold them.
    pub pc_samples: Vec<PcSample>,
}

/// A call, range or mark.
#[derive(Clone)]
pub struct HostRecord {
    pub domain: &'static str,
    pub function: &'static str,
    /// The user's text for a range or mark.
    pub text: Option<&'static str>,
    pub tid: i64,
    pub times: [i64; 2],
    pub correlation_id: i64,
    /// 0 for none.
    pub parent: i64,
}

#[derive(Clone)]
pub struct MemoryCopy {
    pub is_to_gpu: bool,
    pub bytes: i64,
    pub times: [i64; 2],
    pub correlation_id: i64,
}

#[derive(Clone)]
pub struct PcSample {
    pub time_ns: i64,
    /// 0 for a launch that was not found.
    pub dispatch_id: i64,
    pub exec_mask: u64,
    /// Its text and comment. `None` outside any code object.
    pub instruction: Option<[&'static str; 2]>,
    /// In the code object, or else in memory.
    pub offset: u64,
    /// Whether it issued, its type and its stall reason. `None` for a host-trap sample.
    pub outcome: Option<(bool, &'static str, &'static str)>,
}

impl Activity {
    /// Fits the launches of [`Run::example`]. The first two are launched in the range `step 1`, the
    /// second also in a range within it. The third runs after its call, and in no range.
    pub fn example() -> Self {
        let call = |domain, function, times, correlation_id, parent| HostRecord {
            domain,
            function,
            text: None,
            tid: 4100,
            times,
            correlation_id,
            parent,
        };
        let hip =
            |function, times, id, parent| call("HIP_RUNTIME_API_EXT", function, times, id, parent);
        let marker = |function, text, times, id, parent| HostRecord {
            text: Some(text),
            ..call(MARKERS, function, times, id, parent)
        };
        let (pushed, inner) = ("roctxThreadRangeA", "scale \"x\", twice ");
        let host_records = vec![
            hip("hipMemcpy", [900_000, 950_000], 4, 0),
            hip("hipLaunchKernel", [990_000, 991_000], 1, 10),
            hip("hipLaunchKernel", [993_000, 994_000], 2, 11),
            hip("hipLaunchKernel", [1_015_000, 1_016_000], 3, 0),
            call("HSA_CORE_API", "hsa_signal_wait", [910_000, 940_000], 5, 4),
            marker(pushed, inner, [992_000, 995_000], 11, 10),
            marker(pushed, "step 1", [980_000, 996_000], 10, 0),
            HostRecord {
                tid: 0,
                ..marker("roctxProcessRangeA", "a\n\nb", [800_000, 850_000], 12, 0)
            },
            marker("roctxMarkA", "done", [1_030_000, 1_030_000], 13, 0),
        ];
        let copy = |is_to_gpu, bytes, times| MemoryCopy {
            is_to_gpu,
            bytes,
            times,
            correlation_id: 4,
        };
        let copies = vec![
            copy(true, 5 << 30, [910_000, 920_000]),
            copy(false, 64, [921_000, 930_000]),
        ];
        Self {
            host_records,
            copies,
            pc_samples: example_samples(),
        }
    }

    fn is_empty(&self) -> bool {
        self.host_records.is_empty() && self.copies.is_empty() && self.pc_samples.is_empty()
    }
}

fn example_samples() -> Vec<PcSample> {
    let wait = PcSample {
        time_ns: 1_001_000,
        dispatch_id: 1,
        exec_mask: u64::MAX,
        instruction: Some(["s_waitcnt vmcnt(0)", "/src/gemm.hip:44"]),
        offset: 0x100,
        outcome: None,
    };
    let lost = PcSample {
        dispatch_id: 0,
        exec_mask: 0b1011,
        instruction: None,
        offset: 0xffff_8000_0000_0040,
        ..wait.clone()
    };
    let stalled = PcSample {
        outcome: Some((false, "NO_INST", "WAITCNT")),
        ..wait.clone()
    };
    let issued = PcSample {
        time_ns: 1_000_500,
        instruction: Some(["v_add_f32 v1, v2, v0", ""]),
        offset: 0x104,
        outcome: Some((true, "VALU", "OTHER_WAIT")),
        ..wait.clone()
    };
    vec![wait, lost, stalled, issued]
}

impl HostRecord {
    /// The name of its list in JSON, and of its CSV file.
    fn list(&self) -> String {
        let runtime = self.domain.split('_').next().unwrap();
        format!("{}_api", runtime.to_lowercase())
    }
}

impl MemoryCopy {
    pub fn operation(&self) -> &'static str {
        if self.is_to_gpu {
            "MEMORY_COPY_HOST_TO_DEVICE"
        } else {
            "MEMORY_COPY_DEVICE_TO_HOST"
        }
    }

    /// The source and the target, as one of `host` and `gpu` each.
    pub fn ends<T>(&self, host: T, gpu: T) -> [T; 2] {
        if self.is_to_gpu {
            [host, gpu]
        } else {
            [gpu, host]
        }
    }
}

impl PcSample {
    fn method(&self) -> &'static str {
        self.outcome.map_or("host_trap", |_| "stochastic")
    }

    /// The outcome as the profiler spells it.
    fn spelled_outcome(&self) -> Option<(u8, String, String)> {
        let (issued, instruction_type, reason) = self.outcome?;
        Some((
            issued.into(),
            format!("ROCPROFILER_PC_SAMPLING_INSTRUCTION_TYPE_{instruction_type}"),
            format!("ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_{reason}"),
        ))
    }
}

/// The content of each CSV file, by its name after the prefix. The profiler escapes no text.
pub(super) fn csv_files(run: &Run) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    let mut add = |name: String, header: &str, row: String| {
        let header = || super::csv_header(header);
        *files.entry(name).or_insert_with(header) += &(row + "\n");
    };
    for record in &run.activity.host_records {
        let (name, [begin, end]) = (record.text.unwrap_or(record.function), record.times);
        add(
            format!("{}_trace.csv", record.list()),
            "Domain Function Process_Id Thread_Id Correlation_Id Start_Timestamp End_Timestamp",
            format!(
                "\"{}\",\"{name}\",{},{},{},{begin},{end}",
                record.domain, run.pid, record.tid, record.correlation_id
            ),
        );
    }
    for copy in &run.activity.copies {
        let ([source, target], [begin, end]) = (copy.ends(0, GPU), copy.times);
        add(
            "memory_copy_trace.csv".into(),
            "Kind Direction Stream_Id Source_Agent_Id Destination_Agent_Id Correlation_Id
             Start_Timestamp End_Timestamp",
            format!(
                "\"MEMORY_COPY\",\"{}\",7,\"Agent {source}\",\"Agent {target}\",{},{begin},{end}",
                copy.operation(),
                copy.correlation_id
            ),
        );
    }
    for sample in &run.activity.pc_samples {
        let unknown = format!(
            "Unrecognized code object id, address of PC:{}",
            sample.offset
        );
        let [text, comment] = sample.instruction.unwrap_or(["", &unknown]);
        let (time, mask, id) = (sample.time_ns, sample.exec_mask, sample.dispatch_id);
        let mut row = format!("{time},{mask},{id},\"{text}\",\"{comment}\",{id}");
        let mut header = "Sample_Timestamp Exec_Mask Dispatch_Id Instruction Instruction_Comment
                          Correlation_Id"
            .to_owned();
        if let Some((issued, instruction_type, reason)) = sample.spelled_outcome() {
            header += " Wave_Issued_Instruction Instruction_Type Stall_Reason Wave_Count";
            row += &format!(",{issued},\"{instruction_type}\",\"{reason}\",12");
        }
        add(format!("pc_sampling_{}.csv", sample.method()), &header, row);
    }
    files
}

/// Adds the lists of records to `records`. Returns the members of the process that explain them.
pub(super) fn add_to_json(run: &Run, records: &mut Value) -> Vec<(&'static str, Value)> {
    if run.activity.is_empty() {
        return Vec::new();
    }
    let mut strings = json!({"buffer_records": [{"kind": "NONE", "operations": []}]});
    for record in &run.activity.host_records {
        let id = record.correlation_id;
        let mut written = span_json(&mut strings, record.domain, record.function, record.times);
        written["thread_id"] = record.tid.into();
        written["correlation_id"] =
            json!({"internal": id, "external": 0, "ancestor": record.parent});
        match record.text {
            Some(text) => {
                _ = push(
                    &mut strings["marker_api"],
                    json!({"key": id, "value": text}),
                )
            }
            None => written["args"] = json!([{"type": "char*", "name": "path", "value": SECRET}]),
        }
        push(&mut records[record.list()], written);
    }
    for copy in &run.activity.copies {
        let [source, target] = copy.ends(run.handle - 1, run.handle);
        let mut written = span_json(&mut strings, "MEMORY_COPY", copy.operation(), copy.times);
        written["thread_id"] = run.pid.into();
        written["correlation_id"] = json!({"internal": copy.correlation_id, "external": 0});
        written["src_agent_id"] = json!({"handle": source});
        written["dst_agent_id"] = json!({"handle": target});
        written["stream_id"] = json!({"handle": 7});
        written["bytes"] = copy.bytes.into();
        push(&mut records["memory_copy"], written);
    }
    for sample in &run.activity.pc_samples {
        let index = sample.instruction.map_or(-1, |[text, comment]| {
            push(&mut strings["pc_sample_comments"], comment.into());
            push(&mut strings["pc_sample_instructions"], text.into()) as i64
        });
        push(
            &mut records[format!("pc_sample_{}", sample.method())],
            json!({"record": sample_json(sample), "inst_index": index}),
        );
    }
    let code_object = json!({
        "code_object_id": CODE_OBJECT, "agent_id": {"handle": run.handle},
        "load_base": LOAD_BASE, "load_delta": LOAD_BASE - FIRST_ADDRESS,
    });
    vec![("strings", strings), ("code_objects", json!([code_object]))]
}

/// Returns the value's position in the list, which may be yet to make.
fn push(list: &mut Value, value: Value) -> usize {
    if list.is_null() {
        *list = json!([]);
    }
    let list = list.as_array_mut().unwrap();
    list.push(value);
    list.len() - 1
}

/// The fields that calls, ranges and copies share. Their names go to `strings`.
fn span_json(strings: &mut Value, kind: &str, operation: &str, [begin, end]: [i64; 2]) -> Value {
    let names = json!({"kind": kind, "operations": ["NONE", operation]});
    json!({
        "size": 96, "kind": push(&mut strings["buffer_records"], names), "operation": 1,
        "start_timestamp": begin, "end_timestamp": end,
    })
}

fn sample_json(sample: &PcSample) -> Value {
    let code_object = sample.instruction.map_or(0, |_| CODE_OBJECT);
    let mut record = json!({
        "hw_id": {
            "chiplet": 6, "shader_engine_id": 3, "shader_array_id": 1, "cu_or_wgp_id": 7,
            "simd_id": 2, "wave_id": 4, "workgroup_id ": 9,
        },
        "pc": {"code_object_id": code_object, "code_object_offset": sample.offset},
        "exec_mask": sample.exec_mask, "timestamp": sample.time_ns,
        "dispatch_id": sample.dispatch_id,
        "corr_id": {"internal": sample.dispatch_id, "external": 0x7f00_0000_1000_u64},
        "wrkgrp_id": {"x": 14, "y": 1, "z": 0}, "wave_in_grp": 1,
    });
    if let Some((issued, instruction_type, reason)) = sample.spelled_outcome() {
        record["wave_issued"] = issued.into();
        record["inst_type"] = instruction_type.into();
        record["wave_cnt"] = 12.into();
        record["snapshot"] = json!({"stall_reason": reason, "dual_issue_valu": 0});
    }
    record
}
