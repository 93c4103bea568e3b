//! What can be asked of a summary, beyond which captures it covers.

use crate::{Error, Result};

/// Options of [`Catalog::summary`](crate::Catalog::summary).
///
/// Setting one that the summary would ignore is an error.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SummaryOptions {
    /// The words after the summary's name, such as the two captures of `compare A B`.
    pub operands: Vec<String>,
    /// Keep this many rows, of each capture where several are listed side by side.
    pub top: Option<usize>,
    /// Add up the captures that have the same value of this label, or of `kernel`, `host`,
    /// `gfx_target`, `status` or `captured_at`. The answer gets a column of that name.
    pub by: Option<String>,
    /// More such keys, which split the groups of `by` further.
    pub then_by: Vec<String>,
    /// Order the rows of all captures by this column, so that `top` counts over all. Numbers come
    /// largest first and text in ascending order, unless `:asc` or `:desc` follows.
    ///
    /// For `regressions` it is the label that puts the captures in order.
    pub order_by: Option<String>,
    /// What to rank rows by, in place of the summary's own measure.
    pub sort: Option<Sort>,
    /// `lines`: where the cost of inlined code goes.
    pub inlined: Inlined,
    /// `waits`: one row for each wait and memory instruction that it waited for.
    pub producers: bool,
    /// Nominal cycles by mnemonic, in place of the built-in ones. Every summary accepts them.
    pub matrix_cycles: Vec<(String, i64)>,
    /// `compare`, `regressions`: report a failure if a kernel is slower by more percent than this.
    pub fail_above: Option<f64>,
    /// `stacks`: keep the profiler's own frames.
    pub profiler_frames: bool,
    /// `stacks`: one row per distinct stack, in the form that flame-graph tools read.
    pub folded: bool,
    /// What a row stands for. [`Summary::flags`](crate::Summary::flags) names a summary's levels.
    pub level: Option<Level>,
    /// `isa`: keep one loop: `main`, or the address of a loop's head, such as `0x26cc`.
    pub r#loop: Option<String>,
    /// `isa`: list what the wave with this `wave_id` executed, in the order of time.
    pub wave: Option<u32>,
    /// `isa`: keep one pass of that wave through the loop. The first is 0.
    pub iteration: Option<u32>,
}

/// What a row of a summary stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Level {
    /// An instruction
    Instruction,
    /// A source line
    Line,
    /// A kernel
    Kernel,
    /// A GPU
    Gpu,
    /// A time in which a GPU ran no kernel
    Gap,
}

impl Level {
    /// How a summary that has this level lists it among its flags.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Instruction => "--level instruction",
            Self::Line => "--level line",
            Self::Kernel => "--level kernel",
            Self::Gpu => "--level gpu",
            Self::Gap => "--level gap",
        }
    }
}

/// What a summary ranks its rows by, largest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Sort {
    /// Duration plus idle
    Total,
    /// Duration, which includes stall
    Duration,
    /// Cycles before the instruction could issue
    Stall,
    /// The gap before the instruction
    Idle,
    /// Times executed
    Hits,
    /// Duration plus idle, for one execution
    PerHit,
    /// No ranking: the order of the program, the source or the names
    #[value(alias = "address")]
    Position,
}

/// The source lines to which an inlined instruction is charged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Inlined {
    /// The line that it was written on
    #[default]
    Innermost,
    /// That line and each call that it was inlined through
    #[value(alias = "all")]
    Every,
}

/// Far above any instruction's, and low enough that no total overflows.
const MAX_MATRIX_CYCLES: i64 = 65_536;

impl SummaryOptions {
    /// The keys of `by` and `then_by`.
    pub(super) fn group_keys(&self) -> Vec<&str> {
        self.by
            .iter()
            .chain(&self.then_by)
            .map(String::as_str)
            .collect()
    }

    /// The same without groups, so that each capture stands alone.
    pub(super) fn unpooled(&self) -> Self {
        Self {
            by: None,
            then_by: Vec::new(),
            ..self.clone()
        }
    }

    /// Fails if a value makes no sense for any summary.
    pub(super) fn check_values(&self) -> Result<()> {
        if self.by.is_none() && !self.then_by.is_empty() {
            return Err(Error::Usage("`then_by` needs `by`".to_owned()));
        }
        if self.iteration.is_some() && self.wave.is_none() {
            return Err(Error::Usage("--iteration needs --wave".to_owned()));
        }
        let keys = self.group_keys();
        if let Some(at) = (0..keys.len()).find(|&at| keys[..at].contains(&keys[at])) {
            return Err(Error::Usage(format!("--by names `{}` twice", keys[at])));
        }
        let mut cycles = self.matrix_cycles.iter();
        if let Some((name, _)) = cycles.find(|(_, n)| !(1..=MAX_MATRIX_CYCLES).contains(n)) {
            return Err(Error::Usage(format!(
                "give `{name}` 1 to {MAX_MATRIX_CYCLES} cycles"
            )));
        }
        if self.fail_above.is_some_and(|limit| !limit.is_finite()) {
            return Err(Error::Usage(
                "--fail-above takes a number, such as 2.5".to_owned(),
            ));
        }
        Ok(())
    }

    /// The flags of those options that are set and that only some summaries take.
    pub(super) fn flags(&self) -> impl Iterator<Item = &'static str> {
        let flags = [
            ("--by", self.by.is_some()),
            ("--sort", self.sort.is_some()),
            ("--inlined", self.inlined != Inlined::default()),
            ("--producers", self.producers),
            ("--fail-above", self.fail_above.is_some()),
            ("--profiler-frames", self.profiler_frames),
            ("--folded", self.folded),
            ("--loop", self.r#loop.is_some()),
            ("--wave", self.wave.is_some()),
            ("--iteration", self.iteration.is_some()),
        ];
        flags
            .into_iter()
            .filter_map(|(flag, is_set)| is_set.then_some(flag))
            .chain(self.level.map(Level::flag))
    }
}
