//! The `wavelake` command.

use std::process::ExitCode;

// Batches of a few megabytes come and go all the time. The system's allocator would map each anew.
// The Python module brings its own.
#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Unoptimised, Polars needs more than its threads' usual stack for the deepest statements.
    #[cfg(debug_assertions)]
    // SAFETY: there is no other thread yet.
    unsafe {
        std::env::set_var("RUST_MIN_STACK", (64 << 20).to_string());
    }
    wavelake::cli::main()
}
