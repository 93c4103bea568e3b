//! How a long operation reports its progress, and notices that it is cancelled.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Cancellation, Error, Result};

/// How far a conversion, verification or compaction has come. No number ever falls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Finished captures in a conversion, and otherwise rows.
    pub done: u64,
    /// What `done` will reach, as far as is known. It grows as a conversion finds more captures.
    pub total: u64,
    /// Rows written or checked. It also moves within one large capture.
    pub rows: u64,
}

type Listener = Arc<dyn Fn(Progress) + Send + Sync>;

/// What a caller gave an operation to follow it and to stop it.
#[derive(Default)]
pub struct Monitor {
    pub cancellation: Cancellation,
    /// The wrapper keeps `Converter` usable within `catch_unwind`.
    listener: AssertUnwindSafe<Option<Listener>>,
}

impl Clone for Monitor {
    fn clone(&self) -> Self {
        Self {
            cancellation: self.cancellation.clone(),
            listener: AssertUnwindSafe(self.listener.0.clone()),
        }
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cancellation.fmt(formatter)
    }
}

impl Monitor {
    pub fn listen(&mut self, listener: impl Fn(Progress) + Send + Sync + 'static) {
        self.listener.0 = Some(Arc::new(listener));
    }

    /// Starts counting from zero.
    pub fn meter(&self) -> Meter<'_> {
        Meter {
            monitor: self,
            progress: Mutex::default(),
        }
    }

    /// A pool whose threads follow the cancellation. 0 threads means one for each core.
    pub fn pool(&self, threads: usize) -> Result<ThreadPool> {
        let cancellation = self.cancellation.clone();
        ThreadPoolBuilder::new()
            .num_threads(threads)
            .start_handler(move |_| cancellation.bind_to_thread())
            .build()
            .map_err(|cause| Error::Usage(format!("cannot start the threads ({cause}). Use fewer")))
    }
}

/// The progress of one run of an operation. The listener hears of each change, one at a time.
pub struct Meter<'a> {
    monitor: &'a Monitor,
    progress: Mutex<Progress>,
}

impl Meter<'_> {
    pub fn add_to_total(&self, amount: u64) {
        self.update(|progress| progress.total += amount);
    }

    pub fn finish_capture(&self) {
        self.update(|progress| progress.done += 1);
    }

    /// Counts rows of an unfinished capture. Fails if the operation is cancelled.
    pub fn add_rows(&self, rows: usize) -> Result<()> {
        self.update(|progress| progress.rows += rows as u64);
        self.monitor.cancellation.check()
    }

    /// Counts rows as work that is done. Fails if the operation is cancelled.
    pub fn finish_rows(&self, rows: usize) -> Result<()> {
        self.update(|progress| {
            progress.rows += rows as u64;
            progress.done += rows as u64;
        });
        self.monitor.cancellation.check()
    }

    fn update(&self, change: impl FnOnce(&mut Progress)) {
        if let Some(listener) = &self.monitor.listener.0 {
            let mut progress = self.progress.lock().unwrap_or_else(PoisonError::into_inner);
            change(&mut progress);
            listener(*progress);
        }
    }
}
