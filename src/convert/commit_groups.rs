//! Lets captures commit at the same time. Their syncs then share the writes of folders and inodes,
//! and the disk's flushes.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

/// A capture waits no longer for others, which may be slow, be skipped or fail.
const MAX_WAIT: Duration = Duration::from_millis(200);

pub struct CommitGroups {
    size: usize,
    max_wait: Duration,
    open: Mutex<Group>,
    closed: Condvar,
}

#[derive(Default)]
struct Group {
    number: u64,
    members: usize,
}

impl CommitGroups {
    pub fn of(size: usize) -> Self {
        Self {
            size,
            max_wait: MAX_WAIT,
            open: Mutex::default(),
            closed: Condvar::new(),
        }
    }

    /// Returns when the caller's group is complete. It is complete at once if no more are expected.
    pub fn join(&self, expects_more: bool) {
        let mut group = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        let number = group.number;
        group.members += 1;
        if expects_more && group.members < self.size {
            let is_open = |group: &mut Group| group.number == number;
            let waited = self
                .closed
                .wait_timeout_while(group, self.max_wait, is_open);
            (group, _) = waited.unwrap_or_else(PoisonError::into_inner);
        }
        if group.number == number {
            (group.number, group.members) = (number + 1, 0);
            self.closed.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    fn patient(size: usize) -> CommitGroups {
        CommitGroups {
            max_wait: Duration::from_secs(3600),
            ..CommitGroups::of(size)
        }
    }

    #[test]
    fn no_member_goes_on_before_its_group_is_full() {
        let (groups, arrived) = (patient(3), AtomicUsize::new(0));
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    arrived.fetch_add(1, SeqCst);
                    groups.join(true);
                    assert_eq!(arrived.load(SeqCst), 3);
                });
            }
        });
    }

    #[test]
    fn a_group_closes_if_no_more_are_expected_or_none_come() {
        for (groups, expects_more) in [(patient(3), false), (CommitGroups::of(3), true)] {
            groups.join(expects_more);
            let open = groups.open.lock().unwrap();
            assert_eq!((open.number, open.members), (1, 0));
        }
    }
}
