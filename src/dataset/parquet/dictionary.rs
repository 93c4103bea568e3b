//! Dictionary encoding. Each function appends the keys and returns the entries, or returns `None`
//! if there are too many entries.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::delta::Integer;
use super::hybrid;

/// No entry has this key.
const NO_KEY: u16 = u16::MAX;

/// This many numbers, from 0 on, are looked up in a list: nearly all stalls, durations and code ids.
const LISTED_NUMBERS: usize = 1 << 16;

/// Numbers looked up at a time. A fixed count lets the compiler unroll the loop.
const GROUP: usize = 8;

struct Dictionary<T> {
    entries: Vec<T>,
    /// By number, up to the greatest so far.
    listed_keys: Vec<u16>,
    /// The keys of all other values.
    hashed_keys: FxHashMap<T, u16>,
}

impl<T: Copy + Eq + Hash> Dictionary<T> {
    fn new() -> Self {
        Self {
            entries: Vec::new(),
            listed_keys: Vec::new(),
            hashed_keys: FxHashMap::default(),
        }
    }

    /// Gives a new value the next key.
    fn add(&mut self, value: T) -> Option<u16> {
        let key = self.entries.len() as u16;
        if key == NO_KEY {
            return None;
        }
        self.entries.push(value);
        Some(key)
    }

    #[inline(never)]
    fn hashed_key(&mut self, value: T) -> Option<u16> {
        if let Some(&key) = self.hashed_keys.get(&value) {
            return Some(key);
        }
        let key = self.add(value)?;
        self.hashed_keys.insert(value, key);
        Some(key)
    }
}

impl<T: Integer> Dictionary<T> {
    /// Returns false at the first value that is not listed.
    #[inline(always)]
    fn copy_listed_keys(&self, values: &[T; GROUP], keys: &mut [u16; GROUP]) -> bool {
        for (key, &value) in keys.iter_mut().zip(values) {
            match self.listed_keys.get(value.into() as usize) {
                None | Some(&NO_KEY) => return false,
                Some(&listed) => *key = listed,
            }
        }
        true
    }

    #[cold]
    fn set_keys(&mut self, values: &[T], keys: &mut [u16]) -> Option<()> {
        for (key, &value) in keys.iter_mut().zip(values) {
            *key = match usize::try_from(value.into()) {
                Ok(number @ ..LISTED_NUMBERS) => self.listed_key(number, value)?,
                _ => self.hashed_key(value)?,
            };
        }
        Some(())
    }

    fn listed_key(&mut self, number: usize, value: T) -> Option<u16> {
        if number >= self.listed_keys.len() {
            self.listed_keys.resize(number + 1, NO_KEY);
        }
        if self.listed_keys[number] == NO_KEY {
            self.listed_keys[number] = self.add(value)?;
        }
        Some(self.listed_keys[number])
    }
}

/// Takes (value, length). A run without rows gets no entry, since it would widen the statistics.
pub fn encode_runs<T: Copy + Eq + Hash>(runs: &[(T, usize)], out: &mut Vec<u8>) -> Option<Vec<T>> {
    let mut dictionary = Dictionary::new();
    let keyed = runs
        .iter()
        .filter(|run| run.1 > 0)
        .map(|&(value, length)| Some((dictionary.hashed_key(value)?, length)));
    hybrid::key_runs(
        keyed.collect::<Option<Vec<_>>>()?,
        dictionary.entries.len(),
        out,
    );
    Some(dictionary.entries)
}

#[inline(never)]
pub fn encode_integers<T: Integer>(lists: &[&[T]], out: &mut Vec<u8>) -> Option<Vec<T>> {
    if let [values] = lists
        && let Some(runs) = hybrid::long_runs(values)
    {
        return encode_runs(&runs, out);
    }
    let mut dictionary = Dictionary::new();
    let mut keys = vec![0; lists.iter().map(|list| list.len()).sum()];
    let mut unset = &mut keys[..];
    for values in lists {
        let (groups, rest) = values.as_chunks();
        let (group_keys, rest_keys) = unset.split_off_mut(..values.len())?.as_chunks_mut();
        for (values, keys) in groups.iter().zip(group_keys) {
            if !dictionary.copy_listed_keys(values, keys) {
                dictionary.set_keys(values, keys)?;
            }
        }
        dictionary.set_keys(rest, rest_keys)?;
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
        .map(|&value| dictionary.hashed_key(value))
        .collect::<Option<Vec<_>>>()?;
    hybrid::keys(&keys, dictionary.entries.len(), out);
    Some(dictionary.entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listed_and_hashed_numbers_each_get_one_key_until_none_is_left() {
        let most = i64::from(NO_KEY);
        for first in [-5, 0, 5] {
            let numbers = Vec::from_iter(first..first + most);
            let mut page = Vec::new();
            let entries = encode_integers(&[&numbers, &numbers], &mut page);
            assert_eq!(entries.as_ref(), Some(&numbers));

            let (keys, mut expected) = (Vec::from_iter(0..NO_KEY).repeat(2), Vec::new());
            hybrid::keys(&keys, numbers.len(), &mut expected);
            assert!(page == expected);

            let one_more = encode_integers(&[&numbers, &[first + most]], &mut page);
            assert_eq!(one_more, None);
        }
    }
}
