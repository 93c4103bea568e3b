//! Joins with any condition.
//!
//! Equalities between the two sides become keys. The other terms filter the pairs within a key.

use polars::prelude::{Expr, JoinType, coalesce};
use sqlparser::ast::{self, BinaryOperator, JoinConstraint, JoinOperator};

use super::errors::{invalid, unsupported};
use super::expression::Binder;
use super::names::{find_column, identifier, reads, reads_a_column, unknown_column};
use super::query::TableScope;
use super::relation::{Relation, SqlColumn, Visibility};
use super::syntax::{conjuncts, contains, has_subquery, unquoted};
use super::unify::unify_pair;
use super::value::TypedExpr;
use crate::Result;

/// `left JOIN right ...`.
pub fn explicit(
    tables: &TableScope,
    left: Relation,
    operator: &JoinOperator,
    right: Relation,
) -> Result<Relation> {
    use JoinOperator as Op;
    let (how, constraint) = match operator {
        Op::CrossJoin(JoinConstraint::None) => {
            return joined(tables, left, JoinType::Inner, right, Vec::new());
        }
        Op::Join(constraint) | Op::Inner(constraint) => (JoinType::Inner, constraint),
        Op::Left(constraint) | Op::LeftOuter(constraint) => (JoinType::Left, constraint),
        Op::Right(constraint) | Op::RightOuter(constraint) => (JoinType::Right, constraint),
        Op::FullOuter(constraint) => (JoinType::Full, constraint),
        Op::Semi(constraint) | Op::LeftSemi(constraint) => (JoinType::Semi, constraint),
        Op::Anti(constraint) | Op::LeftAnti(constraint) => (JoinType::Anti, constraint),
        _ => {
            return unsupported(
                "this kind of join",
                "use INNER, LEFT, RIGHT, FULL, CROSS, SEMI or ANTI",
            );
        }
    };
    // sqlparser reads POSITIONAL as an alias of the left table.
    if left.columns.iter().any(|column| column.is_of("positional")) {
        return unsupported("a POSITIONAL join", "join on row_number()");
    }
    let shared: Vec<String> = match constraint {
        JoinConstraint::On(condition) => {
            let columns = [left.columns.as_slice(), &right.columns].concat();

            let terms = conjuncts(tables.names(&columns).resolve(condition)?);
            return joined(tables, left, how, right, terms);
        }
        JoinConstraint::Using(names) => names.iter().map(unquoted).collect(),
        JoinConstraint::Natural => {
            let names = left
                .columns_with(Visibility::Plain)
                .into_iter()
                .map(|column| column.name);
            names
                .filter(|name| !matches!(find_column(&right.columns, None, name), Ok(None)))
                .collect()
        }
        JoinConstraint::None => Vec::new(),
    };
    if shared.is_empty() {
        return invalid("the join has no condition; add ON or USING, or write CROSS JOIN");
    }
    using(tables, left, how, right, &shared)
}

/// Joins on the columns named `shared`, and shows each pair of them as one.
fn using(
    tables: &TableScope,
    left: Relation,
    how: JoinType,
    right: Relation,
    shared: &[String],
) -> Result<Relation> {
    let find = |side: &Relation, name| {
        find_column(&side.columns, None, name)?
            .cloned()
            .ok_or_else(|| unknown_column(&side.columns, None, name))
    };
    let pairs = shared
        .iter()
        .map(|name| Ok((find(&left, name)?, find(&right, name)?)))
        .collect::<Result<Vec<_>>>()?;
    let equal = |(a, b): &(SqlColumn, SqlColumn)| {
        let [left, right] = [a, b].map(|column| Box::new(identifier(column)));
        ast::Expr::BinaryOp {
            left,
            op: BinaryOperator::Eq,
            right,
        }
    };
    let mut rows = joined(
        tables,
        left,
        how.clone(),
        right,
        pairs.iter().map(equal).collect(),
    )?;
    for (a, b) in pairs {
        let merged = match how {
            JoinType::Right => b.clone(),
            JoinType::Full => {
                let (a, b, kind) = unify_pair(a.value(), b.value())?;
                rows.store(TypedExpr::new(coalesce(&[a, b]), kind))
            }
            _ => a.clone(),
        };
        let is_plain =
            |column: &SqlColumn, id| column.id == id && column.visibility == Visibility::Plain;
        let Some(position) = rows
            .columns
            .iter()
            .position(|column| is_plain(column, &a.id))
        else {
            continue;
        };
        for column in rows
            .columns
            .iter_mut()
            .filter(|column| is_plain(column, &a.id) || is_plain(column, &b.id))
        {
            column.visibility = Visibility::Qualified;
        }
        rows.columns.insert(
            position,
            SqlColumn {
                table: None,
                name: a.name,
                visibility: Visibility::Plain,
                ..merged
            },
        );
    }
    Ok(rows)
}

