//! The size of the process's memory pages.

use std::thread;
use std::time::Duration;

/// Work that lasts longer than this is likely to fill enough memory to repay huge pages.
const SHORT_WORK: Duration = Duration::from_millis(100);

/// Turns huge pages off. They keep freed memory resident. A virtual machine also hands free ones
/// back to its host, and fetching them anew is slow.
pub fn prefer_small() {
    set_huge_pages_disabled(true);
}

/// Turns huge pages off for as long as short work takes.
pub fn prefer_small_at_first() {
    if are_huge_pages_disabled() {
        return;
    }
    prefer_small();
    // Without the thread, the pages just stay small.
    _ = thread::Builder::new().spawn(|| {
        thread::sleep(SHORT_WORK);
        set_huge_pages_disabled(false);
    });
}

#[cfg(target_os = "linux")]
fn are_huge_pages_disabled() -> bool {
    // SAFETY: the call takes only numbers, and changes nothing.
    unsafe { libc::prctl(libc::PR_GET_THP_DISABLE, 0usize, 0usize, 0usize, 0usize) != 0 }
}

#[cfg(not(target_os = "linux"))]
fn are_huge_pages_disabled() -> bool {
    true
}

fn set_huge_pages_disabled(is_disabled: bool) {
    let _flag = usize::from(is_disabled);
    // SAFETY: the call takes only numbers, and changes no memory. It may fail without harm.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, _flag, 0usize, 0usize, 0usize);
    }
}
