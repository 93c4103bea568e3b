//! The size of the process's memory pages.

/// Turns huge pages off. They keep freed memory resident. A virtual machine also hands free ones
/// back to its host, and fetching them anew is slow.
pub fn prefer_small() {
    set_huge_pages_disabled(true);
}

/// Turns huge pages off for as long as short work takes, unless they are off already.
#[cfg(feature = "query")]
pub fn prefer_small_at_first() {
    /// Work that lasts longer is likely to fill enough memory to repay huge pages.
    const SHORT_WORK: std::time::Duration = std::time::Duration::from_millis(100);

    // SAFETY: the call takes only numbers, and changes nothing.
    #[cfg(target_os = "linux")]
    if unsafe { libc::prctl(libc::PR_GET_THP_DISABLE, 0usize, 0usize, 0usize, 0usize) } != 0 {
        return;
    }
    prefer_small();
    // Without the thread, the pages just stay small.
    _ = std::thread::Builder::new().spawn(|| {
        std::thread::sleep(SHORT_WORK);
        set_huge_pages_disabled(false);
    });
}

fn set_huge_pages_disabled(is_disabled: bool) {
    let _flag = usize::from(is_disabled);
    // SAFETY: the call takes only numbers, and changes no memory. It may fail without harm.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, _flag, 0usize, 0usize, 0usize);
    }
}
