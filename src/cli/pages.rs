//! The size of the process's memory pages.

/// Turns huge pages off. They keep freed memory resident. A virtual machine also hands free ones
/// back to its host, and fetching them anew is slow.
pub fn prefer_small() {
    // SAFETY: the call takes only numbers, and changes no memory. It may fail without harm.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 1usize, 0usize, 0usize, 0usize);
    }
}
