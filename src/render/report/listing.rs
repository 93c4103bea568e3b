//! The executed instructions beside their source, each line with its cost.

use std::cmp::Reverse;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use maud::{Markup, html};
use serde::Deserialize;

use super::palette::{FAMILIES, family};
use super::table::width;
use super::words::{MISSING, counted, decimal, grouped, shown};
use crate::render::summary_rows::LoopRow;

/// If not all instructions fit, this many of the costliest are kept, and then the most frequent.
const COSTLIEST: usize = 200;
const LOOPS: usize = 40;
const FILES: usize = 40;
/// Loops are indented up to this depth.
const DEEPEST_LOOP: usize = 3;
/// Source lines before and after each that has a cost.
const CONTEXT: i64 = 8;
const LINE_CHARACTERS: usize = 200;
/// Set aside with each line, for the row that may stand for a gap before it.
const GAP_BYTES: usize = 80;

/// A row of `hotspots`.
#[derive(Deserialize)]
pub struct InstructionRow<'a> {
    code_id: Option<i64>,
    address: Option<i64>,
    text: Option<&'a str>,
    class: &'a str,
    source_file: Option<&'a str>,
    source_line: Option<i64>,
    hits: Option<i64>,
    cycles_per_hit: Option<f64>,
    share_percent: Option<f64>,
    stall_percent: Option<f64>,
}

/// A row of `lines`.
#[derive(Deserialize)]
pub struct LineRow<'a> {
    source_file: Option<&'a str>,
    source_line: Option<i64>,
    share_percent: Option<f64>,
    stall_percent: Option<f64>,
}

/// A row of the table `source_files`.
#[derive(Deserialize)]
pub struct SourceText<'a> {
    path: &'a str,
    content: Option<&'a str>,
}

/// A capture's code. Instructions and lines come costliest first.
pub struct CodeView<'a> {
    pub instructions: Vec<InstructionRow<'a>>,
    pub lines: Vec<LineRow<'a>>,
    pub loops: Vec<LoopRow<'a>>,
    pub sources: Vec<SourceText<'a>>,
}

/// A source line. The page's script matches instructions to lines by its text form.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct LineKey {
    /// The position among the files shown.
    file: usize,
    line: i64,
}

impl LineKey {
    fn new(files: &[&str], file: Option<&str>, line: Option<i64>) -> Option<Self> {
        let file = files.iter().position(|&shown| Some(shown) == file)?;
        Some(Self { file, line: line? })
    }

    fn text(self) -> String {
        format!("{}:{}", self.file, self.line)
    }
}

