//! Short forms of the Polars steps that summaries repeat.

use polars::prelude::*;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::catalog::engine::{collect_in_memory, failed};

/// `col` for each name.
pub fn col_list(names: &[&str]) -> Vec<Expr> {
    names.iter().map(|&name| col(name)).collect()
}

/// The number of rows, as a signed integer.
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

/// A column of ids that are all null.
pub fn null_id(name: &str) -> Expr {
    lit(NULL).cast(DataType::Int32).alias(name)
}

/// The sum of each column. It is null if any term is null, which Polars would take for 0.
pub fn sums(names: &[&str]) -> Vec<Expr> {
    let sum = |&name| only_if(col(name).null_count().eq(lit(0)), col(name).sum()).alias(name);
    names.iter().map(sum).collect()
}

fn divide(part: Expr, whole: Expr) -> Expr {
    let whole = only_if(whole.clone().neq(lit(0)), whole);
    part / whole.cast(DataType::Float64)
}

/// `part` / `whole`, and null where `whole` is 0. A name stands for its column.
pub fn ratio(part: impl Into<Expr>, whole: impl Into<Expr>) -> Expr {
    divide(part.into().cast(DataType::Float64), whole.into())
}

/// 100 times [`ratio`].
pub fn percent(part: impl Into<Expr>, whole: impl Into<Expr>) -> Expr {
    divide(
        lit(100.0) * part.into().cast(DataType::Float64),
        whole.into(),
    )
}

/// `value` as a window function, partitioned by `keys`.
pub fn over(value: Expr, keys: &[&str]) -> Result<Expr> {
    value.over(col_list(keys)).map_err(failed)
}

/// The rows of all `parts`. A column that a part lacks is null in its rows.
pub fn union_by_name(parts: Vec<LazyFrame>) -> Result<LazyFrame> {
    let args = UnionArgs {
        to_supertypes: true,
        ..UnionArgs::default()
    };
    concat_lf_diagonal(parts, args).map_err(failed)
}

/// Whether any row meets `condition`.
pub fn any_row(rows: &DataFrame, condition: Expr) -> Result<bool> {
    let meeting = rows.clone().lazy().filter(condition);
    Ok(collect_in_memory(meeting.limit(1))?.height() > 0)
}

/// Whether the column holds no value. That is also so if there is no row.
pub fn is_all_null(rows: &DataFrame, name: &str) -> Result<bool> {
    Ok(rows.column(name).map_err(failed)?.null_count() == rows.height())
}

/// Those of the columns `names` that hold no value.
pub fn all_null<'a>(rows: &DataFrame, names: &[&'a str]) -> Result<Vec<&'a str>> {
    let mut empty = Vec::new();
    for &name in names {
        if is_all_null(rows, name)? {
            empty.push(name);
        }
    }
    Ok(empty)
}

/// A whole column of integers or booleans, for work that goes row by row.
pub fn integers(frame: &DataFrame, name: &str) -> Result<Int64Chunked> {
    let column = frame.column(name).map_err(failed)?;
    let column = column.cast(&DataType::Int64).map_err(failed)?;
    Ok(column.i64().map_err(failed)?.rechunk().into_owned())
}

/// For each row, the position of its `capture_id` in `ids`, which must hold all that occur.
pub fn capture_position<'a>(ids: impl IntoIterator<Item = &'a str>) -> Expr {
    let positions = FxHashMap::from_iter(ids.into_iter().map(str::to_owned).zip(0_i64..));
    // The column is then not read at all.
    if positions.len() == 1 {
        return lit(0_i64);
    }
    let look_up = move |ids: Column| {
        let mut latest = (None, None);
        let found = ids.str()?.iter().map(|id| {
            if id != latest.0 {
                latest = (id, id.and_then(|id| positions.get(id).copied()));
            }
            latest.1
        });
        Ok(Int64Chunked::from_iter_options(ids.name().clone(), found).into_column())
    };
    col("capture_id").map(look_up, |_, field| {
        Ok(Field::new(field.name().clone(), DataType::Int64))
    })
}

/// The first row for each value of `group`, by which `ranked` is ordered.
pub fn first_of_each_group(ranked: &DataFrame) -> Result<DataFrame> {
    first_of_groups(ranked, 1)
}

/// The first `count` rows for each value of `group`, by which `ranked` is ordered.
pub fn first_of_groups(ranked: &DataFrame, count: usize) -> Result<DataFrame> {
    let groups = integers(ranked, "group")?;
    let is_first = groups.not_equal_missing(&groups.shift(count.min(groups.len()) as i64));
    ranked.filter(&is_first).map_err(failed)
}

/// Steps of a plan that take their columns by name.
pub trait FrameSteps {
    /// Joins on columns of the same name. Null matches null.
    fn join_using(self, other: LazyFrame, keys: &[&str], how: JoinType) -> LazyFrame;

    fn left_join_using(self, other: LazyFrame, keys: &[&str]) -> LazyFrame;

    fn inner_join_using(self, other: LazyFrame, keys: &[&str]) -> LazyFrame;

    /// Groups by `keys`, and works out `figures` for each group.
    fn aggregate(self, keys: &[&str], figures: impl AsRef<[Expr]>) -> LazyFrame;

    fn select_named(self, names: &[&str]) -> LazyFrame;

    /// A key that starts with `-` descends. Nulls come last.
    fn order_by(self, keys: &[&str]) -> LazyFrame;

    /// A row for each item of a list column. A row without items stays, with a null.
    fn unnest_list(self, name: &str) -> LazyFrame;
}

impl FrameSteps for LazyFrame {
    fn join_using(self, other: LazyFrame, keys: &[&str], how: JoinType) -> LazyFrame {
        let args = JoinArgs {
            nulls_equal: true,
            coalesce: JoinCoalesce::CoalesceColumns,
            ..JoinArgs::new(how)
        };
        self.join(other, col_list(keys), col_list(keys), args)
    }

    fn left_join_using(self, other: LazyFrame, keys: &[&str]) -> LazyFrame {
        self.join_using(other, keys, JoinType::Left)
    }

    fn inner_join_using(self, other: LazyFrame, keys: &[&str]) -> LazyFrame {
        self.join_using(other, keys, JoinType::Inner)
    }

    fn aggregate(self, keys: &[&str], figures: impl AsRef<[Expr]>) -> LazyFrame {
        self.group_by(col_list(keys)).agg(figures)
    }

    fn select_named(self, names: &[&str]) -> LazyFrame {
        self.select(col_list(names))
    }

    fn order_by(self, keys: &[&str]) -> LazyFrame {
        let names: Vec<_> = keys.iter().map(|key| key.trim_start_matches('-')).collect();
        let order = SortMultipleOptions::new()
            .with_order_descending_multi(keys.iter().map(|key| key.starts_with('-')))
            .with_nulls_last(true);
        self.sort(names, order)
    }

    fn unnest_list(self, name: &str) -> LazyFrame {
        let options = ExplodeOptions {
            empty_as_null: true,
            keep_nulls: true,
        };
        self.explode(by_name([name], true, false), options)
    }
}
