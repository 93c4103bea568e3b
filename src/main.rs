//! The `wavelake` command.

use std::process::ExitCode;

// The Python module brings its own allocator.
#[cfg(all(not(feature = "python"), target_os = "linux", target_env = "gnu"))]
mod allocator;

#[cfg(not(any(feature = "python", all(target_os = "linux", target_env = "gnu"))))]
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
