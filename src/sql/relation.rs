//! Rows in the making, with the names and types of their columns.

use std::sync::atomic::{AtomicUsize, Ordering};

use polars::prelude::{
    DataFrame, Expr, IntoLazy, JoinCoalesce, JoinType, LazyFrame, MaintainOrderJoin, PlSmallStr,
    UnionArgs, col, concat_lf_diagonal, lit,
};

use super::value::{Kind, Value};
use crate::Result;
use crate::catalog::engine::{collect, failed};

/// A plan with more steps than this is run before it grows further, or reuse could double it at every step.
const MAX_WEIGHT: usize = 48;

#[derive(Clone)]
pub struct Column {
    /// Its name in the frame, unique in the statement.
    pub id: PlSmallStr,
    pub table: Option<String>,
    pub name: String,
    pub kind: Kind,
    pub reach: Reach,
}

/// How a statement can refer to a column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Plain,
    /// Only as `table.name`, since USING has merged it with another.
    Qualified,
    /// It belongs to the enclosing query. Everything here is computed apart for each of its values.
    Outer,
    /// Not at all: it holds an intermediate result.
    Internal,
}

impl Column {
    pub fn new(name: &str, kind: Kind) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let id = format!("{name}#{}", COUNT.fetch_add(1, Ordering::Relaxed)).into();
        Self {
            id,
            table: None,
            name: name.to_owned(),
            kind,
            reach: Reach::Plain,
        }
    }

    pub fn internal(kind: Kind) -> Self {
        Self {
            reach: Reach::Internal,
            ..Self::new("", kind)
        }
    }

    pub fn expr(&self) -> Expr {
        col(self.id.clone())
    }

    pub fn value(&self) -> Value {
        Value::new(self.expr(), self.kind)
    }
}

/// The name that an id was made from.
pub fn name_in(id: &str) -> &str {
    id.rsplit_once('#').map_or(id, |(name, _)| name)
}

/// Each column once: USING, and two spellings of an outer name, list a column twice.
pub fn references<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Vec<Expr> {
    let mut seen = std::collections::HashSet::new();
    columns
        .into_iter()
        .filter(|column| seen.insert(&column.id))
        .map(Column::expr)
        .collect()
}

#[derive(Clone)]
pub struct Relation {
    pub frame: LazyFrame,
    pub columns: Vec<Column>,
    /// A second run may give other rows: ties break differently, and floats add up in another order.
    pub volatile: bool,
    weight: usize,
}

impl Relation {
    pub fn new(frame: LazyFrame, columns: Vec<Column>) -> Self {
        Self {
            frame,
            columns,
            volatile: false,
            weight: 1,
        }
    }

    /// What a SELECT without FROM reads.
    pub fn one_row() -> Result<Self> {
        let column = Column::internal(Kind::Int32);
        let frame = DataFrame::new(
            1,
            vec![polars::prelude::Column::new(column.id.clone(), [0])],
        )
        .map_err(failed)?;
        Ok(Self::new(frame.lazy(), vec![column]))
    }

    pub fn with_reach(&self, reach: Reach) -> Vec<Column> {
        self.columns
            .iter()
            .filter(|column| column.reach == reach)
            .cloned()
            .collect()
    }

    pub fn has(&self, id: &str) -> bool {
        self.columns.iter().any(|column| column.id == id)
    }

    pub fn apply(&mut self, step: impl FnOnce(LazyFrame) -> LazyFrame) {
        self.frame = step(std::mem::take(&mut self.frame));
    }

    /// Computes `value` as a column, which also gives a constant one value for each row.
    pub fn store(&mut self, value: Value) -> Column {
        let stored = self
            .columns
            .iter()
            .find(|column| matches!(&value.expr, Expr::Column(id) if *id == column.id));
        if let Some(column) = stored {
            return Column {
                kind: value.kind,
                ..column.clone()
            };
        }
        let column = Column::internal(value.kind);
        self.apply(|frame| frame.with_column(value.expr.alias(column.id.clone())));
        self.columns.push(column.clone());
        column
    }

    /// Keeps only these columns, each computed from its expression.
    pub fn project(&mut self, columns: Vec<(Column, Expr)>) {
        let (columns, exprs): (Vec<_>, Vec<_>) = columns.into_iter().unzip();
        let mut seen = std::collections::HashSet::new();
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

    /// A copy with the very same rows, for use in a second place of the plan.
    pub fn share(&mut self) -> Result<Self> {
        if self.volatile {
            self.settle()?;
        }
        Ok(self.clone())
    }

    /// The different values of `keys`.
    pub fn distinct(mut self, keys: &[Column]) -> Self {
        self.apply(|frame| frame.group_by(references(keys)).agg::<[Expr; 0]>([]));
        Self {
            columns: keys.to_vec(),
            ..self
        }
    }

    /// Joins on pairs of keys, or every row with every row if there are none. Columns that both have are kept once.
    pub fn join(
        self,
        other: Self,
        how: JoinType,
        keys: Vec<(Expr, Expr)>,
        nulls_match: bool,
    ) -> Result<Self> {
        let (mut left_keys, mut right_keys): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
        let (mut left, mut right) = (self, other);
        // Polars would turn a filtered cross join into a range join, which its streaming engine is built without.
        if left_keys.is_empty() {
            (left_keys, right_keys) = (vec![lit(true)], vec![lit(true)]);
        }
        // Polars wants each key to be a column of its own.
        let as_columns = |side: &mut Self, keys: Vec<Expr>| -> Vec<Expr> {
            let ids: Vec<_> = keys
                .iter()
                .map(|_| Column::internal(Kind::Null).id)
                .collect();
            let keys: Vec<_> = keys
                .into_iter()
                .zip(&ids)
                .map(|(key, id)| key.alias(id.clone()))
                .collect();
            side.apply(|frame| frame.with_columns(keys));
            ids.into_iter().map(col).collect()
        };
        let (left_keys, right_keys) = (
            as_columns(&mut left, left_keys),
            as_columns(&mut right, right_keys),
        );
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
        let (volatile, weight) = (left.volatile || right.volatile, left.weight + right.weight);
        Self {
            frame: frame.select(references(&columns)),
            columns,
            volatile,
            weight,
        }
        .bounded()
    }

    /// Joins on columns that both sides have, where NULL matches NULL.
    pub fn join_same(self, other: Self, how: JoinType, keys: &[Column]) -> Result<Self> {
        self.join(
            other,
            how,
            references(keys)
                .into_iter()
                .map(|key| (key.clone(), key))
                .collect(),
            true,
        )
    }

    /// The rows of both, with this one's columns. Those that `other` lacks are NULL there.
    pub fn append(self, other: Self) -> Result<Self> {
        let frame =
            concat_lf_diagonal([self.frame, other.frame], UnionArgs::default()).map_err(failed)?;
        let (volatile, weight) = (self.volatile || other.volatile, self.weight + other.weight);
        Self {
            frame: frame.select(references(&self.columns)),
            columns: self.columns,
            volatile,
            weight,
        }
        .bounded()
    }

    fn bounded(mut self) -> Result<Self> {
        if self.weight > MAX_WEIGHT {
            self.settle()?;
        }
        Ok(self)
    }

    fn settle(&mut self) -> Result<()> {
        *self = Self::new(
            collect(self.frame.clone())?.lazy(),
            std::mem::take(&mut self.columns),
        );
        Ok(())
    }
}
