//! The page of one capture. Its figures and tables are those of the summaries.

use std::collections::HashSet;

use maud::{Markup, html};

use super::charts::charts;
use super::listing::Listing;
use super::over_time::OverTime;
use super::palette::STATES;
use super::table::Kind::*;
use super::table::{Column, table};
use super::words::{decimal, grouped, sentence, shown};
use crate::analysis::Answer;
use crate::analysis::SummaryOptions;
use crate::analysis::shared::facts::coverage;
use crate::catalog::Capture;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::catalog::frames::{Row, rows};
use crate::schema::Table;
use crate::{Result, isa};

const ROWS: usize = 12;
/// Findings are what the reader must know to trust the rest, so more of them are shown.
const FINDINGS: usize = 30;
/// More lines than this holds make a browser slow.
const LISTING_BYTES: usize = 2_000_000;

const SHARE: Column = ("share_percent", "share of lifetime", Share);
const HITS: Column = ("hits", "hits", Count);
const PER_HIT: Column = ("cycles_per_hit", "cycles/hit", Decimal);
const STALL: Column = ("stall_cycles", "stall cycles", Count);
const ADDRESS: Column = ("address", "address", Address("code_id"));
const SOURCE: Column = ("source", "source", Code);
const TEXT: Column = ("text", "instruction", Code);

const HOTSPOTS: &[Column] = &[
    ADDRESS,
    TEXT,
    SOURCE,
    HITS,
    PER_HIT,
    STALL,
    ("idle_cycles", "idle cycles", Count),
    SHARE,
];
const CLASSES: &[Column] = &[("class", "class", Class), HITS, PER_HIT, SHARE];
const WAITS: &[Column] = &[
    ADDRESS,
    TEXT,
    ("waits_for", "waits for", Code),
    HITS,
    PER_HIT,
    SHARE,
];
const LOOPS: &[Column] = &[
    ("head_address", "head", Address("head_code_id")),
    ("tail_address", "tail", Address("tail_code_id")),
    SOURCE,
    ("depth", "depth", Count),
    ("iterations_per_wave", "iterations/wave", Decimal),
    ("cycles_per_iteration", "cycles/iteration", Decimal),
    ("matrix_wave_percent", "matrix % of a wave", Decimal),
    ("share_percent", "share of lifetime", Busy),
];
const PIPES: &[Column] = &[
    ("unit", "unit", Class),
    HITS,
    ("nominal_percent", "nominal %", Decimal),
    ("busy_percent", "busy", Busy),
];
const COUNTERS: &[Column] = &[
    ("counter", "counter", Code),
    ("counter_index", "index", Count),
    ("cus", "CUs", Count),
    ("samples", "samples", Count),
    ("total", "total", Count),
    ("busy_percent", "of busy cycles", Busy),
];
const WAVES: &[Column] = &[
    ("wave_id", "wave", Count),
    ("se", "SE", Count),
    ("simd", "SIMD", Count),
    ("slot", "slot", Count),
    ("begin_cycle", "begin", Count),
    ("instruction_count", "instructions", Count),
    ("lifetime_cycles", "lifetime cycles", Count),
    ("from_median_percent", "% from median", Signed),
];
const QUALITY: &[Column] = &[
    ("check", "check", Code),
    ("result", "result", Sentence),
    ("message", "finding", Sentence),
];

/// The plots and the listing share what the tables leave of `room`.
pub fn page(
    catalog: &Catalog,
    capture: &Capture,
    options: &SummaryOptions,
    room: usize,
) -> Result<Markup> {
    let catalog = &catalog.of(vec![capture.clone()]);
    let summary = |name| catalog.summary(name, options);
    let [overview, hotspots, lines, loops] = [
        summary("overview")?,
        summary("hotspots")?,
        summary("lines")?,
        summary("loops")?,
    ];
    let Some(facts) = rows(&overview.frame).next() else {
        return Ok(html! {});
    };

    let mut cards = Cards::default();
    let heading = heading(capture, facts);
    let costs = html! {
        (cards.card("Hotspots", &hotspots, HOTSPOTS, ROWS))
        .pair {
            (cards.card("Classes", &summary("classes")?, CLASSES, 2 * ROWS))
            (cards.card("Execution units", &summary("pipes")?, PIPES, ROWS))
        }
    };
    let code_notes = cards.notes(&lines);
    let details = html! {
        (cards.card("Loops", &loops, LOOPS, ROWS))
        (cards.card("Waits", &summary("waits")?, WAITS, ROWS))
        (cards.card("Counters", &summary("counters")?, COUNTERS, 2 * ROWS))
        (cards.card("Waves, outliers first", &summary("waves")?, WAVES, ROWS))
        (cards.card("What was traced", &summary("quality")?, QUALITY, FINDINGS))
    };

    let room = room.saturating_sub(
        [&heading, &costs, &code_notes, &details]
            .iter()
            .map(|part| part.0.len())
            .sum(),
    );
    let sources = collect(catalog.table(Table::SourceFiles)?)?;
    let listing = Listing {
        instructions: &hotspots.frame,
        lines: &lines.frame,
        loops: &loops.frame,
        sources: &sources,
    };
    let listing = listing.markup(LISTING_BYTES.min(room / 2));
    let series = OverTime::read(catalog, facts.number("cycles_per_iteration"))?;
    let charts = charts(&series, &capture.id, room.saturating_sub(listing.0.len()))?;
    Ok(html! {
        (heading)
        @if series.engine_count > 0 { section { (charts) } }
        (costs)
        @if hotspots.frame.height() > 0 { section { header { h2 { "Code" } } (listing) (code_notes) } }
        (details)
    })
}

