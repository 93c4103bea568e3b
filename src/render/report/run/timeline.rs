//! A run's timeline: every event if there is room, and otherwise short neighbours as one bar.

use std::cmp::Reverse;
use std::ops::Range;

use maud::{Markup, html};
use rustc_hash::FxHashMap;

use super::super::plot::bars::{BarKind, BarRow, Bars};
use super::super::plot::series::Axis;
use super::super::plot::{Plot, Unit, on_axis, zoom_controls};
use super::super::sections::lack_of_room;
use super::super::words::{counted, duration, kernel, shown};
use super::tracks::{Activity, Event, Track, Tracks};

/// The most GPUs, and the most threads with ranges or with calls, that get rows.
const GPUS: usize = 16;
const THREADS: usize = 6;
/// More bars make a browser slow.
const MOST_BARS: usize = 80_000;
const LEAST_BYTES_PER_BAR: usize = 10;
/// Into how many parts the run is divided, within which events may be merged. The first that fits
/// is taken.
const DIVISIONS: [i64; 8] = [i64::MAX, 200_000, 50_000, 15_000, 5_000, 1_500, 400, 50];
const NAME_CHARACTERS: usize = 120;
const KERNEL_COLOURS: [&str; 5] = ["matrix", "vmem", "valu", "barrier", "scalar"];

pub struct Timeline {
    tracks: Tracks,
    left_out: usize,
    /// The time that the axis calls 0: the begin of the first kernel, or else of the first event.
    pub origin: i64,
    axis: Axis,
    /// From the first kernel to the last, with a margin.
    first_view: Axis,
}

/// One event, or several short ones.
struct Bar {
    time: Range<i64>,
    longest: Event,
    count: i64,
    filled: i64,
}

impl Timeline {
    /// `None` if no event has times.
    pub fn new(mut tracks: Tracks) -> Option<Self> {
        let count = tracks.all.len();
        keep_busiest(&mut tracks.all);
        let whole = extent(tracks.all.iter())?;
        let of_gpus = tracks
            .all
            .iter()
            .filter(|track| track.activity == Activity::Kernels);
        let kernels = extent(of_gpus).unwrap_or(whole.clone());
        let (origin, margin) = (kernels.start, (kernels.end - kernels.start) / 50);
        let axis = Axis::new(whole.start - origin..whole.end - origin);
        let view_end = (kernels.end - origin).saturating_add(margin);
        Some(Self {
            left_out: count - tracks.all.len(),
            first_view: Axis::new(
                (-margin).max(axis.cycles().start)..view_end.min(axis.cycles().end),
            ),
            tracks,
            origin,
            axis,
        })
    }

    /// At most `room` bytes, or else one sentence.
    pub fn markup(&self, room: usize) -> Markup {
        let most_bars = MOST_BARS.min(room / LEAST_BYTES_PER_BAR);
        let attempts = DIVISIONS.iter().map(|parts| self.axis.len() / parts);
        let mut attempts = attempts.filter_map(|resolution| self.figure(resolution, most_bars));
        let fitting = attempts.find(|figure| figure.0.len() <= room);
        fitting.unwrap_or_else(|| lack_of_room("the plot"))
    }

