//! What became of each capture, and of a conversion as a whole.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::Error;
use crate::dataset::CommittedRow;
use crate::discover::{Capture, CaptureFiles};

/// What [`Converter::convert`](super::Converter::convert) did with a capture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// It is new in the dataset, or was replaced.
    Converted,
    /// It was there, and got further tables or labels.
    Updated,
    /// It was there already.
    Skipped,
    /// It lacks the files of the [`Source`](super::Source) that was asked for.
    PassedOver,
    /// See [`Outcome::error`].
    Failed,
}

/// The report on one capture. Serialised, it is a line of `wavelake convert --json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// As in [`Capture::name`].
    pub name: String,
    /// As in [`Capture::path`].
    pub path: String,
    /// `None` if the capture could not be identified.
    pub capture_id: Option<String>,
    /// What was done.
    pub action: Action,
    /// `complete`, `partial` or `empty`, if the capture is in the dataset.
    pub status: Option<String>,
    /// Rows written now, by table.
    pub row_counts: BTreeMap<String, u64>,
    /// Size of the files converted now.
    pub input_bytes: u64,
    /// Size of the files written now.
    pub output_bytes: u64,
    /// What the user should know: lost data, or a capture that has changed since its conversion.
    pub warnings: Vec<String>,
    /// Why it failed.
    pub error: Option<String>,
    /// Seconds from the start of its turn to the end, with waits for threads, disks and servers.
    pub duration_seconds: f64,
    /// Of those, the seconds in which its files were read and its rows encoded.
    pub read_seconds: f64,
    /// The labels that got another value, with the old one.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub replaced_labels: BTreeMap<String, String>,
    /// `captures.input_fingerprint`, if a run's files were converted now.
    #[serde(skip)]
    pub(super) run_fingerprint: Option<String>,
    #[serde(skip)]
    pub(super) is_run: bool,
}

/// The report on a whole conversion.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Conversion {
    /// One for each capture, in order.
    pub outcomes: Vec<Outcome>,
    /// What the user should know about the whole: what an older dataset leaves out, labels that
    /// were changed, and paths that the dataset has under another id.
    pub warnings: Vec<String>,
    /// The search's [`Discovery::failures`](crate::Discovery::failures).
    pub failures: Vec<Error>,
    /// The search's [`Discovery::passed_over`](crate::Discovery::passed_over).
    pub passed_over: Vec<Error>,
}

impl Conversion {
    /// The number of captures with this action.
    pub fn count(&self, action: Action) -> usize {
        self.outcomes
            .iter()
            .filter(|outcome| outcome.action == action)
            .count()
    }

    /// The number of captures that have lost data, whether converted now or earlier.
    pub fn count_partial(&self) -> usize {
        let statuses = self.outcomes.iter().map(|it| it.status.as_deref());
        statuses.filter(|&status| status == Some("partial")).count()
    }

    /// Whether no input and no capture failed, and not every capture was passed over. Having no
    /// capture is a success, since a shard may have nothing to do.
    pub fn is_success(&self) -> bool {
        let passed_over = self.count(Action::PassedOver);
        let is_all_passed_over = passed_over > 0 && passed_over == self.outcomes.len();
        self.failures.is_empty() && self.count(Action::Failed) == 0 && !is_all_passed_over
    }
}

impl Outcome {
    /// A failure, until something says otherwise.
    pub(crate) fn of(capture: &Capture) -> Self {
        Self {
            is_run: matches!(capture.files, CaptureFiles::Run(_)),
            ..Self::failed(capture.name(), &capture.path().to_string_lossy())
        }
    }

    /// For a capture that the dataset has as `row`.
    pub(super) fn skipped(capture: &Capture, row: &CommittedRow) -> Self {
        Self {
            action: Action::Skipped,
            status: Some(row.text("status").to_owned()),
            ..Self::of(capture)
        }
    }

    /// Reports one of [`Discovery::failures`](crate::Discovery::failures) in the same form.
    pub fn of_failure(error: &Error) -> Self {
        let path = if let Error::Io { path, .. } | Error::Input { path, .. } = error {
            path.as_str()
        } else {
            "input"
        };
        Self {
            error: Some(error.to_string()),
            ..Self::failed(path, path)
        }
    }

    fn failed(name: &str, path: &str) -> Self {
        Self {
            name: name.to_owned(),
            path: path.to_owned(),
            capture_id: None,
            action: Action::Failed,
            status: None,
            row_counts: BTreeMap::new(),
            input_bytes: 0,
            output_bytes: 0,
            warnings: Vec::new(),
            error: None,
            duration_seconds: 0.0,
            read_seconds: 0.0,
            replaced_labels: BTreeMap::new(),
            run_fingerprint: None,
            is_run: false,
        }
    }
}
