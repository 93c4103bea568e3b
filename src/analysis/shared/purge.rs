//! Trades some speed for memory while a summary works through a lake.

use std::ffi::c_long;
use std::sync::{Mutex, PoisonError};

use mimalloc::sys::mi_option_purge_delay;

/// The delays to go back to, one for each [`EagerPurge`]. The first is the allocator's usual one.
static EARLIER_DELAYS: Mutex<Vec<c_long>> = Mutex::new(Vec::new());

/// While one lives, the allocator hands freed memory back at once. It usually waits a second, in
/// which the next batches add their own.
pub struct EagerPurge(());

impl EagerPurge {
    pub fn begin() -> Self {
        let mut earlier = EARLIER_DELAYS
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        earlier.push(mimalloc::option_get(mi_option_purge_delay));
        mimalloc::collect(true);
        mimalloc::option_set(mi_option_purge_delay, 0);
        Self(())
    }
}

impl Drop for EagerPurge {
    fn drop(&mut self) {
        let mut earlier = EARLIER_DELAYS
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(delay) = earlier.pop() {
            mimalloc::option_set(mi_option_purge_delay, delay);
        }
    }
}
