//! The executed instructions with their costs. script/listing.js reads the rows' attributes.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use maud::{Markup, html};
use serde::Deserialize;

use super::super::links::Links;
use super::super::palette::{class_colour, swatch};
use super::super::table::{fitting, gap, width};
use super::super::words::{address, counted, decimal, grouped, or_missing, shown};
use crate::render::summary_rows::LoopRow;

/// If not all instructions fit, this many of the costliest are kept before the most frequent.
const COSTLIEST: usize = 200;
const LOOPS: usize = 40;
/// Loops are indented up to this depth.
const DEEPEST_LOOP: usize = 3;
/// A load's blame is written beside it from this share of lifetime on.
const NOTABLE_PERCENT: f64 = 0.05;
pub const LINE_CHARACTERS: usize = 200;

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

/// A row of `waits --producers`.
#[derive(Deserialize)]
pub struct WaitRow {
    code_id: Option<i64>,
    producer_code_id: Option<i64>,
}

/// A row of `blame`.
#[derive(Deserialize)]
pub struct BlameRow {
    code_id: Option<i64>,
    share_percent: Option<f64>,
}

pub struct Listing<'a> {
    /// The costliest first.
    instructions: Vec<InstructionRow<'a>>,
    loops: &'a [LoopRow<'a>],
    /// What each wait waits for, by `code_id`.
    loads: HashMap<i64, Vec<i64>>,
    blamed_percent: HashMap<i64, f64>,
    links: &'a Links,
}

impl<'a> Listing<'a> {
    pub fn new(
        instructions: Vec<InstructionRow<'a>>,
        loops: &'a [LoopRow<'a>],
        waits: &[WaitRow],
        blame: &[BlameRow],
        links: &'a Links,
    ) -> Self {
        let mut loads = HashMap::<_, Vec<_>>::new();
        for (wait, load) in waits
            .iter()
            .filter_map(|row| row.code_id.zip(row.producer_code_id))
        {
            loads.entry(wait).or_default().push(load);
        }
        let blamed = blame
            .iter()
            .filter_map(|row| row.code_id.zip(row.share_percent));
        Self {
            instructions,
            loops: &loops[..LOOPS.min(loops.len())],
            loads,
            blamed_percent: blamed
                .filter(|&(_, share)| share >= NOTABLE_PERCENT)
                .collect(),
            links,
        }
    }

    /// The rows take at most `room` bytes.
    pub fn markup(&self, room: usize) -> Markup {
        let row = |rank: usize| {
            // The row of unknown instructions has no id, and comes last.
            let id = self.instructions[rank].code_id.unwrap_or(i64::MAX);
            (id, self.instruction(rank))
        };
        let kept = fitting(self.by_importance().into_iter().map(row), room);
        let ids: Vec<_> = kept.keys().copied().collect();
        let left_out = self.instructions.len() - kept.len();
        html! {
            .isa {
                .scroll tabindex="0" aria-label="Instructions" { table {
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
                @if left_out > 0 {
                    p.note {
                        "Left out: " (counted(left_out, "executed instruction"))
                        ", the cheaper ones that ran least often."
                    }
                }
            }
        }
    }

    /// The instructions' ranks: those that the page links to and their loads, then the costliest,
    /// then the most frequent.
    fn by_importance(&self) -> Vec<usize> {
        let ids = self.instructions.iter().filter_map(|row| row.code_id);
        let mut linked: HashSet<_> = ids.filter(|&id| self.links.leads_to(id)).collect();
        let loads = linked.iter().filter_map(|id| self.loads.get(id)).flatten();
        linked.extend(loads.copied().collect::<Vec<_>>());

        let mut ranks: Vec<_> = (0..self.instructions.len()).collect();
        ranks.sort_by_key(|&rank| {
            let row = &self.instructions[rank];
            let is_linked = row.code_id.is_some_and(|id| linked.contains(&id));
            (
                !is_linked,
                rank.min(COSTLIEST),
                Reverse(row.hits),
                row.code_id,
            )
        });
        ranks
    }

    /// An instruction's row, after the headings of the loops that begin with it.
    fn instruction(&self, rank: usize) -> Markup {
        let row = &self.instructions[rank];
        let id = row.code_id;
        let holds_it = |found: &&LoopRow| (found.head_code_id..=found.tail_code_id).contains(&id);
        let loops: Vec<_> = self.loops.iter().filter(holds_it).collect();
        let depth = Some(loops.len().min(DEEPEST_LOOP)).filter(|&depth| depth > 0);
        let line = self.links.line_key(row.source_file, row.source_line);
        let loads = id.and_then(|id| self.loads.get(&id));
        let loads = loads.map(|ids| Vec::from_iter(ids.iter().map(i64::to_string)).join(" "));
        let stall = row.stall_percent.filter(|&stall| stall >= 0.005);
        let largest = self.instructions[0].share_percent;
        html! {
            @for found in loops.iter().filter(|found| found.head_code_id == id) {
                tr."loop" { td colspan="5" { (loop_heading(found)) } }
            }
            tr data-code=(id.unwrap_or(-1)) data-rank=(rank) data-class=(shown(row.class, 40))
                data-line=[line] data-loads=[loads] data-depth=[depth]
                data-stall=[stall.map(|stall| format!("{stall:.2}%"))] {
                td { (or_missing(row.address.map(address))) }
                td { (or_missing(row.hits.map(grouped))) }
                td { (or_missing(row.cycles_per_hit.map(decimal))) }
                (share_cell(row.share_percent, row.stall_percent, largest))
                td.text {
                    (swatch(class_colour(row.class)))
                    (shown(row.text.unwrap_or(row.class).trim(), LINE_CHARACTERS))
                    @if let Some(&share) = id.and_then(|id| self.blamed_percent.get(&id)) {
                        mark { "blamed for " (decimal(share)) "%" }
                    }
                }
            }
        }
    }
}

/// A share of wave lifetime, over a bar that is to scale with `largest` and shows the stall in it.
pub fn share_cell(share: Option<f64>, stall: Option<f64>, largest: Option<f64>) -> Markup {
    let [whole, stall] = [share, stall].map(|part| part.unwrap_or(0.0) / largest.unwrap_or(1.0));
    let bar = (whole >= 0.005).then(|| format!("--w:{};--s:{}", width(whole), width(stall)));
    html! { td style=[bar] { (or_missing(share.map(|share| format!("{share:.2}%")))) } }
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
        Vec::from_iter(known.into_iter().flatten()).join(", ")
    )
}
