//! A resolved expression to a typed Polars expression.

use polars::prelude::{Expr, lit, when};
use sqlparser::ast::{
    self, BinaryOperator as Op, CaseWhen, CastKind, CeilFloorKind, DateTimeField,
    DuplicateTreatment, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments,
    OrderByExpr, TrimWhereField, UnaryOperator,
};

use super::names::{MAX_PARTS, too_large, written};
use super::operators::{binary, in_list};
use super::parse::{MAX_DEPTH, too_deep};
use super::query::Tables;
use super::relation::{Relation, name_in};
use super::value::{Kind, Value, unify, unify_pair};
use super::{USE_DUCKDB, aggregate, cast, functions, invalid, text, unsupported};
use crate::Result;

/// Translates expressions over `rows`. A subquery or a window adds a column to them.
pub struct Binder<'a> {
    pub tables: &'a Tables<'a>,
    pub rows: Relation,
    /// What the select list has computed so far. `None` in the clauses before it, where windows are not allowed.
    pub windows: Option<Vec<(ast::Expr, Value)>>,
    depth: usize,
}

impl<'a> Binder<'a> {
    pub fn new(tables: &'a Tables<'a>, rows: Relation) -> Self {
        Self {
            tables,
            rows,
            windows: None,
            depth: 0,
        }
    }

    pub fn filter(&mut self, condition: &ast::Expr) -> Result<()> {
        let condition = self.bind(condition)?.expect(Kind::Bool)?;
        self.rows.apply(|frame| frame.filter(condition));
        Ok(())
    }

    pub fn bind(&mut self, expr: &ast::Expr) -> Result<Value> {
        if let Some((_, value)) = self
            .windows
            .iter()
            .flatten()
            .find(|(known, _)| known == expr)
        {
            return Ok(value.clone());
        }
        // Aliases can deepen an expression after parsing, and forms such as BETWEEN use an operand twice.
        if self.depth >= MAX_DEPTH {
            return Err(too_deep(MAX_DEPTH));
        }
        self.depth += 1;
        let mut value = self.translate(expr)?;
        self.depth -= 1;
        if value.expr.into_iter().nth(MAX_PARTS).is_some() {
            return too_large();
        }
        let is_window = matches!(expr, ast::Expr::Function(call) if call.over.is_some());
        if let Some(known) = self
            .windows
            .as_mut()
            .filter(|_| is_window || self.depth == 0)
        {
            value = self.rows.store(value).value();
            known.push((expr.clone(), value.clone()));
        }
        Ok(value)
    }

    pub fn bind_all<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<Vec<Value>> {
        exprs.into_iter().map(|expr| self.bind(expr)).collect()
    }

