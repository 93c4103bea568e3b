//! The page of one capture. Its figures and tables are those of the summaries.

use std::collections::HashSet;

use maud::{Markup, html};
use polars::prelude::{IntoLazy, col};

use super::charts::charts;
use super::heading::heading;
use super::listing::CodeView;
use super::over_time::OverTime;
use super::table::Style::*;
use super::table::{ColumnSpec, table};
use super::words::notes;
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::facts::Coverage;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::catalog::{Catalog, StoredCapture};
use crate::render::summary_rows::OverviewRow;
use crate::schema::Table;

const ROWS: usize = 12;
/// The checks of `quality` are what the reader must know to trust the rest, so more of them are shown.
const CHECKS: usize = 30;
/// A longer listing makes a browser slow.
const LISTING_BYTES: usize = 2_000_000;

const SHARE: ColumnSpec = ("share_percent", "share of lifetime", Share);
const HITS: ColumnSpec = ("hits", "hits", Count);
const PER_HIT: ColumnSpec = ("cycles_per_hit", "cycles/hit", Decimal);
const STALL: ColumnSpec = ("stall_cycles", "stall cycles", Count);
const ADDRESS: ColumnSpec = ("address", "address", Address("code_id"));
const SOURCE: ColumnSpec = ("source", "source", Code);
const TEXT: ColumnSpec = ("text", "instruction", Code);

const HOTSPOTS: &[ColumnSpec] = &[
    ADDRESS,
    TEXT,
    SOURCE,
    HITS,
    PER_HIT,
    STALL,
    ("idle_cycles", "idle cycles", Count),
    SHARE,
];
const CLASSES: &[ColumnSpec] = &[("class", "class", Class), HITS, PER_HIT, SHARE];
const WAITS: &[ColumnSpec] = &[
    ADDRESS,
    TEXT,
    ("waits_for", "waits for", Code),
    HITS,
    PER_HIT,
    SHARE,
];
const LOOPS: &[ColumnSpec] = &[
    ("head_address", "head", Address("head_code_id")),
    ("tail_address", "tail", Address("tail_code_id")),
    SOURCE,
    ("depth", "depth", Count),
    ("iterations_per_wave", "iterations/wave", Decimal),
    ("cycles_per_iteration", "cycles/iteration", Decimal),
    ("matrix_wave_percent", "matrix % of a wave", Decimal),
    ("share_percent", "share of lifetime", Busy),
];
const PIPES: &[ColumnSpec] = &[
    ("unit", "unit", Class),
    HITS,
    ("nominal_percent", "nominal %", Decimal),
    ("busy_percent", "busy", Busy),
];
const COUNTERS: &[ColumnSpec] = &[
    ("counter", "counter", Code),
    ("counter_index", "index", Count),
    ("cus", "CUs", Count),
    ("samples", "samples", Count),
    ("total", "total", Count),
    ("busy_percent", "of busy cycles", Busy),
];
const WAVES: &[ColumnSpec] = &[
    ("wave_id", "wave", Count),
    ("se", "SE", Count),
    ("simd", "SIMD", Count),
    ("slot", "slot", Count),
    ("begin_cycle", "begin", Count),
    ("instruction_count", "instructions", Count),
    ("lifetime_cycles", "lifetime cycles", Count),
    ("from_median_percent", "% from median", Signed),
];
const QUALITY: &[ColumnSpec] = &[
    ("check", "check", Code),
    ("result", "result", Sentence),
    ("message", "finding", Sentence),
];

/// The plots and the listing share what the tables leave of `room`, in bytes.
pub fn page(
    catalog: &Catalog,
    capture: &StoredCapture,
    options: &SummaryOptions,
    room: usize,
) -> Result<Markup> {
    let catalog = &catalog.of(vec![capture.clone()]);
    let summary = |name| catalog.summary(name, options);
    let (overview, hotspots) = (summary("overview")?, summary("hotspots")?);
    let (lines, loops) = (summary("lines")?, summary("loops")?);
    let facts: &OverviewRow = &records(&overview.frame)?[0];
    let coverage: &Coverage = &records(&overview.frame)?[0];
    let mut counters = summary("counters")?;
    counters.frame = collect(counters.frame.lazy().filter(col("all_cus")))?;

    let mut cards = Cards::default();
    let heading = heading(capture, facts, coverage);
    let costs = html! {
        (cards.card("Hotspots", &hotspots, HOTSPOTS, ROWS)?)
        .pair {
            (cards.card("Classes", &summary("classes")?, CLASSES, 2 * ROWS)?)
            (cards.card("Execution units", &summary("pipes")?, PIPES, ROWS)?)
        }
    };
    let code_notes = cards.new_notes(&lines);
    let details = html! {
        (cards.card("Loops", &loops, LOOPS, ROWS)?)
        (cards.card("Waits", &summary("waits")?, WAITS, ROWS)?)
        (cards.card("Counters", &counters, COUNTERS, 2 * ROWS)?)
        (cards.card("Waves, outliers first", &summary("waves")?, WAVES, ROWS)?)
        (cards.card("What was traced", &summary("quality")?, QUALITY, CHECKS)?)
    };

    let used = [&heading, &costs, &code_notes, &details].map(|part| part.0.len());
    let room = room.saturating_sub(used.iter().sum());
    let sources = collect(catalog.table(Table::SourceFiles)?)?;
    let code = CodeView {
        instructions: records(&hotspots.frame)?,
        lines: records(&lines.frame)?,
        loops: records(&loops.frame)?,
        sources: records(&sources)?,
    };
    let listing = code.markup(LISTING_BYTES.min(room / 2));
    let series = OverTime::read(catalog, facts.cycles_per_iteration)?;
    let charts = charts(&series, &capture.id, room.saturating_sub(listing.0.len()))?;
    Ok(html! {
        (heading)
        @if series.engine_count > 0 { section { (charts) } }
        (costs)
        @if hotspots.frame.height() > 0 {
            section { header { h2 { "Code" } } (listing) (code_notes) }
        }
        (details)
    })
}

/// Makes a section of each answer. Several can have the same note, which a page shows once.
#[derive(Default)]
struct Cards {
    shown_notes: HashSet<String>,
}

impl Cards {
    fn card(
        &mut self,
        title: &str,
        answer: &Answer,
        columns: &[ColumnSpec],
        limit: usize,
    ) -> Result<Markup> {
        let table = table(&answer.frame, columns, limit)?;
        let notes = self.new_notes(answer);
        Ok(html! {
            @if answer.frame.height() > 0 || !notes.0.is_empty() {
                section { header { h2 { (title) } } (table) (notes) }
            }
        })
    }

    fn new_notes(&mut self, answer: &Answer) -> Markup {
        notes(
            answer
                .notes()
                .iter()
                .filter(|&note| self.shown_notes.insert(note.clone())),
        )
    }
}
