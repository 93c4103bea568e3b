//! Which code object is loaded at which addresses.

use std::collections::BTreeMap;

use super::output::Pc;

/// A code object's place in the GPU's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LoadedObject {
    pub id: u64,
    pub address: u64,
    pub size: u64,
}

#[derive(Default)]
pub(super) struct CodeMap {
    /// No two overlap.
    by_address: BTreeMap<u64, LoadedObject>,
    address_of: BTreeMap<u64, u64>,
}

impl CodeMap {
    /// Adds an object, and removes those that it overlaps. An empty object, or one that is
    /// loaded already, changes nothing.
    pub fn load(&mut self, load: LoadedObject) {
        if load.size == 0 || self.address_of.contains_key(&load.id) {
            return;
        }
        let last_byte = load.address.saturating_add(load.size - 1);
        while let Some((_, &other)) = self.by_address.range(..=last_byte).next_back()
            && load.address.saturating_sub(other.address) < other.size
        {
            self.unload(other.id);
        }
        self.by_address.insert(load.address, load);
        self.address_of.insert(load.id, load.address);
    }

    pub fn unload(&mut self, id: u64) {
        if let Some(address) = self.address_of.remove(&id) {
            self.by_address.remove(&address);
        }
    }

    /// Makes an absolute `pc` relative to the object that holds it, if one does.
    pub fn resolve(&self, pc: Pc) -> Pc {
        if pc.object.is_none()
            && let Some((_, load)) = self.by_address.range(..=pc.address).next_back()
            && pc.address - load.address < load.size
        {
            return Pc {
                object: Some(load.id),
                address: pc.address - load.address,
            };
        }
        pc
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owners(loads: &[(u64, u64, u64)], addresses: &[u64]) -> Vec<Option<u64>> {
        let mut map = CodeMap::default();
        loads
            .iter()
            .for_each(|&(id, address, size)| map.load(LoadedObject { id, address, size }));
        addresses
            .iter()
            .map(|&address| {
                map.resolve(Pc {
                    object: None,
                    address,
                })
                .object
            })
            .collect()
    }

    #[test]
    fn a_range_excludes_its_end() {
        assert_eq!(
            owners(&[(1, 100, 10), (2, 110, 5)], &[99, 100, 109, 110, 115]),
            [None, Some(1), Some(1), Some(2), None]
        );
    }

    #[test]
    fn a_load_displaces_all_that_it_overlaps() {
        let loads = [
            (1, 0, 10),
            (2, 10, 10),
            (3, 20, 10),
            (4, 30, 10),
            (5, 15, 10),
        ];
        assert_eq!(
            owners(&loads, &[9, 10, 15, 29, 30]),
            [Some(1), None, Some(5), None, Some(4)]
        );
    }

    #[test]
    fn empty_and_repeated_loads_change_nothing() {
        assert_eq!(
            owners(&[(1, 0, 10), (2, 5, 0), (1, 50, 10)], &[5, 50]),
            [Some(1), None]
        );
    }

    #[test]
    fn a_range_may_run_past_the_last_address() {
        assert_eq!(
            owners(&[(1, u64::MAX - 1, u64::MAX)], &[0, u64::MAX]),
            [None, Some(1)]
        );
    }
}