    fn translate(&mut self, expr: &ast::Expr) -> Result<Value> {
        use ast::Expr as E;
        let truth = |expr| Ok(Value::new(expr, Kind::Bool));
        let negate = |value: Value, negated: bool| {
            truth(if negated {
                value.expr.not()
            } else {
                value.expr
            })
        };
        match expr {
            E::Identifier(id) => match self
                .rows
                .columns
                .iter()
                .find(|column| column.id == id.value)
            {
                Some(column) => Ok(column.value()),
                None => invalid(format!(
                    "column `{}` must be in GROUP BY or inside an aggregate",
                    name_in(&id.value)
                )),
            },
            E::Value(value) => cast::literal(&value.value),
            E::UnaryOp { op, expr } => self.unary(op, expr),
            E::BinaryOp { left, op, right } => binary(self.bind(left)?, op, self.bind(right)?),
            E::IsNull(expr) | E::IsUnknown(expr) => truth(self.bind(expr)?.expr.is_null()),
            E::IsNotNull(expr) | E::IsNotUnknown(expr) => {
                truth(self.bind(expr)?.expr.is_not_null())
            }
            E::IsTrue(expr) => truth(self.condition(expr)?.fill_null(lit(false))),
            E::IsNotTrue(expr) => truth(self.condition(expr)?.fill_null(lit(false)).not()),
            E::IsFalse(expr) => truth(self.condition(expr)?.fill_null(lit(true)).not()),
            E::IsNotFalse(expr) => truth(self.condition(expr)?.fill_null(lit(true))),
            E::IsDistinctFrom(left, right) | E::IsNotDistinctFrom(left, right) => {
                let (left, right, _) = unify_pair(self.bind(left)?, self.bind(right)?)?;
                negate(
                    Value::new(left.eq_missing(right), Kind::Bool),
                    matches!(expr, E::IsDistinctFrom(..)),
                )
            }
            E::Between {
                expr,
                negated,
                low,
                high,
            } => {
                let (value, low, high) = (self.bind(expr)?, self.bind(low)?, self.bind(high)?);
                let (above, below) = (
                    binary(value.clone(), &Op::GtEq, low)?,
                    binary(value, &Op::LtEq, high)?,
                );
                negate(binary(above, &Op::And, below)?, *negated)
            }
            E::InList {
                expr,
                list,
                negated,
            } => negate(in_list(self.bind(expr)?, self.bind_all(list)?)?, *negated),
            E::InSubquery {
                expr,
                subquery,
                negated,
            } => negate(self.in_subquery(expr, subquery)?, *negated),
            E::Exists { subquery, negated } => negate(self.exists(subquery)?, *negated),
            E::Subquery(subquery) => self.scalar_subquery(subquery),
            E::Like {
                negated,
                any: false,
                expr: text,
                pattern,
                escape_char,
            }
            | E::ILike {
                negated,
                any: false,
                expr: text,
                pattern,
                escape_char,
            } => {
                let escape = escape_char
                    .clone()
                    .and_then(|escape| escape.into_string()?.chars().next());
                let any_case = matches!(expr, E::ILike { .. });
                negate(
                    text::like(self.bind(text)?, self.bind(pattern)?, escape, any_case)?,
                    *negated,
                )
            }
            E::Case {
                operand,
                conditions,
                else_result,
                ..
            } => self.case(operand.as_deref(), conditions, else_result.as_deref()),
            E::Cast {
                kind,
                expr,
                data_type,
                array: false,
                format: None,
            } => {
                let lenient = matches!(kind, CastKind::TryCast | CastKind::SafeCast);
                Ok(self.bind(expr)?.cast(cast::kind_named(data_type)?, lenient))
            }
            E::Function(call) if call.over.is_some() => self.window(call),
            E::Function(call) if aggregate::is_call(expr) => invalid(format!(
                "the aggregate {} is not allowed here; use HAVING or a subquery",
                call.name
            )),
            E::Function(function) => match Call::of(function)? {
                Call {
                    name,
                    arguments,
                    distinct: false,
                    order: [],
                    filter: None,
                } => self.call(&name, arguments),
                call => functions::unknown(&call.name),
            },
            E::Ceil {
                expr,
                field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime),
            } => self.call("ceil", [&**expr]),
            E::Floor {
                expr,
                field: CeilFloorKind::DateTimeField(DateTimeField::NoDateTime),
            } => self.call("floor", [&**expr]),
            E::Position { expr, r#in } => self.call("strpos", [&**r#in, expr]),
            E::Substring {
                expr,
                substring_from: Some(start),
                substring_for,
                ..
            } => self.call(
                "substr",
                [&**expr, start].into_iter().chain(substring_for.as_deref()),
            ),
            E::Trim {
                expr,
                trim_where,
                trim_what,
                trim_characters,
            } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    Some(TrimWhereField::Both) | None => "trim",
                };
                self.call(
                    name,
                    [&**expr]
                        .into_iter()
                        .chain(trim_what.as_deref())
                        .chain(trim_characters.iter().flatten()),
                )
            }
            E::AnyOp { .. } | E::AllOp { .. } => {
                unsupported("ANY or ALL", "use IN, EXISTS, or compare with min or max")
            }
            E::Tuple(_) => unsupported(
                "a row of values outside IN (SELECT ...)",
                "compare each column by itself",
            ),
            E::SimilarTo { .. } | E::RLike { .. } => {
                unsupported("this pattern match", "use LIKE or regexp_matches")
            }
            _ => unsupported(format!("`{}`", written(expr)), USE_DUCKDB),
        }
    }

    pub fn condition(&mut self, expr: &ast::Expr) -> Result<Expr> {
        self.bind(expr)?.expect(Kind::Bool)
    }

    fn call<'e>(
        &mut self,
        name: &str,
        arguments: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<Value> {
        functions::call(name, self.bind_all(arguments)?)
    }

    fn unary(&mut self, op: &UnaryOperator, operand: &ast::Expr) -> Result<Value> {
        let minus_one = Value::constant(-1, Kind::Int32);
        match (op, operand) {
            (
                UnaryOperator::Minus,
                ast::Expr::Value(ast::ValueWithSpan {
                    value: ast::Value::Number(digits, _),
                    ..
                }),
            ) => cast::number(&format!("-{digits}")),
            (UnaryOperator::Minus, _) => binary(self.bind(operand)?, &Op::Multiply, minus_one),
            (UnaryOperator::Plus, _) => self.bind(operand),
            (UnaryOperator::Not, _) => Ok(Value::new(self.condition(operand)?.not(), Kind::Bool)),
            _ => unsupported(
                format!("the operator {op}"),
                "use a function such as abs, sqrt or xor",
            ),
        }
    }

    fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        arms: &[CaseWhen],
        otherwise: Option<&ast::Expr>,
    ) -> Result<Value> {
        if arms.len() > MAX_DEPTH {
            return Err(too_deep(MAX_DEPTH));
        }
        let operand = operand.map(|operand| self.bind(operand)).transpose()?;
        let (mut results, kind) =
            unify(self.bind_all(arms.iter().map(|arm| &arm.result).chain(otherwise))?)?;
        let mut choice = otherwise
            .and_then(|_| results.pop())
            .unwrap_or(Value::null(kind).expr);
        for (arm, result) in arms.iter().zip(results).rev() {
            let condition = match &operand {
                Some(operand) => binary(operand.clone(), &Op::Eq, self.bind(&arm.condition)?)?.expr,
                None => self.condition(&arm.condition)?,
            };
            choice = when(condition).then(result).otherwise(choice);
        }
        Ok(Value::new(choice, kind))
    }
}

