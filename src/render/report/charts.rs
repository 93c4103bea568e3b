//! The plots over time with their captions, as fine as the room allows.

use maud::{Markup, html};

use super::over_time::{COUNTERS, EnginePlots, OverTime, SLOTS, UnitSeries, WaveSeries};
use super::palette::{ACCENT, Colour, FAMILIES, STATES, family};
use super::plot;
use super::series::{COLUMNS, TimeSeries};
use super::words::{counted, decimal, grouped, shown, tabs};
use crate::Result;

/// Pixels across for each column, and engines with plots of their own. The first that fits is taken.
const DETAILS: [(usize, usize); 8] = [
    (1, 4),
    (2, 4),
    (3, 4),
    (3, 2),
    (4, 1),
    (8, 1),
    (20, 1),
    (60, 1),
];

/// At most `room` bytes, or else one sentence.
pub fn charts(series: &OverTime, capture_id: &str, room: usize) -> Result<Markup> {
    for (grain, engines) in DETAILS {
        let charts = Charts { capture_id, grain }.all(series, engines)?;
        if charts.0.len() <= room {
            return Ok(charts);
        }
    }
    Ok(
        html! { p.note { "The plots are left out for lack of room. Make a report of this capture alone." } },
    )
}

struct Charts<'a> {
    capture_id: &'a str,
    grain: usize,
}

