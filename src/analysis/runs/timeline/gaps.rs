//! The longest gaps of a GPU, and what the host did in them.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZeroI64;

use super::gpu::{Gap, Gpu};
use crate::analysis::runs::events::{Event, Id, Name, Run};
use crate::analysis::shared::spans::{Span, length};

/// A row of `timeline --level gap`.
pub struct GapRow {
    pub capture_id: String,
    pub agent_id: Option<i32>,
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
    /// The thread that launched the next kernel. Without one, every thread counts.
    tid: Id,
    /// The time that each thread spent in each function.
    functions: BTreeMap<(Id, Name), i64>,
    /// The shortest range that covers half of the gap.
    range: Option<&'a Event>,
}

/// The `count` longest gaps of a GPU.
pub fn longest(run: &Run, gpu: &Gpu, count: usize) -> Vec<GapRow> {
    let mut gaps: Vec<_> = gpu.gaps().collect();
    gaps.sort_by_key(|gap| Reverse(length(gap.span())));
    gaps.truncate(count);
    gaps.sort_by_key(Gap::span);

    let unexplained = |gap| Explained {
        gap,
        tid: run.call_of(gap.next).map_or(gap.next.tid, |call| call.tid),
        functions: BTreeMap::new(),
        range: None,
    };
    let mut gaps: Vec<_> = gaps.into_iter().map(unexplained).collect();
    for call in &run.calls {
        during(&mut gaps, call).for_each(|gap| gap.add_call(call));
    }
    for range in &run.ranges {
        during(&mut gaps, range).for_each(|gap| gap.add_range(range));
    }
    gaps.iter().map(|gap| gap.row(run, gpu)).collect()
}

/// Those of `gaps`, which are in the order of time, that an event of their thread reaches into.
fn during<'g, 'a>(
    gaps: &'g mut [Explained<'a>],
    event: &Event,
) -> impl Iterator<Item = &'g mut Explained<'a>> {
    let first = gaps.partition_point(|one| one.gap.span().1 <= event.span.0);
    gaps[first..]
        .iter_mut()
        .take_while(|one| one.gap.span().0 < event.span.1)
        .filter(|one| one.tid.zip(event.tid).is_none_or(|(a, b)| a == b))
}

fn overlap(a: Span, b: Span) -> i64 {
    length((a.0.max(b.0), a.1.min(b.1)))
}

impl<'a> Explained<'a> {
    fn add_call(&mut self, call: &Event) {
        if let within @ 1.. = overlap(self.gap.span(), call.span) {
            let time = self.functions.entry((call.tid, call.name)).or_default();
            *time = time.saturating_add(within).min(length(self.gap.span()));
        }
    }

    fn add_range(&mut self, range: &'a Event) {
        let within = overlap(self.gap.span(), range.span);
        let covers_half = within >= length(self.gap.span()) - within;
        let is_shorter = |other: &Event| length(range.span) < length(other.span);
        if covers_half && self.range.is_none_or(is_shorter) {
            self.range = Some(range);
        }
    }

    fn row(&self, run: &Run, gpu: &Gpu) -> GapRow {
        let span = self.gap.span();
        let text = |name| run.names.text(name).to_owned();
        let functions = self.functions.iter();
        let functions = functions.map(|(&(tid, name), &time)| (time, run.names.text(name), tid));
        let main = functions.min_by_key(|&(time, function, _)| (Reverse(time), function));
        let tid = self.tid.or(main.and_then(|(.., tid)| tid));
        GapRow {
            capture_id: run.capture.id.clone(),
            agent_id: gpu.agent_id,
            begin_ns: span.0,
            offset_ns: span.0 - gpu.begin_ns(),
            gap_ns: length(span),
            host_wait_ns: self.gap.host_wait_ns(run),
            copy_ns: gpu.copying.as_ref().map(|copying| copying.within(span)),
            tid: tid.map(NonZeroI64::get),
            function: main.map(|(_, function, _)| function.to_owned()),
            function_ns: main.map(|(time, ..)| time),
            range_name: self.range.map(|range| text(range.name)),
            previous_kernel: text(self.gap.previous.name),
            next_kernel: text(self.gap.next.name),
        }
    }
}
