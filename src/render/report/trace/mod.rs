//! The page of one thread trace. Its figures and tables are those of the summaries.

mod cards;
mod charts;
mod close_up;
mod findings;
mod heading;
mod listing;
mod over_time;
mod source;
mod state_counts;
mod wave_charts;
mod waves;

use std::panic::resume_unwind;
use std::thread;

use maud::{Markup, html};
use polars::prelude::{DataFrame, IntoLazy, col};

pub use self::cards::QUALITY;
use self::charts::Charts;
use self::close_up::MainLoop;
use self::findings::findings;
use self::heading::heading;
pub use self::heading::state_bar;
use self::listing::Listing;
use self::source::{LineRow, costliest_files, source};
use super::Context;
use super::links::Links;
use super::sections::{Card, Cards, size};
use crate::Result;
use crate::analysis::Answer;
use crate::analysis::causes::explain;
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::facts::Coverage;
use crate::catalog::engine::collect;
use crate::catalog::records::records;
use crate::catalog::{Catalog, StoredCapture};
use crate::render::summary_rows::{LoopRow, OverviewRow};
use crate::schema::Table;

/// A longer listing makes a browser slow.
const LISTING_BYTES: usize = 2_000_000;
/// Text and plots each scan a large table, side by side up to this many instructions. Longer scans
/// fill the engine's queues, and two at once would double the memory.
const MOST_SIDE_BY_SIDE: u64 = 1_500_000;

/// `overview` is the capture's row of that summary. The plots get what the text leaves of `room`,
/// in bytes.
pub fn page(
    context: &Context,
    capture: &StoredCapture,
    overview: &DataFrame,
    links: Links,
    room: usize,
) -> Result<Markup> {
    let (catalog, options) = (&context.catalog.of(vec![capture.clone()]), &context.options);
    let facts: &OverviewRow = &records(overview)?[0];
    let heading = heading(capture, facts, &records::<Coverage>(overview)?[0]);
    let loops = catalog.summary("loops", options)?;
    let main_loop = main_loop(facts, &records(&loops.frame)?);
    let export = context.command("export", capture);

    let read_text = || text(catalog, options, &loops, links, room);
    let read_charts = || Charts::read(catalog, capture, main_loop, &export);
    let (text, charts) = if capture.row_count(Table::Instructions) > Some(MOST_SIDE_BY_SIDE) {
        (read_text()?, read_charts()?)
    } else {
        thread::scope(|scope| -> Result<_> {
            let charts = scope.spawn(read_charts);
            let (text, charts) = (read_text(), charts.join());
            Ok((text?, charts.unwrap_or_else(|panic| resume_unwind(panic))?))
        })?
    };
    let used = size(&[&heading, &text.findings, &text.code, &text.tables]);
    let charts = charts.markup(room.saturating_sub(used));
    Ok(html! { (heading) (text.findings) (text.code) (charts) (text.tables) })
}

/// The parts that show summaries.
struct Text {
    findings: Markup,
    code: Markup,
    tables: Markup,
}

/// The code gets half of what the tables leave of `room`.
fn text(
    catalog: &Catalog,
    options: &SummaryOptions,
    loops: &Answer,
    links: Links,
    room: usize,
) -> Result<Text> {
    let causes = explain(catalog, options)?;
    let hotspots = catalog.summary("hotspots", options)?;
    let (loop_rows, lines): (Vec<LoopRow>, Vec<LineRow>) =
        (records(&loops.frame)?, records(&causes.lines.frame)?);

    let links = &links.with_files(costliest_files(&lines));
    let mut cards = Cards::new(vec![links], room);
    let findings = findings(&causes.findings, links, cards.new_notes(&causes.findings))?;
    let tables = html! {
        (cards.card(&cards::BLAME, &causes.blame)?)
        (cards.card(&cards::BARRIERS, &causes.barriers)?)
        (cards.card(&cards::WAITS, &catalog.summary("waits", options)?)?)
        (cards.card(&cards::HOTSPOTS, &hotspots)?)
        (cards.card(&cards::LINES, &causes.lines)?)
        (cards.card(&cards::LOOPS, loops)?)
        (whole_kernel_tables(&mut cards, catalog, options)?)
    };
    let code_room = LISTING_BYTES.min(room.saturating_sub(size(&[&findings, &tables])) / 2);

    let mut with_producers = options.clone();
    with_producers.producers = true;
    let listing = Listing::new(
        records(&hotspots.frame)?,
        &loop_rows,
        &records(&catalog.summary("waits", &with_producers)?.frame)?,
        &records(&causes.blame.frame)?,
        links,
    );
    let code = match hotspots.frame.height() {
        0 => html! {},
        _ => code(catalog, &listing, &lines, links, code_room)?,
    };
    Ok(Text {
        findings,
        code,
        tables,
    })
}

fn whole_kernel_tables(
    cards: &mut Cards,
    catalog: &Catalog,
    options: &SummaryOptions,
) -> Result<Markup> {
    let of = |card: &Card| catalog.summary(card.summary, options);
    let mut pipes = of(&cards::PIPES)?;
    let busy = col("nominal_percent").fill_null(col("busy_percent"));
    pipes.frame = collect(pipes.frame.lazy().with_column(busy.alias(cards::UNIT_BUSY)))?;
    let mut counters = of(&cards::COUNTERS)?;
    counters.frame = collect(counters.frame.lazy().filter(col("all_cus")))?;
    Ok(html! {
        .pair {
            (cards.card(&cards::CLASSES, &of(&cards::CLASSES)?)?)
            (cards.card(&cards::OPCODES, &of(&cards::OPCODES)?)?)
        }
        .pair {
            (cards.card(&cards::PIPES, &pipes)?)
            @if counters.frame.height() > 0 { (cards.card(&cards::COUNTERS, &counters)?) }
        }
        (cards.card(&cards::OCCUPANCY, &of(&cards::OCCUPANCY)?)?)
        (cards.card(&cards::WAVES, &of(&cards::WAVES)?)?)
        (cards.card(&QUALITY, &of(&QUALITY)?)?)
    })
}

/// The instructions beside their source, in at most `room` bytes.
fn code(
    catalog: &Catalog,
    listing: &Listing,
    lines: &[LineRow],
    links: &Links,
    room: usize,
) -> Result<Markup> {
    let saved = collect(catalog.table(Table::SourceFiles)?)?;
    let source = source(lines, &records(&saved)?, links, room / 3);
    let instructions = listing.markup(room.saturating_sub(size(&[&source])));
    Ok(html! {
        section.code data-part="code" {
            header {
                h2 { "Code" }
                span.about {
                    "the instructions that ran, with their share of wave lifetime; "
                    "the red part of a bar is stall"
                }
            }
            .inspector role="status" {}
            .listing { (instructions) (source) }
        }
    })
}

/// The loop whose figures `overview` gives.
fn main_loop(facts: &OverviewRow, loops: &[LoopRow]) -> MainLoop {
    let figures = (facts.cycles_per_iteration, facts.iterations_per_wave);
    let is_main = |one: &&LoopRow| (one.cycles_per_iteration, one.iterations_per_wave) == figures;
    MainLoop {
        head_code_id: loops.iter().find(is_main).and_then(|one| one.head_code_id),
        cycles_per_iteration: facts.cycles_per_iteration,
    }
}
