//! Runs Polars plans, and turns what Polars reports, panics included, into our errors.

use std::panic::{AssertUnwindSafe, catch_unwind};

use polars::prelude::{DataFrame, Engine, LazyFrame, PolarsError};

use crate::{Error, Result};

pub const GAVE_UP: &str = "the query engine gave up";

/// A result whose chunks have fewer rows on average is made one chunk.
const SMALL_CHUNK_ROWS: usize = 256;

/// Runs a plan on the streaming engine, whose memory follows the result and not the tables.
pub fn collect(plan: LazyFrame) -> Result<DataFrame> {
    collect_on(Engine::Streaming, plan)
}

/// Runs a plan on the in-memory engine, which starts sooner but holds the result of each step.
pub fn collect_in_memory(plan: LazyFrame) -> Result<DataFrame> {
    collect_on(Engine::InMemory, plan)
}

fn collect_on(engine: Engine, plan: LazyFrame) -> Result<DataFrame> {
    guarded(|| {
        let result = plan.collect_with_engine(engine).map_err(failed)?;
        let mut rows = result.unwrap_single();
        // Loose files give a chunk each, and every later step would pay for each chunk.
        if rows.height() < rows.max_n_chunks().saturating_mul(SMALL_CHUNK_ROWS) {
            rows.rechunk_mut();
        }
        Ok(rows)
    })
}

/// For `map_err`. A `From` impl would make Polars' error type part of the public API.
pub fn failed(error: PolarsError) -> Error {
    match error {
        // The context is a dump of the plan, in names that the user never wrote.
        PolarsError::Context { error, .. } | PolarsError::ExprContext { error, .. } => {
            failed(*error)
        }
        error => Error::Query(
            error
                .to_string()
                .split("\n\n")
                .next()
                .unwrap_or_default()
                .to_owned(),
        ),
    }
}

/// Polars panics on some plans and on some damaged files.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(Error::Query(format!(
            "{GAVE_UP}: {}",
            cause.unwrap_or("no reason given")
        )))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let error = guarded::<()>(|| panic!("row {}", 7)).unwrap_err();
        assert_eq!(error.to_string(), "the query engine gave up: row 7");
    }
}
