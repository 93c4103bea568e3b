//! The `wavelake` command.

use std::process::ExitCode;

// Batches of a few megabytes come and go all the time. The system's allocator would map each anew.
// The Python module brings its own.
#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    wavelake::cli::main()
}
