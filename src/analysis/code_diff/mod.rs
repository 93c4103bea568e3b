//! `compare A B --level instruction`: the executed code of two captures, side by side.

mod align;
mod screen;
mod side;

use polars::prelude::*;

use self::align::{Alignment, Token, align};
use self::side::{Instruction, SideCode};
use super::answer::Answer;
use super::column::{SummaryColumns, columns};
use super::layout::Layout;
use super::next::NextCommand;
use super::options::SummaryOptions;
use super::shared::groups::Group;
use super::shared::scope::Scope;
use crate::catalog::Catalog;
use crate::catalog::engine::failed;
use crate::isa::operands::masked;
use crate::model::Class;
use crate::{Error, Result};

pub(super) const COLUMNS: SummaryColumns = columns! {
    /// The kernel that holds the instruction: B's, if B has it.
    kernel_name: String,
    /// What became of the instruction: `added`, `removed` or `moved`, or else `dearer`, `cheaper`
    /// or `same`.
    status: String,
    /// Its class, as in the table `code`.
    class: String,
    /// Its row of `code` in A. A side's columns are null if it lacks the instruction.
    a_code_id: Int32,
    /// The same in B.
    b_code_id: Int32,
    /// Its address in A.
    a_address: Int64,
    /// The same in B.
    b_address: Int64,
    /// Its disassembly in A.
    a_text: String,
    /// The same in B.
    b_text: String,
    /// Its `file:line` in A.
    a_source: String,
    /// The same in B.
    b_source: String,
    /// Whether A's main loop holds it.
    a_in_loop: Bool,
    /// The same in B.
    b_in_loop: Bool,
    /// Times executed in A, divided by the traced waves.
    a_hits_per_wave: Float64,
    /// The same in B.
    b_hits_per_wave: Float64,
    /// Its duration plus idle in A, divided by the traced waves.
    a_cycles_per_wave: Float64,
    /// The same in B.
    b_cycles_per_wave: Float64,
    /// B's minus A's, where a side that lacks it counts as 0.
    change_cycles_per_wave: Float64,
    /// In A, the mean time from a wave's arrival at its latest barrier to this instruction's first
    /// attempt to issue.
    a_after_barrier_cycles: Float64,
    /// The same in B.
    b_after_barrier_cycles: Float64,
    /// In A, the same from that barrier's release, and so without the wait in it.
    a_after_release_cycles: Float64,
    /// The same in B.
    b_after_release_cycles: Float64,
};

/// An instruction is dearer or cheaper only if it changed by this share of its own cost...
const LEAST_OWN_CHANGE: f64 = 0.05;
/// ...and by this share of a wave's lifetime.
const LEAST_LIFETIME_CHANGE: f64 = 0.001;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Same,
    Dearer,
    Cheaper,
    Moved,
    Added,
    Removed,
}

impl Status {
    fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Dearer => "dearer",
            Self::Cheaper => "cheaper",
            Self::Moved => "moved",
            Self::Added => "added",
            Self::Removed => "removed",
        }
    }
}

/// An instruction as A and B have it.
struct Row<'a> {
    sides: [Option<&'a Instruction>; 2],
    status: Status,
    change_cycles: f64,
}

/// `select` finds the capture that an operand names.
pub(super) fn run(
    catalog: &Catalog,
    options: &SummaryOptions,
    select: impl Fn(&str) -> Result<Group>,
) -> Result<Answer> {
    check(options)?;
    let groups = [
        &select(&options.operands[0])?,
        &select(&options.operands[1])?,
    ];
    let [a, b] = groups.map(|group| Scope::of_captures(catalog, options, group.captures.clone()));
    let scopes = [a?, b?];
    let sides = [SideCode::read(&scopes[0])?, SideCode::read(&scopes[1])?];
    if let Some(side) = sides.iter().position(|side| side.code.is_empty()) {
        return Err(Error::Query(format!(
            "`{}` has no instruction with a known address, so there is no code to align; the \
            summary `quality` says why",
            options.operands[side]
        )));
    }

    let has_text = (sides.iter().flat_map(|side| &side.code)).all(|it| it.text.is_some());
    if !has_text {
        scopes[0].note(
            "some code has no disassembly, so instructions are aligned by their class alone; \
            convert with --objdump",
        );
    }
    let [a, b] = sides.each_ref().map(|side| tokens(side, has_text));
    let rows = Vec::from_iter(align(&a, &b).into_iter().map(|pair| to_row(pair, &sides)));
    let frame = to_frame(&rows)?;

    let sections = screen::sections(groups.map(|it| &it.name), &sides, &rows, &frame)?;
    let next = NextCommand::new(["isa"].into_iter().chain(match sides[1].main_loop {
        Some(_) => ["--loop", "main"].to_vec(),
        None => Vec::new(),
    }));
    Ok(Answer::new(frame)?
        .with_layout(Layout::Sections(sections))
        .with_next(next.on_capture(&groups[1].captures[0].id))
        .with_notes(scopes[0].notes()?)
        .with_notes(scopes[1].notes()?))
}

