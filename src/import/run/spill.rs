//! A map that stays within a few MiB, for what a run lists once for each of its events.

use std::collections::BTreeMap;
use std::io;

use rusqlite::Connection;
use rustc_hash::FxHashSet;

use crate::{Error, Result};

/// The limit of each of a map's two parts in memory.
const MAX_MEMORY_BYTES: usize = if cfg!(test) { 1 << 12 } else { 4 << 20 };
/// What an entry takes in memory, besides its text.
const ENTRY_BYTES: usize = 64;
/// Keys are asked for nearly in order, so this many neighbours are loaded together.
const BLOCK_KEYS: i64 = 64;

/// Texts by number. Those that do not fit in memory go to a temporary SQLite database.
#[derive(Default)]
pub struct SpillMap {
    unsaved: Entries,
    database: Option<Connection>,
    loaded: Entries,
    /// The first key of each block in `loaded`.
    loaded_blocks: FxHashSet<i64>,
}

#[derive(Default)]
struct Entries {
    texts: BTreeMap<i64, String>,
    bytes: usize,
}

impl Entries {
    fn insert(&mut self, key: i64, text: String) {
        self.bytes += ENTRY_BYTES + text.len();
        self.texts.insert(key, text);
    }

    fn is_full(&self) -> bool {
        self.bytes > MAX_MEMORY_BYTES
    }
}

impl SpillMap {
    /// Replaces any text of that key.
    pub fn insert(&mut self, key: i64, text: String) -> Result<()> {
        self.unsaved.insert(key, text);
        if self.unsaved.is_full() {
            self.save().map_err(failure)?;
        }
        Ok(())
    }

    pub fn get(&mut self, key: i64) -> Result<Option<&str>> {
        if !self.unsaved.texts.contains_key(&key) {
            self.load_block(key).map_err(failure)?;
        }
        let text = self.unsaved.texts.get(&key).or(self.loaded.texts.get(&key));
        Ok(text.map(String::as_str))
    }

    /// Visits the entries in the order of their keys.
    pub fn each(&mut self, mut visit: impl FnMut(i64, &str) -> Result<()>) -> Result<()> {
        if self.database.is_some() {
            self.save().map_err(failure)?;
        }
        let Some(database) = &self.database else {
            let mut entries = self.unsaved.texts.iter();
            return entries.try_for_each(|(&key, text)| visit(key, text));
        };
        let all = database.prepare("SELECT key, text FROM entries ORDER BY key");
        let mut all = all.map_err(failure)?;
        for entry in all.query_map([], entry).map_err(failure)? {
            let (key, text) = entry.map_err(failure)?;
            visit(key, &text)?;
        }
        Ok(())
    }

    fn save(&mut self) -> rusqlite::Result<()> {
        self.forget_loaded();
        let database = match &mut self.database {
            Some(database) => database,
            none => none.insert(create_database()?),
        };
        let mut insert = database.prepare("INSERT OR REPLACE INTO entries VALUES (?1, ?2)")?;
        for entry in std::mem::take(&mut self.unsaved).texts {
            insert.execute(entry)?;
        }
        Ok(())
    }

    fn load_block(&mut self, key: i64) -> rusqlite::Result<()> {
        if self.loaded.is_full() {
            self.forget_loaded();
        }
        let first = key - key.rem_euclid(BLOCK_KEYS);
        if let Some(database) = &self.database
            && self.loaded_blocks.insert(first)
        {
            self.loaded.bytes += ENTRY_BYTES;
            let sql = "SELECT key, text FROM entries WHERE key BETWEEN ?1 AND ?2";
            let mut block = database.prepare(sql)?;
            for entry in block.query_map([first, first + (BLOCK_KEYS - 1)], entry)? {
                let (key, text) = entry?;
                self.loaded.insert(key, text);
            }
        }
        Ok(())
    }

    fn forget_loaded(&mut self) {
        self.loaded = Entries::default();
        self.loaded_blocks.clear();
    }
}

fn create_database() -> rusqlite::Result<Connection> {
    // Without a name, SQLite makes a file that is gone when the process ends in any way.
    let database = Connection::open("")?;
    database.execute_batch(
        "PRAGMA journal_mode = OFF; BEGIN; CREATE TABLE entries (key INTEGER PRIMARY KEY, text)",
    )?;
    Ok(database)
}

fn entry(row: &rusqlite::Row) -> rusqlite::Result<(i64, String)> {
    row.try_into()
}

fn failure(cause: rusqlite::Error) -> Error {
    Error::io("write", "a temporary file in TMPDIR")(io::Error::other(cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_answers_as_a_map_in_memory_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut map, mut expected) = (SpillMap::default(), BTreeMap::new());
        for step in 0..3000 {
            let mut key = || match random.u8(..50) {
                0 => i64::MIN,
                1 => i64::MAX,
                _ => random.i64(-400..400),
            };
            let (written, read) = (key(), key());
            map.insert(written, step.to_string()).unwrap();
            expected.insert(written, step.to_string());
            let text = expected.get(&read).map(String::as_str);
            assert_eq!(map.get(read).unwrap(), text);
        }
        assert!(map.database.is_some());
        let mut all = Vec::new();
        let note = |key, text: &str| {
            all.push((key, text.to_owned()));
            Ok(())
        };
        map.each(note).unwrap();
        assert_eq!(all, Vec::from_iter(expected));
    }
}
