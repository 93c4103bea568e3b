//! The blame of each instruction, for a summary that adds it up in its own way.

use polars::prelude::*;

use super::replay::GroupProfile;
use super::rows::{Rows, column, text_column};
use crate::Result;
use crate::analysis::shared::scope::Scope;

/// `capture_id`, `code_id` and `blamed_cycles`, for the instructions that have any.
pub fn blamed_code(scope: &Scope) -> Result<DataFrame> {
    let unpooled = scope.options.unpooled();
    let captures = scope.catalog.captures()?.to_vec();
    let captures = Scope::of_captures(&scope.catalog, &unpooled, captures)?;
    Rows::replayed(&captures, columns_of)
}

/// Each group of `scope` is one capture.
pub fn columns_of(scope: &Scope, profiles: &[GroupProfile]) -> Vec<Column> {
    let mut rows = Vec::new();
    for (group, profile) in profiles {
        let totals = profile.blame_by_access().into_iter();
        for (access, total) in totals.filter(|(_, total)| total.blame.cycles != 0) {
            rows.push((*group, profile.code[access].code_id, total.blame.cycles));
        }
    }
    let capture_id = |group: usize| Some(scope.groups[group].captures[0].id.as_str());
    vec![
        column("group", &rows, |&(group, ..)| group as i32),
        text_column("capture_id", &rows, |&(group, ..)| capture_id(group)),
        column("code_id", &rows, |&(_, code_id, _)| code_id),
        column("blamed_cycles", &rows, |&(.., cycles)| cycles),
    ]
}
