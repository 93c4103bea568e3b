//! Subqueries inside expressions.
//!
//! A correlated one is planned once, for all the different values of the outer columns that it
//! reads. Its results are then joined back to the outer rows.

use polars::prelude::{Expr, JoinType, len, lit, when};
use sqlparser::ast::{self, Query, Select, SelectItem};

use super::errors::invalid;
use super::expression::Binder;
use super::names::find_column;
use super::operators::in_set;
use super::relation::{Relation, SqlColumn, Visibility, references};
use super::row_functions::per_row;
use super::sql_type::SqlType;
use super::syntax::{reference, same_name, tuple_items, walk};
use super::unify::unify_pair;
use super::value::TypedExpr;
use crate::Result;
use crate::catalog::engine::{collect, failed};

const SEVERAL_ROWS: &str =
    "a subquery used as a value gives more than one row; aggregate it, or add LIMIT 1";

/// The different values of the columns of `outer` that `select` reads, if it reads any.
pub fn outer_values(
    select: &Select,
    own: &[SqlColumn],
    outer: &mut Relation,
) -> Result<Option<Relation>> {
    let is_alias = |name: &str| {
        select.projection.iter().any(|item| match item {
            SelectItem::ExprWithAlias { alias, .. } => same_name(&alias.value, name),
            _ => false,
        })
    };
    let mut read = Vec::new();
    let mut note = |expr: &ast::Expr, depth: usize| {
        // A bare name in a deeper subquery is taken to be that subquery's own.
        if let Some((table, name)) = reference(expr)
            && (table.is_some() || depth == 0 && !is_alias(name))
            && matches!(find_column(own, table, name), Ok(None))
            && let Ok(Some(column)) = find_column(&outer.columns, table, name)
        {
            read.push(SqlColumn {
                table: table.map(str::to_owned),
                visibility: Visibility::Outer,
                ..column.clone()
            });
        }
    };
    walk(&select.projection, &mut note);
    walk(&select.group_by, &mut note);
    [&select.selection, &select.having, &select.qualify]
        .into_iter()
        .for_each(|clause| walk(clause, &mut note));
    Ok(if read.is_empty() {
        None
    } else {
        Some(outer.share()?.distinct(&read))
    })
}

