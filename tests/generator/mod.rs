//! Generates profiler output for tests, examples and benchmarks. Nothing here was recorded on a
//! GPU.

// The test crate and the `generate` example each use a part.
#![allow(dead_code)]

pub mod code_object;
pub mod kernels;
pub mod known;
pub mod pytorch;
pub mod rgp;
pub mod run;
pub mod seeds;
pub mod sqtt;
pub mod timeline;
pub mod trace;
pub mod ui;
