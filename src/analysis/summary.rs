//! How a summary is declared: its name, its question, its options and its columns.

use super::answer::Answer;
use super::column::SummaryColumn;
use super::options::SummaryOptions;
use crate::Result;
use crate::catalog::Catalog;

/// A named question about a dataset. [`Catalog::summary`] answers it.
#[derive(Clone, Debug)]
pub struct Summary {
    pub(super) name: &'static str,
    pub(super) question: &'static str,
    pub(super) operands: &'static [&'static str],
    pub(super) flags: &'static [&'static str],
    pub(super) columns: fn(&SummaryOptions) -> Vec<SummaryColumn>,
    /// Its frame must have the declared columns. Any others are dropped.
    pub(super) run: fn(&Catalog, &SummaryOptions) -> Result<Answer>,
}

impl Summary {
    /// Its name, such as `hotspots`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it answers, in one line.
    pub fn question(&self) -> &'static str {
        self.question
    }

    /// The names of the words that must follow its name, such as the `A B` of `compare A B`.
    pub fn operands(&self) -> &'static [&'static str] {
        self.operands
    }

    /// The flags that it takes beyond those that every summary takes, such as `--sort`. Each
    /// level is one of them, such as `--level line`.
    pub fn flags(&self) -> &'static [&'static str] {
        self.flags
    }

    /// The columns of its answer under these options, after which comes one for each key of `by`
    /// and `then_by`. Later releases may append more.
    pub fn columns(&self, options: &SummaryOptions) -> Vec<SummaryColumn> {
        (self.columns)(options)
    }
}