impl CodeView<'_> {
    /// The lines take at most `room` bytes.
    pub fn markup(&self, room: usize) -> Markup {
        let mut files: Vec<&str> = Vec::new();
        for file in self.lines.iter().filter_map(|line| line.source_file) {
            if files.len() < FILES && !files.contains(&file) {
                files.push(file);
            }
        }
        let source = if files.is_empty() {
            html! {}
        } else {
            self.source(&files, room / 3)
        };
        let isa = self.isa(&files, room.saturating_sub(source.0.len()));
        html! { .listing { (isa) (source) } }
    }

    fn isa(&self, files: &[&str], room: usize) -> Markup {
        let mut ranked: Vec<_> = self.instructions.iter().collect();
        let largest = ranked
            .first()
            .and_then(|row| row.share_percent)
            .unwrap_or(1.0);
        let costliest = COSTLIEST.min(ranked.len());
        ranked[costliest..].sort_by_key(|row| (Reverse(row.hits), row.code_id));
        // The row of unknown instructions has no id, and comes last.
        let rows = ranked.iter().map(|row| {
            (
                row.code_id.unwrap_or(i64::MAX),
                self.instruction(row, files, largest),
            )
        });
        let kept = fitting(rows, room);
        let ids: Vec<_> = kept.keys().copied().collect();
        let left_out = ranked.len() - kept.len();
        html! {
            .isa {
                .scroll { table {
                    thead { tr {
                        th { "address" } th { "hits" } th { "cycles/hit" } th { "share" }
                        th.text { "instruction" }
                    } }
                    tbody {
                        @for (at, (&id, row)) in kept.iter().enumerate() {
                            @if at > 0 && id - 1 > ids[at - 1] { (gap()) }
                            (row)
                        }
                    }
                } }
                p.note {
                    @if left_out > 0 {
                        "Left out: " (counted(left_out, "executed instruction"))
                        ", the cheaper ones that ran least often, "
                        "and those that the trace never shows."
                    } @else {
                        "Instructions that the trace never shows are left out."
                    }
                    " The red part of a bar is stall."
                }
            }
        }
    }

    /// An instruction's row, after the headings of the loops that begin with it.
    fn instruction(&self, row: &InstructionRow, files: &[&str], largest: f64) -> Markup {
        let id = row.code_id;
        let holds_it = |found: &&LoopRow| (found.head_code_id..=found.tail_code_id).contains(&id);
        let loops: Vec<_> = self.loops.iter().take(LOOPS).filter(holds_it).collect();
        let depth = Some(loops.len().min(DEEPEST_LOOP)).filter(|&depth| depth > 0);
        let line = LineKey::new(files, row.source_file, row.source_line).map(LineKey::text);
        html! {
            @for found in loops.iter().filter(|found| found.head_code_id == id) {
                tr."loop" { td colspan="5" { (loop_heading(found)) } }
            }
            tr data-code=[id] data-line=[line] data-depth=[depth] {
                td { (row.address.map_or(MISSING.to_owned(), |at| format!("{at:x}"))) }
                td { (row.hits.map_or(MISSING.to_owned(), grouped)) }
                td { (row.cycles_per_hit.map_or(MISSING.to_owned(), decimal)) }
                (share_cell(row.share_percent, row.stall_percent, largest))
                td.text {
                    i class={ "c-" (FAMILIES[family(row.class)].name) } {}
                    (shown(row.text.unwrap_or(row.class), LINE_CHARACTERS))
                }
            }
        }
    }

    /// The lines of a source file. There are none if its text was not saved.
    fn text_of(&self, file: &str) -> Vec<&str> {
        let source = self.sources.iter().find(|source| source.path == file);
        source
            .and_then(|source| source.content)
            .unwrap_or("")
            .lines()
            .collect()
    }

    fn source(&self, files: &[&str], room: usize) -> Markup {
        let texts: Vec<_> = files.iter().map(|file| self.text_of(file)).collect();
        let text_at = |key: LineKey| texts[key.file].get(usize::try_from(key.line - 1).ok()?);
        let with_key = |row| Some((key_of(row, files)?, row));
        let costly: Vec<_> = self.lines.iter().filter_map(with_key).collect();
        let cost_of: HashMap<_, _> = costly.iter().copied().collect();
        let largest = costly
            .first()
            .and_then(|(_, row)| row.share_percent)
            .unwrap_or(1.0);

        let row = |key: LineKey| {
            let cost = cost_of.get(&key);
            let markup = html! {
                tr data-line=[cost.map(|_| key.text())] {
                    td { (key.line) }
                    @match cost {
                        Some(row) => (share_cell(row.share_percent, row.stall_percent, largest)),
                        None => td {}
                    }
                    td.text { (shown(text_at(key).unwrap_or(&""), LINE_CHARACTERS)) }
                }
            };
            (key, markup)
        };
        let costly: Vec<_> = costly.iter().map(|&(key, _)| key).collect();
        let context = context_lines(&costly).filter(|&key| text_at(key).is_some());
        let kept = fitting(costly.iter().copied().chain(context).map(row), room);
        let keys: Vec<_> = kept.keys().copied().collect();
        let all = self
            .lines
            .iter()
            .filter(|row| row.source_line.is_some())
            .count();
        let left_out = all - keys.iter().filter(|key| cost_of.contains_key(key)).count();
        html! {
            .source {
                .scroll { table {
                    thead { tr { th { "line" } th { "share" } th.text { "source" } } }
                    tbody {
                        @for (at, (key, row)) in kept.iter().enumerate() {
                            @if at == 0 || keys[at - 1].file != key.file {
                                tr.file { td colspan="3" {
                                    (shown(files[key.file], LINE_CHARACTERS))
                                    @if texts[key.file].is_empty() { " (its text was not saved)" }
                                } }
                            } @else if key.line - 1 > keys[at - 1].line {
                                (gap())
                            }
                            (row)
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

fn key_of(row: &LineRow, files: &[&str]) -> Option<LineKey> {
    LineKey::new(files, row.source_file, row.source_line)
}

/// The lines around each of `keys`, nearest first.
fn context_lines(keys: &[LineKey]) -> impl Iterator<Item = LineKey> {
    (1..=CONTEXT).flat_map(move |distance| {
        let around = move |key: &LineKey| {
            [key.line - distance, key.line + distance].map(|line| LineKey { line, ..*key })
        };
        keys.iter().flat_map(around)
    })
}

/// The first of `rows` that fit in `room` bytes, in the order of their keys.
fn fitting<K: Ord>(
    rows: impl Iterator<Item = (K, Markup)>,
    mut room: usize,
) -> BTreeMap<K, Markup> {
    let mut kept = BTreeMap::new();
    for (key, row) in rows {
        if let Entry::Vacant(entry) = kept.entry(key) {
            let Some(left) = room.checked_sub(row.0.len() + GAP_BYTES) else {
                break;
            };
            room = left;
            entry.insert(row);
        }
    }
    kept
}

/// A share of wave lifetime, over a bar that is to scale with `largest` and shows the stall in it.
fn share_cell(share: Option<f64>, stall: Option<f64>, largest: f64) -> Markup {
    let [whole, stall] = [share, stall].map(|part| part.unwrap_or(0.0) / largest);
    let bar = (whole >= 0.005).then(|| format!("--w:{};--s:{}", width(whole), width(stall)));
    html! { td style=[bar] { (share.map_or(MISSING.to_owned(), |share| format!("{share:.2}%"))) } }
}

fn loop_heading(found: &LoopRow) -> String {
    let figures = [
        (found.share_percent, "% of lifetime"),
        (found.iterations_per_wave, " iterations a wave"),
        (found.cycles_per_iteration, " cycles each"),
    ];
    let known = figures.map(|(value, words)| Some(format!("{}{words}", decimal(value?))));
    format!(
        "Loop: {}",
        known.into_iter().flatten().collect::<Vec<_>>().join(", ")
    )
}

fn gap() -> Markup {
    html! { tr.gap { td colspan="5" { "⋯" } } }
}