    /// `None` if it takes more than `most_bars`.
    fn figure(&self, resolution: i64, mut most_bars: usize) -> Option<Markup> {
        let (mut rows, mut kinds, mut kind_of) = (Vec::new(), Vec::new(), FxHashMap::default());
        for track in &self.tracks.all {
            for (depth, lane) in track.lanes.iter().enumerate() {
                let bars = merged(lane, resolution, most_bars)?;
                most_bars -= bars.len();
                let mut row = BarRow::new(if depth == 0 {
                    track.label()
                } else {
                    String::new()
                });
                for Bar {
                    time,
                    longest,
                    count,
                    filled,
                } in bars
                {
                    let kind = kind_of
                        .entry((track.activity, longest.name))
                        .or_insert_with(|| {
                            kinds.push(self.kind(track.activity, longest.name));
                            kinds.len() - 1
                        });
                    row.push(time.start - self.origin, time.end - time.start, *kind);
                    if resolution > 0 {
                        row.counts.push(count);
                        row.filled.push(filled);
                    }
                }
                rows.push(row);
            }
        }
        let plot = Plot::Bars(Bars {
            kinds,
            rows,
            loop_head: None,
        });
        let has_ranges = self
            .tracks
            .all
            .iter()
            .any(|track| track.activity == Activity::Ranges);
        let figure = html! {
            (zoom_controls())
            (plot.markup("Timeline"))
            p.note {
                "Time counts from the first kernel, if there is one. "
                "The number beside ranges and calls is that of their thread."
                @if has_ranges { " Ranges of the kind " code { "python" } " are not drawn." }
                @if resolution > 0 {
                    " Events that lie within " (duration(resolution as f64))
                    " are one bar, which is paler the less they fill it."
                }
                @if self.left_out > 0 {
                    " Left out: " (counted(self.left_out, "row")) " with fewer events."
                }
            }
        };
        Some(on_axis(
            &self.axis,
            &self.first_view,
            Unit::Nanoseconds,
            figure,
        ))
    }

    fn kind(&self, activity: Activity, number: usize) -> BarKind {
        let name = &self.tracks.names[number];
        let colour = match activity {
            Activity::Kernels => KERNEL_COLOURS[number % KERNEL_COLOURS.len()],
            Activity::Copies => "lds",
            Activity::Ranges => "range",
            Activity::Calls => "other",
        };
        let label = match activity {
            Activity::Kernels => kernel(Some(name), NAME_CHARACTERS),
            _ => shown(name, NAME_CHARACTERS),
        };
        BarKind {
            label,
            colour,
            holds: false,
        }
    }
}

fn keep_busiest(tracks: &mut Vec<Track>) {
    tracks.sort_by_cached_key(|track| Reverse(track.events().count()));
    let mut kept = FxHashMap::<Activity, usize>::default();
    tracks.retain(|track| {
        let count = kept.entry(track.activity).or_default();
        *count += 1;
        *count
            <= if track.activity == Activity::Kernels {
                GPUS
            } else {
                THREADS
            }
    });
    tracks.sort_by_key(|track| (track.activity, track.owner));
}

fn extent<'a>(tracks: impl Iterator<Item = &'a Track>) -> Option<Range<i64>> {
    let times = tracks
        .flat_map(Track::events)
        .map(|event| event.begin..event.end);
    times.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

/// Events that together last less than `resolution` become one bar. `None` past `most_bars`.
fn merged(events: &[Event], resolution: i64, most_bars: usize) -> Option<Vec<Bar>> {
    let length = |event: &Event| event.end - event.begin;
    let mut bars: Vec<Bar> = Vec::new();
    for event in events {
        let takes_it = |bar: &&mut Bar| event.end.max(bar.time.end) - bar.time.start < resolution;
        if let Some(bar) = bars.last_mut().filter(takes_it) {
            let newly_filled = (event.end - event.begin.max(bar.time.end)).max(0);
            (bar.count, bar.filled) = (bar.count + 1, bar.filled + newly_filled);
            bar.time.end = bar.time.end.max(event.end);
            bar.longest = std::cmp::max_by_key(*event, bar.longest, length);
        } else if bars.len() < most_bars {
            bars.push(Bar {
                time: event.begin..event.end,
                longest: *event,
                count: 1,
                filled: length(event),
            });
        } else {
            return None;
        }
    }
    Some(bars)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_keeps_long_events_and_long_gaps() {
        let times = [(0, 2), (1, 3), (5, 6), (6, 50), (50, 51), (90, 91)];
        let events = times.map(|(begin, end)| Event {
            begin,
            end,
            name: 0,
        });
        let bars = merged(&events, 10, 9).unwrap();
        let bars = Vec::from_iter(
            bars.into_iter()
                .map(|bar| (bar.time, bar.count, bar.filled)),
        );
        assert_eq!(
            bars,
            [(0..6, 3, 4), (6..50, 1, 44), (50..51, 1, 1), (90..91, 1, 1)]
        );
        assert!(merged(&events, 0, 5).is_none());
    }
}
