//! The tables on a thread trace's page: which columns of each summary they show.

use super::super::sections::Card;
use super::super::table::Style::*;
use super::super::table::{Column, Target, column};

const SHARE: Column = column("share_percent", "share of lifetime", Share);
const HITS: Column = column("hits", "hits", Count);
const PER_HIT: Column = column("cycles_per_hit", "cycles/hit", Decimal);
const ADDRESS: Column = column("address", "address", Address).to(Target::Instruction("code_id"));
const SOURCE: Column = column("source", "source", Code);
const TEXT: Column = column("text", "instruction", Code);

pub const BLAME: Card = Card::of("blame", "Blame")
    .about("the memory instruction that ended each wait; lead is from its issue to that wait")
    .columns(&[
        ADDRESS,
        TEXT,
        SOURCE,
        column("wait_address", "wait", Address).to(Target::Instruction("wait_code_id")),
        column("lead_p50_cycles", "lead", Count),
        column("latency_p50_cycles", "latency", Count),
        column("latency_p90_cycles", "latency p90", Count),
        SHARE,
    ]);

pub const BARRIERS: Card = Card::of("barriers", "Barrier skew")
    .about("how long waves wait for the last to arrive, and what held that one up")
    .columns(&[
        column("address", "its barrier", Address).to(Target::Instruction("code_id")),
        SOURCE,
        column("cause", "cause", Class),
        column("cause_address", "most at", Address).to(Target::Instruction("cause_code_id")),
        column("cause_text", "instruction", Code),
        column("episodes", "episodes", Count),
        column("skew_cycles", "skew cycles", Count),
        column("skew_percent", "share of lifetime", Share),
    ]);

pub const WAITS: Card = Card::of("waits", "Waits")
    .about("follow one to see its loads marked in the code")
    .columns(&[
        ADDRESS,
        TEXT,
        column("waits_for", "waits for", Code),
        HITS,
        PER_HIT,
        SHARE,
    ]);

pub const HOTSPOTS: Card = Card::of("hotspots", "Hotspots")
    .about("an instruction stalls from its first attempt to its issue; idle is the gap before it")
    .columns(&[
        ADDRESS,
        TEXT,
        SOURCE,
        HITS,
        PER_HIT,
        column("stall_cycles", "stall cycles", Count),
        column("idle_cycles", "idle cycles", Count),
        SHARE,
    ]);

pub const LINES: Card = Card::of("lines", "Source lines")
    .about("inlined code counts for the line that it was written on")
    .columns(&[
        SOURCE.to(Target::Line),
        column("source_text", "text", Code),
        HITS,
        column("blamed_percent", "% blamed on its loads", Decimal),
        SHARE,
    ]);

pub const LOOPS: Card = Card::of("loops", "Loops").columns(&[
    column("head_address", "head", Address).to(Target::Instruction("head_code_id")),
    column("tail_address", "tail", Address).to(Target::Instruction("tail_code_id")),
    SOURCE,
    column("depth", "depth", Count),
    column("iterations_per_wave", "iterations/wave", Decimal),
    column("cycles_per_iteration", "cycles/iteration", Decimal),
    column("matrix_wave_percent", "matrix % of a wave", Decimal),
    column("share_percent", "share of lifetime", Busy),
]);

pub const CLASSES: Card = Card::of("classes", "Classes").columns(&[
    column("class", "class", Class).to(Target::Class("class")),
    HITS,
    PER_HIT,
    SHARE,
]);

pub const OPCODES: Card = Card::of("opcodes", "Opcodes").columns(&[
    column("mnemonic", "opcode", Code).to(Target::OpcodeInClass),
    column("class", "class", Class),
    HITS,
    PER_HIT,
    SHARE,
]);

/// The column that [`PIPES`] leads with: `nominal_percent` where there is one, as in the heading.
pub const UNIT_BUSY: &str = "unit_busy_percent";

pub const PIPES: Card = Card::of("pipes", "Pipes")
    .about(
        "the execution units' share of each SIMD's time. The matrix unit works on after the \
        traced end of an instruction, so its nominal cycles count",
    )
    .columns(&[
        column("unit", "unit", Class),
        HITS,
        column("busy_percent", "% from issue to end", Decimal),
        column(UNIT_BUSY, "busy", Busy),
    ]);

pub const OCCUPANCY: Card = Card::of("occupancy", "Occupancy")
    .about("waves on one compute unit")
    .columns(&[
        column("cus", "CUs", Count),
        column("waves_started", "waves started", Count),
        column("mean_waves_over_span", "mean", Decimal),
        column("mean_waves_per_cu", "mean while in use", Decimal),
        column("peak_waves_per_cu", "peak", Count),
        column("limit_reason", "limit", Sentence),
    ]);

pub const COUNTERS: Card = Card::of("counters", "Counters")
    .about("over all compute units")
    .columns(&[
        column("counter", "counter", Code),
        column("counter_index", "index", Id),
        column("cus", "CUs", Count),
        column("samples", "samples", Count),
        column("total", "total", Count),
        column("busy_percent", "of busy cycles", Busy),
    ]);

pub const WAVES: Card = Card::of("waves", "Waves")
    .about("outliers first")
    .columns(&[
        column("wave_id", "wave", Id),
        column("se", "engine", Id),
        column("simd", "SIMD", Id),
        column("slot", "slot", Id),
        column("begin_cycle", "begin", Count),
        column("instruction_count", "instructions", Count),
        column("lifetime_cycles", "lifetime cycles", Count),
        column("from_median_percent", "% from median", Signed),
    ]);

pub const QUALITY: Card = Card::of("quality", "Quality")
    .about("what was recorded, what is missing, and why")
    .columns(&[
        column("check", "check", Code),
        column("result", "result", Word),
        column("message", "finding", Sentence),
    ]);
