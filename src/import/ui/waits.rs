//! A wave's `waitcnt`: for each execution of a wait, the instructions that it waited for.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::fault::Parsed;
use super::scanner::JsonScanner;

/// A wait for more producers than this has them counted at once, so that the list takes no memory.
const MAX_LISTED_PRODUCERS: usize = 1 << 10;

/// By the lines of the wait and of the producer.
type Counts = FxHashMap<(i64, i64), i64>;

/// Counts the entries. A wait in a loop has the same producers again and again, so the text of its
/// last list is compared, and not parsed anew.
pub struct WaitCounts {
    counts: Counts,
    /// By the line of the wait.
    last_lists: FxHashMap<i64, ProducerList>,
}

impl Default for WaitCounts {
    /// With room for a usual wave, since growing the maps costs as much as filling them.
    fn default() -> Self {
        Self {
            counts: Counts::with_capacity_and_hasher(400, FxBuildHasher),
            last_lists: FxHashMap::with_capacity_and_hasher(100, FxBuildHasher),
        }
    }
}

#[derive(Default)]
struct ProducerList {
    /// Empty if the list must be parsed each time.
    text: Vec<u8>,
    producers: Vec<i64>,
    /// How often it came since it was last added to the counts.
    repeats: i64,
}

impl ProducerList {
    fn move_to(&mut self, counts: &mut Counts, wait: i64) {
        for producer in self.producers.drain(..) {
            *counts.entry((wait, producer)).or_default() += self.repeats;
        }
        self.text.clear();
    }
}

impl WaitCounts {
    /// Reads one entry, `[wait, [[producer, 0], ...]]`.
    pub fn read(&mut self, scanner: &mut JsonScanner) -> Parsed {
        scanner.expect(b'[')?;
        let wait = scanner.integer()?;
        scanner.expect(b',')?;
        let list = self.last_lists.entry(wait).or_default();
        if !list.text.is_empty() && scanner.skip_exactly(&list.text) {
            list.repeats += 1;
            return scanner.end_of_list();
        }

        list.move_to(&mut self.counts, wait);
        let add = |[producer, _]: [i64; 2]| match list.producers.len() {
            ..MAX_LISTED_PRODUCERS => list.producers.push(producer),
            _ => *self.counts.entry((wait, producer)).or_default() += 1,
        };
        let text = scanner.text_of(|scanner| scanner.rows(add))?;
        list.repeats = 1;
        // The scanner must see any further fields again, since it counts them as unread.
        let fields = 1 + memchr::memchr_iter(b',', text).count();
        if fields == 2 * list.producers.len() {
            list.text.extend_from_slice(text);
        }
        scanner.end_of_list()
    }

    pub fn finish(mut self) -> Counts {
        for (wait, mut list) in self.last_lists {
            list.move_to(&mut self.counts, wait);
        }
        self.counts
    }
}

#[cfg(test)]
mod tests {
    use super::super::unread::UnreadValues;
    use super::*;

    #[test]
    fn a_list_counts_each_time_whether_it_repeats_or_changes() {
        let text = r#"{"waitcnt":[[9,[[1,0],[2,0]]],[8,[[1,0]]],[9,[[1,0],[2,0]]],[9,[[1,0]]],
            [9,null],[9,[[1,0],[2,0]]],[8,[[1,0],[3,0]]],[7,[[4,0,0]]],[7,[[4,0,0]]]]}"#;
        let mut waits = WaitCounts::default();
        let read = JsonScanner::document(
            &mut text.as_bytes(),
            &mut UnreadValues::default(),
            |scanner, _| scanner.list(|scanner| waits.read(scanner)),
        );
        assert!(read.is_ok());
        let mut counts = Vec::from_iter(waits.finish());
        counts.sort_unstable();
        let expected = [(7, 4, 2), (8, 1, 2), (8, 3, 1), (9, 1, 4), (9, 2, 3)];
        assert_eq!(
            counts,
            expected.map(|(wait, of, count)| ((wait, of), count))
        );
    }
}
