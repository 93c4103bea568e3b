//! Runs long work without the GIL, so that other threads run and Ctrl-C is heard.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;

use super::error::exception;
use crate::{Cancellation, ErrorKind, Progress};

/// How often Python's signal handlers and the progress display get their turn.
const TICK: Duration = Duration::from_millis(50);
/// How long cancelled work is waited for. Commits are atomic, so the rest can end unwatched.
const TIME_TO_STOP: Duration = Duration::from_millis(700);

/// One call from Python, and what its work reports to and is stopped by.
#[derive(Clone, Default)]
pub struct Task {
    pub cancellation: Cancellation,
    progress: Arc<Mutex<Progress>>,
}

impl Task {
    pub fn listener(&self) -> impl Fn(Progress) + Send + Sync + use<> {
        let latest = self.progress.clone();
        move |progress| *latest.lock().unwrap_or_else(PoisonError::into_inner) = progress
    }

    /// Waits for `work`, which runs on a thread of its own. Meanwhile `show`, unless it is `None`,
    /// is called with the captures done, the captures found and the rows made.
    pub fn run<T: Send + 'static>(
        &self,
        show: &Bound<PyAny>,
        work: impl FnOnce() -> crate::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let (sender, receiver) = channel();
        thread::Builder::new().spawn(move || _ = sender.send(work()))?;
        let receiver = Mutex::new(receiver);
        let wait = |time| {
            let receive = || {
                receiver
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .recv_timeout(time)
            };
            show.py().detach(receive)
        };
        loop {
            match wait(TICK) {
                Ok(result) => return self.report(show).and(result.map_err(PyErr::from)),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(exception(
                        ErrorKind::Cancelled,
                        "wavelake crashed; stderr says where. Please report it",
                    ));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Err(interruption) = show.py().check_signals().and_then(|()| self.report(show)) {
                self.cancellation.cancel();
                _ = wait(TIME_TO_STOP);
                return Err(interruption);
            }
        }
    }

    fn report(&self, show: &Bound<PyAny>) -> PyResult<()> {
        if !show.is_none() {
            let progress = *self.progress.lock().unwrap_or_else(PoisonError::into_inner);
            show.call1((progress.done, progress.total, progress.rows))?;
        }
        Ok(())
    }
}
