//! Subqueries inside expressions. A correlated one is planned once, for all the different values of the outer
//! columns that it reads, and its results are then joined back to the outer rows.

use polars::prelude::{Expr, JoinType, len, lit, when};
use sqlparser::ast::{self, Query, Select, SelectItem};

use super::expression::Binder;
use super::invalid;
use super::names::{find, reference, same, walk};
use super::operators::in_set;
use super::relation::{Column, Reach, Relation, references};
use super::value::{Kind, Value, per_row, unify_pair};
use crate::Result;
use crate::catalog::engine::{collect, failed};

const SEVERAL_ROWS: &str =
    "a subquery used as a value gives more than one row; aggregate it, or add LIMIT 1";

/// The different values of the columns of `outer` that `select` reads, if it reads any.
pub fn outer_values(
    select: &Select,
    own: &[Column],
    outer: &mut Relation,
) -> Result<Option<Relation>> {
    let is_alias = |name: &str| {
        select
            .projection
            .iter()
            .any(|item| matches!(item, SelectItem::ExprWithAlias { alias, .. } if same(&alias.value, name)))
    };
    let mut read = Vec::new();
    let mut note = |expr: &ast::Expr, depth: usize| {
        // A bare name in a deeper subquery is taken to be that subquery's own.
        if let Some((table, name)) = reference(expr)
            && (table.is_some() || depth == 0 && !is_alias(name))
            && matches!(find(own, table, name), Ok(None))
            && let Ok(Some(column)) = find(&outer.columns, table, name)
        {
            read.push(Column {
                table: table.map(str::to_owned),
                reach: Reach::Outer,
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
    pub fn exists(&mut self, query: &Query) -> Result<Value> {
        let result = self.tables.query(query, Some(&mut self.rows))?;
        let keys = result.with_reach(Reach::Outer);
        let found = if keys.is_empty() {
            lit(collect(result.frame.limit(1))?.height() > 0)
        } else {
            self.is_among(result, &keys)?
        };
        Ok(Value::new(found, Kind::Bool))
    }

    pub fn scalar_subquery(&mut self, query: &Query) -> Result<Value> {
        let (mut result, outputs) = self.subquery(query, 1)?;
        let (keys, output) = (result.with_reach(Reach::Outer), &outputs[0]);
        if keys.is_empty() {
            let rows = collect(result.frame.limit(2))?;
            return match rows.height() {
                0 => Ok(Value::null(output.kind)),
                1 => Ok(Value::constant(
                    rows.columns()[0].get(0).map_err(failed)?.into_static(),
                    output.kind,
                )),
                _ => invalid(SEVERAL_ROWS),
            };
        }
        let (first, count) = (Column::internal(output.kind), Column::internal(Kind::Int64));
        let reductions = [
            output.expr().first().alias(first.id.clone()),
            len().alias(count.id.clone()),
        ];
        result.apply(|frame| frame.group_by(references(&keys)).agg(reductions));
        result.columns = [keys.as_slice(), &[first.clone(), count.clone()]].concat();
        self.rows = self.rows.clone().join_same(result, JoinType::Left, &keys)?;
        let single = per_row(vec![count.expr()], Kind::Bool, |row| {
            if row.integer(0) > 1 {
                Err(SEVERAL_ROWS.to_owned())
            } else {
                Ok(Some(true))
            }
        });
        Ok(first.value().only_if(single.expr))
    }

    pub fn in_subquery(&mut self, needle: &ast::Expr, query: &Query) -> Result<Value> {
        let needles = self.bind_all(if let ast::Expr::Tuple(parts) = needle {
            parts
        } else {
            std::slice::from_ref(needle)
        })?;
        let (mut set, outputs) = self.subquery(query, needles.len())?;
        let outer = set.with_reach(Reach::Outer);
        let pairs = needles
            .into_iter()
            .zip(&outputs)
            .map(|(needle, output)| unify_pair(needle, output.value()));
        let pairs = pairs.collect::<Result<Vec<_>>>()?;
        if let ([], [(needle, member, _)]) = (outer.as_slice(), pairs.as_slice()) {
            let members = collect(set.frame.select([member.clone().unique()]))?;
            return Ok(in_set(
                needle.clone(),
                members.columns()[0].as_materialized_series().clone(),
            ));
        }

        let store = |(needle, member, kind)| {
            (
                self.rows.store(Value::new(needle, kind)),
                set.store(Value::new(member, kind)),
            )
        };
        let (needles, members): (Vec<_>, Vec<_>) = pairs.into_iter().map(store).unzip();
        let keys = [outer.as_slice(), &needles].concat();
        let (probes, set) = (
            self.rows.share()?.distinct(&keys),
            set.distinct(&[outer.as_slice(), &members].concat())
                .share()?,
        );
        let equalities = || {
            needles
                .iter()
                .zip(&members)
                .map(|(needle, member)| (needle.expr(), member.expr()))
        };
        let keep = |mut rows: Relation, condition: Expr| {
            rows.apply(|frame| frame.filter(condition));
            rows
        };
        let any_null = |columns: &[Column]| {
            columns
                .iter()
                .fold(lit(false), |any, column| any.or(column.expr().is_null()))
        };

        let on = outer
            .iter()
            .map(|column| (column.expr(), column.expr()))
            .chain(equalities())
            .collect();
        let equal = keep(probes.clone(), any_null(&needles).not()).join(
            set.clone(),
            JoinType::Semi,
            on,
            true,
        )?;
        // The answer is NULL where a member would be equal but for a NULL on either side.
        let with_nulls = keep(probes.clone(), any_null(&needles)).join_same(
            set.clone(),
            JoinType::Inner,
            &outer,
        )?;
        let with_nulls = with_nulls.append(probes.join_same(
            keep(set, any_null(&members)),
            JoinType::Inner,
            &outer,
        )?)?;
        let undecided = keep(
            with_nulls,
            equalities()
                .fold(lit(true), |all, (a, b)| all.and(a.eq(b)))
                .is_null(),
        );
        let (equal, undecided) = (
            self.is_among(equal, &keys)?,
            self.is_among(undecided, &keys)?,
        );
        let answer = when(equal)
            .then(lit(true))
            .when(undecided)
            .then(Value::null(Kind::Bool).expr)
            .otherwise(lit(false));
        Ok(Value::new(answer, Kind::Bool))
    }

    fn subquery(&mut self, query: &Query, width: usize) -> Result<(Relation, Vec<Column>)> {
        let result = self.tables.query(query, Some(&mut self.rows))?;
        let outputs = result.with_reach(Reach::Plain);
        if outputs.len() != width {
            return invalid(format!(
                "the subquery has {} columns where {width} would fit",
                outputs.len()
            ));
        }
        Ok((result, outputs))
    }

    /// Whether `others` has a row with the same `keys`.
    fn is_among(&mut self, others: Relation, keys: &[Column]) -> Result<Expr> {
        let mut others = others.distinct(keys);
        let mark = others.store(Value::new(lit(true), Kind::Bool));
        self.rows = self.rows.clone().join_same(others, JoinType::Left, keys)?;
        Ok(mark.expr().is_not_null())
    }
}
