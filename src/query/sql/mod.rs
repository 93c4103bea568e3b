//! `--sql`: one SELECT statement over the dataset's tables.

use super::{Answer, Catalog};
use crate::{Error, Result};

impl Catalog {
    /// Runs one SELECT statement over the tables of the selected captures.
    pub fn sql(&self, _statement: &str) -> Result<Answer> {
        Err(Error::Query("this build runs no SQL".to_owned()))
    }
}
