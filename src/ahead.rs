//! Work on many items in parallel whose results are needed in order.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};

use crate::Result;

/// A parallel map that keeps the order: passes the results of `make` to `take`, while the pool's
/// other threads work on later items.
///
/// `take` gets all results that are ready at once. Items are started while those under way weigh
/// less than `weight_per_thread` for each thread, or are fewer than the threads. `make` must not
/// wait for other tasks of the pool.
pub fn make_ahead<T: Send, R: Send>(
    weighted_items: impl Iterator<Item = (u64, T)>,
    weight_per_thread: u64,
    make: impl Fn(T) -> R + Sync,
    mut take: impl FnMut(Vec<R>) -> Result<()>,
) -> Result<()> {
    let threads = rayon::current_num_threads();
    let (mut items, make) = (weighted_items.fuse(), &make);
    let (mut under_way, mut held, mut ready) = (VecDeque::new(), 0, Vec::new());
    rayon::in_place_scope_fifo(|scope| {
        loop {
            while (under_way.len() < threads || held < weight_per_thread * threads as u64)
                && let Some((weight, item)) = items.next()
            {
                let (sender, receiver) = sync_channel(1);
                scope.spawn_fifo(move |_| _ = sender.send(make(item)));
                under_way.push_back((weight, receiver));
                held += weight;
            }
            // This comes after starting more items, so that the other threads have work.
            if !ready.is_empty() {
                take(ready)?;
            }
            // Without a result, `make` has panicked, and the scope passes that on.
            let Some(first) = under_way
                .front()
                .and_then(|(_, receiver)| work_until_sent(receiver))
            else {
                return Ok(());
            };
            let later = under_way
                .iter()
                .skip(1)
                .map_while(|(_, receiver)| receiver.try_recv().ok());
            ready = std::iter::once(first).chain(later).collect();
            held -= under_way
                .drain(..ready.len())
                .map(|(weight, _)| weight)
                .sum::<u64>();
        }
    })
}

fn work_until_sent<R>(receiver: &Receiver<R>) -> Option<R> {
    loop {
        match receiver.try_recv() {
            Err(TryRecvError::Empty) if rayon::yield_now() == Some(rayon::Yield::Executed) => {}
            // No task is left to start, so another thread is running this one.
            Err(TryRecvError::Empty) => return receiver.recv().ok(),
            outcome => return outcome.ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;
    use crate::Error;

    #[test]
    fn results_come_in_order_and_only_a_few_are_held() {
        for threads in [1, 2, 5] {
            let (made, mut taken) = (AtomicUsize::new(0), Vec::new());
            let make = |item| (made.fetch_add(1, SeqCst), item).1;
            let take = |ready: Vec<usize>| {
                assert!(made.load(SeqCst) - taken.len() <= 2 * 3 * threads);
                taken.extend(ready);
                Ok(())
            };
            let pool = rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap();
            pool.install(|| make_ahead((0..500).map(|item| (10, item)), 30, make, take))
                .unwrap();
            assert_eq!(taken, Vec::from_iter(0..500));
        }
    }

    #[test]
    fn an_error_stops_the_work() {
        let endless = (0..).map(|item: u64| (1, item));
        let stopped = make_ahead(
            endless,
            2,
            |item| item,
            |_| Err(Error::Usage("full".into())),
        );
        assert!(matches!(stopped, Err(Error::Usage(message)) if message == "full"));
    }

    #[test]
    #[should_panic = "item 7"]
    fn a_panic_is_passed_on() {
        _ = make_ahead(
            (0..20).map(|item| (1, item)),
            2,
            |item| assert!(item != 7, "item 7"),
            |_| Ok(()),
        );
    }
}
