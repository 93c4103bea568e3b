//! What can be asked of a summary, beyond which captures it covers.

/// Options of [`Catalog::summary`](crate::Catalog::summary). Each summary reads those that concern it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SummaryOptions {
    /// The words after the summary's name, such as the two captures of `compare A B`.
    pub operands: Vec<String>,
    /// Keep this many rows, of each capture where several are listed side by side.
    pub top: Option<usize>,
    /// `stacks`: keep the profiler's own frames.
    pub profiler_frames: bool,
    /// `stacks`: one row per distinct stack, in the form that flame-graph tools read.
    pub folded: bool,
}