/// Fails if an option needs whole kernels.
fn check(options: &SummaryOptions) -> Result<()> {
    if options.by.is_some() || options.fail_above.is_some() {
        return Err(Error::Usage(
            "--level instruction aligns the code of two single captures, and takes neither --by nor \
            --fail-above"
                .to_owned(),
        ));
    }
    Ok(())
}

fn tokens(side: &SideCode, has_text: bool) -> Vec<Token<'_>> {
    let tokens = side.code.iter().map(|instruction| Token {
        shape: match &instruction.text {
            Some(text) if has_text => masked(text),
            _ => instruction.class.clone(),
        },
        source: instruction.source.as_deref(),
        in_loop: instruction.in_loop,
        is_access: instruction.is(Class::VmemLoad) || instruction.is(Class::VmemStore),
    });
    tokens.collect()
}

fn to_row(pair: Alignment, both: &[SideCode; 2]) -> Row<'_> {
    let sides = [0, 1].map(|side| Some(&both[side].code[pair.positions[side]?]));
    let [before, after] = sides.map(|side| side.map_or(0.0, |it| it.cycles_per_wave));
    let change_cycles = after - before;
    let least_change = (LEAST_OWN_CHANGE * before).max(LEAST_LIFETIME_CHANGE * both[0].lifetime);
    let status = match sides {
        [None, _] => Status::Added,
        [_, None] => Status::Removed,
        _ if pair.is_moved => Status::Moved,
        _ if change_cycles > least_change => Status::Dearer,
        _ if change_cycles < -least_change => Status::Cheaper,
        _ => Status::Same,
    };
    Row {
        sides,
        status,
        change_cycles,
    }
}

/// The columns [`COLUMNS`].
fn to_frame(rows: &[Row]) -> Result<DataFrame> {
    let latest = || rows.iter().filter_map(|row| row.sides[1].or(row.sides[0]));
    let mut frame = df!(
        "kernel_name" => Vec::from_iter(latest().map(|it| it.kernel_name.as_deref())),
        "class" => Vec::from_iter(latest().map(|it| it.class.as_str())),
        "status" => Vec::from_iter(rows.iter().map(|row| row.status.name())),
        "change_cycles_per_wave" => Vec::from_iter(rows.iter().map(|row| row.change_cycles)),
    )
    .map_err(failed)?;
    for (side, prefix) in ["a", "b"].into_iter().enumerate() {
        let own = Vec::from_iter(rows.iter().map(|row| row.sides[side]));
        macro_rules! column {
            ($name:literal, $value:expr) => {{
                let values = Vec::from_iter(own.iter().map(|it| it.and_then($value)));
                Column::new(format!("{prefix}_{}", $name).into(), values)
            }};
        }
        let columns = [
            column!("code_id", |it| Some(it.code_id)),
            column!("address", |it| it.address),
            column!("text", |it| it.text.as_deref()),
            column!("source", |it| it.source.as_deref()),
            column!("in_loop", |it| Some(it.in_loop)),
            column!("hits_per_wave", |it| Some(it.hits_per_wave)),
            column!("cycles_per_wave", |it| Some(it.cycles_per_wave)),
            column!("after_barrier_cycles", |it| it
                .after_barrier
                .mean_since_arrival()),
            column!("after_release_cycles", |it| it
                .after_barrier
                .mean_since_release()),
        ];
        frame = frame.hstack(&columns).map_err(failed)?;
    }
    Ok(frame)
}
