//! A plan for some rows, with the names and types of their columns.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use polars::prelude::{
    Column, DataFrame, Expr, IntoLazy, JoinCoalesce, JoinType, LazyFrame, MaintainOrderJoin,
    PlSmallStr, UnionArgs, col, concat_lf_diagonal, lit,
};

use super::sql_type::SqlType;
use super::syntax::same_name;
use super::value::TypedExpr;
use crate::Result;
use crate::catalog::engine::{collect, failed};
use crate::schema::Table;

/// A plan that reads more sources than this is run before it grows further. Otherwise a relation
/// that is used twice could double the plan at every step.
const MAX_PLAN_SIZE: usize = 48;

#[derive(Clone)]
pub struct SqlColumn {
    /// Its name in the frame, unique in the statement.
    pub id: PlSmallStr,
    pub table: Option<String>,
    pub name: String,
    pub kind: SqlType,
    pub visibility: Visibility,
}

/// How a statement can refer to a column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    /// By its name, with or without its table.
    Plain,
    /// Only as `table.name`, since USING has merged it with another.
    Qualified,
    /// It belongs to the enclosing query. The subquery is computed apart for each of its values.
    Outer,
    /// Not at all: it holds an intermediate result.
    Internal,
}

impl SqlColumn {
    pub fn new(name: &str, kind: SqlType) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let id = format!("{name}#{}", COUNT.fetch_add(1, Ordering::Relaxed)).into();
        Self {
            id,
            table: None,
            name: name.to_owned(),
            kind,
            visibility: Visibility::Plain,
        }
    }

    pub fn internal(kind: SqlType) -> Self {
        Self {
            visibility: Visibility::Internal,
            ..Self::new("", kind)
        }
    }

    /// Whether it is a column of the query's own FROM clause.
    pub fn is_own(&self) -> bool {
        matches!(self.visibility, Visibility::Plain | Visibility::Qualified)
    }

    pub fn is_of(&self, table: &str) -> bool {
        self.table
            .as_deref()
            .is_some_and(|own| same_name(own, table))
    }

    /// The item for [`Relation::project`] that keeps it as it is.
    pub fn unchanged(&self) -> (Self, Expr) {
        (self.clone(), self.expr())
    }

    pub fn expr(&self) -> Expr {
        col(self.id.clone())
    }

    pub fn value(&self) -> TypedExpr {
        TypedExpr::new(self.expr(), self.kind)
    }
}

/// The name that an id was made from.
pub fn name_in(id: &str) -> &str {
    id.rsplit_once('#').map_or(id, |(name, _)| name)
}

/// An expression for each different column. A list can hold one twice: after USING, or when a
/// subquery spells an outer name in two ways.
pub fn references<'a>(columns: impl IntoIterator<Item = &'a SqlColumn>) -> Vec<Expr> {
    let mut seen = HashSet::new();
    columns
        .into_iter()
        .filter(|column| seen.insert(&column.id))
        .map(SqlColumn::expr)
        .collect()
}

#[derive(Clone)]
pub struct Relation {
    pub frame: LazyFrame,
    pub columns: Vec<SqlColumn>,
    /// A second run may give other rows, by breaking ties or adding floats in another order.
    pub is_nondeterministic: bool,
    /// Set while these are the rows of one of the dataset's tables, with its columns in order.
    pub table: Option<Table>,
    /// How many sources the plan reads, counting each use.
    plan_size: usize,
}

impl Relation {
    pub fn new(frame: LazyFrame, columns: Vec<SqlColumn>) -> Self {
        Self {
            frame,
            columns,
            is_nondeterministic: false,
            table: None,
            plan_size: 1,
        }
    }

    /// What a SELECT without FROM reads.
    pub fn one_row() -> Result<Self> {
        let column = SqlColumn::internal(SqlType::Int32);
        let frame = DataFrame::new(1, vec![Column::new(column.id.clone(), [0])]).map_err(failed)?;
        Ok(Self::new(frame.lazy(), vec![column]))
    }

    pub fn columns_with(&self, visibility: Visibility) -> Vec<SqlColumn> {
        self.columns
            .iter()
            .filter(|column| column.visibility == visibility)
            .cloned()
            .collect()
    }

    pub fn has(&self, id: &str) -> bool {
        self.columns.iter().any(|column| column.id == id)
    }

    pub fn apply(&mut self, step: impl FnOnce(LazyFrame) -> LazyFrame) {
        self.frame = step(std::mem::take(&mut self.frame));
        self.table = None;
    }

    /// The table and the names of its columns, if `values` are just columns of a whole table.
    pub fn stored_columns(&self, values: &[Expr]) -> Option<(Table, Vec<&'static str>)> {
        let table = self.table?;
        let name = |value: &Expr| {
            let position = self.columns.iter().position(|it| it.expr() == *value)?;
            Some(table.columns().get(position)?.name.as_str())
        };
        Some((table, values.iter().map(name).collect::<Option<_>>()?))
    }

    /// Computes `value` as a column, which also gives a constant one value for each row.
    pub fn store(&mut self, value: TypedExpr) -> SqlColumn {
        let stored = self
            .columns
            .iter()
            .find(|column| matches!(&value.expr, Expr::Column(id) if *id == column.id));
        if let Some(column) = stored {
            return SqlColumn {
                kind: value.kind,
                ..column.clone()
            };
        }
        let column = SqlColumn::internal(value.kind);
        self.apply(|frame| frame.with_column(value.expr.alias(column.id.clone())));
        self.columns.push(column.clone());
        column
    }

