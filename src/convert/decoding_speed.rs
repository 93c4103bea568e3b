//! Measures decoding and stitching alone, on one thread, for comparison with other decoders.
//!
//! ```text
//! WAVELAKE_TRACES=FOLDER cargo test --release --no-default-features \
//!     --lib decoding_speed -- --ignored --nocapture
//! ```

use std::time::{Duration, Instant};

use crate::Result;
use crate::import::raw::{EngineStream, RawOptions, TraceImport, trace_of};
use crate::model::{InputFile, Rows, Sink};

/// Runs are repeated for this long, and the best counts.
const MEASURING_TIME: Duration = Duration::from_millis(300);

/// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Default)]
struct InstructionCount {
    instructions: usize,
    stitched: usize,
}

impl Sink for InstructionCount {
    fn push(&mut self, rows: Rows) -> Result<()> {
        if let Rows::Waves(waves) = rows {
            for wave in waves {
                self.instructions += wave.instruction_count();
                self.stitched += wave.stitched_count();
            }
        }
        Ok(())
    }
}

fn stream_of((se, bytes): &(i32, Vec<u8>)) -> EngineStream<'_> {
    EngineStream {
        se: *se,
        name: String::new(),
        header: None,
        open: Box::new(|| Ok(Box::new(&bytes[..]))),
    }
}

/// The time that `work` takes, and what it pushes.
fn timed(work: impl FnOnce(&mut InstructionCount)) -> (Duration, usize, usize) {
    let (mut count, started) = (InstructionCount::default(), Instant::now());
    work(&mut count);
    (started.elapsed(), count.instructions, count.stitched)
}

#[test]
#[ignore = "a measurement, of the raw traces in WAVELAKE_TRACES"]
fn decoding_speed() {
    let found = crate::discover(std::env::var_os("WAVELAKE_TRACES"));
    let traces = found
        .captures
        .iter()
        .filter_map(|capture| capture.files.trace());
    let traces: Vec<_> = traces
        .filter_map(|trace| Some((trace.raw.as_ref()?, trace.ui.as_ref())))
        .collect();
    assert!(
        !traces.is_empty(),
        "WAVELAKE_TRACES names no folder with raw traces"
    );
    let load = |(se, file): &(i32, InputFile)| (*se, file.read(u64::MAX - 1).unwrap());
    let in_memory: Vec<Vec<_>> = traces
        .iter()
        .map(|(files, _)| files.engines.iter().map(load).collect())
        .collect();
    let both = || {
        let mut captures = Vec::new();
        let from_files = timed(|count| {
            for &(files, ui) in &traces {
                let trace = trace_of(files, ui, count).unwrap();
                captures.push(TraceImport::read(trace, &RawOptions::default(), count).unwrap());
            }
        });
        let alone = timed(|count| {
            for (capture, engines) in captures.iter_mut().zip(&in_memory) {
                capture
                    .read_again(engines.iter().map(stream_of).collect(), count)
                    .unwrap();
            }
        });
        [alone, from_files]
    };
    let (thread, started) = (
        rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap(),
        Instant::now(),
    );
    let mut runs = Vec::new();
    while runs.len() < 3 || started.elapsed() < MEASURING_TIME {
        runs.push(thread.install(both));
    }
    for (place, what) in ["alone", "with reading the files and the code"]
        .into_iter()
        .enumerate()
    {
        let (time, instructions, stitched) = runs.iter().map(|run| run[place]).min().unwrap();
        println!(
            "{what}: {instructions} instructions, {stitched} stitched, {:.3} ms",
            1e3 * time.as_secs_f64()
        );
    }
}
