//! DuckDB's dialect, with its own operator precedence and a bound on the parser's work.

use std::any::TypeId;
use std::cell::Cell;

use sqlparser::ast::Expr;
use sqlparser::dialect::{Dialect, DuckDbDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

#[derive(Debug)]
pub struct BoundedDialect {
    /// How many more times the parser may begin an expression. It backtracks, and would take
    /// exponential time on mistakes such as forty unclosed `CAST(`.
    attempts: Cell<usize>,
}

impl BoundedDialect {
    /// With far more attempts than a valid statement of so many tokens needs.
    pub fn for_tokens(tokens: usize) -> Self {
        Self {
            attempts: Cell::new(10_000 + 10 * tokens),
        }
    }

    pub fn gave_up(&self) -> bool {
        self.attempts.get() == 0
    }
}

macro_rules! as_in_duckdb {
    ($($feature:ident),*) => {
        $(fn $feature(&self) -> bool {
            DuckDbDialect.$feature()
        })*
    };
}

impl Dialect for BoundedDialect {
    fn parse_prefix(&self, _: &mut Parser) -> Option<Result<Expr, ParserError>> {
        self.attempts.set(self.attempts.get().saturating_sub(1));
        self.gave_up()
            .then_some(Err(ParserError::RecursionLimitExceeded))
    }

    /// DuckDB gives these operators one precedence, where sqlparser has several.
    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        let token = &parser.peek_token_ref().token;
        let same_level = [
            Token::StringConcat,
            Token::Pipe,
            Token::Ampersand,
            Token::ShiftLeft,
            Token::ShiftRight,
        ];
        same_level
            .contains(token)
            .then(|| Ok(self.prec_value(Precedence::Ampersand)))
    }

    /// IS [NOT] DISTINCT FROM, where sqlparser would take a following AND into the right operand.
    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr, ParserError>> {
        use Keyword::{DISTINCT, FROM, IS, NOT};
        let comparison = if parser.parse_keywords(&[IS, DISTINCT, FROM]) {
            Expr::IsDistinctFrom
        } else if parser.parse_keywords(&[IS, NOT, DISTINCT, FROM]) {
            Expr::IsNotDistinctFrom
        } else {
            return None;
        };
        let right = parser.parse_subexpr(precedence);
        Some(right.map(|right| comparison(left.clone().into(), right.into())))
    }

    fn dialect(&self) -> TypeId {
        DuckDbDialect.dialect()
    }

    fn is_identifier_start(&self, character: char) -> bool {
        DuckDbDialect.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        DuckDbDialect.is_identifier_part(character)
    }

    as_in_duckdb!(
        supports_bitwise_shift_operators,
        supports_comma_separated_trim,
        supports_filter_during_aggregation,
        supports_from_first_select,
        supports_group_by_expr,
        supports_notnull_operator,
        supports_order_by_all,
        supports_select_wildcard_exclude,
        supports_select_wildcard_replace,
        supports_trailing_commas
    );
}
