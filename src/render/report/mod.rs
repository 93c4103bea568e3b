//! The report: one HTML file that needs nothing else, and stays small whatever the dataset.
//!
//! Text and tables are written here. The plots are written as data, which the files in script/ draw.
//! Each part is given its room in bytes, and says on the page what it left out to stay within it.

mod comparison;
mod document;
mod history;
mod index;
mod inventory;
mod links;
mod palette;
mod plan;
mod plot;
mod run;
mod sections;
mod table;
mod trace;
mod words;

use self::document::{Page, document};
use self::history::History;
use self::inventory::{Contents, Entry, Inventory};
use self::links::{Links, anchor};
use self::plan::Plan;
use self::sections::lack_of_room;
use self::words::{counted, shown};
use super::names::short_names;
use crate::analysis::options::SummaryOptions;
use crate::catalog::{Catalog, StoredCapture};
use crate::{Error, Result};

/// What the pages may take of the 5 MB that a report stays under. The rest is for their frame.
const PAGES_BYTES: usize = 4_880_000;
/// A page's headings and captions come on top of the room that its parts are given.
const CAPTIONS_BYTES: usize = 30_000;

/// Options of [`Catalog::report`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReportOptions {
    /// The id or name of the capture to compare the others with. By default each is compared with
    /// the earliest, or else the slowest, that ran the same kernel.
    pub baseline: Option<String>,
    /// Nominal cycles by mnemonic, in place of the built-in ones.
    pub matrix_cycles: Vec<(String, i64)>,
    /// The label that puts the captures in order, for trends and regressions. It is `date` by default.
    pub order_by: Option<String>,
    /// The labels whose values each get a trend of their own.
    pub by: Vec<String>,
    /// What the commands on the page call the dataset. By default it is `DATASET`.
    pub dataset: Option<String>,
}

/// An HTML report with findings, plots, annotated code, comparisons and trends.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The whole file, which loads nothing else.
    pub html: String,
    /// What the user should know before opening it.
    pub notes: Vec<String>,
}

impl Catalog {
    /// Makes the report on the selected thread traces and runs.
    pub fn report(&self, options: &ReportOptions) -> Result<Report> {
        self.ask(|| report(self, options))
    }
}

/// What all pages are made from.
struct Context<'a> {
    catalog: &'a Catalog,
    options: SummaryOptions,
    dataset: &'a str,
}

impl<'a> Context<'a> {
    fn new(catalog: &'a Catalog, options: &'a ReportOptions) -> Self {
        // Any other location would need quoting, or can hold a password.
        let is_plain = |c: char| c.is_alphanumeric() || "/._-+=:,".contains(c);
        let dataset = options.dataset.as_deref();
        let dataset = dataset.filter(|text| text.chars().all(is_plain) && !text.starts_with('-'));
        Self {
            catalog,
            options: SummaryOptions {
                matrix_cycles: options.matrix_cycles.clone(),
                ..SummaryOptions::default()
            },
            dataset: dataset.unwrap_or("DATASET"),
        }
    }

    /// Such as `wavelake report lake --capture 9b6b0145bf608d95`.
    fn command(&self, subcommand: &str, capture: &StoredCapture) -> String {
        format!(
            "wavelake {subcommand} {} --capture {}",
            self.dataset, capture.id
        )
    }
}

fn report(catalog: &Catalog, options: &ReportOptions) -> Result<Report> {
    let context = &Context::new(catalog, options);
    let baseline = options.baseline.as_deref();
    let baseline = baseline
        .map(|text| baseline_id(catalog, text))
        .transpose()?;
    let history = History::read(context, options)?;
    let mut wanted = Vec::from_iter(baseline.as_deref());
    wanted.extend(history.regressed_pairs().flatten());
    let inventory = Inventory::read(context, history.order_key(), &wanted)?;
    let plan = Plan::new(&inventory, baseline.as_deref(), &history);
    let Some(first) = plan.pages.first() else {
        return Err(catalog.nothing_traced());
    };

    let mut notes = Vec::new();
    if plan.pages.len() < inventory.worth_a_page() {
        let (paged, all) = (plan.pages.len(), inventory.total);
        notes.push(format!(
            "{paged} of {all} captures have a page; choose others with --capture"
        ));
    }
    notes.extend(catalog.omissions()?);

    let paged = with_labels(&plan.pages);
    let comparisons = comparison::compare(context, &plan.pairs, &paged, &mut notes)?;
    let mut pages = Vec::new();
    if plan.needs_index(&inventory) {
        pages.push(index::page(
            context,
            &inventory,
            &plan,
            &history,
            &comparisons,
            &notes,
        )?);
    }
    let title = match pages[..] {
        [] => shown(&first.capture.name, 200),
        _ => counted(inventory.total, "capture"),
    };
    let comparisons: Vec<_> = comparisons.into_iter().map(|one| one.page).collect();
    let used = pages.iter().chain(&comparisons).map(Page::size).sum();
    let room = PAGES_BYTES.saturating_sub(used);
    pages.extend(capture_pages(context, paged, room)?);
    pages.extend(comparisons);
    Ok(Report {
        html: document(&title, &pages).0,
        notes,
    })
}

fn baseline_id(catalog: &Catalog, text: &str) -> Result<String> {
    let mut found = catalog.traces_named(text)?;
    if found.is_empty() {
        found = catalog.select(&[text])?.captures()?.to_vec();
        found.retain(inventory::has_kernel_times);
    }
    match &found[..] {
        [only] => Ok(only.id.clone()),
        all => Err(Error::Usage(format!(
            "--baseline must select one capture with traced waves or kernel times, and `{text}` \
            selects {}; give its id",
            all.len()
        ))),
    }
}

/// A capture that gets a page.
struct Paged<'a> {
    entry: &'a Entry,
    /// As much of its name as tells it from the others.
    label: String,
    links: Links,
}

fn with_labels<'a>(entries: &[&'a Entry]) -> Vec<Paged<'a>> {
    let names = Vec::from_iter(entries.iter().map(|entry| entry.capture.name.as_str()));
    let paged = |(&entry, label): (&&'a Entry, String)| Paged {
        entry,
        label: shown(label.trim_end_matches('/'), 40),
        links: Links::to(&entry.capture),
    };
    entries.iter().zip(short_names(&names)).map(paged).collect()
}

/// Each page gets an equal share of what those before it have left of `room`.
fn capture_pages(context: &Context, paged: Vec<Paged>, mut room: usize) -> Result<Vec<Page>> {
    // The pages of runs come last and tend to be small, so they are made first.
    let mut pages = Vec::new();
    for (position, paged) in paged.into_iter().enumerate().rev() {
        let (entry, label, links) = (paged.entry, paged.label, paged.links);
        let share = (room / (position + 1)).saturating_sub(CAPTIONS_BYTES);
        let capture = &entry.capture;
        let mut body = match &entry.contents {
            Contents::Trace { overview } => trace::page(context, capture, overview, links, share)?,
            _ => run::page(context, capture, links, share)?,
        };
        if body.0.len() > room {
            body = lack_of_room("this page");
        }
        room = room.saturating_sub(body.0.len());
        pages.push(Page {
            anchor: anchor(capture),
            label,
            body,
        });
    }
    pages.reverse();
    Ok(pages)
}