    /// Keeps only these columns, each computed from its expression.
    pub fn project(&mut self, columns: Vec<(SqlColumn, Expr)>) {
        let (columns, exprs): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let mut seen = HashSet::new();
        let named = columns
            .iter()
            .zip(exprs)
            .filter(|(column, _)| seen.insert(&column.id));
        let named: Vec<_> = named
            .map(|(column, expr)| expr.alias(column.id.clone()))
            .collect();
        self.apply(|frame| frame.with_columns(named).select(references(&columns)));
        self.columns = columns;
    }

    /// Keeps only these columns.
    pub fn keep<'a>(&mut self, columns: impl IntoIterator<Item = &'a SqlColumn>) {
        self.project(columns.into_iter().map(SqlColumn::unchanged).collect());
    }

    pub fn filter(&mut self, condition: Expr) {
        self.apply(|frame| frame.filter(condition));
    }

    /// A copy with the very same rows, for use in a second place of the plan.
    pub fn share(&mut self) -> Result<Self> {
        if self.is_nondeterministic {
            self.materialize()?;
        }
        Ok(self.clone())
    }

    /// The different values of `keys`.
    pub fn distinct(mut self, keys: &[SqlColumn]) -> Self {
        self.apply(|frame| frame.group_by(references(keys)).agg::<[Expr; 0]>([]));
        Self {
            columns: keys.to_vec(),
            ..self
        }
    }

    /// Joins on pairs of keys, or every row with every row if there are none.
    /// A column that both sides have is kept once.
    pub fn join(
        self,
        other: Self,
        how: JoinType,
        keys: Vec<(Expr, Expr)>,
        nulls_match: bool,
    ) -> Result<Self> {
        let (mut left_keys, mut right_keys): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
        let (mut left, mut right) = (self, other);
        // A constant key stands in for a cross join. Polars would turn a filtered cross join into
        // a range join, which its streaming engine is built without.
        if left_keys.is_empty() {
            (left_keys, right_keys) = (vec![lit(true)], vec![lit(true)]);
        }
        let (left_keys, right_keys) = (left.key_columns(left_keys), right.key_columns(right_keys));
        let mut columns = left.columns.clone();
        if !matches!(how, JoinType::Semi | JoinType::Anti) {
            columns.extend(
                right
                    .columns
                    .iter()
                    .filter(|column| !left.has(&column.id))
                    .cloned(),
            );
        }
        // An ordered subquery stays in order when a value is looked up for each of its rows.
        let order = if how == JoinType::Left {
            MaintainOrderJoin::Left
        } else {
            MaintainOrderJoin::None
        };
        let join = left
            .frame
            .join_builder()
            .with(right.frame)
            .how(how)
            .left_on(left_keys)
            .right_on(right_keys);
        let frame = join
            .join_nulls(nulls_match)
            .coalesce(JoinCoalesce::KeepColumns)
            .maintain_order(order)
            .finish();
        let (is_nondeterministic, plan_size) = (
            left.is_nondeterministic || right.is_nondeterministic,
            left.plan_size + right.plan_size,
        );
        Self {
            frame: frame.select(references(&columns)),
            columns,
            is_nondeterministic,
            table: None,
            plan_size,
        }
        .within_size_limit()
    }

    /// Joins on columns that both sides have, where NULL matches NULL.
    pub fn join_on_shared(self, other: Self, how: JoinType, keys: &[SqlColumn]) -> Result<Self> {
        let pairs = references(keys).into_iter().map(|key| (key.clone(), key));
        self.join(other, how, pairs.collect(), true)
    }

    /// The rows of both, with this one's columns. Those that `other` lacks are NULL there.
    pub fn append(self, other: Self) -> Result<Self> {
        let frame =
            concat_lf_diagonal([self.frame, other.frame], UnionArgs::default()).map_err(failed)?;
        let (is_nondeterministic, plan_size) = (
            self.is_nondeterministic || other.is_nondeterministic,
            self.plan_size + other.plan_size,
        );
        Self {
            frame: frame.select(references(&self.columns)),
            columns: self.columns,
            is_nondeterministic,
            table: None,
            plan_size,
        }
        .within_size_limit()
    }

    /// Adds a column for each key, since Polars joins only on distinct columns.
    fn key_columns(&mut self, keys: Vec<Expr>) -> Vec<Expr> {
        let (mut computed, mut columns) = (Vec::new(), Vec::new());
        for key in keys {
            let column = SqlColumn::internal(SqlType::Null);
            columns.push(column.expr());
            computed.push(key.alias(column.id));
        }
        self.apply(|frame| frame.with_columns(computed));
        columns
    }

    fn within_size_limit(mut self) -> Result<Self> {
        if self.plan_size > MAX_PLAN_SIZE {
            self.materialize()?;
        }
        Ok(self)
    }

    /// Runs the plan, and goes on from its rows.
    fn materialize(&mut self) -> Result<()> {
        *self = Self::new(
            collect(self.frame.clone())?.lazy(),
            std::mem::take(&mut self.columns),
        );
        Ok(())
    }
}
