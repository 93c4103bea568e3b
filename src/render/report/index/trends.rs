//! A lake's regressions, and a small plot of each kernel's trend.

use maud::{Markup, html};

use super::super::comparison::Comparison;
use super::super::history::{History, Regression};
use super::super::plot::series::Axis;
use super::super::plot::{Plot, TrendPoint, Unit, on_axis, rounded};
use super::super::sections::Card;
use super::super::table::sortable;
use super::super::words::{
    counted, decimal, kernel, measure_words, notes, or_missing, shown, signed,
};
use crate::analysis::regressions::{Trend, TrendStep};

const TRENDS_BYTES: usize = 600_000;
const MOST_TRENDS: usize = 120;
const MOST_REGRESSIONS: usize = 200;
/// A plot shows the latest steps.
const MOST_STEPS: usize = 1_000;

const REGRESSIONS: Card = Card::of("regressions", "Regressions");
const TRENDS: Card = Card::of("", "Trends").named("trends");

/// Nothing, if the captures have no order.
pub fn sections(history: &History, comparisons: &[Comparison]) -> Markup {
    let Some(order_key) = history.order_key() else {
        return html! {};
    };
    let regressions = html! {
        (verdict(history, order_key))
        @if !history.regressions.is_empty() { (table(history, comparisons)) }
        (notes(history.notes.iter()))
    };
    html! {
        (REGRESSIONS.section(regressions))
        @if !history.trends.is_empty() { (TRENDS.section(plots(history))) }
    }
}

fn verdict(history: &History, order_key: &str) -> Markup {
    let is_open = |one: &&Regression| one.row.recovered.is_none();
    let open = history.regressions.iter().filter(is_open).count();
    let recovered = history.regressions.len() - open;
    html! {
        p.verdict.bad[open > 0] {
            @if history.trends.is_empty() {
                "No kernel was captured at two values of " code { (shown(order_key, 40)) } "."
            } @else {
                b { (counted(open, "open regression")) } " and " (recovered) " recovered, in "
                (counted(history.trends.len(), "trend")) " by " code { (shown(order_key, 40)) } "."
            }
        }
    }
}

fn table(history: &History, comparisons: &[Comparison]) -> Markup {
    let headings = html! {
        th.text { "kernel" } th { "change" } th { "noise" } th.text { "measure" }
        th.text { "last good" } th.text { "first bad" } th.text { "recovered" } th {}
    };
    let rows = html! {
        @for regression in history.regressions.iter().take(MOST_REGRESSIONS) {
            @let (row, trend) = (&regression.row, &history.trends[regression.trend]);
            @let sides = history.pair_around(regression);
            tr {
                td.text { (name(trend)) }
                td { (signed(row.change_percent)) "%" }
                td { (or_missing(row.noise_percent.map(|noise| format!("{noise:.2}%")))) }
                td.text { (measure_words(trend.measure)) }
                td.text { (shown(&row.last_good, 40)) }
                td.text { (shown(&row.first_bad, 40)) }
                td.text {
                    @match &row.recovered {
                        Some(value) => (shown(value, 40)),
                        None => span.tag.bad { "open" },
                    }
                }
                td {
                    @if let Some(found) = comparisons.iter().find(|one| Some(one.ids) == sides) {
                        a href={ "#" (found.page.anchor) } { "compare" }
                    }
                }
            }
        }
    };
    let left_out = history.regressions.len().saturating_sub(MOST_REGRESSIONS);
    html! {
        (sortable(headings, rows))
        @if left_out > 0 { p.note { "Left out: " (counted(left_out, "more regression")) "." } }
    }
}

fn name(trend: &Trend) -> Markup {
    html! {
        code { (kernel(trend.kernel_name.as_deref(), 120)) }
        @for (key, value) in &trend.labels {
            " " span.tag { (shown(key, 30)) "=" (shown(value, 30)) }
        }
    }
}

/// The trends with a regression come first, and then the kernels that take longest.
fn plots(history: &History) -> Markup {
    let worst = |trend| {
        history
            .regressions
            .iter()
            .position(|one| one.trend == trend)
    };
    let latest = |trend: usize| {
        history.trends[trend]
            .steps
            .last()
            .map_or(0.0, |step| step.median)
    };
    let mut order: Vec<_> = (0..history.trends.len()).collect();
    order.sort_by(|&a, &b| latest(b).total_cmp(&latest(a)));
    order.sort_by_cached_key(|&trend| worst(trend).unwrap_or(usize::MAX));

    let mut bytes = 0;
    let fits = |figure: &Markup| {
        bytes += figure.0.len();
        bytes <= TRENDS_BYTES
    };
    let figures = order.into_iter().map(|trend| figure(history, trend));
    let figures: Vec<_> = figures.take(MOST_TRENDS).take_while(fits).collect();
    let left_out = history.trends.len() - figures.len();
    html! {
        p.caption {
            "The median of the captures at each step, in a band from the fastest to the slowest. "
            "Regressions are shaded. The scales do not start at zero."
        }
        .trends { @for figure in &figures { (figure) } }
        @if left_out > 0 { p.note { "Left out: " (counted(left_out, "more trend")) "." } }
    }
}

fn figure(history: &History, position: usize) -> Markup {
    let trend = &history.trends[position];
    let skipped = trend.steps.len().saturating_sub(MOST_STEPS);
    let steps = &trend.steps[skipped..];
    let own = history
        .regressions
        .iter()
        .filter(|one| one.trend == position);
    let shaded = |one: &Regression| [one.steps.start, one.steps.end];
    let plot = Plot::Trend {
        measure: measure_words(trend.measure),
        steps: steps.iter().map(point).collect(),
        bad: own
            .map(|one| shaded(one).map(|step| step.saturating_sub(skipped)))
            .collect(),
    };
    let axis = Axis::new(0..steps.len() as i64);
    let figure = html! {
        figure {
            h3 { (name(trend)) }
            span.about {
                "latest: " (or_missing(steps.last().map(|step| decimal(step.median))))
                " " (measure_words(trend.measure))
                @if skipped > 0 { "; left out: " (counted(skipped, "earlier step")) }
            }
            (plot.markup(&kernel(trend.kernel_name.as_deref(), 60)))
        }
    };
    on_axis(&axis, &axis, Unit::Steps, figure)
}

fn point(step: &TrendStep) -> TrendPoint {
    let values = || step.captures.iter().map(|&(_, value)| value);
    let least = values().fold(step.median, f64::min);
    let greatest = values().fold(step.median, f64::max);
    TrendPoint {
        label: shown(&step.value, 40),
        captures: step.captures.len(),
        values: [step.median, least, greatest].map(rounded),
    }
}
