//! The plots over time with their captions, a pane for each engine, as fine as the room allows.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::super::palette::{ACCENT, class_colour};
use super::super::plot::series::{COLUMNS, TimeSeries};
use super::super::plot::{Key, Layer, Plot, Unit, on_axis, zoom_controls};
use super::super::sections::lack_of_room;
use super::super::words::{counted, decimal, grouped, shown};
use super::close_up::{self, CloseUp, MainLoop};
use super::over_time::{COUNTERS, OverTime, UnitSeries};
use super::wave_charts::WaveCharts;
use super::waves::TracedWaves;
use crate::Result;
use crate::catalog::timeline::{CaptureTimeline, DetailedWave};
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;

const OCCUPANCY_HEIGHT: usize = 64;
const COUNTER_HEIGHT: usize = 44;
/// The most engines whose waves get a timeline each, and a close-up.
const DETAILED_ENGINES: usize = 4;

/// How much of the series a page shows.
#[derive(Clone, Copy)]
pub struct Detail {
    /// This many columns are taken as one.
    pub grain: usize,
    /// In each close-up.
    pub instructions: usize,
    detailed_engines: usize,
    engines: usize,
}

const fn detail(grain: usize, instructions: usize, detailed_engines: usize) -> Detail {
    Detail {
        grain,
        instructions,
        detailed_engines,
        engines: usize::MAX,
    }
}

/// The first that fits is taken.
const DETAILS: [Detail; 9] = [
    detail(1, close_up::INSTRUCTIONS, DETAILED_ENGINES),
    detail(1, 20_000, DETAILED_ENGINES),
    detail(2, 10_000, DETAILED_ENGINES),
    detail(3, 10_000, 2),
    detail(4, 8_000, 1),
    detail(8, 4_000, 1),
    detail(20, 2_000, 1),
    Detail {
        engines: 4,
        ..detail(20, 2_000, 1)
    },
    Detail {
        engines: 1,
        ..detail(60, 500, 1)
    },
];

pub struct Charts {
    series: OverTime,
    /// The engines with waves traced in detail.
    traced: BTreeMap<i64, WaveCharts>,
    engine_count: usize,
    /// Whether clock samples relate the engines.
    has_common_clock: bool,
}

/// What one choice of the engine shows.
struct Pane {
    value: String,
    label: String,
    body: Markup,
}

impl Charts {
    /// `catalog` has only `capture`. `export` starts the command that exports it.
    pub fn read(
        catalog: &Catalog,
        capture: &StoredCapture,
        main_loop: MainLoop,
        export: &str,
    ) -> Result<Self> {
        let timeline = CaptureTimeline::of(catalog)?;
        let series = OverTime::read(catalog, &timeline)?;
        let wave_count = timeline.waves.len() as f64;
        let mut waves_of = BTreeMap::<i64, Vec<DetailedWave>>::new();
        for wave in timeline.waves {
            waves_of.entry(wave.slot.se).or_default().push(wave);
        }

        let instructions = capture.row_count(Table::Instructions).unwrap_or(0) as f64;
        let mut traced = BTreeMap::new();
        for (se, waves) in waves_of {
            let Some(UnitSeries { axis, .. }) = series.engines.get(&se) else {
                continue;
            };
            let share = waves.len() as f64 / wave_count;
            let (waves, is_detailed) = (TracedWaves::new(waves), traced.len() < DETAILED_ENGINES);
            let close_up = || CloseUp::read(catalog, &waves, axis, instructions * share);
            let charts = WaveCharts {
                states: waves.states(catalog, axis, is_detailed)?,
                close_up: is_detailed.then(close_up).transpose()?,
                export: format!("{export} --se {se}"),
                axis: axis.clone(),
                waves,
                main_loop,
            };
            traced.insert(se, charts);
        }
        Ok(Self {
            series,
            traced,
            engine_count: timeline.engines.len(),
            has_common_clock: timeline.shifts.is_some(),
        })
    }

    /// At most `room` bytes, or else one sentence.
    pub fn markup(&self, room: usize) -> Markup {
        if self.engine_count == 0 {
            return html! {};
        }
        let mut attempts = DETAILS.into_iter().map(|detail| self.section(detail));
        let fitting = attempts.find(|section| section.0.len() <= room);
        fitting.unwrap_or_else(|| lack_of_room("the plots"))
    }

