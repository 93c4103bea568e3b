//! Turns what the replay found into the rows of a summary.

use std::collections::BTreeMap;

use polars::prelude::*;
use rustc_hash::FxHashMap;

use super::replay::Instruction;
use crate::Result;
use crate::analysis::shared::frames::integers;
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

/// The rows of a summary, as they come in batch by batch. Those of a group come together, in order.
pub struct Rows {
    empty: DataFrame,
    of_groups: BTreeMap<i64, DataFrame>,
}

impl Rows {
    /// `columns` have no rows. One of them is `group`.
    pub fn new(columns: Vec<Column>) -> Result<Self> {
        Ok(Self {
            empty: DataFrame::new(0, columns).map_err(failed)?,
            of_groups: BTreeMap::new(),
        })
    }

    pub fn append(&mut self, columns: Vec<Column>) -> Result<()> {
        let height = columns.first().map_or(0, Column::len);
        let rows = DataFrame::new(height, columns).map_err(failed)?;
        let groups = Vec::from_iter(integers(&rows, "group")?.into_no_null_iter());
        let mut first = 0;
        for run in groups.chunk_by(|a, b| a == b) {
            self.of_groups.insert(run[0], rows.slice(first, run.len()));
            first += run.len() as i64;
        }
        Ok(())
    }

    /// In the order of the groups. The slices are strung together, and not copied.
    pub fn into_frame(self) -> Result<DataFrame> {
        let mut all = self.empty;
        for rows in self.of_groups.values() {
            all.vstack_mut(rows).map_err(failed)?;
        }
        Ok(all)
    }
}
