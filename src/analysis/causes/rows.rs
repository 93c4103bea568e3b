//! Turns what the replay found into the rows of a summary.

use polars::prelude::*;
use rustc_hash::FxHashMap;

use super::replay::{self, GroupProfile, Instruction};
use crate::Result;
use crate::analysis::shared::group_rows::GroupRows;
use crate::analysis::shared::scope::Scope;
use crate::catalog::engine::failed;

/// A column with one value for each of `rows`.
pub fn column<R, T>(name: &str, rows: &[R], value: impl FnMut(&R) -> T) -> Column
where
    Series: NamedFrom<Vec<T>, [T]>,
{
    Column::new(name.into(), Vec::from_iter(rows.iter().map(value)))
}

/// The same for text. Equal values share their bytes, since a lake repeats its kernels.
pub fn text_column<'a, R>(name: &str, rows: &[R], text: impl Fn(&R) -> Option<&'a str>) -> Column {
    let (mut distinct, mut known) = (Vec::new(), FxHashMap::default());
    let position = |row| {
        *known.entry(text(row)).or_insert_with_key(|&text| {
            distinct.push(text);
            distinct.len() as IdxSize - 1
        })
    };
    let positions = Vec::from_iter(rows.iter().map(position));
    Column::new(name.into(), distinct)
        .take_slice(&positions)
        .expect("each position is that of a value")
}

/// `code_id`, `address` and `source` of an instruction for each row, after `prefix`.
pub fn place_columns(scope: &Scope, prefix: &str, places: &[Option<&Instruction>]) -> Vec<Column> {
    let name = |name| format!("{prefix}{name}");
    // Ids are local to a capture.
    let code_id = |one: &Instruction| Some(one.code_id).filter(|_| !scope.is_pooled());
    vec![
        column(&name("code_id"), places, |&one| code_id(one?)),
        column(&name("address"), places, |&one| one?.address),
        text_column(&name("source"), places, |&one| one?.source.as_deref()),
    ]
}

pub fn disassembly_column(name: &str, places: &[Option<&Instruction>]) -> Column {
    text_column(name, places, |&one| one?.text.as_deref())
}

pub fn kernel_name_column(places: &[Option<&Instruction>]) -> Column {
    text_column("kernel_name", places, |&one| one?.kernel_name.as_deref())
}

pub fn frame_of(columns: Vec<Column>) -> Result<DataFrame> {
    DataFrame::new(columns.first().map_or(0, Column::len), columns).map_err(failed)
}

/// Gives `group` and a summary's other columns, for the profiles of some of a scope's groups.
pub type ColumnsOf = fn(&Scope, &[GroupProfile]) -> Vec<Column>;

/// The rows of a summary, as the replay hands over its profiles.
pub struct Rows<'a> {
    scope: &'a Scope<'a>,
    columns_of: ColumnsOf,
    rows: GroupRows,
}

impl<'a> Rows<'a> {
    /// Runs the replay for one summary alone.
    pub fn replayed(scope: &'a Scope, columns_of: ColumnsOf) -> Result<DataFrame> {
        let mut rows = Self::new(scope, columns_of)?;
        replay::each_profile(scope, |profiles| rows.add(profiles))?;
        rows.into_frame()
    }

    pub fn new(scope: &'a Scope, columns_of: ColumnsOf) -> Result<Self> {
        let mut rows = Self {
            scope,
            columns_of,
            rows: GroupRows::default(),
        };
        // A scope without groups still has the columns.
        rows.add(&[])?;
        Ok(rows)
    }

    pub fn add(&mut self, profiles: &[GroupProfile]) -> Result<()> {
        let columns = (self.columns_of)(self.scope, profiles);
        self.rows.append(&frame_of(columns)?)
    }

    pub fn into_frame(self) -> Result<DataFrame> {
        self.rows.into_frame()
    }
}
