//! Phrases that notes, screens and the report share.

use std::fmt::Display;

use crate::isa;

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

/// Such as `gemm(float*) with config=fp16`.
pub fn describe_kernel(symbol: Option<&str>, labels: &[(String, String)]) -> String {
    let mut text = symbol.map_or("the unnamed kernel".to_owned(), isa::demangle);
    for (position, (key, value)) in labels.iter().enumerate() {
        text += &format!(
            "{} {key}={value}",
            if position == 0 { " with" } else { "," }
        );
    }
    text
}
