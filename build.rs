//! Links the command at a fixed address on x86-64 Linux, as Debian links Python and GCC.
//!
//! Otherwise the loader patches 200,000 pointers at every start, most of them Polars', which is a
//! fifth of the time of a small query. The heap, the stacks and shared libraries still get random
//! addresses.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").as_deref() == Ok("x86_64-unknown-linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
