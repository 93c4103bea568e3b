//! Raw `.att` thread traces.

mod files;

pub use files::{RawFiles, TraceName, code_object_name, trace_name};