impl Charts<'_> {
    fn all(&self, series: &OverTime, engines: usize) -> Result<Markup> {
        let mut panes = Vec::new();
        for engine in series.engines.iter().take(engines) {
            panes.push((format!("SE {}", engine.se), self.engine(engine)?));
        }
        let left_out = series.engine_count - panes.len();
        if let Some(units) = &series.together {
            let axis = if series.related {
                "Cycles since the trace began. Clock samples place the engines on this one axis."
            } else {
                "Cycles since each engine's first event. No clock samples relate the engines, \
                 so what lines up here need not have happened at once."
            };
            let pane = html! {
                p.axis { (axis) " " (self.reduction(units)) }
                (self.occupancy(units)?) (self.counters(units)?)
            };
            panes.push((format!("All {} engines", series.engine_count), pane));
        }
        Ok(html! {
            (tabs(html! { h2 { "Over time" } }, panes))
            @if left_out > 0 {
                p.note {
                    "Left out: separate plots of " (counted(left_out, "more engine"))
                    ". The last tab has their occupancy and counters."
                }
            }
        })
    }

    fn engine(&self, EnginePlots { se, units, waves }: &EnginePlots) -> Result<Markup> {
        Ok(html! {
            p.axis { "Cycles of shader engine " (se) ", as the tables have them. " (self.reduction(units)) }
            @match waves {
                Some(waves) => { (self.states(units, waves)?) (self.timelines(units, waves)?) },
                None => { p.note { "No wave of this engine was traced in detail." } },
            }
            (self.occupancy(units)?)
            @if let Some(waves) = waves { (self.close_up(*se, waves)?) }
            (self.counters(units)?)
        })
    }

    fn reduction(&self, units: &UnitSeries) -> Markup {
        let cycles = units.axis.len() as f64 * self.grain as f64 / COLUMNS as f64;
        html! {
            @if cycles > 1.0 {
                "Each column stands for " (decimal(cycles)) " cycles: lines and stacks are means over them, "
                "and a band reaches from their least value to their peak."
            }
        }
    }

    fn states(&self, units: &UnitSeries, waves: &WaveSeries) -> Result<Markup> {
        if waves
            .in_state
            .iter()
            .all(|series| series.whole().peak() == 0.0)
        {
            return Ok(html! { p.note { "The table wave_states has no rows for these waves." } });
        }
        let stack = plot::stack(&units.axis, &waves.in_state, self.grain)?;
        let mut panes = vec![("stacked".to_owned(), stack)];
        for (series, state) in waves.in_state.iter().zip(STATES) {
            panes.push((
                state.name.to_owned(),
                plot::envelope(&units.axis, series, state, 132, self.grain)?,
            ));
        }
        let heading = html! {
            h3 { "Wave states" }
            span.about { "of " (counted(waves.count, "traced wave")) }
            .legend {
                @for (series, state) in waves.in_state.iter().zip(STATES) {
                    span { (swatch(state)) small { "peak " (grouped(series.whole().peak() as i64)) } }
                }
            }
        };
        Ok(html! { figure { (tabs(heading, panes)) } })
    }

    fn timelines(&self, units: &UnitSeries, waves: &WaveSeries) -> Result<Markup> {
        let rows = waves
            .slots
            .iter()
            .map(|(&slot, row)| (slot, (&row.states, &row.begins[..])));
        let mut cus: Vec<_> = waves
            .slots
            .keys()
            .filter_map(|slot| slot.cu)
            .map(grouped)
            .collect();
        cus.dedup();
        Ok(html! {
            figure {
                header {
                    h3 { "Wave timelines" }
                    span.about {
                        @if !cus.is_empty() { "on CU " (cus.join(", ")) "; " }
                        "each column is divided among the states"
                        @if waves.slot_count > SLOTS { "; left out: " (counted(waves.slot_count - SLOTS, "slot")) }
                    }
                }
                (plot::state_rows(&units.axis, rows, self.grain)?)
            }
        })
    }

    fn close_up(&self, se: i64, waves: &WaveSeries) -> Result<Markup> {
        let is_seen = |family: usize| {
            waves
                .slots
                .values()
                .any(|row| !row.instructions[family].is_empty())
        };
        if !(0..FAMILIES.len()).any(is_seen) {
            return Ok(html! {});
        }
        let rows = waves
            .slots
            .iter()
            .map(|(&slot, row)| (slot, &row.instructions));
        let cycles = waves.close_up.cycles();
        Ok(html! {
            figure {
                header {
                    h3 { "Close-up" }
                    span.about { (grouped(waves.close_up.len())) " cycles; a full bar issues, a low one is held" }
                    .legend {
                        @for family in (0..FAMILIES.len()).rev().filter(|&family| is_seen(family)) {
                            span { (swatch(FAMILIES[family])) }
                        }
                    }
                }
                (plot::instruction_rows(&waves.close_up, rows, self.grain.div_ceil(8))?)
                p.command {
                    "To zoom in Perfetto: "
                    code {
                        "wavelake export DATASET --capture " (self.capture_id) " --se " (se)
                        " --cycles " (cycles.start) ".." (cycles.end) " -o close-up.pftrace"
                    }
                }
            }
        })
    }

    fn occupancy(&self, units: &UnitSeries) -> Result<Markup> {
        if units.count == 0 {
            return Ok(html! { p.note { "The table occupancy has no rows here." } });
        }
        Ok(html! {
            figure {
                header {
                    h3 { "Occupancy" }
                    span.about { "waves resident on " (counted(units.count, "CU")) }
                    (figures(&units.resident))
                }
                (plot::envelope(&units.axis, &units.resident, ACCENT, 72, self.grain)?)
            }
        })
    }

    fn counters(&self, units: &UnitSeries) -> Result<Markup> {
        Ok(html! {
            @for (name, series) in units.counters.values() {
                figure.counter {
                    header { h3 { (shown(name, 80)) } span.about { "in one sample of one CU" } (figures(series)) }
                    (plot::envelope(&units.axis, series, counter_colour(name), 48, self.grain)?)
                }
            }
            @if units.has_more_counters { p.note { "Left out: the counters after the first " (COUNTERS) "." } }
        })
    }
}

/// That of the instructions that it counts.
fn counter_colour(name: &str) -> Colour {
    let units = [
        ("MFMA", "matrix"),
        ("VALU", "valu"),
        ("LDS", "lds"),
        ("VMEM", "vmem"),
        ("SCA", "salu"),
    ];
    units
        .iter()
        .find(|(word, _)| name.contains(word))
        .map_or(ACCENT, |(_, class)| FAMILIES[family(class)])
}

fn swatch(colour: Colour) -> Markup {
    html! { i class={ "c-" (colour.name) } {} (colour.name) }
}

fn figures(series: &TimeSeries) -> Markup {
    let whole = series.whole();
    html! { .legend { small { "mean " (decimal(whole.mean())) } small { "peak " (grouped(whole.peak() as i64)) } } }
}
