//! UNION, INTERSECT and EXCEPT.

use polars::prelude::JoinType;
use sqlparser::ast::SetOperator;

use super::errors::invalid;
use super::relation::{Relation, SqlColumn};
use super::sql_type::SqlType;
use crate::Result;

/// `all` keeps duplicate rows.
pub fn combine(
    mut left: Relation,
    op: &SetOperator,
    all: bool,
    mut right: Relation,
) -> Result<Relation> {
    let (left_width, right_width) = (left.columns.len(), right.columns.len());
    if left_width != right_width {
        return invalid(format!(
            "both sides of {op} need the same number of columns, and have {left_width} and {right_width}"
        ));
    }
    let mut columns = Vec::new();
    for (a, b) in left.columns.iter().zip(&right.columns) {
        columns.push(SqlColumn::new(&a.name, a.kind.common(b.kind)?));
    }
    // With ALL, the nth copy of a row on one side meets the nth copy on the other.
    let copy = SqlColumn::internal(SqlType::Int64);
    for side in [&mut left, &mut right] {
        let pairs = columns.iter().zip(&side.columns);
        let widened = pairs.map(|(to, from)| (to.clone(), from.value().widen(to.kind)));
        side.project(widened.collect());
        if all && *op != SetOperator::Union {
            let number = side.row_number_within(&columns)?.alias(copy.id.clone());
            side.apply(|frame| frame.with_column(number));
            side.columns.push(copy.clone());
        }
    }
    let keys = left.columns.clone();
    let mut rows = match op {
        SetOperator::Union => left.append(right)?,
        SetOperator::Intersect => left.join_on_shared(right, JoinType::Semi, &keys)?,
        SetOperator::Except | SetOperator::Minus => {
            left.join_on_shared(right, JoinType::Anti, &keys)?
        }
    };
    rows.keep(&columns);
    Ok(if all { rows } else { rows.distinct(&columns) })
}
