//! The page of one run: how busy the GPU was, and what the host did meanwhile.

mod cards;
mod timeline;
mod tracks;

use maud::{Markup, html};
use serde::Deserialize;

use self::timeline::Timeline;
use self::tracks::Tracks;
use super::Context;
use super::links::Links;
use super::sections::{Card, Cards, size, tile, title};
use super::trace::QUALITY;
use super::words::{decimal, duration, grouped, shown};
use crate::Result;
use crate::analysis::options::{Level, SummaryOptions};
use crate::catalog::records::records;
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;

/// Each table of a run, what its rows are called, and the card that sums them up.
pub const CONTENTS: [(Table, &str, Card); 8] = [
    (Table::Dispatches, "Kernels", cards::DISPATCHES),
    (Table::Ranges, "Ranges", cards::RANGES),
    (Table::ApiCalls, "API calls", cards::API_CALLS),
    (Table::MemoryCopies, "Copies", cards::COPIES),
    (Table::PcSamples, "PC samples", cards::SAMPLES),
    (Table::PcSampleTotals, "PC sample totals", cards::SAMPLES),
    (
        Table::DeviceCounters,
        "Counter values",
        cards::DEVICE_COUNTERS,
    ),
    (Table::StackSamples, "Call stacks", cards::STACKS),
];

/// A row of `timeline`.
#[derive(Deserialize)]
struct GpuRow<'a> {
    agent_id: i64,
    gpu: Option<&'a str>,
    span_ns: f64,
    busy_ns: f64,
    idle_ns: f64,
    busy_percent: Option<f64>,
    longest_gap_ns: Option<f64>,
}

/// The timeline gets what the tables leave of `room`, in bytes.
pub fn page(
    context: &Context,
    capture: &StoredCapture,
    links: Links,
    room: usize,
) -> Result<Markup> {
    let (catalog, options) = (&context.catalog.of(vec![capture.clone()]), &context.options);
    let timeline = Timeline::new(Tracks::read(catalog, capture)?);
    let origin = timeline.as_ref().map_or(0, |timeline| timeline.origin);
    let links = &links.with_origin(origin);
    let mut cards = Cards::new(vec![links], room);

    let gpus = catalog.summary("timeline", options)?;
    let heading = heading(capture, &records(&gpus.frame)?);
    let gpu_table =
        html! { (cards.table(&cards::TIMELINE, &gpus.frame)?) (cards.new_notes(&gpus)) };
    let tables = tables(&mut cards, catalog, capture, options)?;
    let room = room.saturating_sub(size(&[&heading, &gpu_table, &tables]));
    let plot = timeline.map(|timeline| timeline.markup(room));
    Ok(html! {
        (heading)
        (cards::TIMELINE.section(html! { (plot.unwrap_or_default()) (gpu_table) }))
        (tables)
    })
}

fn tables(
    cards: &mut Cards,
    catalog: &Catalog,
    capture: &StoredCapture,
    options: &SummaryOptions,
) -> Result<Markup> {
    let mut of_gaps = options.clone();
    of_gaps.level = Some(Level::Gap);
    let longest_gaps = catalog
        .summary("timeline", &of_gaps)?
        .frame
        .head(Some(cards.rows));
    Ok(html! {
        (cards::GAPS.section(cards.table(&cards::GAPS, &longest_gaps)?))
        @for (_, _, card) in CONTENTS.iter().filter(|(table, ..)| capture.has_rows(*table)) {
            (cards.card(card, &catalog.summary(card.summary, options)?)?)
        }
        (cards.card(&QUALITY, &catalog.summary(QUALITY.summary, options)?)?)
    })
}

/// Of several GPUs, it has the figures of the busiest.
fn heading(capture: &StoredCapture, gpus: &[GpuRow]) -> Markup {
    let busiest = gpus.iter().max_by(|a, b| a.busy_ns.total_cmp(&b.busy_ns));
    let name = capture.name.rsplit('/').next().unwrap_or_default();
    let target = busiest.and_then(|gpu| gpu.gpu).map(str::to_owned);
    html! {
        (title(&format!("Run {}", shown(name, 200)), capture, target))
        .tiles {
            @if let Some(gpu) = busiest {
                (tile(
                    &format!("GPU {} busy", gpu.agent_id),
                    gpu.busy_percent.map(|percent| format!("{}%", decimal(percent))),
                    Some(format!("{} of {}", duration(gpu.busy_ns), duration(gpu.span_ns))),
                ))
                (tile(
                    "Idle between kernels",
                    Some(duration(gpu.idle_ns)),
                    gpu.longest_gap_ns.map(|gap| format!("longest gap {}", duration(gap))),
                ))
            }
            @for (table, label, _) in &CONTENTS {
                @let rows = capture.row_count(*table).filter(|&rows| rows > 0);
                (tile(label, rows.map(|rows| grouped(rows as i64)), None))
            }
        }
    }
}
