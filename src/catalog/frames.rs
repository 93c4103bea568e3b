//! Short forms of the Polars steps that summaries repeat, and cells of a collected frame.

use polars::prelude::*;

use crate::Result;
use crate::analysis::named;
use crate::catalog::engine::failed;

/// For `explode`: a row without items stays.
pub const EACH_ITEM: ExplodeOptions = ExplodeOptions {
    empty_as_null: true,
    keep_nulls: true,
};

pub fn cols(names: &[&str]) -> Vec<Expr> {
    names.iter().map(|&name| col(name)).collect()
}

/// The rows of a group, as a signed number.
pub fn count() -> Expr {
    len().cast(DataType::Int64)
}

pub fn count_where(condition: Expr) -> Expr {
    condition.cast(DataType::Int64).sum()
}

/// `value` where `condition` holds, and else null.
pub fn only_if(condition: Expr, value: Expr) -> Expr {
    when(condition).then(value).otherwise(lit(NULL))
}

/// The sum of each column. It is null if a term is: Polars would take that for 0.
pub fn sums(names: &[&str]) -> Vec<Expr> {
    names
        .iter()
        .map(|&name| only_if(col(name).null_count().eq(lit(0)), col(name).sum()).alias(name))
        .collect()
}

fn nonzero(name: &str) -> Expr {
    only_if(col(name).neq(lit(0)), col(name))
}

pub fn ratio(part: &str, whole: &str) -> Expr {
    col(part).cast(DataType::Float64) / nonzero(whole).cast(DataType::Float64)
}

pub fn percent(part: &str, whole: &str) -> Expr {
    named::percent(col(part), nonzero(whole))
}

pub fn over(value: Expr, keys: &[&str]) -> Result<Expr> {
    value.over(cols(keys)).map_err(failed)
}

pub fn stacked(parts: Vec<LazyFrame>) -> Result<LazyFrame> {
    concat_lf_diagonal(
        parts,
        UnionArgs {
            to_supertypes: true,
            ..UnionArgs::default()
        },
    )
    .map_err(failed)
}

/// A key that starts with `-` descends. Nulls come last.
pub fn sorted(rows: LazyFrame, keys: &[&str]) -> LazyFrame {
    let order = SortMultipleOptions::new()
        .with_order_descending_multi(keys.iter().map(|key| key.starts_with('-')));
    rows.sort(
        keys.iter()
            .map(|key| key.trim_start_matches('-'))
            .collect::<Vec<_>>(),
        order.with_nulls_last(true),
    )
}

/// Joins on columns of the same name, in which null matches null.
pub trait Joins: Sized {
    fn joined(self, other: LazyFrame, keys: &[&str], how: JoinType) -> LazyFrame;

    /// Adds the columns of `other`, null where it has no row.
    fn with(self, other: LazyFrame, keys: &[&str]) -> LazyFrame {
        self.joined(other, keys, JoinType::Left)
    }

    /// Adds the columns of `other`, and keeps only the rows that it has.
    fn matching(self, other: LazyFrame, keys: &[&str]) -> LazyFrame {
        self.joined(other, keys, JoinType::Inner)
    }
}

impl Joins for LazyFrame {
    fn joined(self, other: LazyFrame, keys: &[&str], how: JoinType) -> LazyFrame {
        let args = JoinArgs {
            nulls_equal: true,
            coalesce: JoinCoalesce::CoalesceColumns,
            ..JoinArgs::new(how)
        };
        self.join(other, cols(keys), cols(keys), args)
    }
}

/// A whole column of integers or booleans, for work that goes row by row.
pub fn integers(frame: &DataFrame, name: &str) -> Result<Int64Chunked> {
    let column = || {
        Ok(frame
            .column(name)?
            .cast(&DataType::Int64)?
            .i64()?
            .rechunk()
            .into_owned())
    };
    column().map_err(failed)
}

/// One row of a small frame. A null, and a column that is not there, read as `None`.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    frame: &'a DataFrame,
    index: usize,
}

pub fn rows(frame: &DataFrame) -> impl Iterator<Item = Row<'_>> {
    (0..frame.height()).map(move |index| Row { frame, index })
}

impl<'a> Row<'a> {
    pub fn integer(self, name: &str) -> Option<i64> {
        self.frame
            .column(name)
            .ok()?
            .get(self.index)
            .ok()?
            .extract()
    }

    pub fn number(self, name: &str) -> Option<f64> {
        self.frame
            .column(name)
            .ok()?
            .get(self.index)
            .ok()?
            .extract()
    }

    pub fn text(self, name: &str) -> Option<&'a str> {
        self.frame.column(name).ok()?.str().ok()?.get(self.index)
    }

    /// The target, such as `gfx942`, or else the generation, such as `gfx9`.
    pub fn gpu(self) -> Option<String> {
        self.text("gfx_target")
            .map(str::to_owned)
            .or_else(|| Some(format!("gfx{}", self.integer("gfx_ip")?)))
    }
}
