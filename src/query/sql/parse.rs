//! Text to syntax tree, within limits of size and depth.

use std::ops::ControlFlow;

use sqlparser::ast::{BinaryOperator as Op, Expr, Query, Statement, Visit, Visitor};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::{invalid, unsupported};
use crate::{Error, Result};

const MAX_BYTES: usize = 100_000;
/// Levels of the parser's recursion: a parenthesis takes one, a subquery two.
const MAX_NESTING: usize = 100;
/// Operators within one another. A chain such as `a OR b OR c` nests once per operator.
pub const MAX_DEPTH: usize = 500;

pub fn parse(statement: &str) -> Result<Query> {
    if statement.len() > MAX_BYTES {
        return invalid(format!("the statement has {} bytes, and the limit is {MAX_BYTES}", statement.len()));
    }
    let parsed = tokens(statement.trim_start_matches('\u{feff}')).and_then(|tokens| {
        Parser::new(&DuckDbDialect)
            .with_recursion_limit(MAX_NESTING)
            .with_tokens_with_locations(tokens)
            .parse_statements()
    });
    let mut statements = parsed.map_err(|error| match error {
        ParserError::RecursionLimitExceeded => too_deep(MAX_NESTING),
        ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => {
            Error::Query(format!("cannot parse the statement: {cause}"))
        }
    })?;
    match (statements.pop(), statements.is_empty()) {
        (Some(Statement::Query(query)), true) => outcome(query.visit(&mut Check { depth: 0 })).map(|()| *query),
        _ => invalid("give exactly one SELECT statement; `wavelake schema` lists the tables and their columns"),
    }
}

fn tokens(statement: &str) -> Result<Vec<TokenWithSpan>, ParserError> {
    let mut tokens = Tokenizer::new(&DuckDbDialect, statement).tokenize_with_location()?;
    // sqlparser reads `1_000` as 1 with the alias `_000`.
    tokens.dedup_by(|next, number| match (&mut number.token, &next.token) {
        (Token::Number(digits, _), Token::Word(word)) if word.quote_style.is_none() && word.value.starts_with('_') => {
            digits.push_str(&word.value);
            true
        }
        _ => false,
    });
    let is_asof = |token: &TokenWithSpan| matches!(&token.token, Token::Word(word) if word.keyword == Keyword::ASOF);
    if tokens.iter().any(is_asof) {
        return Err(ParserError::ParserError(
            "ASOF is not supported; join on a range and keep one row with QUALIFY".into(),
        ));
    }
    Ok(tokens)
}

pub fn too_deep(limit: usize) -> Error {
    Error::Query(format!("the statement nests deeper than the limit of {limit} levels; split it with WITH, or use IN"))
}

/// A visitor's end as a `Result`.
pub fn outcome(flow: ControlFlow<Error>) -> Result<()> {
    flow.break_value().map_or(Ok(()), Err)
}

/// A `Result` as a visitor's step.
pub fn step(result: Result<()>) -> ControlFlow<Error> {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

struct Check {
    depth: usize,
}

impl Visitor for Check {
    type Break = Error;

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Error> {
        self.depth += 1;
        step(if self.depth > MAX_DEPTH { Err(too_deep(MAX_DEPTH)) } else { check_precedence(expr) })
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}

/// Refuses the few forms that sqlparser groups differently from DuckDB.
fn check_precedence(expr: &Expr) -> Result<()> {
    let operator = |expr: &Expr| if let Expr::BinaryOp { op, .. } = expr { Some(op.clone()) } else { None };
    let on_bits =
        |op: &Op| matches!(op, Op::BitwiseAnd | Op::BitwiseOr | Op::PGBitwiseShiftLeft | Op::PGBitwiseShiftRight);
    match expr {
        Expr::BinaryOp { op, right, .. } if on_bits(op) && operator(right).is_some_and(|inner| on_bits(&inner)) => {
            unsupported("a mix of bit operators without parentheses", "write `a | (b & c)` or `(a | b) & c`")
        }
        Expr::IsDistinctFrom(_, right) | Expr::IsNotDistinctFrom(_, right)
            if matches!(operator(right), Some(Op::And | Op::Or)) =>
        {
            unsupported("AND or OR straight after IS DISTINCT FROM", "write `(a IS DISTINCT FROM b) AND c`")
        }
        _ => Ok(()),
    }
}
