//! A function call, taken apart.

use sqlparser::ast::{
    self, DuplicateTreatment, FunctionArg, FunctionArgExpr, FunctionArgumentClause,
    FunctionArguments, OrderByExpr,
};

use super::errors::only_in_duckdb;
use super::names::written;
use crate::Result;

/// `name([DISTINCT] arguments [ORDER BY order]) [FILTER (WHERE filter)]`.
/// `count(*)` has no arguments.
pub struct FunctionCall<'a> {
    pub name: String,
    pub arguments: Vec<&'a ast::Expr>,
    pub distinct: bool,
    pub order: &'a [OrderByExpr],
    pub filter: Option<&'a ast::Expr>,
}

impl<'a> FunctionCall<'a> {
    pub fn of(function: &'a ast::Function) -> Result<Self> {
        let name = function.name.to_string();
        let refused = || {
            only_in_duckdb(format!(
                "`{}`",
                written(&ast::Expr::Function(function.clone()))
            ))
        };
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
