//! The executed instructions beside their source, each line with its cost.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use maud::{Markup, html};
use polars::prelude::DataFrame;

use super::palette::{FAMILIES, family};
use super::table::width;
use super::words::{MISSING, counted, decimal, grouped, shown};
use crate::catalog::frames::{Row, rows};

/// Where not all instructions fit, this many of the costliest come first, and then those executed most often.
const COSTLIEST: usize = 200;
const LOOPS: usize = 40;
const FILES: usize = 40;
/// Source lines before and after each that has a cost.
const CONTEXT: i64 = 8;
const LINE_CHARACTERS: usize = 200;
/// Set aside with each line, for the row that may stand for a gap before it.
const GAP_BYTES: usize = 80;

/// The rows of the summaries `hotspots`, `lines` and `loops`, and of the table `source_files`.
pub struct Listing<'a> {
    pub instructions: &'a DataFrame,
    pub lines: &'a DataFrame,
    pub loops: &'a DataFrame,
    pub sources: &'a DataFrame,
}

impl Listing<'_> {
    /// The lines take at most `room` bytes.
    pub fn markup(&self, room: usize) -> Markup {
        let mut files: Vec<&str> = Vec::new();
        for file in rows(self.lines).filter_map(|line| line.text("source_file")) {
            if files.len() < FILES && !files.contains(&file) {
                files.push(file);
            }
        }
        let source = (!files.is_empty()).then(|| self.source(&files, room / 3));
        let isa = self.isa(
            &files,
            room.saturating_sub(source.as_ref().map_or(0, |source| source.0.len())),
        );
        html! { .listing { (isa) @if let Some(source) = source { (source) } } }
    }

    fn isa(&self, files: &[&str], room: usize) -> Markup {
        let mut ranked: Vec<_> = rows(self.instructions).collect();
        let largest = ranked
            .first()
            .and_then(|row| row.number("share_percent"))
            .unwrap_or(1.0);
        let rest = COSTLIEST.min(ranked.len());
        ranked[rest..].sort_by_key(|row| (Reverse(row.integer("hits")), row.integer("code_id")));
        let span = |row: Row<'_>| Some(row.integer("head_code_id")?..=row.integer("tail_code_id")?);
        let loops: Vec<_> = rows(self.loops)
            .take(LOOPS)
            .filter_map(|row| Some((span(row)?, row)))
            .collect();

        let line = |&row: &Row| {
            let id = row.integer("code_id");
            let depth = loops
                .iter()
                .filter(|(span, _)| id.is_some_and(|id| span.contains(&id)))
                .count();
            let heads = loops.iter().filter(|(span, _)| id == Some(*span.start()));
            let class = row.text("class").unwrap_or_default();
            let markup = html! {
                @for &(_, found) in heads { tr."loop" { td colspan="5" { (loop_heading(found)) } } }
                tr data-code=[id] data-line=[line_key(row, files)] data-depth=[(depth > 0).then_some(depth.min(3))] {
                    td { (row.integer("address").map_or(MISSING.to_owned(), |at| format!("{at:x}"))) }
                    td { (row.integer("hits").map_or(MISSING.to_owned(), grouped)) }
                    td { (row.number("cycles_per_hit").map_or(MISSING.to_owned(), decimal)) }
                    (heat(row, largest))
                    td.text {
                        i class={ "c-" (FAMILIES[family(class)].name) } {}
                        (shown(row.text("text").unwrap_or(class), LINE_CHARACTERS))
                    }
                }
            };
            (id.unwrap_or(i64::MAX), markup)
        };
        let kept = fitting(ranked.iter().map(line), room);
        let ids: Vec<_> = kept.keys().copied().collect();
        html! {
            .isa {
                .scroll { table {
                    thead { tr {
                        th { "address" } th { "hits" } th { "cycles/hit" } th { "share" } th.text { "instruction" }
                    } }
                    tbody {
                        @for (at, (&id, line)) in kept.iter().enumerate() {
                            @if at > 0 && id - 1 > ids[at - 1] { (gap()) }
                            (line)
                        }
                    }
                } }
                p.note {
                    @if kept.len() < ranked.len() {
                        "Left out: " (counted(ranked.len() - kept.len(), "executed instruction"))
                        ", the cheaper ones that ran least often, and those that the trace never shows."
                    } @else {
                        "Instructions that the trace never shows are left out."
                    }
                    " The red part of a bar is stall."
                }
            }
        }
    }

    fn source(&self, files: &[&str], room: usize) -> Markup {
        let content_of = |file| {
            rows(self.sources)
                .find(|row| row.text("path") == Some(file))?
                .text("content")
        };
        let texts: Vec<Vec<&str>> = files
            .iter()
            .map(|&file| content_of(file).unwrap_or("").lines().collect())
            .collect();
        let text_of =
            |(file, line): (usize, i64)| texts[file].get(usize::try_from(line - 1).ok()?).copied();
        let costly: Vec<_> = rows(self.lines)
            .filter_map(|row| Some((place(row, files)?, row)))
            .collect();
        let cost_of: HashMap<_, _> = costly.iter().copied().collect();
        let largest = costly
            .first()
            .and_then(|(_, row)| row.number("share_percent"))
            .unwrap_or(1.0);

        let around = |distance: i64| {
            costly.iter().flat_map(move |&((file, line), _)| {
                [-distance, distance].map(|by| (file, line + by))
            })
        };
        let context = (1..=CONTEXT)
            .flat_map(around)
            .filter(|&at| text_of(at).is_some());
        let line = |at: (usize, i64)| {
            let cost = cost_of.get(&at).copied();
            let markup = html! {
                tr data-line=[cost.and_then(|row| line_key(row, files))] {
                    td { (at.1) }
                    @match cost { Some(row) => (heat(row, largest)), None => td {} }
                    td.text { (shown(text_of(at).unwrap_or(""), LINE_CHARACTERS)) }
                }
            };
            (at, markup)
        };
        let kept = fitting(
            costly.iter().map(|&(at, _)| at).chain(context).map(line),
            room,
        );
        let places: Vec<_> = kept.keys().copied().collect();
        let all = rows(self.lines)
            .filter(|row| row.integer("source_line").is_some())
            .count();
        let left_out =
            all.saturating_sub(places.iter().filter(|at| cost_of.contains_key(at)).count());
        html! {
            .source {
                .scroll { table {
                    thead { tr { th { "line" } th { "share" } th.text { "source" } } }
                    tbody {
                        @for (at, (&(file, number), line)) in kept.iter().enumerate() {
                            @if at == 0 || places[at - 1].0 != file {
                                tr.file { td colspan="3" {
                                    (shown(files[file], LINE_CHARACTERS))
                                    @if texts[file].is_empty() { " (its text was not saved)" }
                                } }
                            } @else if number - 1 > places[at - 1].1 {
                                (gap())
                            }
                            (line)
                        }
                    }
                } }
                p.note {
                    "Click a line on either side to find its counterpart."
                    @if left_out > 0 { " Left out: " (counted(left_out, "cheaper line")) "." }
                }
            }
        }
    }
}

