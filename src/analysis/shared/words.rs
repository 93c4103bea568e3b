//! Phrases that notes, screens and the report share.

use std::fmt::Display;

pub const NO_CLOCK: &str = "no time, for lack of clock samples (realtime.json)";

/// `1 wave`, `2 waves`.
pub fn counted(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// The target, such as `gfx942`, or else the generation, such as `gfx9`.
pub fn gpu_name(gfx_target: Option<&str>, gfx_ip: Option<i64>) -> Option<String> {
    let generation = || gfx_ip.map(|ip| format!("gfx{ip}"));
    gfx_target.map(str::to_owned).or_else(generation)
}
