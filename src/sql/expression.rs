//! Translates a resolved expression to a typed Polars expression.

use polars::prelude::{Expr, lit, when};
use sqlparser::ast::{
    self, BinaryOperator as Op, CaseWhen, CastKind, CeilFloorKind, DateTimeField, TrimWhereField,
    UnaryOperator,
};

use super::call::FunctionCall;
use super::cast::{CastTarget, OnFailure};
use super::errors::{invalid, only_in_duckdb, unsupported};
use super::function_names::{is_aggregate, wrong_arguments};
use super::limits::{MAX_DEPTH, MAX_PARTS, too_deep, too_large};
use super::names::written;
use super::operators::{binary, in_list};
use super::query::TableScope;
use super::relation::{Relation, SqlColumn, name_in};
use super::sql_type::SqlType;
use super::unify::{unify, unify_pair};
use super::value::TypedExpr;
use super::{functions, literal, patterns};
use crate::Result;

/// The argument of `ceil` or `floor` is a number, and not a date.
const NUMERIC: CeilFloorKind = CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);

/// Translates expressions over `rows`. A subquery or a window adds a column to them.
pub struct Binder<'a> {
    pub tables: &'a TableScope<'a>,
    pub rows: Relation,
    /// The windows and whole expressions that the select list has computed, for use again.
    /// `None` in the clauses before it, where windows are not allowed.
    pub computed: Option<Vec<(ast::Expr, TypedExpr)>>,
    depth: usize,
}

impl<'a> Binder<'a> {
    pub fn new(tables: &'a TableScope<'a>, rows: Relation) -> Self {
        Self {
            tables,
            rows,
            computed: None,
            depth: 0,
        }
    }

    pub fn filter(&mut self, condition: &ast::Expr) -> Result<()> {
        let condition = self.condition(condition)?;
        self.rows.filter(condition);
        Ok(())
    }

    pub fn bind(&mut self, expr: &ast::Expr) -> Result<TypedExpr> {
        let mut computed = self.computed.iter().flatten();
        if let Some((_, value)) = computed.find(|(known, _)| known == expr) {
            return Ok(value.clone());
        }
        // The parser's limits are not enough: aliases deepen an expression, and forms such as
        // BETWEEN use an operand twice.
        if self.depth >= MAX_DEPTH {
            return too_deep(MAX_DEPTH);
        }
        self.depth += 1;
        let mut value = self.translate(expr)?;
        self.depth -= 1;
        if value.expr.into_iter().nth(MAX_PARTS).is_some() {
            return too_large();
        }
        let is_window = matches!(expr, ast::Expr::Function(call) if call.over.is_some());
        if let Some(known) = self
            .computed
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
    ) -> Result<Vec<TypedExpr>> {
        exprs.into_iter().map(|expr| self.bind(expr)).collect()
    }

    /// Computes each expression as a column of the rows.
    pub fn store_all<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<Vec<SqlColumn>> {
        let store = |expr| self.bind(expr).map(|value| self.rows.store(value));
        exprs.into_iter().map(store).collect()
    }

