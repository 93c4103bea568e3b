//! Draws series as SVG. All plots have one width and one left margin, so that their cycles line up on the page.

use maud::{Markup, PreEscaped, html};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::palette::{Colour, FAMILIES, GRID, MUTED, STATES, SURFACE};
use super::series::{Axis, Bin, COLUMNS, LARGEST, TimeSeries};
use super::words::grouped;
use crate::catalog::timeline::Slot;
use crate::{Error, Result};

const LEFT: u32 = 104;
const RIGHT: u32 = 28;
const TOP: u32 = 8;
const BOTTOM: u32 = 24;
const WIDTH: u32 = LEFT + COLUMNS as u32 + RIGHT;
const ROW_GAP: i32 = 3;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// What a wave slot did in one column of the close-up, for one family of instructions.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    #[default]
    Absent,
    Held,
    Issued,
}

/// The means of `layers`, one on top of the other.
pub fn stack(axis: &Axis, layers: &[TimeSeries; 4], grain: usize) -> Result<Markup> {
    let tops = cumulated(layers, |series| {
        series.merged(grain).map(Bin::mean).collect()
    });
    let top = scale(tops.iter().flatten().copied().fold(0.0, f64::max));
    plot(axis, 132, Some(top), |_, area| {
        let band = Band::whole(area, top, grain);
        tops.iter()
            .zip(STATES)
            .rev()
            .try_for_each(|(tops, colour)| band.fill(tops, colour.rgb().into()))
    })
}

/// The mean as a line, in a band from the least to the peak of each column.
pub fn envelope(
    axis: &Axis,
    series: &TimeSeries,
    colour: Colour,
    height: u32,
    grain: usize,
) -> Result<Markup> {
    let top = scale(series.whole().peak());
    plot(axis, height, Some(top), |_, area| {
        let (band, colour) = (Band::whole(area, top, grain), colour.rgb());
        let of = |value: fn(Bin) -> f64| series.merged(grain).map(value).collect::<Vec<_>>();
        let (least, mean, peak) = (of(Bin::least), of(Bin::mean), of(Bin::peak));
        band.fill(&least, colour.mix(0.12).into())?;
        let outline = band
            .steps(&peak)
            .into_iter()
            .chain(band.steps(&least).into_iter().rev());
        area.draw(&Polygon::new(outline.collect::<Vec<_>>(), colour.mix(0.34)))?;
        area.draw(&PathElement::new(band.steps(&mean), colour))
    })
}

/// A row for each slot, in which each column is divided among the states. A gap marks where a wave begins.
pub fn state_rows<'a>(
    axis: &Axis,
    slots: impl ExactSizeIterator<Item = (Slot, (&'a [TimeSeries; 4], &'a [i64]))>,
    grain: usize,
) -> Result<Markup> {
    rows(axis, slots, grain, |band, (states, begins)| {
        let tops = cumulated(states, |series| {
            series
                .merged(grain)
                .map(|at| at.area / grain as f64)
                .collect()
        });
        tops.iter()
            .zip(STATES)
            .rev()
            .try_for_each(|(tops, colour)| band.fill(tops, colour.rgb().into()))?;
        // Denser gaps would hide the states.
        let shown = if begins.len() <= COLUMNS / 12 {
            begins
        } else {
            &[]
        };
        shown
            .iter()
            .map(|&cycle| axis.position(cycle) as i32)
            .try_for_each(|x| {
                band.area.draw(&Rectangle::new(
                    [(x - 1, band.base - band.height), (x + 1, band.base)],
                    SURFACE.rgb().filled(),
                ))
            })
    })
}

/// A row for each slot: a full bar where an instruction issues, and a low one where it is held.
pub fn instruction_rows<'a>(
    axis: &Axis,
    slots: impl ExactSizeIterator<Item = (Slot, &'a [Vec<Mark>; FAMILIES.len()])>,
    grain: usize,
) -> Result<Markup> {
    rows(axis, slots, grain, |band, families| {
        [(Mark::Held, 0.28), (Mark::Issued, 1.0)]
            .into_iter()
            .try_for_each(|(mark, height)| {
                families
                    .iter()
                    .zip(FAMILIES)
                    .try_for_each(|(marks, colour)| {
                        let heights = marks
                            .chunks(grain)
                            .map(|marks| if marks.contains(&mark) { height } else { 0.0 });
                        band.fill(&heights.collect::<Vec<_>>(), colour.rgb().into())
                    })
            })
    })
}

fn rows<T>(
    axis: &Axis,
    slots: impl ExactSizeIterator<Item = (Slot, T)>,
    grain: usize,
    draw: impl Fn(&Band, T) -> Drawn,
) -> Result<Markup> {
    let pitch = if slots.len() <= 16 { 22 } else { 15 };
    plot(
        axis,
        pitch as u32 * slots.len() as u32,
        None,
        |page, area| {
            let style = label_style().pos(Pos::new(HPos::Right, VPos::Center));
            (1..).zip(slots).try_for_each(|(row, (slot, content))| {
                let (base, height) = (row * pitch - ROW_GAP, pitch - ROW_GAP);
                let label = format!("SIMD {} slot {}", slot.simd, slot.slot);
                page.draw_text(
                    &label,
                    &style,
                    (LEFT as i32 - 10, TOP as i32 + base - height / 2),
                )?;
                draw(
                    &Band {
                        area,
                        base,
                        height,
                        top: 1.0,
                        grain,
                    },
                    content,
                )
            })
        },
    )
}

