//! Reads a run's kernels, copies, ranges and calls into the rows of its timeline.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use polars::prelude::{Expr, col, lit};

use super::super::plot::bars::Names;
use crate::Result;
use crate::catalog::stream::each_row;
use crate::catalog::timeline::has_times;
use crate::catalog::{Catalog, StoredCapture};
use crate::schema::Table;

/// Events that overlap get rows of their own, up to this many. Further ones share the last.
const LANES: usize = 8;

/// What a row shows, in the order of the rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Activity {
    Kernels,
    Copies,
    Ranges,
    Calls,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub begin: i64,
    pub end: i64,
    /// The position in [`Tracks::names`].
    pub name: usize,
}

/// The events of one GPU or one thread.
pub struct Track {
    pub activity: Activity,
    /// The `agent_id` or the `tid`, or -1.
    pub owner: i64,
    /// Each has its events by their begin.
    pub lanes: Vec<Vec<Event>>,
}

pub struct Tracks {
    pub all: Vec<Track>,
    pub names: Vec<String>,
}

impl Activity {
    /// Its table, the column of its names, and what tells its tracks apart.
    fn source(self) -> (Table, &'static str, Expr) {
        match self {
            Self::Kernels => (Table::Dispatches, "kernel_name", col("agent_id")),
            Self::Copies => (Table::MemoryCopies, "direction", lit(-1)),
            Self::Ranges => (Table::Ranges, "name", col("tid")),
            Self::Calls => (Table::ApiCalls, "name", col("tid")),
        }
    }
}

impl Tracks {
    pub fn read(catalog: &Catalog, capture: &StoredCapture) -> Result<Self> {
        use Activity::*;
        let (mut all, mut names) = (Vec::new(), Names::default());
        for activity in [Kernels, Copies, Ranges, Calls] {
            let (table, name, owner) = activity.source();
            if !capture.has_rows(table) {
                continue;
            }
            let mut rows = catalog.table(table)?.filter(has_times());
            if activity == Ranges {
                // Python's call stack is so deep that it would take every lane.
                rows = rows.filter(col("kind").neq(lit("python")));
            }
            let rows = rows.with_column(owner.alias("owner"));
            let mut events_of = BTreeMap::<i64, Vec<Event>>::new();
            let columns = ["owner", "begin_ns", "end_ns"];
            each_row(rows, columns, Some(name), |[owner, begin, end], name| {
                let name = names.number(name);
                events_of
                    .entry(owner)
                    .or_default()
                    .push(Event { begin, end, name });
                Ok(())
            })?;
            all.extend(events_of.into_iter().map(|(owner, events)| Track {
                activity,
                owner,
                lanes: lanes(events),
            }));
        }
        let names = names.list;
        Ok(Self { all, names })
    }
}

impl Track {
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.lanes.iter().flatten()
    }

    /// Short enough to stand beside the plot.
    pub fn label(&self) -> String {
        match (self.activity, self.owner) {
            (Activity::Kernels, agent) => format!("GPU {agent}"),
            (Activity::Copies, _) => "copies".to_owned(),
            (Activity::Ranges, ..0) => "ranges".to_owned(),
            (Activity::Ranges, tid) => format!("ranges {tid}"),
            (Activity::Calls, ..0) => "calls".to_owned(),
            (Activity::Calls, tid) => format!("calls {tid}"),
        }
    }
}

/// Puts each event into the first lane that is free, so that a nested one lies under its parent.
fn lanes(mut events: Vec<Event>) -> Vec<Vec<Event>> {
    events.sort_by_key(|event| (event.begin, Reverse(event.end)));
    let mut lanes: Vec<Vec<Event>> = Vec::new();
    for event in events {
        let is_free = |lane: &Vec<Event>| lane.last().is_none_or(|last| last.end <= event.begin);
        let lane = lanes
            .iter()
            .position(is_free)
            .unwrap_or(lanes.len().min(LANES - 1));
        lanes.resize_with(lanes.len().max(lane + 1), Vec::new);
        lanes[lane].push(event);
    }
    lanes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nested_event_lies_under_its_parent_and_none_is_lost() {
        let event = |(begin, end)| Event {
            begin,
            end,
            name: 0,
        };
        let begins = |lane: Vec<Event>| Vec::from_iter(lane.iter().map(|event| event.begin));
        let nested = lanes([(2, 4), (0, 10), (10, 12), (5, 6)].map(event).into());
        assert_eq!(
            Vec::from_iter(nested.into_iter().map(begins)),
            [[0, 10], [2, 5]]
        );

        let deep = lanes((0..20).map(|depth| event((depth, 100 - depth))).collect());
        assert_eq!((deep.len(), deep.concat().len()), (LANES, 20));
    }
}