/// Several summaries can have the same note, which a page shows once.
#[derive(Default)]
struct Cards {
    said: HashSet<String>,
}

impl Cards {
    fn card(&mut self, title: &str, answer: &Answer, columns: &[Column], limit: usize) -> Markup {
        // `counters` has rows for each compute unit after those for all.
        let rows: Vec<_> = rows(&answer.frame)
            .filter(|row| row.integer("all_cus") != Some(0))
            .collect();
        let notes = self.notes(answer);
        html! {
            @if !rows.is_empty() || !notes.0.is_empty() {
                section { header { h2 { (title) } } (table(&rows, columns, limit)) (notes) }
            }
        }
    }

    fn notes(&mut self, answer: &Answer) -> Markup {
        notes(
            answer
                .notes()
                .iter()
                .filter(|&note| self.said.insert(note.clone())),
        )
    }
}

pub fn notes<'a>(notes: impl Iterator<Item = &'a String>) -> Markup {
    html! { @for note in notes.take(FINDINGS) { p.note { "Note: " (sentence(note.trim_end_matches('.'))) "." } } }
}

pub fn kernel_name(facts: Row, limit: usize) -> Option<String> {
    facts
        .text("kernel_name")
        .map(|symbol| shown(&isa::demangle(symbol), limit))
}

/// The shares of the wave states, as one bar.
pub fn state_bar(facts: Row) -> Markup {
    html! {
        .states {
            @for (name, share) in state_shares(facts) {
                span class={ "c-" (name) } style={ "flex:" (format!("{share:.2}")) }
                    title={ (name) " " (decimal(share)) "%" } {}
            }
        }
    }
}

fn state_shares(facts: Row) -> impl Iterator<Item = (&'static str, f64)> {
    STATES.iter().filter_map(move |state| {
        Some((
            state.name,
            facts.number(&format!("state_{}_percent", state.name))?,
        ))
    })
}

fn heading(capture: &Capture, facts: Row) -> Markup {
    let figure = |name, words: &str| {
        facts
            .number(name)
            .map(|value| format!("{}{words}", decimal(value)))
    };
    let time = facts
        .number("span_ns")
        .zip(facts.number("shader_hz"))
        .map(|(ns, hz)| {
            let assumed = if facts.integer("clock_assumed") == Some(1) {
                ", assumed"
            } else {
                ""
            };
            format!("{:.2} µs at {:.2} GHz{assumed}", ns / 1e3, hz / 1e9)
        });
    let matrix = figure("matrix_simd_percent", "%")
        .filter(|_| facts.integer("matrix_instructions") > Some(0));
    let tiles = [
        (
            "Span, cycles",
            facts.integer("span_cycles").map(grouped),
            time.or(Some("no clock samples".to_owned())),
        ),
        (
            "Instructions",
            facts.integer("instructions").map(grouped),
            Some(coverage(facts)),
        ),
        (
            "Cycles per iteration",
            figure("cycles_per_iteration", ""),
            figure("iterations_per_wave", " iterations a wave"),
        ),
        (
            "Matrix use per SIMD",
            matrix,
            figure("matrix_wave_percent", "% of a wave's main loop"),
        ),
    ];
    html! {
        .title {
            h1 { (kernel_name(facts, 300).unwrap_or("Unknown kernel".to_owned())) }
            p {
                @for tag in facts.gpu().as_deref().into_iter().chain(facts.text("status")) {
                    span.tag.warn[tag == "partial"] { (shown(tag, 40)) }
                }
                (shown(&capture.name, 300)) " · " code { (shown(&capture.id, 40)) }
            }
        }
        .tiles {
            @for (label, value, detail) in tiles {
                @if let Some(value) = value {
                    .tile { small { (label) } b { (value) } small { (detail.unwrap_or_default()) } }
                }
            }
            @if state_shares(facts).next().is_some() {
                .tile.broad {
                    small { "Wave states" }
                    (state_bar(facts))
                    .legend {
                        @for (name, share) in state_shares(facts) {
                            span { i class={ "c-" (name) } {} (name) " " (decimal(share)) "%" }
                        }
                    }
                }
            }
        }
        @if let Some((limiter, reason)) = facts.text("limiter").zip(facts.text("limiter_reason")) {
            p.verdict { b { "Most likely limiter: " (limiter) ". " } (sentence(reason)) }
        }
    }
}
