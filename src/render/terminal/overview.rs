//! The overview of one thread trace, on one screen.

use super::text::Screen;
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::layout::OverviewDetails;
use crate::analysis::shared::costs::UNKNOWN;
use crate::analysis::shared::facts::Coverage;
use crate::analysis::shared::words::NO_CLOCK;
use crate::catalog::records::records;
use crate::render::names::cut;
use crate::render::summary_rows::{ClassRow, LoopRow, OverviewRow};

const INDENT: usize = 11;
const CLASSES: usize = 5;
/// The instructions shown when `--top` is not given.
const HOTSPOTS: usize = 8;

pub fn lines(answer: &Answer, details: &OverviewDetails) -> Result<Vec<String>> {
    let screen = Screen::of(answer);
    let first = answer.frame.head(Some(1));
    let trace: &OverviewRow = &records(&first)?[0];
    let coverage: &Coverage = &records(&first)?[0];
    let main_loop = match records::<LoopRow>(&details.main_loop)?.first() {
        Some(found) => describe_loop(found),
        None => why_no_loop(trace, details.has_instructions),
    };
    let classes: Vec<ClassRow> = records(&details.classes)?;
    let classes = classes.iter().take(CLASSES);

    let kernel = trace.demangled_name.unwrap_or("not known");
    let facts = [
        ("Capture", answer.groups.names[0].heading()),
        ("Kernel", cut(kernel, screen.width() - INDENT)),
        ("GPU", origin(trace)),
        (
            "Coverage",
            format!("{coverage} traced in detail{}", executed(trace)),
        ),
        ("Span", span(trace)),
        ("States", shares(trace.state_shares())),
        ("Main loop", main_loop),
        ("Matrix", matrix(trace)),
        (
            "Classes",
            shares(classes.filter_map(|row| Some((row.class, row.share_percent?)))),
        ),
    ];
    let mut lines = Vec::new();
    for (label, text) in facts.iter().filter(|(_, text)| !text.is_empty()) {
        lines.extend(screen.labelled(label, INDENT, text));
    }
    if details.hotspots.height() > 0 {
        let hotspots = details.hotspots.head(Some(answer.top.unwrap_or(HOTSPOTS)));
        lines.push(String::new());
        lines.extend(
            screen
                .narrow_table(&hotspots, &details.hotspot_columns)?
                .into_lines(),
        );
    }
    lines.push(String::new());
    lines.extend(screen.labelled("Limiter", INDENT, &conclusion(trace)));
    Ok(lines)
}

/// The parts that are known, with commas between.
fn listed(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn figure(value: Option<f64>, words: &str) -> Option<String> {
    value.map(|value| format!("{value:.1}{words}"))
}

fn shares<'a>(shares: impl Iterator<Item = (&'a str, f64)>) -> String {
    listed(shares.map(|(name, share)| Some(format!("{name} {share:.1}%"))))
}

fn origin(trace: &OverviewRow) -> String {
    listed([
        trace.gpu().or(Some("not known".to_owned())),
        trace.source.map(|source| format!("read from {source}")),
        trace.status.map(str::to_owned),
    ])
}

fn executed(trace: &OverviewRow) -> String {
    let Some((all, known)) = trace.instructions.zip(trace.stitched_instructions) else {
        return String::new();
    };
    match all.saturating_sub(known) {
        0 => format!("; {all} instructions"),
        unknown => format!("; {all} instructions, {unknown} of them unknown"),
    }
}

fn span(trace: &OverviewRow) -> String {
    let Some(cycles) = trace.span_cycles else {
        return String::new();
    };
    let Some((ns, hz)) = trace.span_ns.zip(trace.shader_hz) else {
        return format!("{cycles} cycles; {NO_CLOCK}");
    };
    let (us, ghz) = (ns / 1e3, hz / 1e9);
    let assumed = if trace.clock_assumed == Some(true) {
        " (assumed)"
    } else {
        ""
    };
    format!("{cycles} cycles on the longest engine; {us:.2} µs over all, at {ghz:.3} GHz{assumed}")
}

fn describe_loop(found: &LoopRow) -> String {
    let addresses = found.head_address.zip(found.tail_address);
    listed([
        addresses.map(|(head, tail)| format!("{head:#x} to {tail:#x}")),
        found.source.map(str::to_owned),
        figure(found.share_percent, "% of lifetime"),
        figure(found.iterations_per_wave, " iterations"),
        figure(found.cycles_per_iteration, " cycles each"),
    ])
}

fn why_no_loop(trace: &OverviewRow, has_instructions: bool) -> String {
    let text = match trace.instructions {
        None if has_instructions => "",
        all if has_instructions && all == trace.stitched_instructions => {
            "none takes a tenth of the waves' lifetime"
        }
        _ => "none found",
    };
    text.to_owned()
}

fn matrix(trace: &OverviewRow) -> String {
    let Some(count @ 1..) = trace.matrix_instructions else {
        return String::new();
    };
    listed([
        Some(format!("{count} instructions")),
        figure(trace.matrix_simd_percent, "% of each SIMD's time"),
        figure(
            trace.matrix_wave_percent,
            "% of a wave's time in the main loop",
        ),
    ])
}

fn conclusion(trace: &OverviewRow) -> String {
    match trace.limiter.zip(trace.limiter_reason) {
        Some((UNKNOWN, reason)) => format!("not known. {reason}"),
        Some((limiter, reason)) => format!("{limiter}, most likely. {reason}"),
        None => "not known, as there is no traced instruction to judge by. See `quality`.".into(),
    }
}
