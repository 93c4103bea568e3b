//! The top of a capture's page: its kernel, its headline figures and its limiter.

use maud::{Markup, html};

use super::palette::STATES;
use super::words::{decimal, grouped, sentence, shown};
use crate::analysis::shared::facts::Coverage;
use crate::catalog::StoredCapture;
use crate::render::summary_rows::OverviewRow;

pub fn heading(capture: &StoredCapture, facts: &OverviewRow, coverage: &Coverage) -> Markup {
    html! {
        .title {
            h1 { (shown(facts.demangled_name.unwrap_or("Unknown kernel"), 300)) }
            p {
                @for tag in facts.gpu().as_deref().into_iter().chain(facts.status) {
                    span.tag.warn[tag == "partial"] { (shown(tag, 40)) }
                }
                (shown(&capture.name, 300)) " · " code { (shown(&capture.id, 40)) }
            }
        }
        .tiles { (figures(facts, coverage)) (states(facts)) }
        @if let Some((limiter, reason)) = facts.limiter.zip(facts.limiter_reason) {
            p.verdict { b { "Most likely limiter: " (limiter) ". " } (sentence(reason)) }
        }
    }
}

fn figures(facts: &OverviewRow, coverage: &Coverage) -> Markup {
    let figure =
        |value: Option<f64>, words| value.map(|value| format!("{}{words}", decimal(value)));
    let time = match facts.span_ns.zip(facts.shader_hz) {
        Some((ns, hz)) => {
            let assumed = if facts.clock_assumed == Some(true) {
                ", assumed"
            } else {
                ""
            };
            format!("{:.2} µs at {:.2} GHz{assumed}", ns / 1e3, hz / 1e9)
        }
        None => "no clock samples".to_owned(),
    };
    let matrix_use = facts
        .matrix_simd_percent
        .filter(|_| facts.matrix_instructions > Some(0));
    let tiles = [
        ("Span, cycles", facts.span_cycles.map(grouped), Some(time)),
        (
            "Instructions",
            facts.instructions.map(grouped),
            Some(coverage.to_string()),
        ),
        (
            "Cycles per iteration",
            figure(facts.cycles_per_iteration, ""),
            figure(facts.iterations_per_wave, " iterations a wave"),
        ),
        (
            "Matrix use per SIMD",
            figure(matrix_use, "%"),
            figure(facts.matrix_wave_percent, "% of a wave's main loop"),
        ),
    ];
    html! {
        @for (label, value, detail) in tiles {
            @if let Some(value) = value {
                .tile { small { (label) } b { (value) } small { (detail.unwrap_or_default()) } }
            }
        }
    }
}

fn states(facts: &OverviewRow) -> Markup {
    let shares = state_shares(facts);
    html! {
        @if !shares.is_empty() {
            .tile.broad {
                small { "Wave states" }
                (state_bar(facts))
                .legend {
                    @for (name, share) in shares {
                        span { i class={ "c-" (name) } {} (name) " " (decimal(share)) "%" }
                    }
                }
            }
        }
    }
}

/// The shares of the wave states, as one bar.
pub fn state_bar(facts: &OverviewRow) -> Markup {
    html! {
        .states {
            @for (name, share) in state_shares(facts) {
                span class={ "c-" (name) } style={ "flex:" (format!("{share:.2}")) }
                    title={ (name) " " (decimal(share)) "%" } {}
            }
        }
    }
}

/// In the order in which the plots stack the states.
fn state_shares(facts: &OverviewRow) -> Vec<(&'static str, f64)> {
    let mut shares: Vec<_> = facts.state_shares().collect();
    shares.sort_by_key(|(name, _)| STATES.iter().position(|state| state.name == *name));
    shares
}
