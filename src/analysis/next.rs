//! The command that is worth running after a summary.

use super::answer::Answer;
use super::layout::{GroupName, Layout};
use crate::Result;
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;

/// The arguments of a further `wavelake query` on the same dataset and selection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NextCommand {
    /// The summary's name, then its operands and options.
    pub words: Vec<String>,
    /// The id of the one capture to run it on, in place of the selection.
    pub capture_id: Option<String>,
}

impl NextCommand {
    pub(crate) fn new(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            words: words.into_iter().map(Into::into).collect(),
            capture_id: None,
        }
    }

    pub(crate) fn on_capture(self, id: &str) -> Self {
        Self {
            capture_id: Some(id.to_owned()),
            ..self
        }
    }
}

/// A summary to go on with, and the table without whose rows it has nothing to say.
type Step = (&'static str, Table);

const OVERVIEW: Step = ("overview", Table::Captures);
const QUALITY: Step = ("quality", Table::Captures);
const HOTSPOTS: Step = ("hotspots", Table::Code);
const ISA: Step = ("isa", Table::Code);
const PIPES: Step = ("pipes", Table::Instructions);
const DISPATCHES: Step = ("dispatches", Table::Dispatches);

/// The steps that suit a summary's rows, the best first.
fn steps_after(summary: &str) -> &'static [Step] {
    match summary {
        "overview" => &[
            ("samples", Table::PcSampleTotals),
            HOTSPOTS,
            DISPATCHES,
            ("samples", Table::PcSamples),
            ("api-calls", Table::ApiCalls),
            QUALITY,
        ],
        "hotspots" | "lines" | "loops" | "blame" | "barriers" => &[ISA],
        "waits" => &[("blame", Table::Instructions), ISA],
        "isa" => &[("waits", Table::Waits), HOTSPOTS],
        "classes" => &[("opcodes", Table::Code)],
        "opcodes" | "states" | "waves" => &[HOTSPOTS],
        "exposed" | "counters" | "matrix-cycles" | "occupancy" => &[PIPES],
        "pipes" => &[("exposed", Table::Instructions)],
        "device-counters" | "stacks" | "ranges" | "samples" => &[DISPATCHES],
        "timeline" => &[("ranges", Table::Ranges), DISPATCHES],
        "api-calls" | "copies" => &[("timeline", Table::Dispatches)],
        _ => &[],
    }
}

/// The command after a summary that named none itself.
pub(super) fn usual(
    summary: &str,
    answer: &Answer,
    catalog: &Catalog,
) -> Result<Option<NextCommand>> {
    // Another program reads these lines.
    if matches!(answer.layout, Layout::FoldedStacks) {
        return Ok(None);
    }
    let steps = match answer.frame.height() {
        0 => &[QUALITY],
        _ => steps_after(summary),
    };
    let captures = catalog.captures()?;
    if let Layout::Comparison(details) = &answer.layout
        && let [Some(a), Some(b)] = details.sides.each_ref().map(|side| traced(side, captures))
    {
        return Ok(Some(NextCommand::new([
            "compare",
            a,
            b,
            "--level",
            "instruction",
        ])));
    }
    let leads_somewhere = |&&(name, table): &&Step| {
        name != summary && captures.iter().any(|capture| capture.has_rows(table))
    };
    let step = steps.iter().chain([&OVERVIEW]).find(leads_somewhere);
    Ok(step.map(|step| match first_capture(answer) {
        Some(id) if *step == ISA => NextCommand::new([step.0]).on_capture(id),
        _ => NextCommand::new([step.0]),
    }))
}

/// The capture of the first row, if the answer covers several.
fn first_capture(answer: &Answer) -> Option<&str> {
    let groups = &answer.groups;
    match &groups.names[*groups.of_row.first()?] {
        GroupName::Capture { id, .. } if groups.names.len() > 1 => Some(id),
        _ => None,
    }
}

/// The id of a side that is one capture with traced code.
fn traced<'a>(side: &GroupName, captures: &'a [StoredCapture]) -> Option<&'a str> {
    let GroupName::Capture { id, .. } = side else {
        return None;
    };
    let capture = captures.iter().find(|capture| capture.id == *id)?;
    (capture.has_rows(Table::Waves) && capture.has_rows(Table::Code)).then_some(&capture.id)
}
