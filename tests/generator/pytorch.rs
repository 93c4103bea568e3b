//! Traces in the layout of PyTorch's profiler. No GPU ran them.

use std::fs;
use std::path::Path;

/// Past 2^53, so that a double cannot hold the times.
pub const START_NS: i64 = 9_007_199_254_740_993;
pub const STEP_NS: i64 = 100_000;
pub const PID: i64 = 6240;
/// As the driver numbers it, after two CPUs.
pub const DEVICE: i64 = 2;

const HEAD: &str = r#"
{
  "schemaVersion": 1,
  "deviceProperties": [
    {
      "id": 0, "name": "Generated GPU", "totalGlobalMem": 68702699520,
      "warpSize": 64, "numSms": 104
    }
  ],
  "roctracer_version": 4.1,
  "host_name": "generated-host",
  "traceEvents": ["#;

const TAIL: &str = r#"
  ],
  "traceName": "generated.json",
  "baseTimeNanoseconds": 1751410836000000000
}"#;

const SHAPES: &str = r#""Input type": ["float", "Scalar"], "Concrete Inputs": ["", "31337"],
      "Input Dims": [[8, 512], []], "Input Strides": [[512, 1], []]"#;

#[derive(Clone, Default)]
pub struct TorchTrace {
    /// Each is JSON text.
    pub events: Vec<String>,
}

/// An event with a duration, on the host's thread or else on the GPU. `args` has no braces.
pub fn span(category: &str, name: &str, begin_ns: i64, duration_ns: i64, args: &str) -> String {
    let is_on_gpu = category == "kernel" || category.starts_with("gpu_");
    let (pid, tid) = if is_on_gpu { (DEVICE, 7) } else { (PID, PID) };
    let [ts, dur] = [begin_ns, duration_ns].map(microseconds);
    format!(
        r#"{{
    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {pid}, "tid": {tid},
    "ts": {ts}, "dur": {dur},
    "args": {{
      {args}
    }}
  }}"#
    )
}

fn microseconds(ns: i64) -> String {
    format!("{}.{:03}", ns / 1000, ns % 1000)
}

impl TorchTrace {
    /// Each step launches two kernels, a copy, and a graph of two kernels.
    pub fn of_steps(steps: i64) -> Self {
        let (mut ranges, mut calls, mut on_gpu) = (Vec::new(), Vec::new(), Vec::new());
        for step in 0..steps {
            let at = START_NS + step * STEP_NS;
            let (range_id, call_id) = (4 * step + 1, 4 * step + 801);
            let external = |nth: i64| format!(r#""External id": {}"#, range_id + nth);
            let link = |nth: i64| format!(r#""correlation": {}"#, call_id + nth);
            let place = |nth| format!(r#""device": {DEVICE}, "stream": 7, {}"#, link(nth));

            let name = format!("ProfilerStep#{step}");
            ranges.push(span("user_annotation", &name, at, 50_000, &external(0)));
            let frame = "model.py(9): forward";
            ranges.push(span("python_function", frame, at + 1, 49_000, ""));
            let operators = [
                ("aten::mm", "hipExtModuleLaunchKernel"),
                ("aten::relu", "hipLaunchKernel"),
                ("aten::copy_", "hipMemcpyAsync"),
            ];
            for (nth, (operator, function)) in (0..).zip(operators) {
                let (begin, id) = (at + 1_000 + nth * 10_000, external(nth + 1));
                let args = format!("{id}, {SHAPES}");
                ranges.push(span("cpu_op", operator, begin, 9_000, &args));
                let args = format!(r#"{id}, {}, "src": "0x7f03643e9e00""#, link(nth));
                calls.push(span("cuda_runtime", function, begin + 500, 2_001, &args));
                calls.push(flow(call_id + nth, begin + 500));
            }
            let graph = span("cuda_runtime", "hipGraphLaunch", at + 40_000, 30, &link(3));
            calls.push(graph);

            // The first call took its grid in work-items, and the second in workgroups.
            let sized = |nth, x| {
                format!(
                    r#"{}, "grid": [{x}, 2, 1], "block": [256, 1, 1]"#,
                    place(nth)
                )
            };
            let copied = format!(r#"{}, "bytes": 4096"#, place(2));
            on_gpu.extend([
                span("kernel", "gemm", at + 5_000, 20_003, &sized(0, 1024)),
                span("kernel", "relu", at + 26_000, 1_000, &sized(1, 3)),
                span(
                    "gpu_memcpy",
                    "Memcpy DtoH (Device -> Host)",
                    at + 28_000,
                    700,
                    &copied,
                ),
                span("kernel", "node_a", at + 60_000, 10, &place(3)),
                span("kernel", "node_b", at + 60_010, 20, &place(3)),
                span(
                    "gpu_user_annotation",
                    &name,
                    at + 5_000,
                    55_030,
                    &external(0),
                ),
            ]);
        }
        Self {
            events: [ranges, calls, on_gpu].concat(),
        }
    }

    pub fn json(&self) -> String {
        format!("{HEAD}\n  {}{TAIL}", self.events.join(",\n  "))
    }

    pub fn write(&self, path: &Path) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, self.json()).unwrap();
    }
}

/// The start of the arrow from a call to what it launched.
fn flow(id: i64, time_ns: i64) -> String {
    let ts = microseconds(time_ns);
    format!(
        r#"{{
    "ph": "s", "id": {id}, "pid": {PID}, "tid": {PID}, "ts": {ts},
    "cat": "ac2g", "name": "ac2g"
  }}"#
    )
}
