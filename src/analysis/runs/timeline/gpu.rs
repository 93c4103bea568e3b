//! One GPU's time in one run: when it ran kernels, and the gaps between them.

use crate::analysis::gate::statistics::median;
use crate::analysis::runs::events::{NO_AGENT, Run, Work};
use crate::analysis::shared::spans::{Busy, Span, length};

const ALL_TIME: Span = (0, i64::MAX);

/// A time in which a GPU ran no kernel, between two that it ran.
#[derive(Clone, Copy)]
pub struct Gap<'a> {
    pub previous: &'a Work,
    pub next: &'a Work,
}

impl Gap<'_> {
    pub fn span(&self) -> Span {
        (self.previous.span.1, self.next.span.0)
    }

    /// How much of it passed before the host began to launch the next kernel.
    pub fn host_wait_ns(&self) -> Option<i64> {
        let ((begin, end), (launched, _)) = (self.span(), self.next.call()?);
        Some(length((begin, launched.min(end))))
    }
}

/// What one GPU did in a run.
pub struct Gpu<'a> {
    pub capture_id: &'a str,
    pub agent_id: i32,
    /// At least one, by their begin.
    kernels: &'a [Work],
    /// When it copied. `None` if the run recorded no copy at all.
    pub copying: Option<Busy>,
}

/// A row of `timeline` for one capture.
pub struct GpuRow {
    pub capture_id: String,
    pub agent_id: i32,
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
pub fn sort_kernels(kernels: &mut [Work]) {
    kernels.sort_unstable_by_key(|kernel| (kernel.agents[0], kernel.span, kernel.correlation));
}

/// The GPUs that ran a kernel, and the number of copies that belong to none of them.
pub fn gpus<'a>(run: &'a Run) -> (Vec<Gpu<'a>>, usize) {
    let of_gpus = Vec::from_iter(run.kernels.chunk_by(|a, b| a.agents[0] == b.agents[0]));
    let mut copying = vec![Vec::new(); of_gpus.len()];
    let mut stray_copies = 0;
    for copy in &run.copies {
        let position = |agent| of_gpus.binary_search_by_key(&agent, |kernels| kernels[0].agents[0]);
        let gpus = match copy.agents {
            [NO_AGENT, NO_AGENT] => [(of_gpus.len() == 1).then_some(0), None],
            agents => agents.map(|agent| position(agent).ok()),
        };
        stray_copies += usize::from(gpus == [None, None]);
        for gpu in gpus.into_iter().flatten() {
            copying[gpu].push(copy.span);
        }
    }
    let gpu = |(kernels, copying): (&'a [Work], Vec<Span>)| Gpu {
        capture_id: &run.capture.id,
        agent_id: kernels[0].agents[0],
        kernels,
        copying: (!run.copies.is_empty()).then(|| Busy::union(copying.into_iter())),
    };
    let gpus = of_gpus.into_iter().zip(copying).map(gpu);
    (gpus.collect(), stray_copies)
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
    pub fn launch_delays(&self) -> impl Iterator<Item = i64> {
        let delay = |kernel: &Work| Some(kernel.span.0 - kernel.call()?.0);
        self.kernels.iter().filter_map(delay)
    }

    pub fn row(&self) -> GpuRow {
        let spans = || self.kernels.iter().map(|kernel| kernel.span);
        let gaps = || self.gaps().map(|gap| gap.span());
        let (begin_ns, end_ns) = (
            self.begin_ns(),
            spans().fold(0, |end, span| span.1.max(end)),
        );
        let exposed = |copying: &Busy| {
            let without_kernels = gaps().chain([(0, begin_ns), (end_ns, i64::MAX)]);
            without_kernels.map(|span| copying.within(span)).sum()
        };
        let longest_delay = self.launch_delays().max();
        let host_waits = self.gaps().filter_map(|gap| gap.host_wait_ns());
        GpuRow {
            capture_id: self.capture_id.to_owned(),
            agent_id: self.agent_id,
            kernels: self.kernels.len() as i64,
            begin_ns,
            span_ns: end_ns - begin_ns,
            busy_ns: end_ns - begin_ns - gaps().map(length).sum::<i64>(),
            kernel_ns: spans().map(length).fold(0, i64::saturating_add),
            gaps: gaps().count() as i64,
            longest_gap_ns: gaps().map(length).max(),
            host_wait_ns: longest_delay.map(|_| host_waits.sum()),
            copy_ns: self.copying.as_ref().map(|busy| busy.within(ALL_TIME)),
            exposed_copy_ns: self.copying.as_ref().map(exposed),
            launch_delay_p50_ns: median(self.launch_delays().map(|delay| delay as f64)),
            launch_delay_max_ns: longest_delay,
        }
    }
}
