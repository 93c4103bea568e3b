//! Many captures at once. A few threads each see one capture through at a time, and share one pool
//! for the work.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex};
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::commit_groups::CommitGroups;
use super::rows::{Job, Preparation};
use super::store::TargetDataset;
use super::workers::Workers;
use super::{Action, Converter, Outcome};
use crate::dataset::{Dataset, Recipe};
use crate::discover::Capture;
use crate::progress::Meter;
use crate::{Error, Result};

/// While some captures wait for their files to be synced or uploaded, one uses the core, and
/// another is ready for it.
const CAPTURES_PER_JOB: usize = 5;

/// A capture keeps a file open for each of its tables, and a process may often have only 1,024.
const MAX_CAPTURES: usize = 32;

/// The conversion of many captures into one dataset.
pub struct BatchRun<'a> {
    target: TargetDataset<'a>,
    first_copies: Mutex<FirstCopies>,
    next_turn: Condvar,
}

/// Captures register in the order of the inputs, so that the first of two copies is converted
/// whatever the timing.
#[derive(Default)]
struct FirstCopies {
    /// The position of the capture whose turn it is.
    turn: usize,
    by_id: FxHashMap<String, FirstCopy>,
}

#[derive(Clone)]
struct FirstCopy {
    name: String,
    recipe: Recipe,
    labels: BTreeMap<String, String>,
}

impl<'a> BatchRun<'a> {
    pub fn new(
        converter: &'a Converter,
        dataset: &'a Dataset,
        workers: &'a Workers,
        meter: &'a Meter<'a>,
    ) -> Self {
        // Uploads have nothing to share.
        let group_size = if dataset.is_local() {
            captures_at_once(workers) / 2
        } else {
            1
        };
        Self {
            target: TargetDataset {
                converter,
                dataset,
                workers,
                meter,
                commit_groups: CommitGroups::of(group_size),
            },
            first_copies: Mutex::default(),
            next_turn: Condvar::new(),
        }
    }

    /// Returns the outcomes in order. After a cancellation, unfinished captures have none.
    pub fn convert(
        &self,
        captures: impl Iterator<Item: Borrow<Capture>> + Send,
        report: &(dyn Fn(&Outcome) + Sync),
    ) -> Vec<Outcome> {
        let TargetDataset {
            converter,
            dataset,
            workers,
            meter,
            ..
        } = self.target;
        let cancellation = &converter.monitor.cancellation;
        let most_captures = captures.size_hint().1.unwrap_or(usize::MAX);
        let threads = captures_at_once(workers).min(most_captures);
        let queue = Mutex::new(captures.fuse().enumerate());
        let take = || {
            queue
                .lock()
                .ok()
                .filter(|_| !cancellation.is_cancelled())?
                .next()
        };
        let work = || {
            let mut outcomes = Vec::new();
            while let Some((position, capture)) = take() {
                let outcome = self.convert_one(position, capture.borrow());
                let was_stopped = outcome.action == Action::Failed && cancellation.is_cancelled();
                // A dataset that cannot be created is one error, and not one for each capture.
                if was_stopped || !dataset.await_creation() {
                    break;
                }
                report(&outcome);
                meter.finish_capture();
                outcomes.push((position, outcome));
            }
            outcomes
        };
        let mut outcomes = Vec::new();
        std::thread::scope(|scope| {
            for thread in Vec::from_iter((0..threads).map(|_| scope.spawn(work))) {
                outcomes.extend(thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
        });
        outcomes.sort_by_key(|&(position, _)| position);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    fn convert_one(&self, position: usize, capture: &Capture) -> Outcome {
        let TargetDataset {
            converter, workers, ..
        } = self.target;
        let started = Instant::now();
        let prepared = guarded(capture, || workers.run(|| Job::prepare(capture, converter)));
        let first_copy = self.register(position, &prepared);
        let mut outcome = Outcome::of(capture);
        match prepared {
            Err(error) => outcome.error = Some(error.to_string()),
            Ok(Preparation::PassedOver(reason)) => {
                outcome.action = Action::PassedOver;
                outcome.warnings.push(format!("passed over: {reason}"));
            }
            Ok(Preparation::Ready(job)) => {
                outcome = match first_copy {
                    Some(first_copy) => skip_copy(&job, &first_copy),
                    None => self.store(&job),
                };
                outcome.capture_id = Some(job.id.clone());
                outcome.warnings.splice(..0, job.label_warning);
            }
        }
        outcome.duration_seconds = started.elapsed().as_secs_f64();
        outcome
    }

    fn store(&self, job: &Job) -> Outcome {
        let stored = guarded(job.capture, || self.target.store(job));
        stored.unwrap_or_else(|error| Outcome {
            error: Some(error.to_string()),
            ..Outcome::of(job.capture)
        })
    }

    /// Waits for this position's turn. Returns the earlier copy of the capture, if there is one.
    fn register(&self, position: usize, prepared: &Result<Preparation>) -> Option<FirstCopy> {
        let wait = |copies| {
            self.next_turn
                .wait_while(copies, |it: &mut FirstCopies| it.turn != position)
        };
        let copies = self.first_copies.lock().and_then(wait);
        let mut copies = copies.expect("nothing panics with the lock held");
        copies.turn += 1;
        self.next_turn.notify_all();
        let Ok(Preparation::Ready(job)) = prepared else {
            return None;
        };
        let earlier = copies.by_id.get(&job.id).cloned();
        copies
            .by_id
            .entry(job.id.clone())
            .or_insert_with(|| FirstCopy {
                name: job.capture.name().to_owned(),
                recipe: job.recipe.clone(),
                labels: job.labels.clone(),
            });
        earlier
    }
}

fn captures_at_once(workers: &Workers) -> usize {
    (CAPTURES_PER_JOB * workers.count()).min(MAX_CAPTURES)
}

fn skip_copy(job: &Job, first: &FirstCopy) -> Outcome {
    let name = &first.name;
    let mut labels = job.labels.iter();
    let has_other_labels = labels.any(|(key, value)| first.labels.get(key) != Some(value));
    let lost_labels = has_other_labels
        .then(|| format!("a copy of {name}, and so one capture with the labels of that one"));
    let warning = job.recipe.change_from(&first.recipe).map(|change| {
        format!(
            "a copy of {name}, which is converted {change}. \
             To use this copy, convert it alone with --force"
        )
    });
    Outcome {
        action: Action::Skipped,
        warnings: warning.into_iter().chain(lost_labels).collect(),
        ..Outcome::of(job.capture)
    }
}

/// Turns a panic into an error, since a bug that one capture meets must not cost a whole batch.
fn guarded<T>(capture: &Capture, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        let reason = "a bug in wavelake stopped this capture. Please report it";
        Err(Error::input(capture.path().display(), reason))
    })
}
