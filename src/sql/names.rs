//! Ties each name in an expression to a column, by writing the column's id in its place.
//! Two expressions that mean the same then compare equal, which is what GROUP BY needs.

use std::ops::ControlFlow;

use sqlparser::ast::{
    Expr, Ident, NamedWindowDefinition, NamedWindowExpr, ObjectName, Query, Visit, VisitMut,
    Visitor, VisitorMut, WindowSpec, WindowType, visit_expressions_mut,
};

use super::parse::{outcome, step};
use super::relation::{Column, Reach, name_in};
use super::{aggregate, invalid};
use crate::schema::suggest;
use crate::{Error, Result};

/// Parts of one expression, once aliases are written out. Each alias can double it.
pub const MAX_PARTS: usize = 50_000;

pub fn too_large<T>() -> Result<T> {
    invalid(format!(
        "an expression expands to more than {MAX_PARTS} parts; compute its pieces in a WITH query"
    ))
}

/// SQL names ignore letter case, in quotes too.
pub fn same(a: &str, b: &str) -> bool {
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

pub fn identifier(column: &Column) -> Expr {
    Expr::Identifier(Ident::new(column.id.as_str()))
}

/// The name without its quotes.
pub fn unquoted(name: &ObjectName) -> String {
    let parts = name.0.iter().map(|part| {
        part.as_ident()
            .map_or_else(|| part.to_string(), |name| name.value.clone())
    });
    parts.collect::<Vec<_>>().join(".")
}

/// A resolved expression as the user would write it.
pub fn written(expr: &Expr) -> String {
    let mut expr = expr.clone();
    let _ = visit_expressions_mut(&mut expr, |part| {
        if let Expr::Identifier(id) = part {
            id.value = name_in(&id.value).to_owned();
        }
        ControlFlow::<()>::Continue(())
    });
    expr.to_string()
}

pub fn find<'a>(
    columns: &'a [Column],
    table: Option<&str>,
    name: &str,
) -> Result<Option<&'a Column>> {
    let named = || columns.iter().filter(|column| same(&column.name, name));
    let of_table = |column: &Column| {
        column
            .table
            .as_deref()
            .zip(table)
            .is_some_and(|(a, b)| same(a, b))
    };
    let mut own = named().filter(|column| match column.reach {
        Reach::Plain => table.is_none() || of_table(column),
        Reach::Qualified => of_table(column),
        Reach::Outer | Reach::Internal => false,
    });
    // An outer column is listed once for each way in which the subquery writes it.
    let as_written =
        |column: &&Column| of_table(column) || column.table.is_none() && table.is_none();
    match (own.next(), own.next()) {
        (Some(first), Some(second)) => {
            let [a, b] = [first, second].map(|column| column.table.as_deref().unwrap_or("<table>"));
            invalid(format!(
                "column `{name}` is ambiguous; write {a}.{name} or {b}.{name}, or join with USING"
            ))
        }
        (found, _) => Ok(found.or_else(|| {
            named()
                .filter(|column| column.reach == Reach::Outer)
                .find(as_written)
        })),
    }
}

pub fn unknown(columns: &[Column], table: Option<&str>, name: &str) -> Error {
    let own = || {
        columns
            .iter()
            .filter(|column| matches!(column.reach, Reach::Plain | Reach::Qualified))
    };
    let Some(table) = table else {
        return Error::Query(format!(
            "there is no column `{name}`. {}",
            choices(name, own().map(|c| c.name.as_str()))
        ));
    };
    let mut of_table = own()
        .filter(|column| column.table.as_deref().is_some_and(|t| same(t, table)))
        .peekable();
    Error::Query(match of_table.peek() {
        Some(_) => format!(
            "`{table}` has no column `{name}`. {}",
            choices(name, of_table.map(|c| c.name.as_str()))
        ),
        None => {
            format!(
                "there is no table `{table}` here. {}",
                choices(table, own().filter_map(|c| c.table.as_deref()))
            )
        }
    })
}

fn choices<'a>(wrong: &str, known: impl Iterator<Item = &'a str>) -> String {
    let mut seen = std::collections::HashSet::new();
    let known: Vec<_> = known.filter(|name| seen.insert(*name)).collect();
    if known.is_empty() {
        "Name a table in FROM".to_owned()
    } else {
        suggest(wrong, known)
    }
}

/// What the names in one clause can mean.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub columns: &'a [Column],
    /// Resolved items of the select list. A column of the same name wins.
    pub aliases: &'a [(String, Expr)],
    /// After grouping, an alias wins over a column that is neither one of these keys nor inside an aggregate.
    pub group_keys: Option<&'a [Expr]>,
    pub windows: &'a [NamedWindowDefinition],
}

