//! Calls with OVER: their partitions, order and frames, and which function computes each.

use polars::prelude::{Expr, Field, JoinType, Schema, lit};
use sqlparser::ast::{
    self, OrderByOptions, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowSpec, WindowType,
};

use super::call::FunctionCall;
use super::errors::{invalid, unsupported};
use super::expression::Binder;
use super::function_names::{AGGREGATES, WINDOW_FUNCTIONS, wrong_arguments};
use super::operators::divided;
use super::order::sort_options;
use super::reductions::Reductions;
use super::relation::{Relation, SqlColumn, Visibility};
use super::sql_type::SqlType;
use super::unify::unify_pair;
use super::value::{TypedExpr, integer};
use super::window_frames::{FrameBound, WindowDefinition, WindowFunction};
use crate::Result;

impl Binder<'_> {
    pub fn window(&mut self, function: &ast::Function) -> Result<TypedExpr> {
        let (call, Some(WindowType::WindowSpec(spec))) =
            (FunctionCall::of(function)?, &function.over)
        else {
            return invalid("the window is not defined");
        };
        // While it is taken, a window inside this one is refused.
        let Some(computed) = self.computed.take() else {
            return invalid(format!(
                "{} OVER (...) is not allowed here; filter with QUALIFY, or use a subquery",
                call.name
            ));
        };
        let mut partition = self.rows.columns_with(Visibility::Outer);
        partition.extend(self.store_all(&spec.partition_by)?);
        if partition.is_empty() {
            partition.push(self.rows.store(TypedExpr::boolean(lit(true))));
        }
        let is_whole_partition = spec.order_by.is_empty() && spec.window_frame.is_none();
        let value = if is_whole_partition && AGGREGATES.contains(&call.name.as_str()) {
            self.over_partition(&call, &partition)
        } else {
            self.over_frames(&call, &partition, spec)
        };
        self.computed = Some(computed);
        self.rows.is_nondeterministic = true;
        value
    }

    /// An aggregate over whole partitions is a GROUP BY, joined back to the rows.
    fn over_partition(
        &mut self,
        call: &FunctionCall,
        partition: &[SqlColumn],
    ) -> Result<TypedExpr> {
        let mut reductions = Reductions::new();
        let value = self.aggregate(call, &mut reductions)?;
        let mut groups = self.rows.share()?;
        reductions.run(self.tables.catalog, &mut groups, partition)?;
        let result = groups.store(value);
        groups.keep(partition.iter().chain([&result]));
        self.rows = self
            .rows
            .clone()
            .join_on_shared(groups, JoinType::Left, partition)?;
        Ok(result.value())
    }

    fn over_frames(
        &mut self,
        call: &FunctionCall,
        partition: &[SqlColumn],
        spec: &WindowSpec,
    ) -> Result<TypedExpr> {
        let name = call.name.as_str();
        if call.distinct
            || !call.order.is_empty()
            || call.filter.is_some() && WINDOW_FUNCTIONS.contains(&name)
        {
            return unsupported(
                format!("DISTINCT, ORDER BY or FILTER in this call of {name}"),
                "use a subquery",
            );
        }
        let order = self.bind_all(spec.order_by.iter().map(|key| &key.expr))?;
        let (is_range, start, end) = self.frame(spec.window_frame.as_ref(), &order)?;
        let mut keys: Vec<_> = partition.iter().map(SqlColumn::expr).collect();
        keys.extend(order.into_iter().map(|key| self.rows.store(key).expr()));
        let ascending = OrderByOptions::default();
        let options = partition
            .iter()
            .map(|_| &ascending)
            .chain(spec.order_by.iter().map(|key| &key.options));
        let window = WindowDefinition {
            partition_keys: partition.len(),
            order: sort_options(options),
            is_range,
            start,
            end,
        };

        let mut arguments = self.bind_all(call.arguments.iter().copied())?;
        if name == "count" && arguments.is_empty() {
            arguments.push(TypedExpr::boolean(lit(true)));
        }
        if let (Some(filter), Some(first)) = (call.filter, arguments.first_mut()) {
            *first = first.clone().only_if(self.condition(filter)?);
        }
        let rows = &mut self.rows;
        WindowedRows { rows, window, keys }.call(name, &arguments)
    }

    /// Whether the frame is a RANGE, and its two ends.
    fn frame(
        &mut self,
        frame: Option<&WindowFrame>,
        order: &[TypedExpr],
    ) -> Result<(bool, FrameBound, FrameBound)> {
        let Some(frame) = frame else {
            return Ok((true, FrameBound::Start, FrameBound::Offset(0)));
        };
        let is_range = match frame.units {
            WindowFrameUnits::Rows => false,
            WindowFrameUnits::Range => true,
            WindowFrameUnits::Groups => {
                return unsupported("a GROUPS frame", "use RANGE over a dense_rank()");
            }
        };
        let mut bound = |bound: &WindowFrameBound| {
            let (distance, sign) = match bound {
                WindowFrameBound::CurrentRow => return Ok(FrameBound::Offset(0)),
                WindowFrameBound::Preceding(None) => return Ok(FrameBound::Start),
                WindowFrameBound::Following(None) => return Ok(FrameBound::End),
                WindowFrameBound::Preceding(Some(distance)) => (distance, -1),
                WindowFrameBound::Following(Some(distance)) => (distance, 1),
            };
            if is_range && !matches!(order, [key] if key.kind.is_integer()) {
                return unsupported(
                    "RANGE with a distance over anything but one integer",
                    "CAST the key, or use ROWS",
                );
            }
            Ok(FrameBound::Offset(
                sign * i128::from(self.bind(distance)?.constant_count()?),
            ))
        };
        Ok((
            is_range,
            bound(&frame.start_bound)?,
            frame
                .end_bound
                .as_ref()
                .map_or(Ok(FrameBound::Offset(0)), bound)?,
        ))
    }
}

