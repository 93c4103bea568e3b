//! The flags of `query` that belong to particular summaries.

use crate::query::SummaryOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "Summary options")]
pub struct SummaryFlags {
    /// stacks: keep the profiler's own frames
    #[arg(long, conflicts_with = "sql")]
    profiler_frames: bool,

    /// stacks: print one line per distinct stack, for flame-graph tools
    #[arg(long, conflicts_with = "sql")]
    folded: bool,
}

impl SummaryFlags {
    pub fn into_options(self, operands: Vec<String>, top: Option<usize>) -> SummaryOptions {
        SummaryOptions { operands, top, profiler_frames: self.profiler_frames, folded: self.folded }
    }
}
