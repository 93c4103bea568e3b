//! Both sides' executed code next to each other, in the order of the program.

use maud::{Markup, html};
use serde::Deserialize;

use super::super::links::Links;
use super::super::sections::Card;
use super::super::table::{change_bar, fitting, gap};
use super::super::words::{address, counted, decimal, grouped, or_missing, shown, signed};

const TEXT_CHARACTERS: usize = 120;
const SAME: &str = "same";
const STATUSES: [&str; 6] = ["dearer", "cheaper", "moved", "added", "removed", SAME];

const ALIGNED: Card = Card::of("compare --level instruction", "Aligned code")
    .named("aligned")
    .about("cycles in one wave; registers, branch targets and wait counts may differ in a pair");

/// A row of `compare --level instruction`.
#[derive(Deserialize)]
pub struct AlignedRow<'a> {
    status: &'a str,
    change_cycles_per_wave: f64,
    a_code_id: Option<i64>,
    a_address: Option<i64>,
    a_text: Option<&'a str>,
    a_cycles_per_wave: Option<f64>,
    b_code_id: Option<i64>,
    b_address: Option<i64>,
    b_text: Option<&'a str>,
    b_cycles_per_wave: Option<f64>,
    class: Option<&'a str>,
}

/// The rows take at most `room` bytes. Those that changed most are kept first.
pub fn section(rows: &[AlignedRow], links: [&Links; 2], room: usize) -> Markup {
    let size = |position: usize| rows[position].change_cycles_per_wave.abs();
    let mut by_change: Vec<_> = (0..rows.len()).collect();
    by_change.sort_by(|&a, &b| size(b).total_cmp(&size(a)));
    let Some(largest) = by_change.first().map(|&position| size(position)) else {
        return html! {};
    };
    let with_markup = |position| (position, row(&rows[position], links, largest));
    let kept = fitting(by_change.into_iter().map(with_markup), room);
    let left_out = rows.len() - kept.len();

    ALIGNED.section(html! {
        .legend { @for status in STATUSES { (count(rows, status)) } }
        .scroll.aligned tabindex="0" aria-label="Aligned code" { table {
            thead { tr {
                th { "B − A" } th.text { "status" }
                @for side in ["A", "B"] { th { (side) } th { "cycles" } th.text { "instruction" } }
            } }
            tbody {
                @for (&position, row) in &kept {
                    @if position > 0 && !kept.contains_key(&(position - 1)) { (gap()) }
                    (row)
                }
            }
        } }
        @if left_out > 0 {
            p.note { "Left out: " (counted(left_out, "row")) ", those that changed least." }
        }
    })
}

fn count(rows: &[AlignedRow], status: &str) -> Markup {
    let count = rows.iter().filter(|row| row.status == status).count();
    html! { @if count > 0 { span class=(status) { i {} (grouped(count as i64)) " " (status) } } }
}

fn row(row: &AlignedRow, links: [&Links; 2], largest: f64) -> Markup {
    let status = Some(row.status).filter(|&status| status != SAME);
    let change = row.change_cycles_per_wave;
    let sides = [
        (
            row.a_code_id,
            row.a_address,
            row.a_cycles_per_wave,
            row.a_text,
        ),
        (
            row.b_code_id,
            row.b_address,
            row.b_cycles_per_wave,
            row.b_text,
        ),
    ];
    html! {
        tr class=[status] {
            td { (signed(change)) (change_bar(change, largest)) }
            td { (status.unwrap_or_default()) }
            @for ((code_id, at, cycles, text), links) in sides.into_iter().zip(links) {
                @if let Some(id) = code_id {
                    td { a href=(links.with("code", id)) { (or_missing(at.map(address))) } }
                    td { (or_missing(cycles.map(decimal))) }
                    td.text { (shown(text.or(row.class).unwrap_or("").trim(), TEXT_CHARACTERS)) }
                } @else {
                    td colspan="3" {}
                }
            }
        }
    }
}