/// Rows with a window over them.
struct WindowedRows<'a> {
    rows: &'a mut Relation,
    window: WindowDefinition,
    /// The partition keys, then the order keys.
    keys: Vec<Expr>,
}

impl WindowedRows<'_> {
    fn call(&mut self, name: &str, arguments: &[TypedExpr]) -> Result<TypedExpr> {
        use SqlType::{Float, Int64};
        use WindowFunction as F;
        let positive = |count: &TypedExpr| match count.constant_count()? {
            0 => invalid(format!("{name} counts from 1")),
            count => Ok(count as usize),
        };
        Ok(match (name, arguments) {
            ("row_number", []) => self.compute(F::RowNumber, [], Int64),
            ("rank", []) => self.compute(F::Rank, [], Int64),
            ("dense_rank", []) => self.compute(F::DenseRank, [], Int64),
            ("percent_rank", []) => self.compute(F::PercentRank, [], Float),
            ("cume_dist", []) => self.compute(F::CumeDist, [], Float),
            ("ntile", [buckets]) => self.compute(F::Ntile(positive(buckets)?), [], Int64),
            ("lag" | "lead", [value, rest @ ..]) if rest.len() <= 2 => {
                let rows = rest.first().map_or(Ok(1), TypedExpr::constant_count)? as i64;
                self.shifted(value, if name == "lag" { -rows } else { rows }, rest.get(1))?
            }
            ("first_value" | "first", [value]) => self.pick(F::Nth(1), value),
            ("nth_value", [value, n]) => self.pick(F::Nth(positive(n)?), value),
            ("last_value" | "last", [value]) => self.pick(F::Last, value),
            ("min", [value]) => self.pick(F::Least, value),
            ("max", [value]) => self.pick(F::Greatest, value),
            ("count", [value]) => self.count(value),
            ("sum", [value]) if value.kind <= Int64 => self.sum(value.clone().widened(Int64)),
            ("sum", [value]) => self.sum(value.clone().coerced(Float)?).cast(value.kind),
            ("avg" | "mean", [value]) => {
                let sum = self.sum(value.clone().coerced(Float)?);
                TypedExpr::new(divided(sum.expr, self.count(value).widen(Float)), Float)
            }
            _ if AGGREGATES.contains(&name) => {
                return unsupported(
                    format!("{name} over an ordered window"),
                    "give only PARTITION BY, or use a subquery",
                );
            }
            _ => return wrong_arguments(name),
        })
    }

    /// A function whose result is the value of one of the frame's rows.
    fn pick(&mut self, function: WindowFunction, value: &TypedExpr) -> TypedExpr {
        self.compute(function, [value.clone()], value.kind)
    }

    fn sum(&mut self, value: TypedExpr) -> TypedExpr {
        let kind = value.kind;
        self.compute(WindowFunction::Sum, [value], kind)
    }

    fn count(&mut self, value: &TypedExpr) -> TypedExpr {
        let is_present = TypedExpr::boolean(value.expr.clone().is_not_null());
        let count = self.sum(is_present.widened(SqlType::Int64));
        TypedExpr::new(count.expr.fill_null(integer(0)), SqlType::Int64)
    }

    /// As in DuckDB, the default takes the type of the value.
    fn shifted(
        &mut self,
        value: &TypedExpr,
        rows: i64,
        default: Option<&TypedExpr>,
    ) -> Result<TypedExpr> {
        let default = default.cloned().unwrap_or(TypedExpr::null(SqlType::Null));
        let default = match value.kind {
            SqlType::Null => default,
            kind => default.cast(kind),
        };
        let (value, default, kind) = unify_pair(value.clone(), default)?;
        let inputs = [value, default].map(|input| TypedExpr::new(input, kind));
        Ok(self.compute(WindowFunction::Shifted(rows), inputs, kind))
    }

    fn compute<const N: usize>(
        &mut self,
        function: WindowFunction,
        inputs: [TypedExpr; N],
        kind: SqlType,
    ) -> TypedExpr {
        let mut columns = self.keys.clone();
        columns.extend(inputs.map(|input| self.rows.store(input).expr()));
        let window = self.window.clone();
        let result = columns.remove(0).apply_many(
            move |columns| window.evaluate(function, columns),
            &columns,
            move |_: &Schema, inputs: &[Field]| {
                Ok(Field::new(inputs[0].name.clone(), kind.data_type()))
            },
        );
        TypedExpr::new(result, kind)
    }
}
