//! Threads that wait for the disk. Syncs that wait at the same time share one flush.
//!
//! The threads are kept, since starting them for each capture costs more than its syncs. They are
//! not rayon's, whose idle threads spin before they sleep, and take the cores from the conversion.

use std::sync::mpsc::{Sender, channel, sync_channel};
use std::sync::{Arc, LazyLock, Mutex};

const THREADS: usize = 32;

type FlushTask = Box<dyn FnOnce() + Send>;

static QUEUE: LazyLock<Sender<FlushTask>> = LazyLock::new(|| {
    let (queue, tasks) = channel::<FlushTask>();
    let tasks = Arc::new(Mutex::new(tasks));
    for tasks in std::iter::repeat_n(tasks, THREADS) {
        let next = move || tasks.lock().ok()?.recv().ok();
        // If no thread starts, the queue closes and callers run their own tasks.
        _ = std::thread::Builder::new().spawn(|| std::iter::from_fn(next).for_each(|task| task()));
    }
    queue
});

/// Runs `sync` on all items at once. The results are in order.
pub fn run_together<T: Send + 'static, R: Send + 'static>(
    mut items: Vec<T>,
    sync: fn(T) -> R,
) -> Vec<R> {
    let last = items.pop();
    let start = |item| {
        let (sender, receiver) = sync_channel(1);
        QUEUE
            .send(Box::new(move || _ = sender.send(sync(item))))
            .unwrap_or_else(|unsent| unsent.0());
        receiver
    };
    let started: Vec<_> = items.into_iter().map(start).collect();
    let last = last.map(sync);
    started
        .iter()
        .map(|receiver| receiver.recv().expect("a sync does not panic"))
        .chain(last)
        .collect()
}
