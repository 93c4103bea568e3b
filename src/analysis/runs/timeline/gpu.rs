//! One GPU's time in one run: when it ran kernels, and the gaps between them.

use crate::analysis::gate::statistics::median;
use crate::analysis::runs::events::{Event, Run};
use crate::analysis::shared::spans::{Busy, Span, length};

const ALL_TIME: Span = (0, i64::MAX);

/// A time in which a GPU ran no kernel, between two that it ran.
#[derive(Clone, Copy)]
pub struct Gap<'a> {
    pub previous: &'a Event,
    pub next: &'a Event,
}

impl Gap<'_> {
    pub fn span(&self) -> Span {
        (self.previous.span.1, self.next.span.0)
    }

    /// How much of it passed before the host began to launch the next kernel.
    pub fn host_wait_ns(&self, run: &Run) -> Option<i64> {
        let (begin, end) = self.span();
        let launched = run.call_of(self.next)?.span.0;
        Some(length((begin, launched.min(end))))
    }
}

/// What one GPU did in a run.
pub struct Gpu<'a> {
    pub agent_id: Option<i32>,
    /// At least one, by their begin.
    kernels: &'a [Event],
    /// When it copied. `None` if the run recorded no copy at all.
    pub copying: Option<Busy>,
}

/// A row of `timeline` for one capture.
pub struct GpuRow {
    pub capture_id: String,
    pub agent_id: Option<i32>,
    pub kernels: i64,
    pub begin_ns: i64,
    pub span_ns: i64,
    pub busy_ns: i64,
    pub kernel_ns: i64,
    pub gaps: i64,
    pub longest_gap_ns: Option<i64>,
    pub host_wait_ns: Option<i64>,
    pub copy_ns: Option<i64>,
    pub exposed_copy_ns: Option<i64>,
    pub launch_delay_p50_ns: Option<f64>,
    pub launch_delay_max_ns: Option<i64>,
}

/// Puts a run's kernels in the order that [`gpus`] needs.
pub fn sort_kernels(kernels: &mut [Event]) {
    kernels.sort_unstable_by_key(|kernel| (kernel.agents[0], kernel.span, kernel.correlation));
}

/// The GPUs that ran a kernel, and the number of copies that belong to none of them.
pub fn gpus<'a>(run: &'a Run) -> (Vec<Gpu<'a>>, usize) {
    let of_gpus: Vec<_> = run
        .kernels
        .chunk_by(|a, b| a.agents[0] == b.agents[0])
        .collect();
    let belongs_to = |copy: &Event, kernels: &[Event]| match copy.agents {
        [None, None] => of_gpus.len() == 1,
        agents => agents.contains(&kernels[0].agents[0]),
    };
    let gpu = |&kernels: &&'a [Event]| {
        let copies = run.copies.iter().filter(|copy| belongs_to(copy, kernels));
        Gpu {
            agent_id: kernels[0].agents[0],
            kernels,
            copying: (!run.copies.is_empty()).then(|| Busy::union(copies.map(|copy| copy.span))),
        }
    };
    let is_stray = |copy: &&Event| !of_gpus.iter().any(|kernels| belongs_to(copy, kernels));
    let stray_copies = run.copies.iter().filter(is_stray).count();
    (of_gpus.iter().map(gpu).collect(), stray_copies)
}

impl<'a> Gpu<'a> {
    /// When its first kernel began.
    pub fn begin_ns(&self) -> i64 {
        self.kernels[0].span.0
    }

    /// In the order of time.
    pub fn gaps(&self) -> impl Iterator<Item = Gap<'a>> + use<'a> {
        // Of the kernels so far, the one that ends last.
        let mut latest = &self.kernels[0];
        self.kernels.iter().filter_map(move |next| {
            let previous = latest;
            if next.span.1 > latest.span.1 {
                latest = next;
            }
            (next.span.0 > previous.span.1).then_some(Gap { previous, next })
        })
    }

    /// For each kernel whose call is known, the time from the call's begin to its own.
    pub fn launch_delays(&self, run: &Run) -> impl Iterator<Item = i64> {
        let delay = |kernel: &Event| Some(kernel.span.0 - run.call_of(kernel)?.span.0);
        self.kernels.iter().filter_map(delay)
    }

    pub fn row(&self, run: &Run) -> GpuRow {
        let spans = || self.kernels.iter().map(|kernel| kernel.span);
        let end_ns = spans().map(|span| span.1).max().unwrap_or(0);
        let busy = Busy::union(spans());
        let busy_ns = busy.within(ALL_TIME);
        let exposed = |copying: &Busy| busy.either(copying).within(ALL_TIME) - busy_ns;

        let delays: Vec<_> = self.launch_delays(run).collect();
        let host_waits = self.gaps().filter_map(|gap| gap.host_wait_ns(run));
        GpuRow {
            capture_id: run.capture.id.clone(),
            agent_id: self.agent_id,
            kernels: self.kernels.len() as i64,
            begin_ns: self.begin_ns(),
            span_ns: end_ns - self.begin_ns(),
            busy_ns,
            kernel_ns: spans().map(length).fold(0, i64::saturating_add),
            gaps: self.gaps().count() as i64,
            longest_gap_ns: self.gaps().map(|gap| length(gap.span())).max(),
            host_wait_ns: (!delays.is_empty()).then(|| host_waits.sum()),
            copy_ns: self.copying.as_ref().map(|busy| busy.within(ALL_TIME)),
            exposed_copy_ns: self.copying.as_ref().map(exposed),
            launch_delay_p50_ns: median(delays.iter().map(|&delay| delay as f64)),
            launch_delay_max_ns: delays.iter().copied().max(),
        }
    }
}