    fn translate(&mut self, expr: &ast::Expr) -> Result<TypedExpr> {
        use ast::Expr as E;
        let truth = |expr| Ok(TypedExpr::boolean(expr));
        let negate = |value: TypedExpr, negated: bool| {
            truth(if negated {
                value.expr.not()
            } else {
                value.expr
            })
        };
        match expr {
            E::Identifier(id) => self.column(&id.value),
            E::Value(value) => literal::literal(&value.value),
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
                    TypedExpr::new(left.eq_missing(right), SqlType::Bool),
                    matches!(expr, E::IsDistinctFrom(..)),
                )
            }
            E::Between {
                expr,
                negated,
                low,
                high,
            } => negate(self.between(expr, low, high)?, *negated),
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
                let (text, pattern) = (self.bind(text)?, self.bind(pattern)?);
                let escape = escape_char.as_ref().map(|escape| &escape.value);
                let any_case = matches!(expr, E::ILike { .. });
                negate(patterns::like(&text, &pattern, escape, any_case)?, *negated)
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
                let on_failure = match kind {
                    CastKind::TryCast | CastKind::SafeCast => OnFailure::Null,
                    CastKind::Cast | CastKind::DoubleColon => OnFailure::Error,
                };
                Ok(CastTarget::named(data_type, on_failure)?.convert(self.bind(expr)?))
            }
            E::Function(call) if call.over.is_some() => self.window(call),
            E::Function(call) if is_aggregate(expr) => invalid(format!(
                "the aggregate {} is not allowed here; use HAVING or a subquery",
                call.name
            )),
            E::Function(function) => self.scalar_function(function),
            E::Ceil {
                expr,
                field: NUMERIC,
            } => self.call("ceil", [&**expr]),
            E::Floor {
                expr,
                field: NUMERIC,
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
            _ => only_in_duckdb(format!("`{}`", written(expr))),
        }
    }

    fn column(&self, id: &str) -> Result<TypedExpr> {
        match self.rows.columns.iter().find(|column| column.id == id) {
            Some(column) => Ok(column.value()),
            // The name was resolved, so grouping has dropped the column since.
            None => invalid(format!(
                "column `{}` must be in GROUP BY or inside an aggregate",
                name_in(id)
            )),
        }
    }

    fn between(
        &mut self,
        value: &ast::Expr,
        low: &ast::Expr,
        high: &ast::Expr,
    ) -> Result<TypedExpr> {
        let value = self.bind(value)?;
        let is_above = binary(value.clone(), &Op::GtEq, self.bind(low)?)?;
        let is_below = binary(value, &Op::LtEq, self.bind(high)?)?;
        binary(is_above, &Op::And, is_below)
    }

    fn scalar_function(&mut self, function: &ast::Function) -> Result<TypedExpr> {
        let call = FunctionCall::of(function)?;
        if call.distinct || !call.order.is_empty() || call.filter.is_some() {
            return wrong_arguments(&call.name);
        }
        self.call(&call.name, call.arguments)
    }

    pub fn condition(&mut self, expr: &ast::Expr) -> Result<Expr> {
        self.bind(expr)?.coerce(SqlType::Bool)
    }

    fn call<'e>(
        &mut self,
        name: &str,
        arguments: impl IntoIterator<Item = &'e ast::Expr>,
    ) -> Result<TypedExpr> {
        functions::call(name, self.bind_all(arguments)?)
    }

    fn unary(&mut self, op: &UnaryOperator, operand: &ast::Expr) -> Result<TypedExpr> {
        let minus_one = TypedExpr::constant(-1, SqlType::Int32);
        match (op, operand) {
            (
                UnaryOperator::Minus,
                ast::Expr::Value(ast::ValueWithSpan {
                    value: ast::Value::Number(digits, _),
                    ..
                }),
            ) => literal::number(&format!("-{digits}")),
            (UnaryOperator::Minus, _) => binary(self.bind(operand)?, &Op::Multiply, minus_one),
            (UnaryOperator::Plus, _) => {
                let number = self.bind(operand)?;
                number.clone().coerce(SqlType::Float).map(|_| number)
            }
            (UnaryOperator::Not, _) => Ok(TypedExpr::new(
                self.condition(operand)?.not(),
                SqlType::Bool,
            )),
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
    ) -> Result<TypedExpr> {
        if arms.len() > MAX_DEPTH {
            return too_deep(MAX_DEPTH);
        }
        let operand = operand.map(|operand| self.bind(operand)).transpose()?;
        let (mut results, kind) =
            unify(self.bind_all(arms.iter().map(|arm| &arm.result).chain(otherwise))?)?;
        let mut choice = otherwise
            .and_then(|_| results.pop())
            .unwrap_or(TypedExpr::null(kind).expr);
        for (arm, result) in arms.iter().zip(results).rev() {
            let condition = match &operand {
                Some(operand) => binary(operand.clone(), &Op::Eq, self.bind(&arm.condition)?)?.expr,
                None => self.condition(&arm.condition)?,
            };
            choice = when(condition).then(result).otherwise(choice);
        }
        Ok(TypedExpr::new(choice, kind))
    }
}
