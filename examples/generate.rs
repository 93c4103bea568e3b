//! Writes generated thread traces, for trying wavelake and for benchmarks. No GPU ran them.
//!
//! `cargo run --release --example generate -- traces --captures 10 --waves 64 --iterations 2000`

#[path = "../tests/generator/mod.rs"]
mod generator;
#[path = "../tests/releases/inputs.rs"]
mod release_inputs;

use std::path::PathBuf;

use clap::Parser;
use generator::code_object::{CodeObject, Target};
use generator::pytorch::TorchTrace;
use generator::trace::Gemm;
use rayon::prelude::*;

/// Writes generated ui_output folders, or raw traces
#[derive(Parser)]
struct Args {
    folder: PathBuf,
    /// Write the contents of examples/sample
    #[arg(long)]
    sample: bool,
    /// Write small inputs of every format, on which tests/releases/freeze.py runs a release
    #[arg(long)]
    every_format: bool,
    /// Write trace.json, a PyTorch trace with --iterations steps
    #[arg(long)]
    pytorch: bool,
    /// Write the inputs from which the fuzz targets start
    #[arg(long)]
    fuzz_seeds: bool,
    #[arg(long, default_value_t = 1)]
    captures: u32,
    #[arg(long, default_value_t = 2)]
    engines: i64,
    /// Waves traced on each engine
    #[arg(long, default_value_t = 8)]
    waves: i64,
    /// Of the kernel's loop, which has 18 instructions
    #[arg(long, default_value_t = 10)]
    iterations: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Write one engine's raw trace of this size, and its code object
    #[arg(long, value_name = "MEGABYTES")]
    raw: Option<u64>,
    /// The GPU of a raw trace
    #[arg(long, default_value = "gfx950")]
    target: Target,
}

fn main() {
    let Args {
        folder,
        sample,
        every_format,
        pytorch,
        fuzz_seeds,
        captures,
        engines,
        waves,
        iterations,
        seed,
        raw,
        target,
    } = Args::parse();
    if sample {
        return generator::ui::write_sample(&folder);
    }
    if every_format {
        return release_inputs::write(&folder);
    }
    if pytorch {
        return TorchTrace::of_steps(iterations as i64).write(&folder.join("trace.json"));
    }
    if fuzz_seeds {
        return generator::seeds::write(&folder);
    }
    (1..=captures).into_par_iter().for_each(|dispatch| {
        let seed = seed.wrapping_add(dispatch.into());
        if let Some(megabytes) = raw {
            let code = CodeObject::sample(target);
            return code
                .write_raw(&folder, dispatch, seed, iterations, megabytes * 1_000_000)
                .expect("cannot write");
        }
        Gemm {
            seed,
            engines,
            waves,
            iterations,
            ..Gemm::default()
        }
        .trace()
        .write_ui(&folder, dispatch);
    });
}
