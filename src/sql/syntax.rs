//! Questions about sqlparser's syntax tree, and helpers for walking it.

use std::ops::ControlFlow;

use sqlparser::ast::{BinaryOperator, Expr, ObjectName, Query, Visit, Visitor};

use crate::{Error, Result};

/// SQL names ignore letter case, in quotes too.
pub fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

/// The table, if one is written, and the name of a column reference.
pub fn reference(expr: &Expr) -> Option<(Option<&str>, &str)> {
    match expr {
        Expr::Identifier(name) => Some((None, &name.value)),
        Expr::CompoundIdentifier(parts) if parts.len() == 2 => {
            Some((Some(&parts[0].value), &parts[1].value))
        }
        _ => None,
    }
}

/// The name without its quotes.
pub fn unquoted(name: &ObjectName) -> String {
    let parts = name.0.iter().map(|part| {
        part.as_ident()
            .map_or_else(|| part.to_string(), |name| name.value.clone())
    });
    parts.collect::<Vec<_>>().join(".")
}

/// Calls `visit` with each expression in `tree`, and with how many subqueries deep it lies.
pub fn walk(tree: &impl Visit, visit: impl FnMut(&Expr, usize)) {
    struct Walker<F> {
        visit: F,
        depth: usize,
    }

    impl<F: FnMut(&Expr, usize)> Visitor for Walker<F> {
        type Break = ();

        fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.depth += 1;
            ControlFlow::Continue(())
        }

        fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.depth -= 1;
            ControlFlow::Continue(())
        }

        fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
            (self.visit)(expr, self.depth);
            ControlFlow::Continue(())
        }
    }

    let _ = tree.visit(&mut Walker { visit, depth: 0 });
}

/// Whether any part of `expr` outside its subqueries passes `test`.
pub fn contains(expr: &Expr, test: impl Fn(&Expr) -> bool) -> bool {
    let mut found = false;
    walk(expr, |part, depth| found |= depth == 0 && test(part));
    found
}

pub fn has_subquery(expr: &Expr) -> bool {
    contains(expr, |part| {
        matches!(
            part,
            Expr::Subquery(_) | Expr::Exists { .. } | Expr::InSubquery { .. }
        )
    })
}

/// The items of `(a, b)`, or else the expression alone.
pub fn tuple_items(expr: &Expr) -> &[Expr] {
    match expr {
        Expr::Tuple(items) => items,
        single => std::slice::from_ref(single),
    }
}

/// The terms of `a AND b AND ...`.
pub fn conjuncts(expr: Expr) -> Vec<Expr> {
    match expr {
        Expr::BinaryOp {
            left,
            op: BinaryOperator::And,
            right,
        } => {
            let mut terms = conjuncts(*left);
            terms.extend(conjuncts(*right));
            terms
        }
        term => vec![term],
    }
}

/// Turns the end of a walk into the error that stopped it, if any.
pub fn visit_result(flow: ControlFlow<Error>) -> Result<()> {
    flow.break_value().map_or(Ok(()), Err)
}

/// Lets a visitor stop its walk with `?`.
pub fn stop_on_error(result: Result<()>) -> ControlFlow<Error> {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}
