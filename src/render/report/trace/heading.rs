//! The top of a thread trace's page: its kernel, its headline figures and its limiter.

use maud::{Markup, html};

use super::super::palette::{STATES, WaveState, swatch};
use super::super::sections::{tile, title};
use super::super::words::{decimal, duration, grouped, kernel, sentence};
use crate::analysis::shared::facts::Coverage;
use crate::catalog::StoredCapture;
use crate::render::summary_rows::OverviewRow;

pub fn heading(capture: &StoredCapture, facts: &OverviewRow, coverage: &Coverage) -> Markup {
    html! {
        (title(&kernel(facts.kernel_name, 300), capture, facts.gpu()))
        .tiles { (figures(facts, coverage)) (states(facts)) }
        @if let Some((limiter, reason)) = facts.limiter.zip(facts.limiter_reason) {
            p.verdict { b { "Most likely limiter: " (limiter) ". " } (sentence(reason)) }
        }
    }
}

fn figures(facts: &OverviewRow, coverage: &Coverage) -> Markup {
    let figure =
        |value: Option<f64>, words| value.map(|value| format!("{}{words}", decimal(value)));
    let matrix_use = facts
        .matrix_simd_percent
        .filter(|_| facts.matrix_instructions > Some(0));
    html! {
        (tile("Span, cycles", facts.span_cycles.map(grouped), Some(span_time(facts))))
        (tile("Instructions", facts.instructions.map(grouped), Some(coverage.to_string())))
        (tile(
            "Cycles per iteration",
            figure(facts.cycles_per_iteration, ""),
            figure(facts.iterations_per_wave, " iterations a wave"),
        ))
        (tile(
            "Matrix units busy",
            figure(matrix_use, "%"),
            figure(facts.matrix_wave_percent, "% of a wave's main loop"),
        ))
    }
}

fn span_time(facts: &OverviewRow) -> String {
    let Some((ns, hz)) = facts.span_ns.zip(facts.shader_hz) else {
        return "no clock samples".to_owned();
    };
    let is_assumed = facts.clock_assumed == Some(true);
    let remark = if is_assumed { ", assumed" } else { "" };
    format!("{} at {:.2} GHz{remark}", duration(ns), hz / 1e9)
}

fn states(facts: &OverviewRow) -> Markup {
    let shares = state_shares(facts);
    html! {
        @if !shares.is_empty() {
            .tile.broad {
                small { "Wave states" }
                (state_bar(facts))
                .legend {
                    @for (state, share) in shares {
                        span title=(state.meaning) {
                            (swatch(state.name)) (state.label) " " (decimal(share)) "%"
                        }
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
            @for (state, share) in state_shares(facts) {
                span class={ "c-" (state.name) } style={ "flex:" (format!("{share:.1}")) } {}
            }
        }
    }
}

/// In the order in which the plots stack the states.
fn state_shares(facts: &OverviewRow) -> Vec<(&'static WaveState, f64)> {
    let with_share = |state: &'static WaveState| {
        let (_, share) = facts.state_shares().find(|(name, _)| *name == state.name)?;
        Some((state, share))
    };
    STATES.iter().filter_map(with_share).collect()
}
