//! One SELECT statement, with DuckDB's meaning, planned as a Polars lazy frame.
//!
//! Polars' own SQL front end answers many ordinary statements wrongly without a word: outer joins
//! with a further condition, windows over ties, unsigned counts. So the syntax tree is translated
//! here, where every name has one column and every value one type. Whatever has no translation is
//! refused.
//!
//! | step | modules |
//! |---|---|
//! | text to syntax tree | `parse`, `dialect` |
//! | names to columns | `names`, `select_list`, `keys` |
//! | clauses to a `Relation` | `query`, `select`, `from`, `join`, `group`, `order` |
//! | expressions to a `TypedExpr` | `expression`, and a module for each kind of expression |
//!
//! The last two steps call each other, because an expression can hold a query.

mod aggregate;
mod call;
mod cast;
mod describe;
mod dialect;
mod errors;
mod expression;
mod from;
mod function_names;
mod functions;
mod group;
mod join;
mod json;
mod keys;
mod limits;
mod literal;
mod names;
mod number_text;
mod operators;
mod order;
mod parse;
mod patterns;
mod preaggregate;
mod query;
mod reductions;
mod regex_dialect;
mod relation;
mod row_functions;
mod select;
mod select_list;
mod set_operation;
mod sql_type;
mod subquery;
mod syntax;
mod text;
mod unify;
mod value;
mod values;
mod window;
mod window_frames;

use std::cell::RefCell;
use std::thread;

use polars::prelude::{DataType, len};

use self::parse::SqlRequest;
use self::query::TableScope;
use self::relation::{Relation, references};
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::{Error, Result};

/// Syntax trees are walked and dropped by recursion, even those refused as too deep.
/// Only the pages that are touched cost memory.
const STACK_BYTES: usize = 512 << 20;

impl Catalog {
    /// Runs one SELECT statement over the selected captures' tables, or SHOW TABLES or DESCRIBE.
    /// A statement can read nothing else, and changes nothing.
    pub fn sql(&self, statement: &str) -> Result<Answer> {
        self.run_statement(statement, all_rows)
    }

    /// Like [`sql`](Self::sql) and then [`Answer::top`], but the other rows are never fetched.
    pub fn sql_top(&self, statement: &str, rows: usize) -> Result<Answer> {
        self.run_statement(statement, |result| first_rows(result, rows)?.top(rows))
    }

    /// Like [`sql_top`](Self::sql_top), and also counts the other rows, which can take a second
    /// pass over the tables. `table` format prints their number.
    pub fn sql_preview(&self, statement: &str, rows: usize) -> Result<Answer> {
        self.run_statement(statement, |mut result| {
            let mut answer = first_rows(result.share()?, rows)?;
            if answer.frame.height() == rows {
                answer.unfetched = count_rows(result)?.saturating_sub(rows);
            }
            Ok(answer)
        })
    }

    /// Plans a statement, and lets `fetch` run the plan.
    fn run_statement(
        &self,
        statement: &str,
        fetch: impl FnOnce(Relation) -> Result<Answer> + Send,
    ) -> Result<Answer> {
        let run = || {
            let notes = RefCell::default();
            let tables = TableScope::new(self, &notes);
            let result = match parse::parse(statement)? {
                SqlRequest::Rows(query) => tables.query(&query, None)?,
                SqlRequest::Columns(query) => describe::columns(&tables.query(&query, None)?)?,
                SqlRequest::Tables => describe::tables()?,
            };
            Ok(fetch(result)?
                .with_notes(notes.take())
                .with_notes(self.omissions()?))
        };
        thread::scope(|scope| {
            let planner = thread::Builder::new().stack_size(STACK_BYTES);
            let planner = planner.spawn_scoped(scope, || self.ask(run));
            let planner = planner.map_err(Error::io("start", "a thread"))?;
            planner.join().expect("`ask` catches panics")
        })
    }
}

fn all_rows(result: Relation) -> Result<Answer> {
    let mut rows = collect(result.frame.select(references(&result.columns)))?;
    let names: Vec<_> = result.columns.iter().map(|it| it.name.as_str()).collect();
    rows.set_column_names(&names).map_err(failed)?;
    Answer::new(rows)
}

fn first_rows(mut result: Relation, count: usize) -> Result<Answer> {
    result.limit(None, Some(count as u64))?;
    all_rows(result)
}

fn count_rows(result: Relation) -> Result<usize> {
    let count = collect(result.frame.select([len().cast(DataType::Int64)]))?;
    let count = count.columns()[0].get(0).map_err(failed)?;
    Ok(count.extract().unwrap_or_default())
}
