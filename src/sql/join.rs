//! Joins with any condition. Equalities between the two sides become keys; the rest decides which pairs match.

use polars::prelude::{Expr, JoinType, coalesce};
use sqlparser::ast::{self, BinaryOperator, JoinConstraint, JoinOperator};

use super::expression::Binder;
use super::names::{self, Scope, conjuncts, contains, has_subquery, identifier};
use super::query::Tables;
use super::relation::{Column, Reach, Relation};
use super::value::{Value, unify_pair};
use super::{invalid, unsupported};
use crate::Result;

/// `left JOIN right ...`.
pub fn written(
    tables: &Tables,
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
    // sqlparser takes the word for an alias of the left table.
    if left.columns.iter().any(|column| {
        column
            .table
            .as_deref()
            .is_some_and(|name| names::same(name, "positional"))
    }) {
        return unsupported("a POSITIONAL join", "join on row_number()");
    }
    let shared: Vec<String> = match constraint {
        JoinConstraint::On(condition) => {
            let columns = [left.columns.as_slice(), &right.columns].concat();
            let terms = conjuncts(
                Scope {
                    columns: &columns,
                    ..Scope::default()
                }
                .resolve(condition)?,
            );
            return joined(tables, left, how, right, terms);
        }
        JoinConstraint::Using(names) => names.iter().map(names::unquoted).collect(),
        JoinConstraint::Natural => {
            let names = left
                .with_reach(Reach::Plain)
                .into_iter()
                .map(|column| column.name);
            names
                .filter(|name| !matches!(names::find(&right.columns, None, name), Ok(None)))
                .collect()
        }
        JoinConstraint::None => Vec::new(),
    };
    if shared.is_empty() {
        return invalid("the join has no condition; add ON or USING, or write CROSS JOIN");
    }
    using(tables, left, how, right, &shared)
}

fn using(
    tables: &Tables,
    left: Relation,
    how: JoinType,
    right: Relation,
    shared: &[String],
) -> Result<Relation> {
    let find = |side: &Relation, name| {
        names::find(&side.columns, None, name)?
            .cloned()
            .ok_or_else(|| names::unknown(&side.columns, None, name))
    };
    let pairs = shared
        .iter()
        .map(|name| Ok((find(&left, name)?, find(&right, name)?)))
        .collect::<Result<Vec<_>>>()?;
    let equal = |(a, b): &(Column, Column)| {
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
                rows.store(Value::new(coalesce(&[a, b]), kind))
            }
            _ => a.clone(),
        };
        let is_plain = |column: &Column, id| column.id == id && column.reach == Reach::Plain;
        let Some(place) = rows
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
            column.reach = Reach::Qualified;
        }
        rows.columns.insert(
            place,
            Column {
                table: None,
                name: a.name,
                reach: Reach::Plain,
                ..merged
            },
        );
    }
    Ok(rows)
}

/// `FROM a, b, ... WHERE terms`. Each next table is one that an equality ties to those before, if there is one.
pub fn listed(
    tables: &Tables,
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

fn joined(
    tables: &Tables,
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
        } else if is_over(term, &right.rows) && !matches!(how, JoinType::Right | JoinType::Full) {
            right.filter(term)?;
        } else {
            others.push(term.clone());
        }
    }
    let (mut left, mut right) = (left.rows, right.rows);
    if others.is_empty() || how == JoinType::Inner {
        return filtered(tables, left.join(right, how, keys, false)?, &others);
    }

    // Whether a row has a match depends only on its values in the columns that the condition reads.
    let mut matched = filtered(
        tables,
        left.share()?
            .join(right.share()?, JoinType::Inner, keys, false)?,
        &others,
    )?;
    let mut rows_of = |side: Relation, how| {
        let reads =
            |term, column| has_subquery(term) || contains(term, |part| *part == identifier(column));
        let read: Vec<_> = side
            .columns
            .iter()
            .filter(|c| terms.iter().any(|term| reads(term, c)))
            .cloned()
            .collect();
        side.join_same(matched.share()?, how, &read)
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

fn filtered(tables: &Tables, rows: Relation, terms: &[ast::Expr]) -> Result<Relation> {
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
    let is_key = |side, rows| {
        is_over(side, rows) && contains(side, |part| matches!(part, ast::Expr::Identifier(_)))
    };
    [(&**a, &**b), (b, a)]
        .into_iter()
        .find(|&(a, b)| is_key(a, left) && is_key(b, right))
}

fn is_over(expr: &ast::Expr, rows: &Relation) -> bool {
    !has_subquery(expr)
        && !contains(
            expr,
            |part| matches!(part, ast::Expr::Identifier(id) if !rows.has(&id.value)),
        )
}
