//! The flags of `query` that belong to particular summaries.

use crate::{Inlined, Level, Sort, SummaryOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Summary options")]
pub struct SummaryFlags {
    /// Add up the captures that have the same value of this label, or of kernel, host, gfx_target,
    /// status or captured_at; may be repeated
    #[arg(long, value_name = "LABEL", conflicts_with = "sql")]
    by: Vec<String>,

    /// Order the rows of all captures by this column: numbers largest first, unless :asc follows.
    /// regressions: the label that puts the captures in order [default: date]
    #[arg(long, value_name = "COLUMN", conflicts_with = "sql")]
    order_by: Option<String>,

    /// hotspots, classes, opcodes, lines, waits, exposed: what to rank by
    #[arg(
        long,
        value_name = "MEASURE",
        ignore_case = true,
        conflicts_with = "sql"
    )]
    sort: Option<Sort>,

    /// lines: where the cost of inlined code goes [default: innermost]
    #[arg(long, value_name = "FRAME", ignore_case = true, conflicts_with = "sql")]
    inlined: Option<Inlined>,

    /// waits: print a row for each wait and memory instruction that it waited for
    #[arg(long, conflicts_with = "sql")]
    producers: bool,

    /// Set the nominal cycles of a matrix instruction; may be repeated
    #[arg(long, value_name = "MNEMONIC=N", value_parser = matrix_cycles, value_delimiter = ',', conflicts_with = "sql")]
    matrix_cycles: Vec<(String, i64)>,

    /// compare, regressions: exit with 1 if a kernel is slower by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_negative_numbers = true, conflicts_with = "sql")]
    fail_above: Option<f64>,

    /// stacks: keep the profiler's own frames
    #[arg(long, conflicts_with = "sql")]
    profiler_frames: bool,

    /// stacks: print one line per distinct stack, for flame-graph tools
    #[arg(long, conflicts_with = "sql")]
    folded: bool,

    /// compare, samples, timeline: what each row of the answer describes
    #[arg(long, ignore_case = true, conflicts_with = "sql")]
    level: Option<Level>,

    /// isa: keep one loop: main, or the address of a loop's head
    #[arg(long = "loop", value_name = "LOOP", conflicts_with = "sql")]
    in_loop: Option<String>,

    /// isa: list what the wave with this wave_id executed, in the order of time
    #[arg(long, value_name = "N", conflicts_with = "sql")]
    wave: Option<u32>,

    /// isa: keep one pass of that wave through the loop; the first is 0
    #[arg(long, value_name = "K", conflicts_with = "sql")]
    iteration: Option<u32>,
}

impl SummaryFlags {
    pub fn into_options(self, operands: Vec<String>, top: Option<usize>) -> SummaryOptions {
        let mut by = self.by.into_iter();
        SummaryOptions {
            operands,
            top,
            by: by.next(),
            then_by: by.collect(),
            order_by: self.order_by,
            sort: self.sort,
            inlined: self.inlined.unwrap_or_default(),
            producers: self.producers,
            matrix_cycles: self.matrix_cycles,
            fail_above: self.fail_above,
            profiler_frames: self.profiler_frames,
            folded: self.folded,
            level: self.level,
            r#loop: self.in_loop,
            wave: self.wave,
            iteration: self.iteration,
        }
    }
}

pub fn matrix_cycles(text: &str) -> Result<(String, i64), &'static str> {
    let (mnemonic, cycles) = text.split_once('=').unwrap_or_default();
    let cycles = cycles
        .trim()
        .parse()
        .or(Err("write it as v_mfma_f32_16x16x16_f16=16"))?;
    Ok((mnemonic.trim().to_lowercase(), cycles))
}

fn percent(text: &str) -> Result<f64, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .ok_or("write a number, such as 2.5")
}
