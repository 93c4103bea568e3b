//! Rebuilds host call stacks. rocprofiler-systems stores each frame on its own, outermost first,
//! and only the thread and the sample's interval tie them together.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::text::non_empty;
use crate::import::output::Output;
use crate::model::{Diagnostic, StackFrame, StackSample};
use crate::{Result, isa};

/// The `trigger` of the samples in a category, or `None` if it holds no samples.
pub fn trigger(category: &str) -> Option<&'static str> {
    match category {
        "timer_sampling" | "sampling" => Some("timer"),
        "overflow_sampling" => Some("overflow"),
        _ => None,
    }
}

/// Whether this is the region that older writers put around all samples of a thread.
pub fn is_enclosing(name: &str) -> bool {
    name.ends_with("samples [rocprof-sys]") || name.ends_with("samples [omnitrace]")
}

/// Reads a hexadecimal address, with or without `0x`. `None` for 0, which stands for unknown.
pub fn parse_address(text: &str) -> Option<i64> {
    let digits = text.trim_start_matches("0x").trim_start_matches("0X");
    u64::from_str_radix(digits, 16)
        .ok()
        .filter(|&address| address != 0)
        .map(|address| address as i64)
}

/// A frame as the profiler wrote it.
#[derive(Default)]
pub struct RecordedFrame {
    pub name: String,
    pub address: Option<i64>,
    pub file: String,
    pub line: Option<i32>,
}

/// What the profiler's own filter would remove on meeting a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ProfilerCode {
    No,
    Frame,
    FrameAndDeeper,
}

/// The first rule that matches counts.
const RULES: [(&[&str], ProfilerCode); 4] = [
    (
        &[
            "rocprofsys_main",
            "rocprofsys::",
            "omnitrace_main",
            "omnitrace::",
        ],
        ProfilerCode::Frame,
    ),
    (&["tim::openmp::"], ProfilerCode::FrameAndDeeper),
    (&["tim::", "DYNINST_"], ProfilerCode::Frame),
    (
        &[
            "rocprofsys_",
            "omnitrace_",
            "rocprofiler_",
            "roctracer_",
            "perfetto::",
            "gotcha_",
        ],
        ProfilerCode::FrameAndDeeper,
    ),
];

fn classify(function: &str) -> ProfilerCode {
    match RULES
        .iter()
        .find(|(parts, _)| parts.iter().any(|part| function.contains(part)))
    {
        Some(&(_, effect)) => effect,
        None if function.starts_with("protozero::") => ProfilerCode::FrameAndDeeper,
        None => ProfilerCode::No,
    }
}

fn clean(name: &str) -> String {
    isa::demangle(&name.replacen("_dyninst", "", 1))
}

/// `None` for the marks of an unknown name.
fn known(name: &str) -> Option<Arc<str>> {
    non_empty(name).filter(|name| !["?", "??"].contains(&&**name))
}

/// The sample that a thread's next frame may continue.
struct OpenSample {
    sample_id: i32,
    interval: (i64, i64),
    depth: i32,
    under_profiler: bool,
}

#[derive(Default)]
pub struct Stacks {
    open: FxHashMap<(i32, i64, &'static str), OpenSample>,
    functions: FxHashMap<String, (Option<Arc<str>>, ProfilerCode)>,
    files: FxHashMap<String, Option<Arc<str>>>,
    samples: i32,
}

impl Stacks {
    /// Adds the next frame in file order. The `sample_id` of `sample` is ignored.
    pub fn add(
        &mut self,
        sample: StackSample,
        frame: RecordedFrame,
        out: &mut Output,
    ) -> Result<()> {
        let thread = (sample.pid, sample.tid, sample.trigger);
        let interval = (sample.begin_ns, sample.end_ns);
        let continued = self
            .open
            .get_mut(&thread)
            .filter(|open| open.interval == interval);
        let open = match continued {
            Some(open) => open,
            None if self.samples == i32::MAX => {
                let message = "stacks past the first 2^31 are left out";
                out.report(Diagnostic::data_loss("too_many_samples", message));
                return Ok(());
            }
            None => {
                let sample_id = self.samples;
                self.samples += 1;
                out.sample(StackSample {
                    sample_id,
                    ..sample
                })?;
                let open = OpenSample {
                    sample_id,
                    interval,
                    depth: 0,
                    under_profiler: false,
                };
                self.open.entry(thread).insert_entry(open).into_mut()
            }
        };
        let (function, internal) = self.functions.entry(frame.name).or_insert_with_key(|name| {
            let function = clean(name);
            (known(&function), classify(&function))
        });
        open.under_profiler |= *internal == ProfilerCode::FrameAndDeeper;
        let depth = open.depth;
        open.depth = depth.saturating_add(1);
        out.frame(StackFrame {
            sample_id: open.sample_id,
            depth,
            function: function.clone(),
            address: frame.address,
            file: self
                .files
                .entry(frame.file)
                .or_insert_with_key(|file| known(file))
                .clone(),
            line: frame.line.filter(|&line| line > 0),
            is_profiler: open.under_profiler || *internal == ProfilerCode::Frame,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_rule_wins() {
        assert_eq!(classify("rocprofsys_main"), ProfilerCode::Frame);
        assert_eq!(
            classify("rocprofsys_push_trace"),
            ProfilerCode::FrameAndDeeper
        );
        assert_eq!(
            classify("tim::openmp::start()"),
            ProfilerCode::FrameAndDeeper
        );
        assert_eq!(classify("tim::wrap<gotcha_data>()"), ProfilerCode::Frame);
        assert_eq!(
            classify("protozero::Message::Finalize()"),
            ProfilerCode::FrameAndDeeper
        );
        assert_eq!(classify("encode(protozero::Message&)"), ProfilerCode::No);
    }

    #[test]
    fn the_instrumentation_suffix_goes_before_demangling() {
        assert_eq!(clean("_Z5solvei_dyninst"), "solve(int)");
        assert_eq!(clean("main_dyninst"), "main");
    }

    #[test]
    fn an_address_of_only_digits_is_still_hexadecimal() {
        assert_eq!(
            ["401000", "0x0000000000401000"].map(parse_address),
            [Some(0x40_1000); 2]
        );
        assert_eq!(parse_address("FFFFFFFFFFFFFFF0"), Some(-16));
    }
}