/// Draws the axes, then lets `content` draw on the whole picture or inside them. `top` is the end of the scale.
fn plot(
    axis: &Axis,
    height: u32,
    top: Option<i64>,
    content: impl FnOnce(&Area, &Area) -> Drawn,
) -> Result<Markup> {
    let mut svg = String::new();
    let draw = |page: Area| {
        let ticks = top.map_or(Vec::new(), |top| {
            if top % 2 == 0 {
                vec![0, top / 2, top]
            } else {
                vec![0, top]
            }
        });
        let mut chart = (ChartBuilder::on(&page).margin_top(TOP).margin_right(RIGHT))
            .x_label_area_size(BOTTOM)
            .y_label_area_size(LEFT)
            .build_cartesian_2d(axis.cycles(), 0..top.unwrap_or(1))?;
        (chart
            .configure_mesh()
            .x_labels(10)
            // They are not drawn, but plotters overflows in looking for none.
            .y_labels(2)
            .disable_y_axis()
            .disable_y_mesh())
        .x_label_formatter(&|&cycle| grouped(cycle))
        .label_style(label_style())
        .axis_style(GRID.rgb())
        .bold_line_style(GRID.rgb())
        .light_line_style(TRANSPARENT)
        .set_all_tick_mark_size(4)
        .draw()?;
        for tick in ticks {
            let ((left, y), right) = (
                chart.backend_coord(&(axis.cycles().start, tick)),
                (WIDTH - RIGHT) as i32,
            );
            page.draw(&PathElement::new([(left, y), (right, y)], GRID.rgb()))?;
            page.draw_text(
                &grouped(tick),
                &label_style().pos(Pos::new(HPos::Right, VPos::Center)),
                (left - 10, y),
            )?;
        }
        content(&page, &chart.plotting_area().strip_coord_spec())?;
        page.present()
    };
    draw(SVGBackend::with_string(&mut svg, (WIDTH, TOP + height + BOTTOM)).into_drawing_area())
        .map_err(|cause| Error::Query(format!("cannot draw a plot: {cause}")))?;
    let cycles = axis.cycles();
    Ok(html! { .plot data-axis={ (cycles.start) " " (cycles.end) } { (PreEscaped(svg)) } })
}

/// Where the plots' axes lie, for the cursor.
pub fn css() -> String {
    let percent = |pixels: u32| 100.0 * f64::from(pixels) / f64::from(WIDTH);
    format!(
        ".plot{{--left:{:.3}%;--right:{:.3}%}}",
        percent(LEFT),
        percent(RIGHT)
    )
}

fn label_style() -> TextStyle<'static> {
    ("sans-serif", 14).into_font().color(&MUTED.rgb())
}

/// The end of a scale that holds `peak`: the next whole number with two leading digits.
fn scale(peak: f64) -> i64 {
    let peak = (peak - 1e-6).ceil().clamp(1.0, LARGEST as f64) as u64;
    peak.next_multiple_of(10_u64.pow(peak.ilog10().saturating_sub(1))) as i64
}

/// The top of each layer, when each lies on the ones before.
fn cumulated(layers: &[TimeSeries; 4], values: impl Fn(&TimeSeries) -> Vec<f64>) -> [Vec<f64>; 4] {
    let mut below = vec![0.0; COLUMNS];
    layers.each_ref().map(|layer| {
        below = values(layer)
            .iter()
            .zip(&below)
            .map(|(value, below)| value + below)
            .collect();
        below.clone()
    })
}

/// A strip of a plot, in which values from 0 to `top` rise `height` pixels from `base`.
struct Band<'a, 'b> {
    area: &'a Area<'b>,
    base: i32,
    height: i32,
    top: f64,
    /// Pixels across for each value.
    grain: usize,
}

impl<'a, 'b> Band<'a, 'b> {
    fn whole(area: &'a Area<'b>, top: i64, grain: usize) -> Self {
        let base = area.dim_in_pixel().1 as i32 - 1;
        Self {
            area,
            base,
            height: base,
            top: top as f64,
            grain,
        }
    }

    /// The corners of a staircase, without the points that would lie between them.
    fn steps(&self, values: &[f64]) -> Vec<(i32, i32)> {
        let rise = |value: &f64| {
            ((value / self.top).clamp(0.0, 1.0) * f64::from(self.height)).round() as i32
        };
        let levels: Vec<_> = values.iter().map(|value| self.base - rise(value)).collect();
        let mut x = 0;
        let corners = levels.chunk_by(|a, b| a == b).flat_map(|run| {
            let from = x;
            x += (run.len() * self.grain) as i32;
            [(from, run[0]), (x, run[0])]
        });
        corners.collect()
    }

    fn fill(&self, values: &[f64], style: ShapeStyle) -> Drawn {
        let mut outline = self.steps(values);
        if outline.iter().all(|&(_, y)| y == self.base) {
            return Ok(());
        }
        outline.extend([(COLUMNS as i32, self.base), (0, self.base)]);
        self.area.draw(&Polygon::new(outline, style))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_holds_its_peak_and_ignores_rounding() {
        assert_eq!(
            [0.0, 8.000_000_01, 8.2, 576.0, 12_001.0].map(scale),
            [1, 8, 9, 580, 13_000]
        );
    }

    #[test]
    fn the_extreme_axes_can_be_drawn() {
        for cycles in [i64::MIN..i64::MAX, i64::MAX..i64::MAX, 0..0] {
            let (axis, mut series) = (Axis::new(cycles), TimeSeries::default());
            series.add(&axis, axis.cycles(), i64::MAX);
            assert!(
                envelope(&axis, &series, MUTED, 50, 1)
                    .unwrap()
                    .0
                    .contains("<polygon")
            );
        }
    }
}
