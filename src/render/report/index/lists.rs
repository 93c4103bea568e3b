//! The lists of thread traces and of runs. A row leads to its page, or gives the command for one.

use maud::{Markup, html};

use super::super::Context;
use super::super::inventory::{Contents, Entry, Inventory};
use super::super::links::anchor;
use super::super::plan::Plan;
use super::super::run::CONTENTS;
use super::super::sections::partial_tag;
use super::super::table::sortable;
use super::super::trace::state_bar;
use super::super::words::{counted, decimal, grouped, kernel, or_missing, shown};
use crate::Result;
use crate::catalog::records::records;
use crate::render::summary_rows::OverviewRow;
use crate::schema::Table;

const LISTS_BYTES: usize = 1_300_000;

/// Those with a page come first, and then as many as fit.
pub fn sections(
    context: &Context,
    inventory: &Inventory,
    plan: &Plan,
    order_key: Option<&str>,
) -> Result<Markup> {
    let others = inventory
        .entries
        .iter()
        .filter(|entry| !plan.has_page(entry));
    let listed_runs = || inventory.entries.iter().filter(|entry| !entry.is_trace());
    let has_rows = |&(table, _): &(Table, _)| listed_runs().any(|run| run.capture.has_rows(table));
    let tables = CONTENTS.map(|(table, heading, _)| (table, heading));
    let (tables, headings): (Vec<_>, Vec<_>) = tables.into_iter().filter(has_rows).unzip();
    let (mut traces, mut runs, mut bytes) = (Vec::new(), Vec::new(), 0);
    for entry in plan.pages.iter().copied().chain(others) {
        let (list, figures) = match &entry.contents {
            Contents::Trace { overview } => (&mut traces, trace_cells(&records(overview)?[0])),
            Contents::Run | Contents::Empty => (&mut runs, run_cells(entry, &tables)),
        };
        let row = row(entry, plan.has_page(entry), order_key.is_some(), figures);
        bytes += row.0.len();
        if bytes > LISTS_BYTES {
            break;
        }
        list.push(row);
    }

    let first_headings = html! {
        th.text { "capture" }
        @if let Some(key) = order_key { th.text { (shown(key, 40)) } }
    };
    let trace_headings = html! {
        (first_headings) th.text { "kernel" } th.text { "GPU" } th { "waves" } th { "span cycles" }
        th { "cycles/iteration" } th.text { "limiter" } th.text { "wave states" }
    };
    let run_headings = html! { (first_headings) @for heading in headings { th { (heading) } } };
    let left_out = inventory.total - traces.len() - runs.len();
    let command = format!("wavelake report {} --capture", context.dataset);
    Ok(html! {
        (list("traces", "Thread traces", trace_headings, &traces, &command))
        (list("runs", "Runs and other captures", run_headings, &runs, &command))
        @if left_out > 0 {
            p.note { "Left out of these lists: " (counted(left_out, "capture")) "." }
        }
    })
}

/// script/tables.js adds a row's id to `command`.
fn list(name: &str, title: &str, headings: Markup, rows: &[Markup], command: &str) -> Markup {
    html! {
        @if !rows.is_empty() {
            section.captures data-part=(name) data-command=(command) {
                header {
                    h2 { (title) }
                    span.about role="status" {}
                    input type="search" placeholder="Filter" aria-label={ "Filter: " (title) };
                }
                (sortable(headings, html! { @for row in rows { (row) } }))
            }
        }
    }
}

fn row(entry: &Entry, has_page: bool, has_order: bool, figures: Markup) -> Markup {
    let (capture, name) = (&entry.capture, shown(&entry.capture.name, 120));
    html! {
        tr {
            td.text.name {
                @if has_page { a href={ "#" (anchor(capture)) } { (name) } } @else { (name) }
                " " (partial_tag(capture))
                small {
                    (shown(&capture.id, 40))
                    @if entry.is_empty() {
                        " · nothing to show"
                    } @else if !has_page {
                        " " button value=(capture.id) { "command" }
                    }
                }
            }
            @if has_order {
                td.text { (or_missing(entry.when.as_ref().map(|when| shown(when, 40)))) }
            }
            (figures)
        }
    }
}

fn trace_cells(facts: &OverviewRow) -> Markup {
    html! {
        td.text { code { (or_missing(facts.kernel_name.map(|name| kernel(Some(name), 60)))) } }
        td.text { (or_missing(facts.gpu().map(|gpu| shown(&gpu, 20)))) }
        td { (or_missing(facts.waves.map(grouped))) }
        td { (or_missing(facts.span_cycles.map(grouped))) }
        td { (or_missing(facts.cycles_per_iteration.map(decimal))) }
        td.text { (or_missing(facts.limiter.map(|text| shown(text, 40)))) }
        td { (state_bar(facts)) }
    }
}

fn run_cells(entry: &Entry, tables: &[Table]) -> Markup {
    let rows = |table| {
        entry
            .capture
            .row_count(table)
            .map(|rows| grouped(rows as i64))
    };
    html! { @for &table in tables { td { (or_missing(rows(table))) } } }
}
