//! `findings`: what to change, in the order of what it could save.

mod memory;
mod ranking;
mod residency;
mod rules;
mod screen;

use polars::prelude::*;

use self::ranking::Case;
use self::residency::OccupancyLimit;
use super::replay::{self, GroupProfile, Instruction};
use super::rows::{column, disassembly_column, frame_of, kernel_name_column, place_columns};
use super::verdict::{Facts, PartialFacts};
use crate::Result;
use crate::analysis::answer::Answer;
use crate::analysis::column::{SummaryColumns, columns};
use crate::analysis::options::SummaryOptions;
use crate::analysis::shared::costs::{self, Costs};
use crate::analysis::shared::group_rows::GroupRows;
use crate::analysis::shared::groups::group_columns;
use crate::analysis::shared::matrix::MatrixWork;
use crate::analysis::shared::scope::{Scope, left_out};
use crate::analysis::summary::Summary;
use crate::catalog::Catalog;
use crate::catalog::engine::collect;
use crate::schema::Table;

pub const FINDINGS: Summary = Summary {
    name: "findings",
    question: "What to change first, where, and how much it could save at most",
    operands: &[],
    flags: &["--by"],
    columns: |options| [group_columns(options), COLUMNS].concat(),
    run,
};

const COLUMNS: SummaryColumns = columns! {
    /// From 1, for the finding that could save most.
    rank: Int32,
    /// What was found, such as `late-load` or `barrier-skew`.
    rule: String,
    /// The limiter that it belongs to. That of the first row is the limiter of `overview`.
    limiter: String,
    /// The most that removing it could save, as a share of the kernel's time. It is a bound and no
    /// forecast, and the bounds of two findings overlap. For `matrix-bound` it is the time in
    /// which the matrix units are free.
    at_most_percent: Float64,
    /// The instruction to look at first, in the table `code`. Null with `--by`, and for a finding
    /// without a place.
    code_id: Int32,
    /// The kernel or function that holds it.
    kernel_name: String,
    /// Its address in its code object.
    address: Int64,
    /// Its disassembly.
    text: String,
    /// Its `file:line`.
    source: String,
    /// The figures behind the finding.
    evidence: String,
    /// What to try.
    remedy: String,
    /// The summary that shows more of it, with its options.
    see: String,
};

/// What a rule says of a kernel.
struct Finding<'a> {
    rule: &'static str,
    place: Option<&'a Instruction>,
    evidence: String,
    remedy: &'static str,
    see: &'static str,
}

struct Ranked<'a> {
    finding: Finding<'a>,
    limiter: &'static str,
    at_most_percent: Option<f64>,
}

fn run(catalog: &Catalog, options: &SummaryOptions) -> Result<Answer> {
    let scope = costs::scope(catalog, options)?;
    let mut findings = Findings::new(&scope)?;
    replay::each_profile(&scope, |profiles| findings.add(profiles))?;
    findings.answer()
}

/// The findings of a scope, as the profiles of its groups come in.
pub struct Findings<'a> {
    scope: &'a Scope<'a>,
    /// By group.
    facts: Vec<Facts>,
    /// By group.
    occupancy_limits: Vec<Option<OccupancyLimit>>,
    rows: GroupRows,
}

impl<'a> Findings<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Result<Self> {
        let classes = Costs::ranked_classes(scope)?;
        let matrix_use = collect(MatrixWork::read(scope)?.use_of_simds(scope)?)?;
        let facts = PartialFacts::of_groups(scope, &classes)?.with_matrix_use(&matrix_use)?;
        let mut rows = GroupRows::default();
        rows.append(&frame_of(columns_of(scope, &[]))?)?;
        Ok(Self {
            scope,
            facts,
            occupancy_limits: OccupancyLimit::of_groups(scope)?,
            rows,
        })
    }

    pub fn add(&mut self, profiles: &[GroupProfile]) -> Result<()> {
        let mut rows = Vec::new();
        for (group, profile) in profiles {
            let case = Case::new(
                &self.facts[*group],
                profile,
                self.occupancy_limits[*group].as_ref(),
            );
            let ranked = (1..).zip(case.findings());
            rows.extend(ranked.map(|(rank, ranked)| (*group, rank, ranked)));
        }
        self.rows.append(&frame_of(columns_of(self.scope, &rows))?)
    }

    pub fn answer(self) -> Result<Answer> {
        let scope = self.scope;
        if let Some(remedy) = left_out(scope.catalog.captures()?, &[Table::Instructions]) {
            scope.note(format!(
                "loads and barriers cannot be followed, since {remedy}"
            ));
        }
        let rows = self.rows.into_frame()?;
        let (layout, next) = screen::of(scope, &rows)?;
        let answer = scope.answer(rows, layout)?.with_top_per(scope.group_key());
        Ok(next.into_iter().fold(answer, Answer::with_next))
    }
}

/// Each of `rows` has its group and its rank.
fn columns_of(scope: &Scope, rows: &[(usize, i32, Ranked)]) -> Vec<Column> {
    let ranked = Vec::from_iter(rows.iter().map(|(.., ranked)| ranked));
    let findings = Vec::from_iter(ranked.iter().map(|ranked| &ranked.finding));
    let places = Vec::from_iter(findings.iter().map(|finding| finding.place));
    let figures = vec![
        column("group", rows, |&(group, ..)| group as i32),
        column("rank", rows, |&(_, rank, _)| rank),
        column("limiter", &ranked, |one| one.limiter),
        column("at_most_percent", &ranked, |one| one.at_most_percent),
        column("rule", &findings, |one| one.rule),
        column("evidence", &findings, |&one| one.evidence.as_str()),
        column("remedy", &findings, |one| one.remedy),
        column("see", &findings, |one| one.see),
        disassembly_column("text", &places),
        kernel_name_column(&places),
    ];
    [figures, place_columns(scope, "", &places)].concat()
}
