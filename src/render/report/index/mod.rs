//! The first page of a report on several captures: what changed, and a row for each.

mod lists;
mod trends;

use maud::{Markup, html};

use super::Context;
use super::comparison::Comparison;
use super::document::Page;
use super::history::History;
use super::inventory::Inventory;
use super::plan::Plan;
use super::sections::Card;
use super::words::{counted, notes};
use crate::Result;

pub fn page(
    context: &Context,
    inventory: &Inventory,
    plan: &Plan,
    history: &History,
    comparisons: &[Comparison],
    report_notes: &[String],
) -> Result<Page> {
    let traces = plan.pages.iter().filter(|entry| entry.is_trace()).count();
    let body = html! {
        .title {
            h1 { (counted(inventory.total, "capture")) }
            (notes(report_notes.iter()))
        }
        (trends::sections(history, comparisons))
        (verdicts(comparisons))
        (lists::sections(context, inventory, plan, history.order_key())?)
        @if comparisons.is_empty() && traces > 1 {
            p.note {
                "No two traces with a page are known to have run the same kernel. "
                code { "--baseline" } " compares any."
            }
        }
    };
    Ok(Page {
        anchor: "captures".to_owned(),
        label: "Overview".to_owned(),
        body,
    })
}

fn verdicts(comparisons: &[Comparison]) -> Markup {
    let body = html! {
        @for comparison in comparisons {
            a class={ "verdict " (comparison.verdict.tone) } href={ "#" (comparison.page.anchor) } {
                b { (comparison.verdict.sentence) }
                span { (comparison.subject) }
            }
        }
    };
    Card::of("", "Comparisons")
        .named("comparisons")
        .section(body)
}
