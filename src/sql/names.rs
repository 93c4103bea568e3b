//! Ties each name in an expression to a column, by writing the column's id in its place.
//! Two expressions that mean the same then compare equal, which is what GROUP BY needs.

use std::collections::HashSet;
use std::ops::ControlFlow;

use sqlparser::ast::{
    Expr, Ident, NamedWindowDefinition, NamedWindowExpr, ObjectName, Query, VisitMut, VisitorMut,
    WindowSpec, WindowType, visit_expressions_mut,
};

use super::errors::{invalid, unsupported};
use super::function_names::{check_callable, is_aggregate};
use super::limits::{MAX_PARTS, too_large};
use super::relation::{SqlColumn, Visibility, name_in};
use super::syntax::{contains, reference, same_name, stop_on_error, unquoted, visit_result, walk};
use crate::schema::suggest;
use crate::{Error, Result};

/// The resolved reference to a column.
pub fn identifier(column: &SqlColumn) -> Expr {
    Expr::Identifier(Ident::new(column.id.as_str()))
}

/// Whether a resolved expression refers to `column`, outside its subqueries.
pub fn reads(expr: &Expr, column: &SqlColumn) -> bool {
    contains(
        expr,
        |part| matches!(part, Expr::Identifier(id) if id.value == column.id.as_str()),
    )
}

/// Whether a resolved expression refers to any column, outside its subqueries.
pub fn reads_a_column(expr: &Expr) -> bool {
    contains(expr, |part| matches!(part, Expr::Identifier(_)))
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

/// The column that `table.name` or `name` means. It is an error if there are two.
pub fn find_column<'a>(
    columns: &'a [SqlColumn],
    table: Option<&str>,
    name: &str,
) -> Result<Option<&'a SqlColumn>> {
    let named = || {
        columns
            .iter()
            .filter(|column| same_name(&column.name, name))
    };
    let of_table = |column: &SqlColumn| table.is_some_and(|table| column.is_of(table));
    let mut own = named().filter(|column| match column.visibility {
        Visibility::Plain => table.is_none() || of_table(column),
        Visibility::Qualified => of_table(column),
        Visibility::Outer | Visibility::Internal => false,
    });
    // An outer column is listed once for each way in which the subquery writes it.
    let as_written =
        |column: &&SqlColumn| of_table(column) || column.table.is_none() && table.is_none();
    match (own.next(), own.next()) {
        (Some(first), Some(second)) => {
            let [a, b] = [first, second].map(|column| column.table.as_deref().unwrap_or("<table>"));
            invalid(format!(
                "column `{name}` is ambiguous; write {a}.{name} or {b}.{name}, or join with USING"
            ))
        }
        (found, _) => Ok(found.or_else(|| {
            named()
                .filter(|column| column.visibility == Visibility::Outer)
                .find(as_written)
        })),
    }
}

/// The error for a name that matches no column, with the nearest ones.
pub fn unknown_column(columns: &[SqlColumn], table: Option<&str>, name: &str) -> Error {
    let own = columns.iter().filter(|column| column.is_own());
    Error::Query(match table {
        None => {
            let hint = choices(name, own.map(|column| column.name.as_str()));
            format!("there is no column `{name}`. {hint}")
        }
        Some(table) if own.clone().any(|column| column.is_of(table)) => {
            let of_table = own.filter(|column| column.is_of(table));
            let hint = choices(name, of_table.map(|column| column.name.as_str()));
            format!("`{table}` has no column `{name}`. {hint}")
        }
        Some(table) => {
            let hint = choices(table, own.filter_map(|column| column.table.as_deref()));
            format!("there is no table `{table}` here. {hint}")
        }
    })
}

fn choices<'a>(wrong: &str, known: impl Iterator<Item = &'a str>) -> String {
    let mut seen = HashSet::new();
    let known: Vec<_> = known.filter(|name| seen.insert(*name)).collect();
    if known.is_empty() {
        "Name a table in FROM".to_owned()
    } else {
        suggest(wrong, known)
    }
}

