//! The tables on a run's page: which columns of each summary they show.

use super::super::sections::Card;
use super::super::table::Style::*;
use super::super::table::{Column, Target, column};

const KERNEL: Column = column("kernel_name", "kernel", Kernel);
const CALLS: Column = column("calls", "calls", Count);
const TOTAL: Column = column("total_ns", "total", Nanoseconds);
const MEAN: Column = column("mean_ns", "mean", Nanoseconds);
const LONGEST: Column = column("max_ns", "longest", Nanoseconds);
const SHARE: Column = column("share_percent", "share", Share);

pub const TIMELINE: Card = Card::of("timeline", "Timeline").columns(&[
    column("agent_id", "GPU", Id),
    column("gpu", "", Code),
    column("kernels", "kernels", Count),
    column("span_ns", "span", Nanoseconds),
    column("idle_ns", "idle", Nanoseconds),
    column("host_wait_ns", "waiting for the host", Nanoseconds),
    column("exposed_copy_ns", "copies not hidden", Nanoseconds),
    column("launch_delay_p50_ns", "launch delay", Nanoseconds),
    column("busy_percent", "busy", Busy),
]);

pub const GAPS: Card = Card::of("timeline --level gap", "Gaps")
    .named("gaps")
    .about("the longest times without a kernel; follow one to see it in the timeline")
    .columns(&[
        column("gap_ns", "gap", Nanoseconds).to(Target::Time("begin_ns", "gap_ns")),
        column("agent_id", "GPU", Id),
        column("offset_ns", "after its first kernel", Nanoseconds),
        column("host_wait_ns", "waiting for the host", Nanoseconds),
        column("function", "the host was in", Code),
        column("range_name", "range", Code),
        column("next_kernel", "next kernel", Kernel),
    ]);

pub const DISPATCHES: Card =
    Card::of("dispatches", "Kernels").columns(&[KERNEL, CALLS, MEAN, LONGEST, TOTAL, SHARE]);

pub const API_CALLS: Card = Card::of("api-calls", "API calls").columns(&[
    column("function", "function", Code),
    column("domain", "runtime", Code),
    CALLS,
    MEAN,
    LONGEST,
    TOTAL,
    SHARE,
]);

pub const COPIES: Card = Card::of("copies", "Copies").columns(&[
    column("direction", "direction", Code),
    column("copies", "copies", Count),
    column("bytes", "size", Bytes),
    MEAN,
    TOTAL,
    column("gb_per_second", "GB/s", Decimal),
]);

pub const RANGES: Card = Card::of("ranges", "Ranges")
    .about("a kernel belongs to the range in which it was launched")
    .columns(&[
        column("range_name", "range", Code),
        column("kind", "kind", Code),
        CALLS,
        column("host_ns", "host time", Nanoseconds),
        column("kernels", "kernels", Count),
        column("gpu_ns", "GPU time", Nanoseconds),
        column("gpu_percent", "share of GPU time", Share),
    ]);

pub const SAMPLES: Card = Card::of("samples", "PC samples").columns(&[
    column("address", "address", Address),
    column("text", "instruction", Code),
    column("source", "source", Code),
    column("top_reason", "commonest stall reason", Code),
    column("issued", "issued", Count),
    column("samples", "samples", Count),
    SHARE,
]);

pub const DEVICE_COUNTERS: Card = Card::of("device-counters", "Counters").columns(&[
    KERNEL,
    column("counter", "counter", Code),
    column("block", "block", Code),
    column("instance", "instance", Id),
    column("samples", "samples", Count),
    column("min", "least", Decimal),
    column("mean", "mean", Decimal),
    column("max", "greatest", Decimal),
]);

pub const STACKS: Card = Card::of("stacks", "Host functions").columns(&[
    column("function", "function", Code),
    column("trigger", "sampler", Code),
    column("samples", "samples", Count),
    column("total_ns", "with callees", Nanoseconds),
    column("self_ns", "self", Nanoseconds),
    column("self_percent", "share", Share),
]);