impl Scope<'_> {
    pub fn resolve(self, expr: &Expr) -> Result<Expr> {
        let mut expr = expr.clone();
        let mut resolver = Resolver {
            scope: self,
            subqueries: 0,
            aggregates: 0,
            parts: 0,
        };
        outcome(VisitMut::visit(&mut expr, &mut resolver)).map(|()| expr)
    }

    /// The window with what it inherits from the WINDOW clause filled in.
    fn window(self, window: &WindowType) -> Result<WindowSpec> {
        let (own, name) = match window {
            WindowType::WindowSpec(spec) => match &spec.window_name {
                Some(name) => (Some(spec), name),
                None => return Ok(spec.clone()),
            },
            WindowType::NamedWindow(name) => (None, name),
        };
        let Some(index) = self
            .windows
            .iter()
            .position(|window| same(&window.0.value, &name.value))
        else {
            return invalid(format!(
                "there is no window `{name}`; define it with WINDOW {name} AS (...)"
            ));
        };
        let mut spec = Self {
            windows: &self.windows[..index],
            ..self
        }
        .window(&match &self.windows[index].1 {
            NamedWindowExpr::NamedWindow(name) => WindowType::NamedWindow(name.clone()),
            NamedWindowExpr::WindowSpec(spec) => WindowType::WindowSpec(spec.clone()),
        })?;
        if let Some(own) = own {
            spec.partition_by.extend(own.partition_by.iter().cloned());
            spec.order_by.extend(own.order_by.iter().cloned());
            spec.window_frame = own.window_frame.clone().or(spec.window_frame);
        }
        Ok(spec)
    }
}

/// Leaves subqueries alone: they are resolved when they are planned.
struct Resolver<'a> {
    scope: Scope<'a>,
    subqueries: usize,
    aggregates: usize,
    parts: usize,
}

impl Resolver<'_> {
    fn meaning(&mut self, table: Option<&str>, name: &str) -> Result<Expr> {
        let alias = self
            .scope
            .aliases
            .iter()
            .rev()
            .find(|(alias, _)| table.is_none() && same(alias, name));
        let column = find(self.scope.columns, table, name).map(|column| column.map(identifier));
        let hidden = |column| {
            self.aggregates == 0
                && self
                    .scope
                    .group_keys
                    .is_some_and(|keys| !keys.contains(column))
        };
        match (column, alias) {
            (Ok(Some(column)), _) if alias.is_none() || !hidden(&column) => Ok(column),
            (Err(ambiguous), _) if alias.is_none() || self.scope.group_keys.is_none() => {
                Err(ambiguous)
            }
            (_, Some((_, item))) => {
                walk(item, |_, _| self.parts += 1);
                if self.parts > MAX_PARTS {
                    too_large()
                } else {
                    Ok(item.clone())
                }
            }
            _ => Err(unknown(self.scope.columns, table, name)),
        }
    }
}

impl VisitorMut for Resolver<'_> {
    type Break = Error;

    fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
        self.subqueries += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Error> {
        self.subqueries -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        if let (0, Expr::Function(call)) = (self.subqueries, &mut *expr) {
            call.name = ObjectName::from(vec![Ident::new(unquoted(&call.name).to_lowercase())]);
            if let Some(window) = &mut call.over {
                step(
                    self.scope
                        .window(window)
                        .map(|spec| *window = WindowType::WindowSpec(spec)),
                )?;
            }
        }
        self.aggregates += usize::from(aggregate::is_call(expr));
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        self.aggregates -= usize::from(aggregate::is_call(expr));
        if self.subqueries > 0 {
            return ControlFlow::Continue(());
        }
        if let Expr::Nested(inner) = expr {
            *expr = std::mem::replace(inner, Expr::Tuple(Vec::new()));
        } else if let Some((table, name)) = reference(expr) {
            return step(self.meaning(table, name).map(|meaning| *expr = meaning));
        }
        ControlFlow::Continue(())
    }
}

/// Calls `visit` with each expression in `tree`, and with how many subqueries deep it lies.
pub fn walk(tree: &impl Visit, visit: impl FnMut(&Expr, usize)) {
    struct Walker<F>(F, usize);

    impl<F: FnMut(&Expr, usize)> Visitor for Walker<F> {
        type Break = ();

        fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.1 += 1;
            ControlFlow::Continue(())
        }

        fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.1 -= 1;
            ControlFlow::Continue(())
        }

        fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
            self.0(expr, self.1);
            ControlFlow::Continue(())
        }
    }

    let _ = tree.visit(&mut Walker(visit, 0));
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

/// The terms of `a AND b AND ...`.
pub fn conjuncts(expr: Expr) -> Vec<Expr> {
    match expr {
        Expr::BinaryOp {
            left,
            op: sqlparser::ast::BinaryOperator::And,
            right,
        } => {
            let mut terms = conjuncts(*left);
            terms.extend(conjuncts(*right));
            terms
        }
        term => vec![term],
    }
}
