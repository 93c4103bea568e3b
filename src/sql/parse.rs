//! Text to syntax tree, within limits of size and depth.

use std::fmt::Display;
use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Query, Statement, Visit, Visitor};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::dialect::BoundedDialect;
use super::errors::{USE_DUCKDB, invalid, only_in_duckdb, unsupported};
use super::limits::{MAX_BYTES, MAX_CLAUSES, MAX_DEPTH, MAX_NESTING, too_deep};
use super::syntax::{stop_on_error, visit_result};
use crate::{Error, Result};

pub const INSTEAD_OF_PIVOT: &str = "write sum(x) FILTER (WHERE ...) for each column";
pub const INSTEAD_OF_UNPIVOT: &str = "select each column, and combine them with UNION ALL";

/// The statements that can be answered.
pub enum SqlRequest {
    Rows(Box<Query>),
    /// DESCRIBE. A table stands for the query of all its columns.
    Columns(Box<Query>),
    /// SHOW TABLES.
    Tables,
}

pub fn parse(statement: &str) -> Result<SqlRequest> {
    if statement.len() > MAX_BYTES {
        let bytes = statement.len();
        return invalid(format!(
            "the statement has {bytes} bytes, and the limit is {MAX_BYTES}"
        ));
    }
    let mut tokens = tokens(statement.trim_start_matches('\u{feff}'))?;
    let is_describe = strip_describe(&mut tokens);
    let mut statements = statements(tokens)?;
    match (statements.pop(), statements.is_empty()) {
        (Some(Statement::Query(query)), true) => {
            visit_result(query.visit(&mut DepthCheck { depth: 0 }))?;
            Ok(if is_describe {
                SqlRequest::Columns(query)
            } else {
                SqlRequest::Rows(query)
            })
        }
        // The text shows whether it has any of the many options that other dialects allow.
        (Some(show @ Statement::ShowTables { .. }), true)
            if !is_describe && show.to_string() == "SHOW TABLES" =>
        {
            Ok(SqlRequest::Tables)
        }
        _ => invalid(format!(
            "give exactly one SELECT statement, SHOW TABLES or DESCRIBE. {USE_DUCKDB}"
        )),
    }
}

/// The tokens without spaces and comments.
fn tokens(statement: &str) -> Result<Vec<TokenWithSpan>> {
    let mut tokenizer = Tokenizer::new(&DuckDbDialect, statement);
    let mut tokens = tokenizer.tokenize_with_location().or_else(unreadable)?;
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
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));

    // sqlparser would read it as an alias of the left table, or as another dialect's join.
    if count(&tokens, &[Keyword::ASOF]) > 0 {
        let instead = "join on a range, which compares every pair of rows within a key, \
                       and keep one row with QUALIFY";
        return unsupported("ASOF JOIN", instead);
    }
    let clauses = [
        Keyword::SELECT,
        Keyword::FROM,
        Keyword::JOIN,
        Keyword::VALUES,
    ];
    if count(&tokens, &clauses) > MAX_CLAUSES {
        return invalid(format!(
            "the statement has more than {MAX_CLAUSES} SELECT, FROM, JOIN and VALUES clauses"
        ));
    }
    Ok(tokens)
}

fn count(tokens: &[TokenWithSpan], keywords: &[Keyword]) -> usize {
    let is_counted = |token: &&TokenWithSpan| match &token.token {
        Token::Word(word) => keywords.contains(&word.keyword),
        _ => false,
    };
    tokens.iter().filter(is_counted).count()
}

/// Makes `DESCRIBE query` the query, and `DESCRIBE table` into `FROM table`.
fn strip_describe(tokens: &mut Vec<TokenWithSpan>) -> bool {
    let Some((first, subject)) = tokens.split_at_checked(1) else {
        return false;
    };
    if count(first, &[Keyword::DESCRIBE, Keyword::DESC]) == 0 {
        return false;
    }
    let query_starts = [Keyword::SELECT, Keyword::FROM, Keyword::VALUES];
    if count(subject, &query_starts) == 0 {
        tokens[0].token = Token::make_keyword("FROM");
    } else {
        tokens.remove(0);
    }
    true
}

fn statements(tokens: Vec<TokenWithSpan>) -> Result<Vec<Statement>> {
    let dialect = BoundedDialect::for_tokens(tokens.len());
    let mut parser = Parser::new(&dialect)
        .with_recursion_limit(MAX_NESTING)
        .with_tokens_with_locations(tokens);
    match parser.parse_statements() {
        _ if dialect.gave_up() => {
            unreadable("a deeply nested part is malformed; check its parentheses")
        }
        Ok(statements) => Ok(statements),
        Err(ParserError::RecursionLimitExceeded) => too_deep(MAX_NESTING),
        Err(ParserError::TokenizerError(cause) | ParserError::ParserError(cause)) => {
            refuse_unparsed_forms(&parser.into_tokens())?;
            unreadable(cause)
        }
    }
}

/// Names the form of DuckDB's that the parser has most likely failed on, if there is one.
fn refuse_unparsed_forms(tokens: &[TokenWithSpan]) -> Result<()> {
    let has = |keyword| count(tokens, &[keyword]) > 0;
    let has_token = |token: Token| tokens.iter().any(|it| it.token == token);
    let is_power = |pair: &[TokenWithSpan]| pair.iter().all(|it| it.token == Token::Mul);
    if has(Keyword::PIVOT) {
        unsupported("PIVOT", INSTEAD_OF_PIVOT)
    } else if has(Keyword::UNPIVOT) {
        unsupported("UNPIVOT", INSTEAD_OF_UNPIVOT)
    } else if has(Keyword::RECURSIVE) {
        only_in_duckdb("WITH RECURSIVE")
    } else if has(Keyword::INTERVAL) {
        only_in_duckdb("a date or an interval")
    } else if tokens.windows(2).any(is_power) {
        unsupported("the operator **", "use pow")
    } else if has_token(Token::LBrace) || has(Keyword::STRUCT) {
        only_in_duckdb("a struct")
    } else if has_token(Token::LBracket) {
        only_in_duckdb("a list")
    } else {
        Ok(())
    }
}

fn unreadable<T>(cause: impl Display) -> Result<T> {
    invalid(format!("cannot parse the statement: {cause}. {USE_DUCKDB}"))
}

/// Stops at an expression that nests too deeply. The parser's own limit misses operator chains.
struct DepthCheck {
    depth: usize,
}

impl Visitor for DepthCheck {
    type Break = Error;

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return stop_on_error(too_deep(MAX_DEPTH));
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}
