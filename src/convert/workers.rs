//! The threads that read and encode.

use std::sync::{Condvar, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// More threads than any machine has cores would only exhaust it.
const MAX_JOBS: usize = 1024;

pub struct Workers {
    pub pool: ThreadPool,
    imports: Mutex<usize>,
    import_ended: Condvar,
}

impl Workers {
    /// 0 is one job for each core.
    pub fn new(jobs: usize) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(jobs.min(MAX_JOBS)).build();
        let pool = pool.map_err(|cause| Error::Usage(format!("cannot start the threads ({cause}). Lower --jobs")))?;
        Ok(Self { pool, imports: Mutex::new(0), import_ended: Condvar::new() })
    }

    /// Runs an import in the pool, no more at once than it has threads: further ones would only hold memory.
    pub fn import<T: Send>(&self, import: impl FnOnce() -> T + Send) -> T {
        let is_full = |imports: &mut usize| *imports >= self.pool.current_num_threads();
        let imports = self.imports.lock().and_then(|imports| self.import_ended.wait_while(imports, is_full));
        *imports.unwrap_or_else(PoisonError::into_inner) += 1;
        let _turn = Turn(self);
        self.pool.install(import)
    }
}

/// Ends an import's turn, also if it panics.
struct Turn<'a>(&'a Workers);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *self.0.imports.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        self.0.import_ended.notify_one();
    }
}