/// The parts of a function call. `count(*)` has no arguments.
pub struct Call<'a> {
    pub name: String,
    pub arguments: Vec<&'a ast::Expr>,
    pub distinct: bool,
    pub order: &'a [OrderByExpr],
    pub filter: Option<&'a ast::Expr>,
}

impl<'a> Call<'a> {
    pub fn of(function: &'a ast::Function) -> Result<Self> {
        let name = function.name.to_string();
        let refused = || {
            unsupported(
                format!("`{}`", written(&ast::Expr::Function(function.clone()))),
                USE_DUCKDB,
            )
        };
        if !function.within_group.is_empty() {
            return unsupported(
                "WITHIN GROUP",
                "write quantile_cont(x, 0.5) or string_agg(x, ',' ORDER BY x)",
            );
        }
        let (FunctionArguments::List(list), FunctionArguments::None, None) = (
            &function.args,
            &function.parameters,
            function.null_treatment,
        ) else {
            return refused();
        };
        let mut arguments = Vec::new();
        for argument in &list.args {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => arguments.push(expr),
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if name == "count" => {}
                _ => return refused(),
            }
        }
        let order = match list.clauses.as_slice() {
            [] => &[][..],
            [FunctionArgumentClause::OrderBy(keys)] => keys,
            _ => return refused(),
        };
        let distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
        Ok(Self {
            name,
            arguments,
            distinct,
            order,
            filter: function.filter.as_deref(),
        })
    }
}