    fn section(&self, detail: Detail) -> Markup {
        let mut engines: Vec<_> = self.series.engines.iter().collect();
        engines.sort_by_key(|(se, _)| !self.traced.contains_key(se));
        engines.truncate(detail.engines);
        let left_out = self.engine_count - engines.len();

        let mut panes = Vec::new();
        for (position, (&se, units)) in engines.into_iter().enumerate() {
            panes.push(self.engine(se, units, detail, position < detail.detailed_engines));
        }
        if let Some(units) = &self.series.together {
            // Where no wave was traced, no engine has more to show than all of them together.
            panes.insert(
                self.traced.len().min(panes.len()),
                self.together(units, detail),
            );
        }
        html! {
            section data-part="time" data-choice="se" {
                header {
                    h2 { "Over time" }
                    select aria-label="Shader engine" hidden[panes.len() == 1] {
                        @for pane in &panes { option value=(pane.value) { (pane.label) } }
                    }
                }
                @for pane in &panes { .pane data-value=(pane.value) { (pane.body) } }
                @if left_out > 0 {
                    p.note { "Left out: separate plots of " (counted(left_out, "more engine")) "." }
                }
            }
        }
    }

    fn engine(&self, se: i64, units: &UnitSeries, detail: Detail, is_detailed: bool) -> Pane {
        let waves = self.traced.get(&se);
        let overview = html! {
            (zoom_controls())
            @match waves {
                Some(waves) => (waves.over_time(detail, is_detailed)),
                None => p.note { "No wave of this engine was traced in detail." }
            }
            (unit_figures(units, detail))
        };
        let body = html! {
            p.caption {
                "Cycles of shader engine " (se) ", as the tables have them. "
                (reduction(units, detail))
            }
            (on_axis(&units.axis, &units.axis, Unit::Cycles, overview))
            @if let Some(waves) = waves.filter(|_| is_detailed) { (waves.close_up(detail)) }
        };
        let remark = if waves.is_some() {
            ", traced in detail"
        } else {
            ""
        };
        Pane {
            value: se.to_string(),
            label: format!("Engine {se}{remark}"),
            body,
        }
    }

    fn together(&self, units: &UnitSeries, detail: Detail) -> Pane {
        let caption = if self.has_common_clock {
            "Cycles since the trace began. Clock samples place the engines on this one axis."
        } else {
            "Cycles since each engine's first event. No clock samples relate the engines, \
             so what lines up here need not have happened at once."
        };
        let figures = html! { (zoom_controls()) (unit_figures(units, detail)) };
        Pane {
            value: "all".to_owned(),
            label: format!("All {} engines", self.engine_count),
            body: html! {
                p.caption { (caption) " " (reduction(units, detail)) }
                (on_axis(&units.axis, &units.axis, Unit::Cycles, figures))
            },
        }
    }
}

fn reduction(units: &UnitSeries, detail: Detail) -> Markup {
    let cycles = units.axis.len() as f64 * detail.grain as f64 / COLUMNS as f64;
    html! {
        @if cycles > 1.0 {
            "Each column is the mean of " (decimal(cycles)) " cycles, "
            "and a band reaches from their least value to their peak."
        }
    }
}

/// Occupancy, and each counter.
fn unit_figures(units: &UnitSeries, detail: Detail) -> Markup {
    let line = |label, colour, series: &TimeSeries, height| Plot::Layers {
        layers: vec![Layer::new(Key { label, colour }, series, detail.grain)],
        height,
    };
    let figures = |mean: f64, series: &TimeSeries| {
        let peak = grouped(series.whole().peak() as i64);
        html! { .legend { small { "mean " (decimal(mean)) } small { "peak " (peak) } } }
    };
    let resident = &units.resident;
    html! {
        @if units.units == 0 {
            p.note { "The table occupancy has no rows here." }
        } @else {
            figure {
                header {
                    h3 { "Occupancy" }
                    span.about { "waves resident on " (counted(units.units, "CU")) }
                    (figures(resident.whole().mean(), resident))
                }
                (line("waves", ACCENT, resident, OCCUPANCY_HEIGHT).markup("Occupancy"))
            }
        }
        @for counter in units.counters.values() {
            @let (name, colour) = (shown(&counter.name, 80), counter_colour(&counter.name));
            figure.counter {
                header {
                    h3 { (name) }
                    span.about { "in one sample of one CU" }
                    (figures(counter.mean(), &counter.series))
                }
                (line("count", colour, &counter.series, COUNTER_HEIGHT).markup(&name))
            }
        }
        @if units.has_more_counters {
            p.note { "Left out: the counters after the first " (COUNTERS) "." }
        }
    }
}

/// That of the instructions that it counts.
fn counter_colour(name: &str) -> &'static str {
    let units = [
        ("MFMA", "matrix"),
        ("VALU", "valu"),
        ("LDS", "lds"),
        ("VMEM", "vmem"),
        ("SCA", "salu"),
    ];
    let unit = units.iter().find(|(word, _)| name.contains(word));
    unit.map_or(ACCENT, |(_, class)| class_colour(class))
}
