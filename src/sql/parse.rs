//! Text to syntax tree, within limits of size and depth.

use std::fmt::Display;
use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Query, Statement, Visit, Visitor};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::dialect::BoundedDialect;
use super::errors::{invalid, unsupported};
use super::limits::{MAX_BYTES, MAX_CLAUSES, MAX_DEPTH, MAX_NESTING, too_deep};
use super::syntax::{stop_on_error, visit_result};
use crate::{Error, Result};

pub fn parse(statement: &str) -> Result<Query> {
    if statement.len() > MAX_BYTES {
        return invalid(format!(
            "the statement has {} bytes, and the limit is {MAX_BYTES}",
            statement.len()
        ));
    }
    let tokens = tokens(statement.trim_start_matches('\u{feff}'))?;
    let dialect = BoundedDialect::for_tokens(tokens.len());
    let mut parser = Parser::new(&dialect)
        .with_recursion_limit(MAX_NESTING)
        .with_tokens_with_locations(tokens);
    let mut statements = match parser.parse_statements() {
        _ if dialect.gave_up() => {
            return unreadable("a deeply nested part is malformed; check its parentheses");
        }
        Ok(statements) => statements,
        Err(ParserError::RecursionLimitExceeded) => return too_deep(MAX_NESTING),
        Err(ParserError::TokenizerError(cause) | ParserError::ParserError(cause)) => {
            return unreadable(cause);
        }
    };
    match (statements.pop(), statements.is_empty()) {
        (Some(Statement::Query(query)), true) => {
            visit_result(query.visit(&mut DepthCheck { depth: 0 })).map(|()| *query)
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

struct DepthCheck {
    depth: usize,
}

impl Visitor for DepthCheck {
    type Break = Error;

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.depth += 1;
        stop_on_error(if self.depth > MAX_DEPTH {
            too_deep(MAX_DEPTH)
        } else {
            Ok(())
        })
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}