/// The first of `lines` that fit in `room` bytes, in the order of their keys.
fn fitting<K: Ord>(
    lines: impl Iterator<Item = (K, Markup)>,
    mut room: usize,
) -> BTreeMap<K, Markup> {
    let mut kept = BTreeMap::new();
    for (key, line) in lines {
        if let std::collections::btree_map::Entry::Vacant(place) = kept.entry(key) {
            let Some(left) = room.checked_sub(line.0.len() + GAP_BYTES) else {
                break;
            };
            room = left;
            place.insert(line);
        }
    }
    kept
}

/// The position in `files`, and the line.
fn place(row: Row, files: &[&str]) -> Option<(usize, i64)> {
    let file = row.text("source_file")?;
    Some((
        files.iter().position(|&known| known == file)?,
        row.integer("source_line")?,
    ))
}

/// What ties a source line to its instructions.
fn line_key(row: Row, files: &[&str]) -> Option<String> {
    place(row, files).map(|(file, line)| format!("{file}:{line}"))
}

/// The share of wave lifetime, over a bar that is to scale with `largest`.
fn heat(row: Row, largest: f64) -> Markup {
    let share = row.number("share_percent");
    let [whole, stall] =
        [share, row.number("stall_percent")].map(|part| part.unwrap_or(0.0) / largest);
    let style = (whole >= 0.005).then(|| format!("--w:{};--s:{}", width(whole), width(stall)));
    html! { td style=[style] { (share.map_or(MISSING.to_owned(), |share| format!("{share:.2}%"))) } }
}

fn loop_heading(found: Row) -> String {
    let figure = |name, words| {
        found
            .number(name)
            .map(|value| format!("{}{words}", decimal(value)))
    };
    let figures = [
        figure("share_percent", "% of lifetime"),
        figure("iterations_per_wave", " iterations a wave"),
        figure("cycles_per_iteration", " cycles each"),
    ];
    format!(
        "Loop: {}",
        figures.into_iter().flatten().collect::<Vec<_>>().join(", ")
    )
}

fn gap() -> Markup {
    html! { tr.gap { td colspan="5" { "⋯" } } }
}
