//! Stopping long work from another thread.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

/// A request to stop. Give a clone to the work, and call [`cancel`](Self::cancel) from any thread.
///
/// The work then fails with [`Error::Cancelled`].
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<State>);

#[derive(Debug, Default)]
struct State {
    is_cancelled: AtomicBool,
    parent: Option<Cancellation>,
}

thread_local! {
    static OF_THIS_THREAD: OnceCell<Cancellation> = const { OnceCell::new() };
}

impl Cancellation {
    /// One that is not cancelled yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks all work that has a clone of this to stop. It cannot be undone.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::SeqCst);
    }

    /// Whether [`cancel`](Self::cancel) was called on this or on a clone.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Ordering::SeqCst)
            || self.0.parent.as_ref().is_some_and(Self::is_cancelled)
    }

    /// Fails with [`Error::Cancelled`] once this is cancelled.
    pub(crate) fn check(&self) -> Result<()> {
        if self.is_cancelled() {
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    /// One that is cancelled with this one, and can also be cancelled alone.
    pub(crate) fn child(&self) -> Self {
        Self(Arc::new(State {
            is_cancelled: AtomicBool::new(false),
            parent: Some(self.clone()),
        }))
    }

    /// Makes [`checkpoint`] follow this cancellation for the rest of the calling thread's life.
    pub(crate) fn bind_to_thread(&self) {
        OF_THIS_THREAD.with(|bound| _ = bound.set(self.clone()));
    }
}

/// Fails if the work that the calling thread belongs to is cancelled.
///
/// Each operation has a thread pool of its own, so a long loop can call this without being handed
/// the [`Cancellation`]. On other threads it never fails.
pub fn checkpoint() -> Result<()> {
    OF_THIS_THREAD.with(|bound| bound.get().map_or(Ok(()), Cancellation::check))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_follows_its_parent_but_does_not_cancel_it() {
        let parent = Cancellation::new();
        let (first, second) = (parent.child(), parent.child());
        first.cancel();
        assert!(first.is_cancelled() && !second.is_cancelled() && !parent.is_cancelled());
        parent.clone().cancel();
        assert!(second.is_cancelled());
    }
}
