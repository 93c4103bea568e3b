//! A run whose events are placed one by one, written as a trace of PyTorch's profiler.

use std::fs;
use std::ops::Range;
use std::path::Path;

use serde_json::{Value, json};

/// The GPU of [`Timeline::kernel`].
pub const GPU: i64 = 2;

/// Times are nanoseconds.
#[derive(Clone, Default)]
pub struct Timeline {
    events: Vec<Value>,
}

impl Timeline {
    /// Two threads and two GPUs. Kernels overlap, run after their range, and come from a graph.
    pub fn example() -> Self {
        let mut run = Self::default();
        run.range("user_annotation", "step", 1, 1000..2000)
            .range("cpu_op", "mm", 1, 1100..1300)
            .call("hipLaunchKernel", 1, 1, 1150..1200)
            .kernel("gemm", 1, 1400..1800)
            .range("cpu_op", "linear", 1, 1300..1600)
            .range("cpu_op", "mm", 1, 1350..1500)
            .call("hipLaunchKernel", 1, 2, 1400..1450)
            .kernel("gemm", 2, 1700..2100)
            .call("hipLaunchKernel", 1, 3, 1520..1540)
            .kernel("bias", 3, 2300..2400)
            .call("hipMemcpyAsync", 1, 4, 1700..1750)
            .copy("HtoD", 4000, 4, 2050..2250);
        run.range("user_annotation", "sync", 1, 2350..3500)
            .call("hipDeviceSynchronize", 1, 5, 2450..3000)
            .call("hipGraphLaunch", 1, 6, 3200..3250)
            .kernel("node", 6, 3400..3450)
            .kernel("node", 6, 3450..3500)
            .copy("DtoH", 1000, 9, 3600..3700);
        run.call("hipMalloc", 2, 7, 2400..3400)
            .call("hipLaunchKernel", 2, 8, 1120..1130)
            .kernel("other", 8, 1500..1550)
            .argument("device", GPU + 1);
        run
    }

    /// Launches of each kernel, one after another: their number, and the workgroups and time of each.
    pub fn of_launches(kernels: &[(&str, i64, i64, i64)]) -> Self {
        let (mut run, mut now) = (Self::default(), 1000);
        for &(name, launches, workgroups, time) in kernels {
            for _ in 0..launches {
                run.call("hipLaunchKernel", 1, now, now - 5..now)
                    .kernel(name, now, now..now + time)
                    .argument("grid", [workgroups, 1, 1])
                    .argument("block", [64, 1, 1]);
                now += time + 10;
            }
        }
        run
    }

    pub fn range(&mut self, category: &str, name: &str, tid: i64, times: Range<i64>) -> &mut Self {
        let id = 1_000_000 + self.events.len();
        self.add(category, name, tid, times)
            .argument("External id", id)
    }

    pub fn call(&mut self, name: &str, tid: i64, id: i64, times: Range<i64>) -> &mut Self {
        self.add("cuda_runtime", name, tid, times)
            .argument("correlation", id)
    }

    pub fn kernel(&mut self, name: &str, id: i64, times: Range<i64>) -> &mut Self {
        self.on_gpu("kernel", name, id, times)
    }

    /// `direction` is such as `HtoD`.
    pub fn copy(&mut self, direction: &str, bytes: i64, id: i64, times: Range<i64>) -> &mut Self {
        self.on_gpu("gpu_memcpy", &format!("Memcpy {direction}"), id, times)
            .argument("bytes", bytes)
    }

    /// Sets an argument of the last event.
    pub fn argument(&mut self, name: &str, value: impl serde::Serialize) -> &mut Self {
        self.events.last_mut().unwrap()["args"][name] = json!(value);
        self
    }

    /// The file holds its own path, so that equal runs are different captures.
    pub fn write(&self, file: &Path) {
        let trace = json!({"schemaVersion": 1, "traceEvents": self.events, "traceName": file});
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, trace.to_string()).unwrap();
    }

    fn on_gpu(&mut self, category: &str, name: &str, id: i64, times: Range<i64>) -> &mut Self {
        self.add(category, name, 0, times)
            .argument("device", GPU)
            .argument("stream", 7)
            .argument("correlation", id)
    }

    fn add(&mut self, category: &str, name: &str, tid: i64, times: Range<i64>) -> &mut Self {
        let [ts, dur] = [times.start, times.end - times.start].map(|ns| ns as f64 / 1000.0);
        self.events.push(json!({
            "ph": "X", "cat": category, "name": name, "pid": 1, "tid": tid, "ts": ts, "dur": dur,
        }));
        self
    }
}
