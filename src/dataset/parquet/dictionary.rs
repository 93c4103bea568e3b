//! Dictionary encoding. Each function appends the keys and returns the entries, or returns `None`
//! if there are too many entries.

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
        Self {
            entries: Vec::new(),
            keys: FxHashMap::default(),
        }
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
}

/// Takes (value, length). A run without rows gets no entry, since it would widen the statistics.
pub fn encode_runs<T: Copy + Eq + Hash>(runs: &[(T, usize)], out: &mut Vec<u8>) -> Option<Vec<T>> {
    let mut dictionary = Dictionary::new();
    let keyed = runs
        .iter()
        .filter(|run| run.1 > 0)
        .map(|&(value, length)| Some((dictionary.key(value)?, length)));
    hybrid::key_runs(
        keyed.collect::<Option<Vec<_>>>()?,
        dictionary.entries.len(),
        out,
    );
    Some(dictionary.entries)
}

#[inline(never)]
pub fn encode_integers<T: Integer>(lists: &[&[T]], out: &mut Vec<u8>) -> Option<Vec<T>> {
    /// Stalls, durations and code ids are mostly close together, so their low bits make a
    /// near-perfect hash.
    const RECENT: usize = 1 << 11;
    let mut dictionary = Dictionary::new();
    if let [values] = lists
        && let Some(runs) = hybrid::long_runs(values)
    {
        return encode_runs(&runs, out);
    }
    let first = *lists.iter().find_map(|list| list.first())?;
    let (mut recent_values, mut recent_keys) = ([first; RECENT], [dictionary.key(first)?; RECENT]);
    let mut look_up = |values: &[T], keys: &mut [u16]| {
        for (key, &value) in keys.iter_mut().zip(values) {
            let slot = value.into() as usize % RECENT;
            if recent_values[slot] != value {
                std::hint::cold_path();
                (recent_values[slot], recent_keys[slot]) = (value, dictionary.key(value)?);
            }
            *key = recent_keys[slot];
        }
        Some(())
    };
    let mut keys = vec![0; lists.iter().map(|list| list.len()).sum()];
    let mut unset = &mut keys[..];
    for values in lists {
        // A fixed count lets the compiler unroll the loop.
        let (groups, rest) = values.as_chunks::<8>();
        let (group_keys, rest_keys) = unset.split_off_mut(..values.len())?.as_chunks_mut::<8>();
        for (values, keys) in groups.iter().zip(group_keys) {
            look_up(values, keys)?;
        }
        look_up(rest, rest_keys)?;
    }
    hybrid::keys(&keys, dictionary.entries.len(), out);
    Some(dictionary.entries)
}

pub fn encode_strings<'a>(values: &[&'a str], out: &mut Vec<u8>) -> Option<Vec<&'a str>> {
    let mut dictionary = Dictionary::new();
    if let Some(runs) = hybrid::long_runs(values) {
        return encode_runs(&runs, out);
    }
    let keys = values
        .iter()
        .map(|&value| dictionary.key(value))
        .collect::<Option<Vec<_>>>()?;
    hybrid::keys(&keys, dictionary.entries.len(), out);
    Some(dictionary.entries)
}
