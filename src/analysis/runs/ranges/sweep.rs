//! Walks through one thread's ranges and launches in the order of time, and adds up each name.
//!
//! Ranges need not nest: one that was started and stopped by hand can end after a later one began.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::analysis::runs::events::{Event, Work};
use crate::analysis::runs::names::Name;
use crate::analysis::shared::spans::length;

/// A range's kind and name.
pub type Key = (Name, Name);

/// A kernel or a copy whose call or range is known.
pub struct Launch<'a> {
    pub work: &'a Work,
    /// The range that it names, as it does where calls were not traced.
    pub range: Option<&'a Event>,
    pub is_kernel: bool,
    /// Whether it has been found in a range.
    pub is_placed: bool,
}

/// The figures that count what is in inner ranges too. They wrap, as only differences are read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    pub host_ns: i64,
    pub kernels: i64,
    pub gpu_ns: i64,
    pub copy_ns: i64,
}

impl Totals {
    fn add_change(&mut self, from: Self, to: Self) {
        let add = |sum: &mut i64, from: i64, to: i64| {
            *sum = sum.saturating_add(to.wrapping_sub(from));
        };
        add(&mut self.host_ns, from.host_ns, to.host_ns);
        add(&mut self.kernels, from.kernels, to.kernels);
        add(&mut self.gpu_ns, from.gpu_ns, to.gpu_ns);
        add(&mut self.copy_ns, from.copy_ns, to.copy_ns);
    }
}

/// The ranges of one kind and name.
#[derive(Debug, Default)]
pub struct Tally {
    pub calls: i64,
    pub totals: Totals,
    pub self_host_ns: i64,
    pub self_gpu_ns: i64,
    /// How many are open. Only the outermost counts, so that recursion adds nothing twice.
    open: usize,
    /// The thread's totals when that one began.
    opened_at: Totals,
}

pub type Tallies = FxHashMap<Key, Tally>;

/// Sorts each event after those that enclose it: its begin, its end, and a number for ties.
pub type Order = (i64, Reverse<i64>, u64);

/// Of two ranges with the same times, the one that was numbered first is the outer one.
pub fn outermost_first(range: &Event) -> Order {
    let number = range.correlation.map_or(0, |id| id.get().unsigned_abs());
    (range.span.0, Reverse(range.span.1), number)
}

impl Launch<'_> {
    pub fn tid(&self) -> Option<i64> {
        self.range.map_or(self.work.tid, |range| range.tid)
    }

    /// It comes right after the range that it names. A call is inside a range of its very times.
    pub fn order(&self) -> Order {
        let (begin, end) = self.work.call().unwrap_or_default();
        let of_call = (begin, Reverse(end), u64::MAX);
        self.range.map_or(of_call, outermost_first)
    }
}

/// Both lists are in their [`Order`].
pub fn sweep(ranges: &[&Event], launches: &mut [Launch], tallies: &mut Tallies) {
    let mut thread = Thread {
        tallies,
        so_far: Totals::default(),
        begun: Vec::new(),
        ends: BinaryHeap::new(),
    };
    let mut ranges = ranges.iter().peekable();
    for launch in launches {
        while let Some(range) = ranges.next_if(|range| outermost_first(range) <= launch.order()) {
            thread.open(range);
        }
        thread.launch(launch);
    }
    ranges.for_each(|range| thread.open(range));
    thread.advance(i64::MAX);
}

struct Thread<'a> {
    tallies: &'a mut Tallies,
    /// All launches until now, and in `host_ns` the time.
    so_far: Totals,
    /// The end and key of ranges in the order of their begin. Those that have ended leave once
    /// they are last.
    begun: Vec<(i64, Key)>,
    /// The same for the open ranges, with the next to end on top.
    ends: BinaryHeap<Reverse<(i64, Key)>>,
}

impl Thread<'_> {
    fn open(&mut self, range: &Event) {
        self.advance(range.span.0);
        let (end, key) = (range.span.1, (range.kind, range.name));
        let tally = self.tallies.entry(key).or_default();
        tally.calls += 1;
        if tally.open == 0 {
            tally.opened_at = self.so_far;
        }
        tally.open += 1;
        self.begun.push((end, key));
        self.ends.push(Reverse((end, key)));
    }

    fn launch(&mut self, launch: &mut Launch) {
        self.advance(launch.order().0);
        let time = length(launch.work.span);
        if !launch.is_kernel {
            self.so_far.copy_ns = self.so_far.copy_ns.wrapping_add(time);
            return;
        }
        self.so_far.kernels += 1;
        self.so_far.gpu_ns = self.so_far.gpu_ns.wrapping_add(time);
        if let Some(innermost) = self.innermost().filter(|_| !launch.is_placed) {
            innermost.self_gpu_ns = innermost.self_gpu_ns.saturating_add(time);
            launch.is_placed = true;
        }
    }

    /// Moves on to `time`, and closes the ranges that have ended by then.
    fn advance(&mut self, time: i64) {
        while let Some(&Reverse((end, key))) = self.ends.peek()
            && end <= time
        {
            self.ends.pop();
            self.pass_time(end);
            let tally = self.tallies.entry(key).or_default();
            tally.open -= 1;
            if tally.open == 0 {
                tally.totals.add_change(tally.opened_at, self.so_far);
            }
        }
        self.pass_time(time);
    }

    /// No range ends between now and `time`.
    fn pass_time(&mut self, time: i64) {
        let passed = time - self.so_far.host_ns;
        if let Some(innermost) = self.innermost() {
            innermost.self_host_ns = innermost.self_host_ns.saturating_add(passed);
        }
        self.so_far.host_ns = time;
    }

    /// Of the open ranges, the one that began last.
    fn innermost(&mut self) -> Option<&mut Tally> {
        let now = self.so_far.host_ns;
        while self.begun.pop_if(|(end, _)| *end <= now).is_some() {}
        self.tallies.get_mut(&self.begun.last()?.1)
    }
}
