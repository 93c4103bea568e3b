//! Opens what a user names: a dataset, or profiler output converted for the occasion.

use std::path::Path;

use crate::catalog::Catalog;
use crate::convert::Conversion;
use crate::dataset::{Condition, TemporaryDataset, lake};
use crate::discover::{Input, Search, Shard};
use crate::{Error, Result};

impl Catalog {
    /// As [`open_where`](Self::open_where), but profiler output on a disk is converted first.
    ///
    /// `convert` gets the search and a temporary dataset, as [`Converter::convert_found`] takes
    /// them. That dataset is removed with the last catalog that uses it.
    ///
    /// [`Converter::convert_found`]: crate::Converter::convert_found
    pub fn open_or_convert<E: From<Error>>(
        location: &str,
        conditions: &[Condition],
        convert: impl FnOnce(Search, &str) -> Result<Conversion, E>,
    ) -> Result<(Self, Option<Conversion>), E> {
        // A bucket is never converted unasked: it may hold terabytes.
        if location.contains("://") {
            return Ok((Self::open_where(location, conditions)?, None));
        }
        if let Some(partitions) = lake::find(location, conditions)? {
            return Ok((
                Self::of_partitions(partitions, None)?.filter(conditions)?,
                None,
            ));
        }
        Path::new(location)
            .metadata()
            .map_err(Error::io("read", location))?;
        let dataset = TemporaryDataset::new()?;
        let search = Search::new([Input::new(location)], Shard::WHOLE).reporting_datasets();
        let conversion = convert(search, dataset.location())?;
        if conversion
            .outcomes
            .iter()
            .all(|outcome| outcome.status.is_none())
        {
            let reason = "is neither a dataset nor profiler output that could be converted";
            return Err(Error::dataset(format!("{location} {reason}")).into());
        }
        let catalog = Self::of_temporary(dataset)?;
        Ok((catalog.filter(conditions)?, Some(conversion)))
    }
}