/// `FROM a, b, ... WHERE terms`.
///
/// To avoid cross joins, it takes next a table that an equality ties to those already joined.
pub fn comma_list(
    tables: &TableScope,
    mut items: Vec<Relation>,
    mut terms: Vec<ast::Expr>,
) -> Result<Relation> {
    let mut rows = items.remove(0);
    while !items.is_empty() {
        let tied = |item: &Relation| {
            terms
                .iter()
                .any(|term| key_pair(term, &rows, item).is_some())
        };
        let next = items.remove(items.iter().position(tied).unwrap_or(0));
        let keys = terms
            .extract_if(.., |term| key_pair(term, &rows, &next).is_some())
            .collect();
        rows = joined(tables, rows, JoinType::Inner, next, keys)?;
    }
    // Subqueries come last, so that they run for as few rows as possible.
    terms.sort_by_key(has_subquery);
    filtered(tables, rows, &terms)
}

/// Joins on the condition that all of `terms` hold.
fn joined(
    tables: &TableScope,
    left: Relation,
    how: JoinType,
    right: Relation,
    terms: Vec<ast::Expr>,
) -> Result<Relation> {
    let (mut left, mut right) = (Binder::new(tables, left), Binder::new(tables, right));
    let (mut keys, mut others): (Vec<(Expr, Expr)>, _) = (Vec::new(), Vec::new());
    for term in &terms {
        if let Some((a, b)) = key_pair(term, &left.rows, &right.rows) {
            let (a, b, _) = unify_pair(left.bind(a)?, right.bind(b)?)?;
            keys.push((a, b));
        } else if reads_only(term, &right.rows) && !matches!(how, JoinType::Right | JoinType::Full)
        {
            right.filter(term)?;
        } else {
            others.push(term.clone());
        }
    }
    let (mut left, mut right) = (left.rows, right.rows);
    if others.is_empty() || how == JoinType::Inner {
        return filtered(tables, left.join(right, how, keys, false)?, &others);
    }

    // An outer, semi or anti join with further terms is built from the inner join. Whether a row
    // has a match depends only on its values in the columns that the condition reads.
    let pairs = left
        .share()?
        .join(right.share()?, JoinType::Inner, keys, false)?;
    let mut matched = filtered(tables, pairs, &others)?;
    let is_read = |column: &&SqlColumn| {
        terms
            .iter()
            .any(|term| has_subquery(term) || reads(term, column))
    };
    let mut rows_of = |side: Relation, how| {
        let read: Vec<_> = side.columns.iter().filter(is_read).cloned().collect();
        side.join_on_shared(matched.share()?, how, &read)
    };
    let unmatched = match how {
        JoinType::Left => vec![rows_of(left, JoinType::Anti)?],
        JoinType::Right => vec![rows_of(right, JoinType::Anti)?],
        JoinType::Full => vec![
            rows_of(left, JoinType::Anti)?,
            rows_of(right, JoinType::Anti)?,
        ],
        _ => return rows_of(left, how),
    };
    unmatched.into_iter().try_fold(matched, Relation::append)
}

fn filtered(tables: &TableScope, rows: Relation, terms: &[ast::Expr]) -> Result<Relation> {
    let mut binder = Binder::new(tables, rows);
    terms.iter().try_for_each(|term| binder.filter(term))?;
    Ok(binder.rows)
}

/// The two sides of `term`, if it says that a value of `left` equals a value of `right`.
fn key_pair<'a>(
    term: &'a ast::Expr,
    left: &Relation,
    right: &Relation,
) -> Option<(&'a ast::Expr, &'a ast::Expr)> {
    let ast::Expr::BinaryOp {
        left: a,
        op: BinaryOperator::Eq,
        right: b,
    } = term
    else {
        return None;
    };
    let is_key = |side, rows| reads_only(side, rows) && reads_a_column(side);
    [(&**a, &**b), (b, a)]
        .into_iter()
        .find(|&(a, b)| is_key(a, left) && is_key(b, right))
}

/// Whether `expr` can be computed from `rows` alone.
fn reads_only(expr: &ast::Expr, rows: &Relation) -> bool {
    !has_subquery(expr)
        && !contains(
            expr,
            |part| matches!(part, ast::Expr::Identifier(id) if !rows.has(&id.value)),
        )
}
