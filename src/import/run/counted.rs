//! The launches that counter collection recorded, which wait for kernel tracing to mention them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::spill::SpillMap;
use crate::Result;
use crate::model::Dispatch;

/// A set of dispatch ids. They are close together, so it takes about a bit for each.
#[derive(Default)]
pub struct IdSet(FxHashMap<i64, u64>);

impl IdSet {
    /// Says whether the id is new.
    pub fn insert(&mut self, id: i64) -> bool {
        let (word, bit) = Self::position(id);
        let bits = self.0.entry(word).or_default();
        let is_new = *bits & bit == 0;
        *bits |= bit;
        is_new
    }

    pub fn contains(&self, id: i64) -> bool {
        let (word, bit) = Self::position(id);
        self.0.get(&word).is_some_and(|bits| bits & bit != 0)
    }

    fn position(id: i64) -> (i64, u64) {
        (id.div_euclid(64), 1 << id.rem_euclid(64))
    }
}

/// A kernel's name and symbol.
type KernelNames = (Arc<str>, Option<Arc<str>>);

/// A launch as it is stored: its kernel's position, its agent, and its [`numbers`].
type StoredLaunch = (usize, i32, [Option<i64>; NUMBER_COUNT]);

const NUMBER_COUNT: usize = 20;

#[derive(Default)]
pub struct CountedLaunches {
    ids: IdSet,
    /// By dispatch id.
    launches: SpillMap,
    /// Dispatch ids by correlation id. Only the oldest kernel traces need them.
    by_correlation: Option<SpillMap>,
    kernels: Vec<KernelNames>,
    kernel_positions: FxHashMap<KernelNames, usize>,
}

impl CountedLaunches {
    /// Keeps the first launch of each id.
    pub fn insert(&mut self, id: i64, mut launch: Dispatch) -> Result<()> {
        if !self.ids.insert(id) {
            return Ok(());
        }
        let names = (launch.kernel_name.clone(), launch.kernel_symbol.clone());
        let known = self.kernel_positions.entry(names);
        let kernel = *known.or_insert_with_key(|names| {
            self.kernels.push(names.clone());
            self.kernels.len() - 1
        });
        let stored: StoredLaunch = (kernel, launch.agent_id, numbers(&mut launch).map(|it| *it));
        let text = serde_json::to_string(&stored).expect("numbers can be written");
        if let (Some(ids), Some(correlation)) = (&mut self.by_correlation, launch.correlation_id) {
            ids.insert(correlation, id.to_string())?;
        }
        self.launches.insert(id, text)
    }

    pub fn get(&mut self, id: i64) -> Result<Option<Dispatch>> {
        if !self.ids.contains(id) {
            return Ok(None);
        }
        let text = self.launches.get(id)?;
        Ok(text.map(|text| restore(text, &self.kernels)))
    }

    /// The last launch with this correlation id.
    pub fn correlated(&mut self, correlation_id: i64) -> Result<Option<Dispatch>> {
        let ids = match &mut self.by_correlation {
            Some(ids) => ids,
            None => {
                let ids = self.index_by_correlation()?;
                self.by_correlation.insert(ids)
            }
        };
        match ids.get(correlation_id)?.and_then(|id| id.parse().ok()) {
            Some(id) => self.get(id),
            None => Ok(None),
        }
    }

    fn index_by_correlation(&mut self) -> Result<SpillMap> {
        let mut ids = SpillMap::default();
        self.each(&IdSet::default(), |id, launch| {
            match launch.correlation_id {
                Some(correlation) => ids.insert(correlation, id.to_string()),
                None => Ok(()),
            }
        })?;
        Ok(ids)
    }

    /// Visits the launches in the order of their ids.
    pub fn each(
        &mut self,
        except: &IdSet,
        mut visit: impl FnMut(i64, Dispatch) -> Result<()>,
    ) -> Result<()> {
        self.launches.each(|id, text| {
            if except.contains(id) {
                return Ok(());
            }
            visit(id, restore(text, &self.kernels))
        })
    }
}

fn restore(text: &str, kernels: &[KernelNames]) -> Dispatch {
    let (kernel, agent_id, values): StoredLaunch =
        serde_json::from_str(text).expect("`insert` wrote it");
    let (kernel_name, kernel_symbol) = kernels[kernel].clone();
    let mut launch = Dispatch {
        agent_id,
        kernel_name,
        kernel_symbol,
        ..Dispatch::default()
    };
    for (number, value) in numbers(&mut launch).into_iter().zip(values) {
        *number = value;
    }
    launch
}

fn numbers(launch: &mut Dispatch) -> [&mut Option<i64>; NUMBER_COUNT] {
    [
        &mut launch.dispatch_id,
        &mut launch.begin_ns,
        &mut launch.end_ns,
        &mut launch.tid,
        &mut launch.queue_id,
        &mut launch.stream_id,
        &mut launch.correlation_id,
        &mut launch.grid_size,
        &mut launch.grid_size_x,
        &mut launch.grid_size_y,
        &mut launch.grid_size_z,
        &mut launch.workgroup_size,
        &mut launch.workgroup_size_x,
        &mut launch.workgroup_size_y,
        &mut launch.workgroup_size_z,
        &mut launch.lds_bytes,
        &mut launch.scratch_bytes,
        &mut launch.vgpr_count,
        &mut launch.accum_vgpr_count,
        &mut launch.sgpr_count,
    ]
}
