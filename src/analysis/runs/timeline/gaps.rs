//! The longest gaps of a GPU, and what the host did in them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::gpu::{Gap, Gpu};
use crate::analysis::runs::events::Event;
use crate::analysis::runs::names::{Name, Names};
use crate::analysis::shared::spans::{Span, length};

/// A row of `timeline --level gap`.
pub struct GapRow {
    pub capture_id: String,
    pub agent_id: i32,
    pub begin_ns: i64,
    pub offset_ns: i64,
    pub gap_ns: i64,
    pub host_wait_ns: Option<i64>,
    pub copy_ns: Option<i64>,
    pub tid: Option<i64>,
    pub function: Option<String>,
    pub function_ns: Option<i64>,
    pub range_name: Option<String>,
    pub previous_kernel: String,
    pub next_kernel: String,
}

/// A gap, and what the host is found to have done in it.
struct Explained<'a> {
    gap: Gap<'a>,
    /// The time that each thread spent in each function.
    functions: BTreeMap<(Option<i64>, Name), i64>,
    /// The shortest range that covers half of the gap.
    range: Option<Event>,
}

/// The longest gaps of one GPU, to which the run's calls and ranges are shown one by one.
pub struct LongestGaps<'a> {
    gpu: &'a Gpu<'a>,
    /// In the order of time.
    gaps: Vec<Explained<'a>>,
}

impl<'a> LongestGaps<'a> {
    pub fn of(gpu: &'a Gpu<'a>, count: usize) -> Self {
        let mut gaps: Vec<_> = gpu.gaps().collect();
        if count < gaps.len() {
            gaps.select_nth_unstable_by_key(count, |gap| (Reverse(length(gap.span())), gap.span()));
            gaps.truncate(count);
            gaps.sort_unstable_by_key(Gap::span);
        }
        let unexplained = |&gap| Explained {
            gap,
            functions: BTreeMap::new(),
            range: None,
        };
        let gaps = gaps.iter().map(unexplained).collect();
        Self { gpu, gaps }
    }

    pub fn add_call(&mut self, call: &Event) {
        self.during(call).for_each(|gap| gap.add_call(call));
    }

    pub fn add_range(&mut self, range: &Event) {
        self.during(range).for_each(|gap| gap.add_range(range));
    }

    pub fn rows(&self, names: &Names) -> impl Iterator<Item = GapRow> {
        self.gaps.iter().map(|gap| gap.row(self.gpu, names))
    }

    /// The gaps that an event reaches into, if it is on the thread that launched their next kernel.
    /// Where either thread is not known, it counts.
    fn during(&mut self, event: &Event) -> impl Iterator<Item = &mut Explained<'a>> {
        let is_over = |one: &Explained| one.gap.span().1 <= event.span.0;
        let first = self.gaps.partition_point(is_over);
        self.gaps[first..]
            .iter_mut()
            .take_while(|one| one.gap.span().0 < event.span.1)
            .filter(|one| one.gap.next.tid.zip(event.tid).is_none_or(|(a, b)| a == b))
    }
}

fn overlap(a: Span, b: Span) -> i64 {
    length((a.0.max(b.0), a.1.min(b.1)))
}

impl Explained<'_> {
    fn add_call(&mut self, call: &Event) {
        if let within @ 1.. = overlap(self.gap.span(), call.span) {
            let time = self.functions.entry((call.tid, call.name)).or_default();
            *time = time.saturating_add(within).min(length(self.gap.span()));
        }
    }

    fn add_range(&mut self, range: &Event) {
        let within = overlap(self.gap.span(), range.span);
        let covers_half = within >= length(self.gap.span()) - within;
        let is_shorter = |other: Event| length(range.span) < length(other.span);
        if covers_half && self.range.is_none_or(is_shorter) {
            self.range = Some(*range);
        }
    }

    fn row(&self, gpu: &Gpu, names: &Names) -> GapRow {
        let span = self.gap.span();
        let text = |name| names.text(name).to_owned();
        let functions = self.functions.iter();
        let functions = functions.map(|(&(tid, name), &time)| (time, names.text(name), tid));
        let main = functions.min_by_key(|&(time, function, _)| (Reverse(time), function));
        let tid = self.gap.next.tid.or(main.and_then(|(.., tid)| tid));
        GapRow {
            capture_id: gpu.capture_id.to_owned(),
            agent_id: gpu.agent_id,
            begin_ns: span.0,
            offset_ns: span.0 - gpu.begin_ns(),
            gap_ns: length(span),
            host_wait_ns: self.gap.host_wait_ns(),
            copy_ns: gpu.copying.as_ref().map(|copying| copying.within(span)),
            tid,
            function: main.map(|(_, function, _)| function.to_owned()),
            function_ns: main.map(|(time, ..)| time),
            range_name: self.range.map(|range| text(range.name)),
            previous_kernel: text(self.gap.previous.name),
            next_kernel: text(self.gap.next.name),
        }
    }
}
