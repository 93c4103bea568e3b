//! Measures decoding and stitching alone, on one thread, for comparison with other decoders. It needs Linux:
//!
//! ```text
//! WAVELAKE_TRACES=FOLDER cargo test --release --no-default-features --lib decoding_speed -- --ignored --nocapture
//! ```

use crate::discover::CaptureFiles;
use crate::import::raw::{self, RawOptions};
use crate::model::{NO_CODE, Rows, Sink};
use crate::{Error, Result};

const RUNS: usize = 10;

/// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Default)]
struct Count {
    instructions: usize,
    stitched: usize,
}

impl Sink for Count {
    fn push(&mut self, rows: Rows) -> Result<()> {
        match rows {
            // The streams are done, and what follows is the disassembly.
            Rows::Kernels(_) => return Err(Error::Usage(String::new())),
            Rows::Waves(waves) => {
                for ids in waves.iter().map(|wave| &wave.instructions.code_id) {
                    self.instructions += ids.len();
                    self.stitched += ids.iter().filter(|&&id| id != NO_CODE).count();
                }
            }
            _ => {}
        }
        Ok(())
    }
}

fn thread_cpu_ns() -> u64 {
    // Linux brings the figure up to date when it schedules.
    std::thread::yield_now();
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap();
    statistics.split(' ').next().unwrap().parse().unwrap()
}

#[test]
#[ignore = "a measurement, of the raw traces in WAVELAKE_TRACES"]
fn decoding_speed() {
    let found = crate::discover(std::env::var_os("WAVELAKE_TRACES"));
    let run = || {
        let (mut count, before) = (Count::default(), thread_cpu_ns());
        for capture in &found.captures {
            if let CaptureFiles::Trace(trace) = &capture.files
                && let Some(files) = &trace.raw
            {
                let stopped = raw::import(files, trace.ui.as_ref(), &RawOptions::default(), &mut count);
                assert!(matches!(stopped, Err(Error::Usage(_))), "{}: {stopped:?}", capture.name());
            }
        }
        (thread_cpu_ns() - before, count.instructions, count.stitched)
    };
    let thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let (ns, instructions, stitched) = (0..RUNS).map(|_| thread.install(run)).min().unwrap();
    assert!(instructions > 0, "WAVELAKE_TRACES names no folder with raw traces");
    println!("{instructions} instructions, {stitched} stitched, {:.3} ms of CPU time", ns as f64 / 1e6);
}
