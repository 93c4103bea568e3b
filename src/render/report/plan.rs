//! Which captures get a page, and which of those are compared.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::history::History;
use super::inventory::{Contents, Entry, Inventory, has_kernel_times, run_events};
use crate::catalog::labels::value_order;

/// The most thread traces that get a page. Runs take their places where there are fewer.
const TRACE_PAGES: usize = 8;
const LEAST_RUN_PAGES: usize = 3;
/// Regressions take no more of the pages than this many pairs.
const REGRESSED_PAIRS: usize = 3;

pub struct Plan<'a> {
    /// The thread traces, and then the runs.
    pub pages: Vec<&'a Entry>,
    pub pairs: Vec<Pair>,
}

/// Sides A and B of a comparison, as positions in [`Plan::pages`].
pub struct Pair {
    pub sides: [usize; 2],
    pub reference: Reference,
}

/// Why a capture is side A.
#[derive(Clone, Copy)]
pub enum Reference {
    Baseline,
    LastGood,
    Earliest,
    Longest,
    /// Nothing tells two runs apart before they are compared.
    Undecided,
}

impl Reference {
    pub fn words(self) -> &'static str {
        match self {
            Self::Baseline => "the baseline",
            Self::LastGood => "typical of the last good step",
            Self::Earliest => "the earliest",
            Self::Longest => "the longest span; --baseline chooses another",
            Self::Undecided => "--baseline chooses the side",
        }
    }
}

impl<'a> Plan<'a> {
    pub fn new(inventory: &'a Inventory, baseline: Option<&str>, history: &History) -> Self {
        let regressed: Vec<_> = history.regressed_pairs().take(REGRESSED_PAIRS).collect();
        let wanted =
            baseline.map_or_else(|| regressed.concat(), |id| with_its_kernel(inventory, id));
        let mut plan = Self {
            pages: most_telling(inventory, &wanted, history.order_key().is_some()),
            pairs: Vec::new(),
        };
        let position = |id: &str| plan.pages.iter().position(|entry| entry.capture.id == id);
        plan.pairs = match baseline.and_then(position) {
            Some(baseline) => plan.pairs_with(baseline, Reference::Baseline, &plan.alike(baseline)),
            None if regressed.is_empty() => plan.pairs_of_each_kernel(),
            None => {
                let pair = |[good, bad]: &[&str; 2]| {
                    let sides = [position(good)?, position(bad)?];
                    let reference = Reference::LastGood;
                    Some(Pair { sides, reference })
                };
                regressed.iter().filter_map(pair).collect()
            }
        };
        plan
    }

    pub fn has_page(&self, entry: &Entry) -> bool {
        self.pages
            .iter()
            .any(|page| page.capture.id == entry.capture.id)
    }

    /// A report opens on its one capture, or on its one thread trace if nothing else needs listing.
    pub fn needs_index(&self, inventory: &Inventory) -> bool {
        let traces = self.pages.iter().filter(|entry| entry.is_trace()).count();
        let is_loss = |entry: &Entry| entry.is_empty() && entry.capture.is_partial();
        let is_all_shown =
            self.pages.len() == inventory.worth_a_page() && !inventory.entries.iter().any(is_loss);
        !(is_all_shown && self.pairs.is_empty() && (traces == 1 || self.pages.len() == 1))
    }

    /// The pages that `compare` takes together with this one.
    fn alike(&self, page: usize) -> Vec<usize> {
        let is_alike = |&other: &usize| {
            let sides = [page, other].map(|at| &self.pages[at].capture);
            sides.iter().all(|side| side.has_waves_and_code())
                || sides.into_iter().all(has_kernel_times)
        };
        (0..self.pages.len()).filter(is_alike).collect()
    }

    fn pairs_with(&self, a: usize, reference: Reference, others: &[usize]) -> Vec<Pair> {
        let pair = |&b: &usize| Pair {
            sides: [a, b],
            reference,
        };
        others.iter().filter(|&&b| b != a).map(pair).collect()
    }

