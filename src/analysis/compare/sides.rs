//! Which captures are side A and side B.

use crate::analysis::gate::candidates::{Candidates, note_on_empty_traces};
use crate::analysis::layout::GroupName;
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::groups::{Group, by_labels};
use crate::analysis::shared::words::counted;
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::{Table, suggest};
use crate::{Error, Result};

/// What is compared: thread traces if both operands select some, and otherwise runs.
pub struct Sides {
    pub groups: [Group; 2],
    pub are_runs: bool,
    /// On what else the operands select.
    pub notes: Vec<String>,
}

impl Sides {
    pub fn select(catalog: &Catalog, options: &SummaryOptions) -> Result<Self> {
        let a = Operand::select(catalog, &options.operands[0], options)?;
        let b = Operand::select(catalog, &options.operands[1], options)?;
        let [in_a, in_b] = [&a.candidates, &b.candidates];
        let are_runs = in_a.traces.is_empty() || in_b.traces.is_empty();
        if are_runs && (in_a.runs.is_empty() || in_b.runs.is_empty()) {
            let (trace, run) = if in_a.runs.is_empty() { (a, b) } else { (b, a) };
            return Err(Error::Query(format!(
                "`{}` is a thread trace and `{}` a run, whose times cannot be compared",
                trace.text, run.text
            )));
        }

        let mut notes = Vec::new();
        if options.by.is_some() {
            notes.extend(note_on_empty_traces(in_a.empty_traces + in_b.empty_traces));
        }
        let traces = in_a.traces.len() + in_b.traces.len();
        let runs = in_a.runs.len() + in_b.runs.len();
        if are_runs && traces > 0 {
            let traces = counted(traces, "thread trace");
            notes.push(format!(
                "only one side has thread traces, so the runs are compared; left out: {traces}"
            ));
        } else if !are_runs && runs > 0 {
            let runs = counted(runs, "run");
            notes.push(format!(
                "left out, since both sides have thread traces: {runs}; --capture or --where can \
                select just the runs"
            ));
        }
        Ok(Self {
            groups: [a.into_group(are_runs)?, b.into_group(are_runs)?],
            are_runs,
            notes,
        })
    }

    pub fn names(&self) -> [GroupName; 2] {
        self.groups.each_ref().map(|group| group.name.clone())
    }

    /// The captures of both, each once.
    pub fn captures(&self) -> Vec<StoredCapture> {
        match &self.groups {
            [a, b] if a.name == b.name => a.captures.clone(),
            [a, b] => [&a.captures[..], &b.captures].concat(),
        }
    }
}

/// The thread traces that one operand selects.
pub fn traces(catalog: &Catalog, operand: &str, options: &SummaryOptions) -> Result<Group> {
    let selected = Operand::select(catalog, operand, options)?;
    if selected.candidates.traces.is_empty() {
        return Err(Error::Query(format!(
            "`{operand}` is a run, which holds no instructions; `rocprofv3 --att` records them"
        )));
    }
    selected.into_group(false)
}

/// What an operand selects, which is at least one trace or run.
struct Operand<'a> {
    text: &'a str,
    /// The key of `--by`, of which it is a value. Otherwise it names one capture.
    key: Option<&'a str>,
    candidates: Candidates,
}

impl<'a> Operand<'a> {
    fn select(catalog: &Catalog, text: &'a str, options: &'a SummaryOptions) -> Result<Self> {
        let key = options.by.as_deref();
        let captures = match key {
            Some(key) => labelled(catalog, key, text)?,
            None => catalog.captures_named(text)?,
        };
        let candidates = Candidates::of(&catalog.of(captures))?;
        if candidates.traces.is_empty() && candidates.runs.is_empty() {
            return Err(Error::Query(match candidates.empty_traces {
                0 => format!(
                    "`{text}` has no traced waves, and no kernel launches to compare; `rocprofv3 \
                    --kernel-trace` records those"
                ),
                _ => format!(
                    "`{text}` has no traced waves and code to compare; the summary `quality` says \
                    why"
                ),
            }));
        }
        Ok(Self {
            text,
            key,
            candidates,
        })
    }

    fn into_group(self, of_runs: bool) -> Result<Group> {
        let Candidates { traces, runs, .. } = self.candidates;
        let (text, captures) = (self.text, if of_runs { runs } else { traces });
        match (self.key, &captures[..]) {
            (Some(key), _) => {
                let label = (key.to_owned(), text.to_owned());
                Ok(Group::of_labels(vec![label], captures))
            }
            (None, [first, second, ..]) => Err(Error::Query(format!(
                "`{text}` matches {} captures, such as {} ({}) and {} ({}); give an id, or pool \
                them with --by LABEL",
                captures.len(),
                first.name,
                first.id,
                second.name,
                second.id
            ))),
            (None, _) => Ok(Group::of_capture(captures[0].clone())),
        }
    }
}

/// The captures with the label `key=value`.
fn labelled(catalog: &Catalog, key: &str, value: &str) -> Result<Vec<StoredCapture>> {
    let has_times =
        |one: &StoredCapture| one.has_waves_and_code() || one.has_rows(Table::Dispatches);
    let mut groups = by_labels(&catalog.labels()?, catalog.captures()?, &[key])?;
    groups.retain(|group| group.captures.iter().any(has_times));
    let values: Vec<_> = groups.iter().map(|group| group.name.text()).collect();
    match values.iter().position(|one| one == value) {
        Some(position) => Ok(groups.swap_remove(position).captures),
        None => Err(Error::Query(format!(
            "no capture with traced waves or kernel times has the label {key}={value}. {}",
            suggest(value, values.iter().map(String::as_str))
        ))),
    }
}
