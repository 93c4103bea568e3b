//! The plots of one engine's traced waves: their states, their timelines and the close-up.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::super::palette::{STATES, WaveState, swatch};
use super::super::plot::series::Axis;
use super::super::plot::{Key, Layer, Plot, SlotRow, Unit, on_axis, zoom_controls};
use super::super::words::{command, counted, grouped};
use super::charts::Detail;
use super::close_up::{CloseUp, MainLoop};
use super::waves::{SLOTS, StateSeries, TracedWaves};

const STATES_HEIGHT: usize = 112;

pub struct WaveCharts {
    /// The engine's cycles.
    pub axis: Axis,
    pub waves: TracedWaves,
    pub states: StateSeries,
    pub close_up: Option<CloseUp>,
    pub main_loop: MainLoop,
    /// The start of the command that exports the engine.
    pub export: String,
}

fn key(state: &WaveState) -> Key<'static> {
    Key {
        label: state.label,
        colour: state.name,
    }
}

impl WaveCharts {
    pub fn over_time(&self, detail: Detail, with_timelines: bool) -> Markup {
        let in_state = &self.states.in_state;
        html! {
            @if in_state.iter().all(|series| series.whole().peak() == 0.0) {
                p.note { "The table wave_states has no rows for these waves." }
            } @else if with_timelines {
                (self.stacked_states(detail)) (self.timelines(detail))
            } @else {
                (self.stacked_states(detail))
                p.note { "Left out: this engine's wave timelines and close-up." }
            }
        }
    }

    fn stacked_states(&self, detail: Detail) -> Markup {
        let states = || STATES.iter().zip(&self.states.in_state);
        let layers = states().map(|(state, series)| Layer::new(key(state), series, detail.grain));
        let plot = Plot::Layers {
            layers: layers.collect(),
            height: STATES_HEIGHT,
        };
        html! {
            figure data-choice="state" {
                header {
                    h3 { "Wave states" }
                    span.about { "of " (counted(self.waves.waves.len(), "traced wave")) }
                    .legend {
                        button value="all" { "stacked" }
                        @for (state, series) in states() {
                            button value=(state.label) title=(state.meaning) {
                                (swatch(state.name)) (state.label)
                                small { "peak " (grouped(series.whole().peak() as i64)) }
                            }
                        }
                    }
                }
                (plot.markup("Wave states"))
            }
        }
    }

    fn timelines(&self, detail: Detail) -> Markup {
        let TracedWaves {
            waves,
            slots,
            row_of,
        } = &self.waves;
        let mut rows = Vec::new();
        for (row, states) in self.states.of_slots.iter().enumerate() {
            let in_slot = waves.iter().filter(|wave| row_of[&wave.id] == row);
            let begins = in_slot.map(|wave| self.axis.position(wave.cycles.start) as usize);
            let mut begins: Vec<_> = begins.collect();
            begins.dedup();
            rows.push(SlotRow::new(
                self.waves.label(row),
                states,
                begins,
                detail.grain,
            ));
        }
        let states = STATES.iter().map(key).collect();
        let cus: BTreeSet<_> = slots
            .iter()
            .take(SLOTS)
            .filter_map(|slot| slot.cu)
            .collect();
        html! {
            figure {
                header {
                    h3 { "Wave timelines" }
                    span.about {
                        @match Vec::from_iter(cus)[..] {
                            [] => "a row for each slot",
                            [cu] => { "a row for each slot of CU " (cu) },
                            _ => "a row for each CU, SIMD and slot",
                        }
                        "; a gap marks the begin of a wave"
                        @if slots.len() > SLOTS {
                            "; left out: " (counted(slots.len() - SLOTS, "slot"))
                        }
                    }
                }
                (Plot::Slots { states, rows }.markup("Wave timelines"))
            }
        }
    }

    pub fn close_up(&self, detail: Detail) -> Markup {
        let Some(mut close_up) = self.close_up.clone().filter(|found| !found.is_empty()) else {
            return html! {};
        };
        close_up.narrow_to(detail.instructions);
        let bars = close_up.bars(&self.waves, self.main_loop);
        let colours: BTreeSet<_> = bars.kinds.iter().map(|kind| kind.colour).collect();
        let (run, held) = (self.axis.cycles(), close_up.axis.cycles());
        let figure = html! {
            figure.close-up {
                header {
                    h3 { "Close-up" }
                    span.about {
                        "a full bar issues, a low one stalls"
                        @if bars.loop_head.is_some() { "; a flag begins an iteration" }
                    }
                    .legend { @for colour in colours { span { (swatch(colour)) (colour) } } }
                }
                (zoom_controls())
                .locator data-range={ (run.start) " " (run.end) } {}
                (Plot::Bars(bars).markup("Close-up"))
                @if held != run { p.note {
                    "It holds cycles " (grouped(held.start)) " to " (grouped(held.end))
                    ". For others, export to Perfetto: "
                    (command(&format!(
                        "{} --cycles {}..{} -o close-up.pftrace", self.export, held.start, held.end
                    )))
                } }
            }
        };
        let view = close_up.first_view(self.main_loop);
        on_axis(&close_up.axis, &view, Unit::Cycles, figure)
    }
}
