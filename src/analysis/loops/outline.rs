//! Where each capture's loops lie, for the summaries that list its code.

use std::collections::HashMap;

use polars::prelude::*;
use serde::Deserialize;

use super::{find, main_loops};
use crate::Result;
use crate::analysis::shared::frames::FrameSteps;
use crate::analysis::shared::matrix::MatrixWork;
use crate::analysis::shared::scope::Scope;
use crate::catalog::engine::collect;
use crate::catalog::records::records;

#[derive(Deserialize)]
pub struct Outline {
    capture_id: String,
    pub head_code_id: i64,
    pub tail_code_id: i64,
    pub head_address: Option<i64>,
    pub iterations: i64,
    pub loop_cycles: i64,
    pub is_main: bool,
}

impl Outline {
    pub fn holds(&self, code_id: i64) -> bool {
        (self.head_code_id..=self.tail_code_id).contains(&code_id)
    }
}

/// By capture, and in the order of their heads.
pub fn outlines(scope: &Scope) -> Result<HashMap<String, Vec<Outline>>> {
    const LOOP: [&str; 2] = ["capture_id", "head_code_id"];
    // A scope of its own keeps the notes on matrix cycles out of the answer.
    let unpooled = scope.options.unpooled();
    let captures = scope.catalog.captures()?.to_vec();
    let scope = Scope::of_captures(&scope.catalog, &unpooled, captures)?;

    let found = find(&scope, &MatrixWork::read(&scope)?)?;
    let main = main_loops(&scope, found.clone())?
        .lazy()
        .select_named(&LOOP);
    let found = found
        .left_join_using(main.with_column(lit(true).alias("is_main")), &LOOP)
        .with_column(col("is_main").is_not_null());
    let mut outlines = HashMap::<_, Vec<_>>::new();
    for outline in records::<Outline>(&collect(found.order_by(&LOOP))?)? {
        let of_capture = outlines.entry(outline.capture_id.clone()).or_default();
        of_capture.push(outline);
    }
    Ok(outlines)
}
