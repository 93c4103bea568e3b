//! The threads that read and encode.
//!
//! Captures wait in a queue of their own. In rayon's, a thread that waits for a piece of one
//! capture would take up a whole other one, and the first would stand still with its memory.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::sync_channel;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::ThreadPool;

use crate::Result;
use crate::progress::Monitor;

/// More threads than any machine has cores would only exhaust it.
const MAX_JOBS: usize = 1024;

type PoolTask<'a> = Box<dyn FnOnce() + Send + 'a>;

#[derive(Default)]
struct Queue {
    tasks: VecDeque<PoolTask<'static>>,
    /// Threads that take tasks until there is none. The others help with pieces of theirs.
    takers: usize,
}

pub struct Workers {
    pool: ThreadPool,
    queue: Arc<Mutex<Queue>>,
}

impl Workers {
    /// 0 is one job for each core.
    pub fn new(jobs: usize, monitor: &Monitor) -> Result<Self> {
        Ok(Self {
            pool: monitor.pool(jobs.min(MAX_JOBS))?,
            queue: Arc::default(),
        })
    }

    pub fn count(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Whether any work waits for a thread.
    pub fn has_backlog(&self) -> bool {
        !lock(&self.queue).tasks.is_empty()
    }

    /// Runs `work` in the pool and waits for it. No more run at once than the pool has threads.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let (mut work, mut outcome) = (Some(work), None);
        let (done, is_done) = sync_channel(1);
        let task: PoolTask =
            Box::new(|| outcome = work.take().map(|work| catch_unwind(AssertUnwindSafe(work))));
        // SAFETY: only the lifetime changes. This function waits until the task has been called
        // or dropped.
        let task = unsafe { std::mem::transmute::<PoolTask, PoolTask<'static>>(task) };
        self.enqueue(Box::new(move || {
            task();
            _ = done.send(());
        }));
        _ = is_done.recv();
        outcome
            .expect("every task is run")
            .unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn enqueue(&self, task: PoolTask<'static>) {
        let mut queue = lock(&self.queue);
        queue.tasks.push_back(task);
        if queue.takers < self.count() {
            queue.takers += 1;
            let queue = self.queue.clone();
            self.pool
                .spawn(move || std::iter::from_fn(|| take(&queue)).for_each(|task| task()));
        }
    }
}

fn take(queue: &Mutex<Queue>) -> Option<PoolTask<'static>> {
    let mut queue = lock(queue);
    let task = queue.tasks.pop_front();
    queue.takers -= usize::from(task.is_none());
    task
}

fn lock(queue: &Mutex<Queue>) -> MutexGuard<'_, Queue> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use rayon::prelude::*;

    use super::*;

    #[test]
    fn each_caller_gets_its_result_and_no_more_run_than_there_are_threads() {
        let (workers, running) = (
            Workers::new(2, &Monitor::default()).unwrap(),
            AtomicUsize::new(0),
        );
        let sum_up_to = |end: u64| {
            assert!(running.fetch_add(1, SeqCst) < 2);
            let sum: u64 = (0..=end).into_par_iter().sum();
            running.fetch_sub(1, SeqCst);
            sum
        };
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    (0..200).for_each(|end| {
                        assert_eq!(workers.run(|| sum_up_to(end)), end * (end + 1) / 2)
                    })
                });
            }
        });
    }

    #[test]
    fn a_panic_reaches_its_caller_and_costs_no_thread() {
        let workers = Workers::new(1, &Monitor::default()).unwrap();
        assert!(catch_unwind(AssertUnwindSafe(|| workers.run(|| panic!("a bug")))).is_err());
        assert_eq!(workers.run(|| 7), 7);
    }
}
