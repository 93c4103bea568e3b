//! The plots' data, as the page's script reads it. script/types.js declares the same shapes.

pub mod bars;
pub mod series;

use maud::{Markup, html};
use serde::Serialize;
use serde_json::Number;

use self::bars::Bars;
use self::series::{Axis, Bin, COLUMNS, TimeSeries};

/// Pixels for the labels of the time axis, for a row of states and for a row of bars.
const AXIS_HEIGHT: usize = 26;
const SLOT_HEIGHT: usize = 14;
const BARS_HEIGHT: usize = 20;
/// Up to this many rows of bars are taller.
const FEW_ROWS: usize = 8;
const TALL_BARS_HEIGHT: usize = 26;
/// A state's share of a column is stored in this many steps, as a letter from `a` on.
const SHARE_STEPS: f64 = 20.0;

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Plot<'a> {
    /// One layer is a line in a band from its least to its peak. Several are stacked.
    Layers {
        layers: Vec<Layer<'a>>,
        #[serde(skip)]
        height: usize,
    },
    /// A row for each wave slot, with each column divided among the states.
    Slots {
        states: Vec<Key<'a>>,
        rows: Vec<SlotRow>,
    },
    Bars(Bars),
    /// A measure at each step of a history.
    Trend {
        measure: &'a str,
        steps: Vec<TrendPoint>,
        /// The first step of each regression, and the step after its last.
        bad: Vec<[usize; 2]>,
    },
}

/// An entry of a legend.
#[derive(Serialize)]
pub struct Key<'a> {
    pub label: &'a str,
    pub colour: &'a str,
}

#[derive(Serialize)]
pub struct Layer<'a> {
    #[serde(flatten)]
    key: Key<'a>,
    /// Runs of equal columns: their number, and then nothing if they have no value, the one value
    /// that they have, or their mean, least and peak.
    columns: Vec<Vec<Number>>,
}

#[derive(Serialize)]
pub struct SlotRow {
    label: String,
    /// For each column, a letter for the share of each state.
    shares: String,
    /// The columns in which a wave begins, out of [`COLUMNS`].
    begins: Vec<usize>,
}

#[derive(Serialize)]
pub struct TrendPoint {
    pub label: String,
    pub captures: usize,
    /// The median, the least and the greatest of the captures.
    pub values: [Number; 3],
}

/// What the positions along an axis count.
#[derive(Clone, Copy)]
pub enum Unit {
    Cycles,
    Nanoseconds,
    Steps,
}

impl Plot<'_> {
    /// The element that the script draws it in. `title` is read out in its place.
    pub fn markup(&self, title: &str) -> Markup {
        const TREND_HEIGHT: usize = 84;
        let height = match self {
            Self::Layers { height, .. } => *height,
            Self::Slots { rows, .. } => rows.len() * SLOT_HEIGHT,
            Self::Bars(bars) if bars.rows.len() <= FEW_ROWS => bars.rows.len() * TALL_BARS_HEIGHT,
            Self::Bars(bars) => bars.rows.len() * BARS_HEIGHT,
            Self::Trend { .. } => TREND_HEIGHT,
        };
        let data =
            serde_json::to_string(self).expect("a plot has no map with other keys than text");
        html! {
            .plot tabindex="0" role="application" aria-label=(title)
                style={ "height:" (height + AXIS_HEIGHT) "px" } data-plot=(data) {}
        }
    }
}

/// Puts `figures` on one axis: they share their cursor and zoom. They open on `view`.
pub fn on_axis(axis: &Axis, view: &Axis, unit: Unit, figures: Markup) -> Markup {
    let ends = |axis: &Axis| format!("{} {}", axis.cycles().start, axis.cycles().end);
    let unit = match unit {
        Unit::Cycles => "cycles",
        Unit::Nanoseconds => "ns",
        Unit::Steps => "steps",
    };
    html! { .axis data-range=(ends(axis)) data-view=(ends(view)) data-unit=(unit) { (figures) } }
}

/// The place for an axis's buttons, which the script adds.
pub fn zoom_controls() -> Markup {
    html! { .zoom { output {} span.about { "Drag to pan; Ctrl and the wheel to zoom" } } }
}

/// With at most two decimals, and none if it is whole.
pub fn rounded(value: f64) -> Number {
    let value = (value * 100.0).round() / 100.0;
    let fraction = Number::from_f64(value).filter(|_| value.fract() != 0.0);
    fraction.unwrap_or((value as i64).into())
}

impl<'a> Layer<'a> {
    /// Takes each `grain` columns of `series` as one.
    pub fn new(key: Key<'a>, series: &TimeSeries, grain: usize) -> Self {
        let values = |bin: Bin| match bin {
            _ if bin.is_empty() => Vec::new(),
            _ if bin.least() == bin.peak() => vec![rounded(bin.peak())],
            _ => [bin.mean(), bin.least(), bin.peak()].map(rounded).into(),
        };
        let columns: Vec<_> = series.merged(grain).map(values).collect();
        let runs = columns.chunk_by(PartialEq::eq);
        let columns = runs.map(|run| [&[run.len().into()], &run[0][..]].concat());
        Self {
            key,
            columns: columns.collect(),
        }
    }
}

impl SlotRow {
    /// Each of `states` is 1 while the slot's wave is in that state.
    pub fn new(label: String, states: &[TimeSeries], begins: Vec<usize>, grain: usize) -> Self {
        let merged = |series: &TimeSeries| series.merged(grain).collect();
        let states: Vec<Vec<Bin>> = states.iter().map(merged).collect();
        let mut shares = String::new();
        for column in 0..COLUMNS / grain {
            // Rounding the running sum keeps a full column full.
            let (mut sum, mut written) = (0.0, 0);
            for state in &states {
                sum += state[column].area / grain as f64;
                let steps = (sum.min(1.0) * SHARE_STEPS).round() as u8;
                shares.push(char::from(b'a' + steps - written));
                written = steps;
            }
        }
        Self {
            label,
            shares,
            begins,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_without_a_value_is_not_zero() {
        let (axis, mut series) = (Axis::new(0..8), TimeSeries::default());
        series.add(&axis, 0..2, 0);
        series.add(&axis, 2..3, 4);
        series.add(&axis, 3..4, 7);
        let key = Key {
            label: "",
            colour: "",
        };
        let columns = Layer::new(key, &series, COLUMNS / 4).columns;
        assert_eq!(
            serde_json::to_string(&columns).unwrap(),
            "[[1,0],[1,5.5,4,7],[2]]"
        );
    }
}