/// What the names in one clause can mean.
#[derive(Clone, Copy, Default)]
pub struct NameScope<'a> {
    pub columns: &'a [SqlColumn],
    /// Resolved items of the select list. A column of the same name wins.
    pub aliases: &'a [(String, Expr)],
    /// The keys of GROUP BY, in a clause that follows it. There an alias wins over a column,
    /// unless the column is a key or stands inside an aggregate.
    pub group_keys: Option<&'a [Expr]>,
    pub windows: &'a [NamedWindowDefinition],
    /// Columns that DuckDB could reach from here and the planner cannot. Only errors use them.
    pub enclosing: &'a [SqlColumn],
}

impl NameScope<'_> {
    pub fn resolve(self, expr: &Expr) -> Result<Expr> {
        let mut expr = expr.clone();
        let mut resolver = Resolver {
            scope: self,
            subqueries: 0,
            aggregates: 0,
            parts: 0,
        };
        visit_result(VisitMut::visit(&mut expr, &mut resolver)).map(|()| expr)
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
            .position(|window| same_name(&window.0.value, &name.value))
        else {
            return invalid(format!(
                "there is no window `{name}`; define it with WINDOW {name} AS (...)"
            ));
        };
        let definition = match &self.windows[index].1 {
            NamedWindowExpr::NamedWindow(name) => WindowType::NamedWindow(name.clone()),
            NamedWindowExpr::WindowSpec(spec) => WindowType::WindowSpec(spec.clone()),
        };
        // A definition sees only those before it, so there is no cycle.
        let windows = &self.windows[..index];
        let mut spec = Self { windows, ..self }.window(&definition)?;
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
    scope: NameScope<'a>,
    /// How many subqueries enclose the expression that is being visited.
    subqueries: usize,
    /// The same for aggregate calls.
    aggregates: usize,
    /// The size of the aliases written out so far.
    parts: usize,
}

impl Resolver<'_> {
    /// The column or the aliased expression that a name stands for.
    fn meaning(&mut self, table: Option<&str>, name: &str) -> Result<Expr> {
        let alias = self
            .scope
            .aliases
            .iter()
            .rev()
            .find(|(alias, _)| table.is_none() && same_name(alias, name));
        let column =
            find_column(self.scope.columns, table, name).map(|column| column.map(identifier));
        let is_grouped_away = |column| {
            self.aggregates == 0
                && self
                    .scope
                    .group_keys
                    .is_some_and(|keys| !keys.contains(column))
        };
        match (column, alias) {
            (Ok(Some(column)), _) if alias.is_none() || !is_grouped_away(&column) => Ok(column),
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
            _ if !matches!(find_column(self.scope.enclosing, table, name), Ok(None)) => {
                unsupported(
                    format!("the outer column `{name}` in this place"),
                    "name it with its table in the subquery's WHERE, or use a join",
                )
            }
            _ => Err(unknown_column(self.scope.columns, table, name)),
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
            let name = unquoted(&call.name).to_lowercase();
            stop_on_error(check_callable(&name, call))?;
            call.name = ObjectName::from(vec![Ident::new(name)]);
            if let Some(window) = &mut call.over {
                let inherited = self.scope.window(window);
                stop_on_error(inherited.map(|spec| *window = WindowType::WindowSpec(spec)))?;
            }
        }
        self.aggregates += usize::from(is_aggregate(expr));
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        self.aggregates -= usize::from(is_aggregate(expr));
        if self.subqueries > 0 {
            return ControlFlow::Continue(());
        }
        if let Expr::Nested(inner) = expr {
            *expr = std::mem::replace(inner, Expr::Tuple(Vec::new()));
        } else if let Some((table, name)) = reference(expr) {
            return stop_on_error(self.meaning(table, name).map(|meaning| *expr = meaning));
        }
        ControlFlow::Continue(())
    }
}
