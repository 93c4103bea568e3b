//! GROUP BY: groups the rows, and makes the later clauses read the groups.

use std::ops::ControlFlow;

use polars::prelude::JoinType;
use sqlparser::ast::{self, Query, VisitMut, VisitorMut};

use super::call::FunctionCall;
use super::errors::unsupported;
use super::expression::Binder;
use super::function_names::is_aggregate;
use super::names::{identifier, reads};
use super::reductions::Reductions;
use super::relation::{Relation, SqlColumn, Visibility};
use super::sql_type::SqlType;
use crate::Result;

impl Binder<'_> {
    /// `later` are the expressions to rewrite. `outer` holds a correlated subquery's outer values.
    pub fn group(
        &mut self,
        keys: &[ast::Expr],
        later: Vec<&mut ast::Expr>,
        outer: Option<Relation>,
    ) -> Result<()> {
        let mut columns = self.rows.columns_with(Visibility::Outer);
        let mut rewriter = GroupRewriter::default();
        for (key, stored) in keys.iter().zip(self.store_all(keys)?) {
            // A subquery in a later clause may name a key in any way that FROM allowed.
            let names = self.rows.columns.iter().filter(|it| it.id == stored.id);
            columns.extend(names.cloned());
            rewriter.keys.push((key.clone(), stored));
        }
        for expr in later {
            let _ = expr.visit(&mut rewriter);
        }

        let (mut reductions, mut results) = (Reductions::new(), Vec::new());
        for (function, column) in rewriter.calls {
            let call = FunctionCall::of(&function)?;
            if self.reads_only_outer_columns(&call) {
                return unsupported(
                    "an aggregate of only the outer query's columns",
                    "compute it in the outer query",
                );
            }
            let value = self.aggregate(&call, &mut reductions)?;
            let kind = value.kind;
            results.push((SqlColumn { kind, ..column }, value.expr));
        }
        results.extend(columns.iter().map(SqlColumn::unchanged));
        // A frame needs a column, even if no clause reads one.
        results.push(reductions.row_count.unchanged());

        reductions.run(self.tables.catalog, &mut self.rows, &columns)?;
        // Without GROUP BY there is always a row, even for outer values that no row matched.
        if let Some(outer) = outer.filter(|_| keys.is_empty()) {
            self.rows = outer.join_on_shared(self.rows.clone(), JoinType::Left, &columns)?;
        }
        self.rows.project(results);
        Ok(())
    }

    /// SQL would compute such an aggregate over the rows of the enclosing query.
    fn reads_only_outer_columns(&self, call: &FunctionCall) -> bool {
        let is_read = |column: &&SqlColumn| call.arguments.iter().any(|it| reads(it, column));
        let read: Vec<_> = self.rows.columns.iter().filter(is_read).collect();
        !read.is_empty()
            && read
                .iter()
                .all(|column| column.visibility == Visibility::Outer)
    }
}

/// Replaces each group key and aggregate call, outermost first, by the column that will hold it.
#[derive(Default)]
struct GroupRewriter {
    keys: Vec<(ast::Expr, SqlColumn)>,
    calls: Vec<(ast::Function, SqlColumn)>,
    /// How many subqueries enclose the expression that is being visited.
    subqueries: usize,
}

impl GroupRewriter {
    /// The column for an aggregate's result. Equal calls share one.
    fn column_for(&mut self, call: &ast::Function) -> SqlColumn {
        if let Some((_, column)) = self.calls.iter().find(|(known, _)| known == call) {
            return column.clone();
        }
        let column = SqlColumn::internal(SqlType::Null);
        self.calls.push((call.clone(), column.clone()));
        column
    }
}

impl VisitorMut for GroupRewriter {
    type Break = ();

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.subqueries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.subqueries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut ast::Expr) -> ControlFlow<()> {
        // A constant is left alone even if it is a key, since some arguments must be constants.
        if self.subqueries > 0 || matches!(expr, ast::Expr::Value(_)) {
            return ControlFlow::Continue(());
        }
        if let Some((_, column)) = self.keys.iter().find(|(key, _)| key == expr) {
            *expr = identifier(column);
        } else if is_aggregate(expr)
            && let ast::Expr::Function(call) = expr
        {
            *expr = identifier(&self.column_for(call));
        }
        ControlFlow::Continue(())
    }
}
