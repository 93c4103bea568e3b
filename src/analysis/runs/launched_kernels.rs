//! Finds the kernel of a counter value or a sample from its `dispatch_id`.
//!
//! A join would hold a name and a capture's id for each launch. This holds 16 bytes.

use polars::prelude::*;
use rustc_hash::FxHashMap;

use super::names::{Name, Names};
use crate::Result;
use crate::analysis::shared::frames::FrameSteps;
use crate::analysis::shared::scope::Scope;
use crate::catalog::engine::failed;
use crate::catalog::stream::each_batch;
use crate::schema::Table;

const KERNEL_NAME: &str = "kernel_name";

struct LaunchedKernels {
    /// By the capture's id: each `dispatch_id` with its position in `names`, in order.
    launches: FxHashMap<String, Vec<(i64, Name)>>,
    names: StringChunked,
}

/// The column `kernel_name`, for rows that have `capture_id` and `dispatch_id`.
pub fn kernel_of_dispatch(scope: &Scope) -> Result<Expr> {
    let kernels = LaunchedKernels::read(scope)?;
    let look_up = move |ids: &mut [Column]| kernels.of(ids[0].str()?, ids[1].i64()?);
    let field = |_: &Schema, _: &[Field]| Ok(Field::new(KERNEL_NAME.into(), DataType::String));
    let names = col("capture_id").map_many(look_up, &[col("dispatch_id")], field);
    Ok(names.alias(KERNEL_NAME))
}

impl LaunchedKernels {
    fn read(scope: &Scope) -> Result<Self> {
        let (mut launches, mut names) = (FxHashMap::<_, Vec<_>>::default(), Names::default());
        let mut add = |rows: DataFrame| -> PolarsResult<()> {
            let ids = rows[0].str()?.iter().zip(rows[1].i64()?.iter());
            for (ids, name) in ids.zip(rows[2].str()?.iter()) {
                let ((Some(capture), Some(dispatch)), Some(name)) = (ids, name) else {
                    continue;
                };
                let launch = (dispatch, names.intern(name));
                match launches.get_mut(capture) {
                    Some(known) => known.push(launch),
                    None => drop(launches.insert(capture.to_owned(), vec![launch])),
                }
            }
            Ok(())
        };
        let rows = scope.table(Table::Dispatches)?;
        let rows = rows.select_named(&["capture_id", "dispatch_id", KERNEL_NAME]);
        each_batch(rows, |rows| add(rows).map_err(failed))?;

        for of_capture in launches.values_mut() {
            of_capture.sort_unstable_by_key(|&(dispatch, name)| (dispatch, names.text(name)));
        }
        Ok(Self {
            launches,
            names: StringChunked::from_iter_values(KERNEL_NAME.into(), names.texts()),
        })
    }

    fn of(&self, captures: &StringChunked, dispatches: &Int64Chunked) -> PolarsResult<Column> {
        let position = |(capture, dispatch): (Option<&str>, Option<i64>)| {
            let (launches, wanted) = (self.launches.get(capture?)?, dispatch?);
            let first = launches.partition_point(|&(dispatch, _)| dispatch < wanted);
            let &(dispatch, name) = launches.get(first)?;
            (dispatch == wanted).then_some(IdxSize::from(name.0))
        };
        let ids = captures.iter().zip(dispatches.iter());
        let positions: IdxCa = ids.map(position).collect();
        // Rows that are taken share their text.
        Ok(self.names.take(&positions)?.into_column())
    }
}
