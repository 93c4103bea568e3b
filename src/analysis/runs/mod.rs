//! The summaries of whole runs: what the host asked for, and what the GPU did meanwhile.

use super::summary::Summary;

pub const SUMMARIES: &[Summary] = &[];