impl Binder<'_> {
    pub fn exists(&mut self, query: &Query) -> Result<TypedExpr> {
        let result = self.plan_inside(query)?;
        let keys = result.columns_with(Visibility::Outer);
        let found = if keys.is_empty() {
            lit(collect(result.frame.limit(1))?.height() > 0)
        } else {
            self.is_among(result, &keys)?
        };
        Ok(TypedExpr::boolean(found))
    }

    pub fn scalar_subquery(&mut self, query: &Query) -> Result<TypedExpr> {
        let (mut result, outputs) = self.subquery(query, 1)?;
        let (keys, output) = (result.columns_with(Visibility::Outer), &outputs[0]);
        if keys.is_empty() {
            let rows = collect(result.frame.limit(2))?;
            return match rows.height() {
                0 => Ok(TypedExpr::null(output.kind)),
                1 => Ok(TypedExpr::constant(
                    rows.columns()[0].get(0).map_err(failed)?.into_static(),
                    output.kind,
                )),
                _ => invalid(SEVERAL_ROWS),
            };
        }
        let (first, count) = (
            SqlColumn::internal(output.kind),
            SqlColumn::internal(SqlType::Int64),
        );
        let reductions = [
            output.expr().first().alias(first.id.clone()),
            len().alias(count.id.clone()),
        ];
        result.apply(|frame| frame.group_by(references(&keys)).agg(reductions));
        result.columns = [keys.as_slice(), &[first.clone(), count.clone()]].concat();
        self.rows = self
            .rows
            .clone()
            .join_on_shared(result, JoinType::Left, &keys)?;
        let single = per_row(vec![count.expr()], SqlType::Bool, |row| {
            if row.integer(0) > 1 {
                Err(SEVERAL_ROWS.to_owned())
            } else {
                Ok(Some(true))
            }
        });
        Ok(first.value().only_if(single.expr))
    }

    pub fn in_subquery(&mut self, needle: &ast::Expr, query: &Query) -> Result<TypedExpr> {
        let needles = self.bind_all(tuple_items(needle))?;
        let (mut set, outputs) = self.subquery(query, needles.len())?;
        let outer = set.columns_with(Visibility::Outer);
        let pairs = needles
            .into_iter()
            .zip(&outputs)
            .map(|(needle, output)| unify_pair(needle, output.value()));
        let pairs = pairs.collect::<Result<Vec<_>>>()?;
        // One column that depends on no outer row is run now, and becomes a constant set.
        if let ([], [(needle, member, _)]) = (outer.as_slice(), pairs.as_slice()) {
            let members = collect(set.frame.select([member.clone().unique()]))?;
            return Ok(in_set(
                needle.clone(),
                members.columns()[0].as_materialized_series().clone(),
            ));
        }

        let store = |(needle, member, kind)| {
            (
                self.rows.store(TypedExpr::new(needle, kind)),
                set.store(TypedExpr::new(member, kind)),
            )
        };
        let (needles, members): (Vec<_>, Vec<_>) = pairs.into_iter().map(store).unzip();
        self.in_subquery_by_joins(&needles, set, &members)
    }

    /// Whether `needles` equal the `members` of a row of `set`, with SQL's rules for NULL.
    fn in_subquery_by_joins(
        &mut self,
        needles: &[SqlColumn],
        set: Relation,
        members: &[SqlColumn],
    ) -> Result<TypedExpr> {
        let outer = set.columns_with(Visibility::Outer);
        let keys = [&outer, needles].concat();
        let probes = self.rows.share()?.distinct(&keys);
        let set = set.distinct(&[&outer, members].concat()).share()?;
        let pairs = needles
            .iter()
            .zip(members)
            .map(|(needle, member)| (needle.expr(), member.expr()));

        let same_outer = outer.iter().map(|column| (column.expr(), column.expr()));
        let on = same_outer.chain(pairs.clone()).collect();
        let whole_probes = rows_where(&probes, any_null(needles).not());
        let equal = whole_probes.join(set.clone(), JoinType::Semi, on, true)?;

        // The answer is NULL where a member would be equal but for a NULL on either side.
        let null_probes = rows_where(&probes, any_null(needles));
        let null_members = rows_where(&set, any_null(members));
        let mut undecided = null_probes
            .join_on_shared(set, JoinType::Inner, &outer)?
            .append(probes.join_on_shared(null_members, JoinType::Inner, &outer)?)?;
        let all_equal = pairs.fold(lit(true), |all, (a, b)| all.and(a.eq(b)));
        undecided.filter(all_equal.is_null());

        let answer = when(self.is_among(equal, &keys)?)
            .then(lit(true))
            .when(self.is_among(undecided, &keys)?)
            .then(TypedExpr::null(SqlType::Bool).expr)
            .otherwise(lit(false));
        Ok(TypedExpr::boolean(answer))
    }

    fn plan_inside(&mut self, query: &Query) -> Result<Relation> {
        let tables = self.tables.inside(&self.rows);
        tables.query(query, Some(&mut self.rows))
    }

    /// Plans a subquery that must have `width` columns, and returns it with them.
    fn subquery(&mut self, query: &Query, width: usize) -> Result<(Relation, Vec<SqlColumn>)> {
        let result = self.plan_inside(query)?;
        let outputs = result.columns_with(Visibility::Plain);
        if outputs.len() != width {
            return invalid(format!(
                "the number of columns that the subquery selects is {}, and must be {width} here",
                outputs.len()
            ));
        }
        Ok((result, outputs))
    }

    /// Whether `others` has a row with the same `keys`.
    fn is_among(&mut self, others: Relation, keys: &[SqlColumn]) -> Result<Expr> {
        let mut others = others.distinct(keys);
        let mark = others.store(TypedExpr::boolean(lit(true)));
        self.rows = self
            .rows
            .clone()
            .join_on_shared(others, JoinType::Left, keys)?;
        Ok(mark.expr().is_not_null())
    }
}

fn rows_where(rows: &Relation, condition: Expr) -> Relation {
    let mut rows = rows.clone();
    rows.filter(condition);
    rows
}

fn any_null(columns: &[SqlColumn]) -> Expr {
    let nulls = columns.iter().map(|column| column.expr().is_null());
    nulls.fold(lit(false), Expr::or)
}
