//! `--order-by`: ranks an answer's rows over all its captures.

use polars::prelude::*;

use super::answer::Answer;
use super::layout::Layout;
use super::shared::purge::EagerPurge;
use crate::catalog::engine::failed;
use crate::schema::suggest;
use crate::{Error, Result};

/// A column's name, and whether to descend if the user said so.
fn parse(order: &str) -> (&str, Option<bool>) {
    match order.rsplit_once([':', ' ']) {
        Some((name, way)) if way.eq_ignore_ascii_case("asc") => (name, Some(false)),
        Some((name, way)) if way.eq_ignore_ascii_case("desc") => (name, Some(true)),
        _ => (order, None),
    }
}

/// Numbers come largest first and text in ascending order, unless the user said otherwise.
fn descends(chosen: Option<bool>, values: &DataType) -> bool {
    chosen.unwrap_or(!values.is_string())
}

/// `order` as a key of [`FrameSteps::order_by`], if its column is one of `columns`.
///
/// [`FrameSteps::order_by`]: super::shared::frames::FrameSteps::order_by
pub fn sort_key(order: &str, columns: &Schema) -> Option<String> {
    let (name, is_descending) = parse(order);
    let sign = if descends(is_descending, columns.get(name)?) {
        "-"
    } else {
        ""
    };
    Some(format!("{sign}{name}"))
}

/// Fails unless `order` names one of `columns`.
pub fn check<'a>(order: &str, columns: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
    let (name, _) = parse(order);
    if columns.clone().any(|column| column == name) {
        return Ok(());
    }
    let hint = suggest(name, columns);
    Err(Error::Usage(format!(
        "there is no column `{name}` to order by. {hint}"
    )))
}

/// The rows at `positions`. A lake's ranking is long, so it is never held twice: each column is
/// copied in small parts, which fit into the memory that the column before it has left.
fn reordered(frame: DataFrame, positions: &IdxCa) -> PolarsResult<DataFrame> {
    const PART_ROWS: usize = 1 << 15;
    let _purge = (frame.height() > PART_ROWS).then(EagerPurge::begin);
    let reorder = |column: Column| {
        let (whole, mut parts) = (column.rechunk(), column.clear());
        drop(column);
        for first in (0..positions.len()).step_by(PART_ROWS) {
            parts.append_owned(whole.take(&positions.slice(first as i64, PART_ROWS))?)?;
        }
        Ok(parts)
    };
    let columns = frame.into_columns().into_iter().map(reorder);
    DataFrame::new(positions.len(), columns.collect::<PolarsResult<_>>()?)
}

impl Answer {
    /// Equal rows keep their order, and nulls come last. Rows beyond `top` are dropped.
    pub(super) fn ordered_by(mut self, order: &str, top: Option<usize>) -> Result<Self> {
        let (name, is_descending) = parse(order);
        let column = self.frame.column(name).map_err(failed)?;
        let positions = column.arg_sort(SortOptions {
            descending: descends(is_descending, column.dtype()),
            nulls_last: true,
            maintain_order: true,
            ..SortOptions::default()
        });
        let positions = positions.head(Some(top.unwrap_or(usize::MAX).min(positions.len())));
        self.frame = reordered(self.frame, &positions).map_err(failed)?;
        if !self.groups.of_row.is_empty() {
            let group = |position| self.groups.of_row[position as usize];
            self.groups.of_row = positions.into_no_null_iter().map(group).collect();
        }

        self.top_keys.clear();
        self.layout = match self.layout {
            Layout::RowPerGroup(shown) | Layout::TablePerGroup(shown) => {
                Layout::RowPerGroup([vec![col(name).alias(format!("by {name}"))], shown].concat())
            }
            table @ Layout::Table { .. } => table,
            _ => Layout::PLAIN,
        };
        Ok(self)
    }
}
