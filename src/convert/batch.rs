//! Many captures at once. A few threads each see one capture through at a time, and share one pool for the work.

use std::borrow::Borrow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex};

use rustc_hash::FxHashMap;

use super::rows::Job;
use super::workers::Workers;
use super::{Action, Converter, Outcome};
use crate::dataset::{Dataset, Recipe};
use crate::discover::Capture;
use crate::{Error, Result};

/// While some captures wait for their files to be synced or uploaded, one uses the core, and another is ready for it.
const CAPTURES_PER_JOB: usize = 5;

/// A capture keeps a file open for each of its tables, and a process may often have only 1,024.
const MAX_CAPTURES: usize = 32;

pub fn convert(
    converter: &Converter,
    captures: impl Iterator<Item = impl Borrow<Capture>> + Send,
    dataset: &Dataset,
    workers: &Workers,
    report: &(dyn Fn(&Outcome) + Sync),
) -> Vec<Outcome> {
    let batch = Batch {
        converter,
        dataset,
        workers,
        registry: Mutex::default(),
        turn: Condvar::new(),
    };
    let most = captures
        .size_hint()
        .1
        .map_or(MAX_CAPTURES, |most| most.min(MAX_CAPTURES));
    let queue = Mutex::new(captures.fuse().enumerate());
    let work = || {
        let taken = std::iter::from_fn(|| queue.lock().ok()?.next());
        let outcomes =
            taken.map(|(place, capture)| (place, batch.convert(place, capture.borrow())));
        // A dataset that cannot be created is one error, and not one for each capture.
        outcomes
            .take_while(|_| dataset.await_creation())
            .inspect(|(_, outcome)| report(outcome))
            .collect::<Vec<_>>()
    };
    let mut outcomes: Vec<_> = std::thread::scope(|scope| {
        let count = most.min(CAPTURES_PER_JOB * workers.count());
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(work)).collect();
        threads
            .into_iter()
            .flat_map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|p| std::panic::resume_unwind(p))
            })
            .collect()
    });
    outcomes.sort_by_key(|&(place, _)| place);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}

struct Batch<'a> {
    converter: &'a Converter,
    dataset: &'a Dataset,
    workers: &'a Workers,
    registry: Mutex<Registry>,
    turn: Condvar,
}

/// Captures register in the order of the inputs, so the first of two copies is converted whatever the timing.
#[derive(Default)]
struct Registry {
    next_place: usize,
    /// Name and recipe, by id.
    first_copies: FxHashMap<String, (String, Recipe)>,
}

impl Batch<'_> {
    fn convert(&self, place: usize, capture: &Capture) -> Outcome {
        let mut outcome = Outcome::of(capture);
        let job = guarded(capture, || self.workers.run(|| self.converter.job(capture)));
        let first_copy = self.register(place, job.as_ref().ok().and_then(|job| job.as_ref().ok()));
        let stored = job.and_then(|job| {
            let job = match job {
                Ok(job) => job,
                Err(reason) => {
                    outcome.action = Action::PassedOver;
                    outcome.warnings.push(format!("passed over: {reason}"));
                    return Ok(());
                }
            };
            outcome.capture_id = Some(job.id.clone());
            let Some((name, recipe)) = first_copy else {
                return guarded(capture, || job.store(self.converter, self.dataset, self.workers, &mut outcome));
            };
            outcome.action = Action::Skipped;
            outcome.warnings.extend(job.recipe.change_from(&recipe).map(|change| {
                format!(
                    "a copy of {name}, which is converted {change}. To use this copy, convert it alone with --force"
                )
            }));
            Ok(())
        });
        if let Err(error) = stored {
            outcome = Outcome {
                capture_id: outcome.capture_id,
                error: Some(error.to_string()),
                ..Outcome::of(capture)
            };
        }
        outcome
    }

    /// Waits for this place's turn. Returns the earlier copy of the same capture, if there is one.
    fn register(&self, place: usize, job: Option<&Job>) -> Option<(String, Recipe)> {
        let registry = self
            .registry
            .lock()
            .and_then(|lock| self.turn.wait_while(lock, |r| r.next_place != place));
        let mut registry = registry.expect("nothing panics with the lock held");
        registry.next_place += 1;
        self.turn.notify_all();
        let job = job?;
        let first_copy = registry.first_copies.get(&job.id).cloned();
        if first_copy.is_none() {
            registry.first_copies.insert(
                job.id.clone(),
                (job.capture.name().to_owned(), job.recipe.clone()),
            );
        }
        first_copy
    }
}

/// A fault of ours in one capture must not cost a batch of thousands.
fn guarded<T>(capture: &Capture, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let bug = |_| {
        Err(Error::input(
            capture.path().display(),
            "a bug in wavelake stopped this capture. Please report it",
        ))
    };
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(bug)
}
