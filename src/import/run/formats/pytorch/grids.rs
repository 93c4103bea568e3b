//! A kernel's `grid` is the argument of the call that launched it, so its unit depends on that
//! call. A trace lists all calls before all kernels.

use rustc_hash::FxHashMap;

use super::records::Kernel;
use crate::model::ApiCall;

/// These take a grid in work-items. All other calls take it in workgroups.
const TAKE_WORK_ITEMS: [&str; 2] = ["hipExtModuleLaunchKernel", "hipHccModuleLaunchKernel"];

/// Calls are numbered densely, so this is room for 100 million of them, in 50 MiB.
const MAX_PAGES: usize = 800_000;
const PAGE_CALLS: i64 = u128::BITS as i64;

/// A bit for each of [`PAGE_CALLS`] consecutive numbers.
#[derive(Default)]
struct Page {
    in_workgroups: u128,
    in_work_items: u128,
}

/// The unit of each launch's grid, by correlation id.
#[derive(Default)]
pub struct GridUnits(FxHashMap<i64, Page>);

/// The page, and the bit in it.
fn locate(correlation_id: i64) -> (i64, u128) {
    let bit = 1 << correlation_id.rem_euclid(PAGE_CALLS);
    (correlation_id.div_euclid(PAGE_CALLS), bit)
}

impl GridUnits {
    pub fn note(&mut self, call: &ApiCall) {
        let Some((page, bit)) = call.correlation_id.map(locate) else {
            return;
        };
        if self.0.len() == MAX_PAGES {
            return;
        }
        let page = self.0.entry(page).or_default();
        if TAKE_WORK_ITEMS.contains(&&*call.name) {
            page.in_work_items |= bit;
        } else {
            page.in_workgroups |= bit;
        }
    }

    /// The kernel's grid in work-items. `None` if it has none, or its unit is not known.
    pub fn work_items(&self, kernel: &Kernel) -> Option<[i64; 3]> {
        let (page, bit) = locate(kernel.correlation_id?);
        let (page, grid) = (self.0.get(&page)?, kernel.grid?);
        match (page.in_work_items & bit != 0, page.in_workgroups & bit != 0) {
            (true, false) => Some(grid),
            (false, true) => {
                let block = kernel.block?;
                let items = |axis: usize| grid[axis].checked_mul(block[axis]);
                Some([items(0)?, items(1)?, items(2)?])
            }
            _ => None,
        }
    }
}
