//! What most likely limits a kernel.
//!
//! Waves share a SIMD, so one that waits may be making room for another that works. A busy unit therefore comes
//! first, and only then what the waves spent their lives on.

use crate::analysis::shared::costs::UNKNOWN;
use crate::catalog::frames::Row;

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
    Cause {
        name,
        classes,
        activity,
        next,
    }
}

#[rustfmt::skip]
const CAUSES: [Cause; 8] = [
    cause("memory", &["vmem_load", "vmem_store", "wait_vmem", "wait_mixed"], "on vector memory access", "waits"),
    cause(LDS_OR_SMEM, &["lds", "wait_lgkm"], "on LDS or scalar memory access", "waits"),
    cause("barrier", &["barrier"], "at barriers", "waves"),
    cause("valu", &["valu"], "on vector arithmetic", "opcodes"),
    cause("matrix", &["matrix"], "issuing matrix instructions", "loops"),
    cause("scalar", &["salu", "smem", "branch"], "on scalar instructions and branches", "hotspots"),
    cause("end", &["end"], "in s_endpgm, which waits for outstanding stores", "hotspots"),
    cause("other", &["nop", "other"], "on no-ops and program control", "opcodes"),
];
/// Idle time is no fault of the instruction that follows it.
const LAUNCH: Cause = cause("launch", &[], "before their first instruction", "occupancy");
const GAPS: Cause = cause("gaps", &[], "between instructions", "hotspots --sort idle");
/// The two share a wait counter.
const LDS_OR_SMEM: &str = "lds_or_smem";

/// The limiter's name, and a sentence with the figures behind it. `classes` are the group's rows by class.
pub fn find(group: Row, classes: &[Row]) -> Option<(&'static str, String)> {
    let sum = |names: &[&str], column| {
        let rows = classes.iter().filter(|row| {
            row.text("class")
                .is_some_and(|class| names.contains(&class))
        });
        rows.filter_map(|row| row.number(column))
            .fold(0.0, |sum, value| sum + value)
    };
    let lifetime = classes
        .first()?
        .number("lifetime_cycles")
        .filter(|&cycles| cycles > 0.0)?;
    let (unknown, all) = (
        sum(&[UNKNOWN], "hits"),
        classes
            .iter()
            .filter_map(|row| row.number("hits"))
            .sum::<f64>(),
    );
    if unknown > all / 2.0 {
        let reason = format!(
            "{unknown} of {all} instructions were not identified. See `quality`, and `pipes` for their categories."
        );
        return Some((UNKNOWN, reason));
    }

    let launch = group.number("state_idle_percent").unwrap_or(0.0);
    let gaps = 100.0 * group.number("idle_cycles").unwrap_or(0.0) / lifetime - launch;
    let by_class = CAUSES.iter().map(|cause| {
        (
            cause,
            100.0 * sum(cause.classes, "duration_cycles") / lifetime,
        )
    });
    let mut shares: Vec<_> = by_class
        .chain([(&LAUNCH, launch), (&GAPS, gaps)])
        .filter(|&(_, share)| share > 0.0)
        .collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    let &(largest, share) = shares.first()?;
    let spent = format!(
        "Waves spend {share:.0}% of their lifetime {}",
        largest.activity
    );

    let matrix = group.number("matrix_simd_percent");
    let valu_cycles = sum(&["valu"], "duration_cycles") - sum(&["valu"], "stall_cycles");
    let valu = group
        .number("simd_span_cycles")
        .filter(|&span| span > 0.0)
        .map(|span| 100.0 * valu_cycles / span);
    let units = [
        ("valu", "Vector instructions add up to", valu),
        ("matrix", "The matrix units are busy for", matrix),
    ];
    let units = units
        .into_iter()
        .filter_map(|(name, words, busy)| Some((name, words, busy?)));
    if let Some((name, words, busy)) = units
        .filter(|unit| unit.2 >= BUSY_PERCENT)
        .max_by(|a, b| a.2.total_cmp(&b.2))
    {
        let overlap = if largest.name == name {
            ""
        } else {
            ", but others can work meanwhile"
        };
        return Some((
            name,
            format!("{words} {busy:.0}% of each SIMD's time. {spent}{overlap}. See `pipes`."),
        ));
    }

    let second = shares
        .get(1)
        .map(|(cause, share)| format!(", and {share:.0}% {}", cause.activity));
    let units = match matrix {
        _ if sum(&["matrix"], "hits") == 0.0 => String::new(),
        Some(busy) => format!(" The matrix units are only {busy:.0}% busy."),
        None => {
            " The matrix units may be the real limit: how busy they are is not known.".to_owned()
        }
    };
    let (lds, smem) = (sum(&["lds"], "hits"), sum(&["smem"], "hits"));
    let name = match largest.name {
        LDS_OR_SMEM if lds == 0.0 => "smem",
        LDS_OR_SMEM if lds >= 10.0 * smem => "lds",
        name => name,
    };
    Some((
        name,
        format!(
            "{spent}{}.{units} See `{}`.",
            second.unwrap_or_default(),
            largest.next
        ),
    ))
}
