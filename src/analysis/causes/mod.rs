//! The summaries that say why a traced kernel is slow. They follow the order of its events.

use super::summary::Summary;

pub const SUMMARIES: &[Summary] = &[];