    /// Traces without a kernel's name are never paired. Just two traces that have one are paired
    /// whatever they ran, and so are just two runs.
    fn pairs_of_each_kernel(&self) -> Vec<Pair> {
        let kernel = |at: usize| &self.pages[at].facts.kernel_name;
        let mut pairs = Vec::new();
        for page in 0..self.pages.len() {
            let mut group = self.alike(page);
            if self.pages[page].is_trace() {
                let are_two = group.len() == 2;
                group.retain(|&at| kernel(at).is_some() && (are_two || kernel(at) == kernel(page)));
            } else if self.pages.len() != 2 {
                continue;
            }
            if group.first() == Some(&page) {
                let (a, reference) = self.reference(&group);
                pairs.extend(self.pairs_with(a, reference, &group));
            }
        }
        pairs
    }

    /// The earliest of a group, if the times tell, and else the one with the longest span.
    fn reference(&self, group: &[usize]) -> (usize, Reference) {
        let times = group
            .iter()
            .map(|&at| Some((self.pages[at].when.as_ref()?, at)));
        let mut times = times.collect::<Option<Vec<_>>>().unwrap_or_default();
        times.sort_by(|a, b| value_order(a.0, b.0));
        if let [first, .., last] = times[..]
            && first.0 != last.0
        {
            return (first.1, Reference::Earliest);
        }
        let spans = group
            .iter()
            .filter_map(|&at| Some((self.pages[at].facts.span_cycles?, at)));
        match spans.min_by_key(|&(span, _)| Reverse(span)) {
            Some((_, longest)) => (longest, Reference::Longest),
            None => (group[0], Reference::Undecided),
        }
    }
}

/// `id`, and then the first other captures of its kernel.
fn with_its_kernel<'a>(inventory: &'a Inventory, id: &'a str) -> Vec<&'a str> {
    let all = || inventory.entries.iter();
    let own = all().find(|entry| entry.capture.id == id);
    let kernel = own.and_then(|entry| entry.facts.kernel_name.as_ref());
    let alike = all().filter(|one| kernel.is_some() && one.facts.kernel_name.as_ref() == kernel);
    let alike = alike.map(|entry| entry.capture.id.as_str());
    [id].into_iter().chain(alike.take(TRACE_PAGES)).collect()
}

/// The captures that get a page: the `wanted` ones, then a trace of each kernel, then further ones.
fn most_telling<'a>(inventory: &'a Inventory, wanted: &[&str], has_order: bool) -> Vec<&'a Entry> {
    let rank_in_wanted = |entry: &Entry| {
        let position = wanted.iter().position(|&id| id == entry.capture.id);
        position.unwrap_or(usize::MAX)
    };
    let all = || inventory.entries.iter();

    // Where captures have an order, the inventory has the latest first.
    let mut traces: Vec<_> = all().filter(|entry| entry.is_trace()).collect();
    traces.sort_by_key(|entry| {
        let span = entry.facts.span_cycles.filter(|_| !has_order);
        (
            rank_in_wanted(entry),
            !entry.has_known_code(),
            Reverse(span),
        )
    });
    let mut seen = HashMap::<_, usize>::new();
    let mut with_repeats = |entry: &'a Entry| {
        let repeats = seen.entry(&entry.facts.kernel_name).or_default();
        *repeats += 1;
        (rank_in_wanted(entry), !entry.has_known_code(), *repeats)
    };
    let mut ranked: Vec<_> = traces
        .into_iter()
        .map(|one| (with_repeats(one), one))
        .collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    let mut pages: Vec<_> = ranked
        .into_iter()
        .take(TRACE_PAGES)
        .map(|(_, one)| one)
        .collect();

    let mut runs: Vec<_> = all()
        .filter(|one| matches!(one.contents, Contents::Run))
        .collect();
    runs.sort_by_key(|entry| {
        let events = Some(run_events(&entry.capture)).filter(|_| !has_order);
        (rank_in_wanted(entry), Reverse(events))
    });
    runs.truncate(LEAST_RUN_PAGES.max(TRACE_PAGES - pages.len()));
    pages.extend(runs);
    pages
}
