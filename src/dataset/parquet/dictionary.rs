//! Dictionary encoding. Each function appends the keys and returns the entries, or gives up on too many entries.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::delta::Integer;
use super::hybrid;

struct Dictionary<T> {
    entries: Vec<T>,
    keys: FxHashMap<T, u16>,
}

impl<T: Copy + Eq + Hash> Dictionary<T> {
    fn new() -> Self {
        Self { entries: Vec::new(), keys: FxHashMap::default() }
    }

    #[inline(never)]
    fn key(&mut self, value: T) -> Option<u16> {
        if let Some(&key) = self.keys.get(&value) {
            return Some(key);
        }
        let key = u16::try_from(self.entries.len()).ok()?;
        self.keys.insert(value, key);
        self.entries.push(value);
        Some(key)
    }

    fn encode_runs(mut self, runs: Vec<(T, usize)>, out: &mut Vec<u8>) -> Option<Vec<T>> {
        let keyed = runs.into_iter().map(|(value, length)| Some((self.key(value)?, length)));
        hybrid::key_runs(keyed.collect::<Option<Vec<_>>>()?, self.entries.len(), out);
        Some(self.entries)
    }
}

#[inline(never)]
pub fn encode_integers<T: Integer>(lists: &[&[T]], out: &mut Vec<u8>) -> Option<Vec<T>> {
    /// Stalls, durations and code ids are mostly close together, so their low bits make a near-perfect hash.
    const RECENT: usize = 1 << 11;
    let mut dictionary = Dictionary::new();
    if let [values] = lists
        && let Some(runs) = hybrid::long_runs(values)
    {
        return dictionary.encode_runs(runs, out);
    }
    let first = *lists.iter().find_map(|list| list.first())?;
    let mut recent = [(first, dictionary.key(first)?); RECENT];
    let mut keys = Vec::with_capacity(lists.iter().map(|list| list.len()).sum());
    for values in lists {
        let start = keys.len();
        keys.resize(start + values.len(), 0);
        for (key, &value) in keys[start..].iter_mut().zip(*values) {
            let slot = &mut recent[value.into() as usize % RECENT];
            if slot.0 != value {
                std::hint::cold_path();
                *slot = (value, dictionary.key(value)?);
            }
            *key = slot.1;
        }
    }
    hybrid::keys(&keys, dictionary.entries.len(), out);
    Some(dictionary.entries)
}

pub fn encode_strings<'a>(values: &[&'a str], out: &mut Vec<u8>) -> Option<Vec<&'a str>> {
    let mut dictionary = Dictionary::new();
    if let Some(runs) = hybrid::long_runs(values) {
        return dictionary.encode_runs(runs, out);
    }
    let keys = values.iter().map(|&value| dictionary.key(value)).collect::<Option<Vec<_>>>()?;
    hybrid::keys(&keys, dictionary.entries.len(), out);
    Some(dictionary.entries)
}
