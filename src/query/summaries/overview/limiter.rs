//! What most likely limits a kernel.
//!
//! Waves share a SIMD, so one that waits may be making room for another that works. A busy unit therefore comes
//! first, and only then what the waves spent their lives on.

use crate::query::summaries::shared::costs::UNKNOWN;
use crate::query::summaries::shared::frames::Row;

/// A unit that is busy for this share of the SIMDs' time is taken for the limit.
const BUSY_PERCENT: f64 = 50.0;

struct Cause {
    name: &'static str,
    classes: &'static [&'static str],
    activity: &'static str,
    /// The summary to try next.
    next: &'static str,
}

const fn cause(
    name: &'static str,
    classes: &'static [&'static str],
    activity: &'static str,
    next: &'static str,
) -> Cause {
    Cause { name, classes, activity, next }
}

#[rustfmt::skip]
const CAUSES: [Cause; 9] = [
    cause("memory", &["vmem_load", "vmem_store", "wait_vmem", "wait_mixed"], "issuing or awaiting vector memory access", "waits"),
    cause("lds", &["lds", "wait_lgkm"], "issuing or awaiting LDS or scalar memory access", "waits"),
    cause("barrier", &["barrier"], "at barriers", "waves"),
    cause("valu", &["valu"], "on vector arithmetic", "opcodes"),
    cause("matrix", &["matrix"], "issuing matrix instructions", "loops"),
    cause("scalar", &["salu", "smem", "branch"], "on scalar instructions and branches", "hotspots"),
    cause("end", &["end"], "in s_endpgm, which waits for outstanding stores", "hotspots"),
    cause("other", &["nop", "other"], "on no-ops and program control", "opcodes"),
    cause(UNKNOWN, &[UNKNOWN], "on instructions that could not be identified", "quality"),
];

/// The limiter's name, and a sentence with the figures behind it. `classes` are the group's rows by class.
pub fn find(group: Row, classes: &[Row]) -> Option<(&'static str, String)> {
    let sum = |names: &[&str], column| {
        let rows = classes.iter().filter(|row| row.text("class").is_some_and(|class| names.contains(&class)));
        rows.filter_map(|row| row.number(column)).fold(0.0, |sum, value| sum + value)
    };
    let mut shares: Vec<_> = CAUSES.iter().map(|cause| (cause, sum(cause.classes, "share_percent"))).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares.retain(|&(_, share)| share > 0.0);
    let &(largest, share) = shares.first()?;

    let matrix = group.number("matrix_simd_percent");
    let span = group.number("simd_span_cycles").filter(|&span| span > 0.0);
    let valu = span.map(|span| 100.0 * (sum(&["valu"], "duration_cycles") - sum(&["valu"], "stall_cycles")) / span);
    let spent = format!("{share:.0}% of their lifetime {}", largest.activity);
    let units = [("valu", "vector ALUs", valu), ("matrix", "matrix units", matrix)];
    let busiest = units
        .into_iter()
        .filter_map(|(name, units, busy)| Some((name, units, busy?)))
        .max_by(|a, b| a.2.total_cmp(&b.2));
    if let Some((name, units, busy)) = busiest.filter(|&(_, _, busy)| busy >= BUSY_PERCENT) {
        let overlap = if largest.name == name { "" } else { ", but other waves can work meanwhile" };
        return Some((
            name,
            format!("The {units} are busy {busy:.0}% of the time. Waves spend {spent}{overlap}; see `exposed`."),
        ));
    }

    let has_lds = sum(&["lds"], "hits") > 0.0;
    let second = shares.get(1).map(|(cause, share)| format!(", and {share:.0}% {}", cause.activity));
    let units = match (group.integer("matrix_instructions"), matrix) {
        (Some(1..), Some(busy)) => format!(" The matrix units are busy only {busy:.0}% of the time."),
        (Some(1..), None) => " The matrix units may be the real limit: their cycles are not known.".to_owned(),
        _ => String::new(),
    };
    let reason = format!("Waves spend {spent}{}.{units} See `{}`.", second.unwrap_or_default(), largest.next);
    // Without LDS instructions, their counter can only be waiting for scalar loads.
    Some((if largest.name == "lds" && !has_lds { "scalar_memory" } else { largest.name }, reason))
}
