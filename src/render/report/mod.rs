//! The report: one HTML file that needs nothing else, and stays small whatever the dataset.
//!
//! Each part is given its room in bytes, and says on the page what it left out to stay within it.

mod capture_page;
mod charts;
mod heading;
mod index_page;
mod listing;
mod over_time;
mod palette;
mod plot;
mod series;
mod table;
mod words;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::index_page::IndexPage;
use self::words::{counted, shown};
use super::names::short_names;
use crate::analysis::options::SummaryOptions;
use crate::catalog::{Catalog, StoredCapture};
use crate::{Error, Result};

/// What the pages may take of the 5 MB that a report stays under. The rest is for their frame.
const PAGES_BYTES: usize = 4_900_000;
/// A page's headings and captions come on top of the room that its parts are given.
const CAPTIONS_BYTES: usize = 80_000;
/// The most captures that get a page of their own.
const PAGES: usize = 8;
/// Even if users' text slipped through as markup, it could load nothing.
const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// Options of [`Catalog::report`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReportOptions {
    /// The id or name of the capture to compare the others with. By default each is compared with
    /// the first that ran the same kernel.
    pub baseline: Option<String>,
    /// Nominal cycles by mnemonic, in place of the built-in ones.
    pub matrix_cycles: Vec<(String, i64)>,
}

/// An HTML report with plots, annotated code and comparisons.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The whole file, which loads nothing else.
    pub html: String,
    /// What the user should know before opening it.
    pub notes: Vec<String>,
}

impl Catalog {
    /// Makes the report on the selected thread traces.
    pub fn report(&self, options: &ReportOptions) -> Result<Report> {
        self.ask(|| report(self, options))
    }
}

struct Page {
    anchor: String,
    label: String,
    body: Markup,
}

fn report(catalog: &Catalog, options: &ReportOptions) -> Result<Report> {
    let traces = traces_in_order(catalog, options.baseline.as_deref())?;
    let paged = &traces[..PAGES.min(traces.len())];
    let mut notes = Vec::new();
    if paged.len() < traces.len() {
        let (paged, all) = (paged.len(), traces.len());
        notes.push(format!(
            "{paged} of {all} thread traces have a page; choose others with --capture"
        ));
    }
    if let others @ 1.. = catalog.captures()?.len() - traces.len() {
        let others = counted(others, "capture");
        notes.push(format!(
            "left out, with no traced wave or counter: {others}"
        ));
    }
    notes.extend(catalog.omissions()?);

    let has_baseline = options.baseline.is_some();
    let options = &SummaryOptions {
        matrix_cycles: options.matrix_cycles.clone(),
        ..SummaryOptions::default()
    };
    let mut pages = Vec::new();
    if traces.len() > 1 {
        let index = IndexPage {
            catalog,
            options,
            traces: &traces,
            paged,
            has_baseline,
        };
        pages.push(Page {
            anchor: "captures".to_owned(),
            label: "All captures".to_owned(),
            body: index.markup(&notes)?,
        });
    }
    add_capture_pages(&mut pages, catalog, paged, options)?;
    let title = match paged {
        [only] => shown(&only.name, 200),
        _ => counted(traces.len(), "capture"),
    };
    Ok(Report {
        html: document(&title, &pages).0,
        notes,
    })
}

/// The baseline first, then the traces that have waves, then the others.
fn traces_in_order(catalog: &Catalog, baseline: Option<&str>) -> Result<Vec<StoredCapture>> {
    let baseline_id = baseline
        .map(|text| baseline_id(catalog, text))
        .transpose()?;
    let mut traces = catalog.traced()?;
    if traces.is_empty() {
        return Err(catalog.nothing_traced());
    }
    traces.sort_by_key(|one| {
        (
            baseline_id.as_ref() != Some(&one.id),
            !one.has_waves_and_code(),
        )
    });
    Ok(traces)
}

fn baseline_id(catalog: &Catalog, text: &str) -> Result<String> {
    match &catalog.traces_named(text)?[..] {
        [only] => Ok(only.id.clone()),
        all => Err(Error::Usage(format!(
            "--baseline must select one capture with traced waves, and `{text}` selects {}; give \
            its id",
            all.len()
        ))),
    }
}

/// Each page gets an equal share of the room that those before it have left.
fn add_capture_pages(
    pages: &mut Vec<Page>,
    catalog: &Catalog,
    captures: &[StoredCapture],
    options: &SummaryOptions,
) -> Result<()> {
    let names: Vec<_> = captures
        .iter()
        .map(|capture| capture.name.as_str())
        .collect();
    for (done, (capture, label)) in captures.iter().zip(short_names(&names)).enumerate() {
        let left = PAGES_BYTES.saturating_sub(pages.iter().map(|page| page.body.0.len()).sum());
        let room = (left / (captures.len() - done)).saturating_sub(CAPTIONS_BYTES);
        let mut body = capture_page::page(catalog, capture, options, room)?;
        if body.0.len() > left {
            body = html! { p.note {
                "This page is left out for lack of room. Make a report of this capture alone."
            } };
        }
        pages.push(Page {
            anchor: format!("capture-{}", shown(&capture.id, 16)),
            label: shown(label.trim_end_matches('/'), 40),
            body,
        });
    }
    Ok(())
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
                style {
                    (PreEscaped(palette::css()))
                    (PreEscaped(plot::css()))
                    (PreEscaped(include_str!("style.css")))
                }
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
                        "Summaries such as " code { "pipes" }
                        ", their options and the rows left out are those of "
                        code { "wavelake query" } "."
                    }
                }
                script { (PreEscaped(include_str!("script.js"))) }
            }
        }
    }
}
