//! Runs a summary's plan on a few groups at a time, so that its memory does not follow the lake.

use polars::prelude::*;

use super::frames::{first_of_groups, integers};
use super::group_rows::GroupRows;
use super::groups::Group;
use super::purge::EagerPurge;
use super::scope::Scope;
use crate::Result;
use crate::analysis::order::sort_key;
use crate::catalog::StoredCapture;
use crate::catalog::engine::failed;
use crate::schema::Table;

/// A batch is closed once it has this many rows in the tables that the plan reads.
const BATCH_ROWS: u64 = 100_000;
/// Instructions are narrow and are not joined, so this many count as one row.
const INSTRUCTIONS_PER_ROW: u64 = 3;

impl Scope<'_> {
    /// [`Scope::ranked`] for each of [`Self::in_batches`].
    pub fn ranked_in_batches(
        &self,
        tables: &[Table],
        order: &[&str],
        plan: impl Fn(&Scope) -> Result<LazyFrame>,
    ) -> Result<DataFrame> {
        self.in_batches(tables, |batch| batch.ranked(plan(batch)?, order))
    }

    /// Like [`Scope::ranked`], but it keeps only the rows that `--top` can let through. They must
    /// be the answer's rows.
    pub fn top_ranked(&self, mut plan: LazyFrame, order: &[&str]) -> Result<DataFrame> {
        let Some(top) = self.options.top else {
            return self.ranked(plan, order);
        };
        let columns = plan.collect_schema().map_err(failed)?;
        let chosen = self.options.order_by.as_deref();
        let chosen = chosen.and_then(|chosen| sort_key(chosen, &columns));
        let order = Vec::from_iter(chosen.as_deref().into_iter().chain(order.iter().copied()));
        // A group without rows would be reported as left out.
        first_of_groups(&self.ranked(plan, &order)?, top.max(1))
    }

    /// `rows_of` is given a scope of some groups, reads `tables`, and returns its rows in the order
    /// of `group`.
    pub fn in_batches(
        &self,
        tables: &[Table],
        rows_of: impl Fn(&Scope) -> Result<DataFrame>,
    ) -> Result<DataFrame> {
        let batches = self.batches(tables);
        if batches.len() < 2 {
            return rows_of(self);
        }
        // Other plans keep more in their answer than they free, and would only pay the page faults.
        let _purge = tables
            .contains(&Table::Instructions)
            .then(EagerPurge::begin);
        let mut all = GroupRows::default();
        for positions in batches {
            let groups = positions.iter().map(|&at| self.groups[at].clone());
            let batch = Scope::of_groups(&self.catalog, self.options, groups.collect())?;
            let mut rows = rows_of(&batch)?;
            batch
                .into_own_notes()
                .into_iter()
                .for_each(|note| self.note(note));

            let own_groups = integers(&rows, "group")?;
            let groups = own_groups
                .into_no_null_iter()
                .map(|own| positions[own as usize] as i32);
            let groups: Vec<_> = groups.collect();
            rows.with_column(Column::new("group".into(), &groups))
                .map_err(failed)?;
            all.append(&rows)?;
        }
        // The answer's last columns are too large to fit into what the batches freed.
        mimalloc::collect(true);
        all.into_frame()
    }

    /// The positions of the groups, in batches whose captures lie side by side in the files.
    fn batches(&self, tables: &[Table]) -> Vec<Vec<usize>> {
        let mut positions: Vec<_> = (0..self.groups.len()).collect();
        positions.sort_by_key(|&at| {
            self.groups[at]
                .captures
                .first()
                .map(StoredCapture::file_order)
        });
        let (mut batches, mut rows) = (Vec::<Vec<usize>>::new(), 0_u64);
        for position in positions {
            match batches.last_mut() {
                Some(batch) if rows < BATCH_ROWS => batch.push(position),
                _ => {
                    batches.push(vec![position]);
                    rows = 0;
                }
            }
            rows = rows.saturating_add(weight(&self.groups[position], tables));
        }
        batches
    }
}

fn weight(group: &Group, tables: &[Table]) -> u64 {
    let rows = |&table: &Table| match (table, group.row_count(table).unwrap_or(0)) {
        (Table::Instructions, rows) => rows / INSTRUCTIONS_PER_ROW,
        (_, rows) => rows,
    };
    tables.iter().map(rows).fold(0, u64::saturating_add)
}
