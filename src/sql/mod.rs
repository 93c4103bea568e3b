//! `--sql`: one SELECT statement, with DuckDB's meaning, planned as a Polars lazy frame.
//!
//! Polars' own SQL front end answers many ordinary statements wrongly without a word (outer joins with a further
//! condition, windows over groups or ties, unsigned counts, `substr`). So the syntax tree is translated here, where
//! every name has one column and every value one type, and whatever has no translation is refused.
//!
//! `parse` checks the text, `query` and `select` follow the clauses, `names` ties names to columns, `from` and `join`
//! build a `Relation`, and `expression` makes a typed `Value` with the help of the other files.

mod aggregate;
mod cast;
mod condense;
mod dialect;
mod expression;
mod frames;
mod from;
mod functions;
mod join;
mod names;
mod operators;
mod parse;
mod query;
mod reductions;
mod relation;
mod select;
mod subquery;
mod text;
mod value;
mod values;
mod window;

use std::cell::RefCell;
use std::fmt::Display;
use std::thread;

use polars::prelude::{DataType, len};

use self::relation::Relation;
use crate::analysis::Answer;
use crate::catalog::Catalog;
use crate::catalog::engine::{collect, failed};
use crate::render::table;
use crate::{Error, Result};

/// Syntax trees are walked and dropped by recursion, even those refused as too deep. Only touched pages cost memory.
const STACK_BYTES: usize = 512 << 20;

/// How much of a result is fetched. It may be a whole table of a lake.
#[derive(Clone, Copy)]
pub enum Fetch {
    All,
    Top(usize),
    /// What `table` format shows, and the number of the other rows.
    Screen,
}

impl Catalog {
    /// Runs one SELECT statement over the tables of the selected captures. It can read nothing else.
    pub fn sql(&self, statement: &str) -> Result<Answer> {
        self.fetch(statement, Fetch::All)
    }

    pub(crate) fn fetch(&self, statement: &str, fetch: Fetch) -> Result<Answer> {
        thread::scope(|scope| {
            let planner = thread::Builder::new().stack_size(STACK_BYTES);
            let planner =
                planner.spawn_scoped(scope, || self.ask(|| answer(self, statement, fetch)));
            planner
                .map_err(Error::io("start", "a thread"))?
                .join()
                .expect("`ask` catches panics")
        })
    }
}

fn answer(catalog: &Catalog, statement: &str, fetch: Fetch) -> Result<Answer> {
    let named = RefCell::default();
    let mut result = query::Tables::new(catalog, &named).query(&parse::parse(statement)?, None)?;
    let answer = match fetch {
        Fetch::All => first_rows(result, None)?,
        Fetch::Top(count) => first_rows(result, Some(count))?.top(count)?,
        Fetch::Screen => {
            let mut answer = first_rows(result.share()?, Some(table::ROWS))?;
            if answer.frame.height() == table::ROWS {
                let count = collect(result.frame.select([len().cast(DataType::Int64)]))?;
                let count = count.columns()[0]
                    .get(0)
                    .map_err(failed)?
                    .extract::<usize>()
                    .unwrap_or_default();
                answer.unfetched = count.saturating_sub(table::ROWS);
            }
            answer
        }
    };
    let notes = named
        .into_inner()
        .into_iter()
        .map(|table| catalog.left_out(table))
        .collect::<Result<Vec<_>>>()?;
    Ok(answer.with_notes(notes.into_iter().flatten()))
}

fn first_rows(result: Relation, count: Option<usize>) -> Result<Answer> {
    let result = query::limited(result, None, count.map(|count| count as u64))?;
    let mut rows = collect(result.frame.select(relation::references(&result.columns)))?;
    let names: Vec<_> = result
        .columns
        .iter()
        .map(|column| column.name.as_str())
        .collect();
    rows.set_column_names(&names).map_err(failed)?;
    Answer::new(rows)
}

fn invalid<T>(reason: impl Display) -> Result<T> {
    Err(Error::Query(reason.to_string()))
}

/// Refuses valid SQL that has no translation, and names a form that has one.
fn unsupported<T>(what: impl Display, instead: &str) -> Result<T> {
    invalid(format!("{what} is not supported; {instead}"))
}

const USE_DUCKDB: &str =
    "leave it out, or run the statement in DuckDB on 'DATASET/<table>/*.parquet'";
