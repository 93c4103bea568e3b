//! Window calls: which computation of `frames` each function is, and over what.

use polars::prelude::{Expr, Field, JoinType, Schema, lit};
use sqlparser::ast::{
    self, OrderByOptions, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowSpec, WindowType,
};

use super::expression::{Binder, Call};
use super::frames::{Bound, Computation, Window};
use super::functions::unknown;
use super::operators::divided;
use super::query::sort_options;
use super::reductions::Reductions;
use super::relation::{Column, Reach};
use super::value::{Kind, Value, integer, unify_pair};
use super::{aggregate, invalid, unsupported};
use crate::Result;

#[rustfmt::skip]
pub const NAMES: &[&str] = &[
    "cume_dist", "dense_rank", "first_value", "lag", "last_value", "lead", "nth_value", "ntile", "percent_rank", "rank",
    "row_number",
];

impl Binder<'_> {
    pub fn window(&mut self, function: &ast::Function) -> Result<Value> {
        let (call, Some(WindowType::WindowSpec(spec))) = (Call::of(function)?, &function.over)
        else {
            return invalid("the window is not defined");
        };
        let Some(known) = self.windows.take() else {
            return invalid(format!(
                "{} OVER (...) is not allowed here; filter with QUALIFY, or use a subquery",
                call.name
            ));
        };
        let mut partition = self.rows.with_reach(Reach::Outer);
        for key in self.bind_all(&spec.partition_by)? {
            partition.push(self.rows.store(key));
        }
        if partition.is_empty() {
            partition.push(self.rows.store(Value::new(lit(true), Kind::Bool)));
        }
        let whole = spec.order_by.is_empty() && spec.window_frame.is_none();
        let value = if whole && aggregate::NAMES.contains(&call.name.as_str()) {
            self.over_partition(&call, &partition)
        } else {
            self.over_frames(&call, &partition, spec)
        };
        self.windows = Some(known);
        self.rows.volatile = true;
        value
    }

    fn over_partition(&mut self, call: &Call, partition: &[Column]) -> Result<Value> {
        let mut reductions = Reductions::new();
        let value = self.aggregate(call, &mut reductions)?;
        let mut groups = self.rows.share()?;
        reductions.run(&mut groups, partition);
        let result = groups.store(value);
        groups.project(
            partition
                .iter()
                .chain([&result])
                .map(|column| (column.clone(), column.expr()))
                .collect(),
        );
        self.rows = self
            .rows
            .clone()
            .join_same(groups, JoinType::Left, partition)?;
        Ok(result.value())
    }

    fn over_frames(
        &mut self,
        call: &Call,
        partition: &[Column],
        spec: &WindowSpec,
    ) -> Result<Value> {
        let name = call.name.as_str();
        if call.distinct || !call.order.is_empty() || call.filter.is_some() && NAMES.contains(&name)
        {
            return unsupported(
                format!("DISTINCT, ORDER BY or FILTER in this call of {name}"),
                "use a subquery",
            );
        }
        let order = self.bind_all(spec.order_by.iter().map(|key| &key.expr))?;
        let (by_value, start, end) = self.frame(spec.window_frame.as_ref(), &order)?;
        let mut keys: Vec<_> = partition.iter().map(Column::expr).collect();
        keys.extend(order.into_iter().map(|key| self.rows.store(key).expr()));
        let ascending = OrderByOptions::default();
        let options = partition
            .iter()
            .map(|_| &ascending)
            .chain(spec.order_by.iter().map(|key| &key.options));
        let window = Window {
            partition_keys: partition.len(),
            order: sort_options(options),
            by_value,
            start,
            end,
        };

        let mut arguments = self.bind_all(call.arguments.iter().copied())?;
        if name == "count" && arguments.is_empty() {
            arguments.push(Value::new(lit(true), Kind::Bool));
        }
        if let (Some(filter), Some(first)) = (call.filter, arguments.first_mut()) {
            *first = first.clone().only_if(self.condition(filter)?);
        }
        let mut compute = |computation: Computation, inputs: Vec<Value>, kind: Kind| {
            let inputs: Vec<_> = inputs
                .into_iter()
                .map(|input| self.rows.store(input).expr())
                .collect();
            Value::new(
                evaluated(
                    window.clone(),
                    computation,
                    [keys.as_slice(), &inputs].concat(),
                    kind,
                ),
                kind,
            )
        };
        let integers =
            |value: &Value| vec![Value::new(value.clone().widen(Kind::Int64), Kind::Int64)];
        let floats = |value: &Value| {
            value
                .clone()
                .expect(Kind::Float)
                .map(|expr| vec![Value::new(expr, Kind::Float)])
        };
        let presence =
            |value: &Value| integers(&Value::new(value.expr.clone().is_not_null(), Kind::Bool));
        let positive = |count: &Value| match count.constant_count()? {
            0 => invalid(format!("{name} counts from 1")),
            count => Ok(count as usize),
        };
        Ok(match (name, arguments.as_slice()) {
            ("row_number", []) => compute(Computation::RowNumber, vec![], Kind::Int64),
            ("rank", []) => compute(Computation::Rank, vec![], Kind::Int64),
            ("dense_rank", []) => compute(Computation::DenseRank, vec![], Kind::Int64),
            ("percent_rank", []) => compute(Computation::PercentRank, vec![], Kind::Float),
            ("cume_dist", []) => compute(Computation::CumulativeShare, vec![], Kind::Float),
            ("ntile", [buckets]) => {
                compute(Computation::Bucket(positive(buckets)?), vec![], Kind::Int64)
            }
            ("lag" | "lead", [value, rest @ ..]) if rest.len() <= 2 => {
                let rows = rest.first().map_or(Ok(1), Value::constant_count)? as i64;
                let default = rest.get(1).cloned().unwrap_or(Value::null(Kind::Null));
                let default = default.cast(value.kind.max(Kind::Bool), false);
                let (value, default, kind) = unify_pair(value.clone(), default)?;
                let inputs = vec![Value::new(value, kind), Value::new(default, kind)];
                compute(
                    Computation::Shifted(if name == "lag" { -rows } else { rows }),
                    inputs,
                    kind,
                )
            }
            ("first_value" | "first", [value]) => {
                compute(Computation::Nth(1), vec![value.clone()], value.kind)
            }
            ("nth_value", [value, n]) => compute(
                Computation::Nth(positive(n)?),
                vec![value.clone()],
                value.kind,
            ),
            ("last_value" | "last", [value]) => {
                compute(Computation::Last, vec![value.clone()], value.kind)
            }
            ("min", [value]) => compute(Computation::Least, vec![value.clone()], value.kind),
            ("max", [value]) => compute(Computation::Greatest, vec![value.clone()], value.kind),
            ("count", [value]) => Value::new(
                compute(Computation::Sum, presence(value), Kind::Int64)
                    .expr
                    .fill_null(integer(0)),
                Kind::Int64,
            ),
            ("sum", [value]) if value.kind <= Kind::Int64 => {
                compute(Computation::Sum, integers(value), Kind::Int64)
            }
            ("sum", [value]) => {
                compute(Computation::Sum, floats(value)?, Kind::Float).cast(value.kind, false)
            }
            ("avg" | "mean", [value]) => {
                let count =
                    compute(Computation::Sum, presence(value), Kind::Int64).widen(Kind::Float);
                Value::new(
                    divided(
                        compute(Computation::Sum, floats(value)?, Kind::Float).expr,
                        count,
                    ),
                    Kind::Float,
                )
            }
            _ if aggregate::NAMES.contains(&name) => {
                return unsupported(
                    format!("{name} over an ordered window"),
                    "give only PARTITION BY, or use a subquery",
                );
            }
            _ => return unknown(name),
        })
    }

    /// Whether the frame is a RANGE, and its two ends.
    fn frame(
        &mut self,
        frame: Option<&WindowFrame>,
        order: &[Value],
    ) -> Result<(bool, Bound, Bound)> {
        let Some(frame) = frame else {
            return Ok((true, Bound::Start, Bound::Offset(0)));
        };
        let by_value = match frame.units {
            WindowFrameUnits::Rows => false,
            WindowFrameUnits::Range => true,
            WindowFrameUnits::Groups => {
                return unsupported("a GROUPS frame", "use RANGE over a dense_rank()");
            }
        };
        let mut bound = |bound: &WindowFrameBound| {
            let (distance, sign) = match bound {
                WindowFrameBound::CurrentRow => return Ok(Bound::Offset(0)),
                WindowFrameBound::Preceding(None) => return Ok(Bound::Start),
                WindowFrameBound::Following(None) => return Ok(Bound::End),
                WindowFrameBound::Preceding(Some(distance)) => (distance, -1),
                WindowFrameBound::Following(Some(distance)) => (distance, 1),
            };
            if by_value && !matches!(order, [key] if key.kind.is_integer()) {
                return unsupported(
                    "RANGE with a distance over anything but one integer",
                    "CAST the key, or use ROWS",
                );
            }
            Ok(Bound::Offset(
                sign * i128::from(self.bind(distance)?.constant_count()?),
            ))
        };
        Ok((
            by_value,
            bound(&frame.start_bound)?,
            frame
                .end_bound
                .as_ref()
                .map_or(Ok(Bound::Offset(0)), bound)?,
        ))
    }
}

fn evaluated(window: Window, computation: Computation, mut columns: Vec<Expr>, kind: Kind) -> Expr {
    let field = move |_: &Schema, inputs: &[Field]| {
        Ok(Field::new(inputs[0].name.clone(), kind.data_type()))
    };
    columns.remove(0).apply_many(
        move |columns| window.evaluate(computation, columns),
        &columns,
        field,
    )
}
