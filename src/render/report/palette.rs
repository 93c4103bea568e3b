//! The names of the colours. style/colours.css gives each a value in both themes.

use maud::{Markup, html};

pub const ACCENT: &str = "accent";

pub struct WaveState {
    /// Its value in the table `wave_states`, and its colour.
    pub name: &'static str,
    /// What the page calls it. The word "stall" is kept for an instruction's `stall_cycles`.
    pub label: &'static str,
    pub meaning: &'static str,
}

/// From the bottom of a stack to its top.
pub const STATES: [WaveState; 4] = [
    WaveState {
        name: "exec",
        label: "executing",
        meaning: "In an instruction, or between two: state_exec in the tables",
    },
    WaveState {
        name: "stall",
        label: "blocked",
        meaning: "Ready, but not allowed to issue: state_stall in the tables",
    },
    WaveState {
        name: "wait",
        label: "waiting",
        meaning: "In a wait, a barrier or a no-op: state_wait in the tables",
    },
    WaveState {
        name: "idle",
        label: "starting",
        meaning: "Before the first instruction: state_idle in the tables",
    },
];

/// The colour of a `class`, or of the hardware's `category` where the class is not known.
pub fn class_colour(class: &str) -> &'static str {
    match class {
        "wait_vmem" | "wait_lgkm" | "wait_mixed" => "waitcnt",
        "barrier" => "barrier",
        "salu" | "smem" | "branch" | "jump" | "next" => "scalar",
        "valu" => "valu",
        "matrix" => "matrix",
        "lds" => "lds",
        "vmem_load" | "vmem_store" | "vmem" | "flat" => "vmem",
        _ => "other",
    }
}

/// A small square of a colour.
pub fn swatch(colour: &str) -> Markup {
    html! { i class={ "c-" (colour) } {} }
}
