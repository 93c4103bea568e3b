//! Text to syntax tree, within limits of size and depth.

use std::fmt::Display;
use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Query, Statement, Visit, Visitor};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::dialect::Bounded;
use super::{invalid, unsupported};
use crate::{Error, Result};

const MAX_BYTES: usize = 100_000;
const MAX_CLAUSES: usize = 1000;
/// Of a select list, a FROM list, or VALUES that are not all constants.
const MAX_ITEMS: usize = 500;
/// Levels of the parser's recursion: a parenthesis takes one, a subquery two.
const MAX_NESTING: usize = 100;
/// Operators within one another. A chain such as `a OR b OR c` nests once per operator.
pub const MAX_DEPTH: usize = 500;

pub fn parse(statement: &str) -> Result<Query> {
    if statement.len() > MAX_BYTES {
        return invalid(format!(
            "the statement has {} bytes, and the limit is {MAX_BYTES}",
            statement.len()
        ));
    }
    let tokens = tokens(statement.trim_start_matches('\u{feff}'))?;
    let dialect = Bounded {
        attempts: (10_000 + 10 * tokens.len()).into(),
    };
    let mut parser = Parser::new(&dialect)
        .with_recursion_limit(MAX_NESTING)
        .with_tokens_with_locations(tokens);
    let mut statements = match parser.parse_statements() {
        _ if dialect.attempts.get() == 0 => {
            return unreadable("a deeply nested part is malformed; check its parentheses");
        }
        Ok(statements) => statements,
        Err(ParserError::RecursionLimitExceeded) => return Err(too_deep(MAX_NESTING)),
        Err(ParserError::TokenizerError(cause) | ParserError::ParserError(cause)) => {
            return unreadable(cause);
        }
    };
    match (statements.pop(), statements.is_empty()) {
        (Some(Statement::Query(query)), true) => {
            outcome(query.visit(&mut Depth { depth: 0 })).map(|()| *query)
        }
        _ => invalid(
            "give exactly one SELECT statement; `wavelake schema` lists the tables and their columns",
        ),
    }
}

fn tokens(statement: &str) -> Result<Vec<TokenWithSpan>> {
    let mut tokens = Tokenizer::new(&DuckDbDialect, statement)
        .tokenize_with_location()
        .or_else(unreadable)?;
    // sqlparser reads `1_000` as 1 with the alias `_000`.
    tokens.dedup_by(|next, number| match (&mut number.token, &next.token) {
        (Token::Number(digits, _), Token::Word(word))
            if word.quote_style.is_none() && word.value.starts_with('_') =>
        {
            digits.push_str(&word.value);
            true
        }
        _ => false,
    });
    let count = |keywords: &[Keyword]| {
        tokens
            .iter()
            .filter(|token| matches!(&token.token, Token::Word(word) if keywords.contains(&word.keyword)))
            .count()
    };
    if count(&[Keyword::ASOF]) > 0 {
        return unsupported(
            "ASOF JOIN",
            "join on a range, and keep one row with QUALIFY",
        );
    }
    if count(&[
        Keyword::SELECT,
        Keyword::FROM,
        Keyword::JOIN,
        Keyword::VALUES,
    ]) > MAX_CLAUSES
    {
        return invalid(format!(
            "the statement has more than {MAX_CLAUSES} SELECT, FROM, JOIN and VALUES clauses"
        ));
    }
    Ok(tokens)
}

fn unreadable<T>(cause: impl Display) -> Result<T> {
    invalid(format!("cannot parse the statement: {cause}"))
}

pub fn check_length(list: &str, items: usize) -> Result<()> {
    if items > MAX_ITEMS {
        invalid(format!(
            "{list} has {items} items, and the limit is {MAX_ITEMS}"
        ))
    } else {
        Ok(())
    }
}

pub fn too_deep(limit: usize) -> Error {
    Error::Query(format!(
        "the statement nests deeper than the limit of {limit} levels; split it with WITH, or use IN"
    ))
}

/// A visitor's end as a `Result`.
pub fn outcome(flow: ControlFlow<Error>) -> Result<()> {
    flow.break_value().map_or(Ok(()), Err)
}

/// A `Result` as a visitor's step.
pub fn step(result: Result<()>) -> ControlFlow<Error> {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

struct Depth {
    depth: usize,
}

impl Visitor for Depth {
    type Break = Error;

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.depth += 1;
        step(if self.depth > MAX_DEPTH {
            Err(too_deep(MAX_DEPTH))
        } else {
            Ok(())
        })
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}
