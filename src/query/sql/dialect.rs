//! DuckDB's dialect, with a bound on the parser's work.
//!
//! sqlparser backtracks, and takes exponential time on mistakes such as forty unclosed `CAST(`.

use std::any::TypeId;
use std::cell::Cell;

use sqlparser::ast::Expr;
use sqlparser::dialect::{Dialect, DuckDbDialect};
use sqlparser::parser::{Parser, ParserError};

#[derive(Debug)]
pub struct Bounded {
    /// How many more times the parser may begin an expression.
    pub attempts: Cell<usize>,
}

macro_rules! as_in_duckdb {
    ($($feature:ident),*) => {
        $(fn $feature(&self) -> bool {
            DuckDbDialect.$feature()
        })*
    };
}

impl Dialect for Bounded {
    fn parse_prefix(&self, _: &mut Parser) -> Option<Result<Expr, ParserError>> {
        self.attempts.set(self.attempts.get().saturating_sub(1));
        (self.attempts.get() == 0).then_some(Err(ParserError::RecursionLimitExceeded))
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
