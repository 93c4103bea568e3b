//! The rows of `compare`: figures of the whole kernel, then costs by class and by opcode.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::analysis::gate::measure::Measure;
use crate::analysis::gate::samples::Sample;
use crate::analysis::gate::statistics::median;

/// The figures of one side.
#[derive(Deserialize)]
pub struct SideFigures<'a> {
    pub kernel_name: Option<&'a str>,
    pub gfx_target: Option<&'a str>,
    pub gfx_ip: Option<i64>,
    pub producer: Option<&'a str>,
    pub cycles_per_iteration: Option<f64>,
    pub iterations_per_wave: Option<f64>,
    waves: f64,
    lifetime_cycles: Option<f64>,
    instructions: Option<f64>,
    stall_cycles: Option<f64>,
    idle_cycles: Option<f64>,
    matrix_simd_percent: Option<f64>,
    span_cycles: Option<f64>,
}

pub const LIFETIME_PER_WAVE: &str = "lifetime_cycles_per_wave";

impl SideFigures<'_> {
    fn per_wave(&self, total: Option<f64>) -> Option<f64> {
        Some(total? / self.waves)
    }

    fn figures(&self) -> [(&'static str, Option<f64>); 9] {
        [
            (
                Measure::CyclesPerIteration.name(),
                self.cycles_per_iteration,
            ),
            (LIFETIME_PER_WAVE, self.per_wave(self.lifetime_cycles)),
            ("iterations_per_wave", self.iterations_per_wave),
            ("instructions_per_wave", self.per_wave(self.instructions)),
            ("stall_cycles_per_wave", self.per_wave(self.stall_cycles)),
            ("idle_cycles_per_wave", self.per_wave(self.idle_cycles)),
            ("matrix_simd_percent", self.matrix_simd_percent),
            (Measure::Span.name(), self.span_cycles),
            ("waves", Some(self.waves)),
        ]
    }
}

/// What one class or opcode cost one side.
#[derive(Deserialize)]
pub struct ItemCost<'a> {
    pub group: usize,
    item: &'a str,
    total_cycles: Option<f64>,
    hits: Option<f64>,
    stall_cycles: Option<f64>,
    idle_cycles: Option<f64>,
}

/// One figure on both sides.
#[derive(Clone, Copy, Default)]
pub struct Pair {
    pub a: Option<f64>,
    pub b: Option<f64>,
}

impl Pair {
    /// The figure of each side's median capture.
    pub fn of_medians(sides: &[Vec<&Sample>; 2], figure: impl Fn(&Sample) -> Option<f64>) -> Self {
        let of_side = |side: &Vec<&Sample>| median(side.iter().filter_map(|one| figure(one)));
        let [a, b] = sides.each_ref().map(of_side);
        Self { a, b }
    }

    pub fn change(self) -> Option<f64> {
        Some(self.b? - self.a?)
    }

    pub fn change_percent(self) -> Option<f64> {
        Some(100.0 * self.change()? / self.a.filter(|&a| a != 0.0)?)
    }
}

/// A row of the answer.
#[derive(Default)]
pub struct Change<'a> {
    pub level: &'static str,
    pub item: &'a str,
    pub value: Pair,
    pub hits: Pair,
    pub stall_cycles: Pair,
    pub idle_cycles: Pair,
}

impl<'a> Change<'a> {
    pub fn of_whole_kernel(item: &'a str, value: Pair) -> Self {
        Self {
            level: "kernel",
            item,
            value,
            ..Self::default()
        }
    }
}

pub fn of_kernel([a, b]: [&SideFigures; 2]) -> Vec<Change<'static>> {
    let change = |((item, a), (_, b))| Change::of_whole_kernel(item, Pair { a, b });
    a.figures()
        .into_iter()
        .zip(b.figures())
        .map(change)
        .collect()
}

pub fn of_measure(measure: Measure, sides: &[Vec<&Sample>; 2]) -> Change<'static> {
    let value = Pair::of_medians(sides, |sample| measure.of(sample));
    Change::of_whole_kernel(measure.name(), value)
}

/// The cost of each item for one traced wave, largest change first. What a side never ran cost 0.
pub fn of_items<'a>(
    level: &'static str,
    sides: [&SideFigures; 2],
    costs: [&[ItemCost<'a>]; 2],
) -> Vec<Change<'a>> {
    let mut items = BTreeMap::<&str, [Option<&ItemCost>; 2]>::new();
    for (side, costs) in costs.into_iter().enumerate() {
        for cost in costs {
            items.entry(cost.item).or_default()[side] = Some(cost);
        }
    }
    let mut changes = Vec::new();
    for (item, costs) in items {
        let pair = |figure: fn(&ItemCost) -> Option<f64>| {
            let [a, b] = [0, 1].map(|side| match costs[side] {
                Some(cost) => sides[side].per_wave(figure(cost)),
                None => Some(0.0),
            });
            Pair { a, b }
        };
        changes.push(Change {
            level,
            item,
            value: pair(|cost| cost.total_cycles),
            hits: pair(|cost| cost.hits),
            stall_cycles: pair(|cost| cost.stall_cycles),
            idle_cycles: pair(|cost| cost.idle_cycles),
        });
    }
    let size = |change: &Change| change.value.change().map_or(-1.0, f64::abs);
    changes.sort_by(|first, second| size(second).total_cmp(&size(first)));
    changes
}
