//! The report: one HTML file that needs nothing else, and stays small whatever the dataset.
//!
//! Each part is given its room in bytes, and says on the page what it left out to stay within it.

mod capture;
mod charts;
mod comparison;
mod listing;
mod over_time;
mod palette;
mod plot;
mod series;
mod table;
mod words;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::words::{counted, shown};
use crate::analysis::SummaryOptions;
use crate::analysis::shared::screen::short;
use crate::catalog::Capture;
use crate::catalog::Catalog;
use crate::catalog::frames::rows;
use crate::schema::Table;
use crate::{Error, Result};

/// Of the 5 MB that a report stays under, what the pages may take. The rest is for the frame around them.
const PAGES_BYTES: usize = 4_900_000;
/// A page's headings and captions come on top of the room that its parts are given.
const CAPTIONS_BYTES: usize = 80_000;
const INDEX_BYTES: usize = 400_000;
const INDEX_ROWS: usize = 500;
/// Captures that get a page of their own.
const PAGES: usize = 8;
/// Even if users' text slipped through as markup, it could load nothing.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

pub struct Report {
    pub html: String,
    /// What the user should know before opening it.
    pub notes: Vec<String>,
}

impl Report {
    /// `baseline` selects the capture that the others are compared with.
    pub fn of(catalog: &Catalog, baseline: Option<&str>, options: &SummaryOptions) -> Result<Self> {
        let baseline = baseline
            .map(|text| the_baseline(catalog, text))
            .transpose()?;
        let mut traced = catalog.traced()?;
        if traced.is_empty() {
            return Err(catalog.nothing_traced());
        }
        traced.sort_by_key(|one| {
            (
                baseline
                    .as_ref()
                    .is_none_or(|baseline| baseline.id != one.id),
                !has_waves(one),
            )
        });
        let (paged, unpaged) = traced.split_at(PAGES.min(traced.len()));
        let mut notes = Vec::new();
        if !unpaged.is_empty() {
            let (paged, all) = (paged.len(), traced.len());
            notes.push(format!(
                "{paged} of {all} thread traces have a page; choose others with --capture"
            ));
        }

        if let others @ 1.. = catalog.captures()?.len() - traced.len() {
            notes.push(format!(
                "left out, with no traced wave or counter: {}",
                counted(others, "capture")
            ));
        }

        let mut pages = Vec::new();
        if traced.len() > 1 {
            let page = all_captures(catalog, &traced, baseline.as_ref(), options, &notes)?;
            pages.push(Page {
                anchor: "captures".to_owned(),
                label: "All captures".to_owned(),
                body: page,
            });
        }
        let labels = short(
            &paged
                .iter()
                .map(|capture| capture.name.as_str())
                .collect::<Vec<_>>(),
        );
        for (done, (capture, label)) in paged.iter().zip(labels).enumerate() {
            let left = PAGES_BYTES.saturating_sub(pages.iter().map(|page| page.body.0.len()).sum());
            let room = (left / (paged.len() - done)).saturating_sub(CAPTIONS_BYTES);
            let mut body = capture::page(catalog, capture, options, room)?;
            if body.0.len() > left {
                body = html! { p.note { "This page is left out for lack of room. Make a report of this capture alone." } };
            }
            let label = shown(label.trim_end_matches('/'), 40);
            pages.push(Page {
                anchor: format!("capture-{}", shown(&capture.id, 16)),
                label,
                body,
            });
        }
        let title = if let [only] = paged {
            shown(&only.name, 200)
        } else {
            counted(traced.len(), "capture")
        };
        Ok(Self {
            html: document(&title, &pages).0,
            notes,
        })
    }
}

struct Page {
    anchor: String,
    label: String,
    body: Markup,
}

fn has_waves(capture: &Capture) -> bool {
    capture.row_count(Table::Waves) > Some(0) && capture.row_count(Table::Code).is_some()
}

fn the_baseline(catalog: &Catalog, text: &str) -> Result<Capture> {
    let selected: Vec<_> = catalog
        .select(&[text])?
        .traced()?
        .into_iter()
        .filter(has_waves)
        .collect();
    match &selected[..] {
        [only] => Ok(only.clone()),
        _ => Err(Error::Usage(format!(
            "--baseline must select one capture with traced waves, and `{text}` selects {}; give its id",
            selected.len()
        ))),
    }
}

/// The list of `traced`, of which the first have pages, and the comparisons of those.
fn all_captures(
    catalog: &Catalog,
    traced: &[Capture],
    baseline: Option<&Capture>,
    options: &SummaryOptions,
    notes: &[String],
) -> Result<Markup> {
    let paged: Vec<_> = traced.iter().take(PAGES).collect();
    let overview = catalog
        .of(traced.iter().take(INDEX_ROWS).cloned().collect())
        .summary("overview", options)?;
    let kernel_of = |id: &str| {
        rows(&overview.frame)
            .find(|row| row.text("capture_id") == Some(id))?
            .text("kernel_name")
    };
    let comparable = paged
        .iter()
        .enumerate()
        .filter(|(_, capture)| has_waves(capture));
    let comparable: Vec<_> = comparable
        .map(|(at, capture)| (at, kernel_of(&capture.id)))
        .collect();
    // The baseline was sorted to the front.
    let pairs = comparison::pairs(&comparable, baseline.map(|_| 0));
    Ok(html! {
        .title { h1 { (counted(traced.len(), "thread trace")) } (capture::notes(notes.iter())) }
        (comparison::index(rows(&overview.frame), traced.len(), &paged, INDEX_BYTES))
        @for &(a, b) in &pairs { (comparison::comparison(catalog, [paged[a], paged[b]], options)?) }
        @if pairs.is_empty() {
            p.note { "No two of the captures with a page ran the same kernel. " code { "--baseline" } " compares any." }
        }
    })
}

fn document(title: &str, pages: &[Page]) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="generator" content={ "wavelake " (env!("CARGO_PKG_VERSION")) };
                link rel="icon" href="data:,";
                title { (title) " · wavelake" }
                style { (PreEscaped(palette::css())) (PreEscaped(plot::css())) (PreEscaped(include_str!("style.css"))) }
            }
            body {
                nav #top {
                    b { "wavelake" }
                    div { @for page in pages { a href={ "#" (page.anchor) } { (page.label) } } }
                    button #theme title="Light or dark" aria-label="Light or dark" { "◐" }
                }
                main {
                    @for page in pages { article id=(page.anchor) { (page.body) } }
                    footer.note {
                        "Summaries such as " code { "pipes" } ", their options and the rows left out are those of "
                        code { "wavelake query" } "."
                    }
                }
                script { (PreEscaped(include_str!("script.js"))) }
            }
        }
    }
}
